/* Remembered conflicts. The same floors arise in many ways, such as by stacking the same items in
 * another order, and a nogood refutes them all at once. Each watches one bound, a variant of the
 * watched literals of Moskewicz et al., "Chaff" (DAC 2001). */
#include <string.h>

#include "solve/pack/search/state.h"
#include "solve/pack/tuning.h"

static bool holds(const struct search *search, struct bound bound)
{
    int64_t floor = search->floor[bound.item];
    return (floor == NEVER ? (int64_t)search->offsets[bound.item] : floor) >= bound.offset;
}

static snug_status watch_first(struct search *search, uint32_t id)
{
    struct bound first = search->learnt.at[search->nogoods.at[id].first];
    PUSH(search->pool, search->watchers[first.item], (struct watcher){first.offset, id});
    return SNUG_OK;
}

snug_status snug_check_nogoods(struct search *search, uint32_t raised)
{
    watcher_vec *watchers = &search->watchers[raised];
    int64_t floor = search->floor[raised];
    search->ticks -= (int64_t)watchers->count / WATCHERS_PER_TICK;
    for (size_t w = watchers->count; w-- > 0;) {
        if (watchers->at[w].offset > floor)
            continue;
        uint32_t id = watchers->at[w].nogood, other = 1;
        struct nogood *nogood = &search->nogoods.at[id];
        struct bound *bounds = search->learnt.at + nogood->first, watched = bounds[0];
        while (other < nogood->count && holds(search, bounds[other]))
            other++;
        search->ticks -= TICKS_PER_NOGOOD_VISIT + other;
        if (other == nogood->count) {
            for (uint32_t i = 0; i < nogood->count; i++)
                require_bound(search, bounds[i].item, bounds[i].offset);
            nogood->last_use = search->conflicts;
            return SNUG_NO_FIT;
        }
        bounds[0] = bounds[other];
        bounds[other] = watched;
        watchers->at[w] = watchers->at[--watchers->count];
        TRY(watch_first(search, id));
    }
    return SNUG_OK;
}

static void clear_watchers(struct search *search)
{
    for (uint32_t item = 0; item < search->tables->problem->item_count; item++)
        search->watchers[item].count = 0;
}

void snug_forget_nogoods(struct search *search)
{
    clear_watchers(search);
    search->nogoods.count = search->learnt.count = 0;
}

/* Each nogood costs time at every step, so only those made or used lately are kept. */
static snug_status forget_stale(struct search *search)
{
    uint32_t kept = 0, used = 0;
    clear_watchers(search);
    for (size_t i = 0; i < search->nogoods.count; i++) {
        struct nogood nogood = search->nogoods.at[i];
        if (search->conflicts - nogood.last_use >= NOGOOD_LIFETIME)
            continue;
        memmove(search->learnt.at + used, search->learnt.at + nogood.first,
                nogood.count * sizeof(struct bound));
        nogood.first = used;
        used += nogood.count;
        search->nogoods.at[kept] = nogood;
        TRY(watch_first(search, kept++));
    }
    search->nogoods.count = kept;
    search->learnt.count = used;
    return SNUG_OK;
}

snug_status snug_remember(struct search *search, size_t first)
{
    size_t count = search->learnt.count - first;
    if (!(search->techniques & LEARNING) || count > MAX_NOGOOD_BOUNDS) {
        search->learnt.count = first;
        return SNUG_OK;
    }
    search->counts.nogoods++;
    PUSH(search->pool, search->nogoods,
         (struct nogood){(uint32_t)first, (uint32_t)count, search->conflicts});
    TRY(watch_first(search, (uint32_t)search->nogoods.count - 1));
    return search->nogoods.count < MAX_NOGOODS ? SNUG_OK : forget_stale(search);
}
