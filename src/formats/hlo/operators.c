/* Gives each action an operator, and each instance a region. */
#include "formats/hlo/axes/axes.h"
#include "formats/hlo/cost.h"
#include "formats/hlo/hlo.h"
#include "formats/hlo/opcodes.h"

struct hlo_builder {
    struct hlo_program *program;
    struct pool *pool;
    struct hlo *hlo;
    snug_graph *graph;
    struct cost *costs;
    struct labeller labeller;
    bool *contains_effects; /* For each computation. */
    id_vec inputs, outputs, after, regions;
    VEC(snug_sharing) sharing;
    uint32_t in_flight;  /* Asynchronous pairs that have started and are not done. */
    uint32_t last_fence; /* The latest operator that starts or ends one. */
    struct ends {
        id_vec inputs, outputs;
    } * ends; /* For each region. */
};

/* The tensor for a written value, or SNUG_NONE if it lies outside the arena: to the graph that is a
 * constant, which nothing may write. */
static uint32_t written(const struct hlo_builder *builder, const struct instance *instance,
                        uint32_t value)
{
    return value != SNUG_NONE && is_value(builder->graph, instance->first_value + value)
               ? instance->first_value + value
               : SNUG_NONE;
}

/* A loop in the graph has an output for each input, so forwarded state gets an unused tensor. */
static snug_status add_placeholder(struct hlo_builder *builder, uint32_t like, uint32_t *id)
{
    const struct tensor *tensor = &builder->graph->tensors.at[like];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name =
             snug_format(builder->pool, "%s#%zu", tensor->name, builder->graph->tensors.count));
    spec.bytes = tensor->bytes;
    spec.alignment = tensor->alignment;
    spec.type = tensor->type;
    spec.shape = tensor->shape, spec.rank = tensor->rank;
    return snug_graph_add_tensor(builder->graph, &spec, id, builder->program->analysis.err);
}

static snug_status fill_ends(struct hlo_builder *builder, const struct hlo_action *action,
                             size_t index, uint32_t region)
{
    const struct instruction *call = action->instruction;
    const struct instance *callee = &builder->program->instances.at[region];
    struct arguments range = snug_hlo_arguments(&builder->hlo->module, call, index);
    struct ends *ends = &builder->ends[region];
    for (uint32_t slot = is_op(call, "conditional"); slot < action->reads.count; slot++)
        PUSH(builder->pool, ends->inputs,
             slot - range.first < range.count ? written(builder, callee, slot - range.first)
                                              : SNUG_NONE);
    for (size_t node = 0; node < callee->flow.results.count; node++) {
        bool is_taken = is_op(call, "while") || action->writes.at[node] != SNUG_NONE;
        PUSH(builder->pool, ends->outputs,
             is_taken ? written(builder, callee, callee->flow.results.at[node]) : SNUG_NONE);
    }
    return SNUG_OK;
}

static snug_status fill_call(struct hlo_builder *builder, const struct hlo_action *action,
                             uint32_t first_callee, snug_op_spec *spec)
{
    const struct instruction *call = action->instruction;
    spec->control = is_op(call, "while")  ? SNUG_CONTROL_LOOP
                    : is_op(call, "call") ? SNUG_CONTROL_CALL
                                          : SNUG_CONTROL_BRANCH;
    spec->binding = SNUG_BINDING_ALIAS;
    for (size_t i = 0; spec->control == SNUG_CONTROL_LOOP && i < builder->outputs.count; i++)
        if (builder->outputs.at[i] == SNUG_NONE && is_value(builder->graph, builder->inputs.at[i]))
            TRY(add_placeholder(builder, builder->inputs.at[i], &builder->outputs.at[i]));
    for (uint32_t i = 0; i < call->callees.count; i++) {
        PUSH(builder->pool, builder->regions, first_callee + i);
        TRY(fill_ends(builder, action, i, first_callee + i));
    }
    return SNUG_OK;
}

static snug_status fill_lists(struct hlo_builder *builder, const struct instance *instance,
                              const struct hlo_action *action, uint32_t first_op)
{
    builder->inputs.count = builder->outputs.count = builder->after.count = builder->regions.count =
        builder->sharing.count = 0;
    for (size_t i = 0; i < action->reads.count; i++)
        PUSH(builder->pool, builder->inputs, instance->first_value + action->reads.at[i]);
    for (size_t i = 0; i < action->writes.count; i++)
        PUSH(builder->pool, builder->outputs, written(builder, instance, action->writes.at[i]));
    for (size_t i = 0; i < action->after.count; i++)
        PUSH(builder->pool, builder->after, first_op + action->after.at[i]);
    for (size_t i = 0; i < action->sharing.count; i++) {
        snug_sharing sharing = action->sharing.at[i];
        bool is_constant = is_op(instance->flow.values.at[sharing.input].instruction, "constant") &&
                           !instance->flow.values.at[sharing.input].is_copy;
        sharing.output = written(builder, instance, sharing.output);
        sharing.input = written(builder, instance, sharing.input);
        if (sharing.output != SNUG_NONE && sharing.input != SNUG_NONE && !is_constant)
            PUSH(builder->pool, builder->sharing, sharing);
    }
    return SNUG_OK;
}

/* Adds ordering edges, so that no operator moves across a start or a done while a transfer is in
 * flight. */
static snug_status keep_transfers(struct hlo_builder *builder, const char *opcode)
{
    uint32_t id = (uint32_t)builder->graph->ops.count;
    bool starts = has_suffix(opcode, "-start"), ends = has_suffix(opcode, "-done");
    for (uint32_t op = builder->last_fence;
         builder->in_flight && op < (starts || ends ? id : builder->last_fence + 1); op++)
        PUSH(builder->pool, builder->after, op);
    builder->last_fence = starts || ends ? id : builder->last_fence;
    builder->in_flight += starts;
    builder->in_flight -= ends && builder->in_flight;
    return SNUG_OK;
}

static bool has_effects(const struct hlo_builder *builder, const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->callees.count; i++)
        if (builder->contains_effects[instruction->callees.at[i]])
            return true;
    return snug_hlo_traits(instruction->opcode) & EFFECTS ||
           (is_op(instruction, "custom-call") &&
            spells(snug_hlo_attribute(instruction->attributes, "custom_call_has_side_effect"),
                   "true"));
}

static snug_status find_effects(struct hlo_builder *builder, const struct module *module)
{
    NEW(builder->pool, builder->contains_effects, module->computations.count);
    for (size_t c = 0; c < module->computations.count; c++) {
        struct ids ids = module->computations.at[c].instructions;
        for (size_t i = 0; i < ids.count; i++)
            builder->contains_effects[c] |= has_effects(builder, instruction_at(module, ids.at[i]));
    }
    return SNUG_OK;
}

static snug_status add_operator(struct hlo_builder *builder, uint32_t region, size_t index,
                                uint32_t first_op)
{
    const struct module *module = &builder->hlo->module;
    const struct instance *instance = &builder->program->instances.at[region];
    const struct hlo_action *action = &instance->flow.actions.at[index];
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    uint32_t id;
    TRY(fill_lists(builder, instance, action, first_op));
    if (action->destinations)
        TRY(fill_call(builder, action, instance->first_callee[index], &spec));
    spec.name = action->is_copy
                    ? builder->graph->tensors.at[instance->first_value + action->writes.at[0]].name
                    : action->instruction->name;
    spec.type = action->is_copy ? "copy" : action->instruction->opcode;
    if (builder->program->options->keep_transfers)
        TRY(keep_transfers(builder, spec.type));
    spec.kind = snug_kinds[snug_hlo_kind(spec.type)].name;
    spec.region = region;
    if (!action->is_copy) {
        spec.flops = builder->costs[action->instruction - module->instructions.at].flops;
        spec.transcendentals =
            builder->costs[action->instruction - module->instructions.at].transcendentals;
    }
    spec.has_effects = !action->is_copy && has_effects(builder, action->instruction);
    spec.inputs = builder->inputs.at, spec.input_count = builder->inputs.count;
    spec.outputs = builder->outputs.at, spec.output_count = builder->outputs.count;
    spec.after = builder->after.at, spec.after_count = builder->after.count;
    spec.regions = builder->regions.at, spec.region_count = builder->regions.count;
    spec.sharing = builder->sharing.at, spec.sharing_count = builder->sharing.count;
    TRY(snug_hlo_axes(&builder->labeller, &instance->flow, action, spec.outputs, &spec.axes));
    TRY(snug_hlo_source(builder->pool, module, action->instruction, &spec.source));
    TRY(snug_graph_add_op(builder->graph, &spec, &id, builder->program->analysis.err));
    PUSH(module->pool, builder->hlo->instruction_of,
         action->is_copy ? SNUG_NONE : (uint32_t)(action->instruction - module->instructions.at));
    return SNUG_OK;
}

snug_status snug_hlo_add_operators(struct hlo_program *program, struct hlo *hlo, snug_graph *graph)
{
    struct hlo_builder builder = {
        .program = program, .pool = program->analysis.pool, .hlo = hlo, .graph = graph};
    const struct instance *entry = program->instances.at;
    TRY(snug_hlo_costs(builder.pool, &hlo->module, &builder.costs));
    TRY(snug_hlo_label_fusions(builder.pool, &hlo->module, &builder.labeller));
    TRY(find_effects(&builder, &hlo->module));
    NEW(builder.pool, builder.ends, program->instances.count);
    for (uint32_t v = 0; v < entry->flow.parameter_nodes; v++)
        PUSH(builder.pool, builder.ends->inputs, v);
    builder.ends->outputs = entry->flow.results;
    for (uint32_t region = 0; region < program->instances.count; region++) {
        const struct flow *flow = &program->instances.at[region].flow;
        const struct ends *ends = &builder.ends[region];
        uint32_t first_op = (uint32_t)graph->ops.count;
        builder.in_flight = 0;
        if (region)
            TRY(snug_graph_add_region(graph, flow->computation->name, NULL, program->analysis.err));
        PUSH(hlo->module.pool, hlo->computation_of,
             (uint32_t)(flow->computation - hlo->module.computations.at));
        for (size_t i = 0; i < flow->actions.count; i++)
            TRY(add_operator(&builder, region, i, first_op));
        TRY(snug_graph_set_ends(graph, region, ends->inputs.at, ends->inputs.count,
                                ends->outputs.at, ends->outputs.count, program->analysis.err));
    }
    return SNUG_OK;
}
