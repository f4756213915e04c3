/* Puts views back into a plan that was made without them. A view is made at its place in the given
 * order, or earlier if a step reads it or its base is about to die. It is made again whenever its
 * base has been recomputed. Its base is then live anyway, so the plan needs no more bytes. */
#include "schedule/expand/views.h"

#include <string.h>

#include "analysis/liveness.h"
#include "schedule/expand/expand.h"

struct restorer {
    struct pool *pool;
    const snug_graph *graph;
    const struct view *views;
    snug_plan *plan;
    snug_plan before;     /* The plan as it came, for its steps. */
    uint32_t *moved;      /* For each old step: its new number. */
    uint32_t *buffer_of;  /* For each tensor: its latest buffer. */
    uint32_t *made_from;  /* For each view operator: the base's buffer at its latest run. */
    bool *has_run;        /* For each operator. */
    bool *lasts;          /* For each old buffer: it lives to the end of the run. */
    struct ids *views_of; /* For each base: the operators of its views, until all have run. */
    size_t next_given;    /* In the given order: the first operator that has not run. */
    id_vec pending;
};

static bool makes_views(const struct restorer *restorer, uint32_t op)
{
    struct ids outputs = restorer->graph->ops.at[op].outputs;
    return outputs.count && is_view_tensor(restorer->views, outputs.at[0]);
}

static uint32_t base_of(const struct restorer *restorer, uint32_t op)
{
    return restorer->views[restorer->graph->ops.at[op].outputs.at[0]].base;
}

static snug_status add_view_step(struct restorer *restorer, uint32_t id)
{
    const struct op *op = &restorer->graph->ops.at[id];
    snug_plan *plan = restorer->plan;
    snug_step step = {.op = id, .end = (uint32_t)plan->steps.count + 1};
    restorer->made_from[id] = restorer->buffer_of[base_of(restorer, id)];
    restorer->has_run[id] = true;
    snug_buffer base = plan->buffers.at[restorer->made_from[id]];
    FOR_EACH (const uint32_t, output, op->outputs) {
        const struct tensor *tensor = &restorer->graph->tensors.at[*output];
        const char *name = snug_copy_text(&plan->pool, tensor->name, strlen(tensor->name));
        NEED(name);
        restorer->buffer_of[*output] = (uint32_t)plan->buffers.count;
        PUSH(&plan->pool, plan->buffers,
             (snug_buffer){.name = name,
                           .tensor = *output,
                           .memory = base.memory,
                           .offset = base.offset + restorer->views[*output].offset,
                           .size = tensor->bytes});
    }
    TRY(snug_list_buffers(plan, restorer->buffer_of, op->inputs, &step.reads));
    TRY(snug_list_buffers(plan, restorer->buffer_of, op->outputs, &step.writes));
    PUSH(&plan->pool, plan->steps, step);
    return SNUG_OK;
}

/* Runs a view operator on its base's latest buffer, after any views that lie between the two. */
static snug_status run_view(struct restorer *restorer, uint32_t op)
{
    const snug_graph *graph = restorer->graph;
    uint32_t base = restorer->buffer_of[base_of(restorer, op)];
    while (op != SNUG_NONE && !(restorer->has_run[op] && restorer->made_from[op] == base)) {
        uint32_t input = graph->ops.at[op].sharing[0].input;
        PUSH(restorer->pool, restorer->pending, op);
        op = is_view_tensor(restorer->views, input) ? graph->tensors.at[input].producer : SNUG_NONE;
    }
    while (restorer->pending.count)
        TRY(add_view_step(restorer, restorer->pending.at[--restorer->pending.count]));
    return SNUG_OK;
}

/* Replaces bases by the views that the graph names. */
static snug_status read_views(struct restorer *restorer, struct ids tensors, snug_buffer_list *list)
{
    FOR_EACH (const uint32_t, tensor, tensors)
        if (is_view_tensor(restorer->views, *tensor))
            TRY(run_view(restorer, restorer->graph->tensors.at[*tensor].producer));
    return snug_list_buffers(restorer->plan, restorer->buffer_of, tensors, list);
}

static snug_status run_first_time(struct restorer *restorer, struct ids ops)
{
    FOR_EACH (const uint32_t, op, ops)
        if (makes_views(restorer, *op) && !restorer->has_run[*op])
            TRY(run_view(restorer, *op));
    return SNUG_OK;
}

/* Every operator must run once, so a buffer that dies by `end` has its remaining views made now. */
static snug_status run_before_death(struct restorer *restorer, snug_buffer_list buffers,
                                    int64_t end)
{
    FOR_EACH (const uint32_t, id, buffers) {
        if (*id == SNUG_NONE || restorer->lasts[*id] || restorer->plan->buffers.at[*id].upper > end)
            continue;
        struct ids *ops = &restorer->views_of[restorer->plan->buffers.at[*id].tensor];
        TRY(run_first_time(restorer, *ops));
        ops->count = 0;
    }
    return SNUG_OK;
}

static snug_status run_views_in_given_order(struct restorer *restorer)
{
    struct ids order = restorer->graph->regions.at[SNUG_MAIN_REGION].order;
    for (; restorer->next_given < order.count; restorer->next_given++) {
        TRY(run_first_time(restorer, (struct ids){&order.at[restorer->next_given], 1}));
        if (!restorer->has_run[order.at[restorer->next_given]])
            break;
    }
    return SNUG_OK;
}

static snug_status restore_step(struct restorer *restorer, uint32_t old)
{
    snug_plan *plan = restorer->plan;
    snug_step *step = &restorer->before.steps.at[old];
    const struct op *op = &restorer->graph->ops.at[step->op];
    TRY(run_first_time(restorer, op->predecessors));
    TRY(run_before_death(restorer, step->reads, step->end));
    TRY(read_views(restorer, op->inputs, &step->reads));
    uint32_t shift = (uint32_t)plan->steps.count - old;
    for (uint32_t inner = old; inner < step->end; inner++) {
        snug_step copy = restorer->before.steps.at[inner];
        copy.end += shift;
        for (uint32_t b = copy.first_block; b < copy.first_block + copy.block_count; b++) {
            plan->blocks.at[b].first_step += shift;
            plan->blocks.at[b].end_step += shift;
        }
        restorer->moved[inner] = inner + shift;
        PUSH(&plan->pool, plan->steps, copy);
    }
    restorer->has_run[step->op] = true;
    FOR_EACH (const uint32_t, id, step->writes)
        if (*id != SNUG_NONE)
            restorer->buffer_of[plan->buffers.at[*id].tensor] = *id;
    TRY(run_views_in_given_order(restorer));
    return run_before_death(restorer, step->writes, step->end);
}

static snug_status open_restorer(struct restorer *restorer, bool keep_inputs)
{
    const snug_graph *graph = restorer->graph;
    const snug_plan *plan = restorer->plan;
    const snug_block *main = &plan->blocks.at[0];
    link_vec links = {0};
    NEW(restorer->pool, restorer->moved, plan->steps.count);
    NEW(restorer->pool, restorer->buffer_of, graph->tensors.count);
    NEW(restorer->pool, restorer->made_from, graph->ops.count);
    NEW(restorer->pool, restorer->has_run, graph->ops.count);
    NEW(restorer->pool, restorer->lasts, plan->buffers.count);
    memset(restorer->buffer_of, 0xff, graph->tensors.count * sizeof *restorer->buffer_of);
    for (uint32_t i = (uint32_t)plan->buffers.count; i-- > 0;)
        restorer->buffer_of[plan->buffers.at[i].tensor] = i;
    FOR_EACH (const uint32_t, id, main->outputs)
        if (*id != SNUG_NONE)
            restorer->lasts[*id] = true;
    for (size_t i = 0; i < main->inputs.count; i++)
        if (main->inputs.at[i] != SNUG_NONE && is_kept_input(graph, keep_inputs, i))
            restorer->lasts[main->inputs.at[i]] = true;
    FOR_EACH (const uint32_t, op, graph->regions.at[SNUG_MAIN_REGION].order)
        if (makes_views(restorer, *op))
            PUSH(restorer->pool, links, (struct link){base_of(restorer, *op), *op});
    return snug_group_links(restorer->pool, restorer->pool, &links, graph->tensors.count,
                            &restorer->views_of);
}

/* A base keeps its old live range, which covers every read of its views. */
static snug_status restore_live_ranges(struct restorer *restorer, bool keep_inputs)
{
    snug_plan *plan = restorer->plan;
    size_t count = restorer->before.steps.count ? restorer->before.buffers.count : 0;
    int64_t *upper;
    NEW(restorer->pool, upper, count);
    for (size_t i = 0; i < count; i++)
        upper[i] = restorer->lasts[i] ? (int64_t)plan->steps.count
                                      : restorer->moved[plan->buffers.at[i].upper - 1] + 1;
    snug_find_live_ranges(restorer->graph, plan, keep_inputs);
    for (size_t i = 0; i < count; i++)
        plan->buffers.at[i].upper = MAX(plan->buffers.at[i].upper, upper[i]);
    if (count)
        plan->account.peak_time = restorer->moved[plan->account.peak_time];
    return SNUG_OK;
}

snug_status snug_restore_views(struct pool *pool, const snug_graph *graph, const struct view *views,
                               bool keep_inputs, snug_plan *plan)
{
    struct restorer restorer = {
        .pool = pool, .graph = graph, .views = views, .plan = plan, .before = *plan};
    snug_block *main = &plan->blocks.at[0];
    TRY(open_restorer(&restorer, keep_inputs));
    memset(&plan->steps, 0, sizeof plan->steps);
    TRY(run_views_in_given_order(&restorer));
    TRY(run_before_death(&restorer, main->inputs, 1));
    for (uint32_t old = 0; old < restorer.before.steps.count;
         old = restorer.before.steps.at[old].end)
        TRY(restore_step(&restorer, old));
    TRY(read_views(&restorer, graph->regions.at[SNUG_MAIN_REGION].outputs, &main->outputs));
    main->end_step = (uint32_t)plan->steps.count;
    TRY(restore_live_ranges(&restorer, keep_inputs));
    plan->info.step_count = plan->steps.count;
    plan->info.buffer_count = plan->buffers.count;
    return snug_count_reruns(pool, graph, plan);
}
