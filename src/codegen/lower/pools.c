/* Max, average and L2 pools. */
#include "codegen/kernels/pool_float.h"
#include "codegen/kernels/pool_int16.h"
#include "codegen/kernels/pool_int8.h"
#include "codegen/lower/global_pools.h"
#include "codegen/lower/layers.h"

DEFINE_KERNEL(pool_float, 2);
DEFINE_KERNEL(pool_int16, 2);
DEFINE_KERNEL(pool_int8, 2);

struct pooling {
    struct sliding_window window;
    int32_t rows;
    bool is_mean, is_of_squares;
};

/* Starts a call with the parameters that all three kernels have. */
#define CALL_POOL(it, p, name, pooling, lowest, highest)                                           \
    do {                                                                                           \
        CALL(it, p, name, (pooling)->rows);                                                        \
        SET(it, (p)->is_mean, (pooling)->is_mean);                                                 \
        SET(it, (p)->low, lowest);                                                                 \
        SET(it, (p)->high, highest);                                                               \
        TRY(snug_set_window(it, "", &(p)->window, &(pooling)->window));                            \
    } while (0)

static snug_status call_float(struct lowering *it, const struct pooling *pooling)
{
    struct pool_float *p;
    float low, high;
    TRY(snug_real_limits(it, &low, &high));
    CALL_POOL(it, p, pool_float, pooling, low, high);
    SET(it, p->is_of_squares, pooling->is_of_squares);
    return SNUG_OK;
}

/* As in TFLite, the numbers are not rescaled. */
static snug_status call_integer(struct lowering *it, const struct pooling *pooling)
{
    const struct value *output = output_at(it, 0);
    const struct sliding_axis *y = &pooling->window.y, *x = &pooling->window.x;
    int32_t taps = MIN(y->taps, y->inputs) * MIN(x->taps, x->inputs), low, high;
    REQUIRE(it, !pooling->is_mean || taps < (output->type == ELEMENT_INT8 ? 1 << 23 : 1 << 16),
            "the sum of its window may not fit 32 bits");
    TRY(snug_integer_limits(it, output, &low, &high));
    if (output->type == ELEMENT_INT8) {
        struct pool_int8 *p;
        CALL_POOL(it, p, pool_int8, pooling, low, high);
    } else {
        struct pool_int16 *p;
        CALL_POOL(it, p, pool_int16, pooling, low, high);
    }
    return SNUG_OK;
}

static bool is_global(const struct lowering *it, const struct pooling *pooling)
{
    const struct sliding_axis *y = &pooling->window.y, *x = &pooling->window.x;
    return !pooling->is_of_squares && snug_suits_global_pool(input_at(it, 0), output_at(it, 0)) &&
           tap_span_at(y, 0).count == y->inputs && tap_span_at(x, 0).count == x->inputs &&
           y->inputs * x->inputs < 1 << 23;
}

static snug_status call_global(struct lowering *it, const struct pooling *pooling)
{
    int32_t pixels = pooling->window.y.inputs * pooling->window.x.inputs, low, high;
    struct global_pool_int8 *p;
    if (input_at(it, 0)->type == ELEMENT_FLOAT32) {
        float real_low, real_high;
        TRY(snug_real_limits(it, &real_low, &real_high));
        return snug_global_pool_float(it, !pooling->is_mean, pooling->is_mean ? (float)pixels : 1,
                                      real_low, real_high);
    }
    TRY(snug_integer_limits(it, output_at(it, 0), &low, &high));
    TRY(snug_global_pool_int8(it, !pooling->is_mean, low, high, &p));
    if (pooling->is_mean)
        SET(it, p->divisor, pixels);
    return SNUG_OK;
}

static snug_status count_work(struct lowering *it, const struct pooling *pooling)
{
    const struct value *output = output_at(it, 0);
    double taps = snug_taps_read(&pooling->window) * output->shape[0] * output->shape[3];
    TRY(snug_count(it, "pooled pixel", (double)pooling->rows * pooling->window.x.outputs));
    if (output->type != ELEMENT_INT8)
        return snug_count_products(it, taps);
    int32_t sixteens = (output->shape[3] + 15) / 16;
    TRY(snug_count(it, "sixteen of a largest",
                   pooling->is_mean ? 0 : taps / output->shape[3] * sixteens));
    TRY(snug_count(it, "pixel of a mean",
                   pooling->is_mean ? (double)pooling->rows * pooling->window.x.outputs : 0));
    double rest = (double)(output->shape[3] % 4) / output->shape[3];
    TRY(snug_count(it, "pooled tap of a lone channel", rest * (taps + 4.0 * output->elements)));
    TRY(snug_count(it, pooling->is_mean ? "mean" : "largest", (1 - rest) * output->elements));
    TRY(snug_count(it, pooling->is_mean ? "line of a mean" : "line of a largest",
                   (1 - rest) * taps / pooling->window.x.taps));
    return snug_count(it, pooling->is_mean ? "tap of a mean" : "tap of a largest",
                      (1 - rest) * taps);
}

static snug_status lower_pool(struct lowering *it, struct pooling pooling)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    bool is_integer = input->type == ELEMENT_INT8 || input->type == ELEMENT_INT16;
    if (input->type != output->type ||
        !(input->type == ELEMENT_FLOAT32 || (is_integer && !pooling.is_of_squares)))
        return snug_refuse_types(it);
    TRY(snug_read_window(it, input, snug_setting(it, "size_h"), snug_setting(it, "size_w"), false,
                         &pooling.window));
    REQUIRE(it, input->shape[3] == output->shape[3], "its input and output differ in channels");
    if (is_global(it, &pooling))
        return call_global(it, &pooling);
    pooling.rows = output->shape[0] * pooling.window.y.outputs;
    TRY(is_integer ? call_integer(it, &pooling) : call_float(it, &pooling));
    TRY(count_work(it, &pooling));
    TRY(snug_pass_image(it, input, &pooling.window));
    TRY(snug_pass_along(it, output, output->bytes / pooling.rows));
    return snug_allow_window_overlap(it, 0, &pooling.window, 0);
}

snug_status snug_lower_average_pool(struct lowering *it)
{
    return lower_pool(it, (struct pooling){.is_mean = true});
}

snug_status snug_lower_l2_pool(struct lowering *it)
{
    return lower_pool(it, (struct pooling){.is_mean = true, .is_of_squares = true});
}

snug_status snug_lower_max_pool(struct lowering *it)
{
    return lower_pool(it, (struct pooling){.is_mean = false});
}
