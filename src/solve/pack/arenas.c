#include "solve/pack/arenas.h"

#include "base/buffers.h"
#include "base/options.h"
#include "solve/pack/problem.h"

struct fenced {
    struct pool *pool;
    const snug_buffers *given;
    snug_options options;
    struct arena_split *split;
    uint64_t room, stride;
    int64_t first, end; /* Times. */
    uint64_t *offsets;
};

static snug_status require_room(const struct fenced *it, const struct problem *problem,
                                uint64_t *widest, snug_error *err)
{
    const snug_buffers *given = it->given;
    uint64_t limit = it->options.max_arena, base = it->split->base;
    for (size_t i = 0; i < given->count; i++) {
        const struct item *item = &problem->items[problem->item_of ? problem->item_of[i] : i];
        if (item->pin != SNUG_UNSET && item->pin + item->size > base + limit)
            return BAD_INPUT(err, "%s is pinned past the end of the first arena",
                             snug_buffer_label(given, i).text);
        if (item->pin == SNUG_UNSET && item->size > limit)
            return BAD_INPUT(err, "%s%s needs %" PRIu64 " bytes, and an arena may have %" PRIu64,
                             snug_buffer_label(given, i).text,
                             item->size > given->size[i] ? ", with those that it is tied to," : "",
                             item->size, limit);
        *widest = MAX(*widest, item->pin == SNUG_UNSET ? item->size : 0);
    }
    return SNUG_OK;
}

/* The fences keep to the unit of the sizes, which the search counts in. A fence is too wide for
 * tied buffers to lie on both sides of it. */
static snug_status measure(struct fenced *it, const struct problem *problem, snug_error *err)
{
    const snug_buffers *given = it->given;
    uint64_t unit = 0, alignment = it->options.alignment, widest = 0;
    TRY(require_room(it, problem, &widest, err));
    it->first = INT64_MAX, it->end = INT64_MIN;
    for (size_t i = 0; i < given->count; i++) {
        unit = gcd(unit, given->size[i]);
        alignment = MIN(lcm(alignment, alignment_of(given, i)), MAX_ALIGNMENT + 1);
        it->first = MIN(it->first, given->lower[i]), it->end = MAX(it->end, given->upper[i]);
    }
    if (!unit || unit > MAX_ALIGNMENT || given->tie_count || given->pinned || alignment > 1)
        unit = MAX(gcd(unit, it->options.max_arena), 1);
    it->room = MAX(it->options.max_arena / unit * unit, 1);
    it->stride = round_up(it->room + MAX(given->tie_count ? widest : 0, 1),
                          unit <= MAX_ALIGNMENT ? lcm(unit, alignment) : alignment);
    return alignment <= MAX_ALIGNMENT
               ? SNUG_OK
               : BAD_INPUT(err, "the alignments have no common multiple below 2^30");
}

static snug_status solve_with(struct fenced *it, uint64_t fences, struct deadline *deadline,
                              uint64_t *height, snug_error *err)
{
    const snug_buffers *given = it->given;
    snug_buffers all = *given;
    snug_options options = it->options;
    snug_packing packing = SNUG_PACKING_INIT;
    int64_t *lower, *upper;
    uint64_t *size, *alignment, *pinned;
    if (fences >= MAX_ARENAS || it->stride > MAX_BYTES / 2 / MAX(fences, 1))
        return BAD_INPUT(err, "it would take more than %d arenas, or 2^61 bytes", MAX_ARENAS);
    all.count += (size_t)fences;
    NEW(it->pool, lower, all.count);
    NEW(it->pool, upper, all.count);
    NEW(it->pool, size, all.count);
    NEW(it->pool, alignment, all.count);
    NEW(it->pool, pinned, all.count);
    NEW(it->pool, it->offsets, all.count);
    for (size_t i = 0; i < all.count; i++) {
        bool is_fence = i >= given->count;
        lower[i] = is_fence ? it->first : given->lower[i];
        upper[i] = is_fence ? it->end : given->upper[i];
        size[i] = is_fence ? it->stride - it->room : given->size[i];
        alignment[i] = is_fence ? 1 : lcm(alignment_of(given, i), options.alignment);
        pinned[i] = is_fence ? it->split->base + (i - given->count) * it->stride + it->room
                             : pin_of(given, i);
    }
    all.lower = lower, all.upper = upper, all.size = size, all.alignment = alignment,
    all.pinned = pinned;
    all.hint = NULL, all.names = NULL;
    /* The first fit must also fit the last arena. */
    if (options.capacity != SNUG_UNSET)
        options.capacity =
            MIN(snug_usable_capacity(&options), it->split->base + (fences + 1) * it->room) +
            fences * (it->stride - it->room);
    options.alignment = 1, options.reserve = SNUG_UNSET;
    TRY(it->split->solve(&all, &options, deadline, it->offsets, &packing, err));
    *height = packing.size - MIN(it->split->base, packing.size);
    return SNUG_OK;
}

/* An arena that stays empty is left out. */
static snug_status hand_out(const struct fenced *it, uint64_t fences, snug_packing *packing)
{
    struct arena_split *split = it->split;
    uint64_t *tops;
    uint32_t *numbers;
    NEW(it->pool, tops, (size_t)fences + 1);
    NEW(it->pool, numbers, (size_t)fences + 1);
    NEW(it->pool, split->arena_of, it->given->count);
    for (size_t i = 0; i < it->given->count; i++) {
        uint64_t above = it->offsets[i] - MIN(split->base, it->offsets[i]);
        uint64_t arena = split->arena_of[i] = (uint32_t)MIN(above / it->stride, fences);
        split->offsets[i] = it->offsets[i] - arena * it->stride;
        if (it->offsets[i] >= split->base)
            tops[arena] = MAX(tops[arena], split->offsets[i] - split->base + it->given->size[i]);
    }
    packing->size = split->base;
    for (size_t arena = 0; arena <= fences; arena++) {
        numbers[arena] = arena && !tops[arena] ? 0 : (uint32_t)split->sizes.count;
        if (!arena || tops[arena])
            PUSH(it->pool, split->sizes, tops[arena]);
        packing->size += tops[arena];
    }
    for (size_t i = 0; i < it->given->count; i++)
        split->arena_of[i] = numbers[split->arena_of[i]];
    return SNUG_OK;
}

snug_status snug_solve_in_arenas(struct pool *pool, const snug_buffers *buffers,
                                 const snug_options *options, struct deadline *deadline,
                                 struct arena_split *split, snug_packing *packing, snug_error *err)
{
    struct fenced it = {pool, buffers, *options, split, .offsets = NULL};
    struct problem problem;
    if (!options->max_arena)
        return split->solve(buffers, options, deadline, split->offsets, packing, err);
    TRY(snug_build_problem(pool, buffers, options->alignment, &problem, err));
    TRY(measure(&it, &problem, err));
    uint64_t load = problem.peak - MIN(split->base, problem.peak), height = 0;
    uint64_t fences = (MAX(load, 1) - 1) / it.room;
    for (;; fences += (height - fences * it.stride - 1) / it.room) {
        TRY(solve_with(&it, fences, deadline, &height, err));
        if (height <= fences * it.stride + it.room)
            break;
    }
    TRY(hand_out(&it, fences, packing));
    packing->lower_bound = MIN(problem.peak, packing->size);
    packing->peak = problem.peak, packing->peak_time = problem.peak_time;
    return SNUG_OK;
}
