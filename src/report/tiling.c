/* What the summary says of tiling. */
#include <stdio.h>

#include "base/options.h"
#include "driver/tiling/tiling.h"
#include "report/prose.h"
#include "report/summary.h"

static void put_blocker(const snug_model *model, const snug_plan *plan, struct out *out)
{
    int64_t peak = plan->account.peak_time;
    if (plan->is_timed || peak < 0 || peak >= (int64_t)plan->steps.count)
        return;
    uint32_t op = plan->steps.at[peak].op;
    if (model->tiled->why_whole[op])
        snug_put_paragraph(out, "%s holds the peak, and cannot be tiled: %s.",
                           snug_shortened(model->graph->ops.at[op].name, 40).text,
                           model->tiled->why_whole[op]);
}

void snug_write_tiling(const snug_model *model, const snug_plan *plan, struct out *out)
{
    const struct tiled *tiled = model->tiled;
    const snug_tiling_info *info = &tiled->info;
    uint64_t usable = snug_usable_capacity(&plan->account.options);
    snug_put(out, "\n");
    if (!info->tiled_ops && usable != SNUG_UNSET && plan->info.needed <= usable) {
        snug_put_paragraph(out, "Tiling is not needed, as the model fits without it.");
        return;
    }
    if (tiled->end == TILING_STOPPED)
        snug_put_paragraph(out, "The search for a tiling was stopped before it was done.");
    if (!info->tiled_ops) {
        snug_put_paragraph(
            out, "No tiling was found that saves more than it adds, so the model stays as it is.");
        put_blocker(model, plan, out);
        return;
    }
    struct phrase overhead = {""}, file = {""};
    if (model->runtime && !plan->is_timed)
        snprintf(overhead.text, sizeof overhead.text,
                 ", and the interpreter's own data grows by at most %.30s",
                 snug_grouped(info->added_overhead).text);
    if (info->file_bytes_before)
        snprintf(file.text, sizeof file.text, " The file grows by %.30s.",
                 snug_growth(info->file_bytes_before, info->file_bytes_after).text);
    snug_put_paragraph(out,
                       "Tiled %zu of %zu operators; there are now %zu. Tensors need %s bytes, down "
                       "from %s%s. Added work: %s.%s",
                       info->tiled_ops, info->ops_before, info->ops_after,
                       snug_grouped(plan->is_timed ? tiled->needed : plan->info.needed).text,
                       snug_grouped(info->needed_before).text, overhead.text,
                       snug_growth(info->work_before, info->work_after).text, file.text);
    if (*tiled->new_types)
        snug_put_paragraph(out, "The firmware must now register %s.", tiled->new_types);
    if (plan->account.runs.gains_nothing_on)
        snug_put_paragraph(
            out, "With %s kernels this tiling adds more than it saves: name those with --kernels.",
            plan->account.runs.gains_nothing_on);
    if (model->original->has_open_sizes && !model->has_open_sizes)
        snug_put_paragraph(out, "Its inputs can no longer be resized, and the file says so.");
    if (tiled->setup > plan->info.needed && !plan->is_timed)
        snug_put_paragraph(
            out, "While it sets up, the interpreter needs up to %s bytes in place of the tensors.",
            snug_grouped(tiled->setup).text);
    put_blocker(model, plan, out);
}
