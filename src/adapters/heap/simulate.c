/* Turns buffer events into chunk events, runs a heap algorithm on those, and checks its offsets. */
#include "adapters/heap/heap.h"
#include "base/arith.h"
#include "base/options.h"
#include "check/check.h"

struct chunk {
    uint32_t number, holders;
    uint32_t last_event; /* An index into the job's events. */
};

struct simulation {
    struct pool pool;
    snug_heap *heap;
    snug_options options;
    struct chunk *chunks; /* Indexed by the buffer that owns the chunk. */
    VEC(snug_chunk_event) events;
    VEC(uint64_t) sizes;
    snug_heap_result result;
};

static snug_status list_events(struct simulation *run)
{
    const snug_heap *heap = run->heap;
    uint64_t live = 0;
    NEW(&run->pool, run->chunks, heap->buffers.count);
    for (uint32_t now = 0; now < heap->events.count; now++) {
        const struct heap_buffer *buffer = &heap->buffers.at[heap->events.at[now]];
        struct chunk *chunk = &run->chunks[buffer->owner];
        bool starts = buffer->started == now;
        if (!buffer->size || (starts ? chunk->holders++ : --chunk->holders))
            continue;
        snug_chunk_event_kind kind = !starts                     ? SNUG_CHUNK_FREE
                                     : buffer->with == SNUG_NONE ? SNUG_CHUNK_ALLOC
                                                                 : SNUG_CHUNK_RESUME;
        if (kind == SNUG_CHUNK_ALLOC) {
            chunk->number = (uint32_t)run->sizes.count;
            PUSH(&run->pool, run->sizes, buffer->size);
        }
        PUSH(&run->pool, run->events, (snug_chunk_event){kind, chunk->number});
        if (kind == SNUG_CHUNK_RESUME)
            run->events.at[chunk->last_event].kind = SNUG_CHUNK_IDLE;
        chunk->last_event = (uint32_t)run->events.count - 1;
        live = starts ? live + buffer->size : live - buffer->size;
        run->result.minimum = MAX(run->result.minimum, live);
    }
    return SNUG_OK;
}

static snug_status run_algorithm(struct simulation *run, snug_heap_algorithm algorithm,
                                 uint64_t *offsets, snug_error *err)
{
    const snug_heap *heap = run->heap;
    snug_heap_job job = {run->events.at, run->events.count, run->sizes.at, run->sizes.count,
                         &run->options};
    uint64_t *of_chunks;
    NEW(&run->pool, of_chunks, job.chunk_count);
    clear_offsets(of_chunks, job.chunk_count);
    snug_error_set(err, "the heap algorithm failed");
    snug_status status = algorithm.run(algorithm.context, &job, of_chunks, err);
    for (size_t i = 0; i < heap->buffers.count; i++)
        offsets[i] =
            heap->buffers.at[i].size ? of_chunks[run->chunks[heap->buffers.at[i].owner].number] : 0;
    return status;
}

static bool wants_only_statistics(const snug_heap *heap, const uint64_t *offsets)
{
    for (size_t i = 0; i < heap->buffers.count; i++)
        if (heap->buffers.at[i].size && offsets[i] != SNUG_UNSET)
            return false;
    return true;
}

static snug_status check_offsets(struct simulation *run, const snug_buffers *buffers,
                                 const uint64_t *offsets, snug_error *err)
{
    for (size_t i = 0; i < buffers->count; i++)
        if (offsets[i] >= NO_OFFSET_YET)
            return FAULT(err, "the heap algorithm gave buffer '%s' no offset", buffers->names[i]);
    TRY(snug_verify_packing(buffers, offsets, NULL, &run->options, err));
    for (size_t i = 0; i < buffers->count; i++)
        run->result.size = MAX(run->result.size, offsets[i] + buffers->size[i]);
    return SNUG_OK;
}

/* A heap algorithm cannot choose arenas, so this calls the packer directly. */
static snug_status pack_in_arenas(struct simulation *run, const snug_buffers *buffers,
                                  uint64_t *offsets, uint32_t *arenas, snug_error *err)
{
    snug_packing packing = SNUG_PACKING_INIT;
    packing.arenas = arenas;
    snug_status status = snug_pack(buffers, &run->options, offsets, &packing, err);
    run->result.size = packing.size;
    return status;
}

static snug_status simulate(struct simulation *run, const snug_heap_algorithm *algorithm,
                            snug_error *err)
{
    snug_heap *heap = run->heap;
    snug_buffers buffers;
    uint64_t *offsets, *kept;
    uint32_t culprit, *arenas, *kept_arenas;
    TRY(snug_refuse_target(&run->options, err));
    if (run->options.max_arena && algorithm)
        return BAD_INPUT(err, "max_arena takes no algorithm but one that the options name");
    TRY(snug_heap_buffers(&run->pool, heap, &buffers, &culprit, err));
    TRY(list_events(run));
    NEW(&run->pool, offsets, buffers.count);
    NEW(&run->pool, arenas, buffers.count);
    run->result.size = run->result.minimum;
    snug_status status =
        run->options.max_arena
            ? pack_in_arenas(run, &buffers, offsets, arenas, err)
            : run_algorithm(run,
                            algorithm ? *algorithm : (snug_heap_algorithm){snug_heap_solver, NULL},
                            offsets, err);
    if (status != SNUG_NO_FIT && status != SNUG_OUT_OF_BUDGET)
        TRY(status);
    if (!run->options.max_arena && (status != SNUG_OK || !wants_only_statistics(heap, offsets)))
        TRY(check_offsets(run, &buffers, offsets, err));
    run->result.fragmentation = run->result.size - run->result.minimum;
    NEW(&heap->pool, kept, buffers.count);
    NEW(&heap->pool, kept_arenas, buffers.count);
    snug_release(&heap->pool, heap->offsets);
    snug_release(&heap->pool, heap->arenas);
    heap->offsets = memcpy(kept, offsets, buffers.count * sizeof *kept);
    heap->arenas = memcpy(kept_arenas, arenas, buffers.count * sizeof *arenas);
    return snug_judge_fit(&run->options, run->result.size,
                          status == SNUG_NO_FIT ? run->result.size : run->result.minimum, err);
}

snug_status snug_heap_simulate(snug_heap *heap, const snug_heap_algorithm *algorithm,
                               const snug_options *options, snug_heap_result *result,
                               snug_error *err)
{
    snug_error own;
    struct simulation run = {.heap = heap, .result = SNUG_HEAP_RESULT_INIT};
    snug_status status = heap && (!algorithm || algorithm->run)
                             ? snug_take_options(&run.options, options, &own)
                             : BAD_INPUT(&own, "the heap, or the algorithm's function, is NULL");
    if (status == SNUG_OK) {
        run.options.allocator =
            run.options.allocator ? run.options.allocator : &heap->pool.allocator;
        run.pool = snug_pool(run.options.allocator);
        status = simulate(&run, algorithm, &own);
        snug_pool_free(&run.pool);
    }
    if (status == SNUG_OK || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET)
        snug_give_struct(result, &run.result);
    return snug_conclude(status, &own, err);
}
