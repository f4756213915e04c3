/* The main region's operators in a fixed order, and the live bytes along it before any tiling. */
#ifndef SNUG_TRANSFORM_TILE_CHAIN_H
#define SNUG_TRANSFORM_TILE_CHAIN_H

#include "transform/tile/cost_model.h"

struct op_chain {
    const snug_graph *graph;
    const struct cost_model *cost_model;
    snug_share share;
    struct ids ops;
    /* For each tensor. A position is an index into `ops`, or SNUG_NONE. */
    struct box *full_boxes;
    uint8_t *element_bytes, *channel_axes;
    bool *stays_whole;                   /* A folded operator reads its shape. */
    uint32_t *written_at, *last_read_at; /* An output or kept input is read after the end. */
    /* Live bytes, for each position. */
    uint64_t *before, *during;
};

/* The tiled program's work, less the untiled graph's. */
int64_t snug_added_work(const struct op_chain *chain, const struct tiled_program *program);

/* The first four fields must be filled in. */
snug_status snug_analyse_chain(struct pool *pool, struct op_chain *chain, bool keep_inputs);

uint64_t snug_box_bytes(const struct op_chain *chain, uint32_t tensor, const struct box *box);

/* Whether `part` can be an aligned view of `whole`. */
bool snug_is_contiguous(const struct op_chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole);

#endif
