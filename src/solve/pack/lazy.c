/* XLA's lazy best fit. It replays allocations and frees in time order, treating each item as a box.
 * An item that fits no hole gets its offset only when it is freed. */
#include "base/sort.h"
#include "solve/pack/passes.h"

struct lazy_hole {
    uint64_t offset, size;
};

typedef VEC(struct lazy_hole) hole_vec;

struct lazy_heap {
    struct pool *pool;
    const struct problem *problem;
    hole_vec by_offset, by_size;
    uint64_t top;
};

/* How many holes come before `hole`. */
static size_t index_of(const hole_vec *holes, struct lazy_hole hole, bool by_size)
{
    size_t first = 0;
    for (size_t end = holes->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        struct lazy_hole other = holes->at[middle];
        if (by_size && other.size != hole.size ? other.size < hole.size
                                               : other.offset < hole.offset)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static void remove_hole(struct lazy_heap *heap, struct lazy_hole hole)
{
    for (int by_size = 0; by_size < 2; by_size++) {
        hole_vec *holes = by_size ? &heap->by_size : &heap->by_offset;
        size_t at = index_of(holes, hole, by_size);
        memmove(holes->at + at, holes->at + at + 1, (--holes->count - at) * sizeof hole);
    }
}

/* Frees the bytes [low, high), and joins them to the holes on either side. */
static snug_status add_hole(struct lazy_heap *heap, uint64_t low, uint64_t high)
{
    const hole_vec *sorted = &heap->by_offset;
    size_t above = index_of(sorted, (struct lazy_hole){low, 0}, false);
    if (low >= high)
        return SNUG_OK;
    if (above < sorted->count && sorted->at[above].offset == high) {
        high += sorted->at[above].size;
        remove_hole(heap, sorted->at[above]);
    }
    if (above && sorted->at[above - 1].offset + sorted->at[above - 1].size == low) {
        low = sorted->at[above - 1].offset;
        remove_hole(heap, sorted->at[above - 1]);
    }
    for (int by_size = 0; by_size < 2; by_size++) {
        hole_vec *holes = by_size ? &heap->by_size : &heap->by_offset;
        struct lazy_hole hole = {low, high - low};
        size_t at = index_of(holes, hole, by_size);
        RESERVE(heap->pool, *holes, holes->count + 1);
        memmove(holes->at + at + 1, holes->at + at, (holes->count++ - at) * sizeof hole);
        holes->at[at] = hole;
    }
    return SNUG_OK;
}

static uint64_t aligned_in(const struct lazy_heap *heap, const struct item *item, uint64_t offset)
{
    return aligned_for(item, round_up(offset, heap->problem->rounding));
}

static snug_status take(struct lazy_heap *heap, struct lazy_hole hole, const struct item *item,
                        uint64_t *offset)
{
    *offset = aligned_in(heap, item, hole.offset);
    heap->top = MAX(heap->top, *offset + item->size);
    remove_hole(heap, hole);
    TRY(add_hole(heap, hole.offset, *offset));
    return add_hole(heap, *offset + item->size, hole.offset + hole.size);
}

/* Leaves the offset unset if the item must wait for its free. */
static snug_status allocate(struct lazy_heap *heap, const struct item *item, uint64_t *offset)
{
    for (size_t i = index_of(&heap->by_size, (struct lazy_hole){0, item->size}, true);
         i < heap->by_size.count; i++) {
        struct lazy_hole hole = heap->by_size.at[i];
        if (aligned_in(heap, item, hole.offset) + item->size <= hole.offset + hole.size)
            return take(heap, hole, item, offset);
    }
    if (!heap->by_offset.count)
        return SNUG_OK;
    struct lazy_hole last = heap->by_offset.at[heap->by_offset.count - 1];
    bool extends =
        last.offset + last.size == heap->top && aligned_in(heap, item, last.offset) < heap->top;
    return extends ? take(heap, last, item, offset) : SNUG_OK;
}

static snug_status release(struct lazy_heap *heap, const struct item *item, uint64_t *offset)
{
    if (*offset != SNUG_UNSET)
        return add_hole(heap, *offset, *offset + item->size);
    uint64_t old_top = heap->top;
    *offset = aligned_in(heap, item, old_top);
    heap->top = *offset + item->size;
    return add_hole(heap, old_top, heap->top);
}

/* Event i is the free of item i, and event item_count + i its alloc, so at one time frees come
 * first. */
static snug_status list_events(struct pool *pool, const struct problem *problem, bool sorts_runs,
                               id_vec *events)
{
    uint32_t count = problem->item_count;
    uint64_t *key;
    NEW(pool, key, 2 * (size_t)count);
    NEW(pool, events->at, 2 * (size_t)count);
    for (uint32_t event = 0; event < 2 * count; event++) {
        const struct item *item = &problem->items[event % count];
        key[event] = item->born + (event < count ? item->duration : 0);
        if (item->size && item->pin == SNUG_UNSET)
            events->at[events->count++] = event;
    }
    TRY(snug_sort_ids(pool, events->at, events->count, key));
    for (size_t first = 0, end = 0; sorts_runs && first < events->count; first = end) {
        for (; end < events->count && (events->at[end] < count) == (events->at[first] < count);
             end++)
            key[events->at[end]] = events->at[end];
        TRY(snug_sort_ids(pool, events->at + first, end - first, key));
        for (size_t i = first; i < end; i++)
            key[events->at[i]] = ~problem->items[events->at[i] % count].size;
        TRY(snug_sort_ids(pool, events->at + first, end - first, key));
    }
    return SNUG_OK;
}

snug_status snug_lazy_best_fit(struct pool *pool, const struct problem *problem,
                               struct greedy_pass pass, const struct worker *worker,
                               uint64_t *offsets)
{
    struct lazy_heap heap = {.pool = pool, .problem = problem};
    id_vec events = {0};
    RESERVE(pool, heap.by_offset, 1);
    RESERVE(pool, heap.by_size, 1);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        offsets[i] = item->size ? item->pin : lowest_offset(item);
        if (item->pin != SNUG_UNSET)
            heap.top = MAX(heap.top, item->pin + item->size);
    }
    TRY(list_events(pool, problem, pass.placement == LAZY_IN_SIZE_RUNS, &events));
    for (uint32_t i = 0; i < events.count; i++) {
        bool frees = events.at[i] < problem->item_count;
        uint32_t id = events.at[i] - (frees ? 0 : problem->item_count);
        TRY((frees ? release : allocate)(&heap, &problem->items[id], &offsets[id]));
        if (should_give_up(i, heap.top, pass.to_beat, worker))
            return SNUG_OUT_OF_BUDGET;
    }
    return SNUG_OK;
}
