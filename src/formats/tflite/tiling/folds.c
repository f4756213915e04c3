/* Operators that can do their neighbours' work, with the same bits:
 *
 *     PAD -> convolution                                       a convolution that pads by SAME
 *     SPACE_TO_BATCH_ND -> convolution -> BATCH_TO_SPACE_ND    a dilated convolution
 *     reshape -> reshape back -> any operator                  that operator
 *
 * A folded convolution adds the same products in the same order, but for those with the padding's
 * zeros. */
#include "formats/tflite/tiling/tiling.h"

struct fold_finder {
    const struct lite *lite;
    const snug_graph *graph;
    struct cost_model *cost_model;
    struct flatbuffer file;
    uint32_t *writers, *reads; /* For each tensor. */
};

/* What the neighbours add to the convolution's windows, for each axis. */
struct window_change {
    int64_t before[BOX_AXES], dilation[BOX_AXES];
    bool pads_with_zeros; /* The values in their padding stand for zero. */
};

static struct call call_of(struct fold_finder *finder, uint32_t id)
{
    return (struct call){finder->lite, &finder->file, &finder->lite->ops.at[id], REFERENCE};
}

/* The producer of this operator's first input, if nothing else reads that. Else SNUG_NONE. */
static uint32_t sole_producer_of(const struct fold_finder *finder, uint32_t id)
{
    struct ids inputs = finder->lite->ops.at[id].inputs;
    return inputs.count && inputs.at[0] != SNUG_NONE && finder->reads[inputs.at[0]] == 1
               ? finder->writers[inputs.at[0]]
               : SNUG_NONE;
}

static bool has_code(const struct fold_finder *finder, uint32_t id, uint32_t code)
{
    return id != SNUG_NONE && finder->lite->ops.at[id].code == code;
}

static bool is_convolution(const struct fold_finder *finder, uint32_t id)
{
    return (has_code(finder, id, OP_CONV_2D) || has_code(finder, id, OP_DEPTHWISE_CONV_2D)) &&
           !finder->cost_model->access_maps[id].why_whole;
}

static int64_t zero_point_of(const struct tensor *tensor)
{
    return tensor->quantisation.count ? tensor->quantisation.zero_points[0] : 0;
}

/* Whether its input and output have the same type and quantisation. */
static bool keeps_scale(struct fold_finder *finder, uint32_t id)
{
    struct call call = call_of(finder, id);
    if (finder->cost_model->access_maps[id].why_whole || input_of(&call, 0)->has_data ||
        input_of(&call, 0)->type != output_of(&call, 0)->type)
        return false;
    const struct tensor *from = &finder->graph->tensors.at[call.op->inputs.at[0]],
                        *to = &finder->graph->tensors.at[call.op->outputs.at[0]];
    size_t count = from->quantisation.count;
    return count == to->quantisation.count && count <= 1 &&
           zero_point_of(from) == zero_point_of(to) &&
           (!count || from->quantisation.scales[0] == to->quantisation.scales[0]);
}

static bool only_moves_pixels(struct fold_finder *finder, uint32_t id)
{
    struct call call = call_of(finder, id);
    const struct lite_tensor *input = input_of(&call, 0), *output = output_of(&call, 0);
    return keeps_scale(finder, id) && input->rank == 4 && output->rank == 4 &&
           input->shape[CHANNELS] == output->shape[CHANNELS];
}

static bool read_pad(struct fold_finder *finder, uint32_t id, struct window_change *change)
{
    struct call call = call_of(finder, id);
    const struct op *op = &finder->graph->ops.at[id];
    if (!only_moves_pixels(finder, id))
        return false;
    const struct lite_tensor *value = input_of(&call, 2);
    size_t width = (size_t)width_of(output_of(&call, 0));
    uint8_t zero[sizeof(int64_t)];
    store_little(zero, width,
                 (uint64_t)zero_point_of(&finder->graph->tensors.at[op->outputs.at[0]]));
    change->pads_with_zeros =
        !value->bytes || (value->data.count == width && !value->is_compressed &&
                          memcmp(call.file->bytes.at + value->data.at, zero, width) == 0);
    for (int axis = 0; axis < BOX_AXES; axis++) {
        change->before[axis] = op->attributes->windows[axis].before;
        change->dilation[axis] = 1;
    }
    return input_of(&call, 0)->shape[0] == output_of(&call, 0)->shape[0];
}

/* TFLite Micro's SPACE_TO_BATCH_ND never sets its pad value, so that is 0 in a fresh arena. */
static bool read_dilation(struct fold_finder *finder, uint32_t first, uint32_t convolution,
                          uint32_t last, struct window_change *change)
{
    const struct op *op = &finder->graph->ops.at[convolution];
    const struct access_map *maps = finder->cost_model->access_maps;
    if (!only_moves_pixels(finder, first) || !only_moves_pixels(finder, last))
        return false;
    for (int axis = ROWS; axis <= COLUMNS; axis++) {
        const snug_window *window = &op->attributes->windows[axis];
        const struct axis_map *blocks = &maps[first].axis_maps[0][axis];
        if (blocks->stride != maps[last].axis_maps[0][axis].repeats || window->stride > 1 ||
            window->before || window->after)
            return false;
        change->before[axis] = blocks->padding;
        change->dilation[axis] = window->size > 1 ? blocks->stride : 1;
    }
    change->pads_with_zeros = !zero_point_of(&finder->graph->tensors.at[op->inputs.at[0]]);
    return true;
}

/* False unless the kernel, told SAME or VALID, would work out these very windows. */
static bool change_windows(const struct window_change *change, const int64_t *inputs,
                           const int64_t *outputs, snug_window *windows, bool *pads)
{
    bool is_same = true, is_valid = true;
    for (int axis = ROWS; axis <= COLUMNS; axis++) {
        snug_window *window = &windows[axis];
        window->before += change->before[axis];
        window->dilation *= change->dilation[axis];
        if (window->dilation > INT16_MAX)
            return false;
        int64_t span = (window->size - 1) * window->dilation + 1;
        int64_t padding = (outputs[axis] - 1) * window->stride + span - inputs[axis];
        window->after = MAX(padding, 0) - window->before;
        is_same &= outputs[axis] == (inputs[axis] + window->stride - 1) / window->stride &&
                   window->before == MAX(padding, 0) / 2;
        is_valid &= !window->before && padding <= 0 && -padding < window->stride;
    }
    *pads = !is_valid;
    return is_valid || (is_same && change->pads_with_zeros);
}

/* The fold is `source`, with the input of `first` and the output of `last`. */
static snug_status start_fold(struct fold_finder *finder, uint32_t first, uint32_t source,
                              uint32_t last, struct fold **fold)
{
    struct pool *pool = finder->cost_model->pool;
    const struct op *ops = finder->graph->ops.at;
    uint32_t *inputs =
        snug_copy(pool, ops[source].inputs.at, ops[source].inputs.count * sizeof *inputs);
    NEED(inputs);
    NEW(pool, *fold, 1);
    **fold = (struct fold){.source = source,
                           .first_output = ops[first].outputs.at[0],
                           .last_skipped = ops[last].inputs.at[0],
                           .op = ops[source],
                           .access_map = finder->cost_model->access_maps[source]};
    inputs[0] = ops[first].inputs.at[0];
    (*fold)->op.inputs.at = inputs;
    (*fold)->op.outputs = ops[last].outputs;
    return SNUG_OK;
}

static snug_status add_fold(struct fold_finder *finder, uint32_t first, uint32_t convolution,
                            uint32_t last, const struct window_change *change)
{
    struct cost_model *cost_model = finder->cost_model;
    const snug_graph *graph = finder->graph;
    const struct op *old = &graph->ops.at[convolution];
    struct call call = call_of(finder, convolution);
    uint32_t input = graph->ops.at[first].inputs.at[0], output = graph->ops.at[last].outputs.at[0];
    snug_attributes attributes = *old->attributes;
    snug_window windows[BOX_AXES];
    struct layer layer;
    memcpy(windows, attributes.windows, sizeof windows);
    if (!change_windows(change, graph->tensors.at[input].shape, graph->tensors.at[output].shape,
                        windows, &attributes.pads_itself) ||
        (attributes.pads_itself && !snug_tflite_has_finite_weights(&call)) ||
        !snug_tflite_layer(&call, &layer) || snug_cmsis_nn_spoils_one_row(call, layer))
        return SNUG_OK;
    struct fold *fold;
    TRY(start_fold(finder, first, convolution, last, &fold));
    fold->has_new_windows = true;
    NEED(attributes.windows = snug_copy(cost_model->pool, windows, sizeof windows));
    NEED(fold->op.attributes = snug_copy(cost_model->pool, &attributes, sizeof attributes));
    TRY(snug_map_access(cost_model->pool, graph, &fold->op, &fold->access_map));
    fold->access_map.axes &= cost_model->access_maps[convolution].axes;
    if (!fold->access_map.why_whole && !finder->file.trouble)
        cost_model->folds[last] = fold;
    return SNUG_OK;
}

static bool is_reshape(struct fold_finder *finder, uint32_t id)
{
    return id != SNUG_NONE && finder->graph->ops.at[id].kind == KIND_RESHAPE &&
           keeps_scale(finder, id);
}

/* Keras drops an axis after each Conv1D and adds it again, which would add two operators to each
 * tile. */
static snug_status skip_reshapes(struct fold_finder *finder, uint32_t second, uint32_t reader)
{
    uint32_t first = sole_producer_of(finder, second);
    struct fold *fold;
    if (!is_reshape(finder, first) || finder->cost_model->access_maps[reader].why_whole)
        return SNUG_OK;
    struct call from = call_of(finder, first), to = call_of(finder, second);
    const struct lite_tensor *before = input_of(&from, 0), *after = output_of(&to, 0);
    if (before->is_decoded || before->rank != after->rank ||
        before->open_axes != after->open_axes ||
        memcmp(before->shape, after->shape, after->rank * sizeof *after->shape) != 0)
        return SNUG_OK;
    TRY(start_fold(finder, first, reader, reader, &fold));
    finder->cost_model->folds[reader] = fold;
    return SNUG_OK;
}

static snug_status find_fold(struct fold_finder *finder, uint32_t last)
{
    uint32_t producer = sole_producer_of(finder, last);
    struct window_change change = {0};
    if (is_reshape(finder, producer))
        return skip_reshapes(finder, producer, last);
    if (is_convolution(finder, last) &&
        (has_code(finder, producer, OP_PAD) || has_code(finder, producer, OP_PADV2)))
        return read_pad(finder, producer, &change) ? add_fold(finder, producer, last, last, &change)
                                                   : SNUG_OK;
    if (!has_code(finder, last, OP_BATCH_TO_SPACE_ND) || !is_convolution(finder, producer))
        return SNUG_OK;
    uint32_t first = sole_producer_of(finder, producer);
    return has_code(finder, first, OP_SPACE_TO_BATCH_ND) &&
                   read_dilation(finder, first, producer, last, &change)
               ? add_fold(finder, first, producer, last, &change)
               : SNUG_OK;
}

static void count_reads(struct fold_finder *finder, struct ids tensors)
{
    FOR_EACH (const uint32_t, tensor, tensors)
        if (*tensor != SNUG_NONE)
            finder->reads[*tensor]++;
}

snug_status snug_tflite_find_folds(const snug_model *model, struct cost_model *cost_model)
{
    const struct lite *lite = model->details;
    struct fold_finder finder = {
        .lite = lite, .graph = model->graph, .cost_model = cost_model, .file = lite->file};
    uint32_t end = lite->subgraphs.at[0].end_op;
    NEW(cost_model->pool, cost_model->folds, lite->ops.count);
    NEW(cost_model->pool, finder.writers, lite->tensors.count);
    NEW(cost_model->pool, finder.reads, lite->tensors.count);
    for (size_t t = 0; t < lite->tensors.count; t++)
        finder.writers[t] = SNUG_NONE;
    count_reads(&finder, lite->subgraphs.at[0].outputs);
    for (uint32_t id = 0; id < end; id++) {
        const struct lite_op *op = &lite->ops.at[id];
        count_reads(&finder, op->inputs);
        if (op->outputs.count == 1 && op->outputs.at[0] != SNUG_NONE)
            finder.writers[op->outputs.at[0]] = id;
    }
    for (uint32_t id = 0; id < end; id++)
        TRY(find_fold(&finder, id));
    return SNUG_OK;
}
