/* A lower ceiling saves bytes of tensors and costs overhead. Ceilings are tried in long strides
 * until that stops paying, and then halfway between wherever a better scheme could lie.
 *
 * Neither the ceilings nor what each gives depend on the limits or the capacity, which only say
 * what need not be looked at. So a looser limit has every scheme of a tighter one to choose from.
 */
#include "base/race.h"
#include "transform/tile/tile.h"

enum {
    TRIALS = 2 /* Each round tries two ceilings side by side. */
};

struct rung {
    uint64_t ceiling;
    uint64_t most;  /* The largest arena that is of interest. */
    uint32_t depth; /* How often the stride below it has been halved. */
    /* Of its schemes within the limits. SNUG_UNSET if it has none. */
    uint64_t least_overhead, cheapest_arena;
    /* Of all its schemes. */
    uint64_t least_arena;
    int64_t least_nodes;
};

struct trial {
    struct pool pool;
    struct rung rung;
    scheme_vec schemes;
};

struct trials {
    const struct ladder *ladder;
    struct trial at[TRIALS];
    uint32_t count;
};

uint64_t snug_arena_of(const struct op_chain *chain, const struct tile_goal *goal,
                       const struct tiling_cost *cost)
{
    const struct tensor_overhead *price = &chain->cost_model->tensors;
    int64_t setup = (int64_t)goal->setup +
                    cost->nodes * (price->setup_per_tensor * 5 / 4 + price->setup_per_buffer);
    return (uint64_t)MAX(MAX((int64_t)cost->peak, setup) + cost->overhead, 0);
}

static snug_status run_trial(void *context, const struct worker *worker)
{
    struct trials *trials = context;
    struct trial *trial = &trials->at[worker->task];
    const struct rung *rung = &trial->rung;
    return rung->ceiling < rung->most
               ? snug_cover_chain(&trial->pool, trials->ladder->chain, trials->ladder->goal,
                                  rung->ceiling, (int64_t)(rung->most - rung->ceiling),
                                  &trial->schemes)
               : SNUG_OK;
}

static snug_status adopt(struct ladder *ladder, struct scheme scheme)
{
    FOR_EACH (const struct scheme, known, ladder->schemes)
        if (memcmp(&known->cost, &scheme.cost, sizeof scheme.cost) == 0)
            return SNUG_OK;
    NEED(scheme.steps = snug_copy(ladder->pool, scheme.steps, scheme.count * sizeof *scheme.steps));
    PUSH(ladder->pool, ladder->schemes, scheme);
    return SNUG_OK;
}

static snug_status add_rung(struct ladder *ladder, struct trial *trial)
{
    struct rung *rung = &trial->rung;
    const struct tiling_cost *cheapest = NULL;
    rung->least_overhead = rung->cheapest_arena = rung->least_arena = SNUG_UNSET;
    rung->least_nodes = INT64_MAX;
    FOR_EACH (const struct scheme, scheme, trial->schemes) {
        uint64_t arena = snug_arena_of(ladder->chain, ladder->goal, &scheme->cost);
        rung->least_arena = MIN(rung->least_arena, arena);
        rung->least_nodes = MIN(rung->least_nodes, scheme->cost.nodes);
        if (!is_within_limits(ladder->goal, &scheme->cost))
            continue;
        rung->least_overhead = MIN(rung->least_overhead, (uint64_t)MAX(scheme->cost.overhead, 0));
        if (!cheapest || is_cheaper(&scheme->cost, cheapest))
            cheapest = &scheme->cost, rung->cheapest_arena = arena;
        if (arena < ladder->goal->untiled)
            TRY(adopt(ladder, *scheme));
    }
    PUSH(ladder->pool, ladder->rungs, *rung);
    for (struct rung *at = &ladder->rungs.at[ladder->rungs.count - 1];
         at[-1].ceiling < rung->ceiling; at--)
        at[0] = at[-1], at[-1] = *rung;
    return SNUG_OK;
}

static snug_status run_round(struct ladder *ladder, struct trials *trials)
{
    trials->ladder = ladder;
    FOR_EACH_OF (struct trial, trial, trials->at, trials->count)
        trial->pool = snug_pool(&ladder->pool->allocator);
    snug_status status =
        snug_race(run_trial, trials, trials->count, ladder->goal->threads, ladder->goal->deadline);
    FOR_EACH_OF (struct trial, trial, trials->at, trials->count) {
        if (status == SNUG_OK)
            status = add_rung(ladder, trial);
        snug_pool_free(&trial->pool);
    }
    return status;
}

snug_status snug_descend_ladder(struct ladder *ladder)
{
    uint64_t untiled = ladder->goal->untiled, ceiling = untiled, least = untiled;
    PUSH(ladder->pool, ladder->rungs, (struct rung){untiled, untiled, 0, 0, untiled, untiled, 0});
    for (unsigned failures = 0; failures < FRUITLESS_ROUNDS && ceiling;) {
        struct trials trials = {.count = TRIALS};
        FOR_EACH_OF (struct trial, trial, trials.at, TRIALS) {
            ceiling = ceiling / CEILING_STRIDE * (CEILING_STRIDE - 1);
            trial->rung = (struct rung){.ceiling = ceiling,
                                        .most = MIN(least + least / ESTIMATE_ERROR, untiled)};
        }
        TRY(run_round(ladder, &trials));
        const struct rung *higher = &trials.at[0].rung, *lower = &trials.at[1].rung;
        uint64_t reached = MIN(higher->least_arena, lower->least_arena);
        failures = reached < least ? 0 : failures + 1;
        least = MIN(least, reached);
        /* Lower ceilings would take more work and a larger file still. */
        if (reached != SNUG_UNSET &&
            MIN(higher->least_overhead, lower->least_overhead) == SNUG_UNSET)
            break;
    }
    return SNUG_OK;
}

/* The least that a scheme between this rung and the next could need. */
static uint64_t promise_of(const struct ladder *ladder, const struct rung *rung, uint64_t enough)
{
    uint32_t deepest = (ladder->goal->effort + 3) / 2 - (rung->least_nodes > MANY_NODES);
    if (rung->depth >= deepest || rung->least_overhead == SNUG_UNSET ||
        rung->cheapest_arena <= enough || rung->ceiling - rung[1].ceiling < 2)
        return SNUG_UNSET;
    return rung[1].ceiling + rung->least_overhead;
}

snug_status snug_refine_ladder(struct ladder *ladder, uint64_t below, uint64_t enough,
                               bool *is_refined)
{
    struct trials trials = {0};
    for (const struct rung *taken = NULL; trials.count < TRIALS;) {
        struct rung *best = NULL;
        uint64_t least = below;
        FOR_EACH_OF (struct rung, rung, ladder->rungs.at, ladder->rungs.count - 1)
            if (rung != taken && promise_of(ladder, rung, enough) < least)
                least = promise_of(ladder, best = rung, enough);
        if (!best)
            break;
        trials.at[trials.count++].rung =
            (struct rung){.ceiling = best[1].ceiling + (best->ceiling - best[1].ceiling) / 2,
                          .most = best->most,
                          .depth = ++best->depth};
        taken = best;
    }
    *is_refined = trials.count;
    return trials.count ? run_round(ladder, &trials) : SNUG_OK;
}
