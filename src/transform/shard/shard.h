/* Sharding: turns a graph into the program that each device of a mesh runs.
 *
 *     survey    list the layouts of each tensor and the candidates of each operator, with their
 *               times (tensors.c, operators.c)
 *     pick      choose one of each, for the least time within the memory limit (pick.c)
 *     build     write one device's graph, with conversions where layouts differ (device_graph.c)
 *
 * A candidate is one way to split an operator, and fixes the layout of each of its operands.
 * layouts.h explains layouts and conversions. */
#ifndef SNUG_TRANSFORM_SHARD_SHARD_H
#define SNUG_TRANSFORM_SHARD_SHARD_H

#include "transform/shard/layouts.h"

/* Groups of tensors that must have the same layout: those that a call binds to each other, and
 * those in the same fixed memory. */
struct bindings {
    uint32_t *leaders; /* For each tensor: the first tensor of its group. */
    bool *stays_whole; /* For each tensor: it must be replicated. */
};

snug_status snug_find_bindings(struct pool *pool, const snug_graph *graph,
                               struct bindings *bindings);

/* One layout decision: how a group of bound tensors is stored between operators. */
struct tensor_sharding {
    uint32_t tensor;    /* The group's first tensor. */
    layout_vec layouts; /* The options. The first is WHOLE. */
    uint64_t bytes;     /* Unsharded; 0 if it takes no device memory. */
    /* A lower bound on its permanent bytes, over all layouts, including those that are not
     * tried. */
    uint64_t least_bytes;
    int64_t lower, upper; /* Its live range. */
    double seconds;       /* The time that calls spend copying it when it is replicated. */
    bool is_permanent;    /* It is live at every step, as a weight is. */
    bool in_support;      /* It counts in OneFlow's memory support: see snug_buffer. */
    bool stays_whole, may_be_partial;
};

/* One operand of one operator. If the operator wants a layout other than the stored one, an input
 * is converted just before it and an output just after. So several readers can share one
 * conversion, by having the tensor stored in the layout that they want. */
struct operand_use {
    uint32_t tensor; /* May be SNUG_NONE. */
    bool is_output;
    bool is_in_place; /* It is updated in place, so it cannot be converted. */
    /* The distinct layouts that the operator's candidates want. */
    layout_vec layouts;
    id_vec layout_of; /* For each candidate: an index into `layouts`. */
    /* Conversion time over all runs, with a row for each stored layout and a column for each wanted
     * one. */
    double *seconds;
};

struct op_candidate {
    double seconds; /* Summed over all runs. */
    uint64_t parts; /* How many devices share its flops. */
};

struct sharded_op {
    /* The inputs, then the outputs. There are none if the operator is folded, or if it runs
     * regions, which take its operands in their stored layouts. */
    struct operand_use *uses;
    size_t use_count;
    VEC(struct op_candidate) candidates; /* The first runs the whole operator on every device. */
    int64_t step;                        /* The first step that runs it. */
    /* How often it runs, counting the trips of loops. */
    double runs;
};

/* Everything that can be chosen for a graph, and what each choice costs. */
struct survey {
    const snug_graph *graph;
    const snug_target *target;
    struct mesh mesh;
    VEC(struct tensor_sharding) shardings;
    uint32_t *sharding_of;  /* For each tensor: an index into `shardings`. */
    struct sharded_op *ops; /* For each operator. */
    id_vec *orders;         /* For each region: its operators in the order that they run. */
};

/* The caller sets the survey's graph, target and mesh. `plan` is for the unsharded graph on one
 * device, and supplies the order, the live ranges and the memory support. */
snug_status snug_survey_tensors(struct pool *pool, const snug_plan *plan, struct survey *survey);
snug_status snug_survey_operators(struct pool *pool, struct survey *survey);

/* A training step pins its weights side by side, at offsets that shards cannot keep. `unpinned`
 * receives the graph with those weights in the arena. It borrows from `graph` and `pool`. */
snug_status snug_unpin_weights(struct pool *pool, const snug_graph *graph, snug_graph *unpinned);

/* Whether it is a constant that takes memory on each device. */
static inline bool is_loaded(const snug_graph *graph, uint32_t tensor)
{
    return is_constant(graph, tensor) && graph->tensors.at[tensor].readers.count &&
           !graph->tensors.at[tensor].passed_from;
}

static inline double copying_seconds(const struct survey *survey,
                                     const struct tensor_sharding *sharding, size_t layout)
{
    return sharding->seconds / (double)parts_of(&survey->mesh, sharding->layouts.at[layout]);
}

/* The position, as for operand_at, of the first input or output that is `tensor`, or SIZE_MAX. */
size_t snug_operand_of(const struct op *op, uint32_t tensor, bool is_output);

/* Whether shards in these layouts may share bytes as the unsharded tensors do. */
bool snug_sharing_survives(const struct survey *survey, const snug_sharing *sharing,
                           struct mesh_layout output, struct mesh_layout input);

/* A solution, `picked`, is an array of indices: a layout for each tensor sharding, and then a
 * candidate for each operator. */
static inline size_t pick_count(const struct survey *survey)
{
    return survey->shardings.count + survey->graph->ops.count;
}

static inline const struct tensor_sharding *sharding_at(const struct survey *survey,
                                                        uint32_t tensor)
{
    return &survey->shardings.at[survey->sharding_of[tensor]];
}

static inline struct mesh_layout stored_layout(const struct survey *survey, const uint32_t *picked,
                                               uint32_t tensor)
{
    return sharding_at(survey, tensor)->layouts.at[picked[survey->sharding_of[tensor]]];
}

static inline uint32_t wanted_index(const struct survey *survey, const uint32_t *picked,
                                    uint32_t op, const struct operand_use *use)
{
    return use->layout_of.at[picked[survey->shardings.count + op]];
}

/* How memory enters the choice: as a limit on the live bytes at each step, or as a cost for each
 * byte of the memory support. */
struct terms {
    uint64_t limit; /* SNUG_UNSET if there is none. */
    double seconds_per_byte;
};

struct answer {
    uint32_t *picked;
    bool is_within; /* The limit is met. If not, `picked` may still be useful. */
    uint64_t peak;  /* Meaningful only with a limit. */
};

/* `answer->picked` must have room for pick_count entries. */
snug_status snug_pick_layouts(const struct survey *survey, struct terms terms,
                              const snug_options *options, struct answer *answer, snug_error *err);

struct estimate {
    bool is_possible; /* No operand that is updated in place needs a conversion. */
    double seconds, conversion_seconds;
    uint64_t support_bytes;
};

struct estimate snug_estimate_picks(const struct survey *survey, const uint32_t *picked);

struct snug_sharded {
    struct pool pool;
    snug_sharded_info info;
    snug_graph *graph;
    snug_plan *plan;
    struct mesh mesh;
    layout_vec layouts;  /* For each tensor of `graph`. */
    size_t first_buffer; /* The tensors from this one on are conversion buffers. */
    VEC(snug_conversion) conversions;
    VEC(double) op_seconds; /* For each operator of `graph`: the time of one run. */
    uint64_t capacity;      /* With the reserve taken off. */
    uint64_t whole_capacity, reserve;
    bool as_oneflow, has_target;
    snug_error outcome; /* The error of the call that returned this result. */
};

/* Fills in the graph, the layouts and the conversions. */
snug_status snug_build_device_graph(const struct survey *survey, const uint32_t *picked,
                                    snug_sharded *sharded, snug_error *err);

/* Plans the device's graph within the options' capacity, recomputing whatever adds the least time.
 * The reruns are added to the times and to the conversions' counts. Fails as snug_plan_graph
 * does. */
snug_status snug_plan_device_reruns(snug_sharded *sharded, const snug_options *options,
                                    snug_error *err);

/* The operator that runs at the plan's peak of live bytes, or NULL. */
const struct op *snug_fullest_op(const snug_sharded *sharded);

#endif
