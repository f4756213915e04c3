/* The search's loops over arrays, in a portable form and with vector instructions. All forms give
 * the same answers. */
#ifndef SNUG_SOLVE_PACK_SEARCH_SCANS_H
#define SNUG_SOLVE_PACK_SEARCH_SCANS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER INT64_MAX

struct scans {
    int64_t (*least)(const int64_t *values, size_t count);
    int64_t (*greatest)(const int64_t *values, size_t count);
    void (*add)(int64_t *values, size_t count, int64_t amount);
    /* The first index that holds `wanted`, or `count`. */
    size_t (*find)(const int64_t *values, size_t count, int64_t wanted);
    unsigned vector_bits; /* 0 for the portable form. */
};

/* Returns the fastest forms that this processor can run, or the portable ones if `vectors` is
 * false. */
const struct scans *snug_scans(bool vectors);

#endif
