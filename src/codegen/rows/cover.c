/* Finds the cheapest cover of a chain, as a shortest path from its end backwards. */
#include <math.h>

#include "codegen/rows/search.h"

static double cost_of(const struct row_search *search, const struct row_stretch *stretch,
                      struct row_aim aim)
{
    double share = (double)stretch->peak / (double)MAX(aim.ceiling, 1);
    double penalty = aim.weight * (stretch->end - stretch->first) / (double)search->chain.ops.count;
    for (int i = 0; i < aim.power; i++)
        penalty *= share;
    if (aim.penalises_cuts)
        penalty = aim.weight * (double)search->chain.live_before[stretch->first] /
                  (double)MAX(aim.ceiling, 1);
    return stretch->work + penalty * search->whole_work;
}

struct row_cover snug_find_cover(struct row_search *search, struct row_aim aim)
{
    uint32_t count = (uint32_t)search->chain.ops.count;
    struct row_cover cover = {0};
    for (uint32_t position = 0; position <= count; position++)
        search->costs[position] = position < count ? INFINITY : 0;
    for (size_t i = search->stretches.count; i-- > 0;) {
        const struct row_stretch *stretch = &search->stretches.at[i];
        double cost = stretch->peak <= aim.ceiling
                          ? cost_of(search, stretch, aim) + search->costs[stretch->end]
                          : INFINITY;
        if (cost <= search->costs[stretch->first])
            search->costs[stretch->first] = cost, search->choices[stretch->first] = stretch;
    }
    if (isinf(search->costs[0]))
        return (struct row_cover){.peak = SNUG_UNSET, .work = INFINITY};
    for (uint32_t position = 0; position < count; position = search->choices[position]->end) {
        const struct row_stretch *stretch = search->choices[position];
        cover.peak = MAX(cover.peak, stretch->peak);
        cover.work += stretch->work;
        cover.digest += (uint64_t)(stretch - search->stretches.at);
        cover.digest = next_random(&cover.digest);
    }
    cover.digest += aim.reserves_rows;
    return cover;
}

uint64_t snug_lowest_ceiling(struct row_search *search)
{
    uint64_t low = 0, high = snug_find_cover(search, (struct row_aim){.ceiling = INT64_MAX}).peak;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct row_cover cover = snug_find_cover(search, (struct row_aim){.ceiling = middle});
        if (cover.work <= search->most_work)
            high = cover.peak;
        else
            low = middle + 1;
    }
    return high;
}

snug_status snug_build_cover(struct pool *pool, struct row_search *search, struct row_aim aim,
                             struct row_cover *cover)
{
    *cover = snug_find_cover(search, aim);
    for (uint32_t position = 0; position < search->chain.ops.count;
         position = search->choices[position]->end) {
        const struct row_stretch *stretch = search->choices[position];
        struct row_loop *loop = NULL;
        if (stretch->batch) {
            NEW(pool, loop, 1);
            NEW(pool, loop->stages, stretch->end - position);
            snug_schedule_stretch(search, stretch, loop);
        }
        if (loop && aim.reserves_rows) {
            search->buffers.count = 0;
            TRY(snug_list_inner_rows(search->pool, loop, &search->buffers));
            loop->room = (uint64_t)snug_peak_of_rows(search, loop);
        }
        PUSH(pool, cover->units, (struct unit){search->chain.ops.at[stretch->end - 1], loop});
    }
    return SNUG_OK;
}
