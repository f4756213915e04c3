/* Kernels that never read an input element again after writing the matching output element. */
#include "formats/tflite/kernels/kernels.h"

static bool is_character(const struct lite_tensor *tensor)
{
    return tensor->type == TYPE_INT8 || tensor->type == TYPE_UINT8;
}

/* A broadcast input is read again and again, so it gets no fact. */
static void in_step(const struct lite_tensor *output, const struct lite_tensor *input,
                    struct overlap_fact *fact)
{
    uint64_t count = snug_tflite_elements(output);
    if (!is_plain(input) || snug_tflite_elements(input) != count)
        return;
    /* Under strict aliasing a compiler may move a store ahead of a load of another type. */
    if (input->type != output->type && !is_character(input) && !is_character(output)) {
        fact->overwrites = width_of(input) == width_of(output);
        return;
    }
    fact->distance = (uint64_t)snug_loop_gain(
        (struct loop){(int64_t)count, (int64_t)width_of(output), (int64_t)width_of(input)});
    fact->overwrites = fact->distance == 0;
}

void snug_tflite_unary(const struct call *call, struct overlap_fact *facts)
{
    in_step(output_of(call, 0), input_of(call, 0), facts);
}

void snug_tflite_elementwise(const struct call *call, struct overlap_fact *facts)
{
    for (size_t i = 0; i < call->op->inputs.count; i++)
        in_step(output_of(call, 0), input_of(call, i), &facts[i]);
}
