/* A stage is a run of operators with one result. A sweep makes that result band by band. */
#ifndef SNUG_TRANSFORM_TILE_SWEEP_H
#define SNUG_TRANSFORM_TILE_SWEEP_H

#include "transform/tile/chain.h"

enum {
    MAX_STAGE_OPS = 40,
    MAX_STAGE_INPUTS = 8,
    MAX_BANDS = 64,
    MAX_LANES = 3
};

/* What becomes of rows that the next band needs too. */
enum halos {
    HALOS_RECOMPUTED,
    HALOS_KEPT,
    HALOS_KEPT_IF_NARROW
};

struct stage {
    uint32_t first, end; /* Places in the line. */
    int axis;            /* Of the result. Bands along the last axis are groups of channels. */
    uint32_t lanes;      /* Above 1, the next axis is cut too, into tiles. */
    enum halos halos;
    enum run_style style;
    bool is_reversed;
};

/* What a draft needs, and what it adds to the whole operators. */
struct bill {
    uint64_t peak;
    int64_t overhead, work, file_bytes, nodes;
};

struct stage_input {
    uint32_t tensor;
    struct box now, later; /* What the newest band reads, and those after it. */
};

/* How far a sweep has come. To take bands back, rewind to an earlier one. */
struct headway {
    int32_t done;
    uint32_t band_count;
    uint32_t held[MAX_STAGE_OPS]; /* Of each operator's output, for later bands; or SNUG_NONE. */
    uint64_t result_bytes;
    size_t pieces, nodes, inputs; /* The draft's counts. */
    struct bill bill;
};

struct measured;

struct sweep {
    struct pool *pool;
    const struct line *line;
    struct draft draft;
    VEC(struct measured) measured;
    uint64_t ticks;

    struct stage stage;
    uint32_t result;
    struct stage_input inputs[MAX_STAGE_INPUTS];
    size_t input_count;
    uint64_t bystanders; /* Bytes that are live throughout, and not read. */
    bool keeps[MAX_STAGE_OPS];
    uint32_t bands[MAX_BANDS];
    struct headway headway;
};

/* Whether the operators can all be cut, and only the last one's output is read after them. */
bool snug_is_stage(const struct line *line, uint32_t first, uint32_t end);

/* Adds a stage to the draft with the fewest bands that stay under `ceiling`. If that takes more
 * than `most_bands`, or more overhead than `most_overhead`, the headway's peak is SNUG_UNSET and
 * the draft is as it was. */
snug_status snug_fit_stage(struct sweep *sweep, const struct stage *stage, uint64_t ceiling,
                           uint32_t most_bands, int64_t most_overhead);

/* Its steps. */
snug_status snug_add_band(struct sweep *sweep, int32_t rows);
snug_status snug_join_bands(struct sweep *sweep);
/* Chooses the ties of the nodes since `before`, and adds them to the bill. */
snug_status snug_measure_band(struct sweep *sweep, const struct headway *before);
void snug_charge_nodes(struct sweep *sweep, const struct headway *before);

static inline void rewind_to(struct sweep *sweep, const struct headway *headway)
{
    sweep->draft.pieces.count = headway->pieces;
    sweep->draft.nodes.count = headway->nodes;
    sweep->draft.inputs.count = headway->inputs;
    sweep->headway = *headway;
}

static inline void note_counts(struct sweep *sweep)
{
    sweep->headway.pieces = sweep->draft.pieces.count;
    sweep->headway.nodes = sweep->draft.nodes.count;
    sweep->headway.inputs = sweep->draft.inputs.count;
}

static inline const struct op *op_at(const struct line *line, uint32_t place)
{
    return &line->graph->ops.at[line->ops.at[place]];
}

static inline const struct cutting *cutting_at(const struct line *line, uint32_t place)
{
    return &line->tariff->cuttings[line->ops.at[place]];
}

static inline const struct box *box_of(const struct sweep *sweep, uint32_t operand)
{
    return is_piece(&sweep->draft, operand) ? &piece_of(&sweep->draft, operand)->box
                                            : &sweep->line->wholes[operand];
}

/* The operator of the stage that writes it, from 0; or a number past them all. */
static inline uint32_t writer_in_stage(const struct sweep *sweep, uint32_t tensor)
{
    return sweep->line->written_at[tensor] - sweep->stage.first;
}

static inline size_t stage_input_of(const struct sweep *sweep, uint32_t tensor)
{
    size_t index = 0;
    while (index < sweep->input_count && sweep->inputs[index].tensor != tensor)
        index++;
    return index;
}

#endif
