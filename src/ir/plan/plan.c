/* Creates, completes and destroys plans. */
#include "ir/plan/plan.h"

#include <string.h>

#include "base/arith.h"
#include "base/buffers.h"

snug_status snug_plan_create(const snug_allocator *allocator, snug_plan **plan)
{
    struct pool pool = snug_pool(allocator);
    NEW(&pool, *plan, 1);
    (*plan)->pool = pool;
    (*plan)->account.own_need = SNUG_UNSET;
    (*plan)->account.alignment = 1;
    return SNUG_OK;
}

void snug_plan_destroy(snug_plan *plan)
{
    if (plan) {
        snug_graph_destroy(plan->own_graph);
        snug_pool_free(&plan->pool);
    }
}

snug_status snug_plan_list_memories(snug_plan *plan, const snug_graph *graph)
{
    PUSH(&plan->pool, plan->memories, (snug_memory){"arena", 0, 0});
    for (size_t i = 0; graph && i < graph->memories.count; i++) {
        struct fixed_memory fixed = graph->memories.at[i];
        NEED(fixed.name = snug_copy_text(&plan->pool, fixed.name, strlen(fixed.name)));
        PUSH(&plan->pool, plan->memories, (snug_memory){fixed.name, fixed.size, fixed.size});
    }
    return SNUG_OK;
}

snug_status snug_plan_add_arena(snug_plan *plan, uint64_t size)
{
    const char *name = snug_format(&plan->pool, "arena %zu", plan->further_arenas + 2);
    NEED(name);
    PUSH(&plan->pool, plan->memories, (snug_memory){name, size, 0});
    plan->further_arenas++;
    return SNUG_OK;
}

snug_status snug_plan_size_arena(snug_plan *plan, uint64_t lower_bound)
{
    uint64_t size = 0;
    if (!plan->memories.count)
        TRY(snug_plan_list_memories(plan, NULL));
    for (size_t i = 0; i < plan->buffers.count; i++)
        if (!plan->buffers.at[i].memory)
            size = MAX(size, plan->buffers.at[i].offset + plan->buffers.at[i].size);
    plan->memories.at[0].size = size;
    plan->memories.at[0].lower_bound = plan->further_arenas ? 0 : MIN(lower_bound, size);
    return SNUG_OK;
}

snug_status snug_plan_add_copy(snug_plan *plan, snug_step_kind kind, const uint32_t *ends)
{
    PUSH(&plan->pool, plan->steps,
         (snug_step){.op = SNUG_NONE,
                     .reads = {ends, 1},
                     .writes = {ends + 1, 1},
                     .end = (uint32_t)plan->steps.count + 1,
                     .kind = kind});
    return SNUG_OK;
}

const snug_block *snug_block_of(const snug_graph *graph, const snug_plan *plan, uint32_t region)
{
    const snug_block *block = plan->blocks.at;
    while (region != SNUG_MAIN_REGION &&
           (block->first_step == block->end_step ||
            graph->ops.at[plan->steps.at[block->first_step].op].region != region))
        block++;
    return block;
}

snug_status snug_count_reruns(struct pool *pool, const snug_graph *graph, snug_plan *plan)
{
    const snug_block **ran_in; /* For each operator. */
    NEED(ran_in = snug_alloc(pool, graph->ops.count, sizeof(const snug_block *)));
    plan->info.rerun_count = 0;
    plan->info.flops = plan->info.added_flops = 0;
    FOR_EACH (const snug_block, block, plan->blocks) {
        for (uint32_t now = block->first_step; now < block->end_step;
             now = plan->steps.at[now].end) {
            snug_step *step = &plan->steps.at[now];
            if (step->kind != SNUG_STEP_OP)
                continue;
            const struct op *op = &graph->ops.at[step->op];
            step->is_rerun = ran_in[step->op] == block;
            ran_in[step->op] = block;
            plan->info.rerun_count += step->is_rerun;
            if (!step->is_rerun || !snug_is_view_op(graph, op))
                *(step->is_rerun ? &plan->info.added_flops : &plan->info.flops) +=
                    op->flops + op->transcendentals;
        }
    }
    snug_release(pool, ran_in);
    return SNUG_OK;
}

void snug_plan_seal(snug_plan *plan, const snug_options *options, uint64_t needed,
                    uint64_t lower_bound)
{
    plan->info.memory_count = plan->memories.count;
    plan->info.buffer_count = plan->buffers.count;
    plan->info.step_count = plan->steps.count;
    plan->info.block_count = plan->blocks.count;
    plan->info.needed = needed;
    plan->info.lower_bound = MIN(lower_bound, needed);
    plan->info.peak = plan->account.peak;
    plan->account.alignment = lcm(plan->account.alignment, options->alignment);
    plan->account.options = *options;
    plan->account.options.allocator = NULL;
    plan->account.options.without = plan->account.options.kernels = plan->account.options.cpu =
        NULL;
    plan->account.options.target = NULL;
    plan->account.options.tiering = NULL;
    plan->account.options.dump = NULL;
    plan->account.options.on_dump = NULL;
    plan->account.options.dump_context = NULL;
    plan->account.options.progress = NULL;
    plan->account.options.progress_context = NULL;
}

snug_status snug_plan_of_buffers(const snug_buffers *buffers, const uint64_t *offsets,
                                 snug_plan *plan)
{
    RESERVE(&plan->pool, plan->buffers, buffers->count);
    for (size_t i = 0; i < buffers->count; i++) {
        const char *name =
            snug_copy_text(&plan->pool, buffers->names[i], strlen(buffers->names[i]));
        NEED(name);
        plan->buffers.at[plan->buffers.count++] = (snug_buffer){
            name,  SNUG_NONE, 0, offsets[i], buffers->size[i], buffers->lower[i], buffers->upper[i],
            false, false};
        plan->account.no_reuse += buffers->size[i];
        note_alignment(plan, alignment_of(buffers, i));
    }
    return SNUG_OK;
}

const snug_plan_info *snug_plan_get_info(const snug_plan *plan)
{
    return plan ? &plan->info : NULL;
}

const snug_arena *snug_plan_get_arena(const snug_plan *plan)
{
    return plan && plan->account.arena.total ? &plan->account.arena : NULL;
}

const snug_timing *snug_plan_get_timing(const snug_plan *plan)
{
    return plan && plan->is_timed ? &plan->timing : NULL;
}

const snug_memory *snug_plan_get_memory(const snug_plan *plan, size_t index)
{
    return plan && index < plan->memories.count ? &plan->memories.at[index] : NULL;
}

const snug_buffer *snug_plan_get_buffer(const snug_plan *plan, size_t index)
{
    return plan && index < plan->buffers.count ? &plan->buffers.at[index] : NULL;
}

const snug_step *snug_plan_get_step(const snug_plan *plan, size_t index)
{
    return plan && index < plan->steps.count ? &plan->steps.at[index] : NULL;
}

const snug_block *snug_plan_get_block(const snug_plan *plan, size_t index)
{
    return plan && index < plan->blocks.count ? &plan->blocks.at[index] : NULL;
}
