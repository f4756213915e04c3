/* The summary of a plan for a target. */
#include <stdio.h>

#include "base/arith.h"
#include "report/prose.h"
#include "report/summary.h"

static void put_row(struct out *out, const snug_timing *timing, const char *label, double seconds)
{
    double ours = timing->seconds;
    int width = (int)strlen(snug_duration(MAX(MAX(timing->at_home, timing->xla), ours), ours).text);
    snug_put_format(out, "  %-20s %*.60s", label, width, snug_duration(seconds, ours).text);
    if (seconds > ours)
        snug_put_format(out, "  this plan saves %.30s",
                        snug_real_percent(seconds - ours, seconds, false).text);
    else if (seconds < ours && seconds > 0)
        snug_put_format(out, "  this plan takes %.30s more",
                        snug_real_percent(ours - seconds, seconds, true).text);
    snug_put(out, "\n");
}

static void put_comparisons(struct out *out, const snug_plan *plan)
{
    const snug_timing *timing = &plan->timing;
    snug_algorithm algorithm = plan->account.options.algorithm;
    snug_put(out, "\n");
    put_row(out, timing,
            algorithm == SNUG_ALGORITHM_AUTO ? "Snugfit" : snug_algorithm_name(algorithm),
            timing->seconds);
    put_row(out, timing, "lower bound", timing->lower_bound);
    if (plan->account.is_reordered && timing->given_order > 0)
        put_row(out, timing, "in the order given", timing->given_order);
    if (algorithm == SNUG_ALGORITHM_AUTO && has_xla_time(timing))
        put_row(out, timing, "XLA's algorithm", timing->xla);
    put_row(out, timing, "default memory only", timing->at_home);
}

/* Lists the target's memories. It skips the graph's fixed ones, which follow the arena. */
static snug_status put_memories(struct pool *scratch, const snug_model *model,
                                const snug_plan *plan, struct out *out)
{
    size_t *counts, name_width = 0, size_width = 0, fixed = model->graph->memories.count;
    NEW(scratch, counts, plan->memories.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        counts[plan->buffers.at[i].memory]++;
    for (size_t m = 0; m < plan->memories.count; m += m ? 1 : 1 + fixed) {
        name_width =
            MAX(name_width, snug_width_of(snug_shortened(plan->memories.at[m].name, 16).text));
        size_width = MAX(size_width, strlen(snug_grouped(plan->memories.at[m].size).text));
    }
    snug_put(out, "\n");
    for (size_t m = 0; m < plan->memories.count; m += m ? 1 : 1 + fixed) {
        struct phrase name = snug_shortened(plan->memories.at[m].name, 16);
        snug_put_format(out, "  %s%*s  %*s", name.text,
                        (int)(name_width - snug_width_of(name.text)), "", (int)size_width,
                        snug_grouped(plan->memories.at[m].size).text);
        if (plan->capacities[m] != SNUG_UNSET)
            snug_put_format(out, " of %s", snug_grouped(plan->capacities[m]).text);
        snug_put_format(out, " bytes, for %s buffer%s\n", snug_grouped(counts[m]).text,
                        counts[m] == 1 ? "" : "s");
    }
    return SNUG_OK;
}

snug_status snug_write_timing(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              struct out *out)
{
    const snug_timing *timing = &plan->timing;
    if (plan->info.needed > plan->capacities[0])
        snug_put_paragraph(out, "%s: %s needs %s more than it has.",
                           miss_of(plan->info.lower_bound > plan->capacities[0]),
                           snug_shortened(plan->memories.at[0].name, 40).text,
                           snug_amount(plan->info.needed - plan->capacities[0]).text);
    snug_put_paragraph(out, "A run takes %s. Times are simulated, by the target's clock.%s",
                       snug_duration(timing->seconds, timing->seconds).text,
                       plan->account.interrupted ? " The search was interrupted." : "");
    if (!plan->account.only_checked)
        put_comparisons(out, plan);
    TRY(put_memories(scratch, model, plan, out));
    snug_put(out, "\n");
    if (timing->copy_count)
        snug_put_paragraph(out, "%s %s %s; operators wait %s for %s.",
                           snug_grouped(timing->copy_count).text,
                           timing->copy_count == 1 ? "copy moves" : "copies move",
                           snug_amount(timing->copied_bytes).text,
                           snug_duration(timing->stalled_seconds, timing->seconds).text,
                           timing->copy_count == 1 ? "it" : "them");
    else
        snug_put_paragraph(out, "Nothing is copied.");
    if (plan->info.rerun_count)
        snug_write_reruns(plan, out);
    if (model->runtime)
        snug_put_paragraph(out, "The plan is for a runtime that follows it, which %s does not.",
                           model->format->runtime_name);
    return SNUG_OK;
}
