/* What can be chosen when a graph is sharded, and the stages from there to one device's graph. */
#ifndef SNUG_TRANSFORM_SHARD_SHARD_H
#define SNUG_TRANSFORM_SHARD_SHARD_H

#include "transform/shard/layouts.h"

/* Tensors that have one layout: those that calls bind, and those of one fixed memory. */
struct bindings {
    uint32_t *leaders; /* For each tensor: the first of its group. */
    bool *stays_whole; /* For each tensor. */
};

snug_status snug_find_bindings(struct pool *pool, const snug_graph *graph,
                               struct bindings *bindings);

/* A tensor as it is kept between operators, with all that are bound to it. */
struct tensor_sharding {
    uint32_t tensor;      /* One of them. */
    layout_vec layouts;   /* The first is whole. */
    uint64_t bytes;       /* 0 if it takes none of a device's memory. */
    uint64_t least_bytes; /* That it takes all along, also in layouts that are not tried. */
    int64_t lower, upper;
    double seconds; /* That calls spend copying it, if it is whole. */
    bool is_permanent, in_support;
    bool stays_whole, may_be_partial;
};

/* An operand. Where the operator wants another layout than the tensor sharding has, it is converted
 * just before the operator, or just after. So the readers of a tensor can share its conversion. */
struct operand_use {
    uint32_t tensor; /* May be SNUG_NONE. */
    bool is_output;
    bool is_direct; /* It is updated where it lies, so it cannot be converted. */
    layout_vec ways;
    id_vec way_of;   /* For each of the operator's candidates. */
    double *seconds; /* For each of the tensor sharding's layouts, for each way: of all runs. */
};

struct candidate {
    double seconds; /* Of all runs. */
    uint64_t parts; /* That its flops fall into. */
};

struct sharded_op {
    struct operand_use *uses; /* The inputs, then the outputs. None if the operator is folded, or
                           runs regions: those take its operands as they are held. */
    size_t use_count;
    VEC(struct candidate) candidates; /* The first is the whole operator on every device. */
    int64_t step;                     /* Its first. */
    double runs;
};

struct survey {
    const snug_graph *graph;
    const snug_target *target;
    struct mesh mesh;
    VEC(struct tensor_sharding) shardings;
    uint32_t *sharding_of;  /* For each tensor. */
    struct sharded_op *ops; /* For each operator. */
    id_vec *orders;         /* For each region. */
};

/* `survey` has its graph, target and mesh. The plan is of the whole graph on one device, and gives
 * the order, the lives and the memory support. */
snug_status snug_survey_tensors(struct pool *pool, const snug_plan *plan, struct survey *survey);
snug_status snug_survey_operators(struct pool *pool, struct survey *survey);

/* A training step pins its weights side by side, at offsets that shards cannot keep. `unpinned` is
 * the graph with those weights in the arena. It refers to `graph` and to `pool`. */
snug_status snug_unpin_weights(struct pool *pool, const snug_graph *graph, snug_graph *unpinned);

/* Such a constant takes room on each device. */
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

/* The first that has the tensor, or SIZE_MAX. */
size_t snug_operand_of(const struct op *op, uint32_t tensor, bool is_output);

/* Whether shards in these layouts may overlap as the whole tensors do. */
bool snug_sharing_survives(const struct survey *survey, const snug_sharing *sharing,
                           struct mesh_layout output, struct mesh_layout input);

/* Picks are a layout for each tensor sharding, and then a candidate for each operator. */
static inline size_t pick_count(const struct survey *survey)
{
    return survey->shardings.count + survey->graph->ops.count;
}

static inline const struct tensor_sharding *sharding_at(const struct survey *survey,
                                                        uint32_t tensor)
{
    return &survey->shardings.at[survey->sharding_of[tensor]];
}

static inline struct mesh_layout held_as(const struct survey *survey, const uint32_t *picked,
                                         uint32_t tensor)
{
    return sharding_at(survey, tensor)->layouts.at[picked[survey->sharding_of[tensor]]];
}

static inline uint32_t way_picked(const struct survey *survey, const uint32_t *picked, uint32_t op,
                                  const struct operand_use *use)
{
    return use->way_of.at[picked[survey->shardings.count + op]];
}

/* Either a limit on the bytes at each step, or a price on those of the memory support. */
struct terms {
    uint64_t limit; /* SNUG_UNSET: none. */
    double seconds_per_byte;
};

struct answer {
    uint32_t *picked;
    bool is_within; /* The limit holds. If not, the picks may still be of use. */
    uint64_t peak;  /* With a limit. */
};

/* `answer` has room for the picks. */
snug_status snug_pick_layouts(const struct survey *survey, struct terms terms,
                              const snug_options *options, struct answer *answer, snug_error *err);

struct estimate {
    bool is_possible; /* No direct operand needs a conversion. */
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
    size_t first_buffer; /* The tensors from here on serve conversions. */
    VEC(snug_conversion) conversions;
    VEC(double) op_seconds; /* For each operator of `graph`: of one run. */
    uint64_t capacity;      /* Less the reserve. */
    uint64_t whole_capacity, reserve;
    bool as_oneflow, has_target;
    snug_error outcome; /* Of the call that handed it out. */
};

/* Fills in the graph, the layouts and the conversions. */
snug_status snug_build_device_graph(const struct survey *survey, const uint32_t *picked,
                                    snug_sharded *sharded, snug_error *err);

/* Plans the device's graph within the options' capacity, with the reruns that add the least time,
 * and adds them to the times and the conversions' runs. Fails as snug_plan_graph does. */
snug_status snug_plan_device_reruns(snug_sharded *sharded, const snug_options *options,
                                    snug_error *err);

/* The operator at which the plan has most bytes live; NULL if there is none. */
const struct op *snug_fullest_op(const snug_sharded *sharded);

#endif
