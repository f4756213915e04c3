/* Unrolls a plan's loops row by row, so that it can be drawn. */
#include "codegen/kernels/turns.h"
#include "codegen/rows/place.h"

enum {
    WIDEST_STEP = 64 /* An operator outside a loop becomes at most this many steps. */
};

struct unroller {
    struct pool *pool;
    const struct program *program;
    const snug_graph *graph;
    const snug_plan *plan;
    snug_plan *unrolled;
    /* Times in the unrolled plan. Each array has one more entry, for the end. */
    int64_t *starts; /* For each step. */
    int64_t **times; /* For each step, if it is a loop: for each of its moments. */
};

static snug_status add_steps(struct unroller *it, uint32_t op, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        PUSH(it->pool, it->unrolled->steps,
             (snug_step){.op = op, .end = (uint32_t)it->unrolled->steps.count + 1});
    return SNUG_OK;
}

static snug_status unroll_step(struct unroller *it, uint32_t now)
{
    const struct unit *unit = &it->program->units[it->plan->steps.at[now].op];
    const struct lowered *lowered = &it->program->ops[unit->op];
    const struct row_loop *loop = unit->loop;
    struct due_rows due;
    if (!loop)
        return add_steps(it, unit->op,
                         lowered->calls.count ? MIN(MAX(lowered->calls.at->rows, 1), WIDEST_STEP)
                                              : 1);
    NEW(it->pool, it->times[now], (size_t)moments_of(loop) + 1);
    int64_t *time = it->times[now];
    for (int32_t turn = 0; turn < loop->turns; turn += loop->batch) {
        FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
            *time++ = (int64_t)it->unrolled->steps.count;
            if (find_due(&due, turn, loop->batch, stage->delay, stage->period, stage->rows))
                TRY(add_steps(it, stage->op, due.end - due.first));
        }
    }
    *time = (int64_t)it->unrolled->steps.count;
    return SNUG_OK;
}

static snug_status add_row(struct unroller *it, snug_buffer row, int32_t number)
{
    NEED(row.name = snug_format(it->pool, "%s, row %" PRId32,
                                it->graph->tensors.at[row.tensor].name, number));
    PUSH(it->pool, it->unrolled->buffers, row);
    return SNUG_OK;
}

static snug_status add_rings(struct unroller *it, const struct planned_loop *planned)
{
    const struct row_loop *loop = it->program->units[it->plan->steps.at[planned->step].op].loop;
    const int64_t *times = it->times[planned->step];
    const struct ring *ring = NULL;
    row_buffer_vec rows = {0};
    int32_t row = 0;
    TRY(snug_list_inner_rows(it->pool, loop, &rows));
    FOR_EACH (const struct row_buffer, inner, rows) {
        if (!ring || ring->tensor != inner->value->id)
            ring = ring ? ring + 1 : planned->rings.at, row = 0;
        while (moment_of(loop, inner->producer, row) < inner->lower)
            row++;
        TRY(add_row(it,
                    (snug_buffer){.tensor = ring->tensor,
                                  .offset = ring->offsets[row],
                                  .size = ring->row_bytes,
                                  .lower = times[inner->lower],
                                  .upper = times[inner->upper]},
                    row));
        row++;
    }
    return SNUG_OK;
}

static snug_status list_rows_at(struct unroller *it, int64_t now, const snug_buffer *buffer,
                                row_buffer_vec *rows)
{
    if (now < 0 || now >= (int64_t)it->plan->steps.count || !it->times[now])
        return SNUG_OK;
    return snug_list_rows_of(it->pool, it->program, it->plan, &it->plan->steps.at[now], buffer,
                             rows);
}

static const struct row_buffer *row_with_byte(row_buffer_vec rows, uint64_t byte)
{
    return &rows.at[byte / (uint64_t)rows.at->bytes];
}

/* A whole tensor is drawn row by row if a loop writes it or is its last reader. */
static snug_status add_whole(struct unroller *it, const snug_buffer *buffer)
{
    row_buffer_vec written = {0}, read = {0};
    snug_buffer part = *buffer;
    int64_t last = MIN(buffer->upper, (int64_t)it->plan->steps.count) - 1;
    TRY(list_rows_at(it, buffer->lower, buffer, &written));
    TRY(list_rows_at(it, last, buffer, &read));
    written.count = written.count && written.at->producer ? written.count : 0;
    read.count = read.count && !read.at->producer ? read.count : 0;
    part.size = gcd(written.count ? (uint64_t)written.at->bytes : buffer->size,
                    read.count ? (uint64_t)read.at->bytes : buffer->size);
    for (uint64_t byte = 0; byte < buffer->size; byte += part.size) {
        part.offset = buffer->offset + byte;
        part.lower = written.count ? it->times[buffer->lower][row_with_byte(written, byte)->lower]
                                   : it->starts[buffer->lower];
        part.upper =
            read.count ? it->times[last][row_with_byte(read, byte)->upper] : it->starts[last + 1];
        if (part.size == buffer->size)
            PUSH(it->pool, it->unrolled->buffers, part);
        else
            TRY(add_row(it, part, (int32_t)(byte / part.size)));
    }
    return SNUG_OK;
}

snug_status snug_unroll_plan(struct pool *pool, const struct program *program,
                             const snug_graph *graph, const snug_plan *plan, snug_plan *unrolled)
{
    struct unroller it = {pool, program, graph, plan, unrolled, NULL, NULL};
    *unrolled = (snug_plan){.info = plan->info, .account = plan->account, .outcome = plan->outcome};
    unrolled->account.peak = 0;
    PUSH(pool, unrolled->memories, *plan->memories.at);
    NEW(pool, it.starts, plan->steps.count + 1);
    NEW(pool, it.times, plan->steps.count);
    for (uint32_t now = 0; now < plan->steps.count; now++) {
        TRY(unroll_step(&it, now));
        it.starts[now + 1] = (int64_t)unrolled->steps.count;
    }
    FOR_EACH (const snug_buffer, buffer, plan->buffers)
        if (!is_room(program, buffer))
            TRY(add_whole(&it, buffer));
    FOR_EACH (const struct planned_loop, loop, plan->loops)
        TRY(add_rings(&it, loop));
    return SNUG_OK;
}
