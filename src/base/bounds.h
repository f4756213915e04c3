/* The stated limits (docs/formats.md). Past them an input is refused. */
#ifndef SNUG_BASE_BOUNDS_H
#define SNUG_BASE_BOUNDS_H

#include <stdint.h>

/* Limits each size and offset, and the sum of all sizes, so that adding three cannot wrap. */
#define MAX_BYTES ((uint64_t)1 << 62)
#define MAX_ALIGNMENT ((uint64_t)1 << 30)
/* Limits the number of buffers, tensors, operators, regions, fixed memories, operands, steps, gaps
 * and ties. */
#define MAX_COUNT ((uint32_t)1 << 26)
#define MAX_NAME_BYTES ((size_t)1 << 16)
/* Limits the total length of a graph's names with its calls expanded, because an output repeats
 * them for each call. */
#define MAX_ALL_NAME_BYTES ((uint64_t)1 << 32)
#define MAX_REGION_DEPTH 64
#define MAX_JSON_DEPTH 256
#define MAX_BATCH ((uint64_t)1 << 30)
#define MAX_RANK 64
/* This also applies to the content of a gzipped file. */
#define MAX_FILE_BYTES ((uint64_t)1 << (sizeof(size_t) > 4 ? 32 : 30))
/* Gzipped content above this size may be at most MAX_GZIP_RATIO times its compressed size. */
#define ALWAYS_UNPACKED_BYTES ((uint64_t)1 << 27)
#define MAX_GZIP_RATIO 250

#endif
