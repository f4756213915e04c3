/* The operators that tiling added take room too, so a tiled model fits only with their data. */
#include "base/options.h"
#include "tiled/tiled.h"

snug_status snug_plan_tiled(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    const struct tiled *tiled = model->tiled;
    uint64_t usable = snug_usable_capacity(options), overhead = tiled->info.added_overhead;
    snug_options for_tensors = *options;
    for_tensors.capacity = usable == SNUG_UNSET ? usable : usable - MIN(usable, overhead);
    for_tensors.reserve = SNUG_UNSET;
    snug_status status = snug_plan_model(model, &for_tensors, plan, err);
    if (!*plan)
        return status;
    struct account *account = &(*plan)->account;
    account->options.capacity = options->capacity;
    account->options.reserve = options->reserve;
    account->added_by_tiling = overhead + tiled->setup - MIN(tiled->setup, (*plan)->info.needed);
    if (bytes_to_fit(*plan) <= usable)
        return SNUG_OK;
    return FAIL(err, SNUG_OUT_OF_BUDGET,
                "no tiling was found that fits in %" PRIu64 " bytes; the best found needs %" PRIu64
                " with the added operators' data",
                usable, bytes_to_fit(*plan));
}
