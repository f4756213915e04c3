#include "solve/strategy/solve.h"

#include "base/dump.h"
#include "base/options.h"
#include "base/techniques.h"
#include "solve/strategy/tuning.h"

static void take_least_memory(const snug_choices *choices, uint32_t *strategies)
{
    for (size_t n = 0; n < choices->nodes.count; n++) {
        const struct choice_node *node = &choices->nodes.at[n];
        uint32_t best = 0;
        for (uint32_t s = 1; s < node->count; s++)
            if (node->usages && node->usages[s] != node->usages[best]
                    ? node->usages[s] < node->usages[best]
                    : node->costs[s] < node->costs[best])
                best = s;
        strategies[n] = best;
    }
}

static snug_status search(struct pool *pool, struct strategy_solver *solver)
{
    const snug_options *options = solver->options;
    if (solver->techniques & EXHAUSTIVE && solver->choices->nodes.count <= MAX_EXHAUSTIVE_NODES) {
        TRY(snug_search_choices(pool, solver, MIN(options->effort, WARM_START_EFFORT), 0));
        TRY(snug_branch_and_bound(
            pool, solver, (uint64_t)EXHAUSTIVE_BUDGET << DOUBLINGS_PER_EFFORT * options->effort));
    }
    TRY(snug_search_choices(pool, solver, options->effort, options->seconds));
    /* With no ticks this only takes the exact bound, which unlike the heuristic's may pass 2^64. */
    return snug_branch_and_bound(pool, solver, 0);
}

static void dump_result(const struct strategy_solver *solver, const snug_choice *result, bool fits)
{
    const struct strategy_counts *counts = &solver->counts;
    snug_dump(solver->options, PASS_STRATEGY,
              "%zu nodes, %zu edges: cost %.0f, lower bound %.0f, peak %" PRIu64 "%s",
              solver->choices->nodes.count, solver->choices->edges.count,
              total_as_double(result->cost), total_as_double(result->lower_bound), result->peak,
              fits ? "" : ", over the limit");
    snug_dump(solver->options, PASS_STRATEGY,
              "sections=%" PRIu32 " infeasible=%" PRIu64 " dominated=%" PRIu64 " merged=%" PRIu64
              " rounds=%" PRIu64 " dual_steps=%" PRIu64 " neighbourhoods=%" PRIu64 " moves=%" PRIu64
              " branches=%" PRIu64,
              solver->sections.count, counts->reductions.infeasible, counts->reductions.dominated,
              counts->reductions.merged, counts->rounds, counts->dual_steps, counts->neighbourhoods,
              counts->moves, counts->branches);
}

static snug_status choose(struct pool *pool, struct strategy_solver *solver, uint32_t *strategies,
                          snug_choice *callers, snug_error *err)
{
    const snug_choices *choices = solver->choices;
    uint64_t limit = snug_usable_capacity(solver->options);
    snug_choice result;
    if (!choices || (!strategies && choices->nodes.count))
        return BAD_INPUT(err, "the problem or the strategies are NULL");
    NEW(pool, solver->strategies, choices->nodes.count);
    take_least_memory(choices, solver->strategies);
    TRY(snug_evaluate_choice(pool, choices, solver->strategies, &result));
    bool fits = result.peak <= limit;
    if (fits) {
        solver->cost = result.cost;
        TRY(snug_find_sections(pool, choices, limit, &solver->sections, err));
        TRY(search(pool, solver));
        TRY(snug_evaluate_choice(pool, choices, solver->strategies, &result));
        result.lower_bound = is_proved_optimal(solver) ? result.cost : solver->lower_bound;
    }
    dump_result(solver, &result, fits);
    if (fits && result.peak > limit)
        return FAIL(err, SNUG_INTERNAL,
                    "a bug in Snugfit, please report it: its choice passes the limit");
    for (size_t n = 0; n < choices->nodes.count; n++)
        strategies[n] = solver->strategies[n];
    snug_give_struct(callers, &result);
    return fits ? SNUG_OK
                : FAIL(err, SNUG_NO_FIT,
                       "nothing fits (proved): at time %" PRId64 " the least usage is %" PRIu64
                       ", and the limit is %" PRIu64,
                       result.peak_time, result.peak, limit);
}

snug_status snug_choose(const snug_choices *choices, const snug_options *options,
                        uint32_t *strategies, snug_choice *result, snug_error *err)
{
    snug_error own = {0};
    snug_options taken;
    struct strategy_solver solver = {.choices = choices, .options = &taken};
    TRY(snug_conclude(snug_take_options(&taken, options, &own), &own, err));
    struct pool pool = snug_pool(taken.allocator);
    solver.techniques = snug_techniques(&taken);
    snug_deadline_start(&solver.deadline, &taken);
    snug_status status = choose(&pool, &solver, strategies, result, &own);
    snug_pool_free(&pool);
    return snug_conclude(status, &own, err);
}
