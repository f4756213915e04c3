#include "schedule/tier/layout.h"

#include "schedule/tier/tuning.h"

snug_status snug_layout_create(struct pool *pool, const struct timeline *timeline,
                               struct layout **made)
{
    struct layout *layout;
    size_t positions = timeline->nodes.count;
    uint32_t most_slots = 0;
    NEW(pool, layout, 1);
    *made = layout;
    layout->pool = pool;
    layout->timeline = timeline;
    NEW(pool, layout->position, positions);
    NEW(pool, layout->node_at, positions);
    NEW(pool, layout->gaps, positions + 1);
    NEW(pool, layout->nodes, positions);
    NEW(pool, layout->allocations, timeline->allocation_count);
    NEW(pool, layout->values, timeline->values.count);
    NEW(pool, layout->slot_of, timeline->uses.count);
    for (uint32_t p = 0; p < positions; p++) {
        layout->position[p] = layout->node_at[p] = p;
        layout->gaps[p].first_start = layout->gaps[p].first_wait = SNUG_NONE;
        layout->nodes[p].pair = SNUG_NONE;
    }
    for (uint32_t tier = 0; tier < timeline->tier_count; tier++) {
        if (timeline->capacities[tier] != SNUG_UNSET)
            NEW(pool, layout->loads[tier], positions);
        if (tier != HOME)
            NEW(pool, layout->buckets[tier], positions / BUCKET_POSITIONS + 1);
    }
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        const struct tier_value *value = &timeline->values.at[v];
        most_slots = MAX(most_slots, slot_count(value));
        snug_reset_route(layout, v, HOME);
    }
    NEW(pool, layout->first_need, most_slots);
    return SNUG_OK;
}

static snug_status note_change(struct layout *layout, uint32_t first, uint32_t last)
{
    PUSH(layout->pool, layout->changed, (struct span){first, last});
    return SNUG_OK;
}

/* Sums are recomputed rather than updated, so that rounding errors do not build up. */
static void add_up_copies(struct layout *layout, struct gap *gap)
{
    gap->starts = gap->sync_copies = 0;
    gap->started = gap->sync_seconds = 0;
    for (uint32_t id = gap->first_start; id != SNUG_NONE; id = layout->allocations[id].next_start) {
        const struct allocation *allocation = &layout->allocations[id];
        *(allocation->start == allocation->ready ? &gap->sync_copies : &gap->starts) += 1;
        *(allocation->start == allocation->ready ? &gap->sync_seconds : &gap->started) +=
            allocation->seconds;
        layout->ticks++;
    }
}

/* In one gap, the copy that is needed soonest starts first. */
static snug_status link_copy(struct layout *layout, uint32_t id)
{
    struct allocation *allocations = layout->allocations, *allocation = &allocations[id];
    uint32_t *link = &layout->gaps[allocation->start].first_start;
    while (*link != SNUG_NONE && (allocations[*link].ready < allocation->ready ||
                                  (allocations[*link].ready == allocation->ready && *link < id)))
        link = &allocations[*link].next_start;
    allocation->next_start = *link;
    *link = id;
    add_up_copies(layout, &layout->gaps[allocation->start]);
    if (allocation->start < allocation->ready) {
        allocation->next_wait = layout->gaps[allocation->ready].first_wait;
        layout->gaps[allocation->ready].first_wait = id;
    }
    for (uint32_t g = allocation->start; g < allocation->ready; g++)
        layout->gaps[g].in_flight++;
    layout->ticks += (allocation->ready - allocation->start) / GAPS_PER_TICK;
    return note_change(layout, allocation->start, allocation->ready);
}

static snug_status unlink_copy(struct layout *layout, uint32_t id)
{
    struct allocation *allocations = layout->allocations, *allocation = &allocations[id];
    uint32_t *link = &layout->gaps[allocation->start].first_start;
    while (*link != id)
        link = &allocations[*link].next_start;
    *link = allocation->next_start;
    add_up_copies(layout, &layout->gaps[allocation->start]);
    if (allocation->start < allocation->ready) {
        for (link = &layout->gaps[allocation->ready].first_wait; *link != id;)
            link = &allocations[*link].next_wait;
        *link = allocation->next_wait;
    }
    for (uint32_t g = allocation->start; g < allocation->ready; g++)
        layout->gaps[g].in_flight--;
    return note_change(layout, allocation->start, allocation->ready);
}

static snug_status unlink_value(struct layout *layout, uint32_t value)
{
    uint32_t first = layout->timeline->values.at[value].first_allocation;
    struct value_state *state = &layout->values[value];
    for (uint32_t id = first; state->is_linked && id < first + state->allocation_count; id++) {
        if (is_copied(layout, &layout->allocations[id]))
            TRY(unlink_copy(layout, id));
        if (layout->allocations[id].tier != SNUG_NONE)
            snug_vacate(layout, id);
    }
    state->is_linked = false;
    return SNUG_OK;
}

snug_status snug_link_value(struct layout *layout, uint32_t value)
{
    uint32_t first = layout->timeline->values.at[value].first_allocation;
    for (uint32_t id = first; id < first + layout->values[value].allocation_count; id++) {
        if (is_copied(layout, &layout->allocations[id]))
            TRY(link_copy(layout, id));
        if (layout->allocations[id].tier != SNUG_NONE)
            TRY(snug_occupy(layout, id));
    }
    layout->values[value].is_linked = true;
    return SNUG_OK;
}

bool snug_can_run_in_place(const struct layout *layout, const struct inplace_pair *pair)
{
    const struct allocation *input = allocation_of_use(layout, pair->use),
                            *output = allocations_of(layout, pair->value);
    uint32_t now = position_of_use(layout, pair->use);
    bool lasts =
        layout->slot_of[pair->use] == BIRTH && layout->timeline->values.at[input->value].upper;
    return input->tier == output->tier && input->upper == now + 1 && input->read_until <= now &&
           input->footprint && output->footprint && !lasts;
}

static void set_saving(struct layout *layout, struct node_state *state, uint32_t tier,
                       uint32_t position, uint64_t saving)
{
    if (state->saving)
        snug_add_load(layout, state->tier, (struct span){state->position, state->position},
                      state->saving);
    if (saving)
        snug_add_load(layout, tier, (struct span){position, position}, -saving);
    state->tier = tier;
    state->position = position;
    state->saving = saving;
}

static void choose_pair(struct layout *layout, uint32_t id)
{
    const struct timeline_node *node = &layout->timeline->nodes.at[id];
    struct node_state *state = &layout->nodes[id];
    for (state->pair = node->first_pair; state->pair < node->end_pair; state->pair++) {
        const struct inplace_pair *pair = &layout->timeline->inplace_pairs.at[state->pair];
        const struct allocation *input = allocation_of_use(layout, pair->use),
                                *output = allocations_of(layout, pair->value);
        if (snug_can_run_in_place(layout, pair) &&
            (!layout->has_offsets || input->offset == output->offset)) {
            set_saving(layout, state, input->tier, layout->position[id],
                       MIN(input->footprint, output->footprint));
            return;
        }
    }
    state->pair = SNUG_NONE;
    set_saving(layout, state, HOME, 0, 0);
}

snug_status snug_retime_node(struct layout *layout, uint32_t id)
{
    const struct timeline *timeline = layout->timeline;
    const struct timeline_node *node = &timeline->nodes.at[id];
    struct node_state *state = &layout->nodes[id];
    double traffic = 0;
    uint32_t away = 0;
    for (size_t i = 0; i < node->uses.count; i++) {
        const struct use *use = &timeline->uses.at[node->uses.at[i]];
        const struct tier_value *value = &timeline->values.at[use->value];
        uint32_t tier = allocation_of_use(layout, node->uses.at[i])->tier;
        traffic += (double)use->count * (double)value->bytes / rate_of(timeline, tier);
        away |= value->is_constant ? HOME : tier;
    }
    for (size_t i = 0; i < node->writes.count; i++) {
        uint32_t tier = allocations_of(layout, node->writes.at[i])->tier;
        traffic += (double)timeline->values.at[node->writes.at[i]].bytes / rate_of(timeline, tier);
        away |= tier;
    }
    layout->ticks += TICKS_PER_NODE + node->uses.count + node->writes.count;
    if (node->first_pair < node->end_pair)
        choose_pair(layout, id);
    bool is_free = node->is_free || (node->is_free_at_home && !away) ||
                   (state->pair != SNUG_NONE && timeline->inplace_pairs.at[state->pair].is_free);
    double seconds = is_free ? 0 : seconds_with(node, traffic);
    if (seconds == state->seconds)
        return SNUG_OK;
    state->seconds = seconds;
    return note_change(layout, layout->position[id], layout->position[id]);
}

snug_status snug_retime_value(struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    for (uint32_t u = value->first_use; u < value->end_use; u++)
        TRY(snug_retime_node(layout, layout->timeline->uses.at[u].node));
    return value->producer ? snug_retime_node(layout, value->producer) : SNUG_OK;
}

snug_status snug_take_out(struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    struct value_state *state = &layout->values[id];
    layout->ticks += TICKS_PER_VALUE;
    if (!state->is_touched) {
        PUSH(layout->pool, layout->touched, id);
        PUSH(layout->pool, layout->saved_slots, state->allocation_count);
        for (uint32_t u = value->first_use; u < value->end_use; u++)
            PUSH(layout->pool, layout->saved_slots, layout->slot_of[u]);
        for (uint32_t slot = 0; slot < state->allocation_count; slot++)
            PUSH(layout->pool, layout->saved_allocations, allocations_of(layout, id)[slot]);
    }
    state->is_touched = true;
    return unlink_value(layout, id);
}

snug_status snug_put_in(struct layout *layout, uint32_t value)
{
    TRY(snug_link_value(layout, value));
    return snug_retime_value(layout, value);
}

static void forget_change(struct layout *layout)
{
    for (size_t i = 0; i < layout->touched.count; i++)
        layout->values[layout->touched.at[i]].is_touched = false;
    layout->touched.count = layout->saved_slots.count = layout->saved_allocations.count = 0;
    layout->changed.count = layout->gap_times.count = 0;
}

void snug_keep_change(struct layout *layout)
{
    for (size_t i = 0; i < layout->gap_times.count; i++) {
        struct gap_time timed = layout->gap_times.at[i];
        layout->seconds += timed.spent - layout->gaps[timed.gap].spent;
        layout->gaps[timed.gap].spent = timed.spent;
        layout->gaps[timed.gap + 1].backlog = timed.backlog;
    }
    forget_change(layout);
}

snug_status snug_undo_change(struct layout *layout)
{
    const uint32_t *slots = layout->saved_slots.at;
    const struct allocation *allocations = layout->saved_allocations.at;
    for (size_t i = 0; i < layout->touched.count; i++) {
        uint32_t id = layout->touched.at[i];
        const struct tier_value *value = &layout->timeline->values.at[id];
        TRY(unlink_value(layout, id));
        layout->values[id].allocation_count = *slots++;
        for (uint32_t u = value->first_use; u < value->end_use; u++)
            layout->slot_of[u] = *slots++;
        for (uint32_t slot = 0; slot < layout->values[id].allocation_count; slot++)
            allocations_of(layout, id)[slot] = *allocations++;
        TRY(snug_link_value(layout, id));
    }
    for (size_t i = 0; i < layout->touched.count; i++)
        TRY(snug_retime_value(layout, layout->touched.at[i]));
    forget_change(layout);
    return SNUG_OK;
}

static void reverse(uint32_t *nodes, uint32_t first, uint32_t end)
{
    for (; first + 1 < end; first++, end--) {
        uint32_t node = nodes[first];
        nodes[first] = nodes[end - 1];
        nodes[end - 1] = node;
    }
}

snug_status snug_exchange(struct layout *layout, uint32_t first, uint32_t middle, uint32_t end)
{
    reverse(layout->node_at, first, middle);
    reverse(layout->node_at, middle, end);
    reverse(layout->node_at, first, end);
    for (uint32_t p = first; p < end; p++)
        layout->position[layout->node_at[p]] = p;
    return note_change(layout, first, end - 1);
}
