/* Adds the losses, the backward pass and the updates. Each weight is updated as soon as its last
 * reader has been differentiated, so that its gradient can be freed early. */
#include "transform/train/train.h"

static const char *name_of(const struct trainer *trainer, uint32_t tensor)
{
    return trainer->step->tensors.at[tensor].name;
}

static double elements_of(const struct trainer *trainer, uint32_t tensor)
{
    return (double)snug_elements_of(&trainer->step->tensors.at[tensor]);
}

static snug_op_spec spec_of(const char *type, const struct op *op, double flops)
{
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    spec.type = type;
    spec.source = op ? op->source : NULL;
    spec.flops = flops;
    return spec;
}

static snug_status gather_gradient(struct trainer *trainer, uint32_t tensor, uint32_t origin,
                                   uint32_t *gradient)
{
    TRY(snug_add_step_tensor(trainer, snug_gradient_spec(trainer, tensor), name_of(trainer, tensor),
                             ":grad", ROLE_GRADIENT, gradient));
    return snug_gather_output(trainer, *gradient, origin);
}

static snug_status accumulate(struct trainer *trainer, uint32_t tensor, uint32_t part)
{
    uint32_t *gradient = &trainer->variables[tensor].gradient;
    if (*gradient == SNUG_NONE) {
        *gradient = part;
        return SNUG_OK;
    }
    snug_op_spec spec = spec_of("accumulate", NULL, elements_of(trainer, tensor));
    TRY(snug_gather_input(trainer, *gradient, 0));
    TRY(snug_gather_input(trainer, part, 0));
    TRY(gather_gradient(trainer, tensor, 0, gradient));
    TRY(snug_allow_in_place(trainer, *gradient, SNUG_NONE));
    TRY(snug_elementwise_axes(trainer, tensor, true, &spec.axes));
    return snug_add_gathered(trainer, spec, name_of(trainer, tensor), ":accumulate");
}

/* The loss is modelled as a sum with one term for each element of the output. */
static snug_status add_loss(struct trainer *trainer, uint32_t output, id_vec *inputs,
                            id_vec *losses)
{
    snug_tensor_spec scalar = SNUG_TENSOR_SPEC_INIT, like = snug_gradient_spec(trainer, output);
    snug_op_spec spec = spec_of("loss", NULL, 3 * elements_of(trainer, output));
    uint32_t label, loss, gradient;
    scalar.bytes = 4, scalar.type = "float32", scalar.alignment = like.alignment;
    TRY(snug_add_step_tensor(trainer, like, name_of(trainer, output), ":label", ROLE_ACTIVATION,
                             &label));
    TRY(snug_add_step_tensor(trainer, scalar, name_of(trainer, output), ":loss", ROLE_ACTIVATION,
                             &loss));
    PUSH(trainer->pool, *inputs, label);
    PUSH(trainer->pool, *losses, loss);
    TRY(snug_gather_input(trainer, output, 0));
    TRY(snug_gather_input(trainer, label, 0));
    TRY(snug_gather_output(trainer, loss, SNUG_NONE));
    TRY(gather_gradient(trainer, output, 0, &gradient));
    TRY(snug_allow_in_place(trainer, gradient, SNUG_NONE));
    TRY(snug_elementwise_axes(trainer, output, false, &spec.axes));
    TRY(snug_add_gathered(trainer, spec, name_of(trainer, output), ":loss"));
    return accumulate(trainer, output, gradient);
}

/* Takes an output's gradient back through the operator's fused activation. */
static snug_status differentiate_activation(struct trainer *trainer, const struct op *op,
                                            size_t index)
{
    uint32_t output = op->outputs.at[index], origin = output_origin(op, index);
    uint32_t *gradient = &trainer->variables[output].gradient;
    snug_op_spec spec = spec_of("activation backward", op, elements_of(trainer, output));
    if (!(snug_kinds[op->activation].needs & NEEDS_OUTPUT))
        return BAD_INPUT(trainer->err,
                         "operator '%.300s' has no backward rule: its activation needs an input "
                         "that is not kept",
                         op->name);
    TRY(snug_gather_input(trainer, *gradient, origin));
    TRY(snug_gather_input(trainer, output, origin));
    TRY(gather_gradient(trainer, output, origin, gradient));
    TRY(snug_allow_in_place(trainer, *gradient, SNUG_NONE));
    TRY(snug_backward_axes(trainer, &spec.axes));
    return snug_add_gathered(trainer, spec, op->name, ":activation:backward");
}

static bool takes_gradient(const struct trainer *trainer, const struct op *op, size_t input)
{
    return snug_passes_gradient(trainer, op, input) &&
           trainer->variables[op->inputs.at[input]].wants_gradient;
}

/* Whether computing the gradient of input `wanted` reads the forward input `input`. */
static bool needs_input(const struct trainer *trainer, uint32_t id, size_t wanted, size_t input)
{
    const struct op *op = &trainer->forward->ops.at[id];
    unsigned needs = snug_kinds[op->kind].needs;
    if (op->inputs.at[input] == SNUG_NONE || snug_is_bias(trainer->forward, op, input) ||
        snug_is_bias(trainer->forward, op, wanted))
        return false;
    if (op->kind == KIND_BATCH_NORM && input >= FIRST_STATISTIC)
        return trainer->record[id] == SNUG_NONE;
    /* With a frozen scale the input is not needed: the operator only scales and shifts. */
    if (op->kind == KIND_BATCH_NORM && input == 0 && op->inputs.count > FIRST_STATISTIC)
        return takes_gradient(trainer, op, 1);
    /* An input that has no gradient is an index, a mask, a setting or state. */
    if (!snug_passes_gradient(trainer, op, input))
        return is_value(trainer->forward, op->inputs.at[input]) ||
               (!is_constant(trainer->forward, op->inputs.at[input]) &&
                needs & (NEEDS_INPUTS | NEEDS_OTHERS));
    return needs & NEEDS_INPUTS || (needs & NEEDS_OTHERS && input != wanted) ||
           (needs & NEEDS_RECORD && trainer->record[id] == SNUG_NONE);
}

/* Looks at the inputs once for all of an operator's gradients. A concatenation may have thousands,
 * and a scan for each would take quadratic time. */
static snug_status index_inputs(struct trainer *trainer, uint32_t id)
{
    const struct op *op = &trainer->forward->ops.at[id],
                    *copy = &trainer->step->ops.at[trainer->op_of[id]];
    trainer->needed.count = 0;
    for (uint32_t i = 0; i < op->inputs.count; i++) {
        if (op->inputs.at[i] == SNUG_NONE)
            continue;
        trainer->variables[op->inputs.at[i]].uses = 0;
        trainer->variables[op->inputs.at[i]].view = NULL;
        if (needs_input(trainer, id, op->inputs.count, i))
            PUSH(trainer->pool, trainer->needed, i);
    }
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.at[i] != SNUG_NONE)
            trainer->variables[op->inputs.at[i]].uses++;
    for (size_t i = copy->sharing_count; copy->outputs.count == 1 && i-- > 0;)
        if (copy->sharing[i].kind == SNUG_SHARING_VIEW)
            trainer->variables[copy->sharing[i].input].view = &copy->sharing[i];
    return SNUG_OK;
}

static snug_status gather_needs(struct trainer *trainer, uint32_t id, size_t wanted)
{
    const struct op *op = &trainer->forward->ops.at[id];
    unsigned needs = snug_kinds[op->kind].needs;
    for (size_t i = 0; i < op->outputs.count; i++) {
        uint32_t output = op->outputs.at[i];
        if (output != SNUG_NONE && trainer->variables[output].gradient != SNUG_NONE)
            TRY(snug_gather_input(trainer, trainer->variables[output].gradient,
                                  output_origin(op, i)));
        if (output != SNUG_NONE && needs & NEEDS_OUTPUT)
            TRY(snug_gather_input(trainer, output, output_origin(op, i)));
    }
    for (size_t i = 0; i < trainer->needed.count; i++)
        if (needs_input(trainer, id, wanted, trainer->needed.at[i]))
            TRY(snug_gather_input(trainer, op->inputs.at[trainer->needed.at[i]],
                                  trainer->needed.at[i]));
    if (trainer->record[id] == SNUG_NONE)
        return SNUG_OK;
    /* The statistics make each sample's gradient depend on all the other samples. */
    snug_split_only_with(trainer, record_origin(op));
    return snug_gather_input(trainer, trainer->record[id], record_origin(op));
}

/* If an input and the only output may be views of one another, so may their gradients, provided
 * that the operator reads that input once. */
static snug_status mirror_view(struct trainer *trainer, uint32_t input, uint32_t gradient)
{
    const struct tensor *tensors = trainer->step->tensors.at;
    const snug_sharing *view = trainer->variables[input].view;
    if (!view || trainer->variables[input].uses != 1)
        return SNUG_OK;
    uint32_t output_gradient = trainer->variables[view->output].gradient;
    if (output_gradient != SNUG_NONE &&
        (tensors[view->output].bytes == tensors[input].bytes
             ? tensors[output_gradient].bytes == tensors[gradient].bytes
             : tensors[view->output].bytes > tensors[input].bytes &&
                   tensors[output_gradient].bytes == tensors[view->output].bytes &&
                   tensors[gradient].bytes == tensors[input].bytes))
        PUSH(trainer->pool, trainer->sharing,
             (snug_sharing){SNUG_SHARING_VIEW, gradient, output_gradient, false, view->bytes});
    return SNUG_OK;
}

/* Adds one operator that computes the gradients of the inputs [first, end). */
static snug_status add_gradients(struct trainer *trainer, uint32_t id, size_t first, size_t end)
{
    const struct op *op = &trainer->forward->ops.at[id];
    const struct kind_facts *kind = &snug_kinds[op->kind];
    uint32_t *parts = snug_alloc_small(trainer->pool, (end - first) * sizeof *parts);
    double flops = op->flops * batch_scale(trainer, op) * (kind->traits & JOINT ? 2 : 1);
    bool shares = kind->traits & IN_PLACE;
    NEED(parts);
    TRY(gather_needs(trainer, id, first));
    for (size_t i = first; i < end; i++) {
        if (!takes_gradient(trainer, op, i))
            continue;
        TRY(gather_gradient(trainer, op->inputs.at[i], (uint32_t)i, &parts[i - first]));
        /* The gradient of a broadcast input is a reduction, which cannot run in place. */
        if (shares && (i == 0 || !(kind->traits & JOINT)) &&
            elements_of(trainer, parts[i - first]) == elements_of(trainer, trainer->inputs.at[0]))
            TRY(snug_allow_in_place(trainer, parts[i - first], trainer->record[id]));
        else if (!shares)
            TRY(mirror_view(trainer, op->inputs.at[i], parts[i - first]));
    }
    if (snug_is_bias(trainer->forward, op, first) || flops == 0)
        flops = kind->traits & RESHAPES ? 0 : elements_of(trainer, trainer->inputs.at[0]);
    bool is_for_weight =
        !(kind->traits & JOINT) && trainer->variables[op->inputs.at[first]].is_weight;
    const char *pass = is_for_weight ? "gradient" : "backward", *type, *suffix;
    NEED(type = snug_format(trainer->pool, "%s %s", op->type ? op->type : kind->name, pass));
    NEED(suffix = snug_format(trainer->pool, first ? ":%s.%zu" : ":%s", pass, first));
    snug_op_spec spec = spec_of(type, op, flops);
    TRY(snug_backward_axes(trainer, &spec.axes));
    TRY(snug_add_gathered(trainer, spec, op->name, suffix));
    for (size_t i = first; i < end; i++)
        if (takes_gradient(trainer, op, i))
            TRY(accumulate(trainer, op->inputs.at[i], parts[i - first]));
    return SNUG_OK;
}

static snug_status add_input_gradient(struct trainer *trainer, uint32_t id, size_t input)
{
    const struct op *op = &trainer->forward->ops.at[id];
    uint32_t output_gradient =
        op->outputs.at[0] == SNUG_NONE ? SNUG_NONE : trainer->variables[op->outputs.at[0]].gradient;
    if (snug_kinds[op->kind].traits & PASSES && output_gradient != SNUG_NONE &&
        snug_gradient_spec(trainer, op->inputs.at[input]).bytes ==
            trainer->step->tensors.at[output_gradient].bytes)
        return accumulate(trainer, op->inputs.at[input], output_gradient);
    return add_gradients(trainer, id, input, input + 1);
}

static snug_status differentiate(struct trainer *trainer, uint32_t id)
{
    const struct op *op = &trainer->forward->ops.at[id];
    bool is_reached = false;
    for (size_t i = 0; i < op->outputs.count; i++) {
        if (op->outputs.at[i] == SNUG_NONE || !is_value(trainer->forward, op->outputs.at[i]) ||
            trainer->variables[op->outputs.at[i]].gradient == SNUG_NONE)
            continue;
        if (!is_reached)
            TRY(snug_derive_from_op(trainer, op));
        is_reached = true;
        if (op->activation != KIND_UNKNOWN)
            TRY(differentiate_activation(trainer, op, i));
    }
    if (!is_reached)
        return SNUG_OK;
    if (op->kind == KIND_UNKNOWN)
        return BAD_INPUT(trainer->err,
                         "operator '%.300s'%s%.100s%s has no backward rule, as its kind is not "
                         "known; freeze it and all that comes before it",
                         op->name, op->type ? " (" : "", op->type ? op->type : "",
                         op->type ? ")" : "");
    TRY(index_inputs(trainer, id));
    if (snug_kinds[op->kind].traits & JOINT)
        return add_gradients(trainer, id, 0, op->inputs.count);
    for (size_t i = op->inputs.count; i-- > 0;)
        if (takes_gradient(trainer, op, i))
            TRY(add_input_gradient(trainer, id, i));
    return SNUG_OK;
}

static snug_status update(struct trainer *trainer, const struct op *op, uint32_t weight)
{
    static const char *const SUFFIXES[] = {":momentum", ":variance"};
    snug_optimizer optimizer = trainer->options.optimizer;
    unsigned copies = optimizer == SNUG_OPTIMIZER_ADAM ? 2 : optimizer == SNUG_OPTIMIZER_MOMENTUM;
    snug_op_spec update_op = spec_of("update", op, (2 + 4 * copies) * elements_of(trainer, weight));
    TRY(snug_gather_input(trainer, trainer->variables[weight].gradient, 0));
    for (unsigned i = 0; i <= copies; i++) {
        snug_tensor_spec spec = snug_gradient_spec(trainer, weight);
        uint32_t id = weight;
        spec.storage = SNUG_STORAGE_WEIGHT;
        if (i)
            TRY(snug_add_step_tensor(trainer, spec, name_of(trainer, weight), SUFFIXES[i - 1],
                                     ROLE_OPTIMISER, &id));
        TRY(snug_gather_input(trainer, id, 0));
        TRY(snug_gather_output(trainer, id, 0));
    }
    TRY(snug_elementwise_axes(trainer, weight, false, &update_op.axes));
    return snug_add_gathered(trainer, update_op, name_of(trainer, weight), ":update");
}

static snug_status refuse_untrainable(const struct trainer *trainer)
{
    for (uint32_t t = 0; t < trainer->forward->tensors.count; t++)
        if (trainer->variables[t].is_trained)
            return BAD_INPUT(trainer->err,
                             "there is nothing to train: no gradient reaches a weight such as "
                             "'%.300s', as none passes whole numbers, comparisons or state",
                             name_of(trainer, t));
    return BAD_INPUT(trainer->err, "there is nothing to train: no weights, or all are frozen");
}

snug_status snug_add_backward(struct trainer *trainer)
{
    const struct region *region = &trainer->forward->regions.at[SNUG_MAIN_REGION];
    id_vec inputs = {0}, losses = {0};
    for (size_t i = 0; i < region->inputs.count; i++)
        PUSH(trainer->pool, inputs, region->inputs.at[i]);
    for (size_t i = 0; i < region->outputs.count; i++)
        if (is_value(trainer->forward, region->outputs.at[i]) &&
            trainer->variables[region->outputs.at[i]].wants_gradient)
            TRY(add_loss(trainer, region->outputs.at[i], &inputs, &losses));
    if (!losses.count)
        return refuse_untrainable(trainer);
    for (size_t at = region->order.count; at-- > 0;) {
        const struct op *op = &trainer->forward->ops.at[region->order.at[at]];
        TRY(differentiate(trainer, region->order.at[at]));
        for (size_t i = 0; i < op->inputs.count; i++) {
            if (op->inputs.at[i] == SNUG_NONE)
                continue;
            struct train_variable *input = &trainer->variables[op->inputs.at[i]];
            if (--input->readers == 0 && input->is_trained && input->gradient != SNUG_NONE)
                TRY(update(trainer, op, op->inputs.at[i]));
        }
    }
    return snug_graph_set_ends(trainer->step, SNUG_MAIN_REGION, inputs.at, inputs.count, losses.at,
                               losses.count, trainer->err);
}
