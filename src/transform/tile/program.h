/* A tiled program: the main region's operators, whole or in parts, with the slices, pads and joins
 * between them. An operand is one of the graph's tensors or, counting on from those, a piece. */
#ifndef SNUG_TRANSFORM_TILE_PROGRAM_H
#define SNUG_TRANSFORM_TILE_PROGRAM_H

#include "transform/tile/run.h"

/* That of a constant has no node that writes it. */
struct piece {
    uint32_t tensor;
    struct box box; /* It passes the tensor's edges where it is padded. */
    uint64_t bytes;
};

enum node_kind {
    NODE_WHOLE,
    NODE_PART,
    NODE_SLICE,
    NODE_PAD,
    NODE_JOIN,
    NODE_KINDS
};

struct node {
    enum node_kind kind;
    uint32_t op;                               /* Of a whole or a part. */
    uint32_t first_input, input_count, output; /* Of all but a whole. */
    int axis;                                  /* Of a join. */
    bool drops_padding;                        /* Of a part. */
    uint16_t tied;                             /* The inputs that it is meant to share, as bits. */
};

struct draft {
    uint32_t tensor_count;
    VEC(struct piece) pieces;
    VEC(struct node) nodes;
    id_vec inputs;
};

static inline bool is_piece(const struct draft *draft, uint32_t operand)
{
    return operand != SNUG_NONE && operand >= draft->tensor_count;
}

static inline struct piece *piece_of(const struct draft *draft, uint32_t operand)
{
    return &draft->pieces.at[operand - draft->tensor_count];
}

static inline uint32_t tensor_of(const struct draft *draft, uint32_t operand)
{
    return is_piece(draft, operand) ? piece_of(draft, operand)->tensor : operand;
}

#endif
