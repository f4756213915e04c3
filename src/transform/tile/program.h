/* A tiled program: the main region's operators, whole or in parts, with the slices, pads and joins
 * between them. An operand is one of the graph's tensors or, counting on from those, a piece. */
#ifndef SNUG_TRANSFORM_TILE_PROGRAM_H
#define SNUG_TRANSFORM_TILE_PROGRAM_H

#include "transform/tile/run.h"

/* A box of a tensor. No node writes a piece of a constant: the format stores it. */
struct tile_piece {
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

/* An operator that does the work of its neighbours too: of two reshapes before it that cancel, or
 * for a convolution, of a pad or of the operators round it that emulate a dilation. It takes their
 * place wherever all lie in one fusion group. */
struct fold {
    uint32_t source; /* The graph's operator that it is made from. */
    /* The tensors that are no longer made, which may be one and the same. */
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
    uint16_t tied;           /* The inputs that it is meant to share, as bits. */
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
