/* The scratch that kernels ask for at set-up, which the file does not show. */
#include "formats/tflite/kernels/kernels.h"

enum {
    POINTER = 8
};

static uint64_t per_element(uint64_t bytes, const struct lite_tensor *tensor)
{
    return saturating_mul(bytes, snug_tflite_elements(tensor));
}

static struct requests of_detection(const struct call *call)
{
    const struct lite_tensor *scores = input_of(call, 1);
    int64_t boxes = dimension_of(input_of(call, 0), 1),
            detections = snug_tflite_custom_option(call, "max_detections"),
            classes = snug_tflite_custom_option(call, "num_classes");
    uint64_t per_box = times(WORD, boxes, 1), per_detection = times(WORD, boxes, detections);
    return (struct requests){
        .bytes = {times(1, boxes, 1), times(WORD, boxes, 4),
                  times(WORD, dimension_of(scores, 1), dimension_of(scores, 2)), per_box, per_box,
                  per_detection, per_detection, per_box, per_detection,
                  times(WORD, boxes, MAX(classes, detections)),
                  times(WORD, boxes, MIN(boxes, detections))}};
}

static struct requests of_lstm(const struct call *call)
{
    bool time_major = byte_option(call, LSTM_TIME_MAJOR);
    uint64_t gate = times(width_of(input_of(call, LSTM_CELL_STATE)),
                          dimension_of(input_of(call, 0), time_major),
                          dimension_of(input_of(call, LSTM_OUTPUT_STATE), 1));
    return (struct requests){.bytes = {gate, gate, gate, gate}};
}

static struct requests of_svdf(const struct call *call)
{
    const struct lite_tensor *input = input_of(call, 0);
    int64_t batch = dimension_of(input, 0), filters = dimension_of(input_of(call, 1), 0),
            rank = int_option(call, SVDF_RANK, 0);
    return (struct requests){
        .bytes = {times(WORD, batch, filters),
                  input->type == TYPE_INT8 && rank > 0 ? times(WORD, batch, filters / rank) : 0}};
}

static struct requests of_transpose_conv(const struct call *call)
{
    const struct lite_tensor *output = output_of(call, 0), *bias = input_of(call, 3);
    uint32_t type = input_of(call, 2)->type;
    if (type == TYPE_INT16)
        return (struct requests){
            .bytes = {bias->type == TYPE_INT16 ? per_element(8, bias) : 0, per_element(8, output)}};
    return (struct requests){.bytes = {type == TYPE_INT8 ? per_element(WORD, output) : 0}};
}

static struct requests of_reference(const struct call *call)
{
    const struct lite_tensor *first = input_of(call, 0), *second = input_of(call, 1),
                             *output = output_of(call, 0);
    uint64_t index = WORD * (uint64_t)first->rank;
    bool quantized = first->type == TYPE_INT8 || first->type == TYPE_INT16;
    switch (call->op->code) {
    case OP_ADD_N:
        return (struct requests){.bytes = {(call->variant == REFERENCE ? POINTER : WORD) *
                                           (uint64_t)call->op->inputs.count}};
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
        return (struct requests){.bytes = {second->type == TYPE_INT4 ? per_element(1, second) : 0}};
    case OP_MIRROR_PAD:
        return (struct requests){.bytes = {index, index}};
    case OP_MEAN:
    case OP_SUM:
        return (struct requests){
            .bytes = {quantized ? per_element(WORD, output) : 0, index, per_element(WORD, second)}};
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_REDUCE_ALL:
        return (struct requests){.bytes = {index, per_element(WORD, second)}};
    case OP_SVDF:
        return of_svdf(call);
    case OP_TRANSPOSE_CONV:
        return of_transpose_conv(call);
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        return of_lstm(call);
    default:
        if (is_custom(call->op, "ethos-u")) { /* The address and the size of each operand. */
            uint64_t operands = call->op->inputs.count + call->op->outputs.count;
            return (struct requests){.bytes = {8 * operands, WORD * operands}};
        }
        if (is_custom(call->op, "SignalRfft"))
            return (struct requests){
                .bytes = {
                    times(width_of(first), snug_tflite_custom_option(call, "fft_length"), 1)}};
        return is_custom(call->op, "TFLite_Detection_PostProcess")
                   ? of_detection(call)
                   : (struct requests){.bytes = {0}};
    }
}

/* Whether the kernel unpacks that input, if it is compressed, into scratch of its whole size. */
static bool decompresses(const struct lite_op *op, size_t input)
{
    switch (op->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D:
    case OP_FULLY_CONNECTED:
        return input == 1 || input == 2;
    case OP_TRANSPOSE_CONV:
        return input == 1 || input == 3;
    case OP_ASSIGN_VARIABLE:
        return input == 1;
    default:
        return op->code == OP_CONCATENATION;
    }
}

static struct requests requests_of(const struct call *call)
{
    struct requests requests = of_reference(call);
    if (snug_cmsis_nn_runs(call))
        snug_cmsis_nn_scratch(call, &requests);
    if (snug_esp_nn_runs(call))
        snug_esp_nn_scratch(call, &requests);
    return requests;
}

static uint64_t aligned_size(uint64_t bytes)
{
    return round_up(MIN(bytes, UINT32_MAX), ARENA_ALIGNMENT);
}

uint64_t snug_tflite_scratch_bytes(const struct call *call)
{
    struct requests requests = requests_of(call);
    uint64_t sum = 0;
    for (size_t i = 0; i < MAX_REQUESTS; i++)
        sum += aligned_size(requests.bytes[i]);
    for (size_t i = 0; i < call->op->inputs.count; i++)
        if (input_of(call, i)->is_compressed && decompresses(call->op, i))
            sum += aligned_size(input_of(call, i)->bytes);
    return sum;
}

static snug_status add_request(struct pool *pool, request_vec *scratch, uint32_t op, uint64_t bytes,
                               uint64_t written)
{
    uint64_t room = aligned_size(bytes);
    written = aligned_size(written);
    if (bytes)
        PUSH(pool, *scratch, (struct scratch_request){op, room, MAX(written, room)});
    return SNUG_OK;
}

snug_status snug_tflite_list_scratch(struct pool *pool, const struct lite *lite,
                                     enum variant variant, bool decodes_elsewhere,
                                     request_vec *scratch, snug_error *err)
{
    struct flatbuffer file = lite->file;
    for (uint32_t op = 0; op < lite->ops.count; op++) {
        struct call call = {lite, &file, &lite->ops.at[op], variant};
        struct requests requests = requests_of(&call);
        for (size_t i = 0; i < MAX_REQUESTS; i++)
            TRY(add_request(pool, scratch, op, requests.bytes[i], i ? 0 : requests.written));
        for (size_t i = 0; !decodes_elsewhere && i < call.op->inputs.count; i++)
            if (input_of(&call, i)->is_compressed && decompresses(call.op, i))
                TRY(add_request(pool, scratch, op, input_of(&call, i)->bytes, 0));
    }
    return snug_fb_status(&file, err);
}
