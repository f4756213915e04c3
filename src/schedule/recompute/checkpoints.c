#include "schedule/recompute/sequence.h"
#include "schedule/recompute/starts.h"
#include "schedule/recompute/tuning.h"

struct checkpointer {
    struct pool *pool;
    const struct rerun_problem *problem;
    struct ids order;
    uint32_t peak;           /* The position at which the forward pass is taken to end. */
    uint32_t *position_of;   /* For each operator. */
    uint32_t *forward_death; /* For each tensor: the position of its last forward reader. */
    bool *is_saved;          /* For each tensor: it is made before the peak, and read after it. */
    int64_t *crossing;       /* For each position: the bytes live across it in the forward pass. */
    int64_t *saved;          /* For each position: the saved bytes that are made before it. */
    uint32_t *segment_of;    /* For each position. */
    bool *is_available;      /* For each tensor. */
    id_vec runs, stack;
};

static void count_crossing_bytes(struct checkpointer *state)
{
    for (uint32_t position = 0; position < state->peak; position++) {
        state->saved[position + 1] = state->saved[position];
        FOR_EACH (const uint32_t, id, state->problem->ops[state->order.at[position]].outputs) {
            const struct rerun_value *tensor = &state->problem->tensors[*id];
            state->forward_death[*id] = position;
            FOR_EACH (const uint32_t, reader, tensor->readers) {
                uint32_t at = state->position_of[*reader / 2];
                state->is_saved[*id] |= at > state->peak;
                state->forward_death[*id] =
                    MAX(state->forward_death[*id], at <= state->peak ? at : 0);
            }
            state->saved[position + 1] += state->is_saved[*id] ? tensor->bytes : 0;
            state->crossing[position + 1] += tensor->bytes;
            state->crossing[state->forward_death[*id] + 1] -= tensor->bytes;
        }
    }
    for (uint32_t position = 0; position < state->peak; position++)
        state->crossing[position + 1] += state->crossing[position];
}

/* Cuts the forward pass into segments that each save between `bytes` / 2 and `bytes`. Within that
 * range, a segment ends where the fewest bytes are live. */
static void cut_segments(struct checkpointer *state, int64_t bytes)
{
    uint32_t segment = 0;
    for (uint32_t first = 0, end; first <= state->peak; first = end, segment++) {
        end = first + 1;
        for (uint32_t position = end;
             position <= state->peak && state->saved[position] - state->saved[first] <= bytes;
             position++)
            if (2 * (state->saved[end] - state->saved[first]) < bytes ||
                state->crossing[position] <= state->crossing[end])
                end = position;
        if (state->saved[state->peak] - state->saved[first] <= bytes / 2)
            end = state->peak + 1;
        for (uint32_t position = first; position < end; position++)
            state->segment_of[position] = segment;
    }
}

static bool may_run_at(const struct checkpointer *state, uint32_t id, uint32_t position)
{
    FOR_EACH (const uint32_t, updater, state->problem->ops[id].updaters)
        if (state->position_of[*updater] < position)
            return false;
    return state->problem->ops[id].may_rerun;
}

/* Appends the operator at `position`, after rerunning the producers of its missing inputs, depth
 * first. An input that cannot be recomputed is kept live instead. */
static snug_status run_with_inputs(struct checkpointer *state, uint32_t position)
{
    PUSH(state->pool, state->stack, state->order.at[position]);
    while (state->stack.count) {
        uint32_t id = state->stack.at[state->stack.count - 1], missing = SNUG_NONE;
        FOR_EACH (const uint32_t, input, state->problem->ops[id].inputs) {
            uint32_t producer = state->problem->tensors[*input].producer;
            if (!state->is_available[*input] && may_run_at(state, producer, position))
                missing = MIN(missing, state->position_of[producer]);
        }
        if (missing != SNUG_NONE) {
            PUSH(state->pool, state->stack, state->order.at[missing]);
            continue;
        }
        PUSH(state->pool, state->runs, id);
        FOR_EACH (const uint32_t, output, state->problem->ops[id].outputs)
            state->is_available[*output] = true;
        state->stack.count--;
    }
    return SNUG_OK;
}

static snug_status list_runs(struct checkpointer *state)
{
    uint32_t last = state->segment_of[state->peak];
    state->runs.count = 0;
    memset(state->is_available, true,
           state->problem->graph->tensors.count * sizeof *state->is_available);
    for (uint32_t position = 0; position <= state->peak; position++) {
        PUSH(state->pool, state->runs, state->order.at[position]);
        uint32_t segment = state->segment_of[position];
        FOR_EACH (const uint32_t, id, state->problem->ops[state->order.at[position]].outputs)
            state->is_available[*id] =
                segment == last || state->segment_of[state->forward_death[*id]] != segment;
    }
    for (uint32_t position = state->peak + 1; position < state->order.count; position++)
        TRY(run_with_inputs(state, position));
    return SNUG_OK;
}

struct measurement {
    int64_t peak;
    double cost;
    uint32_t peak_position;
};

static snug_status measure(const struct checkpointer *state, struct ids runs,
                           struct measurement *measured)
{
    struct pool pool = snug_pool(&state->pool->allocator);
    struct sequence sequence;
    snug_status status = snug_sequence_create(&pool, state->problem, runs, &sequence);
    if (status == SNUG_OK) {
        *measured = (struct measurement){snug_peak_bytes(&sequence), sequence.cost, 0};
        measured->peak_position = MAX(snug_peak_run(&sequence, false), 1) - 1;
    }
    snug_pool_free(&pool);
    return status;
}

snug_status snug_checkpoint_order(struct pool *pool, const struct rerun_problem *problem,
                                  struct ids order, int64_t ceiling, id_vec *runs)
{
    struct checkpointer state = {.pool = pool, .problem = problem, .order = order};
    size_t tensors = problem->graph->tensors.count;
    struct measurement best, found;
    FOR_EACH (const uint32_t, op, order)
        PUSH(pool, *runs, *op);
    TRY(measure(&state, order, &best));
    if (best.peak_position >= order.count)
        return SNUG_OK;
    state.peak = best.peak_position;
    NEW(pool, state.position_of, problem->end + 1);
    NEW(pool, state.forward_death, tensors);
    NEW(pool, state.is_saved, tensors);
    NEW(pool, state.is_available, tensors);
    NEW(pool, state.crossing, state.peak + 2);
    NEW(pool, state.saved, state.peak + 1);
    NEW(pool, state.segment_of, state.peak + 1);
    for (uint32_t position = 0; position < order.count; position++)
        state.position_of[order.at[position]] = position;
    state.position_of[problem->end] = (uint32_t)order.count;
    count_crossing_bytes(&state);
    for (int64_t bytes = state.saved[state.peak]; bytes > state.saved[state.peak] / MOST_SEGMENTS;
         bytes -= bytes / SEGMENT_STEP + 1) {
        cut_segments(&state, bytes);
        TRY(list_runs(&state));
        TRY(measure(&state, (struct ids){state.runs.at, state.runs.count}, &found));
        if (MAX(found.peak, ceiling) != MAX(best.peak, ceiling) ? found.peak < best.peak
                                                                : found.cost < best.cost) {
            id_vec old = *runs;
            best = found, *runs = state.runs, state.runs = old;
        }
    }
    return SNUG_OK;
}
