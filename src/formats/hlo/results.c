/* Places a computation's results. Each node needs a buffer of its own, and some must take a
 * parameter's buffer, as a loop's state and the result for a donated input do. A value that cannot
 * be produced there is copied there at the end. */
#include "formats/hlo/flow.h"

static void propagate_destination(const struct flow *flow, const struct instruction *instruction,
                                  uint32_t node, uint32_t operand, uint32_t *destination_of)
{
    if (defines(flow, instruction, node) && !destination_of[operand] &&
        flow->values.at[operand].last_use == instruction->position)
        destination_of[operand] = destination_of[flow->node_values[instruction->position][node]];
}

static snug_status propagate_destinations(struct analysis *analysis, const struct flow *flow,
                                          const struct instruction *instruction, id_vec *operands,
                                          uint32_t *destination_of)
{
    const struct module *module = analysis->module;
    analysis->pairs.count = 0;
    TRY(snug_hlo_in_place_pairs(analysis->pool, &analysis->uses, instruction, &analysis->pairs,
                                analysis->err));
    if (!analysis->pairs.count && !runs_computations(instruction))
        return SNUG_OK;
    TRY(snug_hlo_operand_values(module, flow, instruction, operands));
    FOR_EACH (const struct alias, pair, analysis->pairs)
        propagate_destination(
            flow, instruction, pair->output,
            operands->at[slot_of(module, instruction, pair->operand) + pair->input],
            destination_of);
    for (size_t i = first_result_callee(instruction);
         runs_computations(instruction) && i < instruction->callees.count; i++) {
        const uint32_t *base = analysis->summaries[instruction->callees.at[i]].base;
        uint32_t first = snug_hlo_arguments(module, instruction, i).first;
        for (uint32_t node = 0; node < instruction->shape->nodes; node++) {
            uint32_t from = is_op(instruction, "while") ? node : base[node];
            if (from != SNUG_NONE)
                propagate_destination(flow, instruction, node, operands->at[first + from],
                                      destination_of);
        }
    }
    return SNUG_OK;
}

snug_status snug_hlo_find_destinations(struct analysis *analysis, const struct flow *flow,
                                       const uint32_t *destinations, uint32_t *destination_of)
{
    struct ids instructions = flow->computation->instructions;
    id_vec operands = {0};
    for (size_t node = flow->results.count; node-- > 0;)
        if (destinations[node] != SNUG_NONE)
            destination_of[flow->results.at[node]] = destinations[node] + 1;
    for (size_t i = instructions.count; i-- > 0;)
        TRY(propagate_destinations(analysis, flow,
                                   instruction_at(analysis->module, instructions.at[i]), &operands,
                                   destination_of));
    return SNUG_OK;
}

static snug_sharing *reuse_of(const struct hlo_action *action, uint32_t output, uint32_t input)
{
    for (size_t i = 0; i < action->sharing.count; i++)
        if (action->sharing.at[i].output == output && action->sharing.at[i].input == input)
            return &action->sharing.at[i];
    return NULL;
}

/* Whether `occupant` is dead, or may be overwritten, by the time that `base` is written. */
static bool is_dead_by(const struct flow *flow, uint32_t occupant, uint32_t base)
{
    const struct hlo_value *value = &flow->values.at[occupant];
    uint32_t writer = flow->values.at[base].writer;
    uint32_t last = value->last_read != SNUG_NONE
                        ? flow->reads_of_values.at[value->last_read].action
                        : value->writer;
    if (value->last_use == LIVE_OUT)
        return false;
    return last == SNUG_NONE || last < writer ||
           (last == writer && reuse_of(&flow->actions.at[writer], base, occupant));
}

static bool needs_no_copy(const struct flow *flow, uint32_t id, uint32_t destination)
{
    uint32_t base = flow->values.at[id].base;
    const struct hlo_value *first = &flow->values.at[base];
    if (first->is_claimed || first->is_read_only)
        return false;
    if (base < flow->parameter_nodes)
        return base == destination;
    return destination == SNUG_NONE || is_dead_by(flow, last_in_chain(flow, destination), base);
}

static snug_status take_buffer(struct flow *flow, uint32_t base, uint32_t destination)
{
    uint32_t occupant = last_in_chain(flow, destination), writer = flow->values.at[base].writer;
    snug_sharing *reuse = reuse_of(&flow->actions.at[writer], base, occupant);
    if (reuse)
        reuse->required = true;
    return snug_hlo_wait_for_readers(flow, &flow->actions.at[writer], writer, occupant);
}

snug_status snug_hlo_place_results(struct flow *flow, const struct instruction *root,
                                   struct call_constraints constraints)
{
    uint32_t *results = flow->results.at;
    id_vec moved = {0};
    for (uint32_t node = 0; node < flow->results.count; node++) {
        uint32_t base = flow->values.at[results[node]].base;
        if (constraints.is_forwarded && constraints.is_forwarded[node]) {
            /* Invariant state of a loop is already in its parameter's buffer. */
            results[node] = constraints.destinations[node] != SNUG_NONE
                                ? constraints.destinations[node]
                                : results[node];
            continue;
        }
        if (!needs_no_copy(flow, results[node], constraints.destinations[node])) {
            PUSH(flow->pool, moved, node);
            continue;
        }
        flow->values.at[base].is_claimed = true;
        if (constraints.destinations[node] != SNUG_NONE && constraints.destinations[node] != base)
            TRY(take_buffer(flow, base, constraints.destinations[node]));
    }
    /* A result in a parameter's buffer is first copied to a temporary, since another copy may
     * overwrite that buffer. */
    for (size_t i = 0; i < moved.count; i++) {
        const struct hlo_value *base = &flow->values.at[flow->values.at[results[moved.at[i]]].base];
        bool is_in_the_way =
            base->base < flow->parameter_nodes && !base->is_read_only && !base->is_claimed;
        if (is_in_the_way)
            TRY(snug_hlo_add_copy(flow, root, &results[moved.at[i]]));
    }
    for (size_t i = 0; i < moved.count; i++) {
        uint32_t node = moved.at[i];
        if (constraints.destinations[node] == SNUG_NONE && flow->values.at[results[node]].is_copy)
            continue;
        TRY(snug_hlo_add_copy(flow, root, &results[node]));
        if (constraints.destinations[node] != SNUG_NONE)
            TRY(take_buffer(flow, results[node], constraints.destinations[node]));
    }
    return SNUG_OK;
}
