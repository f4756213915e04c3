/* Kernels that copy one input into one output. A memcpy may have exactly its source as its
 * destination, but may not partly overlap it, since C leaves the order of its bytes open. */
#include "formats/tflite/kernels/kernels.h"

enum {
    MAX_AXES = 5,
    MAX_CMSIS_NN_AXES = 4
};
enum {
    SLICE_BEGIN_MASK,
    SLICE_END_MASK,
    SLICE_ELLIPSIS_MASK,
    SLICE_NEW_AXIS_MASK,
    SLICE_SHRINK_MASK,
    SLICE_IS_RELATIVE
};

struct copy {
    const struct lite_tensor *input, *output;
    int64_t rank, width;
    struct loop loops[MAX_AXES];
    int64_t first_written, first_read;
};

static bool start_copy(const struct call *call, struct copy *copy)
{
    *copy = (struct copy){.input = input_of(call, 0), .output = output_of(call, 0)};
    copy->rank = copy->input->rank;
    copy->width = (int64_t)width_of(copy->input);
    return is_plain(copy->input) && copy->input->type == copy->output->type && copy->rank > 0 &&
           copy->rank <= MAX_AXES;
}

static int64_t step_of(const struct lite_tensor *tensor, int64_t axis)
{
    return snug_tflite_extent(tensor, axis + 1, tensor->rank) * (int64_t)width_of(tensor);
}

static bool record_view(const struct copy *copy, struct overlap_fact *fact)
{
    for (int64_t axis = 0; axis < copy->rank; axis++)
        if (copy->loops[axis].turns > 1 &&
            copy->loops[axis].input_step != copy->loops[axis].output_step)
            return false;
    return snug_tflite_record_view(fact, copy->output, copy->input,
                                   copy->first_written + copy->first_read);
}

/* The last `copied_axes` loops are one memcpy. */
static uint64_t distance_of(const struct copy *copy, int64_t copied_axes)
{
    int64_t depth = MAX(copy->rank - copied_axes, 0), block = copied_axes ? copy->width : 0;
    for (int64_t axis = depth; axis < copy->rank; axis++)
        block *= copy->loops[axis].turns;
    return snug_nest_distance((struct loop_nest){copy->first_written + block, copy->first_read,
                                                 copy->loops, (size_t)depth});
}

void snug_tflite_reshape(const struct call *call, struct overlap_fact *facts)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    if (is_plain(input) && input->type == output->type && exact_bytes(input) == exact_bytes(output))
        snug_tflite_record_view(facts, output, input, 0);
}

static void take(struct copy *copy, int64_t axis, int64_t start, int64_t count, int64_t stride)
{
    copy->first_read += start * step_of(copy->input, axis);
    copy->loops[axis] = (struct loop){count, 0, stride * step_of(copy->input, axis)};
}

static void record_slice(struct copy *copy, int64_t copied_axes, struct overlap_fact *fact)
{
    int64_t bytes = copy->width;
    for (int64_t axis = copy->rank - 1; axis >= 0; axis--) {
        copy->loops[axis].output_step = bytes;
        bytes *= copy->loops[axis].turns;
    }
    if (bytes != exact_bytes(copy->output) || record_view(copy, fact))
        return;
    fact->distance = distance_of(copy, copied_axes);
    fact->overwrites = fact->distance == 0;
}

void snug_tflite_slice(const struct call *call, struct overlap_fact *facts)
{
    struct copy copy;
    int64_t starts[MAX_AXES], counts[MAX_AXES];
    if (!start_copy(call, &copy) || input_of(call, 1)->type != input_of(call, 2)->type ||
        !snug_tflite_constants(call, 1, (size_t)copy.rank, starts) ||
        !snug_tflite_constants(call, 2, (size_t)copy.rank, counts))
        return;
    for (int64_t axis = 0; axis < copy.rank; axis++) {
        int64_t left = copy.input->shape[axis] - starts[axis];
        int64_t count = counts[axis] == -1 ? left : counts[axis];
        if (starts[axis] < 0 || count < 1 || count > left)
            return;
        take(&copy, axis, starts[axis], count, 1);
    }
    record_slice(&copy, 0, facts);
}

/* A loop that runs backwards has its ends one lower. */
static int64_t clamped(int64_t index, int64_t size, bool backwards)
{
    index += index < 0 ? size : 0;
    return MAX(0, MIN(index + backwards, size)) - backwards;
}

static bool has_bit(const struct call *call, uint32_t mask, int64_t axis)
{
    return (uint64_t)int_option(call, mask, 0) >> axis & 1;
}

static bool take_strided(const struct call *call, struct copy *copy, int64_t axis, int64_t start,
                         int64_t end, int64_t stride)
{
    int64_t size = copy->input->shape[axis];
    bool backwards = stride < 0;
    start = has_bit(call, SLICE_BEGIN_MASK, axis) ? (backwards ? size - 1 : 0)
                                                  : clamped(start, size, backwards);
    end = has_bit(call, SLICE_SHRINK_MASK, axis) ? MIN(start + 1, size)
          : has_bit(call, SLICE_END_MASK, axis)  ? (backwards ? -1 : size)
                                                 : clamped(end, size, backwards);
    if (!stride || (backwards ? end >= start : end <= start))
        return false;
    take(copy, axis, start, (end - start + (backwards ? 1 : -1)) / stride + 1, stride);
    return true;
}

/* The first index, or -1 unless the indices are consecutive constants. */
static int64_t start_of_range(const struct call *call, const struct lite_tensor *indices)
{
    if (indices->rank != 1 || indices->type != TYPE_INT32 ||
        !snug_tflite_holds_constants(indices, (size_t)indices->shape[0], WORD))
        return -1;
    const uint8_t *data = call->file->bytes.at + indices->data.at;
    uint64_t first = load_little(data, WORD);
    for (size_t i = 1; i < (size_t)indices->shape[0]; i++)
        if (load_little(data + i * WORD, WORD) != first + i)
            return -1;
    return (int64_t)first;
}

/* A gather of consecutive indices is a slice, with one memcpy for each index. */
void snug_tflite_gather(const struct call *call, struct overlap_fact *facts)
{
    struct copy copy;
    if (!start_copy(call, &copy) || int_option(call, GATHER_BATCH_DIMS, 0))
        return;
    int64_t cut = int_option(call, GATHER_AXIS, 0), first = start_of_range(call, input_of(call, 1));
    cut += cut < 0 ? copy.rank : 0;
    if (cut < 0 || cut >= copy.rank || first < 0 ||
        first + input_of(call, 1)->shape[0] > copy.input->shape[cut])
        return;
    for (int64_t axis = 0; axis < copy.rank; axis++)
        take(&copy, axis, axis == cut ? first : 0,
             axis == cut ? input_of(call, 1)->shape[0] : copy.input->shape[axis], 1);
    record_slice(&copy, MAX(copy.rank - 1 - cut, 1), facts);
}

void snug_tflite_strided_slice(const struct call *call, struct overlap_fact *facts)
{
    struct copy copy;
    int64_t limits[3][MAX_AXES];
    if (!start_copy(call, &copy) || int_option(call, SLICE_ELLIPSIS_MASK, 0) ||
        int_option(call, SLICE_NEW_AXIS_MASK, 0) || byte_option(call, SLICE_IS_RELATIVE))
        return;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (input_of(call, i + 1)->type != TYPE_INT32 ||
            !snug_tflite_constants(call, i + 1, (size_t)copy.rank, limits[i]))
            return;
    for (int64_t axis = 0; axis < copy.rank; axis++)
        if (!take_strided(call, &copy, axis, limits[0][axis], limits[1][axis], limits[2][axis]))
            return;
    record_slice(&copy, limits[2][copy.rank - 1] == 1, facts);
}

/* For kernels whose output has the input's rank, and whose second input says how to copy. */
static bool start_mapping(const struct call *call, struct copy *copy, size_t per_axis,
                          int64_t *settings)
{
    return start_copy(call, copy) && copy->output->rank == copy->rank &&
           !(snug_cmsis_nn_runs(call) && copy->rank > MAX_CMSIS_NN_AXES) &&
           input_of(call, 1)->type == TYPE_INT32 &&
           snug_tflite_constants(call, 1, per_axis * (size_t)copy->rank, settings);
}

void snug_tflite_transpose(const struct call *call, struct overlap_fact *facts)
{
    struct copy copy;
    int64_t permutation[MAX_AXES];
    uint32_t seen = 0;
    if (!start_mapping(call, &copy, 1, permutation))
        return;
    for (int64_t axis = 0; axis < copy.rank; axis++) {
        int64_t source = permutation[axis];
        if (source < 0 || source >= copy.rank || seen >> source & 1 ||
            copy.output->shape[axis] != copy.input->shape[source])
            return;
        seen |= 1U << source;
        copy.loops[axis] = (struct loop){copy.output->shape[axis], step_of(copy.output, axis),
                                         step_of(copy.input, source)};
    }
    /* CMSIS-NN reads in rising order and scatters its output, which needs the same distance. */
    if (snug_cmsis_nn_runs(call) && snug_cmsis_nn_swaps_last_axes(call, permutation))
        return;
    if (!record_view(&copy, facts))
        facts->distance = distance_of(&copy, 0);
}

void snug_tflite_pad(const struct call *call, struct overlap_fact *facts)
{
    struct copy copy;
    int64_t margins[2 * MAX_AXES];
    if (!start_mapping(call, &copy, 2, margins))
        return;
    for (int64_t axis = 0; axis < copy.rank; axis++) {
        int64_t before = margins[2 * axis], after = margins[2 * axis + 1];
        if (MIN(before, after) < 0 ||
            copy.output->shape[axis] != before + copy.input->shape[axis] + after)
            return;
        copy.first_written += before * step_of(copy.output, axis);
        copy.loops[axis] = (struct loop){copy.input->shape[axis], step_of(copy.output, axis),
                                         step_of(copy.input, axis)};
    }
    /* CMSIS-NN copies a row at a time, or a pixel if the channels are padded. */
    bool pads_channels = copy.output->shape[copy.rank - 1] > copy.input->shape[copy.rank - 1];
    if (!record_view(&copy, facts))
        facts->distance = distance_of(&copy, !snug_cmsis_nn_runs(call) ? 0 : pads_channels ? 1 : 2);
}
