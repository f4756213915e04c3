/* The caller's buffers in the form that every packing algorithm works on.
 *
 * An item is what gets one offset: a buffer, or a group of aliases at fixed distances (ties). It
 * occupies pieces, which are disjoint rectangles in time and in bytes from its offset. An item of
 * one piece is a box, and any other is a shape. Time is cut into sections, one for each maximal set
 * of pieces that are live together:
 *
 *       time      0  1  2  3  4  5
 *       a         ======
 *       b            =========           Section 0 holds a and b, and section 1 holds
 *       c                  =========     b, c and d. No other moment adds a constraint.
 *       d                  ===
 *       section      0     1
 */
#ifndef SNUG_SOLVE_PACK_PROBLEM_H
#define SNUG_SOLVE_PACK_PROBLEM_H

#include "base/arith.h"
#include "base/pool.h"
#include "snugfit/pack.h"

struct piece {
    uint32_t first, end; /* Sections. */
    uint64_t low, high;
};

struct item {
    uint64_t size;             /* The bytes that must lie in the arena, without padding. */
    uint64_t born, duration;   /* In the caller's time; `born` as an ordered_key. */
    uint64_t pin;              /* A fixed offset, or SNUG_UNSET. */
    uint32_t alignment, phase; /* offset + phase is a multiple of alignment. */
    uint32_t first, end;       /* The sections that its pieces span. */
    uint32_t first_piece, end_piece;
};

struct problem {
    struct item *items;
    struct piece *pieces;
    uint64_t *hints; /* For each item, or NULL. */
    uint64_t *load;  /* For each section, the bytes of its pieces. */
    uint32_t item_count, piece_count, section_count, pinned_count;
    uint64_t rounding; /* Every piece starts and ends on a multiple of this. */
    uint64_t step;     /* The least arena is a multiple of this. */
    uint64_t lower_bound;
    uint32_t fullest; /* The section that bounds the arena most. */
    uint64_t peak;    /* The most bytes live at once, before rounding. */
    int64_t peak_time;
    /* True if every piece starts at its item's offset. Of two items that are live together, one
     * then stays above the other. */
    bool stackable;
    /* Buffer i lies shift[i] above the offset of item_of[i]. Both are NULL without ties, when each
     * buffer is its own item. */
    uint32_t *item_of;
    uint64_t *shift;
};

/* `buffers` must be valid. Fails if ties, alignments and pins contradict each other. */
snug_status snug_build_problem(struct pool *pool, const snug_buffers *buffers, uint64_t alignment,
                               struct problem *problem, snug_error *err);

/* The lowest aligned offset from `offset` on. */
static inline uint64_t aligned_for(const struct item *item, uint64_t offset)
{
    return round_up(offset + item->phase, item->alignment) - item->phase;
}

static inline uint64_t lowest_offset(const struct item *item)
{
    return item->pin == SNUG_UNSET ? aligned_for(item, 0) : item->pin;
}

static inline uint64_t height_of(const struct problem *problem, const uint64_t *offsets)
{
    uint64_t height = 0;
    for (uint32_t i = 0; i < problem->item_count; i++)
        height = MAX(height, offsets[i] + problem->items[i].size);
    return height;
}

/* The stages of snug_build_problem, in order. Until sections are cut, `times` holds the lower and
 * upper time of each piece. */
typedef VEC(uint64_t) time_vec;
snug_status snug_form_items(struct pool *pool, const snug_buffers *buffers, uint64_t alignment,
                            struct problem *problem, snug_error *err);
snug_status snug_shape_items(struct pool *pool, const snug_buffers *buffers,
                             struct problem *problem, time_vec *times);
snug_status snug_cut_sections(struct pool *pool, struct problem *problem, const uint64_t *times);
snug_status snug_bound_problem(struct pool *pool, struct problem *problem);

/* Flags items that cannot fit together in a capacity below the problem's lower bound. */
void snug_explain_bound(const struct problem *problem, uint64_t capacity, bool *flags);

/* Fills in `load` and `fullest`, and returns the highest load. */
uint64_t snug_measure_load(struct problem *problem);

#endif
