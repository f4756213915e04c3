/* A simulated memory that remembers, for each byte, which write touched it last.
 *
 * Writes are numbered in order, and the number is their stamp. A buffer notes the current stamp
 * when it is defined. It still holds its tensor as long as none of its bytes has a later stamp.
 *
 *     byte                      0 1 2 3 4 5 6 7
 *     write a to [0, 4)         1 1 1 1 . . . .     a is defined at 1
 *     write b to [4, 8)         1 1 1 1 2 2 2 2     b is defined at 2
 *     write c to [2, 4)         1 1 3 3 2 2 2 2     c is defined at 3
 *     read b                            2 2 2 2     intact: nothing is above 2
 *     read a                    1 1 3 3             corrupt: write 3 came after 1
 *
 * A view writes nothing, so it leaves its base intact. Stamps are kept in a segment tree over the
 * ranges between buffers' edges, so the cost does not depend on sizes. */
#ifndef SNUG_CHECK_MEMORY_H
#define SNUG_CHECK_MEMORY_H

#include "ir/plan/plan.h"

struct byte_range {
    uint64_t low, high;
};

struct write {
    struct byte_range bytes;
    uint32_t buffer, step; /* `step` is SNUG_NONE for a write before the first step. */
};

struct memory {
    struct pool *pool;
    VEC(uint64_t) edges; /* Sorted. Every range starts and ends on one of these addresses. */
    /* For each node of the tree: the last stamp that covered all of its bytes, and the last that
     * touched any of them. */
    uint32_t *all, *any;
    VEC(struct write) writes; /* Indexed by stamp. Stamp 0 means never written. */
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
