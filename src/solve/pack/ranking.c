#include "solve/pack/ranking.h"

#include "base/sort.h"
#include "solve/pack/tuning.h"

enum {
    MANTISSA_BITS = 52
};

const char *snug_rank_key_name(enum rank_key key)
{
    static const char *const NAMES[] = {[BY_NOTHING] = "arrival",
                                        [BY_SIZE] = "size",
                                        [BY_SIZE_CLASS] = "size class",
                                        [BY_DURATION] = "duration",
                                        [BY_AREA] = "area",
                                        [BY_START] = "start",
                                        [BY_HINT] = "hint",
                                        [BY_LAST_ADDED] = "last added"};
    return NAMES[key];
}

static uint64_t key_of(const struct problem *problem, uint32_t id, enum rank_key key)
{
    const struct item *item = &problem->items[id];
    switch (key) {
    case BY_SIZE:
        return ~item->size;
    case BY_SIZE_CLASS:
        return ~(bits_of((double)item->size) >> (MANTISSA_BITS - SIZE_CLASS_BITS));
    case BY_DURATION:
        return ~item->duration;
    case BY_AREA:
        return ~(bits_of((double)item->size * (double)item->duration) >>
                 (MANTISSA_BITS - AREA_BITS));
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
