/* Closes the gap between the best packing and the lower bound, in rounds. In each, a few workers
 * try for different heights, either by searching the whole problem or through windows. */
#include "base/dump.h"
#include "base/sort.h"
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
    uint32_t *by_load;
    bool can_search, in_windows;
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
                          ? snug_try_windows(solver, improver->by_load, seed,
                                             improver->quantum[BY_WINDOWS], worker, outcome)
                          : search_whole(&improver->attempts[worker->task], worker, outcome);
    /* Where a stopped worker gets to depends on timing. So a worker may stop the others only when
     * it reaches the goal, after which their results are not used. */
    if (outcome->height <= goal_of(solver))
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
    if (goal_of(solver) > solver->lower_bound && worker + 1 < ROUND_WORKERS)
        return goal * step;
    return (last - gap / 16 * share - gap % 16 * share / 16) * step;
}

/* Workers after one that reaches the goal are not counted, so threads do not change the counters.
 */
static void take_outcomes(struct improver *improver, int64_t ticks)
{
    struct solver *solver = improver->solver;
    for (uint32_t i = 0; i < ROUND_WORKERS && solver->height > goal_of(solver); i++) {
        struct pack_outcome *outcome = &improver->outcomes[i];
        const char *method = improver->in_windows ? "windows" : "search";
        move_counts(&solver->counts, &outcome->counts);
        solver->ticks += ticks - outcome->ticks;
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

static snug_status run_round(struct improver *improver)
{
    struct solver *solver = improver->solver;
    bool windows = improver->in_windows;
    int64_t left = improver->budget - improver->spent[WHOLE] - improver->spent[BY_WINDOWS];
    int64_t ticks = windows ? left / WINDOW_BUDGET_DIVISOR
                            : MIN(improver->quantum[WHOLE], left / ROUND_WORKERS + 1);
    uint64_t height = solver->height;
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
    for (uint32_t i = 0; i < ROUND_WORKERS; i++)
        improver->spent[windows] +=
            ticks - improver->outcomes[i].ticks + solver->problem->item_count;
    *(windows ? &solver->window_rounds : &solver->search_rounds) += 1;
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

static snug_status prepare_windows(struct improver *improver)
{
    const struct problem *problem = improver->solver->problem;
    uint64_t *room;
    NEW(improver->solver->pool, room, problem->section_count);
    for (uint32_t s = 0; s < problem->section_count; s++)
        room[s] = ~problem->load[s];
    return snug_sorted_ids(improver->solver->pool, problem->section_count, room,
                           &improver->by_load);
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
    while (solver->height > goal_of(solver) &&
           improver->spent[WHOLE] + improver->spent[BY_WINDOWS] < improver->budget &&
           (improver->can_search || solver->techniques & WINDOWS) &&
           !snug_deadline_passed(solver->deadline)) {
        improver->in_windows = is_turn_of_windows(improver);
        if (improver->in_windows && !improver->by_load)
            TRY(prepare_windows(improver));
        if (!improver->in_windows && !improver->attempts[0].setup)
            TRY(prepare_search(improver));
        if (improver->in_windows || improver->can_search)
            TRY(run_round(improver));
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
