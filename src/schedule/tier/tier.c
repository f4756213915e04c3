/* Sums of bytes are far easier to search than offsets, and the packer nearly always finds offsets
 * for them. A short search among real offsets wins back what it had to drop. */
#include "schedule/tier/tier.h"

static uint64_t size_of(const struct timeline *timeline)
{
    return timeline->values.count + timeline->uses.count;
}

uint32_t snug_quarterings(const struct timeline *timeline, uint32_t effort)
{
    uint32_t times = 0;
    while (times + 1 < effort && size_of(timeline) << 2 * times < 256)
        times++;
    return times;
}

snug_status snug_search_layout(struct tier_search *search, uint32_t effort,
                               const struct worker *worker, bool *is_done)
{
    uint64_t size = size_of(search->layout->timeline);
    uint64_t ticks = MAX(MIN(size * 1024, (uint64_t)1 << 17) << 2 * effort >> 1, size * 1024);
    struct deadline unwatched; /* The search's own belongs to another thread. */
    snug_deadline_start(&unwatched, &(snug_options)SNUG_OPTIONS_INIT);
    TRY(snug_anneal(search, (struct cooling){0.6, 0.01, ticks}, worker));
    TRY(snug_give_offsets(search->layout, MIN(effort, 3), &unwatched, is_done));
    return *is_done ? snug_anneal(search, (struct cooling){0.03, 0.001, ticks / 4}, worker)
                    : SNUG_OK;
}
