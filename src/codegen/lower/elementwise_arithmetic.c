/* Operators of two or three operands that broadcast. */
#include <math.h>

#include "codegen/kernels/add_int8.h"
#include "codegen/kernels/add_quantised.h"
#include "codegen/kernels/add_same_shape_int8.h"
#include "codegen/kernels/combine_float.h"
#include "codegen/kernels/combine_integers.h"
#include "codegen/kernels/compare_float.h"
#include "codegen/kernels/compare_integers.h"
#include "codegen/kernels/divide_int8.h"
#include "codegen/kernels/fixed_point.h"
#include "codegen/kernels/floor_divide_float.h"
#include "codegen/kernels/multiply_quantised.h"
#include "codegen/kernels/power_float.h"
#include "codegen/kernels/select_elements.h"
#include "codegen/lower/elementwise.h"

DEFINE_KERNEL(add_same_shape_int8, 3);
DEFINE_KERNEL(add_int8, 3);
DEFINE_KERNEL(add_quantised, 3);
DEFINE_KERNEL(combine_float, 3);
DEFINE_KERNEL(combine_integers, 3);
DEFINE_KERNEL(compare_float, 3);
DEFINE_KERNEL(compare_integers, 3);
DEFINE_KERNEL(divide_int8, 3);
DEFINE_KERNEL(floor_divide_float, 3);
DEFINE_KERNEL(multiply_quantised, 3);
DEFINE_KERNEL(power_float, 3);
DEFINE_KERNEL(select_elements, 4);

static bool has_types(const struct lowering *it, enum element left, enum element right,
                      enum element output)
{
    return input_at(it, 0)->type == left && input_at(it, 1)->type == right &&
           output_at(it, 0)->type == output;
}

static snug_status lower_floats(struct lowering *it, enum combination combination)
{
    struct combine_float *p;
    float low = -INFINITY, high = INFINITY;
    if (combination <= COMBINE_DIVIDE)
        TRY(snug_real_limits(it, &low, &high));
    CALL_ELEMENTWISE(it, p, combine_float);
    SET(it, p->combination, (int32_t)combination);
    SET(it, p->low, low);
    SET(it, p->high, high);
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status lower_integers(struct lowering *it, enum combination combination)
{
    static const struct value UNSCALED = {.type = ELEMENT_INT32};
    struct combine_integers *p;
    int32_t low = INT32_MIN, high = INT32_MAX;
    /* TFLite Micro ignores the fused activation of a sum of int32. */
    if (combination != COMBINE_ADD)
        TRY(snug_integer_limits(it, &UNSCALED, &low, &high));
    CALL_ELEMENTWISE(it, p, combine_integers);
    SET(it, p->combination, (int32_t)combination);
    SET(it, p->type, snug_integer_type_of(output_at(it, 0)));
    SET(it, p->low, low);
    SET(it, p->high, high);
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status set_common_scales(struct lowering *it, struct common_scale *left,
                                     struct common_scale *right, int32_t gain,
                                     const double ratios[2])
{
    for (size_t i = 0; i < 2; i++) {
        struct common_scale *common = i ? right : left;
        const char *path = i ? "right." : "left.";
        SET_IN(it, path, common->zero_point, input_at(it, i)->zero_point);
        SET_IN(it, path, common->gain, gain);
        SET_SCALE_IN(it, path, common->scale, ratios[i]);
    }
    return SNUG_OK;
}

/* Both operands are brought to twice the larger scale, divided by the gain. */
struct sum_scales {
    int32_t gain;
    double inputs[2], output;
};

static struct sum_scales scales_of_sum(const struct lowering *it, enum combination combination)
{
    double a = input_at(it, 0)->scale, b = input_at(it, 1)->scale, to = output_at(it, 0)->scale;
    double common = 2 * MAX(a, b);
    bool is_wide = output_at(it, 0)->type == ELEMENT_INT16;
    int32_t gain = is_wide ? 1 << 15 : 1 << 20;
    double output = common / (gain * to);
    if (combination == COMBINE_SQUARED_DIFFERENCE) {
        gain = is_wide ? 1 : 1 << 7;
        output = common * common / (gain * (gain * to));
    }
    return (struct sum_scales){gain, {a / common, b / common}, output};
}

/* The kernel needs a negative shift, so a scale of 1/2 becomes 1/4, with twice the gain. */
static snug_status lower_same_shape_sum(struct lowering *it, size_t larger, struct scale second,
                                        struct scale sum)
{
    const struct value *a = input_at(it, larger), *b = input_at(it, 1 - larger),
                       *output = output_at(it, 0);
    struct quantised_range range;
    struct add_same_shape_int8 *p;
    bool is_half = second.shift == 0;
    TRY(snug_quantised_range(it, &range));
    CALL_ELEMENTWISE(it, p, add_same_shape_int8);
    SET(it, p->length, snug_row_length(output));
    SET(it, p->gain, is_half ? 1 << 21 : 1 << 20);
    SET(it, p->first_offset, -a->zero_point * FIRST_GAIN);
    SET(it, p->second_offset, -b->zero_point * p->gain);
    SET(it, p->second.multiplier, second.multiplier);
    SET(it, p->second.shift, second.shift - is_half);
    SET(it, p->sum.multiplier, sum.multiplier);
    SET(it, p->sum.shift, sum.shift);
    SET(it, p->narrowing.zero_point, range.zero_point);
    SET(it, p->narrowing.low, range.low);
    SET(it, p->narrowing.high, range.high);
    TRY(snug_pass_along(it, a, p->length));
    TRY(snug_pass_along(it, b, p->length));
    TRY(snug_pass_along(it, output, p->length));
    TRY(snug_allow_trail(it, 0, 0));
    return snug_allow_trail(it, 1, 0);
}

static snug_status lower_sum_of_int8(struct lowering *it, enum combination combination)
{
    struct add_int8 *p;
    struct sum_scales scales = scales_of_sum(it, combination);
    size_t larger = scales.inputs[1] > scales.inputs[0];
    struct scale second = snug_scale_of(scales.inputs[1 - larger]),
                 sum = snug_scale_of(scales.output);
    if (combination == COMBINE_ADD && second.multiplier && sum.multiplier && sum.shift < -1 &&
        output_at(it, 0)->elements && snug_have_one_shape(input_at(it, 0), output_at(it, 0)) &&
        snug_have_one_shape(input_at(it, 1), output_at(it, 0)))
        return lower_same_shape_sum(it, larger, second, sum);
    CALL_ELEMENTWISE(it, p, add_int8);
    TRY(set_common_scales(it, &p->left, &p->right, scales.gain, scales.inputs));
    SET(it, p->sign, combination == COMBINE_ADD ? 1 : -1);
    SET_SCALE(it, p->scale, scales.output);
    TRY(snug_set_quantised_range(it, &p->range));
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status lower_quantised_sum(struct lowering *it, enum combination combination)
{
    struct add_quantised *p;
    struct sum_scales scales = scales_of_sum(it, combination);
    CALL_ELEMENTWISE(it, p, add_quantised);
    TRY(set_common_scales(it, &p->left, &p->right, scales.gain, scales.inputs));
    SET(it, p->type, snug_integer_type_of(output_at(it, 0)));
    SET(it, p->sign, combination == COMBINE_ADD ? 1 : -1);
    SET(it, p->squares, combination == COMBINE_SQUARED_DIFFERENCE);
    SET_SCALE(it, p->scale, scales.output);
    TRY(snug_set_quantised_range(it, &p->range));
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status lower_quantised_product(struct lowering *it, bool is_prelu)
{
    struct multiply_quantised *p;
    const struct value *a = input_at(it, 0), *b = input_at(it, 1), *output = output_at(it, 0);
    CALL_ELEMENTWISE(it, p, multiply_quantised);
    SET(it, p->type, snug_integer_type_of(a));
    SET(it, p->right_type, snug_integer_type_of(b));
    SET(it, p->left_zero, a->zero_point);
    SET(it, p->right_zero, b->zero_point);
    SET_SCALE(it, p->scale, (double)a->scale * b->scale / output->scale);
    if (is_prelu) {
        SET(it, p->is_prelu, 1);
        SET_SCALE(it, p->positive, (double)a->scale / output->scale);
    }
    TRY(snug_set_quantised_range(it, &p->range));
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status lower_quotient_of_int8(struct lowering *it)
{
    struct divide_int8 *p;
    const struct value *a = input_at(it, 0), *b = input_at(it, 1);
    int32_t *reciprocals;
    NEW(it->pool, reciprocals, 128);
    for (int32_t i = 0; i < 128; i++)
        reciprocals[i] = reciprocal_of_one_plus(i << 24);
    CALL_ELEMENTWISE(it, p, divide_int8);
    SET(it, p->left_zero, a->zero_point);
    SET(it, p->right_zero, b->zero_point);
    SET_ARRAY(it, p->reciprocals, reciprocals, 128);
    SET_SCALE(it, p->scale, a->scale / ((double)b->scale * output_at(it, 0)->scale));
    TRY(snug_set_quantised_range(it, &p->range));
    return snug_pass_broadcast(it, &p->shape, 2);
}

snug_status snug_lower_arithmetic(struct lowering *it, enum combination combination)
{
    enum element type = output_at(it, 0)->type;
    bool is_quantised = type == ELEMENT_INT8 || type == ELEMENT_INT16;
    bool is_prelu = combination == COMBINE_PRELU;
    if (!has_types(it, type, is_prelu && is_quantised ? ELEMENT_INT8 : type, type))
        return snug_refuse_types(it);
    if (type == ELEMENT_FLOAT32)
        return lower_floats(it, combination);
    if (type == ELEMENT_INT32 && !is_prelu)
        return lower_integers(it, combination);
    if (!is_quantised || (combination == COMBINE_DIVIDE && type != ELEMENT_INT8))
        return snug_refuse_types(it);
    if (combination == COMBINE_MAXIMUM || combination == COMBINE_MINIMUM)
        return lower_integers(it, combination);
    TRY(snug_require_one_scale_each(it));
    if (combination == COMBINE_DIVIDE)
        return lower_quotient_of_int8(it);
    if (combination == COMBINE_MULTIPLY || is_prelu)
        return lower_quantised_product(it, is_prelu);
    if (type == ELEMENT_INT8 && combination != COMBINE_SQUARED_DIFFERENCE)
        return lower_sum_of_int8(it, combination);
    return lower_quantised_sum(it, combination);
}

snug_status snug_lower_logic(struct lowering *it, enum combination combination)
{
    if (!has_types(it, ELEMENT_BOOL, ELEMENT_BOOL, ELEMENT_BOOL))
        return snug_refuse_types(it);
    return lower_integers(it, combination);
}

snug_status snug_lower_floor_division(struct lowering *it, bool gives_remainder)
{
    struct floor_divide_float *p;
    if (!has_types(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_ELEMENTWISE(it, p, floor_divide_float);
    SET(it, p->gives_remainder, gives_remainder);
    return snug_pass_broadcast(it, &p->shape, 2);
}

static snug_status lower_comparison_of_floats(struct lowering *it, int32_t outcomes)
{
    struct compare_float *p;
    CALL_ELEMENTWISE(it, p, compare_float);
    SET(it, p->outcomes, outcomes);
    return snug_pass_broadcast(it, &p->shape, 2);
}

snug_status snug_lower_comparison(struct lowering *it, int32_t outcomes)
{
    struct compare_integers *p;
    enum element type = input_at(it, 0)->type;
    if (!has_types(it, type, type, ELEMENT_BOOL))
        return snug_refuse_types(it);
    if (type == ELEMENT_FLOAT32)
        return lower_comparison_of_floats(it, outcomes);
    if (type != ELEMENT_BOOL && type != ELEMENT_INT8 && type != ELEMENT_INT32)
        return snug_refuse_types(it);
    CALL_ELEMENTWISE(it, p, compare_integers);
    SET(it, p->outcomes, outcomes);
    SET(it, p->type, snug_integer_type_of(input_at(it, 0)));
    if (type == ELEMENT_INT8) {
        const double scales[] = {input_at(it, 0)->scale, input_at(it, 1)->scale};
        TRY(snug_require_one_scale_each(it));
        TRY(set_common_scales(it, &p->left, &p->right, 1 << 8, scales));
    }
    return snug_pass_broadcast(it, &p->shape, 2);
}

snug_status snug_lower_select(struct lowering *it)
{
    struct select_elements *p;
    const struct value *output = output_at(it, 0);
    if (!has_types(it, ELEMENT_BOOL, output->type, input_at(it, 2)->type) ||
        output->type == ELEMENT_ABSENT || output->type == ELEMENT_INT64 ||
        output->type > ELEMENT_FLOAT32)
        return snug_refuse_types(it);
    /* TFLite's older SELECT does not broadcast a vector as SELECT_V2 does. */
    REQUIRE(it,
            strcmp(it->op->type, "SELECT") != 0 || input_at(it, 0)->elements == 1 ||
                input_at(it, 0)->rank == output->rank,
            "there is no kernel for a condition along the first axis: use SELECT_V2");
    CALL_ELEMENTWISE(it, p, select_elements);
    SET(it, p->type, snug_integer_type_of(output));
    return snug_pass_broadcast(it, &p->shape, 3);
}

snug_status snug_lower_power(struct lowering *it)
{
    struct power_float *p;
    if (!has_types(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_ELEMENTWISE(it, p, power_float);
    return snug_pass_broadcast(it, &p->shape, 2);
}
