#include "codegen/lower/operands.h"

snug_status snug_check_movable(struct lowering *it, const struct value *from,
                               const struct value *to)
{
    bool is_movable =
        from->type == to->type && from->width == to->width && to->width && to->type != ELEMENT_INT4;
    return is_movable ? SNUG_OK : snug_refuse_types(it);
}

snug_status snug_resolve_axis(struct lowering *it, int32_t rank, int32_t *axis)
{
    REQUIRE(it, *axis >= -rank && *axis < rank, "a tensor of rank %" PRId32 " has no axis %" PRId32,
            rank, *axis);
    *axis += *axis < 0 ? rank : 0;
    return SNUG_OK;
}

snug_status snug_exact_numbers(struct lowering *it, size_t input, int32_t *numbers, int32_t count)
{
    int32_t given;
    TRY(snug_constant_numbers(it, input, numbers, count, &given));
    REQUIRE(it, given == count, "input %zu must have %" PRId32 " numbers, not %" PRId32, input,
            count, given);
    return SNUG_OK;
}
