/* The shapes, types and overlap of elementwise operators' operands. */
#include "codegen/lower/elementwise.h"

/* Element i is stored after it is read and before element i + 1 is. A wider output catches up with
 * its input at every element but the last. */
static snug_status allow_overwriting(struct lowering *it, size_t index)
{
    const struct value *input = input_at(it, index), *output = output_at(it, 0);
    if (input->elements != output->elements || !output->elements)
        return SNUG_OK;
    return snug_allow_trail(it, index,
                            (int64_t)(output->elements - 1) * (output->width - input->width));
}

snug_status snug_pass_unary(struct lowering *it, int32_t *length)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    REQUIRE(it, input->elements == output->elements,
            "its input has %" PRId32 " elements and its output %" PRId32, input->elements,
            output->elements);
    *length = snug_row_length(output);
    TRY(snug_note_field(it, "", "p->length", ELEMENT_INT32, length, 0));
    TRY(snug_pass_along(it, input, *length * input->width));
    TRY(snug_pass_along(it, output, *length * output->width));
    return allow_overwriting(it, 0);
}

static snug_status check_broadcast(struct lowering *it, size_t count)
{
    for (int32_t axis = 0; axis < MAX_VALUE_RANK; axis++) {
        int32_t wanted = size_from_end(output_at(it, 0), axis);
        bool fits = true, is_reached = wanted == 1;
        for (size_t i = 0; i < count; i++) {
            int32_t extent = size_from_end(input_at(it, i), axis);
            fits = fits && (extent == wanted || extent == 1);
            is_reached = is_reached || extent == wanted;
        }
        REQUIRE(it, fits && is_reached, "its inputs do not broadcast to its output's shape");
    }
    return SNUG_OK;
}

/* How many of an input's elements go into one row of the output. */
static int32_t own_row_length(const struct value *input, const struct value *output)
{
    return MAX(snug_extent_of(input, input->rank - snug_axes_in_row(output), input->rank), 1);
}

static snug_status pass_operand(struct lowering *it, struct broadcasting *shape, size_t index)
{
    static const char *const PATHS[] = {"shape.operands[0].", "shape.operands[1].",
                                        "shape.operands[2]."};
    const struct value *input = input_at(it, index), *output = output_at(it, 0);
    struct broadcast_operand *operand = &shape->operands[index];
    int32_t own = own_row_length(input, output), inner = snug_axes_in_row(output);
    int32_t run = shape->runs == 1 ? own : size_from_end(input, 0);
    uint32_t repeats = 0;
    for (int32_t axis = inner; axis < output->rank; axis++)
        if (size_from_end(input, axis) != size_from_end(output, axis))
            repeats |= 1U << (axis - inner);
    SET_IN(it, PATHS[index], operand->run_step, own > run ? run : 0);
    SET_IN(it, PATHS[index], operand->step, run > 1);
    SET_IN(it, PATHS[index], operand->repeats, repeats);
    TRY(snug_pass_along(it, input, own * input->width));
    return allow_overwriting(it, index);
}

snug_status snug_pass_broadcast(struct lowering *it, struct broadcasting *shape, size_t count)
{
    const struct value *output = output_at(it, 0);
    int32_t length = snug_row_length(output), inner = snug_axes_in_row(output), runs = 1;
    TRY(check_broadcast(it, count));
    /* A row is one run, unless an input repeats along only one of its two axes. */
    for (size_t i = 0; i < count; i++) {
        int32_t own = own_row_length(input_at(it, i), output);
        if (own != 1 && own != length && output->elements)
            runs = size_from_end(output, 1);
    }
    SET_IN(it, "shape.", shape->runs, runs);
    SET_IN(it, "shape.", shape->length, length / runs);
    /* A row has one of eight axes only if the first six have no more than one element, so a seventh
     * outer axis never matters. */
    int32_t outer = MIN(MAX(output->rank - inner, 0), (int32_t)COUNT_OF(shape->outer));
    for (int32_t axis = 0; axis < outer; axis++)
        shape->outer[axis] = size_from_end(output, inner + axis);
    SET_LIST_IN(it, "shape.", shape->outer, outer);
    for (size_t i = 0; i < count; i++)
        TRY(pass_operand(it, shape, i));
    return snug_pass_along(it, output, length * output->width);
}

static bool has_one_scale(const struct value *value)
{
    int32_t values = value->type == ELEMENT_INT16 ? 1 << 16 : 1 << 8;
    int32_t low = value->type == ELEMENT_UINT8 ? 0 : -values / 2;
    if (value->type != ELEMENT_INT8 && value->type != ELEMENT_UINT8 && value->type != ELEMENT_INT16)
        return true;
    return value->quantisation.count == 1 && value->scale > 0 && value->zero_point >= low &&
           value->zero_point < low + values;
}

snug_status snug_require_one_scale_each(struct lowering *it)
{
    bool holds = has_one_scale(output_at(it, 0));
    for (size_t i = 0; i < it->op->inputs.count; i++)
        holds = holds && has_one_scale(input_at(it, i));
    REQUIRE(it, holds, "each operand needs one scale above 0, and a zero point within its type");
    return SNUG_OK;
}

int32_t snug_integer_type_of(const struct value *value)
{
    if (value->width == 1)
        return value->type == ELEMENT_INT8 ? TYPED_INT8 : TYPED_UINT8;
    return value->width == 2 ? TYPED_INT16 : TYPED_INT32;
}

snug_status snug_quantised_range(struct lowering *it, struct quantised_range *range)
{
    range->zero_point = output_at(it, 0)->zero_point;
    return snug_integer_limits(it, output_at(it, 0), &range->low, &range->high);
}

snug_status snug_note_quantised_range(struct lowering *it, const struct quantised_range *range)
{
    return snug_note_field(it, "", "p->range", ELEMENT_INT32, range, 3);
}

snug_status snug_set_quantised_range(struct lowering *it, struct quantised_range *range)
{
    TRY(snug_quantised_range(it, range));
    return snug_note_quantised_range(it, range);
}
