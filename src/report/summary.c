#include "report/summary.h"

#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/options.h"
#include "driver/tiling/tiling.h"

/* A reserve for the interpreter's own data does not cover the peak while it sets up. */
static bool sets_up_within_capacity(const struct account *account)
{
    FOR_EACH_OF (const snug_arena, arena, account->common, COMMON_CPUS)
        if (arena->setup > account->options.capacity)
            return false;
    return true;
}

struct phrase snug_reserve_clause(const snug_plan *plan)
{
    struct phrase clause = {""};
    if (plan->account.options.reserve != SNUG_UNSET)
        snprintf(clause.text, sizeof clause.text, " and the reserve of %.30s",
                 snug_grouped(plan->account.options.reserve).text);
    return clause;
}

void snug_write_fit(const snug_plan *plan, const char *need, bool is_certain, struct out *out)
{
    const snug_options *options = &plan->account.options;
    uint64_t usable = snug_usable_capacity(options), needed = bytes_to_fit(plan);
    if (needed > usable)
        snug_put_paragraph(out, "%s: %s, which is %s over the capacity of %s.",
                           miss_of(plan->outcome.status == SNUG_NO_FIT), need,
                           snug_grouped(needed - usable).text,
                           snug_grouped(options->capacity).text);
    else
        snug_put_paragraph(out, "%s: %s, leaving %s of %s.", is_certain ? "Fits" : "May fit", need,
                           snug_grouped(usable - needed).text,
                           snug_grouped(options->capacity).text);
}

static void put_verdict(struct out *out, const snug_model *model, const snug_plan *plan)
{
    const snug_options *options = &plan->account.options;
    uint64_t usable = snug_usable_capacity(options);
    bool has_reserve = options->reserve != SNUG_UNSET;
    bool with_added = plan->account.beside_tensors && (has_reserve || usable != SNUG_UNSET);
    const char *things = with_added     ? "tensors and added operators"
                         : model->graph ? "tensors"
                                        : "buffers",
               *subject = with_added     ? "Tensors and added operators"
                          : model->graph ? "Tensors"
                                         : "Buffers";
    uint64_t needed = with_added ? bytes_to_fit(plan) : plan->info.needed;
    struct phrase amount = snug_amount(needed), reserve = {""};
    if (has_reserve)
        snprintf(reserve.text, sizeof reserve.text, " and the reserve %.40s",
                 snug_grouped(options->reserve).text);
    if (usable == SNUG_UNSET && has_reserve)
        snug_put_paragraph(out, "%s need %s; with the reserve, %s.", subject, amount.text,
                           snug_amount(needed + options->reserve).text);
    else if (usable == SNUG_UNSET)
        snug_put_paragraph(out, "%s need %s.", subject, amount.text);
    else if (needed > usable)
        snug_put_paragraph(out, "%s: %s need %s%s, which is %s over the capacity of %s.",
                           miss_of(plan->outcome.status == SNUG_NO_FIT), things, amount.text,
                           reserve.text, snug_grouped(needed - usable).text,
                           snug_grouped(options->capacity).text);
    else if (has_reserve && !model->is_partly_unknown && sets_up_within_capacity(&plan->account))
        snug_put_paragraph(out, "Fits: %s need %s%s of %s, leaving %s.", things, amount.text,
                           reserve.text, snug_grouped(options->capacity).text,
                           snug_grouped(usable - needed).text);
    else
        snug_put_paragraph(out, "%s fit: they need %s%s of %s, leaving %s.", subject, amount.text,
                           reserve.text, snug_grouped(options->capacity).text,
                           snug_grouped(usable - needed).text);
}

/* With no family named the figure is the reference kernels', and others ask for more scratch. */
static void put_builds_that_overflow(struct out *out, const snug_plan *plan)
{
    const struct trial_runs *runs = &plan->account.runs;
    uint64_t usable = snug_usable_capacity(&plan->account.options);
    char list[MAX_BUILDS * COLUMNS] = "";
    for (size_t b = 0; b < MAX_BUILDS && runs->names[b] && bytes_to_fit(plan) <= usable; b++)
        if (runs->needs[b] + plan->account.beside_tensors > usable)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%.30s (%.30s)",
                     *list ? ", " : "", runs->names[b],
                     snug_grouped(runs->needs[b] + plan->account.beside_tensors).text);
    if (*list)
        snug_put_paragraph(out, "They do not fit with the scratch of these kernels: %s.", list);
}

struct omissions snug_omissions_of(const snug_model *model, const snug_plan *plan)
{
    uint64_t constants = 0, external = 0;
    for (size_t t = 0; t < model->graph->tensors.count; t++) {
        const struct tensor *tensor = &model->graph->tensors.at[t];
        if (tensor->storage == SNUG_STORAGE_CONSTANT)
            constants = saturating_add(constants, tensor->bytes);
        if (tensor->storage == SNUG_STORAGE_EXTERNAL)
            external = saturating_add(external, tensor->bytes);
    }
    return (struct omissions){model->constant_bytes ? model->constant_bytes : constants,
                              plan->account.frozen || plan->account.arena.total ? 0 : external};
}

static void put_omissions(struct out *out, const snug_model *model, const snug_plan *plan)
{
    struct omissions omitted = snug_omissions_of(model, plan);
    struct phrase weights = {""}, variables = {""};
    if (omitted.constants)
        snprintf(weights.text, sizeof weights.text, "; %.40s, %.60s",
                 model->format->constants_are ? model->format->constants_are : "constants",
                 snug_amount(omitted.constants).text);
    if (omitted.variables)
        snprintf(variables.text, sizeof variables.text, "; variables, %.60s",
                 snug_amount(omitted.variables).text);
    snug_put(out, "\n");
    snug_put_paragraph(out, "Not counted%s: %s%s%s.",
                       plan->account.options.reserve == SNUG_UNSET ? "" : ", but for the reserve",
                       not_counted_in(model, plan), variables.text, weights.text);
}

static void put_arenas(struct out *out, const snug_plan *plan)
{
    uint64_t largest = 0;
    for (size_t i = 0; i <= plan->further_arenas; i++)
        largest = MAX(largest, arena_at(plan, i)->size);
    snug_put_paragraph(out, "That is the sum of %zu arenas, of which the largest has %s.",
                       plan->further_arenas + 1, snug_amount(largest).text);
}

static snug_status put_sizes(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                             struct out *out)
{
    if (plan->account.arena.total) {
        snug_write_arena_verdict(model, plan, out);
    } else {
        put_verdict(out, model, plan);
        put_builds_that_overflow(out, plan);
        snug_write_common_arenas(plan, out);
    }
    if (plan->further_arenas)
        put_arenas(out, plan);
    snug_write_ways(plan, out);
    if (!plan->account.only_checked && !plan->account.frozen) {
        if (!plan->account.without_reruns)
            snug_write_comparison(model, plan, out);
        TRY(snug_write_peak(scratch, model, plan, out));
    }
    if (model->forward && !plan->account.only_checked)
        TRY(snug_write_training(scratch, model, plan, out));
    if (plan->info.rerun_count)
        snug_write_reruns(plan, out);
    if (model->graph)
        put_omissions(out, model, plan);
    return SNUG_OK;
}

static void put_non_reusable(const snug_model *model, const snug_plan *plan, struct out *out)
{
    const snug_buffer *largest = NULL;
    FOR_EACH (const snug_buffer, buffer, plan->buffers)
        if (model->graph->tensors.at[buffer->tensor].non_reusable &&
            (!largest || buffer->size > largest->size))
            largest = buffer;
    if (largest)
        snug_put_paragraph(
            out, "Non-reusable tensors count at every step; the largest is %s, of %s bytes.",
            snug_shortened(largest->name, 40).text, snug_grouped(largest->size).text);
}

static void put_checked(struct out *out, const snug_model *model, const snug_plan *plan)
{
    if (plan->account.layout == LAYOUT_RUNTIME)
        snug_put_paragraph(out, "The model has no plan, so %s lays it out.",
                           model->format->runtime_name);
    else
        snug_put_paragraph(out, "The plan is sound.");
}

static void put_runtime_notes(struct out *out, const snug_model *model, const snug_plan *plan)
{
    const struct account *account = &plan->account;
    if (model->broken_plan)
        snug_put_paragraph(out, "The plan in the file is dropped: %s.", model->broken_plan);
    if (account->set_aside)
        snug_put_paragraph(out, "A plan of %s bytes was rejected: with %s kernels it would %s.",
                           snug_grouped(account->set_aside).text, account->set_aside_on,
                           account->set_aside_breaks ? "let scratch destroy a tensor"
                                                     : "need more than the unplanned model");
    if (!has_offsets(plan))
        snug_put_paragraph(out, "The model gets no offsets: %s's own layout is as small.",
                           model->format->runtime_name);
    if (account->runs.exceeds_on)
        snug_put_paragraph(out, "With %s kernels this plan needs more than the unplanned model.",
                           account->runs.exceeds_on);
}

snug_status snug_write_summary(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                               struct out *out)
{
    if (plan->account.compiled.arena)
        return snug_write_compiled(scratch, model, plan, out);
    if (plan->account.only_checked)
        put_checked(out, model, plan);
    TRY(plan->is_timed ? snug_write_timing(scratch, model, plan, out)
                       : put_sizes(scratch, model, plan, out));
    if (model->graph && model->graph->fixed_bytes > model->graph->counted_bytes)
        snug_put_paragraph(
            out, "Tensors also use fixed memories, such as donated parameters, of %s.",
            snug_amount(model->graph->fixed_bytes - model->graph->counted_bytes).text);
    if (is_unpacked(plan))
        snug_put_paragraph(out, "These are live bytes: the runtime places the buffers itself.");
    if (model->tiled && !plan->account.only_checked)
        snug_write_tiling(model, plan, out);
    if (plan->account.is_reordered)
        snug_put_paragraph(out, "The operators run in a new order.");
    if (!plan->account.only_checked && !plan->account.frozen)
        put_runtime_notes(out, model, plan);
    if (plan->kernels && (plan->account.layout != LAYOUT_RUNTIME || is_tiled(model)))
        snug_put_paragraph(out, "This plan is %s the %s kernels.",
                           plan->account.arena.total ? "for" : "safe only with", plan->kernels);
    if (model->graph && !plan->is_timed && !plan->account.only_checked && !plan->account.frozen)
        put_non_reusable(model, plan, out);
    if (plan->account.interrupted)
        snug_put_paragraph(out, "The search was interrupted.");
    FOR_EACH (const char *const, sentence, plan->advice)
        snug_put_paragraph(out, "%s", *sentence);
    if (model->caveat)
        snug_put_paragraph(out, "%s", model->caveat);
    if (model->obstacle)
        snug_put_paragraph(out, "%s.", model->obstacle);
    return SNUG_OK;
}
