/* A tiled program: the main region's operators, whole or in parts, and the slices, pads and joins
 * between them. Operands below `tensor_count` are the graph's tensors, and the rest are pieces. */
#ifndef SNUG_TRANSFORM_TILE_PROGRAM_H
#define SNUG_TRANSFORM_TILE_PROGRAM_H

#include "transform/tile/part.h"

/* A box of a tensor. No node writes a piece of a constant: the format stores it. */
struct tile_piece {
    uint32_t tensor;
    struct box box; /* Padding extends it beyond the tensor's edges. */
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

/* An operator that absorbs its neighbours: two reshapes before it that cancel, a pad before a
 * convolution, or the operators that emulate a dilation. It replaces them if all are in one fusion
 * group. */
struct fold {
    uint32_t source; /* The graph's operator that it is made from. */
    /* The intermediate tensors that disappear. They may be the same one. */
    uint32_t first_output, last_skipped;
    bool has_new_windows;
    struct op op; /* With the new operands and windows. */
    struct access_map access_map;
};

struct tile_node {
    enum node_kind kind;
    uint32_t op;                               /* Of a whole or a part. */
    uint32_t first_input, input_count, output; /* Of all but a whole. */
    uint32_t more_outputs;   /* Of an operator that decodes: the pieces after `output`. */
    int axis;                /* Of a join. */
    bool drops_padding;      /* Of a part. */
    uint16_t tied;           /* A bit for each input that the output should alias. */
    const struct fold *fold; /* Of a part, or NULL. */
};

struct tiled_program {
    uint32_t tensor_count;
    VEC(struct tile_piece) pieces;
    VEC(struct tile_node) nodes;
    id_vec inputs;
};

static inline bool is_piece(const struct tiled_program *program, uint32_t operand)
{
    return operand != SNUG_NONE && operand >= program->tensor_count;
}

static inline struct tile_piece *piece_of(const struct tiled_program *program, uint32_t operand)
{
    return &program->pieces.at[operand - program->tensor_count];
}

static inline uint32_t tensor_of(const struct tiled_program *program, uint32_t operand)
{
    return is_piece(program, operand) ? piece_of(program, operand)->tensor : operand;
}

static inline struct box box_in(const snug_graph *graph, const struct tiled_program *program,
                                uint32_t operand)
{
    return is_piece(program, operand) ? piece_of(program, operand)->box
                                      : snug_whole_box(&graph->tensors.at[operand]);
}

#endif
