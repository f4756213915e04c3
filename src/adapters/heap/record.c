/* Records a heap's events, and refuses invalid ones such as a double free. */
#include "adapters/heap/heap.h"
#include "base/arith.h"

static snug_status require_name(const snug_heap *heap, const char *name, snug_error *err)
{
    return heap && name && *name ? SNUG_OK
                                 : BAD_INPUT(err, "the heap is NULL, or a buffer has no name");
}

static snug_status find(const snug_heap *heap, const char *name, uint32_t *id, snug_error *err)
{
    TRY(require_name(heap, name, err));
    *id = snug_names_find(&heap->names, name);
    return *id == SNUG_NONE
               ? BAD_INPUT(err, "buffer '%s' is unknown: nothing has allocated it", name)
               : SNUG_OK;
}

static void add_event(snug_heap *heap, uint32_t buffer)
{
    heap->events.at[heap->events.count++] = buffer;
    snug_release(&heap->pool, heap->offsets);
    heap->offsets = NULL;
}

static snug_status start(snug_heap *heap, const char *name, uint64_t size, uint32_t with,
                         snug_error *err)
{
    TRY(require_name(heap, name, err));
    TRY(snug_validate_name(name, err));
    uint32_t id = (uint32_t)heap->buffers.count, earlier;
    uint64_t total = saturating_add(heap->total_size + 1, size);
    if (snug_names_find(&heap->names, name) != SNUG_NONE)
        return BAD_INPUT(err, "buffer '%s' is allocated twice", name);
    if (total > MAX_BYTES || id == MAX_COUNT)
        return BAD_INPUT(err,
                         "buffer '%s' is too large: with it, the sum of all sizes passes 2^62 or "
                         "their number 2^26",
                         name);
    RESERVE(&heap->pool, heap->buffers, heap->buffers.count + 1);
    RESERVE(&heap->pool, heap->events, 2 * (heap->buffers.count + 1));
    NEED(name = snug_copy_text(&heap->pool, name, strlen(name)));
    TRY(snug_names_add(&heap->pool, &heap->names, name, id, &earlier));
    heap->buffers.at[heap->buffers.count++] =
        (struct heap_buffer){name,
                             size,
                             with == SNUG_NONE ? id : heap->buffers.at[with].owner,
                             with,
                             (uint32_t)heap->events.count,
                             SNUG_NONE};
    heap->total_size = total;
    add_event(heap, id);
    return SNUG_OK;
}

static snug_status share(snug_heap *heap, const char *name, const char *with, snug_error *err)
{
    uint32_t id;
    TRY(find(heap, with, &id, err));
    return start(heap, name, heap->buffers.at[id].size, id, err);
}

static snug_status end(snug_heap *heap, const char *name, snug_error *err)
{
    uint32_t id;
    TRY(find(heap, name, &id, err));
    if (heap->buffers.at[id].freed != SNUG_NONE)
        return BAD_INPUT(err, "buffer '%s' is freed twice", name);
    heap->buffers.at[id].freed = (uint32_t)heap->events.count;
    add_event(heap, id);
    return SNUG_OK;
}

static snug_status get_chunk(const snug_heap *heap, const char *name, uint64_t *offset,
                             uint64_t *size, snug_error *err)
{
    uint32_t id;
    TRY(find(heap, name, &id, err));
    if (!heap->offsets)
        return BAD_INPUT(err, "buffer '%s' has no chunk yet: call snug_heap_simulate", name);
    if (offset)
        *offset = heap->offsets[id];
    if (size)
        *size = heap->buffers.at[id].size;
    return SNUG_OK;
}

snug_status snug_heap_buffers(struct pool *pool, const snug_heap *heap, snug_buffers *buffers,
                              uint32_t *culprit, snug_error *err)
{
    size_t count = heap->buffers.count;
    int64_t *lower, *upper;
    uint64_t *size;
    const char **names;
    VEC(snug_tie) ties = {0};
    NEW(pool, lower, count);
    NEW(pool, upper, count);
    NEW(pool, size, count);
    NEW(pool, names, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct heap_buffer *buffer = &heap->buffers.at[i];
        *culprit = buffer->started;
        if (buffer->freed == SNUG_NONE)
            return BAD_INPUT(err, "buffer '%s' is never freed", buffer->name);
        lower[i] = buffer->started;
        upper[i] = buffer->freed;
        size[i] = buffer->size;
        names[i] = buffer->name;
        if (buffer->owner != i)
            PUSH(pool, ties, (snug_tie){i, buffer->owner, 0});
    }
    *buffers = (snug_buffers){
        sizeof *buffers,        count, lower, upper, size, .names = names, .ties = ties.at,
        .tie_count = ties.count};
    return SNUG_OK;
}

snug_status snug_heap_create(const snug_allocator *allocator, snug_heap **heap, snug_error *err)
{
    REFUSE_NULL(heap, err);
    struct pool pool = snug_pool(allocator);
    *heap = snug_alloc(&pool, 1, sizeof **heap);
    if (*heap)
        (*heap)->pool = pool;
    return snug_conclude(*heap ? SNUG_OK : SNUG_NO_MEMORY, NULL, err);
}

void snug_heap_destroy(snug_heap *heap)
{
    if (heap)
        snug_pool_free(&heap->pool);
}

snug_status snug_heap_alloc(snug_heap *heap, const char *name, uint64_t size, snug_error *err)
{
    snug_error own;
    return snug_conclude(start(heap, name, size, SNUG_NONE, &own), &own, err);
}

snug_status snug_heap_share(snug_heap *heap, const char *name, const char *with, snug_error *err)
{
    snug_error own;
    return snug_conclude(share(heap, name, with, &own), &own, err);
}

snug_status snug_heap_free(snug_heap *heap, const char *name, snug_error *err)
{
    snug_error own;
    return snug_conclude(end(heap, name, &own), &own, err);
}

snug_status snug_heap_get_chunk(const snug_heap *heap, const char *name, uint64_t *offset,
                                uint64_t *size, snug_error *err)
{
    snug_error own;
    return snug_conclude(get_chunk(heap, name, offset, size, &own), &own, err);
}

snug_status snug_heap_get_arena(const snug_heap *heap, const char *name, uint32_t *arena,
                                snug_error *err)
{
    snug_error own;
    snug_status status = get_chunk(heap, name, NULL, NULL, &own);
    if (status == SNUG_OK && arena)
        *arena = heap->arenas[snug_names_find(&heap->names, name)];
    return snug_conclude(status, &own, err);
}
