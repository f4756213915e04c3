/* Shapes and checks of operands that several families of lowerings use. */
#ifndef SNUG_CODEGEN_LOWER_OPERANDS_H
#define SNUG_CODEGEN_LOWER_OPERANDS_H

#include "codegen/lowering.h"

/* Whether input 0 and output 0 have these types. */
static inline bool maps_type(const struct lowering *it, enum element from, enum element to)
{
    return input_at(it, 0)->type == from && output_at(it, 0)->type == to;
}

static inline int32_t rows_in(const struct value *value)
{
    return value->elements / snug_row_length(value);
}

/* Counts axes from the last, as broadcasting aligns them. Axes before the first have size 1. */
static inline int32_t size_from_end(const struct value *value, int32_t axis)
{
    return axis < value->rank ? value->shape[value->rank - 1 - axis] : 1;
}

/* Refuses operands that are absent, differ in type, or have elements smaller than a byte. */
snug_status snug_check_movable(struct lowering *it, const struct value *from,
                               const struct value *to);
/* Checks an axis, and makes a negative one count from the end. */
snug_status snug_resolve_axis(struct lowering *it, int32_t rank, int32_t *axis);
/* Refuses an input that is not a constant of exactly `count` integers. */
snug_status snug_exact_numbers(struct lowering *it, size_t input, int32_t *numbers, int32_t count);

#endif
