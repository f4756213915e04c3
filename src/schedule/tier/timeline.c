/* Turns the steps of the plain plan into nodes. */
#include "schedule/tier/timeline.h"

#include "analysis/inplace.h"
#include "schedule/expand/expand.h"

struct timeline_builder {
    struct pool *pool;
    struct timeline *timeline;
    const snug_graph *graph;
    const snug_plan *plan;
    uint32_t *calls;     /* For each region. */
    uint32_t *last_use;  /* For each value: 1 + its latest use, or 0. */
    uint32_t *buffer_of; /* For each operand of the present step. */
    snug_error *err;
};

static snug_status add_use(struct timeline_builder *builder, struct use use)
{
    struct timeline *timeline = builder->timeline;
    uint32_t last = builder->last_use[use.value];
    if (!last || timeline->uses.at[last - 1].node != use.node) {
        PUSH(builder->pool, timeline->uses, use);
        builder->last_use[use.value] = (uint32_t)timeline->uses.count;
        return SNUG_OK;
    }
    struct use *same = &timeline->uses.at[last - 1];
    if (use.tier != SNUG_NONE && same->tier != SNUG_NONE && same->tier != use.tier)
        return snug_refuse_two_tiers(timeline, &timeline->values.at[use.value], use.tier,
                                     same->tier, builder->err);
    same->tier = MIN(same->tier, use.tier);
    same->count += use.count;
    return SNUG_OK;
}

struct tier_demands {
    const uint32_t *tiers;
    size_t count;
    uint32_t otherwise;
};

static uint32_t demand_on(struct tier_demands demands, size_t index)
{
    return index < demands.count ? demands.tiers[index] : demands.otherwise;
}

/* Notes the present node's operands. A write to a weight or to state counts as a use. */
static snug_status add_operands(struct timeline_builder *builder, snug_buffer_list list,
                                struct tier_demands demands, bool are_born, bool are_bound)
{
    struct timeline *timeline = builder->timeline;
    uint32_t node = (uint32_t)timeline->nodes.count - 1;
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] == SNUG_NONE)
            continue;
        struct tier_value *value = &timeline->values.at[list.at[i]];
        uint32_t tier = demand_on(demands, i);
        builder->buffer_of[value->tensor] = list.at[i];
        if (are_born && is_value(builder->graph, value->tensor)) {
            value->producer = node;
            TRY(snug_require_birth_tier(timeline, value, tier, builder->err));
            continue;
        }
        bool is_end = timeline->nodes.at[node].step == SNUG_NONE;
        bool stays_put = value->is_constant && (is_end || are_born);
        TRY(add_use(builder, (struct use){list.at[i], node, stays_put ? SNUG_NONE : tier, 1,
                                          are_bound || stays_put}));
    }
    return SNUG_OK;
}

static bool is_required(const void *context, const snug_sharing *view)
{
    (void)context;
    return view->required;
}

static bool is_same(const void *context, const snug_sharing *view)
{
    return context == view;
}

static bool holds_at_home(const void *context, const snug_sharing *view)
{
    const struct timeline *timeline = context;
    const struct tensor *tensors = timeline->graph->tensors.at;
    uint64_t unit = MIN(tensors[view->output].alignment, tensors[view->input].alignment);
    return snug_may_share(timeline->graph, view, timeline->options->share) &&
           view->bytes % lcm(unit, timeline->alignments[HOME]) == 0;
}

static snug_status add_inplace_pairs(struct timeline_builder *builder, const struct op *op,
                                     struct timeline_node *node)
{
    struct timeline *timeline = builder->timeline;
    const snug_graph *graph = builder->graph;
    node->first_pair = (uint32_t)timeline->inplace_pairs.count;
    for (int views = 1; views >= 0; views--) {
        for (size_t i = 0; i < op->sharing_count; i++) {
            const snug_sharing *sharing = &op->sharing[i];
            struct reuse reuse = snug_reuse_of(graph, sharing, timeline->options->share, 1);
            bool is_view = reuse.kind != REUSE_OVERWRITE;
            if (reuse.kind == REUSE_NONE || is_view != views)
                continue;
            uint32_t use = builder->last_use[builder->buffer_of[sharing->input]] - 1;
            timeline->uses.at[use].is_bound |= sharing->required;
            if (!sharing->required && !sharing->bytes)
                PUSH(builder->pool, timeline->inplace_pairs,
                     (struct inplace_pair){use, builder->buffer_of[sharing->output], is_view,
                                           snug_only_views(graph, op, is_same, sharing)});
        }
    }
    node->end_pair = (uint32_t)timeline->inplace_pairs.count;
    node->is_free = snug_only_views(graph, op, is_required, NULL);
    node->is_free_at_home = snug_only_views(graph, op, holds_at_home, timeline);
    return SNUG_OK;
}

static uint32_t add_node(struct timeline *timeline, uint32_t step, uint32_t block, double weight)
{
    uint32_t id = (uint32_t)timeline->nodes.count++;
    timeline->nodes.at[id] = (struct timeline_node){.step = step, .span = 1};
    timeline->positions[id] = (struct position_info){block, id, id, true, weight};
    return id;
}

static snug_status add_block(struct timeline_builder *builder, uint32_t id, uint32_t region,
                             uint32_t caller, double weight);

static snug_status add_step(struct timeline_builder *builder, uint32_t now, uint32_t block,
                            double weight)
{
    struct timeline *timeline = builder->timeline;
    const snug_step *step = &builder->plan->steps.at[now];
    const struct op *op = &builder->graph->ops.at[step->op];
    const snug_op_rule *rule = snug_rule_for(timeline->target, op);
    uint32_t id = add_node(timeline, now, block, weight);
    struct timeline_node *node = &timeline->nodes.at[id];
    bool is_shared = builder->calls[op->region] > 1; /* Every call must do the same. */
    node->cost = snug_op_cost(timeline->target, builder->graph, op);
    /* The graph's edges do not say what a rerun must precede or follow, so nothing crosses one. */
    node->is_movable = !is_shared && !step->block_count && !step->is_rerun;
    if (!step->is_rerun)
        timeline->node_of[step->op] = id;
    TRY(add_operands(builder, step->reads,
                     (struct tier_demands){rule->input_memories, rule->input_count, SNUG_NONE},
                     false, is_shared || (step->block_count && op->binding == SNUG_BINDING_ALIAS)));
    TRY(add_operands(builder, step->writes,
                     (struct tier_demands){rule->output_memories, rule->output_count, SNUG_NONE},
                     true, true));
    TRY(add_operands(builder, step->scratch, (struct tier_demands){.otherwise = HOME}, true, true));
    TRY(add_inplace_pairs(builder, op, node));
    for (uint32_t i = 0; i < step->block_count; i++)
        TRY(add_block(builder, step->first_block + i, op->regions.at[i], id, weight * rule->trips));
    node->span = (uint32_t)timeline->nodes.count - id;
    return SNUG_OK;
}

/* Recurses as deep as regions nest. */
static snug_status add_block(struct timeline_builder *builder, uint32_t id, uint32_t region,
                             uint32_t caller, double weight)
{
    struct timeline *timeline = builder->timeline;
    const snug_plan *plan = builder->plan;
    const snug_block *block = &plan->blocks.at[id];
    struct tier_demands ends = {.otherwise = region == SNUG_MAIN_REGION ? HOME : SNUG_NONE};
    uint32_t first = add_node(timeline, SNUG_NONE, id, weight);
    timeline->positions[first].has_gap = false;
    TRY(add_operands(builder, block->inputs, ends, true, true));
    for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end)
        TRY(add_step(builder, now, id, weight));
    timeline->scopes[id] = (struct scope){first, add_node(timeline, SNUG_NONE, id, weight), caller};
    return add_operands(builder, block->outputs, ends, false, region != SNUG_MAIN_REGION);
}

/* No copy may be in flight across a call or the end of a block. */
static void find_copy_windows(struct timeline *timeline)
{
    struct position_info *positions = timeline->positions;
    for (size_t g = 1; g < timeline->nodes.count; g++)
        if (timeline->nodes.at[g - 1].step != SNUG_NONE && timeline->nodes.at[g - 1].span == 1)
            positions[g].first_gap = positions[g - 1].first_gap;
    for (size_t g = timeline->nodes.count - 1; g-- > 0;)
        if (positions[g].first_gap == positions[g + 1].first_gap)
            positions[g].last_gap = positions[g + 1].last_gap;
}

snug_status snug_build_timeline(struct pool *pool, const struct ids *orders,
                                struct timeline *timeline, snug_error *err)
{
    const snug_graph *graph = timeline->graph;
    const snug_options *options = timeline->options;
    TRY(snug_plan_create(options->allocator, &timeline->plain));
    TRY(snug_expand(pool, graph, orders, options->keep_inputs, timeline->plain, &timeline->ties));
    TRY(snug_count_reruns(pool, graph, timeline->plain));
    const snug_plan *plan = timeline->plain;
    struct timeline_builder builder = {pool, timeline, graph, plan, NULL, NULL, NULL, err};
    size_t positions = plan->steps.count + 2 * plan->blocks.count;
    timeline->tier_count = (uint32_t)timeline->target->tiers.count;
    for (uint32_t tier = 0; tier < timeline->tier_count; tier++) {
        timeline->capacities[tier] = timeline->target->tiers.at[tier].capacity;
        timeline->alignments[tier] =
            lcm(timeline->target->tiers.at[tier].alignment, options->alignment);
    }
    timeline->capacities[HOME] = snug_home_capacity(options);
    RESERVE(pool, timeline->nodes, positions);
    NEW(pool, timeline->positions, positions);
    NEW(pool, timeline->scopes, plan->blocks.count);
    NEW(pool, timeline->node_of, graph->ops.count);
    NEW(pool, builder.calls, graph->regions.count);
    NEW(pool, builder.last_use, plan->buffers.count);
    NEW(pool, builder.buffer_of, graph->tensors.count);
    builder.calls[SNUG_MAIN_REGION] = 1;
    for (size_t s = 0; s < plan->steps.count; s++)
        for (uint32_t i = 0; i < plan->steps.at[s].block_count; i++)
            builder.calls[graph->ops.at[plan->steps.at[s].op].regions.at[i]]++;
    TRY(snug_add_values(pool, timeline, builder.calls, (uint32_t)positions, err));
    TRY(add_block(&builder, 0, SNUG_MAIN_REGION, SNUG_NONE, 1));
    find_copy_windows(timeline);
    TRY(snug_sort_uses(pool, timeline, err));
    TRY(snug_list_writes(pool, timeline));
    return snug_bundle_values(pool, timeline, err);
}
