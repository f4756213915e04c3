/* The heap algorithms that delegate, either to the packer or to other heap algorithms. */
#include "adapters/heap/heap.h"
#include "base/arith.h"
#include "base/options.h"
#include "base/sort.h"
#include "solve/pack/solve.h"

snug_status snug_require_job(const snug_heap_job *job, const uint64_t *offsets, snug_error *err)
{
    if (!job || !job->options || (job->event_count && !job->events) ||
        (job->chunk_count && !(job->sizes && offsets)))
        return BAD_INPUT(err, "the job, a part of it, or the room for its offsets is NULL");
    return SNUG_OK;
}

snug_status snug_job_buffers(struct pool *pool, const snug_heap_job *job, snug_buffers *buffers)
{
    int64_t *lower, *upper;
    VEC(snug_gap) gaps = {0};
    VEC(uint64_t) chunk_of_gap = {0};
    uint32_t *order;
    snug_gap *sorted;
    NEW(pool, lower, job->chunk_count);
    NEW(pool, upper, job->chunk_count);
    for (uint32_t now = 0; now < job->event_count; now++) {
        snug_chunk_event event = job->events[now];
        if (event.kind == SNUG_CHUNK_ALLOC)
            lower[event.chunk] = now;
        if (event.kind == SNUG_CHUNK_RESUME) {
            PUSH(pool, gaps, (snug_gap){event.chunk, upper[event.chunk], now, 0, 0});
            PUSH(pool, chunk_of_gap, event.chunk);
        }
        upper[event.chunk] = now;
    }
    TRY(snug_sorted_ids(pool, gaps.count, chunk_of_gap.at, &order));
    NEW(pool, sorted, gaps.count);
    for (size_t i = 0; i < gaps.count; i++)
        sorted[i] = gaps.at[order[i]];
    *buffers = (snug_buffers){sizeof *buffers, job->chunk_count,       lower, upper, job->sizes,
                              .gaps = sorted,  .gap_count = gaps.count};
    return SNUG_OK;
}

static snug_status pack_job(const snug_heap_job *job, const snug_options *options,
                            uint64_t *offsets, snug_error *err)
{
    struct pool pool = snug_pool(options->allocator);
    struct deadline deadline;
    snug_buffers buffers;
    snug_packing packing = SNUG_PACKING_INIT;
    snug_deadline_start(&deadline, options);
    snug_status status = snug_job_buffers(&pool, job, &buffers);
    if (status == SNUG_OK)
        status = snug_solve(&buffers, options, &deadline, offsets, &packing, err);
    snug_pool_free(&pool);
    TRY(status);
    return snug_judge_fit(options, packing.size, packing.lower_bound, err);
}

snug_status snug_heap_solver(void *context, const snug_heap_job *job, uint64_t *offsets,
                             snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    (void)context;
    return pack_job(job, job->options, offsets, err);
}

snug_status snug_heap_lazy_best_fit(void *context, const snug_heap_job *job, uint64_t *offsets,
                                    snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    (void)context;
    snug_options options = *job->options;
    options.algorithm = SNUG_ALGORITHM_LAZY_BEST_FIT;
    return pack_job(job, &options, offsets, err);
}

snug_status snug_heap_no_fragmentation(void *context, const snug_heap_job *job, uint64_t *offsets,
                                       snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    (void)context;
    for (size_t i = 0; i < job->chunk_count; i++)
        offsets[i] = SNUG_UNSET;
    return SNUG_OK;
}

/* Sorts each run of events of one kind by decreasing size, and then by chunk. */
static snug_status sort_runs(struct pool *pool, snug_heap_job *job)
{
    snug_chunk_event *events;
    uint64_t *number, *negated_size;
    uint32_t *chunks;
    NEW(pool, events, job->event_count);
    NEW(pool, chunks, job->event_count);
    NEW(pool, number, job->chunk_count);
    NEW(pool, negated_size, job->chunk_count);
    for (size_t i = 0; i < job->chunk_count; i++) {
        number[i] = i;
        negated_size[i] = ~job->sizes[i];
    }
    for (size_t first = 0, end = 0; first < job->event_count; first = end) {
        for (; end < job->event_count && job->events[end].kind == job->events[first].kind; end++)
            chunks[end] = job->events[end].chunk;
        TRY(snug_sort_ids(pool, chunks + first, end - first, number));
        TRY(snug_sort_ids(pool, chunks + first, end - first, negated_size));
        for (size_t i = first; i < end; i++)
            events[i] = (snug_chunk_event){job->events[i].kind, chunks[i]};
    }
    job->events = events;
    return SNUG_OK;
}

snug_status snug_heap_size_runs(void *context, const snug_heap_job *job, uint64_t *offsets,
                                snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    const snug_heap_algorithm lazy = {snug_heap_lazy_best_fit, NULL},
                              *inner = context ? context : &lazy;
    struct pool pool = snug_pool(job->options->allocator);
    snug_heap_job sorted = *job;
    snug_status status = sort_runs(&pool, &sorted);
    if (status == SNUG_OK)
        status = inner->run ? inner->run(inner->context, &sorted, offsets, err)
                            : BAD_INPUT(err, "the algorithm's function is NULL");
    snug_pool_free(&pool);
    return status;
}

static snug_status keep_best(struct pool *pool, const snug_heap_algorithm *algorithms,
                             const snug_heap_job *job, uint64_t *offsets, snug_error *err)
{
    uint64_t *trial, best = SNUG_UNSET;
    bool is_infeasible = false;
    if (!algorithms || !algorithms->run)
        return BAD_INPUT(err, "snug_heap_best_of needs algorithms as its context");
    NEW(pool, trial, job->chunk_count);
    for (const snug_heap_algorithm *algorithm = algorithms; algorithm->run; algorithm++) {
        uint64_t height = 0;
        clear_offsets(trial, job->chunk_count);
        snug_status status = algorithm->run(algorithm->context, job, trial, err);
        if (status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET)
            TRY(status);
        is_infeasible |= status == SNUG_NO_FIT;
        for (size_t i = 0; i < job->chunk_count; i++)
            height = MAX(height, saturating_add(trial[i], job->sizes[i]));
        if (height < best || algorithm == algorithms)
            memcpy(offsets, trial, job->chunk_count * sizeof *trial);
        best = MIN(best, height);
    }
    return is_infeasible ? SNUG_NO_FIT : SNUG_OK;
}

snug_status snug_heap_best_of(void *context, const snug_heap_job *job, uint64_t *offsets,
                              snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    struct pool pool = snug_pool(job->options->allocator);
    snug_status status = keep_best(&pool, context, job, offsets, err);
    snug_pool_free(&pool);
    return status;
}
