/* Joins buffers that are tied, as aliases at fixed distances, into items, and merges their
 * alignments, pins and hints. */
#include "base/buffers.h"
#include "solve/pack/problem.h"

/* A union-find in which each buffer knows its distance above its parent. */
struct tied_groups {
    uint32_t *parent;
    int64_t *distance;
};

static uint32_t root_of(struct tied_groups *groups, uint32_t buffer, int64_t *distance)
{
    *distance = 0;
    while (groups->parent[buffer] != buffer) {
        uint32_t parent = groups->parent[buffer];
        groups->distance[buffer] += groups->distance[parent];
        groups->parent[buffer] = groups->parent[parent];
        *distance += groups->distance[buffer];
        buffer = groups->parent[buffer];
    }
    return buffer;
}

static snug_status join_ties(struct tied_groups *groups, const snug_buffers *buffers,
                             snug_error *err)
{
    for (uint32_t i = 0; i < buffers->count; i++)
        groups->parent[i] = i;
    FOR_EACH_OF (const snug_tie, tie, buffers->ties, buffers->tie_count) {
        int64_t buffer_above, anchor_above;
        uint32_t a = root_of(groups, tie->buffer, &buffer_above);
        uint32_t b = root_of(groups, tie->anchor, &anchor_above);
        int64_t a_above_b = anchor_above + tie->distance - buffer_above;
        if (a == b && a_above_b != 0)
            return BAD_INPUT(err, "%s is tied to %s at two different distances",
                             snug_buffer_label(buffers, tie->buffer).text,
                             snug_buffer_label(buffers, tie->anchor).text);
        /* The first member is the root, so that items keep the order of their buffers. */
        groups->parent[MAX(a, b)] = MIN(a, b);
        groups->distance[MAX(a, b)] = a > b ? a_above_b : -a_above_b;
    }
    return SNUG_OK;
}

static snug_status group_buffers(struct pool *pool, const snug_buffers *buffers,
                                 struct problem *problem, snug_error *err)
{
    struct tied_groups groups;
    int64_t *lowest;
    NEW(pool, groups.parent, buffers->count);
    NEW(pool, groups.distance, buffers->count);
    NEW(pool, lowest, buffers->count);
    NEW(pool, problem->item_of, buffers->count);
    NEW(pool, problem->shift, buffers->count);
    TRY(join_ties(&groups, buffers, err));
    problem->item_count = 0;
    for (uint32_t i = 0; i < buffers->count; i++) {
        int64_t distance;
        uint32_t root = root_of(&groups, i, &distance);
        problem->item_of[i] = root == i ? problem->item_count++ : problem->item_of[root];
        lowest[root] = MIN(lowest[root], distance);
    }
    for (uint32_t i = 0; i < buffers->count; i++) {
        int64_t distance;
        uint32_t root = root_of(&groups, i, &distance);
        problem->shift[i] = (uint64_t)(distance - lowest[root]);
    }
    snug_release(pool, groups.parent);
    snug_release(pool, groups.distance);
    snug_release(pool, lowest);
    return SNUG_OK;
}

/* Narrows the item's offsets to those where offset + shift is a multiple of `alignment`. */
static bool merge_alignment(struct item *item, uint64_t alignment, uint64_t shift)
{
    uint64_t both = lcm(item->alignment, alignment);
    if (alignment > MAX_ALIGNMENT || both > MAX_ALIGNMENT)
        return false;
    bool new_is_larger = alignment > item->alignment;
    uint64_t stride = new_is_larger ? alignment : item->alignment;
    for (uint64_t phase = new_is_larger ? shift % alignment : item->phase; phase < both;
         phase += stride) {
        if (phase % item->alignment == item->phase && phase % alignment == shift % alignment) {
            item->alignment = (uint32_t)both;
            item->phase = (uint32_t)phase;
            return true;
        }
    }
    return false;
}

static snug_status add_member(struct problem *problem, const snug_buffers *buffers, uint32_t buffer,
                              uint64_t alignment, snug_error *err)
{
    uint32_t id = problem->item_of ? problem->item_of[buffer] : buffer;
    uint64_t shift = problem->shift ? problem->shift[buffer] : 0, pin = pin_of(buffers, buffer);
    struct item *item = &problem->items[id];
    item->size = MAX(item->size, shift + buffers->size[buffer]);
    alignment = lcm(alignment, alignment_of(buffers, buffer));
    if (alignment > 1 && !merge_alignment(item, alignment, shift))
        return BAD_INPUT(err,
                         "%s cannot be aligned to %" PRIu64 " together with what is tied to it",
                         snug_buffer_label(buffers, buffer).text, alignment);
    if (pin != SNUG_UNSET) {
        if (pin < shift || (item->pin != SNUG_UNSET && item->pin != pin - shift))
            return BAD_INPUT(err,
                             "%s is pinned at %" PRIu64 ", where what is tied to it cannot follow",
                             snug_buffer_label(buffers, buffer).text, pin);
        problem->pinned_count += item->pin == SNUG_UNSET;
        item->pin = pin - shift;
    }
    if (item->pin != SNUG_UNSET && aligned_for(item, item->pin) != item->pin)
        return BAD_INPUT(err, "%s is pinned at %" PRIu64 ", which breaks an alignment of %" PRIu32,
                         snug_buffer_label(buffers, buffer).text, item->pin + shift,
                         item->alignment);
    if (problem->hints && buffers->hint[buffer] != SNUG_UNSET && buffers->hint[buffer] >= shift)
        problem->hints[id] = buffers->hint[buffer] - shift;
    return SNUG_OK;
}

snug_status snug_form_items(struct pool *pool, const snug_buffers *buffers, uint64_t alignment,
                            struct problem *problem, snug_error *err)
{
    problem->item_count = (uint32_t)buffers->count;
    if (buffers->tie_count)
        TRY(group_buffers(pool, buffers, problem, err));
    NEW(pool, problem->items, problem->item_count);
    if (buffers->hint)
        NEW(pool, problem->hints, problem->item_count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        problem->items[i] = (struct item){.pin = SNUG_UNSET, .alignment = 1};
        if (problem->hints)
            problem->hints[i] = SNUG_UNSET;
    }
    for (uint32_t i = 0; i < buffers->count; i++)
        TRY(add_member(problem, buffers, i, alignment, err));
    return SNUG_OK;
}
