/* Solves chains, trees and series-parallel parts outright.
 *
 * A node that is the only reader of all its inputs changes the live bytes by the same amount
 * whenever it runs. A chain of such nodes splits into blocks that gain nothing by being
 * interrupted, so their nodes are glued together. A block has a hill, which is its highest rise,
 * and a net change.
 *
 *     block   hill   net        order   peak
 *     A        9     +2         A, B    max(9, 2 + 5) =  9
 *     B        5     +4         B, A    max(5, 4 + 9) = 13
 *
 * Blocks that free bytes go first, lowest hill first. The others follow, those that fall furthest
 * from their hill first. That rule merges all chains between one fork and one join into one chain.
 *
 * See Liu, "An application of generalized tree pebbling to sparse matrix factorization" (1987), and
 * Abdel-Wahab and Kameda, "Scheduling to minimize maximum cumulative cost subject to
 * series-parallel precedence constraints" (1978). */
#include "base/queue.h"
#include "schedule/order/search.h"
#include "schedule/order/tuning.h"

struct block {
    int64_t hill, net;
    uint32_t first, last; /* Its first and last nodes; glue links those between. */
    uint32_t previous;    /* The block before it. A block's id is its first node. */
};

/* A chain's id is its last node in the given order. */
struct chain {
    uint32_t last_block; /* SNUG_NONE if the node ends no chain. */
    /* The one node before it. It is the node count for the region's start, and SNUG_NONE if there
     * are several. */
    uint32_t fork;
};

struct dag_reducer {
    struct pool *pool;
    const struct dag *dag;
    struct dag_node *nodes; /* The reduced DAG's nodes. */
    struct block *blocks;
    struct chain *chains;
    uint32_t *branches; /* Each node's number of successors; merged chains count once. */
    priority_queue joining;
    int64_t ticks;
};

static bool goes_before(const struct block *a, const struct block *b)
{
    if ((a->net <= 0) != (b->net <= 0))
        return a->net <= 0;
    return a->net <= 0 ? a->hill < b->hill : a->hill - a->net > b->hill - b->net;
}

/* Returns the new last block. A block that the rule would put before its predecessor is glued to
 * it. */
static uint32_t append(struct dag_reducer *reducer, uint32_t last, uint32_t added)
{
    struct block *blocks = reducer->blocks;
    for (; last != SNUG_NONE && !goes_before(&blocks[last], &blocks[added]);
         last = blocks[added].previous) {
        reducer->nodes[blocks[last].last].glued = added;
        blocks[last].hill = MAX(blocks[last].hill, blocks[last].net + blocks[added].hill);
        blocks[last].net += blocks[added].net;
        blocks[last].last = blocks[added].last;
        added = last;
    }
    blocks[added].previous = last;
    return added;
}

static uint32_t concatenate(struct dag_reducer *reducer, uint32_t front, uint32_t back)
{
    uint32_t next = SNUG_NONE;
    while (back != SNUG_NONE) {
        uint32_t previous = reducer->blocks[back].previous;
        reducer->blocks[back].previous = next;
        next = back;
        back = previous;
        reducer->ticks--;
    }
    while (next != SNUG_NONE) {
        uint32_t added = next;
        next = reducer->blocks[added].previous;
        front = append(reducer, front, added);
    }
    return front;
}

static uint32_t interleave(struct dag_reducer *reducer, uint32_t a, uint32_t b)
{
    uint32_t last = SNUG_NONE, *link = &last;
    for (; a != SNUG_NONE && b != SNUG_NONE; reducer->ticks--) {
        uint32_t *later = goes_before(&reducer->blocks[b], &reducer->blocks[a]) ? &a : &b;
        *link = *later;
        link = &reducer->blocks[*later].previous;
        *later = *link;
    }
    *link = a != SNUG_NONE ? a : b;
    return last;
}

/* Whether the node ends a chain that has at most one successor. */
static bool is_open(const struct dag_reducer *reducer, uint32_t node)
{
    return node < reducer->dag->node_count && reducer->chains[node].last_block != SNUG_NONE &&
           reducer->branches[node] <= 1;
}

/* Queues a chain that reaches the join. Chains from later forks are merged first, since that can
 * make their fork part of a longer chain. */
static snug_status queue_chain(struct dag_reducer *reducer, uint32_t node)
{
    uint32_t fork = reducer->chains[node].fork, count = reducer->dag->node_count;
    return snug_queue_push(reducer->pool, &reducer->joining,
                           fork == SNUG_NONE ? SNUG_NONE
                           : fork == count   ? count
                                             : count - 1 - fork,
                           node);
}

/* Merges the chains that lead to one join, whose predecessors are `before`. `only` receives the one
 * node or chain that then precedes the join, encoded as a chain's `fork`. `is_direct` is scratch,
 * for the predecessors that end no open chain. */
static snug_status merge_at_join(struct dag_reducer *reducer, struct ids before, bool *is_direct,
                                 uint32_t *only)
{
    size_t left = before.count;
    *only = before.count ? before.at[0] : reducer->dag->node_count;
    for (size_t i = 0; i < before.count; i++) {
        is_direct[before.at[i]] = !is_open(reducer, before.at[i]);
        if (!is_direct[before.at[i]])
            TRY(queue_chain(reducer, before.at[i]));
    }
    while (reducer->joining.count) {
        struct queued head = snug_queue_pop(&reducer->joining);
        struct chain *chain = &reducer->chains[ *only = head.id];
        uint32_t fork = chain->fork;
        for (; fork != SNUG_NONE && reducer->ticks > 0 && reducer->joining.count &&
               reducer->joining.at[0].key == head.key;
             left--) {
            struct chain *other = &reducer->chains[snug_queue_pop(&reducer->joining).id];
            chain->last_block = interleave(reducer, chain->last_block, other->last_block);
            other->last_block = SNUG_NONE;
            reducer->branches[fork]--;
        }
        if (fork < reducer->dag->node_count && is_direct[fork]) { /* The chain implies that edge. */
            is_direct[fork] = false;
            reducer->branches[fork]--;
            left--;
        }
        if (is_open(reducer, fork) && reducer->ticks > 0) {
            *chain = (struct chain){
                concatenate(reducer, reducer->chains[fork].last_block, chain->last_block),
                reducer->chains[fork].fork};
            reducer->chains[fork].last_block = SNUG_NONE;
            TRY(queue_chain(reducer, head.id));
        }
    }
    for (size_t i = 0; i < before.count; i++)
        is_direct[before.at[i]] = false;
    *only = left > 1 ? SNUG_NONE : *only;
    return SNUG_OK;
}

static bool as_block(const struct dag *dag, uint32_t id, struct block *block)
{
    const struct dag_node *node = &dag->nodes[id];
    uint64_t freed = 0, saving = 0;
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        const struct alias_class *alias_class = &dag->classes.at[dag->readings.at[i].alias_class];
        if (alias_class->is_kept)
            continue;
        if (alias_class->readers.count > 1)
            return false;
        freed += alias_class->bytes;
        saving += dag->readings.at[i].saving;
    }
    *block =
        (struct block){(int64_t)height_with(node, 0, saving),
                       (int64_t)(node->allocated - node->transient - freed), id, id, SNUG_NONE};
    return true;
}

static snug_status form_chains(struct dag_reducer *reducer)
{
    const struct dag *dag = reducer->dag;
    id_vec ends = {0};
    bool *is_direct;
    uint32_t only;
    NEW(reducer->pool, is_direct, dag->node_count);
    for (uint32_t t = 0; t < dag->node_count; t++) {
        reducer->branches[t] = (uint32_t)MAX(dag->nodes[t].successors.count, 1);
        TRY(merge_at_join(reducer, dag->nodes[t].predecessors, is_direct, &only));
        if (!as_block(dag, t, &reducer->blocks[t])) {
            reducer->chains[t] = (struct chain){SNUG_NONE, SNUG_NONE};
        } else if (is_open(reducer, only)) {
            reducer->chains[t] = (struct chain){
                append(reducer, reducer->chains[only].last_block, t), reducer->chains[only].fork};
            reducer->chains[only].last_block = SNUG_NONE;
        } else {
            reducer->chains[t] = (struct chain){t, only};
        }
        if (!dag->nodes[t].successors.count)
            PUSH(reducer->pool, ends, t);
    }
    return merge_at_join(reducer, (struct ids){ends.at, ends.count}, is_direct, &only);
}

static bool has_edge(const struct dag_node *node, uint32_t earlier)
{
    for (size_t i = 0; i < node->predecessors.count; i++)
        if (node->predecessors.at[i] == earlier)
            return true;
    return false;
}

snug_status snug_reduce(struct pool *pool, const struct dag *dag, struct dag *reduced)
{
    uint32_t count = dag->node_count;
    struct dag_reducer reducer = {.pool = pool, .dag = dag, .ticks = REDUCTION_TICKS};
    link_vec edges = {0};
    *reduced = *dag;
    NEED(reducer.nodes = reduced->nodes = snug_copy(pool, dag->nodes, count * sizeof *dag->nodes));
    NEW(pool, reducer.blocks, count);
    NEW(pool, reducer.chains, count);
    NEW(pool, reducer.branches, count + 1);
    TRY(form_chains(&reducer));
    for (uint32_t t = 0; t < count; t++) {
        for (size_t i = 0; i < dag->nodes[t].predecessors.count; i++)
            PUSH(pool, edges, (struct link){t, dag->nodes[t].predecessors.at[i]});
        if (reduced->nodes[t].glued != SNUG_NONE &&
            !has_edge(&dag->nodes[reduced->nodes[t].glued], t))
            PUSH(pool, edges, (struct link){reduced->nodes[t].glued, t});
        for (uint32_t b = reducer.chains[t].last_block; b != SNUG_NONE;
             b = reducer.blocks[b].previous) {
            uint32_t previous = reducer.blocks[b].previous;
            if (previous != SNUG_NONE && !has_edge(&dag->nodes[b], reducer.blocks[previous].last))
                PUSH(pool, edges, (struct link){b, reducer.blocks[previous].last});
        }
    }
    return snug_link_nodes(pool, &edges, reduced);
}
