/* Bucket elimination. In every table the variable that is eliminated first changes fastest. */
#include "solve/strategy/neighbourhood.h"
#include "solve/strategy/tuning.h"

static bool is_free(const struct neighbourhood *neighbourhood, uint32_t id)
{
    return id != SNUG_NONE && neighbourhood->members.at[id].count > 1;
}

static void sort_scope(struct neighbourhood *neighbourhood, struct neighbourhood_member *member)
{
    uint32_t *scope = neighbours_of(neighbourhood, member), kept = 0;
    for (uint32_t i = 0; i < member->neighbour_count; i++) {
        uint32_t id = scope[i], at = kept;
        if (!is_free(neighbourhood, id))
            continue;
        for (kept++; at && neighbourhood->members.at[scope[at - 1]].position >
                               neighbourhood->members.at[id].position;
             at--)
            scope[at] = scope[at - 1];
        scope[at] = id;
    }
    member->neighbour_count = kept;
}

/* Registers the table at `at`, which ranges over the member and `others`. Those are part of its
 * scope, in the same order. */
static snug_status add_factor(struct neighbourhood *neighbourhood,
                              const struct neighbourhood_member *member, size_t at,
                              const uint32_t *others, uint32_t count)
{
    struct factor factor = {.at = at};
    size_t stride = member->count;
    for (uint32_t i = 0, k = 0; k < count; i++) {
        if (neighbours_of(neighbourhood, member)[i] == others[k]) {
            factor.strides[i] = stride;
            stride *= neighbourhood->members.at[others[k++]].count;
        }
    }
    PUSH(neighbourhood->pool, neighbourhood->factors, factor);
    return SNUG_OK;
}

static snug_status add_arc(struct neighbourhood *neighbourhood,
                           const struct neighbourhood_member *member, const struct arc *arc,
                           size_t own)
{
    const struct label_candidate *candidates =
        neighbourhood->candidates.at + member->first_candidate;
    uint32_t id = neighbourhood->member_of[arc->other];
    neighbourhood->ticks += TABLE_TICKS_PER_ARC + TICKS_PER_ELEMENT * (uint64_t)member->count;
    if (!is_free(neighbourhood, id)) {
        for (uint32_t i = 0; i < member->count; i++)
            neighbourhood->entries.at[own + i] +=
                arc_cost(arc, candidates[i].label, neighbourhood->labels[arc->other]);
        return SNUG_OK;
    }
    const struct neighbourhood_member *other = &neighbourhood->members.at[id];
    size_t at = neighbourhood->entries.count;
    if (other->position < member->position)
        return SNUG_OK;
    RESERVE(neighbourhood->pool, neighbourhood->entries, at + (size_t)member->count * other->count);
    for (uint32_t k = 0; k < other->count; k++)
        for (uint32_t i = 0; i < member->count; i++)
            neighbourhood->entries.at[neighbourhood->entries.count++] =
                arc_cost(arc, candidates[i].label,
                         neighbourhood->candidates.at[other->first_candidate + k].label);
    neighbourhood->ticks += TICKS_PER_ELEMENT * (neighbourhood->entries.count - at);
    return add_factor(neighbourhood, member, at, &id, 1);
}

/* Collects the tables that involve the member. Those over it alone are summed into the entries
 * at `own`. */
static snug_status gather(struct neighbourhood *neighbourhood,
                          const struct neighbourhood_member *member, size_t own)
{
    const struct variable *variable = &neighbourhood->network->variables.at[member->variable];
    neighbourhood->factors.count = 0;
    for (uint32_t i = 0; i < member->count; i++)
        PUSH(neighbourhood->pool, neighbourhood->entries,
             neighbourhood->candidates.at[member->first_candidate + i].cost);
    for (uint32_t i = 0; i < variable->arc_count; i++)
        TRY(add_arc(neighbourhood, member, &variable->arcs[i], own));
    for (uint32_t id = member->bucket; id != SNUG_NONE;
         id = neighbourhood->members.at[id].next_in_bucket) {
        const struct neighbourhood_member *earlier = &neighbourhood->members.at[id];
        if (earlier->neighbour_count > 1)
            TRY(add_factor(neighbourhood, member, earlier->first_entry,
                           neighbours_of(neighbourhood, earlier) + 1,
                           earlier->neighbour_count - 1));
        for (uint32_t i = 0; earlier->neighbour_count == 1 && i < member->count; i++)
            neighbourhood->entries.at[own + i] +=
                neighbourhood->entries.at[earlier->first_entry + i];
    }
    return SNUG_OK;
}

static void step_factors(struct neighbourhood *neighbourhood,
                         const struct neighbourhood_member *member, uint32_t *digits)
{
    for (uint32_t k = 0; k < member->neighbour_count; k++) {
        size_t last = neighbourhood->members.at[neighbours_of(neighbourhood, member)[k]].count - 1;
        bool wraps = digits[k] == last;
        digits[k] = wraps ? 0 : digits[k] + 1;
        FOR_EACH (struct factor, factor, neighbourhood->factors)
            factor->at += wraps ? 0 - last * factor->strides[k] : factor->strides[k];
        if (!wraps)
            return;
    }
}

static void fill_table(struct neighbourhood *neighbourhood,
                       const struct neighbourhood_member *member, const double *own, size_t size)
{
    const double *entries = neighbourhood->entries.at;
    const struct factor *factors = neighbourhood->factors.at;
    uint32_t digits[MAX_SCOPE] = {0};
    for (size_t entry = 0; entry < size; entry++) {
        double least = 0;
        uint32_t pick = 0;
        for (uint32_t i = 0; i < member->count; i++) {
            double sum = own[i];
            for (size_t f = 0; f < neighbourhood->factors.count; f++)
                sum += entries[factors[f].at + i];
            pick = sum < least ? i : pick;
            least = i ? MIN(sum, least) : sum;
        }
        neighbourhood->entries.at[member->first_entry + entry] = least;
        neighbourhood->picks.at[member->first_pick + entry] = (uint16_t)pick;
        step_factors(neighbourhood, member, digits);
    }
    neighbourhood->ticks += size * (member->count + TABLE_LOOP_OVERHEAD) *
                            (neighbourhood->factors.count + TABLE_LOOP_OVERHEAD);
}

static snug_status eliminate(struct neighbourhood *neighbourhood, uint32_t id)
{
    struct neighbourhood_member *member = &neighbourhood->members.at[id];
    size_t own = neighbourhood->entries.count, size = 1;
    sort_scope(neighbourhood, member);
    TRY(gather(neighbourhood, member, own));
    for (uint32_t i = 0; i < member->neighbour_count; i++)
        size *= neighbourhood->members.at[neighbours_of(neighbourhood, member)[i]].count;
    member->first_entry = neighbourhood->entries.count;
    member->first_pick = neighbourhood->picks.count;
    RESERVE(neighbourhood->pool, neighbourhood->entries, neighbourhood->entries.count + size);
    RESERVE(neighbourhood->pool, neighbourhood->picks, neighbourhood->picks.count + size);
    fill_table(neighbourhood, member, neighbourhood->entries.at + own, size);
    /* Only the table is still needed. */
    memmove(neighbourhood->entries.at + own, neighbourhood->entries.at + member->first_entry,
            size * sizeof *neighbourhood->entries.at);
    member->first_entry = own;
    neighbourhood->entries.count = own + size;
    neighbourhood->picks.count += size;
    if (member->neighbour_count) {
        struct neighbourhood_member *next =
            &neighbourhood->members.at[*neighbours_of(neighbourhood, member)];
        member->next_in_bucket = next->bucket;
        next->bucket = id;
    }
    return SNUG_OK;
}

snug_status snug_solve_neighbourhood(struct neighbourhood *neighbourhood)
{
    neighbourhood->entries.count = neighbourhood->picks.count = 0;
    for (size_t i = 0; i < neighbourhood->order.count; i++)
        TRY(eliminate(neighbourhood, neighbourhood->order.at[i]));
    for (size_t i = neighbourhood->order.count; i-- > 0;) {
        struct neighbourhood_member *member =
            &neighbourhood->members.at[neighbourhood->order.at[i]];
        size_t entry = 0;
        for (uint32_t k = member->neighbour_count; k-- > 0;) {
            const struct neighbourhood_member *other =
                &neighbourhood->members.at[neighbours_of(neighbourhood, member)[k]];
            entry = entry * other->count + other->chosen;
        }
        member->chosen = neighbourhood->picks.at[member->first_pick + entry];
    }
    return SNUG_OK;
}
