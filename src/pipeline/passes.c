#include "pipeline/passes.h"

#include "base/arith.h"
#include "base/buffers.h"
#include "base/options.h"
#include "base/sort.h"
#include "check/check.h"
#include "pipeline/dump.h"
#include "pipeline/memories.h"
#include "schedule/expand/expand.h"
#include "solve/pack/arenas.h"

typedef VEC(snug_gap) gap_vec;

/* For partial overlap: the input ends halfway through the step, and until then the output holds
 * only its safe distance. */
static snug_status apply_trails(struct pool *pool, const struct job *job, const int64_t *lower,
                                int64_t *upper, gap_vec *gaps)
{
    uint64_t *distance;
    NEW(pool, distance, job->plan->buffers.count);
    FOR_EACH (const struct trail, trail, job->shares.trails) {
        distance[trail->output] = MAX(distance[trail->output], trail->distance);
        upper[trail->input] = lower[trail->output] + 1;
    }
    for (uint32_t i = 0; i < job->plan->buffers.count; i++)
        if (distance[i])
            PUSH(pool, *gaps, (snug_gap){i, lower[i], lower[i] + 1, 0, distance[i]});
    return SNUG_OK;
}

/* To stay apart from the outputs, an input comes back for a moment after the last step. One that
 * may meet some outputs gets a moment of its own, from which those are absent.
 *
 *     input   ####........#
 *     output  ........#####
 */
static snug_status keep_ends_apart(struct pool *pool, const struct job *job, int64_t *upper,
                                   gap_vec *gaps)
{
    const snug_plan *plan = job->plan;
    const snug_block *main = &plan->blocks.at[0];
    int64_t end = START_OF(plan->steps.count), next = end + 1;
    uint32_t *output_of; /* For each tensor. */
    NEW(pool, output_of, job->graph->tensors.count);
    FOR_EACH (const uint32_t, output, main->outputs)
        if (*output != SNUG_NONE)
            output_of[plan->buffers.at[*output].tensor] = *output;
    for (size_t i = 0; i < main->inputs.count; i++) {
        uint32_t input = main->inputs.at[i];
        struct ids may_meet = job->graph->promises[i].may_meet;
        if (input == SNUG_NONE || upper[input] >= end || may_meet.count >= main->outputs.count)
            continue;
        int64_t moment = may_meet.count ? next++ : end;
        if (upper[input] < moment)
            PUSH(pool, *gaps, (snug_gap){input, upper[input], moment, 0, 0});
        upper[input] = moment + 1;
        FOR_EACH (const uint32_t, tensor, may_meet)
            PUSH(pool, *gaps, (snug_gap){output_of[*tensor], moment, moment + 1, 0, 0});
    }
    FOR_EACH (const uint32_t, output, main->outputs)
        if (*output != SNUG_NONE)
            upper[*output] = next;
    return SNUG_OK;
}

static int by_buffer_and_time(const void *a, const void *b)
{
    const snug_gap *x = a, *y = b;
    return x->buffer != y->buffer ? (x->buffer > y->buffer) - (x->buffer < y->buffer)
                                  : (x->lower > y->lower) - (x->lower < y->lower);
}

/* In one of a target's other memories. */
static bool is_placed(const struct job *job, const snug_buffer *buffer)
{
    return job->layout && buffer->memory > job->graph->memories.count;
}

snug_status snug_move_to_arenas(const struct arena_split *split, snug_plan *plan)
{
    plan->memories.count -= plan->further_arenas;
    plan->further_arenas = 0;
    for (size_t i = 1; i < split->sizes.count; i++)
        TRY(snug_plan_add_arena(plan, split->sizes.at[i]));
    for (size_t i = 0; split->arena_of && i < plan->buffers.count; i++)
        if (split->arena_of[i])
            plan->buffers.at[i].memory = memory_of_arena(plan, split->arena_of[i]);
    return SNUG_OK;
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
        bool is_left_out = job->left_out && job->left_out[buffer->tensor];
        size[i] = is_placed(job, buffer) || is_left_out ? 0 : buffer->size;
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
    gap_vec gaps = {0};
    TRY(apply_trails(pool, job, lower, upper, &gaps));
    if (graph->promises)
        TRY(keep_ends_apart(pool, job, upper, &gaps));
    snug_sort(gaps.at, gaps.count, sizeof *gaps.at, by_buffer_and_time);
    buffers.gaps = gaps.at;
    buffers.gap_count = gaps.count;
    TRY(snug_validate_buffers(&buffers, &culprit, job->err));
    snug_options shifted = *options;
    shifted.capacity = snug_height_for(graph, &space, snug_usable_capacity(options));
    shifted.reserve = SNUG_UNSET;
    if (graph->memories.count) /* Fences lie where their memories end, aligned or not. */
        shifted.alignment = 1;
    for (size_t i = 0; graph->memories.count && i < first_fence; i++)
        alignment[i] = lcm(alignment[i], options->alignment);
    struct arena_split split = {space.bases[0], snug_solve_around_pins, offsets, NULL, {0}};
    TRY(snug_solve_in_arenas(pool, &buffers, &shifted, job->deadline, &split, packing, job->err));
    packing->size = snug_needed_for(graph, &space, packing->size);
    packing->lower_bound = snug_needed_for(graph, &space, packing->lower_bound);
    packing->peak -= MIN(space.bases[0] - graph->counted_bytes, packing->peak);
    packing->peak_time /= 2;
    for (size_t i = 0; i < plan->buffers.count; i++)
        if (!is_placed(job, &plan->buffers.at[i]))
            snug_locate_buffer(&space, offsets[i], &plan->buffers.at[i]);
    return snug_move_to_arenas(&split, plan);
}

snug_status snug_pack_plan(struct job *job, const hole_vec *holes, const snug_options *options,
                           snug_packing *packing)
{
    struct pool pool = snug_pool(options->allocator);
    snug_status status = pack_plan(&pool, job, holes, options, packing);
    snug_pool_free(&pool);
    return status;
}

void snug_note_peak(snug_plan *plan, const snug_packing *packing)
{
    int64_t last = MAX((int64_t)plan->steps.count, 1) - 1;
    plan->account.peak = packing->peak;
    plan->account.peak_time = MIN(packing->peak_time, last);
    plan->account.peak_is_of_ends = packing->peak_time > last;
}

static bool runtime_places_any(const struct job *job)
{
    FOR_EACH (const snug_buffer, buffer, job->plan->buffers)
        if (job->runtime && job->runtime->takes_no_offset[buffer->tensor])
            return true;
    return false;
}

static snug_status verify(struct job *job)
{
    snug_options demands = job->demands ? *job->demands : *job->options;
    snug_graph graph = *job->graph;
    /* A tensor that the runtime places may land on an input, as scratch may. That is no bug, and is
     * found when the plan is tried on each build. */
    if (runtime_places_any(job)) {
        demands.keep_inputs = false;
        graph.promises = NULL;
    }
    TRY(snug_plan_size_arena(job->plan, job->plan->memories.at[0].lower_bound));
    return snug_verify_plan(&graph, job->plan, &demands, job->err);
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

static snug_status check(struct job *job)
{
    snug_status status = verify(job);
    if (status != SNUG_FAULT)
        return status;
    snug_error first = *job->err;
    snug_options plainest = *job->options;
    snug_packing packing = SNUG_PACKING_INIT;
    plainest.algorithm = SNUG_ALGORITHM_NO_REUSE;
    plainest.alignment = offset_alignment(job->options);
    job->shares.ties.count = job->required_ties;
    job->shares.trails.count = 0;
    TRY(snug_pack_plan(job, &(hole_vec){0}, &plainest, &packing));
    status = verify(job);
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
    snug_note_peak(job->plan, &packing);
    job->needed = packing.size;
    job->lower_bound = packing.lower_bound;
    return snug_plan_size_arena(job->plan, packing.lower_bound - job->graph->counted_bytes);
}

/* Each alias class gets bytes of its own, so that the checker can replay the plan all the same. */
static snug_status count_live_bytes(struct job *job)
{
    snug_options apart = *job->options;
    snug_packing packing = SNUG_PACKING_INIT;
    struct live_peak peak;
    apart.algorithm = SNUG_ALGORITHM_NO_REUSE;
    apart.alignment = offset_alignment(job->options);
    TRY(snug_pack_plan(job, &(hole_vec){0}, &apart, &packing));
    TRY(snug_measure_live_bytes(&job->pool, job->graph, job->plan, job->options, &peak));
    job->needed = job->lower_bound = job->plan->account.peak = peak.bytes;
    job->plan->account.peak_time = peak.step;
    return snug_plan_size_arena(job->plan, peak.bytes - job->graph->counted_bytes);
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

static snug_status list_steps(struct job *job)
{
    TRY(snug_plan_create(job->options->allocator, &job->plan));
    TRY(job->layout ? snug_emit_layout(&job->pool, job->layout, job->plan, &job->shares.ties)
                    : snug_expand(&job->pool, job->graph, job->orders, job->options->keep_inputs,
                                  job->plan, &job->shares.ties));
    job->required_ties = job->shares.ties.count;
    return SNUG_OK;
}

static snug_status alias(struct job *job)
{
    struct share_request request = {.graph = job->graph,
                                    .plan = job->plan,
                                    .options = job->options,
                                    .ties_at = job->ties_at,
                                    .max_extent = job->max_extent};
    if (job->options->max_arena &&
        (!request.max_extent || request.max_extent > job->options->max_arena))
        request.max_extent = job->options->max_arena;
    if (job->runtime) {
        bool *unshared;
        NEW(&job->pool, unshared, job->graph->tensors.count);
        for (size_t t = 0; t < job->graph->tensors.count; t++)
            unshared[t] = job->runtime->takes_no_offset[t] || (job->left_out && job->left_out[t]);
        request.unshared = unshared;
    }
    TRY(snug_choose_shares(&job->pool, &request, &job->shares));
    snug_dump_shares(job->options, job->plan, &job->shares, job->required_ties);
    return SNUG_OK;
}

static snug_status pack(struct job *job)
{
    return job->runtime               ? snug_pack_for_runtime(job)
           : job->options->live_bytes ? count_live_bytes(job)
                                      : pack_alone(job);
}

static snug_status seal(struct job *job)
{
    struct account *account = &job->plan->account;
    TRY(snug_count_reruns(&job->pool, job->graph, job->plan));
    account->chose_ties = job->shares.ties.count > job->required_ties;
    account->contested_ties = job->shares.are_contested;
    account->skipped_ties = job->shares.are_incomplete;
    account->is_reordered = job->orders && is_reordered(job);
    snug_plan_seal(job->plan, job->options, job->needed, job->lower_bound);
    snug_dump(job->options, PASS_CHECK,
              "passed a candidate: steps=%zu buffers=%zu needed=%" PRIu64 " lower_bound=%" PRIu64,
              job->plan->steps.count, job->plan->buffers.count, job->needed, job->lower_bound);
    return SNUG_OK;
}

static snug_status run_passes(struct job *job)
{
    TRY(list_steps(job));
    TRY(alias(job));
    TRY(pack(job));
    TRY(check(job));
    return seal(job);
}

snug_status snug_run_job(struct job job, snug_plan **plan)
{
    job.pool = snug_pool(job.options->allocator);
    snug_status status = run_passes(&job);
    snug_pool_free(&job.pool);
    *plan = job.plan;
    return snug_hand_out(status, plan);
}
