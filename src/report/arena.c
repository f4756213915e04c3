/* What the summary says of the whole arena: its size on processors, and ways to shrink it. */
#include <stdio.h>
#include <string.h>

#include "base/options.h"
#include "report/prose.h"
#include "report/summary.h"

static void put_parts(struct out *out, const snug_arena *arena)
{
    struct phrase setup = {""};
    if (arena->setup > arena->head + arena->tail)
        snprintf(setup.text, sizeof setup.text, " To set up, it needs %.30s more than their sum.",
                 snug_grouped(arena->setup - arena->head - arena->tail).text);
    snug_put_paragraph(out,
                       "With %s kernels, tensors and scratch take %s and the interpreter's own "
                       "data %s.%s",
                       arena->kernels, snug_grouped(arena->head).text,
                       snug_grouped(arena->tail).text, setup.text);
}

static void put_unknown(struct out *out, const snug_arena *arena)
{
    if (arena->unknown)
        snug_put_paragraph(out, "What %s takes of the arena is not known, and comes on top.",
                           snug_shortened(arena->unknown, 40).text);
}

void snug_write_arena_verdict(const snug_model *model, const snug_plan *plan, struct out *out)
{
    const snug_arena *arena = &plan->account.arena;
    bool is_known = is_arena_known(model, plan);
    struct phrase need;
    snprintf(need.text, sizeof need.text, "%.20s needs an arena of %s%.60s%.60s", arena->cpu,
             is_known ? "" : "at least ", snug_amount(arena->total).text,
             snug_reserve_clause(plan).text);
    if (plan->account.options.capacity == SNUG_UNSET)
        snug_put_paragraph(out, "The model on %s.", need.text);
    else
        snug_write_fit(plan, need.text, is_known, out);
    put_parts(out, arena);
    put_unknown(out, arena);
}

static int width_of(uint64_t number)
{
    return (int)strlen(snug_grouped(number).text);
}

void snug_write_common_arenas(const snug_plan *plan, struct out *out)
{
    enum {
        ACROSS = 3
    };
    const snug_arena *common = plan->account.common;
    size_t count = 0;
    int width = 0;
    for (; count < COMMON_CPUS && common[count].total; count++)
        width = MAX(width, width_of(common[count].total));
    if (!count)
        return;
    snug_put_paragraph(out, "With the interpreter's own data and the usual kernels, the arena is:");
    snug_put(out, "\n");
    size_t down = (count + ACROSS - 1) / ACROSS;
    for (size_t row = 0; row < down; row++) {
        for (size_t i = row; i < count; i += down)
            snug_put_format(out, "%s%-*s %*s", i == row ? "  " : "    ", i == row ? 10 : 13,
                            common[i].cpu, width, snug_grouped(common[i].total).text);
        snug_put(out, "\n");
    }
    snug_put(out, common->unknown ? "\n" : "");
    put_unknown(out, common);
}

void snug_write_ways(const snug_plan *plan, struct out *out)
{
    uint64_t usable = snug_usable_capacity(&plan->account.options);
    int width = 0;
    if (!plan->ways.count)
        return;
    FOR_EACH (const struct model_form, way, plan->ways)
        width = MAX(width, width_of(way->arena));
    snug_put(out, "\n");
    snug_put_paragraph(out, "Ways to shrink it: %s", plan->command_for_ways);
    snug_put(out, "\n");
    FOR_EACH (const struct model_form, way, plan->ways) {
        struct phrase start, cost;
        snprintf(start.text, sizeof start.text, "  %-10s  %*.30s  %-22s  ", way->name, width,
                 snug_grouped(way->arena).text, way->options);
        snprintf(cost.text, sizeof cost.text, "%s%s", way->cost,
                 usable != SNUG_UNSET && way->arena <= usable ? "; within the capacity" : "");
        snug_put(out, start.text);
        snug_put_wrapped(out, strlen(start.text), cost.text);
    }
}
