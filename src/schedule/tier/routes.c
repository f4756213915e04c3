/* The stays of one value. */
#include "schedule/tier/layout.h"

static struct stay new_stay(uint32_t value, uint32_t tier, struct span gaps)
{
    return (struct stay){.value = value,
                         .tier = tier,
                         .start = gaps.first,
                         .ready = gaps.last,
                         .offset = SNUG_UNSET};
}

void snug_reset_route(struct layout *layout, uint32_t id, uint32_t tier)
{
    const struct value *value = &layout->timeline->values.at[id];
    stays_of(layout, id)[BIRTH] = new_stay(id, tier, (struct span){0, 0});
    stays_of(layout, id)[BACKING] = new_stay(id, SNUG_NONE, (struct span){0, 0});
    layout->values[id].stay_count = FIRST_FETCH;
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        layout->slot_of[u] = BIRTH;
}

uint32_t snug_first_gap(const struct layout *layout, uint32_t value)
{
    uint32_t producer = layout->timeline->values.at[value].producer;
    return layout->position[producer] + layout->timeline->tasks.at[producer].span;
}

static void drop_idle_fetches(struct layout *layout, uint32_t id)
{
    const struct value *value = &layout->timeline->values.at[id];
    struct stay *stays = stays_of(layout, id);
    uint32_t *moved_to = layout->needs, count = layout->values[id].stay_count, kept = FIRST_FETCH;
    if (count == FIRST_FETCH)
        return;
    memset(moved_to, 0, count * sizeof *moved_to);
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        moved_to[layout->slot_of[u]] = 1;
    moved_to[BIRTH] = BIRTH;
    moved_to[BACKING] = BACKING;
    for (uint32_t slot = FIRST_FETCH; slot < count; slot++)
        if (moved_to[slot])
            stays[moved_to[slot] = kept++] = stays[slot];
    for (uint32_t u = value->first_use; kept < count && u < value->end_use; u++)
        layout->slot_of[u] = moved_to[layout->slot_of[u]];
    layout->values[id].stay_count = kept;
}

uint32_t snug_add_fetch(struct layout *layout, uint32_t id, uint32_t tier, struct span gaps)
{
    const struct value *value = &layout->timeline->values.at[id];
    if (layout->values[id].stay_count == 3 + value->end_use - value->first_use)
        drop_idle_fetches(layout, id);
    stays_of(layout, id)[layout->values[id].stay_count] = new_stay(id, tier, gaps);
    return layout->values[id].stay_count++;
}

uint32_t snug_home_slot(struct layout *layout, uint32_t value)
{
    struct stay *stays = stays_of(layout, value);
    uint32_t first = snug_first_gap(layout, value);
    if (stays[BIRTH].tier == HOME)
        return BIRTH;
    if (stays[BACKING].tier != HOME)
        stays[BACKING] = new_stay(value, HOME, (struct span){first, first});
    return BACKING;
}

static void meet_demand(struct layout *layout, uint32_t u)
{
    const struct use *use = &layout->timeline->uses.at[u];
    struct stay *stays = stays_of(layout, use->value);
    uint32_t now = position_of_use(layout, u), slot;
    bool is_constant = layout->timeline->values.at[use->value].is_constant;
    if (use->is_bound ||
        (use->tier == stays[BIRTH].tier && (is_constant || stays[BACKING].tier == SNUG_NONE))) {
        slot = BIRTH;
    } else if (use->tier == HOME && !is_constant) {
        slot = snug_home_slot(layout, use->value);
    } else if (use->tier == stays[BACKING].tier) {
        slot = BACKING;
    } else {
        if (copy_rate(layout->timeline, stays[source_slot(stays, FIRST_FETCH)].tier, use->tier) ==
            0)
            snug_home_slot(layout, use->value);
        slot = snug_add_fetch(layout, use->value, use->tier, (struct span){now, now});
    }
    layout->slot_of[u] = slot;
}

/* The task of `block` within which the position lies; SNUG_NONE if it is outside the block. */
static uint32_t lift(const struct timeline *timeline, uint32_t position, uint32_t block)
{
    while (position != SNUG_NONE && timeline->stations[position].block != block)
        position = timeline->scopes[timeline->stations[position].block].caller;
    return position;
}

/* The stay must be ready at `first` and last until `end`. */
static bool hold(struct layout *layout, struct stay *stays, uint32_t slot, uint32_t first,
                 uint32_t end)
{
    const struct timeline *timeline = layout->timeline;
    if (slot != BIRTH) {
        uint32_t outer = lift(timeline, first, timeline->stations[stays[slot].ready].block);
        if (outer == SNUG_NONE)
            return false;
        end = outer == first ? end : outer + timeline->tasks.at[outer].span;
        layout->needs[slot] = MIN(layout->needs[slot], outer);
    }
    stays[slot].upper = MAX(stays[slot].upper, end);
    return true;
}

/* A prompt copy home comes before all else in its gap, so its source may end there. */
static bool settle_copy(struct layout *layout, struct stay *stays, uint32_t slot)
{
    const struct timeline *timeline = layout->timeline;
    struct stay *stay = &stays[slot], *source = &stays[source_slot(stays, slot)];
    double rate = copy_rate(timeline, source->tier, stay->tier);
    stay->ready = MIN(stay->ready, layout->needs[slot]);
    stay->start = MIN(stay->start, stay->ready);
    stay->lower = stay->start = MAX(stay->start, timeline->stations[stay->ready].first_gap);
    if (rate == 0 || !timeline->stations[stay->ready].has_gap ||
        stay->start < snug_first_gap(layout, stay->value))
        return false;
    stay->seconds = (double)timeline->values.at[stay->value].bytes / rate;
    stay->upper = MAX(stay->upper, stay->ready + 1);
    source->read_until = MAX(source->read_until, stay->ready);
    return hold(layout, stays, source_slot(stays, slot), stay->start,
                stay->ready + (stay->start == stay->ready && stay->tier != HOME));
}

/* A value has one stay at home at most, which is what sharing there relies on. */
static bool is_plain(const struct layout *layout, uint32_t id)
{
    const struct value *value = &layout->timeline->values.at[id];
    const struct stay *stays = stays_of(layout, id);
    for (uint32_t slot = FIRST_FETCH; slot < layout->values[id].stay_count; slot++)
        if (stays[slot].tier == HOME && (!value->is_constant || stays[BACKING].tier != SNUG_NONE))
            return false;
    return (value->born_in == SNUG_NONE || value->born_in == stays[BIRTH].tier) &&
           (value->may_copy || stays[BACKING].tier == SNUG_NONE);
}

static void measure(struct layout *layout, uint32_t id)
{
    const struct value *value = &layout->timeline->values.at[id];
    struct stay *stays = stays_of(layout, id);
    for (uint32_t slot = 0; slot < layout->values[id].stay_count; slot++)
        if (stays[slot].tier != SNUG_NONE)
            stays[slot].room =
                round_up(value->bytes, unit_in(layout->timeline, value, stays[slot].tier));
    if (value->is_constant || value->bundle != SNUG_NONE)
        stays[BIRTH].room = 0;
}

bool snug_settle(struct layout *layout, uint32_t id)
{
    const struct timeline *timeline = layout->timeline;
    const struct value *value = &timeline->values.at[id];
    struct stay *stays = stays_of(layout, id);
    uint32_t first = snug_first_gap(layout, id), last = (uint32_t)timeline->tasks.count - 1;
    for (uint32_t u = value->first_use; u < value->end_use; u++) {
        const struct use *use = &timeline->uses.at[u];
        if (use->is_bound || (use->tier != SNUG_NONE && stay_of_use(layout, u)->tier != use->tier))
            meet_demand(layout, u);
    }
    drop_idle_fetches(layout, id);
    uint32_t count = layout->values[id].stay_count;
    for (uint32_t slot = 0; slot < count; slot++) {
        stays[slot].upper = stays[slot].read_until = 0;
        stays[slot].start = MIN(MAX(stays[slot].start, first), last);
        stays[slot].ready = MIN(MAX(stays[slot].ready, stays[slot].start), last);
        layout->needs[slot] = SNUG_NONE;
    }
    stays[BIRTH].lower = value->upper ? value->lower : layout->position[value->producer];
    stays[BIRTH].upper = MAX(value->upper, value->members.count ? 0 : first);
    layout->ticks += (uint64_t)2 * (count + value->end_use - value->first_use);
    for (uint32_t u = value->first_use; u < value->end_use; u++) {
        uint32_t now = position_of_use(layout, u);
        if (!hold(layout, stays, layout->slot_of[u], now,
                  now + timeline->tasks.at[timeline->uses.at[u].task].span))
            return false;
    }
    for (uint32_t slot = count; slot-- > BACKING;) {
        if (layout->needs[slot] == SNUG_NONE)
            stays[slot].tier = SNUG_NONE;
        else if (!settle_copy(layout, stays, slot))
            return false;
    }
    measure(layout, id);
    return is_plain(layout, id);
}
