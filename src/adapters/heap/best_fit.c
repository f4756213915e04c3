/* Global best fit: places the chunks in the order that a comparison function gives, each in the
 * smallest hole that it fits. */
#include "adapters/heap/heap.h"
#include "base/sort.h"
#include "solve/pack/passes.h"

/* snug_sort passes no context, so each element carries the order. */
struct sorted_chunk {
    snug_chunk_life range;
    const snug_heap_order *order;
};

static int by_order(const void *first, const void *second)
{
    const struct sorted_chunk *a = first, *b = second;
    return a->order->compare(a->order->context, &a->range, &b->range);
}

static snug_status fit_by(struct pool *pool, const snug_heap_order *order, const snug_heap_job *job,
                          uint64_t *offsets, snug_error *err)
{
    snug_buffers buffers;
    struct sorted_chunk *chunks;
    struct problem problem;
    if (!order || !order->compare)
        return BAD_INPUT(err, "snug_heap_best_fit_by needs a comparison as its context");
    TRY(snug_job_buffers(pool, job, &buffers));
    NEW(pool, chunks, buffers.count);
    for (uint32_t i = 0; i < buffers.count; i++)
        chunks[i] = (struct sorted_chunk){
            {i, buffers.size[i], buffers.lower[i], buffers.upper[i], buffers.upper[i]}, order};
    for (size_t g = buffers.gap_count; g-- > 0;)
        chunks[buffers.gaps[g].buffer].range.end = buffers.gaps[g].lower;
    snug_sort(chunks, buffers.count, sizeof *chunks, by_order);
    /* The pass only sorts by the hints, so each chunk's rank can serve as its hint. */
    for (size_t rank = 0; rank < buffers.count; rank++)
        offsets[chunks[rank].range.chunk] = rank;
    buffers.hint = offsets;
    TRY(snug_build_problem(pool, &buffers, job->options->alignment, &problem, err));
    return snug_run_pass(job->options->allocator, &problem,
                         pass_by(SMALLEST_HOLE, (struct ranking){{BY_HINT}}), NULL, offsets);
}

snug_status snug_heap_best_fit_by(void *context, const snug_heap_job *job, uint64_t *offsets,
                                  snug_error *err)
{
    TRY(snug_require_job(job, offsets, err));
    struct pool pool = snug_pool(job->options->allocator);
    snug_status status = fit_by(&pool, context, job, offsets, err);
    snug_pool_free(&pool);
    return status;
}

#define GREATER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

static int spatially(void *context, const snug_chunk_life *a, const snug_chunk_life *b)
{
    (void)context;
    return a->size != b->size ? GREATER_FIRST(a->size, b->size)
                              : GREATER_FIRST(a->end - a->start, b->end - b->start);
}

static int temporally(void *context, const snug_chunk_life *a, const snug_chunk_life *b)
{
    (void)context;
    int by_length = GREATER_FIRST(a->last_end - a->start, b->last_end - b->start);
    return by_length ? by_length : GREATER_FIRST(a->size, b->size);
}

snug_status snug_heap_spatial(void *context, const snug_heap_job *job, uint64_t *offsets,
                              snug_error *err)
{
    return snug_heap_best_fit_by(&(snug_heap_order){spatially, context}, job, offsets, err);
}

snug_status snug_heap_temporal(void *context, const snug_heap_job *job, uint64_t *offsets,
                               snug_error *err)
{
    return snug_heap_best_fit_by(&(snug_heap_order){temporally, context}, job, offsets, err);
}
