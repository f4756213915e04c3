#include "solve/pack/search/board.h"

snug_status snug_board_size(struct pool *pool, const struct problem *problem, uint64_t *entries)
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

/* Shapes that are connected and hold one range at a time cannot wind round each other. */
static bool is_monotone(const struct problem *problem, const struct item *item)
{
    for (uint32_t p = item->first_piece + 1; p < item->end_piece; p++) {
        const struct piece *before = &problem->pieces[p - 1], *after = before + 1;
        if (before->end != after->first || before->low >= after->high || after->low >= before->high)
            return false;
    }
    return true;
}

/* For each entry of `tenants`, `pieces` receives the piece that it is. */
static snug_status list_tenants(struct pool *pool, struct board *board, uint32_t **pieces)
{
    const struct problem *problem = board->problem;
    uint32_t *first;
    NEW(pool, first, problem->section_count + 2);
    for (uint32_t p = 0; p < problem->piece_count; p++)
        for (uint32_t s = problem->pieces[p].first; s < problem->pieces[p].end; s++)
            first[s + 2]++;
    for (uint32_t s = 0; s < problem->section_count; s++)
        first[s + 2] += first[s + 1];
    size_t count = first[problem->section_count + 1];
    NEW(pool, board->tenants, count);
    NEW(pool, *pieces, count);
    if (!problem->stackable)
        NEW(pool, board->tenant_lows, count);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        for (uint32_t p = problem->items[i].first_piece; p < problem->items[i].end_piece; p++) {
            for (uint32_t s = problem->pieces[p].first; s < problem->pieces[p].end; s++) {
                uint32_t entry = first[s + 1]++;
                board->tenants[entry] = i;
                (*pieces)[entry] = p;
                if (board->tenant_lows)
                    board->tenant_lows[entry] = (int64_t)problem->pieces[p].low;
            }
        }
    }
    board->first_tenant = first;
    return SNUG_OK;
}

/* A box meets those that are there at its start, and those that start during its life. */
static snug_status list_neighbours_of_boxes(struct pool *pool, struct board *board)
{
    const struct problem *problem = board->problem;
    id_vec all = {0};
    RESERVE(pool, all, 1);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        uint32_t there = board->first_tenant[item->first + 1], later = board->first_item[item->end];
        RESERVE(pool, all, all.count + there - board->first_tenant[item->first] + later - i);
        for (uint32_t t = board->first_tenant[item->first]; t < there && board->tenants[t] < i; t++)
            all.at[all.count++] = board->tenants[t];
        for (uint32_t other = i + 1; other < later; other++)
            all.at[all.count++] = other;
        board->first_neighbour[i + 1] = (uint32_t)all.count;
    }
    board->neighbours = all.at;
    return SNUG_OK;
}

struct meetings {
    struct pool *pool;
    struct board *board;
    const uint32_t *pieces; /* For each entry of `tenants`. */
    id_vec all;
    VEC(int64_t) lifts, drops;
    uint32_t *entry_of; /* For each item: one more than its latest entry. */
    /* For each section: the entries of `tenants` whose pieces start there. */
    uint32_t *newcomers, *first_newcomer;
};

static snug_status list_newcomers(struct meetings *meetings)
{
    const struct board *board = meetings->board;
    const struct problem *problem = board->problem;
    uint32_t count = 0;
    NEW(meetings->pool, meetings->newcomers, problem->piece_count);
    NEW(meetings->pool, meetings->first_newcomer, problem->section_count + 1);
    for (uint32_t s = 0; s < problem->section_count; s++) {
        for (uint32_t t = board->first_tenant[s]; t < board->first_tenant[s + 1]; t++)
            if (problem->pieces[meetings->pieces[t]].first == s)
                meetings->newcomers[count++] = t;
        meetings->first_newcomer[s + 1] = count;
    }
    return SNUG_OK;
}

static snug_status meet(struct meetings *meetings, uint32_t item, const struct piece *own,
                        uint32_t tenant)
{
    const struct board *board = meetings->board;
    const struct piece *theirs = &board->problem->pieces[meetings->pieces[tenant]];
    uint32_t other = board->tenants[tenant];
    int64_t lift = (int64_t)(own->high - theirs->low), drop = (int64_t)(theirs->high - own->low);
    if (other == item)
        return SNUG_OK;
    if (meetings->entry_of[other] <= board->first_neighbour[item]) {
        PUSH(meetings->pool, meetings->all, other);
        PUSH(meetings->pool, meetings->lifts, lift);
        PUSH(meetings->pool, meetings->drops, drop);
        meetings->entry_of[other] = (uint32_t)meetings->all.count;
        return SNUG_OK;
    }
    uint32_t entry = meetings->entry_of[other] - 1;
    meetings->lifts.at[entry] = MAX(meetings->lifts.at[entry], lift);
    meetings->drops.at[entry] = MAX(meetings->drops.at[entry], drop);
    return SNUG_OK;
}

static snug_status list_neighbours_of_shapes(struct pool *pool, struct board *board,
                                             const uint32_t *pieces)
{
    const struct problem *problem = board->problem;
    struct meetings meetings = {.pool = pool, .board = board, .pieces = pieces};
    NEW(pool, meetings.entry_of, problem->item_count);
    RESERVE(pool, meetings.lifts, 1);
    RESERVE(pool, meetings.drops, 1);
    TRY(list_newcomers(&meetings));
    for (uint32_t i = 0; i < problem->item_count; i++) {
        for (uint32_t p = problem->items[i].first_piece; p < problem->items[i].end_piece; p++) {
            const struct piece *own = &problem->pieces[p];
            for (uint32_t t = board->first_tenant[own->first];
                 t < board->first_tenant[own->first + 1]; t++)
                TRY(meet(&meetings, i, own, t));
            for (uint32_t n = meetings.first_newcomer[own->first + 1];
                 n < meetings.first_newcomer[own->end]; n++)
                TRY(meet(&meetings, i, own, meetings.newcomers[n]));
        }
        board->first_neighbour[i + 1] = (uint32_t)meetings.all.count;
    }
    board->neighbours = meetings.all.at;
    board->lifts = meetings.lifts.at;
    board->drops = meetings.drops.at;
    snug_release(pool, meetings.entry_of);
    snug_release(pool, meetings.newcomers);
    snug_release(pool, meetings.first_newcomer);
    return SNUG_OK;
}

snug_status snug_board_create(struct pool *pool, const struct problem *problem, struct board *board)
{
    uint32_t *pieces;
    bool monotone = true;
    *board = (struct board){.problem = problem};
    NEW(pool, board->heights, problem->item_count);
    NEW(pool, board->first_neighbour, problem->item_count + 1);
    NEW(pool, board->first_item, problem->section_count + 1);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        const struct item *item = &problem->items[i];
        for (uint32_t p = item->first_piece; p < item->end_piece; p++)
            board->heights[i] = MAX(board->heights[i], (int64_t)problem->pieces[p].high);
        board->first_item[item->first + 1]++;
        monotone &= is_monotone(problem, item);
    }
    for (uint32_t s = 0; s < problem->section_count; s++)
        board->first_item[s + 1] += board->first_item[s];
    board->is_layered = problem->stackable || monotone;
    TRY(list_tenants(pool, board, &pieces));
    TRY(has_only_boxes(problem) ? list_neighbours_of_boxes(pool, board)
                                : list_neighbours_of_shapes(pool, board, pieces));
    snug_release(pool, pieces);
    return SNUG_OK;
}
