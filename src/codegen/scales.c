/* Real numbers as kernels for integers take them. The roundings are TFLite's, for the same bits. */
#include <float.h>
#include <math.h>

#include "codegen/lowering.h"

struct scale snug_scale_of(double real)
{
    int shift;
    if (!(real > 0) || isinf(real))
        return (struct scale){0, 0};
    int64_t multiplier = llround(frexp(real, &shift) * 0x1p31);
    if (multiplier > INT32_MAX)
        multiplier /= 2, shift++;
    return shift < -31 ? (struct scale){0, 0} : (struct scale){(int32_t)multiplier, MIN(shift, 31)};
}

snug_status snug_real_limits(struct lowering *it, float *low, float *high)
{
    int32_t activation = snug_setting(it, "activation");
    REQUIRE(it, activation >= FUSED_NONE && activation <= FUSED_RELU6,
            "its fused activation is not a clamp");
    float widest = it->program->imported->is_imported ? INFINITY : FLT_MAX;
    *low = activation == FUSED_NONE ? -widest : activation == FUSED_UNIT_CLAMP ? -1 : 0;
    *high = activation == FUSED_RELU6 ? 6 : activation == FUSED_UNIT_CLAMP ? 1 : widest;
    return SNUG_OK;
}

static int32_t limit_of(const struct value *output, float real, int32_t low, int32_t high)
{
    if (fabsf(real) >= FLT_MAX)
        return real < 0 ? low : high;
    double number =
        output->zero_point + (double)roundf(real / (output->scale > 0 ? output->scale : 1));
    return (int32_t)MIN(MAX(number, low), high);
}

snug_status snug_integer_limits(struct lowering *it, const struct value *output, int32_t *low,
                                int32_t *high)
{
    int32_t top = output->type == ELEMENT_INT8    ? INT8_MAX
                  : output->type == ELEMENT_UINT8 ? UINT8_MAX
                  : output->type == ELEMENT_INT16 ? INT16_MAX
                                                  : INT32_MAX,
            bottom = output->type == ELEMENT_UINT8 ? 0 : -top - 1;
    float real_low, real_high;
    TRY(snug_real_limits(it, &real_low, &real_high));
    *low = limit_of(output, real_low, bottom, top);
    *high = limit_of(output, real_high, bottom, top);
    return SNUG_OK;
}
