/* What an application may rely on from its unchanged model: the arena's size, inputs that survive a
 * run, and inputs and outputs that do not overlap. All of these differ between builds of the
 * kernels, since their scratch moves the tensors. */
#ifndef SNUG_PIPELINE_RUNTIME_BASELINE_H
#define SNUG_PIPELINE_RUNTIME_BASELINE_H

#include "pipeline/runtime/runtime.h"

enum fate {
    FATE_INTACT,
    FATE_AT_RISK, /* Only a called region overwrites it, so it survives some runs. */
    FATE_LOST
};

/* A run on one build. */
struct run_outcome {
    uint64_t needed;
    enum fate *fates;     /* For each input. */
    uint64_t *io_offsets; /* The offsets of the inputs and then the outputs; SNUG_UNSET for none. */
    bool is_overrun;
    bool loses_state; /* Scratch lies on a tensor that must last from run to run. */
};

/* Each array has an entry for each build. */
struct baseline {
    const struct run_outcome *runs; /* Of the model as given. NULL if inputs may be overwritten. */
    const struct run_outcome *unplanned;
    uint64_t added;            /* Overhead that tiling added, which a plan must win back. */
    enum layout_source layout; /* The one that reproduces `runs`; LAYOUT_NEW if none does. */
};

snug_status snug_survey_baseline(struct pool *pool, const snug_graph *graph,
                                 const struct runtime_model *runtime, const snug_options *options,
                                 struct baseline *baseline, snug_error *err);

/* The most that a plan may need on a build. */
uint64_t snug_ceiling_of(const struct runtime_model *runtime, size_t build);

/* Whether the input must be intact after a run on a build. */
bool snug_must_survive(const struct runtime_model *runtime, const snug_options *options,
                       size_t build, size_t input);

/* A shallow copy of the graph, with `promises` for what the baseline gives on any build. */
snug_status snug_promised_graph(struct pool *pool, const snug_graph *graph,
                                const struct runtime_model *runtime, const snug_graph **promised);

/* Simulates the plan on each build. Without a baseline, only the options constrain it. */
snug_status snug_try_on_builds(const snug_graph *graph, const struct runtime_model *runtime,
                               const snug_plan *plan, const snug_options *options,
                               struct trial_runs *trial, snug_error *err);

/* Whether a build needs so much less than the first that the first one's scratch must cause its
 * peak. Tiling for the first then cannot help this build. */
static inline bool cannot_gain_from_tiling(uint64_t need, uint64_t need_of_first)
{
    return need < need_of_first / 2;
}

#endif
