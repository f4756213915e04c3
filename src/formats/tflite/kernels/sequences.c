/* Kernels that take in a whole frame of their input before they write that frame of the output. */
#include "formats/tflite/kernels/kernels.h"

/* The frames are the first `axes` axes. */
static void by_frames(const struct call *call, int64_t axes, struct overlap_fact *fact)
{
    const struct lite_tensor *input = input_of(call, 0), *output = output_of(call, 0);
    if (!is_plain(input) || input->type != output->type || input->rank != output->rank)
        return;
    int64_t frames = snug_tflite_extent(input, 0, axes);
    if (frames == snug_tflite_extent(output, 0, axes))
        fact->distance = (uint64_t)snug_loop_gain(
            (struct loop){frames, exact_bytes(output) / frames, exact_bytes(input) / frames});
}

void snug_tflite_lstm(const struct call *call, struct overlap_fact *facts)
{
    const struct lite_tensor *state = input_of(call, LSTM_OUTPUT_STATE);
    if (!snug_cmsis_nn_runs(call) && input_of(call, 0)->rank == 3 &&
        dimension_of(output_of(call, 0), 2) == dimension_of(state, 1))
        by_frames(call, byte_option(call, LSTM_TIME_MAJOR) ? 1 : 2, facts);
}

void snug_tflite_rfft(const struct call *call, struct overlap_fact *facts)
{
    int64_t last = (int64_t)output_of(call, 0)->rank - 1;
    if (dimension_of(output_of(call, 0), last) == snug_tflite_custom_option(call, "fft_length") + 2)
        by_frames(call, last, facts);
}
