/* A fusion group is a run of operators. A sweep makes the last one's result in tiles of rows,
 * so no tensor inside the group need ever exist whole. Two 3x3 convolutions, in two tiles:
 *
 *     result          0 1 2 3 | 4 5 6 7
 *     between       0 1 2 3 4 | 3 4 5 6 7       rows 3 and 4 are the halo: kept, or computed again
 *     input       0 1 2 3 4 5 | 2 3 4 5 6 7
 *
 * A tensor inside that is also read after the group is a side result. Each tile saves its new rows
 * of it, and they are joined at the end.
 *
 * After Alwani et al., "Fused-layer CNN accelerators" (MICRO 2016), and the patch-based inference
 * of Lin et al., "MCUNetV2" (NeurIPS 2021). */
#ifndef SNUG_TRANSFORM_TILE_SWEEP_H
#define SNUG_TRANSFORM_TILE_SWEEP_H

#include "transform/tile/chain.h"
#include "transform/tile/tuning.h"

/* What happens to rows that the next tile also needs. */
enum halos {
    HALOS_RECOMPUTED,
    HALOS_KEPT,
    HALOS_KEPT_IF_NARROW
};

struct fusion_group {
    uint32_t first, end; /* Positions in the chain. */
    int axis;            /* The result's axis that is cut. It may be that of the channels. */
    uint32_t columns;    /* Above 1, the next axis is also cut, into this many. */
    enum halos halos;
    enum padding_style style;
    bool is_reversed;
    bool keeps_weights; /* Compressed weights are decoded once, not for each tile. */
};

/* The peak of live bytes, and what tiling adds to the untiled operators' costs. */
struct tiling_cost {
    uint64_t peak;
    int64_t overhead, work, file_bytes, nodes;
};

struct group_input {
    uint32_t tensor;
    struct box now, later; /* What the current tile reads, and all later ones. */
};

struct side_result {
    uint32_t writer; /* Among the group's operators. */
    uint32_t tiles[MAX_TILES];
};

/* A sweep's progress. Rewinding to an earlier checkpoint undoes tiles. */
struct checkpoint {
    int32_t done;
    uint32_t tile_count;
    uint32_t held[MAX_GROUP_OPS]; /* Each operator's kept halo, or SNUG_NONE. */
    struct {
        int32_t done;
        uint32_t tile_count;
    } sides[MAX_SIDE_RESULTS];
    uint64_t result_bytes;
    size_t pieces, nodes, inputs; /* The program's counts. */
    struct tiling_cost cost;
};

struct tracked;

struct sweep {
    struct pool *pool;
    const struct op_chain *chain;
    struct tiled_program program;
    VEC(struct tracked) tracked;
    uint64_t ticks;

    struct fusion_group group;
    int axes[MAX_GROUP_OPS]; /* As snug_trace_axes gives them. */
    uint32_t result;
    struct side_result sides[MAX_SIDE_RESULTS];
    size_t side_count;
    struct group_input inputs[MAX_GROUP_INPUTS];
    size_t input_count;
    uint64_t resident_bytes; /* Live throughout the group, and not tracked tile by tile. */
    bool keeps[MAX_GROUP_OPS];
    uint32_t weights[MAX_GROUP_OPS]; /* For a decoder that runs once: its first output. */
    uint32_t tiles[MAX_TILES];
    struct checkpoint checkpoint;
};

/* Whether the operators can all be cut, and few enough of their outputs are read after them. */
bool snug_is_group(const struct op_chain *chain, uint32_t first, uint32_t end);
size_t snug_count_side_results(const struct op_chain *chain, uint32_t first, uint32_t end);

/* For each of the group's operators, the axis of its output that is cut, or NO_AXIS. Reshapes and
 * transposes make it differ from the result's. */
void snug_trace_axes(const struct op_chain *chain, const struct fusion_group *group, int *axes);

/* Adds a group to the program, in the fewest tiles that stay under `ceiling`. If that exceeds
 * `max_tiles` or `max_overhead`, the program is unchanged and the checkpoint's peak is
 * SNUG_UNSET. */
snug_status snug_fit_group(struct sweep *sweep, const struct fusion_group *group, uint64_t ceiling,
                           uint32_t max_tiles, int64_t max_overhead);

/* The steps of snug_fit_group. */
snug_status snug_decode_weights(struct sweep *sweep);
snug_status snug_add_tile(struct sweep *sweep, int32_t rows);
/* Joins `tensor` from its tiles, which are in the order of the sweep. */
snug_status snug_join_tiles(struct sweep *sweep, const uint32_t *tiles, uint32_t count, int axis,
                            uint32_t tensor);
/* Chooses the aliases of the nodes since `before`, and adds those nodes to the cost. */
snug_status snug_measure_tile(struct sweep *sweep, const struct checkpoint *before);
void snug_add_node_costs(struct sweep *sweep, const struct checkpoint *before);
/* Subtracts the cost of the untiled operator, which its parts replace. */
void snug_subtract_untiled(struct sweep *sweep, uint32_t position);

static inline void rewind_to(struct sweep *sweep, const struct checkpoint *checkpoint)
{
    sweep->program.pieces.count = checkpoint->pieces;
    sweep->program.nodes.count = checkpoint->nodes;
    sweep->program.inputs.count = checkpoint->inputs;
    sweep->checkpoint = *checkpoint;
}

static inline void note_counts(struct sweep *sweep)
{
    sweep->checkpoint.pieces = sweep->program.pieces.count;
    sweep->checkpoint.nodes = sweep->program.nodes.count;
    sweep->checkpoint.inputs = sweep->program.inputs.count;
}

static inline const struct op *op_at(const struct op_chain *chain, uint32_t position)
{
    return &chain->graph->ops.at[chain->ops.at[position]];
}

static inline const struct access_map *access_map_at(const struct op_chain *chain,
                                                     uint32_t position)
{
    return &chain->cost_model->access_maps[chain->ops.at[position]];
}

/* The fold that ends at `position`, if all of it lies in a group that starts at `first`. */
static inline const struct fold *fold_at(const struct op_chain *chain, uint32_t first,
                                         uint32_t position)
{
    const struct fold **folds = chain->cost_model->folds;
    const struct fold *fold = folds ? folds[chain->ops.at[position]] : NULL;
    return fold && chain->written_at[fold->first_output] >= first ? fold : NULL;
}

/* An operator as the group runs it: itself, or the fold that ends at it. Nothing reads the other
 * operators of that fold, so they get no parts. */
struct group_member {
    const struct op *op;
    const struct access_map *access_map;
};

static inline struct group_member member_at(const struct op_chain *chain, uint32_t first,
                                            uint32_t position)
{
    const struct fold *fold = fold_at(chain, first, position);
    return fold ? (struct group_member){&fold->op, &fold->access_map}
                : (struct group_member){op_at(chain, position), access_map_at(chain, position)};
}

static inline struct group_member member_of(const struct sweep *sweep, uint32_t k)
{
    return member_at(sweep->chain, sweep->group.first, sweep->group.first + k);
}

static inline uint32_t op_count(const struct sweep *sweep)
{
    return sweep->group.end - sweep->group.first;
}

static inline bool is_decoded_once(const struct sweep *sweep, uint32_t k)
{
    return sweep->group.keeps_weights && k < op_count(sweep) &&
           access_map_at(sweep->chain, sweep->group.first + k)->decodes;
}

static inline const struct box *box_of(const struct sweep *sweep, uint32_t operand)
{
    return is_piece(&sweep->program, operand) ? &piece_of(&sweep->program, operand)->box
                                              : &sweep->chain->full_boxes[operand];
}

/* The index in the group of the tensor's writer; at least op_count if that lies outside. */
static inline uint32_t writer_in_group(const struct sweep *sweep, uint32_t tensor)
{
    return sweep->chain->written_at[tensor] - sweep->group.first;
}

static inline size_t group_input_of(const struct sweep *sweep, uint32_t tensor)
{
    size_t index = 0;
    while (index < sweep->input_count && sweep->inputs[index].tensor != tensor)
        index++;
    return index;
}

#endif
