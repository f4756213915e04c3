/* A compiled model's state lies beside its arena, and a capacity is for both. */
#include "codegen/compiled.h"
#include "base/options.h"
#include "driver/arena.h"
#include "driver/driver.h"

snug_status snug_plan_compiled(const snug_model *model, const snug_options *options,
                               snug_plan **plan, snug_error *err)
{
    uint64_t usable = snug_usable_capacity(options), state = model->compiled->program.state_bytes;
    snug_options for_arena = *options;
    snug_options named = SNUG_OPTIONS_INIT;
    *plan = NULL;
    if (options->target || options->live_bytes || options->kernels)
        return BAD_INPUT(err, "a compiled model has its own kernels, and offsets in one arena");
    named.cpu =
        options->cpu ? options->cpu : model->compiled->source->format->processors->common[0];
    TRY(snug_take_cpu(model->compiled->source, &named, err));
    for_arena.cpu = NULL;
    for_arena.share = options->share ? options->share : SNUG_SHARE_OVERLAP;
    for_arena.capacity = usable == SNUG_UNSET ? usable : (usable - MIN(state, usable)) / 4 * 4;
    for_arena.reserve = SNUG_UNSET;
    snug_status status = snug_plan_model(model, &for_arena, plan, err);
    if (!*plan)
        return status;
    struct account *account = &(*plan)->account;
    account->options.capacity = options->capacity;
    account->options.reserve = options->reserve;
    account->beside_tensors = state + compiled_arena_bytes(*plan) - (*plan)->info.needed;
    account->compared_on = named.cpu;
    return status == SNUG_OK && bytes_to_fit(*plan) <= usable
               ? SNUG_OK
               : snug_judge_fit(options, bytes_to_fit(*plan), (*plan)->info.lower_bound + state,
                                err);
}
