/* Checks a plan against its target: capacities, alignments, copy paths, and which memory each
 * operand must be in. */
#include "base/arith.h"
#include "check/check.h"
#include "ir/target/target.h"

struct tier_inspector {
    const snug_graph *graph;
    const snug_plan *plan;
    const snug_target *target;
    snug_error *err;
};

static uint32_t tier_at(const struct tier_inspector *inspector, uint32_t buffer)
{
    return tier_of(inspector->graph, inspector->plan->buffers.at[buffer].memory);
}

static snug_status require_in(const struct tier_inspector *inspector, uint32_t buffer,
                              uint32_t tier)
{
    if (buffer == SNUG_NONE || tier == SNUG_NONE || tier_at(inspector, buffer) == tier)
        return SNUG_OK;
    const struct tier *tiers = inspector->target->tiers.at;
    return FAULT(inspector->err, "'%.300s' is in '%.200s', and must be in '%.200s'",
                 inspector->plan->buffers.at[buffer].name, tiers[tier_at(inspector, buffer)].name,
                 tiers[tier].name);
}

static snug_status check_buffer(const struct tier_inspector *inspector, uint32_t id)
{
    const snug_buffer *buffer = &inspector->plan->buffers.at[id];
    const struct tier *tier = &inspector->target->tiers.at[tier_at(inspector, id)];
    uint32_t constants = inspector->target->constants_tier;
    if (buffer->offset % tier->alignment)
        return FAULT(inspector->err,
                     "buffer '%.300s' is at offset %" PRIu64 ", but '%.200s' aligns to %" PRIu64,
                     buffer->name, buffer->offset, tier->name, tier->alignment);
    if (is_constant(inspector->graph, buffer->tensor) && !buffer->is_copy)
        return require_in(inspector, id, constants);
    if (constants != HOME && tier_at(inspector, id) == constants)
        return FAULT(inspector->err, "'%.300s' is written to '%.200s', which is for constants",
                     buffer->name, tier->name);
    return SNUG_OK;
}

static snug_status check_step(const struct tier_inspector *inspector, const snug_step *step)
{
    if (step->kind != SNUG_STEP_OP) {
        uint32_t from = tier_at(inspector, step->reads.at[0]),
                 to = tier_at(inspector, step->writes.at[0]);
        const struct tier *tiers = inspector->target->tiers.at;
        return tiers[from].copy_rates[to] > 0
                   ? SNUG_OK
                   : FAULT(inspector->err, "nothing can be copied from '%.200s' to '%.200s'",
                           tiers[from].name, tiers[to].name);
    }
    const snug_op_rule *rule =
        snug_rule_for(inspector->target, &inspector->graph->ops.at[step->op]);
    for (size_t i = 0; i < MIN(step->reads.count, rule->input_count); i++)
        TRY(require_in(inspector, step->reads.at[i], rule->input_memories[i]));
    for (size_t i = 0; i < MIN(step->writes.count, rule->output_count); i++)
        TRY(require_in(inspector, step->writes.at[i], rule->output_memories[i]));
    return SNUG_OK;
}

static snug_status check_ends(const struct tier_inspector *inspector, snug_buffer_list ends)
{
    for (size_t i = 0; i < ends.count; i++)
        if (ends.at[i] != SNUG_NONE &&
            is_value(inspector->graph, inspector->plan->buffers.at[ends.at[i]].tensor))
            TRY(require_in(inspector, ends.at[i], HOME));
    return SNUG_OK;
}

snug_status snug_check_tiers(const snug_graph *graph, const snug_plan *plan,
                             const snug_target *target, snug_error *err)
{
    struct tier_inspector inspector = {graph, plan, target, err};
    for (uint32_t i = 1; i < target->tiers.count; i++) {
        const snug_memory *memory = &plan->memories.at[memory_of(graph, i)];
        if (memory->size > target->tiers.at[i].capacity)
            return FAULT(err, "the plan needs %" PRIu64 " bytes of '%.200s', which has %" PRIu64,
                         memory->size, memory->name, target->tiers.at[i].capacity);
    }
    for (uint32_t i = 0; i < plan->buffers.count; i++)
        TRY(check_buffer(&inspector, i));
    for (uint32_t now = 0; now < plan->steps.count; now++)
        TRY(snug_at_step(check_step(&inspector, &plan->steps.at[now]), graph, plan, now, err));
    TRY(check_ends(&inspector, plan->blocks.at[0].inputs));
    return check_ends(&inspector, plan->blocks.at[0].outputs);
}
