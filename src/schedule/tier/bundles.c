/* Bundles the buffers that the graph requires to alias: arguments, loop state, required sharing and
 * the several calls of a region. They are produced in one memory, so they stay consistent with no
 * copy. */
#include "schedule/alias/groups.h"
#include "schedule/tier/timeline.h"

static bool has_member(const struct groups *groups, snug_buffer_list list, uint32_t group)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.at[i] != SNUG_NONE && groups->members[list.at[i]].group == group)
            return true;
    return false;
}

/* If an argument aliases the buffer that a call would copy it to, the call must read its first
 * allocation. Copying in another one would overwrite the bundle. */
static snug_status bind_arguments(struct timeline *timeline, const struct groups *groups,
                                  uint32_t id, snug_error *err)
{
    struct tier_value *member = &timeline->values.at[id];
    uint32_t group = groups->members[id].group;
    for (uint32_t u = member->first_use; u < member->end_use; u++) {
        struct use *use = &timeline->uses.at[u];
        if (timeline->nodes.at[use->node].span == 1)
            continue;
        const snug_step *call = &timeline->plain->steps.at[timeline->nodes.at[use->node].step];
        use->is_bound |= has_member(groups, call->writes, group);
        for (uint32_t i = 0; i < call->block_count; i++)
            use->is_bound |=
                has_member(groups, timeline->plain->blocks.at[call->first_block + i].inputs, group);
        if (use->is_bound)
            TRY(snug_require_birth_tier(timeline, member, use->tier, err));
    }
    return SNUG_OK;
}

static snug_status add_to_bundle(struct timeline *timeline, struct tier_value *bundle,
                                 struct tier_value *member, snug_error *err)
{
    struct timeline_node *nodes = timeline->nodes.at;
    bundle->lower = MIN(bundle->lower, member->upper ? member->lower : member->producer);
    bundle->upper = MAX(bundle->upper, member->producer + nodes[member->producer].span);
    bundle->upper = MAX(bundle->upper, member->upper);
    /* Moving its producer or a reader would change the bundle's live range. */
    nodes[member->producer].is_movable = false;
    for (uint32_t u = member->first_use; u < member->end_use; u++) {
        uint32_t node = timeline->uses.at[u].node;
        bundle->upper = MAX(bundle->upper, node + nodes[node].span);
        nodes[node].is_movable = false;
    }
    bundle->alignment = MIN(lcm(bundle->alignment, member->alignment), MAX_ALIGNMENT);
    bundle->allowed &= member->allowed;
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++)
        if (member->place % unit_in(timeline, member, tier) ||
            bundle->alignment % member->alignment || bundle->bytes > timeline->capacities[tier])
            bundle->allowed &= ~((uint64_t)1 << tier);
    return snug_require_birth_tier(timeline, bundle, member->born_in, err);
}

static snug_status require_aligned(const struct timeline *timeline, const struct tier_value *bundle,
                                   snug_error *err)
{
    for (size_t i = 0;
         bundle->born_in != SNUG_NONE && bundle->born_in != HOME && i < bundle->members.count;
         i++) {
        const struct tier_value *member = &timeline->values.at[bundle->members.at[i]];
        if (member->place % unit_in(timeline, member, bundle->born_in))
            return BAD_INPUT(err,
                             "a rule puts '%.300s' in '%.200s', where the sharing that it requires "
                             "cannot be aligned",
                             timeline->graph->tensors.at[member->tensor].name,
                             timeline->target->tiers.at[bundle->born_in].name);
    }
    return SNUG_OK;
}

static snug_status add_bundle(struct pool *pool, struct timeline *timeline,
                              const struct groups *groups, uint32_t id, snug_error *err)
{
    const struct member *group = &groups->members[id];
    uint32_t *members;
    NEW(pool, members, group->count);
    struct tier_value bundle = {.tensor = timeline->values.at[id].tensor,
                                .bytes = (uint64_t)(group->high - group->low),
                                .alignment = 1,
                                .allowed = UINT64_MAX,
                                .born_in = SNUG_NONE,
                                .lower = SNUG_NONE,
                                .bundle = SNUG_NONE,
                                .members = {members, 0}};
    for (uint32_t v = group->first; v != SNUG_NONE; v = groups->members[v].next) {
        struct tier_value *member = &timeline->values.at[v];
        members[bundle.members.count++] = v;
        member->bundle = (uint32_t)timeline->values.count;
        member->place = (uint64_t)(groups->members[v].place - group->low);
        TRY(bind_arguments(timeline, groups, v, err));
        TRY(add_to_bundle(timeline, &bundle, member, err));
    }
    bundle.producer = bundle.lower;
    TRY(require_aligned(timeline, &bundle, err));
    PUSH(pool, timeline->values, bundle);
    return SNUG_OK;
}

snug_status snug_bundle_values(struct pool *pool, struct timeline *timeline, snug_error *err)
{
    struct groups groups;
    size_t count = timeline->values.count;
    TRY(snug_groups_create(pool, timeline->graph, timeline->plain, 1, &groups));
    for (size_t i = 0; i < timeline->ties.count; i++)
        if (!timeline->values.at[timeline->ties.at[i].buffer].is_constant)
            snug_groups_join(&groups, timeline->ties.at[i]);
    for (uint32_t v = 0; v < count; v++)
        if (groups.members[v].group == v && groups.members[v].count > 1)
            TRY(add_bundle(pool, timeline, &groups, v, err));
    for (size_t v = 0; v < timeline->values.count; v++) {
        struct tier_value *value = &timeline->values.at[v];
        value->first_allocation = timeline->allocation_count;
        timeline->allocation_count += slot_count(value);
    }
    return SNUG_OK;
}
