/* Writes a plan file. */
#include "formats/codec/json/json.h"
#include "formats/native/plan/plan_file.h"

static void put_list(struct out *out, const char *lead, snug_buffer_list list, bool with_nulls)
{
    const char *comma = "";
    snug_put(out, lead);
    snug_put(out, "[");
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] == SNUG_NONE && !with_nulls)
            continue;
        snug_put(out, comma);
        if (list.at[i] == SNUG_NONE)
            snug_put(out, "null");
        else
            snug_put_unsigned(out, list.at[i]);
        comma = ", ";
    }
    snug_put(out, "]");
}

static void put_buffer(struct out *out, const snug_plan *plan, const snug_buffer *buffer)
{
    snug_put(out, "{\"name\": ");
    snug_put_json_string(out, buffer->name);
    snug_put(out, ", \"memory\": ");
    snug_put_json_string(out, plan->memories.at[buffer->memory].name);
    snug_put(out, ", \"offset\": ");
    snug_put_unsigned(out, buffer->offset);
    snug_put(out, ", \"size\": ");
    snug_put_unsigned(out, buffer->size);
    snug_put(out, ", \"lower\": ");
    snug_put_signed(out, buffer->lower);
    snug_put(out, ", \"upper\": ");
    snug_put_signed(out, buffer->upper);
    snug_put(out, "}");
}

static void put_steps(struct out *out, const snug_plan *plan, const snug_block *block, int depth);

static void put_regions(struct out *out, const snug_plan *plan, const snug_step *step, int depth)
{
    const snug_block *blocks = FROM(plan->blocks.at, step->first_block);
    for (uint32_t i = 0; i < step->block_count; i++)
        put_list(out, i ? ", " : ", \"region_inputs\": [", blocks[i].inputs, true);
    for (uint32_t i = 0; i < step->block_count; i++)
        put_list(out, i ? ", " : "], \"region_outputs\": [", blocks[i].outputs, true);
    for (uint32_t i = 0; i < step->block_count; i++) {
        snug_put(out, i ? ", " : "], \"regions\": [");
        put_steps(out, plan, &blocks[i], depth + 1);
    }
    snug_put(out, "]");
}

static void put_loop(struct out *out, const struct planned_loop *loop)
{
    snug_put_format(out,
                    ", \"loop\": {\"turns\": %" PRId32 ", \"batch\": %" PRId32 ", \"stages\": [",
                    loop->turns, loop->batch);
    FOR_EACH (const struct planned_stage, stage, loop->stages) {
        snug_put(out, stage == loop->stages.at ? "\n    {\"name\": " : ",\n    {\"name\": ");
        snug_put_json_string(out, stage->name);
        snug_put_format(out,
                        ", \"rows\": %" PRId32 ", \"delay\": %" PRId32 ", \"period\": %" PRId32 "}",
                        stage->rows, stage->delay, stage->period);
    }
    snug_put(out, "], \"rings\": [");
    FOR_EACH (const struct ring, ring, loop->rings) {
        snug_put(out, ring == loop->rings.at ? "\n    {\"name\": " : ",\n    {\"name\": ");
        snug_put_json_string(out, ring->name);
        snug_put_format(out, ", \"stage\": %" PRIu32 ", \"row_size\": %" PRIu64 ", \"offsets\": [",
                        ring->stage, ring->row_bytes);
        for (int32_t row = 0; row < loop->stages.at[ring->stage].rows; row++)
            snug_put_format(out, "%s%" PRIu64, row ? ", " : "", ring->offsets[row]);
        snug_put(out, "]}");
    }
    snug_put(out, "]}");
}

/* Recurses as deep as regions nest. */
static void put_steps(struct out *out, const snug_plan *plan, const snug_block *block, int depth)
{
    snug_put(out, "[");
    for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        snug_put_format(out, "%s\n%*s", now > block->first_step ? "," : "", 2 * depth, "");
        if (step->kind == SNUG_STEP_COPY)
            snug_put_format(out, "{\"copy\": [%" PRIu32 ", %" PRIu32 "]}", step->reads.at[0],
                            step->writes.at[0]);
        if (step->kind == SNUG_STEP_WAIT)
            snug_put_format(out, "{\"wait\": %" PRIu32 "}", step->writes.at[0]);
        if (step->kind != SNUG_STEP_OP)
            continue;
        snug_put_format(out, "{\"op\": %" PRIu32, step->op);
        put_list(out, ", \"reads\": ", step->reads, true);
        put_list(out, ", \"writes\": ", step->writes, true);
        if (step->scratch.count)
            put_list(out, ", \"scratch\": ", step->scratch, true);
        if (step->block_count)
            put_regions(out, plan, step, depth);
        if (loop_at(plan, step))
            put_loop(out, loop_at(plan, step));
        snug_put(out, "}");
    }
    snug_put(out, "]");
}

static void put_support(struct out *out, const snug_plan *plan)
{
    const char *comma = "";
    snug_put(out, ",\n \"support\": [");
    for (size_t i = 0; i < plan->buffers.count; i++) {
        if (plan->buffers.at[i].in_support) {
            snug_put_format(out, "%s%zu", comma, i);
            comma = ", ";
        }
    }
    snug_put(out, "]");
}

/* Lists the buffers that are filled at the start. With a target, that includes the constants. */
static void put_inputs(struct out *out, const snug_graph *graph, const snug_plan *plan)
{
    snug_buffer_list inputs = plan->blocks.at[0].inputs;
    const char *comma = "";
    snug_put(out, ",\n \"inputs\": [");
    for (size_t i = 0; i < inputs.count + plan->buffers.count; i++) {
        size_t id = i < inputs.count ? inputs.at[i] : i - inputs.count;
        const snug_buffer *buffer = snug_plan_get_buffer(plan, id);
        if (buffer && !buffer->is_copy &&
            is_constant(graph, buffer->tensor) != (i < inputs.count)) {
            snug_put_format(out, "%s%zu", comma, id);
            comma = ", ";
        }
    }
    snug_put(out, "]");
}

void snug_write_plan(const snug_graph *graph, const snug_plan *plan, struct out *out)
{
    snug_put_format(out, "{\"format\": %d", plan->own_graph ? PLAN_WITH_SCRATCH : 1);
    if (plan->kernels) {
        snug_put(out, ", \"kernels\": ");
        snug_put_json_string(out, plan->kernels);
    }
    if (is_unpacked(plan))
        snug_put_format(out, ", \"live_bytes\": %" PRIu64, plan->info.needed);
    if (plan->is_timed) {
        snug_put(out, ", \"simulated_seconds\": ");
        snug_put_json_real(out, plan->timing.seconds);
    }
    snug_put(out, ",\n \"memories\": [");
    for (size_t i = 0; i < plan->memories.count; i++) {
        const snug_memory *memory = &plan->memories.at[i];
        snug_put(out, i ? ", {\"name\": " : "{\"name\": ");
        snug_put_json_string(out, memory->name);
        snug_put_format(out, ", \"size\": %" PRIu64 ", \"lower_bound\": %" PRIu64 "}", memory->size,
                        memory->lower_bound);
    }
    snug_put(out, "],\n \"buffers\": [");
    for (size_t i = 0; i < plan->buffers.count; i++) {
        snug_put(out, i ? ",\n  " : "\n  ");
        put_buffer(out, plan, &plan->buffers.at[i]);
    }
    snug_put(out, "]");
    if (plan->blocks.count) {
        put_inputs(out, graph, plan);
        put_list(out, ", \"outputs\": ", plan->blocks.at[0].outputs, false);
        put_support(out, plan);
        snug_put(out, ",\n \"steps\": ");
        put_steps(out, plan, &plan->blocks.at[0], 1);
    }
    snug_put(out, "}\n");
}
