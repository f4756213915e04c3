/* Functions of one integer. Those of 8 bits become tables. */
#include <math.h>

#include "codegen/kernels/map_bytes_by_table.h"
#include "codegen/kernels/quantise_float.h"
#include "codegen/kernels/requantise.h"
#include "codegen/kernels/rsqrt_int16.h"
#include "codegen/lower/elementwise.h"

DEFINE_KERNEL(map_bytes_by_table, 2);
DEFINE_KERNEL(requantise, 2);
DEFINE_KERNEL(rsqrt_int16, 2);

snug_status snug_tabulate(struct lowering *it, byte_function *function, const void *context)
{
    struct map_bytes_by_table *p;
    int32_t low = input_at(it, 0)->type == ELEMENT_INT8 ? INT8_MIN : 0;
    uint8_t *table;
    NEW(it->pool, table, 256);
    for (int32_t x = low; x < low + 256; x++)
        table[(uint8_t)x] = (uint8_t)function(context, x);
    CALL_UNARY(it, p, map_bytes_by_table);
    SET_ARRAY(it, p->table, table, 256);
    return SNUG_OK;
}

static int32_t entry_at(const void *table, int32_t x)
{
    return ((const uint8_t *)table)[(uint8_t)x];
}

/* Input 1 is the table, indexed by the input's bits. */
snug_status snug_lower_table(struct lowering *it)
{
    return snug_tabulate(it, entry_at, input_at(it, 1)->data);
}

static snug_status require_quantised(struct lowering *it, bool takes_int16)
{
    enum element type = input_at(it, 0)->type;
    if (type != output_at(it, 0)->type ||
        !(type == ELEMENT_INT8 || (takes_int16 && type == ELEMENT_INT16)))
        return snug_refuse_types(it);
    return snug_require_one_scale_each(it);
}

static int32_t negation_at(const void *context, int32_t x)
{
    (void)context;
    return !x;
}

snug_status snug_lower_logical_not(struct lowering *it)
{
    if (!maps_type(it, ELEMENT_BOOL, ELEMENT_BOOL))
        return snug_refuse_types(it);
    return snug_tabulate(it, negation_at, NULL);
}

static void shape_rectifier(const struct lowering *it, enum rectifier rectifier,
                            struct requantise *line)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    double alpha = snug_real_setting(it, "alpha");
    line->zero_point = input->zero_point;
    line->above = line->below = snug_scale_of((double)input->scale / output->scale);
    line->sign_before = rectifier == RECTIFIER_ABS ? -1 : 1;
    line->sign_after = alpha < 0 ? -1 : 1;
    if (rectifier == RECTIFIER_LEAKY)
        line->below = snug_scale_of(input->scale * fabs(alpha) / output->scale);
    if (rectifier == RECTIFIER_RELU6) {
        /* It only clamps, whatever the output's scale. */
        line->above = line->below = snug_scale_of(1);
        line->range.zero_point = input->zero_point;
        line->range.high = round_into_range(6 / input->scale, line->range);
    }
    if (rectifier == RECTIFIER_RELU || rectifier == RECTIFIER_RELU6)
        line->range.low = line->range.zero_point;
}

static int32_t rectifier_at(const void *line, int32_t x)
{
    return requantised(line, x);
}

snug_status snug_lower_integer_rectifier(struct lowering *it, enum rectifier rectifier)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct requantise line = {0}, *p;
    if (rectifier != RECTIFIER_NONE)
        TRY(require_quantised(it, true));
    TRY(snug_quantised_range(it, &line.range));
    shape_rectifier(it, rectifier, &line);
    if (input->width == 1 && output->width == 1)
        return snug_tabulate(it, rectifier_at, &line);
    CALL_UNARY(it, p, requantise);
    SET(it, p->from_type, snug_integer_type_of(input));
    SET(it, p->to_type, snug_integer_type_of(output));
    SET(it, p->zero_point, line.zero_point);
    SET(it, p->above.multiplier, line.above.multiplier);
    SET(it, p->above.shift, line.above.shift);
    SET(it, p->below.multiplier, line.below.multiplier);
    SET(it, p->below.shift, line.below.shift);
    SET(it, p->sign_before, line.sign_before);
    SET(it, p->sign_after, line.sign_after);
    p->range = line.range;
    return snug_note_quantised_range(it, &p->range);
}

static int32_t elu_at(const void *lowering, int32_t x)
{
    const struct value *input = input_at(lowering, 0), *output = output_at(lowering, 0);
    struct quantised_range range = {output->zero_point, INT8_MIN, INT8_MAX};
    float real = input->scale * (float)(x - input->zero_point);
    return round_into_range((real < 0 ? expf(real) - 1 : real) * (1 / output->scale), range);
}

snug_status snug_lower_integer_elu(struct lowering *it)
{
    TRY(require_quantised(it, false));
    return snug_tabulate(it, elu_at, it);
}

/* x times a scale's multiplier, both with 15 bits after the point. */
static int32_t multiply_in_16_bits(int32_t x, struct scale scale)
{
    int32_t multiplier = (int32_t)MIN(((int64_t)scale.multiplier + (1 << 15)) >> 16, INT16_MAX);
    return (x * multiplier + (1 << 14)) >> 15;
}

static int32_t raise_in_16_bits(int32_t x, int32_t shift)
{
    return clamp(x * (1 << MIN(shift, 15)), INT16_MIN, INT16_MAX);
}

/* x times a gate, which rises from 0 at -3 to 1 at 3. TFLite works it out in 16 bits, from an input
 * that it has multiplied by 128. */
static int32_t hard_swish_at(const void *lowering, int32_t x)
{
    const struct value *input = input_at(lowering, 0), *output = output_at(lowering, 0);
    struct scale to_output = snug_scale_of(input->scale / 128.0 / output->scale);
    struct scale to_gate = snug_scale_of(input->scale / 128.0 / (3.0 / 32768));
    int32_t fine = (x - input->zero_point) * 128, gate;
    if (to_gate.shift > 0)
        gate = raise_in_16_bits(
            multiply_in_16_bits(raise_in_16_bits(fine, to_gate.shift - 1), to_gate), 1);
    else
        gate = shift_and_round(multiply_in_16_bits(fine, to_gate), -to_gate.shift);
    int32_t product = (gate + (1 << 15)) / 2 * multiply_in_16_bits(fine, to_output) / (1 << 15);
    return clamp(shift_and_round(product, -to_output.shift) + output->zero_point, INT8_MIN,
                 INT8_MAX);
}

snug_status snug_lower_integer_hard_swish(struct lowering *it)
{
    TRY(require_quantised(it, false));
    REQUIRE(it, input_at(it, 0)->scale < 128.0 * output_at(it, 0)->scale,
            "its input's scale must be less than 128 times its output's");
    return snug_tabulate(it, hard_swish_at, it);
}

static int32_t rsqrt_at(const void *root, int32_t x)
{
    return quantised_reciprocal_root(root, x);
}

snug_status snug_lower_integer_rsqrt(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct rsqrt_int16 root = {.zero_point = input->zero_point}, *p;
    TRY(require_quantised(it, true));
    double scale = 0x1p-20 / (sqrt((double)input->scale) * output_at(it, 0)->scale);
    if (input->type == ELEMENT_INT8) {
        root.scale = snug_scale_of(scale);
        TRY(snug_quantised_range(it, &root.range));
        return snug_tabulate(it, rsqrt_at, &root);
    }
    CALL_UNARY(it, p, rsqrt_int16);
    SET(it, p->zero_point, input->zero_point);
    SET_SCALE(it, p->scale, scale);
    return snug_set_quantised_range(it, &p->range);
}
