/* The logistic function and tanh. */
#include "codegen/lower/sigmoids.h"

#include "codegen/kernels/fixed_point.h"
#include "codegen/kernels/sigmoid_float.h"
#include "codegen/kernels/sigmoid_int16.h"
#include "codegen/lower/elementwise.h"

DEFINE_KERNEL(sigmoid_float, 2);
DEFINE_KERNEL(sigmoid_int16, 2);

enum {
    ARGUMENT_BITS = 27 /* Fraction bits, in TFLite's int8 kernels. */
};

static int32_t to_q31(double real)
{
    return (int32_t)llround(real * 0x1p31);
}

/* Each bit of x's whole quarters gives a factor, and the rest goes through four terms of the Taylor
 * series around -1/8. */
int32_t snug_exp_of_minus(int32_t x, int32_t bits)
{
    if (!x)
        return INT32_MAX;
    int32_t quarters = (x - 1) >> (bits - 2), rest = x - (quarters << (bits - 2));
    int32_t d = (1 << 28) - (rest << (31 - bits)), square = multiply_fractions(d, d);
    int32_t higher =
        shift_and_round(multiply_fractions(square, square), 2) + multiply_fractions(square, d);
    int32_t series = d + shift_and_round(multiply_fractions(higher, to_q31(1.0 / 3)) + square, 1);
    int32_t centre = to_q31(exp(-0.125)), result = centre + multiply_fractions(centre, series);
    for (int bit = 0; quarters >> bit; bit++)
        if (quarters >> bit & 1)
            result = multiply_fractions(result, to_q31(exp(-ldexp(0.25, bit))));
    return result;
}

/* TFLite works out int8 results in fixed point. Real arithmetic would now and then round the other
 * way, so the table is made with the same steps. They ignore the output's scale. */
static int32_t fixed_sigmoid(int32_t x, bool is_tanh)
{
    if (!x)
        return 0;
    /* tanh(x) is 2 * logistic(2x) - 1. */
    int32_t y = reciprocal_of_one_plus(snug_exp_of_minus(x < 0 ? -x : x, ARGUMENT_BITS - is_tanh));
    if (is_tanh)
        return shift_and_round((x < 0 ? -2 : 2) * (y - (1 << 30)), 24);
    return shift_and_round(x < 0 ? INT32_MAX - y : y, 23) + INT8_MIN;
}

struct int8_sigmoid {
    struct scale scale;
    int32_t zero_point;
    bool is_tanh;
};

static int32_t sigmoid_at(const void *context, int32_t input)
{
    const struct int8_sigmoid *f = context;
    int32_t x = input - f->zero_point, radius = (15 << ARGUMENT_BITS) >> f->scale.shift;
    if (x <= -radius || x >= radius)
        return x <= -radius ? INT8_MIN : INT8_MAX;
    return clamp(fixed_sigmoid(apply_scale(x, f->scale), f->is_tanh), INT8_MIN, INT8_MAX);
}

static snug_status call_int8(struct lowering *it, bool is_tanh)
{
    const struct value *input = input_at(it, 0);
    struct scale scale = snug_scale_of(ldexp(input->scale, ARGUMENT_BITS));
    REQUIRE(it, scale.multiplier && scale.shift >= 0, "its input's scale is absent or too small");
    REQUIRE(it, is_tanh || output_at(it, 0)->zero_point == INT8_MIN,
            "its output's zero point must be -128");
    return snug_tabulate(it, sigmoid_at, &(struct int8_sigmoid){scale, input->zero_point, is_tanh});
}

static double curve_at(double entry)
{
    return 32768 * tanh(entry / 48);
}

/* Each entry is raised by half of what the chord to the next one falls short in its middle, which
 * halves the worst error. The last is the largest number. */
const int16_t *snug_sigmoid_curve(struct pool *pool)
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

static struct sigmoid_scale argument_scale(float scale, bool is_tanh)
{
    double multiplier = (double)scale * 3 * 4096;
    int32_t shift = 0;
    if (is_power_of_two(scale, -12))
        return (struct sigmoid_scale){3, 0};
    if (is_tanh && is_power_of_two(scale, -11))
        return (struct sigmoid_scale){6, 0};
    for (; 2 * multiplier <= INT16_MAX && shift < 31; shift++)
        multiplier *= 2;
    return (struct sigmoid_scale){(int32_t)MIN(multiplier, INT32_MAX), shift};
}

static snug_status call_int16(struct lowering *it, bool is_tanh)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct sigmoid_scale scale = argument_scale(input->scale, is_tanh);
    const int16_t *curve = snug_sigmoid_curve(it->pool);
    struct sigmoid_int16 *p;
    NEED(curve);
    REQUIRE(it, !input->zero_point && !output->zero_point, "its zero points must be 0");
    REQUIRE(it, is_power_of_two(output->scale, -15), "its output's scale must be 2^-15");
    REQUIRE(it, scale.multiplier > 0 && scale.multiplier <= INT16_MAX,
            "its input's scale is absent or out of range");
    CALL_UNARY(it, p, sigmoid_int16);
    SET(it, p->is_tanh, is_tanh);
    SET(it, p->scale.multiplier, scale.multiplier);
    SET(it, p->scale.shift, scale.shift);
    SET_ARRAY(it, p->curve, curve, CURVE_ENTRIES);
    return SNUG_OK;
}

static snug_status lower_sigmoid(struct lowering *it, bool is_tanh)
{
    struct sigmoid_float *p;
    if (maps_type(it, ELEMENT_INT8, ELEMENT_INT8))
        return call_int8(it, is_tanh);
    if (maps_type(it, ELEMENT_INT16, ELEMENT_INT16))
        return call_int16(it, is_tanh);
    if (!maps_type(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_UNARY(it, p, sigmoid_float);
    SET(it, p->is_tanh, is_tanh);
    return SNUG_OK;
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
