/* Global best fit: places the chunks in the order that a comparison function gives, each in the
 * smallest hole that it fits. */
#include "adapters/heap/heap.h"
#include "solve/pack/passes.h"

/* A merge sort, since qsort passes no context and is not stable. */
static snug_status sort_lives(struct pool *pool, snug_chunk_life **lives, size_t count,
                              const snug_heap_order *order)
{
    snug_chunk_life *from = *lives, *to;
    NEW(pool, to, count);
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t first = 0; first < count; first += 2 * width) {
            size_t middle = MIN(first + width, count), end = MIN(middle + width, count);
            for (size_t at = first, a = first, b = middle; at < end; at++) {
                bool takes_b = b < end && (a == middle ||
                                           order->compare(order->context, &from[b], &from[a]) < 0);
                to[at] = from[takes_b ? b++ : a++];
            }
        }
        *lives = to;
        to = from;
        from = *lives;
    }
    return SNUG_OK;
}

static snug_status fit_by(struct pool *pool, const snug_heap_order *order, const snug_heap_job *job,
                          uint64_t *offsets, snug_error *err)
{
    snug_buffers buffers;
    snug_chunk_life *lives;
    struct problem problem;
    if (!order || !order->compare)
        return BAD_INPUT(err, "snug_heap_best_fit_by needs a comparison as its context");
    TRY(snug_job_buffers(pool, job, &buffers));
    NEW(pool, lives, buffers.count);
    for (uint32_t i = 0; i < buffers.count; i++)
        lives[i] = (snug_chunk_life){i, buffers.size[i], buffers.lower[i], buffers.upper[i],
                                     buffers.upper[i]};
    for (size_t g = buffers.gap_count; g-- > 0;)
        lives[buffers.gaps[g].buffer].end = buffers.gaps[g].lower;
    TRY(sort_lives(pool, &lives, buffers.count, order));
    /* The pass only sorts by the hints, so each chunk's rank can serve as its hint. */
    for (size_t rank = 0; rank < buffers.count; rank++)
        offsets[lives[rank].chunk] = rank;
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
