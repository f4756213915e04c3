/* The scales that turn a layer's sums into its outputs. */
#include "codegen/lower/layers.h"

enum {
    LARGEST_WIDE_SHIFT = 7
};

static bool has_usual_zero_point(const struct value *value)
{
    return value->type == ELEMENT_INT16
               ? value->zero_point == 0
               : value->zero_point >= INT8_MIN && value->zero_point <= INT8_MAX;
}

snug_status snug_find_channel_scales(struct lowering *it, const struct value *input, bool is_wide,
                                     struct channel_scales *scales)
{
    const struct value *weights = input_at(it, 1), *output = output_at(it, 0);
    size_t count = weights->quantisation.count;
    int32_t *multipliers, low, high;
    int8_t *shifts;
    REQUIRE(it, input->scale > 0 && output->scale > 0 && count, "an operand has no scale");
    REQUIRE(it, count == 1 || count == (size_t)output->shape[output->rank - 1],
            "its weights have %zu scales, which is not one for each channel", count);
    REQUIRE(it,
            has_usual_zero_point(input) && has_usual_zero_point(weights) &&
                has_usual_zero_point(output),
            "a zero point is out of range: for int16 it must be 0");
    NEW(it->pool, multipliers, count);
    NEW(it->pool, shifts, count);
    for (size_t i = 0; i < count; i++) {
        double product = (double)input->scale * weights->quantisation.scales[i];
        struct scale scale = snug_scale_of(product / output->scale);
        REQUIRE(it, !is_wide || scale.shift <= LARGEST_WIDE_SHIFT,
                "its output's scale is too small for its inputs'");
        multipliers[i] = scale.multiplier;
        shifts[i] = (int8_t)scale.shift;
    }
    TRY(snug_integer_limits(it, output, &low, &high));
    *scales =
        (struct channel_scales){multipliers, shifts, count > 1, output->zero_point, low, high};
    return SNUG_OK;
}

snug_status snug_set_channel_scales(struct lowering *it, struct channel_scales *field,
                                    const struct value *input, bool is_wide)
{
    size_t count = input_at(it, 1)->quantisation.count;
    struct channel_scales scales;
    TRY(snug_find_channel_scales(it, input, is_wide, &scales));
    SET_ARRAY_IN(it, "scales.", field->multipliers, scales.multipliers, count);
    SET_ARRAY_IN(it, "scales.", field->shifts, scales.shifts, count);
    SET_IN(it, "scales.", field->step, scales.step);
    SET_IN(it, "scales.", field->zero_point, scales.zero_point);
    SET_IN(it, "scales.", field->low, scales.low);
    SET_IN(it, "scales.", field->high, scales.high);
    return SNUG_OK;
}
