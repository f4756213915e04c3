/* Follows the calls from the entry, and joins the values that must be one buffer. */
#include "base/arith.h"
#include "formats/hlo/hlo.h"
#include "formats/hlo/scan.h"

uint32_t snug_hlo_leader(const struct hlo_program *program, uint32_t value)
{
    struct hlo_buffer *buffers = program->buffers.at;
    while (buffers[value].leader != value)
        value = buffers[value].leader = buffers[buffers[value].leader].leader;
    return value;
}

static void join(struct hlo_program *program, uint32_t a, uint32_t b)
{
    a = snug_hlo_leader(program, a);
    b = snug_hlo_leader(program, b);
    program->buffers.at[MAX(a, b)].leader = MIN(a, b);
}

static snug_status add_instance(struct hlo_program *program, uint32_t computation,
                                struct call_constraints constraints)
{
    struct analysis *analysis = &program->analysis;
    struct instance instance = {.first_value = (uint32_t)program->buffers.count};
    TRY(snug_hlo_flow(analysis, analysis->pool, computation, constraints, &instance.flow));
    const struct flow *flow = &instance.flow;
    program->size += flow->values.count + flow->actions.count;
    TRY(snug_hlo_check_expansion(analysis, flow->computation, program->size));
    NEW(analysis->pool, instance.first_callee, flow->actions.count);
    for (uint32_t i = 0; i < flow->values.count; i++)
        PUSH(analysis->pool, program->buffers,
             (struct hlo_buffer){.leader = instance.first_value + i});
    for (uint32_t i = 0; i < flow->values.count; i++)
        join(program, instance.first_value + i, instance.first_value + flow->values.at[i].base);
    for (uint32_t node = 0; constraints.destinations && node < flow->results.count; node++)
        if (constraints.destinations[node] != SNUG_NONE)
            join(program, instance.first_value + flow->results.at[node],
                 instance.first_value + constraints.destinations[node]);
    PUSH(analysis->pool, program->instances, instance);
    return SNUG_OK;
}

static snug_status add_callee(struct hlo_program *program, const struct hlo_action *action,
                              uint32_t first_value, size_t index)
{
    const struct instruction *call = action->instruction;
    struct arguments range = snug_hlo_arguments(program->analysis.module, call, index);
    bool returns_result = index >= first_result_callee(call), *flags;
    NEW(program->analysis.pool, flags, call->shape->nodes);
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        flags[node] = !returns_result || action->writes.at[node] == SNUG_NONE;
    /* A loop's condition must leave the state as it is. */
    TRY(add_instance(program, call->callees.at[index],
                     returns_result ? (struct call_constraints){action->destinations +
                                                                    index * call->shape->nodes,
                                                                flags, NULL}
                                    : (struct call_constraints){NULL, NULL, flags}));
    const struct instance *callee = &program->instances.at[program->instances.count - 1];
    for (uint32_t i = 0; i < range.count; i++)
        join(program, first_value + action->reads.at[range.first + i], callee->first_value + i);
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        if (!flags[node])
            join(program, first_value + action->writes.at[node],
                 callee->first_value + callee->flow.results.at[node]);
    return SNUG_OK;
}

static snug_status read_donation(struct scanner *scanner, const struct module *module,
                                 const uint32_t *first_node, uint32_t *donors, bool *is_read_only)
{
    const struct computation *entry = &module->computations.at[module->entry];
    const struct shape *result = instruction_at(module, entry->root)->shape;
    const char *place = scanner->at;
    uint32_t output, input;
    uint64_t number;
    struct slice kind;
    TRY(snug_hlo_index(scanner, result, &output));
    TRY(snug_hlo_expect(scanner, ':'));
    TRY(snug_hlo_expect(scanner, '('));
    TRY(snug_hlo_number(scanner, &number));
    if (number >= entry->parameters.count)
        return BAD_HLO(scanner, place, "the entry has no parameter %" PRIu64, number);
    const struct shape *parameter = instruction_at(module, entry->parameters.at[number])->shape;
    TRY(snug_hlo_expect(scanner, ','));
    TRY(snug_hlo_index(scanner, parameter, &input));
    if (take(scanner, ','))
        TRY(snug_hlo_name(scanner, "may-alias or must-alias", &kind));
    if (result[output].bytes != parameter[input].bytes || donors[output] != SNUG_NONE ||
        !is_read_only[first_node[number] + input])
        return BAD_HLO(scanner, place,
                       "an output and its parameter must have one size, and each be aliased once");
    donors[output] = first_node[number] + input;
    is_read_only[donors[output]] = false;
    return snug_hlo_expect(scanner, ')');
}

static snug_status add_entry(struct hlo_program *program, uint32_t id)
{
    const struct module *module = program->analysis.module;
    struct pool *pool = program->analysis.pool;
    const struct computation *entry = &module->computations.at[id];
    uint32_t *first_node, results = instruction_at(module, entry->root)->shape->nodes;
    struct scanner scanner = {&module->text,
                              snug_hlo_attribute(module->header, "input_output_alias").begin, NULL,
                              program->analysis.err};
    bool *is_read_only;
    TRY(snug_hlo_number_parameter_nodes(pool, module, entry, &first_node));
    NEW(pool, is_read_only, first_node[entry->parameters.count]);
    NEW(pool, program->donors, results);
    memset(program->donors, 0xff, results * sizeof *program->donors);
    /* A computation that is planned alone has its parameters in the arena, and may return its
     * results anywhere. */
    if (id != module->entry)
        return add_instance(program, id, (struct call_constraints){0});
    memset(is_read_only, true, first_node[entry->parameters.count]);
    if (scanner.at) {
        TRY(snug_hlo_expect(&scanner, '{'));
        for (; !take(&scanner, '}'); take(&scanner, ','))
            TRY(read_donation(&scanner, module, first_node, program->donors, is_read_only));
    }
    return add_instance(program, id,
                        (struct call_constraints){program->donors, NULL, is_read_only});
}

snug_status snug_hlo_instantiate(struct hlo_program *program, uint32_t entry)
{
    TRY(snug_hlo_analyse(&program->analysis, entry));
    TRY(add_entry(program, entry));
    for (size_t i = 0; i < program->instances.count; i++) {
        struct instance caller = program->instances.at[i];
        for (size_t a = 0; a < caller.flow.actions.count; a++) {
            const struct hlo_action *action = &caller.flow.actions.at[a];
            caller.first_callee[a] = (uint32_t)program->instances.count;
            for (size_t c = 0; action->destinations && c < action->instruction->callees.count; c++)
                TRY(add_callee(program, action, caller.first_value, c));
        }
    }
    return SNUG_OK;
}
