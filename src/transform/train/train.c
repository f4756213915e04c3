/* The entry point of training: checks the options, and runs the stages in order. */
#include "transform/train/train.h"

#include "base/options.h"

/* Pins the weights and the optimiser state side by side in a fixed memory. */
static snug_status lay_out_weights(struct trainer *trainer)
{
    snug_graph *step = trainer->step;
    snug_memory_spec memory = {sizeof memory, PERSISTENT_MEMORY, 0, true};
    FOR_EACH (struct tensor, tensor, step->tensors) {
        if (tensor->storage != SNUG_STORAGE_WEIGHT || memory.size > MAX_BYTES)
            continue;
        tensor->memory = 1;
        tensor->pinned = round_up(memory.size, lcm(tensor->alignment, trainer->options.alignment));
        memory.size = tensor->pinned + tensor->bytes;
    }
    return snug_graph_add_memory(step, &memory, NULL, trainer->err);
}

static snug_status expand(struct trainer *trainer, const snug_train_options *given)
{
    snug_train_options *options = &trainer->options;
    TRY(snug_require_finished(trainer->forward, trainer->err));
    TRY(snug_take_struct(options, given, "snug_train_options", trainer->err));
    if ((unsigned)options->optimizer > SNUG_OPTIMIZER_ADAM || options->alignment > MAX_ALIGNMENT ||
        options->batch > MAX_BATCH || (options->frozen_count && !options->frozen))
        return BAD_INPUT(trainer->err, "the optimiser is unknown, the patterns are NULL, or the "
                                       "alignment or the batch is above 2^30");
    for (size_t i = 0; i < options->frozen_count; i++)
        if (!options->frozen[i])
            return BAD_INPUT(trainer->err, "pattern %zu of those to freeze is NULL", i);
    uint64_t own_batch = snug_batch_of(trainer->forward);
    if (options->batch && !own_batch)
        return BAD_INPUT(trainer->err, "the batch cannot be set, as no input lies in the arena");
    if (own_batch > MAX_BATCH)
        return BAD_INPUT(trainer->err, "the first input's batch, %" PRIu64 ", is above 2^30",
                         own_batch);
    trainer->own_batch = MAX(own_batch, 1);
    options->batch = options->batch ? options->batch : trainer->own_batch;
    TRY(snug_graph_create(&trainer->pool->allocator, &trainer->step, trainer->err));
    trainer->step->batch = own_batch ? options->batch : 0;
    TRY(snug_find_variables(trainer));
    TRY(snug_add_forward(trainer));
    TRY(snug_add_backward(trainer));
    TRY(lay_out_weights(trainer));
    return snug_graph_finish(trainer->step, trainer->err);
}

snug_status snug_graph_for_training(const snug_graph *forward, const snug_train_options *options,
                                    snug_graph **step, snug_error *err)
{
    REFUSE_NULL(step, err);
    snug_error own = {0};
    struct pool pool = snug_pool(forward ? &forward->pool.allocator : NULL);
    struct trainer trainer = {
        .pool = &pool, .forward = forward, .options = SNUG_TRAIN_OPTIONS_INIT, .err = &own};
    snug_status status = expand(&trainer, options);
    snug_pool_free(&pool);
    if (status != SNUG_OK)
        snug_graph_destroy(trainer.step);
    *step = status == SNUG_OK ? trainer.step : NULL;
    return snug_conclude(status, &own, err);
}
