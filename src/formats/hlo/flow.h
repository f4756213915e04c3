/* The dataflow of one computation at one call site: values, and the actions that read and write
 * them. A value is a buffer that an instruction defines. Tuples, get-tuple-element and bitcasts
 * only forward values. A node is one position in a tuple shape (module.h).
 *
 * In-place updates chain values that must have the same buffer:
 *
 *     p --dus--> a --dus--> b        p is the base of all three
 */
#ifndef SNUG_FORMATS_HLO_FLOW_H
#define SNUG_FORMATS_HLO_FLOW_H

#include "formats/hlo/aliasing.h"

#define LIVE_OUT (UINT32_MAX - 1)

struct hlo_value {
    /* The instruction that defines it; for a copy, the one that defines the original. */
    const struct instruction *instruction;
    uint32_t node;
    uint32_t last_use;      /* A position in the computation, or LIVE_OUT. */
    uint32_t writer;        /* The action that writes it; SNUG_NONE for a parameter. */
    uint32_t base;          /* The first value in its chain of in-place updates. */
    uint32_t next_in_chain; /* The next value in that chain, or SNUG_NONE. */
    uint32_t last_read;     /* The head of its list in `reads_of_values`. */
    bool is_copy, is_read_only;
    bool is_destroyed;          /* Some action overwrites it. */
    bool is_claimed;            /* For a base: a node of the result has taken its buffer. */
    const struct shape *stored; /* The shape that the graph gives it, if that is not its own. */
};

struct hlo_action {
    const struct instruction *instruction; /* For a copy, the one that needs it. */
    /* A call has an entry for each node of its operands and of its result. A write is SNUG_NONE
     * where the result only forwards a value. */
    id_vec reads, writes;
    id_vec after;
    VEC(snug_sharing) sharing; /* Its ids are those of values. */
    /* For a call, by callee and by node of the result: the parameter node whose buffer that result
     * takes. */
    uint32_t *destinations;
    bool is_copy;
};

struct value_read {
    uint32_t action, previous;
};

struct flow {
    struct pool *pool;
    const struct computation *computation;
    VEC(struct hlo_value) values;
    uint32_t **node_values;   /* For each instruction and each node of its shape. */
    uint32_t parameter_nodes; /* The parameters' values come first, in order. */
    id_vec results;
    VEC(struct hlo_action) actions;
    uint32_t *action_at; /* For each position: its action. */
    VEC(struct value_read) reads_of_values;
};

/* What a caller must know of a computation. Parameter nodes are numbered across all parameters. */
struct callee_summary {
    /* For each node of the result: the parameter node whose buffer it uses, or SNUG_NONE. */
    uint32_t *base;
    bool *is_unchanged; /* For each node of the result: whether it is that parameter, unchanged. */
    bool *destroys;     /* For each parameter node: whether the computation overwrites it. */
    /* For each parameter node: the first one that is passed the same value. May be NULL. */
    const uint32_t *same_as;
};

/* Whether an earlier parameter node is passed the same value. */
static inline bool is_duplicate(const struct callee_summary *summary, uint32_t node)
{
    return summary->same_as && summary->same_as[node] != node;
}

struct analysis {
    struct pool *pool;
    const struct module *module;
    struct uses uses;
    struct callee_summary *summaries; /* For each computation that is run. */
    alias_vec pairs;                  /* Scratch space. */
    snug_error *err;
};

/* What a caller requires of a computation's results and parameters. */
struct call_constraints {
    /* For each node of the result: the parameter node whose buffer it must take, or SNUG_NONE.
     * May be NULL. */
    const uint32_t *destinations;
    /* For each node of the result: whether the caller already has it, as an operand. May be NULL.
     */
    const bool *is_forwarded;
    const bool *is_read_only; /* For each parameter node. May be NULL. */
};

/* Fills in the summaries of all that `entry` runs. */
snug_status snug_hlo_analyse(struct analysis *analysis, uint32_t entry);

/* Fills in `same_as` for the computation's callees, once its own is known. `call_counts` tells how
 * many instructions run each computation. */
snug_status snug_hlo_find_duplicates(struct analysis *analysis, struct pool *scratch,
                                     uint32_t computation, const uint32_t *call_counts);

/* Refuses a module whose `size`, with every call expanded, is too large. */
snug_status snug_hlo_check_expansion(const struct analysis *analysis,
                                     const struct computation *computation, uint64_t size);

/* The stages of making a flow, in order. The second and third add the copies that are needed. */
snug_status snug_hlo_trace_values(struct analysis *analysis, struct flow *flow);
snug_status snug_hlo_list_actions(struct analysis *analysis, struct flow *flow,
                                  struct call_constraints constraints);
snug_status snug_hlo_place_results(struct flow *flow, const struct instruction *root,
                                   struct call_constraints constraints);

/* Sets `destination_of` to 1 + the parameter node whose buffer a value must take. That applies to
 * each result with a destination, and to the values that are updated in place to make it. */
snug_status snug_hlo_find_destinations(struct analysis *analysis, const struct flow *flow,
                                       const uint32_t *destinations, uint32_t *destination_of);

/* Runs the three stages. */
snug_status snug_hlo_flow(struct analysis *analysis, struct pool *pool, uint32_t computation,
                          struct call_constraints constraints, struct flow *flow);

snug_status snug_hlo_add_value(struct flow *flow, const struct instruction *instruction,
                               uint32_t node, uint32_t *id);

/* Lists the values of all nodes of the instruction's operands. */
snug_status snug_hlo_operand_values(const struct module *module, const struct flow *flow,
                                    const struct instruction *instruction, id_vec *values);

/* How many of those values, counted from the first, the instruction needs intact. */
size_t snug_hlo_nodes_read(const struct instruction *instruction, size_t all);

/* Adds an action that copies `*value`, and sets `*value` to the copy. */
snug_status snug_hlo_add_copy(struct flow *flow, const struct instruction *user, uint32_t *value);

/* Makes the action wait for those that have read the value. */
snug_status snug_hlo_wait_for_readers(struct flow *flow, struct hlo_action *action, uint32_t own_id,
                                      uint32_t id);

/* The nodes of a call's operands that go to one of its callees. */
struct arguments {
    uint32_t first, count;
};

struct arguments snug_hlo_arguments(const struct module *module, const struct instruction *call,
                                    size_t callee);

/* `first_node` receives the number of each parameter's first node, and then the total. */
snug_status snug_hlo_number_parameter_nodes(struct pool *pool, const struct module *module,
                                            const struct computation *computation,
                                            uint32_t **first_node);

static inline bool runs_computations(const struct instruction *instruction)
{
    return is_op(instruction, "while") || is_op(instruction, "conditional") ||
           is_op(instruction, "call");
}

/* The index of the first callee that produces the call's result. A loop's condition does not. */
static inline size_t first_result_callee(const struct instruction *call)
{
    return is_op(call, "while");
}

/* The index of the operand's first node among the nodes of all operands. */
static inline uint32_t slot_of(const struct module *module, const struct instruction *instruction,
                               size_t operand)
{
    uint32_t slot = 0;
    for (size_t i = 0; i < operand; i++)
        slot += operand_of(module, instruction, i)->shape->nodes;
    return slot;
}

static inline bool defines(const struct flow *flow, const struct instruction *instruction,
                           uint32_t node)
{
    const struct hlo_value *value =
        &flow->values.at[flow->node_values[instruction->position][node]];
    return value->instruction == instruction && value->node == node;
}

/* The last value in this one's chain of in-place updates. */
static inline uint32_t last_in_chain(const struct flow *flow, uint32_t value)
{
    while (flow->values.at[value].next_in_chain != SNUG_NONE)
        value = flow->values.at[value].next_in_chain;
    return value;
}

static inline const struct shape *shape_of(const struct hlo_value *value)
{
    return value->instruction->shape + value->node;
}

static inline const struct shape *stored_shape_of(const struct hlo_value *value)
{
    return value->stored ? value->stored : shape_of(value);
}

#endif
