/* In each round, two workers run the relaxation and then the neighbourhood search, and afterwards
 * compare results. One continues from the best choice, and the other starts from the relaxation's
 * proposal. Within a round the multipliers fall to zero, so that memory goes first to what gains
 * most from it, and none is left idle. */
#include "base/dump.h"
#include "base/race.h"
#include "base/techniques.h"
#include "solve/strategy/dual.h"
#include "solve/strategy/primal.h"
#include "solve/strategy/solve.h"
#include "solve/strategy/tuning.h"

enum {
    WORKERS = 2 /* Not a tuning constant: take_results compares exactly two. */
};

struct strategy_searcher {
    struct pool pool;
    struct dual dual;
    struct primal primal;
    uint32_t *found; /* The best labels of this round. */
    double cost;     /* Their cost, or IMPOSSIBLE if none fitted. */
    uint32_t *proposal;
    uint64_t dual_steps;
};

struct rounds {
    struct strategy_solver *solver;
    struct cost_network network;
    struct strategy_searcher searchers[WORKERS];
    uint32_t *best, *strategies;
    double best_cost;
    bool avoids_forbidden;
    uint32_t round;
    uint64_t ticks; /* For each worker, in this round. */
};

static void note_result(struct strategy_searcher *searcher)
{
    const struct primal *primal = &searcher->primal;
    double cost = most_excess(&primal->excess) > 0
                      ? IMPOSSIBLE
                      : snug_cost_of_labels(primal->network, primal->labels);
    if (cost < searcher->cost) {
        searcher->cost = cost;
        memcpy(searcher->found, primal->labels,
               primal->network->variables.count * sizeof *searcher->found);
    }
}

static snug_status run_stage(struct strategy_searcher *searcher, uint64_t ticks,
                             const struct worker *worker)
{
    struct primal *primal = &searcher->primal;
    for (uint64_t end = primal->neighbourhood.ticks + ticks;
         primal->neighbourhood.ticks < end && !snug_worker_should_stop(worker);)
        TRY(snug_primal_step(primal));
    note_result(searcher);
    return SNUG_OK;
}

/* In a small network a single variable matters, and multipliers alone cannot tell which large
 * usages fit together. */
static bool is_small(const struct cost_network *network)
{
    return network->variables.count <= SMALL_NETWORK;
}

static snug_status run_worker(void *context, const struct worker *worker)
{
    struct rounds *rounds = context;
    struct strategy_searcher *searcher = &rounds->searchers[worker->task];
    struct primal *primal = &searcher->primal;
    bool starts_anew = rounds->best_cost >= IMPOSSIBLE || ((worker->task + rounds->round) % 2);
    uint64_t ticks = 0;
    for (int steps = 0; (steps < (rounds->round ? LATER_DUAL_STEPS : FIRST_DUAL_STEPS) ||
                         ticks < rounds->ticks / DUAL_SHARE_DIVISOR) &&
                        !snug_worker_should_stop(worker);
         steps++) {
        double before = searcher->dual.bound;
        ticks += snug_dual_step(&searcher->dual, LEAST_RATE);
        searcher->dual_steps++;
        /* With no multipliers to raise, a bound that stands still has converged. */
        if (steps && !rounds->network.sections->count && searcher->dual.bound <= before)
            break;
    }
    snug_primal_start(primal, starts_anew ? searcher->dual.labels : rounds->best,
                      searcher->dual.multipliers);
    searcher->cost = IMPOSSIBLE;
    if (!(rounds->solver->techniques & NEIGHBOURHOODS)) {
        note_result(searcher);
        return SNUG_OK;
    }
    if (is_small(primal->network) && rounds->round >= LEAST_ROUNDS)
        snug_primal_kick(primal);
    primal->beliefs = searcher->dual.beliefs;
    primal->proposal = !starts_anew                     ? searcher->proposal
                       : rounds->best_cost < IMPOSSIBLE ? rounds->best
                                                        : searcher->dual.labels;
    for (int stage = 0; stage < STAGES; stage++) {
        primal->multiplier_step = FIRST_MULTIPLIER_STEP * (STAGES - 1 - stage) / STAGES;
        TRY(run_stage(searcher, rounds->ticks / STAGE_SHARE_DIVISOR, worker));
        primal->frozen = stage + UNFROZEN_STAGES < STAGES ? primal->frozen : 0;
        if (most_excess(&primal->excess) <= 0)
            primal->scale *= stage + ZERO_MULTIPLIER_STAGES < STAGES ? STAGE_DECAY : 0;
    }
    return SNUG_OK;
}

static snug_total total_of(double cost)
{
    return (snug_total){0, cost > 0 ? (uint64_t)cost + ((double)(uint64_t)cost < cost) : 0};
}

static snug_status take_results(struct pool *pool, struct rounds *rounds)
{
    struct strategy_solver *solver = rounds->solver;
    size_t bytes = rounds->network.variables.count * sizeof *rounds->best;
    struct strategy_searcher
        *winner = &rounds->searchers[rounds->searchers[1].cost < rounds->searchers[0].cost],
        *loser = &rounds->searchers[winner == rounds->searchers];
    snug_total bound =
        total_of(MIN(MAX(winner->dual.bound, loser->dual.bound), (double)SNUG_FORBIDDEN));
    snug_choice result;
    /* A sum that holds a forbidden cost rounds the other costs away, so its bound is unsafe. */
    if (rounds->avoids_forbidden && total_below(solver->lower_bound, bound))
        solver->lower_bound = bound;
    for (int i = 0; i < WORKERS; i++)
        memcpy(rounds->searchers[i].proposal, loser->primal.labels, bytes);
    if (winner->cost >= rounds->best_cost)
        return SNUG_OK;
    rounds->best_cost = winner->cost;
    memcpy(rounds->best, winner->found, bytes);
    for (size_t n = 0; n < solver->choices->nodes.count; n++)
        rounds->strategies[n] =
            rounds->network.nodes[n].of_label[rounds->best[rounds->network.nodes[n].variable]];
    TRY(snug_evaluate_choice(pool, solver->choices, rounds->strategies, &result));
    if (total_below(result.cost, solver->cost)) {
        solver->cost = result.cost;
        memcpy(solver->strategies, rounds->strategies,
               solver->choices->nodes.count * sizeof *rounds->strategies);
    }
    return SNUG_OK;
}

static snug_status prepare(struct pool *pool, struct rounds *rounds)
{
    const struct cost_network *network = &rounds->network;
    NEW(pool, rounds->best, network->variables.count);
    NEW(pool, rounds->strategies, network->choices->nodes.count);
    for (uint32_t i = 0; i < WORKERS; i++) {
        struct strategy_searcher *searcher = &rounds->searchers[i];
        TRY(snug_dual_create(&searcher->pool, network, i, &searcher->dual));
        TRY(snug_primal_create(&searcher->pool, network, i, &searcher->primal));
        NEW(&searcher->pool, searcher->found, network->variables.count);
        NEW(&searcher->pool, searcher->proposal, network->variables.count);
    }
    return SNUG_OK;
}

static bool pays_forbidden(const struct strategy_solver *solver)
{
    return !total_below(solver->cost, (snug_total){0, SNUG_FORBIDDEN});
}

/* One very long round gains less than several new ones, so their length is capped. Under a time
 * limit, rounds double in length up to that cap, or until one takes a fair share of the time. */
static snug_status run_rounds(struct pool *pool, struct rounds *rounds, uint32_t effort,
                              double seconds)
{
    struct strategy_solver *solver = rounds->solver;
    uint64_t size = rounds->network.entry_count +
                    SIZE_PER_LABEL * (uint64_t)rounds->network.label_count + LEAST_NETWORK_SIZE;
    uint64_t budget = MIN(BUDGET_PER_SIZE * size, (uint64_t)MAX_BASE_BUDGET)
                      << DOUBLINGS_PER_EFFORT * (seconds > 0 ? TIMED_EFFORT : effort);
    uint64_t longest =
        size * (is_small(&rounds->network) ? SMALL_ROUND_PER_SIZE : LARGE_ROUND_PER_SIZE);
    rounds->ticks = MIN(budget / LEAST_ROUNDS, longest);
    for (; (seconds > 0 || rounds->round < budget / rounds->ticks) && !is_proved_optimal(solver) &&
           !snug_deadline_passed(&solver->deadline);
         rounds->round++) {
        double before = snug_deadline_elapsed(&solver->deadline);
        TRY(snug_race(run_worker, rounds, WORKERS, snug_thread_count(solver->options->threads),
                      &solver->deadline));
        snug_total cost = solver->cost;
        TRY(take_results(pool, rounds));
        solver->counts.rounds++;
        if (total_below(solver->cost, cost))
            snug_dump(solver->options, PASS_STRATEGY,
                      "round %" PRIu64 ": cost %.0f, lower bound %.0f", solver->counts.rounds,
                      total_as_double(solver->cost), total_as_double(solver->lower_bound));
        double now = snug_deadline_elapsed(&solver->deadline);
        if (seconds > 0 && rounds->avoids_forbidden && pays_forbidden(solver) &&
            now > seconds * AVOIDING_SHARE)
            break;
        if (now - before < seconds / ROUNDS_PER_TIME_LIMIT)
            rounds->ticks = MIN(2 * rounds->ticks, longest);
    }
    return SNUG_OK;
}

static snug_status attempt(struct pool *pool, struct rounds *rounds, uint32_t effort,
                           double seconds)
{
    struct strategy_solver *solver = rounds->solver;
    bool is_infeasible;
    TRY(snug_network_of(solver->choices, &solver->sections, solver->options->allocator,
                        &rounds->network));
    size_t variables = rounds->network.variables.count, labels = rounds->network.label_count;
    TRY(snug_reduce_network(&rounds->network,
                            rounds->avoids_forbidden ? (double)SNUG_FORBIDDEN : IMPOSSIBLE,
                            solver->techniques, &solver->counts.reductions, &is_infeasible));
    if (is_infeasible)
        return SNUG_OK;
    /* Variable 0 and its one label are not the caller's. */
    snug_dump(solver->options, PASS_STRATEGY,
              "reduced %zu variables with %zu labels to %zu with %zu, %s forbidden costs",
              variables - 1, labels - 1, rounds->network.variables.count - 1,
              rounds->network.label_count - 1, rounds->avoids_forbidden ? "without" : "with");
    TRY(prepare(pool, rounds));
    return run_rounds(pool, rounds, effort, seconds);
}

/* The first attempt rules out forbidden costs, which shrinks the problem most. A second attempt
 * allows them, but only if the best choice still pays one. */
snug_status snug_search_choices(struct pool *pool, struct strategy_solver *solver, uint32_t effort,
                                double seconds)
{
    snug_status status = SNUG_OK;
    for (int pays = 0; pays < 2 && status == SNUG_OK; pays++) {
        struct rounds rounds = {
            .solver = solver, .best_cost = IMPOSSIBLE, .avoids_forbidden = !pays};
        if (is_proved_optimal(solver) || (pays && !pays_forbidden(solver)) ||
            snug_deadline_passed(&solver->deadline))
            break;
        for (int i = 0; i < WORKERS; i++)
            rounds.searchers[i].pool = snug_pool(solver->options->allocator);
        status = attempt(pool, &rounds, effort, seconds);
        FOR_EACH_OF (struct strategy_searcher, searcher, rounds.searchers, WORKERS) {
            solver->counts.dual_steps += searcher->dual_steps;
            solver->counts.neighbourhoods += searcher->primal.steps;
            solver->counts.moves += searcher->primal.moves;
            snug_pool_free(&searcher->pool);
        }
        snug_pool_free(&rounds.network.pool);
    }
    return status;
}
