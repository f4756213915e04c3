/* Greedy passes: each places every item once and never goes back. */
#ifndef SNUG_SOLVE_PACK_PASSES_H
#define SNUG_SOLVE_PACK_PASSES_H

#include "base/race.h"
#include "solve/pack/ranking.h"
#include "solve/pack/tuning.h"

enum placement {
    LOWEST_HOLE,
    SMALLEST_HOLE,
    SKYLINE,
    SKYLINE_ABOVE_PINS, /* Wasteful with pins and shapes, but quick on any problem. */
    LAZY,
    LAZY_IN_SIZE_RUNS,
    STACK
};

struct greedy_pass {
    enum placement placement;
    struct ranking ranking;
    uint64_t to_beat; /* The pass gives up at this height. 0 means never. */
    /* With very many holes at once, looking for one takes quadratic time. The pass gives up when it
     * is this many steps behind a linear pace. 0 means never. */
    uint64_t patience;
};

static inline struct greedy_pass pass_by(enum placement placement, struct ranking ranking)
{
    return (struct greedy_pass){.placement = placement, .ranking = ranking};
}

/* Returns the pass that implements a classic algorithm. */
struct greedy_pass snug_classic_pass(snug_algorithm algorithm);

/* Fills `offsets`, one for each item. Returns SNUG_OUT_OF_BUDGET if it gives up, or `worker` is
 * told to stop. */
snug_status snug_run_pass(const snug_allocator *allocator, const struct problem *problem,
                          struct greedy_pass pass, const struct worker *worker, uint64_t *offsets);

const char *snug_placement_name(enum placement placement);

/* The `patience` of a pass at the options' effort. */
uint64_t snug_patience(const snug_options *options);

snug_status snug_lazy_best_fit(struct pool *pool, const struct problem *problem,
                               struct greedy_pass pass, const struct worker *worker,
                               uint64_t *offsets);

/* Builds from `base` up, taking each item as a box and ignoring pins. `order` comes in as the
 * preference and goes out as the order of placement. */
snug_status snug_skyline(struct pool *pool, const struct problem *problem, uint32_t *order,
                         uint64_t base, uint64_t to_beat, const struct worker *worker,
                         uint64_t *offsets);

static inline bool has_only_free_boxes(const struct problem *problem)
{
    return !problem->pinned_count && problem->piece_count <= problem->item_count;
}

static inline bool should_give_up(uint32_t placed, uint64_t height, uint64_t to_beat,
                                  const struct worker *worker)
{
    return (to_beat && height >= to_beat) ||
           (placed % ITEMS_BETWEEN_POLLS == 0 && snug_worker_should_stop(worker));
}

#endif
