/* Finds colliding pins by a sweep through time. Live pieces are disjoint until the first collision,
 * so a new piece can hit only its nearest neighbour above or below. */
#include "solve/pack/pins.h"

#include "base/buffers.h"
#include "base/rank_set.h"
#include "base/sort.h"

struct pinned_pieces {
    VEC(uint64_t) low, high;
    /* For piece i, at 2i its first section and at 2i + 1 its end, keyed so that ends go first. */
    VEC(uint64_t) edges;
};

static snug_status list_pieces(struct pool *pool, const struct problem *problem,
                               struct pinned_pieces *pieces)
{
    FOR_EACH_OF (const struct item, item, problem->items, problem->item_count) {
        for (uint32_t p = item->first_piece; item->pin != SNUG_UNSET && p < item->end_piece; p++) {
            const struct piece *piece = &problem->pieces[p];
            PUSH(pool, pieces->low, item->pin + piece->low);
            PUSH(pool, pieces->high, item->pin + piece->high);
            PUSH(pool, pieces->edges, 2 * (uint64_t)piece->first + 1);
            PUSH(pool, pieces->edges, 2 * (uint64_t)piece->end);
        }
    }
    return SNUG_OK;
}

static snug_status sweep(struct pool *pool, const struct problem *problem, bool *collide)
{
    struct pinned_pieces pieces = {0};
    struct rank_set live;
    uint32_t *by_address, *rank, *edges;
    TRY(list_pieces(pool, problem, &pieces));
    const uint64_t *low = pieces.low.at, *high = pieces.high.at;
    if (!low || !high)
        return SNUG_OK;
    TRY(snug_sorted_ids(pool, pieces.low.count, low, &by_address));
    TRY(snug_sorted_ids(pool, pieces.edges.count, pieces.edges.at, &edges));
    TRY(snug_rank_set_init(pool, &live, pieces.low.count));
    NEW(pool, rank, pieces.low.count);
    for (uint32_t i = 0; i < pieces.low.count; i++)
        rank[by_address[i]] = i;
    for (size_t i = 0; i < pieces.edges.count && !*collide; i++) {
        uint32_t piece = edges[i] / 2;
        if (edges[i] % 2) {
            snug_rank_set_remove(&live, rank[piece]);
            continue;
        }
        uint32_t below = snug_rank_set_below(&live, rank[piece]),
                 above = snug_rank_set_above(&live, rank[piece]);
        *collide = (below != SNUG_NONE && high[by_address[below]] > low[piece]) ||
                   (above != SNUG_NONE && low[by_address[above]] < high[piece]);
        snug_rank_set_add(&live, rank[piece]);
    }
    return SNUG_OK;
}

snug_status snug_pins_collide(const snug_allocator *allocator, const struct problem *problem,
                              bool *collide)
{
    struct pool pool = snug_pool(allocator);
    *collide = false;
    snug_status status = problem->pinned_count > 1 ? sweep(&pool, problem, collide) : SNUG_OK;
    snug_pool_free(&pool);
    return status;
}

snug_status snug_tie_pins(struct pool *pool, snug_buffers *buffers)
{
    VEC(snug_tie) ties = {0};
    snug_buffers tied = *buffers;
    snug_error ignored;
    uint32_t first = SNUG_NONE, culprit;
    for (size_t i = 0; i < buffers->tie_count; i++)
        PUSH(pool, ties, buffers->ties[i]);
    for (uint32_t i = 0; i < buffers->count; i++) {
        if (pin_of(buffers, i) == SNUG_UNSET)
            continue;
        first = MIN(first, i);
        if (first < i)
            PUSH(pool, ties,
                 (snug_tie){i, first, (int64_t)(pin_of(buffers, i) - pin_of(buffers, first))});
    }
    tied.ties = ties.at;
    tied.tie_count = ties.count;
    if (snug_validate_buffers(&tied, &culprit, &ignored) == SNUG_OK)
        *buffers = tied;
    return SNUG_OK;
}
