/* Live bytes over time. Buffers may share bytes, so this measures their union: a sweep over time,
 * with a segment tree that counts how often each range of addresses is covered. */
#include "base/arith.h"
#include "base/sort.h"
#include "report/page/scene.h"

struct cover_tree {
    uint64_t *edges;
    uint32_t *counts;
    uint64_t *covered;
    size_t leaves; /* A power of two. Leaf i is the addresses from edge i to the next. */
};

static void measure(struct cover_tree *cover, size_t node, size_t width)
{
    size_t first = node * width - cover->leaves;
    cover->covered[node] = cover->counts[node] ? cover->edges[first + width] - cover->edges[first]
                           : width > 1 ? cover->covered[2 * node] + cover->covered[2 * node + 1]
                                       : 0;
}

static void count(struct cover_tree *cover, size_t node, size_t width, bool is_start)
{
    cover->counts[node] = is_start ? cover->counts[node] + 1 : cover->counts[node] - 1;
    measure(cover, node, width);
}

static void change(struct cover_tree *cover, size_t first, size_t end, bool is_start)
{
    size_t left = first + cover->leaves, right = end + cover->leaves, width = 1;
    for (size_t low = left, high = right; low < high; low /= 2, high /= 2, width *= 2) {
        if (low % 2)
            count(cover, low++, width, is_start);
        if (high % 2)
            count(cover, --high, width, is_start);
    }
    for (width = 2; width <= cover->leaves; width *= 2) {
        measure(cover, left /= 2, width);
        measure(cover, (right - 1) / width, width);
    }
}

/* Also replaces each address by its index in `edges`. */
static snug_status build_tree(struct pool *pool, uint64_t *addresses, size_t count,
                              struct cover_tree *cover)
{
    uint32_t *rising;
    size_t last = 0;
    TRY(snug_sorted_ids(pool, count, addresses, &rising));
    NEW(pool, cover->edges, 2 * count + 2);
    for (size_t i = 0; i < count; i++) {
        last += addresses[rising[i]] != cover->edges[last];
        cover->edges[last] = addresses[rising[i]];
        addresses[rising[i]] = last;
    }
    for (cover->leaves = 1; cover->leaves < last;)
        cover->leaves *= 2;
    NEW(pool, cover->counts, 2 * cover->leaves);
    NEW(pool, cover->covered, 2 * cover->leaves);
    return SNUG_OK;
}

static snug_status sweep(struct pool *pool, struct pool *scratch, struct scene *scene, uint32_t id)
{
    struct scene_lane *lane = &scene->lanes.at[id];
    struct cover_tree cover;
    uint64_t *times, *addresses, bytes = 0; /* Two entries for each box. */
    uint32_t *events;
    size_t count = 0;
    NEW(scratch, times, 2 * scene->boxes.count);
    NEW(scratch, addresses, 2 * scene->boxes.count);
    for (size_t i = 0; i < scene->boxes.count; i++) {
        const struct scene_box *box = &scene->boxes.at[i];
        if (!shows_in(scene, box, id))
            continue;
        times[count] = box->lower;
        addresses[count++] = address_of(scene, box);
        times[count] = box->upper;
        addresses[count++] = saturating_add(address_of(scene, box), box->size);
    }
    TRY(build_tree(scratch, addresses, count, &cover));
    TRY(snug_sorted_ids(scratch, count, times, &events));
    for (size_t i = 0; i < count; i++) {
        size_t start = events[i] & ~1U;
        if (addresses[start] < addresses[start + 1])
            change(&cover, (size_t)addresses[start], (size_t)addresses[start + 1],
                   events[i] == start);
        if ((i + 1 < count && times[events[i + 1]] == times[events[i]]) ||
            cover.covered[1] == bytes)
            continue;
        struct level level = {times[events[i]], bytes = cover.covered[1]};
        PUSH(pool, lane->curve, level);
        if (bytes > lane->peak.bytes)
            lane->peak = level;
    }
    return SNUG_OK;
}

snug_status snug_trace_curve(struct pool *pool, struct scene *scene, uint32_t lane)
{
    struct pool scratch = snug_pool(&pool->allocator);
    snug_status status = sweep(pool, &scratch, scene, lane);
    snug_pool_free(&scratch);
    return status;
}
