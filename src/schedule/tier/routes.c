/* Edits one value's allocations and makes them valid. */
#include "schedule/tier/layout.h"
#include "schedule/tier/tuning.h"

static struct allocation new_allocation(uint32_t value, uint32_t tier, struct span gaps)
{
    return (struct allocation){.value = value,
                               .tier = tier,
                               .start = gaps.first,
                               .ready = gaps.last,
                               .offset = SNUG_UNSET};
}

void snug_reset_route(struct layout *layout, uint32_t id, uint32_t tier)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    allocations_of(layout, id)[BIRTH] = new_allocation(id, tier, (struct span){0, 0});
    allocations_of(layout, id)[BACKING] = new_allocation(id, SNUG_NONE, (struct span){0, 0});
    layout->values[id].allocation_count = FIRST_FETCH;
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        layout->slot_of[u] = BIRTH;
}

uint32_t snug_first_gap(const struct layout *layout, uint32_t value)
{
    uint32_t producer = layout->timeline->values.at[value].producer;
    return layout->position[producer] + layout->timeline->nodes.at[producer].span;
}

static void drop_idle_fetches(struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    uint32_t *moved_to = layout->first_need, count = layout->values[id].allocation_count,
             kept = FIRST_FETCH;
    if (count == FIRST_FETCH)
        return;
    memset(moved_to, 0, count * sizeof *moved_to);
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        moved_to[layout->slot_of[u]] = 1;
    moved_to[BIRTH] = BIRTH;
    moved_to[BACKING] = BACKING;
    for (uint32_t slot = FIRST_FETCH; slot < count; slot++)
        if (moved_to[slot])
            allocations[moved_to[slot] = kept++] = allocations[slot];
    for (uint32_t u = value->first_use; kept < count && u < value->end_use; u++)
        layout->slot_of[u] = moved_to[layout->slot_of[u]];
    layout->values[id].allocation_count = kept;
}

uint32_t snug_add_fetch(struct layout *layout, uint32_t id, uint32_t tier, struct span gaps)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    if (layout->values[id].allocation_count == slot_count(value))
        drop_idle_fetches(layout, id);
    allocations_of(layout, id)[layout->values[id].allocation_count] =
        new_allocation(id, tier, gaps);
    return layout->values[id].allocation_count++;
}

uint32_t snug_home_slot(struct layout *layout, uint32_t value)
{
    struct allocation *allocations = allocations_of(layout, value);
    uint32_t first = snug_first_gap(layout, value);
    if (allocations[BIRTH].tier == HOME)
        return BIRTH;
    if (allocations[BACKING].tier != HOME)
        allocations[BACKING] = new_allocation(value, HOME, (struct span){first, first});
    return BACKING;
}

static void apply_rule(struct layout *layout, uint32_t u)
{
    const struct use *use = &layout->timeline->uses.at[u];
    struct allocation *allocations = allocations_of(layout, use->value);
    uint32_t now = position_of_use(layout, u), slot;
    bool is_constant = layout->timeline->values.at[use->value].is_constant;
    if (use->is_bound || (use->tier == allocations[BIRTH].tier &&
                          (is_constant || allocations[BACKING].tier == SNUG_NONE))) {
        slot = BIRTH;
    } else if (use->tier == HOME && !is_constant) {
        slot = snug_home_slot(layout, use->value);
    } else if (use->tier == allocations[BACKING].tier) {
        slot = BACKING;
    } else {
        if (copy_rate(layout->timeline, allocations[source_slot(allocations, FIRST_FETCH)].tier,
                      use->tier) == 0)
            snug_home_slot(layout, use->value);
        slot = snug_add_fetch(layout, use->value, use->tier, (struct span){now, now});
    }
    layout->slot_of[u] = slot;
}

/* The node of `block` within which the position lies; SNUG_NONE if it is outside the block. */
static uint32_t enclosing_node(const struct timeline *timeline, uint32_t position, uint32_t block)
{
    while (position != SNUG_NONE && timeline->positions[position].block != block)
        position = timeline->scopes[timeline->positions[position].block].caller;
    return position;
}

/* The allocation must be ready at `first` and last until `end`. */
static bool extend_to_cover(struct layout *layout, struct allocation *allocations, uint32_t slot,
                            uint32_t first, uint32_t end)
{
    const struct timeline *timeline = layout->timeline;
    if (slot != BIRTH) {
        uint32_t outer =
            enclosing_node(timeline, first, timeline->positions[allocations[slot].ready].block);
        if (outer == SNUG_NONE)
            return false;
        end = outer == first ? end : outer + timeline->nodes.at[outer].span;
        layout->first_need[slot] = MIN(layout->first_need[slot], outer);
    }
    allocations[slot].upper = MAX(allocations[slot].upper, end);
    return true;
}

/* Moves the copy between its source and its first use. A synchronous copy to default memory
 * precedes the other copies of its gap, so its source may end there. */
static bool settle_copy(struct layout *layout, struct allocation *allocations, uint32_t slot)
{
    const struct timeline *timeline = layout->timeline;
    struct allocation *allocation = &allocations[slot],
                      *source = &allocations[source_slot(allocations, slot)];
    double rate = copy_rate(timeline, source->tier, allocation->tier);
    allocation->ready = MIN(allocation->ready, layout->first_need[slot]);
    allocation->start = MIN(allocation->start, allocation->ready);
    allocation->lower = allocation->start =
        MAX(allocation->start, timeline->positions[allocation->ready].first_gap);
    if (rate == 0 || !timeline->positions[allocation->ready].has_gap ||
        allocation->start < snug_first_gap(layout, allocation->value))
        return false;
    allocation->seconds = (double)timeline->values.at[allocation->value].bytes / rate;
    allocation->upper = MAX(allocation->upper, allocation->ready + 1);
    source->read_until = MAX(source->read_until, allocation->ready);
    return extend_to_cover(
        layout, allocations, source_slot(allocations, slot), allocation->start,
        allocation->ready + (allocation->start == allocation->ready && allocation->tier != HOME));
}

/* A value has at most one allocation in default memory, since aliasing there relies on that. */
static bool is_legal_route(const struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    const struct allocation *allocations = allocations_of(layout, id);
    for (uint32_t slot = FIRST_FETCH; slot < layout->values[id].allocation_count; slot++)
        if (allocations[slot].tier == HOME &&
            (!value->is_constant || allocations[BACKING].tier != SNUG_NONE))
            return false;
    return (value->born_in == SNUG_NONE || value->born_in == allocations[BIRTH].tier) &&
           (value->may_copy || allocations[BACKING].tier == SNUG_NONE);
}

static void set_footprints(struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    for (uint32_t slot = 0; slot < layout->values[id].allocation_count; slot++)
        if (allocations[slot].tier != SNUG_NONE)
            allocations[slot].footprint =
                round_up(value->bytes, unit_in(layout->timeline, value, allocations[slot].tier));
    if (value->is_constant || value->bundle != SNUG_NONE)
        allocations[BIRTH].footprint = 0;
}

bool snug_settle(struct layout *layout, uint32_t id)
{
    const struct timeline *timeline = layout->timeline;
    const struct tier_value *value = &timeline->values.at[id];
    struct allocation *allocations = allocations_of(layout, id);
    uint32_t first = snug_first_gap(layout, id), last = (uint32_t)timeline->nodes.count - 1;
    for (uint32_t u = value->first_use; u < value->end_use; u++) {
        const struct use *use = &timeline->uses.at[u];
        if (use->is_bound ||
            (use->tier != SNUG_NONE && allocation_of_use(layout, u)->tier != use->tier))
            apply_rule(layout, u);
    }
    drop_idle_fetches(layout, id);
    uint32_t count = layout->values[id].allocation_count;
    for (uint32_t slot = 0; slot < count; slot++) {
        allocations[slot].upper = allocations[slot].read_until = 0;
        allocations[slot].start = MIN(MAX(allocations[slot].start, first), last);
        allocations[slot].ready = MIN(MAX(allocations[slot].ready, allocations[slot].start), last);
        layout->first_need[slot] = SNUG_NONE;
    }
    allocations[BIRTH].lower = value->upper ? value->lower : layout->position[value->producer];
    allocations[BIRTH].upper = MAX(value->upper, value->members.count ? 0 : first);
    layout->ticks += (uint64_t)TICKS_PER_USE * (count + value->end_use - value->first_use);
    for (uint32_t u = value->first_use; u < value->end_use; u++) {
        uint32_t now = position_of_use(layout, u);
        if (!extend_to_cover(layout, allocations, layout->slot_of[u], now,
                             now + timeline->nodes.at[timeline->uses.at[u].node].span))
            return false;
    }
    for (uint32_t slot = count; slot-- > BACKING;) {
        if (layout->first_need[slot] == SNUG_NONE)
            allocations[slot].tier = SNUG_NONE;
        else if (!settle_copy(layout, allocations, slot))
            return false;
    }
    set_footprints(layout, id);
    return is_legal_route(layout, id);
}
