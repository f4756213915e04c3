/* Slice. It needs ranges, as its output may grow when its input shrinks. */
#include "formats/onnx/operators/rules.h"

struct cut {
    int64_t start, count;
};

static struct cut cut_of(int64_t length, int64_t start, int64_t end, int64_t step)
{
    /* ONNX Runtime reads the largest integer as "to the end" for a negative step too. That never
     * gives fewer elements than the standard does. */
    if (step < 0 && (end == INT32_MAX || end > ONNX_MAX_EXTENT))
        end = -length - 1;
    start += start < 0 ? length : 0;
    end += end < 0 ? length : 0;
    start = MAX(MIN(start, step > 0 ? length : length - 1), 0);
    end = step > 0 ? MAX(MIN(end, length), 0) : MAX(MIN(end, length - 1), -1);
    int64_t span = step > 0 ? end - start : start - end, stride = step > 0 ? step : -step;
    return (struct cut){start, span > 0 && length ? (span + stride - 1) / stride : 0};
}

static int64_t inside(struct range range, int64_t number)
{
    return clamped(MAX(MIN(number, range.most.integer), range.least.integer));
}

/* The most steps from `start` up to `limit`, if the two move together. */
static int64_t most_steps(struct range start, struct range limit, int64_t step)
{
    if (step < 0 || !move_together(start, limit) ||
        !snug_range_apply(SUBTRACT, ONNX_INT64, &limit, start))
        return ONNX_MAX_EXTENT;
    return (MAX(limit.most.integer, 0) + step - 1) / step;
}

/* The count is piecewise linear, so its extremes lie at the ends of the ranges, where a position
 * changes sign, or where one just reaches an end of the tensor. */
static struct range count_range(struct range length, struct range start, struct range end,
                                int64_t step)
{
    static const int64_t POSITIONS[] = {INT64_MIN, -1, 0, INT32_MAX - 1, INT32_MAX, INT64_MAX};
    int64_t least = INT64_MAX, most = 0, to_length = most_steps(start, length, step),
            to_end = most_steps(start, end, step);
    for (size_t pair = 0; pair < COUNT_OF(POSITIONS) * COUNT_OF(POSITIONS); pair++) {
        int64_t from = inside(start, POSITIONS[pair / COUNT_OF(POSITIONS)]),
                to = inside(end, POSITIONS[pair % COUNT_OF(POSITIONS)]);
        int64_t cap = MIN(from < 0 ? ONNX_MAX_EXTENT : to_length,
                          (from < 0) != (to < 0) ? ONNX_MAX_EXTENT : to_end);
        int64_t breakpoints[] = {0, ONNX_MAX_EXTENT, MAX(from, -from), MAX(to, -to)};
        for (size_t i = 0; i < 3 * COUNT_OF(breakpoints); i++) {
            int64_t count =
                cut_of(inside(length, breakpoints[i / 3] + (int64_t)(i % 3) - 1), from, to, step)
                    .count;
            least = MIN(least, MIN(count, cap));
            most = MAX(most, MIN(count, cap));
        }
    }
    return between(least, most);
}

static struct range position(const struct rule *rule, size_t input, struct list list, size_t index)
{
    return has(rule, input) && list.at == rule->in[input]->numbers
               ? snug_element(rule, input, (int64_t)index)
               : between(nth(list, index, 0), nth(list, index, 0));
}

/* The count keeps a symbol only if it changes one for one with the length, or with the end. */
static int64_t count_at(const struct rule *rule, struct range length, struct range start,
                        struct range end, int64_t step)
{
    struct range count = count_range(length, start, end, step),
                 cause = is_point(end) ? length : end;
    bool is_linear = is_point(start) && (is_point(end) || is_point(length)) &&
                     count.most.integer - count.least.integer ==
                         clamped(cause.most.integer) - clamped(cause.least.integer);
    return rule->runs_on == STRETCHED_BOUNDS && !is_linear ? -1 : end_of(rule, count).integer;
}

/* Starts and ends may vary; axes and steps may not. */
static bool is_unknown(const struct rule *rule, size_t input)
{
    return has(rule, input) &&
           !(input < 3 ? rule->in[input]->numbers != NULL : snug_is_fixed(rule, input));
}

static void slice_by_data(struct rule *rule, struct fact *out)
{
    struct list axes = is_unknown(rule, 3) ? (struct list){0} : snug_list(rule, "axes", 3);
    size_t count = is_unknown(rule, 3)
                       ? out->rank
                       : (size_t)MIN(has(rule, 1) ? count_of(rule->bounds[1].most) : 0, out->rank);
    for (size_t i = 0; i < count; i++) {
        uint32_t axis = snug_axis(rule, nth(axes, i, (int64_t)i), out->rank);
        out->dims[axis] = snug_data_extent(rule, out->dims[axis]);
    }
}

static void slice(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_like(rule, 0, in);
    if (is_unknown(rule, 1) || is_unknown(rule, 2) || is_unknown(rule, 3) || is_unknown(rule, 4)) {
        slice_by_data(rule, out);
        return;
    }
    struct list starts = snug_lengths(rule, "starts", 1), ends = snug_lengths(rule, "ends", 2),
                axes = snug_list(rule, "axes", 3), steps = snug_list(rule, "steps", 4);
    int64_t strides[ONNX_MAX_RANK] = {0};
    uint32_t seen = 0;
    if (!starts.is_given || starts.count != ends.count)
        snug_rule_fail(rule, "it needs as many ends as starts");
    for (uint32_t i = 0; i < in->rank; i++)
        strides[i] = product_of(in, i + 1, in->rank);
    for (size_t i = 0; i < starts.count && !is_stuck(rule); i++) {
        uint32_t axis = snug_axis(rule, nth(axes, i, (int64_t)i), in->rank);
        int64_t step = nth(steps, i, 1);
        if (!step || seen >> axis & 1) {
            snug_rule_fail(rule, "a step is 0, or an axis is repeated");
            return;
        }
        struct cut cut = cut_of(in->dims[axis], nth(starts, i, 0), nth(ends, i, 0), step);
        seen |= 1U << axis;
        rule->first += times(cut.start, strides[axis]);
        strides[axis] = times(strides[axis], step);
        out->dims[axis] = rule->has_bounds ? count_at(rule, snug_extent(rule, 0, axis),
                                                      position(rule, 1, starts, i),
                                                      position(rule, 2, ends, i), step)
                                           : cut.count;
    }
    if ((has(rule, 1) && !snug_is_fixed(rule, 1)) || (has(rule, 2) && !snug_is_fixed(rule, 2)))
        return;
    rule->layout = SLICE;
    for (uint32_t i = 0; i < in->rank; i++)
        if (out->dims[i] != 1 && strides[i] != product_of(out, i + 1, out->rank))
            rule->layout = NEW_BYTES;
    snug_take_strided(rule, out, in, rule->first, strides);
}

const struct onnx_op snug_onnx_slices[] = {{"Slice", slice, KIND_MOVE, NO_FLOPS, 0}, {0}};
