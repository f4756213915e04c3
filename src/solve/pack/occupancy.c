#include "solve/pack/occupancy.h"

#include <string.h>

#include "solve/pack/tuning.h"

enum {
    FANOUT = 1 << INDEX_FANOUT_BITS,
    MAX_LEVELS = 32 / INDEX_FANOUT_BITS + 2, /* Enough for 2^32 leaves. */
    LEAF_SECTIONS = 64                       /* Each has a bit in a 64-bit mask. */
};

#define ALWAYS UINT64_MAX

struct address_range {
    uint64_t low, high;
    uint64_t when; /* A bit for each section of its leaf. */
};

/* Ranges sorted by their low ends. */
struct ranges {
    struct address_range *at;
    uint32_t count, room;
};

struct index_node {
    struct ranges throughout; /* Merged. Taken all through this node, but not its parent. */
    struct ranges sometime;   /* Merged. Taken by anything stored here or below. */
    uint32_t readers;         /* Pieces still to come that read `sometime`. */
};

struct leaf {
    struct ranges partly; /* Not merged. Taken in only some of its sections. */
    uint32_t first;
};

struct cursor {
    const struct address_range *at, *end;
    uint64_t when, low, high; /* These describe the piece being placed. */
};

struct occupancy {
    struct pool *pool;
    const struct problem *problem;
    uint32_t *leaf_of;
    struct leaf *leaves;
    struct index_node *levels[MAX_LEVELS];
    uint32_t level_count;
    const struct item *asking; /* The item of the current walk. */
    uint64_t steps;
    VEC(struct cursor) cursors;
};

/* How a piece lies over the leaves: parts of at most two, and all of [first, end). */
struct coverage {
    uint32_t part_leaf[2], part_count, first, end;
    uint64_t part_when[2];
};

static struct coverage coverage_of(const struct occupancy *index, const struct piece *piece)
{
    uint32_t ends[2] = {index->leaf_of[piece->first], index->leaf_of[piece->end - 1]};
    struct coverage coverage = {.first = ends[0], .end = ends[1] + 1};
    for (uint32_t side = 0; side < (ends[0] == ends[1] ? 1U : 2U); side++) {
        uint32_t first = index->leaves[ends[side]].first, end = index->leaves[ends[side] + 1].first;
        uint32_t from = MAX(piece->first, first), to = MIN(piece->end, end);
        if (from == first && to == end)
            continue;
        coverage.part_leaf[coverage.part_count] = ends[side];
        coverage.part_when[coverage.part_count++] = (ALWAYS >> (64 - (to - from)))
                                                    << (from - first);
        if (side == 0)
            coverage.first++;
        else
            coverage.end--;
    }
    return coverage;
}

/* Yields the fewest nodes that make up a run of leaves. */
struct index_cover {
    uint32_t level, first, end;
};

static struct index_node *next_in_cover(const struct occupancy *index, struct index_cover *cover)
{
    for (; cover->first < cover->end; cover->level++) {
        if (cover->first % FANOUT)
            return &index->levels[cover->level][cover->first++];
        if (cover->end % FANOUT)
            return &index->levels[cover->level][--cover->end];
        cover->first /= FANOUT;
        cover->end /= FANOUT;
    }
    return NULL;
}

/* Yields the nodes above a piece's two ends that it does not wholly cover. */
struct rim {
    uint32_t next, ends[2], first, end;
};

static struct rim rim_of(const struct occupancy *index, const struct piece *piece,
                         const struct coverage *coverage)
{
    return (struct rim){0,
                        {index->leaf_of[piece->first], index->leaf_of[piece->end - 1]},
                        coverage->first,
                        coverage->end};
}

static struct index_node *next_on_rim(const struct occupancy *index, struct rim *rim)
{
    while (rim->next < 2 * index->level_count) {
        uint32_t level = rim->next / 2, side = rim->next++ % 2, shift = level * INDEX_FANOUT_BITS;
        uint64_t node = (uint64_t)rim->ends[side] >> shift;
        bool seen = side == 1 && node == (uint64_t)rim->ends[0] >> shift;
        if (!seen && (node << shift < rim->first || (node + 1) << shift > rim->end))
            return &index->levels[level][node];
    }
    return NULL;
}

/* Groups the sections into leaves. Where many pieces start or end, a leaf is one section wide, so
 * that nothing lies partly in it. */
static snug_status cut_leaves(struct occupancy *index, uint32_t *leaf_count)
{
    const struct problem *problem = index->problem;
    uint32_t *edges, count = 0, gathered = 0;
    NEW(index->pool, edges, problem->section_count);
    NEW(index->pool, index->leaf_of, problem->section_count);
    for (uint32_t p = 0; p < problem->piece_count; p++) {
        edges[problem->pieces[p].first]++;
        edges[problem->pieces[p].end - 1]++;
    }
    for (uint32_t s = 0, first = 0; s < problem->section_count; s++) {
        if (s == 0 || s - first == LEAF_SECTIONS || gathered + edges[s] > INDEX_LEAF_EDGES) {
            count++;
            first = s;
            gathered = 0;
        }
        gathered += edges[s];
        index->leaf_of[s] = count - 1;
    }
    snug_release(index->pool, edges);
    NEW(index->pool, index->leaves, count + 1);
    index->leaves[count].first = problem->section_count;
    for (uint32_t s = problem->section_count; s-- > 0;)
        index->leaves[index->leaf_of[s]].first = s;
    *leaf_count = count;
    return SNUG_OK;
}

snug_status snug_occupancy_create(struct pool *pool, const struct problem *problem,
                                  struct occupancy **occupancy)
{
    struct occupancy *index;
    uint32_t width, used_levels = 1;
    NEW(pool, index, 1);
    *index = (struct occupancy){.pool = pool, .problem = problem};
    TRY(cut_leaves(index, &width));
    for (; width > 0; width /= FANOUT) {
        NEW(pool, index->levels[index->level_count], width + 1);
        index->level_count++;
    }
    for (uint32_t p = 0; p < problem->piece_count; p++) {
        struct coverage coverage = coverage_of(index, &problem->pieces[p]);
        struct index_cover cover = {0, coverage.first, coverage.end};
        for (struct index_node *node; (node = next_in_cover(index, &cover));) {
            node->readers++;
            used_levels = MAX(used_levels, cover.level + 1);
        }
    }
    index->level_count = MIN(index->level_count, used_levels);
    *occupancy = index;
    return SNUG_OK;
}

/* How many ranges start at or below `address`. */
static uint32_t count_up_to(const struct ranges *ranges, uint64_t address)
{
    if (!ranges->count)
        return 0;
    const struct address_range *base = ranges->at;
    for (uint32_t count = ranges->count; count > 1; count -= count / 2)
        base = base[count / 2].low <= address ? base + count / 2 : base;
    return (uint32_t)(base - ranges->at) + (base->low <= address);
}

static snug_status insert_at(struct occupancy *index, struct ranges *ranges, uint32_t at,
                             struct address_range range)
{
    if (ranges->count == ranges->room) {
        size_t room = ranges->room;
        TRY(snug_grow(index->pool, &ranges->at, &room, room + 1, sizeof range));
        ranges->room = (uint32_t)room;
    }
    index->steps += (ranges->count - at) / INDEX_MOVES_PER_STEP;
    memmove(ranges->at + at + 1, ranges->at + at, (ranges->count++ - at) * sizeof range);
    ranges->at[at] = range;
    return SNUG_OK;
}

static snug_status merge_in(struct occupancy *index, struct ranges *ranges, uint64_t low,
                            uint64_t high)
{
    uint32_t end = count_up_to(ranges, high), first = end;
    while (first > 0 && ranges->at[first - 1].high >= low)
        first--;
    if (first == end)
        return insert_at(index, ranges, first, (struct address_range){low, high, ALWAYS});
    struct address_range *kept = &ranges->at[first];
    kept->low = MIN(kept->low, low);
    kept->high = MAX(ranges->at[end - 1].high, high);
    if (end - first > 1) {
        index->steps += (ranges->count - end) / INDEX_MOVES_PER_STEP;
        memmove(kept + 1, ranges->at + end, (ranges->count - end) * sizeof *kept);
        ranges->count -= end - first - 1;
    }
    return SNUG_OK;
}

static snug_status add_piece(struct occupancy *index, const struct piece *piece, uint64_t offset)
{
    uint64_t low = offset + piece->low, high = offset + piece->high;
    struct coverage coverage = coverage_of(index, piece);
    for (uint32_t i = 0; i < coverage.part_count; i++) {
        struct ranges *partly = &index->leaves[coverage.part_leaf[i]].partly;
        TRY(insert_at(index, partly, count_up_to(partly, low),
                      (struct address_range){low, high, coverage.part_when[i]}));
    }
    struct index_cover cover = {0, coverage.first, coverage.end};
    for (struct index_node *node; (node = next_in_cover(index, &cover));) {
        TRY(merge_in(index, &node->throughout, low, high));
        if (--node->readers)
            TRY(merge_in(index, &node->sometime, low, high));
    }
    struct rim rim = rim_of(index, piece, &coverage);
    for (struct index_node *node; (node = next_on_rim(index, &rim));)
        if (node->readers)
            TRY(merge_in(index, &node->sometime, low, high));
    return SNUG_OK;
}

snug_status snug_occupancy_add(struct occupancy *occupancy, const struct item *item,
                               uint64_t offset)
{
    for (uint32_t p = item->first_piece; p < item->end_piece; p++)
        TRY(add_piece(occupancy, &occupancy->problem->pieces[p], offset));
    return SNUG_OK;
}

static snug_status add_cursor(struct occupancy *index, const struct ranges *ranges, uint64_t when,
                              const struct piece *piece)
{
    if (ranges->count)
        PUSH(index->pool, index->cursors,
             (struct cursor){ranges->at, FROM(ranges->at, ranges->count), when, piece->low,
                             piece->high});
    return SNUG_OK;
}

snug_status snug_occupancy_open(struct occupancy *occupancy, const struct item *item)
{
    occupancy->asking = item;
    occupancy->cursors.count = 0;
    for (uint32_t p = item->first_piece; p < item->end_piece; p++) {
        const struct piece *piece = &occupancy->problem->pieces[p];
        struct coverage coverage = coverage_of(occupancy, piece);
        struct rim rim = rim_of(occupancy, piece, &coverage);
        for (struct index_node *node; (node = next_on_rim(occupancy, &rim));)
            TRY(add_cursor(occupancy, &node->throughout, ALWAYS, piece));
        struct index_cover cover = {0, coverage.first, coverage.end};
        for (struct index_node *node; (node = next_in_cover(occupancy, &cover));)
            TRY(add_cursor(occupancy, &node->sometime, ALWAYS, piece));
        for (uint32_t i = 0; i < coverage.part_count; i++)
            TRY(add_cursor(occupancy, &occupancy->leaves[coverage.part_leaf[i]].partly,
                           coverage.part_when[i], piece));
    }
    return SNUG_OK;
}

uint64_t snug_occupancy_next(struct occupancy *occupancy, uint64_t offset)
{
    size_t count = occupancy->cursors.count;
    uint64_t steps = 0;
    offset = aligned_for(occupancy->asking, offset);
    /* Each cursor in turn lifts the offset past its ranges, until none of them moves it. */
    for (size_t i = 0, agreed = 0; agreed < count; i = i + 1 == count ? 0 : i + 1) {
        struct cursor *cursor = &occupancy->cursors.at[i];
        const struct address_range *at = cursor->at;
        uint64_t low = offset + cursor->low, size = cursor->high - cursor->low;
        for (; at < cursor->end && at->low < low + size; at++) {
            uint64_t high = at->when & cursor->when ? at->high : 0;
            low = MAX(low, high);
        }
        steps += 1 + (uint64_t)(at - cursor->at);
        cursor->at = at;
        if (low == offset + cursor->low) {
            agreed++;
        } else {
            offset = aligned_for(occupancy->asking, low - cursor->low);
            agreed = offset + cursor->low == low;
        }
    }
    occupancy->steps += steps;
    return offset;
}

uint64_t snug_occupancy_steps(const struct occupancy *occupancy)
{
    return occupancy->steps;
}

uint64_t snug_occupancy_headroom(const struct occupancy *occupancy, uint64_t offset)
{
    uint64_t headroom = SNUG_UNSET;
    for (size_t i = 0; i < occupancy->cursors.count; i++) {
        const struct cursor *cursor = &occupancy->cursors.at[i];
        const struct address_range *at = cursor->at;
        while (at < cursor->end && !(at->when & cursor->when))
            at++;
        if (at < cursor->end)
            headroom = MIN(headroom, at->low - (offset + cursor->high));
    }
    return headroom;
}

static const struct piece *piece_of(const struct problem *problem, uint32_t item)
{
    return &problem->pieces[MIN(problem->items[item].first_piece, problem->piece_count - 1)];
}

/* A pipeline of dependent loads: each stage reads what the previous one fetched a few items ago. */
void snug_occupancy_prefetch(const struct occupancy *occupancy, const uint32_t *upcoming,
                             size_t count)
{
    const struct problem *problem = occupancy->problem;
    const size_t leaf_lead = PREFETCH_STRIDE, section_lead = 2 * leaf_lead,
                 piece_lead = 3 * leaf_lead, item_lead = 4 * leaf_lead;
    if (count <= item_lead || problem->piece_count < PIECES_IN_CACHE)
        return;
    __builtin_prefetch(&problem->items[upcoming[item_lead]]);
    __builtin_prefetch(&problem->items[upcoming[item_lead]].end_piece);
    __builtin_prefetch(piece_of(problem, upcoming[piece_lead]));
    __builtin_prefetch(&occupancy->leaf_of[piece_of(problem, upcoming[section_lead])->first]);
    uint32_t later = occupancy->leaf_of[piece_of(problem, upcoming[leaf_lead])->first];
    uint32_t next = occupancy->leaf_of[piece_of(problem, upcoming[1])->first];
    __builtin_prefetch(&occupancy->leaves[later]);
    __builtin_prefetch(&occupancy->levels[0][later]);
    const struct ranges *lists[] = {&occupancy->leaves[next].partly,
                                    &occupancy->levels[0][next].throughout,
                                    &occupancy->levels[0][next].sometime};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (uint32_t at = 0; at < lists[i]->count; at += 2)
            __builtin_prefetch(&lists[i]->at[at]);
}
