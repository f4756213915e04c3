/* Gives each item its pieces: its buffers' rectangles without their gaps, merged so that none
 * overlap.
 *
 *       bytes     bbbbbb             222333      Two tied buffers, a and b, share bytes at x.
 *             aaaaxxxbbb    ->   1111222333      A sweep through time cuts their union into
 *             aaaaaaa            1111222         three pieces.
 */
#include "base/queue.h"
#include "base/sort.h"
#include "solve/pack/problem.h"
#include "solve/pack/range_union.h"

struct rectangle {
    uint64_t lower, upper, low, high;
};

typedef VEC(struct rectangle) rectangle_vec;

struct shaper {
    struct pool *pool;
    const snug_buffers *buffers;
    uint32_t *first_gap; /* For each buffer, and one more. NULL without gaps. */
    rectangle_vec parts, merged;
    struct range_union live;
    id_vec open, still_open; /* The pieces that reach the sweep line, lowest first. */
    priority_queue edges;
};

static snug_status add_part(struct shaper *shaper, int64_t lower, int64_t upper, uint64_t low,
                            uint64_t high)
{
    if (lower < upper && low < high)
        PUSH(shaper->pool, shaper->parts,
             (struct rectangle){ordered_key(lower), ordered_key(upper), low, high});
    return SNUG_OK;
}

static snug_status add_buffer(struct shaper *shaper, uint32_t buffer, uint64_t shift)
{
    const snug_buffers *buffers = shaper->buffers;
    int64_t time = buffers->lower[buffer];
    uint64_t top = shift + buffers->size[buffer];
    if (shaper->first_gap) {
        for (uint32_t g = shaper->first_gap[buffer]; g < shaper->first_gap[buffer + 1]; g++) {
            const snug_gap *gap = &buffers->gaps[g];
            TRY(add_part(shaper, time, gap->lower, shift, top));
            TRY(add_part(shaper, gap->lower, gap->upper, shift + gap->begin, shift + gap->end));
            time = gap->upper;
        }
    }
    return add_part(shaper, time, buffers->upper[buffer], shift, top);
}

static int by_bytes_then_time(const void *left, const void *right)
{
    const struct rectangle *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    if (a->high != b->high)
        return a->high < b->high ? -1 : 1;
    return (a->lower > b->lower) - (a->lower < b->lower);
}

/* Most buffers of a large group hold the same bytes, so joining those first shortens the sweep. */
static void join_equal_parts(rectangle_vec *parts)
{
    size_t last = 0;
    if (!parts->count)
        return;
    snug_sort(parts->at, parts->count, sizeof *parts->at, by_bytes_then_time);
    for (size_t i = 1; i < parts->count; i++) {
        struct rectangle *kept = &parts->at[last], next = parts->at[i];
        if (next.low == kept->low && next.high == kept->high && next.lower <= kept->upper)
            kept->upper = MAX(kept->upper, next.upper);
        else
            parts->at[++last] = next;
    }
    parts->count = last + 1;
}

/* Lengthens the open piece with the same bytes, if there is one from `next_open` on. */
static snug_status add_run(struct shaper *shaper, struct rectangle run, size_t *next_open)
{
    for (; *next_open < shaper->open.count; ++*next_open) {
        uint32_t id = shaper->open.at[*next_open];
        struct rectangle *piece = &shaper->merged.at[id];
        if (piece->low > run.low)
            break;
        if (piece->low == run.low && piece->high == run.high) {
            piece->upper = run.upper;
            PUSH(shaper->pool, shaper->still_open, id);
            return SNUG_OK;
        }
    }
    PUSH(shaper->pool, shaper->still_open, (uint32_t)shaper->merged.count);
    PUSH(shaper->pool, shaper->merged, run);
    return SNUG_OK;
}

/* Adds the union of the live parts over [lower, upper). */
static snug_status merge_slice(struct shaper *shaper, uint64_t lower, uint64_t upper)
{
    size_t next_open = 0;
    TRY(snug_union_list(shaper->pool, &shaper->live));
    for (size_t i = 0; i < shaper->live.runs.count; i++) {
        struct byte_run run = shaper->live.runs.at[i];
        TRY(add_run(shaper, (struct rectangle){lower, upper, run.low, run.high}, &next_open));
    }
    id_vec spare = shaper->open;
    shaper->open = shaper->still_open;
    shaper->still_open = (id_vec){spare.at, 0, spare.room};
    return SNUG_OK;
}

static snug_status merge_parts(struct shaper *shaper)
{
    shaper->merged.count = shaper->live.edges.count = shaper->open.count = 0;
    join_equal_parts(&shaper->parts);
    for (uint32_t i = 0; i < shaper->parts.count; i++) {
        TRY(snug_queue_push(shaper->pool, &shaper->edges, shaper->parts.at[i].lower, 2 * i));
        TRY(snug_queue_push(shaper->pool, &shaper->edges, shaper->parts.at[i].upper, 2 * i + 1));
        PUSH(shaper->pool, shaper->live.edges, shaper->parts.at[i].low);
        PUSH(shaper->pool, shaper->live.edges, shaper->parts.at[i].high);
    }
    TRY(snug_union_open(shaper->pool, &shaper->live));
    while (shaper->edges.count) {
        struct queued edge = snug_queue_pop(&shaper->edges);
        const struct rectangle *part = &shaper->parts.at[edge.id / 2];
        snug_union_change(&shaper->live, (struct byte_run){part->low, part->high},
                          edge.id % 2 ? -1 : 1);
        if (shaper->edges.count && shaper->edges.at[0].key > edge.key)
            TRY(merge_slice(shaper, edge.key, shaper->edges.at[0].key));
    }
    return SNUG_OK;
}

static snug_status index_gaps(struct shaper *shaper)
{
    const snug_buffers *buffers = shaper->buffers;
    NEW(shaper->pool, shaper->first_gap, buffers->count + 1);
    for (size_t g = 0; g < buffers->gap_count; g++)
        shaper->first_gap[buffers->gaps[g].buffer + 1]++;
    for (size_t i = 0; i < buffers->count; i++)
        shaper->first_gap[i + 1] += shaper->first_gap[i];
    return SNUG_OK;
}

static snug_status sort_by_item(struct pool *pool, const struct problem *problem, size_t count,
                                uint32_t **members)
{
    uint64_t *key = NULL;
    if (problem->item_of) {
        NEW(pool, key, count);
        for (size_t i = 0; i < count; i++)
            key[i] = problem->item_of[i];
    }
    TRY(snug_sorted_ids(pool, count, key, members));
    snug_release(pool, key);
    return SNUG_OK;
}

snug_status snug_shape_items(struct pool *pool, const snug_buffers *buffers,
                             struct problem *problem, time_vec *times)
{
    struct shaper shaper = {.pool = pool, .buffers = buffers};
    VEC(struct piece) pieces = {0};
    uint32_t *members;
    RESERVE(pool, pieces, buffers->count + 1);
    RESERVE(pool, *times, 2 * buffers->count);
    if (buffers->gap_count)
        TRY(index_gaps(&shaper));
    TRY(sort_by_item(pool, problem, buffers->count, &members));
    size_t next = 0;
    for (uint32_t id = 0; id < problem->item_count; id++) {
        size_t first_member = next;
        int64_t lower = INT64_MAX, upper = INT64_MIN;
        shaper.parts.count = 0;
        do {
            uint32_t buffer = members[next++];
            lower = MIN(lower, buffers->lower[buffer]);
            upper = MAX(upper, buffers->upper[buffer]);
            TRY(add_buffer(&shaper, buffer, problem->shift ? problem->shift[buffer] : 0));
        } while (problem->item_of && next < buffers->count &&
                 problem->item_of[members[next]] == id);
        const rectangle_vec *shape = &shaper.parts;
        if (next - first_member > 1) {
            TRY(merge_parts(&shaper));
            shape = &shaper.merged;
        }
        struct item *item = &problem->items[id];
        item->born = ordered_key(lower);
        item->duration = (uint64_t)upper - (uint64_t)lower;
        item->first_piece = (uint32_t)pieces.count;
        for (size_t i = 0; i < shape->count; i++) {
            PUSH(pool, pieces, (struct piece){.low = shape->at[i].low, .high = shape->at[i].high});
            PUSH(pool, *times, shape->at[i].lower);
            PUSH(pool, *times, shape->at[i].upper);
        }
        item->end_piece = (uint32_t)pieces.count;
        if (pieces.count > INT32_MAX)
            return SNUG_NO_MEMORY;
    }
    problem->pieces = pieces.at;
    problem->piece_count = (uint32_t)pieces.count;
    snug_release(pool, members);
    return SNUG_OK;
}
