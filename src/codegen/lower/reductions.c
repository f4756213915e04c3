/* Operators that reduce axes. */
#include <math.h>

#include "codegen/kernels/extreme_float.h"
#include "codegen/kernels/extreme_int8.h"
#include "codegen/kernels/sum_float.h"
#include "codegen/kernels/sum_quantised.h"
#include "codegen/lower/cumulative_sum.h"
#include "codegen/lower/global_pools.h"
#include "ops/overlap.h"

DEFINE_KERNEL(extreme_float, 2);
DEFINE_KERNEL(extreme_int8, 2);
DEFINE_KERNEL(sum_float, 2);
DEFINE_KERNEL(sum_quantised, 2);

enum {
    MAX_LISTED_AXES = 2 * MAX_VALUE_RANK /* An axis may be listed twice. */
};

/* Adds an axis outside the others. */
static void add_axis(struct reduction_axes *axes, int32_t size, int32_t step)
{
    int32_t last = axes->count - 1;
    if (axes->count && axes->sizes[last] * axes->steps[last] == step) {
        axes->sizes[last] *= size;
    } else {
        axes->sizes[axes->count] = size;
        axes->steps[axes->count++] = step;
    }
}

static int32_t terms_of(const struct reduction *shape)
{
    return shape->rows * shape->taps;
}

static snug_status find_shape(struct lowering *it, struct reduction *shape)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    int32_t axes[MAX_LISTED_AXES], count, length = snug_row_length(input);
    bool is_reduced[MAX_VALUE_RANK] = {false};
    REQUIRE(it, input->elements, "its input is empty");
    TRY(snug_constant_numbers(it, 1, axes, MAX_LISTED_AXES, &count));
    for (int32_t i = 0; i < count; i++) {
        TRY(snug_resolve_axis(it, input->rank, &axes[i]));
        is_reduced[axes[i]] = true;
    }
    *shape = (struct reduction){.input_length = length,
                                .output_length = snug_row_length(output),
                                .rows = 1,
                                .taps = 1,
                                .stride = 1};
    for (int32_t axis = input->rank - 1; axis >= 0; axis--) {
        int32_t size = input->shape[axis], step = snug_extent_of(input, axis + 1, input->rank);
        if (size == 1)
            continue;
        if (!is_reduced[axis]) {
            add_axis(&shape->kept, size, step);
        } else if (step >= length) {
            add_axis(&shape->across, size, step / length);
            shape->rows *= size;
        } else { /* A row has at most two axes, so those that are reduced are neighbours. */
            shape->stride = shape->taps == 1 ? step : shape->stride;
            shape->taps *= size;
        }
    }
    REQUIRE(it, output->elements == input->elements / terms_of(shape),
            "its output has %" PRId32 " elements, but its axes leave %" PRId32, output->elements,
            input->elements / terms_of(shape));
    return SNUG_OK;
}

static snug_status set_axes(struct lowering *it, const char *path, struct reduction_axes *axes)
{
    SET_IN(it, path, axes->count, axes->count);
    SET_LIST_IN(it, path, axes->sizes, axes->count);
    SET_LIST_IN(it, path, axes->steps, axes->count);
    return SNUG_OK;
}

/* An output is stored after all of its reads, so it only has to stay below the first input of the
 * next. Only an output that is wider than its input can catch up with that. */
static int64_t safe_distance(const struct lowering *it, const struct reduction_axes *kept)
{
    int64_t distance = 0, output_step = output_at(it, 0)->width;
    for (int32_t axis = 0; axis < kept->count; axis++) {
        int64_t input_step = (int64_t)kept->steps[axis] * input_at(it, 0)->width;
        distance += snug_loop_gain((struct loop){kept->sizes[axis], output_step, input_step});
        output_step *= kept->sizes[axis];
    }
    return distance;
}

/* Gives the latest call its shape and its operands. */
static snug_status pass_reduction(struct lowering *it, struct reduction *shape)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    TRY(find_shape(it, shape));
    SET_IN(it, "shape.", shape->input_length, shape->input_length);
    SET_IN(it, "shape.", shape->output_length, shape->output_length);
    SET_IN(it, "shape.", shape->rows, shape->rows);
    SET_IN(it, "shape.", shape->taps, shape->taps);
    SET_IN(it, "shape.", shape->stride, shape->stride);
    TRY(set_axes(it, "shape.kept.", &shape->kept));
    TRY(set_axes(it, "shape.across.", &shape->across));
    TRY(snug_pass(it, input, shape->input_length * input->width));
    TRY(snug_pass(it, output, shape->output_length * output->width));
    return snug_allow_trail(it, 0, safe_distance(it, &shape->kept));
}

/* TFLite divides the multiplier after it has been rounded, and truncates the quotient. */
static snug_status set_divided_scale(struct lowering *it, struct scale *scale, int32_t divisor)
{
    double from = input_at(it, 0)->scale, to = output_at(it, 0)->scale;
    REQUIRE(it, from > 0 && to > 0, "its input and output must both have a scale");
    struct scale whole = snug_scale_of(from / to);
    int32_t bits = 0;
    while (divisor >> (bits + 1) && whole.shift - bits > -31)
        bits++;
    SET_IN(it, "scale.", scale->multiplier,
           (int32_t)(((int64_t)whole.multiplier << bits) / divisor));
    SET_IN(it, "scale.", scale->shift, whole.shift - bits);
    return SNUG_OK;
}

static uint32_t bias_of(const struct lowering *it, const struct reduction *shape)
{
    return (uint32_t)-input_at(it, 0)->zero_point * (uint32_t)terms_of(shape);
}

/* Whether it reduces all axes but the last, and can do so a row at a time. */
static snug_status find_if_global(struct lowering *it, struct reduction *shape, bool *is_global)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    TRY(find_shape(it, shape));
    *is_global = snug_suits_global_pool(input, output) &&
                 (!shape->kept.count || (shape->kept.count == 1 && shape->kept.steps[0] == 1));
    return SNUG_OK;
}

static snug_status lower_sum_or_mean(struct lowering *it, bool is_mean)
{
    const struct value *output = output_at(it, 0);
    enum element type = input_at(it, 0)->type == output->type ? output->type : ELEMENT_OTHER;
    struct reduction shape = {0};
    bool is_global = false;
    if (type == ELEMENT_INT8 || type == ELEMENT_FLOAT32)
        TRY(find_if_global(it, &shape, &is_global));
    if (is_global && type == ELEMENT_FLOAT32)
        return snug_global_pool_float(it, false, is_mean ? (float)terms_of(&shape) : 1, -INFINITY,
                                      INFINITY);
    if (is_global) {
        struct global_pool_int8 *p;
        TRY(snug_global_pool_int8(it, false, INT8_MIN, INT8_MAX, &p));
        SET(it, p->bias, bias_of(it, &shape));
        SET(it, p->zero_point, output->zero_point);
        return set_divided_scale(it, &p->scale, is_mean ? terms_of(&shape) : 1);
    }
    if (type == ELEMENT_INT8 || type == ELEMENT_INT16) {
        struct sum_quantised *p;
        CALL(it, p, sum_quantised, rows_in(output_at(it, 0)));
        TRY(pass_reduction(it, &p->shape));
        SET(it, p->width, output->width);
        SET(it, p->bias, bias_of(it, &p->shape));
        SET(it, p->zero_point, output->zero_point);
        return set_divided_scale(it, &p->scale, is_mean ? terms_of(&p->shape) : 1);
    }
    if (type == ELEMENT_FLOAT32) {
        struct sum_float *p;
        CALL(it, p, sum_float, rows_in(output_at(it, 0)));
        TRY(pass_reduction(it, &p->shape));
        SET(it, p->divisor, is_mean ? (float)terms_of(&p->shape) : 1);
        return SNUG_OK;
    }
    return snug_refuse_types(it);
}

static snug_status lower_mean(struct lowering *it)
{
    return lower_sum_or_mean(it, true);
}

static snug_status lower_sum(struct lowering *it)
{
    return lower_sum_or_mean(it, false);
}

static snug_status call_extreme(struct lowering *it, int32_t sign, bool gives_index)
{
    if (input_at(it, 0)->type == ELEMENT_FLOAT32) {
        struct extreme_float *p;
        CALL(it, p, extreme_float, rows_in(output_at(it, 0)));
        SET(it, p->sign, (float)sign);
        SET(it, p->gives_index, gives_index);
        return pass_reduction(it, &p->shape);
    }
    struct extreme_int8 *p;
    CALL(it, p, extreme_int8, rows_in(output_at(it, 0)));
    SET(it, p->sign, sign);
    SET(it, p->gives_index, gives_index);
    return pass_reduction(it, &p->shape);
}

static bool is_int8_or_float(const struct value *value)
{
    return value->type == ELEMENT_INT8 || value->type == ELEMENT_FLOAT32;
}

static snug_status lower_extreme(struct lowering *it, int32_t sign)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    if (!is_int8_or_float(input) || output->type != input->type)
        return snug_refuse_types(it);
    REQUIRE(it,
            input->type == ELEMENT_FLOAT32 ||
                (input->scale == output->scale && input->zero_point == output->zero_point),
            "its output must have the scale and the zero point of its input");
    struct reduction shape;
    struct global_pool_int8 *p;
    bool is_global;
    TRY(find_if_global(it, &shape, &is_global));
    if (!is_global || sign < 0)
        return call_extreme(it, sign, false);
    return input->type == ELEMENT_INT8 ? snug_global_pool_int8(it, true, INT8_MIN, INT8_MAX, &p)
                                       : snug_global_pool_float(it, true, 1, -INFINITY, INFINITY);
}

static snug_status lower_max(struct lowering *it)
{
    return lower_extreme(it, 1);
}

static snug_status lower_min(struct lowering *it)
{
    return lower_extreme(it, -1);
}

static snug_status lower_all(struct lowering *it)
{
    if (!maps_type(it, ELEMENT_BOOL, ELEMENT_BOOL))
        return snug_refuse_types(it);
    return call_extreme(it, -1, false);
}

static snug_status lower_index(struct lowering *it, int32_t sign)
{
    if (!is_int8_or_float(input_at(it, 0)) || output_at(it, 0)->type != ELEMENT_INT32)
        return snug_refuse_types(it);
    REQUIRE(it, input_at(it, 1)->elements == 1, "it must have one axis");
    return call_extreme(it, sign, true);
}

static snug_status lower_arg_max(struct lowering *it)
{
    return lower_index(it, 1);
}

static snug_status lower_arg_min(struct lowering *it)
{
    return lower_index(it, -1);
}

const struct lowering_rule snug_reduction_lowerings[] = {
    {"arg_max", lower_arg_max},
    {"arg_min", lower_arg_min},
    {"cumulative_sum", snug_lower_cumulative_sum},
    {"mean", lower_mean},
    {"reduce_all", lower_all},
    {"reduce_max", lower_max},
    {"reduce_min", lower_min},
    {"sum", lower_sum},
    {0}};
