/* What several rules need to know of an operator's operands. */
#include "formats/tflite/kernels/kernels.h"

bool snug_tflite_holds_constants(const struct lite_tensor *tensor, size_t count, size_t width)
{
    return tensor->data.count && !tensor->is_variable && !tensor->is_written &&
           !tensor->is_compressed && snug_tflite_elements(tensor) == count &&
           tensor->data.count == count * width;
}

bool snug_tflite_constants(const struct call *call, size_t input, size_t count, int64_t *values)
{
    const struct lite_tensor *tensor = input_of(call, input);
    size_t width = tensor->type == TYPE_INT32 ? 4 : tensor->type == TYPE_INT64 ? 8 : 0;
    if (!width || !snug_tflite_holds_constants(tensor, count, width))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = load_little(call->file->bytes.at + tensor->data.at + i * width, width);
        values[i] = (int32_t)bits;
        if (width == 8 && (uint64_t)values[i] != bits)
            return false;
    }
    return true;
}

int64_t snug_tflite_custom_option(const struct call *call, const char *key)
{
    uint64_t number = 0;
    bool found = snug_flex_number(call->file->bytes.at + call->op->custom_options.at,
                                  call->op->custom_options.count, key, &number);
    return found ? (int64_t)MIN(number, INT32_MAX) : 0;
}

int64_t snug_tflite_extent(const struct lite_tensor *tensor, int64_t first, int64_t end)
{
    uint64_t extent = 1;
    for (int64_t axis = first; axis < end; axis++)
        extent = times(extent, dimension_of(tensor, axis), 1);
    return (int64_t)MIN(extent, INT64_MAX);
}

/* Sizes are rounded up to the alignment. So an input of a join must be a multiple of it, or be the
 * last part. Otherwise the next part would be written into its padding. */
bool snug_tflite_record_view(struct overlap_fact *fact, const struct lite_tensor *output,
                             const struct lite_tensor *input, int64_t offset)
{
    bool is_followed = offset + exact_bytes(input) < exact_bytes(output);
    if (offset % ARENA_ALIGNMENT || (is_followed && exact_bytes(input) % ARENA_ALIGNMENT))
        return false;
    fact->view = (uint64_t)offset;
    return true;
}
