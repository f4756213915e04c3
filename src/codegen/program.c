/* Lowers each operator. */
#include "codegen/lower/layers.h"

static lower_fn *lowering_for(const char *name)
{
    static const struct lowering_rule *const LISTS[] = {
        snug_elementwise_lowerings, snug_layer_lowerings,      snug_movement_lowerings,
        snug_recurrent_lowerings,   snug_reduction_lowerings,  snug_sigmoid_lowerings,
        snug_softmax_lowerings,     snug_state_lowerings,      snug_gradient_lowerings,
        snug_learning_lowerings,    snug_normalising_lowerings};
    for (size_t list = 0; name && list < COUNT_OF(LISTS); list++)
        for (const struct lowering_rule *rule = LISTS[list]; rule->name; rule++)
            if (strcmp(rule->name, name) == 0)
                return rule->lower;
    return NULL;
}

static snug_status refuse_flaws(const struct program *program, struct ids tensors, snug_error *err)
{
    FOR_EACH (const uint32_t, id, tensors)
        if (*id != SNUG_NONE && program->values.at[*id]->flaw)
            return BAD_INPUT(err, "tensor '%s' %s", program->graph->tensors.at[*id].name,
                             program->values.at[*id]->flaw);
    return SNUG_OK;
}

/* A tensor that is several of the inputs may be destroyed only as all of them allow. */
static snug_status offer_overlaps(struct lowering *it)
{
    const snug_graph *graph = it->program->graph;
    const struct value *output = output_at(it, 0);
    struct ids inputs = it->op->inputs;
    for (size_t i = 0; i < inputs.count && is_value(graph, output->id) && output->bytes; i++) {
        uint64_t distance = it->lowered->trails[i];
        for (size_t k = 0; k < inputs.count && distance != SNUG_UNSET; k++)
            if (inputs.at[k] == inputs.at[i])
                distance = k < i ? SNUG_UNSET : MAX(distance, it->lowered->trails[k]);
        if (distance == SNUG_UNSET || !is_value(graph, inputs.at[i]) ||
            distance >= (uint64_t)output->bytes || !input_at(it, i)->bytes)
            continue;
        snug_sharing way = {SNUG_SHARING_OVERWRITE, output->id, inputs.at[i], false, 0};
        if (!distance)
            PUSH(it->pool, it->lowered->sharing, way);
        way.kind = SNUG_SHARING_TRAIL, way.bytes = distance;
        PUSH(it->pool, it->lowered->sharing, way);
    }
    return SNUG_OK;
}

static snug_status lower(struct lowering *it)
{
    lower_fn *lower_it = lowering_for(it->operation->opcode);
    REQUIRE(it, lower_it, "there is no kernel for it");
    TRY(refuse_flaws(it->program, it->op->inputs, it->err));
    TRY(refuse_flaws(it->program, it->op->outputs, it->err));
    FOR_EACH (const uint32_t, output, it->op->outputs)
        REQUIRE(it,
                *output == SNUG_NONE || is_value(it->program->graph, *output) ||
                    !it->program->graph->tensors.at[*output].data.bytes,
                "it writes to a constant");
    NEW(it->pool, it->lowered->trails, it->op->inputs.count);
    memset(it->lowered->trails, 0xff, it->op->inputs.count * sizeof *it->lowered->trails);
    TRY(lower_it(it));
    TRY(snug_finish_calls(it));
    return offer_overlaps(it);
}

static snug_status check_ends(const struct program *program, snug_error *err)
{
    const struct region *main = &program->graph->regions.at[SNUG_MAIN_REGION];
    FOR_EACH (const struct region, region, program->graph->regions) {
        TRY(refuse_flaws(program, region->inputs, err));
        TRY(refuse_flaws(program, region->outputs, err));
    }
    for (size_t i = 0; i < main->inputs.count + main->outputs.count; i++) {
        bool is_input = i < main->inputs.count;
        uint32_t id = is_input ? main->inputs.at[i] : main->outputs.at[i - main->inputs.count];
        if (id == SNUG_NONE || program->values.at[id]->is_state ||
            (is_input && program->values.at[id]->data))
            return BAD_INPUT(err, "%s %zu is absent, or is a variable",
                             is_input ? "input" : "output", is_input ? i : i - main->inputs.count);
    }
    return SNUG_OK;
}

snug_status snug_lower_program(struct program *program, snug_error *err)
{
    const snug_graph *source = program->graph;
    TRY(snug_describe_values(program));
    NEW(program->pool, program->ops, source->ops.count);
    for (size_t id = 0; id < source->ops.count; id++) {
        const struct op *op = &source->ops.at[id];
        snug_status status =
            lower(&(struct lowering){program->pool, program, op, &program->imported->operations[id],
                                     &program->ops[id], err});
        if (status != SNUG_OK && status != SNUG_NO_MEMORY && program->imported->is_imported)
            snug_error_prefix(err, "cannot compile '%.120s' (%.60s): ", op->name,
                              op->source ? op->source : op->type);
        else if (status != SNUG_OK && status != SNUG_NO_MEMORY)
            snug_error_prefix(err, "cannot compile operator %zu, %.60s: ", id, op->type);
        TRY(status);
    }
    TRY(snug_lower_pairs(program, err));
    TRY(check_ends(program, err));
    program->state_bytes = round_up(program->state_bytes, 4);
    return SNUG_OK;
}
