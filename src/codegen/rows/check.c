/* To the plan's checker a loop is one operator. This replays its turns with the script's own
 * addresses, and knows nothing of the rows' lives. Each byte of the arena remembers what
 * it holds. */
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

/* Marks the rows of an operand, or tells whether they still have their marks. */
static bool visit(struct row_replay *it, const struct statement *call, size_t operand,
                  struct row_span span, bool writes)
{
    const struct argument *argument = &call->call->arguments[operand];
    uint64_t row_bytes = (uint64_t)argument->row_bytes;
    bool is_given = !is_made_in(it->loop, argument->value);
    for (int32_t row = span.first; row < span.end && call->addresses[operand].space == SPACE_ARENA;
         row++) {
        uint64_t in_tensor = (uint64_t)argument->first_byte + (uint64_t)row * row_bytes;
        struct address address = call->addresses[operand];
        uint64_t at = address.slots ? address.slots[row] * address.offset
                                    : address.offset + (uint64_t)row * row_bytes;
        uint64_t bytes = MIN(row_bytes, (uint64_t)argument->value->bytes -
                                            MIN(in_tensor, (uint64_t)argument->value->bytes));
        /* The loop's inputs may be views of one another, so their marks go by their addresses. */
        uint32_t mark =
            is_given ? (uint32_t)at : (argument->value->id + 1) * 2654435761U + (uint32_t)in_tensor;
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

static struct row_span all_of(const struct statement *call, size_t operand)
{
    return (struct row_span){0, row_count_of(&call->call->arguments[operand])};
}

static snug_status lose(const struct row_replay *it, const struct statement *call, size_t operand,
                        int32_t row)
{
    return FAIL(it->err, SNUG_INTERNAL,
                "at row %" PRId32 " of operator %" PRIu32 ", a loop has lost operand %zu", row,
                call->op, operand);
}

/* It writes before it reads, since no row that a call writes may lie on one that it reads. */
static snug_status replay_row(struct row_replay *it, const struct statement *call, int32_t row)
{
    for (int reads = 0; reads < 2; reads++) {
        for (size_t i = 0; i < call->call->argument_count; i++) {
            const struct argument *argument = &call->call->arguments[i];
            if ((argument->value != call->stage->output) == reads &&
                !visit(it, call, i, argument->spans ? argument->spans[row] : all_of(call, i),
                       !reads))
                return lose(it, call, i, row);
        }
    }
    return SNUG_OK;
}

/* Marks the buffers that the loop must leave alone, or tells whether it has. */
static bool visit_bystanders(struct row_replay *it, bool writes)
{
    FOR_EACH (const snug_buffer, buffer, it->plan->buffers) {
        if (is_room(&it->script->program, buffer))
            continue;
        uint64_t end = snug_outlasts_loop(it->plan, it->loop->step, buffer)
                           ? buffer->offset + buffer->size
                           : 0;
        for (uint64_t at = buffer->offset; at < end; at++) {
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
    visit_bystanders(it, true);
    for (const struct statement *call = loop + 1; call->stage; call++)
        for (size_t i = 0; i < call->call->argument_count; i++)
            if (!is_made_in(loop, call->call->arguments[i].value))
                visit(it, call, i, all_of(call, i), true);
    for (int32_t turn = 0; turn < loop->turns; turn++) {
        for (const struct statement *call = loop + 1; call->stage; call++) {
            int32_t row = row_due(turn, call->stage->delay, call->stage->period, call->stage->rows);
            if (row >= 0)
                TRY(replay_row(it, call, row));
        }
    }
    for (const struct statement *call = loop + 1; call->stage; call++)
        for (size_t i = 0; i < call->call->argument_count; i++)
            if (call->call->arguments[i].value == call->stage->output &&
                !call->addresses[i].slots && !visit(it, call, i, all_of(call, i), false))
                return lose(it, call, i, call->stage->rows);
    return visit_bystanders(it, false)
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
            NEW(pool, it.marks, script->arena_bytes);
        TRY(replay_loop(&it, it.loop = statement));
    }
    return SNUG_OK;
}
