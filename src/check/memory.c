/* The segment tree of stamps. Node 1 is the root, and node n has the children 2n and 2n + 1. */
#include "check/memory.h"

#include "base/arith.h"
#include "base/sort.h"

snug_status snug_memory_open(struct memory *memory)
{
    uint32_t *order;
    uint64_t *sorted;
    size_t count = 0;
    TRY(snug_sorted_ids(memory->pool, memory->edges.count, memory->edges.at, &order));
    NEW(memory->pool, sorted, memory->edges.count);
    for (size_t i = 0; i < memory->edges.count; i++)
        if (!count || sorted[count - 1] != memory->edges.at[order[i]])
            sorted[count++] = memory->edges.at[order[i]];
    snug_release(memory->pool, order);
    snug_release(memory->pool, memory->edges.at);
    memory->edges.at = sorted;
    memory->edges.count = memory->edges.room = count;
    NEW(memory->pool, memory->all, 2 * count);
    NEW(memory->pool, memory->any, 2 * count);
    PUSH(memory->pool, memory->writes, (struct write){0});
    return SNUG_OK;
}

static size_t leaf_at(const struct memory *memory, uint64_t edge)
{
    size_t first = 0;
    for (size_t count = memory->edges.count; count > 1; count -= count / 2)
        if (memory->edges.at[first + count / 2] <= edge)
            first += count / 2;
    return memory->edges.count + first;
}

snug_status snug_memory_write(struct memory *memory, struct write write)
{
    if (write.bytes.low >= write.bytes.high)
        return SNUG_OK;
    PUSH(memory->pool, memory->writes, write);
    uint32_t stamp = last_stamp(memory);
    size_t first = leaf_at(memory, write.bytes.low), end = leaf_at(memory, write.bytes.high);
    for (size_t node = first; node; node /= 2)
        memory->any[node] = stamp;
    for (size_t node = end - 1; node; node /= 2)
        memory->any[node] = stamp;
    for (; first < end; first /= 2, end /= 2) {
        if (first % 2) {
            memory->all[first] = memory->any[first] = stamp;
            first++;
        }
        if (end % 2) {
            end--;
            memory->all[end] = memory->any[end] = stamp;
        }
    }
    return SNUG_OK;
}

const struct write *snug_memory_written_since(const struct memory *memory, struct byte_range bytes,
                                              uint32_t since)
{
    size_t first = leaf_at(memory, bytes.low), end = leaf_at(memory, bytes.high);
    uint32_t stamp = 0;
    for (size_t node = first; node; node /= 2)
        stamp = MAX(stamp, memory->all[node]);
    for (size_t node = end - 1; node; node /= 2)
        stamp = MAX(stamp, memory->all[node]);
    for (; first < end; first = (first + 1) / 2, end /= 2) {
        if (first % 2)
            stamp = MAX(stamp, memory->any[first]);
        if (end % 2)
            stamp = MAX(stamp, memory->any[end - 1]);
    }
    return stamp > since ? &memory->writes.at[stamp] : NULL;
}
