/* The initial layout, from which every search starts. */
#include "schedule/tier/search.h"

static bool settles_in(struct layout *layout, uint32_t id, uint32_t tier)
{
    struct ids members = layout->timeline->values.at[id].members;
    for (size_t i = 0; tier != HOME && i < members.count; i++) {
        const struct tier_value *member = &layout->timeline->values.at[members.at[i]];
        if (member->place % unit_in(layout->timeline, member, tier))
            return false;
    }
    for (size_t i = 0; i <= members.count; i++) {
        snug_reset_route(layout, i ? members.at[i - 1] : id, tier);
        if (!snug_settle(layout, i ? members.at[i - 1] : id))
            return false;
    }
    return true;
}

static snug_status settle_somewhere(struct layout *layout, uint32_t id, snug_error *err)
{
    const struct timeline *timeline = layout->timeline;
    const struct tier_value *value = &timeline->values.at[id];
    for (uint32_t tier = 0; tier < timeline->tier_count; tier++)
        if ((tier == HOME || tier != timeline->target->constants_tier || value->is_constant) &&
            settles_in(layout, id, tier))
            return SNUG_OK;
    return BAD_INPUT(err, "the target has no copies that bring '%.300s' where its rules want it",
                     timeline->graph->tensors.at[value->tensor].name);
}

/* The last buffer in a memory needs no padding. */
static bool is_overfull(const struct layout *layout, uint32_t tier, uint32_t position)
{
    const struct timeline *timeline = layout->timeline;
    return tier != HOME && layout->loads[tier] &&
           layout->loads[tier][position] >
               round_up(timeline->capacities[tier], timeline->alignments[tier]);
}

/* A value that must be produced in a memory that is too full is evicted at once, and fetched for
 * each use that needs it there. */
static snug_status spill(struct layout *layout, uint32_t id)
{
    const struct tier_value *value = &layout->timeline->values.at[id];
    const struct allocation *birth = allocations_of(layout, id);
    struct tier_search search = {.layout = layout, .is_valid = true};
    uint32_t first = snug_first_gap(layout, id), position = first;
    if (birth->tier == HOME || !birth->footprint || !value->may_copy)
        return SNUG_OK;
    while (position < birth->upper && !is_overfull(layout, birth->tier, position))
        position++;
    if (position >= birth->upper)
        return SNUG_OK;
    TRY(snug_take_out(layout, id));
    snug_redirect(layout, value, (struct span){first + 1, SNUG_NONE}, BIRTH,
                  snug_home_slot(layout, id));
    TRY(snug_finish_edit(&search, id));
    return snug_end_change(&search);
}

static snug_status require_size(const struct layout *layout, uint32_t id, snug_error *err)
{
    const struct timeline *timeline = layout->timeline;
    const struct tier_value *value = &timeline->values.at[id];
    const struct allocation *allocations = allocations_of(layout, id);
    FOR_EACH_OF (const struct allocation, allocation, allocations,
                 layout->values[id].allocation_count)
        if (allocation->tier != SNUG_NONE && allocation->tier != HOME && allocation->footprint &&
            value->bytes > timeline->capacities[allocation->tier])
            return FAIL(err, SNUG_NO_FIT,
                        "'%.300s' has %" PRIu64
                        " bytes, and a rule puts it in '%.200s', which has room for %" PRIu64,
                        timeline->graph->tensors.at[value->tensor].name, value->bytes,
                        timeline->target->tiers.at[allocation->tier].name,
                        timeline->capacities[allocation->tier]);
    return SNUG_OK;
}

static snug_status require_room(const struct layout *layout, uint32_t tier, snug_error *err)
{
    const struct timeline *timeline = layout->timeline;
    for (uint32_t p = 0; layout->loads[tier] && p < timeline->nodes.count; p++) {
        const struct timeline_node *node = &timeline->nodes.at[p];
        if (is_overfull(layout, tier, p) && node->step != SNUG_NONE)
            return FAIL(err, SNUG_NO_FIT,
                        "at '%.300s', the target's rules put %" PRIu64
                        " bytes in '%.200s', which has %" PRIu64,
                        op_of_node(timeline, node)->name, layout->loads[tier][p],
                        timeline->target->tiers.at[tier].name, timeline->capacities[tier]);
    }
    return SNUG_OK;
}

snug_status snug_initial_layout(struct pool *pool, const struct timeline *timeline,
                                struct layout **made, snug_error *err)
{
    double seconds;
    TRY(snug_layout_create(pool, timeline, made));
    struct layout *layout = *made;
    for (uint32_t v = 0; v < timeline->values.count; v++)
        if (timeline->values.at[v].bundle == SNUG_NONE)
            TRY(settle_somewhere(layout, v, err));
    for (uint32_t v = 0; v < timeline->values.count; v++)
        TRY(snug_link_value(layout, v));
    for (uint32_t t = 0; t < timeline->nodes.count; t++)
        TRY(snug_retime_node(layout, t));
    TRY(snug_time_change(layout, &seconds));
    snug_keep_change(layout);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        TRY(require_size(layout, v, err));
        TRY(spill(layout, v));
    }
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++)
        TRY(require_room(layout, tier, err));
    return SNUG_OK;
}
