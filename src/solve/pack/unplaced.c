#include "solve/pack/unplaced.h"

#include "solve/pack/tuning.h"

enum {
    MAX_DEPTH = 40 /* More than the tree can have with 2^32 items. */
};

struct unplaced_span {
    uint32_t first, end, rank;
};

/* Summarises the unplaced items below a node: their best rank, and the bounding box of their
 * (first, end). */
struct unplaced_node {
    uint32_t rank, min_first, max_first, min_end, max_end;
};

static const struct unplaced_node EMPTY = {SNUG_NONE, UINT32_MAX, 0, UINT32_MAX, 0};

static struct unplaced_node joined(struct unplaced_node a, struct unplaced_node b)
{
    return (struct unplaced_node){MIN(a.rank, b.rank), MIN(a.min_first, b.min_first),
                                  MAX(a.max_first, b.max_first), MIN(a.min_end, b.min_end),
                                  MAX(a.max_end, b.max_end)};
}

static struct unplaced_node summary_of(const struct unplaced_span *spans, size_t count)
{
    struct unplaced_node node = EMPTY;
    FOR_EACH_OF (const struct unplaced_span, s, spans, count)
        if (s->rank != SNUG_NONE)
            node =
                joined(node, (struct unplaced_node){s->rank, s->first, s->first, s->end, s->end});
    return node;
}

static uint64_t key_of(struct unplaced_span span, bool by_end)
{
    return (uint64_t)(by_end ? span.end : span.first) << 32 | span.rank;
}

/* Quickselect: puts the `nth` least keys first. */
static void split(struct unplaced_span *spans, size_t count, size_t nth, bool by_end)
{
    for (uint64_t seed = count; nth > 0 && nth < count && count > 1;) {
        size_t chosen = (size_t)(next_random(&seed) % count), below = 0;
        struct unplaced_span pivot = spans[chosen];
        uint64_t limit = key_of(pivot, by_end);
        spans[chosen] = spans[count - 1];
        for (size_t i = 0; i + 1 < count; i++) {
            struct unplaced_span span = spans[i];
            spans[i] = spans[below];
            spans[below] = span;
            below += key_of(span, by_end) < limit;
        }
        spans[count - 1] = spans[below];
        spans[below] = pivot;
        if (nth <= below) {
            count = below;
        } else {
            spans += below + 1;
            count -= below + 1;
            nth -= below + 1;
        }
    }
}

snug_status snug_unplaced_create(struct pool *pool, const struct problem *problem,
                                 const uint32_t *order, struct unplaced *unplaced)
{
    size_t leaves = 1, count = 0;
    while (leaves * KD_LEAF_SPANS < problem->item_count)
        leaves *= 2;
    unplaced->leaf_count = leaves;
    NEW(pool, unplaced->spans, leaves * KD_LEAF_SPANS);
    NEW(pool, unplaced->nodes, 2 * leaves);
    for (uint32_t rank = 0; rank < problem->item_count; rank++) {
        const struct item *item = &problem->items[order[rank]];
        if (item->first < item->end)
            unplaced->spans[count++] = (struct unplaced_span){item->first, item->end, rank};
    }
    for (size_t i = count; i < leaves * KD_LEAF_SPANS; i++)
        unplaced->spans[i].rank = SNUG_NONE;
    for (size_t level = 1, width = leaves * KD_LEAF_SPANS; level <= leaves;
         level *= 2, width /= 2) {
        for (size_t i = 0; i < level; i++) {
            struct unplaced_span *spans = unplaced->spans + i * width;
            size_t filled = i * width < count ? MIN(width, count - i * width) : 0;
            struct unplaced_node node = unplaced->nodes[level + i] = summary_of(spans, filled);
            if (level < leaves)
                split(spans, filled, width / 2,
                      node.max_end - node.min_end > node.max_first - node.min_first);
        }
    }
    return SNUG_OK;
}

static void remove_rank(struct unplaced *unplaced, size_t node, uint32_t rank)
{
    while (node < unplaced->leaf_count)
        node = 2 * node + (unplaced->nodes[2 * node].rank != rank);
    struct unplaced_span *spans = unplaced->spans + (node - unplaced->leaf_count) * KD_LEAF_SPANS;
    for (size_t i = 0; i < KD_LEAF_SPANS; i++)
        spans[i].rank = spans[i].rank == rank ? SNUG_NONE : spans[i].rank;
    unplaced->nodes[node] = summary_of(spans, KD_LEAF_SPANS);
    while (node /= 2)
        unplaced->nodes[node] = joined(unplaced->nodes[2 * node], unplaced->nodes[2 * node + 1]);
}

uint32_t snug_unplaced_take(struct unplaced *unplaced, uint32_t first, uint32_t end)
{
    size_t pending[MAX_DEPTH] = {1}, depth = 1, holder = 0;
    uint32_t best = SNUG_NONE;
    while (depth) {
        size_t at = pending[--depth];
        const struct unplaced_node *node = &unplaced->nodes[at];
        if (node->rank >= best || node->max_first < first || node->min_end > end)
            continue;
        if (node->min_first >= first && node->max_end <= end) {
            best = node->rank;
            holder = at;
        } else if (at >= unplaced->leaf_count) {
            const struct unplaced_span *spans =
                unplaced->spans + (at - unplaced->leaf_count) * KD_LEAF_SPANS;
            for (size_t i = 0; i < KD_LEAF_SPANS; i++) {
                if (spans[i].rank < best && spans[i].first >= first && spans[i].end <= end) {
                    best = spans[i].rank;
                    holder = at;
                }
            }
        } else {
            size_t better =
                2 * at + (unplaced->nodes[2 * at + 1].rank < unplaced->nodes[2 * at].rank);
            pending[depth++] = better ^ 1;
            pending[depth++] = better;
        }
    }
    if (best != SNUG_NONE)
        remove_rank(unplaced, holder, best);
    return best;
}
