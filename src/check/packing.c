/* Checks a packing of bare buffers. Each buffer is one box in time and address, or several if it
 * has gaps. A sweep through time compares each new box with its live neighbours in address order.
 * Buffers that alias each other (snug_tie) form a group, and may overlap. */
#include "base/arith.h"
#include "base/buffers.h"
#include "base/rank_set.h"
#include "base/sort.h"
#include "check/check.h"

struct occupied_box {
    int64_t lower, upper;
    uint64_t low, high;
    uint32_t buffer, rank;
};

struct packing_sweep {
    struct pool *pool;
    const snug_buffers *buffers;
    const uint64_t *offsets;
    const uint32_t *arenas; /* If there are several: arena n starts at n * stride. */
    uint64_t stride;
    uint32_t *parent; /* A union-find over tied buffers; NULL if there are no ties. */
    VEC(struct occupied_box) boxes;
    uint32_t *by_address;
    struct rank_set live;
};

static uint32_t group_of(struct packing_sweep *sweep, uint32_t buffer)
{
    uint32_t *parent = sweep->parent;
    while (parent && parent[buffer] != buffer)
        buffer = parent[buffer] = parent[parent[buffer]];
    return buffer;
}

static snug_status check_offsets(const snug_buffers *buffers, const uint64_t *offsets,
                                 uint64_t alignment, snug_error *err)
{
    for (size_t i = 0; i < buffers->count; i++) {
        uint64_t unit = lcm(alignment, alignment_of(buffers, i)), pin = pin_of(buffers, i);
        if (offsets[i] > 2 * MAX_BYTES)
            return FAULT(err, "%s has no offset below 2^63", snug_buffer_label(buffers, i).text);
        if (unit > 1 && offsets[i] % unit)
            return FAULT(err, "%s is at offset %" PRIu64 ", which is no multiple of %" PRIu64,
                         snug_buffer_label(buffers, i).text, offsets[i], unit);
        if (pin != SNUG_UNSET && offsets[i] != pin)
            return FAULT(err, "%s is at offset %" PRIu64 ", but is pinned to %" PRIu64,
                         snug_buffer_label(buffers, i).text, offsets[i], pin);
    }
    return SNUG_OK;
}

static snug_status join_ties(struct packing_sweep *sweep, snug_error *err)
{
    const snug_buffers *buffers = sweep->buffers;
    TRY(snug_sorted_ids(sweep->pool, buffers->count, NULL, &sweep->parent));
    FOR_EACH_OF (const snug_tie, tie, buffers->ties, buffers->tie_count) {
        if (sweep->offsets[tie->buffer] - sweep->offsets[tie->anchor] != (uint64_t)tie->distance)
            return FAULT(err, "%s does not lie %" PRId64 " bytes above %s, to which it is tied",
                         snug_buffer_label(buffers, tie->buffer).text, tie->distance,
                         snug_buffer_label(buffers, tie->anchor).text);
        uint32_t joined = group_of(sweep, tie->buffer);
        sweep->parent[joined] = group_of(sweep, tie->anchor);
    }
    return SNUG_OK;
}

static void add_box(struct packing_sweep *sweep, snug_gap part)
{
    uint64_t offset = sweep->offsets[part.buffer];
    if (part.lower < part.upper && part.begin < part.end)
        sweep->boxes.at[sweep->boxes.count++] = (struct occupied_box){
            part.lower, part.upper, offset + part.begin, offset + part.end, part.buffer, 0};
}

static snug_status list_boxes(struct packing_sweep *sweep)
{
    const snug_buffers *buffers = sweep->buffers;
    size_t gap = 0;
    NEW(sweep->pool, sweep->boxes.at, buffers->count + 2 * buffers->gap_count);
    for (uint32_t i = 0; i < buffers->count; i++) {
        int64_t time = buffers->lower[i];
        for (; gap < buffers->gap_count && buffers->gaps[gap].buffer == i; gap++) {
            add_box(sweep, (snug_gap){i, time, buffers->gaps[gap].lower, 0, buffers->size[i]});
            add_box(sweep, buffers->gaps[gap]);
            time = buffers->gaps[gap].upper;
        }
        add_box(sweep, (snug_gap){i, time, buffers->upper[i], 0, buffers->size[i]});
    }
    return SNUG_OK;
}

static const struct occupied_box *box_at(const struct packing_sweep *sweep, uint32_t rank)
{
    return rank == SNUG_NONE ? NULL : &sweep->boxes.at[sweep->by_address[rank]];
}

static snug_status collision(const struct packing_sweep *sweep, const struct occupied_box *new,
                             const struct occupied_box *old, snug_error *err)
{
    uint64_t base = sweep->arenas ? sweep->arenas[new->buffer] * sweep->stride : 0;
    return FAULT(err, "at time %" PRId64 ", %s and %s both hold bytes [%" PRIu64 ", %" PRIu64 ")",
                 new->lower, snug_buffer_label(sweep->buffers, old->buffer).text,
                 snug_buffer_label(sweep->buffers, new->buffer).text,
                 MAX(new->low, old->low) - base, MIN(new->high, old->high) - base);
}

static snug_status insert_box(struct packing_sweep *sweep, const struct occupied_box *new,
                              snug_error *err)
{
    uint32_t group = group_of(sweep, new->buffer);
    const struct occupied_box *old = new;
    while ((old = box_at(sweep, snug_rank_set_above(&sweep->live, old->rank))) &&
           old->low < new->high) {
        if (group_of(sweep, old->buffer) != group)
            return collision(sweep, new, old, err);
        /* If it covers the rest of the new box, its own check has covered what lies there. */
        if (old->high >= new->high)
            break;
    }
    /* A lower box that reaches the new one also overlaps the boxes between them, so it must be in
     * their group. Only the group of the nearest box below needs checking. */
    old = box_at(sweep, snug_rank_set_below(&sweep->live, new->rank));
    uint32_t below = old ? group_of(sweep, old->buffer) : group;
    while (old && below != group && group_of(sweep, old->buffer) == below) {
        if (old->high > new->low)
            return collision(sweep, new, old, err);
        old = sweep->parent ? box_at(sweep, snug_rank_set_below(&sweep->live, old->rank)) : NULL;
    }
    snug_rank_set_add(&sweep->live, new->rank);
    return SNUG_OK;
}

static snug_status run_sweep(struct packing_sweep *sweep, snug_error *err)
{
    struct occupied_box *boxes = sweep->boxes.at;
    size_t count = sweep->boxes.count;
    uint32_t *births, *deaths;
    uint64_t *key;
    NEW(sweep->pool, key, count);
    for (size_t i = 0; i < count; i++)
        key[i] = boxes[i].low;
    TRY(snug_sorted_ids(sweep->pool, count, key, &sweep->by_address));
    for (uint32_t i = 0; i < count; i++) {
        boxes[sweep->by_address[i]].rank = i;
        key[i] = ordered_key(boxes[i].lower);
    }
    TRY(snug_sorted_ids(sweep->pool, count, key, &births));
    for (size_t i = 0; i < count; i++)
        key[i] = ordered_key(boxes[i].upper);
    TRY(snug_sorted_ids(sweep->pool, count, key, &deaths));
    TRY(snug_rank_set_init(sweep->pool, &sweep->live, count));
    for (size_t born = 0, dead = 0; born < count; born++) {
        while (boxes[deaths[dead]].upper <= boxes[births[born]].lower)
            snug_rank_set_remove(&sweep->live, boxes[deaths[dead++]].rank);
        TRY(insert_box(sweep, &boxes[births[born]], err));
    }
    return SNUG_OK;
}

static snug_status sweep_all(struct packing_sweep *sweep, snug_error *err)
{
    if (sweep->buffers->tie_count)
        TRY(join_ties(sweep, err));
    TRY(list_boxes(sweep));
    return run_sweep(sweep, err);
}

/* Lays the arenas end to end in one address space, and checks that. */
static snug_status verify_arenas(struct packing_sweep *sweep, const uint32_t *arenas,
                                 const snug_options *options, snug_error *err)
{
    const snug_buffers *buffers = sweep->buffers;
    uint64_t *addresses, stride = 1;
    TRY(check_offsets(buffers, sweep->offsets, options->alignment, err));
    if (!arenas)
        return sweep_all(sweep, err);
    for (size_t i = 0; i < buffers->count; i++) {
        uint64_t top = sweep->offsets[i] + buffers->size[i];
        if ((options->max_arena && top > options->max_arena) ||
            (arenas[i] && pin_of(buffers, i) != SNUG_UNSET))
            return FAULT(err,
                         "%s ends past the limit of its arena, or is pinned in the first and lies "
                         "in another",
                         snug_buffer_label(buffers, i).text);
        stride = MAX(stride, top);
    }
    FOR_EACH_OF (const snug_tie, tie, buffers->ties, buffers->tie_count)
        if (arenas[tie->buffer] != arenas[tie->anchor])
            return FAULT(err, "%s is not in the arena of the buffer to which it is tied",
                         snug_buffer_label(buffers, tie->buffer).text);
    NEW(sweep->pool, addresses, buffers->count);
    for (size_t i = 0; i < buffers->count; i++)
        if ((addresses[i] = saturating_add(saturating_mul(arenas[i], stride), sweep->offsets[i])) >
            2 * MAX_BYTES)
            return FAULT(err, "the arenas pass 2^63 bytes together");
    sweep->offsets = addresses, sweep->arenas = arenas, sweep->stride = stride;
    return sweep_all(sweep, err);
}

snug_status snug_verify_packing(const snug_buffers *buffers, const uint64_t *offsets,
                                const uint32_t *arenas, const snug_options *options,
                                snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    struct packing_sweep sweep = {.pool = &pool, .buffers = buffers, .offsets = offsets};
    snug_status status = verify_arenas(&sweep, arenas, options, err);
    snug_pool_free(&pool);
    return status;
}
