/* A simulated memory. Each write leaves a stamp, later than all before, on the bytes it touches. A
 * buffer holds its tensor as long as its bytes bear no stamp later than its definition. */
#ifndef SNUG_CHECK_MEMORY_H
#define SNUG_CHECK_MEMORY_H

#include "ir/plan/plan.h"

struct byte_range {
    uint64_t low, high;
};

struct write {
    struct byte_range bytes;
    uint32_t buffer, step; /* The step is SNUG_NONE before the first. */
};

struct memory {
    struct pool *pool;
    VEC(uint64_t) edges;      /* Rising. Every range starts and ends on one. */
    uint32_t *whole, *any;    /* A tree: the last stamp on all, and on any, of a node's bytes. */
    VEC(struct write) writes; /* By stamp; stamp 0 is no write. */
};

/* Call once `edges` holds every edge, in any order. */
snug_status snug_memory_open(struct memory *memory);

snug_status snug_memory_write(struct memory *memory, struct write write);

/* The last write to any of the bytes if it came after the stamp `since`, else NULL. */
const struct write *snug_memory_written_since(const struct memory *memory, struct byte_range bytes,
                                              uint32_t since);

static inline uint32_t last_stamp(const struct memory *memory)
{
    return (uint32_t)memory->writes.count - 1;
}

#endif
