#include "solve/pack/ejection.h"

#include "base/queue.h"
#include "base/sort.h"
#include "solve/pack/neighbours.h"
#include "solve/pack/tuning.h"

#define PINNED_WEIGHT ((uint64_t)1 << 44)

struct ejector {
    struct pool *pool;
    const struct problem *problem;
    struct neighbour_index index;
    uint64_t *offsets, *crowding, *weights, *first_weights, random;
    uint32_t settled, *found;
    priority_queue waiting; /* The heaviest first. */
    /* As the item being placed slides up past edges[i], the weight that it overlaps changes by
     * changes[i]. */
    VEC(uint64_t) edges, changes;
    id_vec by_offset;
    int64_t ticks;
};

snug_status snug_find_crowding(struct pool *pool, const struct problem *problem,
                               uint64_t **crowding)
{
    size_t count = problem->section_count;
    uint64_t *tree;
    NEW(pool, *crowding, problem->item_count);
    NEW(pool, tree, 2 * count);
    for (size_t node = 2 * count; node-- > 1;)
        tree[node] =
            node >= count ? problem->load[node - count] : MAX(tree[2 * node], tree[2 * node + 1]);
    for (uint32_t i = 0; i < problem->item_count; i++) {
        uint64_t most = 0;
        for (size_t low = count + problem->items[i].first, high = count + problem->items[i].end;
             low < high; low = (low + 1) / 2, high /= 2)
            most = MAX(most, MAX(tree[low], tree[high - 1]));
        (*crowding)[i] = most;
    }
    snug_release(pool, tree);
    return SNUG_OK;
}

/* A square root to within 7%, by halving the exponent. */
static double rough_root(double number)
{
    uint64_t bits = (bits_of(number) + bits_of(1)) / 2;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* An item is hard to place again if it is large, lasts long, and has little room to spare. */
static uint64_t first_weight(const struct ejector *it, uint32_t id, uint64_t aim)
{
    const struct item *item = &it->problem->items[id];
    double share = MIN((double)item->size / (double)aim, 1),
           spare = 1.01 - MIN((double)it->crowding[id] / (double)aim, 1);
    double weight = rough_root((share * 0x1p20 + 1) * (item->end - item->first + 1)) / spare;
    return item->pin != SNUG_UNSET ? PINNED_WEIGHT
                                   : (uint64_t)weight * (id < it->settled ? SETTLED_WEIGHT : 1) + 1;
}

snug_status snug_ejector_create(struct pool *pool, const struct problem *problem, uint32_t settled,
                                uint64_t seed, uint64_t *offsets, struct ejector **ejector)
{
    NEW(pool, *ejector, 1);
    struct ejector *it = *ejector;
    *it = (struct ejector){.pool = pool, .problem = problem, .random = seed, .settled = settled};
    it->offsets = offsets;
    NEW(pool, it->found, (size_t)problem->piece_count + 1);
    TRY(snug_find_crowding(pool, problem, &it->crowding));
    TRY(snug_index_neighbours(pool, problem, &it->index));
    for (uint32_t id = 0; id < problem->item_count; id++)
        snug_move_neighbour(&it->index, problem, id, offsets[id]);
    return SNUG_OK;
}

static snug_status take_out(struct ejector *it, uint32_t id)
{
    if (it->problem->items[id].pin != SNUG_UNSET)
        return SNUG_OUT_OF_BUDGET;
    snug_move_neighbour(&it->index, it->problem, id, SNUG_UNSET);
    return snug_queue_push(it->pool, &it->waiting, ~it->weights[id], id);
}

static void add_edge(struct ejector *it, uint64_t offset, uint64_t change)
{
    it->edges.at[it->edges.count++] = offset;
    it->changes.at[it->changes.count++] = change;
}

/* Adds to `*at_zero` what the piece displaces at offset 0. A long piece has thousands of light
 * neighbours, which hardly bear on the choice and would take most of the time. */
static snug_status list_edges(struct ejector *it, uint32_t id, const struct piece *piece,
                              uint64_t last, uint64_t *at_zero)
{
    uint32_t count = snug_list_neighbours(&it->index, piece, it->found);
    uint64_t least = count > FEW_NEIGHBOURS ? it->first_weights[id] / NEGLIGIBLE_WEIGHT : 0;
    RESERVE(it->pool, it->edges, it->edges.count + 2 * (size_t)count);
    RESERVE(it->pool, it->changes, it->edges.count + 2 * (size_t)count);
    it->ticks -= TICKS_PER_NEIGHBOUR * (int64_t)count + TICKS_PER_PLACEMENT;
    for (uint32_t i = 0; i < count; i++) {
        const struct neighbour *other = &it->index.pieces[it->found[i]];
        uint64_t weight = it->weights[other->item];
        if (weight < least || other->high <= piece->low)
            continue;
        if (other->low < piece->high)
            *at_zero += weight;
        else
            add_edge(it, other->low - piece->high + it->problem->rounding, weight);
        if (other->high - piece->low <= last)
            add_edge(it, other->high - piece->low, -weight);
    }
    return SNUG_OK;
}

/* Takes the offset that displaces the least weight: the smallest hole if there is one, and
 * otherwise a random one among equals. */
static snug_status choose_offset(struct ejector *it, uint32_t id, uint64_t aim)
{
    const struct item *item = &it->problem->items[id];
    uint64_t last = aim - item->size, weight = 0, lightest = SNUG_UNSET, best_tie_break = 0;
    it->edges.count = it->changes.count = 0;
    for (uint32_t p = item->first_piece; p < item->end_piece; p++)
        TRY(list_edges(it, id, &it->problem->pieces[p], last, &weight));
    size_t count = it->edges.count;
    RESERVE(it->pool, it->by_offset, count);
    for (size_t i = 0; i < count; i++)
        it->by_offset.at[i] = (uint32_t)i;
    TRY(snug_sort_ids(it->pool, it->by_offset.at, count, it->edges.at));
    it->ticks -= TICKS_PER_EDGE * (int64_t)count;
    for (uint64_t i = 0, from = 0; i <= count && from <= last; i++) {
        uint64_t to = MIN(i < count ? it->edges.at[it->by_offset.at[i]] : SNUG_UNSET, last + 1);
        uint64_t offset = to > from && weight <= lightest ? aligned_for(item, from) : to;
        if (offset < to) {
            uint64_t tie_break = weight ? next_random(&it->random) : to - from;
            if (weight < lightest || tie_break < best_tie_break)
                lightest = weight, best_tie_break = tie_break, it->offsets[id] = offset;
        }
        weight += i < count ? it->changes.at[it->by_offset.at[i]] : 0;
        from = to;
    }
    it->weights[id] += lightest ? it->first_weights[id] : 0;
    return lightest < PINNED_WEIGHT ? SNUG_OK : SNUG_OUT_OF_BUDGET;
}

static snug_status put_in(struct ejector *it, uint32_t id)
{
    const struct item *item = &it->problem->items[id];
    FOR_EACH_OF (const struct piece, piece, it->problem->pieces + item->first_piece,
                 item->end_piece - item->first_piece) {
        uint32_t count = snug_list_neighbours(&it->index, piece, it->found);
        uint64_t low = it->offsets[id] + piece->low, high = it->offsets[id] + piece->high;
        for (uint32_t i = 0; i < count; i++) {
            const struct neighbour *other = &it->index.pieces[it->found[i]];
            if (other->low < high && low < other->high)
                TRY(take_out(it, other->item));
        }
    }
    snug_move_neighbour(&it->index, it->problem, id, it->offsets[id]);
    return SNUG_OK;
}

/* Runs only once, so the weight that items gain at one aim carries over to the next. */
static snug_status weigh(struct ejector *it, uint64_t aim)
{
    NEW(it->pool, it->weights, it->problem->item_count);
    NEW(it->pool, it->first_weights, it->problem->item_count);
    for (uint32_t id = 0; id < it->problem->item_count; id++)
        it->weights[id] = it->first_weights[id] = first_weight(it, id, aim);
    return SNUG_OK;
}

static snug_status eject(struct ejector *it, uint64_t aim, const struct worker *worker)
{
    const struct problem *problem = it->problem;
    if (!it->weights)
        TRY(weigh(it, aim));
    it->ticks -= TICKS_PER_SCANNED_ITEM * (int64_t)problem->item_count;
    for (uint32_t id = 0; id < problem->item_count; id++)
        if (it->offsets[id] + problem->items[id].size > aim)
            TRY(problem->items[id].size <= aim ? take_out(it, id) : SNUG_OUT_OF_BUDGET);
    for (uint32_t turn = 1; it->waiting.count; turn++) {
        if (it->ticks <= 0 ||
            (turn % EJECTIONS_BETWEEN_POLLS == 0 && snug_worker_should_stop(worker)))
            return SNUG_OUT_OF_BUDGET;
        uint32_t id = snug_queue_pop(&it->waiting).id;
        TRY(choose_offset(it, id, aim));
        TRY(put_in(it, id));
    }
    return SNUG_OK;
}

snug_status snug_eject(struct ejector *ejector, uint64_t aim, int64_t *ticks,
                       const struct worker *worker)
{
    ejector->ticks = *ticks;
    snug_status status = eject(ejector, aim, worker);
    *ticks = ejector->ticks;
    return status;
}
