#include "solve/pack/solve.h"

#include <string.h>

#include "base/dump.h"
#include "base/options.h"
#include "solve/pack/passes.h"
#include "solve/pack/pins.h"
#include "solve/pack/search/scans.h"
#include "solve/pack/solver.h"

void snug_solver_offer(struct solver *solver, const uint64_t *offsets)
{
    uint64_t height = height_of(solver->problem, offsets);
    if (height < solver->height) {
        solver->height = height;
        memcpy(solver->offsets, offsets, solver->problem->item_count * sizeof *offsets);
    }
    solver->deadline->progress.best = solver->height;
    solver->deadline->progress.lower_bound = solver->lower_bound;
}

void snug_solver_refute(struct solver *solver, uint64_t height, const bool *culprits)
{
    if (solver->lower_bound <= solver->capacity)
        memcpy(solver->culprits, culprits, solver->problem->item_count * sizeof *culprits);
    solver->lower_bound = MAX(solver->lower_bound, height + solver->problem->step);
    solver->deadline->progress.lower_bound = solver->lower_bound;
}

static void report_conflict(const struct solver *solver, size_t count, bool *in_conflict)
{
    const uint32_t *item_of = solver->problem->item_of;
    if (solver->problem->lower_bound > solver->capacity)
        snug_explain_bound(solver->problem, solver->capacity, solver->culprits);
    for (size_t i = 0; i < count; i++)
        in_conflict[i] =
            solver->lower_bound > solver->capacity && solver->culprits[item_of ? item_of[i] : i];
}

static snug_status run_stages(struct solver *solver, bool pins_collide)
{
    const snug_options *options = solver->options;
    snug_algorithm algorithm = pins_collide && options->algorithm == SNUG_ALGORITHM_AUTO
                                   ? SNUG_ALGORITHM_NO_REUSE
                                   : options->algorithm;
    if (algorithm != SNUG_ALGORITHM_AUTO) {
        TRY(snug_run_pass(options->allocator, solver->problem, snug_classic_pass(algorithm), NULL,
                          solver->offsets));
        solver->height = height_of(solver->problem, solver->offsets);
        solver->greedy_passes++;
        return SNUG_OK;
    }
    TRY(snug_race_passes(solver));
    if (options->effort == 0 && options->seconds <= 0)
        return SNUG_OK;
    /* In a large problem the classics seldom win, and give up sooner against a better packing. */
    if (solver->problem->item_count > MANY_ITEMS && options->seconds <= 0) {
        TRY(snug_improve(solver));
        return is_solved(solver) ? SNUG_OK : snug_race_classics(solver);
    }
    if (!is_solved(solver))
        TRY(snug_race_classics(solver));
    return snug_improve(solver);
}

static snug_status prepare_problem(struct pool *pool, snug_buffers buffers,
                                   const snug_options *options, bool ties_pins,
                                   struct problem *problem, bool *pins_collide, snug_error *err)
{
    TRY(snug_build_problem(pool, &buffers, options->alignment, problem, err));
    TRY(snug_pins_collide(options->allocator, problem, pins_collide));
    if (!ties_pins || !*pins_collide)
        return SNUG_OK;
    TRY(snug_tie_pins(pool, &buffers));
    TRY(snug_build_problem(pool, &buffers, options->alignment, problem, err));
    return snug_pins_collide(options->allocator, problem, pins_collide);
}

static void dump_problem(const struct solver *solver, size_t buffer_count)
{
    const struct problem *problem = solver->problem;
    snug_dump(solver->options, PASS_PACK,
              "%zu buffers as %" PRIu32 " items (%" PRIu32 " pinned) in %" PRIu32
              " sections: peak %" PRIu64 ", lower bound %" PRIu64,
              buffer_count, problem->item_count, problem->pinned_count, problem->section_count,
              problem->peak, problem->lower_bound);
}

static void dump_result(const struct solver *solver)
{
    const struct search_counts *counts = &solver->counts;
    snug_dump(solver->options, PASS_PACK, "result: height %" PRIu64 ", lower bound %" PRIu64,
              solver->height, solver->lower_bound);
    snug_dump(solver->options, PASS_PACK,
              "greedy_passes=%" PRIu32 " skyline_passes=%" PRIu32 " search_rounds=%" PRIu64
              " window_rounds=%" PRIu64 " windows=%" PRIu64 " ejections=%" PRIu64 " peeled=%" PRIu64
              " placements=%" PRIu64 " flush_bonuses=%" PRIu64 " conflicts=%" PRIu64
              " section_prunes=%" PRIu64 " nogoods=%" PRIu64 " restarts=%" PRIu64 " ticks=%" PRId64
              " vector_bits=%u",
              solver->greedy_passes, solver->skyline_passes, solver->search_rounds,
              solver->window_rounds, counts->windows, counts->ejections, counts->peeled,
              counts->placements, counts->flush_bonuses, counts->conflicts, counts->section_prunes,
              counts->nogoods, counts->restarts, solver->ticks,
              snug_scans(solver->techniques & VECTORS)->vector_bits);
}

static snug_status solve(struct pool *pool, const snug_buffers *buffers, bool ties_pins,
                         const snug_options *options, struct deadline *deadline, uint64_t *offsets,
                         snug_packing *packing, snug_error *err)
{
    struct problem problem;
    bool pins_collide;
    TRY(prepare_problem(pool, *buffers, options, ties_pins, &problem, &pins_collide, err));
    struct solver solver = {.pool = pool,
                            .problem = &problem,
                            .options = options,
                            .deadline = deadline,
                            .threads = snug_thread_count(options->threads),
                            .capacity = snug_usable_capacity(options),
                            .lower_bound = problem.lower_bound,
                            .height = SNUG_UNSET};
    NEW(pool, solver.offsets, problem.item_count);
    NEW(pool, solver.culprits, problem.item_count);
    solver.techniques = snug_techniques(options);
    /* With so many pinned items, every further pass turns quadratic before it gains anything. */
    if (problem.item_count > MANY_ITEMS &&
        problem.pinned_count > problem.item_count / PINNED_DIVISOR &&
        options->effort <= DEFAULT_EFFORT && options->seconds <= 0)
        solver.near_enough = near_bound(&solver);
    dump_problem(&solver, buffers->count);
    TRY(run_stages(&solver, pins_collide));
    dump_result(&solver);
    if (packing->in_conflict)
        report_conflict(&solver, buffers->count, packing->in_conflict);
    for (size_t i = 0; i < buffers->count; i++)
        offsets[i] = problem.item_of ? solver.offsets[problem.item_of[i]] + problem.shift[i]
                                     : solver.offsets[i];
    *packing =
        (snug_packing){sizeof *packing,   solver.height,        solver.lower_bound, problem.peak,
                       problem.peak_time, packing->in_conflict, packing->arenas};
    return SNUG_OK;
}

static snug_status solve_in_pool(bool ties_pins, const snug_buffers *buffers,
                                 const snug_options *options, struct deadline *deadline,
                                 uint64_t *offsets, snug_packing *packing, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = solve(&pool, buffers, ties_pins, options, deadline, offsets, packing, err);
    snug_pool_free(&pool);
    return status;
}

snug_status snug_solve(const snug_buffers *buffers, const snug_options *options,
                       struct deadline *deadline, uint64_t *offsets, snug_packing *packing,
                       snug_error *err)
{
    return solve_in_pool(false, buffers, options, deadline, offsets, packing, err);
}

snug_status snug_solve_around_pins(const snug_buffers *buffers, const snug_options *options,
                                   struct deadline *deadline, uint64_t *offsets,
                                   snug_packing *packing, snug_error *err)
{
    return solve_in_pool(true, buffers, options, deadline, offsets, packing, err);
}
