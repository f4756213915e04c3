/* The graph that is planned. A loop is one operator of it. Its inner rows are placed later. */
#include "codegen/rows/loop.h"

enum {
    SCRATCH_ALIGNMENT = 8
};

struct unit_builder {
    struct program *program;
    snug_graph *graph;
    uint32_t *unit_of; /* For each of the source's operators; SNUG_NONE if it has nothing to do. */
    snug_error *err;
};

static snug_status add_tensors(const struct program *program, snug_graph *graph, snug_error *err)
{
    const snug_graph *source = program->graph;
    for (size_t t = 0; t < program->values.count; t++) {
        const struct value *value = program->values.at[t];
        bool is_added = t >= source->tensors.count;
        snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
        if (is_added)
            NEED(spec.name = snug_format(program->pool, "%s %zu",
                                         value->is_state ? "state"
                                         : value->data   ? "constants"
                                                         : "scratch",
                                         t));
        else
            spec = snug_spec_of_tensor(&source->tensors.at[t]);
        spec.bytes = (uint64_t)value->bytes;
        spec.alignment = is_added ? SCRATCH_ALIGNMENT : (uint64_t)MAX(value->width, 1);
        /* A weight lies in the state, and is listed only to keep its readers and its update in
         * order. */
        if (spec.storage == SNUG_STORAGE_WEIGHT ||
            (program->has_banks && value->data && !value->is_movable))
            spec.bytes = 0, spec.data = (snug_data){0};
        else if (value->is_state || value->data)
            spec.storage = value->is_state ? SNUG_STORAGE_EXTERNAL : SNUG_STORAGE_CONSTANT;
        spec.pinned = SNUG_UNSET;
        spec.non_reusable = false;
        TRY(snug_add_named_tensor(program->pool, graph, spec, NULL, err));
    }
    return SNUG_OK;
}

static snug_status add_once(struct pool *pool, id_vec *list, uint32_t id)
{
    FOR_EACH (const uint32_t, known, *list)
        if (*known == id)
            return SNUG_OK;
    PUSH(pool, *list, id);
    return SNUG_OK;
}

static snug_status list_waits(struct unit_builder *it, uint32_t op, id_vec *after)
{
    FOR_EACH (const uint32_t, earlier, it->program->graph->ops.at[op].after)
        if (it->unit_of[*earlier] != it->unit_of[op] && it->unit_of[*earlier] != SNUG_NONE)
            TRY(add_once(it->program->pool, after, it->unit_of[*earlier]));
    return SNUG_OK;
}

static snug_status add_whole(struct unit_builder *it, uint32_t id)
{
    const struct lowered *lowered = &it->program->ops[id];
    snug_op_spec spec = snug_spec_of_op(&it->program->graph->ops.at[id]);
    id_vec after = {0}, inputs = {0};
    TRY(list_waits(it, id, &after));
    for (size_t i = 0; i < spec.input_count + lowered->movable.count; i++)
        PUSH(it->program->pool, inputs,
             i < spec.input_count ? spec.inputs[i] : lowered->movable.at[i - spec.input_count]);
    spec.inputs = inputs.at, spec.input_count = inputs.count;
    spec.after = after.at, spec.after_count = after.count;
    spec.sharing = lowered->sharing.at, spec.sharing_count = lowered->sharing.count;
    spec.scratch = lowered->scratch.at, spec.scratch_count = lowered->scratch.count;
    spec.has_effects |= lowered->has_effects;
    return snug_graph_add_op(it->graph, &spec, NULL, it->err);
}

static snug_status add_room(struct unit_builder *it, const struct row_loop *loop, id_vec *scratch)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    uint32_t id;
    if (!loop->room)
        return SNUG_OK;
    spec.name = "room for rows", spec.bytes = loop->room;
    TRY(snug_add_named_tensor(it->program->pool, it->graph, spec, &id, it->err));
    return add_once(it->program->pool, scratch, id);
}

/* Whether the tensor is made in the operator's own unit. */
static bool is_made_in(const struct unit_builder *it, uint32_t tensor, uint32_t op)
{
    uint32_t producer = it->program->graph->tensors.at[tensor].producer;
    return producer != SNUG_NONE && it->unit_of[producer] == it->unit_of[op];
}

static snug_status add_loop(struct unit_builder *it, const struct row_loop *loop)
{
    struct program *program = it->program;
    const snug_graph *source = program->graph;
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    id_vec inputs = {0}, outputs = {0}, scratch = {0}, after = {0};
    VEC(snug_sharing) sharing = {0};
    TRY(add_room(it, loop, &scratch));
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        const uint32_t ops[] = {stage->maker, stage->op};
        for (size_t i = stage->maker == SNUG_NONE; i < COUNT_OF(ops); i++) {
            FOR_EACH (const uint32_t, input, source->ops.at[ops[i]].inputs)
                if (is_weight(source, *input) ||
                    (is_value(source, *input) && !is_made_in(it, *input, ops[i])))
                    TRY(add_once(program->pool, &inputs, *input));
            TRY(list_waits(it, ops[i], &after));
            spec.flops += source->ops.at[ops[i]].flops;
            spec.has_effects |= source->ops.at[ops[i]].has_effects || stage->lowered->has_effects;
        }
        FOR_EACH (const uint32_t, id, stage->lowered->scratch)
            if (!program->values.at[*id]->is_transient)
                PUSH(program->pool, scratch, *id);
    }
    for (uint32_t k = 0; k < loop->count; k++) {
        const struct value *output = loop->stages[k].output;
        if (loop->stages[k].is_inner)
            continue;
        PUSH(program->pool, outputs, output->id);
        FOR_EACH (const uint32_t, input, inputs) {
            uint64_t distance = snug_loop_distance(loop, program->values.at[*input], k);
            if (is_value(source, *input) && distance < (uint64_t)output->bytes &&
                program->values.at[*input]->bytes)
                PUSH(program->pool, sharing,
                     (snug_sharing){SNUG_SHARING_TRAIL, output->id, *input, false, distance});
        }
    }
    spec.type = "a loop over rows";
    NEED(spec.name =
             snug_format(program->pool, "%.100s to %.100s", source->ops.at[loop->stages->op].name,
                         source->ops.at[loop->stages[loop->count - 1].op].name));
    spec.inputs = inputs.at, spec.input_count = inputs.count;
    spec.outputs = outputs.at, spec.output_count = outputs.count;
    spec.scratch = scratch.at, spec.scratch_count = scratch.count;
    spec.after = after.at, spec.after_count = after.count;
    spec.sharing = sharing.at, spec.sharing_count = sharing.count;
    return snug_graph_add_op(it->graph, &spec, NULL, it->err);
}

static snug_status list_units(struct unit_builder *it, unit_vec main, unit_vec *units)
{
    const snug_graph *source = it->program->graph;
    FOR_EACH (const struct unit, unit, main)
        PUSH(it->program->pool, *units, *unit);
    for (uint32_t id = 0; id < source->ops.count; id++)
        if (!main.count || source->ops.at[id].region != SNUG_MAIN_REGION)
            PUSH(it->program->pool, *units, (struct unit){id, NULL});
    NEW(it->program->pool, it->unit_of, source->ops.count);
    memset(it->unit_of, 0xff, source->ops.count * sizeof *it->unit_of);
    for (uint32_t u = 0; u < units->count; u++) {
        it->unit_of[units->at[u].op] = u;
        for (uint32_t k = 0; units->at[u].loop && k < units->at[u].loop->count; k++) {
            const struct row_stage *stage = &units->at[u].loop->stages[k];
            it->unit_of[stage->op] =
                it->unit_of[stage->maker == SNUG_NONE ? stage->op : stage->maker] = u;
        }
    }
    return SNUG_OK;
}

snug_status snug_graph_of_units(struct program *program, unit_vec main, snug_graph **graph,
                                snug_error *err)
{
    const snug_graph *source = program->graph;
    unit_vec units = {0};
    TRY(snug_graph_create(&program->pool->allocator, graph, err));
    struct unit_builder it = {.program = program, .graph = *graph, .err = err};
    TRY(list_units(&it, main, &units));
    program->units = units.at;
    TRY(add_tensors(program, *graph, err));
    for (uint32_t r = 0; r < source->regions.count; r++) {
        const struct region *region = &source->regions.at[r];
        if (r != SNUG_MAIN_REGION)
            TRY(snug_graph_add_region(*graph, region->name, NULL, err));
        TRY(snug_graph_set_ends(*graph, r, region->inputs.at, region->inputs.count,
                                region->outputs.at, region->outputs.count, err));
    }
    FOR_EACH (const struct unit, unit, units)
        TRY(unit->loop ? add_loop(&it, unit->loop) : add_whole(&it, unit->op));
    return snug_graph_finish(*graph, err);
}
