/* What an operator or a tensor costs a runtime: bytes of its own data, and work. */
#ifndef SNUG_TRANSFORM_TILE_COST_MODEL_H
#define SNUG_TRANSFORM_TILE_COST_MODEL_H

#include "transform/tile/program.h"

struct overhead {
    uint32_t fixed;
    uint32_t per_channel; /* Of the output's last axis, counted in fours. */
};

static inline int64_t overhead_of(const struct overhead *overhead, int64_t channels)
{
    return overhead->fixed + overhead->per_channel * ((channels + 3) / 4 * 4);
}

/* By the size of the output, whose last axis has the channels. */
struct work_price {
    double call, per_channel, per_pixel, per_element;
};

static inline int64_t work_of(const struct work_price *work, uint64_t elements, int64_t channels)
{
    double pixels = channels > 0 ? (double)elements / (double)channels : 0;
    double sum = work->call + work->per_channel * (double)channels + work->per_pixel * pixels +
                 work->per_element * (double)elements;
    return (int64_t)(sum < 1e16 ? sum : 1e16);
}

/* Of a slice, a pad or a join. A run is what one memcpy moves. */
struct copy_price {
    struct overhead overhead;
    double call, per_run, per_element, per_byte;
};

struct tensor_overhead {
    uint32_t kept; /* For each tensor, constants too. */
    /* While it sets up, the runtime works where the tensors will lie. It needs room for each
     * tensor, and more for each that has a place in the arena. */
    uint32_t setup_per_tensor, setup_per_buffer;
};

/* What the format and its runtime make of a program. */
struct cost_model {
    struct pool *pool;              /* That it was made in. */
    struct access_map *access_maps; /* For each operator. */
    struct overhead *overheads;     /* Likewise. */
    const struct fold **folds;      /* For each operator, that which ends with it. May be NULL. */
    struct work_price *works;       /* For each operator. */
    struct copy_price copies[NODE_KINDS]; /* For slices, pads and joins. */
    /* A slice along one axis may be made by a gather, which is faster but has more overhead. */
    struct copy_price gather;
    bool *can_gather;        /* For each tensor. NULL if none can. */
    uint64_t least_gathered; /* In elements. */
    struct tensor_overhead tensors;
    uint32_t file_bytes_per_node, most_joined;
    bool is_notional; /* The overheads only keep the search from adding operators for nothing. */
};

/* The access maps, with notional prices and no limits of a runtime's. */
snug_status snug_plain_cost_model(struct pool *pool, const snug_graph *graph,
                                  struct cost_model *cost_model);

/* For a slice: the axis along which a gather makes it, or NO_AXIS. */
int snug_gathered_axis(const snug_graph *graph, const struct cost_model *cost_model,
                       const struct tiled_program *program, const struct tile_node *node);

uint64_t snug_work_of_graph(const snug_graph *graph, const struct cost_model *cost_model);

#endif
