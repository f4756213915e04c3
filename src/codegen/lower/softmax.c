/* Operators that normalise their last axis. A kernel reads all of a vector before it writes any,
 * and then writes each element after its last read, so it can work in place. */
#include <math.h>

#include "codegen/kernels/l2_normalise_float.h"
#include "codegen/kernels/l2_normalise_int8.h"
#include "codegen/kernels/log_softmax_float.h"
#include "codegen/kernels/log_softmax_int8.h"
#include "codegen/kernels/softmax_float.h"
#include "codegen/kernels/softmax_int16.h"
#include "codegen/kernels/softmax_int8.h"
#include "codegen/lower/elementwise.h"
#include "codegen/lower/sigmoids.h"

DEFINE_KERNEL(l2_normalise_float, 2);
DEFINE_KERNEL(l2_normalise_int8, 2);
DEFINE_KERNEL(log_softmax_float, 2);
DEFINE_KERNEL(log_softmax_int8, 2);
DEFINE_KERNEL(softmax_float, 2);
DEFINE_KERNEL(softmax_int16, 2);
DEFINE_KERNEL(softmax_int8, 2);

enum {
    EXPONENT_BITS = 26, /* Exponents are in Q5.26. */
    TABLE_STEPS = 512
};

static int32_t depth_of(const struct value *value)
{
    return snug_extent_of(value, value->rank - 1, value->rank);
}

static snug_status check_shapes(struct lowering *it)
{
    REQUIRE(it, input_at(it, 0)->rank && snug_have_one_shape(input_at(it, 0), output_at(it, 0)),
            "its input and output must have one shape, with an axis or more");
    return SNUG_OK;
}

/* Starts a call with the parameters and operands that all of these kernels have. */
#define CALL_ON_VECTORS(it, p, name)                                                               \
    do {                                                                                           \
        TRY(check_shapes(it));                                                                     \
        CALL_UNARY(it, p, name);                                                                   \
        SET(it, (p)->depth, depth_of(input_at(it, 0)));                                            \
    } while (0)

static snug_status check_output_range(struct lowering *it, int32_t steps, int32_t zero_point)
{
    const struct value *output = output_at(it, 0);
    REQUIRE(it,
            fabs((double)output->scale * steps - 1) <= 0.001 && output->zero_point == zero_point,
            "its output must have the scale 1/%" PRId32 " and the zero point %" PRId32, steps,
            zero_point);
    return SNUG_OK;
}

/* `scale` receives the factor from the input's units to exponents. */
static snug_status set_exps(struct lowering *it, double beta, struct softmax_exps *exps,
                            struct scale *scale)
{
    double real = ldexp(beta * (double)input_at(it, 0)->scale, EXPONENT_BITS);
    int32_t *table;
    REQUIRE(it, real > 1, "its input's scale, times beta, must be above 2^-26");
    *scale = snug_scale_of(MIN(real, INT32_MAX));
    /* The table ends where an exponent could fall below -31. */
    SET_IN(it, "exps.", exps->count, MIN((31 << EXPONENT_BITS) >> scale->shift, UINT8_MAX) + 1);
    NEW(it->pool, table, (size_t)exps->count);
    for (int32_t below = 0; below < exps->count; below++)
        table[below] =
            snug_exp_of_minus(-rescale(-below, scale->multiplier, scale->shift), EXPONENT_BITS);
    SET_ARRAY_IN(it, "exps.", exps->table, table, exps->count);
    return SNUG_OK;
}

static snug_status lower_softmax_int8(struct lowering *it, double beta)
{
    struct softmax_int8 *p;
    struct scale scale;
    int32_t bits = 8 * output_at(it, 0)->width;
    TRY(check_output_range(it, 1 << bits, -(1 << (bits - 1))));
    CALL_ON_VECTORS(it, p, softmax_int8);
    SET(it, p->bits, bits);
    return set_exps(it, beta, &p->exps, &scale);
}

static float reciprocal_above_one(float x)
{
    return 1 / (1 + x);
}

/* Samples in Q0.15. Each is moved by half of the error that interpolation makes in the middle of
 * its step. The arithmetic is in float, for TFLite's bits. */
static snug_status sample(struct lowering *it, float (*function)(float), float low, float high,
                          int16_t **table)
{
    const float step = (high - low) / TABLE_STEPS, one = 32768;
    NEW(it->pool, *table, TABLE_STEPS + 1);
    for (int i = 0; i <= TABLE_STEPS; i++) {
        float x = low + (float)i * step, y = roundf(function(x) * one);
        if (i < TABLE_STEPS) {
            float chord = roundf((function(low + (float)(i + 1) * step) * one + y) / 2);
            y -= roundf((chord - roundf(function(x + step / 2) * one)) / 2);
        }
        (*table)[i] = (int16_t)MIN(y, one - 1);
    }
    return SNUG_OK;
}

static snug_status lower_softmax_int16(struct lowering *it, double beta)
{
    const struct value *input = input_at(it, 0);
    struct softmax_int16 *p;
    int16_t *exps, *inverses;
    TRY(check_output_range(it, 1 << 15, 0));
    REQUIRE(it, beta * (double)input->scale > 0, "its input's scale, times beta, must be above 0");
    REQUIRE(it, depth_of(input) <= 1 << 16, "its last axis is longer than 65536");
    TRY(sample(it, expf, -10, 0, &exps));
    TRY(sample(it, reciprocal_above_one, 0, 1, &inverses));
    CALL_ON_VECTORS(it, p, softmax_int16);
    SET_SCALE(it, p->scale, (double)input->scale * beta / (10.0 / UINT16_MAX));
    SET_ARRAY(it, p->exps, exps, TABLE_STEPS + 1);
    SET_ARRAY(it, p->inverses, inverses, TABLE_STEPS + 1);
    return SNUG_OK;
}

static snug_status lower_softmax(struct lowering *it)
{
    double beta = snug_real_setting(it, "beta");
    struct softmax_float *p;
    REQUIRE(it, isfinite(beta), "its beta is not finite");
    if (maps_type(it, ELEMENT_INT8, ELEMENT_INT8) || maps_type(it, ELEMENT_INT8, ELEMENT_INT16))
        return lower_softmax_int8(it, beta);
    if (maps_type(it, ELEMENT_INT16, ELEMENT_INT16))
        return lower_softmax_int16(it, beta);
    if (!maps_type(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_ON_VECTORS(it, p, softmax_float);
    SET(it, p->beta, (float)beta);
    return SNUG_OK;
}

static snug_status lower_log_softmax_int8(struct lowering *it)
{
    struct log_softmax_int8 *p;
    struct scale scale;
    TRY(check_output_range(it, 16, INT8_MAX));
    CALL_ON_VECTORS(it, p, log_softmax_int8);
    TRY(set_exps(it, 1, &p->exps, &scale));
    SET_SCALE(it, p->scale, ldexp(scale.multiplier, scale.shift - 31));
    SET_SCALE(it, p->inverse, ldexp(1, 31 - scale.shift) / scale.multiplier);
    return SNUG_OK;
}

static snug_status lower_log_softmax(struct lowering *it)
{
    struct log_softmax_float *p;
    if (maps_type(it, ELEMENT_INT8, ELEMENT_INT8))
        return lower_log_softmax_int8(it);
    if (!maps_type(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_ON_VECTORS(it, p, log_softmax_float);
    return SNUG_OK;
}

static snug_status lower_l2_int8(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct l2_normalise_int8 *p;
    int64_t farthest = MAX(input->zero_point - INT8_MIN, INT8_MAX - input->zero_point);
    TRY(check_output_range(it, 128, 0));
    REQUIRE(it, farthest * farthest <= INT32_MAX / MAX(depth_of(input), 1),
            "its sum of squares could overflow 32 bits");
    CALL_ON_VECTORS(it, p, l2_normalise_int8);
    SET(it, p->zero_point, input->zero_point);
    return SNUG_OK;
}

static snug_status lower_l2(struct lowering *it)
{
    struct l2_normalise_float *p;
    REQUIRE(it, snug_setting(it, "activation") == FUSED_NONE, "it cannot have a fused activation");
    if (maps_type(it, ELEMENT_INT8, ELEMENT_INT8))
        return lower_l2_int8(it);
    if (!maps_type(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    CALL_ON_VECTORS(it, p, l2_normalise_float);
    return SNUG_OK;
}

const struct lowering_rule snug_softmax_lowerings[] = {{"l2_normalise", lower_l2},
                                                       {"log_softmax", lower_log_softmax},
                                                       {"softmax", lower_softmax},
                                                       {0}};
