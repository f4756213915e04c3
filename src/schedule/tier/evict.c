/* Evicts a conflicting allocation, by ending it early, starting it later or dropping it. */
#include "schedule/tier/search.h"
#include "schedule/tier/tuning.h"

static uint32_t next_use_after(const struct layout *layout, const struct tier_value *value,
                               uint32_t slot, uint32_t position)
{
    uint32_t next = SNUG_NONE;
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        if (layout->slot_of[u] == slot && position_of_use(layout, u) > position)
            next = MIN(next, position_of_use(layout, u));
    return next;
}

snug_status snug_evict(struct tier_search *search, const struct allocation *allocation,
                       uint32_t position)
{
    struct layout *layout = search->layout;
    uint32_t id = allocation->value, tier = allocation->tier;
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    uint32_t slot = (uint32_t)(allocation - allocations),
             next = next_use_after(layout, value, slot, position);
    search->counters.evictions++;
    if (value->members.count)
        return snug_move_birth(search, id, HOME);
    TRY(snug_take_out(layout, id));
    if (slot != BIRTH && position < allocation->ready && !one_in(search, DROP_COPY_ONE_IN)) {
        allocations[slot].start = position + 1;
    } else if (slot == BACKING) {
        snug_redirect(layout, value, (struct span){0, SNUG_NONE}, BACKING, BIRTH);
        allocations[BACKING].tier = SNUG_NONE;
    } else if (slot == BIRTH && value->born_in == SNUG_NONE &&
               (position == allocation->lower || !value->may_copy ||
                one_in(search, BORN_AT_HOME_ONE_IN))) {
        snug_move_birth_home(layout, id);
    } else if (value->may_copy) {
        uint32_t fallback = snug_fallback_slot(search, id, slot == BIRTH ? position : SNUG_NONE);
        snug_redirect(layout, value, (struct span){position, SNUG_NONE}, slot, fallback);
        if (next != SNUG_NONE && one_in(search, 2))
            snug_fetch_for(search, id, tier, (struct span){next, allocation->upper}, fallback,
                           position + 1);
    }
    return snug_finish_edit(search, id);
}
