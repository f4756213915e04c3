/* The main region's operators in one order, and the bytes that they need while all are whole. */
#ifndef SNUG_TRANSFORM_TILE_CHAIN_H
#define SNUG_TRANSFORM_TILE_CHAIN_H

#include "transform/tile/overhead.h"
#include "transform/tile/program.h"

/* What the format and its runtime make of a program. */
struct cost_model {
    struct pool *pool;              /* That it was made in. */
    struct access_map *access_maps; /* For each operator. */
    struct overhead *overheads;     /* Likewise. */
    const struct fold **folds;      /* For each operator, that which ends with it. May be NULL. */
    struct overhead added[NODE_KINDS]; /* For slices, pads and joins. */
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

/* The first four fields must be filled in. */
snug_status snug_survey_chain(struct pool *pool, struct op_chain *chain, bool keep_inputs);

uint64_t snug_box_bytes(const struct op_chain *chain, uint32_t tensor, const struct box *box);

/* Whether the one can lie inside the other. */
bool snug_is_contiguous(const struct op_chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole);

#endif
