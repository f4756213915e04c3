/* A lower ceiling saves bytes of tensors and costs overhead. Ceilings are tried in long strides
 * until that stops paying, and then in shorter ones round the best. */
#include "base/race.h"
#include "base/sort.h"
#include "transform/tile/tile.h"

enum {
    TRIALS = 2 /* Each round tries two ceilings side by side. */
};

struct trial {
    struct pool pool;
    uint64_t ceiling;
    scheme_vec schemes;
};

struct ceiling_sweep {
    struct pool *pool;
    const struct op_chain *chain;
    const struct tile_goal *goal;
    struct trial trials[TRIALS];
    scheme_vec found;
    struct tiling_cost best;
    uint64_t least_arena;
};

uint64_t snug_arena_of(const struct op_chain *chain, const struct tile_goal *goal,
                       const struct tiling_cost *cost)
{
    const struct tensor_overhead *price = &chain->cost_model->tensors;
    int64_t setup = (int64_t)goal->setup +
                    cost->nodes * (price->setup_per_tensor * 5 / 4 + price->setup_per_buffer);
    return (uint64_t)(MAX((int64_t)cost->peak, setup) + cost->overhead);
}

/* A little more than can win, since the best estimate may not pack. */
static uint64_t most_of_interest(const struct ceiling_sweep *search)
{
    uint64_t capacity = search->goal->capacity == SNUG_UNSET ? 0 : search->goal->capacity;
    return MIN(MAX(search->least_arena + search->least_arena / ESTIMATE_ERROR, capacity),
               search->goal->untiled);
}

static snug_status run_trial(void *context, const struct worker *worker)
{
    struct ceiling_sweep *search = context;
    struct trial *trial = &search->trials[worker->task];
    uint64_t most = most_of_interest(search);
    return trial->ceiling < most
               ? snug_cover_chain(&trial->pool, search->chain, search->goal, trial->ceiling,
                                  (int64_t)(most - trial->ceiling), &trial->schemes)
               : SNUG_OK;
}

static bool fits(const struct ceiling_sweep *search, const struct tiling_cost *cost)
{
    return search->goal->capacity != SNUG_UNSET &&
           snug_arena_of(search->chain, search->goal, cost) <= search->goal->capacity;
}

static snug_status adopt(struct ceiling_sweep *search, struct scheme scheme)
{
    uint64_t arena = snug_arena_of(search->chain, search->goal, &scheme.cost);
    for (size_t i = 0; i < search->found.count; i++)
        if (memcmp(&search->found.at[i].cost, &scheme.cost, sizeof scheme.cost) == 0)
            return SNUG_OK;
    if (arena >= search->goal->untiled)
        return SNUG_OK;
    if (fits(search, &search->best)
            ? fits(search, &scheme.cost) && is_cheaper(&scheme.cost, &search->best)
            : arena < search->least_arena)
        search->best = scheme.cost;
    search->least_arena = MIN(search->least_arena, arena);
    NEED(scheme.steps = snug_copy(search->pool, scheme.steps, scheme.count * sizeof *scheme.steps));
    PUSH(search->pool, search->found, scheme);
    return SNUG_OK;
}

static snug_status run_round(struct ceiling_sweep *search, uint64_t higher, uint64_t lower)
{
    for (size_t i = 0; i < TRIALS; i++)
        search->trials[i] =
            (struct trial){snug_pool(&search->pool->allocator), i ? lower : higher, {0}};
    snug_status status =
        snug_race(run_trial, search, TRIALS, search->goal->threads, search->goal->deadline);
    FOR_EACH_OF (struct trial, trial, search->trials, TRIALS) {
        for (size_t i = 0; i < trial->schemes.count && status == SNUG_OK; i++)
            status = adopt(search, trial->schemes.at[i]);
        snug_pool_free(&trial->pool);
    }
    return status;
}

static snug_status descend(struct ceiling_sweep *search)
{
    uint64_t ceiling = MIN(search->goal->untiled, search->goal->capacity);
    for (unsigned failures = 0; failures < FRUITLESS_ROUNDS && !fits(search, &search->best);) {
        uint64_t before = search->least_arena,
                 higher = ceiling / CEILING_STRIDE * (CEILING_STRIDE - 1);
        ceiling = higher / CEILING_STRIDE * (CEILING_STRIDE - 1);
        TRY(run_round(search, higher, ceiling));
        failures = search->least_arena < before ? 0 : failures + 1;
    }
    return SNUG_OK;
}

snug_status snug_find_schemes(struct pool *pool, const struct op_chain *chain,
                              const struct tile_goal *goal, scheme_vec *schemes)
{
    struct ceiling_sweep search = {.pool = pool,
                                   .chain = chain,
                                   .goal = goal,
                                   .best = {.peak = goal->untiled},
                                   .least_arena = goal->untiled};
    TRY(descend(&search));
    for (unsigned round = 0; round < (goal->effort + 3) / 2; round++) {
        uint64_t peak = search.best.peak, stride = peak / FIRST_ZOOM >> round;
        TRY(run_round(&search, peak + stride, peak - stride - 1));
    }
    uint64_t *arenas;
    uint32_t *order;
    NEW(pool, arenas, search.found.count);
    for (size_t i = 0; i < search.found.count; i++)
        arenas[i] = snug_arena_of(chain, goal, &search.found.at[i].cost);
    TRY(snug_sorted_ids(pool, search.found.count, arenas, &order));
    for (size_t i = 0; i < search.found.count; i++)
        PUSH(pool, *schemes, search.found.at[order[i]]);
    return SNUG_OK;
}
