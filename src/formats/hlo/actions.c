/* Turns each instruction into an action. A value that is updated in place is copied first, unless
 * it is writable and has no later use. Its other readers must run before the update, so ordering
 * edges are added for them. aliasing.h has an example. */
#include "base/arith.h"
#include "formats/hlo/flow.h"

struct maker {
    struct analysis *analysis;
    struct flow *flow;
    struct hlo_action action;
    uint32_t *count; /* For each value that the text has: how often one callee, or the instruction,
                        reads it. */
    uint32_t
        *copy_of; /* Likewise: one more than a copy that a branch of this instruction uses up. */
    uint32_t first_copy; /* The values from this one on were made for the present callee. */
    uint32_t *home_of;   /* For each value that the text has: one more than the parameter node whose
                            place it must take. */
    id_vec given;        /* The reads before any copies. */
};

static snug_status add_action(struct flow *flow, const struct hlo_action *action)
{
    uint32_t id = (uint32_t)flow->actions.count;
    for (size_t i = 0; i < action->reads.count; i++) {
        struct hlo_value *value = &flow->values.at[action->reads.at[i]];
        PUSH(flow->pool, flow->reads_of_values, (struct value_read){id, value->last_read});
        value->last_read = (uint32_t)flow->reads_of_values.count - 1;
    }
    for (size_t i = 0; i < action->writes.count; i++)
        if (action->writes.at[i] != SNUG_NONE)
            flow->values.at[action->writes.at[i]].writer = id;
    PUSH(flow->pool, flow->actions, *action);
    return SNUG_OK;
}

snug_status snug_hlo_add_copy(struct flow *flow, const struct instruction *needer, uint32_t *value)
{
    struct hlo_action copy = {.instruction = needer, .is_copy = true};
    struct hlo_value original = flow->values.at[*value];
    PUSH(flow->pool, copy.reads, *value);
    if (original.writer != SNUG_NONE)
        PUSH(flow->pool, copy.after, original.writer);
    TRY(snug_hlo_add_value(flow, original.instruction, original.node, value));
    flow->values.at[*value].is_copy = true;
    PUSH(flow->pool, copy.writes, *value);
    return add_action(flow, &copy);
}

snug_status snug_hlo_wait_for_readers(struct flow *flow, struct hlo_action *action, uint32_t own_id,
                                      uint32_t id)
{
    struct hlo_value *value = &flow->values.at[id];
    value->is_destroyed = true;
    if (value->writer != SNUG_NONE && value->writer != own_id)
        PUSH(flow->pool, action->after, value->writer);
    for (uint32_t at = value->last_read; at != SNUG_NONE;
         at = flow->reads_of_values.at[at].previous)
        if (flow->reads_of_values.at[at].action != own_id)
            PUSH(flow->pool, action->after, flow->reads_of_values.at[at].action);
    return SNUG_OK;
}

static void count_reads(struct maker *maker, struct arguments range, bool forget)
{
    for (uint32_t i = range.first; i < range.first + range.count; i++)
        maker->count[maker->given.at[i]] = forget ? 0 : maker->count[maker->given.at[i]] + 1;
}

static snug_status read_a_copy(struct maker *maker, uint32_t slot)
{
    maker->count[maker->given.at[slot]]--;
    return snug_hlo_add_copy(maker->flow, maker->action.instruction, &maker->action.reads.at[slot]);
}

static bool must_be_copied(const struct maker *maker, uint32_t slot)
{
    uint32_t id = maker->given.at[slot];
    const struct hlo_value *value = &maker->flow->values.at[id];
    return maker->action.reads.at[slot] == id &&
           (maker->count[id] > 1 || value->is_read_only ||
            value->last_use > maker->action.instruction->position);
}

/* Sees to it that the action may destroy what it reads at `slot`. */
static snug_status secure(struct maker *maker, uint32_t slot)
{
    if (must_be_copied(maker, slot))
        TRY(read_a_copy(maker, slot));
    return snug_hlo_wait_for_readers(maker->flow, &maker->action, SNUG_NONE,
                                     maker->action.reads.at[slot]);
}

/* Likewise, where no result takes the place. Only one branch runs, so they can use up one copy. */
static snug_status secure_scratch(struct maker *maker, uint32_t slot)
{
    uint32_t id = maker->given.at[slot], *read = &maker->action.reads.at[slot];
    bool needs_copy = must_be_copied(maker, slot);
    if (needs_copy && maker->count[id] == 1 && maker->copy_of[id] &&
        maker->copy_of[id] <= maker->first_copy) {
        *read = maker->copy_of[id] - 1;
        maker->count[id]--;
        return SNUG_OK;
    }
    TRY(secure(maker, slot));
    if (needs_copy)
        maker->copy_of[id] = *read + 1;
    return SNUG_OK;
}

static void update_in_place(struct flow *flow, uint32_t output, uint32_t input)
{
    flow->values.at[input].heir = output;
    flow->values.at[output].base = flow->values.at[input].base;
}

static snug_status add_in_place_pairs(struct maker *maker)
{
    struct analysis *analysis = maker->analysis;
    struct flow *flow = maker->flow;
    struct hlo_action *action = &maker->action;
    const struct instruction *instruction = action->instruction;
    analysis->pairs.count = 0;
    TRY(snug_hlo_in_place_pairs(analysis->pool, &analysis->uses, instruction, &analysis->pairs,
                                analysis->err));
    for (size_t i = 0; i < analysis->pairs.count; i++) {
        struct alias pair = analysis->pairs.at[i];
        const struct shape *updated =
            operand_of(analysis->module, instruction, pair.operand)->shape + pair.input;
        bool is_alike = snug_hlo_same_buffers(instruction->shape + pair.output, updated);
        for (uint32_t node = 0; is_alike && node < updated->nodes; node++) {
            uint32_t output = flow->sources[instruction->position][pair.output + node];
            uint32_t slot =
                slot_of(analysis->module, instruction, pair.operand) + pair.input + node;
            if (!defines(flow, instruction, pair.output + node) ||
                flow->values.at[output].base != output ||
                flow->values.at[action->reads.at[slot]].heir != SNUG_NONE)
                continue;
            TRY(secure(maker, slot));
            update_in_place(flow, output, action->reads.at[slot]);
            PUSH(flow->pool, action->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, output, action->reads.at[slot], true, 0});
        }
    }
    return SNUG_OK;
}

/* A value that comes in as several operands may be reused only if each of them may. */
static snug_status add_reuses(struct maker *maker, uint32_t node)
{
    enum {
        MAX_REUSES = 8
    };
    const struct module *module = maker->analysis->module;
    struct hlo_action *action = &maker->action;
    const struct instruction *instruction = action->instruction;
    uint32_t output = maker->flow->sources[instruction->position][node], values[MAX_REUSES],
             times[MAX_REUSES];
    size_t found = 0;
    for (uint32_t i = 0, slot = 0; i < instruction->operands.count;
         slot += operand_of(module, instruction, i++)->shape->nodes) {
        size_t at = 0;
        if (!snug_hlo_may_reuse(&maker->analysis->uses, instruction, node, i))
            continue;
        while (at < found && values[at] != action->reads.at[slot])
            at++;
        if (at == found && found < MAX_REUSES) {
            values[found] = action->reads.at[slot];
            times[found++] = 0;
        }
        if (at < found && ++times[at] == maker->count[maker->given.at[slot]] &&
            maker->flow->values.at[values[at]].heir == SNUG_NONE)
            PUSH(maker->flow->pool, action->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, output, values[at], false, 0});
    }
    return SNUG_OK;
}

/* XLA lets a copy lie on its operand only if it must end up there, and then moves nothing. */
static snug_status add_copy_onto_itself(struct maker *maker, uint32_t output)
{
    const struct instruction *copy = maker->action.instruction;
    uint32_t input = maker->action.reads.at[0], home = maker->home_of[output];
    if (copy->shape->type && home && last_in_chain(maker->flow, home - 1) == input &&
        maker->flow->values.at[input].last_use == copy->position &&
        copy->shape->signature == operand_of(maker->analysis->module, copy, 0)->shape->signature)
        PUSH(maker->flow->pool, maker->action.sharing,
             (snug_sharing){SNUG_SHARING_OVERWRITE, output, input, false, 0});
    return SNUG_OK;
}

static snug_status fill_plain(struct maker *maker)
{
    struct flow *flow = maker->flow;
    const struct instruction *instruction = maker->action.instruction;
    struct arguments all = {0, (uint32_t)maker->given.count};
    bool reads_data =
        all.count && !is_op(instruction, "get-tuple-element") && !is_op(instruction, "copy");
    count_reads(maker, all, false);
    if (reads_data)
        TRY(add_in_place_pairs(maker));
    for (uint32_t node = 0; !is_op(instruction, "parameter") && node < instruction->shape->nodes;
         node++) {
        uint32_t output = flow->sources[instruction->position][node];
        if (!defines(flow, instruction, node))
            continue;
        PUSH(flow->pool, maker->action.writes, output);
        flow->values.at[output].is_read_only = is_op(instruction, "constant");
        if (reads_data && flow->values.at[output].base == output)
            TRY(add_reuses(maker, node));
        if (is_op(instruction, "copy"))
            TRY(add_copy_onto_itself(maker, output));
    }
    count_reads(maker, all, true);
    return SNUG_OK;
}

static void count_arguments(struct maker *maker, const struct synopsis *synopsis,
                            struct arguments range)
{
    for (uint32_t i = 0; i < range.count; i++)
        maker->count[maker->given.at[range.first + i]] += !is_twin(synopsis, i);
}

/* Whether the value is an argument that dies here, and no callee gets it as two parameters. */
static bool may_host(const struct maker *maker, uint32_t id)
{
    const struct instruction *call = maker->action.instruction;
    const struct hlo_value *value = &maker->flow->values.at[id];
    uint32_t most = 0;
    if (value->last_use != call->position || value->is_read_only)
        return false;
    for (size_t i = 0; i < call->callees.count; i++) {
        const struct synopsis *synopsis = &maker->analysis->synopses[call->callees.at[i]];
        struct arguments range = snug_hlo_arguments(maker->analysis->module, call, i);
        uint32_t times = 0;
        for (uint32_t k = 0; k < range.count; k++)
            times += maker->given.at[range.first + k] == id && !is_twin(synopsis, k);
        most = MAX(most, times);
    }
    return most == 1;
}

/* The operand value whose place each node of the result takes, if some callee wants that, or the
 * node must end up there. */
static snug_status choose_hosts(struct maker *maker, uint32_t **hosts)
{
    const struct instruction *call = maker->action.instruction;
    NEW(maker->flow->pool, *hosts, call->shape->nodes);
    memset(*hosts, 0xff, call->shape->nodes * sizeof **hosts);
    for (size_t i = first_giver(call); i < call->callees.count; i++) {
        const uint32_t *base = maker->analysis->synopses[call->callees.at[i]].base;
        const uint32_t *arguments =
            FROM(maker->given.at, snug_hlo_arguments(maker->analysis->module, call, i).first);
        for (uint32_t node = 0; node < call->shape->nodes; node++)
            if ((*hosts)[node] == SNUG_NONE && base[node] != SNUG_NONE &&
                !maker->count[arguments[base[node]]]++)
                (*hosts)[node] = arguments[base[node]];
    }
    for (uint32_t node = 0; !is_op(call, "while") && node < call->shape->nodes; node++) {
        uint32_t output = maker->action.writes.at[node];
        if ((*hosts)[node] != SNUG_NONE || output == SNUG_NONE || !maker->home_of[output])
            continue;
        uint32_t tenant = last_in_chain(maker->flow, maker->home_of[output] - 1);
        if (shape_of(&maker->flow->values.at[tenant])->bytes == call->shape[node].bytes &&
            may_host(maker, tenant) && !maker->count[tenant]++)
            (*hosts)[node] = tenant;
    }
    count_reads(maker, (struct arguments){0, (uint32_t)maker->given.count}, true);
    return SNUG_OK;
}

/* The node of the callee's parameters that holds the host, or SNUG_NONE. */
static uint32_t home_in(const struct maker *maker, struct arguments range, uint32_t wished,
                        uint32_t host)
{
    const uint32_t *arguments = FROM(maker->given.at, range.first);
    if (wished != SNUG_NONE && arguments[wished] == host)
        return wished;
    for (uint32_t i = 0; host != SNUG_NONE && maker->count[host] && i < range.count; i++)
        if (arguments[i] == host)
            return i;
    return SNUG_NONE;
}

/* All branches leave a node of the result in one place, so a later one must find its host there. */
static snug_status follow_earlier_branch(struct maker *maker, const struct synopsis *synopsis,
                                         struct arguments range, uint32_t slot, uint32_t place)
{
    uint32_t host = maker->given.at[slot];
    maker->action.reads.at[slot] = place;
    maker->count[host] -= place != host;
    for (uint32_t i = range.first;
         place == host && maker->count[host] > 1 && i < range.first + range.count; i++)
        if (i != slot && maker->action.reads.at[i] == host && !is_twin(synopsis, i - range.first))
            TRY(read_a_copy(maker, i));
    return SNUG_OK;
}

/* `places` has, for each node of the result, one more than the value that it replaces. */
static snug_status prepare_callee(struct maker *maker, size_t callee, const uint32_t *hosts,
                                  uint32_t *places)
{
    struct hlo_action *action = &maker->action;
    const struct instruction *call = action->instruction;
    const struct synopsis *synopsis = &maker->analysis->synopses[call->callees.at[callee]];
    struct arguments range = snug_hlo_arguments(maker->analysis->module, call, callee);
    uint32_t *homes = action->homes + callee * call->shape->nodes;
    maker->first_copy = (uint32_t)maker->flow->values.count;
    count_arguments(maker, synopsis, range);
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        homes[node] = is_op(call, "while") ? node
                      : action->writes.at[node] == SNUG_NONE
                          ? SNUG_NONE
                          : home_in(maker, range, synopsis->base[node], hosts[node]);
    for (uint32_t node = 0; node < call->shape->nodes; node++) {
        if (homes[node] == SNUG_NONE || action->writes.at[node] == SNUG_NONE)
            continue;
        uint32_t slot = range.first + homes[node];
        TRY(places[node] ? follow_earlier_branch(maker, synopsis, range, slot, places[node] - 1)
                         : secure(maker, slot));
        places[node] = action->reads.at[slot] + 1;
        update_in_place(maker->flow, action->writes.at[node], action->reads.at[slot]);
    }
    for (uint32_t i = 0; i < range.count; i++)
        if (synopsis->destroys[i] &&
            maker->flow->values.at[action->reads.at[range.first + i]].heir == SNUG_NONE)
            TRY(secure_scratch(maker, range.first + i));
    count_reads(maker, range, true);
    return SNUG_OK;
}

static snug_status fill_call(struct maker *maker)
{
    struct flow *flow = maker->flow;
    const struct instruction *call = maker->action.instruction;
    uint32_t *hosts, *places;
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        PUSH(flow->pool, maker->action.writes,
             defines(flow, call, node) ? flow->sources[call->position][node] : SNUG_NONE);
    NEW(flow->pool, maker->action.homes, call->callees.count * call->shape->nodes);
    NEW(flow->pool, places, call->shape->nodes);
    TRY(choose_hosts(maker, &hosts));
    for (size_t i = first_giver(call); i < call->callees.count; i++)
        TRY(prepare_callee(maker, i, hosts, places));
    return SNUG_OK;
}

static snug_status add_instruction(struct maker *maker, const struct instruction *instruction)
{
    const struct module *module = maker->analysis->module;
    struct flow *flow = maker->flow;
    struct hlo_action *action = &maker->action;
    *action = (struct hlo_action){.instruction = instruction};
    if (is_op(instruction, "get-tuple-element")) {
        maker->given.count = 0;
        PUSH(flow->pool, maker->given,
             flow->sources[operand_of(module, instruction, 0)->position][0]);
    } else {
        TRY(snug_hlo_operand_values(module, flow, instruction, &maker->given));
    }
    maker->given.count = snug_hlo_nodes_read(instruction, maker->given.count);
    for (size_t i = 0; i < maker->given.count; i++) {
        PUSH(flow->pool, action->reads, maker->given.at[i]);
        maker->copy_of[maker->given.at[i]] = 0;
    }
    for (size_t i = 0; i < instruction->operands.count + instruction->control.count; i++) {
        uint32_t earlier = i < instruction->operands.count
                               ? instruction->operands.at[i]
                               : instruction->control.at[i - instruction->operands.count];
        PUSH(flow->pool, action->after, flow->action_at[instruction_at(module, earlier)->position]);
    }
    TRY(runs_computations(instruction) ? fill_call(maker) : fill_plain(maker));
    flow->action_at[instruction->position] = (uint32_t)flow->actions.count;
    return add_action(flow, action);
}

snug_status snug_hlo_list_actions(struct analysis *analysis, struct flow *flow,
                                  struct demands demands)
{
    struct ids instructions = flow->computation->instructions;
    struct maker maker = {.analysis = analysis, .flow = flow};
    NEW(flow->pool, flow->action_at, instructions.count);
    NEW(flow->pool, maker.count, flow->values.count);
    NEW(flow->pool, maker.copy_of, flow->values.count);
    RESERVE(flow->pool, flow->actions, instructions.count);
    NEW(flow->pool, maker.home_of, flow->values.count);
    for (uint32_t i = 0; demands.is_read_only && i < flow->parameter_nodes; i++)
        flow->values.at[i].is_read_only = demands.is_read_only[i];
    if (demands.homes)
        TRY(snug_hlo_find_homes(analysis, flow, demands.homes, maker.home_of));
    for (size_t i = 0; i < instructions.count; i++)
        TRY(add_instruction(&maker, instruction_at(analysis->module, instructions.at[i])));
    return SNUG_OK;
}
