/* Passes that leave fewer nodes. */
#include "codegen/network/network.h"

static bool is_needed(const struct net_value *value)
{
    return value && (value->readers || value->weight);
}

void snug_net_prune(struct network *net)
{
    size_t kept = 0;
    if (!is_sound(net))
        return;
    FOR_EACH (struct net_node *const, node, net->nodes) {
        FOR_EACH (struct net_value *const, input, (*node)->inputs)
            if (*input)
                (*input)->readers = 0, (*input)->copies.count = 0;
        FOR_EACH_OF (struct net_value *const, output, (*node)->outputs, COUNT_OF((*node)->outputs))
            if (*output)
                (*output)->readers = 0, (*output)->copies.count = 0;
    }
    FOR_EACH (const struct term, output, net->outputs)
        output->value->readers++;
    for (size_t i = net->nodes.count; i-- > 0;) {
        struct net_node *node = net->nodes.at[i];
        node->is_live = is_needed(node->outputs[0]) || is_needed(node->outputs[1]);
        for (size_t k = 0; node->is_live && k < node->inputs.count; k++)
            if (node->inputs.at[k])
                node->inputs.at[k]->readers++;
    }
    for (size_t i = 0; i < net->nodes.count; i++)
        if (net->nodes.at[i]->is_live)
            net->nodes.at[kept++] = net->nodes.at[i];
    net->nodes.count = kept;
}

/* Folds a sum or a product with a constant for each channel. */
static bool fold_affine(struct network *net, struct net_node *layer, const struct net_node *node)
{
    bool scales = has_opcode_of(node, "multiply");
    if (!is_layer(layer) || !(scales || has_opcode_of(node, "add")))
        return false;
    struct net_value *by = node->inputs.at[1], **weights = &layer->inputs.at[1],
                     **bias = &layer->inputs.at[layer->inputs.count - 1];
    struct extents shape = layer->outputs[0]->shape, along = {(*weights)->shape.rank, {1, 1, 1, 1}};
    int32_t channels = shape.at[shape.rank - 1];
    if (!by->data || !(*weights)->data || (*bias && !(*bias)->data) ||
        !snug_net_same(shape, node->outputs[0]->shape) ||
        (by->elements > 1 &&
         (by->elements != channels || by->shape.at[by->shape.rank - 1] != channels)))
        return false;
    struct term each = snug_net_broadcast(
        net, snug_net_reshape(net, snug_net_whole(by), EXTENTS(by->elements)), EXTENTS(channels));
    along.at[has_opcode_of(layer, "depthwise") ? 3 : 0] = channels;
    if (scales)
        *weights = snug_net_place(
            net, net_multiply(net, snug_net_whole(*weights), snug_net_reshape(net, each, along)));
    if (*bias)
        *bias =
            snug_net_place(net, snug_net_combine(net, node->opcode, snug_net_whole(*bias), each));
    else if (!scales)
        *bias = snug_net_place(net, each);
    return true;
}

static bool fold_clamp(struct network *net, struct net_node *maker, const struct net_node *node)
{
    if (!clamp_of(node) ||
        !(is_layer(maker) || has_opcode_of(maker, "add") || has_opcode_of(maker, "multiply")))
        return false;
    snug_net_set(net, maker, "activation", clamp_of(node));
    return true;
}

void snug_net_fuse(struct network *net)
{
    for (size_t i = 0; i < net->nodes.count && is_sound(net); i++) {
        struct net_node *node = net->nodes.at[i];
        const struct net_value *input = node->inputs.at[0];
        struct net_node *maker = input ? input->maker : NULL;
        if (!maker || input->readers != 1 || input->type != ELEMENT_FLOAT32 ||
            snug_net_setting(maker, "activation") != FUSED_NONE ||
            !(fold_affine(net, maker, node) || fold_clamp(net, maker, node)))
            continue;
        maker->outputs[0] = node->outputs[0];
        maker->outputs[0]->maker = maker;
        node->outputs[0] = NULL;
    }
    snug_net_prune(net);
}
