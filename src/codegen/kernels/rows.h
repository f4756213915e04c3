/* A kernel makes the rows [first, end) of its output, and reaches its operands by rows. */
#ifndef SNUG_KERNELS_ROWS_H
#define SNUG_KERNELS_ROWS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A kernel is not inlined, so the stack holds only one kernel's frame at a time. */
#ifdef __GNUC__
#define KERNEL static __attribute__((noinline, unused))
#define HELPER static inline __attribute__((unused))
#else
#define KERNEL static
#define HELPER static inline
#endif

/* A tensor's rows lie in a run. In a loop over rows, each has a slot of its own instead, which
 * other rows use before and after it. `row_bytes` is then the unit in which slots count. */
struct rows {
    void *at;
    int32_t row_bytes;
    const uint16_t *slots;
};

/* No kernel writes to an input. A call stands in braces, so that its operands soon leave the stack.
 */
#define ROWS(at, row_bytes) ((struct rows){(void *)(at), row_bytes, NULL})
#define SLOTS(at, unit, slots) ((struct rows){(void *)(at), unit, slots})

HELPER void *row_of(struct rows rows, int32_t row)
{
    return (char *)rows.at + (ptrdiff_t)(rows.slots ? rows.slots[row] : row) * rows.row_bytes;
}

HELPER int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

HELPER int32_t most(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

#endif
