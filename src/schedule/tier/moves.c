/* The moves that change one value's allocations. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

/* Picks an allowed tier other than `unwanted`, or returns SNUG_NONE. */
static uint32_t random_tier(struct tier_search *search, const struct tier_value *value,
                            uint32_t unwanted)
{
    uint32_t count = search->layout->timeline->tier_count,
             first = random_below(&search->random, count);
    for (uint32_t i = 0; i < count; i++)
        if ((first + i) % count != unwanted && is_allowed_in(value, (first + i) % count))
            return (first + i) % count;
    return SNUG_NONE;
}

static uint32_t random_use(struct tier_search *search, const struct tier_value *value)
{
    return value->first_use + random_below(&search->random, value->end_use - value->first_use);
}

/* Picks the tier of the first allocation, which then serves all uses up to a random one. */
static void change_birth(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *birth = allocations_of(layout, id);
    bool is_free = value->born_in == SNUG_NONE && value->bundle == SNUG_NONE;
    uint32_t tier = !is_free || (birth->tier != HOME && one_in(search, 2))
                        ? birth->tier
                        : random_tier(search, value, birth->tier);
    search->is_valid = tier != SNUG_NONE;
    if (tier == SNUG_NONE)
        return;
    if (tier == HOME && birth->tier != HOME) {
        snug_move_birth_home(layout, id);
        return;
    }
    if (tier != birth->tier)
        birth->offset = SNUG_UNSET;
    birth->tier = tier;
    uint32_t cut = !value->may_copy || value->first_use == value->end_use || one_in(search, 2)
                       ? SNUG_NONE
                       : position_of_use(layout, random_use(search, value));
    cut -= cut != SNUG_NONE && one_in(search, 2);
    snug_redirect(layout, value, (struct span){0, cut}, SNUG_NONE, BIRTH);
    if (value->may_copy) /* It is dropped again if nothing needs it. */
        snug_redirect(layout, value, (struct span){cut + (cut != SNUG_NONE), SNUG_NONE}, BIRTH,
                      snug_fallback_slot(search, id, SNUG_NONE));
}

static void add_fetch(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    uint32_t use = random_use(search, value), now = position_of_use(layout, use);
    uint32_t other = one_in(search, 2) ? now : position_of_use(layout, random_use(search, value));
    uint32_t tier = random_tier(search, value, slow_tier(value));
    struct span positions = {MIN(now, other), MAX(now, other)};
    if (one_in(search, FETCH_ALL_ONE_IN))
        positions = (struct span){position_of_use(layout, value->first_use), SNUG_NONE};
    search->is_valid = tier != SNUG_NONE;
    if (tier != SNUG_NONE)
        snug_fetch_for(search, id, tier, positions, SNUG_NONE, 0);
}

/* Adds or removes a backing allocation in a middle memory, from which faster ones are filled. */
static void add_backing(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    uint32_t tier = random_tier(search, value, allocations[BIRTH].tier);
    uint32_t ready = position_of_use(layout, random_use(search, value));
    search->is_valid = tier != SNUG_NONE;
    if (tier == SNUG_NONE || tier == allocations[BACKING].tier) {
        snug_redirect(layout, value, (struct span){0, SNUG_NONE}, BACKING, BIRTH);
        allocations[BACKING].tier = SNUG_NONE;
        return;
    }
    allocations[BACKING] = (struct allocation){id, tier, snug_random_start(search, id, tier, ready),
                                               ready, .offset = SNUG_UNSET};
    snug_redirect(layout, value, (struct span){ready, SNUG_NONE}, BIRTH, BACKING);
}

static void change_use(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    uint32_t use = random_use(search, &layout->timeline->values.at[id]);
    uint32_t slot = layout->slot_of[random_use(search, &layout->timeline->values.at[id])];
    if (slot == layout->slot_of[use])
        slot = slot != BIRTH && one_in(search, USE_BIRTH_ONE_IN)
                   ? BIRTH
                   : snug_fallback_slot(search, id, SNUG_NONE);
    search->is_valid = slot != layout->slot_of[use];
    layout->slot_of[use] = slot;
}

static uint32_t nudged(struct tier_search *search, uint32_t gap)
{
    uint32_t step =
        1 + random_below(&search->random, 1U << random_below(&search->random, NUDGE_SCALES));
    return one_in(search, 2) ? gap + step : gap - MIN(step, gap);
}

static void retime_copy(struct tier_search *search, struct allocation *allocation)
{
    uint32_t kind = random_below(&search->random, 4);
    if (kind < 2)
        allocation->start = nudged(search, allocation->start);
    else if (kind == 2)
        allocation->ready = nudged(search, allocation->ready);
    else
        allocation->ready = snug_random_wait(search, allocation->value, allocation->start);
    allocation->start = kind == 2 ? MIN(allocation->start, allocation->ready) : allocation->start;
}

snug_status snug_random_move(struct tier_search *search, uint32_t id)
{
    struct layout *layout = search->layout;
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    if (value->members.count) {
        uint32_t tier = random_tier(search, value, allocations->tier);
        search->is_valid = tier != SNUG_NONE;
        return snug_move_birth(search, id, tier);
    }
    struct allocation *allocation =
        &allocations[random_below(&search->random, layout->values[id].allocation_count)];
    bool is_fixed = value->born_in != SNUG_NONE || value->bundle != SNUG_NONE;
    uint32_t kind = random_below(&search->random, MOVE_KINDS);
    TRY(snug_take_out(layout, id));
    if (!value->may_copy || value->first_use == value->end_use || (kind < BIRTH_KINDS && !is_fixed))
        change_birth(search, id);
    else if (kind % NO_RETIME_ONE_IN && is_copied(layout, allocation))
        retime_copy(search, allocation);
    else if (kind == BACKING_KIND && layout->timeline->tier_count > 2)
        add_backing(search, id);
    else if (kind >= FIRST_USE_KIND &&
             (allocations->tier != HOME || layout->values[id].allocation_count > FIRST_FETCH))
        change_use(search, id);
    else
        add_fetch(search, id);
    return snug_finish_edit(search, id);
}
