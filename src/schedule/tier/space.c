/* Which bytes of each memory are taken when. */
#include "schedule/tier/layout.h"

void snug_add_load(struct layout *layout, uint32_t tier, struct span positions, uint64_t bytes)
{
    uint64_t *load = layout->loads[tier], capacity = layout->timeline->capacities[tier];
    if (!load)
        return;
    layout->ticks += (positions.last - positions.first) / (tier == HOME ? 2 : 8);
    if (tier != HOME) {
        for (size_t p = positions.first; p <= positions.last; p++)
            load[p] += bytes;
        return;
    }
    /* In mid-change, a saving can outlast its stays and take a load below zero. */
    for (size_t p = positions.first; p <= positions.last; p++) {
        int64_t before = (int64_t)(load[p] - capacity), after = (int64_t)((uint64_t)before + bytes);
        layout->excess += (double)(MAX(after, 0) - MAX(before, 0));
        load[p] += bytes;
    }
}

snug_status snug_occupy(struct layout *layout, uint32_t id)
{
    const struct stay *stay = &layout->stays[id];
    if (!stay->room)
        return SNUG_OK;
    snug_add_load(layout, stay->tier, (struct span){stay->lower, stay->upper - 1}, stay->room);
    for (uint32_t b = stay->lower / BUCKET; stay->tier != HOME && b * BUCKET < stay->upper; b++)
        PUSH(layout->pool, layout->buckets[stay->tier][b], id);
    return SNUG_OK;
}

void snug_vacate(struct layout *layout, uint32_t id)
{
    const struct stay *stay = &layout->stays[id];
    if (!stay->room)
        return;
    snug_add_load(layout, stay->tier, (struct span){stay->lower, stay->upper - 1}, -stay->room);
    for (uint32_t b = stay->lower / BUCKET; stay->tier != HOME && b * BUCKET < stay->upper; b++) {
        id_vec *bucket = &layout->buckets[stay->tier][b];
        size_t at = bucket->count - 1;
        while (bucket->at[at] != id)
            at--;
        layout->ticks += 1 + (bucket->count - at) / 8;
        bucket->at[at] = bucket->at[--bucket->count];
    }
}

snug_status snug_find_stays(struct layout *layout, uint32_t tier, uint32_t lower, uint32_t upper)
{
    layout->found.count = 0;
    for (uint32_t b = lower / BUCKET; b * BUCKET < upper; b++) {
        const id_vec *bucket = &layout->buckets[tier][b];
        layout->ticks += 1 + bucket->count / 2;
        for (size_t i = 0; i < bucket->count; i++) {
            const struct stay *stay = &layout->stays[bucket->at[i]];
            if (stay->lower < upper && lower < stay->upper && MAX(stay->lower, lower) / BUCKET == b)
                PUSH(layout->pool, layout->found, bucket->at[i]);
        }
    }
    return SNUG_OK;
}

static uint64_t bytes_of(const struct layout *layout, const struct stay *stay)
{
    return layout->timeline->values.at[stay->value].bytes;
}

/* Whether `output` is born on `input`, were their offsets the same. */
static bool may_inherit(const struct layout *layout, const struct stay *output,
                        const struct stay *input)
{
    if (output->lower + 1 != input->upper || is_copied(layout, output))
        return false;
    const struct timeline *timeline = layout->timeline;
    const struct task *task = &timeline->tasks.at[timeline->values.at[output->value].producer];
    for (uint32_t h = task->first_handover; h < task->end_handover; h++) {
        const struct handover *handover = &timeline->handovers.at[h];
        if (handover->value == output->value && stay_of_use(layout, handover->use) == input &&
            snug_can_hand_over(layout, handover))
            return true;
    }
    return false;
}

static bool are_neighbours(const struct layout *layout, const struct stay *a, const struct stay *b)
{
    return may_inherit(layout, a, b) || may_inherit(layout, b, a);
}

static bool collides(const struct layout *layout, const struct stay *stay, uint64_t offset,
                     const struct stay *other)
{
    return other != stay && other->offset != SNUG_UNSET &&
           offset < other->offset + bytes_of(layout, other) &&
           other->offset < offset + bytes_of(layout, stay) &&
           !(offset == other->offset && are_neighbours(layout, stay, other));
}

snug_status snug_find_collisions(struct layout *layout, const struct stay *stay)
{
    size_t kept = 0;
    TRY(snug_find_stays(layout, stay->tier, stay->lower, stay->upper));
    for (size_t i = 0; i < layout->found.count; i++)
        if (collides(layout, stay, stay->offset, &layout->stays[layout->found.at[i]]))
            layout->found.at[kept++] = layout->found.at[i];
    layout->found.count = kept;
    return SNUG_OK;
}

/* Among the stays that were found. */
static bool is_free_at(struct layout *layout, const struct stay *stay, uint64_t offset)
{
    const struct timeline *timeline = layout->timeline;
    if (offset == SNUG_UNSET ||
        offset + bytes_of(layout, stay) > timeline->capacities[stay->tier] ||
        offset % unit_in(timeline, &timeline->values.at[stay->value], stay->tier))
        return false;
    layout->ticks += layout->found.count / 2;
    for (size_t i = 0; i < layout->found.count; i++)
        if (collides(layout, stay, offset, &layout->stays[layout->found.at[i]]))
            return false;
    return true;
}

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
            for (;
                 at >= stride && layout->stays[ids[at - stride]].offset > layout->stays[id].offset;
                 at -= stride)
                ids[at] = ids[at - stride];
            ids[at] = id;
            layout->ticks += 1 + (i - at) / stride;
        }
    }
}

static uint64_t smallest_hole(struct layout *layout, const struct stay *stay)
{
    const struct timeline *timeline = layout->timeline;
    uint64_t unit = unit_in(timeline, &timeline->values.at[stay->value], stay->tier);
    uint64_t floor = 0, best = SNUG_UNSET, least = UINT64_MAX, bytes = bytes_of(layout, stay);
    sort_by_offset(layout);
    for (size_t i = 0; i < layout->found.count; i++) {
        const struct stay *other = &layout->stays[layout->found.at[i]];
        if (other == stay || other->offset == SNUG_UNSET)
            continue;
        if (floor + bytes <= other->offset && other->offset - floor < least) {
            least = other->offset - floor;
            best = floor;
        }
        floor = MAX(floor, round_up(other->offset + bytes_of(layout, other), unit));
    }
    return best == SNUG_UNSET && floor + bytes <= timeline->capacities[stay->tier] ? floor : best;
}

snug_status snug_best_fit(struct layout *layout, const struct stay *stay, uint64_t preferred,
                          uint64_t *offset)
{
    TRY(snug_find_stays(layout, stay->tier, stay->lower, stay->upper));
    *offset = is_free_at(layout, stay, preferred) ? preferred : smallest_hole(layout, stay);
    return SNUG_OK;
}

snug_status snug_place_stay(struct layout *layout, struct stay *stay)
{
    TRY(snug_find_stays(layout, stay->tier, stay->lower, stay->upper));
    if (is_free_at(layout, stay, stay->offset))
        return SNUG_OK;
    for (size_t i = 0; i < layout->found.count; i++) {
        const struct stay *other = &layout->stays[layout->found.at[i]];
        if (are_neighbours(layout, stay, other) && is_free_at(layout, stay, other->offset)) {
            stay->offset = other->offset;
            return SNUG_OK;
        }
    }
    stay->offset = smallest_hole(layout, stay);
    return SNUG_OK;
}
