#include "planner/job.h"

#include "base/arith.h"
#include "base/buffers.h"
#include "base/options.h"
#include "check/check.h"
#include "pack/solve.h"
#include "planner/memories.h"

/* Cuts each trailed input's life short, and gives the output a gap in which it holds only its lead.
 */
static snug_status apply_trails(struct pool *pool, const struct job *job, int64_t *upper,
                                snug_buffers *buffers)
{
    uint64_t *lead;
    snug_gap *gaps;
    NEW(pool, lead, buffers->count);
    NEW(pool, gaps, job->shares.trails.count);
    for (size_t i = 0; i < job->shares.trails.count; i++) {
        struct trail trail = job->shares.trails.at[i];
        lead[trail.output] = MAX(lead[trail.output], trail.lead);
        upper[trail.input] = buffers->lower[trail.output] + 1;
    }
    for (uint32_t i = 0; i < buffers->count; i++)
        if (lead[i])
            gaps[buffers->gap_count++] =
                (snug_gap){i, buffers->lower[i], buffers->lower[i] + 1, 0, lead[i]};
    buffers->gaps = gaps;
    return SNUG_OK;
}

/* In one of a target's other memories. */
static bool is_placed(const snug_graph *graph, const snug_buffer *buffer)
{
    return buffer->memory > graph->memories.count;
}

static snug_status pack_plan(struct pool *pool, struct job *job, const hole_vec *holes,
                             const snug_options *options, snug_packing *packing)
{
    snug_plan *plan = job->plan;
    const snug_graph *graph = job->graph;
    struct address_space space;
    size_t first_fence = plan->buffers.count + holes->count,
           count = first_fence + graph->memories.count;
    TRY(snug_lay_out_memories(pool, graph, options->alignment, &space, job->err));
    int64_t *lower, *upper;
    uint64_t *size, *alignment, *pinned, *offsets;
    const char **names;
    NEW(pool, lower, count);
    NEW(pool, upper, count);
    NEW(pool, size, count);
    NEW(pool, alignment, count);
    NEW(pool, pinned, count);
    NEW(pool, offsets, count);
    NEW(pool, names, count);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        const snug_buffer *buffer = &plan->buffers.at[i];
        lower[i] = START_OF(buffer->lower);
        upper[i] = START_OF(buffer->upper);
        size[i] = is_placed(graph, buffer) ? 0 : buffer->size;
        names[i] = buffer->name;
        const struct tensor *tensor = &graph->tensors.at[buffer->tensor];
        alignment[i] = tensor->alignment;
        pinned[i] = buffer->is_copy || is_constant(graph, buffer->tensor)
                        ? SNUG_UNSET
                        : saturating_add(tensor->pinned, space.bases[tensor->memory]);
    }
    for (size_t i = plan->buffers.count; i < first_fence; i++) {
        const struct hole *hole = &holes->at[i - plan->buffers.count];
        lower[i] = START_OF(hole->lower);
        upper[i] = START_OF(hole->upper);
        size[i] = hole->bytes;
        names[i] = "scratch";
        alignment[i] = plan->account.alignment;
        pinned[i] = hole->pinned;
    }
    for (size_t i = first_fence; i < count; i++) {
        upper[i] = START_OF(plan->steps.count + 1);
        size_t memory = i - first_fence + 1;
        pinned[i] = space.bases[memory] + graph->memories.at[memory - 1].size;
        size[i] = space.bases[(memory + 1) % space.count] - pinned[i];
        names[i] = "the end of a memory";
    }
    snug_buffers buffers = {.struct_size = sizeof buffers,
                            .count = count,
                            .lower = lower,
                            .upper = upper,
                            .size = size,
                            .alignment = alignment,
                            .pinned = pinned,
                            .names = names,
                            .ties = job->shares.ties.at,
                            .tie_count = job->shares.ties.count};
    uint32_t culprit;
    TRY(apply_trails(pool, job, upper, &buffers));
    TRY(snug_validate_buffers(&buffers, &culprit, job->err));
    snug_options shifted = *options;
    shifted.capacity = snug_height_for(graph, &space, snug_usable_capacity(options));
    shifted.reserve = SNUG_UNSET;
    if (graph->memories.count) /* Fences lie where their memories end, aligned or not. */
        shifted.alignment = 1;
    for (size_t i = 0; graph->memories.count && i < first_fence; i++)
        alignment[i] = lcm(alignment[i], options->alignment);
    TRY(snug_solve_round_pins(&buffers, &shifted, job->watch, offsets, packing, job->err));
    packing->size = snug_needed_for(graph, &space, packing->size);
    packing->lower_bound = snug_needed_for(graph, &space, packing->lower_bound);
    packing->peak -= MIN(space.bases[0] - graph->counted_bytes, packing->peak);
    packing->peak_time /= 2;
    for (size_t i = 0; i < plan->buffers.count; i++)
        if (!is_placed(graph, &plan->buffers.at[i]))
            snug_locate_buffer(&space, offsets[i], &plan->buffers.at[i]);
    return SNUG_OK;
}

snug_status snug_pack_plan(struct job *job, const hole_vec *holes, const snug_options *options,
                           snug_packing *packing)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = pack_plan(&pool, job, holes, options, packing);
    snug_pool_free(&pool);
    return status;
}

static snug_status check_job(struct job *job)
{
    TRY(snug_plan_size_arena(job->plan, job->plan->memories.at[0].lower_bound));
    return snug_verify_plan(job->graph, job->plan, job->demands ? job->demands : job->options,
                            job->err);
}

snug_status snug_assign_blame(snug_status plainest, const snug_error *first, snug_error *err)
{
    if (plainest == SNUG_FAULT) {
        snug_error_prefix(err, "the fixed offsets and required sharing cannot all hold: ");
        return SNUG_BAD_INPUT;
    }
    TRY(plainest);
    *err = *first;
    snug_error_prefix(err, "a bug in Snugfit, please report it: its plan failed the check: ");
    return SNUG_INTERNAL;
}

static snug_status vouch_for_job(struct job *job, size_t required_ties)
{
    snug_status status = check_job(job);
    if (status != SNUG_FAULT)
        return status;
    snug_error first = *job->err;
    snug_options plainest = *job->options;
    snug_packing packing = SNUG_PACKING_INIT;
    plainest.algorithm = SNUG_ALGORITHM_NO_REUSE;
    job->shares.ties.count = required_ties;
    job->shares.trails.count = 0;
    TRY(snug_pack_plan(job, &(hole_vec){0}, &plainest, &packing));
    status = check_job(job);
    /* What lies in a target's other memories was not packed again, so it proves nothing. */
    bool has_copies =
        job->layout && job->plan->buffers.count > job->layout->timeline->plain->buffers.count;
    return snug_assign_blame(status == SNUG_FAULT && has_copies ? SNUG_OK : status, &first,
                             job->err);
}

static snug_status pack_alone(struct job *job)
{
    snug_packing packing = SNUG_PACKING_INIT;
    TRY(snug_pack_plan(job, &(hole_vec){0}, job->options, &packing));
    job->plan->account.peak = packing.peak;
    job->plan->account.peak_time = packing.peak_time;
    job->needed = packing.size;
    job->lower_bound = packing.lower_bound;
    return snug_plan_size_arena(job->plan, packing.lower_bound - job->graph->counted_bytes);
}

static bool is_reordered(const struct job *job)
{
    const snug_plan *plan = job->plan;
    FOR_EACH (const snug_block, block, plan->blocks) {
        for (uint32_t now = block->first_step, nth = 0; now < block->end_step;
             now = plan->steps.at[now].end) {
            const snug_step *step = &plan->steps.at[now];
            if (step->kind == SNUG_STEP_OP && !step->is_rerun &&
                step->op !=
                    job->graph->regions.at[job->graph->ops.at[step->op].region].order.at[nth++])
                return true;
        }
    }
    return false;
}

static snug_status run_passes(struct job *job)
{
    TRY(snug_plan_create(job->options->allocator, &job->plan));
    TRY(job->layout ? snug_emit_layout(&job->pool, job->layout, job->plan, &job->shares.ties)
                    : snug_expand(&job->pool, job->graph, job->orders, job->options->keep_inputs,
                                  job->plan, &job->shares.ties));
    size_t required_ties = job->shares.ties.count;
    TRY(snug_choose_shares(
        &job->pool,
        &(struct share_request){job->graph, job->plan, job->options, job->ties_at,
                                job->consumer ? job->consumer->tied : NULL, job->max_extent,
                                job->consumer ? job->consumer->takes_no_offset : NULL},
        &job->shares));
    TRY(job->consumer ? snug_pack_for_consumer(job) : pack_alone(job));
    TRY(vouch_for_job(job, required_ties));
    TRY(snug_count_reruns(&job->pool, job->graph, job->plan));
    job->plan->account.chose_ties = job->shares.ties.count > required_ties;
    job->plan->account.contested_ties = job->shares.are_contested;
    job->plan->account.skipped_ties = job->shares.are_incomplete;
    job->plan->account.is_reordered = job->orders && is_reordered(job);
    snug_plan_seal(job->plan, job->options, job->needed, job->lower_bound);
    return SNUG_OK;
}

snug_status snug_run_job(struct job job, snug_plan **plan)
{
    job.pool = snug_pool(job.options->allocator);
    snug_status status = run_passes(&job);
    snug_pool_free(&job.pool);
    *plan = job.plan;
    return snug_hand_out(status, plan);
}
