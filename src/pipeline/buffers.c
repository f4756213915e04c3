/* Planning bare buffers: pack, then check. */
#include "base/buffers.h"

#include <string.h>

#include "base/options.h"
#include "check/check.h"
#include "pipeline/dump.h"
#include "pipeline/passes.h"
#include "solve/pack/solve.h"

static snug_status pack_and_check(const snug_buffers *buffers, const snug_options *options,
                                  struct deadline *deadline, uint64_t *offsets,
                                  snug_packing *packing, snug_error *err)
{
    TRY(snug_refuse_target(options, err));
    snug_deadline_start(deadline, options);
    TRY(snug_solve(buffers, options, deadline, offsets, packing, err));
    snug_status status = snug_verify_packing(buffers, offsets, options, err);
    if (status != SNUG_FAULT)
        return status;
    snug_error first = *err;
    snug_options plainest = *options;
    plainest.algorithm = SNUG_ALGORITHM_NO_REUSE;
    TRY(snug_solve(buffers, &plainest, deadline, offsets, packing, err));
    return snug_assign_blame(snug_verify_packing(buffers, offsets, options, err), &first, err);
}

static snug_status plan_buffers(struct pool *pool, const snug_buffers *buffers,
                                const snug_options *options, snug_plan **plan, snug_error *err)
{
    struct deadline deadline;
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t *offsets;
    NEW(pool, offsets, buffers->count);
    TRY(pack_and_check(buffers, options, &deadline, offsets, &packing, err));
    TRY(snug_plan_create(options->allocator, plan));
    TRY(snug_plan_of_buffers(buffers, offsets, *plan));
    TRY(snug_plan_size_arena(*plan, packing.lower_bound));
    (*plan)->account.peak = packing.peak;
    (*plan)->account.peak_time = packing.peak_time;
    (*plan)->account.interrupted = deadline.cancelled;
    snug_plan_seal(*plan, options, packing.size, packing.lower_bound);
    snug_dump_plan(options, NULL, *plan);
    return snug_judge_fit(options, packing.size, packing.lower_bound, err);
}

snug_status snug_plan_buffers(const snug_buffers *buffers, const snug_options *options,
                              snug_plan **plan, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    *plan = NULL;
    snug_status status = plan_buffers(&pool, buffers, options, plan, err);
    snug_pool_free(&pool);
    return snug_hand_out(status, plan);
}

static snug_status pack(struct pool *pool, const snug_buffers *given,
                        const snug_options *given_options, uint64_t *offsets, snug_packing *result,
                        snug_error *err)
{
    struct deadline deadline;
    snug_options options;
    snug_buffers buffers;
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t *checked; /* The caller's array may be its pins or hints, and gets no faulty result. */
    TRY(snug_take_options(&options, given_options, err));
    TRY(snug_take_buffers(&buffers, given, offsets, err));
    TRY(snug_take_struct(&packing, result, "snug_packing", err));
    *pool = snug_pool(options.allocator);
    NEW(pool, checked, buffers.count);
    TRY(pack_and_check(&buffers, &options, &deadline, checked, &packing, err));
    if (buffers.count)
        memcpy(offsets, checked, buffers.count * sizeof *offsets);
    snug_give_struct(result, &packing);
    return snug_judge_fit(&options, packing.size, packing.lower_bound, err);
}

snug_status snug_pack(const snug_buffers *buffers, const snug_options *options, uint64_t *offsets,
                      snug_packing *packing, snug_error *err)
{
    snug_error own = {0};
    struct pool pool = snug_pool(NULL);
    snug_status status = pack(&pool, buffers, options, offsets, packing, &own);
    snug_pool_free(&pool);
    return snug_conclude(status, &own, err);
}
