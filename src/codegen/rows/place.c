#include "codegen/rows/place.h"

#include "base/sort.h"
#include "snugfit/pack.h"

enum {
    LEAST_UNIT = 4,
    MOST_EFFORT = 2
};

/* Bytes of a whole tensor, which are taken before the moment `until` and from `from` on. */
struct obstacle {
    uint64_t begin, end;
    int32_t until, from;
};

struct row_placer {
    struct pool *pool;
    const struct program *program;
    int32_t moments;
    VEC(struct obstacle) obstacles;
    VEC(int64_t) lower, upper;
    VEC(uint64_t) size, pinned;
};

static bool lists(snug_buffer_list list, const snug_plan *plan, const snug_buffer *buffer)
{
    FOR_EACH (const uint32_t, id, list)
        if (*id == (uint32_t)(buffer - plan->buffers.at))
            return true;
    return false;
}

bool snug_outlasts_loop(const snug_plan *plan, const snug_step *step, const snug_buffer *buffer)
{
    int64_t now = step - plan->steps.at;
    if (buffer->lower > now || buffer->upper <= now || lists(step->writes, plan, buffer))
        return false;
    return !lists(step->reads, plan, buffer) || buffer->upper > now + 1 ||
           lists(plan->blocks.at->outputs, plan, buffer) ||
           (plan->account.options.keep_inputs && lists(plan->blocks.at->inputs, plan, buffer));
}

snug_status snug_list_rows_of(struct pool *pool, const struct program *program,
                              const snug_plan *plan, const snug_step *step,
                              const snug_buffer *buffer, life_vec *lives)
{
    const struct row_loop *loop = program->units[step->op].loop;
    if (is_room(program, buffer) || snug_outlasts_loop(plan, step, buffer))
        return SNUG_OK;
    const struct value *value = program->values.at[buffer->tensor];
    if (lists(step->writes, plan, buffer))
        return snug_list_made_rows(pool, loop, stage_of(loop, value), lives);
    return lists(step->reads, plan, buffer) ? snug_list_given_rows(pool, loop, value, lives)
                                            : SNUG_OK;
}

static snug_status list_obstacles(struct row_placer *it, const snug_plan *plan,
                                  const snug_step *step)
{
    life_vec lives = {0};
    FOR_EACH (const snug_buffer, buffer, plan->buffers) {
        lives.count = 0;
        if (!is_room(it->program, buffer) && snug_outlasts_loop(plan, step, buffer))
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){buffer->offset, buffer->offset + buffer->size, it->moments, 0});
        TRY(snug_list_rows_of(it->pool, it->program, plan, step, buffer, &lives));
        FOR_EACH (const struct row_life, row, lives) {
            uint64_t begin = buffer->offset + (uint64_t)row->first_byte;
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){begin, begin + (uint64_t)row->bytes, row->maker ? 0 : row->death,
                                   row->maker ? row->birth : it->moments});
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

/* Obstacles overlap, and pinned buffers must not. So the arena is cut wherever one starts or ends.
 */
static snug_status pin_obstacles(struct row_placer *it)
{
    size_t count = 2 * it->obstacles.count;
    VEC(struct obstacle) pieces = {0};
    uint64_t *ends;
    uint32_t *rising, *piece_at;
    NEW(it->pool, ends, count);
    NEW(it->pool, piece_at, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = i % 2 ? it->obstacles.at[i / 2].end : it->obstacles.at[i / 2].begin;
    TRY(snug_sorted_ids(it->pool, count, ends, &rising));
    for (size_t i = 1; i < count; i++) {
        if (ends[rising[i]] != ends[rising[i - 1]])
            PUSH(it->pool, pieces,
                 (struct obstacle){ends[rising[i - 1]], ends[rising[i]], 0, it->moments});
        piece_at[rising[i]] = (uint32_t)pieces.count;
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

/* Slots have 16 bits, so a larger arena has a larger unit. It looks no further once the rows are
 * within the arena as it is. */
static snug_status pack_rows(struct row_placer *it, snug_plan *plan, uint64_t *offsets,
                             uint64_t *unit)
{
    snug_buffers buffers = SNUG_BUFFERS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t *alignment, enough = plan->memories.at->size;
    NEW(it->pool, alignment, it->size.count);
    buffers.count = it->size.count, buffers.lower = it->lower.at, buffers.upper = it->upper.at;
    buffers.size = it->size.at, buffers.pinned = it->pinned.at, buffers.alignment = alignment;
    options.allocator = &it->pool->allocator;
    options.threads = plan->account.options.threads;
    for (packing.size = enough, options.effort = 0;; options.effort = MOST_EFFORT) {
        while (packing.size / *unit > UINT16_MAX)
            *unit *= 2;
        for (size_t i = 0; i < it->pinned.count && it->pinned.at; i++)
            alignment[i] = it->pinned.at[i] == SNUG_UNSET ? *unit : 1;
        options.effort = MIN(options.effort, plan->account.options.effort);
        TRY(snug_pack(&buffers, &options, offsets, &packing, NULL));
        bool is_final = packing.size <= MAX(enough, packing.lower_bound) ||
                        options.effort == MIN(MOST_EFFORT, plan->account.options.effort);
        if (is_final && packing.size / *unit <= UINT16_MAX)
            break;
    }
    plan->memories.at->size = MAX(enough, round_up(packing.size, LEAST_UNIT));
    return SNUG_OK;
}

static const char *copy_name(snug_plan *plan, const char *name)
{
    return snug_copy_text(&plan->pool, name, strlen(name));
}

/* Rows that share a life, as a call's scratch does, share its offset. */
static snug_status add_ring(const struct program *program, const struct row_loop *loop,
                            const struct row_life *life, const uint64_t *offset, snug_plan *plan)
{
    struct planned_loop *planned = &plan->loops.at[plan->loops.count - 1];
    const struct row_stage *stage = life->maker;
    bool is_scratch = life->value->is_transient;
    uint64_t *offsets;
    NEW(&plan->pool, offsets, (size_t)stage->rows);
    for (int32_t row = 0; row < stage->rows; row++) {
        offset +=
            row && (!is_scratch || moment_of(loop, stage, row) != moment_of(loop, stage, row - 1));
        offsets[row] = *offset;
    }
    const char *name =
        copy_name(plan, is_scratch ? "scratch" : program->source->tensors.at[life->value->id].name);
    NEED(name);
    PUSH(&plan->pool, planned->rings,
         (struct ring){name, life->value->id, (uint32_t)(stage - loop->stages),
                       (uint64_t)life->bytes, offsets});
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
    life_vec lives = {0};
    uint64_t *offsets;
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        const char *name = copy_name(plan, program->source->ops.at[stage->op].name);
        NEED(name);
        PUSH(&plan->pool, planned.stages,
             (struct planned_stage){name, stage->rows, stage->delay, stage->period});
        planned.unit = MAX(planned.unit, (uint64_t)stage->output->width);
    }
    TRY(snug_list_loose_rows(pool, loop, &lives));
    FOR_EACH (const struct row_life, row, lives)
        TRY(add_item(&it, row->birth, row->death, (uint64_t)row->bytes, SNUG_UNSET));
    TRY(list_obstacles(&it, plan, step));
    TRY(pin_obstacles(&it));
    NEW(pool, offsets, it.size.count);
    TRY(pack_rows(&it, plan, offsets, &planned.unit));
    PUSH(&plan->pool, plan->loops, planned);
    for (size_t i = 0; i < lives.count; i++)
        if (!i || lives.at[i].value != lives.at[i - 1].value)
            TRY(add_ring(program, loop, &lives.at[i], &offsets[i], plan));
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
