/* Runs the passes, and lets no result out that the checker has not passed. */
#ifndef SNUG_PIPELINE_PIPELINE_H
#define SNUG_PIPELINE_PIPELINE_H

#include "base/deadline.h"
#include "pipeline/runtime/runtime.h"

/* What an earlier stage hands to tier assignment. All zero if there is none. */
struct tier_request {
    const struct ids *orders; /* For each region; the main one's may repeat operators. */
    uint64_t headroom;        /* Bytes of home to keep free of live tensors, for gaps in packing. */
};

/* These take valid options and return as snug_plan_graph does. `runtime` may be NULL. */
snug_status snug_plan_for(const snug_graph *graph, const struct runtime_model *runtime,
                          const snug_options *options, snug_plan **plan, snug_error *err);
/* The parts of snug_plan_for. The first takes the graph as it is, without simplifying it. */
snug_status snug_plan_as_stated(const snug_graph *graph, const struct runtime_model *runtime,
                                const snug_options *options, snug_plan **plan, snug_error *err);
snug_status snug_plan_views(const snug_graph *graph, const snug_options *options, snug_plan **plan,
                            snug_error *err);
snug_status snug_plan_live_bytes(const snug_graph *graph, const struct runtime_model *runtime,
                                 const snug_options *options, snug_plan **plan, snug_error *err);
snug_status snug_plan_reruns(const snug_graph *graph, const struct runtime_model *runtime,
                             const snug_options *options, snug_plan **plan, snug_error *err);
snug_status snug_plan_tiers(const snug_graph *graph, struct tier_request request,
                            const snug_options *options, snug_plan **plan, snug_error *err);
snug_status snug_plan_tiered_reruns(const snug_graph *graph, const snug_options *options,
                                    snug_plan **plan, snug_error *err);
snug_status snug_plan_buffers(const snug_buffers *buffers, const snug_options *options,
                              snug_plan **plan, snug_error *err);

/* Of two plans for a target: the one that misses home's capacity by less, and then the faster. */
bool snug_is_better_timed(const snug_plan *a, const snug_plan *b, uint64_t capacity);

/* As snug_judge_fit, for the home of a plan for a target. */
snug_status snug_judge_home(const snug_plan *plan, snug_error *err);

/* Hands out the plan if `status` allows, else destroys it. */
snug_status snug_hand_out(snug_status status, snug_plan **plan);

#endif
