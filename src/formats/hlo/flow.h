/* One computation at one call, as values and the actions that read and write them. A value is a
 * buffer that an instruction defines; tuples, elements and bitcasts only forward values. */
#ifndef SNUG_FORMATS_HLO_FLOW_H
#define SNUG_FORMATS_HLO_FLOW_H

#include "formats/hlo/aliasing.h"

#define LIVE_OUT (UINT32_MAX - 1)

struct hlo_value {
    const struct instruction *instruction; /* That defines it, or the value that it is a copy of. */
    uint32_t node;
    uint32_t last_use;  /* A position in the computation, or LIVE_OUT. */
    uint32_t writer;    /* An action; SNUG_NONE for a parameter. */
    uint32_t base;      /* The first value of those that have been updated in place to make it. */
    uint32_t heir;      /* The value that it is updated to in place, or SNUG_NONE. */
    uint32_t last_read; /* In `reads_of_values`. */
    bool is_copy, is_read_only;
    bool is_destroyed;          /* By some action. */
    bool is_claimed;            /* Of a base: by a node of the result. */
    const struct shape *stored; /* If the graph describes it by another shape than its own. */
};

struct hlo_action {
    const struct instruction *instruction; /* For a copy, the one that needs it. */
    id_vec reads, writes; /* Of a call, one for each node of its operands and its result; a write is
                             SNUG_NONE where that forwards. */
    id_vec after;
    VEC(snug_sharing) sharing; /* Between values. */
    uint32_t *homes; /* Of a call, for each callee and each node of the result: the node of its
                        parameters whose place that takes. */
    bool is_copy;
};

struct value_read {
    uint32_t action, previous;
};

struct flow {
    struct pool *pool;
    const struct computation *computation;
    VEC(struct hlo_value) values;
    uint32_t **sources;       /* For each position and each node of its shape: a value. */
    uint32_t parameter_nodes; /* Their values come first, in order. */
    id_vec results;
    VEC(struct hlo_action) actions;
    uint32_t *action_at; /* For each position. */
    VEC(struct value_read) reads_of_values;
};

/* What a caller must know of a computation. Parameters' nodes are counted through all parameters.
 */
struct synopsis {
    uint32_t *base; /* For each node of the result: the parameter node in whose place it lies, or
                       SNUG_NONE. */
    bool *is_unchanged;    /* Likewise: whether it is that very value. */
    bool *destroys;        /* For each parameter node. */
    const uint32_t *twins; /* Likewise: the first that is given the same value. May be NULL. */
};

/* Whether an earlier parameter node stands for this one. */
static inline bool is_twin(const struct synopsis *synopsis, uint32_t node)
{
    return synopsis->twins && synopsis->twins[node] != node;
}

struct analysis {
    struct pool *pool;
    const struct module *module;
    struct uses uses;
    struct synopsis *synopses; /* For each computation that is run. */
    alias_vec pairs;           /* Scratch. */
    snug_error *err;
};

/* Where a computation's results must end up. */
struct demands {
    const uint32_t
        *homes; /* For each node of the result, a parameter node or SNUG_NONE. NULL: no demands. */
    const bool *is_forwarded; /* For each node: the caller does not take it. May be NULL. */
    const bool *is_read_only; /* For each parameter node. May be NULL. */
};

snug_status snug_hlo_validate(struct pool *scratch, const struct module *module, snug_error *err);
bool snug_hlo_same_buffers(const struct shape *a, const struct shape *b);

/* Fills in the synopses of all that `entry` runs. */
snug_status snug_hlo_analyse(struct analysis *analysis, uint32_t entry);

/* Fills in the twins of the computation's callees, once its own are known. `call_counts` tells how
 * many instructions run each computation. */
snug_status snug_hlo_find_twins(struct analysis *analysis, struct pool *scratch,
                                uint32_t computation, const uint32_t *call_counts);

snug_status snug_hlo_check_expansion(const struct analysis *analysis,
                                     const struct computation *computation, uint64_t size);

/* The stages of making a flow, in order. The second and third add the copies that are needed. */
snug_status snug_hlo_trace_values(struct analysis *analysis, struct flow *flow);
snug_status snug_hlo_list_actions(struct analysis *analysis, struct flow *flow,
                                  struct demands demands);
snug_status snug_hlo_place_results(struct flow *flow, const struct instruction *root,
                                   struct demands demands);

/* Gives each result, and each value that will be updated in place to make it, one more than its
 * home. */
snug_status snug_hlo_find_homes(struct analysis *analysis, const struct flow *flow,
                                const uint32_t *homes, uint32_t *home_of);

snug_status snug_hlo_flow(struct analysis *analysis, struct pool *pool, uint32_t computation,
                          struct demands demands, struct flow *flow);

snug_status snug_hlo_add_value(struct flow *flow, const struct instruction *instruction,
                               uint32_t node, uint32_t *id);

/* The values of all nodes of its operands. */
snug_status snug_hlo_operand_values(const struct module *module, const struct flow *flow,
                                    const struct instruction *instruction, id_vec *values);

/* How many of those, from the first on, it needs intact. */
size_t snug_hlo_nodes_read(const struct instruction *instruction, size_t all);

/* Adds an action that copies `*value`, and gives the copy in its place. */
snug_status snug_hlo_add_copy(struct flow *flow, const struct instruction *needer, uint32_t *value);

/* Makes the action wait for those that have read the value. */
snug_status snug_hlo_wait_for_readers(struct flow *flow, struct hlo_action *action, uint32_t own_id,
                                      uint32_t id);

/* The nodes of a call's operands that go to one of its callees. */
struct arguments {
    uint32_t first, count;
};

struct arguments snug_hlo_arguments(const struct module *module, const struct instruction *call,
                                    size_t callee);

static inline bool runs_computations(const struct instruction *instruction)
{
    return is_op(instruction, "while") || is_op(instruction, "conditional") ||
           is_op(instruction, "call");
}

/* The callees from this one on give the instruction's result. */
static inline size_t first_giver(const struct instruction *call)
{
    return is_op(call, "while");
}

/* Where the operand's nodes start among those of all. */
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
    const struct hlo_value *value = &flow->values.at[flow->sources[instruction->position][node]];
    return value->instruction == instruction && value->node == node;
}

/* The value that now lies in this one's place, after all updates. */
static inline uint32_t last_of_line(const struct flow *flow, uint32_t value)
{
    while (flow->values.at[value].heir != SNUG_NONE)
        value = flow->values.at[value].heir;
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
