/* Estimates the scratch that a kernel asks for when it runs on a tile. */
#include "formats/tflite/tiling/tiling.h"

static uint64_t counted_scratch(struct call call, const struct family *family)
{
    uint64_t most = 0;
    for (unsigned variant = 1; variant <= family->scratch_of; variant *= 2) {
        call.variant = (enum variant)variant;
        uint64_t bytes = variant & family->scratch_of ? snug_tflite_scratch_bytes(&call) : 0;
        most = MAX(most, bytes);
    }
    return most;
}

/* The scratch of the same operator with fewer rows or columns. */
static uint64_t scratch_of_tile(const struct call *call, const struct family *family,
                                uint32_t image, int axis, int64_t inputs, int64_t outputs)
{
    struct lite_tensor tensors[MAX_CUT_OPERANDS + 1];
    uint32_t ids[MAX_CUT_OPERANDS + 1], count = (uint32_t)call->op->inputs.count;
    int64_t shapes[2][BOX_AXES];
    struct lite lite = *call->lite;
    struct lite_op op = *call->op;
    for (uint32_t i = 0; i <= count; i++) {
        ids[i] = i;
        tensors[i] = i < count ? *input_of(call, i) : *output_of(call, 0);
    }
    tensors[image].shape = memcpy(shapes[0], input_of(call, image)->shape, sizeof shapes[0]);
    tensors[count].shape = memcpy(shapes[1], output_of(call, 0)->shape, sizeof shapes[1]);
    shapes[0][axis] = inputs;
    shapes[1][axis] = outputs;
    lite.tensors.at = tensors;
    op.inputs = (struct ids){ids, count};
    op.outputs = (struct ids){ids + count, 1};
    return counted_scratch((struct call){&lite, call->file, &op, REFERENCE}, family);
}

/* Interpolates linearly between the scratch of a thin tile and that of the whole operator. */
void snug_tflite_measure_scratch(const struct call *call, const struct family *family,
                                 struct access_map *map)
{
    enum {
        THIN = 2 /* Kernels have other routines for a single row. */
    };
    const struct lite_tensor *image = input_of(call, map->image), *output = output_of(call, 0);
    map->scratch = map->part_scratch = counted_scratch(*call, family);
    if (!map->scratch || map->why_whole || image->rank != 4 || output->rank != 4)
        return;
    int axis = MIN(image->shape[ROWS], output->shape[ROWS]) > THIN ? ROWS : COLUMNS;
    bool scatters = map->border == BORDER_SCATTERED;
    int64_t stride = map->axis_maps[map->image][axis].stride;
    int64_t steps = (scatters ? image : output)->shape[axis] - THIN;
    int64_t inputs = image->shape[axis] - steps * (scatters ? 1 : stride);
    int64_t outputs = output->shape[axis] - steps * (scatters ? stride : 1);
    if (steps <= 0 || MIN(inputs, outputs) <= 0)
        return;
    uint64_t thin = scratch_of_tile(call, family, map->image, axis, inputs, outputs);
    double per_row =
        (double)(map->scratch - MIN(thin, map->scratch)) / (double)(output->shape[axis] - outputs);
    double all_rows = per_row * (double)output->shape[axis];
    map->scratch_per_element = all_rows / (double)snug_tflite_elements(output);
    map->part_scratch -= MIN((uint64_t)all_rows, map->scratch);
}
