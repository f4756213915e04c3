/* Conflict analysis. It walks back along the trail, replacing each bound that the conflict needs
 * with the weakest bounds that caused it. Placements that raised none of them are jumped over:
 *
 *       trail:    place a, raising c and d;   place b, raising e;   conflict on c and d
 *       result:   undo b and a, without trying b anywhere else; a must lie above c or d
 */
#include "solve/pack/search/state.h"
#include "solve/pack/tuning.h"

/* An item's need once it has been replaced by its causes. */
#define EXPLAINED (NO_NEED + 1)

/* The least offset that alignment would raise to `offset` or above. */
static int64_t before_alignment(const struct item *item, int64_t offset)
{
    if (item->alignment == 1)
        return offset;
    return (int64_t)aligned_for(item, (uint64_t)offset) - item->alignment + 1;
}

static void require_reasons(struct search *search, const struct wait *wait)
{
    for (uint32_t i = wait->first_reason; i < wait->end_reason; i++)
        require_bound(search, search->reasons.at[i].item, search->reasons.at[i].offset);
    search->ticks -= wait->end_reason - wait->first_reason;
}

static void explain_lift(struct search *search, const struct wait *wait, int64_t offset)
{
    require_reasons(search, wait);
    for (uint32_t i = wait->first_blocker; i < wait->end_blocker; i++) {
        uint32_t entry = search->blockers.at[i];
        require_bound(search, search->tables->neighbours[entry],
                      offset - drop_of(search->tables, entry));
    }
}

/* Undoes the trail through the last placement that the conflict depends on, and gives its item, or
 * SNUG_NONE. The needed bounds that it raised go to `learnt`, and their neighbour entries to
 * `marked`. */
static snug_status unwind(struct search *search, uint32_t *item)
{
    search->marked.count = 0;
    for (*item = SNUG_NONE; search->trail.count && *item == SNUG_NONE; snug_undo_last(search)) {
        struct change change = search->trail.at[search->trail.count - 1];
        int64_t need = search->need[change.item];
        if (change.kind == PLACED_ITEM && search->marked.count)
            *item = change.item;
        if ((change.kind != RESTED && change.kind != LIFTED) || need <= change.old_floor)
            continue;
        search->need[change.item] = EXPLAINED;
        if (change.kind == LIFTED) {
            explain_lift(search, &search->waits.at[change.cause],
                         before_alignment(&search->items[change.item], need));
        } else {
            PUSH(search->pool, search->learnt, (struct bound){need, change.item});
            search->marked.at[search->marked.count++] = change.cause;
        }
    }
    return SNUG_OK;
}

static snug_status list_needs(struct search *search, bound_vec *bounds)
{
    RESERVE(search->pool, *bounds, bounds->count + search->needed.count);
    for (size_t i = 0; i < search->needed.count; i++) {
        uint32_t item = search->needed.at[i];
        if (search->need[item] > search->base)
            bounds->at[bounds->count++] = (struct bound){search->need[item], item};
    }
    search->ticks -= TICKS_PER_LISTED_BOUND * (int64_t)search->needed.count;
    return SNUG_OK;
}

static void clear_needs(struct search *search)
{
    while (search->needed.count) {
        uint32_t item = search->needed.at[--search->needed.count];
        search->need[item] = NO_NEED;
        search->is_culprit[item] = true;
    }
}

static snug_status add_wait(struct search *search, uint32_t item, size_t raised)
{
    struct wait wait = {.first_reason = (uint32_t)search->reasons.count,
                        .first_blocker = (uint32_t)search->blockers.count};
    for (size_t i = 0; i < search->marked.count; i++) {
        struct bound bound = search->learnt.at[raised + i];
        uint32_t entry = search->marked.at[i];
        require_bound(search, item,
                      before_alignment(&search->items[bound.item], bound.offset) -
                          lift_of(search->tables, item, entry));
        PUSH(search->pool, search->blockers, entry);
    }
    TRY(list_needs(search, &search->reasons));
    clear_needs(search);
    wait.end_reason = (uint32_t)search->reasons.count;
    wait.end_blocker = (uint32_t)search->blockers.count;
    PUSH(search->pool, search->waits, wait);
    return SNUG_OK;
}

/* Detects a set of items that wait only for each other. That is a conflict, because the lowest of
 * them would have nothing to lie on. */
static snug_status check_deadlock(struct search *search, uint32_t item)
{
    id_vec *waiting = &search->marked;
    bool closed = true;
    waiting->count = 1;
    waiting->at[0] = item;
    search->is_marked[item] = true;
    for (size_t next = 0; closed && next < waiting->count; next++) {
        const struct wait *wait = &search->waits.at[search->wait_of[waiting->at[next]]];
        for (uint32_t i = wait->first_blocker; closed && i < wait->end_blocker; i++) {
            uint32_t blocker = search->tables->neighbours[search->blockers.at[i]];
            closed = search->wait_of[blocker] != SNUG_NONE;
            if (!search->is_marked[blocker])
                waiting->at[waiting->count++] = blocker;
            search->is_marked[blocker] = true;
        }
    }
    for (size_t i = 0; i < waiting->count; i++) {
        search->is_marked[waiting->at[i]] = false;
        if (closed)
            require_reasons(search, &search->waits.at[search->wait_of[waiting->at[i]]]);
    }
    return closed ? SNUG_NO_FIT : SNUG_OK;
}

snug_status snug_resolve_conflict(struct search *search)
{
    for (snug_status status = SNUG_NO_FIT; status == SNUG_NO_FIT;) {
        size_t raised = search->learnt.count, undone = search->trail.count;
        uint32_t item;
        search->conflicts++;
        search->counts.conflicts++;
        TRY(unwind(search, &item));
        search->ticks -=
            TICKS_PER_CONFLICT + TICKS_PER_UNDONE_CHANGE * (int64_t)(undone - search->trail.count);
        if (item == SNUG_NONE) {
            clear_needs(search);
            return SNUG_NO_FIT;
        }
        TRY(list_needs(search, &search->learnt));
        TRY(add_wait(search, item, raised));
        TRY(snug_remember(search, raised));
        status = snug_start_waiting(search, item, (uint32_t)search->waits.count - 1);
        if (status == SNUG_OK)
            status = check_deadlock(search, item);
        if (status != SNUG_NO_FIT)
            return status;
    }
    return SNUG_OK;
}
