/* The stages that turn a graph into a checked plan. Each does its own work and hands the rest to
 * those after it, often several times. */
#ifndef SNUG_PIPELINE_PIPELINE_H
#define SNUG_PIPELINE_PIPELINE_H

#include "base/deadline.h"
#include "pipeline/runtime/runtime.h"

enum stage {
    STAGE_LIVE_BYTES,
    STAGE_VIEWS,
    STAGE_RECOMPUTE,
    STAGE_TIER,
    STAGE_ORDER
};

struct plan_request {
    const snug_graph *graph;
    const struct runtime_model *runtime; /* NULL unless a runtime adds to the plan. */
    const snug_options *options;         /* Valid ones. */
    snug_error *err;
    /* What recomputation hands to tier assignment. */
    const struct ids *orders; /* For each region; the main one's may repeat operators. */
    uint64_t headroom;        /* Bytes of home to keep free of live tensors, for gaps in packing. */
};

/* A stage returns as snug_plan_graph does. */
typedef snug_status stage_fn(struct plan_request request, snug_plan **plan);

/* Runs all stages that apply, or those after one. */
stage_fn snug_run_pipeline;
snug_status snug_run_after(enum stage stage, struct plan_request request, snug_plan **plan);

stage_fn snug_count_live_bytes, snug_plan_without_views, snug_add_reruns, snug_add_timed_reruns,
    snug_assign_tiers, snug_choose_order;

snug_status snug_plan_buffers(const snug_buffers *buffers, const snug_options *options,
                              snug_plan **plan, snug_error *err);

/* As snug_judge_fit, for the home of a plan for a target. */
snug_status snug_judge_home(const snug_plan *plan, snug_error *err);

/* Hands out the plan if `status` allows, else destroys it. */
snug_status snug_hand_out(snug_status status, snug_plan **plan);

static inline struct plan_request with_options(struct plan_request request,
                                               const snug_options *options)
{
    request.options = options;
    return request;
}

#endif
