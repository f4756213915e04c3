/* Applies a target to one graph: its memories, its capacity and its rules for operators. */
#include "base/arith.h"
#include "base/options.h"
#include "ir/target/target.h"

const snug_op_rule *snug_rule_for(const snug_target *target, const struct op *op)
{
    static const snug_op_rule NO_RULE = SNUG_OP_RULE_INIT;
    uint32_t rule = snug_names_find(&target->rule_names, op->name);
    if (rule == SNUG_NONE && op->type)
        rule = snug_names_find(&target->rule_types, op->type);
    return rule == SNUG_NONE ? &NO_RULE : &target->rules.at[rule];
}

/* A rule for a name that no operator has is most likely misspelt. */
static snug_status match_names(struct pool *pool, const snug_graph *graph,
                               const snug_target *target, snug_error *err)
{
    bool *is_matched;
    NEW(pool, is_matched, target->rules.count);
    for (size_t i = 0; i < graph->ops.count; i++) {
        uint32_t rule = snug_names_find(&target->rule_names, graph->ops.at[i].name);
        if (rule != SNUG_NONE)
            is_matched[rule] = true;
    }
    for (size_t i = 0; i < target->rules.count; i++)
        if (target->rules.at[i].name && !is_matched[i])
            return BAD_INPUT(err,
                             "the target has a rule for '%.300s', but no operator has that name",
                             target->rules.at[i].name);
    return SNUG_OK;
}

snug_status snug_graph_for_target(const snug_graph *graph, const snug_target *target,
                                  snug_graph *placed, snug_error *err)
{
    *placed = *graph;
    if (!target)
        return SNUG_OK;
    placed->places_constants = true;
    if (!target->tiers.count)
        return BAD_INPUT(err, "the target has no \"memories\"");
    for (size_t i = 0; i < target->tiers.count; i++)
        if (snug_names_find(&graph->memory_names, target->tiers.at[i].name) != SNUG_NONE)
            return BAD_INPUT(err, "the graph and the target both have a memory '%.300s'",
                             target->tiers.at[i].name);
    struct pool pool = snug_pool(&graph->pool.allocator);
    snug_status status = match_names(&pool, graph, target, err);
    snug_pool_free(&pool);
    return status;
}

snug_status snug_list_tiers(snug_plan *plan, const snug_target *target)
{
    for (size_t i = 0; target && i < target->tiers.count; i++) {
        const char *name = target->tiers.at[i].name;
        NEED(name = snug_copy_text(&plan->pool, name, strlen(name)));
        if (i == HOME)
            plan->memories.at[0].name = name;
        else
            PUSH(&plan->pool, plan->memories, (snug_memory){name, 0, 0});
    }
    return SNUG_OK;
}

uint64_t snug_home_capacity(const snug_options *options)
{
    return MIN(snug_usable_capacity(options),
               options->target ? options->target->tiers.at[HOME].capacity : SNUG_UNSET);
}

snug_status snug_note_target(snug_plan *plan, const snug_graph *graph, const snug_options *options)
{
    NEW(&plan->pool, plan->capacities, plan->memories.count);
    NEW(&plan->pool, plan->alignments, plan->memories.count);
    plan->constants_memory = memory_of(graph, options->target->constants_tier);
    for (uint32_t m = 0; m < plan->memories.count; m++) {
        const struct tier *tier = &options->target->tiers.at[tier_of(graph, m)];
        plan->alignments[m] = tier->alignment;
        plan->capacities[m] = m ? tier->capacity : snug_home_capacity(options);
        note_alignment(plan, tier->alignment);
    }
    plan->is_timed = true;
    return SNUG_OK;
}

static double traffic_at_home(const snug_target *target, const snug_graph *graph,
                              struct ids tensors)
{
    double seconds = 0;
    for (size_t i = 0; i < tensors.count; i++) {
        if (!in_arena(graph, tensors.at[i]))
            continue;
        uint32_t tier = is_constant(graph, tensors.at[i]) ? target->constants_tier : HOME;
        seconds += (double)graph->tensors.at[tensors.at[i]].bytes / target->tiers.at[tier].rate;
    }
    return seconds;
}

struct op_cost snug_op_cost(const snug_target *target, const snug_graph *graph, const struct op *op)
{
    const snug_op_rule *rule = snug_rule_for(target, op);
    struct op_cost cost = {rule->seconds, 1};
    if (op->control != SNUG_CONTROL_NONE) /* Its regions' steps do the work. */
        return (struct op_cost){MAX(rule->seconds, 0), op->binding == SNUG_BINDING_COPY};
    if (rule->seconds < 0)
        cost.compute = MAX(op->flops / target->spec.flops_per_second,
                           op->transcendentals / target->spec.transcendentals_per_second);
    if (rule->seconds_at_home >= 0) {
        double traffic = traffic_at_home(target, graph, op->inputs) +
                         traffic_at_home(target, graph, op->outputs);
        cost.compute = MIN(cost.compute, rule->seconds_at_home);
        cost.scale = traffic > 0 ? rule->seconds_at_home / traffic : 1;
    }
    return cost;
}

double snug_seconds_at_home(const snug_target *target, const snug_graph *graph, const struct op *op)
{
    struct op_cost cost = snug_op_cost(target, graph, op);
    double traffic =
        traffic_at_home(target, graph, op->inputs) + traffic_at_home(target, graph, op->outputs);
    return MAX(cost.compute, cost.scale * traffic);
}
