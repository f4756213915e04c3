/* The order in which buffers get fast memory. */
#include "base/sort.h"
#include "schedule/tier/tier.h"
#include "schedule/tier/tuning.h"
#include "schedule/tier/xla/assigner.h"

static bool is_more_memory_bound(void *context, const snug_interval *a, const snug_interval *b)
{
    (void)context;
    return a->benefit > b->benefit;
}

/* snug_sort passes no context, so each element carries the assigner. */
struct sorted_value {
    uint32_t id;
    const struct assigner *assigner;
};

static int by_precedence(const void *first, const void *second)
{
    const struct sorted_value *a = first, *b = second;
    const snug_tiering *tiering = &a->assigner->tiering;
    const snug_interval *intervals = a->assigner->intervals;
    if (tiering->precedes(tiering->context, &intervals[b->id], &intervals[a->id]))
        return 1;
    return tiering->precedes(tiering->context, &intervals[a->id], &intervals[b->id]) ? -1 : 0;
}

/* XLA's spatial order is by size, then by the length of the live range. */
static snug_status sort_values(struct pool *pool, const struct assigner *assigner, id_vec *order)
{
    const struct timeline *timeline = assigner->timeline;
    uint64_t *sizes, *lengths;
    struct sorted_value *sorted;
    NEW(pool, sizes, timeline->values.count);
    NEW(pool, lengths, timeline->values.count);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        sizes[v] = ~assigner->intervals[v].bytes;
        lengths[v] = ~(uint64_t)(assigner->intervals[v].last - assigner->intervals[v].first);
        if (assigner->intervals[v].bytes)
            PUSH(pool, *order, v);
    }
    TRY(snug_sort_ids(pool, order->at, order->count, lengths));
    TRY(snug_sort_ids(pool, order->at, order->count, sizes));
    if (!assigner->tiering.precedes)
        return SNUG_OK;
    NEW(pool, sorted, order->count);
    for (size_t i = 0; i < order->count; i++)
        sorted[i] = (struct sorted_value){order->at[i], assigner};
    snug_sort(sorted, order->count, sizeof *sorted, by_precedence);
    for (size_t i = 0; i < order->count; i++)
        order->at[i] = sorted[i].id;
    return SNUG_OK;
}

/* The algorithm has a budget only when it runs as a baseline for our own. */
static uint64_t last_tick_for(const struct layout *layout)
{
    const struct timeline *timeline = layout->timeline;
    return timeline->options->algorithm == SNUG_ALGORITHM_AUTO
               ? layout->ticks + XLA_BUDGET + (uint64_t)XLA_BUDGET_PER_USE * timeline->uses.count
               : UINT64_MAX;
}

snug_status snug_assign_as_xla(struct layout *layout, snug_algorithm algorithm, bool *is_done)
{
    const struct timeline *timeline = layout->timeline;
    struct assigner assigner = {
        .layout = layout, .timeline = timeline, .tiering = *timeline->tiering};
    snug_tiering *tiering = &assigner.tiering;
    id_vec order = {0};
    *is_done = true;
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++)
        if (tier != timeline->target->constants_tier &&
            rate_of(timeline, tier) > rate_of(timeline, assigner.fast))
            assigner.fast = tier;
    if (assigner.fast == HOME)
        return SNUG_OK;
    if (tiering->min_overlap < 0)
        tiering->min_overlap =
            tiering->picker == SNUG_PICKER_COUNT ? XLA_MIN_OVERLAP_COUNT : XLA_MIN_OVERLAP_RATIO;
    if (tiering->max_overlap < 0)
        tiering->max_overlap = XLA_MAX_OVERLAP;
    if (!tiering->precedes && algorithm == SNUG_ALGORITHM_XLA)
        tiering->precedes = is_more_memory_bound;
    TRY(snug_xla_find_intervals(layout->pool, &assigner));
    TRY(sort_values(layout->pool, &assigner, &order));
    uint64_t last_tick = last_tick_for(layout);
    for (size_t i = 0; i < order.count && (*is_done = layout->ticks < last_tick); i++)
        TRY(snug_xla_assign(&assigner, order.at[i]));
    return SNUG_OK;
}
