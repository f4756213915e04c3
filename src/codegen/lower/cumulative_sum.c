/* Sums along one axis that keep every partial result. */
#include "codegen/lower/cumulative_sum.h"

#include "codegen/kernels/cumulative_sum_float.h"
#include "codegen/kernels/cumulative_sum_int8.h"

DEFINE_KERNEL(cumulative_sum_float, 2);
DEFINE_KERNEL(cumulative_sum_int8, 2);

/* Rows grow to hold all of the axis. */
static int32_t row_length(const struct value *input, int32_t along)
{
    return MAX(snug_row_length(input), snug_extent_of(input, along, input->rank));
}

/* An output that starts below its input destroys earlier inputs than its own. Those have all been
 * read only if the kernel goes through the elements in rising order. */
static snug_status allow_overlap(struct lowering *it, const struct cumulative_axis *axis)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    const snug_graph *graph = it->program->graph;
    if (axis->step == 1 || axis->depth == 1)
        return snug_allow_trail(it, 0, 0);
    if (is_value(graph, input->id) && is_value(graph, output->id))
        PUSH(it->pool, it->lowered->sharing,
             (snug_sharing){SNUG_SHARING_OVERWRITE, output->id, input->id, false, 0});
    /* The end of a line must not fall on the start of a later one, or in reverse on its own. */
    int64_t elements = (int64_t)(axis->depth - 1) * axis->inner + (axis->step < 0);
    return snug_allow_trail(it, 0, elements * input->width);
}

static snug_status pass_lines(struct lowering *it, struct cumulative_axis *axis, int32_t along)
{
    const struct value *input = input_at(it, 0);
    int32_t length = row_length(input, along);
    bool is_reversed = snug_setting(it, "reverse");
    SET_IN(it, "axis.", axis->depth, input->shape[along]);
    SET_IN(it, "axis.", axis->inner, snug_extent_of(input, along + 1, input->rank));
    SET_IN(it, "axis.", axis->lines, length / axis->depth);
    SET_IN(it, "axis.", axis->origin, is_reversed ? (axis->depth - 1) * axis->inner : 0);
    SET_IN(it, "axis.", axis->step, is_reversed ? -axis->inner : axis->inner);
    SET_IN(it, "axis.", axis->is_exclusive, snug_setting(it, "exclusive") != 0);
    TRY(snug_pass(it, input, length * input->width));
    TRY(snug_pass(it, output_at(it, 0), length * input->width));
    return allow_overlap(it, axis);
}

static snug_status lower_int8(struct lowering *it, int32_t along, int32_t rows)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct cumulative_sum_int8 *p;
    double unit = (double)input->scale * 0x1p-19;
    REQUIRE(it, unit > 0 && unit < (double)output->scale,
            "its input's scale must be above 0, and below 2^19 times its output's");
    CALL(it, p, cumulative_sum_int8, rows);
    SET(it, p->input_zero_point, input->zero_point);
    SET(it, p->output_zero_point, output->zero_point);
    SET_SCALE(it, p->scale, unit / (double)output->scale);
    return pass_lines(it, &p->axis, along);
}

snug_status snug_lower_cumulative_sum(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct cumulative_sum_float *p;
    int32_t along;
    if (input->type != output->type ||
        (input->type != ELEMENT_INT8 && input->type != ELEMENT_FLOAT32))
        return snug_refuse_types(it);
    REQUIRE(it, input->elements, "its input is empty");
    REQUIRE(it, snug_have_one_shape(input, output), "its input and output must have one shape");
    TRY(snug_exact_numbers(it, 1, &along, 1));
    TRY(snug_resolve_axis(it, input->rank, &along));
    int32_t rows = input->elements / row_length(input, along);
    if (input->type == ELEMENT_INT8)
        return lower_int8(it, along, rows);
    CALL(it, p, cumulative_sum_float, rows);
    return pass_lines(it, &p->axis, along);
}
