/* Placing an item, making one wait, and undoing either. */
#include "solve/pack/search/state.h"
#include "solve/pack/tuning.h"

static void record(struct search *search, enum change_kind kind, uint32_t item, uint32_t cause)
{
    search->trail.at[search->trail.count++] =
        (struct change){search->floor[item], cause, item & 0x3fffffff, kind & 3};
}

static void set_floor(struct search *search, uint32_t item, int64_t floor)
{
    search->floor[item] = floor;
    search->open[item] = search->wait_of[item] == SNUG_NONE ? floor : NEVER;
}

static void raise_floor(struct search *search, enum change_kind kind, uint32_t id, uint32_t cause,
                        int64_t floor)
{
    const struct item *item = &search->items[id];
    record(search, kind, id, cause);
    set_floor(search, id,
              item->alignment > 1 ? (int64_t)aligned_for(item, (uint64_t)floor) : floor);
}

static void set_wait(struct search *search, uint32_t item, uint32_t wait)
{
    search->wait_of[item] = wait;
    set_floor(search, item, search->floor[item]);
}

/* `sign` is -1 to take the item out of the sections, and 1 to put it back. */
static void count_in_sections(struct search *search, const struct item *item, int64_t sign)
{
    const struct piece *pieces = search->tables->problem->pieces;
    for (const struct piece *p = pieces + item->first_piece; p < pieces + item->end_piece; p++)
        search->scans->add(search->unplaced + p->first, p->end - p->first,
                           sign * (int64_t)(p->high - p->low));
    search->ticks -= (item->end - item->first) / SCANNED_VALUES_PER_TICK;
}

void snug_undo_last(struct search *search)
{
    struct change change = search->trail.at[--search->trail.count];
    if (change.kind == CHANGED_WAIT)
        search->wait_of[change.item] = change.cause;
    set_floor(search, change.item, change.old_floor);
    if (change.kind != PLACED_ITEM)
        return;
    count_in_sections(search, &search->items[change.item], 1);
    search->placed_count--;
    if (change.cause < search->waits.count) {
        search->reasons.count = search->waits.at[change.cause].first_reason;
        search->blockers.count = search->waits.at[change.cause].first_blocker;
        search->waits.count = change.cause;
    }
}

/* Checks the floors raised since the trail was `mark` long. Sections [first, end) changed too. */
static snug_status check_raised(struct search *search, size_t mark, uint32_t first, uint32_t end)
{
    const struct change *changes = search->trail.at;
    for (size_t i = mark; i < search->trail.count; i++) {
        uint32_t id = changes[i].item;
        if (search->floor[id] > search->ceiling[id]) {
            require_bound(search, id, search->ceiling[id] + 1);
            return SNUG_NO_FIT;
        }
        first = MIN(first, search->items[id].first);
        end = MAX(end, search->items[id].end);
    }
    search->ticks -= TICKS_PER_RAISED_FLOOR * (int64_t)(search->trail.count - mark);
    TRY(snug_check_sections(search, first, end));
    for (size_t i = mark; i < search->trail.count; i++)
        if (changes[i].kind != CHANGED_WAIT && search->watchers[changes[i].item].count)
            TRY(snug_check_nogoods(search, changes[i].item));
    return SNUG_OK;
}

static bool waits_for(const struct search *search, uint32_t waiting, uint32_t item)
{
    const struct wait *wait = &search->waits.at[search->wait_of[waiting]];
    for (uint32_t i = wait->first_blocker; i < wait->end_blocker; i++)
        if (search->tables->neighbours[search->blockers.at[i]] == item)
            return true;
    return false;
}

snug_status snug_place(struct search *search, uint32_t item)
{
    const struct search_tables *tables = search->tables;
    uint32_t first = tables->first_neighbour[item], end = tables->first_neighbour[item + 1];
    int64_t offset = search->floor[item];
    RESERVE(search->pool, search->trail, search->trail.count + 2 * (size_t)(end - first) + 1);
    record(search, PLACED_ITEM, item, (uint32_t)search->waits.count);
    search->offsets[item] = (uint64_t)offset;
    search->placed_count++;
    search->counts.placements++;
    set_floor(search, item, NEVER);
    count_in_sections(search, &search->items[item], -1);
    size_t mark = search->trail.count;
    for (uint32_t entry = first; entry < end; entry++) {
        uint32_t other = tables->neighbours[entry];
        int64_t above = offset + lift_of(tables, item, entry);
        if (search->floor[other] < above)
            raise_floor(search, RESTED, other, entry, above);
        if (search->wait_of[other] != SNUG_NONE && waits_for(search, other, item)) {
            record(search, CHANGED_WAIT, other, search->wait_of[other]);
            set_wait(search, other, SNUG_NONE);
        }
    }
    search->ticks -= TICKS_PER_PLACEMENT + end - first;
    return check_raised(search, mark, search->items[item].first, search->items[item].end);
}

snug_status snug_start_waiting(struct search *search, uint32_t item, uint32_t wait_id)
{
    const struct wait *wait = &search->waits.at[wait_id];
    int64_t lowest = NEVER;
    RESERVE(search->pool, search->trail, search->trail.count + 2);
    record(search, CHANGED_WAIT, item, search->wait_of[item]);
    set_wait(search, item, wait_id);
    for (uint32_t i = wait->first_blocker; i < wait->end_blocker; i++) {
        uint32_t entry = search->blockers.at[i];
        lowest = MIN(lowest, search->floor[search->tables->neighbours[entry]] +
                                 drop_of(search->tables, entry));
    }
    if (lowest <= search->floor[item])
        return SNUG_OK;
    raise_floor(search, LIFTED, item, wait_id, lowest);
    return check_raised(search, search->trail.count - 1, UINT32_MAX, 0);
}
