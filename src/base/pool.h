/* A pool owns allocations and frees them together, so that code can return on any failure. */
#ifndef SNUG_BASE_POOL_H
#define SNUG_BASE_POOL_H

#include "base/error.h"

struct pool {
    snug_allocator allocator;
    struct pool_block *blocks;
    char *spare; /* What is left of the block that small allocations share. */
    size_t spare_size;
};

/* An empty pool. `allocator` may be NULL. */
struct pool snug_pool(const snug_allocator *allocator);
void snug_pool_free(struct pool *pool);

/* Zeroed memory, or NULL. Never NULL for a count of 0. */
void *snug_alloc(struct pool *pool, size_t count, size_t size);
/* Frees one result of snug_alloc, or a vector's array, early. */
void snug_release(struct pool *pool, void *memory);

/* Allocates a small object that lives as long as the pool. It is not zeroed, and cannot be released
 * early. */
void *snug_alloc_small(struct pool *pool, size_t size);
void *snug_copy(struct pool *pool, const void *data, size_t size);
char *snug_copy_text(struct pool *pool, const char *text, size_t length);
char *snug_format(struct pool *pool, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes room for `wanted` elements. `array` points to the array's pointer. */
snug_status snug_grow(struct pool *pool, void *array, size_t *room, size_t wanted, size_t size);

/* NEED, NEW, RESERVE and PUSH return SNUG_NO_MEMORY from the calling function if they fail. */
#define NEED(pointer)                                                                              \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return SNUG_NO_MEMORY;                                                                 \
    } while (0)

#define NEW(pool, pointer, count) NEED((pointer) = snug_alloc(pool, count, sizeof *(pointer)))

/* A growable array, with `count` elements in use and `room` allocated. It starts as {0}. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t count, room;                                                                        \
    }

#define RESERVE(pool, vec, wanted)                                                                 \
    do {                                                                                           \
        if ((wanted) > (vec).room)                                                                 \
            TRY(snug_grow(pool, &(vec).at, &(vec).room, wanted, sizeof *(vec).at));                \
    } while (0)

#define PUSH(pool, vec, ...)                                                                       \
    do {                                                                                           \
        RESERVE(pool, vec, (vec).count + 1);                                                       \
        (vec).at[(vec).count] = (__VA_ARGS__);                                                     \
        (vec).count++;                                                                             \
    } while (0)

/* array + first. An empty array may be NULL, to which C11 forbids adding even 0. */
#define FROM(array, first) ((first) ? (array) + (first) : (array))
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none. */
#define FOR_EACH_OF(type, item, array, count)                                                      \
    for (type *item = (array); (count) && item < (array) + (count); item++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FOR_EACH(type, item, vec) FOR_EACH_OF (type, item, (vec).at, (vec).count)

typedef VEC(uint32_t) id_vec;
typedef VEC(char) char_vec;

#endif
