/* The logistic function and tanh. */
#include "codegen/lower/sigmoids.h"

#include "codegen/kernels/squash_by_table.h"
#include "codegen/kernels/squash_float.h"
#include "codegen/kernels/squash_int16.h"

DEFINE_KERNEL(squash_by_table, 2);
DEFINE_KERNEL(squash_float, 2);
DEFINE_KERNEL(squash_int16, 2);

enum {
    ARGUMENT_BITS = 27, /* After the point, in TFLite's int8 kernels. */
    ONE_IN_29_BITS = 1 << 29
};

/* TFLite works out int8 results in fixed point. Real arithmetic would now and then round to the
 * other side, so the table is made with the same steps. Fractions have 31 bits after the point. */

static int32_t fraction_of(double real)
{
    return (int32_t)llround(real * 0x1p31);
}

static int32_t saturated(int64_t x)
{
    return (int32_t)MIN(MAX(x, INT32_MIN), INT32_MAX);
}

/* e^-x for a positive x with `bits` after the point. Whole quarters each give a factor, and the
 * rest goes through four terms of the Taylor series around -1/8. */
static int32_t decay(int32_t x, int32_t bits)
{
    int32_t quarters = (x - 1) >> (bits - 2), rest = x - (quarters << (bits - 2));
    int32_t d = (1 << 28) - (rest << (31 - bits)), square = multiply_fractions(d, d);
    int32_t higher =
        shift_and_round(multiply_fractions(square, square), 2) + multiply_fractions(square, d);
    int32_t series =
        d + shift_and_round(multiply_fractions(higher, fraction_of(1.0 / 3)) + square, 1);
    int32_t centre = fraction_of(exp(-0.125));
    int32_t result = saturated((int64_t)centre + multiply_fractions(centre, series));
    for (int bit = 0; quarters >> bit; bit++)
        if (quarters >> bit & 1)
            result = multiply_fractions(result, fraction_of(exp(-ldexp(0.25, bit))));
    return result;
}

/* 2 / (1 + x), with 29 bits after the point, by three steps of Newton's division. */
static int32_t two_over_one_plus(int32_t x)
{
    int32_t half = (int32_t)(((int64_t)x + INT32_MAX + 1) / 2);
    int32_t guess =
        fraction_of(48.0 / 17 / 4) + multiply_fractions(half, fraction_of(-32.0 / 17 / 4));
    for (int step = 0; step < 3; step++)
        guess += 4 * multiply_fractions(guess, ONE_IN_29_BITS - multiply_fractions(half, guess));
    return guess;
}

/* The output's own scale plays no part: TFLite takes it to be the usual one. */
static int32_t squashed(int32_t x, bool is_tanh)
{
    if (!x)
        return 0;
    int64_t ratio = two_over_one_plus(decay(x < 0 ? -x : x, ARGUMENT_BITS - is_tanh));
    int32_t y = saturated(is_tanh ? 4 * (ratio - ONE_IN_29_BITS) : 2 * ratio);
    if (is_tanh)
        return shift_and_round(x < 0 ? -y : y, 24);
    return shift_and_round(x < 0 ? INT32_MAX - y : y, 23) + INT8_MIN;
}

static snug_status call_int8(struct lowering *it, int32_t length, bool is_tanh)
{
    const struct value *input = input_at(it, 0);
    struct scale scale = snug_scale_of(ldexp(input->scale, ARGUMENT_BITS));
    struct squash_by_table *p;
    int8_t *table;
    REQUIRE(it, scale.multiplier && scale.shift >= 0, "its input's scale is absent or too small");
    REQUIRE(it, is_tanh || output_at(it, 0)->zero_point == INT8_MIN,
            "its output's zero point must be -128");
    int32_t radius = (15 << ARGUMENT_BITS) >> scale.shift;
    NEW(it->pool, table, 256);
    for (int32_t i = 0; i < 256; i++) {
        int32_t x = i + INT8_MIN - input->zero_point;
        int32_t y = x <= -radius  ? INT8_MIN
                    : x >= radius ? INT8_MAX
                                  : squashed(rescale(x, scale.multiplier, scale.shift), is_tanh);
        table[i] = (int8_t)clamp(y, INT8_MIN, INT8_MAX);
    }
    CALL(it, p, squash_by_table, input->elements / length);
    SET(it, p->length, length);
    SET_ARRAY(it, p->table, table, 256);
    return SNUG_OK;
}

static double curve_at(double entry)
{
    return 32768 * tanh(entry / 48);
}

/* Each entry is raised by half of what the chord to the next one falls short in its middle, which
 * halves the worst error. The last is the largest number. */
const int16_t *snug_squash_curve(struct pool *pool)
{
    int16_t *curve = snug_alloc(pool, CURVE_ENTRIES, sizeof *curve);
    for (int i = 0; curve && i < CURVE_ENTRIES; i++) {
        double sag = curve_at(i + 0.5) - (curve_at(i) + curve_at(i + 1)) / 2;
        curve[i] = (int16_t)(i + 1 < CURVE_ENTRIES ? lround(curve_at(i) + sag / 2) : INT16_MAX);
    }
    return curve;
}

/* With TFLite's tolerance. */
static bool is_power_of_two(float scale, int exponent)
{
    return scale > 0 && fabsf(logf(scale) * (1 / logf(2)) - (float)exponent) < 1e-3F;
}

static struct squash_scale argument_scale(float scale, bool is_tanh)
{
    double multiplier = (double)scale * 3 * 4096;
    int32_t shift = 0;
    if (is_power_of_two(scale, -12))
        return (struct squash_scale){3, 0};
    if (is_tanh && is_power_of_two(scale, -11))
        return (struct squash_scale){6, 0};
    for (; 2 * multiplier <= INT16_MAX && shift < 31; shift++)
        multiplier *= 2;
    return (struct squash_scale){(int32_t)MIN(multiplier, INT32_MAX), shift};
}

static snug_status call_int16(struct lowering *it, int32_t length, bool is_tanh)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct squash_scale scale = argument_scale(input->scale, is_tanh);
    const int16_t *curve = snug_squash_curve(it->pool);
    struct squash_int16 *p;
    NEED(curve);
    REQUIRE(it, !input->zero_point && !output->zero_point, "its zero points must be 0");
    REQUIRE(it, is_power_of_two(output->scale, -15), "its output's scale must be 2^-15");
    REQUIRE(it, scale.multiplier > 0 && scale.multiplier <= INT16_MAX,
            "its input's scale is absent or out of range");
    CALL(it, p, squash_int16, input->elements / length);
    SET(it, p->length, length);
    SET(it, p->is_tanh, is_tanh);
    SET(it, p->scale.multiplier, scale.multiplier);
    SET(it, p->scale.shift, scale.shift);
    SET_ARRAY(it, p->curve, curve, CURVE_ENTRIES);
    return SNUG_OK;
}

static snug_status call_float(struct lowering *it, int32_t length, bool is_tanh)
{
    struct squash_float *p;
    CALL(it, p, squash_float, input_at(it, 0)->elements / length);
    SET(it, p->length, length);
    SET(it, p->is_tanh, is_tanh);
    return SNUG_OK;
}

static snug_status lower_sigmoid(struct lowering *it, bool is_tanh)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    int32_t length = snug_row_length(output);
    enum element type = input->type == output->type ? input->type : ELEMENT_OTHER;
    REQUIRE(it, input->elements == output->elements, "its input and output differ in size");
    TRY(type == ELEMENT_INT8      ? call_int8(it, length, is_tanh)
        : type == ELEMENT_INT16   ? call_int16(it, length, is_tanh)
        : type == ELEMENT_FLOAT32 ? call_float(it, length, is_tanh)
                                  : snug_refuse_types(it));
    TRY(snug_pass_along(it, input, length * input->width));
    TRY(snug_pass_along(it, output, length * input->width));
    return snug_allow_trail(it, 0, 0);
}

static snug_status lower_logistic(struct lowering *it)
{
    return lower_sigmoid(it, false);
}

static snug_status lower_tanh(struct lowering *it)
{
    return lower_sigmoid(it, true);
}

const struct lowering_rule snug_sigmoid_lowerings[] = {
    {"logistic", lower_logistic}, {"tanh", lower_tanh}, {0}};
