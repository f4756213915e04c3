#include "pipeline/dump.h"

static void dump_step(const snug_options *options, const snug_graph *graph, const snug_plan *plan,
                      size_t now)
{
    const snug_step *step = &plan->steps.at[now];
    if (step->kind == SNUG_STEP_OP) {
        snug_dump(options, step->is_rerun ? PASS_RECOMPUTE : PASS_ORDER, "step %zu runs %s%s", now,
                  graph->ops.at[step->op].name, step->is_rerun ? " again" : "");
        return;
    }
    const snug_buffer *from = &plan->buffers.at[step->reads.at[0]],
                      *to = &plan->buffers.at[step->writes.at[0]];
    snug_dump(options, PASS_TIER, "step %zu %s %s from %s to %s", now,
              step->kind == SNUG_STEP_COPY ? "starts to copy" : "waits for", from->name,
              plan->memories.at[from->memory].name, plan->memories.at[to->memory].name);
}

void snug_dump_plan(const snug_options *options, const snug_graph *graph, const snug_plan *plan)
{
    if (!options->dump)
        return;
    for (size_t now = 0; now < plan->steps.count; now++)
        dump_step(options, graph, plan, now);
    FOR_EACH (const snug_buffer, buffer, plan->buffers)
        snug_dump(options, PASS_PACK,
                  "%s has bytes [%" PRIu64 ", %" PRIu64 ") of %s during [%" PRId64 ", %" PRId64 ")",
                  buffer->name, buffer->offset, buffer->offset + buffer->size,
                  plan->memories.at[buffer->memory].name, buffer->lower, buffer->upper);
}

void snug_dump_shares(const snug_options *options, const snug_plan *plan,
                      const struct shares *shares, size_t required_ties)
{
    const snug_buffer *buffers = plan->buffers.at;
    if (!snug_dumps(options, PASS_ALIAS))
        return;
    FOR_EACH (const snug_tie, tie, shares->ties)
        snug_dump(options, PASS_ALIAS, "%s lies at %+" PRId64 " from %s", buffers[tie->buffer].name,
                  tie->distance, buffers[tie->anchor].name);
    FOR_EACH (const struct trail, trail, shares->trails)
        snug_dump(options, PASS_ALIAS, "%s may start %" PRIu64 " or more below %s",
                  buffers[trail->output].name, trail->distance, buffers[trail->input].name);
    snug_dump(options, PASS_ALIAS, "required=%zu chosen=%zu trails=%zu", required_ties,
              shares->ties.count - required_ties, shares->trails.count);
}

void snug_dump_training(const snug_options *options, const snug_graph *graph)
{
    size_t counts[ROLE_COUNT] = {0};
    if (!graph->batch || !snug_dumps(options, PASS_TRAIN))
        return;
    FOR_EACH (const struct op, op, graph->ops)
        snug_dump(options, PASS_TRAIN, "%s reads %zu and writes %zu tensors", op->name,
                  op->inputs.count, op->outputs.count);
    FOR_EACH (const struct tensor, tensor, graph->tensors)
        counts[tensor->role]++;
    snug_dump(options, PASS_TRAIN, "batch=%" PRIu64 " operators=%zu gradients=%zu optimiser=%zu",
              graph->batch, graph->ops.count, counts[ROLE_GRADIENT], counts[ROLE_OPTIMISER]);
}
