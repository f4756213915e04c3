/* The heap simulator's record of alloc, share and free events. A chunk is a range of bytes: an
 * alloc starts one, and the buffers that share with it use the same one. */
#ifndef SNUG_ADAPTERS_HEAP_HEAP_H
#define SNUG_ADAPTERS_HEAP_HEAP_H

#include "base/names.h"
#include "snugfit/heap.h"
#include "snugfit/pack.h"

/* Fills the offsets before an algorithm runs, to detect any that it leaves out. SNUG_UNSET would
 * not do, as an algorithm may return that on purpose. */
#define NO_OFFSET_YET (SNUG_UNSET - 1)

static inline void clear_offsets(uint64_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        offsets[i] = NO_OFFSET_YET;
}

struct heap_buffer {
    const char *name;
    uint64_t size;
    uint32_t owner;          /* The buffer whose alloc started its chunk. */
    uint32_t with;           /* The buffer that it shares with, or SNUG_NONE. */
    uint32_t started, freed; /* Event numbers. `freed` is SNUG_NONE while it is live. */
};

struct snug_heap {
    struct pool pool;
    VEC(struct heap_buffer) buffers;
    id_vec events; /* For each event: its buffer. */
    struct names names;
    uint64_t total_size;
    uint64_t *offsets; /* For each buffer; NULL unless a simulation has seen all events. */
    uint32_t *arenas;  /* Likewise. */
};

/* Converts the heap to buffers for the packer, each live from its start to its free and an alias of
 * its owner. The arrays come from `pool`, the names from the heap. Fails if a buffer is never
 * freed; `culprit` is then the event that started it. */
snug_status snug_heap_buffers(struct pool *pool, const snug_heap *heap, snug_buffers *buffers,
                              uint32_t *culprit, snug_error *err);

/* Converts a job's chunks to buffers for the packer. The times when a chunk is idle become gaps. */
snug_status snug_job_buffers(struct pool *pool, const snug_heap_job *job, snug_buffers *buffers);

snug_status snug_require_job(const snug_heap_job *job, const uint64_t *offsets, snug_error *err);

#endif
