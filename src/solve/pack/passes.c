#include "solve/pack/passes.h"

#include "base/options.h"
#include "base/sort.h"
#include "solve/pack/occupancy.h"

const char *snug_placement_name(enum placement placement)
{
    static const char *const NAMES[] = {
        [LOWEST_HOLE] = "first fit", [SMALLEST_HOLE] = "best fit",
        [SKYLINE] = "skyline",       [SKYLINE_ABOVE_PINS] = "skyline above pins",
        [LAZY] = "lazy best fit",    [LAZY_IN_SIZE_RUNS] = "size runs",
        [STACK] = "no reuse"};
    return NAMES[placement];
}

uint64_t snug_patience(const snug_options *options)
{
    return (uint64_t)USUAL_PATIENCE
           << DOUBLINGS_PER_EFFORT * (MAX(options->effort, DEFAULT_EFFORT) - DEFAULT_EFFORT);
}

struct greedy_pass snug_classic_pass(snug_algorithm algorithm)
{
    switch (algorithm) {
    case SNUG_ALGORITHM_SPATIAL:
        return pass_by(SMALLEST_HOLE, (struct ranking){{BY_SIZE, BY_DURATION}});
    case SNUG_ALGORITHM_TEMPORAL:
        return pass_by(SMALLEST_HOLE, (struct ranking){{BY_DURATION, BY_SIZE}});
    case SNUG_ALGORITHM_TFLM:
        return pass_by(LOWEST_HOLE, (struct ranking){{BY_SIZE, BY_LAST_ADDED}});
    case SNUG_ALGORITHM_LAZY_BEST_FIT:
        return (struct greedy_pass){.placement = LAZY};
    case SNUG_ALGORITHM_SIZE_RUNS:
        return (struct greedy_pass){.placement = LAZY_IN_SIZE_RUNS};
    default:
        return pass_by(STACK, (struct ranking){{BY_NOTHING}});
    }
}

/* As XLA does, counts the space up to the arena's present height as a hole. Only that one can be
 * smaller than the item with its padding. */
static uint64_t smallest_hole(struct occupancy *occupancy, const struct item *item,
                              uint64_t rounding, uint64_t height)
{
    uint64_t best = SNUG_UNSET, least = SNUG_UNSET, padded = round_up(item->size, rounding);
    bool top_may_be_smaller = padded > item->size && round_up(height, rounding) > height;
    for (uint64_t offset = 0; least > 0 || top_may_be_smaller;) {
        offset = snug_occupancy_next(occupancy, offset);
        uint64_t headroom = snug_occupancy_headroom(occupancy, offset);
        if (headroom == SNUG_UNSET) {
            bool smaller =
                offset + item->size <= height && height - offset < saturating_add(least, padded);
            return smaller || best == SNUG_UNSET ? offset : best;
        }
        if (headroom < least) {
            least = headroom;
            best = offset;
        }
        offset += headroom + 1;
    }
    return best;
}

static uint64_t top_of_pins(const struct problem *problem)
{
    uint64_t top = 0;
    for (uint32_t i = 0; problem->pinned_count && i < problem->item_count; i++)
        if (problem->items[i].pin != SNUG_UNSET)
            top = MAX(top, problem->items[i].pin + problem->items[i].size);
    return top;
}

/* Adds pinned items from the lowest up, so that the index only appends and moves nothing. */
static snug_status place_pins(struct pool *pool, const struct problem *problem,
                              struct occupancy *occupancy, uint64_t *offsets)
{
    id_vec pinned = {0};
    for (uint32_t i = 0; i < problem->item_count; i++) {
        if (problem->items[i].pin != SNUG_UNSET) {
            offsets[i] = problem->items[i].pin;
            PUSH(pool, pinned, i);
        }
    }
    TRY(snug_sort_ids(pool, pinned.at, pinned.count, offsets));
    for (size_t i = 0; i < pinned.count; i++)
        TRY(snug_occupancy_add(occupancy, &problem->items[pinned.at[i]], offsets[pinned.at[i]]));
    return SNUG_OK;
}

/* Takes items in `order`, pinned ones first, each into the lowest or the smallest hole. */
static snug_status fit_in_order(struct pool *pool, const struct problem *problem,
                                const uint32_t *order, struct greedy_pass pass,
                                const struct worker *worker, uint64_t *offsets)
{
    struct occupancy *occupancy;
    TRY(snug_occupancy_create(pool, problem, &occupancy));
    if (problem->pinned_count)
        TRY(place_pins(pool, problem, occupancy, offsets));
    uint64_t height = top_of_pins(problem);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[order[i]];
        if (should_give_up(i, height, pass.to_beat, worker) ||
            (pass.patience &&
             snug_occupancy_steps(occupancy) > pass.patience + (uint64_t)INDEX_STEPS_PER_ITEM * i))
            return SNUG_OUT_OF_BUDGET;
        if (item->pin != SNUG_UNSET)
            continue;
        snug_occupancy_prefetch(occupancy, order + i, problem->item_count - i);
        TRY(snug_occupancy_open(occupancy, item));
        uint64_t offset = pass.placement == SMALLEST_HOLE
                              ? smallest_hole(occupancy, item, problem->rounding, height)
                              : snug_occupancy_next(occupancy, 0);
        offsets[order[i]] = offset;
        height = MAX(height, offset + item->size);
        TRY(snug_occupancy_add(occupancy, item, offset));
    }
    return should_give_up(1, height, pass.to_beat, worker) ? SNUG_OUT_OF_BUDGET : SNUG_OK;
}

static snug_status skyline_above_pins(struct pool *pool, const struct problem *problem,
                                      uint32_t *order, uint64_t *offsets)
{
    TRY(snug_skyline(pool, problem, order, round_up(top_of_pins(problem), problem->rounding), 0,
                     NULL, offsets));
    for (uint32_t i = 0; i < problem->item_count; i++)
        if (problem->items[i].pin != SNUG_UNSET)
            offsets[i] = problem->items[i].pin;
    return SNUG_OK;
}

static void stack_items(const struct problem *problem, uint64_t *offsets)
{
    uint64_t top = top_of_pins(problem);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        if (item->pin != SNUG_UNSET || item->size == 0) {
            offsets[i] = lowest_offset(item);
            continue;
        }
        offsets[i] = aligned_for(item, round_up(top, problem->rounding));
        top = offsets[i] + item->size;
    }
}

static snug_status run_pass(struct pool *pool, const struct problem *problem,
                            struct greedy_pass pass, const struct worker *worker, uint64_t *offsets)
{
    uint32_t *order;
    if (pass.placement == STACK) {
        stack_items(problem, offsets);
        return SNUG_OK;
    }
    if (snug_worker_should_stop(worker))
        return SNUG_OUT_OF_BUDGET;
    if (pass.placement == LAZY || pass.placement == LAZY_IN_SIZE_RUNS)
        return snug_lazy_best_fit(pool, problem, pass, worker, offsets);
    TRY(snug_rank_items(pool, problem, pass.ranking, &order));
    if (pass.placement == SKYLINE_ABOVE_PINS)
        return skyline_above_pins(pool, problem, order, offsets);
    if (pass.placement == SKYLINE) {
        struct pool boxes = snug_pool(&pool->allocator);
        bool is_final = has_only_free_boxes(problem);
        snug_status status =
            snug_skyline(&boxes, problem, order, 0, is_final ? pass.to_beat : 0, worker, offsets);
        snug_pool_free(&boxes);
        if (status != SNUG_OK || is_final)
            return status;
        /* The skyline ignores pins and shapes, so place by first fit in the order that it found. */
        pass.placement = LOWEST_HOLE;
    }
    return fit_in_order(pool, problem, order, pass, worker, offsets);
}

snug_status snug_run_pass(const snug_allocator *allocator, const struct problem *problem,
                          struct greedy_pass pass, const struct worker *worker, uint64_t *offsets)
{
    struct pool pool = snug_pool(allocator);
    snug_status status = run_pass(&pool, problem, pass, worker, offsets);
    snug_pool_free(&pool);
    return status;
}
