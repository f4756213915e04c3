/* The summary of an answer to a sharding instance. */
#include <string.h>

#include "formats/iopddl/iopddl.h"
#include "report/summary.h"
#include "solve/strategy/choices.h"

static struct phrase grouped(snug_total total)
{
    return snug_grouped_digits(snug_digits_of(total).text);
}

static void put_row(struct out *out, const char *label, snug_total total, size_t width)
{
    snug_put_format(out, "  %-13s%*s", label, (int)width, grouped(total).text);
}

static double real_of(snug_total total)
{
    return (double)total.high * 0x1p64 + (double)total.low;
}

static void put_gap(struct out *out, const snug_choice *choice)
{
    double share = 1 - real_of(choice->lower_bound) / real_of(choice->cost);
    unsigned hundredths = share > 0 ? (unsigned)(share * 10000 + 0.5) : 0;
    if (!total_below(choice->lower_bound, choice->cost))
        snug_put(out, "  so the answer is optimal\n");
    else if (!hundredths)
        snug_put(out, "  a gap of under 0.01% of the cost\n");
    else
        snug_put_format(out, "  a gap of %u.%02u%% of the cost\n", hundredths / 100,
                        hundredths % 100);
}

static void put_forbidden(const snug_answer *answer, struct out *out)
{
    const snug_choices *choices = answer->model->choices;
    size_t count = 0, first = 0, nodes = choices->nodes.count;
    for (size_t i = 0; i < nodes + choices->edges.count; i++) {
        const struct choice_edge *edge = i < nodes ? NULL : &choices->edges.at[i - nodes];
        uint64_t cost = edge ? edge->costs[entry_of(choices, edge, answer->strategies)]
                             : choices->nodes.at[i].costs[answer->strategies[i]];
        if (cost >= SNUG_FORBIDDEN && !count++)
            first = i;
    }
    if (count)
        snug_put_paragraph(out, "It pays %s forbidden cost%s (10^18 or more), %s %s %zu.",
                           snug_grouped(count).text, count == 1 ? "" : "s",
                           count == 1 ? "at" : "the first at", first < nodes ? "node" : "edge",
                           first < nodes ? first : first - nodes);
}

void snug_summarise_answer(const snug_answer *answer, struct out *out)
{
    const snug_choices *choices = answer->model->choices;
    const snug_choice *choice = &answer->choice;
    snug_total peak = {0, choice->peak};
    size_t width = MAX(strlen(grouped(choice->cost).text), strlen(grouped(peak).text));
    snug_put_paragraph(
        out, "%s: %s node%s, %s edge%s", snug_shortened(answer->model->name, 44).text,
        snug_grouped(choices->nodes.count).text, choices->nodes.count == 1 ? "" : "s",
        snug_grouped(choices->edges.count).text, choices->edges.count == 1 ? "" : "s");
    snug_put(out, "\n");
    put_row(out, "cost", choice->cost, width);
    snug_put(out, "\n");
    if (!answer->only_checked) {
        put_row(out, "lower bound", choice->lower_bound, width);
        put_gap(out, choice);
    }
    put_row(out, "peak", peak, width);
    if (answer->limit == SNUG_UNSET)
        snug_put(out, "  with no limit");
    else
        snug_put_format(out, "  of %s", snug_grouped(answer->limit).text);
    if (choice->peak)
        snug_put_format(out, ", at time %" PRId64, choice->peak_time);
    snug_put(out, "\n\n");
    put_forbidden(answer, out);
}
