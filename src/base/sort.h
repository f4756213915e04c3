#ifndef SNUG_BASE_SORT_H
#define SNUG_BASE_SORT_H

#include "base/pool.h"

/* Sorts `ids` by rising key[id] in linear time. Stable, so sort by the least key first. */
snug_status snug_sort_ids(struct pool *pool, uint32_t *ids, size_t count, const uint64_t *key);

/* The numbers 0 to count - 1, sorted likewise; in their own order if `key` is NULL. */
snug_status snug_sorted_ids(struct pool *pool, size_t count, const uint64_t *key, uint32_t **ids);

/* In place of qsort, which may allocate, and whose order of equal elements differs between
 * systems. This one is stable. An element has at most 8 KiB. */
void snug_sort(void *elements, size_t count, size_t size,
               int (*compare)(const void *, const void *));

#endif
