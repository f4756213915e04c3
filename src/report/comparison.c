/* The table that compares a plan with its lower bound, and with other planners. */
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/options.h"
#include "driver/tiling/tiling.h"
#include "report/summary.h"

static const char *advice_on_gap(const struct account *account, uint64_t needed)
{
    const snug_options *options = &account->options;
    if (account->interrupted || options->algorithm != SNUG_ALGORITHM_AUTO)
        return "";
    if (options->capacity != SNUG_UNSET && needed <= snug_usable_capacity(options))
        return "; stopped at the first fit";
    if (options->seconds > 0)
        return "; try a longer --time";
    return options->effort < 5   ? "; try --effort 5"
           : options->effort < 7 ? "; try --effort 7"
                                 : "; try --time 60";
}

/* The bound over all orders, unless it is so weak that this order's bound says more. */
static uint64_t shown_bound(const snug_plan *plan)
{
    uint64_t any_order = plan->info.lower_bound, this_order = plan->account.order_floor;
    return plan->account.has_order_bound && any_order >= this_order / 2
               ? any_order
               : MAX(any_order, this_order);
}

uint64_t snug_own_need_of(const snug_model *model, const snug_plan *plan)
{
    return is_tiled(model) ? model->tiled->own_need : plan->account.own_need;
}

static struct phrase quality_of(const snug_model *model, const snug_plan *plan)
{
    static const char *const LEVELS[] = {"inplace", "none", "inplace", "overlap"};
    const struct account *account = &plan->account;
    struct phrase note;
    uint64_t needed = plan->info.needed, bound = shown_bound(plan);
    bool in_any_order = needed == plan->info.lower_bound && !account->options.keep_order &&
                        account->options.algorithm == SNUG_ALGORITHM_AUTO;
    if (account->layout == LAYOUT_OWN && !is_tiled(model))
        snprintf(note.text, sizeof note.text, "the model's own layout, kept");
    else if (account->set_aside)
        snprintf(note.text, sizeof note.text,
                 "the least found that suits all builds of the kernels");
    else if (needed == bound && !model->graph)
        snprintf(note.text, sizeof note.text, "optimal");
    else if (needed == bound && (!account->contested_ties || needed == plan->info.lower_bound))
        snprintf(note.text, sizeof note.text, "optimal %s, with --share %s",
                 in_any_order ? "in any order" : "for this order", LEVELS[account->options.share]);
    else if (needed == bound || (needed == account->packing_bound && bound == account->order_floor))
        snprintf(note.text, sizeof note.text, "optimal for this order and the sharing chosen");
    else if (needed / 10 > bound && account->options.algorithm == SNUG_ALGORITHM_AUTO)
        snprintf(note.text, sizeof note.text, "no close bound is known%s",
                 advice_on_gap(account, needed));
    else
        snprintf(note.text, sizeof note.text, "at most %.30s above optimal%s",
                 snug_percent(needed - bound, bound, true).text, advice_on_gap(account, needed));
    return note;
}

static struct phrase comparison_of(const snug_model *model, const snug_plan *plan)
{
    struct phrase note;
    uint64_t needed = plan->info.needed, own = snug_own_need_of(model, plan);
    const char *whose = model->carries_plan ? "with the plan in the file" : "its own planner";
    if (is_tiled(model))
        snprintf(note.text, sizeof note.text, "untiled");
    else if (plan->account.own_is_unsound && model->recorded_kernels)
        snprintf(note.text, sizeof note.text, "%s, which was made for the %.30s kernels", whose,
                 model->recorded_kernels);
    else if (plan->account.own_shares_more)
        snprintf(note.text, sizeof note.text, "%s, which these options do not allow", whose);
    else if (plan->account.own_is_unsound)
        snprintf(note.text, sizeof note.text, "%s, which fails the check and is replaced", whose);
    else if (own > needed)
        snprintf(note.text, sizeof note.text, "%s; Snugfit saves %.30s", whose,
                 snug_percent(own - needed, own, false).text);
    else
        snprintf(note.text, sizeof note.text, "%s", whose);
    return note;
}

static void put_row(struct out *out, const char *label, int width, uint64_t bytes, const char *note)
{
    char start[COLUMNS];
    snprintf(start, sizeof start, "  %-13s %*.30s%s", label, width, snug_grouped(bytes).text,
             *note ? "  " : "");
    snug_put(out, start);
    snug_put_wrapped(out, strlen(start), note);
}

void snug_write_comparison(const snug_model *model, const snug_plan *plan, struct out *out)
{
    snug_algorithm algorithm = plan->account.options.algorithm;
    const struct account *account = &plan->account;
    uint64_t own = snug_own_need_of(model, plan);
    bool has_own = own != SNUG_UNSET;
    uint64_t largest = MAX(MAX(plan->info.needed, account->no_reuse), has_own ? own : 0);
    for (size_t i = 0; i < COUNT_OF(model->observed); i++)
        largest = MAX(largest, model->observed[i].bytes);
    int width = (int)strlen(snug_grouped(largest).text);
    snug_put(out,
             account->arena.total || account->common->total ? "\nTensors and scratch:\n\n" : "\n");
    put_row(out, algorithm == SNUG_ALGORITHM_AUTO ? "Snugfit" : snug_algorithm_name(algorithm),
            width, plan->info.needed, quality_of(model, plan).text);
    put_row(out, "lower bound", width, shown_bound(plan),
            shown_bound(plan) == plan->info.lower_bound ? ""
            : plan->account.contested_ties              ? "for this order and the sharing chosen"
                                                        : "for this order");
    if (has_own)
        put_row(out, model->format->runtime_name, width, own, comparison_of(model, plan).text);
    for (size_t i = 0; i < COUNT_OF(model->observed); i++)
        if (model->observed[i].bytes)
            put_row(out, model->observed[i].label, width, model->observed[i].bytes,
                    model->observed[i].note);
    if (account->own_estimate)
        put_row(out, model->format->runtime_name, width, account->own_estimate,
                "estimated, from its order and its heap algorithm");
    put_row(out, "no reuse", width, account->no_reuse, "");
}
