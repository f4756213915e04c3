/* An operator's access map: which part of each input a part of its one output reads. It follows
 * from the operator's kind and attributes, whatever the format.
 *
 * Rows 2 and 3 of a convolution with 3 taps, stride 2 and 1 of padding read rows 3 to 7:
 *
 *     input    (p) 0  1  2 [3  4  5  6  7] 8
 *     output       0     1    [2     3]    4
 */
#ifndef SNUG_OPS_ACCESS_H
#define SNUG_OPS_ACCESS_H

#include "ir/graph/graph.h"
#include "ops/box.h"

enum {
    MAX_CUT_OPERANDS = 10,
    LONGEST_AXIS = 1 << 24 /* Sums of indices and strides then fit in 32 bits. */
};

/* Along one axis, output i reads `span` elements from i / repeats * stride - padding on. */
struct axis_map {
    int axis; /* Of the input. An axis that no map names is read whole. */
    int32_t stride, span, padding, repeats;
};

#define NO_AXIS_MAP ((struct axis_map){NO_AXIS, 1, 1, 0, 1})
#define ALONG(axis) ((struct axis_map){axis, 1, 1, 0, 1})

/* What lies beyond the edges of the image. */
enum border {
    BORDER_NONE = 0,  /* No padding, or explicit padding that each part sets itself. */
    BORDER_ADDED,     /* The operator is a pad, and accepts any margins. */
    BORDER_SCATTERED, /* A transposed convolution, whose maps lead from the input to the output. */
    BORDER_ZEROS,     /* It pads with zeros by the SAME rule, or can be told not to pad. */
    BORDER_IGNORED    /* Likewise, but no value can stand for the padding. */
};

struct access_map {
    const char *why_whole; /* Why the operator cannot be tiled. NULL if it can. */
    unsigned axes;         /* A bit for each axis of the output that can be cut. */
    enum border border;
    struct axis_map (*axis_maps)[BOX_AXES]; /* For each input, and each axis of the output. */
    uint64_t work;  /* Multiply-accumulates for each element of the output. */
    uint32_t image; /* The input that windows slide over; usually the first. */
    /* It decompresses weights, into memory that the next decoder may overwrite. So either it runs
     * again for each part that reads them, or they are copied. It may have several outputs. */
    bool decodes;
    bool has_copyable_outputs; /* Of a decoder. */
    /* The kernel's scratch: `scratch` for the whole operator, and for a part `part_scratch` plus
     * `scratch_per_element` for each element of its output. */
    uint64_t scratch, part_scratch;
    double scratch_per_element;
};

extern const char snug_unusual_operator[];

snug_status snug_map_access(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct access_map *map);

/* The starting point for a format that maps an operator itself. Resets `map`, which is from
 * snug_map_access, to read every input whole and cut no axis. Sets `why_whole` if the operands rule
 * tiling out. */
void snug_map_whole(const snug_graph *graph, const struct op *op, struct access_map *map);

/* Where the output has its channels, or NO_AXIS if the operator does not say. */
int snug_channel_axis(const struct op *op);

#endif
