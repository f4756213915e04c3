/* Changes to the graph before it is lowered. Operators keep their numbers, as far as they can. */
#include "codegen/program.h"
#include "ops/table.h"

enum {
    IMAGE_RANK = 4
};

struct preparer {
    struct pool *pool;
    const snug_graph *source;
    struct operation *operations;
    uint32_t *new_input; /* For each operator: what it reads in place of input 0, or SNUG_NONE. */
    bool *is_folded;
    uint32_t *inputs; /* Of the model. */
    uint32_t fed;     /* What the feed makes. */
    bool feeds_planes;
};

static bool has_opcode(const struct operation *operation, const char *opcode)
{
    return operation->opcode && strcmp(operation->opcode, opcode) == 0;
}

static bool is_valid_convolution(const struct operation *operation)
{
    return (has_opcode(operation, "convolution") || has_opcode(operation, "depthwise")) &&
           setting_among(operation->settings, operation->setting_count, "valid", 0) == 1;
}

static bool is_an_end(const snug_graph *graph, uint32_t tensor)
{
    FOR_EACH (const uint32_t, output, graph->regions.at[graph->tensors.at[tensor].region].outputs)
        if (*output == tensor)
            return true;
    return false;
}

static bool have_one_scale(const struct tensor *a, const struct tensor *b)
{
    return a->quantisation.count == 1 && b->quantisation.count == 1 &&
           *a->quantisation.scales == *b->quantisation.scales &&
           *a->quantisation.zero_points == *b->quantisation.zero_points;
}

/* Whether it only puts the zero point round the rows and columns of an int8 image, for convolutions
 * alone.
 */
static bool is_plain_pad(const struct preparer *it, uint32_t id)
{
    const struct op *op = &it->source->ops.at[id];
    if (!has_opcode(&it->operations[id], "pad") || op->inputs.count != 2 ||
        op->outputs.count != 1 || !op->attributes || !op->attributes->windows ||
        !is_value(it->source, op->inputs.at[0]) || !is_value(it->source, op->outputs.at[0]))
        return false;
    const struct tensor *input = &it->source->tensors.at[op->inputs.at[0]],
                        *output = &it->source->tensors.at[op->outputs.at[0]];
    const snug_window *windows = op->attributes->windows;
    if (input->rank != IMAGE_RANK || output->rank != IMAGE_RANK ||
        strcmp(input->type, "int8") != 0 || strcmp(output->type, "int8") != 0 ||
        !have_one_scale(input, output))
        return false;
    for (size_t axis = 0; axis < IMAGE_RANK; axis++)
        if (windows[axis].before < 0 || windows[axis].after < 0 || output->shape[axis] > 1 << 20 ||
            output->shape[axis] !=
                input->shape[axis] + windows[axis].before + windows[axis].after ||
            ((axis == 0 || axis == IMAGE_RANK - 1) && output->shape[axis] != input->shape[axis]))
            return false;
    FOR_EACH (const uint32_t, reader, output->readers) {
        struct ids inputs = it->source->ops.at[*reader].inputs;
        for (size_t i = 1; i < inputs.count; i++)
            if (inputs.at[i] == op->outputs.at[0])
                return false;
        if (!is_valid_convolution(&it->operations[*reader]))
            return false;
    }
    return !is_an_end(it->source, op->outputs.at[0]);
}

/* A convolution leaves out the taps that fall on padding, which add nothing. */
static snug_status fold_pad(struct preparer *it, uint32_t id, uint32_t reader)
{
    const struct op *pad = &it->source->ops.at[id];
    const snug_window *windows = pad->attributes->windows;
    struct operation *operation = &it->operations[reader];
    const struct operation_setting margins[] = {{"before_h", (double)windows[1].before},
                                                {"after_h", (double)windows[1].after},
                                                {"before_w", (double)windows[2].before},
                                                {"after_w", (double)windows[2].after}};
    struct operation_setting *settings;
    NEW(it->pool, settings, operation->setting_count + COUNT_OF(margins));
    memcpy(settings, margins, sizeof margins);
    memcpy(settings + COUNT_OF(margins), operation->settings,
           operation->setting_count * sizeof *settings);
    operation->settings = settings;
    operation->setting_count += COUNT_OF(margins);
    it->new_input[reader] = pad->inputs.at[0];
    return SNUG_OK;
}

static void fold_away(struct preparer *it, uint32_t id)
{
    it->operations[id].opcode = "nothing";
    it->is_folded[id] = true;
}

/* The operator of that opcode that alone reads the tensor, as its input 0; or SNUG_NONE. */
static uint32_t only_reader(const snug_graph *graph, const struct operation *operations,
                            uint32_t tensor, const char *opcode)
{
    if (!is_value(graph, tensor) || graph->tensors.at[tensor].readers.count != 1 ||
        is_an_end(graph, tensor))
        return SNUG_NONE;
    uint32_t id = graph->tensors.at[tensor].readers.at[0];
    const struct op *op = &graph->ops.at[id];
    for (size_t i = 1; i < op->inputs.count; i++)
        if (op->inputs.at[i] == tensor)
            return SNUG_NONE;
    return has_opcode(&operations[id], opcode) && op->outputs.count == 1 &&
                   is_value(graph, op->outputs.at[0])
               ? id
               : SNUG_NONE;
}

static uint32_t output_of(const struct preparer *it, uint32_t op)
{
    return it->source->ops.at[op].outputs.at[0];
}

static bool only_changes_shape(const struct preparer *it, uint32_t reshape)
{
    const struct op *op = &it->source->ops.at[reshape];
    if (!op->inputs.count || op->outputs.count != 1 || !is_value(it->source, op->inputs.at[0]) ||
        !is_value(it->source, op->outputs.at[0]))
        return false;
    const struct tensor *input = &it->source->tensors.at[op->inputs.at[0]],
                        *output = &it->source->tensors.at[op->outputs.at[0]];
    return elements_of(input) == elements_of(output) && strcmp(input->type, output->type) == 0 &&
           (have_one_scale(input, output) ||
            !(input->quantisation.count + output->quantisation.count));
}

/* A dense layer takes any shape, and can add up the rows of an image as they come. */
static void fold_flattening(struct preparer *it, uint32_t id)
{
    if (!has_opcode(&it->operations[id], "reshape") || it->is_folded[id] ||
        !only_changes_shape(it, id))
        return;
    uint32_t dense = only_reader(it->source, it->operations, output_of(it, id), "dense");
    if (dense == SNUG_NONE)
        return;
    it->new_input[dense] = it->source->ops.at[id].inputs.at[0];
    fold_away(it, id);
}

uint32_t snug_quantiser_of(const snug_graph *graph, const struct operation *operations,
                           uint32_t tensor)
{
    uint32_t id = only_reader(graph, operations, tensor, "quantize");
    if (id == SNUG_NONE)
        return id;
    const struct tensor *from = &graph->tensors.at[tensor],
                        *to = &graph->tensors.at[graph->ops.at[id].outputs.at[0]];
    return strcmp(from->type, "float32") == 0 && strcmp(to->type, "int8") == 0 &&
                   elements_of(from) == elements_of(to)
               ? id
               : SNUG_NONE;
}

/* The application then quantises. */
static snug_status take_inputs_quantised(struct preparer *it, snug_error *err)
{
    bool has_any = false;
    FOR_EACH_OF (uint32_t, input, it->inputs,
                 it->source->regions.at[SNUG_MAIN_REGION].inputs.count) {
        uint32_t id = snug_quantiser_of(it->source, it->operations, *input);
        if (id == SNUG_NONE)
            continue;
        *input = output_of(it, id);
        fold_away(it, id);
        has_any = true;
    }
    return has_any ? SNUG_OK
                   : BAD_INPUT(err, "it has no float input that is only quantised to int8");
}

/* Whether the transpose moves the channels from first to last. */
static bool interleaves_planes(const struct preparer *it, uint32_t transpose)
{
    static const uint32_t TO_LAST[IMAGE_RANK] = {0, 2, 3, 1};
    const struct op *op = &it->source->ops.at[transpose];
    const struct tensor *input = &it->source->tensors.at[op->inputs.at[0]];
    const struct operation *operation = &it->operations[transpose];
    return input->rank == IMAGE_RANK && input->shape[0] == 1 &&
           (op->attributes ? memcmp(op->attributes->permutation, TO_LAST, sizeof TO_LAST) == 0
                           : setting_among(operation->settings, operation->setting_count,
                                           "interleaves_planes", 0) > 0);
}

/* The feed can do the work of an operator that gives input 0 its rows. */
static snug_status shape_feed(struct preparer *it, snug_error *err)
{
    if (!it->source->regions.at[SNUG_MAIN_REGION].inputs.count ||
        !in_arena(it->source, *it->inputs))
        return BAD_INPUT(err, "it has no input to feed by rows");
    uint32_t transpose = only_reader(it->source, it->operations, *it->inputs, "transpose");
    uint32_t reshape = only_reader(it->source, it->operations, *it->inputs, "reshape");
    if (transpose == SNUG_NONE)
        transpose = only_reader(it->source, it->operations, *it->inputs, "walk");
    it->feeds_planes = transpose != SNUG_NONE && interleaves_planes(it, transpose);
    uint32_t shaper = it->feeds_planes                                          ? transpose
                      : reshape != SNUG_NONE && only_changes_shape(it, reshape) ? reshape
                                                                                : SNUG_NONE;
    it->fed = shaper == SNUG_NONE ? *it->inputs : output_of(it, shaper);
    if (shaper != SNUG_NONE)
        fold_away(it, shaper);
    return SNUG_OK;
}

/* `shift` is by how much the numbers of its region's operators have grown. */
static snug_status copy_op(struct preparer *it, uint32_t id, uint32_t shift, snug_graph *graph,
                           snug_error *err)
{
    snug_op_spec spec = snug_spec_of_op(&it->source->ops.at[id]);
    uint32_t *after, *inputs;
    NEW(it->pool, after, spec.after_count);
    for (size_t i = 0; i < spec.after_count; i++)
        after[i] = spec.after[i] + shift;
    spec.after = after;
    spec.sharing_count = 0; /* Those were facts of other kernels. */
    spec.attributes = NULL, spec.axes = NULL;
    if (it->is_folded[id])
        spec.input_count = spec.output_count = 0;
    if (it->new_input[id] != SNUG_NONE) {
        NEED(spec.inputs = inputs =
                 snug_copy(it->pool, spec.inputs, spec.input_count * sizeof *inputs));
        inputs[0] = it->new_input[id];
    }
    return snug_graph_add_op(graph, &spec, NULL, err);
}

/* Input 0 becomes the output of one more operator, and an empty tensor takes its place. */
static snug_status add_feed(struct preparer *it, snug_graph *graph, snug_error *err)
{
    const struct operation_setting settings[] = {{"given", *it->inputs},
                                                 {"planes", it->feeds_planes}};
    uint32_t end = it->source->regions.at[SNUG_MAIN_REGION].end_op;
    snug_tensor_spec empty = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec feed = SNUG_OP_SPEC_INIT;
    empty.name = "fed input", empty.type = "int8", empty.shape = &(int64_t){0}, empty.rank = 1;
    TRY(snug_add_named_tensor(it->pool, graph, empty, it->inputs, err));
    memmove(it->operations + end + 1, it->operations + end,
            (it->source->ops.count - end) * sizeof *it->operations);
    it->operations[end] = (struct operation){.opcode = "feed", .setting_count = COUNT_OF(settings)};
    NEED(it->operations[end].settings = snug_copy(it->pool, settings, sizeof settings));
    feed.name = feed.type = "feed", feed.outputs = &it->fed, feed.output_count = 1;
    return snug_graph_add_op(graph, &feed, NULL, err);
}

static snug_status find_changes(struct preparer *it, const snug_compiling *how, snug_error *err)
{
    const snug_graph *source = it->source;
    if (how->takes_int8_inputs)
        TRY(take_inputs_quantised(it, err));
    if (how->feeds_rows)
        TRY(shape_feed(it, err));
    for (uint32_t id = 0; id < source->ops.count; id++) {
        fold_flattening(it, id);
        if (!is_plain_pad(it, id))
            continue;
        FOR_EACH (const uint32_t, reader, source->tensors.at[output_of(it, id)].readers)
            TRY(fold_pad(it, id, *reader));
        fold_away(it, id);
    }
    return SNUG_OK;
}

snug_status snug_prepare_graph(struct pool *pool, const snug_graph *source,
                               struct operation *operations, const snug_compiling *how,
                               snug_graph **graph, snug_error *err)
{
    const struct region *main = &source->regions.at[SNUG_MAIN_REGION];
    struct preparer it = {.pool = pool, .source = source, .operations = operations};
    NEW(pool, it.is_folded, source->ops.count);
    NEW(pool, it.new_input, source->ops.count);
    NEW(pool, it.inputs, main->inputs.count);
    memset(it.new_input, 0xff, source->ops.count * sizeof *it.new_input);
    for (size_t i = 0; i < main->inputs.count; i++)
        it.inputs[i] = main->inputs.at[i];
    TRY(find_changes(&it, how, err));
    TRY(snug_graph_create(&pool->allocator, graph, err));
    TRY(snug_copy_all_but_ops(source, *graph, err));
    for (uint32_t id = 0; id < main->end_op; id++)
        TRY(copy_op(&it, id, 0, *graph, err));
    if (how->feeds_rows)
        TRY(add_feed(&it, *graph, err));
    TRY(snug_graph_set_ends(*graph, SNUG_MAIN_REGION, it.inputs, main->inputs.count,
                            main->outputs.at, main->outputs.count, err));
    for (uint32_t id = main->end_op; id < source->ops.count; id++)
        TRY(copy_op(&it, id, how->feeds_rows, *graph, err));
    return snug_graph_finish(*graph, err);
}
