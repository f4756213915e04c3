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
    const struct row_loop *loop;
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

static snug_status list_obstacles(struct row_placer *it, const snug_plan *plan,
                                  const snug_step *step)
{
    life_vec lives = {0};
    FOR_EACH (const snug_buffer, buffer, plan->buffers) {
        if (is_room(it->program, buffer))
            continue;
        const struct value *value = it->program->values.at[buffer->tensor];
        bool is_made = lists(step->writes, plan, buffer);
        lives.count = 0;
        if (snug_outlasts_loop(plan, step, buffer))
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){buffer->offset, buffer->offset + buffer->size, it->moments, 0});
        else if (is_made)
            TRY(snug_list_made_rows(it->pool, it->program, it->loop, stage_of(it->loop, value),
                                    &lives));
        else if (lists(step->reads, plan, buffer))
            TRY(snug_list_given_rows(it->pool, it->program, it->loop, value, &lives));
        FOR_EACH (const struct row_life, row, lives) {
            uint64_t begin = buffer->offset + (uint64_t)row->first_byte;
            PUSH(it->pool, it->obstacles,
                 (struct obstacle){begin, begin + (uint64_t)row->bytes, is_made ? 0 : row->death,
                                   is_made ? row->birth : it->moments});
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

static int by_value(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

/* Obstacles overlap, and pinned buffers must not. So the arena is cut wherever one starts or ends.
 */
static snug_status pin_obstacles(struct row_placer *it)
{
    size_t count = 2 * it->obstacles.count;
    uint64_t *cuts;
    NEW(it->pool, cuts, count);
    for (size_t i = 0; i < count; i++)
        cuts[i] = i % 2 ? it->obstacles.at[i / 2].end : it->obstacles.at[i / 2].begin;
    snug_sort(cuts, count, sizeof *cuts, by_value);
    for (size_t i = 1; i < count; i++) {
        int32_t until = 0, from = it->moments;
        if (cuts[i] == cuts[i - 1])
            continue;
        FOR_EACH (const struct obstacle, obstacle, it->obstacles)
            if (obstacle->begin < cuts[i] && obstacle->end > cuts[i - 1])
                until = MAX(until, obstacle->until), from = MIN(from, obstacle->from);
        TRY(add_item(it, 0, MIN(until, from), cuts[i] - cuts[i - 1], cuts[i - 1]));
        TRY(add_item(it, from, it->moments, cuts[i] - cuts[i - 1], cuts[i - 1]));
    }
    return SNUG_OK;
}

/* Slots have 16 bits, so a larger arena has a larger unit. */
static snug_status pack_rows(struct row_placer *it, const snug_plan *plan, uint64_t enough,
                             uint64_t *offsets, struct row_slots *slots)
{
    snug_buffers buffers = SNUG_BUFFERS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    uint64_t *alignment;
    NEW(it->pool, alignment, it->size.count);
    buffers.count = it->size.count, buffers.lower = it->lower.at, buffers.upper = it->upper.at;
    buffers.size = it->size.at, buffers.pinned = it->pinned.at, buffers.alignment = alignment;
    options.allocator = &it->pool->allocator;
    options.threads = plan->account.options.threads;
    for (packing.size = enough, options.effort = 0;; options.effort = MOST_EFFORT) {
        while (packing.size / (uint64_t)slots->unit > UINT16_MAX)
            slots->unit *= 2;
        for (size_t i = 0; i < it->pinned.count && it->pinned.at; i++)
            alignment[i] = it->pinned.at[i] == SNUG_UNSET ? (uint64_t)slots->unit : 1;
        options.effort = MIN(options.effort, plan->account.options.effort);
        TRY(snug_pack(&buffers, &options, offsets, &packing, NULL));
        slots->top = packing.size;
        bool is_final = packing.size <= MAX(enough, packing.lower_bound) ||
                        options.effort == MIN(MOST_EFFORT, plan->account.options.effort);
        if (is_final && packing.size / (uint64_t)slots->unit <= UINT16_MAX)
            return SNUG_OK;
    }
}

snug_status snug_place_rows(struct pool *pool, const struct program *program, const snug_plan *plan,
                            const snug_step *step, uint64_t enough, struct row_slots *slots)
{
    const struct row_loop *loop = program->units[step->op].loop;
    struct row_placer it = {.pool = pool,
                            .program = program,
                            .loop = loop,
                            .moments = loop->turns * (int32_t)loop->count};
    life_vec lives = {0};
    uint64_t *offsets;
    uint16_t *all;
    *slots = (struct row_slots){.unit = LEAST_UNIT};
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        if (stage->is_inner)
            TRY(snug_list_made_rows(pool, program, loop, stage, &lives));
        slots->unit = MAX(slots->unit, stage->output->width);
    }
    FOR_EACH (const struct row_life, row, lives)
        TRY(add_item(&it, row->birth, row->death, (uint64_t)row->bytes, SNUG_UNSET));
    TRY(list_obstacles(&it, plan, step));
    TRY(pin_obstacles(&it));
    NEW(pool, offsets, it.size.count);
    NEW(pool, all, lives.count);
    NEW(pool, slots->of_stage, loop->count);
    TRY(pack_rows(&it, plan, enough, offsets, slots));
    for (size_t i = 0; i < lives.count; i++) {
        all[i] = (uint16_t)(offsets[i] / (uint64_t)slots->unit);
        if (!lives.at[i].first_byte)
            slots->of_stage[stage_of(loop, lives.at[i].value) - loop->stages] = &all[i];
    }
    return SNUG_OK;
}
