/* Planning bare buffers: pack, then check. */
#include "base/buffers.h"

#include <string.h>

#include "base/options.h"
#include "check/check.h"
#include "pipeline/dump.h"
#include "pipeline/passes.h"
#include "solve/pack/arenas.h"

/* `split` has room for the offsets. */
static snug_status pack_and_check(struct pool *pool, const snug_buffers *buffers,
                                  const snug_options *options, struct deadline *deadline,
                                  struct arena_split *split, snug_packing *packing, snug_error *err)
{
    TRY(snug_refuse_target(options, err));
    snug_deadline_start(deadline, options);
    TRY(snug_solve_in_arenas(pool, buffers, options, deadline, split, packing, err));
    snug_status status =
        snug_verify_packing(buffers, split->offsets, split->arena_of, options, err);
    if (status != SNUG_FAULT)
        return status;
    snug_error first = *err;
    snug_options plainest = *options;
    plainest.algorithm = SNUG_ALGORITHM_NO_REUSE;
    TRY(snug_solve(buffers, &plainest, deadline, split->offsets, packing, err));
    return snug_assign_blame(snug_verify_packing(buffers, split->offsets, NULL, options, err),
                             &first, err);
}

static snug_status plan_buffers(struct pool *pool, const snug_buffers *buffers,
                                const snug_options *options, snug_plan **plan, snug_error *err)
{
    struct deadline deadline;
    snug_packing packing = SNUG_PACKING_INIT;
    struct arena_split split = {.solve = snug_solve};
    NEW(pool, split.offsets, buffers->count);
    TRY(pack_and_check(pool, buffers, options, &deadline, &split, &packing, err));
    TRY(snug_plan_create(options->allocator, plan));
    TRY(snug_plan_of_buffers(buffers, split.offsets, *plan));
    TRY(snug_plan_list_memories(*plan, NULL));
    TRY(snug_move_to_arenas(&split, *plan));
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
    /* The caller's array may be its pins or hints, and gets no faulty result. */
    struct arena_split checked = {.solve = snug_solve};
    TRY(snug_take_options(&options, given_options, err));
    TRY(snug_take_buffers(&buffers, given, offsets, err));
    TRY(snug_take_struct(&packing, result, "snug_packing", err));
    *pool = snug_pool(options.allocator);
    if (options.max_arena && buffers.count && !packing.arenas)
        return BAD_INPUT(err, "with max_arena, snug_packing needs room for the buffers' arenas");
    NEW(pool, checked.offsets, buffers.count);
    TRY(pack_and_check(pool, &buffers, &options, &deadline, &checked, &packing, err));
    for (size_t i = 0; i < buffers.count; i++) {
        offsets[i] = checked.offsets[i];
        if (packing.arenas)
            packing.arenas[i] = checked.arena_of ? checked.arena_of[i] : 0;
        if (packing.in_conflict && options.max_arena)
            packing.in_conflict[i] = packing.lower_bound > snug_usable_capacity(&options);
    }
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
