/* How a part of an operator's one output follows from parts of its inputs, whatever the format. */
#ifndef SNUG_TILE_CUTTING_H
#define SNUG_TILE_CUTTING_H

#include "graph/graph.h"
#include "tile/box.h"
#include "tile/prices.h"

enum {
    MAX_CUT_OPERANDS = 10
};

/* Along one axis, output i reads `span` elements from i / repeats * stride - padding on. */
struct reach {
    int axis; /* Of the input. Those that no reach names are read whole. */
    int32_t stride, span, padding, repeats;
};

#define NO_REACH ((struct reach){NO_AXIS, 1, 1, 0, 1})
#define ALONG(axis) ((struct reach){axis, 1, 1, 0, 1})

/* What lies beyond the edges of the first input. */
enum border {
    BORDER_NONE = 0,
    BORDER_ADDED,  /* The operator is a pad, and takes any margins. */
    BORDER_ZEROS,  /* It pads with zeros by the SAME rule, or can be told not to pad. */
    BORDER_IGNORED /* Likewise, but no value can stand for the padding. */
};

struct cutting {
    const char *why_whole; /* NULL if it can be cut. */
    unsigned axes;         /* Those of the output that can, as bits. */
    enum border border;
    struct reach (*reaches)[BOX_AXES]; /* For each input, and each axis of the output. */
    struct overhead overhead;
    uint64_t work; /* Multiply-accumulates for each element of the output. */
};

/* One run of an operator, for one part of its output. */
struct run {
    struct box reads[MAX_CUT_OPERANDS];
    struct box padded;  /* The first of them, with the zeros that must be put round it. */
    struct box written; /* More than was asked for, if its own padding spoils the edges. */
    bool drops_padding;
};

enum run_style {
    PAD_BANDS,  /* Zeros go round the input, where they can stand for the padding. */
    SPARE_ROWS, /* The operator pads for itself, and what that spoils is cut off. */
    AT_MOST = 2 /* A flag: what any run for a part of the box may read. */
};

struct box snug_whole_box(const struct tensor *tensor);

/* Grows the box to one that the operator can write. */
void snug_widen(const snug_graph *graph, const struct op *op, const struct cutting *cutting,
                struct box *box);

/* `wholes` has each tensor's box, and `wanted` is widened. */
void snug_lay_out_run(const struct box *wholes, const struct op *op, const struct cutting *cutting,
                      const struct box *wanted, unsigned style, struct run *run);

#endif
