#include "schedule/alias/groups.h"

#include "base/arith.h"
#include "schedule/alias/tuning.h"

static uint64_t unit_of(const struct groups *groups, uint32_t buffer)
{
    return lcm(groups->graph->tensors.at[groups->plan->buffers.at[buffer].tensor].alignment,
               groups->alignment);
}

static void mark_inputs_and_outputs(struct groups *groups)
{
    const snug_block *main = &groups->plan->blocks.at[0];
    for (size_t i = 0; i < main->inputs.count + main->outputs.count; i++) {
        bool is_input = i < main->inputs.count;
        uint32_t id = is_input ? main->inputs.at[i] : main->outputs.at[i - main->inputs.count];
        if (id == SNUG_NONE)
            continue;
        groups->members[id].promise = is_input ? &groups->graph->promises[i] : NULL;
        groups->members[id].first_io = id;
        groups->members[id].next_io = SNUG_NONE;
    }
}

snug_status snug_groups_create(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                               uint64_t alignment, struct groups *groups)
{
    *groups = (struct groups){
        .graph = graph, .plan = plan, .alignment = alignment, .budget = INITIAL_BUDGET};
    NEW(pool, groups->members, plan->buffers.count);
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        groups->members[i] =
            (struct member){.group = i,
                            .next = SNUG_NONE,
                            .latest_end = buffer->upper,
                            .run_length = 1,
                            .past_run = SNUG_NONE,
                            .run_high = (int64_t)buffer->size,
                            .first_io = SNUG_NONE,
                            .first = i,
                            .count = 1,
                            .high = (int64_t)buffer->size,
                            .anchor = i,
                            .is_fixed = graph->tensors.at[buffer->tensor].pinned != SNUG_UNSET};
    }
    if (graph->promises)
        mark_inputs_and_outputs(groups);
    return SNUG_OK;
}

/* The smaller group joins the larger, and `shift` is added to its places. */
struct merge {
    uint32_t small, large;
    int64_t shift;
};

static struct merge merge_for(const struct groups *groups, snug_tie tie)
{
    const struct member *buffer = &groups->members[tie.buffer],
                        *anchor = &groups->members[tie.anchor];
    int64_t shift =
        (int64_t)((uint64_t)anchor->place + (uint64_t)tie.distance - (uint64_t)buffer->place);
    if (groups->members[buffer->group].count <= groups->members[anchor->group].count)
        return (struct merge){buffer->group, anchor->group, shift};
    return (struct merge){anchor->group, buffer->group, (int64_t) - (uint64_t)shift};
}

static bool stays_aligned(const struct groups *groups, struct merge merge)
{
    uint32_t a = groups->members[merge.small].anchor, b = groups->members[merge.large].anchor;
    uint64_t finer = MIN(unit_of(groups, a), unit_of(groups, b)),
             coarser = MAX(unit_of(groups, a), unit_of(groups, b));
    return coarser % finer == 0 &&
           (groups->members[a].place + merge.shift - groups->members[b].place) % (int64_t)finer ==
               0;
}

static bool stays_within_extent(const struct groups *groups, struct merge merge)
{
    const struct member *small = &groups->members[merge.small],
                        *large = &groups->members[merge.large];
    int64_t extent =
        MAX(large->high, small->high + merge.shift) - MIN(large->low, small->low + merge.shift);
    return !groups->max_extent || (uint64_t)extent <= groups->max_extent;
}

/* A pinned group cannot move, so another may join it only inside a span that it owns. */
static bool suits_pins(const struct groups *groups, struct merge merge)
{
    const struct member *small = &groups->members[merge.small],
                        *large = &groups->members[merge.large];
    int64_t low = small->low + merge.shift, high = small->high + merge.shift;
    if (small->is_fixed == large->is_fixed)
        return !small->is_fixed;
    const struct member *fixed = small->is_fixed ? small : large,
                        *movable = small->is_fixed ? large : small;
    return fixed->owns_span && unit_of(groups, movable->anchor) <= unit_of(groups, fixed->anchor) &&
           (small->is_fixed ? low <= large->low && large->high <= high
                            : large->low <= low && high <= large->high);
}

static bool may_meet(const struct groups *groups, uint32_t input, uint32_t output)
{
    const struct input_promise *promise = groups->members[input].promise;
    for (size_t i = 0; promise && i < promise->may_meet.count; i++)
        if (promise->may_meet.at[i] == groups->plan->buffers.at[output].tensor)
            return true;
    return false;
}

static bool keeps_io_apart(struct groups *groups, struct merge merge)
{
    const struct member *members = groups->members;
    const snug_buffer *buffers = groups->plan->buffers.at;
    for (uint32_t a = members[merge.small].first_io; a != SNUG_NONE; a = members[a].next_io) {
        int64_t place = members[a].place + merge.shift;
        for (uint32_t b = members[merge.large].first_io; b != SNUG_NONE; b = members[b].next_io)
            if (place < members[b].place + (int64_t)buffers[b].size &&
                members[b].place < place + (int64_t)buffers[a].size && !may_meet(groups, a, b) &&
                !may_meet(groups, b, a)) {
                groups->kept_io_apart = true;
                return false;
            }
    }
    return true;
}

bool snug_groups_allow(struct groups *groups, snug_tie tie, may_overlap_fn *may_overlap,
                       void *context)
{
    const struct member *members = groups->members;
    const snug_buffer *buffers = groups->plan->buffers.at;
    struct merge merge = merge_for(groups, tie);
    groups->budget += BUDGET_PER_TIE;
    uint64_t least_budget = groups->budget - MIN(groups->budget, MAX_COMPARISONS);
    if (merge.small == merge.large || !suits_pins(groups, merge) || !stays_aligned(groups, merge) ||
        !stays_within_extent(groups, merge) || !keeps_io_apart(groups, merge))
        return false;
    for (uint32_t a = members[merge.small].first; a != SNUG_NONE; a = members[a].next) {
        int64_t place = members[a].place + merge.shift;
        int64_t top = place + (int64_t)buffers[a].size;
        for (uint32_t b = members[merge.large].first, next;
             b != SNUG_NONE && members[b].latest_end > buffers[a].lower; b = next) {
            bool is_near = place < members[b].run_high && members[b].run_low < top;
            bool meet =
                buffers[a].lower < buffers[b].upper && buffers[b].lower < buffers[a].upper &&
                place < members[b].place + (int64_t)buffers[b].size && members[b].place < top;
            if (meet && !may_overlap(context, a, b, place == members[b].place))
                return false;
            if (groups->budget <= least_budget) {
                groups->is_out_of_budget = true;
                return false;
            }
            groups->budget--;
            next = is_near ? members[b].next : members[b].past_run;
        }
    }
    return true;
}

/* Two runs of one length that follow the member become part of its own. */
static void start_run(const struct member *members, struct member *member, uint64_t size)
{
    const struct member *first = &members[member->next],
                        *second = first->past_run == SNUG_NONE ? NULL : &members[first->past_run];
    member->run_length = 1;
    member->past_run = member->next;
    member->run_low = member->place;
    member->run_high = member->place + (int64_t)size;
    if (!second || second->run_length != first->run_length)
        return;
    member->run_length += 2 * first->run_length;
    member->past_run = second->past_run;
    member->run_low = MIN(member->run_low, MIN(first->run_low, second->run_low));
    member->run_high = MAX(member->run_high, MAX(first->run_high, second->run_high));
}

void snug_groups_join(struct groups *groups, snug_tie tie)
{
    struct member *members = groups->members;
    struct merge merge = merge_for(groups, tie);
    struct member *small = &members[merge.small], *large = &members[merge.large];
    if (small == large)
        return;
    large->is_fixed |= small->is_fixed || !stays_aligned(groups, merge);
    large->owns_span |= small->owns_span;
    large->count += small->count;
    large->low = MIN(large->low, small->low + merge.shift);
    large->high = MAX(large->high, small->high + merge.shift);
    if (unit_of(groups, small->anchor) > unit_of(groups, large->anchor))
        large->anchor = small->anchor;
    for (uint32_t id = small->first_io, next; id != SNUG_NONE; id = next) {
        next = members[id].next_io;
        members[id].next_io = large->first_io;
        large->first_io = id;
    }
    for (uint32_t id = small->first, next; id != SNUG_NONE; id = next) {
        next = members[id].next;
        members[id].group = merge.large;
        members[id].place += merge.shift;
        members[id].latest_end =
            MAX(groups->plan->buffers.at[id].upper, members[large->first].latest_end);
        members[id].next = large->first;
        start_run(members, &members[id], groups->plan->buffers.at[id].size);
        large->first = id;
    }
}

/* The tensor of a buffer that is pinned in a fixed memory; else NULL. */
static const struct tensor *pinned_tensor(const struct groups *groups, uint32_t buffer)
{
    const snug_buffer *pinned = &groups->plan->buffers.at[buffer];
    const struct tensor *tensor = &groups->graph->tensors.at[pinned->tensor];
    return tensor->memory && tensor->pinned != SNUG_UNSET && !pinned->is_copy &&
                   !is_constant(groups->graph, pinned->tensor)
               ? tensor
               : NULL;
}

static snug_tie tie_of_pins(const struct groups *groups, uint32_t buffer, uint32_t anchor)
{
    return (snug_tie){
        buffer, anchor,
        (int64_t)(pinned_tensor(groups, buffer)->pinned - pinned_tensor(groups, anchor)->pinned)};
}

snug_status snug_groups_join_pins(struct pool *pool, struct groups *groups)
{
    size_t memories = groups->graph->memories.count + 1;
    bool *has_permanent;
    NEW(pool, groups->pins, memories);
    NEW(pool, has_permanent, memories);
    for (size_t m = 0; m < memories; m++)
        groups->pins[m].first = SNUG_NONE;
    for (uint32_t i = 0; i < groups->plan->buffers.count; i++) {
        const struct tensor *tensor = pinned_tensor(groups, i);
        if (tensor)
            has_permanent[tensor->memory] |=
                !is_reusable(groups->graph, groups->plan->buffers.at[i].tensor);
    }
    for (uint32_t i = 0; i < groups->plan->buffers.count; i++) {
        const struct tensor *tensor = pinned_tensor(groups, i);
        if (!tensor || has_permanent[tensor->memory])
            continue;
        struct pins *pins = &groups->pins[tensor->memory];
        pins->first = MIN(pins->first, i);
        snug_groups_join(groups, tie_of_pins(groups, i, pins->first));
        struct member *group = &groups->members[groups->members[i].group];
        group->owns_span = true;
        pins->count = group->count;
    }
    return SNUG_OK;
}

snug_status snug_groups_tie_pins(struct pool *pool, const struct groups *groups, tie_vec *ties)
{
    for (uint32_t i = 0; i < groups->plan->buffers.count; i++) {
        const struct tensor *tensor = pinned_tensor(groups, i);
        const struct pins *pins = tensor ? &groups->pins[tensor->memory] : NULL;
        if (pins && pins->first < i &&
            groups->members[groups->members[i].group].count > pins->count)
            PUSH(pool, *ties, tie_of_pins(groups, i, pins->first));
    }
    return SNUG_OK;
}
