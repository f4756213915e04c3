/* Turns a network into a graph and its operations. */
#include "base/sort.h"
#include "codegen/network/network.h"

static snug_status narrowed(struct pool *pool, const struct net_value *value,
                            const union word *words, snug_data *data)
{
    uint8_t *bytes;
    *data = (snug_data){words, (uint64_t)value->elements * snug_element_width(value->type), 0};
    if (!words || snug_element_width(value->type) > 1)
        return SNUG_OK;
    NEW(pool, bytes, (size_t)value->elements);
    for (int32_t i = 0; i < value->elements; i++)
        bytes[i] = (uint8_t)words[i].integer;
    data->at = bytes;
    return SNUG_OK;
}

static snug_status add_tensor(struct network *net, snug_graph *graph, struct net_value *value)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    int64_t shape[MAX_VALUE_RANK], *zero_points;
    const char *name = value->name ? value->name : value->maker ? value->maker->name : NULL;
    if (value->tensor != SNUG_NONE)
        return SNUG_OK;
    name = name && *name ? name : "constant";
    NEED(spec.name = snug_copy_name(net->pool, name, strlen(name)));
    for (int32_t axis = 0; axis < value->shape.rank; axis++)
        shape[axis] = value->shape.at[axis];
    spec.shape = shape, spec.rank = (size_t)value->shape.rank;
    spec.type = snug_element_name(value->type);
    spec.bytes = (uint64_t)value->elements * snug_element_width(value->type);
    spec.storage = value->weight ? SNUG_STORAGE_WEIGHT
                   : value->data ? SNUG_STORAGE_CONSTANT
                                 : SNUG_STORAGE_VALUE;
    if (value->data)
        TRY(narrowed(net->pool, value, value->data, &spec.data));
    if (value->scale > 0) {
        size_t count = value->scales ? (size_t)value->shape.at[value->scaled_axis] : 1;
        NEW(net->pool, zero_points, count);
        *zero_points = value->zero_point;
        spec.quantisation = (snug_quantisation){value->scales ? value->scales : &value->scale,
                                                zero_points, count, (uint32_t)value->scaled_axis};
    }
    return snug_add_named_tensor(net->pool, graph, spec, &value->tensor, net->err);
}

static snug_status list_tensors(struct network *net, snug_graph *graph,
                                struct net_value *const *values, size_t count, id_vec *ids)
{
    for (size_t i = 0; i < count; i++) {
        if (values[i])
            TRY(add_tensor(net, graph, values[i]));
        PUSH(net->pool, *ids, values[i] ? values[i]->tensor : SNUG_NONE);
    }
    return SNUG_OK;
}

/* Near enough to choose what runs again, and for a target's clock. */
static double flops_of(const struct net_node *node)
{
    const struct net_value *y = node->outputs[0], *x = node->inputs.at[data_input_of(node)];
    const struct net_value *other = node->inputs.count > 1 ? node->inputs.at[1] : NULL;
    if (has_opcode_of(node, "weights_gradient"))
        other = y;
    if (has_opcode_of(node, "weights_gradient") || has_opcode_of(node, "input_gradient"))
        y = x;
    double vectors = (double)y->elements / (y->shape.rank ? y->shape.at[y->shape.rank - 1] : 1);
    if (has_opcode_of(node, "matmul"))
        return 2.0 * y->elements *
               x->shape.at[x->shape.rank - 1 - (int32_t)snug_net_setting(node, "turns_left")];
    bool has_weights = is_layer(node) || has_opcode_of(node, "recurrent") || y != node->outputs[0];
    return has_weights && other ? 2 * vectors * other->elements
                                : MAX(x ? x->elements : 0, y->elements);
}

static snug_status add_op(struct network *net, snug_graph *graph, const struct net_node *node,
                          struct operation *operation)
{
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    id_vec inputs = {0}, outputs = {0};
    TRY(list_tensors(net, graph, node->inputs.at, node->inputs.count, &inputs));
    TRY(list_tensors(net, graph, node->outputs, 1 + (node->outputs[1] != NULL), &outputs));
    const char *name = node->name && *node->name ? node->name : node->opcode;
    NEED(spec.name = snug_copy_name(net->pool, name, strlen(name)));
    spec.type = node->opcode, spec.source = node->type;
    spec.flops = flops_of(node);
    spec.inputs = inputs.at, spec.input_count = inputs.count;
    spec.outputs = outputs.at, spec.output_count = outputs.count;
    *operation = (struct operation){node->opcode, node->settings.at, node->settings.count, NULL, 0};
    return snug_graph_add_op(graph, &spec, NULL, net->err);
}

/* Each output is a tensor of its own, in the model's layout and type. */
static void place_outputs(struct network *net)
{
    for (size_t i = 0; i < net->outputs.count && is_sound(net); i++) {
        struct net_end end = net->ends.at[i];
        struct term x = net->outputs.at[i];
        net->name = end.name, net->type = "output";
        struct net_value *value =
            snug_net_place(net, x.value->is_shifted ? snug_net_unshift(net, x) : x);
        if (end.type != value->type)
            value =
                snug_net_give(net, NODE(net, "cast", value), snug_net_value(net, end.type, x.shape))
                    .value;
        if (value->name || !value->maker)
            value = snug_net_give(net, NODE(net, "reshape", value),
                                  snug_net_value_like(net, value, x.shape))
                        .value;
        value->name = end.name;
        net->outputs.at[i] = snug_net_whole(value);
    }
}

/* A weight that is only ever read through one copy is stored as that copy instead. */
static void lay_out_weights(struct network *net)
{
    for (size_t i = 0; i < net->nodes.count && is_sound(net); i++) {
        struct net_node *node = net->nodes.at[i];
        struct net_value *old = node->view.value, *copy = node->outputs[0];
        if (!old || !old->weight || old->readers != 1 || !snug_net_is_dense(node->view) ||
            copy->name)
            continue;
        struct net_weight *weight = old->weight;
        struct term back = snug_net_transpose(snug_net_whole(copy), snug_net_order(node->view));
        if (weight->is_turned) { /* Both turns must make one view. */
            struct extents first = snug_net_order(weight->as_given);
            back = snug_net_reshape(net, back, snug_net_transpose(weight->as_given, first).shape);
            if (back.value != copy)
                continue;
            back = snug_net_untranspose(back, first);
        }
        weight->as_given = back;
        weight->is_turned = true;
        copy->weight = weight, copy->name = old->name, copy->maker = NULL;
        node->outputs[0] = NULL;
        FOR_EACH (struct net_value *, listed, net->weights)
            *listed = *listed == old ? copy : *listed;
    }
    snug_net_prune(net);
}

/* Those that start at zero need no entry, unless the user may ask for them. */
static snug_status list_weights(struct network *net, bool are_listed, struct imported *imported)
{
    FOR_EACH (struct net_value *const, value, net->weights) {
        const struct net_weight *weight = (*value)->weight;
        const struct term *view = &weight->as_given;
        struct stored_floats floats = {(*value)->name, .count = (*value)->elements,
                                       .initial = weight->initial ? &weight->initial->real : NULL,
                                       .centre = weight->centre, .range = weight->range};
        if ((*value)->tensor == SNUG_NONE || weight->is_listed != are_listed ||
            !(are_listed || weight->initial))
            continue;
        for (int32_t axis = view->shape.rank; axis-- > 0; floats.loop_count++) {
            floats.loops[floats.loop_count][0] = view->shape.at[axis];
            floats.loops[floats.loop_count][1] = view->shape.at[axis] > 1 ? view->steps[axis] : 0;
        }
        struct stored_weight stored = {
            floats, (*value)->tensor, weight->is_trained, weight->shape.rank, {0}};
        memcpy(stored.shape, weight->shape.at, sizeof stored.shape);
        PUSH(net->pool, imported->weights, stored);
        imported->listed_count += are_listed;
    }
    return SNUG_OK;
}

static snug_status emit(struct network *net, struct imported *imported)
{
    snug_graph *graph;
    id_vec inputs = {0}, outputs = {0};
    uint64_t *places;
    uint32_t *order;
    TRY(snug_graph_create(&net->pool->allocator, &imported->own_graph, net->err));
    imported->graph = graph = imported->own_graph;
    NEW(net->pool, imported->operations, net->nodes.count + 1);
    NEW(net->pool, places, net->nodes.count);
    for (size_t i = 0; i < net->nodes.count; i++)
        places[i] = net->nodes.at[i]->place;
    TRY(snug_sorted_ids(net->pool, net->nodes.count, places, &order));
    TRY(list_tensors(net, graph, net->inputs.at, net->inputs.count, &inputs));
    /* The ends come first, so that no inner tensor takes their names. */
    FOR_EACH (const struct term, output, net->outputs)
        TRY(list_tensors(net, graph, &output->value, 1, &outputs));
    for (size_t i = 0; i < net->nodes.count; i++)
        TRY(add_op(net, graph, net->nodes.at[order[i]], &imported->operations[i]));
    TRY(snug_graph_set_ends(graph, SNUG_MAIN_REGION, inputs.at, inputs.count, outputs.at,
                            outputs.count, net->err));
    TRY(list_weights(net, true, imported));
    TRY(list_weights(net, false, imported));
    imported->is_imported = true;
    if (net->training)
        imported->parts = net->training->parts, imported->rate = net->training->rate;
    imported->progress = net->progress ? net->progress->tensor : SNUG_NONE;
    return snug_graph_finish(graph, net->err);
}

snug_status snug_net_finish(struct network *net, struct imported *imported)
{
    if (!net->training)
        place_outputs(net);
    snug_net_prune(net);
    lay_out_weights(net);
    (net->training ? snug_net_learn : snug_net_fuse)(net);
    return is_sound(net) ? emit(net, imported) : net->status;
}
