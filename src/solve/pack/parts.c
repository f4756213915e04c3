#include "solve/pack/parts.h"

#include "base/sort.h"
#include "solve/pack/ranking.h"
#include "solve/pack/tuning.h"

struct splitter {
    struct pool *pool;
    const struct problem *problem;
    struct partition *partition;
    VEC(struct part) pending;
    uint64_t *longest_first; /* Sort keys. Long-lived items go lowest, to suit later additions. */
};

static const struct item *item_at(const struct splitter *splitter, uint32_t index)
{
    return &splitter->problem->items[splitter->partition->items[index]];
}

static snug_status split(struct splitter *splitter, struct part part)
{
    uint32_t reach = 0;
    for (uint32_t i = part.first; i < part.end; i++) {
        reach = MAX(reach, item_at(splitter, i)->end);
        if (i + 1 == part.end || item_at(splitter, i + 1)->first >= reach) {
            PUSH(splitter->pool, splitter->pending, (struct part){part.first, i + 1, part.base});
            part.first = i + 1;
        }
    }
    return SNUG_OK;
}

/* The topmost item's padding needs no room, so an optimum may need a padded item on top. Only
 * unpadded boxes are peeled. */
static bool is_plain_box(const struct problem *problem, const struct item *item)
{
    return item->end_piece == item->first_piece + 1 &&
           problem->pieces[item->first_piece].high == item->size;
}

/* Whether a box that overlaps all the item's pieces in time must lie wholly below or above the
 * item. Otherwise the box could use the item's unused bytes, and moving it to the bottom would push
 * the item higher. */
static bool can_be_lifted(const struct problem *problem, const struct item *item)
{
    uint64_t highest = 0;
    for (uint32_t p = item->first_piece; p < item->end_piece; p++) {
        if (problem->pieces[p].low)
            return false;
        highest = MAX(highest, problem->pieces[p].high);
    }
    return highest >= item->size;
}

static snug_status peel(struct splitter *splitter, struct part *part)
{
    uint32_t *items = splitter->partition->items, first_end = UINT32_MAX, last_first = 0;
    uint64_t alignment = 1;
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct item *item = item_at(splitter, i);
        alignment = lcm(alignment, item->alignment);
        if (item->pin != SNUG_UNSET || alignment > MAX_ALIGNMENT ||
            !can_be_lifted(splitter->problem, item))
            return SNUG_OK;
        for (uint32_t p = item->first_piece; p < item->end_piece; p++) {
            const struct piece *piece = &splitter->problem->pieces[p];
            first_end = MIN(first_end, piece->end);
            last_first = MAX(last_first, piece->first);
        }
    }
    id_vec *peeled = &splitter->partition->peeled;
    size_t earlier = peeled->count;
    uint32_t kept = part->first;
    for (uint32_t i = part->first; i < part->end; i++) {
        const struct item *item = item_at(splitter, i);
        if (item->first < first_end && item->end > last_first && !item->phase &&
            item->size % alignment == 0 && is_plain_box(splitter->problem, item)) {
            PUSH(splitter->pool, *peeled, items[i]);
        } else {
            items[kept++] = items[i];
        }
    }
    part->end = kept;
    TRY(snug_sort_ids(splitter->pool, FROM(peeled->at, earlier), peeled->count - earlier,
                      splitter->longest_first));
    for (size_t i = earlier; i < peeled->count; i++) {
        splitter->partition->offsets[peeled->at[i]] = part->base;
        part->base += splitter->problem->items[peeled->at[i]].size;
    }
    return SNUG_OK;
}

snug_status snug_partition(struct pool *pool, const struct problem *problem, bool splits,
                           struct partition *partition)
{
    struct splitter splitter = {.pool = pool, .problem = problem, .partition = partition};
    struct part all = {0};
    uint64_t visits = 0,
             limit = FREE_PEEL_VISITS + PEEL_VISITS_PER_ITEM * (uint64_t)problem->item_count;
    *partition = (struct partition){0};
    NEW(pool, splitter.longest_first, problem->item_count);
    NEW(pool, partition->offsets, problem->item_count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        splitter.longest_first[i] = ~item->duration;
        partition->offsets[i] = lowest_offset(item);
    }
    RESERVE(pool, partition->peeled, 1);
    TRY(snug_rank_items(pool, problem, (struct ranking){{BY_START}}, &partition->items));
    for (uint32_t i = 0; i < problem->item_count; i++)
        if (item_at(&splitter, i)->first < item_at(&splitter, i)->end)
            partition->items[all.end++] = partition->items[i];
    if (splits)
        TRY(split(&splitter, all));
    else if (all.end)
        PUSH(pool, partition->parts, all);
    while (splitter.pending.count) {
        struct part part = splitter.pending.at[--splitter.pending.count], rest = part;
        visits += part.end - part.first;
        if (visits < limit)
            TRY(peel(&splitter, &rest));
        if (rest.end < part.end)
            TRY(split(&splitter, rest));
        else
            PUSH(pool, partition->parts, part);
    }
    return SNUG_OK;
}
