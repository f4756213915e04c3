/* Operators that only move elements. Those that are one strided copy are lowered here. */
#include "codegen/lower/movement.h"

#include "codegen/kernels/put_numbers.h"

DEFINE_KERNEL(put_numbers, 1);

static snug_status lower_slice(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct strided_walk walk = snug_walk_over(input);
    int32_t starts[MAX_VALUE_RANK], sizes[MAX_VALUE_RANK];
    TRY(snug_exact_numbers(it, 1, starts, input->rank));
    TRY(snug_exact_numbers(it, 2, sizes, input->rank));
    for (int32_t axis = 0; axis < input->rank; axis++) {
        int64_t rest = (int64_t)input->shape[axis] - starts[axis];
        walk.turns[axis] = sizes[axis] == -1 ? rest : sizes[axis];
        REQUIRE(it, starts[axis] >= 0 && walk.turns[axis] >= 0 && walk.turns[axis] <= rest,
                "it reads outside its input along axis %" PRId32, axis);
        walk.start += starts[axis] * walk.steps[axis];
    }
    return snug_lower_walk(it, 0, 0, &walk);
}

static bool is_masked(const struct lowering *it, const char *mask, int32_t axis)
{
    return (uint32_t)snug_setting(it, mask) >> axis & 1;
}

/* As in Python. A slice that runs backwards may end at -1, before the first element. */
static int64_t slice_bound(int64_t index, int32_t size, bool is_backwards)
{
    return MIN(MAX(index < 0 ? index + size : index, 0 - is_backwards), size - is_backwards);
}

static snug_status lower_strided_slice(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct strided_walk walk = snug_walk_over(input);
    int32_t starts[MAX_VALUE_RANK], ends[MAX_VALUE_RANK], strides[MAX_VALUE_RANK], count;
    REQUIRE(it,
            !snug_setting(it, "ellipsis_mask") && !snug_setting(it, "new_axis_mask") &&
                !snug_setting(it, "relative"),
            "an ellipsis, a new axis or an end that counts from the start is not supported");
    TRY(snug_constant_numbers(it, 1, starts, input->rank, &count));
    TRY(snug_exact_numbers(it, 2, ends, count));
    TRY(snug_exact_numbers(it, 3, strides, count));
    for (int32_t axis = 0; axis < count; axis++) {
        int64_t stride = strides[axis], far = stride < 0 ? INT32_MIN : INT32_MAX;
        REQUIRE(it, stride, "its stride along axis %" PRId32 " is 0", axis);
        int64_t start = slice_bound(is_masked(it, "begin_mask", axis) ? -far : starts[axis],
                                    input->shape[axis], stride < 0);
        int64_t end = slice_bound(is_masked(it, "end_mask", axis) ? far : ends[axis],
                                  input->shape[axis], stride < 0);
        walk.turns[axis] = MAX((end - start + stride + (stride < 0 ? 1 : -1)) / stride, 0);
        if (is_masked(it, "shrink_mask", axis))
            walk.turns[axis] = start >= 0 && start < input->shape[axis];
        walk.start += start * walk.steps[axis];
        walk.steps[axis] *= stride;
    }
    return snug_lower_walk(it, 0, 0, &walk);
}

static snug_status lower_transpose(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct strided_walk walk = {0};
    int32_t order[MAX_VALUE_RANK];
    bool is_taken[MAX_VALUE_RANK] = {0};
    TRY(snug_exact_numbers(it, 1, order, input->rank));
    for (int32_t i = 0; i < input->rank; i++) {
        TRY(snug_resolve_axis(it, input->rank, &order[i]));
        REQUIRE(it, !is_taken[order[i]], "it names axis %" PRId32 " twice", order[i]);
        is_taken[order[i]] = true;
        add_stride(&walk, input->shape[order[i]], step_along(input, order[i]));
    }
    return snug_lower_walk(it, 0, 0, &walk);
}

static snug_status lower_reverse(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    struct strided_walk walk = snug_walk_over(input);
    int32_t axes[MAX_VALUE_RANK], count;
    TRY(snug_constant_numbers(it, 1, axes, input->rank, &count));
    FOR_EACH_OF (int32_t, axis, axes, (size_t)count) {
        TRY(snug_resolve_axis(it, input->rank, axis));
        REQUIRE(it, walk.steps[*axis] >= 0, "it names axis %" PRId32 " twice", *axis);
        walk.start += (walk.turns[*axis] - 1) * walk.steps[*axis];
        walk.steps[*axis] *= -1;
    }
    return snug_lower_walk(it, 0, 0, &walk);
}

/* Tiles or broadcasts. The output's shape tells how often, so the second input is not read. */
static snug_status repeat(struct lowering *it, bool repeats_any_axis)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct strided_walk walk = {0};
    int32_t added = output->rank - input->rank;
    REQUIRE(it, added >= 0, "its output has fewer axes than its input");
    for (int32_t axis = 0; axis < output->rank; axis++) {
        int32_t size = axis < added ? 1 : input->shape[axis - added];
        REQUIRE(it, repeats_any_axis || size == 1 || size == output->shape[axis],
                "its input cannot be broadcast along axis %" PRId32, axis);
        add_stride(&walk, output->shape[axis] / MAX(size, 1), 0);
        add_stride(&walk, size, step_along(input, axis - added));
    }
    return snug_lower_walk(it, 0, 0, &walk);
}

static snug_status lower_broadcast(struct lowering *it)
{
    return repeat(it, false);
}

static snug_status lower_tile(struct lowering *it)
{
    return repeat(it, true);
}

/* Input 1 is the element at which it starts, and then a step for each of the output's axes. */
static snug_status lower_given_walk(struct lowering *it)
{
    const struct value *output = output_at(it, 0);
    int32_t given[1 + MAX_VALUE_RANK];
    TRY(snug_exact_numbers(it, 1, given, 1 + output->rank));
    struct strided_walk walk = {.start = given[0]};
    for (int32_t axis = 0; axis < output->rank; axis++)
        add_stride(&walk, output->shape[axis], given[1 + axis]);
    return snug_lower_walk(it, 0, 0, &walk);
}

static snug_status lower_shape(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct put_numbers *p;
    if (output->type != ELEMENT_INT32 || input->type == ELEMENT_ABSENT)
        return snug_refuse_types(it);
    REQUIRE(it, output->elements == input->rank, "its output must have a number for each axis");
    CALL(it, p, put_numbers, input->rank);
    SET_ARRAY(it, p->numbers, input->shape, MAX(input->rank, 1));
    TRY(snug_pass(it, output, output->width));
    return snug_allow_trail(it, 0, 0);
}

const struct lowering_rule snug_movement_lowerings[] = {
    {"batch_to_space", snug_lower_batch_to_space},
    {"broadcast_to", lower_broadcast},
    {"concatenate", snug_lower_concatenation},
    {"depth_to_space", snug_lower_depth_to_space},
    {"dynamic_update_slice", snug_lower_update_slice},
    {"embedding_lookup", snug_lower_embedding},
    {"fill", snug_lower_fill},
    {"gather", snug_lower_gather},
    {"gather_nd", snug_lower_gather_nd},
    {"mirror_pad", snug_lower_mirror_pad},
    {"pad", snug_lower_pad},
    {"resize_bilinear", snug_lower_resize_bilinear},
    {"resize_nearest", snug_lower_resize_nearest},
    {"reverse", lower_reverse},
    {"shape", lower_shape},
    {"slice", lower_slice},
    {"space_to_batch", snug_lower_space_to_batch},
    {"space_to_depth", snug_lower_space_to_depth},
    {"split", snug_lower_split},
    {"split_unevenly", snug_lower_uneven_split},
    {"stack", snug_lower_stack},
    {"strided_slice", lower_strided_slice},
    {"tile", lower_tile},
    {"transpose", lower_transpose},
    {"unstack", snug_lower_unstack},
    {"walk", lower_given_walk},
    {"zeros_like", snug_lower_zeros},
    {0}};
