/* The graph as passes see it. Fields marked "derived" are filled in by snug_graph_finish. */
#ifndef SNUG_IR_GRAPH_GRAPH_H
#define SNUG_IR_GRAPH_GRAPH_H

#include "base/links.h"
#include "base/names.h"
#include "ir/graph/kinds.h"
#include "snugfit/graph.h"

/* In a training step. */
enum role {
    ROLE_ACTIVATION = 0,
    ROLE_GRADIENT,
    ROLE_OPTIMISER,
    ROLE_COUNT
};

struct tensor {
    const char *name, *type;
    const int64_t *shape;
    size_t rank;
    uint64_t bytes, alignment, pinned;
    snug_storage storage;
    bool non_reusable, is_frozen;
    /* Of a constant that is its region's argument, and has no bytes of its own: one more than the
     * tensor that has them. */
    uint32_t passed_from;
    uint32_t memory;
    enum role role;
    snug_quantisation quantisation;
    snug_data data;
    /* Derived, for values. */
    uint32_t region;   /* SNUG_NONE if nothing uses it. */
    uint32_t producer; /* SNUG_NONE for a region's input. */
    struct ids readers;
    bool is_scratch;
};

struct op {
    const char *name, *type, *source;
    const char *axes; /* See ir/graph/axes.h. */
    uint32_t region;
    struct ids inputs, outputs, scratch, after, regions;
    const snug_sharing *sharing;
    size_t sharing_count;
    snug_control control;
    snug_binding binding;
    double flops, transcendentals;
    enum kind kind, activation;
    const snug_attributes *attributes; /* NULL unless its reader vouches for what it does. */
    bool has_effects, is_random;
    bool overlaps_freely; /* A compiled subgraph, whose operands another planner has placed. */
    /* Derived. */
    bool folded;
    bool reads_view;         /* A base stands for one of its inputs, so its axes do not hold. */
    struct ids predecessors; /* Every operator that must run first, for whatever reason. */
};

struct region {
    const char *name;
    struct ids inputs, outputs;
    /* Derived. */
    uint32_t first_op, end_op;
    struct ids order;  /* Its operators that are not folded, as given. */
    struct ids values; /* In rising order. */
    bool has_effects;  /* It, or a region that it runs, has effects or touches state. */
    bool is_random;    /* Likewise, has a random operator. */
};

/* What an error is about, for readers that can turn it into a place in their file. */
struct blame {
    uint32_t tensor, op;
};

/* The fixed memory that holds a training step's weights and optimiser state. */
#define PERSISTENT_MEMORY "persistent"

struct fixed_memory {
    const char *name;
    uint64_t size;
    bool is_counted;
};

/* What an application may rely on, of one of the main region's inputs. */
struct input_promise {
    bool is_kept;        /* It is intact after a run. */
    struct ids may_meet; /* The outputs that may share bytes with it. */
};

struct snug_graph {
    struct pool pool;
    VEC(struct tensor) tensors;
    VEC(struct op) ops;
    VEC(struct region) regions;
    VEC(struct fixed_memory) memories; /* Memory i + 1. */
    uint64_t fixed_bytes, counted_bytes;
    struct names names, memory_names;
    struct blame blame;
    uint64_t batch; /* Of a training step; else 0. */
    /* For each input; and then no two outputs share bytes either. NULL if nothing is promised. */
    const struct input_promise *promises;
    /* For each operator, which of its first 16 inputs its outputs are meant to share with, as bits.
     * Tiling knows that better than a search does. NULL: any. */
    const uint16_t *tied;
    /* If it has aliases: the graph as it was built, with no derived fields but each region's range
     * of operators. Here their readers read their bases (ir/graph/views.h). */
    const snug_graph *stated;
    size_t removed_ops; /* Of views. They are folded. */
    bool finished;
    bool shares_allocations; /* Its runtime hands on only whole ones: see snug_may_share. */
    bool places_constants;   /* Those that are read get buffers, as a target needs. */
};

/* Whether a plan gives the tensor a buffer. `tensor` may be SNUG_NONE. */
static inline bool in_arena(const snug_graph *graph, uint32_t tensor)
{
    if (tensor == SNUG_NONE || graph->tensors.at[tensor].bytes == 0)
        return false;
    snug_storage storage = graph->tensors.at[tensor].storage;
    return storage == SNUG_STORAGE_VALUE || storage == SNUG_STORAGE_STATE ||
           storage == SNUG_STORAGE_WEIGHT ||
           (graph->places_constants && storage == SNUG_STORAGE_CONSTANT &&
            graph->tensors.at[tensor].readers.count);
}

static inline bool is_constant(const snug_graph *graph, uint32_t tensor)
{
    return tensor != SNUG_NONE && graph->tensors.at[tensor].storage == SNUG_STORAGE_CONSTANT;
}

static inline bool is_weight(const snug_graph *graph, uint32_t tensor)
{
    return tensor != SNUG_NONE && graph->tensors.at[tensor].storage == SNUG_STORAGE_WEIGHT;
}

static inline bool is_value(const snug_graph *graph, uint32_t tensor)
{
    return tensor != SNUG_NONE && graph->tensors.at[tensor].storage == SNUG_STORAGE_VALUE;
}

/* Whether it has a buffer that others may use before and after it. */
static inline bool is_reusable(const snug_graph *graph, uint32_t tensor)
{
    return in_arena(graph, tensor) && is_value(graph, tensor) &&
           !graph->tensors.at[tensor].non_reusable;
}

static inline bool is_kept_input(const snug_graph *graph, bool keeps_all, size_t index)
{
    return keeps_all || (graph->promises && graph->promises[index].is_kept);
}

/* Counts the inputs, then the outputs. */
static inline uint32_t operand_at(const struct op *op, size_t index)
{
    return index < op->inputs.count ? op->inputs.at[index]
                                    : op->outputs.at[index - op->inputs.count];
}

static inline const snug_graph *as_built(const snug_graph *graph)
{
    return graph->stated ? graph->stated : graph;
}

/* For budgets, so that views do not change a search. */
static inline size_t ops_without_views(const snug_graph *graph)
{
    return graph->ops.count - graph->removed_ops;
}

/* How many of a calling operator's first inputs are not arguments. */
static inline size_t first_argument(const struct op *op)
{
    return op->control == SNUG_CONTROL_BRANCH;
}

/* Whether the operator's outputs come from the region that it runs at `index`. */
static inline bool gives_results(const struct op *op, size_t index)
{
    return op->control != SNUG_CONTROL_LOOP || index == 1;
}

/* The specs that would add it again. */
snug_tensor_spec snug_spec_of_tensor(const struct tensor *tensor);
snug_op_spec snug_spec_of_op(const struct op *op);

/* `to` is new. It gets the memories, the tensors and the regions, with their numbers. */
snug_status snug_copy_all_but_ops(const snug_graph *from, snug_graph *to, snug_error *err);
/* Adds `spec`, which is the operator's own with any changes. */
snug_status snug_copy_op(const struct op *op, const snug_op_spec *spec, snug_graph *to,
                         snug_error *err);
/* Adds a number to its name if that is taken. */
snug_status snug_add_named_tensor(struct pool *pool, snug_graph *graph, snug_tensor_spec spec,
                                  uint32_t *id, snug_error *err);

/* From its type's name. 0 if that is unknown, or no whole number. */
uint64_t snug_element_bytes(const struct tensor *tensor);

/* These check what is given, and copy it into the graph. */
snug_status snug_take_quantisation(snug_graph *graph, snug_quantisation given,
                                   struct tensor *tensor, snug_error *err);
snug_status snug_take_attributes(snug_graph *graph, const snug_attributes *given, struct op *op,
                                 snug_error *err);

/* How far above the input the output lies when the two share as tightly as they may. */
int64_t snug_sharing_distance(const snug_graph *graph, const snug_sharing *sharing);

/* Whether the operator has nothing to do, as all its outputs are views that `is_taken` accepts. */
bool snug_only_views(const snug_graph *graph, const struct op *op,
                     bool (*is_taken)(const void *context, const snug_sharing *view),
                     const void *context);

/* Whether all that it does is to make required views, or aliases, of one input. */
bool snug_is_view_op(const snug_graph *graph, const struct op *op);

/* Whether it is a loop that overwrites this input. It leaves alone what its body gives back as it
 * came. */
bool snug_updates_in_loop(const snug_graph *graph, const struct op *op, size_t index);

/* Why the operator can never run twice; NULL if it can. */
const char *snug_why_once(const snug_graph *graph, const struct op *op);

snug_status snug_require_finished(const snug_graph *graph, snug_error *err);

/* A copy whose tensors, operators and regions may be changed. They lie in `pool`, and all that they
 * point to stays the graph's. Its own pool starts empty. */
snug_status snug_clone_graph(struct pool *pool, const snug_graph *graph, snug_graph *clone);

/* Validates the graph and fills in its derived fields, by the next three stages. */
snug_status snug_derive_graph(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_trace_values(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_validate_calls(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_order_by_dependencies(struct pool *scratch, snug_graph *graph, snug_error *err);

#endif
