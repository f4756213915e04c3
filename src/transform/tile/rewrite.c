/* Turns a tiled program into a graph. The old tensors keep their ids, and the pieces follow. */
#include "transform/tile/tile.h"

struct rewriter {
    struct pool *pool;
    const snug_graph *old;
    const struct tiled_program *program;
    snug_graph *graph;
    uint32_t *last_of; /* For each old operator: the last new one that does its work. */
    id_vec after, scratch;
    VEC(snug_sharing) sharing;
    snug_error *err;
};

void snug_windows_of_node(const snug_graph *graph, const struct tiled_program *program,
                          const struct tile_node *node, snug_window *windows)
{
    const struct op *op = &graph->ops.at[node->op];
    const snug_window *whole = node->kind == NODE_PART ? op->attributes->windows : NULL;
    struct box from = box_in(graph, program, program->inputs.at[node->first_input]),
               to = box_in(graph, program, node->output);
    for (int axis = 0; axis < (int)graph->tensors.at[tensor_of(program, node->output)].rank;
         axis++) {
        snug_window window = whole ? whole[axis] : (snug_window){1, 1, 1, 0, 0};
        int64_t first = to.low[axis] * window.stride - window.before;
        int64_t end = first + (box_extent(&to, axis) - 1) * window.stride +
                      (window.size - 1) * window.dilation + 1;
        if (!whole || axis != snug_channel_axis(op)) {
            window.before = from.low[axis] - first;
            window.after = whole ? MAX(end - from.high[axis], 0) : end - from.high[axis];
        }
        windows[axis] = window;
    }
}

const char *snug_name_of_node(struct pool *pool, size_t node)
{
    return snug_format(pool, "tile_%zu", node);
}

static snug_status add_piece(struct rewriter *rewriter, size_t index)
{
    const struct tile_piece *piece = &rewriter->program->pieces.at[index];
    snug_tensor_spec spec = snug_spec_of_tensor(&rewriter->old->tensors.at[piece->tensor]);
    snug_quantisation *scales = &spec.quantisation;
    int64_t shape[BOX_AXES];
    for (int axis = 0; axis < BOX_AXES; axis++)
        shape[axis] = box_extent(&piece->box, axis);
    spec.shape = shape;
    spec.bytes =
        box_elements(&piece->box) * snug_element_bytes(&rewriter->old->tensors.at[piece->tensor]);
    spec.data = (snug_data){0};
    if (scales->count > 1) {
        int32_t first = piece->box.low[scales->axis];
        bool is_inside = first >= 0 && (size_t)piece->box.high[scales->axis] <= scales->count;
        *scales = is_inside
                      ? (snug_quantisation){scales->scales + first, scales->zero_points + first,
                                            (size_t)shape[scales->axis], scales->axis}
                      : (snug_quantisation){0};
    }
    NEED(spec.name = snug_format(rewriter->pool, "%.200s/%zu", spec.name, index));
    return snug_add_named_tensor(rewriter->pool, rewriter->graph, spec, NULL, rewriter->err);
}

static snug_status list_after(struct rewriter *rewriter, const struct op *op, snug_op_spec *spec)
{
    rewriter->after.count = 0;
    FOR_EACH (const uint32_t, earlier, op->after)
        PUSH(rewriter->pool, rewriter->after, rewriter->last_of[*earlier]);
    spec->after = rewriter->after.at;
    spec->after_count = rewriter->after.count;
    return SNUG_OK;
}

static snug_status add_whole(struct rewriter *rewriter, uint32_t id)
{
    const struct op *op = &rewriter->old->ops.at[id];
    snug_op_spec spec = snug_spec_of_op(op);
    TRY(list_after(rewriter, op, &spec));
    return snug_copy_op(op, &spec, rewriter->graph, rewriter->err);
}

/* In bytes; SNUG_UNSET unless the part is one run of the whole's bytes. */
static uint64_t offset_within(const struct box *part, const struct box *whole, uint64_t width)
{
    uint64_t start, step;
    return box_find_run(part, whole, &start, &step) ? start * width : SNUG_UNSET;
}

/* A part may overwrite what the whole operator may. Partial overlap is left out, as only the kernel
 * knows a part's safe distance. */
static snug_status list_sharing(struct rewriter *rewriter, const struct tile_node *node,
                                const uint32_t *inputs)
{
    const struct tiled_program *program = rewriter->program;
    const struct op *op = &rewriter->old->ops.at[node->op];
    const struct tensor *tensors = rewriter->graph->tensors.at;
    struct box written = box_in(rewriter->old, program, node->output);
    rewriter->sharing.count = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        if (!is_value(rewriter->graph, inputs[i]))
            continue;
        struct box read = box_in(rewriter->old, program, inputs[i]);
        uint64_t width = snug_element_bytes(&tensors[inputs[i]]);
        uint64_t offset = node->kind == NODE_SLICE  ? offset_within(&written, &read, width)
                          : node->kind == NODE_JOIN ? offset_within(&read, &written, width)
                                                    : SNUG_UNSET;
        if (node->kind == NODE_PART && op->kind == KIND_RESHAPE && op->sharing_count &&
            op->sharing->kind == SNUG_SHARING_VIEW)
            offset = 0;
        if (offset != SNUG_UNSET)
            PUSH(rewriter->pool, rewriter->sharing,
                 (snug_sharing){SNUG_SHARING_VIEW, node->output, inputs[i], false, offset});
        bool is_first_use = true;
        for (uint32_t k = 0; k < i; k++)
            is_first_use &= inputs[k] != inputs[i];
        for (size_t s = 0; node->kind == NODE_PART && is_first_use && s < op->sharing_count; s++)
            if (op->sharing[s].kind == SNUG_SHARING_OVERWRITE &&
                op->sharing[s].input == op->inputs.at[i] && boxes_equal(&read, &written) &&
                tensors[node->output].bytes <= tensors[inputs[i]].bytes)
                PUSH(rewriter->pool, rewriter->sharing,
                     (snug_sharing){SNUG_SHARING_OVERWRITE, node->output, inputs[i], false, 0});
    }
    return SNUG_OK;
}

/* A graph does not say how scratch shrinks with the work, so each part gets all of it. */
static snug_status describe_part(struct rewriter *rewriter, const struct tile_node *node,
                                 snug_op_spec *spec)
{
    const struct op *op = &rewriter->old->ops.at[node->op];
    struct box part = box_in(rewriter->old, rewriter->program, node->output),
               whole = snug_whole_box(&rewriter->old->tensors.at[op->outputs.at[0]]);
    double share = (double)box_elements(&part) / (double)box_elements(&whole);
    *spec = snug_spec_of_op(op);
    spec->flops *= share;
    spec->transcendentals *= share;
    spec->axes = NULL;
    rewriter->scratch.count = 0;
    FOR_EACH (const uint32_t, old, op->scratch) {
        uint32_t id;
        TRY(snug_add_named_tensor(rewriter->pool, rewriter->graph,
                                  snug_spec_of_tensor(&rewriter->old->tensors.at[*old]), &id,
                                  rewriter->err));
        PUSH(rewriter->pool, rewriter->scratch, id);
    }
    spec->scratch = rewriter->scratch.at;
    return list_after(rewriter, op, spec);
}

static snug_status add_node(struct rewriter *rewriter, size_t index)
{
    static const enum kind KINDS[NODE_KINDS] = {
        [NODE_SLICE] = KIND_SLICE, [NODE_PAD] = KIND_PAD, [NODE_JOIN] = KIND_JOIN};
    const struct tile_node *node = &rewriter->program->nodes.at[index];
    const struct op *op = &rewriter->old->ops.at[node->op];
    const uint32_t *inputs = &rewriter->program->inputs.at[node->first_input];
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    snug_attributes attributes = SNUG_ATTRIBUTES_INIT;
    snug_window windows[BOX_AXES];
    if (node->kind == NODE_PART) {
        TRY(describe_part(rewriter, node, &spec));
        attributes = *op->attributes;
        attributes.pads_itself &= !node->drops_padding;
        if (attributes.groups > 1)
            attributes.groups =
                MIN(attributes.groups,
                    (uint64_t)rewriter->graph->tensors.at[node->output].shape[attributes.axis]);
    } else {
        spec.type = spec.kind = snug_kinds[KINDS[node->kind]].name;
        attributes.axis = (uint32_t)node->axis;
    }
    if (attributes.windows || node->kind == NODE_SLICE || node->kind == NODE_PAD) {
        snug_windows_of_node(rewriter->old, rewriter->program, node, windows);
        attributes.windows = windows;
    }
    TRY(list_sharing(rewriter, node, inputs));
    NEED(spec.name = snug_name_of_node(rewriter->pool, index));
    spec.attributes = &attributes;
    spec.inputs = inputs, spec.input_count = node->input_count;
    spec.outputs = &node->output, spec.output_count = 1;
    spec.sharing = rewriter->sharing.at, spec.sharing_count = rewriter->sharing.count;
    return snug_graph_add_op(rewriter->graph, &spec, NULL, rewriter->err);
}

/* The nodes come first, and then the operators that have no step or lie in other regions. */
static snug_status number_ops(struct rewriter *rewriter, id_vec *others)
{
    const struct tiled_program *program = rewriter->program;
    const snug_graph *old = rewriter->old;
    uint16_t *tied;
    NEW(rewriter->pool, rewriter->last_of, old->ops.count);
    NEW(&rewriter->graph->pool, tied, program->nodes.count + old->ops.count);
    memset(tied, 0xff, (program->nodes.count + old->ops.count) * sizeof *tied);
    rewriter->graph->tied = tied;
    for (uint32_t n = 0; n < program->nodes.count; n++) {
        tied[n] = program->nodes.at[n].tied;
        if (program->nodes.at[n].kind == NODE_WHOLE || program->nodes.at[n].kind == NODE_PART)
            rewriter->last_of[program->nodes.at[n].op] = n;
    }
    for (uint32_t id = 0; id < old->ops.count; id++) {
        if (old->ops.at[id].folded || old->ops.at[id].region != SNUG_MAIN_REGION) {
            rewriter->last_of[id] = (uint32_t)(program->nodes.count + others->count);
            PUSH(rewriter->pool, *others, id);
        }
    }
    return SNUG_OK;
}

snug_status snug_graph_of_program(struct pool *pool, const snug_graph *old,
                                  const struct tiled_program *program, snug_graph **graph,
                                  snug_error *err)
{
    TRY(snug_graph_create(&pool->allocator, graph, err));
    struct rewriter rewriter = {
        .pool = pool, .old = old, .program = program, .graph = *graph, .err = err};
    id_vec others = {0};
    TRY(snug_copy_all_but_ops(old, *graph, err));
    TRY(number_ops(&rewriter, &others));
    for (size_t p = 0; p < program->pieces.count; p++)
        TRY(add_piece(&rewriter, p));
    for (size_t n = 0; n < program->nodes.count; n++)
        TRY(program->nodes.at[n].kind == NODE_WHOLE ? add_whole(&rewriter, program->nodes.at[n].op)
                                                    : add_node(&rewriter, n));
    FOR_EACH (const uint32_t, id, others)
        TRY(add_whole(&rewriter, *id));
    return snug_graph_finish(*graph, err);
}
