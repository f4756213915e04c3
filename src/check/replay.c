/* Replays a plan from start to end. Every region of a branch is run. A loop runs two iterations, to
 * catch a first that corrupts the second. When an outer loop comes back to it, it runs only one, or
 * nested loops would take exponential time. */
#include "check/replay.h"

#include "base/arith.h"

static snug_status run_block(struct replay *replay, uint32_t id);

static snug_buffer_list arguments_of(const struct op *op, const snug_step *step)
{
    size_t skipped = first_argument(op);
    return skipped ? (snug_buffer_list){step->reads.at + skipped, step->reads.count - skipped}
                   : step->reads;
}

static snug_status bind_one(struct replay *replay, snug_binding binding, uint32_t from, uint32_t to,
                            uint32_t since)
{
    bool in_place =
        holds_value(replay, from) && bytes_of(replay, from).low == bytes_of(replay, to).low;
    if (!in_place && binding == SNUG_BINDING_ALIAS && from != SNUG_NONE)
        return FAULT(replay->err, "'%.300s' must have the offset of '%.300s', to which it is bound",
                     buffer_at(replay, to)->name, buffer_at(replay, from)->name);
    if (!in_place)
        TRY(snug_store(replay, to, bytes_of(replay, to)));
    define_buffer(replay, to);
    return snug_require_untouched(replay, from, since);
}

/* Passes each buffer of `from` to its counterpart in `to`, which belongs to `block`. The sources
 * were intact at the start, and none may be overwritten before its turn. */
static snug_status bind(struct replay *replay, snug_binding binding, snug_buffer_list from,
                        snug_buffer_list to, uint32_t block)
{
    uint32_t since = last_stamp(&replay->memory);
    replay->block = block;
    for (size_t i = 0; i < to.count; i++) {
        if (holds_value(replay, to.at[i]))
            TRY(bind_one(replay, binding, from.at[i], to.at[i], since));
        else
            TRY(snug_require_untouched(replay, from.at[i], since));
    }
    return snug_require_intact(replay, to);
}

struct replayed_call {
    const struct op *op;
    const snug_step *step;
    uint32_t now, block; /* The caller's step and block. */
};

static snug_status located(struct replay *replay, struct replayed_call call, snug_status status)
{
    return snug_at_step(status, replay->graph, replay->plan, call.now, replay->err);
}

static snug_status enter(struct replay *replay, struct replayed_call call,
                         snug_buffer_list arguments, uint32_t index)
{
    uint32_t block = call.step->first_block + index;
    replay->step = call.now;
    return located(
        replay, call,
        bind(replay, call.op->binding, arguments, replay->plan->blocks.at[block].inputs, block));
}

static snug_status leave(struct replay *replay, struct replayed_call call, snug_buffer_list results)
{
    replay->step = call.now;
    return located(replay, call,
                   bind(replay, call.op->binding, results, call.step->writes, call.block));
}

static snug_status still_intact(struct replay *replay, struct replayed_call call,
                                snug_buffer_list buffers)
{
    replay->block = call.block;
    replay->step = call.now;
    return located(replay, call, snug_require_intact(replay, buffers));
}

static snug_status run_loop(struct replay *replay, struct replayed_call call)
{
    const snug_step *step = call.step;
    uint32_t condition = step->first_block, body = condition + 1;
    TRY(enter(replay, call, step->reads, 0));
    TRY(still_intact(replay, call, step->reads));
    TRY(leave(replay, call, step->reads));
    for (int iterations = replay->has_looped[call.now] ? 1 : 2; iterations > 0; iterations--) {
        replay->has_looped[call.now] = true;
        TRY(run_block(replay, condition));
        TRY(still_intact(replay, call, step->writes));
        TRY(enter(replay, call, step->writes, 1));
        TRY(run_block(replay, body));
        TRY(leave(replay, call, replay->plan->blocks.at[body].outputs));
        TRY(enter(replay, call, step->writes, 0));
    }
    return still_intact(replay, call, step->writes);
}

static snug_status require_no_copies(const struct replay *replay)
{
    return replay->in_flight ? FAULT(replay->err, "a copy has not been waited for") : SNUG_OK;
}

static snug_status run_plain_step(struct replay *replay, const snug_step *step)
{
    return step->kind == SNUG_STEP_COPY   ? snug_replay_copy(replay)
           : step->kind == SNUG_STEP_WAIT ? snug_replay_wait(replay)
                                          : snug_replay_operator(replay);
}

static snug_status run_call(struct replay *replay, struct replayed_call call)
{
    TRY(located(replay, call, require_no_copies(replay)));
    TRY(still_intact(replay, call, call.step->reads));
    if (call.op->control == SNUG_CONTROL_LOOP)
        return run_loop(replay, call);
    for (uint32_t i = 0; i < call.step->block_count; i++) {
        TRY(enter(replay, call, arguments_of(call.op, call.step), i));
        TRY(run_block(replay, call.step->first_block + i));
        TRY(leave(replay, call, replay->plan->blocks.at[call.step->first_block + i].outputs));
    }
    return SNUG_OK;
}

static snug_status at_end(const struct replay *replay, uint32_t block, snug_status status)
{
    if (status == SNUG_FAULT && block)
        snug_error_prefix(replay->err, "at the end of the region before step %" PRIu32 ": ",
                          replay->plan->blocks.at[block].end_step);
    else if (status == SNUG_FAULT)
        snug_error_prefix(replay->err, "after the last step: ");
    return status;
}

/* Recurses as deep as the graph's regions nest. */
static snug_status run_block(struct replay *replay, uint32_t id)
{
    const snug_plan *plan = replay->plan;
    const snug_block *block = &plan->blocks.at[id];
    replay->is_open[id] = true;
    for (uint32_t now = block->first_step; now < block->end_step; now = plan->steps.at[now].end) {
        const snug_step *step = &plan->steps.at[now];
        struct replayed_call call = {step->block_count ? &replay->graph->ops.at[step->op] : NULL,
                                     step, now, id};
        replay->block = id;
        replay->step = now;
        TRY(call.op ? run_call(replay, call) : located(replay, call, run_plain_step(replay, step)));
    }
    replay->block = id;
    replay->step = SNUG_NONE;
    TRY(at_end(replay, id, require_no_copies(replay)));
    TRY(at_end(replay, id, snug_require_intact(replay, block->outputs)));
    replay->is_open[id] = id == 0;
    return SNUG_OK;
}

static snug_status fill_at_start(struct replay *replay, uint32_t buffer)
{
    snug_status status = snug_require_untouched(replay, buffer, 0);
    if (status != SNUG_OK) {
        snug_error_prefix(replay->err, "before the first step: ");
        return status;
    }
    TRY(snug_store(replay, buffer, bytes_of(replay, buffer)));
    replay->holdings[buffer] = (struct holding){last_stamp(&replay->memory), 1, 0};
    return SNUG_OK;
}

static bool has_non_reusable(const snug_graph *graph)
{
    for (size_t t = 0; t < graph->tensors.count; t++)
        if (graph->tensors.at[t].non_reusable)
            return true;
    return false;
}

/* In a simulated memory used only for this, non-reusable tensors write their bytes first. No other
 * tensor may then lie on written bytes. */
static snug_status check_non_reusable(struct pool *pool, struct replay replay)
{
    size_t count = replay.plan->buffers.count;
    bool *has_claimed;
    NEW(pool, has_claimed, replay.graph->tensors.count);
    for (int others = 0; others < 2; others++) {
        for (uint32_t i = 0; i < count; i++) {
            const snug_buffer *buffer = buffer_at(&replay, i);
            if (replay.graph->tensors.at[buffer->tensor].non_reusable == others ||
                has_claimed[buffer->tensor])
                continue;
            const struct write *claim =
                snug_memory_written_since(&replay.memory, bytes_of(&replay, i), 0);
            if (claim)
                return FAULT(replay.err, "'%.300s' lies on '%.300s', which is not reusable",
                             buffer->name, buffer_at(&replay, claim->buffer)->name);
            if (!others)
                TRY(snug_store(&replay, i, bytes_of(&replay, i)));
            has_claimed[buffer->tensor] = !others;
        }
    }
    return SNUG_OK;
}

static snug_status open_replay(struct pool *pool, struct replay *replay)
{
    NEW(pool, replay->has_looped, replay->plan->steps.count);
    NEW(pool, replay->is_open, replay->plan->blocks.count);
    NEW(pool, replay->bases, replay->plan->memories.count);
    for (size_t i = 1; i < replay->plan->memories.count; i++) {
        replay->bases[i] = replay->bases[0];
        replay->bases[0] = saturating_add(replay->bases[0], replay->plan->memories.at[i].size);
    }
    if (saturating_add(replay->bases[0], replay->plan->memories.at[0].size) == UINT64_MAX)
        return FAULT(replay->err, "the plan's memories pass 2^64 bytes together");
    NEW(pool, replay->holdings, replay->plan->buffers.count);
    NEW(pool, replay->first_sharing, replay->graph->tensors.count);
    NEW(pool, replay->buffer_of, replay->graph->tensors.count);
    for (uint32_t i = 0; i < replay->plan->buffers.count; i++) {
        PUSH(pool, replay->memory.edges, bytes_of(replay, i).low);
        PUSH(pool, replay->memory.edges, bytes_of(replay, i).high);
    }
    return snug_memory_open(&replay->memory);
}

snug_status snug_replay(struct pool *pool, const snug_graph *graph, const snug_plan *plan,
                        const snug_options *options, snug_error *err)
{
    struct replay replay = {.graph = graph,
                            .plan = plan,
                            .share = options->share,
                            .target = options->target,
                            .memory = {.pool = pool},
                            .step = SNUG_NONE,
                            .err = err};
    snug_buffer_list inputs = plan->blocks.at[0].inputs;
    id_vec state = {0};
    if (has_non_reusable(graph)) {
        struct replay claims = replay;
        TRY(open_replay(pool, &claims));
        TRY(check_non_reusable(pool, claims));
    }
    TRY(open_replay(pool, &replay));
    for (uint32_t i = 0; i < plan->buffers.count; i++) {
        if (!holds_value(&replay, i) && !plan->buffers.at[i].is_copy) {
            PUSH(pool, state, i);
            TRY(fill_at_start(&replay, i));
        }
    }
    for (size_t i = 0; i < inputs.count; i++)
        if (holds_value(&replay, inputs.at[i]))
            TRY(fill_at_start(&replay, inputs.at[i]));
    TRY(run_block(&replay, 0));
    for (size_t i = 0; i < inputs.count; i++)
        if (is_kept_input(graph, options->keep_inputs, i))
            TRY(at_end(&replay, 0,
                       snug_require_intact(&replay, (snug_buffer_list){&inputs.at[i], 1})));
    return at_end(&replay, 0,
                  snug_require_intact(&replay, (snug_buffer_list){state.at, state.count}));
}
