#include "solve/pack/problem.h"

#include "base/sort.h"

static void span_items(struct problem *problem)
{
    problem->stackable = true;
    FOR_EACH_OF (struct item, item, problem->items, problem->item_count) {
        item->first = item->first_piece < item->end_piece ? UINT32_MAX : 0;
        item->end = 0;
        for (uint32_t p = item->first_piece; p < item->end_piece; p++) {
            item->first = MIN(item->first, problem->pieces[p].first);
            item->end = MAX(item->end, problem->pieces[p].end);
            problem->stackable &= problem->pieces[p].low == 0;
        }
    }
}

/* `times` holds each piece's lower time at an even index and its upper time at the next. */
snug_status snug_cut_sections(struct pool *pool, struct problem *problem, const uint64_t *times)
{
    uint32_t count = problem->piece_count, *edges;
    NEW(pool, edges, 2 * (size_t)count);
    for (uint32_t i = 0; i < count; i++) {
        edges[i] = 2 * i + 1; /* The sort is stable, so at one time ends precede starts. */
        edges[count + i] = 2 * i;
    }
    TRY(snug_sort_ids(pool, edges, 2 * (size_t)count, times));
    bool growing = false;
    uint64_t live = 0;
    for (size_t i = 0; i < 2 * (size_t)count; i++) {
        struct piece *piece = &problem->pieces[edges[i] / 2];
        bool born = edges[i] % 2 == 0;
        problem->section_count += growing && !born;
        *(born ? &piece->first : &piece->end) = problem->section_count;
        growing = born;
        live = born ? live + (piece->high - piece->low) : live - (piece->high - piece->low);
        if (live > problem->peak) {
            problem->peak = live;
            problem->peak_time = time_of_key(times[edges[i]]);
        }
    }
    snug_release(pool, edges);
    span_items(problem);
    return SNUG_OK;
}

snug_status snug_build_problem(struct pool *pool, const snug_buffers *buffers, uint64_t alignment,
                               struct problem *problem, snug_error *err)
{
    time_vec times = {0};
    *problem = (struct problem){0};
    TRY(snug_form_items(pool, buffers, alignment, problem, err));
    TRY(snug_shape_items(pool, buffers, problem, &times));
    TRY(snug_cut_sections(pool, problem, times.at));
    snug_release(pool, times.at);
    return snug_bound_problem(pool, problem);
}
