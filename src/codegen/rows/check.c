/* The plan's checker sees a loop over rows as one operator, so the inside of each loop is checked
 * here. Its turns are replayed with the script's own addresses, without using the rows' live
 * ranges. A write leaves a mark on each byte that says what it holds, and a read must find it. */
#include "codegen/kernels/turns.h"
#include "codegen/script.h"

struct row_replay {
    const struct script *script;
    const snug_plan *plan;
    const struct statement *loop;
    uint32_t *marks;
    snug_error *err;
};

static bool is_made_in(const struct statement *loop, const struct value *value)
{
    for (const struct statement *call = loop + 1; call->stage; call++)
        if (call->stage->output == value)
            return true;
    return false;
}

/* If `writes`, marks every `step`th row of the span. Otherwise tells whether those rows still have
 * their marks. */
static bool visit_rows(struct row_replay *it, const struct statement *call, size_t operand,
                       struct row_span span, int32_t step, bool writes)
{
    const struct argument *argument = &call->call->arguments[operand];
    bool is_transient = argument->value->is_transient;
    uint64_t row_bytes = (uint64_t)(is_transient ? argument->value->bytes : argument->row_bytes);
    bool is_input = !is_transient && !is_made_in(it->loop, argument->value);
    struct address address = call->addresses[operand];
    if (address.space != SPACE_ARENA)
        return true;
    for (int32_t row = span.first; row < span.end; row += step) {
        uint64_t in_tensor = is_transient ? 0 : (uint64_t)row * row_bytes;
        uint64_t at = address.slots ? address.slots[row] * address.offset
                                    : address.offset + (uint64_t)row * row_bytes;
        uint64_t bytes = MIN(row_bytes, (uint64_t)argument->value->bytes -
                                            MIN(in_tensor, (uint64_t)argument->value->bytes));
        /* The loop's inputs may be views of one another, so their marks go by their addresses. */
        uint32_t mark =
            is_input ? (uint32_t)at : (argument->value->id + 1) * 2654435761U + (uint32_t)in_tensor;
        if (at + bytes > it->script->arena_bytes)
            return false;
        for (uint64_t i = 0; i < bytes; i++, mark++) {
            if (writes)
                it->marks[at + i] = mark;
            else if (it->marks[at + i] != mark)
                return false;
        }
    }
    return true;
}

static struct row_span all_rows_of(const struct statement *call, size_t operand)
{
    return (struct row_span){0, row_count_of(&call->call->arguments[operand])};
}

static snug_status report_lost_operand(const struct row_replay *it, const struct statement *call,
                                       size_t operand, int32_t row)
{
    return FAIL(it->err, SNUG_INTERNAL,
                "at row %" PRId32 " of operator %" PRIu32 ", a loop has lost operand %zu", row,
                call->op, operand);
}

static bool visit_operand(struct row_replay *it, const struct statement *call, size_t operand,
                          struct due_rows due, bool writes)
{
    const struct argument *argument = &call->call->arguments[operand];
    if (argument->value->is_transient)
        return visit_rows(it, call, operand, (struct row_span){due.first, due.first + 1}, 1,
                          writes);
    if (!argument->spans)
        return visit_rows(it, call, operand, all_rows_of(call, operand), 1, writes);
    for (int32_t row = due.first; row < due.end; row++)
        if (!visit_rows(it, call, operand, argument->spans[row], argument->row_step, writes))
            return false;
    return true;
}

/* A call's writes must not overlap any of its other operands. So all writes are marked first, and
 * then every operand is checked. */
static snug_status replay_call(struct row_replay *it, const struct statement *call,
                               struct due_rows due)
{
    for (int writes = 2; writes-- > 0;) {
        for (size_t i = 0; i < call->call->argument_count; i++) {
            const struct value *value = call->call->arguments[i].value;
            bool is_written = value == call->stage->output || value->is_transient;
            if ((is_written || !writes) && !visit_operand(it, call, i, due, writes))
                return report_lost_operand(it, call, i, due.first);
        }
    }
    return SNUG_OK;
}

/* As visit_rows, for the buffers that the loop must leave intact. */
static bool visit_outlasting(struct row_replay *it, bool writes)
{
    FOR_EACH (const snug_buffer, buffer, it->plan->buffers) {
        if (is_room(&it->script->program, buffer) ||
            !snug_outlasts_loop(it->plan, it->loop->step, buffer))
            continue;
        for (uint64_t at = buffer->offset; at < buffer->offset + buffer->size; at++) {
            if (writes)
                it->marks[at] = (uint32_t)at;
            else if (it->marks[at] != (uint32_t)at)
                return false;
        }
    }
    return true;
}

static snug_status replay_loop(struct row_replay *it, const struct statement *loop)
{
    it->loop = loop;
    visit_outlasting(it, true);
    for (const struct statement *call = loop + 1; call->stage; call++)
        for (size_t i = 0; i < call->call->argument_count; i++)
            if (!is_made_in(loop, call->call->arguments[i].value) && !call->addresses[i].slots)
                visit_rows(it, call, i, all_rows_of(call, i), 1, true);
    struct due_rows due;
    for (int32_t turn = 0; turn < loop->loop->turns; turn += loop->loop->batch)
        for (const struct statement *call = loop + 1; call->stage; call++)
            if (find_due(&due, turn, call->loop->batch, call->stage->delay, call->stage->period,
                         call->stage->rows))
                TRY(replay_call(it, call, due));
    for (const struct statement *call = loop + 1; call->stage; call++)
        for (size_t i = 0; i < call->call->argument_count; i++)
            if (call->call->arguments[i].value == call->stage->output &&
                !call->addresses[i].slots &&
                !visit_rows(it, call, i, all_rows_of(call, i), 1, false))
                return report_lost_operand(it, call, i, call->stage->rows);
    return visit_outlasting(it, false)
               ? SNUG_OK
               : FAIL(it->err, SNUG_INTERNAL,
                      "the loop that ends with operator %" PRIu32 " destroys a tensor", loop->op);
}

snug_status snug_check_loops(struct pool *pool, const struct script *script, const snug_plan *plan,
                             snug_error *err)
{
    struct row_replay it = {.plan = plan, .script = script, .err = err};
    FOR_EACH (const struct statement, statement, script->statements) {
        if (statement->kind != STATEMENT_TURNS)
            continue;
        if (!it.marks)
            NEW(pool, it.marks, (size_t)MIN(script->arena_bytes, SIZE_MAX));
        TRY(replay_loop(&it, statement));
    }
    return SNUG_OK;
}
