#include "schedule/recompute/sequence.h"
#include "schedule/recompute/starts.h"
#include "schedule/recompute/tuning.h"

struct checkpointer {
    struct pool *pool;
    const struct rerun_problem *problem;
    struct ids order;
    uint32_t turn;           /* The place of the peak. */
    uint32_t *place_of;      /* For each operator. */
    uint32_t *forward_death; /* For each tensor: the place of its last reader up to the turn. */
    bool *is_saved;          /* For each tensor: it is made before the turn, and read after it. */
    int64_t *crossing;    /* For each place: the bytes that it and later ones up to the turn read of
                             earlier ones. */
    int64_t *saved;       /* For each place: the saved bytes that earlier ones make. */
    uint32_t *segment_of; /* For each place. */
    bool *is_there;       /* For each tensor. */
    id_vec runs, stack;
};

static void survey(struct checkpointer *it)
{
    for (uint32_t place = 0; place < it->turn; place++) {
        it->saved[place + 1] = it->saved[place];
        FOR_EACH (const uint32_t, id, it->problem->ops[it->order.at[place]].outputs) {
            const struct rerun_value *tensor = &it->problem->tensors[*id];
            it->forward_death[*id] = place;
            FOR_EACH (const uint32_t, reader, tensor->readers) {
                uint32_t at = it->place_of[*reader / 2];
                it->is_saved[*id] |= at > it->turn;
                it->forward_death[*id] = MAX(it->forward_death[*id], at <= it->turn ? at : 0);
            }
            it->saved[place + 1] += it->is_saved[*id] ? tensor->bytes : 0;
            it->crossing[place + 1] += tensor->bytes;
            it->crossing[it->forward_death[*id] + 1] -= tensor->bytes;
        }
    }
    for (uint32_t place = 0; place < it->turn; place++)
        it->crossing[place + 1] += it->crossing[place];
}

/* A segment ends where the least crosses, once it has saved from half of the bytes to all of them.
 */
static void cut_segments(struct checkpointer *it, int64_t bytes)
{
    uint32_t segment = 0;
    for (uint32_t first = 0, end; first <= it->turn; first = end, segment++) {
        end = first + 1;
        for (uint32_t place = end;
             place <= it->turn && it->saved[place] - it->saved[first] <= bytes; place++)
            if (2 * (it->saved[end] - it->saved[first]) < bytes ||
                it->crossing[place] <= it->crossing[end])
                end = place;
        if (it->saved[it->turn] - it->saved[first] <= bytes / 2)
            end = it->turn + 1;
        for (uint32_t place = first; place < end; place++)
            it->segment_of[place] = segment;
    }
}

static bool may_run_at(const struct checkpointer *it, uint32_t id, uint32_t place)
{
    FOR_EACH (const uint32_t, updater, it->problem->ops[id].updaters)
        if (it->place_of[*updater] < place)
            return false;
    return it->problem->ops[id].may_rerun;
}

/* Makes what the operator at the place lacks, depth first. What cannot be made is kept instead. */
static snug_status run_with_inputs(struct checkpointer *it, uint32_t place)
{
    PUSH(it->pool, it->stack, it->order.at[place]);
    while (it->stack.count) {
        uint32_t id = it->stack.at[it->stack.count - 1], lacking = SNUG_NONE;
        FOR_EACH (const uint32_t, input, it->problem->ops[id].inputs) {
            uint32_t producer = it->problem->tensors[*input].producer;
            if (!it->is_there[*input] && may_run_at(it, producer, place))
                lacking = MIN(lacking, it->place_of[producer]);
        }
        if (lacking != SNUG_NONE) {
            PUSH(it->pool, it->stack, it->order.at[lacking]);
            continue;
        }
        PUSH(it->pool, it->runs, id);
        FOR_EACH (const uint32_t, output, it->problem->ops[id].outputs)
            it->is_there[*output] = true;
        it->stack.count--;
    }
    return SNUG_OK;
}

static snug_status list_runs(struct checkpointer *it)
{
    uint32_t last = it->segment_of[it->turn];
    it->runs.count = 0;
    memset(it->is_there, true, it->problem->graph->tensors.count * sizeof *it->is_there);
    for (uint32_t place = 0; place <= it->turn; place++) {
        PUSH(it->pool, it->runs, it->order.at[place]);
        uint32_t segment = it->segment_of[place];
        FOR_EACH (const uint32_t, id, it->problem->ops[it->order.at[place]].outputs)
            it->is_there[*id] =
                segment == last || it->segment_of[it->forward_death[*id]] != segment;
    }
    for (uint32_t place = it->turn + 1; place < it->order.count; place++)
        TRY(run_with_inputs(it, place));
    return SNUG_OK;
}

struct replayed {
    int64_t peak;
    double cost;
    uint32_t peak_place;
};

static snug_status measure(const struct checkpointer *it, struct ids runs,
                           struct replayed *measured)
{
    struct pool pool = snug_pool(&it->pool->allocator);
    struct sequence sequence;
    snug_status status = snug_sequence_create(&pool, it->problem, runs, &sequence);
    if (status == SNUG_OK) {
        *measured = (struct replayed){snug_peak_bytes(&sequence), sequence.cost, 0};
        measured->peak_place = MAX(snug_peak_run(&sequence, false), 1) - 1;
    }
    snug_pool_free(&pool);
    return status;
}

snug_status snug_checkpoint_order(struct pool *pool, const struct rerun_problem *problem,
                                  struct ids order, int64_t ceiling, id_vec *runs)
{
    struct checkpointer it = {.pool = pool, .problem = problem, .order = order};
    size_t tensors = problem->graph->tensors.count;
    struct replayed best, found;
    FOR_EACH (const uint32_t, op, order)
        PUSH(pool, *runs, *op);
    TRY(measure(&it, order, &best));
    if (best.peak_place >= order.count)
        return SNUG_OK;
    it.turn = best.peak_place;
    NEW(pool, it.place_of, problem->end + 1);
    NEW(pool, it.forward_death, tensors);
    NEW(pool, it.is_saved, tensors);
    NEW(pool, it.is_there, tensors);
    NEW(pool, it.crossing, it.turn + 2);
    NEW(pool, it.saved, it.turn + 1);
    NEW(pool, it.segment_of, it.turn + 1);
    for (uint32_t place = 0; place < order.count; place++)
        it.place_of[order.at[place]] = place;
    it.place_of[problem->end] = (uint32_t)order.count;
    survey(&it);
    for (int64_t bytes = it.saved[it.turn]; bytes > it.saved[it.turn] / MOST_SEGMENTS;
         bytes -= bytes / SEGMENT_STEP + 1) {
        cut_segments(&it, bytes);
        TRY(list_runs(&it));
        TRY(measure(&it, (struct ids){it.runs.at, it.runs.count}, &found));
        if (MAX(found.peak, ceiling) != MAX(best.peak, ceiling) ? found.peak < best.peak
                                                                : found.cost < best.cost) {
            id_vec beaten = *runs;
            best = found, *runs = it.runs, it.runs = beaten;
        }
    }
    return SNUG_OK;
}
