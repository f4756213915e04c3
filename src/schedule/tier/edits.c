/* The edits of one value that moves are made of. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

snug_status snug_finish_edit(struct tier_search *search, uint32_t value)
{
    search->is_valid = search->is_valid && snug_settle(search->layout, value);
    return search->is_valid ? snug_put_in(search->layout, value) : SNUG_OK;
}

snug_status snug_end_change(struct tier_search *search)
{
    double added;
    if (!search->is_valid)
        return snug_undo_change(search->layout);
    TRY(snug_time_change(search->layout, &added));
    snug_keep_change(search->layout);
    return SNUG_OK;
}

snug_status snug_move_birth(struct tier_search *search, uint32_t id, uint32_t tier)
{
    struct ids members = search->layout->timeline->values.at[id].members;
    for (size_t i = 0; i <= members.count && search->is_valid; i++) {
        uint32_t value = i ? members.at[i - 1] : id;
        TRY(snug_take_out(search->layout, value));
        snug_reset_route(search->layout, value, tier);
        TRY(snug_finish_edit(search, value));
    }
    return SNUG_OK;
}

void snug_redirect(struct layout *layout, const struct tier_value *value, struct span positions,
                   uint32_t from, uint32_t to)
{
    for (uint32_t u = value->first_use; u < value->end_use; u++) {
        uint32_t now = position_of_use(layout, u);
        if (now >= positions.first && now <= positions.last &&
            (from == SNUG_NONE || layout->slot_of[u] == from))
            layout->slot_of[u] = to;
    }
}

/* Picks how many seconds of nodes a copy runs beside, on a logarithmic scale round the length of
 * the copy. */
static double random_overlap(struct tier_search *search, const struct tier_value *value)
{
    double seconds =
        (double)value->bytes / search->layout->timeline->target->spec.copy_bytes_per_second;
    uint32_t draw = random_below(&search->random, (size_t)OVERLAP_STEPS * OVERLAP_OCTAVES);
    uint32_t steps = (OVERLAP_STEPS + draw % OVERLAP_STEPS) << draw / OVERLAP_STEPS;
    return seconds * (double)steps / (OVERLAP_STEPS * LEAST_OVERLAP_DIVISOR);
}

static bool has_room(const struct layout *layout, uint32_t tier, uint32_t position, uint64_t bytes)
{
    return layout->gaps[position].in_flight < layout->timeline->target->spec.max_copies &&
           (!layout->loads[tier] ||
            layout->loads[tier][position] + bytes <= layout->timeline->capacities[tier]);
}

uint32_t snug_random_start(struct tier_search *search, uint32_t id, uint32_t tier, uint32_t ready)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    uint32_t start = ready, first = layout->timeline->positions[ready].first_gap;
    bool avoids_conflicts = one_in(search, 2);
    first = MAX(first, snug_first_gap(layout, id));
    for (double overlap = random_overlap(search, value); overlap > 0 && start > first; start--) {
        if (avoids_conflicts && start < ready && !has_room(layout, tier, start - 1, value->bytes))
            break;
        overlap -= layout->nodes[layout->node_at[start - 1]].seconds;
    }
    layout->ticks += ready - start;
    return start;
}

uint32_t snug_random_wait(struct tier_search *search, uint32_t id, uint32_t start)
{
    struct layout *layout = search->layout;
    uint32_t ready = start, last = (uint32_t)layout->timeline->nodes.count - 1;
    last = layout->timeline->positions[MIN(start, last)].last_gap;
    for (double overlap = random_overlap(search, &layout->timeline->values.at[id]);
         overlap > 0 && ready < last; ready++)
        overlap -= layout->nodes[layout->node_at[ready]].seconds;
    layout->ticks += ready - start;
    return ready;
}

/* As snug_home_slot, but a new copy is asynchronous, and ends by `latest`. */
static uint32_t async_home_slot(struct tier_search *search, uint32_t id, uint32_t latest)
{
    struct allocation *backing = &allocations_of(search->layout, id)[BACKING];
    bool is_new = backing->tier != HOME;
    uint32_t slot = snug_home_slot(search->layout, id);
    if (slot == BACKING && is_new)
        backing->ready = snug_random_wait(search, id, backing->start);
    backing->ready = MIN(backing->ready, latest);
    backing->start = MIN(backing->start, backing->ready);
    return slot;
}

uint32_t snug_fallback_slot(struct tier_search *search, uint32_t id, uint32_t latest)
{
    const struct allocation *allocations = allocations_of(search->layout, id);
    return search->layout->timeline->values.at[id].is_constant
               ? source_slot(allocations, FIRST_FETCH)
               : async_home_slot(search, id, latest);
}

void snug_move_birth_home(struct layout *layout, uint32_t id)
{
    struct allocation *allocations = allocations_of(layout, id);
    snug_redirect(layout, &layout->timeline->values.at[id], (struct span){0, SNUG_NONE}, BACKING,
                  BIRTH);
    allocations[BIRTH].tier = HOME;
    allocations[BIRTH].offset = SNUG_UNSET;
    allocations[BACKING].tier = SNUG_NONE;
}

void snug_fetch_for(struct tier_search *search, uint32_t id, uint32_t tier, struct span positions,
                    uint32_t from, uint32_t earliest)
{
    struct layout *layout = search->layout;
    const struct timeline *timeline = layout->timeline;
    const struct tier_value *value = &timeline->values.at[id];
    uint32_t ready = positions.first;
    while (value->is_constant && timeline->positions[ready].block && one_in(search, 2))
        ready = timeline->scopes[timeline->positions[ready].block].caller;
    uint32_t start = snug_random_start(search, id, tier, ready);
    start = MAX(start, earliest);
    struct allocation *allocations = allocations_of(layout, id);
    if (copy_rate(timeline, allocations[source_slot(allocations, FIRST_FETCH)].tier, tier) == 0)
        async_home_slot(search, id, start);
    snug_redirect(layout, value, positions, from,
                  snug_add_fetch(layout, id, tier, (struct span){start, ready}));
}
