/* Simulates only the part of the run that a change affects. The copy engine works in order, so its
 * whole state at a gap is one number: its backlog, in seconds of work.
 *
 *     gap               4    5    6    7    8
 *     backlog before    0    0    2    1    0
 *     backlog after     0    1    3    2    0      A copy was added in gap 4.
 *
 * Once the backlog is what it was before, as in gap 8, nothing later has changed. */
#include "base/sort.h"
#include "schedule/tier/layout.h"
#include "schedule/tier/tuning.h"

/* The seconds of the copies that start between this one's start and its wait, up to `enough`. */
static double work_after(struct layout *layout, const struct allocation *allocation, double enough)
{
    double work = 0;
    for (uint32_t g = allocation->ready - 1; g > allocation->start && work < enough;
         g--, layout->ticks++)
        work += layout->gaps[g].started;
    for (uint32_t id = allocation->next_start; id != SNUG_NONE && work < enough;
         id = layout->allocations[id].next_start)
        work += layout->allocations[id].seconds;
    return MIN(work, enough);
}

static struct gap_time pass_gap(struct layout *layout, uint32_t g, double backlog)
{
    const struct gap *gap = &layout->gaps[g];
    double left = gap->sync_copies ? 0 : backlog;
    for (uint32_t id = gap->first_wait; id != SNUG_NONE && left > 0;
         id = layout->allocations[id].next_wait)
        left = work_after(layout, &layout->allocations[id], left);
    double stall = backlog - left + gap->sync_seconds;
    double running = layout->nodes[layout->node_at[g]].seconds;
    return (struct gap_time){g, MAX(left + gap->started - running, 0),
                             layout->timeline->positions[g].weight * (stall + running)};
}

static int by_first(const void *a, const void *b)
{
    uint32_t x = ((const struct span *)a)->first, y = ((const struct span *)b)->first;
    return (x > y) - (x < y);
}

static void sort_spans(struct span *spans, size_t count)
{
    if (count > FEW_SPANS)
        snug_sort(spans, count, sizeof *spans, by_first);
    for (size_t i = 1; i < count; i++) {
        struct span span = spans[i];
        size_t at = i;
        for (; at && spans[at - 1].first > span.first; at--)
            spans[at] = spans[at - 1];
        spans[at] = span;
    }
}

snug_status snug_time_change(struct layout *layout, double *added)
{
    const struct span *spans = layout->changed.at;
    size_t count = layout->changed.count, next = 0;
    uint32_t end = (uint32_t)layout->timeline->nodes.count;
    sort_spans(layout->changed.at, count);
    layout->gap_times.count = 0;
    *added = 0;
    while (next < count) {
        uint32_t g = spans[next].first, last = g;
        double backlog = layout->gaps[g].backlog;
        for (; g < end && (g <= last || backlog != layout->gaps[g].backlog); g++) {
            for (; next < count && spans[next].first <= g; next++)
                last = MAX(last, spans[next].last);
            struct gap_time timed = pass_gap(layout, g, backlog);
            PUSH(layout->pool, layout->gap_times, timed);
            *added += timed.spent - layout->gaps[g].spent;
            backlog = timed.backlog;
        }
    }
    layout->ticks += count + TICKS_PER_GAP * layout->gap_times.count;
    return SNUG_OK;
}
