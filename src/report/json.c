/* The JSON summary of a plan. */
#include "report/json.h"

#include "base/arith.h"
#include "base/sort.h"
#include "driver/tiling/tiling.h"
#include "report/summary.h"

void snug_emit_memories(struct json_writer *json, const snug_plan *plan)
{
    snug_emit_open(json, "memories", "[");
    for (size_t m = 0; m < plan->memories.count; m++) {
        snug_emit_open(json, NULL, "{");
        snug_emit_text(json, "name", plan->memories.at[m].name);
        snug_emit_count(json, "size", plan->memories.at[m].size);
        snug_emit_count(json, "capacity", plan->is_timed ? plan->capacities[m] : SNUG_UNSET);
        snug_emit_close(json, "}");
    }
    snug_emit_close(json, "]");
}

static void emit_comparisons(struct json_writer *json, const snug_model *model,
                             const snug_plan *plan)
{
    const struct account *account = &plan->account;
    snug_emit_open(json, "bounds", "{");
    snug_emit_count(json, "any_order", plan->info.lower_bound);
    snug_emit_count(json, "this_order", MAX(plan->info.lower_bound, account->order_floor));
    snug_emit_count(json, "no_reuse", account->no_reuse);
    snug_emit_close(json, "}");
    if (snug_own_need_of(model, plan) == SNUG_UNSET)
        return;
    snug_emit_open(json, "runtime", "{");
    snug_emit_text(json, "name", model->format->runtime_name);
    snug_emit_count(json, "needed", snug_own_need_of(model, plan));
    snug_emit_close(json, "}");
}

static void emit_operator(struct json_writer *json, const snug_graph *graph, uint32_t index)
{
    const struct op *op = &graph->ops.at[index];
    snug_emit_open(json, "operator", "{");
    snug_emit_count(json, "index", index);
    snug_emit_text(json, "name", op->name);
    snug_emit_text(json, "type", op->type);
    snug_emit_text(json, "source", op->source);
    snug_emit_close(json, "}");
}

static void emit_live_tensor(struct json_writer *json, const snug_graph *graph,
                             const snug_plan *plan, const struct live *live, uint32_t id,
                             uint64_t bytes)
{
    const snug_buffer *buffer = &plan->buffers.at[id];
    snug_emit_open(json, NULL, "{");
    snug_emit_count(json, "index", graph ? buffer->tensor : id);
    snug_emit_text(json, "name", buffer->name);
    snug_emit_count(json, "bytes", bytes);
    snug_emit_text(json, "role", live->roles[id]);
    snug_emit_close(json, "}");
}

static snug_status emit_peak(struct pool *scratch, struct json_writer *json,
                             const snug_model *model, const snug_plan *plan)
{
    const snug_step *step = snug_plan_get_step(plan, (size_t)plan->account.peak_time);
    struct live live = {0};
    uint32_t *rising;
    TRY(snug_list_live(scratch, model, plan, &live));
    TRY(snug_sorted_ids(scratch, live.buffers.count, live.bytes.at, &rising));
    snug_emit_open(json, "peak", "{");
    snug_emit_count(json, "bytes", plan->account.peak);
    snug_emit_signed(json, "time", plan->account.peak_time);
    if (step)
        emit_operator(json, model->graph, step->op);
    snug_emit_count(json, "weight_bytes", live.weights);
    snug_emit_open(json, "tensors", "[");
    for (size_t i = live.buffers.count; i--;)
        emit_live_tensor(json, model->graph, plan, &live, live.buffers.at[rising[i]],
                         live.bytes.at[rising[i]]);
    snug_emit_close(json, "]");
    snug_emit_close(json, "}");
    return SNUG_OK;
}

static void emit_omissions(struct json_writer *json, const snug_model *model, const snug_plan *plan)
{
    struct omissions omitted = snug_omissions_of(model, plan);
    snug_emit_open(json, "not_counted", "{");
    snug_emit_text(json, "text", not_counted_in(model, plan));
    snug_emit_count(json, "constant_bytes", omitted.constants);
    snug_emit_count(json, "variable_bytes", omitted.variables);
    snug_emit_close(json, "}");
}

static void emit_arena(struct json_writer *json, const char *key, const snug_arena *arena)
{
    snug_emit_open(json, key, "{");
    snug_emit_text(json, "cpu", arena->cpu);
    snug_emit_text(json, "kernels", arena->kernels);
    snug_emit_count(json, "total", arena->total);
    snug_emit_count(json, "head", arena->head);
    snug_emit_count(json, "tail", arena->tail);
    snug_emit_count(json, "setup", arena->setup);
    snug_emit_text(json, "unknown", arena->unknown);
    snug_emit_close(json, "}");
}

static void emit_cost(struct json_writer *json, const char *key, const struct running_cost *cost)
{
    if (!cost->arena)
        return;
    snug_emit_open(json, key, "{");
    snug_emit_count(json, "arena_bytes", cost->arena);
    snug_emit_count(json, "state_bytes", cost->state);
    snug_emit_count(json, "stack_bytes", cost->stack ? cost->stack : SNUG_UNSET);
    snug_emit_count(json, "flash_bytes", cost->flash);
    snug_emit_count(json, "instructions", cost->instructions);
    snug_emit_close(json, "}");
}

static void emit_arenas(struct json_writer *json, const struct account *account)
{
    if (account->arena.total)
        emit_arena(json, "arena", &account->arena);
    if (!account->common[0].total)
        return;
    snug_emit_open(json, "arenas", "[");
    for (size_t i = 0; i < COMMON_CPUS && account->common[i].total; i++)
        emit_arena(json, NULL, &account->common[i]);
    snug_emit_close(json, "]");
}

static void emit_tiling(struct json_writer *json, const snug_tiling_info *info)
{
    snug_emit_open(json, "tiling", "{");
    snug_emit_count(json, "tiled_ops", info->tiled_ops);
    snug_emit_count(json, "ops_before", info->ops_before);
    snug_emit_count(json, "ops_after", info->ops_after);
    snug_emit_count(json, "needed_before", info->needed_before);
    snug_emit_count(json, "added_overhead", info->added_overhead);
    snug_emit_count(json, "work_before", info->work_before);
    snug_emit_count(json, "work_after", info->work_after);
    snug_emit_count(json, "file_bytes_before", info->file_bytes_before);
    snug_emit_count(json, "file_bytes_after", info->file_bytes_after);
    snug_emit_close(json, "}");
}

static void emit_timing(struct json_writer *json, const snug_plan *plan)
{
    const snug_timing *timing = &plan->timing;
    snug_emit_open(json, "timing", "{");
    snug_emit_real(json, "seconds", timing->seconds);
    snug_emit_real(json, "stalled_seconds", timing->stalled_seconds);
    snug_emit_count(json, "copy_count", timing->copy_count);
    snug_emit_count(json, "copied_bytes", timing->copied_bytes);
    if (!plan->account.only_checked) {
        snug_emit_real(json, "lower_bound", timing->lower_bound);
        snug_emit_real(json, "at_home", timing->at_home);
    }
    if (!plan->account.only_checked && plan->account.options.algorithm == SNUG_ALGORITHM_AUTO) {
        if (has_xla_time(timing))
            snug_emit_real(json, "xla", timing->xla);
        else
            snug_emit_null(json, "xla");
    }
    snug_emit_close(json, "}");
}

static void emit_recomputation(struct json_writer *json, const snug_plan *plan)
{
    uint64_t before = plan->account.without_reruns;
    snug_emit_open(json, "recomputation", "{");
    snug_emit_count(json, "rerun_count", plan->info.rerun_count);
    snug_emit_real(json, "flops", plan->info.flops);
    snug_emit_real(json, "added_flops", plan->info.added_flops);
    snug_emit_count(json, "needed_before", before ? before : SNUG_UNSET);
    snug_emit_close(json, "}");
}

snug_status snug_write_json(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out)
{
    const struct account *account = &plan->account;
    const snug_options *options = &account->options;
    bool has_peak = !account->only_checked && !account->frozen && !plan->is_timed;
    struct json_writer json = snug_begin_json(
        out, (struct verdict){&plan->outcome, plan->info.needed,
                              with_reserve(bytes_to_fit(plan), options->reserve), options->capacity,
                              options->reserve, plan->is_timed,
                              account->arena.total && !is_arena_known(model, plan)});
    snug_emit_count(&json, "alignment", MAX(account->alignment, 1));
    snug_emit_text(&json, "kernels", plan->kernels);
    snug_emit_text(&json, "caveat", model->obstacle ? model->obstacle : model->caveat);
    if ((model->runtime && !plan->is_timed) || is_unpacked(plan))
        snug_emit_flag(&json, "has_offsets", has_offsets(plan) && !is_unpacked(plan));
    if (!account->only_checked) {
        snug_emit_flag(&json, "reordered", account->is_reordered);
        snug_emit_flag(&json, "interrupted", account->interrupted);
    }
    emit_arenas(&json, account);
    emit_cost(&json, "compiled", &account->compiled);
    emit_cost(&json, "interpreted", &account->interpreted);
    snug_emit_memories(&json, plan);
    if (has_peak && !account->without_reruns)
        emit_comparisons(&json, model, plan);
    if (has_peak && !plan->loops.count) /* That peak would leave out the loops' rows. */
        TRY(emit_peak(scratch, &json, model, plan));
    if (model->graph && !plan->is_timed)
        emit_omissions(&json, model, plan);
    if (model->tiled)
        emit_tiling(&json, &model->tiled->info);
    if (plan->is_timed)
        emit_timing(&json, plan);
    if (plan->info.rerun_count)
        emit_recomputation(&json, plan);
    snug_emit_close(&json, "}");
    return SNUG_OK;
}
