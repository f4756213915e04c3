/* The recursions here go as deep as the tree, which is under 32. */
#include "solve/pack/range_union.h"

#include <string.h>

#include "base/sort.h"

/* A node, and its first and last edges. Its left subtree follows it, and then its right. */
struct branch {
    size_t node, first, last;
};

static struct branch left_of(struct branch at)
{
    return (struct branch){at.node + 1, at.first, (at.first + at.last) / 2};
}

static struct branch right_of(struct branch at)
{
    size_t middle = (at.first + at.last) / 2;
    return (struct branch){at.node + 2 * (middle - at.first), middle, at.last};
}

static struct branch root_of(const struct range_union *set)
{
    return (struct branch){0, 0, set->edges.count - 1};
}

static int by_value(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

snug_status snug_union_open(struct pool *pool, struct range_union *set)
{
    uint64_t *edges = set->edges.at;
    size_t count = 1;
    if (!set->edges.count)
        return SNUG_OK;
    snug_sort(edges, set->edges.count, sizeof *edges, by_value);
    for (size_t i = 1; i < set->edges.count; i++)
        if (edges[i] != edges[count - 1])
            edges[count++] = edges[i];
    set->edges.count = count;
    RESERVE(pool, set->nodes, 2 * count);
    memset(set->nodes.at, 0, 2 * count * sizeof *set->nodes.at);
    return SNUG_OK;
}

static void change_branch(struct range_union *set, struct branch at, struct byte_run range,
                          int change)
{
    struct union_node *nodes = set->nodes.at, *node = &nodes[at.node];
    uint64_t low = set->edges.at[at.first], high = set->edges.at[at.last];
    if (range.high <= low || high <= range.low)
        return;
    if (range.low <= low && high <= range.high) {
        node->ranges += change;
    } else {
        change_branch(set, left_of(at), range, change);
        change_branch(set, right_of(at), range, change);
    }
    node->has_any = node->has_all = node->ranges > 0;
    if (!node->ranges && at.last - at.first > 1) {
        struct union_node left = nodes[left_of(at).node], right = nodes[right_of(at).node];
        node->has_any = left.has_any || right.has_any;
        node->has_all = left.has_all && right.has_all;
    }
}

void snug_union_change(struct range_union *set, struct byte_run range, int change)
{
    change_branch(set, root_of(set), range, change);
}

static snug_status list_branch(struct pool *pool, struct range_union *set, struct branch at)
{
    struct union_node node = set->nodes.at[at.node];
    struct byte_run run = {set->edges.at[at.first], set->edges.at[at.last]};
    if (!node.has_any)
        return SNUG_OK;
    if (!node.has_all) {
        TRY(list_branch(pool, set, left_of(at)));
        return list_branch(pool, set, right_of(at));
    }
    if (set->runs.count && set->runs.at[set->runs.count - 1].high == run.low)
        run.low = set->runs.at[--set->runs.count].low;
    PUSH(pool, set->runs, run);
    return SNUG_OK;
}

snug_status snug_union_list(struct pool *pool, struct range_union *set)
{
    set->runs.count = 0;
    return list_branch(pool, set, root_of(set));
}
