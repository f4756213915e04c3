#ifndef SNUG_BASE_SORT_H
#define SNUG_BASE_SORT_H

#include "base/pool.h"

/* Sorts `ids` by rising key[id] in linear time. It is stable, so to sort by several keys, start
 * with the least significant. */
snug_status snug_sort_ids(struct pool *pool, uint32_t *ids, size_t count, const uint64_t *key);

/* The numbers 0 to count - 1, sorted likewise; in their own order if `key` is NULL. */
snug_status snug_sorted_ids(struct pool *pool, size_t count, const uint64_t *key, uint32_t **ids);

/* A stable replacement for qsort, which may allocate, and which orders equal elements differently
 * on different systems. An element may have at most 8 KiB. */
void snug_sort(void *elements, size_t count, size_t size,
               int (*compare)(const void *, const void *));

#endif
