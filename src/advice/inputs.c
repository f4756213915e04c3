/* Advice on inputs. The application fills them whole, so their size bounds every plan. */
#include "advice/advice.h"
#include "base/options.h"
#include "driver/tiling/tiling.h"
#include "report/prose.h"

enum {
    FLOOR_PERCENT = 75 /* The inputs are pointed out if they take this much of the plan. */
};

/* Whether its only reader turns it into the int8 tensor that the application could fill itself. */
static bool is_quantised_at_once(const snug_graph *graph, uint32_t id)
{
    const struct tensor *tensor = &graph->tensors.at[id];
    if (strcmp(tensor->type, "float32") != 0 || tensor->readers.count != 1)
        return false;
    const struct op *reader = &graph->ops.at[tensor->readers.at[0]];
    return strcmp(reader->type, "QUANTIZE") == 0 && reader->outputs.count == 1 &&
           in_arena(graph, reader->outputs.at[0]) &&
           strcmp(graph->tensors.at[reader->outputs.at[0]].type, "int8") == 0;
}

/* Plans the untiled model as if each such input were int8, and aliased its quantised copy. Leaves
 * `*needed` alone if there is no such input. */
static snug_status need_with_int8_inputs(struct pool *pool, struct adviser *adviser,
                                         struct specialised *run, uint64_t *needed)
{
    const snug_model *model = adviser->model->original ? adviser->model->original : adviser->model;
    snug_options options = quick_options(adviser);
    snug_error ignored;
    snug_plan *plan;
    bool is_changed = false;
    TRY(snug_specialise(pool, model, options.kernels, run, &ignored));
    snug_graph graph = *run->graph;
    NEED(graph.tensors.at =
             snug_copy(pool, graph.tensors.at, graph.tensors.count * sizeof *graph.tensors.at));
    NEED(graph.ops.at = snug_copy(pool, graph.ops.at, graph.ops.count * sizeof *graph.ops.at));
    FOR_EACH (const uint32_t, input, graph.regions.at[SNUG_MAIN_REGION].inputs) {
        if (!is_reusable(&graph, *input) || !is_quantised_at_once(&graph, *input))
            continue;
        struct op *reader = &graph.ops.at[graph.tensors.at[*input].readers.at[0]];
        snug_sharing view = {SNUG_SHARING_VIEW, reader->outputs.at[0], *input, true, 0};
        graph.tensors.at[*input].bytes = graph.tensors.at[view.output].bytes;
        NEED(reader->sharing = snug_copy(pool, &view, sizeof view));
        reader->sharing_count = 1;
        is_changed = true;
    }
    if (!is_changed)
        return SNUG_OK;
    snug_status status =
        snug_run_pipeline((struct plan_request){&graph, NULL, &options, .err = &ignored}, &plan);
    if (status == SNUG_OK)
        *needed = plan->info.needed + snug_most_scratch(run->runtime);
    snug_plan_destroy(plan);
    return ignore_failure(status);
}

snug_status snug_advise_on_inputs(struct adviser *adviser)
{
    const snug_graph *graph = adviser->model->graph;
    uint64_t floor = snug_input_bytes(graph), now = adviser->plan->info.needed;
    uint64_t usable = snug_usable_capacity(&adviser->options), with_int8 = SNUG_UNSET;
    bool is_wanted =
        usable == SNUG_UNSET ? adviser->model->tiled != NULL : bytes_to_fit(adviser->plan) > usable;
    if (!is_wanted)
        return SNUG_OK;
    if (floor > usable || floor * 100 >= now * FLOOR_PERCENT)
        ADVISE(adviser, "The %s alone %s %s bytes, which no plan or tiling can lower.",
               graph->regions.at[SNUG_MAIN_REGION].inputs.count == 1 ? "input" : "inputs",
               graph->regions.at[SNUG_MAIN_REGION].inputs.count == 1 ? "takes" : "take",
               snug_grouped(floor).text);
    struct pool pool = snug_pool(adviser->options.allocator);
    struct specialised run = {0};
    snug_status status = need_with_int8_inputs(&pool, adviser, &run, &with_int8);
    snug_graph_destroy(run.own_graph);
    snug_pool_free(&pool);
    if (status != SNUG_OK || with_int8 >= now)
        return status;
    with_int8 += adviser->plan->account.arena.tail;
    ADVISE(adviser, "Converted with an int8 input, the model needs about %s bytes untiled%s.",
           snug_grouped(with_int8).text,
           usable != SNUG_UNSET && with_int8 <= usable ? "; that fits" : "");
    return SNUG_OK;
}
