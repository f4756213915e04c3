/* Bucket elimination. In every table the variable that is eliminated first changes fastest. */
#include "solve/strategy/neighbourhood.h"

static bool is_free(const struct patch *patch, uint32_t id)
{
    return id != SNUG_NONE && patch->cells.at[id].count > 1;
}

static void settle_scope(struct patch *patch, struct cell *cell)
{
    uint32_t *scope = neighbours_of(patch, cell), kept = 0;
    for (uint32_t i = 0; i < cell->neighbour_count; i++) {
        uint32_t id = scope[i], at = kept;
        if (!is_free(patch, id))
            continue;
        for (kept++; at && patch->cells.at[scope[at - 1]].position > patch->cells.at[id].position;
             at--)
            scope[at] = scope[at - 1];
        scope[at] = id;
    }
    cell->neighbour_count = kept;
}

/* A table over the cell and some of its scope, in the scope's order. */
static snug_status add_factor(struct patch *patch, const struct cell *cell, size_t at,
                              const uint32_t *others, uint32_t count)
{
    struct factor factor = {.at = at};
    size_t stride = cell->count;
    for (uint32_t i = 0, k = 0; k < count; i++) {
        if (neighbours_of(patch, cell)[i] == others[k]) {
            factor.strides[i] = stride;
            stride *= patch->cells.at[others[k++]].count;
        }
    }
    PUSH(patch->pool, patch->factors, factor);
    return SNUG_OK;
}

static snug_status add_arc(struct patch *patch, const struct cell *cell, const struct arc *arc,
                           size_t own)
{
    const struct offer *offers = patch->offers.at + cell->first_offer;
    uint32_t id = patch->cell_of[arc->other];
    patch->ticks += 10 + 2 * (uint64_t)cell->count;
    if (!is_free(patch, id)) {
        for (uint32_t i = 0; i < cell->count; i++)
            patch->entries.at[own + i] += arc_cost(arc, offers[i].label, patch->labels[arc->other]);
        return SNUG_OK;
    }
    const struct cell *other = &patch->cells.at[id];
    size_t at = patch->entries.count;
    if (other->position < cell->position)
        return SNUG_OK;
    RESERVE(patch->pool, patch->entries, at + (size_t)cell->count * other->count);
    for (uint32_t k = 0; k < other->count; k++)
        for (uint32_t i = 0; i < cell->count; i++)
            patch->entries.at[patch->entries.count++] =
                arc_cost(arc, offers[i].label, patch->offers.at[other->first_offer + k].label);
    patch->ticks += 2 * (patch->entries.count - at);
    return add_factor(patch, cell, at, &id, 1);
}

/* The cell's own costs go to `own`, with every table that is over it alone. */
static snug_status gather(struct patch *patch, const struct cell *cell, size_t own)
{
    const struct variable *variable = &patch->network->variables.at[cell->variable];
    patch->factors.count = 0;
    for (uint32_t i = 0; i < cell->count; i++)
        PUSH(patch->pool, patch->entries, patch->offers.at[cell->first_offer + i].cost);
    for (uint32_t i = 0; i < variable->arc_count; i++)
        TRY(add_arc(patch, cell, &variable->arcs[i], own));
    for (uint32_t id = cell->bucket; id != SNUG_NONE; id = patch->cells.at[id].next_in_bucket) {
        const struct cell *earlier = &patch->cells.at[id];
        if (earlier->neighbour_count > 1)
            TRY(add_factor(patch, cell, earlier->first_entry, neighbours_of(patch, earlier) + 1,
                           earlier->neighbour_count - 1));
        for (uint32_t i = 0; earlier->neighbour_count == 1 && i < cell->count; i++)
            patch->entries.at[own + i] += patch->entries.at[earlier->first_entry + i];
    }
    return SNUG_OK;
}

static void step_factors(struct patch *patch, const struct cell *cell, uint32_t *digits)
{
    for (uint32_t k = 0; k < cell->neighbour_count; k++) {
        size_t last = patch->cells.at[neighbours_of(patch, cell)[k]].count - 1;
        bool wraps = digits[k] == last;
        digits[k] = wraps ? 0 : digits[k] + 1;
        FOR_EACH (struct factor, factor, patch->factors)
            factor->at += wraps ? 0 - last * factor->strides[k] : factor->strides[k];
        if (!wraps)
            return;
    }
}

static void fill_table(struct patch *patch, const struct cell *cell, const double *own, size_t size)
{
    const double *entries = patch->entries.at;
    const struct factor *factors = patch->factors.at;
    uint32_t digits[MAX_SCOPE] = {0};
    for (size_t entry = 0; entry < size; entry++) {
        double least = 0;
        uint32_t pick = 0;
        for (uint32_t i = 0; i < cell->count; i++) {
            double sum = own[i];
            for (size_t f = 0; f < patch->factors.count; f++)
                sum += entries[factors[f].at + i];
            pick = sum < least ? i : pick;
            least = i ? MIN(sum, least) : sum;
        }
        patch->entries.at[cell->first_entry + entry] = least;
        patch->picks.at[cell->first_pick + entry] = (uint16_t)pick;
        step_factors(patch, cell, digits);
    }
    patch->ticks += size * (cell->count + 2) * (patch->factors.count + 2);
}

static snug_status eliminate(struct patch *patch, uint32_t id)
{
    struct cell *cell = &patch->cells.at[id];
    size_t own = patch->entries.count, size = 1;
    settle_scope(patch, cell);
    TRY(gather(patch, cell, own));
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        size *= patch->cells.at[neighbours_of(patch, cell)[i]].count;
    cell->first_entry = patch->entries.count;
    cell->first_pick = patch->picks.count;
    RESERVE(patch->pool, patch->entries, patch->entries.count + size);
    RESERVE(patch->pool, patch->picks, patch->picks.count + size);
    fill_table(patch, cell, patch->entries.at + own, size);
    /* Only the table is still needed. */
    memmove(patch->entries.at + own, patch->entries.at + cell->first_entry,
            size * sizeof *patch->entries.at);
    cell->first_entry = own;
    patch->entries.count = own + size;
    patch->picks.count += size;
    if (cell->neighbour_count) {
        struct cell *next = &patch->cells.at[*neighbours_of(patch, cell)];
        cell->next_in_bucket = next->bucket;
        next->bucket = id;
    }
    return SNUG_OK;
}

snug_status snug_solve_patch(struct patch *patch)
{
    patch->entries.count = patch->picks.count = 0;
    for (size_t i = 0; i < patch->order.count; i++)
        TRY(eliminate(patch, patch->order.at[i]));
    for (size_t i = patch->order.count; i-- > 0;) {
        struct cell *cell = &patch->cells.at[patch->order.at[i]];
        size_t entry = 0;
        for (uint32_t k = cell->neighbour_count; k-- > 0;) {
            const struct cell *other = &patch->cells.at[neighbours_of(patch, cell)[k]];
            entry = entry * other->count + other->chosen;
        }
        cell->chosen = patch->picks.at[cell->first_pick + entry];
    }
    return SNUG_OK;
}
