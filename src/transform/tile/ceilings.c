/* Searches over the ceiling on live bytes. A lower one saves tensor bytes but adds overhead. The
 * ceiling falls in large steps until that stops paying, and then promising gaps are bisected.
 *
 * The user's limits and capacity only prune: they change neither the ceilings nor their schemes. So
 * a looser limit can choose from every scheme that a tighter one has. */
#include "base/race.h"
#include "transform/tile/tile.h"

enum {
    TRIALS = 2 /* Each round tries two ceilings side by side. */
};

struct probe {
    uint64_t ceiling;
    uint64_t max_arena; /* The largest arena that is of interest. */
    uint32_t depth;     /* How often the gap below it has been bisected. */
    /* Of its schemes within the limits. SNUG_UNSET if it has none. */
    uint64_t min_overhead, cheapest_arena;
    /* Of all its schemes. */
    uint64_t min_arena;
    int64_t min_nodes;
};

struct trial {
    struct pool pool;
    struct probe probe;
    scheme_vec schemes;
};

struct trials {
    const struct ceiling_search *search;
    struct trial at[TRIALS];
    uint32_t count;
};

uint64_t snug_estimate_arena(const struct op_chain *chain, const struct tile_goal *goal,
                             const struct tiling_cost *cost)
{
    const struct tensor_overhead *rates = &chain->cost_model->tensors;
    int64_t setup = (int64_t)goal->setup +
                    cost->nodes * (rates->setup_per_tensor * 5 / 4 + rates->setup_per_buffer);
    return (uint64_t)MAX(MAX((int64_t)cost->peak, setup) + cost->overhead, 0);
}

static snug_status run_trial(void *context, const struct worker *worker)
{
    struct trials *trials = context;
    struct trial *trial = &trials->at[worker->task];
    const struct probe *probe = &trial->probe;
    return probe->ceiling < probe->max_arena
               ? snug_cover_chain(&trial->pool, trials->search->chain, trials->search->goal,
                                  probe->ceiling, (int64_t)(probe->max_arena - probe->ceiling),
                                  &trial->schemes)
               : SNUG_OK;
}

static snug_status add_scheme(struct ceiling_search *search, struct scheme scheme)
{
    FOR_EACH (const struct scheme, known, search->schemes)
        if (memcmp(&known->cost, &scheme.cost, sizeof scheme.cost) == 0)
            return SNUG_OK;
    NEED(scheme.groups =
             snug_copy(search->pool, scheme.groups, scheme.count * sizeof *scheme.groups));
    PUSH(search->pool, search->schemes, scheme);
    return SNUG_OK;
}

static snug_status add_probe(struct ceiling_search *search, struct trial *trial)
{
    struct probe *probe = &trial->probe;
    const struct tiling_cost *cheapest = NULL;
    probe->min_overhead = probe->cheapest_arena = probe->min_arena = SNUG_UNSET;
    probe->min_nodes = INT64_MAX;
    FOR_EACH (const struct scheme, scheme, trial->schemes) {
        uint64_t arena = snug_estimate_arena(search->chain, search->goal, &scheme->cost);
        probe->min_arena = MIN(probe->min_arena, arena);
        probe->min_nodes = MIN(probe->min_nodes, scheme->cost.nodes);
        if (!is_within_limits(search->goal, &scheme->cost))
            continue;
        probe->min_overhead = MIN(probe->min_overhead, (uint64_t)MAX(scheme->cost.overhead, 0));
        if (!cheapest || is_cheaper(&scheme->cost, cheapest))
            cheapest = &scheme->cost, probe->cheapest_arena = arena;
        if (arena < search->goal->untiled)
            TRY(add_scheme(search, *scheme));
    }
    PUSH(search->pool, search->probes, *probe);
    for (struct probe *at = &search->probes.at[search->probes.count - 1];
         at[-1].ceiling < probe->ceiling; at--)
        at[0] = at[-1], at[-1] = *probe;
    return SNUG_OK;
}

static snug_status run_round(struct ceiling_search *search, struct trials *trials)
{
    trials->search = search;
    FOR_EACH_OF (struct trial, trial, trials->at, trials->count)
        trial->pool = snug_pool(&search->pool->allocator);
    snug_status status =
        snug_race(run_trial, trials, trials->count, search->goal->threads, search->goal->deadline);
    FOR_EACH_OF (struct trial, trial, trials->at, trials->count) {
        if (status == SNUG_OK)
            status = add_probe(search, trial);
        snug_pool_free(&trial->pool);
    }
    return status;
}

snug_status snug_scan_ceilings(struct ceiling_search *search)
{
    uint64_t untiled = search->goal->untiled, ceiling = untiled, least = untiled;
    PUSH(search->pool, search->probes, (struct probe){untiled, untiled, 0, 0, untiled, untiled, 0});
    for (unsigned failures = 0; failures < FRUITLESS_ROUNDS && ceiling;) {
        struct trials trials = {.count = TRIALS};
        FOR_EACH_OF (struct trial, trial, trials.at, TRIALS) {
            ceiling = ceiling / CEILING_STEP * (CEILING_STEP - 1);
            trial->probe = (struct probe){
                .ceiling = ceiling, .max_arena = MIN(least + least / ESTIMATE_ERROR, untiled)};
        }
        TRY(run_round(search, &trials));
        const struct probe *higher = &trials.at[0].probe, *lower = &trials.at[1].probe;
        uint64_t reached = MIN(higher->min_arena, lower->min_arena);
        failures = reached < least ? 0 : failures + 1;
        least = MIN(least, reached);
        /* Lower ceilings would take more work and a larger file still. */
        if (reached != SNUG_UNSET && MIN(higher->min_overhead, lower->min_overhead) == SNUG_UNSET)
            break;
    }
    return SNUG_OK;
}

/* The least arena that bisecting the gap below this ceiling could give. SNUG_UNSET if the gap is
 * not worth bisecting. */
static uint64_t gap_bound(const struct ceiling_search *search, const struct probe *probe,
                          uint64_t enough)
{
    uint32_t deepest = (search->goal->effort + 3) / 2 - (probe->min_nodes > MANY_NODES);
    if (probe->depth >= deepest || probe->min_overhead == SNUG_UNSET ||
        probe->cheapest_arena <= enough || probe->ceiling - probe[1].ceiling < 2)
        return SNUG_UNSET;
    return probe[1].ceiling + probe->min_overhead;
}

snug_status snug_bisect_ceilings(struct ceiling_search *search, uint64_t below, uint64_t enough,
                                 bool *is_refined)
{
    struct trials trials = {0};
    for (const struct probe *taken = NULL; trials.count < TRIALS;) {
        struct probe *best = NULL;
        uint64_t least = below;
        FOR_EACH_OF (struct probe, probe, search->probes.at, search->probes.count - 1)
            if (probe != taken && gap_bound(search, probe, enough) < least)
                least = gap_bound(search, best = probe, enough);
        if (!best)
            break;
        trials.at[trials.count++].probe =
            (struct probe){.ceiling = best[1].ceiling + (best->ceiling - best[1].ceiling) / 2,
                           .max_arena = best->max_arena,
                           .depth = ++best->depth};
        taken = best;
    }
    *is_refined = trials.count;
    return trials.count ? run_round(search, &trials) : SNUG_OK;
}
