/* Chooses the loops of a chain, their pairs and their batches.
 *
 * A *stretch* is one way to run some consecutive operators: as a loop, or as a single operator on
 * whole tensors. Each has an estimate of its peak of live bytes and of its work, in instructions.
 * A *cover* is a sequence of stretches that runs the whole chain. The cheapest cover under a
 * ceiling on the peak is a shortest path, with positions as nodes and stretches as edges:
 *
 *     position     0     1     2     3     4
 *     whole        o---->o---->o---->o---->o
 *     loops        `---------->'
 *                        `---------------->'
 */
#ifndef SNUG_CODEGEN_ROWS_SEARCH_H
#define SNUG_CODEGEN_ROWS_SEARCH_H

#include "codegen/rows/loop.h"

/* Orders the operators by their depth in the graph, so that branches advance together. */
snug_status snug_order_by_depth(struct pool *pool, const struct program *program, unit_vec *units);

struct row_stretch {
    uint32_t first, end; /* Positions. */
    uint32_t pairs;      /* How many pairs it fuses, taking the best first. */
    int32_t batch;       /* 0 for a single operator on whole tensors. */
    uint64_t peak;
    double work;
};

struct row_search {
    struct pool *pool;
    struct row_chain chain;
    VEC(struct row_stretch) stretches; /* Sorted by their first positions. */
    id_vec pairs;      /* The position of each possible pair's second operator, the best first. */
    double whole_work; /* The chain's work with no loops. */
    double most_work;  /* The limit on a cover's work. */

    /* Working space. */
    bool *is_paired; /* For each position. */
    row_buffer_vec buffers;
    int64_t *changes; /* For each moment of a loop: the change in live bytes. */
    /* For each position: the cost of the cheapest path from it to the end, and its first edge. */
    double *costs;
    const struct row_stretch **choices;
};

/* The search's pool and chain must be filled in. Loops may add `extra_work` times `whole_work`. */
snug_status snug_list_stretches(struct row_search *search, double extra_work);

/* What a cover minimises: its work, plus `weight` times a penalty for what tends to pack badly. */
struct row_aim {
    uint64_t ceiling; /* No stretch's peak may exceed it. */
    /* The penalty is the sum over operators of their stretch's peak to this power. Low peaks leave
     * the packer room where outputs partly overlap their inputs. */
    int power;
    double weight;
    bool penalises_cuts; /* The penalty is the sum of the live bytes between stretches instead. */
    bool reserves_rows;  /* Each loop reserves `room` for its inner rows. */
};

struct row_cover {
    unit_vec units;
    uint64_t peak; /* SNUG_UNSET if there is no cover under the ceiling. */
    double work;
    uint64_t digest; /* A hash of the stretches, to recognise a cover that was tried before. */
};

/* Finds the cheapest cover. Only snug_build_cover fills in its units, and it needs one to exist. */
struct row_cover snug_find_cover(struct row_search *search, struct row_aim aim);
snug_status snug_build_cover(struct pool *pool, struct row_search *search, struct row_aim aim,
                             struct row_cover *cover);
/* The lowest ceiling under which some cover stays within `most_work`. */
uint64_t snug_lowest_ceiling(struct row_search *search);

/* As snug_schedule_loop, with the stretch's pairs and batch. Also false if it has too few pairs. */
bool snug_schedule_stretch(struct row_search *search, const struct row_stretch *stretch,
                           struct row_loop *loop);
/* The peak of live bytes among the search's `buffers`. */
int64_t snug_peak_of_rows(const struct row_search *search, const struct row_loop *loop);

#endif
