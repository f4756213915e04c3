/* Finds ways to run the operators near the peak tile by tile, with the same results. */
#ifndef SNUG_TRANSFORM_TILE_TILE_H
#define SNUG_TRANSFORM_TILE_TILE_H

#include "base/deadline.h"
#include "transform/tile/sweep.h"

struct tiled_group {
    struct fusion_group group;
    uint64_t ceiling;
    uint32_t tile_count;
    struct tiling_cost cost;
};

/* One way to tile the chain: its fusion groups, in order. The cost is an estimate, since only
 * packing gives the real arena. */
struct scheme {
    const struct tiled_group *groups;
    size_t count;
    struct tiling_cost cost;
};

typedef VEC(struct scheme) scheme_vec;

struct tile_goal {
    uint64_t untiled; /* The arena to beat. */
    uint64_t work;    /* Of the untiled program. */
    /* These only choose among schemes, and never change one. */
    int64_t max_work, max_file_bytes;
    uint64_t setup; /* What the untiled program needs while the runtime sets up. */
    unsigned techniques;
    uint32_t effort, threads;
    struct deadline *deadline;
};

static inline bool is_within_limits(const struct tile_goal *goal, const struct tiling_cost *cost)
{
    return cost->work <= goal->max_work && cost->file_bytes <= goal->max_file_bytes;
}

/* The ceilings on live bytes that have been tried, and the schemes that they gave. */
struct ceiling_search {
    struct pool *pool;
    const struct op_chain *chain;
    const struct tile_goal *goal;
    VEC(struct probe) probes; /* The highest first. */
    scheme_vec schemes;       /* Within the limits, and estimated to gain. It only grows. */
};

/* Lowers the ceiling in large steps. The first three fields must be set, and the rest zeroed. */
snug_status snug_scan_ceilings(struct ceiling_search *search);

/* Bisects up to two gaps that could hold a scheme with an arena under `below`. A gap is skipped if
 * the cheapest scheme of the ceiling above it needs no more than `enough`. */
snug_status snug_bisect_ceilings(struct ceiling_search *search, uint64_t below, uint64_t enough,
                                 bool *is_refined);

/* The arena that a scheme should need, leaving out the untiled program's overhead. */
uint64_t snug_estimate_arena(const struct op_chain *chain, const struct tile_goal *goal,
                             const struct tiling_cost *cost);

/* Whether `a` is the better way to fit a capacity. */
static inline bool is_cheaper(const struct tiling_cost *a, const struct tiling_cost *b)
{
    int64_t work_a = MAX(a->work, 0), work_b = MAX(b->work, 0);
    return work_a != work_b ? work_a < work_b : a->overhead < b->overhead;
}

/* Adds the best schemes under one ceiling, for several weightings of work and file bytes. */
snug_status snug_cover_chain(struct pool *pool, const struct op_chain *chain,
                             const struct tile_goal *goal, uint64_t ceiling, int64_t max_overhead,
                             scheme_vec *schemes);

/* Evens out a group's tiles: finds the lowest ceiling that needs no more of them, which leaves the
 * packer the most room. */
snug_status snug_balance_tiles(struct sweep *sweep, struct tiled_group *tiled);

/* Bit i of `flips` reverses the direction that group i, and so each later one, would sweep in. */
snug_status snug_make_program(struct pool *pool, const struct op_chain *chain,
                              const struct scheme *scheme, uint64_t flips,
                              struct tiled_program *program);

/* `*graph` is for the caller to destroy, even after a failure. Its first operators are the nodes.
 */
snug_status snug_graph_of_program(struct pool *pool, const snug_graph *old,
                                  const struct tiled_program *program, snug_graph **graph,
                                  snug_error *err);

/* Fills in a window for each axis, with the padding that the node needs. The node is a slice, a
 * pad, or a part of an operator that has windows. */
void snug_windows_of_node(const snug_graph *graph, const struct tiled_program *program,
                          const struct tile_node *node, snug_window *windows);

/* The name of a node that tiling adds. NULL if memory ran out. */
const char *snug_name_of_node(struct pool *pool, size_t node);

#endif
