/* Resizes. Tables say where each output row and column comes from, so the safe distance does not
 * depend on the target's floating point. */
#include <math.h>

#include "codegen/kernels/resize_bilinear_float.h"
#include "codegen/kernels/resize_bilinear_int8.h"
#include "codegen/kernels/resize_nearest.h"
#include "codegen/lower/movement.h"

DEFINE_KERNEL(resize_bilinear_float, 2);
DEFINE_KERNEL(resize_bilinear_int8, 2);
DEFINE_KERNEL(resize_nearest, 2);

enum {
    ONE_PIXEL = 1024 /* In the fixed point of the int8 kernel. */
};

struct resized_axis {
    int32_t inputs, outputs;
    bool aligns_corners, has_half_pixels;
    int32_t input_span, output_span; /* Their ratio is the step through the input. */
    const float *places;             /* In the input, if the operator lists them. */
    int16_t *sources, *fixed_fractions;
    float *fractions;
};

typedef void sample_fn(struct resized_axis *axis, int32_t index);

static void sample_nearest(struct resized_axis *axis, int32_t index)
{
    float step = (float)axis->input_span / (float)axis->output_span;
    float at = ((float)index + (axis->has_half_pixels ? 0.5F : 0)) * step;
    int32_t source = (int32_t)(axis->aligns_corners ? roundf(at) : at);
    axis->sources[index] = (int16_t)MIN(source, axis->inputs - 1);
}

static void sample_float(struct resized_axis *axis, int32_t index)
{
    float step = (float)axis->input_span / (float)axis->output_span;
    float half = axis->has_half_pixels ? 0.5F : 0, at = ((float)index + half) * step - half;
    at = MIN(MAX(at, 0), (float)(axis->inputs - 1));
    axis->sources[index] = (int16_t)at;
    axis->fractions[index] = at - floorf(at);
}

static void sample_fixed(struct resized_axis *axis, int32_t index)
{
    int32_t step = (ONE_PIXEL * axis->input_span + axis->output_span / 2) / axis->output_span;
    int32_t at = index * step + (axis->has_half_pixels ? step / 2 - ONE_PIXEL / 2 : 0);
    at = MIN(MAX(at, 0), (axis->inputs - 1) * ONE_PIXEL);
    axis->sources[index] = (int16_t)(at / ONE_PIXEL);
    axis->fixed_fractions[index] = (int16_t)(at % ONE_PIXEL);
}

static void sample_given(struct resized_axis *axis, int32_t index)
{
    float at = fminf(fmaxf(axis->places[index], 0), (float)(axis->inputs - 1));
    axis->sources[index] = (int16_t)at;
    axis->fractions[index] = at - floorf(at);
    axis->fixed_fractions[index] = (int16_t)(axis->fractions[index] * ONE_PIXEL);
}

static snug_status sample_axis(struct lowering *it, int32_t which, sample_fn *sample,
                               struct resized_axis *axis)
{
    axis->inputs = input_at(it, 0)->shape[which];
    axis->outputs = output_at(it, 0)->shape[which];
    REQUIRE(it, MAX(axis->inputs, axis->outputs) <= INT16_MAX,
            "an image has a side of more than %d pixels", INT16_MAX);
    axis->aligns_corners = snug_setting(it, "align_corners");
    axis->has_half_pixels = snug_setting(it, "half_pixel");
    bool spans_centres = axis->aligns_corners && axis->outputs > 1;
    axis->input_span = axis->inputs - spans_centres;
    axis->output_span = axis->outputs - spans_centres;
    NEW(it->pool, axis->sources, (size_t)axis->outputs);
    NEW(it->pool, axis->fixed_fractions, (size_t)axis->outputs);
    NEW(it->pool, axis->fractions, (size_t)axis->outputs);
    axis->places =
        it->program->imported->is_imported ? input_at(it, 1 + (size_t)which)->data : NULL;
    for (int32_t i = 0; i < axis->outputs; i++)
        (axis->places ? sample_given : sample)(axis, i);
    return SNUG_OK;
}

/* One axis's part of the safe distance: how far the output gets ahead of the input. */
static int64_t distance_along(const struct resized_axis *axis, int64_t output_step,
                              int64_t input_step)
{
    int64_t distance = INT64_MIN;
    for (int32_t i = 0; i < axis->outputs; i++)
        distance = MAX(distance, i * output_step - axis->sources[i] * input_step);
    return distance;
}

/* With the next row, which a blend reads too. */
static struct row_span sampled_rows(const void *context, int32_t row)
{
    const struct resize_grid *grid = context;
    int32_t source = resize_source_row(grid, row);
    return (struct row_span){source, source + 1 + ((source + 1) % grid->input_height != 0)};
}

/* Fills in the grid of the latest call, and passes its operands. */
static snug_status set_grid(struct lowering *it, struct resize_grid *grid, sample_fn *sample,
                            struct resized_axis *rows, struct resized_axis *columns)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    int32_t size[2];
    TRY(snug_check_movable(it, input, output));
    TRY(snug_exact_numbers(it, 1, size, 2));
    REQUIRE(it, input->rank == 4 && output->rank == 4 && input->elements && output->elements,
            "its input and output must be images of 4 axes that are not empty");
    REQUIRE(it,
            output->shape[0] == input->shape[0] && output->shape[1] == size[0] &&
                output->shape[2] == size[1] && output->shape[3] == input->shape[3],
            "its output does not have the size that it asks for");
    TRY(sample_axis(it, 1, sample, rows));
    TRY(sample_axis(it, 2, sample, columns));
    SET_ARRAY_IN(it, "grid.", grid->rows, rows->sources, size[0]);
    SET_ARRAY_IN(it, "grid.", grid->columns, columns->sources, size[1]);
    SET_IN(it, "grid.", grid->input_height, rows->inputs);
    SET_IN(it, "grid.", grid->height, size[0]);
    SET_IN(it, "grid.", grid->width, size[1]);
    SET_IN(it, "grid.", grid->channels, input->shape[3]);
    TRY(snug_pass_through(it, input, snug_image_row_length(input) * input->width, sampled_rows,
                          grid));
    TRY(snug_pass_along(it, output, snug_image_row_length(output) * output->width));
    int64_t images = (input->shape[0] - 1) * (step_along(output, 0) - step_along(input, 0));
    int64_t distance = MAX(images, 0) +
                       distance_along(rows, step_along(output, 1), step_along(input, 1)) +
                       distance_along(columns, grid->channels, grid->channels);
    return snug_allow_trail(it, 0, distance * input->width);
}

snug_status snug_lower_resize_nearest(struct lowering *it)
{
    struct resized_axis rows, columns;
    struct resize_nearest *p;
    CALL(it, p, resize_nearest, snug_extent_of(output_at(it, 0), 0, 2));
    TRY(set_grid(it, &p->grid, sample_nearest, &rows, &columns));
    SET(it, p->pixel_bytes, p->grid.channels * input_at(it, 0)->width);
    return SNUG_OK;
}

snug_status snug_lower_resize_bilinear(struct lowering *it)
{
    enum element type = input_at(it, 0)->type;
    int32_t output_rows = snug_extent_of(output_at(it, 0), 0, 2);
    struct resized_axis rows, columns;
    REQUIRE(it, !snug_setting(it, "align_corners") || !snug_setting(it, "half_pixel"),
            "it cannot both align corners and have half-pixel centres");
    if (type == ELEMENT_INT8) {
        struct resize_bilinear_int8 *p;
        CALL(it, p, resize_bilinear_int8, output_rows);
        TRY(set_grid(it, &p->grid, sample_fixed, &rows, &columns));
        SET_ARRAY(it, p->down, rows.fixed_fractions, rows.outputs);
        SET_ARRAY(it, p->across, columns.fixed_fractions, columns.outputs);
        return SNUG_OK;
    }
    if (type != ELEMENT_FLOAT32)
        return snug_refuse_types(it);
    struct resize_bilinear_float *p;
    CALL(it, p, resize_bilinear_float, output_rows);
    TRY(set_grid(it, &p->grid, sample_float, &rows, &columns));
    SET_ARRAY(it, p->down, rows.fractions, rows.outputs);
    SET_ARRAY(it, p->across, columns.fractions, columns.outputs);
    return SNUG_OK;
}
