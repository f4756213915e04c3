/* Adds the forward pass: the model's operators at the requested batch size, and the records that
 * the backward pass will read. */
#include "transform/train/train.h"

static uint64_t scaled(const struct trainer *trainer, uint64_t amount)
{
    uint64_t product = saturating_mul(amount, trainer->options.batch);
    return product > MAX_BYTES ? product : (product + trainer->own_batch - 1) / trainer->own_batch;
}

/* Scales the tensor to the step's batch. A shape whose first dimension is no multiple of the
 * model's batch cannot be scaled, so only the size is kept. */
static snug_status copy_tensor(struct trainer *trainer, uint32_t id)
{
    const struct tensor *tensor = &trainer->forward->tensors.at[id];
    snug_tensor_spec spec = snug_spec_of_tensor(tensor);
    spec.pinned = SNUG_UNSET;
    spec.memory = 0;
    spec.is_frozen = false;
    /* Training changes shapes and weights, so quantisation and data no longer apply. */
    spec.quantisation = (snug_quantisation){0};
    spec.data = (snug_data){0};
    int64_t shape[MAX_RANK];
    if (trainer->variables[id].is_weight) {
        spec.storage = SNUG_STORAGE_WEIGHT;
        spec.is_frozen = !trainer->variables[id].is_trained;
    } else if (!is_unbatched(trainer, id) && trainer->options.batch != trainer->own_batch) {
        spec.bytes = scaled(trainer, tensor->bytes);
        spec.rank = tensor->rank && tensor->shape[0] >= 0 &&
                            tensor->shape[0] % (int64_t)trainer->own_batch == 0
                        ? tensor->rank
                        : 0;
        spec.shape = spec.rank ? memcpy(shape, tensor->shape, spec.rank * sizeof *shape) : NULL;
        shape[0] = spec.rank ? (int64_t)MIN(scaled(trainer, (uint64_t)shape[0]), MAX_BYTES) : 0;
    }
    return snug_graph_add_tensor(trainer->step, &spec, NULL, trainer->err);
}

static bool wants_gradient(const struct trainer *trainer, const struct op *op)
{
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.at[i] != SNUG_NONE && trainer->variables[op->outputs.at[i]].wants_gradient)
            return true;
    return false;
}

/* Whether its producer's backward operator reads it, so that it stays live in any case. */
static bool is_kept_anyway(const struct trainer *trainer, uint32_t tensor)
{
    uint32_t producer = trainer->forward->tensors.at[tensor].producer;
    const struct op *op = producer == SNUG_NONE ? NULL : &trainer->forward->ops.at[producer];
    return op && (snug_kinds[op->kind].needs | snug_kinds[op->activation].needs) & NEEDS_OUTPUT;
}

static uint64_t last_dimension(const struct tensor *tensor)
{
    return tensor->rank ? (uint64_t)MAX(tensor->shape[tensor->rank - 1], 1)
                        : MAX(snug_elements_of(tensor), 1);
}

/* A max pool records the index of each maximum. A recurrent layer records four gates and two states
 * for each unit and time step, as an LSTM must. */
static snug_status add_record(struct trainer *trainer, const struct op *op, uint32_t *record)
{
    const struct tensor *input = &trainer->step->tensors.at[op->inputs.at[0]],
                        *output = &trainer->step->tensors.at[op->outputs.at[0]];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    if (op->kind == KIND_MAX_POOL && is_kept_anyway(trainer, op->inputs.at[0]))
        return SNUG_OK;
    uint64_t steps = snug_elements_of(input) / last_dimension(input);
    spec.bytes =
        saturating_mul(op->kind == KIND_MAX_POOL
                           ? snug_elements_of(output)
                           : saturating_mul(saturating_mul(steps, last_dimension(output)), 6),
                       4);
    spec.alignment = lcm(output->alignment, 4);
    if (op->kind == KIND_MAX_POOL)
        spec.shape = output->shape, spec.rank = output->rank;
    TRY(snug_add_step_tensor(trainer, spec, output->name,
                             op->kind == KIND_MAX_POOL ? ":indices" : ":gates", ROLE_ACTIVATION,
                             record));
    snug_split_only_with(trainer, record_origin(op));
    return snug_gather_output(trainer, *record, record_origin(op));
}

/* A separate operator draws the random mask, so that the dropout itself can be recomputed. */
static snug_status add_mask(struct trainer *trainer, const struct op *op, uint32_t *mask)
{
    const struct tensor *output = &trainer->step->tensors.at[op->outputs.at[0]];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    snug_op_spec mask_op = SNUG_OP_SPEC_INIT;
    spec.bytes = snug_elements_of(output);
    spec.type = "bool";
    spec.shape = output->shape, spec.rank = output->rank;
    spec.alignment = output->alignment;
    mask_op.type = "dropout mask";
    mask_op.source = op->source;
    mask_op.flops = (double)spec.bytes;
    mask_op.is_random = true;
    TRY(snug_add_step_tensor(trainer, spec, output->name, ":mask", ROLE_ACTIVATION, mask));
    TRY(snug_gather_output(trainer, *mask, record_origin(op)));
    return snug_add_gathered(trainer, mask_op, op->name, ":mask");
}

/* A separate operator computes the batch statistics, so that recomputing the normalisation does not
 * update the running averages twice. They mix the samples, so only channels can be split. */
static snug_status add_statistics(struct trainer *trainer, const struct op *op,
                                  uint32_t *statistics)
{
    snug_tensor_spec spec = snug_gradient_spec(trainer, op->inputs.at[SCALE]);
    snug_op_spec statistics_op = SNUG_OP_SPEC_INIT;
    int64_t shape[MAX_RANK] = {2}; /* The means, then the variances. */
    bool has_shape = spec.shape && spec.rank < MAX_RANK;
    if (has_shape)
        memcpy(shape + 1, spec.shape, spec.rank * sizeof *shape);
    spec.bytes *= 2;
    spec.shape = has_shape ? shape : NULL, spec.rank = has_shape ? spec.rank + 1 : 0;
    statistics_op.type = "batch statistics";
    statistics_op.source = op->source;
    statistics_op.flops =
        3 * (double)snug_elements_of(&trainer->step->tensors.at[op->inputs.at[0]]);
    TRY(snug_add_step_tensor(trainer, spec, op->name, ":statistics", ROLE_ACTIVATION, statistics));
    TRY(snug_gather_input(trainer, op->inputs.at[0], 0));
    TRY(snug_gather_output(trainer, *statistics, SCALE));
    snug_split_only_with(trainer, 0);
    snug_split_only_with(trainer, SCALE);
    for (uint32_t i = FIRST_STATISTIC; i < op->inputs.count; i++) {
        TRY(snug_gather_input(trainer, op->inputs.at[i], i));
        if (is_weight(trainer->step, op->inputs.at[i])) {
            TRY(snug_gather_output(trainer, op->inputs.at[i], i));
            snug_split_only_with(trainer, i);
        }
    }
    TRY(snug_forward_axes(trainer, false, &statistics_op.axes));
    return snug_add_gathered(trainer, statistics_op, op->name, ":statistics");
}

/* Keeps the sharing that is still valid, as optional. A partial overlap's safe distance holds only
 * for an inference kernel, and a view's offset only at the model's own batch size. */
static snug_status copy_sharing(struct trainer *trainer, const struct op *op)
{
    const struct tensor *tensors = trainer->step->tensors.at, *given = trainer->forward->tensors.at;
    for (size_t i = 0; i < op->sharing_count; i++) {
        snug_sharing sharing = op->sharing[i];
        bool is_full_size = tensors[sharing.output].bytes == tensors[sharing.input].bytes &&
                            given[sharing.output].bytes == given[sharing.input].bytes;
        sharing.required = false;
        sharing.kind = op->kind == KIND_DROPOUT ? SNUG_SHARING_OVERWRITE : sharing.kind;
        if (op->sharing[i].kind != SNUG_SHARING_TRAIL &&
            (is_full_size ||
             (trainer->options.batch == trainer->own_batch && op->kind != KIND_DROPOUT)))
            PUSH(trainer->pool, trainer->sharing, sharing);
    }
    return SNUG_OK;
}

static snug_status copy_op(struct trainer *trainer, uint32_t id)
{
    const struct op *op = &trainer->forward->ops.at[id];
    uint32_t *record = &trainer->record[id], *after;
    bool lacks_operands = !op->inputs.count || !op->outputs.count ||
                          op->inputs.at[0] == SNUG_NONE || op->outputs.at[0] == SNUG_NONE;
    bool has_statistics = op->kind == KIND_BATCH_NORM && !lacks_operands &&
                          op->inputs.count > SCALE && op->inputs.at[SCALE] != SNUG_NONE &&
                          trainer->variables[op->inputs.at[SCALE]].is_trained;
    *record = SNUG_NONE;
    if (op->control != SNUG_CONTROL_NONE)
        return BAD_INPUT(trainer->err, "operator '%.300s' runs regions, and has no backward rule",
                         op->name);
    TRY(snug_derive_from_op(trainer, op));
    if (op->kind == KIND_DROPOUT && !lacks_operands)
        TRY(add_mask(trainer, op, record));
    if (has_statistics)
        TRY(add_statistics(trainer, op, record));
    for (uint32_t i = 0;
         i < (has_statistics ? MIN(op->inputs.count, FIRST_STATISTIC) : op->inputs.count); i++)
        TRY(snug_gather_input(trainer, op->inputs.at[i], i));
    if (*record != SNUG_NONE)
        TRY(snug_gather_input(trainer, *record, record_origin(op)));
    for (size_t i = 0; i < op->outputs.count; i++)
        TRY(snug_gather_output(trainer, op->outputs.at[i], output_origin(op, i)));
    if (snug_kinds[op->kind].needs & NEEDS_RECORD && !lacks_operands && wants_gradient(trainer, op))
        TRY(add_record(trainer, op, record));
    TRY(copy_sharing(trainer, op));
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    NEED(spec.after = after = snug_alloc_small(trainer->pool, op->after.count * sizeof *after));
    for (size_t i = 0; i < op->after.count; i++)
        if (!trainer->forward->ops.at[op->after.at[i]].folded)
            after[spec.after_count++] = trainer->op_of[op->after.at[i]];
    spec.type = op->type, spec.source = op->source;
    spec.kind = snug_kinds[op->kind].name, spec.activation = snug_kinds[op->activation].name;
    spec.scratch = op->scratch.at, spec.scratch_count = op->scratch.count;
    spec.has_effects = op->has_effects, spec.is_random = op->is_random && op->kind != KIND_DROPOUT;
    spec.flops = op->flops * batch_scale(trainer, op);
    spec.transcendentals = op->transcendentals * batch_scale(trainer, op);
    TRY(snug_forward_axes(trainer, *record == SNUG_NONE, &spec.axes));
    trainer->op_of[id] = (uint32_t)trainer->step->ops.count;
    return snug_add_gathered(trainer, spec, op->name, "");
}

snug_status snug_add_forward(struct trainer *trainer)
{
    const snug_graph *graph = trainer->forward;
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    NEW(trainer->pool, trainer->op_of, graph->ops.count);
    NEW(trainer->pool, trainer->record, graph->ops.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        TRY(copy_tensor(trainer, t));
    for (size_t i = 0; i < order.count; i++)
        TRY(copy_op(trainer, order.at[i]));
    return SNUG_OK;
}
