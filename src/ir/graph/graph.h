/* The graph as passes see it. Fields marked "derived" are filled in by snug_graph_finish. */
#ifndef SNUG_IR_GRAPH_GRAPH_H
#define SNUG_IR_GRAPH_GRAPH_H

#include "base/links.h"
#include "base/names.h"
#include "ir/graph/kinds.h"
#include "snugfit/graph.h"

/* What a tensor is for in a training step. */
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
    /* For a region's argument that is a constant: 1 + the caller's tensor, which has the bytes.
     * Else 0. */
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
    /* NULL unless the format's reader is sure that they describe the operator exactly. */
    const snug_attributes *attributes;
    bool has_effects, is_random;
    bool overlaps_freely; /* A compiled subgraph, whose operands another planner has placed. */
    /* Derived. */
    bool folded;             /* All its outputs are constants or aliases, so it has no step. */
    bool reads_view;         /* An input was replaced by its base, so `axes` no longer applies. */
    struct ids predecessors; /* Every operator that must run first, for whatever reason. */
};

struct region {
    const char *name;
    struct ids inputs, outputs;
    /* Derived. */
    uint32_t first_op, end_op;
    struct ids order;  /* Its operators in the given order, without the folded ones. */
    struct ids values; /* In rising order. */
    bool has_effects;  /* It, or a region that it runs, has effects, is random or uses state. */
    bool is_random;    /* It, or a region that it runs, has a random operator. */
};

/* The tensor or operator that an error is about, so that a reader can point into its file. */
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

/* What an application may rely on for one of the main region's inputs. */
struct input_promise {
    bool is_kept;        /* It is intact after a run. */
    struct ids may_meet; /* The outputs that may share bytes with it. */
};

struct snug_graph {
    struct pool pool;
    VEC(struct tensor) tensors;
    VEC(struct op) ops;
    VEC(struct region) regions;
    VEC(struct fixed_memory) memories; /* Entry i is memory i + 1, as memory 0 is the arena. */
    uint64_t fixed_bytes, counted_bytes;
    struct names names, memory_names;
    struct blame blame;
    uint64_t batch; /* The batch size of a training step; else 0. */
    /* One for each input, or NULL if nothing is promised. With promises, no two outputs share bytes
     * either. */
    const struct input_promise *promises;
    /* For each operator: a bit for each of its first 16 inputs that its outputs should share with.
     * Tiling sets this, as it knows better than a search does. NULL allows any input. */
    const uint16_t *tied;
    /* If the graph has aliases: the graph as it was built, whose only derived fields are the
     * regions' ranges of operators. In this graph, readers of an alias read its base
     * (ir/graph/views.h). */
    const snug_graph *stated;
    size_t removed_ops; /* How many view operators were folded away. */
    bool finished;
    bool shares_allocations; /* Its runtime can share only whole allocations: see snug_may_share. */
    bool places_constants;   /* Constants that are read get buffers, as a target needs. */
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

/* `index` counts through the inputs, and then the outputs. */
static inline uint32_t operand_at(const struct op *op, size_t index)
{
    return index < op->inputs.count ? op->inputs.at[index]
                                    : op->outputs.at[index - op->inputs.count];
}

static inline const snug_graph *as_built(const snug_graph *graph)
{
    return graph->stated ? graph->stated : graph;
}

/* Work budgets use this count, so that adding views does not change a search. */
static inline size_t ops_without_views(const snug_graph *graph)
{
    return graph->ops.count - graph->removed_ops;
}

/* The index of a calling operator's first argument. A branch's selector comes before it. */
static inline size_t first_argument(const struct op *op)
{
    return op->control == SNUG_CONTROL_BRANCH;
}

/* Whether the operator's outputs come from the region that it runs at `index`. */
static inline bool gives_results(const struct op *op, size_t index)
{
    return op->control != SNUG_CONTROL_LOOP || index == 1;
}

/* The first input's first dimension, or 1 if it has fewer than two. 0 if no input is a value. */
uint64_t snug_batch_of(const snug_graph *graph);

/* The specs from which the builder would make the same tensor or operator. */
snug_tensor_spec snug_spec_of_tensor(const struct tensor *tensor);
snug_op_spec snug_spec_of_op(const struct op *op);

/* Copies the memories, tensors and regions into the empty graph `to`, with the same ids. */
snug_status snug_copy_all_but_ops(const snug_graph *from, snug_graph *to, snug_error *err);
/* Adds a copy of `op`. `spec` is from snug_spec_of_op, with any changes. */
snug_status snug_copy_op(const struct op *op, const snug_op_spec *spec, snug_graph *to,
                         snug_error *err);
/* Adds the tensor, with a number after its name if that is taken. */
snug_status snug_add_named_tensor(struct pool *pool, snug_graph *graph, snug_tensor_spec spec,
                                  uint32_t *id, snug_error *err);

/* The element size that its type's name implies. 0 if that is unknown, or not a whole number of
 * bytes. */
uint64_t snug_element_bytes(const struct tensor *tensor);

/* These check what is given, and copy it into the graph. */
snug_status snug_take_quantisation(snug_graph *graph, snug_quantisation given,
                                   struct tensor *tensor, snug_error *err);
snug_status snug_take_attributes(snug_graph *graph, const snug_attributes *given, struct op *op,
                                 snug_error *err);

/* The output's offset less the input's, when the two overlap as much as the sharing allows. */
int64_t snug_sharing_distance(const snug_graph *graph, const snug_sharing *sharing);

/* Whether the operator has nothing to do, as all its outputs are views that `is_taken` accepts. */
bool snug_only_views(const snug_graph *graph, const struct op *op,
                     bool (*is_taken)(const void *context, const snug_sharing *view),
                     const void *context);

/* Whether the operator only makes required views, or aliases, of one input. */
bool snug_is_view_op(const snug_graph *graph, const struct op *op);

/* Whether the operator is a loop that overwrites this input. A loop does not overwrite state that
 * its body returns unchanged. */
bool snug_updates_in_loop(const snug_graph *graph, const struct op *op, size_t index);

/* Why the operator can never run twice; NULL if it can. */
const char *snug_why_once(const snug_graph *graph, const struct op *op);

snug_status snug_require_finished(const snug_graph *graph, snug_error *err);

/* A shallow copy in `pool`, whose tensors, operators and regions may be changed. Whatever those
 * point to still belongs to `graph`. The clone's own pool starts empty. */
snug_status snug_clone_graph(struct pool *pool, const snug_graph *graph, snug_graph *clone);

/* Validates the graph and fills in its derived fields, by calling the next three in turn. The
 * regions' ranges of operators must already be set. */
snug_status snug_derive_graph(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_trace_values(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_validate_calls(struct pool *scratch, snug_graph *graph, snug_error *err);
snug_status snug_order_by_dependencies(struct pool *scratch, snug_graph *graph, snug_error *err);

#endif
