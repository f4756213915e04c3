/* A region's operators, with only what matters to recomputation. Two extra operators stand for its
 * start, which makes the inputs, and its end, which reads the outputs. */
#ifndef SNUG_SCHEDULE_RECOMPUTE_PROBLEM_H
#define SNUG_SCHEDULE_RECOMPUTE_PROBLEM_H

#include "base/arith.h"
#include "ir/plan/plan.h"

struct rerun_op {
    struct ids inputs, outputs; /* Reusable tensors, each once. */
    struct ids predecessors, successors;
    struct ids updaters; /* They overwrite what it reads: no run of it may follow these. */
    struct ids guarded;  /* The operators that have this one among their updaters. */
    int64_t output_bytes;
    int64_t transient; /* Its scratch, or the peak of the regions that it calls. */
    int64_t saving;    /* The bytes saved if an input that it may overwrite dies with it. */
    double cost;
    bool may_rerun;
};

struct rerun_value {
    int64_t bytes;
    uint32_t producer, index; /* The index is among the producer's outputs. */
    struct ids readers;       /* Each is 2 * operator, plus 1 if it may overwrite the tensor. */
};

struct rerun_problem {
    const snug_graph *graph;
    uint32_t region;
    snug_options options;
    unsigned techniques;
    struct rerun_op *ops;
    struct rerun_value *tensors;
    uint32_t start, end; /* The two extra operators; those of the region are below them. */
    uint64_t fixed;      /* Bytes that are always live, less the room in fixed memories. */
    uint64_t spare;      /* The room that fixed memories have beyond those bytes. */
    bool may_reorder;
};

static inline struct ids given_order(const struct rerun_problem *problem)
{
    return problem->graph->regions.at[problem->region].order;
}

/* For the region `id`, which must be called only once. `plan` gives the peaks of the called
 * regions. The options' level of sharing must not be the default. */
snug_status snug_build_rerun_problem(struct pool *pool, const snug_graph *graph, uint32_t id,
                                     const snug_plan *plan, const snug_options *options,
                                     struct rerun_problem *problem);

/* Fails with SNUG_NO_FIT, naming the operator, if one alone needs more than the capacity. */
snug_status snug_require_room_for_each(const snug_graph *graph, const snug_options *options,
                                       snug_error *err);

#endif
