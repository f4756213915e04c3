#include "solve/pack/solve.h"

#include <string.h>

#include "base/options.h"
#include "solve/pack/passes.h"
#include "solve/pack/pins.h"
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

static snug_status run_stages(struct solver *solver, bool is_hopeless)
{
    const snug_options *options = solver->options;
    snug_algorithm algorithm = is_hopeless && options->algorithm == SNUG_ALGORITHM_AUTO
                                   ? SNUG_ALGORITHM_NO_REUSE
                                   : options->algorithm;
    if (algorithm != SNUG_ALGORITHM_AUTO) {
        TRY(snug_run_pass(options->allocator, solver->problem, snug_classic_pass(algorithm), NULL,
                          solver->offsets));
        solver->height = height_of(solver->problem, solver->offsets);
        return SNUG_OK;
    }
    TRY(snug_race_passes(solver));
    if (solver->height > goal_of(solver) && (options->effort > 0 || options->seconds > 0))
        TRY(snug_improve(solver));
    return SNUG_OK;
}

static snug_status pose(struct pool *pool, snug_buffers buffers, const snug_options *options,
                        bool ties_pins, struct problem *problem, bool *pins_collide,
                        snug_error *err)
{
    TRY(snug_build_problem(pool, &buffers, options->alignment, problem, err));
    TRY(snug_pins_collide(options->allocator, problem, pins_collide));
    if (!ties_pins || !*pins_collide)
        return SNUG_OK;
    TRY(snug_tie_pins(pool, &buffers));
    TRY(snug_build_problem(pool, &buffers, options->alignment, problem, err));
    return snug_pins_collide(options->allocator, problem, pins_collide);
}

static snug_status solve(struct pool *pool, const snug_buffers *buffers, bool ties_pins,
                         const snug_options *options, struct deadline *deadline, uint64_t *offsets,
                         snug_packing *packing, snug_error *err)
{
    struct problem problem;
    bool pins_collide;
    TRY(pose(pool, *buffers, options, ties_pins, &problem, &pins_collide, err));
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
    TRY(run_stages(&solver, pins_collide));
    if (packing->in_conflict)
        report_conflict(&solver, buffers->count, packing->in_conflict);
    for (size_t i = 0; i < buffers->count; i++)
        offsets[i] = problem.item_of ? solver.offsets[problem.item_of[i]] + problem.shift[i]
                                     : solver.offsets[i];
    *packing = (snug_packing){sizeof *packing, solver.height,     solver.lower_bound,
                              problem.peak,    problem.peak_time, packing->in_conflict};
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

snug_status snug_solve_round_pins(const snug_buffers *buffers, const snug_options *options,
                                  struct deadline *deadline, uint64_t *offsets,
                                  snug_packing *packing, snug_error *err)
{
    return solve_in_pool(true, buffers, options, deadline, offsets, packing, err);
}
