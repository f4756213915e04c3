#include "solve/pack/ranking.h"

#include "base/sort.h"

static uint64_t key_of(const struct problem *problem, uint32_t id, enum rank_key key)
{
    const struct item *item = &problem->items[id];
    switch (key) {
    case BY_SIZE:
        return ~item->size;
    case BY_SIZE_CLASS:
        return ~(bits_of((double)item->size) >> 49);
    case BY_DURATION:
        return ~item->duration;
    case BY_AREA:
        return ~(bits_of((double)item->size * (double)item->duration) >> 30);
    case BY_START:
        return item->first;
    case BY_HINT:
        return problem->hints[id];
    default:
        return ~(uint64_t)id;
    }
}

snug_status snug_rank_items(struct pool *pool, const struct problem *problem,
                            struct ranking ranking, uint32_t **order)
{
    uint64_t *key;
    NEW(pool, key, problem->item_count);
    TRY(snug_sorted_ids(pool, problem->item_count, NULL, order));
    for (size_t k = COUNT_OF(ranking.keys); k-- > 0;) {
        if (ranking.keys[k] == BY_NOTHING)
            continue;
        for (uint32_t i = 0; i < problem->item_count; i++)
            key[i] = key_of(problem, i, ranking.keys[k]);
        TRY(snug_sort_ids(pool, *order, problem->item_count, key));
    }
    snug_release(pool, key);
    return SNUG_OK;
}
