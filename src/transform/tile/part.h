/* What one operator reads and writes to make a part of its output. */
#ifndef SNUG_TRANSFORM_TILE_PART_H
#define SNUG_TRANSFORM_TILE_PART_H

#include "ops/access.h"

struct part_access {
    struct box reads[MAX_CUT_OPERANDS];
    struct box padded;  /* The first read, with any zeros that a pad node must add. */
    struct box written; /* Larger than asked, if the operator's padding spoils the edges. */
    bool drops_padding;
};

enum padding_style {
    PAD_INPUT,      /* A pad node adds zeros, where those equal the operator's padding. */
    SPARE_ROWS,     /* The operator pads, and the rows that this spoils are sliced off. */
    UPPER_BOUND = 2 /* A flag: cover whatever any part of the box could read. */
};

struct box snug_whole_box(const struct tensor *tensor);

/* Grows the box to one that the operator can write. */
void snug_widen(const snug_graph *graph, const struct op *op, const struct access_map *access_map,
                struct box *box);

/* `full_boxes` has each tensor's box. `wanted` must have been through snug_widen. */
void snug_find_part_access(const struct box *full_boxes, const struct op *op,
                           const struct access_map *access_map, const struct box *wanted,
                           unsigned style, struct part_access *part);

#endif
