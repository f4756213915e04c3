#include "base/pool.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"

/* A sanitizer cannot see a read pass from one small allocation into the next. */
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define SHARES_BLOCKS false
#else
#define SHARES_BLOCKS true
#endif

enum {
    SHARED_BLOCK_BYTES = 16384,
    SMALL_ALIGNMENT = 8
};

struct pool_block {
    alignas(max_align_t) struct pool_block *next;
    struct pool_block *previous;
};

static void *resize_with_libc(void *context, void *memory, size_t size)
{
    (void)context;
    if (size)
        return realloc(memory, size);
    free(memory);
    return NULL;
}

struct pool snug_pool(const snug_allocator *allocator)
{
    return (struct pool){.allocator = allocator && allocator->resize
                                          ? *allocator
                                          : (snug_allocator){resize_with_libc, NULL}};
}

void snug_pool_free(struct pool *pool)
{
    /* The pool may lie in one of its own blocks. */
    struct pool doomed = *pool;
    *pool = snug_pool(&doomed.allocator);
    while (doomed.blocks) {
        struct pool_block *next = doomed.blocks->next;
        doomed.allocator.resize(doomed.allocator.context, doomed.blocks, 0);
        doomed.blocks = next;
    }
}

static void *resize_block(struct pool *pool, void *memory, size_t count, size_t size)
{
    if (size && count > (PTRDIFF_MAX - sizeof(struct pool_block)) / size)
        return NULL;
    struct pool_block *old = memory ? (struct pool_block *)memory - 1 : NULL;
    struct pool_block *block =
        pool->allocator.resize(pool->allocator.context, old, sizeof *block + count * size);
    if (!block)
        return NULL;
    if (!memory)
        *block = (struct pool_block){pool->blocks, NULL};
    if (block->next)
        block->next->previous = block;
    *(block->previous ? &block->previous->next : &pool->blocks) = block;
    return block + 1;
}

void *snug_alloc(struct pool *pool, size_t count, size_t size)
{
    void *memory = resize_block(pool, NULL, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void snug_release(struct pool *pool, void *memory)
{
    if (!memory)
        return;
    struct pool_block *block = (struct pool_block *)memory - 1;
    if (block->next)
        block->next->previous = block->previous;
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    pool->allocator.resize(pool->allocator.context, block, 0);
}

void *snug_alloc_small(struct pool *pool, size_t size)
{
    if (!SHARES_BLOCKS || size > SHARED_BLOCK_BYTES / 8)
        return resize_block(pool, NULL, size, 1);
    size = (size_t)round_up(size, SMALL_ALIGNMENT);
    if (!pool->spare || size > pool->spare_size) {
        char *block = resize_block(pool, NULL, SHARED_BLOCK_BYTES, 1);
        if (!block)
            return NULL;
        pool->spare = block;
        pool->spare_size = SHARED_BLOCK_BYTES;
    }
    pool->spare += size;
    pool->spare_size -= size;
    return pool->spare - size;
}

void *snug_copy(struct pool *pool, const void *data, size_t size)
{
    void *copy = snug_alloc_small(pool, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *snug_copy_text(struct pool *pool, const char *text, size_t length)
{
    char *copy = snug_alloc_small(pool, length + 1);
    if (copy) {
        memcpy(copy, text, length);
        copy[length] = '\0';
    }
    return copy;
}

char *snug_format(struct pool *pool, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : snug_alloc_small(pool, (size_t)length + 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

snug_status snug_grow(struct pool *pool, void *array, size_t *room, size_t wanted, size_t size)
{
    void *memory;
    if (wanted <= *room)
        return SNUG_OK;
    memcpy(&memory, array, sizeof memory);
    size_t larger = MAX(wanted, *room + *room / 2 + 8);
    NEED(memory = resize_block(pool, memory, larger, size));
    memcpy(array, &memory, sizeof memory);
    *room = larger;
    return SNUG_OK;
}
