/* Packs for a runtime that adds its own scratch. The tightest packing of the tensors can push that
 * scratch to the top, so several packings with holes reserved for it are simulated. */
#include "base/arith.h"
#include "base/options.h"
#include "pipeline/passes.h"

static const uint64_t FAR_AWAY = UINT64_C(1) << 46;

struct hole_arrangement {
    uint64_t *offsets; /* For each tensor. */
    uint64_t needed, arena;
};

struct arranger {
    struct job *job;
    struct hole_arrangement trial, best;
    uint64_t arena_bound;
};

static uint64_t unit_of(const struct job *job)
{
    return lcm(job->plan->account.alignment, job->options->alignment);
}

static bool beats(const struct hole_arrangement *a, const struct hole_arrangement *b)
{
    return a->needed != b->needed ? a->needed < b->needed : a->arena < b->arena;
}

/* Simulates the runtime on the trial's offsets, and keeps the result if it is the best. */
static snug_status consider_trial(struct arranger *arranger)
{
    struct job *job = arranger->job;
    struct hole_arrangement trial = arranger->trial;
    TRY(snug_simulate_runtime(job->graph, job->runtime, job->options->allocator, job->plan,
                              trial.offsets, &trial.needed, job->err));
    trial.arena = 0;
    FOR_EACH (const snug_buffer, buffer, job->plan->buffers)
        trial.arena = MAX(trial.arena, trial.offsets[buffer->tensor] + buffer->size);
    if (beats(&trial, &arranger->best)) {
        arranger->trial = arranger->best;
        arranger->best = trial;
    }
    return SNUG_OK;
}

/* An operator's scratch is live from its first step to its last. With `merged`, each operator gets
 * one hole, which holds its requests in any order. */
static snug_status list_holes(struct job *job, const struct scratch_request *requests, size_t count,
                              bool merged, hole_vec *holes)
{
    struct hole *of_op;
    NEW(&job->pool, of_op, job->graph->ops.count);
    for (uint32_t now = 0; now < job->plan->steps.count; now++) {
        struct hole *hole = &of_op[job->plan->steps.at[now].op];
        *hole = (struct hole){hole->upper ? hole->lower : now, now + 1, 0, SNUG_UNSET};
    }
    for (size_t i = 0; i < count; i++) {
        struct hole *hole = &of_op[requests[i].op];
        hole->bytes = requests[i].bytes + (merged ? hole->bytes : 0);
        if (hole->upper && !(merged && i + 1 < count && requests[i + 1].op == requests[i].op))
            PUSH(&job->pool, *holes, *hole);
    }
    return SNUG_OK;
}

static snug_status try_packing(struct arranger *arranger, const hole_vec *holes,
                               const snug_options *options, snug_packing *packing)
{
    struct job *job = arranger->job;
    TRY(snug_pack_plan(job, holes, options, packing));
    snug_gather_offsets(job->graph, job->runtime, job->plan, arranger->trial.offsets);
    return consider_trial(arranger);
}

static snug_status pack_tightly(struct arranger *arranger)
{
    struct job *job = arranger->job;
    const struct runtime_model *runtime = job->runtime;
    hole_vec none = {0}, separate = {0}, merged = {0};
    snug_packing packing = SNUG_PACKING_INIT;
    /* Only the packing that proves the bound gets the time. */
    snug_options counted = *job->options;
    TRY(list_holes(job, runtime->scratch, runtime->scratch_count, false, &separate));
    TRY(list_holes(job, runtime->scratch, runtime->scratch_count, true, &merged));
    counted.seconds = 0;
    counted.effort -= counted.effort > 1;
    TRY(try_packing(arranger, &none, separate.count ? &counted : job->options, &packing));
    arranger->arena_bound = packing.lower_bound;
    if (merged.count < separate.count)
        TRY(try_packing(arranger, &merged, &counted, &packing));
    if (separate.count)
        TRY(try_packing(arranger, &separate, job->options, &packing));
    /* Perhaps no single build has every operator's largest scratch. Then only the peak is a
     * bound. */
    job->lower_bound = snug_counts_one_layout(runtime) ? packing.lower_bound
                                                       : MAX(packing.peak, arranger->arena_bound);
    snug_note_peak(job->plan, &packing);
    if (!merged.count || arranger->best.arena <= arranger->arena_bound)
        return SNUG_OK;
    /* With the scratch on top, the tensors stay compact for kernels that need none. */
    FOR_EACH (struct hole, hole, merged) {
        uint64_t below = arranger->best.needed - MIN(hole->bytes, arranger->best.needed);
        hole->pinned = below - below % unit_of(job);
    }
    return try_packing(arranger, &merged, &counted, &packing);
}

/* Keeps each operator's tensors below its headroom, with holes from there up to the capacity. */
static snug_status pack_under_headroom(struct arranger *arranger)
{
    struct job *job = arranger->job;
    hole_vec holes = {0};
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t top = job->options->capacity;
    for (uint32_t now = 0; now < job->plan->steps.count; now++) {
        uint64_t room = job->headroom[job->plan->steps.at[now].op];
        room -= room % unit_of(job);
        if (room < top)
            PUSH(&job->pool, holes, (struct hole){now, now + 1, top - room, room});
    }
    TRY(snug_pack_plan(job, &holes, job->options, &packing));
    snug_gather_offsets(job->graph, job->runtime, job->plan, arranger->trial.offsets);
    for (size_t t = 0; job->left_out && t < job->graph->tensors.count; t++)
        if (job->left_out[t])
            arranger->trial.offsets[t] = SNUG_UNSET;
    return consider_trial(arranger);
}

/* A kernel that writes past its scratch gets the bottom of the arena, with room for all of it. */
static snug_status list_overruns(struct job *job, hole_vec *holes)
{
    uint64_t *written;
    NEW(&job->pool, written, job->graph->ops.count);
    FOR_EACH_OF (const struct kernel_build, build, job->runtime->builds, job->runtime->build_count)
        FOR_EACH_OF (const struct scratch_request, request, build->scratch, build->scratch_count)
            if (request->written > request->bytes)
                written[request->op] = MAX(written[request->op], request->written);
    for (uint32_t now = 0; now < job->plan->steps.count; now++)
        if (written[job->plan->steps.at[now].op])
            PUSH(&job->pool, *holes,
                 (struct hole){now, now + 1, written[job->plan->steps.at[now].op], 0});
    return SNUG_OK;
}

static void stack_left_out(const struct job *job, uint64_t top, uint64_t *offsets)
{
    snug_gather_offsets(job->graph, job->runtime, job->plan, offsets);
    for (size_t t = 0; t < job->graph->tensors.count; t++) {
        if (job->left_out[t]) {
            offsets[t] = round_up(top, unit_of(job));
            top = offsets[t] + job->graph->tensors.at[t].bytes;
        }
    }
}

/* Raises `top` to the end of all that a build places, with the left-out tensors out of the way. */
static snug_status find_top(struct arranger *arranger, const struct kernel_build *build,
                            uint64_t *top)
{
    struct job *job = arranger->job;
    struct placement placement = {.tensors = arranger->trial.offsets};
    NEW(&job->pool, placement.scratch, build->scratch_count);
    stack_left_out(job, FAR_AWAY, placement.tensors);
    TRY(job->runtime->place(job->runtime->context, build, job->options->allocator, job->plan,
                            &placement, job->err));
    for (size_t i = 0; i < build->scratch_count; i++)
        *top = MAX(*top, placement.scratch[i] + build->scratch[i].written);
    FOR_EACH (const snug_buffer, buffer, job->plan->buffers)
        if (placement.tensors[buffer->tensor] < FAR_AWAY)
            *top = MAX(*top, placement.tensors[buffer->tensor] + buffer->size);
    return SNUG_OK;
}

/* The runtime gives everything the lowest gap that holds it. So it never chooses the bytes of a
 * tensor that lies above all that it would place without that tensor. */
static snug_status pack_with_guarded_on_top(struct arranger *arranger)
{
    struct job *job = arranger->job;
    request_vec requests = {0};
    hole_vec holes = {0};
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t top = 0;
    TRY(snug_largest_scratch(&job->pool, job->runtime, job->guarded_on, &requests));
    TRY(list_holes(job, requests.at, requests.count, true, &holes));
    TRY(list_overruns(job, &holes));
    TRY(snug_pack_plan(job, &holes, job->options, &packing));
    for (size_t b = 0; b < job->runtime->build_count; b++)
        if (job->guarded_on[b])
            TRY(find_top(arranger, &job->runtime->builds[b], &top));
    stack_left_out(job, top, arranger->trial.offsets);
    return consider_trial(arranger);
}

/* The runtime places some tensors itself, and knows only its own alignment. */
static snug_status require_alignment(const struct job *job)
{
    FOR_EACH (const snug_buffer, buffer, job->plan->buffers)
        if (buffer->offset % job->options->alignment)
            return BAD_INPUT(
                job->err, "the runtime places tensor '%s' itself, and cannot align it to %" PRIu64,
                buffer->name, job->options->alignment);
    return SNUG_OK;
}

snug_status snug_pack_for_runtime(struct job *job)
{
    struct arranger arranger = {.job = job, .best = {.needed = SNUG_UNSET}};
    NEW(&job->pool, arranger.trial.offsets, job->graph->tensors.count);
    NEW(&job->pool, arranger.best.offsets, job->graph->tensors.count);
    TRY(job->guarded_on ? pack_with_guarded_on_top(&arranger)
        : job->headroom ? pack_under_headroom(&arranger)
                        : pack_tightly(&arranger));
    FOR_EACH (snug_buffer, buffer, job->plan->buffers)
        buffer->offset = arranger.best.offsets[buffer->tensor];
    job->needed = arranger.best.needed;
    TRY(require_alignment(job));
    return snug_plan_size_arena(job->plan, arranger.arena_bound);
}
