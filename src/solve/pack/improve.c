/* Closes the gap between the best packing and the lower bound, in rounds. In each, a few workers
 * try for different heights, either by searching the whole problem or through windows. A problem
 * that is crowded throughout has no window, and goes down by ejection alone. */
#include "base/dump.h"
#include "solve/pack/ejection.h"
#include "solve/pack/exact.h"
#include "solve/pack/tuning.h"
#include "solve/pack/windows.h"

enum {
    WHOLE,
    BY_WINDOWS
};

struct improver {
    struct solver *solver;
    struct exact_setup setup;
    struct exact_attempt attempts[ROUND_WORKERS];
    struct pack_outcome outcomes[ROUND_WORKERS];
    uint64_t *crowding;
    bool can_search, in_windows, has_descended;
    uint64_t enough; /* A worker that reaches this height ends its round. */
    int64_t budget, spent[2];
    int64_t quantum[2]; /* The ticks for one search. Like `spent`, it is indexed by method. */
};

static snug_status search_whole(struct exact_attempt *attempt, const struct worker *worker,
                                struct pack_outcome *outcome)
{
    const struct problem *problem = attempt->setup->problem;
    snug_status status = snug_attempt_run(attempt, outcome->aim, &outcome->ticks, worker);
    move_counts(&outcome->counts, &attempt->counts);
    if (status == SNUG_NO_FIT)
        snug_attempt_blame(attempt, NULL, outcome->culprits);
    TRY(status);
    memcpy(outcome->offsets, attempt->offsets, problem->item_count * sizeof *attempt->offsets);
    outcome->height = height_of(problem, outcome->offsets);
    return SNUG_OK;
}

static snug_status run_worker(void *context, const struct worker *worker)
{
    struct improver *improver = context;
    const struct solver *solver = improver->solver;
    struct pack_outcome *outcome = &improver->outcomes[worker->task];
    uint64_t seed = solver->window_rounds * (ROUND_WORKERS + 1) + worker->task;
    outcome->status = improver->in_windows
                          ? snug_try_windows(solver, improver->crowding, seed,
                                             improver->quantum[BY_WINDOWS], worker, outcome)
                          : search_whole(&improver->attempts[worker->task], worker, outcome);
    /* Where a stopped worker gets to depends on timing. So a worker may stop the others only when
     * it reaches enough, after which their results are not used. */
    if (outcome->height <= improver->enough)
        snug_worker_wins(worker);
    return outcome->status == SNUG_NO_MEMORY ? SNUG_NO_MEMORY : SNUG_OK;
}

/* The first worker aims at the goal, and the others at ever smaller gains. If the goal is a
 * capacity, all but the last aim at it. The last improves the size to report if the capacity is
 * missed. */
static uint64_t aim_of(const struct improver *improver, uint32_t worker)
{
    const struct solver *solver = improver->solver;
    uint64_t step = solver->problem->step, goal = goal_of(solver) / step,
             last = (solver->height - 1) / step;
    uint64_t gap = last - MIN(goal, last), share = AIM_SIXTEENTHS[improver->in_windows][worker];
    if (improver->enough > goal_of(solver))
        return improver->enough / step * step;
    if (goal_of(solver) > solver->lower_bound && worker + 1 < ROUND_WORKERS)
        return goal * step;
    return (last - gap / 16 * share - gap % 16 * share / 16) * step;
}

/* Workers after one that reaches enough are not counted, so threads do not change the counters.
 */
static void take_outcomes(struct improver *improver, int64_t ticks)
{
    struct solver *solver = improver->solver;
    for (uint32_t i = 0; i < ROUND_WORKERS && solver->height > improver->enough; i++) {
        struct pack_outcome *outcome = &improver->outcomes[i];
        const char *method = improver->in_windows ? "windows" : "search";
        move_counts(&solver->counts, &outcome->counts);
        solver->ticks += ticks - outcome->ticks;
        improver->spent[improver->in_windows] +=
            ticks - outcome->ticks + solver->problem->item_count;
        if (outcome->height < solver->height) {
            snug_solver_offer(solver, outcome->offsets);
            snug_dump(solver->options, PASS_PACK, "%s: height %" PRIu64, method, solver->height);
        }
        if (outcome->status == SNUG_NO_FIT) {
            snug_solver_refute(solver, outcome->aim, outcome->culprits);
            snug_dump(solver->options, PASS_PACK, "%s: nothing fits in %" PRIu64, method,
                      outcome->aim);
        }
    }
}

/* What the first rounds aim at. */
static uint64_t near_goal(const struct solver *solver)
{
    return MAX(goal_of(solver), near_bound(solver));
}

static int64_t ticks_left(const struct improver *improver)
{
    return improver->budget - improver->spent[WHOLE] - improver->spent[BY_WINDOWS];
}

/* Whether so many items are crowded that a window would have to hold most of the problem. */
static bool is_level(const struct improver *improver)
{
    const struct solver *solver = improver->solver;
    uint64_t near = goal_of(solver) - MIN((solver->height - goal_of(solver)) / 2, goal_of(solver));
    uint32_t crowded = 0;
    for (uint32_t i = 0; i < solver->problem->item_count; i++)
        crowded += improver->crowding[i] > near;
    return crowded > MAX(solver->problem->item_count / LEVEL_DIVISOR, FEW_ITEMS);
}

static snug_status run_round(struct improver *improver)
{
    struct solver *solver = improver->solver;
    bool windows = improver->in_windows;
    int64_t left = ticks_left(improver);
    int64_t ticks = windows ? left / WINDOW_BUDGET_DIVISOR
                            : MIN(improver->quantum[WHOLE], left / ROUND_WORKERS + 1);
    if (windows && !improver->has_descended && is_level(improver))
        ticks =
            MIN(ticks / ROUND_WORKERS, LEVEL_TICKS_PER_ITEM * (int64_t)solver->problem->item_count);
    uint64_t height = solver->height;
    bool is_first = windows && solver->window_rounds < NEAR_ROUNDS && height > near_goal(solver);
    improver->enough = is_first ? near_goal(solver) : goal_of(solver);
    for (uint32_t i = 0; i < ROUND_WORKERS; i++) {
        struct pack_outcome *outcome = &improver->outcomes[i];
        if (outcome->status == SNUG_NO_FIT)
            memset(outcome->culprits, 0, solver->problem->item_count * sizeof *outcome->culprits);
        *outcome = (struct pack_outcome){.aim = aim_of(improver, i),
                                         .ticks = ticks,
                                         .status = SNUG_OUT_OF_BUDGET,
                                         .height = height,
                                         .offsets = outcome->offsets,
                                         .culprits = outcome->culprits};
    }
    bool worth_threads = improver->quantum[windows] >= TICKS_WORTH_A_THREAD ||
                         solver->problem->item_count > FEW_ITEMS;
    TRY(snug_race(run_worker, improver, ROUND_WORKERS, worth_threads ? solver->threads : 1,
                  solver->deadline));
    take_outcomes(improver, ticks);
    *(windows ? &solver->window_rounds : &solver->search_rounds) += 1;
    if (is_first && solver->height <= improver->enough && solver->options->seconds <= 0)
        improver->budget -= ticks_left(improver) - ticks_left(improver) / NEAR_BUDGET_DIVISOR;
    if (solver->height == height)
        improver->quantum[windows] =
            MIN(2 * improver->quantum[windows],
                windows || !solver->problem->stackable ? INT64_MAX / 8 : MAX_SEARCH_TICKS);
    return SNUG_OK;
}

static snug_status prepare_search(struct improver *improver)
{
    struct solver *solver = improver->solver;
    snug_status status = solver->problem->item_count > MAX_SEARCH_ITEMS
                             ? SNUG_OUT_OF_BUDGET
                             : snug_exact_set_up(solver->pool, solver->problem, solver->techniques,
                                                 MAX_SEARCH_ENTRIES, &improver->setup);
    improver->can_search = status == SNUG_OK;
    improver->spent[WHOLE] += improver->setup.ticks;
    solver->ticks += improver->setup.ticks;
    solver->counts.peeled += improver->setup.partition.peeled.count;
    for (uint32_t i = 0; i < ROUND_WORKERS && status == SNUG_OK; i++)
        status = snug_attempt_begin(solver->pool, &improver->setup, i, &improver->attempts[i]);
    return status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
}

/* One aim after another, each from the last, until one takes much longer than all before it. */
static snug_status descend(void *context, const struct worker *worker)
{
    struct improver *improver = context;
    struct solver *solver = improver->solver;
    const struct problem *problem = solver->problem;
    struct pool pool = snug_pool(solver->options->allocator);
    uint64_t *offsets =
        memcpy(improver->outcomes->offsets, solver->offsets, problem->item_count * sizeof *offsets);
    int64_t used = 0, least = DESCENT_TICKS_PER_ITEM * (int64_t)problem->item_count;
    int64_t budget =
        solver->options->seconds > 0
            ? ticks_left(improver)
            : MIN(ticks_left(improver),
                  (int64_t)MAX_DESCENT_TICKS << DOUBLINGS_PER_EFFORT * solver->options->effort);
    struct ejector *ejector;
    snug_status status =
        snug_ejector_create(&pool, problem, 0, solver->window_rounds, offsets, &ejector);
    while (status == SNUG_OK && !is_solved(solver) && used < budget &&
           !snug_worker_should_stop(worker)) {
        uint64_t gap = (solver->height - goal_of(solver)) / problem->step;
        int64_t ticks = MIN(MAX(2 * used, least), budget - used), left = ticks;
        status = snug_eject(ejector,
                            solver->height -
                                MIN((gap / DESCENT_DIVISOR + 1) * problem->step, solver->height),
                            &left, worker);
        used += ticks - left;
        solver->counts.ejections++;
        if (status == SNUG_OK)
            snug_solver_offer(solver, offsets);
    }
    snug_pool_free(&pool);
    snug_dump(solver->options, PASS_PACK, "ejection: height %" PRIu64, solver->height);
    improver->spent[BY_WINDOWS] += used, solver->ticks += used;
    improver->has_descended = true;
    if (problem->item_count > MANY_ITEMS && solver->options->seconds <= 0)
        improver->budget = 0; /* Neither method has more to give at this effort. */
    return status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
}

static bool is_turn_of_windows(const struct improver *improver)
{
    const int64_t *spent = improver->spent;
    if (!(improver->solver->techniques & WINDOWS) || !improver->can_search)
        return improver->solver->techniques & WINDOWS;
    if (improver->solver->problem->item_count > FEW_ITEMS)
        return spent[BY_WINDOWS] / FAVOURED_WORK_RATIO <= spent[WHOLE];
    return spent[BY_WINDOWS] + WINDOW_DELAY < spent[WHOLE] / FAVOURED_WORK_RATIO;
}

static snug_status improve(struct improver *improver)
{
    struct solver *solver = improver->solver;
    for (uint32_t i = 0; i < ROUND_WORKERS; i++) {
        NEW(solver->pool, improver->outcomes[i].offsets, solver->problem->item_count);
        NEW(solver->pool, improver->outcomes[i].culprits, solver->problem->item_count);
    }
    while (!is_solved(solver) && ticks_left(improver) > 0 &&
           (improver->can_search || solver->techniques & WINDOWS) &&
           !snug_deadline_passed(solver->deadline)) {
        improver->in_windows = is_turn_of_windows(improver);
        if (improver->in_windows && !improver->crowding)
            TRY(snug_find_crowding(solver->pool, solver->problem, &improver->crowding));
        if (!improver->in_windows && !improver->attempts[0].setup)
            TRY(prepare_search(improver));
        uint64_t height = solver->height;
        if (improver->in_windows || improver->can_search)
            TRY(run_round(improver));
        if (improver->in_windows && solver->height == height && height > near_goal(solver) &&
            solver->problem->item_count > FEW_ITEMS && !improver->has_descended &&
            solver->techniques & EJECTION)
            TRY(snug_race(descend, improver, 1, 1, solver->deadline));
    }
    return SNUG_OK;
}

snug_status snug_improve(struct solver *solver)
{
    const snug_options *options = solver->options;
    int64_t budget = ((int64_t)solver->problem->item_count * BUDGET_PER_ITEM + LEAST_BUDGET)
                     << DOUBLINGS_PER_EFFORT * options->effort;
    struct improver improver = {.solver = solver,
                                .can_search = solver->techniques & SEARCH,
                                .budget = options->seconds > 0 ? INT64_MAX / 2 : budget,
                                .quantum = {FIRST_SEARCH_TICKS, FIRST_WINDOW_TICKS}};
    snug_status status = improve(&improver);
    for (uint32_t i = 0; i < ROUND_WORKERS; i++)
        if (improver.attempts[i].setup)
            snug_attempt_end(&improver.attempts[i]);
    return status;
}
