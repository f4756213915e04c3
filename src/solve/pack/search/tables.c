#include "solve/pack/search/tables.h"

snug_status snug_tables_size(struct pool *pool, const struct problem *problem, uint64_t *entries)
{
    uint32_t *born_before;
    NEW(pool, born_before, problem->section_count + 1);
    for (uint32_t p = 0; p < problem->piece_count; p++)
        born_before[problem->pieces[p].first + 1]++;
    for (uint32_t s = 0; s < problem->section_count; s++)
        born_before[s + 1] += born_before[s];
    *entries = 0;
    FOR_EACH_OF (const struct piece, p, problem->pieces, problem->piece_count)
        *entries += p->end - p->first + 2 * (uint64_t)(born_before[p->end] - born_before[p->first]);
    snug_release(pool, born_before);
    return SNUG_OK;
}

static bool has_only_boxes(const struct problem *problem)
{
    return problem->stackable && problem->piece_count == problem->item_count;
}

/* Shapes that are connected and hold one range at a time cannot interlock. */
static bool is_monotone(const struct problem *problem, const struct item *item)
{
    for (uint32_t p = item->first_piece + 1; p < item->end_piece; p++) {
        const struct piece *before = &problem->pieces[p - 1], *after = before + 1;
        if (before->end != after->first || before->low >= after->high || after->low >= before->high)
            return false;
    }
    return true;
}

/* For each entry of `occupants`, `pieces` receives the piece that it is. */
static snug_status list_occupants(struct pool *pool, struct search_tables *tables,
                                  uint32_t **pieces)
{
    const struct problem *problem = tables->problem;
    uint32_t *first;
    NEW(pool, first, problem->section_count + 2);
    for (uint32_t p = 0; p < problem->piece_count; p++)
        for (uint32_t s = problem->pieces[p].first; s < problem->pieces[p].end; s++)
            first[s + 2]++;
    for (uint32_t s = 0; s < problem->section_count; s++)
        first[s + 2] += first[s + 1];
    size_t count = first[problem->section_count + 1];
    NEW(pool, tables->occupants, count);
    NEW(pool, *pieces, count);
    if (!problem->stackable)
        NEW(pool, tables->occupant_lows, count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        for (uint32_t p = problem->items[i].first_piece; p < problem->items[i].end_piece; p++) {
            for (uint32_t s = problem->pieces[p].first; s < problem->pieces[p].end; s++) {
                uint32_t entry = first[s + 1]++;
                tables->occupants[entry] = i;
                (*pieces)[entry] = p;
                if (tables->occupant_lows)
                    tables->occupant_lows[entry] = (int64_t)problem->pieces[p].low;
            }
        }
    }
    tables->first_occupant = first;
    return SNUG_OK;
}

/* A box's neighbours are those that are live at its start, and those that start during its
 * lifetime. */
static snug_status list_neighbours_of_boxes(struct pool *pool, struct search_tables *tables)
{
    const struct problem *problem = tables->problem;
    id_vec all = {0};
    RESERVE(pool, all, 1);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        uint32_t there = tables->first_occupant[item->first + 1],
                 later = tables->first_item[item->end];
        RESERVE(pool, all, all.count + there - tables->first_occupant[item->first] + later - i);
        for (uint32_t t = tables->first_occupant[item->first];
             t < there && tables->occupants[t] < i; t++)
            all.at[all.count++] = tables->occupants[t];
        for (uint32_t other = i + 1; other < later; other++)
            all.at[all.count++] = other;
        tables->first_neighbour[i + 1] = (uint32_t)all.count;
    }
    tables->neighbours = all.at;
    return SNUG_OK;
}

/* For listing the neighbours of shapes, whose pieces may overlap in time more than once. */
struct neighbour_lister {
    struct pool *pool;
    struct search_tables *tables;
    const uint32_t *pieces; /* For each entry of `occupants`. */
    id_vec all;
    VEC(int64_t) lifts, drops;
    uint32_t *entry_of; /* For each item: one more than its latest entry. */
    /* For each section: the entries of `occupants` whose pieces start there. */
    uint32_t *starters, *first_starter;
};

static snug_status list_starters(struct neighbour_lister *lister)
{
    const struct search_tables *tables = lister->tables;
    const struct problem *problem = tables->problem;
    uint32_t count = 0;
    NEW(lister->pool, lister->starters, problem->piece_count);
    NEW(lister->pool, lister->first_starter, problem->section_count + 1);
    for (uint32_t s = 0; s < problem->section_count; s++) {
        for (uint32_t t = tables->first_occupant[s]; t < tables->first_occupant[s + 1]; t++)
            if (problem->pieces[lister->pieces[t]].first == s)
                lister->starters[count++] = t;
        lister->first_starter[s + 1] = count;
    }
    return SNUG_OK;
}

static snug_status add_neighbour(struct neighbour_lister *lister, uint32_t item,
                                 const struct piece *own, uint32_t occupant)
{
    const struct search_tables *tables = lister->tables;
    const struct piece *theirs = &tables->problem->pieces[lister->pieces[occupant]];
    uint32_t other = tables->occupants[occupant];
    int64_t lift = (int64_t)(own->high - theirs->low), drop = (int64_t)(theirs->high - own->low);
    if (other == item)
        return SNUG_OK;
    if (lister->entry_of[other] <= tables->first_neighbour[item]) {
        PUSH(lister->pool, lister->all, other);
        PUSH(lister->pool, lister->lifts, lift);
        PUSH(lister->pool, lister->drops, drop);
        lister->entry_of[other] = (uint32_t)lister->all.count;
        return SNUG_OK;
    }
    uint32_t entry = lister->entry_of[other] - 1;
    lister->lifts.at[entry] = MAX(lister->lifts.at[entry], lift);
    lister->drops.at[entry] = MAX(lister->drops.at[entry], drop);
    return SNUG_OK;
}

static snug_status list_neighbours_of_shapes(struct pool *pool, struct search_tables *tables,
                                             const uint32_t *pieces)
{
    const struct problem *problem = tables->problem;
    struct neighbour_lister lister = {.pool = pool, .tables = tables, .pieces = pieces};
    NEW(pool, lister.entry_of, problem->item_count);
    RESERVE(pool, lister.lifts, 1);
    RESERVE(pool, lister.drops, 1);
    TRY(list_starters(&lister));
    for (uint32_t i = 0; i < problem->item_count; i++) {
        for (uint32_t p = problem->items[i].first_piece; p < problem->items[i].end_piece; p++) {
            const struct piece *own = &problem->pieces[p];
            for (uint32_t t = tables->first_occupant[own->first];
                 t < tables->first_occupant[own->first + 1]; t++)
                TRY(add_neighbour(&lister, i, own, t));
            for (uint32_t n = lister.first_starter[own->first + 1];
                 n < lister.first_starter[own->end]; n++)
                TRY(add_neighbour(&lister, i, own, lister.starters[n]));
        }
        tables->first_neighbour[i + 1] = (uint32_t)lister.all.count;
    }
    tables->neighbours = lister.all.at;
    tables->lifts = lister.lifts.at;
    tables->drops = lister.drops.at;
    snug_release(pool, lister.entry_of);
    snug_release(pool, lister.starters);
    snug_release(pool, lister.first_starter);
    return SNUG_OK;
}

snug_status snug_tables_create(struct pool *pool, const struct problem *problem,
                               struct search_tables *tables)
{
    uint32_t *pieces;
    bool monotone = true;
    *tables = (struct search_tables){.problem = problem};
    NEW(pool, tables->heights, problem->item_count);
    NEW(pool, tables->first_neighbour, problem->item_count + 1);
    NEW(pool, tables->first_item, problem->section_count + 1);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        for (uint32_t p = item->first_piece; p < item->end_piece; p++)
            tables->heights[i] = MAX(tables->heights[i], (int64_t)problem->pieces[p].high);
        tables->first_item[item->first + 1]++;
        monotone &= is_monotone(problem, item);
    }
    for (uint32_t s = 0; s < problem->section_count; s++)
        tables->first_item[s + 1] += tables->first_item[s];
    tables->is_layered = problem->stackable || monotone;
    TRY(list_occupants(pool, tables, &pieces));
    TRY(has_only_boxes(problem) ? list_neighbours_of_boxes(pool, tables)
                                : list_neighbours_of_shapes(pool, tables, pieces));
    snug_release(pool, pieces);
    return SNUG_OK;
}
