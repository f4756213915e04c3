/* Changes to the graph before it is lowered. Operators keep their numbers, as far as they can. */
#include "codegen/program.h"

enum {
    IMAGE_RANK = 4
};

struct preparer {
    struct pool *pool;
    const snug_graph *source;
    struct operation *operations;
    uint32_t *unpadded; /* For each operator: the tensor that it reads in place of a pad's, or
                           SNUG_NONE. */
    bool *is_folded;
};

static bool has_verb(const struct operation *operation, const char *verb)
{
    return operation->verb && strcmp(operation->verb, verb) == 0;
}

static bool is_valid_convolution(const struct operation *operation)
{
    if (!has_verb(operation, "convolution") && !has_verb(operation, "depthwise"))
        return false;
    FOR_EACH_OF (const struct operation_setting, setting, operation->settings,
                 operation->setting_count)
        if (strcmp(setting->name, "valid") == 0)
            return setting->value == 1;
    return false;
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
    if (!has_verb(&it->operations[id], "pad") || op->inputs.count != 2 || op->outputs.count != 1 ||
        !op->attributes || !op->attributes->windows || !is_value(it->source, op->inputs.at[0]) ||
        !is_value(it->source, op->outputs.at[0]))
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
    it->unpadded[reader] = pad->inputs.at[0];
    return SNUG_OK;
}

static void fold_away(struct preparer *it, uint32_t id)
{
    it->operations[id].verb = "nothing";
    it->is_folded[id] = true;
}

/* The operator that alone reads input 0, and moves its channels from first to last; or SNUG_NONE.
 */
static uint32_t find_turn_of_input(const struct preparer *it)
{
    static const uint32_t TO_LAST[IMAGE_RANK] = {0, 2, 3, 1};
    struct ids inputs = it->source->regions.at[SNUG_MAIN_REGION].inputs;
    if (!inputs.count || !is_value(it->source, inputs.at[0]) || is_an_end(it->source, inputs.at[0]))
        return SNUG_NONE;
    const struct tensor *input = &it->source->tensors.at[inputs.at[0]];
    const struct op *op =
        input->readers.count == 1 ? &it->source->ops.at[input->readers.at[0]] : NULL;
    if (!op || input->rank != IMAGE_RANK || input->shape[0] != 1 || op->kind != KIND_TRANSPOSE ||
        !op->attributes || op->inputs.at[0] != inputs.at[0] ||
        memcmp(op->attributes->permutation, TO_LAST, sizeof TO_LAST) != 0)
        return SNUG_NONE;
    return input->readers.at[0];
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
    if (it->unpadded[id] != SNUG_NONE) {
        NEED(spec.inputs = inputs =
                 snug_copy(it->pool, spec.inputs, spec.input_count * sizeof *inputs));
        inputs[0] = it->unpadded[id];
    }
    return snug_graph_add_op(graph, &spec, NULL, err);
}

/* Input 0 becomes the output of one more operator, and an empty tensor takes its place. If
 * `turner` is an operator, the feed does its work too. */
static snug_status add_feed(struct preparer *it, uint32_t turner, snug_graph *graph,
                            snug_error *err)
{
    const struct region *main = &it->source->regions.at[SNUG_MAIN_REGION];
    snug_tensor_spec empty = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec feed = SNUG_OP_SPEC_INIT;
    uint32_t *inputs;
    if (!main->inputs.count || !in_arena(it->source, main->inputs.at[0]))
        return BAD_INPUT(err, "it has no input to feed by rows");
    NEED(inputs = snug_copy(it->pool, main->inputs.at, main->inputs.count * sizeof *inputs));
    empty.name = "fed input", empty.type = "int8", empty.shape = &(int64_t){0}, empty.rank = 1;
    TRY(snug_add_named_tensor(it->pool, graph, empty, inputs, err));
    TRY(snug_graph_set_ends(graph, SNUG_MAIN_REGION, inputs, main->inputs.count, main->outputs.at,
                            main->outputs.count, err));
    memmove(it->operations + main->end_op + 1, it->operations + main->end_op,
            (it->source->ops.count - main->end_op) * sizeof *it->operations);
    struct operation_setting given = {"given", main->inputs.at[0]};
    it->operations[main->end_op] = (struct operation){.verb = "feed", .setting_count = 1};
    NEED(it->operations[main->end_op].settings = snug_copy(it->pool, &given, sizeof given));
    feed.name = feed.type = "feed", feed.output_count = 1;
    feed.outputs = turner == SNUG_NONE ? main->inputs.at : it->source->ops.at[turner].outputs.at;
    return snug_graph_add_op(graph, &feed, NULL, err);
}

snug_status snug_prepare_graph(struct pool *pool, const snug_graph *source,
                               struct operation *operations, bool feeds_rows, snug_graph **graph,
                               snug_error *err)
{
    struct preparer it = {.pool = pool, .source = source, .operations = operations};
    uint32_t end = source->regions.at[SNUG_MAIN_REGION].end_op;
    NEW(pool, it.is_folded, source->ops.count);
    NEW(pool, it.unpadded, source->ops.count);
    memset(it.unpadded, 0xff, source->ops.count * sizeof *it.unpadded);
    for (uint32_t id = 0; id < source->ops.count; id++) {
        if (!is_plain_pad(&it, id))
            continue;
        FOR_EACH (const uint32_t, reader,
                  source->tensors.at[source->ops.at[id].outputs.at[0]].readers)
            TRY(fold_pad(&it, id, *reader));
        fold_away(&it, id);
    }
    uint32_t turner = feeds_rows ? find_turn_of_input(&it) : SNUG_NONE;
    if (turner != SNUG_NONE)
        fold_away(&it, turner);
    TRY(snug_graph_create(&pool->allocator, graph, err));
    TRY(snug_copy_all_but_ops(source, *graph, err));
    for (uint32_t id = 0; id < end; id++)
        TRY(copy_op(&it, id, 0, *graph, err));
    if (feeds_rows)
        TRY(add_feed(&it, turner, *graph, err));
    for (uint32_t id = end; id < source->ops.count; id++)
        TRY(copy_op(&it, id, feeds_rows, *graph, err));
    return snug_graph_finish(*graph, err);
}
