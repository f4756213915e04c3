/* A heap simulator, for a compiler that has its own IR. Walk your schedule, say when each buffer is
 * allocated and freed, and then let an algorithm give out the offsets. See examples/heap.c.
 *
 * A call that fails leaves the heap as it was. To save the events, see snug_model_of_heap. */
#ifndef SNUGFIT_HEAP_H
#define SNUGFIT_HEAP_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_heap snug_heap;

/* `allocator` may be NULL. Its context must outlive the heap. */
SNUG_API snug_status snug_heap_create(const snug_allocator *allocator, snug_heap **heap,
                                      snug_error *err);
SNUG_API void snug_heap_destroy(snug_heap *heap);

/* A buffer is known by its name, which is copied. It starts with one alloc or share, and ends with
 * one free. An alloc starts a new chunk. */
SNUG_API snug_status snug_heap_alloc(snug_heap *heap, const char *name, uint64_t size,
                                     snug_error *err);
SNUG_API snug_status snug_heap_free(snug_heap *heap, const char *name, snug_error *err);

/* Starts a buffer in the chunk of `with`. The chunk lives until its last buffer is freed. If that
 * has happened already it comes back at the same offset, and others may use its bytes in between.
 */
SNUG_API snug_status snug_heap_share(snug_heap *heap, const char *name, const char *with,
                                     snug_error *err);

/* Algorithms see chunks, not buffers. Each has one ALLOC and one FREE, and between them perhaps
 * pairs of IDLE and RESUME, which an algorithm is free to ignore. */
typedef enum snug_chunk_event_kind {
    SNUG_CHUNK_ALLOC = 0,
    SNUG_CHUNK_FREE,
    SNUG_CHUNK_IDLE,
    SNUG_CHUNK_RESUME
} snug_chunk_event_kind;

typedef struct snug_chunk_event {
    snug_chunk_event_kind kind;
    uint32_t chunk; /* Numbered from 0 in the order allocated. */
} snug_chunk_event;

/* An algorithm that wraps another may hand on a changed copy, so this will never grow. In a copy of
 * the options, set `struct_size` to your own sizeof: the library's may be larger. */
typedef struct snug_heap_job {
    const snug_chunk_event *events;
    size_t event_count;
    const uint64_t *sizes; /* For each chunk; never 0. */
    size_t chunk_count;
    const snug_options *options; /* Never NULL. Offsets must be multiples of its alignment. */
} snug_heap_job;

/* Gives each chunk an offset, also when it returns SNUG_NO_FIT or SNUG_OUT_OF_BUDGET for a missed
 * capacity. Any other failure ends the simulation. `err` is never NULL. */
typedef snug_status snug_heap_fn(void *context, const snug_heap_job *job, uint64_t *offsets,
                                 snug_error *err);

typedef struct snug_heap_algorithm {
    snug_heap_fn *run;
    void *context;
} snug_heap_algorithm;

/* Snugfit's own packer, or the baseline that the options name. No context. */
SNUG_API snug_heap_fn snug_heap_solver;

/* Statistics only: every offset is SNUG_UNSET, and the size is the minimum. No context. */
SNUG_API snug_heap_fn snug_heap_no_fragmentation;

/* An alloc takes the smallest free chunk that fits, the lowest on a tie. If none fits it extends a
 * free chunk at the heap's end; failing that, it gets its offset at its free, on top. No context.
 */
SNUG_API snug_heap_fn snug_heap_lazy_best_fit;

/* Sorts each run of allocs, and each run of frees, largest first. The context is the
 * snug_heap_algorithm that then runs; NULL is lazy best fit. */
SNUG_API snug_heap_fn snug_heap_size_runs;

/* Runs several and keeps the smallest result, the first on a tie. The context is an array of
 * snug_heap_algorithm that ends with a `run` of NULL. */
SNUG_API snug_heap_fn snug_heap_best_of;

/* Global best fit: each chunk in turn takes the smallest hole that lasts as long as it does. The
 * spatial order is by size, then `end - start`, then number; the temporal by `last_end - start`,
 * then size, then number. No context. */
SNUG_API snug_heap_fn snug_heap_spatial;
SNUG_API snug_heap_fn snug_heap_temporal;

/* The same in your own order. The context is a snug_heap_order. */
SNUG_API snug_heap_fn snug_heap_best_fit_by;

typedef struct snug_chunk_life {
    uint32_t chunk;
    uint64_t size;
    int64_t start, end; /* Its ALLOC, and its first IDLE or FREE, as indices of events. */
    int64_t last_end;   /* Its FREE. */
} snug_chunk_life;

typedef struct snug_heap_order {
    /* Below 0 if `a` goes first, above 0 if `b` does. Ties go by number. */
    int (*compare)(void *context, const snug_chunk_life *a, const snug_chunk_life *b);
    void *context;
} snug_heap_order;

typedef struct snug_heap_result {
    size_t struct_size;
    uint64_t size;
    uint64_t minimum;       /* The size of a heap without holes: the most bytes live at once. */
    uint64_t fragmentation; /* size - minimum. */
} snug_heap_result;

#define SNUG_HEAP_RESULT_INIT                                                                      \
    {                                                                                              \
        sizeof(snug_heap_result), 0, 0, 0                                                          \
    }

/* Runs an algorithm (NULL: snug_heap_solver) and checks its offsets; SNUG_FAULT names the buffers
 * that it left out or let collide. Every buffer must have been freed. It may be called again with
 * another.
 *
 * With a max_arena the algorithm must be NULL, and the size is the sum of the arenas.
 *
 * On SNUG_NO_FIT and SNUG_OUT_OF_BUDGET, for a missed capacity, the result is still valid. */
SNUG_API snug_status snug_heap_simulate(snug_heap *heap, const snug_heap_algorithm *algorithm,
                                        const snug_options *options, snug_heap_result *result,
                                        snug_error *err);

/* A buffer's chunk in the last simulation. Buffers of size 0 are at offset 0. `offset` and `size`
 * may be NULL. */
SNUG_API snug_status snug_heap_get_chunk(const snug_heap *heap, const char *name, uint64_t *offset,
                                         uint64_t *size, snug_error *err);

/* The arena that this offset is in, counted from 0. `arena` may be NULL. */
SNUG_API snug_status snug_heap_get_arena(const snug_heap *heap, const char *name, uint32_t *arena,
                                         snug_error *err);

#ifdef __cplusplus
}
#endif
#endif
