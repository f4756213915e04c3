/* What the lowerings of operators that only move elements share. */
#ifndef SNUG_CODEGEN_LOWER_MOVEMENT_H
#define SNUG_CODEGEN_LOWER_MOVEMENT_H

#include "codegen/lower/operands.h"

/* A loop nest, outermost first, that visits an input's elements in the output's order. `turns` are
 * trip counts: a transpose of [2][3] has 3 with a step of 1, around 2 with a step of 3. */
struct strided_walk {
    int64_t start;
    int32_t depth;
    int64_t turns[2 * MAX_VALUE_RANK], steps[2 * MAX_VALUE_RANK];
};

static inline void add_stride(struct strided_walk *walk, int64_t turns, int64_t step)
{
    walk->turns[walk->depth] = turns;
    walk->steps[walk->depth++] = step;
}

/* In elements. */
static inline int64_t step_along(const struct value *value, int32_t axis)
{
    return snug_extent_of(value, axis + 1, value->rank);
}

/* Visits all of a tensor in order, with a loop for each axis. */
struct strided_walk snug_walk_over(const struct value *value);
/* Refuses a walk that leaves the input or does not fill the output. If the walk is contiguous, the
 * output may be a view. Output 0 may also overlap the input, so its call must be the operator's
 * last. */
snug_status snug_lower_walk(struct lowering *it, size_t input, size_t output,
                            const struct strided_walk *walk);

/* parts.c */
lower_fn snug_lower_concatenation, snug_lower_stack, snug_lower_unstack, snug_lower_split,
    snug_lower_uneven_split;
/* padding.c */
lower_fn snug_lower_pad, snug_lower_mirror_pad, snug_lower_fill, snug_lower_zeros;
/* blocks.c */
lower_fn snug_lower_space_to_depth, snug_lower_depth_to_space, snug_lower_space_to_batch,
    snug_lower_batch_to_space;
/* resizing.c */
lower_fn snug_lower_resize_nearest, snug_lower_resize_bilinear;
/* indexing.c */
lower_fn snug_lower_gather, snug_lower_gather_nd, snug_lower_embedding, snug_lower_update_slice;

#endif
