/* Races greedy passes, since no one order wins everywhere. The classic algorithms are among them,
 * so the result is never worse than theirs, unless they are abandoned for taking quadratic time. */
#include "base/dump.h"
#include "solve/pack/passes.h"
#include "solve/pack/solver.h"
#include "solve/pack/tuning.h"

enum {
    MAX_PASSES = 12
};

struct portfolio {
    struct solver *solver;
    struct greedy_pass passes[MAX_PASSES];
    uint32_t count, first; /* Those from `first` on are in the present race. */
    uint64_t *offsets[MAX_PASSES];
    bool finished[MAX_PASSES];
};

static void add_pass(struct portfolio *portfolio, struct greedy_pass pass)
{
    if (pass.placement != SKYLINE || portfolio->solver->techniques & SKYLINE_PASSES)
        portfolio->passes[portfolio->count++] = pass;
}

/* There must be a result however soon the deadline passes, so the first pass ignores it. If that
 * pass turns quadratic, the skyline replaces it. With hints, pins or shapes the skyline would waste
 * much, so the slow pass first gets another try, until the deadline. */
static snug_status run_first_pass(const struct solver *solver, struct greedy_pass pass,
                                  const struct worker *worker, uint64_t *offsets)
{
    const snug_allocator *allocator = solver->options->allocator;
    const struct problem *problem = solver->problem;
    snug_status status = snug_run_pass(allocator, problem, pass, NULL, offsets);
    pass.patience = 0;
    if (status == SNUG_OUT_OF_BUDGET && (problem->hints || !has_only_free_boxes(problem)))
        status = snug_run_pass(allocator, problem, pass, worker, offsets);
    if (status != SNUG_OUT_OF_BUDGET)
        return status;
    pass = pass_by(SKYLINE_ABOVE_PINS, (struct ranking){{BY_DURATION, BY_SIZE}});
    return snug_run_pass(allocator, problem, pass, NULL, offsets);
}

static snug_status run_worker(void *context, const struct worker *worker)
{
    struct portfolio *portfolio = context;
    const struct solver *solver = portfolio->solver;
    uint32_t index = portfolio->first + worker->task;
    struct greedy_pass pass = portfolio->passes[index];
    pass.to_beat = portfolio->first ? solver->height : 0;
    pass.patience = snug_patience(solver->options);
    snug_status status = index ? snug_run_pass(solver->options->allocator, solver->problem, pass,
                                               worker, portfolio->offsets[index])
                               : run_first_pass(solver, pass, worker, portfolio->offsets[index]);
    if (status != SNUG_OK)
        return status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
    portfolio->finished[index] = true;
    if (height_of(solver->problem, portfolio->offsets[index]) <= goal_of(solver))
        snug_worker_wins(worker);
    return SNUG_OK;
}

static void take_pass(struct portfolio *portfolio, uint32_t index)
{
    struct solver *solver = portfolio->solver;
    struct greedy_pass pass = portfolio->passes[index];
    const char *placement = snug_placement_name(pass.placement),
               *key = snug_rank_key_name(pass.ranking.keys[0]);
    solver->greedy_passes++;
    solver->skyline_passes += pass.placement == SKYLINE;
    if (!portfolio->finished[index]) {
        snug_dump(solver->options, PASS_PACK, "%s by %s: gave up", placement, key);
        return;
    }
    snug_solver_offer(solver, portfolio->offsets[index]);
    if (snug_dumps(solver->options, PASS_PACK))
        snug_dump(solver->options, PASS_PACK, "%s by %s: height %" PRIu64, placement, key,
                  height_of(solver->problem, portfolio->offsets[index]));
}

static snug_status race_added(struct portfolio *portfolio)
{
    struct solver *solver = portfolio->solver;
    uint32_t items = solver->problem->item_count;
    uint32_t threads = items < ITEMS_WORTH_A_THREAD
                           ? 1
                           : MIN(solver->threads, MAX(ITEMS_IN_FLIGHT / items, LEAST_PASS_THREADS));
    for (uint32_t i = portfolio->first; i < portfolio->count; i++)
        NEW(solver->pool, portfolio->offsets[i], items);
    TRY(snug_race(run_worker, portfolio, portfolio->count - portfolio->first, threads,
                  solver->deadline));
    for (; portfolio->first < portfolio->count; portfolio->first++) {
        if (solver->height > goal_of(solver))
            take_pass(portfolio, portfolio->first);
        snug_release(solver->pool, portfolio->offsets[portfolio->first]);
    }
    return SNUG_OK;
}

snug_status snug_race_passes(struct solver *solver)
{
    struct portfolio portfolio = {.solver = solver};
    bool one_pass = solver->options->effort == 0 && solver->options->seconds <= 0;
    if (solver->problem->hints)
        add_pass(&portfolio, pass_by(LOWEST_HOLE, (struct ranking){{BY_HINT, BY_SIZE}}));
    if (!one_pass || !portfolio.count)
        add_pass(&portfolio, pass_by(LOWEST_HOLE, (struct ranking){{BY_SIZE_CLASS, BY_START}}));
    if (!one_pass)
        add_pass(&portfolio, pass_by(SKYLINE, (struct ranking){{BY_DURATION, BY_SIZE}}));
    return race_added(&portfolio);
}

/* These give up as soon as they cannot beat the best so far. Index 0 stays empty, as the pass there
 * would have to finish. */
snug_status snug_race_classics(struct solver *solver)
{
    struct portfolio portfolio = {.solver = solver, .first = 1, .count = 1};
    add_pass(&portfolio, pass_by(SKYLINE, (struct ranking){{BY_AREA}}));
    for (snug_algorithm classic = SNUG_ALGORITHM_SPATIAL; classic <= SNUG_ALGORITHM_SIZE_RUNS;
         classic++)
        add_pass(&portfolio, snug_classic_pass(classic));
    add_pass(&portfolio, snug_classic_pass(SNUG_ALGORITHM_NO_REUSE));
    return race_added(&portfolio);
}
