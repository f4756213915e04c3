#include "codegen/rows/place.h"

#include "base/sort.h"
#include "snugfit/pack.h"

enum {
    LEAST_UNIT = 4, /* Rows' offsets are multiples of a unit of at least this many bytes. */
    MOST_EFFORT = 2
};

/* Bytes of a whole tensor, which inner rows may use only over the moments [until, from). */
struct obstacle {
    uint64_t begin, end;
    int32_t until, from;
};

struct row_placer {
    struct pool *pool;
    const struct program *program;
    int32_t moments;
    VEC(struct obstacle) obstacles;
    /* The columns of the packing problem: first the inner rows, then the pinned obstacles. */
    VEC(int64_t) lower, upper;
    VEC(uint64_t) size, pinned;
};

static bool is_listed(snug_buffer_list list, const snug_plan *plan, const snug_buffer *buffer)
{
    FOR_EACH (const uint32_t, id, list)
        if (*id == (uint32_t)(buffer - plan->buffers.at))
            return true;
    return false;
}

bool snug_outlasts_loop(const snug_plan *plan, const snug_step *step, const snug_buffer *buffer)
{
    int64_t now = step - plan->steps.at;
    if (buffer->lower > now || buffer->upper <= now || is_listed(step->writes, plan, buffer))
        return false;
    return !is_listed(step->reads, plan, buffer) || buffer->upper > now + 1 ||
           is_listed(plan->blocks.at->outputs, plan, buffer) ||
           (plan->account.options.keep_inputs && is_listed(plan->blocks.at->inputs, plan, buffer));
}

snug_status snug_list_rows_of(struct pool *pool, const struct program *program,
                              const snug_plan *plan, const snug_step *step,
                              const snug_buffer *buffer, row_buffer_vec *rows)
{
    const struct row_loop *loop = program->units[step->op].loop;
    if (is_room(program, buffer) || snug_outlasts_loop(plan, step, buffer))
        return SNUG_OK;
    const struct value *value = program->values.at[buffer->tensor];
    if (is_listed(step->writes, plan, buffer))
        return snug_list_output_rows(pool, loop, stage_of(loop, value), rows);
    return is_listed(step->reads, plan, buffer) ? snug_list_input_rows(pool, loop, value, rows)
                                                : SNUG_OK;
}

static snug_status list_obstacles(struct row_placer *it, const snug_plan *plan,
                                  const snug_step *step)
{
    row_buffer_vec rows = {0};
    FOR_EACH (const snug_buffer, buffer, plan->buffers) {
        rows.count = 0;
        if (!is_room(it->program, buffer) && snug_outlasts_loop(plan, step, buffer))
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){buffer->offset, buffer->offset + buffer->size, it->moments, 0});
        TRY(snug_list_rows_of(it->pool, it->program, plan, step, buffer, &rows));
        FOR_EACH (const struct row_buffer, row, rows) {
            uint64_t begin = buffer->offset + (uint64_t)row->first_byte;
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){begin, begin + (uint64_t)row->bytes,
                                   row->producer ? 0 : row->upper,
                                   row->producer ? row->lower : it->moments});
        }
    }
    return SNUG_OK;
}

static snug_status add_item(struct row_placer *it, int64_t lower, int64_t upper, uint64_t size,
                            uint64_t pinned)
{
    if (lower >= upper)
        return SNUG_OK;
    PUSH(it->pool, it->lower, lower);
    PUSH(it->pool, it->upper, upper);
    PUSH(it->pool, it->size, size);
    PUSH(it->pool, it->pinned, pinned);
    return SNUG_OK;
}

/* Obstacles may overlap, but the packer's pinned buffers must not. So the arena is cut wherever an
 * obstacle starts or ends, and each piece is pinned for as long as any obstacle holds it. */
static snug_status pin_obstacles(struct row_placer *it)
{
    size_t count = 2 * it->obstacles.count;
    VEC(struct obstacle) pieces = {0};
    uint64_t *ends;
    uint32_t *by_address, *piece_at;
    NEW(it->pool, ends, count);
    NEW(it->pool, piece_at, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = i % 2 ? it->obstacles.at[i / 2].end : it->obstacles.at[i / 2].begin;
    TRY(snug_sorted_ids(it->pool, count, ends, &by_address));
    for (size_t i = 1; i < count; i++) {
        if (ends[by_address[i]] != ends[by_address[i - 1]])
            PUSH(it->pool, pieces,
                 (struct obstacle){ends[by_address[i - 1]], ends[by_address[i]], 0, it->moments});
        piece_at[by_address[i]] = (uint32_t)pieces.count;
    }
    for (size_t i = 0; i < it->obstacles.count; i++) {
        for (uint32_t k = piece_at[2 * i]; k < piece_at[2 * i + 1] && k < pieces.count; k++) {
            pieces.at[k].until = MAX(pieces.at[k].until, it->obstacles.at[i].until);
            pieces.at[k].from = MIN(pieces.at[k].from, it->obstacles.at[i].from);
        }
    }
    FOR_EACH (const struct obstacle, piece, pieces) {
        TRY(add_item(it, 0, MIN(piece->until, piece->from), piece->end - piece->begin,
                     piece->begin));
        TRY(add_item(it, piece->from, it->moments, piece->end - piece->begin, piece->begin));
    }
    return SNUG_OK;
}

/* Packs greedily, and again with more effort only if the rows enlarge the arena. The generated code
 * stores offsets as 16-bit multiples of `unit`, so a larger arena needs a larger unit. */
static snug_status pack_rows(struct row_placer *it, snug_plan *plan, uint64_t *offsets,
                             uint64_t *unit)
{
    snug_buffers buffers = SNUG_BUFFERS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t *alignment, planned_size = plan->memories.at->size;
    NEW(it->pool, alignment, it->size.count);
    buffers.count = it->size.count, buffers.lower = it->lower.at, buffers.upper = it->upper.at;
    buffers.size = it->size.at, buffers.pinned = it->pinned.at, buffers.alignment = alignment;
    options.allocator = &it->pool->allocator;
    options.threads = plan->account.options.threads;
    for (packing.size = planned_size, options.effort = 0;; options.effort = MOST_EFFORT) {
        while (packing.size / *unit > UINT16_MAX)
            *unit *= 2;
        for (size_t i = 0; i < it->pinned.count && it->pinned.at; i++)
            alignment[i] = it->pinned.at[i] == SNUG_UNSET ? *unit : 1;
        options.effort = MIN(options.effort, plan->account.options.effort);
        TRY(snug_pack(&buffers, &options, offsets, &packing, NULL));
        bool is_final = packing.size <= MAX(planned_size, packing.lower_bound) ||
                        options.effort == MIN(MOST_EFFORT, plan->account.options.effort);
        if (is_final && packing.size / *unit <= UINT16_MAX)
            break;
    }
    plan->memories.at->size = MAX(planned_size, round_up(packing.size, LEAST_UNIT));
    return SNUG_OK;
}

static const char *copy_name(snug_plan *plan, const char *name)
{
    return snug_copy_text(&plan->pool, name, strlen(name));
}

/* Records an offset for each row of a tensor or scratch, given its first buffer and that buffer's
 * offset. The rows that one call makes share one scratch buffer. */
static snug_status add_ring(const struct program *program, const struct row_loop *loop,
                            const struct row_buffer *first, const uint64_t *offset, snug_plan *plan)
{
    struct planned_loop *planned = &plan->loops.at[plan->loops.count - 1];
    const struct row_stage *stage = first->producer;
    bool is_scratch = first->value->is_transient;
    uint64_t *offsets;
    NEW(&plan->pool, offsets, (size_t)stage->rows);
    for (int32_t row = 0; row < stage->rows; row++) {
        offset +=
            row && (!is_scratch || moment_of(loop, stage, row) != moment_of(loop, stage, row - 1));
        offsets[row] = *offset;
    }
    const char *name =
        copy_name(plan, is_scratch ? "scratch" : program->graph->tensors.at[first->value->id].name);
    NEED(name);
    PUSH(&plan->pool, planned->rings,
         (struct ring){name, first->value->id, (uint32_t)(stage - loop->stages),
                       (uint64_t)first->bytes, offsets});
    return SNUG_OK;
}

static snug_status place_loop(struct pool *pool, const struct program *program, snug_plan *plan,
                              const snug_step *step)
{
    const struct row_loop *loop = program->units[step->op].loop;
    struct row_placer it = {.pool = pool, .program = program, .moments = moments_of(loop)};
    struct planned_loop planned = {.step = (uint32_t)(step - plan->steps.at),
                                   .turns = loop->turns,
                                   .batch = loop->batch,
                                   .unit = LEAST_UNIT};
    row_buffer_vec rows = {0};
    uint64_t *offsets;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        const char *name = copy_name(plan, program->graph->ops.at[stage->op].name);
        NEED(name);
        PUSH(&plan->pool, planned.stages,
             (struct planned_stage){name, stage->rows, stage->delay, stage->period});
        planned.unit = MAX(planned.unit, (uint64_t)stage->output->width);
    }
    TRY(snug_list_inner_rows(pool, loop, &rows));
    FOR_EACH (const struct row_buffer, row, rows)
        TRY(add_item(&it, row->lower, row->upper, (uint64_t)row->bytes, SNUG_UNSET));
    TRY(list_obstacles(&it, plan, step));
    TRY(pin_obstacles(&it));
    NEW(pool, offsets, it.size.count);
    TRY(pack_rows(&it, plan, offsets, &planned.unit));
    PUSH(&plan->pool, plan->loops, planned);
    for (size_t i = 0; i < rows.count; i++)
        if (!i || rows.at[i].value != rows.at[i - 1].value)
            TRY(add_ring(program, loop, &rows.at[i], &offsets[i], plan));
    return SNUG_OK;
}

static const struct row_loop *loop_of(const struct program *program, const snug_step *step)
{
    return step->kind == SNUG_STEP_OP ? program->units[step->op].loop : NULL;
}

snug_status snug_place_rows(struct pool *pool, const struct program *program, snug_plan *plan)
{
    if (plan->is_timed)
        return SNUG_OK;
    plan->memories.at->size = round_up(MAX(plan->memories.at->size, 1), LEAST_UNIT);
    FOR_EACH (const snug_step, step, plan->steps)
        if (loop_of(program, step))
            TRY(place_loop(pool, program, plan, step));
    plan->info.needed = plan->memories.at->size;
    return SNUG_OK;
}

static bool is_plan_of(const struct planned_loop *planned, const struct row_loop *loop)
{
    if (!planned || !loop)
        return !planned && !loop;
    bool is_same = planned->stages.count == loop->count && planned->batch == loop->batch;
    for (uint32_t k = 0; is_same && k < loop->count; k++)
        is_same = planned->stages.at[k].rows == loop->stages[k].rows;
    return is_same;
}

snug_status snug_require_own_loops(const struct program *program, const snug_plan *plan,
                                   snug_error *err)
{
    FOR_EACH (const snug_step, step, plan->steps)
        if (!is_plan_of(loop_at(plan, step), loop_of(program, step)))
            return BAD_INPUT(err, "the plan is not one that was made for this compiled model");
    return SNUG_OK;
}
