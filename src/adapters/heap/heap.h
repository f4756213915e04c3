/* The events of a heap, as recorded. */
#ifndef SNUG_ADAPTERS_HEAP_HEAP_H
#define SNUG_ADAPTERS_HEAP_HEAP_H

#include "base/names.h"
#include "snugfit/heap.h"
#include "snugfit/pack.h"

/* What offsets hold before an algorithm runs. Unlike SNUG_UNSET, no algorithm means to give it. */
#define FORGOTTEN (SNUG_UNSET - 1)

static inline void forget_offsets(uint64_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        offsets[i] = FORGOTTEN;
}

struct heap_buffer {
    const char *name;
    uint64_t size;
    uint32_t owner;          /* The buffer whose alloc started its chunk. */
    uint32_t with;           /* The buffer that it shares with, or SNUG_NONE. */
    uint32_t started, freed; /* Events; `freed` is SNUG_NONE while it lives. */
};

struct snug_heap {
    struct pool pool;
    VEC(struct heap_buffer) buffers;
    id_vec events; /* For each, its buffer. */
    struct names names;
    uint64_t total_size;
    uint64_t *offsets; /* For each buffer; NULL unless a simulation has seen all events. */
};

/* The heap's buffers, each live from its first event to its second and tied to its owner. The
 * arrays come from `pool`, the names from the heap. If one is never freed, `culprit` is its first
 * event. */
snug_status snug_heap_buffers(struct pool *pool, const snug_heap *heap, snug_buffers *buffers,
                              uint32_t *culprit, snug_error *err);

/* A job's chunks as buffers, with idle times as gaps. */
snug_status snug_job_buffers(struct pool *pool, const snug_heap_job *job, snug_buffers *buffers);

snug_status snug_require_job(const snug_heap_job *job, const uint64_t *offsets, snug_error *err);

#endif
