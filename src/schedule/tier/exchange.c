/* The move that changes the order: two adjacent runs of nodes swap places. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

static bool is_movable(const struct layout *layout, uint32_t position)
{
    return layout->timeline->nodes.at[layout->node_at[position]].is_movable;
}

/* The latest position before `limit` that the node at `position` must come after, or 0. */
static uint32_t last_predecessor(struct layout *layout, uint32_t position, uint32_t limit)
{
    const struct timeline *timeline = layout->timeline;
    struct ids before =
        op_of_node(timeline, &timeline->nodes.at[layout->node_at[position]])->predecessors;
    uint32_t last = 0;
    layout->ticks += before.count;
    for (size_t i = 0; i < before.count; i++) {
        uint32_t theirs = layout->position[timeline->node_of[before.at[i]]];
        last = theirs < limit ? MAX(last, theirs) : last;
    }
    return last;
}

static bool choose_runs(struct tier_search *search)
{
    struct layout *layout = search->layout;
    uint32_t middle = 1 + random_below(&search->random, layout->timeline->nodes.count - 1);
    uint32_t first = middle, end = middle, floor = 0;
    uint32_t before = 1 + random_below(&search->random, MAX_EXCHANGED_NODES),
             after = 1 + random_below(&search->random, MAX_EXCHANGED_NODES);
    for (; end < middle + after && is_movable(layout, end); end++) {
        uint32_t needed = last_predecessor(layout, end, middle);
        if (needed + 1 == middle || (end > middle && needed + before >= middle && needed > floor))
            break;
        floor = MAX(floor, needed);
    }
    while (end > middle && first + before > middle && first > floor + 1 &&
           is_movable(layout, first - 1))
        first--;
    search->first = first;
    search->middle = middle;
    search->end = first < middle ? end : 0;
    return search->end;
}

static uint32_t position_after_exchange(const struct tier_search *search, uint32_t position)
{
    if (position < search->first || position >= search->end)
        return position;
    return position < search->middle ? position + (search->end - search->middle)
                                     : position - (search->middle - search->first);
}

/* An eviction moves with the node before it, and a fetch with the node after it. */
static void move_copies(const struct tier_search *search, uint32_t value)
{
    struct allocation *allocations = allocations_of(search->layout, value);
    for (uint32_t slot = BACKING; slot < search->layout->values[value].allocation_count; slot++) {
        struct allocation *allocation = &allocations[slot];
        uint32_t length = allocation->ready - allocation->start;
        if (allocation->tier == SNUG_NONE)
            continue;
        allocation->ready =
            slot == BACKING ? position_after_exchange(search, allocation->start - 1) + 1 + length
                            : position_after_exchange(search, allocation->ready);
        allocation->start = allocation->ready - MIN(length, allocation->ready);
    }
}

snug_status snug_random_exchange(struct tier_search *search)
{
    struct layout *layout = search->layout;
    const struct timeline *timeline = layout->timeline;
    search->is_valid = choose_runs(search);
    if (!search->is_valid)
        return SNUG_OK;
    for (uint32_t p = search->first; p < search->end; p++) {
        const struct timeline_node *node = &timeline->nodes.at[layout->node_at[p]];
        for (size_t i = 0; i < node->uses.count; i++)
            TRY(snug_take_out(layout, timeline->uses.at[node->uses.at[i]].value));
        for (size_t i = 0; i < node->writes.count; i++)
            TRY(snug_take_out(layout, node->writes.at[i]));
        for (size_t i = 0; i < node->scratch.count; i++)
            TRY(snug_take_out(layout, node->scratch.at[i]));
    }
    TRY(snug_exchange(layout, search->first, search->middle, search->end));
    for (size_t i = 0; i < layout->touched.count && search->is_valid; i++) {
        move_copies(search, layout->touched.at[i]);
        TRY(snug_finish_edit(search, layout->touched.at[i]));
    }
    return SNUG_OK;
}
