/* The best-fit skyline heuristic (Burke, Kendall and Whitwell, "A New Placement Heuristic for the
 * Orthogonal Stock-Cutting Problem", 2004), for items whose times are fixed. A valley is a flat
 * stretch that is lower than both its neighbours. It takes the best-ranked item whose lifetime lies
 * within it. If there is none, it is raised to its lower neighbour.
 *
 *       ###                ###                ###
 *       ###      ###       ### aaaa ###       ###......###
 *       ############       ############       ############
 *         a valley          a fits it         nothing fits
 *
 * Taking any valley gives the same result as taking the lowest, so a sweep that steps back as
 * needed replaces a priority queue. */
#include <string.h>

#include "solve/pack/passes.h"
#include "solve/pack/unplaced.h"

struct skyline_segment {
    uint32_t first, end;
    uint64_t height;
};

/* The skyline as two stacks that meet at the sweep: falling steps behind it, anything ahead. */
struct skyline {
    struct skyline_segment *behind, *ahead;
    size_t behind_count, ahead_count;
};

static void push_ahead(struct skyline *line, uint32_t first, uint32_t end, uint64_t height)
{
    if (first == end)
        return;
    if (line->ahead_count && line->ahead[line->ahead_count - 1].height == height)
        line->ahead[line->ahead_count - 1].first = first;
    else
        line->ahead[line->ahead_count++] = (struct skyline_segment){first, end, height};
}

/* Removes and returns the leftmost valley. */
static struct skyline_segment take_valley(struct skyline *line)
{
    while (line->behind_count && line->behind[line->behind_count - 1].height <=
                                     line->ahead[line->ahead_count - 1].height) {
        struct skyline_segment back = line->behind[--line->behind_count];
        push_ahead(line, back.first, back.end, back.height);
    }
    struct skyline_segment here = line->ahead[--line->ahead_count];
    while (line->ahead_count && line->ahead[line->ahead_count - 1].height < here.height) {
        line->behind[line->behind_count++] = here;
        here = line->ahead[--line->ahead_count];
    }
    return here;
}

snug_status snug_skyline(struct pool *pool, const struct problem *problem, uint32_t *order,
                         uint64_t base, uint64_t to_beat, const struct worker *worker,
                         uint64_t *offsets)
{
    struct unplaced unplaced;
    struct skyline line = {0};
    uint32_t *sequence, placed = 0;
    TRY(snug_unplaced_create(pool, problem, order, &unplaced));
    NEW(pool, line.behind, problem->section_count);
    NEW(pool, line.ahead, problem->section_count);
    NEW(pool, sequence, problem->item_count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        if (problem->items[i].first == problem->items[i].end) {
            offsets[i] = aligned_for(&problem->items[i], 0);
            sequence[placed++] = i;
        }
    }
    push_ahead(&line, 0, problem->section_count, base);
    while (placed < problem->item_count) {
        struct skyline_segment valley = take_valley(&line);
        uint32_t rank = snug_unplaced_take(&unplaced, valley.first, valley.end);
        if (rank == SNUG_NONE) {
            uint64_t left =
                line.behind_count ? line.behind[line.behind_count - 1].height : SNUG_UNSET;
            uint64_t right =
                line.ahead_count ? line.ahead[line.ahead_count - 1].height : SNUG_UNSET;
            push_ahead(&line, valley.first, valley.end, MIN(left, right));
            continue;
        }
        const struct item *item = &problem->items[order[rank]];
        uint64_t offset = offsets[order[rank]] = aligned_for(item, valley.height);
        push_ahead(&line, item->end, valley.end, valley.height);
        push_ahead(&line, item->first, item->end, offset + round_up(item->size, problem->rounding));
        push_ahead(&line, valley.first, item->first, valley.height);
        sequence[placed++] = order[rank];
        if (should_give_up(placed, offset + item->size, to_beat, worker))
            return SNUG_OUT_OF_BUDGET;
    }
    memcpy(order, sequence, problem->item_count * sizeof *order);
    return SNUG_OK;
}
