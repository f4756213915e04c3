/* Planning a graph with required views: the passes get it without them, and they are put back into
 * the plan. So no pass charges for a view, and none is kept from running an operator again. */
#include "schedule/expand/views.h"

#include "base/options.h"
#include "check/check.h"
#include "pipeline/passes.h"
#include "pipeline/search.h"

struct simplifier {
    struct pool pool;
    const snug_graph *graph;
    const snug_options *options;
    bool *is_removed; /* For each operator. */
    struct view *views;
    snug_graph simple;
    /* The graph allows plans that the simple one does not, such as reusing the rest of a base while
     * a slice of it lives on. */
    bool is_restricted;
    snug_error *err;
};

/* Wherever its input lies, each view must then be in a place that it may have. */
static bool follows_input(const struct simplifier *simplifier, const struct op *op)
{
    const struct tensor *tensors = simplifier->graph->tensors.at;
    FOR_EACH_OF (const snug_sharing, way, op->sharing, op->sharing_count) {
        const struct tensor *view = &tensors[way->output];
        struct view place = snug_view_through(simplifier->graph, simplifier->views, way);
        uint64_t alignment = offset_alignment(simplifier->options),
                 unit = lcm(view->alignment, alignment);
        if (!view->bytes || view->pinned != SNUG_UNSET || place.offset % unit ||
            lcm(tensors[place.base].alignment, alignment) % unit)
            return false;
    }
    return true;
}

/* Locates the views of the operators to remove. False if there is none. */
static bool locate_views(struct simplifier *simplifier)
{
    const snug_graph *graph = simplifier->graph;
    bool any = false;
    FOR_EACH (const uint32_t, id, graph->regions.at[SNUG_MAIN_REGION].order) {
        const struct op *op = &graph->ops.at[*id];
        simplifier->is_removed[*id] = simplifier->is_removed[*id] && follows_input(simplifier, op);
        any |= simplifier->is_removed[*id];
        FOR_EACH_OF (const snug_sharing, way, op->sharing, op->sharing_count)
            simplifier->views[way->output] = simplifier->is_removed[*id]
                                                 ? snug_view_through(graph, simplifier->views, way)
                                                 : (struct view){0, way->output, true};
    }
    return any;
}

/* Whether what the operator demands of its inputs holds for their bases too. */
static bool accepts_bases(const struct simplifier *simplifier, const struct op *op, uint32_t *names)
{
    snug_note_names(op, simplifier->views, names);
    FOR_EACH_OF (const snug_sharing, way, op->sharing, op->sharing_count)
        if (way->required && !shares_as_base(simplifier->views, names, way->input))
            return false;
    for (size_t i = 0; op->control != SNUG_CONTROL_NONE && i < op->inputs.count; i++)
        if (op->inputs.at[i] != SNUG_NONE && !simplifier->views[op->inputs.at[i]].is_whole)
            return false;
    return true;
}

/* Goes backwards, as a view that stays makes demands of its own input in turn. */
static snug_status choose_views(struct simplifier *simplifier, bool *any)
{
    const snug_graph *graph = simplifier->graph;
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    uint32_t *names;
    NEW(&simplifier->pool, simplifier->is_removed, graph->ops.count);
    NEW(&simplifier->pool, names, graph->tensors.count);
    TRY(snug_no_views(&simplifier->pool, graph, &simplifier->views));
    FOR_EACH (const uint32_t, id, order)
        simplifier->is_removed[*id] = snug_is_view_op(graph, &graph->ops.at[*id]);
    FOR_EACH (const uint32_t, id, order)
        FOR_EACH (const uint32_t, first, graph->ops.at[*id].after)
            simplifier->is_removed[*id] = simplifier->is_removed[*first] = false;
    locate_views(simplifier);
    for (size_t at = order.count; at-- > 0;) {
        const struct op *op = &graph->ops.at[order.at[at]];
        if (simplifier->is_removed[order.at[at]] || accepts_bases(simplifier, op, names))
            continue;
        FOR_EACH (const uint32_t, input, op->inputs)
            if (is_value(graph, *input) && graph->tensors.at[*input].producer != SNUG_NONE)
                simplifier->is_removed[graph->tensors.at[*input].producer] = false;
    }
    *any = locate_views(simplifier);
    return SNUG_OK;
}

/* What overwrites a view now waits for all readers of its base, which can change the order. */
static bool has_same_order(const struct simplifier *simplifier)
{
    const uint32_t *next = simplifier->simple.regions.at[SNUG_MAIN_REGION].order.at;
    FOR_EACH (const uint32_t, id, simplifier->graph->regions.at[SNUG_MAIN_REGION].order)
        if (!simplifier->is_removed[*id] && *next++ != *id)
            return false;
    return true;
}

static snug_status plan_rest(const struct simplifier *simplifier, const snug_graph *graph,
                             const snug_options *options, snug_plan **plan)
{
    return snug_run_after(
        STAGE_VIEWS,
        (struct plan_request){.graph = graph, .options = options, .err = simplifier->err}, plan);
}

/* SNUG_BAD_INPUT if no views can be removed, or what the graph demands cannot hold without them. */
static snug_status plan_without_views(struct simplifier *simplifier, snug_plan **plan)
{
    const snug_graph *graph = simplifier->graph;
    snug_options options = *simplifier->options;
    bool any;
    TRY(choose_views(simplifier, &any));
    if (!any)
        return SNUG_BAD_INPUT;
    TRY(snug_clone_graph(&simplifier->pool, graph, &simplifier->simple));
    TRY(snug_remove_views(&simplifier->pool, &simplifier->simple, simplifier->views,
                          &simplifier->is_restricted, simplifier->err));
    TRY(snug_derive_graph(&simplifier->pool, &simplifier->simple, simplifier->err));
    if (!has_same_order(simplifier) &&
        (options.keep_order || options.algorithm != SNUG_ALGORITHM_AUTO))
        return SNUG_BAD_INPUT;
    for (size_t t = 0; t < graph->tensors.count && !options.live_bytes; t++)
        simplifier->is_restricted |= !simplifier->views[t].is_whole;
    options.seconds /= simplifier->is_restricted ? 2 : 1;
    return plan_rest(simplifier, &simplifier->simple, &options, plan);
}

static snug_status restore_and_check(struct simplifier *simplifier, snug_plan *plan)
{
    const snug_options *options = simplifier->options;
    snug_error fault = {0};
    TRY(snug_restore_views(&simplifier->pool, simplifier->graph, simplifier->views,
                           options->keep_inputs, plan));
    plan->account.is_reordered |= !has_same_order(simplifier);
    plan->account.options.seconds = options->seconds;
    snug_status status = snug_verify_plan(simplifier->graph, plan, options, &fault);
    return status == SNUG_FAULT ? snug_assign_blame(SNUG_OK, &fault, simplifier->err) : status;
}

static struct rank rank_for(const snug_options *options, const snug_plan *plan)
{
    return rank_of(plan->info.needed,
                   options->capacity == SNUG_UNSET ? 0 : snug_usable_capacity(options),
                   plan->info.added_flops);
}

/* Bounds on the simple graph prove nothing of the graph itself. */
static void take_bounds(snug_plan *plan, const snug_plan *stated)
{
    plan->info.lower_bound = stated ? MIN(stated->info.lower_bound, plan->info.needed) : 0;
    plan->account.has_order_bound = stated && stated->account.has_order_bound;
    plan->account.contested_ties = true;
}

/* Plans the graph with its views too, and keeps the better plan. `*plan` may come in as NULL. */
static snug_status compare_with_stated(struct simplifier *simplifier, snug_plan **plan)
{
    snug_options options = *simplifier->options;
    snug_plan *stated = NULL;
    options.seconds /= *plan ? 2 : 1;
    bool is_enough = *plan && options.capacity != SNUG_UNSET && !(*plan)->info.rerun_count &&
                     (*plan)->info.needed <= snug_usable_capacity(&options);
    snug_status status = is_enough || (*plan && (*plan)->account.interrupted)
                             ? SNUG_OK
                             : plan_rest(simplifier, simplifier->graph, &options, &stated);
    if (!*plan || status == SNUG_NO_MEMORY || status == SNUG_INTERNAL ||
        (stated && snug_outranks(rank_for(&options, stated), rank_for(&options, *plan)))) {
        snug_plan_destroy(*plan);
        *plan = stated;
        return status;
    }
    take_bounds(*plan, stated);
    snug_plan_destroy(stated);
    return snug_judge_fit(&options, (*plan)->info.needed, (*plan)->info.lower_bound,
                          simplifier->err);
}

static snug_status plan_with_views(struct simplifier *simplifier, snug_plan **plan)
{
    snug_status status = plan_without_views(simplifier, plan);
    if (*plan)
        TRY(restore_and_check(simplifier, *plan));
    bool is_verdict = status == SNUG_OK || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET;
    return status == SNUG_BAD_INPUT || (is_verdict && simplifier->is_restricted)
               ? compare_with_stated(simplifier, plan)
               : status;
}

snug_status snug_plan_without_views(struct plan_request request, snug_plan **plan)
{
    struct simplifier simplifier = {.pool = snug_pool(request.options->allocator),
                                    .graph = request.graph,
                                    .options = request.options,
                                    .err = request.err};
    snug_status status = plan_with_views(&simplifier, plan);
    snug_pool_free(&simplifier.simple.pool);
    snug_pool_free(&simplifier.pool);
    return snug_hand_out(status, plan);
}
