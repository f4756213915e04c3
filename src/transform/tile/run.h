/* What one operator reads and writes to make a part of its output. */
#ifndef SNUG_TRANSFORM_TILE_RUN_H
#define SNUG_TRANSFORM_TILE_RUN_H

#include "ops/access.h"

/* One run of an operator, for one part of its output. */
struct tile_run {
    struct box reads[MAX_CUT_OPERANDS];
    struct box padded;  /* The first of them, with the zeros that must be put round it. */
    struct box written; /* More than was asked for, if its own padding spoils the edges. */
    bool drops_padding;
};

enum run_style {
    PAD_BANDS,      /* Zeros go round the input, where they can stand for the padding. */
    SPARE_ROWS,     /* The operator pads for itself, and what that spoils is cut off. */
    UPPER_BOUND = 2 /* A flag: what any run for a part of the box may read. */
};

struct box snug_whole_box(const struct tensor *tensor);

/* Grows the box to one that the operator can write. */
void snug_widen(const snug_graph *graph, const struct op *op, const struct access_map *access_map,
                struct box *box);

/* `wholes` has each tensor's box, and `wanted` is widened. */
void snug_lay_out_run(const struct box *wholes, const struct op *op,
                      const struct access_map *access_map, const struct box *wanted, unsigned style,
                      struct tile_run *run);

#endif
