#include "pipeline/pipeline.h"

#include "base/options.h"
#include "pipeline/dump.h"

static bool counts_live_bytes(const struct plan_request *request)
{
    return request->options->live_bytes;
}

/* A runtime and a target's clock both need to see every step. */
static bool has_removable_views(const struct plan_request *request)
{
    const snug_graph *graph = request->graph;
    if (request->runtime || request->options->target)
        return false;
    FOR_EACH (const uint32_t, id, graph->regions.at[SNUG_MAIN_REGION].order)
        if (snug_is_view_op(graph, &graph->ops.at[*id]))
            return true;
    return false;
}

static bool recomputes(const struct plan_request *request)
{
    return request->options->recompute;
}

static snug_status recompute(struct plan_request request, snug_plan **plan)
{
    if (request.options->algorithm != SNUG_ALGORITHM_AUTO)
        return BAD_INPUT(request.err, "recomputation takes no classic algorithm");
    return request.options->target ? snug_add_timed_reruns(request, plan)
                                   : snug_add_reruns(request, plan);
}

static bool has_target(const struct plan_request *request)
{
    return request->options->target;
}

/* Training and tiling come before these, and make the graph; sharding runs them for each device's.
 * The last two end in the passes of passes.c: alias, pack and check. */
static const struct {
    bool (*applies)(const struct plan_request *request); /* NULL: always. */
    stage_fn *run;
} STAGES[] = {
    [STAGE_LIVE_BYTES] = {counts_live_bytes, snug_count_live_bytes},
    [STAGE_VIEWS] = {has_removable_views, snug_plan_without_views},
    [STAGE_RECOMPUTE] = {recomputes, recompute},
    [STAGE_TIER] = {has_target, snug_assign_tiers},
    [STAGE_ORDER] = {NULL, snug_choose_order},
};

static snug_status run_from(size_t stage, struct plan_request request, snug_plan **plan)
{
    *plan = NULL;
    while (STAGES[stage].applies && !STAGES[stage].applies(&request))
        stage++;
    return STAGES[stage].run(request, plan);
}

snug_status snug_run_pipeline(struct plan_request request, snug_plan **plan)
{
    *plan = NULL;
    FOR_EACH (const struct fixed_memory, memory, request.graph->memories)
        if (request.options->max_arena && strncmp(memory->name, "arena ", strlen("arena ")) == 0)
            return BAD_INPUT(request.err,
                             "the memory '%.200s' has a name that a further arena may need",
                             memory->name);
    snug_dump_training(request.options, request.graph);
    snug_status status = run_from(0, request, plan);
    if (*plan)
        snug_dump_plan(request.options, request.graph, *plan);
    return status;
}

snug_status snug_run_after(enum stage stage, struct plan_request request, snug_plan **plan)
{
    return run_from(stage + 1U, request, plan);
}

snug_status snug_hand_out(snug_status status, snug_plan **plan)
{
    if (status != SNUG_OK && status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET) {
        snug_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

static snug_status plan_graph(const snug_graph *graph, const snug_options *given, snug_plan **plan,
                              snug_error *err)
{
    snug_options options;
    *plan = NULL;
    TRY(snug_take_options(&options, given, err));
    TRY(snug_require_finished(graph, err));
    return snug_run_pipeline((struct plan_request){.graph = graph, .options = &options, .err = err},
                             plan);
}

snug_status snug_plan_graph(const snug_graph *graph, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    REFUSE_NULL(plan, err);
    snug_error own = {0};
    snug_status status = plan_graph(graph, options, plan, &own);
    if (*plan)
        snug_conclude(status, &own, &(*plan)->outcome);
    return snug_conclude(status, &own, err);
}
