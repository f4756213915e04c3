/* The main region's operators in one order, and the bytes that they need while all are whole. */
#ifndef SNUG_TRANSFORM_TILE_CHAIN_H
#define SNUG_TRANSFORM_TILE_CHAIN_H

#include "transform/tile/cost_model.h"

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

/* What the program does beyond the graph. */
int64_t snug_added_work(const struct op_chain *chain, const struct tiled_program *program);

/* The first four fields must be filled in. */
snug_status snug_survey_chain(struct pool *pool, struct op_chain *chain, bool keep_inputs);

uint64_t snug_box_bytes(const struct op_chain *chain, uint32_t tensor, const struct box *box);

/* Whether the one can lie inside the other. */
bool snug_is_contiguous(const struct op_chain *chain, uint32_t tensor, const struct box *part,
                        const struct box *whole);

#endif
