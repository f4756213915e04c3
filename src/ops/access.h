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
    int axis; /* Of the input. Those that no map names are read whole. */
    int32_t stride, span, padding, repeats;
};

#define NO_AXIS_MAP ((struct axis_map){NO_AXIS, 1, 1, 0, 1})
#define ALONG(axis) ((struct axis_map){axis, 1, 1, 0, 1})

/* What lies beyond the edges of the image. */
enum border {
    BORDER_NONE = 0,  /* Nothing, or padding that each part can be given for itself. */
    BORDER_ADDED,     /* The operator adds margins itself, and takes any. */
    BORDER_SCATTERED, /* A transposed convolution, whose maps lead from the input to the output. */
    BORDER_ZEROS,     /* It pads with zeros by the SAME rule, or can be told not to pad. */
    BORDER_IGNORED    /* Likewise, but no value can stand for the padding. */
};

struct access_map {
    const char *why_whole; /* NULL if the rest holds, and the operator can be tiled. */
    unsigned axes;         /* Those of the output along which it can, as bits. */
    enum border border;
    struct axis_map (*axis_maps)[BOX_AXES]; /* For each input, and each axis of the output. */
    uint64_t work;  /* Multiply-accumulates for each element of the output. */
    uint32_t image; /* The input that windows slide over: the first, but for a transposed one. */
    /* It decodes weights, into memory that the next such operator may take. So it runs again,
     * whole, for each part that reads them, or else they are copied. It may have several outputs.
     */
    bool decodes;
    bool has_copyable_outputs; /* Of such an operator. */
    /* What a runtime's kernel asks for beside the graph's tensors: for the whole operator, and for
     * a part, whose need grows with the elements of its output. */
    uint64_t scratch, part_scratch;
    double scratch_per_element;
};

extern const char snug_unusual_operator[];

snug_status snug_map_access(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct access_map *map);

/* For a format that maps an operator itself: replaces `map` by one that reads every input whole and
 * cuts no axis, unless the operands rule that out. snug_map_access must have made it. */
void snug_map_whole(const snug_graph *graph, const struct op *op, struct access_map *map);

/* Where the output has its channels, or NO_AXIS if the operator does not say. */
int snug_channel_axis(const struct op *op);

#endif
