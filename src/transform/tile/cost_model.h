/* What operators and tensors cost a runtime: work, and overhead, which is the arena bytes of its
 * own data. */
#ifndef SNUG_TRANSFORM_TILE_COST_MODEL_H
#define SNUG_TRANSFORM_TILE_COST_MODEL_H

#include "transform/tile/program.h"

struct overhead {
    uint32_t fixed;
    uint32_t per_channel; /* The output's last axis, rounded up to a multiple of 4. */
};

static inline int64_t overhead_of(const struct overhead *overhead, int64_t channels)
{
    return overhead->fixed + overhead->per_channel * ((channels + 3) / 4 * 4);
}

/* An operator's work is linear in these counts of its output, whose last axis has the channels. */
struct work_rates {
    double call, per_channel, per_pixel, per_element;
};

static inline int64_t work_of(const struct work_rates *work, uint64_t elements, int64_t channels)
{
    double pixels = channels > 0 ? (double)elements / (double)channels : 0;
    double sum = work->call + work->per_channel * (double)channels + work->per_pixel * pixels +
                 work->per_element * (double)elements;
    return (int64_t)(sum < 1e16 ? sum : 1e16);
}

/* Of a slice, a pad or a join. A run is what one memcpy moves. */
struct copy_cost {
    struct overhead overhead;
    double call, per_run, per_element, per_byte;
};

struct tensor_overhead {
    uint32_t kept; /* For each tensor, constants too. */
    /* During set-up the runtime borrows the tensors' memory. It needs these bytes for each tensor,
     * and more for each that lies in the arena. */
    uint32_t setup_per_tensor, setup_per_buffer;
};

/* Which operators a format and its runtime allow to be tiled, and at what cost. */
struct cost_model {
    struct pool *pool;                   /* Owns the arrays. */
    struct access_map *access_maps;      /* For each operator. */
    struct overhead *overheads;          /* Likewise. */
    const struct fold **folds;           /* By the fold's last operator. May be NULL. */
    struct work_rates *work_rates;       /* For each operator. */
    struct copy_cost copies[NODE_KINDS]; /* For slices, pads and joins. */
    /* A slice along one axis may be made by a gather, which is faster but has more overhead. */
    struct copy_cost gather;
    bool *can_gather;      /* For each tensor. NULL if none can. */
    uint64_t min_gathered; /* In elements. */
    struct tensor_overhead tensors;
    uint32_t file_bytes_per_node, max_joined;
    bool is_default; /* No runtime is known: overheads only discourage needless operators. */
};

/* The default model, for a format that knows nothing of its runtime. */
snug_status snug_default_cost_model(struct pool *pool, const snug_graph *graph,
                                    struct cost_model *cost_model);

/* For a slice: the axis along which a gather makes it, or NO_AXIS. */
int snug_gathered_axis(const snug_graph *graph, const struct cost_model *cost_model,
                       const struct tiled_program *program, const struct tile_node *node);

uint64_t snug_work_of_graph(const snug_graph *graph, const struct cost_model *cost_model);

#endif
