/* Searches in three phases. Annealing first limits only each memory's live bytes, which is far
 * easier than choosing offsets. The packer then finds offsets for nearly all allocations. A short
 * annealing with offsets wins back what the packer had to drop. */
#include "schedule/tier/tier.h"

#include "base/dump.h"
#include "base/techniques.h"
#include "schedule/tier/tuning.h"

static uint64_t size_of(const struct timeline *timeline)
{
    return timeline->values.count + timeline->uses.count;
}

uint32_t snug_restart_levels(const struct timeline *timeline, uint32_t effort)
{
    uint32_t times = 0;
    while (times + 1 < effort && size_of(timeline) << 2 * times < SMALL_TIMELINE)
        times++;
    return times;
}

/* The layout's simulated seconds after each phase of the search. */
struct phase_seconds {
    double start, annealed, packed;
};

static void dump_search(const struct tier_search *search, uint32_t worker,
                        struct phase_seconds seconds, bool is_done)
{
    const struct layout *layout = search->layout;
    const snug_options *options = layout->timeline->options;
    const struct tier_counters *counters = &search->counters;
    if (is_done)
        snug_dump(options, PASS_TIER,
                  "worker %" PRIu32 " began at %.4g seconds, annealed to %.4g, packed to %.4g"
                  " and ended at %.4g",
                  worker, seconds.start, seconds.annealed, seconds.packed, layout->seconds);
    else
        snug_dump(options, PASS_TIER, "worker %" PRIu32 " found no offsets for its layout", worker);
    snug_dump(options, PASS_TIER,
              "worker=%" PRIu32 " moves=%" PRIu64 " kept_moves=%" PRIu64 " exchanges=%" PRIu64
              " offset_moves=%" PRIu64 " evictions=%" PRIu64 " ticks=%" PRIu64,
              worker, counters->moves, counters->kept_moves, counters->exchanges,
              counters->offset_moves, counters->evictions, layout->ticks);
}

snug_status snug_search_layout(struct tier_search *search, uint32_t effort,
                               const struct worker *worker, bool *is_done)
{
    struct layout *layout = search->layout;
    uint64_t size = size_of(layout->timeline);
    uint64_t ticks = MAX(MIN(size * BUDGET_PER_ELEMENT, MAX_BUDGET) << 2 * effort >> 1,
                         MIN(size * BUDGET_PER_ELEMENT, MAX_LEAST_BUDGET));
    struct phase_seconds seconds = {.start = layout->seconds};
    struct deadline no_deadline; /* The caller's deadline belongs to another thread. */
    snug_deadline_start(&no_deadline, &(snug_options)SNUG_OPTIONS_INIT);
    TRY(snug_anneal(search, (struct cooling){FIRST_HOT, FIRST_COLD, ticks}, worker));
    seconds.annealed = layout->seconds;
    TRY(snug_give_offsets(layout, MIN(effort, MAX_PACKING_EFFORT), &no_deadline, is_done));
    seconds.packed = layout->seconds;
    if (*is_done && snug_techniques(layout->timeline->options) & OFFSET_ANNEALING)
        TRY(snug_anneal(search,
                        (struct cooling){OFFSET_HOT, OFFSET_COLD, ticks / OFFSET_BUDGET_DIVISOR},
                        worker));
    dump_search(search, worker->task, seconds, *is_done);
    return SNUG_OK;
}
