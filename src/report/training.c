/* What the summary adds for a training step, and for recomputation. */
#include <stdio.h>

#include "base/arith.h"
#include "base/sort.h"
#include "report/prose.h"
#include "report/summary.h"

enum {
    WEIGHTS = ROLE_COUNT,
    UNUSED,
    PARTS
};

/* Bytes that are shared at the peak count once, for the buffer at the lower offset. */
static snug_status split_by_role(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                                 uint64_t *parts)
{
    uint64_t *offsets, top = 0;
    uint32_t *rising;
    NEW(pool, offsets, plan->buffers.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[i] = plan->buffers.at[i].offset;
    TRY(snug_sorted_ids(pool, plan->buffers.count, offsets, &rising));
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[rising[i]];
        enum role role = graph->tensors.at[buffer->tensor].role;
        if (is_weight(graph, buffer->tensor)) {
            parts[role == ROLE_OPTIMISER ? role : WEIGHTS] += buffer->size;
        } else if (!buffer->memory && buffer->lower <= plan->account.peak_time &&
                   plan->account.peak_time < buffer->upper && buffer->offset + buffer->size > top) {
            parts[role] += buffer->offset + buffer->size - MAX(top, buffer->offset);
            top = buffer->offset + buffer->size;
        }
    }
    uint64_t used = 0;
    for (int part = 0; part < UNUSED; part++)
        used += parts[part];
    parts[UNUSED] = plan->info.needed - MIN(used, plan->info.needed);
    return SNUG_OK;
}

snug_status snug_write_training(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, struct out *out)
{
    static const struct {
        int part;
        const char *label;
    } ROWS[] = {{WEIGHTS, "weights"},
                {ROLE_OPTIMISER, "optimiser state"},
                {ROLE_ACTIVATION, "activations, inputs and labels at the peak"},
                {ROLE_GRADIENT, "gradients at the peak"},
                {UNUSED, "gaps and alignment"}};
    uint64_t parts[PARTS] = {0};
    TRY(split_by_role(scratch, model->graph, plan, parts));
    if (model->graph->batch)
        snug_put_format(out, "\nTraining at batch %s:\n", snug_grouped(model->graph->batch).text);
    else
        snug_put(out, "\nTraining:\n");
    for (size_t i = 0; i < COUNT_OF(ROWS) - !parts[UNUSED]; i++)
        snug_put_format(out, "  %*s  %s\n", (int)strlen(snug_grouped(plan->info.needed).text),
                        snug_grouped(parts[ROWS[i].part]).text, ROWS[i].label);
    return SNUG_OK;
}

void snug_write_reruns(const snug_plan *plan, struct out *out)
{
    const snug_plan_info *info = &plan->info;
    struct phrase work = {""};
    if (info->flops > 0)
        snprintf(work.text, sizeof work.text, ", which adds %.30s to the flops",
                 snug_real_percent(info->added_flops, info->flops, true).text);
    snug_put(out, "\n");
    snug_put_paragraph(out, "%s %s an operator again%s.", snug_grouped(info->rerun_count).text,
                       info->rerun_count == 1 ? "step runs" : "steps run", work.text);
    if (plan->account.without_reruns && plan->is_timed)
        snug_put_paragraph(out, "Without that, %s needs %s.",
                           snug_shortened(plan->memories.at[0].name, 40).text,
                           snug_amount(plan->account.without_reruns).text);
    else if (plan->account.without_reruns)
        snug_put_paragraph(out, "Without that, the tensors need %s.",
                           snug_amount(plan->account.without_reruns).text);
}
