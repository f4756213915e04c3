/* Access maps for operators that a graph's attributes cannot describe. */
#include "formats/tflite/tiling/tiling.h"

/* The inputs of TRANSPOSE_CONV. */
enum {
    OUTPUT_SHAPE,
    FILTER,
    IMAGE,
    BIAS
};

/* The kernel takes the padding of the convolution that leads from the output back to the input. */
static bool read_scatter(const struct call *call, int axis, struct window_axis *window)
{
    uint64_t padding = byte_option(call, WINDOW_PADDING);
    *window = (struct window_axis){
        .inputs = input_of(call, IMAGE)->shape[axis],
        .outputs = output_of(call, 0)->shape[axis],
        .taps = input_of(call, FILTER)->shape[axis],
        .stride = int_option(call, axis == ROWS ? WINDOW_STRIDE_H : WINDOW_STRIDE_W, 0),
        .dilation = 1};
    int64_t last = (window->inputs - 1) * window->stride;
    int64_t positions = window->outputs - (padding == PADDING_VALID ? window->taps - 1 : 0);
    window->padding = MAX(last + window->taps - window->outputs, 0) / 2;
    return padding <= PADDING_VALID && window->taps > 0 && window->stride > 0 &&
           window->stride <= LONGEST_AXIS && positions > last && positions <= last + window->stride;
}

static const char *map_scatter(const struct call *call, const struct family *family,
                               struct access_map *map)
{
    const struct lite_tensor *image = input_of(call, IMAGE), *filter = input_of(call, FILTER),
                             *bias = input_of(call, BIAS), *output = output_of(call, 0);
    struct window_axis windows[CHANNELS] = {{.taps = 1, .stride = 1}};
    int64_t shape[BOX_AXES];
    if (call->op->options_kind != OPTIONS_TRANSPOSE_CONV || call->op->outputs.count != 1 ||
        call->op->inputs.count > BIAS + 1 || image->rank != 4 || filter->rank != 4 ||
        output->rank != 4 || image->has_data || !filter->bytes ||
        image->shape[0] != output->shape[0] || filter->shape[0] != output->shape[CHANNELS] ||
        (bias->bytes && (bias->rank != 1 || bias->shape[0] != filter->shape[0])) ||
        !snug_tflite_constants(call, OUTPUT_SHAPE, BOX_AXES, shape) ||
        !read_scatter(call, ROWS, &windows[ROWS]) ||
        !read_scatter(call, COLUMNS, &windows[COLUMNS]))
        return snug_unusual_operator;
    if (snug_cmsis_nn_runs(
            &(struct call){call->lite, call->file, call->op, family->safe_for & ANY_CMSIS_NN}) &&
        !snug_cmsis_nn_can_scatter(call, &windows[ROWS], &windows[COLUMNS]))
        return "CMSIS-NN gets it wrong, and might get its parts wrong in another way";
    for (int axis = 0; axis < CHANNELS; axis++)
        map->axis_maps[IMAGE][axis] =
            (struct axis_map){axis, (int32_t)windows[axis].stride, (int32_t)windows[axis].taps,
                              (int32_t)windows[axis].padding, 1};
    map->axis_maps[FILTER][CHANNELS] = ALONG(0);
    if (bias->bytes)
        map->axis_maps[BIAS][CHANNELS] = ALONG(0);
    map->axes = (1U << BOX_AXES) - 1;
    map->border = BORDER_SCATTERED;
    map->image = IMAGE;
    map->work = MAX((uint64_t)(snug_tflite_extent(filter, 1, 4) /
                               (windows[ROWS].stride * windows[COLUMNS].stride)),
                    1);
    return NULL;
}

/* SPACE_TO_BATCH_ND pads an image and moves each element of a block to a separate image, so one
 * output row reads a block of rows. BATCH_TO_SPACE_ND does the reverse, and crops. */
static const char *map_blocks(const struct call *call, struct access_map *map)
{
    bool to_batch = call->op->code == OP_SPACE_TO_BATCH_ND;
    const struct lite_tensor *space = to_batch ? input_of(call, 0) : output_of(call, 0),
                             *batch = to_batch ? output_of(call, 0) : input_of(call, 0);
    int last = (int)space->rank - 1;
    int64_t blocks[2], margins[4];
    if (last < 2 || batch->rank != space->rank || call->op->outputs.count != 1 ||
        input_of(call, 0)->has_data || space->shape[last] != batch->shape[last] ||
        !snug_tflite_constants(call, 1, (size_t)last - 1, blocks) ||
        !snug_tflite_constants(call, 2, 2 * ((size_t)last - 1), margins))
        return snug_unusual_operator;
    uint64_t images = (uint64_t)space->shape[0];
    for (int axis = 1; axis < last; axis++) {
        int64_t block = blocks[axis - 1], before = margins[2 * axis - 2],
                after = margins[2 * axis - 1];
        if (block < 1 || MIN(before, after) < 0 || MAX(block, MAX(before, after)) > LONGEST_AXIS ||
            before + space->shape[axis] + after != batch->shape[axis] * block ||
            (before && !to_batch))
            return snug_unusual_operator;
        map->axis_maps[0][axis] =
            to_batch ? (struct axis_map){axis, (int32_t)block, (int32_t)block, (int32_t)before, 1}
                     : (struct axis_map){axis, 1, 1, 0, (int32_t)block};
        images = times(images, block, 1);
    }
    map->axis_maps[0][last] = ALONG(last);
    map->axes = (1U << space->rank) - 2; /* All but the batch. */
    map->border = to_batch ? BORDER_ADDED : BORDER_NONE;
    return images == (uint64_t)batch->shape[0] ? NULL : snug_unusual_operator;
}

static bool can_slice(uint32_t type)
{
    return type == TYPE_FLOAT32 || type == TYPE_INT8 || type == TYPE_INT16 || type == TYPE_INT32;
}

void snug_tflite_map_access(const struct call *call, const snug_graph *graph, const struct op *op,
                            const struct family *family, struct access_map *access_map)
{
    uint32_t code = call->op->code;
    if (code == OP_TRANSPOSE_CONV || code == OP_SPACE_TO_BATCH_ND || code == OP_BATCH_TO_SPACE_ND) {
        snug_map_whole(graph, op, access_map);
        if (!access_map->why_whole)
            access_map->why_whole = code == OP_TRANSPOSE_CONV
                                        ? map_scatter(call, family, access_map)
                                        : map_blocks(call, access_map);
    } else if (is_custom(call->op, "TFLM_DECODE")) {
        snug_map_whole(graph, op, access_map);
        access_map->decodes = access_map->has_copyable_outputs = true;
        for (size_t i = 0; i < op->outputs.count; i++)
            access_map->has_copyable_outputs &= can_slice(output_of(call, i)->type);
        FOR_EACH (const uint32_t, input, op->inputs)
            if (!is_constant(graph, *input) || op->outputs.count > op->inputs.count)
                access_map->why_whole = snug_unusual_operator;
    }
}
