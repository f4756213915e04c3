/* A kernel computes the rows [first, end) of its output, and addresses its operands by row. */
#ifndef SNUG_KERNELS_ROWS_H
#define SNUG_KERNELS_ROWS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A kernel is not inlined, so the stack holds only one kernel's frame at a time. */
#ifdef __GNUC__
#define KERNEL static __attribute__((noinline, unused))
#define ROUTINE KERNEL /* A hot loop, kept apart so that it gets all registers. */
#define HELPER static inline __attribute__((unused))
#define HOT_HELPER static inline __attribute__((always_inline, unused)) /* Even with -Os. */
#define WORD_ALIGNED __attribute__((aligned(4)))
#else
#define KERNEL static
#define ROUTINE static
#define HELPER static inline
#define HOT_HELPER static inline
#define WORD_ALIGNED
#endif

/* A tensor's rows are contiguous, unless `slots` is set. In a loop over rows, where rows reuse each
 * other's memory, it gives each row's offset in units of `row_bytes`. */
struct rows {
    void *at;
    int32_t row_bytes;
    const uint16_t *slots;
};

/* These cast const away, but no kernel writes to an input. Each call is in a block of its own, so
 * that its operands leave the stack after it. */
#define ROWS(at, row_bytes) ((struct rows){(void *)(at), row_bytes, NULL})
#define SLOTS(at, unit, slots) ((struct rows){(void *)(at), unit, slots})

HOT_HELPER int32_t offset_of(struct rows rows, int32_t row)
{
    return (rows.slots ? rows.slots[row] : row) * rows.row_bytes;
}

HOT_HELPER void *row_of(struct rows rows, int32_t row)
{
    return (char *)rows.at + offset_of(rows, row);
}

HOT_HELPER int32_t min32(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

HOT_HELPER int32_t max32(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

#endif
