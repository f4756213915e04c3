/* Places a computation's results. Each node needs a buffer of its own, and some must take a
 * parameter's buffer, as a loop's state and the result for a donated input do. A value that cannot
 * be produced there is copied there at the end. */
#include "formats/hlo/flow.h"

static void pass_home_back(const struct flow *flow, const struct instruction *instruction,
                           uint32_t node, uint32_t operand, uint32_t *home_of)
{
    if (defines(flow, instruction, node) && !home_of[operand] &&
        flow->values.at[operand].last_use == instruction->position)
        home_of[operand] = home_of[flow->sources[instruction->position][node]];
}

static snug_status pass_homes_back(struct analysis *analysis, const struct flow *flow,
                                   const struct instruction *instruction, id_vec *operands,
                                   uint32_t *home_of)
{
    const struct module *module = analysis->module;
    analysis->pairs.count = 0;
    TRY(snug_hlo_in_place_pairs(analysis->pool, &analysis->uses, instruction, &analysis->pairs,
                                analysis->err));
    if (!analysis->pairs.count && !runs_computations(instruction))
        return SNUG_OK;
    TRY(snug_hlo_operand_values(module, flow, instruction, operands));
    FOR_EACH (const struct alias, pair, analysis->pairs)
        pass_home_back(flow, instruction, pair->output,
                       operands->at[slot_of(module, instruction, pair->operand) + pair->input],
                       home_of);
    for (size_t i = first_giver(instruction);
         runs_computations(instruction) && i < instruction->callees.count; i++) {
        const uint32_t *base = analysis->synopses[instruction->callees.at[i]].base;
        uint32_t first = snug_hlo_arguments(module, instruction, i).first;
        for (uint32_t node = 0; node < instruction->shape->nodes; node++) {
            uint32_t from = is_op(instruction, "while") ? node : base[node];
            if (from != SNUG_NONE)
                pass_home_back(flow, instruction, node, operands->at[first + from], home_of);
        }
    }
    return SNUG_OK;
}

snug_status snug_hlo_find_homes(struct analysis *analysis, const struct flow *flow,
                                const uint32_t *homes, uint32_t *home_of)
{
    struct ids instructions = flow->computation->instructions;
    id_vec operands = {0};
    for (size_t node = flow->results.count; node-- > 0;)
        if (homes[node] != SNUG_NONE)
            home_of[flow->results.at[node]] = homes[node] + 1;
    for (size_t i = instructions.count; i-- > 0;)
        TRY(pass_homes_back(analysis, flow, instruction_at(analysis->module, instructions.at[i]),
                            &operands, home_of));
    return SNUG_OK;
}

static snug_sharing *reuse_of(const struct hlo_action *action, uint32_t output, uint32_t input)
{
    for (size_t i = 0; i < action->sharing.count; i++)
        if (action->sharing.at[i].output == output && action->sharing.at[i].input == input)
            return &action->sharing.at[i];
    return NULL;
}

/* Whether `tenant` is gone, or may be overwritten, by the time that `base` is written. */
static bool makes_way(const struct flow *flow, uint32_t tenant, uint32_t base)
{
    const struct hlo_value *value = &flow->values.at[tenant];
    uint32_t birth = flow->values.at[base].writer;
    uint32_t last = value->last_read != SNUG_NONE
                        ? flow->reads_of_values.at[value->last_read].action
                        : value->writer;
    if (value->last_use == LIVE_OUT)
        return false;
    return last == SNUG_NONE || last < birth ||
           (last == birth && reuse_of(&flow->actions.at[birth], base, tenant));
}

static bool can_stay(const struct flow *flow, uint32_t id, uint32_t home)
{
    uint32_t base = flow->values.at[id].base;
    const struct hlo_value *first = &flow->values.at[base];
    if (first->is_claimed || first->is_read_only)
        return false;
    if (base < flow->parameter_nodes)
        return base == home;
    return home == SNUG_NONE || makes_way(flow, last_in_chain(flow, home), base);
}

static snug_status move_in(struct flow *flow, uint32_t base, uint32_t home)
{
    uint32_t tenant = last_in_chain(flow, home), birth = flow->values.at[base].writer;
    snug_sharing *reuse = reuse_of(&flow->actions.at[birth], base, tenant);
    if (reuse)
        reuse->required = true;
    return snug_hlo_wait_for_readers(flow, &flow->actions.at[birth], birth, tenant);
}

snug_status snug_hlo_place_results(struct flow *flow, const struct instruction *root,
                                   struct demands demands)
{
    uint32_t *results = flow->results.at;
    id_vec moved = {0};
    for (uint32_t node = 0; node < flow->results.count; node++) {
        uint32_t base = flow->values.at[results[node]].base;
        if (demands.is_forwarded && demands.is_forwarded[node]) {
            /* In a loop, the value that is already in its place is the same. */
            results[node] = demands.homes[node] != SNUG_NONE ? demands.homes[node] : results[node];
            continue;
        }
        if (!can_stay(flow, results[node], demands.homes[node])) {
            PUSH(flow->pool, moved, node);
            continue;
        }
        flow->values.at[base].is_claimed = true;
        if (demands.homes[node] != SNUG_NONE && demands.homes[node] != base)
            TRY(move_in(flow, base, demands.homes[node]));
    }
    /* What lies in a parameter's place is first copied aside, since another copy may need that
     * place. */
    for (size_t i = 0; i < moved.count; i++) {
        const struct hlo_value *base = &flow->values.at[flow->values.at[results[moved.at[i]]].base];
        bool is_in_the_way =
            base->base < flow->parameter_nodes && !base->is_read_only && !base->is_claimed;
        if (is_in_the_way)
            TRY(snug_hlo_add_copy(flow, root, &results[moved.at[i]]));
    }
    for (size_t i = 0; i < moved.count; i++) {
        uint32_t node = moved.at[i];
        if (demands.homes[node] == SNUG_NONE && flow->values.at[results[node]].is_copy)
            continue;
        TRY(snug_hlo_add_copy(flow, root, &results[node]));
        if (demands.homes[node] != SNUG_NONE)
            TRY(move_in(flow, results[node], demands.homes[node]));
    }
    return SNUG_OK;
}
