/* Turns the buffers of the plain plan into values, and indexes them. */
#include "schedule/tier/timeline.h"

snug_status snug_refuse_two_tiers(const struct timeline *timeline, const struct tier_value *value,
                                  uint32_t a, uint32_t b, snug_error *err)
{
    return BAD_INPUT(err, "'%.300s' would have to be in both '%.200s' and '%.200s', with no copy",
                     timeline->graph->tensors.at[value->tensor].name,
                     timeline->target->tiers.at[a].name, timeline->target->tiers.at[b].name);
}

snug_status snug_require_birth_tier(const struct timeline *timeline, struct tier_value *value,
                                    uint32_t tier, snug_error *err)
{
    if (tier != SNUG_NONE && value->born_in != SNUG_NONE && value->born_in != tier)
        return snug_refuse_two_tiers(timeline, value, value->born_in, tier, err);
    value->born_in = tier == SNUG_NONE ? value->born_in : tier;
    return SNUG_OK;
}

static uint64_t allowed_tiers(const struct timeline *timeline, const snug_buffer *buffer)
{
    const snug_tiering *tiering = timeline->tiering;
    uint64_t allowed = 1U << HOME;
    for (uint32_t tier = 1; tier < timeline->tier_count; tier++)
        if (tier != timeline->target->constants_tier &&
            buffer->size <= timeline->capacities[tier] &&
            (!tiering->allows || tiering->allows(tiering->context, buffer->tensor, tier)))
            allowed |= (uint64_t)1 << tier;
    return allowed;
}

snug_status snug_add_values(struct pool *pool, struct timeline *timeline, const uint32_t *calls,
                            uint32_t positions, snug_error *err)
{
    const snug_graph *graph = timeline->graph;
    uint64_t total = 0;
    for (uint32_t i = 0; i < timeline->plain->buffers.count; i++) {
        const snug_buffer *buffer = &timeline->plain->buffers.at[i];
        const struct tensor *tensor = &graph->tensors.at[buffer->tensor];
        struct tier_value value = {.tensor = buffer->tensor,
                                   .bytes = buffer->size,
                                   .alignment = tensor->alignment,
                                   .allowed = allowed_tiers(timeline, buffer),
                                   .born_in = tensor->pinned == SNUG_UNSET ? SNUG_NONE : HOME,
                                   .bundle = SNUG_NONE,
                                   .is_constant = is_constant(graph, buffer->tensor)};
        value.may_copy =
            value.is_constant || (is_reusable(graph, buffer->tensor) && calls[tensor->region] == 1);
        value.upper = is_reusable(graph, buffer->tensor) ? 0 : positions;
        if (value.is_constant) {
            value.born_in = timeline->target->constants_tier;
            timeline->constant_bytes =
                value.bytes +
                round_up(timeline->constant_bytes, unit_in(timeline, &value, value.born_in));
        }
        total = saturating_add(total, value.bytes + value.alignment);
        PUSH(pool, timeline->values, value);
    }
    if (total > MAX_BYTES / 4)
        return BAD_INPUT(err, "the tensors pass 2^60 bytes together");
    uint64_t *room = &timeline->capacities[timeline->target->constants_tier];
    *room -= *room == SNUG_UNSET ? 0 : MIN(timeline->constant_bytes, *room);
    snug_buffer_list inputs = timeline->plain->blocks.at[0].inputs;
    for (size_t i = 0; timeline->options->keep_inputs && i < inputs.count; i++)
        if (inputs.at[i] != SNUG_NONE)
            timeline->values.at[inputs.at[i]].upper = positions;
    return SNUG_OK;
}

snug_status snug_sort_uses(struct pool *pool, struct timeline *timeline, snug_error *err)
{
    size_t count = timeline->uses.count;
    uint32_t *moved_to;
    struct use *sorted;
    NEW(pool, moved_to, count);
    NEW(pool, sorted, count);
    for (size_t i = 0; i < count; i++)
        timeline->values.at[timeline->uses.at[i].value].end_use++;
    for (uint32_t v = 0, first = 0; v < timeline->values.count; v++) {
        struct tier_value *value = &timeline->values.at[v];
        value->first_use = first;
        first += value->end_use;
        value->end_use = value->first_use;
    }
    for (size_t i = 0; i < count; i++) {
        struct use use = timeline->uses.at[i];
        struct tier_value *value = &timeline->values.at[use.value];
        struct timeline_node *node = &timeline->nodes.at[use.node];
        use.is_bound |= !value->may_copy;
        if (use.is_bound)
            TRY(snug_require_birth_tier(timeline, value, use.tier, err));
        sorted[moved_to[i] = value->end_use++] = use;
        node->uses.at = node->uses.count++ ? node->uses.at : moved_to + i;
    }
    for (size_t i = 0; i < timeline->inplace_pairs.count; i++)
        timeline->inplace_pairs.at[i].use = moved_to[timeline->inplace_pairs.at[i].use];
    snug_release(pool, timeline->uses.at);
    timeline->uses.at = sorted;
    timeline->uses.room = count;
    return SNUG_OK;
}

snug_status snug_list_writes(struct pool *pool, struct timeline *timeline)
{
    link_vec links = {0};
    struct ids *lists;
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        const struct tier_value *value = &timeline->values.at[v];
        bool is_scratch = timeline->graph->tensors.at[value->tensor].is_scratch;
        if (value->producer)
            PUSH(pool, links, (struct link){2 * value->producer + is_scratch, v});
    }
    TRY(snug_group_links(pool, pool, &links, 2 * timeline->nodes.count, &lists));
    for (size_t t = 0; t < timeline->nodes.count; t++) {
        timeline->nodes.at[t].writes = lists[2 * t];
        timeline->nodes.at[t].scratch = lists[2 * t + 1];
    }
    return SNUG_OK;
}
