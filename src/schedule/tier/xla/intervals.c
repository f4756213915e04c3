/* What XLA knows before it assigns anything: times with no fast memory, live ranges and benefits.
 */
#include "schedule/tier/xla/assigner.h"

/* Positive if the node is memory-bound. */
static double benefit_at(const struct assigner *assigner, uint32_t node,
                         const struct tier_value *value)
{
    struct op_cost cost = assigner->timeline->nodes.at[node].cost;
    double memory = cost.scale * assigner->traffic[node];
    return memory > cost.compute ? cost.scale * traffic_saved(assigner, value)
                                 : memory - cost.compute;
}

static snug_interval interval_of(const struct assigner *assigner, uint32_t id)
{
    const struct timeline *timeline = assigner->timeline;
    const struct tier_value *value = &timeline->values.at[id];
    snug_interval interval = {value->tensor, value->bytes, value->producer,
                              MAX(value->producer, value->members.count ? value->upper - 1 : 0),
                              benefit_at(assigner, value->producer, value)};
    struct ids parts = value->members;
    for (size_t i = 0; id != SNUG_NONE;) {
        const struct tier_value *part = &timeline->values.at[id];
        for (uint32_t u = part->first_use; u < part->end_use; u++) {
            uint32_t node = timeline->uses.at[u].node;
            double benefit = benefit_at(assigner, node, part);
            interval.last = MAX(interval.last, node);
            if (!takes_no_time(assigner, node))
                interval.benefit = interval.benefit > 0 && benefit > 0
                                       ? interval.benefit + benefit
                                       : MAX(interval.benefit, benefit);
        }
        id = i < parts.count ? parts.at[i++] : parts.count ? SNUG_NONE : assigner->view_of[id];
    }
    return interval;
}

snug_status snug_xla_find_intervals(struct pool *pool, struct assigner *assigner)
{
    const struct timeline *timeline = assigner->timeline;
    NEW(pool, assigner->elapsed, timeline->nodes.count + 1);
    NEW(pool, assigner->traffic, timeline->nodes.count);
    NEW(pool, assigner->view_of, timeline->values.count);
    NEW(pool, assigner->is_view, timeline->values.count);
    NEW(pool, assigner->intervals, timeline->values.count);
    for (uint32_t v = 0; v < timeline->values.count; v++) {
        const struct tier_value *value = &timeline->values.at[v];
        double seconds = (double)value->bytes / rate_of(timeline, slow_tier(value));
        assigner->view_of[v] = SNUG_NONE;
        assigner->traffic[value->producer] += value->members.count ? 0 : seconds;
        for (uint32_t u = value->first_use; u < value->end_use; u++)
            assigner->traffic[timeline->uses.at[u].node] += timeline->uses.at[u].count * seconds;
    }
    for (uint32_t t = 0; t < timeline->nodes.count; t++) {
        const struct timeline_node *node = &timeline->nodes.at[t];
        assigner->elapsed[t + 1] =
            assigner->elapsed[t] +
            (takes_no_time(assigner, t) ? 0 : seconds_with(node, assigner->traffic[t]));
        const struct inplace_pair *view = node->first_pair < node->end_pair
                                              ? &timeline->inplace_pairs.at[node->first_pair]
                                              : NULL;
        if (!view || !view->is_free)
            continue;
        uint32_t viewed = timeline->uses.at[view->use].value;
        const struct tier_value *input = &timeline->values.at[viewed],
                                *output = &timeline->values.at[view->value];
        if (view->use + 1 == input->end_use && input->bundle == SNUG_NONE &&
            output->bundle == SNUG_NONE && input->bytes == output->bytes && !input->upper) {
            assigner->view_of[viewed] = view->value;
            assigner->is_view[view->value] = true;
        }
    }
    for (uint32_t v = 0; v < timeline->values.count; v++)
        if (!assigner->is_view[v] && timeline->values.at[v].bundle == SNUG_NONE)
            assigner->intervals[v] = interval_of(assigner, v);
    return SNUG_OK;
}
