/* Tracks each memory's live bytes and occupied ranges, and finds free offsets. */
#include "schedule/tier/layout.h"
#include "schedule/tier/tuning.h"

void snug_add_load(struct layout *layout, uint32_t tier, struct span positions, uint64_t bytes)
{
    uint64_t *load = layout->loads[tier], capacity = layout->timeline->capacities[tier];
    if (!load)
        return;
    layout->ticks +=
        (positions.last - positions.first) / (tier == HOME ? HOME_LOADS_PER_TICK : LOADS_PER_TICK);
    if (tier != HOME) {
        for (size_t p = positions.first; p <= positions.last; p++)
            load[p] += bytes;
        return;
    }
    /* During a change, an in-place saving can outlast its allocations and make a load negative. */
    for (size_t p = positions.first; p <= positions.last; p++) {
        int64_t before = (int64_t)(load[p] - capacity), after = (int64_t)((uint64_t)before + bytes);
        layout->excess += (double)(MAX(after, 0) - MAX(before, 0));
        load[p] += bytes;
    }
}

snug_status snug_occupy(struct layout *layout, uint32_t id)
{
    const struct allocation *allocation = &layout->allocations[id];
    if (!allocation->footprint)
        return SNUG_OK;
    snug_add_load(layout, allocation->tier, (struct span){allocation->lower, allocation->upper - 1},
                  allocation->footprint);
    for (uint32_t b = allocation->lower / BUCKET_POSITIONS;
         allocation->tier != HOME && b * BUCKET_POSITIONS < allocation->upper; b++)
        PUSH(layout->pool, layout->buckets[allocation->tier][b], id);
    return SNUG_OK;
}

void snug_vacate(struct layout *layout, uint32_t id)
{
    const struct allocation *allocation = &layout->allocations[id];
    if (!allocation->footprint)
        return;
    snug_add_load(layout, allocation->tier, (struct span){allocation->lower, allocation->upper - 1},
                  -allocation->footprint);
    for (uint32_t b = allocation->lower / BUCKET_POSITIONS;
         allocation->tier != HOME && b * BUCKET_POSITIONS < allocation->upper; b++) {
        id_vec *bucket = &layout->buckets[allocation->tier][b];
        size_t at = bucket->count - 1;
        while (bucket->at[at] != id)
            at--;
        layout->ticks += 1 + (bucket->count - at) / IDS_PER_TICK;
        bucket->at[at] = bucket->at[--bucket->count];
    }
}

snug_status snug_find_allocations(struct layout *layout, uint32_t tier, uint32_t lower,
                                  uint32_t upper)
{
    layout->found.count = 0;
    for (uint32_t b = lower / BUCKET_POSITIONS; b * BUCKET_POSITIONS < upper; b++) {
        const id_vec *bucket = &layout->buckets[tier][b];
        layout->ticks += 1 + bucket->count / ALLOCATIONS_PER_TICK;
        for (size_t i = 0; i < bucket->count; i++) {
            const struct allocation *allocation = &layout->allocations[bucket->at[i]];
            if (allocation->lower < upper && lower < allocation->upper &&
                MAX(allocation->lower, lower) / BUCKET_POSITIONS == b)
                PUSH(layout->pool, layout->found, bucket->at[i]);
        }
    }
    return SNUG_OK;
}

static uint64_t bytes_of(const struct layout *layout, const struct allocation *allocation)
{
    return layout->timeline->values.at[allocation->value].bytes;
}

/* Whether `output` could be computed in place on `input`, if their offsets were equal. */
static bool may_overwrite(const struct layout *layout, const struct allocation *output,
                          const struct allocation *input)
{
    if (output->lower + 1 != input->upper || is_copied(layout, output))
        return false;
    const struct timeline *timeline = layout->timeline;
    const struct timeline_node *node =
        &timeline->nodes.at[timeline->values.at[output->value].producer];
    for (uint32_t h = node->first_pair; h < node->end_pair; h++) {
        const struct inplace_pair *pair = &timeline->inplace_pairs.at[h];
        if (pair->value == output->value && allocation_of_use(layout, pair->use) == input &&
            snug_can_run_in_place(layout, pair))
            return true;
    }
    return false;
}

static bool may_share_offset(const struct layout *layout, const struct allocation *a,
                             const struct allocation *b)
{
    return may_overwrite(layout, a, b) || may_overwrite(layout, b, a);
}

static bool collides(const struct layout *layout, const struct allocation *allocation,
                     uint64_t offset, const struct allocation *other)
{
    return other != allocation && other->offset != SNUG_UNSET &&
           offset < other->offset + bytes_of(layout, other) &&
           other->offset < offset + bytes_of(layout, allocation) &&
           !(offset == other->offset && may_share_offset(layout, allocation, other));
}

snug_status snug_find_collisions(struct layout *layout, const struct allocation *allocation)
{
    size_t kept = 0;
    TRY(snug_find_allocations(layout, allocation->tier, allocation->lower, allocation->upper));
    for (size_t i = 0; i < layout->found.count; i++)
        if (collides(layout, allocation, allocation->offset,
                     &layout->allocations[layout->found.at[i]]))
            layout->found.at[kept++] = layout->found.at[i];
    layout->found.count = kept;
    return SNUG_OK;
}

/* It looks only at the allocations in `found`. */
static bool is_free_at(struct layout *layout, const struct allocation *allocation, uint64_t offset)
{
    const struct timeline *timeline = layout->timeline;
    if (offset == SNUG_UNSET ||
        offset + bytes_of(layout, allocation) > timeline->capacities[allocation->tier] ||
        offset % unit_in(timeline, &timeline->values.at[allocation->value], allocation->tier))
        return false;
    layout->ticks += layout->found.count / ALLOCATIONS_PER_TICK;
    for (size_t i = 0; i < layout->found.count; i++)
        if (collides(layout, allocation, offset, &layout->allocations[layout->found.at[i]]))
            return false;
    return true;
}

/* A Shell sort of `found`, which charges ticks for its work. */
static void sort_by_offset(struct layout *layout)
{
    uint32_t *ids = layout->found.at;
    size_t stride = 1;
    while (stride < layout->found.count / 3)
        stride = 3 * stride + 1;
    for (; stride; stride /= 3) {
        for (size_t i = stride; i < layout->found.count; i++) {
            uint32_t id = ids[i];
            size_t at = i;
            for (; at >= stride &&
                   layout->allocations[ids[at - stride]].offset > layout->allocations[id].offset;
                 at -= stride)
                ids[at] = ids[at - stride];
            ids[at] = id;
            layout->ticks += 1 + (i - at) / stride;
        }
    }
}

static uint64_t smallest_hole(struct layout *layout, const struct allocation *allocation)
{
    const struct timeline *timeline = layout->timeline;
    uint64_t unit = unit_in(timeline, &timeline->values.at[allocation->value], allocation->tier);
    uint64_t floor = 0, best = SNUG_UNSET, least = UINT64_MAX, bytes = bytes_of(layout, allocation);
    sort_by_offset(layout);
    for (size_t i = 0; i < layout->found.count; i++) {
        const struct allocation *other = &layout->allocations[layout->found.at[i]];
        if (other == allocation || other->offset == SNUG_UNSET)
            continue;
        if (floor + bytes <= other->offset && other->offset - floor < least) {
            least = other->offset - floor;
            best = floor;
        }
        floor = MAX(floor, round_up(other->offset + bytes_of(layout, other), unit));
    }
    return best == SNUG_UNSET && floor + bytes <= timeline->capacities[allocation->tier] ? floor
                                                                                         : best;
}

snug_status snug_best_fit(struct layout *layout, const struct allocation *allocation,
                          uint64_t preferred, uint64_t *offset)
{
    TRY(snug_find_allocations(layout, allocation->tier, allocation->lower, allocation->upper));
    *offset =
        is_free_at(layout, allocation, preferred) ? preferred : smallest_hole(layout, allocation);
    return SNUG_OK;
}

snug_status snug_place_allocation(struct layout *layout, struct allocation *allocation)
{
    TRY(snug_find_allocations(layout, allocation->tier, allocation->lower, allocation->upper));
    if (is_free_at(layout, allocation, allocation->offset))
        return SNUG_OK;
    for (size_t i = 0; i < layout->found.count; i++) {
        const struct allocation *other = &layout->allocations[layout->found.at[i]];
        if (may_share_offset(layout, allocation, other) &&
            is_free_at(layout, allocation, other->offset)) {
            allocation->offset = other->offset;
            return SNUG_OK;
        }
    }
    allocation->offset = smallest_hole(layout, allocation);
    return SNUG_OK;
}
