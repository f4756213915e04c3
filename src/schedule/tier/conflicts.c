/* After a move, finds where a memory or the copy engine is over its limit, and evicts something. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

struct conflict {
    struct allocation *victim; /* NULL if there is none. */
    uint32_t position;
    bool is_in_engine;
};

/* Picks at random, but prefers another value's allocation, and one that frees the bytes wanted. */
static struct allocation *choose_victim(struct tier_search *search,
                                        const struct allocation *allocation, uint64_t wanted)
{
    struct layout *layout = search->layout;
    struct allocation *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < layout->found.count; i++) {
        struct allocation *other = &layout->allocations[layout->found.at[i]];
        uint64_t worth = 1 + random_below(&search->random, VICTIM_NOISE) +
                         (other->footprint >= wanted ? LARGE_VICTIM_BONUS : 0);
        worth += other->value != allocation->value && other->value != layout->touched.at[0]
                     ? OTHER_VICTIM_BONUS
                     : 0;
        if (worth > most) {
            most = worth;
            best = other;
        }
    }
    return best;
}

/* Whether a gap has more copies than the engine takes. */
static bool has_too_many_copies(const struct layout *layout, uint32_t position)
{
    const struct gap *gap = &layout->gaps[position];
    uint32_t most = layout->timeline->target->spec.max_copies;
    return gap->in_flight > most || (gap->sync_copies && gap->in_flight - gap->starts >= most);
}

static snug_status find_busy_engine(struct tier_search *search, const struct allocation *allocation,
                                    struct conflict *conflict)
{
    struct layout *layout = search->layout;
    uint32_t position = allocation->start, last = MAX(allocation->start + 1, allocation->ready) - 1;
    while (position <= last && !has_too_many_copies(layout, position))
        position++;
    if (position > last)
        return SNUG_OK;
    layout->found.count = 0;
    for (uint32_t g = position; layout->found.count < layout->gaps[position].in_flight; g--) {
        layout->ticks++;
        for (uint32_t id = layout->gaps[g].first_start; id != SNUG_NONE;
             id = layout->allocations[id].next_start)
            if (layout->allocations[id].ready > position)
                PUSH(layout->pool, layout->found, id);
    }
    *conflict = (struct conflict){choose_victim(search, allocation, 0), position, true};
    return SNUG_OK;
}

static snug_status find_overload(struct tier_search *search, const struct allocation *allocation,
                                 struct conflict *conflict)
{
    struct layout *layout = search->layout;
    const uint64_t *load = layout->loads[allocation->tier];
    uint64_t capacity = layout->timeline->capacities[allocation->tier];
    uint32_t position = allocation->lower;
    while (load && position < allocation->upper && load[position] <= capacity)
        position++;
    layout->ticks += (position - allocation->lower) / GAPS_PER_TICK;
    if (!load || position == allocation->upper)
        return SNUG_OK;
    TRY(snug_find_allocations(layout, allocation->tier, position, position + 1));
    *conflict = (struct conflict){choose_victim(search, allocation, load[position] - capacity),
                                  position, false};
    return SNUG_OK;
}

/* Picks an offset at the edge of another allocation or of the memory. */
static uint64_t random_offset(struct tier_search *search, const struct allocation *allocation)
{
    const struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[allocation->value];
    uint64_t unit = unit_in(layout->timeline, value, allocation->tier);
    uint64_t top = layout->timeline->capacities[allocation->tier] - value->bytes;
    const struct allocation *other =
        &layout->allocations[layout->found.at[random_below(&search->random, layout->found.count)]];
    uint64_t choices[] = {0, top, other->offset, saturating_add(other->offset, other->footprint),
                          other->offset - MIN(value->bytes, other->offset)};
    uint64_t chosen = choices[random_below(&search->random, COUNT_OF(choices))];
    return MIN(chosen, top) / unit * unit;
}

/* The value that the move edited may displace others. Those find another offset or are evicted. */
static snug_status find_collision(struct tier_search *search, struct allocation *allocation,
                                  uint32_t victims, struct conflict *conflict)
{
    struct layout *layout = search->layout;
    uint64_t before = allocation->offset;
    TRY(snug_place_allocation(layout, allocation));
    if (allocation->offset != SNUG_UNSET)
        return allocation->offset == before ? SNUG_OK
                                            : snug_retime_value(layout, allocation->value);
    if (allocation->value != layout->touched.at[0] || !victims) {
        allocation->offset = before;
        *conflict = (struct conflict){allocation, allocation->lower, false};
        if (before != SNUG_UNSET)
            TRY(snug_find_collisions(layout, allocation));
        if (before != SNUG_UNSET && layout->found.count)
            conflict->position =
                MAX(allocation->lower, layout->allocations[layout->found.at[0]].lower);
        return SNUG_OK;
    }
    allocation->offset = before != SNUG_UNSET && random_below(&search->random, 2)
                             ? before
                             : random_offset(search, allocation);
    TRY(snug_retime_value(layout, allocation->value));
    TRY(snug_find_collisions(layout, allocation));
    search->is_valid = layout->found.count <= victims;
    for (size_t i = 0; i < layout->found.count && search->is_valid; i++) {
        uint32_t value = layout->allocations[layout->found.at[i]].value;
        search->is_valid = value != allocation->value;
        TRY(snug_take_out(layout, value));
        TRY(snug_put_in(layout, value));
    }
    return SNUG_OK;
}

static snug_status find_conflict(struct tier_search *search, uint32_t value, uint32_t victims,
                                 struct conflict *conflict)
{
    struct layout *layout = search->layout;
    struct allocation *allocations = allocations_of(layout, value);
    for (struct allocation *allocation = allocations;
         allocation < allocations + layout->values[value].allocation_count && !conflict->victim &&
         search->is_valid;
         allocation++) {
        if (is_copied(layout, allocation))
            TRY(find_busy_engine(search, allocation, conflict));
        if (conflict->victim || allocation->tier == SNUG_NONE || allocation->tier == HOME ||
            !allocation->footprint)
            continue;
        TRY(layout->has_offsets ? find_collision(search, allocation, victims, conflict)
                                : find_overload(search, allocation, conflict));
    }
    return SNUG_OK;
}

static snug_status shorten_copy(struct tier_search *search, struct conflict conflict)
{
    struct allocation *victim = conflict.victim;
    TRY(snug_take_out(search->layout, victim->value));
    if (victim->start < conflict.position && random_below(&search->random, 2))
        victim->ready = conflict.position;
    else
        victim->start = conflict.position + 1;
    return snug_finish_edit(search, victim->value);
}

snug_status snug_make_room(struct tier_search *search, uint32_t victims)
{
    struct layout *layout = search->layout;
    for (size_t i = 0; i < layout->touched.count && search->is_valid;) {
        struct conflict conflict = {0};
        TRY(find_conflict(search, layout->touched.at[i++], victims, &conflict));
        if (!conflict.victim || !search->is_valid)
            continue;
        search->is_valid = victims-- > 0;
        if (search->is_valid)
            TRY(conflict.is_in_engine ? shorten_copy(search, conflict)
                                      : snug_evict(search, conflict.victim, conflict.position));
        i = 0;
    }
    return SNUG_OK;
}
