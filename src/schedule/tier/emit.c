/* Turns a layout into a plan. Each value's first allocation keeps the number of its buffer in the
 * plain plan. */
#include "analysis/liveness.h"
#include "schedule/tier/tier.h"

struct emitter {
    const struct layout *layout;
    const struct timeline *timeline;
    snug_plan *plan;
    uint32_t *buffer_of;      /* For each allocation. */
    const uint32_t **ends_of; /* For each allocation that is copied. */
    uint32_t *serving;        /* For each value: its buffer at the present node. */
};

static snug_status add_buffer(struct emitter *emitter, const struct allocation *allocation,
                              uint64_t offset)
{
    snug_plan *plan = emitter->plan;
    snug_buffer buffer = emitter->timeline->plain->buffers.at[allocation->value];
    buffer.is_copy = is_copied(emitter->layout, allocation);
    NEED(buffer.name = buffer.is_copy
                           ? plan->buffers.at[allocation->value].name
                           : snug_copy_text(&plan->pool, buffer.name, strlen(buffer.name)));
    buffer.memory = memory_of(emitter->timeline->graph, allocation->tier);
    buffer.offset = allocation->tier == HOME ? 0 : offset;
    snug_memory *memory = &plan->memories.at[buffer.memory];
    memory->size = MAX(memory->size, buffer.offset + buffer.size);
    emitter->buffer_of[allocation - emitter->layout->allocations] = (uint32_t)plan->buffers.count;
    PUSH(&plan->pool, plan->buffers, buffer);
    return SNUG_OK;
}

static snug_status add_buffers(struct emitter *emitter)
{
    const struct timeline *timeline = emitter->timeline;
    const struct layout *layout = emitter->layout;
    size_t count = timeline->plain->buffers.count;
    uint64_t constants = 0;
    for (uint32_t v = 0; v < count; v++) {
        const struct tier_value *value = &timeline->values.at[v];
        uint64_t offset = value->bundle == SNUG_NONE
                              ? allocations_of(layout, v)->offset
                              : allocations_of(layout, value->bundle)->offset + value->place;
        if (value->is_constant) {
            offset = round_up(constants, unit_in(timeline, value, value->born_in));
            constants = offset + value->bytes;
        }
        TRY(add_buffer(emitter, allocations_of(layout, v), offset));
    }
    for (uint32_t v = 0; v < count; v++) {
        uint32_t first = timeline->values.at[v].first_allocation;
        const struct allocation *allocations = allocations_of(layout, v);
        for (uint32_t slot = BACKING; slot < layout->values[v].allocation_count; slot++) {
            if (allocations[slot].tier == SNUG_NONE)
                continue;
            TRY(add_buffer(emitter, &allocations[slot], allocations[slot].offset));
            uint32_t ends[] = {emitter->buffer_of[first + source_slot(allocations, slot)],
                               emitter->buffer_of[first + slot]};
            NEED(emitter->ends_of[first + slot] =
                     snug_copy(&emitter->plan->pool, ends, sizeof ends));
        }
    }
    return SNUG_OK;
}

static snug_status add_gap(struct emitter *emitter, uint32_t position)
{
    enum {
        SYNC_HOME,
        SYNC,
        STARTED,
        PHASES
    };
    const struct allocation *allocations = emitter->layout->allocations;
    const struct gap *gap = &emitter->layout->gaps[position];
    for (uint32_t id = gap->first_wait; id != SNUG_NONE; id = allocations[id].next_wait)
        TRY(snug_plan_add_copy(emitter->plan, SNUG_STEP_WAIT, emitter->ends_of[id]));
    for (int phase = 0; phase < PHASES; phase++) {
        for (uint32_t id = gap->first_start; id != SNUG_NONE; id = allocations[id].next_start) {
            if (phase != (allocations[id].ready > position ? STARTED
                          : allocations[id].tier == HOME   ? SYNC_HOME
                                                           : SYNC))
                continue;
            TRY(snug_plan_add_copy(emitter->plan, SNUG_STEP_COPY, emitter->ends_of[id]));
            if (phase != STARTED)
                TRY(snug_plan_add_copy(emitter->plan, SNUG_STEP_WAIT, emitter->ends_of[id]));
        }
    }
    return SNUG_OK;
}

/* Copies a list of the plain plan. Each read is redirected to the allocation that serves it.
 */
static snug_status copy_operands(struct emitter *emitter, uint32_t position, bool is_read,
                                 snug_buffer_list *list)
{
    const struct layout *layout = emitter->layout;
    struct ids uses = emitter->timeline->nodes.at[layout->node_at[position]].uses;
    uint32_t *buffers = snug_alloc_small(&emitter->plan->pool, list->count * sizeof *buffers);
    NEED(buffers);
    for (size_t i = 0; is_read && i < uses.count; i++)
        emitter->serving[emitter->timeline->uses.at[uses.at[i]].value] =
            emitter->buffer_of[allocation_of_use(layout, uses.at[i]) - layout->allocations];
    for (size_t i = 0; i < list->count; i++)
        buffers[i] =
            is_read && list->at[i] != SNUG_NONE ? emitter->serving[list->at[i]] : list->at[i];
    list->at = buffers;
    return SNUG_OK;
}

/* Recurses as deep as regions nest. */
static snug_status add_block(struct emitter *emitter, uint32_t id)
{
    const struct timeline *timeline = emitter->timeline;
    snug_plan *plan = emitter->plan;
    struct scope scope = timeline->scopes[id];
    snug_block block = timeline->plain->blocks.at[id];
    block.first_step = (uint32_t)plan->steps.count;
    for (uint32_t p = scope.first + 1; p < scope.last;) {
        const struct timeline_node *node = &timeline->nodes.at[emitter->layout->node_at[p]];
        snug_step step = timeline->plain->steps.at[node->step];
        TRY(add_gap(emitter, p));
        TRY(copy_operands(emitter, p, true, &step.reads));
        TRY(copy_operands(emitter, p, false, &step.writes));
        TRY(copy_operands(emitter, p, false, &step.scratch));
        size_t now = plan->steps.count;
        PUSH(&plan->pool, plan->steps, step);
        for (uint32_t i = 0; i < step.block_count; i++)
            TRY(add_block(emitter, step.first_block + i));
        plan->steps.at[now].end = (uint32_t)plan->steps.count;
        p += node->span;
    }
    TRY(add_gap(emitter, scope.last));
    TRY(copy_operands(emitter, scope.first, false, &block.inputs));
    TRY(copy_operands(emitter, scope.last, true, &block.outputs));
    block.end_step = (uint32_t)plan->steps.count;
    plan->blocks.at[id] = block;
    return SNUG_OK;
}

snug_status snug_emit_layout(struct pool *pool, const struct layout *layout, snug_plan *plan,
                             tie_vec *ties)
{
    const struct timeline *timeline = layout->timeline;
    struct emitter emitter = {layout, timeline, plan, NULL, NULL, NULL};
    NEW(pool, emitter.buffer_of, timeline->allocation_count);
    NEW(pool, emitter.ends_of, timeline->allocation_count);
    NEW(pool, emitter.serving, timeline->values.count);
    TRY(snug_plan_list_memories(plan, timeline->graph));
    TRY(snug_list_tiers(plan, timeline->target));
    TRY(add_buffers(&emitter));
    RESERVE(&plan->pool, plan->blocks, timeline->plain->blocks.count);
    plan->blocks.count = timeline->plain->blocks.count;
    TRY(add_block(&emitter, 0));
    snug_find_live_ranges(timeline->graph, plan, timeline->options->keep_inputs);
    plan->account = timeline->plain->account;
    for (size_t i = 0; i < timeline->ties.count; i++)
        if (!plan->buffers.at[timeline->ties.at[i].buffer].memory)
            PUSH(pool, *ties, timeline->ties.at[i]);
    return SNUG_OK;
}
