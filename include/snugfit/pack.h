/* Offsets for bare buffer lifetimes.
 *
 *     int64_t lower[] = {0, 3, 0}, upper[] = {3, 9, 9};
 *     uint64_t size[] = {40, 40, 24}, offsets[3];
 *     snug_buffers buffers = SNUG_BUFFERS_INIT;
 *     buffers.count = 3, buffers.lower = lower, buffers.upper = upper, buffers.size = size;
 *     snug_packing packing = SNUG_PACKING_INIT;
 *     snug_pack(&buffers, NULL, offsets, &packing, NULL);   // packing.size is 64
 */
#ifndef SNUGFIT_PACK_H
#define SNUGFIT_PACK_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Over the times [lower, upper), `buffer` holds only its own bytes [begin, end): nothing if they
 * are equal. The gaps of one buffer lie within its live range and do not overlap. */
typedef struct snug_gap {
    uint32_t buffer;
    int64_t lower, upper;
    uint64_t begin, end;
} snug_gap;

/* An alias at a fixed offset: `buffer` lies exactly `distance` bytes above `anchor`. Buffers that
 * ties join form a group, whose members may overlap each other. */
typedef struct snug_tie {
    uint32_t buffer, anchor;
    int64_t distance;
} snug_tie;

/* Buffers as parallel arrays of `count` entries. Only `lower`, `upper` and `size` are required. */
typedef struct snug_buffers {
    size_t struct_size;
    size_t count;
    const int64_t *lower, *upper; /* Live over the times [lower, upper). */
    const uint64_t *size;
    const uint64_t *alignment; /* Of the offset; 0 is 1. */
    const uint64_t *pinned;    /* The offset that it must have, or SNUG_UNSET. */
    const uint64_t *hint;      /* An offset from an earlier packing, or SNUG_UNSET. */
    const char *const *names;  /* For messages. */
    const snug_gap *gaps;      /* Sorted by buffer, then by time. */
    size_t gap_count;
    const snug_tie *ties;
    size_t tie_count;
} snug_buffers;

#define SNUG_BUFFERS_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_buffers), 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, 0        \
    }

typedef struct snug_packing {
    size_t struct_size;
    uint64_t size;        /* The highest offset + size. */
    uint64_t lower_bound; /* Proved: no packing is smaller. Equal to `size` when that is optimal. */
    uint64_t peak;        /* The most bytes live at once. */
    int64_t peak_time;    /* The first time at which they are. */
    /* Set by the caller: NULL, or room for `count` flags. On SNUG_NO_FIT they mark buffers that
     * cannot fit the capacity together, even with no others there. */
    bool *in_conflict;
    /* Set by the caller if the options have a max_arena: room for `count` numbers. Each buffer's
     * offset is then in the arena of its number, and `size` is the sum of the arenas. */
    uint32_t *arenas;
} snug_packing;

#define SNUG_PACKING_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_packing), 0, 0, 0, 0, NULL, NULL                                               \
    }

/* Gives each buffer an offset so that no two share a byte while both are live, and checks the
 * result. `offsets` has room for `count` entries; `packing` may be NULL. No pointer is kept.
 *
 * On SNUG_NO_FIT and SNUG_OUT_OF_BUDGET, both still receive the smallest packing found. */
SNUG_API snug_status snug_pack(const snug_buffers *buffers, const snug_options *options,
                               uint64_t *offsets, snug_packing *packing, snug_error *err);

/* Checks anyone's offsets: collisions, alignment, pins, ties and the capacity. SNUG_FAULT names the
 * buffers, the time and the bytes. */
SNUG_API snug_status snug_check_packing(const snug_buffers *buffers, const uint64_t *offsets,
                                        const snug_options *options, snug_error *err);

#ifdef __cplusplus
}
#endif
#endif
