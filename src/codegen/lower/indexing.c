/* Operators whose indices may come at run time. The kernels clamp them. */
#include "codegen/kernels/gather_slices.h"
#include "codegen/kernels/look_up_dequantised.h"
#include "codegen/kernels/update_slice.h"
#include "codegen/lower/movement.h"

DEFINE_KERNEL(gather_slices, 3);
DEFINE_KERNEL(look_up_dequantised, 3);
DEFINE_KERNEL(update_slice, 4);

/* Each pick is `depth` indices, into the input's axes from `axis` on. */
struct look_up {
    size_t input, indices; /* Their places among the inputs. */
    int32_t batch_axes, axis, depth, picks;
};

static snug_status check_indices(struct lowering *it, const struct value *indices)
{
    return indices->type == ELEMENT_INT32 || indices->type == ELEMENT_INT64 ? SNUG_OK
                                                                            : snug_refuse_types(it);
}

/* Constant indices that are evenly spaced make a slice, which can share memory. */
static bool find_slice(const struct lowering *it, struct look_up look_up, struct strided_walk *walk)
{
    const struct value *input = input_at(it, look_up.input),
                       *indices = input_at(it, look_up.indices);
    if (!indices->data || look_up.batch_axes || look_up.depth != 1 || snug_setting(it, "wraps"))
        return false;
    int32_t last = input->shape[look_up.axis] - 1;
    int64_t start = clamped_index(indices->data, indices->width, 0, last);
    int64_t stride =
        clamped_index(indices->data, indices->width, MIN(look_up.picks - 1, 1), last) - start;
    for (int32_t i = 2; i < look_up.picks; i++)
        if (clamped_index(indices->data, indices->width, i, last) != start + i * stride)
            return false;
    *walk = snug_walk_over(input);
    walk->start = start * walk->steps[look_up.axis];
    walk->turns[look_up.axis] = look_up.picks;
    walk->steps[look_up.axis] *= stride;
    return true;
}

static snug_status gather(struct lowering *it, struct look_up look_up)
{
    const struct value *input = input_at(it, look_up.input), *output = output_at(it, 0);
    const struct value *indices = input_at(it, look_up.indices);
    int32_t slice = snug_extent_of(input, look_up.axis + look_up.depth, input->rank);
    int64_t rows = (int64_t)snug_extent_of(input, 0, look_up.axis) * look_up.picks;
    struct gather_slices *p;
    struct strided_walk walk;
    TRY(snug_check_movable(it, input, output));
    TRY(check_indices(it, indices));
    REQUIRE(it, rows * slice == output->elements, "its output has the wrong shape");
    if (!output->elements)
        return SNUG_OK;
    REQUIRE(it, input->elements, "it looks up in an empty tensor");
    if (find_slice(it, look_up, &walk))
        return snug_lower_walk(it, look_up.input, 0, &walk);
    CALL(it, p, gather_slices, (int32_t)rows);
    SET_ARRAY(it, p->sizes, input->shape + look_up.axis, look_up.depth);
    SET(it, p->groups, snug_extent_of(input, look_up.batch_axes, look_up.axis));
    SET(it, p->picks, look_up.picks);
    SET(it, p->depth, look_up.depth);
    SET(it, p->index_width, indices->width);
    SET(it, p->slice_bytes, slice * input->width);
    SET(it, p->wraps, snug_setting(it, "wraps"));
    TRY(snug_pass(it, input, 0));
    TRY(snug_pass(it, indices, 0));
    return snug_pass(it, output, p->slice_bytes);
}

snug_status snug_lower_gather(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *indices = input_at(it, 1);
    int32_t axis = snug_setting(it, "axis"), batch_axes = snug_setting(it, "batch_axes");
    TRY(snug_resolve_axis(it, input->rank, &axis));
    batch_axes += batch_axes < 0 ? indices->rank : 0;
    REQUIRE(it,
            batch_axes >= 0 && batch_axes <= MIN(axis, indices->rank) &&
                memcmp(input->shape, indices->shape, (size_t)batch_axes * sizeof(int32_t)) == 0,
            "its input and its indices do not have the same batches");
    int32_t picks = snug_extent_of(indices, batch_axes, indices->rank);
    return gather(it, (struct look_up){0, 1, batch_axes, axis, 1, picks});
}

snug_status snug_lower_gather_nd(struct lowering *it)
{
    const struct value *indices = input_at(it, 1);
    int32_t depth = indices->rank ? indices->shape[indices->rank - 1] : 0;
    REQUIRE(it, depth >= 1 && depth <= input_at(it, 0)->rank,
            "its indices must name between one and all of its input's axes");
    return gather(it, (struct look_up){0, 1, 0, 0, depth, indices->elements / depth});
}

snug_status snug_lower_embedding(struct lowering *it)
{
    const struct value *indices = input_at(it, 0), *table = input_at(it, 1);
    const struct value *output = output_at(it, 0);
    struct look_up_dequantised *p;
    REQUIRE(it, table->rank && table->elements, "its table is a scalar or is empty");
    if (table->type != ELEMENT_INT8 || output->type != ELEMENT_FLOAT32)
        return gather(it, (struct look_up){1, 0, 0, 0, 1, indices->elements});
    TRY(check_indices(it, indices));
    REQUIRE(it, table->quantisation.count == 1 && !table->zero_point,
            "its table must have one scale, and a zero point of 0");
    REQUIRE(it, indices->elements * step_along(table, 0) == output->elements,
            "its output has the wrong shape");
    if (!output->elements)
        return SNUG_OK;
    CALL(it, p, look_up_dequantised, indices->elements);
    SET(it, p->entries, table->shape[0]);
    SET(it, p->length, (int32_t)step_along(table, 0));
    SET(it, p->index_width, indices->width);
    SET(it, p->scale, table->scale);
    TRY(snug_pass(it, table, 0));
    TRY(snug_pass(it, indices, indices->width));
    return snug_pass(it, output, p->length * output->width);
}

snug_status snug_lower_update_slice(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *patch = input_at(it, 1);
    const struct value *indices = input_at(it, 2), *output = output_at(it, 0);
    int32_t last = input->rank - 1;
    struct update_slice *p;
    TRY(snug_check_movable(it, input, output));
    TRY(snug_check_movable(it, patch, output));
    TRY(check_indices(it, indices));
    REQUIRE(it, snug_have_one_shape(input, output), "its input and output differ in shape");
    REQUIRE(it, input->rank && patch->rank == input->rank && indices->elements == input->rank,
            "its update and its indices must cover each of its input's axes");
    for (int32_t axis = 0; axis <= last; axis++)
        REQUIRE(it, patch->shape[axis] <= input->shape[axis],
                "its update is larger than its input along axis %" PRId32, axis);
    TRY(snug_allow_trail(it, 0, 0));
    if (!patch->elements)
        return snug_lower_copy(it, input, output);
    CALL(it, p, update_slice, snug_extent_of(output, 0, last));
    SET_ARRAY(it, p->shape, input->shape, input->rank);
    SET_ARRAY(it, p->patch_shape, patch->shape, input->rank);
    SET(it, p->rank, input->rank);
    SET(it, p->width, input->width);
    SET(it, p->index_width, indices->width);
    TRY(snug_pass(it, input, input->shape[last] * input->width));
    TRY(snug_pass(it, patch, patch->shape[last] * input->width));
    TRY(snug_pass(it, indices, 0));
    return snug_pass(it, output, input->shape[last] * input->width);
}
