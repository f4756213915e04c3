/* Makes a network a training step: the loss, the backward pass and the updates. The backward pass
 * is in the order of transform/train, so each weight is updated once its last reader is done. */
#include "codegen/kernels/progress.h"
#include "codegen/network/network.h"

/* A function that ends the model is taken into the loss, whose gradient is then simple and exact.
 */
static snug_loss absorb_function(struct network *net, struct term *output)
{
    const struct net_node *last = output->value->maker;
    snug_loss own = has_opcode_of(last, "softmax") || has_opcode_of(last, "log_softmax")
                        ? SNUG_LOSS_CROSS_SOFTMAX
                    : has_opcode_of(last, "logistic") ? SNUG_LOSS_CROSS_SIGMOID
                                                      : SNUG_LOSS_MSE;
    bool is_entire = snug_net_is_dense(*output);
    snug_loss loss = net->training->loss ? net->training->loss : is_entire ? own : SNUG_LOSS_MSE;
    if (!last || loss != own || own == SNUG_LOSS_MSE || net->training->has_logits)
        return loss;
    if (is_entire)
        output->value = last->inputs.at[0];
    else
        snug_net_fail(net, "cross entropy needs all of the last function's result, not a part");
    return loss;
}

static struct term add_loss(struct network *net, struct term output, const char *name)
{
    const struct net_value *given = output.value;
    snug_loss loss = absorb_function(net, &output);
    bool has_classes = loss == SNUG_LOSS_CROSS_SOFTMAX, is_own = output.value != given;
    struct extents order = has_classes && !is_own
                               ? snug_net_axis_last(output, output.shape.rank - 1)
                               : snug_net_order(output);
    const char *label_name = snug_format(net->pool, "%s:label", name);
    if (!snug_net_keep(net, label_name ? SNUG_OK : SNUG_NO_MEMORY))
        return output;
    struct term label = snug_net_input(net, label_name, ELEMENT_FLOAT32, output.shape);
    struct term scores = snug_net_transpose(output, order);
    if (is_own || (!has_classes && snug_net_is_dense(output)))
        scores = snug_net_whole(output.value);
    size_t made = net->made;
    struct net_value *placed = snug_net_place(net, scores);
    /* A copy that is new lies past the forward pass, so the walk back would not meet it. */
    struct net_node *copy = placed->maker && placed->maker->place >= made ? placed->maker : NULL;
    struct net_value *wanted =
        snug_net_place(net, snug_net_reshape(net, snug_net_transpose(label, order), scores.shape));
    struct net_node *node = NODE(net, "loss", placed, wanted);
    snug_net_set(net, node, "loss", loss);
    snug_net_set(net, node, "parts", net->training->parts);
    placed->gradient =
        net_add(net, snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, placed->shape)),
                placed->gradient);
    if (copy && is_sound(net))
        snug_net_differentiate(net, copy);
    return snug_net_give(net, node, snug_net_value(net, ELEMENT_FLOAT32, EXTENTS(1)));
}

static void update(struct network *net, struct net_value *weight)
{
    const struct training_step *training = net->training;
    int32_t moments = (int32_t)training->optimizer - SNUG_OPTIMIZER_SGD,
            copies = moments + (training->parts > 1);
    struct net_value *gradient = snug_net_place(net, weight->gradient), *memory = NULL;
    net->name = weight->name, net->type = "update";
    if (copies) {
        memory =
            snug_net_weight(net, "optimiser", EXTENTS(copies, weight->elements), NO_TERM, false)
                .value;
        if (memory->weight)
            memory->weight->is_listed = false;
    }
    struct net_node *node = NODE(net, "update", gradient, net->progress, weight, memory);
    snug_net_set(net, node, "moments", moments);
    snug_net_set(net, node, "parts", training->parts);
    snug_net_set(net, node, "first_decay", training->decays[0]);
    snug_net_set(net, node, "second_decay", training->decays[1]);
    snug_net_set(net, node, "epsilon", training->epsilon);
    snug_net_give(net, node, weight);
    if (memory)
        snug_net_give(net, node, memory);
}

static void mark_wants(struct network *net)
{
    FOR_EACH (struct net_value *const, weight, net->weights)
        (*weight)->wants_gradient = (*weight)->weight->is_trained;
    FOR_EACH (struct net_node *const, node, net->nodes) {
        struct net_value *output = (*node)->outputs[0];
        FOR_EACH (struct net_value *const, input, (*node)->inputs)
            output->wants_gradient |= *input && (*input)->wants_gradient &&
                                      output->type == ELEMENT_FLOAT32 && !output->weight;
    }
}

static void end_reading(struct network *net, struct net_value *value)
{
    if (value && --value->readers == 0 && value->weight && value->gradient.value)
        update(net, value);
}

static void go_backward(struct network *net, size_t forward_count)
{
    FOR_EACH (const struct term, output, net->outputs)
        end_reading(net, output->value);
    for (size_t i = forward_count; i-- > 0 && is_sound(net);) {
        struct net_node *node = net->nodes.at[i];
        net->name = node->name, net->type = node->type;
        if (node->outputs[0]->gradient.value)
            snug_net_differentiate(net, node);
        FOR_EACH (struct net_value *const, input, node->inputs)
            end_reading(net, *input);
    }
}

void snug_net_learn(struct network *net)
{
    size_t forward_count = net->nodes.count;
    struct term loss = NO_TERM;
    if (!is_sound(net))
        return;
    mark_wants(net);
    for (size_t i = 0; i < net->outputs.count; i++) {
        net->name = net->ends.at[i].name, net->type = "loss";
        if (net->outputs.at[i].value->wants_gradient)
            loss = net_add(net, add_loss(net, net->outputs.at[i], net->name), loss);
    }
    if (!loss.value) {
        snug_net_fail(net, "no gradient reaches a weight that is trained");
        return;
    }
    go_backward(net, forward_count);
    net->name = "loss", net->type = "end of a pass";
    struct net_node *last = NODE(net, "advance", snug_net_place(net, loss), net->progress);
    snug_net_set(net, last, "parts", net->training->parts);
    snug_net_set(net, last, "first_decay", net->training->decays[0]);
    snug_net_set(net, last, "second_decay", net->training->decays[1]);
    loss = snug_net_give(net, last, snug_net_value(net, ELEMENT_FLOAT32, EXTENTS(1)));
    snug_net_give(net, last, net->progress);
    net->outputs.count = 0;
    NET_PUSH(net, net->outputs, loss);
    snug_net_prune(net);
}

void snug_net_begin_training(struct network *net, struct training_step *training)
{
    union word *start;
    struct extents shape = EXTENTS(sizeof(struct training_progress) / sizeof *start);
    struct term initial = snug_net_constant(net, ELEMENT_FLOAT32, shape, &start);
    net->training = training;
    if (start)
        memcpy(start, &(struct training_progress){.rate = (float)training->rate, .decayed = {1, 1}},
               sizeof(struct training_progress));
    net->progress = snug_net_weight(net, "progress", shape, initial, false).value;
    if (net->progress->weight)
        net->progress->weight->is_listed = false;
}
