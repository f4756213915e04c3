#include "support/promises.h"

#include "ir/target/target.h"

static void require_alone(const snug_plan *plan, const snug_buffer *ours)
{
    for (const snug_buffer *other = plan->buffers.at;
         other < plan->buffers.at + plan->buffers.count; other++)
        REQUIRE(other->tensor == ours->tensor || other->memory != ours->memory ||
                    other->offset >= ours->offset + ours->size ||
                    ours->offset >= other->offset + other->size,
                "'%s' lies on the non-reusable '%s'", other->name, ours->name);
}

static void require_well_placed(const snug_graph *graph, const snug_plan *plan,
                                const snug_options *options, const snug_buffer *buffer)
{
    const struct tensor *tensor = &graph->tensors.at[buffer->tensor];
    uint64_t alignment = lcm(tensor->alignment, options->live_bytes ? 1 : options->alignment),
             end = buffer->offset + buffer->size;
    if (options->target) {
        const struct tier *tier = &options->target->tiers.at[tier_of(graph, buffer->memory)];
        alignment = lcm(alignment, tier->alignment);
        REQUIRE(end <= tier->capacity, "'%s' overfills '%s'", buffer->name, tier->name);
    }
    REQUIRE(buffer->size == tensor->bytes && end <= plan->memories.at[buffer->memory].size,
            "'%s' does not fit", buffer->name);
    REQUIRE(buffer->offset % alignment == 0 && plan->account.alignment % alignment == 0,
            "'%s' is misaligned", buffer->name);
    REQUIRE(tensor->pinned == SNUG_UNSET || buffer->is_copy || is_constant(graph, buffer->tensor) ||
                (buffer->offset == tensor->pinned && buffer->memory == tensor->memory),
            "'%s' has left its pin", buffer->name);
    if (tensor->non_reusable && is_value(graph, buffer->tensor))
        require_alone(plan, buffer);
}

static void require_given_order(const snug_graph *graph, const snug_plan *plan,
                                const snug_block *block)
{
    for (uint32_t now = block->first_step, nth = 0; now < block->end_step;
         now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        if (step->kind != SNUG_STEP_OP || step->is_rerun ||
            snug_is_view_op(graph, &graph->ops.at[step->op]))
            continue;
        const uint32_t *order = graph->regions.at[graph->ops.at[step->op].region].order.at;
        while (snug_is_view_op(graph, &graph->ops.at[order[nth]]))
            nth++;
        REQUIRE(step->op == order[nth++], "step %" PRIu32 " is out of order", now);
    }
}

static void require_in_tiers(const snug_graph *graph, const snug_plan *plan,
                             snug_buffer_list operands, struct ids tiers)
{
    for (size_t i = 0; i < MIN(operands.count, tiers.count); i++)
        REQUIRE(operands.at[i] == SNUG_NONE || tiers.at[i] == SNUG_NONE ||
                    tier_of(graph, plan->buffers.at[operands.at[i]].memory) == tiers.at[i],
                "'%s' breaks a rule", plan->buffers.at[operands.at[i]].name);
}

static void require_rules_kept(const snug_graph *graph, const snug_plan *plan,
                               const snug_target *target)
{
    uint32_t in_flight = 0;
    for (const snug_step *step = plan->steps.at; step < plan->steps.at + plan->steps.count;
         step++) {
        if (step->kind != SNUG_STEP_OP) {
            in_flight = step->kind == SNUG_STEP_COPY ? in_flight + 1 : in_flight - 1;
            REQUIRE(in_flight <= target->spec.max_copies, "too many copies at once");
            continue;
        }
        const snug_op_rule *rule = snug_rule_for(target, &graph->ops.at[step->op]);
        require_in_tiers(graph, plan, step->reads,
                         (struct ids){rule->input_memories, rule->input_count});
        require_in_tiers(graph, plan, step->writes,
                         (struct ids){rule->output_memories, rule->output_count});
    }
    REQUIRE(plan->timing.lower_bound <= plan->timing.seconds, "the bound on time, %g, passes %g",
            plan->timing.lower_bound, plan->timing.seconds);
}

void require_promises_kept(const snug_graph *graph, const snug_plan *plan,
                           const snug_options *options)
{
    const snug_plan_info *info = &plan->info;
    bool keeps_order = options->keep_order || options->algorithm != SNUG_ALGORITHM_AUTO;
    for (size_t i = 0; i < plan->buffers.count; i++)
        require_well_placed(graph, plan, options, &plan->buffers.at[i]);
    for (size_t i = 0; keeps_order && i < plan->blocks.count; i++)
        require_given_order(graph, plan, &plan->blocks.at[i]);
    for (size_t i = 0; i < plan->memories.count; i++)
        REQUIRE(plan->memories.at[i].lower_bound <= plan->memories.at[i].size,
                "the bound of memory %zu passes its size", i);
    for (size_t i = 0; i < graph->memories.count; i++)
        assert_int_equal(plan->memories.at[i + 1].size, graph->memories.at[i].size);
    if (!options->live_bytes)
        assert_int_equal(info->needed, plan->memories.at[0].size + graph->counted_bytes);
    REQUIRE(info->lower_bound <= info->needed, "the bound, %" PRIu64 ", passes %" PRIu64,
            info->lower_bound, info->needed);
    REQUIRE(info->peak <= info->needed, "the peak, %" PRIu64 ", passes %" PRIu64, info->peak,
            info->needed);
    REQUIRE(options->recompute || !info->rerun_count, "it has reruns");
    if (options->target)
        require_rules_kept(graph, plan, options->target);
}

static bool are_same_lists(snug_buffer_list a, snug_buffer_list b)
{
    return a.count == b.count && (!a.count || memcmp(a.at, b.at, a.count * sizeof *a.at) == 0);
}

bool are_same_plans(const snug_plan *a, const snug_plan *b)
{
    bool same = a->buffers.count == b->buffers.count && a->steps.count == b->steps.count &&
                a->info.needed == b->info.needed;
    for (size_t i = 0; same && i < a->buffers.count; i++) {
        const snug_buffer *x = &a->buffers.at[i], *y = &b->buffers.at[i];
        same = x->tensor == y->tensor && x->memory == y->memory && x->offset == y->offset &&
               x->lower == y->lower && x->upper == y->upper && x->is_copy == y->is_copy;
    }
    for (size_t i = 0; same && i < a->steps.count; i++) {
        const snug_step *x = &a->steps.at[i], *y = &b->steps.at[i];
        same = x->kind == y->kind && x->op == y->op && x->is_rerun == y->is_rerun &&
               x->end == y->end && are_same_lists(x->reads, y->reads) &&
               are_same_lists(x->writes, y->writes) && are_same_lists(x->scratch, y->scratch);
    }
    return same;
}
