/* Operators that keep all elements, in another shape or order, or several times. */
#include "formats/onnx/operators/rules.h"

static void keep_elements(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    if (count_of(in) == count_of(rule->out))
        rule->out->numbers = in->numbers;
    else if (!rule->has_bounds)
        snug_rule_reject(rule, "%s cannot become %s", snug_onnx_shape_text(in).text,
                         snug_onnx_shape_text(rule->out).text);
    rule->layout = SAME_BYTES;
}

static void identity(struct rule *rule)
{
    *rule->out = has(rule, 0) ? *rule->in[0] : *snug_in(rule, 0);
    rule->layout = SAME_BYTES;
}

static bool are_proportional(struct range a, struct range b)
{
    int64_t product = times(a.least.integer, b.most.integer);
    return move_together(a, b) && product == times(b.least.integer, a.most.integer) &&
           product == clamped(product);
}

struct target {
    struct range dims[ONNX_MAX_RANK];
    uint32_t rank, open; /* `open` is the axis that is -1, or SNUG_NONE. */
    uint32_t loose;      /* A bit for each axis that varies and may turn out to be 0 or -1. */
};

/* The range of an axis that is -1: the input's elements divided by the other axes. An axis that is
 * proportional to one of the input's cancels against it. */
static struct range rest_for(struct rule *rule, const struct target *target, uint32_t axis)
{
    int64_t top[] = {1, 1}, bottom[] = {1, 1};
    uint32_t rank = snug_in(rule, 0)->rank, cancelled = 0;
    for (uint32_t i = 0; i < target->rank; i++) {
        struct range dim = i == axis ? between(1, 1) : target->dims[i];
        uint32_t match = 0;
        while (match < rank &&
               (cancelled >> match & 1 || !are_proportional(dim, snug_extent(rule, 0, match))))
            match++;
        cancelled |= (uint32_t)(match < rank) << match;
        rule->is_nonlinear |= match == rank && !is_point(dim) && axis == target->open;
        bottom[0] = times(bottom[0], MAX(dim.most.integer, 1));
        bottom[1] = times(bottom[1], MAX(match < rank ? dim.most.integer : dim.least.integer, 1));
    }
    for (uint32_t i = 0; i < rank; i++) {
        struct range dim = snug_extent(rule, 0, i);
        top[0] = times(top[0], cancelled >> i & 1 ? dim.most.integer : dim.least.integer);
        top[1] = times(top[1], dim.most.integer);
    }
    return between(target->loose ? 0 : clamped(top[0] / bottom[0]), clamped(top[1] / bottom[1]));
}

/* Whether a valid run could have a 0 on this axis, and so copy a different length from the input.
 */
static bool can_copy(struct rule *rule, const struct target *target, uint32_t axis)
{
    uint32_t rank = snug_in(rule, 0)->rank;
    bool is_input_empty = false, may_be_empty = false;
    if (axis >= rank || are_equal(target->dims[axis], snug_extent(rule, 0, axis)))
        return false;
    for (uint32_t i = 0; i < rank; i++)
        is_input_empty |= are_proportional(target->dims[axis], snug_extent(rule, 0, i));
    for (uint32_t i = 0; i < target->rank; i++)
        may_be_empty |=
            i == axis ? !snug_extent(rule, 0, i).least.integer : target->dims[i].least.integer <= 0;
    return !is_input_empty || may_be_empty;
}

/* A length that data decides may turn out to be 0, which copies the input's, or -1. */
static void allow_for_special_lengths(struct rule *rule, struct target *target, int64_t *dims)
{
    struct range wide[ONNX_MAX_RANK];
    for (uint32_t i = 0; i < target->rank; i++) {
        struct range dim = wide[i] = target->dims[i];
        if (is_point(dim) || dim.least.integer > 0)
            continue;
        bool may_be_open = dim.least.integer < 0 && target->open == SNUG_NONE,
             may_copy = !snug_int(rule, "allowzero", 0) && can_copy(rule, target, i);
        if (may_copy)
            wide[i] = snug_range_hull(ONNX_INT64, wide[i], snug_extent(rule, 0, i));
        if (may_be_open)
            wide[i] = snug_range_hull(ONNX_INT64, wide[i], rest_for(rule, target, i));
        target->loose |= (uint32_t)(may_copy || may_be_open) << i;
    }
    for (uint32_t i = 0; i < target->rank; i++)
        dims[i] = rule->runs_on == STRETCHED_BOUNDS && target->loose >> i & 1
                      ? -1
                      : clamped(end_of(rule, wide[i]).integer);
}

static void reshape(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_from_list(rule, 0, in->type, snug_lengths(rule, "shape", 1));
    struct target target = {.rank = out->rank, .open = SNUG_NONE};
    if (rule->in_count < 2 && !out->rank)
        snug_in(rule, 1);
    if (is_stuck(rule))
        return;
    for (uint32_t i = 0; i < out->rank; i++) {
        struct range *dim = &target.dims[i];
        *dim =
            given(rule, "shape") ? between(out->dims[i], out->dims[i]) : snug_element(rule, 1, i);
        if (is_point(*dim) && dim->most.integer == -1 && target.open == SNUG_NONE)
            target.open = i;
        if (is_point(*dim) && !dim->most.integer && !snug_int(rule, "allowzero", 0))
            *dim = snug_extent(rule, 0, snug_axis(rule, i, in->rank));
    }
    allow_for_special_lengths(rule, &target, out->dims);
    if (target.open != SNUG_NONE)
        out->dims[target.open] = end_of(rule, rest_for(rule, &target, target.open)).integer;
    keep_elements(rule);
}

static void flatten(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    int64_t given = snug_int(rule, "axis", 1);
    uint32_t axis = given == in->rank ? in->rank : snug_axis(rule, given, in->rank);
    SHAPE(rule, 0, in->type, product_of(in, 0, axis), product_of(in, axis, in->rank));
    keep_elements(rule);
}

static void squeeze(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct list axes = snug_list(rule, "axes", 1);
    struct fact *out = scalar_out(rule, 0, in->type);
    uint32_t mask = snug_axis_mask(rule, axes, in->rank);
    for (uint32_t i = 0; i < in->rank; i++) {
        struct range dim = snug_extent(rule, 0, i);
        if (!axes.count && !is_point(dim) && dim.least.integer <= 1)
            snug_leave_rank_open(rule);
        if (axes.count ? !(mask >> i & 1) : in->dims[i] != 1)
            snug_add_dim(rule, out, in->dims[i]);
    }
    keep_elements(rule);
}

static void unsqueeze(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct list axes = snug_list(rule, "axes", 1);
    struct fact *out = scalar_out(rule, 0, in->type);
    uint32_t rank = (uint32_t)MIN(in->rank + axes.count, ONNX_MAX_RANK + 1),
             mask = snug_axis_mask(rule, axes, rank);
    if (!axes.is_given)
        snug_rule_fail(rule, "it has no axes");
    for (uint32_t i = 0, taken = 0; i < rank; i++)
        snug_add_dim(rule, out, mask >> i & 1 ? 1 : snug_dim(rule, 0, taken++));
    keep_elements(rule);
}

static void transpose(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct list order = snug_list(rule, "perm", SIZE_MAX);
    struct fact *out = snug_out_like(rule, 0, in);
    int64_t strides[ONNX_MAX_RANK];
    uint32_t seen = 0, last = 0;
    rule->layout = SAME_BYTES;
    for (uint32_t i = 0; i < in->rank; i++) {
        uint32_t axis = snug_axis(rule, nth(order, i, in->rank - 1 - i), in->rank);
        out->dims[i] = in->dims[axis];
        strides[i] = product_of(in, axis + 1, in->rank);
        if (seen >> axis & 1 || (order.count && order.count != in->rank))
            snug_rule_reject(rule, "its 'perm' is no order of %" PRIu32 " axes", in->rank);
        seen |= 1U << axis;
        if (out->dims[i] != 1 && axis < last)
            rule->layout = NEW_BYTES;
        last = out->dims[i] != 1 ? axis : last;
    }
    snug_take_strided(rule, out, in, 0, strides);
}

static void repeat_elements(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    union number *numbers =
        in->numbers && count_of(in) ? snug_alloc_elements(rule, rule->out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(rule->out); i++)
        numbers[i] = in->numbers[snug_broadcast_index(rule->out, i, in)];
    rule->layout =
        count_of(in) == count_of(rule->out) && !rule->has_bounds ? SAME_BYTES : NEW_BYTES;
}

static void expand(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    snug_broadcast(rule, snug_out_from_list(rule, 0, in->type, snug_lengths(rule, NULL, 1)), in);
    repeat_elements(rule);
}

static void tile(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    if (rule->frame->opset < 6 && has(rule, 2)) {
        int64_t *dim = &out->dims[snug_axis(rule, snug_scalar(rule, 2), out->rank)];
        *dim = clamped(times(*dim, snug_length(rule, 1)));
        return;
    }
    struct list repeats = snug_lengths(rule, NULL, 1);
    if (repeats.count != out->rank)
        snug_rule_reject(rule, "it has %zu repeats for %" PRIu32 " dimensions", repeats.count,
                         out->rank);
    for (uint32_t i = 0; i < out->rank; i++)
        out->dims[i] = clamped(times(out->dims[i], nth(repeats, i, 1)));
    repeat_elements(rule);
}

static void depth_to_space(struct rule *rule)
{
    int64_t block = snug_int(rule, "blocksize", 0);
    SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 0, 0),
          snug_quotient(rule, snug_dim(rule, 0, 1), times(block, block)),
          times(snug_dim(rule, 0, 2), block), times(snug_dim(rule, 0, 3), block));
}

static void space_to_depth(struct rule *rule)
{
    int64_t block = snug_int(rule, "blocksize", 0);
    SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 0, 0),
          times(snug_dim(rule, 0, 1), times(block, block)),
          snug_quotient(rule, snug_dim(rule, 0, 2), block),
          snug_quotient(rule, snug_dim(rule, 0, 3), block));
}

const struct onnx_op snug_onnx_reshapes[] = {
    {"Identity", identity, KIND_RESHAPE, NO_FLOPS, 0},
    {"Reshape", reshape, KIND_RESHAPE, NO_FLOPS, 0},
    {"Flatten", flatten, KIND_RESHAPE, NO_FLOPS, 0},
    {"Squeeze", squeeze, KIND_RESHAPE, NO_FLOPS, 0},
    {"Unsqueeze", unsqueeze, KIND_RESHAPE, NO_FLOPS, 0},
    {"Transpose", transpose, KIND_TRANSPOSE, NO_FLOPS, 0},
    {"Expand", expand, KIND_MOVE, NO_FLOPS, 0},
    {"Tile", tile, KIND_MOVE, NO_FLOPS, 0},
    {"DepthToSpace", depth_to_space, KIND_MOVE, NO_FLOPS, 0},
    {"SpaceToDepth", space_to_depth, KIND_MOVE, NO_FLOPS, 0},
    {"ReverseSequence", snug_same_as_input, KIND_MOVE, NO_FLOPS, 0},
    {"Trilu", snug_same_as_input, KIND_MOVE, OVERWRITES_FIRST | NO_FLOPS, 0},
    {MICROSOFT "Trilu", snug_same_as_input, KIND_MOVE, OVERWRITES_FIRST | NO_FLOPS, 0},
    {0}};
