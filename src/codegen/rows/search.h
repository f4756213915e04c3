/* Where to cut a chain into loops, which pairs take groups of channels, and how many rows a call
 * makes. Each way to run a stretch has an estimate of its live bytes and of its instructions. A
 * shortest path then covers the chain with the least work under a ceiling on the bytes. */
#ifndef SNUG_CODEGEN_ROWS_SEARCH_H
#define SNUG_CODEGEN_ROWS_SEARCH_H

#include "codegen/rows/loop.h"

/* An order in which each operator comes as soon after its inputs as it can, so that branches
 * advance together. */
snug_status snug_order_by_depth(struct pool *pool, const struct program *program, unit_vec *units);

/* One way to run the places [first, end). */
struct row_stretch {
    uint32_t first, end;
    uint32_t pairs; /* So many of those that save the most for their work. */
    int32_t batch;  /* 0 for an operator that runs whole. */
    uint64_t peak;
    double work;
};

struct row_search {
    struct pool *pool;
    struct row_chain chain;
    VEC(struct row_stretch) stretches; /* By their first places. */
    id_vec pairs;                      /* The places of their second operators, the best first. */
    double whole_work, most_work;
    bool *is_paired;
    life_vec lives;
    int64_t *changes; /* Of the live bytes, at each moment of a loop. */
    double *costs;
    const struct row_stretch **choices;
};

/* The pool and the chain must be filled in. `extra_work` is a share of the whole tensors' work. */
snug_status snug_list_stretches(struct row_search *search, double extra_work);

struct row_aim {
    uint64_t ceiling;
    /* If the weight is not 0, a cover also lowers the sum of that power of each operator's live
     * bytes. This leaves the packer room where outputs trail their inputs. */
    int power;
    double weight;
    bool shuns_cuts; /* It lowers the sum of the whole tensors between stretches instead. */
    bool asks_room;  /* Its loops ask the plan for room for their inner rows. */
};

struct row_cover {
    unit_vec units;
    uint64_t peak; /* SNUG_UNSET if there is none under the ceiling. */
    double work;
    uint64_t digest; /* The same for the same stretches. */
};

/* Without its units. */
struct row_cover snug_find_cover(struct row_search *search, struct row_aim aim);
snug_status snug_build_cover(struct pool *pool, struct row_search *search, struct row_aim aim,
                             struct row_cover *cover);
/* The lowest under which there is a cover within the work allowed. */
uint64_t snug_lowest_ceiling(struct row_search *search);

/* For stretches.c and cover.c. */
bool snug_schedule_stretch(struct row_search *search, const struct row_stretch *stretch,
                           struct row_loop *loop);
/* The most bytes of the search's lives that are live at once. */
int64_t snug_most_live(const struct row_search *search, const struct row_loop *loop);

#endif
