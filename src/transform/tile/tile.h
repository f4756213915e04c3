/* Finds ways to run the operators round the peak piece by piece, with the same results. */
#ifndef SNUG_TRANSFORM_TILE_TILE_H
#define SNUG_TRANSFORM_TILE_TILE_H

#include "base/deadline.h"
#include "transform/tile/sweep.h"

struct step_of_scheme {
    struct fusion_group group;
    uint64_t ceiling;
    uint32_t band_count;
    struct tiling_cost cost;
};

/* One way to tile the chain: its fusion groups, in order. The cost is an estimate, since only a
 * plan tells what packs. */
struct scheme {
    const struct step_of_scheme *steps;
    size_t count;
    struct tiling_cost cost;
};

typedef VEC(struct scheme) scheme_vec;

struct tile_goal {
    uint64_t untiled; /* The arena to beat. */
    uint64_t work;    /* Of the untiled program. */
    /* These only choose among schemes, and never change one. */
    int64_t most_work, most_file_bytes;
    uint64_t setup; /* What the untiled program needs while the runtime sets up. */
    unsigned techniques;
    uint32_t effort, threads;
    struct deadline *deadline;
};

static inline bool is_within_limits(const struct tile_goal *goal, const struct tiling_cost *cost)
{
    return cost->work <= goal->most_work && cost->file_bytes <= goal->most_file_bytes;
}

/* The ceilings that have been tried, and the schemes that they gave. */
struct ladder {
    struct pool *pool;
    const struct op_chain *chain;
    const struct tile_goal *goal;
    VEC(struct rung) rungs; /* The highest first. */
    scheme_vec schemes;     /* Those within the limits that promise a gain. It only grows. */
};

/* Goes down in long strides. The first three fields must be filled in, and the rest zeroed. */
snug_status snug_descend_ladder(struct ladder *ladder);

/* Adds rungs between those where a scheme of less than `below` could lie, unless the higher one
 * already has its cheapest within `enough`. */
snug_status snug_refine_ladder(struct ladder *ladder, uint64_t below, uint64_t enough,
                               bool *is_refined);

/* All that a scheme would need of the arena, beside the untiled program's overhead. */
uint64_t snug_arena_of(const struct op_chain *chain, const struct tile_goal *goal,
                       const struct tiling_cost *cost);

/* Whether `a` is the better way to fit a capacity. */
static inline bool is_cheaper(const struct tiling_cost *a, const struct tiling_cost *b)
{
    int64_t work_a = MAX(a->work, 0), work_b = MAX(b->work, 0);
    return work_a != work_b ? work_a < work_b : a->overhead < b->overhead;
}

/* Adds the schemes that stay under one ceiling, at several prices for work and file bytes. */
snug_status snug_cover_chain(struct pool *pool, const struct op_chain *chain,
                             const struct tile_goal *goal, uint64_t ceiling, int64_t most_overhead,
                             scheme_vec *schemes);

/* Gives the step the lowest ceiling for its number of bands, which leaves the packer the most room.
 */
snug_status snug_even_bands(struct sweep *sweep, struct step_of_scheme *step);

/* `flips` has a bit for each group that is to run the other way than would seem to pack best. */
snug_status snug_make_program(struct pool *pool, const struct op_chain *chain,
                              const struct scheme *scheme, uint64_t flips,
                              struct tiled_program *program);

/* `*graph` is for the caller to destroy, even after a failure. Its first operators are the nodes.
 */
snug_status snug_graph_of_program(struct pool *pool, const snug_graph *old,
                                  const struct tiled_program *program, snug_graph **graph,
                                  snug_error *err);

/* For a part that has windows, a slice or a pad: one for each axis, with the padding that it needs.
 */
void snug_windows_of_node(const snug_graph *graph, const struct tiled_program *program,
                          const struct tile_node *node, snug_window *windows);

/* The name of a node that tiling adds. NULL if memory ran out. */
const char *snug_name_of_node(struct pool *pool, size_t node);

#endif
