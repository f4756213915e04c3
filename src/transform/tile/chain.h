/* The main region's operators in one order, and the bytes that they need while all are whole. */
#ifndef SNUG_TRANSFORM_TILE_CHAIN_H
#define SNUG_TRANSFORM_TILE_CHAIN_H

#include "transform/tile/prices.h"
#include "transform/tile/program.h"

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

struct op_chain {
    const snug_graph *graph;
    const struct cost_model *cost_model;
    snug_share share;
    struct ids ops;
    /* For each tensor. Places are SNUG_NONE where there is none. */
    struct box *wholes;
    uint8_t *element_bytes, *channel_axes;
    bool *stays_whole;                   /* Something that has no place needs it. */
    uint32_t *written_at, *last_read_at; /* What outlasts the run is read after its end. */
    /* For each place. */
    uint64_t *before, *during;
};

/* The access maps, with notional prices and no limits of a runtime's. */
snug_status snug_plain_cost_model(struct pool *pool, const snug_graph *graph,
                                  struct cost_model *cost_model);

/* For a slice: the axis along which a gather makes it, or NO_AXIS. */
int snug_gathered_axis(const snug_graph *graph, const struct cost_model *cost_model,
                       const struct tiled_program *program, const struct tile_node *node);

uint64_t snug_work_of_graph(const snug_graph *graph, const struct cost_model *cost_model);
/* What the program does beyond the graph. */
int64_t snug_added_work(const struct op_chain *chain, const struct tiled_program *program);

/* The first four fields must be filled in. */
snug_status snug_survey_chain(struct pool *pool, struct op_chain *chain, bool keep_inputs);

uint64_t snug_box_bytes(const struct op_chain *chain, uint32_t tensor, const struct box *box);

/* Whether the one can lie inside the other. */
bool snug_is_contiguous(const struct op_chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole);

#endif
