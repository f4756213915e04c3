/* Assigns one buffer. Between two uses it stays in fast memory, or is evicted and prefetched. */
#include "schedule/tier/tuning.h"
#include "schedule/tier/xla/assigner.h"

static snug_stretch stretch_of(const struct assigner *assigner, const struct tier_value *value,
                               uint32_t since, uint32_t use)
{
    const struct timeline_node *node = &assigner->timeline->nodes.at[use];
    double rate = copy_rate(assigner->timeline, slow_tier(value), assigner->fast);
    double traffic = assigner->traffic[use];
    return (snug_stretch){
        value->tensor,
        since,
        use,
        (double)value->bytes /
            (rate > 0 ? rate : assigner->timeline->target->spec.copy_bytes_per_second),
        seconds_with(node, traffic) - seconds_with(node, traffic - traffic_saved(assigner, value)),
        assigner->elapsed};
}

/* The state of a walk through one value's uses. */
struct xla_walk {
    uint32_t id;
    uint32_t slot;   /* Its present allocation in fast memory, or SNUG_NONE. */
    bool is_new;     /* It may still be produced there. */
    uint64_t offset; /* The offset that a view must have, or SNUG_UNSET. */
    uint32_t since, last;
};

/* Keeps the edits made since the value was taken out, if they break no limit. */
static snug_status try_edit(struct assigner *assigner, uint32_t id, bool *is_kept)
{
    struct tier_search search = {.layout = assigner->layout, .is_valid = true};
    TRY(snug_finish_edit(&search, id));
    TRY(snug_make_room(&search, 0));
    *is_kept = search.is_valid;
    return snug_end_change(&search);
}

static snug_status find_chunk(struct assigner *assigner, uint32_t id, struct span positions,
                              uint64_t preferred, uint64_t *offset)
{
    struct allocation wanted = {id, assigner->fast, .lower = positions.first,
                                .upper = positions.last + 1};
    return snug_best_fit(assigner->layout, &wanted, preferred, offset);
}

/* The chunk must be free until the last use, though it is taken only until this one. */
static snug_status try_staying(struct assigner *assigner, struct xla_walk *walk, uint32_t use,
                               bool *stays)
{
    struct layout *layout = assigner->layout;
    struct allocation *route = allocations_of(layout, walk->id);
    uint64_t wanted = walk->is_new ? walk->offset : route[walk->slot].offset, offset;
    uint32_t first = walk->since + (wanted != SNUG_UNSET);
    TRY(find_chunk(assigner, walk->id, (struct span){first, MAX(walk->last, first)}, wanted,
                   &offset));
    *stays = offset != SNUG_UNSET && (wanted == SNUG_UNSET || offset == wanted);
    if (!*stays)
        return SNUG_OK;
    if (walk->is_new) {
        route[BIRTH].tier = assigner->fast;
        route[BIRTH].offset = offset;
        walk->slot = BIRTH;
    }
    if (use != SNUG_NONE)
        layout->slot_of[use] = walk->slot;
    return SNUG_OK;
}

static bool engine_is_free(const struct assigner *assigner, struct span gaps)
{
    const struct layout *layout = assigner->layout;
    assigner->layout->ticks += (gaps.last - gaps.first) / GAPS_PER_TICK;
    uint32_t overlapping = layout->gaps[gaps.first].in_flight;
    for (uint32_t g = gaps.first + 1; g < gaps.last; g++)
        overlapping = MAX(overlapping, layout->gaps[g].in_flight + !!layout->gaps[g].sync_copies);
    return overlapping < assigner->timeline->target->spec.max_copies &&
           assigner->timeline->positions[gaps.last].first_gap <= gaps.first;
}

/* Spreads the copy over the allocation's whole live range, or else makes it in a single gap. */
static bool try_evicting(struct assigner *assigner, const struct xla_walk *walk)
{
    uint32_t first = snug_first_gap(assigner->layout, walk->id), last = MAX(walk->since, first);
    struct span gaps = {first, last};
    for (uint32_t g = first; !engine_is_free(assigner, gaps); g++) {
        if (g > last)
            return false;
        gaps = (struct span){g, g};
    }
    struct allocation *backing =
        allocations_of(assigner->layout, walk->id) + snug_home_slot(assigner->layout, walk->id);
    backing->start = gaps.first;
    backing->ready = gaps.last;
    return true;
}

static snug_status try_prefetching(struct assigner *assigner, struct xla_walk *walk, uint32_t use,
                                   const snug_stretch *stretch)
{
    struct layout *layout = assigner->layout;
    uint32_t start;
    for (uint32_t attempt = 0;
         attempt < assigner->timeline->nodes.count &&
         (start = snug_xla_pick_start(&assigner->tiering, stretch, attempt)) != SNUG_NONE;
         attempt++) {
        struct span gaps = {start + 1, stretch->use};
        uint64_t offset = SNUG_UNSET;
        if (start >= stretch->since && start < stretch->use && engine_is_free(assigner, gaps))
            TRY(find_chunk(assigner, walk->id, (struct span){start, stretch->use}, SNUG_UNSET,
                           &offset));
        if (offset != SNUG_UNSET) {
            walk->slot = snug_add_fetch(layout, walk->id, assigner->fast, gaps);
            layout->slot_of[use] = walk->slot;
            allocations_of(layout, walk->id)[walk->slot].offset = offset;
            break;
        }
    }
    return SNUG_OK;
}

/* Clears `is_possible` if the value must be evicted and cannot be. */
static snug_status assign_use(struct assigner *assigner, struct xla_walk *walk, uint32_t u,
                              bool *is_possible)
{
    struct layout *layout = assigner->layout;
    const struct tier_value *value = &assigner->timeline->values.at[walk->id];
    const struct use *use = &assigner->timeline->uses.at[u];
    snug_stretch stretch = stretch_of(assigner, value, walk->since, use->node);
    bool is_pinned =
        use->tier != SNUG_NONE || (use->is_bound && !walk->is_new && walk->slot != BIRTH);
    bool stays = false;
    if (!is_pinned && (walk->is_new || walk->slot != SNUG_NONE) &&
        snug_xla_may_stay(&assigner->tiering, &stretch))
        TRY(try_staying(assigner, walk, u, &stays));
    if (!stays && walk->is_new && walk->offset != SNUG_UNSET) {
        allocations_of(layout, walk->id)->tier = assigner->fast;
        allocations_of(layout, walk->id)->offset = walk->offset;
        walk->slot = BIRTH;
    }
    if (!stays && walk->slot == BIRTH)
        *is_possible = !use->is_bound && try_evicting(assigner, walk);
    if (!stays) {
        walk->slot = SNUG_NONE;
        layout->slot_of[u] = source_slot(allocations_of(layout, walk->id), FIRST_FETCH);
    }
    if (!stays && !is_pinned && !use->is_bound && !takes_no_time(assigner, use->node))
        TRY(try_prefetching(assigner, walk, u, &stretch));
    walk->is_new = false;
    walk->since = use->node;
    return SNUG_OK;
}

/* Whether the target's rules have already decided where it lies. */
static bool has_demands(const struct layout *layout, uint32_t id)
{
    return has_copies(layout, id) ||
           allocations_of(layout, id)->tier != slow_tier(&layout->timeline->values.at[id]);
}

/* `walk->offset` comes in as this value's offset, if it is a view, and leaves as its own view's. */
static snug_status assign_value(struct assigner *assigner, struct xla_walk *walk)
{
    struct layout *layout = assigner->layout;
    const struct tier_value *value = &assigner->timeline->values.at[walk->id];
    bool is_possible = is_allowed_in(value, assigner->fast) && !has_demands(layout, walk->id);
    walk->is_new &= value->born_in == SNUG_NONE && value->bundle == SNUG_NONE;
    walk->slot = SNUG_NONE;
    walk->since = value->producer;
    TRY(snug_take_out(layout, walk->id));
    if (is_possible && walk->is_new && value->first_use == value->end_use)
        TRY(try_staying(assigner, walk, SNUG_NONE, &is_possible));
    for (uint32_t u = value->first_use; u < value->end_use && is_possible; u++)
        TRY(assign_use(assigner, walk, u, &is_possible));
    TRY(is_possible ? try_edit(assigner, walk->id, &is_possible) : snug_undo_change(layout));
    walk->is_new = is_possible && walk->slot != SNUG_NONE && value->first_use < value->end_use;
    walk->offset =
        walk->is_new ? allocation_of_use(layout, value->end_use - 1)->offset : SNUG_UNSET;
    return SNUG_OK;
}

/* Aliased buffers are in fast memory for their whole live range, or not at all. */
static snug_status assign_bundle(struct assigner *assigner, uint32_t id)
{
    const struct tier_value *bundle = &assigner->timeline->values.at[id];
    snug_stretch stretch = stretch_of(assigner, bundle, bundle->lower, bundle->upper - 1);
    struct tier_search search = {.layout = assigner->layout, .is_valid = true};
    if (bundle->born_in == SNUG_NONE && is_allowed_in(bundle, assigner->fast) &&
        snug_xla_may_stay(&assigner->tiering, &stretch)) {
        TRY(snug_move_birth(&search, id, assigner->fast));
        TRY(snug_make_room(&search, 0));
        TRY(snug_end_change(&search));
    }
    for (size_t i = 0; i < bundle->members.count; i++)
        TRY(assign_value(assigner, &(struct xla_walk){bundle->members.at[i], .offset = SNUG_UNSET,
                                                      .last = bundle->upper - 1}));
    return SNUG_OK;
}

snug_status snug_xla_assign(struct assigner *assigner, uint32_t value)
{
    struct xla_walk walk = {value, .is_new = true, .offset = SNUG_UNSET,
                            .last = assigner->intervals[value].last};
    if (assigner->timeline->values.at[value].members.count)
        return assign_bundle(assigner, value);
    for (; walk.id != SNUG_NONE; walk.id = assigner->view_of[walk.id])
        TRY(assign_value(assigner, &walk));
    return SNUG_OK;
}
