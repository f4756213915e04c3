/* Turns each instruction into an action. A value that is updated in place is copied first, unless
 * it is writable and has no later use. Its other readers must run before the update, so ordering
 * edges are added for them. aliasing.h has an example. */
#include "base/arith.h"
#include "formats/hlo/flow.h"

struct action_builder {
    struct analysis *analysis;
    struct flow *flow;
    struct hlo_action action;
    id_vec originals; /* The values that the instruction reads, before copies replace any. */
    /* These three have an entry for each value, except added copies. */
    uint32_t *count;          /* How often the instruction, or its current callee, reads it. */
    uint32_t *copy_of;        /* 1 + a copy of it that an earlier branch overwrites, or 0. */
    uint32_t *destination_of; /* 1 + the parameter node whose buffer it must take, or 0. */
    uint32_t first_copy;      /* The values from this one on are copies for the current callee. */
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

snug_status snug_hlo_add_copy(struct flow *flow, const struct instruction *user, uint32_t *value)
{
    struct hlo_action copy = {.instruction = user, .is_copy = true};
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

static void count_reads(struct action_builder *builder, struct arguments range, bool forget)
{
    for (uint32_t i = range.first; i < range.first + range.count; i++)
        builder->count[builder->originals.at[i]] =
            forget ? 0 : builder->count[builder->originals.at[i]] + 1;
}

static snug_status read_a_copy(struct action_builder *builder, uint32_t slot)
{
    builder->count[builder->originals.at[slot]]--;
    return snug_hlo_add_copy(builder->flow, builder->action.instruction,
                             &builder->action.reads.at[slot]);
}

static bool must_be_copied(const struct action_builder *builder, uint32_t slot)
{
    uint32_t id = builder->originals.at[slot];
    const struct hlo_value *value = &builder->flow->values.at[id];
    return builder->action.reads.at[slot] == id &&
           (builder->count[id] > 1 || value->is_read_only ||
            value->last_use > builder->action.instruction->position);
}

/* Lets the action overwrite what it reads at `slot`, by copying that first if need be. */
static snug_status prepare_overwrite(struct action_builder *builder, uint32_t slot)
{
    if (must_be_copied(builder, slot))
        TRY(read_a_copy(builder, slot));
    return snug_hlo_wait_for_readers(builder->flow, &builder->action, SNUG_NONE,
                                     builder->action.reads.at[slot]);
}

/* The same, for an argument that a callee overwrites but does not return. Only one branch runs, so
 * all branches can share one copy. */
static snug_status prepare_scratch_overwrite(struct action_builder *builder, uint32_t slot)
{
    uint32_t id = builder->originals.at[slot], *read = &builder->action.reads.at[slot];
    bool needs_copy = must_be_copied(builder, slot);
    if (needs_copy && builder->count[id] == 1 && builder->copy_of[id] &&
        builder->copy_of[id] <= builder->first_copy) {
        *read = builder->copy_of[id] - 1;
        builder->count[id]--;
        return SNUG_OK;
    }
    TRY(prepare_overwrite(builder, slot));
    if (needs_copy)
        builder->copy_of[id] = *read + 1;
    return SNUG_OK;
}

static void update_in_place(struct flow *flow, uint32_t output, uint32_t input)
{
    flow->values.at[input].next_in_chain = output;
    flow->values.at[output].base = flow->values.at[input].base;
}

static snug_status add_in_place_pairs(struct action_builder *builder)
{
    struct analysis *analysis = builder->analysis;
    struct flow *flow = builder->flow;
    struct hlo_action *action = &builder->action;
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
            uint32_t output = flow->node_values[instruction->position][pair.output + node];
            uint32_t slot =
                slot_of(analysis->module, instruction, pair.operand) + pair.input + node;
            if (!defines(flow, instruction, pair.output + node) ||
                flow->values.at[output].base != output ||
                flow->values.at[action->reads.at[slot]].next_in_chain != SNUG_NONE)
                continue;
            TRY(prepare_overwrite(builder, slot));
            update_in_place(flow, output, action->reads.at[slot]);
            PUSH(flow->pool, action->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, output, action->reads.at[slot], true, 0});
        }
    }
    return SNUG_OK;
}

/* Lists the operands whose buffers the output may reuse. A value that is passed several times must
 * be reusable at each. */
static snug_status add_reuses(struct action_builder *builder, uint32_t node)
{
    enum {
        MAX_REUSES = 8
    };
    const struct module *module = builder->analysis->module;
    struct hlo_action *action = &builder->action;
    const struct instruction *instruction = action->instruction;
    uint32_t output = builder->flow->node_values[instruction->position][node], values[MAX_REUSES],
             times[MAX_REUSES];
    size_t found = 0;
    for (uint32_t i = 0, slot = 0; i < instruction->operands.count;
         slot += operand_of(module, instruction, i++)->shape->nodes) {
        size_t at = 0;
        if (!snug_hlo_may_reuse(&builder->analysis->uses, instruction, node, i))
            continue;
        while (at < found && values[at] != action->reads.at[slot])
            at++;
        if (at == found && found < MAX_REUSES) {
            values[found] = action->reads.at[slot];
            times[found++] = 0;
        }
        if (at < found && ++times[at] == builder->count[builder->originals.at[slot]] &&
            builder->flow->values.at[values[at]].next_in_chain == SNUG_NONE)
            PUSH(builder->flow->pool, action->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, output, values[at], false, 0});
    }
    return SNUG_OK;
}

/* XLA lets a copy share its operand's buffer only if that buffer is its destination. The copy then
 * does nothing. */
static snug_status add_copy_onto_itself(struct action_builder *builder, uint32_t output)
{
    const struct instruction *copy = builder->action.instruction;
    uint32_t input = builder->action.reads.at[0], destination = builder->destination_of[output];
    if (copy->shape->type && destination &&
        last_in_chain(builder->flow, destination - 1) == input &&
        builder->flow->values.at[input].last_use == copy->position &&
        copy->shape->signature == operand_of(builder->analysis->module, copy, 0)->shape->signature)
        PUSH(builder->flow->pool, builder->action.sharing,
             (snug_sharing){SNUG_SHARING_OVERWRITE, output, input, false, 0});
    return SNUG_OK;
}

static snug_status fill_plain(struct action_builder *builder)
{
    struct flow *flow = builder->flow;
    const struct instruction *instruction = builder->action.instruction;
    struct arguments all = {0, (uint32_t)builder->originals.count};
    bool reads_data =
        all.count && !is_op(instruction, "get-tuple-element") && !is_op(instruction, "copy");
    count_reads(builder, all, false);
    if (reads_data)
        TRY(add_in_place_pairs(builder));
    for (uint32_t node = 0; !is_op(instruction, "parameter") && node < instruction->shape->nodes;
         node++) {
        uint32_t output = flow->node_values[instruction->position][node];
        if (!defines(flow, instruction, node))
            continue;
        PUSH(flow->pool, builder->action.writes, output);
        flow->values.at[output].is_read_only = is_op(instruction, "constant");
        if (reads_data && flow->values.at[output].base == output)
            TRY(add_reuses(builder, node));
        if (is_op(instruction, "copy"))
            TRY(add_copy_onto_itself(builder, output));
    }
    count_reads(builder, all, true);
    return SNUG_OK;
}

static void count_arguments(struct action_builder *builder, const struct callee_summary *summary,
                            struct arguments range)
{
    for (uint32_t i = 0; i < range.count; i++)
        builder->count[builder->originals.at[range.first + i]] += !is_duplicate(summary, i);
}

/* Whether the value is an argument that dies here, and no callee gets it as two parameters. */
static bool may_donate(const struct action_builder *builder, uint32_t id)
{
    const struct instruction *call = builder->action.instruction;
    const struct hlo_value *value = &builder->flow->values.at[id];
    uint32_t most = 0;
    if (value->last_use != call->position || value->is_read_only)
        return false;
    for (size_t i = 0; i < call->callees.count; i++) {
        const struct callee_summary *summary = &builder->analysis->summaries[call->callees.at[i]];
        struct arguments range = snug_hlo_arguments(builder->analysis->module, call, i);
        uint32_t times = 0;
        for (uint32_t k = 0; k < range.count; k++)
            times += builder->originals.at[range.first + k] == id && !is_duplicate(summary, k);
        most = MAX(most, times);
    }
    return most == 1;
}

/* For each node of the result, picks the argument that donates its buffer, or SNUG_NONE. That is
 * one that a callee updates in place, or else the one that occupies the node's destination. */
static snug_status choose_donors(struct action_builder *builder, uint32_t **donors)
{
    const struct instruction *call = builder->action.instruction;
    NEW(builder->flow->pool, *donors, call->shape->nodes);
    memset(*donors, 0xff, call->shape->nodes * sizeof **donors);
    for (size_t i = first_result_callee(call); i < call->callees.count; i++) {
        const uint32_t *base = builder->analysis->summaries[call->callees.at[i]].base;
        const uint32_t *arguments = FROM(
            builder->originals.at, snug_hlo_arguments(builder->analysis->module, call, i).first);
        for (uint32_t node = 0; node < call->shape->nodes; node++)
            if ((*donors)[node] == SNUG_NONE && base[node] != SNUG_NONE &&
                !builder->count[arguments[base[node]]]++)
                (*donors)[node] = arguments[base[node]];
    }
    for (uint32_t node = 0; !is_op(call, "while") && node < call->shape->nodes; node++) {
        uint32_t output = builder->action.writes.at[node];
        if ((*donors)[node] != SNUG_NONE || output == SNUG_NONE || !builder->destination_of[output])
            continue;
        uint32_t occupant = last_in_chain(builder->flow, builder->destination_of[output] - 1);
        if (shape_of(&builder->flow->values.at[occupant])->bytes == call->shape[node].bytes &&
            may_donate(builder, occupant) && !builder->count[occupant]++)
            (*donors)[node] = occupant;
    }
    count_reads(builder, (struct arguments){0, (uint32_t)builder->originals.count}, true);
    return SNUG_OK;
}

/* The callee's parameter node that receives the donor, or SNUG_NONE. */
static uint32_t parameter_for(const struct action_builder *builder, struct arguments range,
                              uint32_t preferred, uint32_t donor)
{
    const uint32_t *arguments = FROM(builder->originals.at, range.first);
    if (preferred != SNUG_NONE && arguments[preferred] == donor)
        return preferred;
    for (uint32_t i = 0; donor != SNUG_NONE && builder->count[donor] && i < range.count; i++)
        if (arguments[i] == donor)
            return i;
    return SNUG_NONE;
}

/* All branches must leave a result in the same buffer, so a later branch reads the value that the
 * first one replaced. Its other reads of that value get copies. */
static snug_status follow_earlier_branch(struct action_builder *builder,
                                         const struct callee_summary *summary,
                                         struct arguments range, uint32_t slot,
                                         uint32_t replaced_value)
{
    uint32_t donor = builder->originals.at[slot];
    builder->action.reads.at[slot] = replaced_value;
    builder->count[donor] -= replaced_value != donor;
    for (uint32_t i = range.first;
         replaced_value == donor && builder->count[donor] > 1 && i < range.first + range.count; i++)
        if (i != slot && builder->action.reads.at[i] == donor &&
            !is_duplicate(summary, i - range.first))
            TRY(read_a_copy(builder, i));
    return SNUG_OK;
}

/* `replaced` has, for each node of the result, 1 + the value that it replaces, or 0. */
static snug_status prepare_callee(struct action_builder *builder, size_t callee,
                                  const uint32_t *donors, uint32_t *replaced)
{
    struct hlo_action *action = &builder->action;
    const struct instruction *call = action->instruction;
    const struct callee_summary *summary = &builder->analysis->summaries[call->callees.at[callee]];
    struct arguments range = snug_hlo_arguments(builder->analysis->module, call, callee);
    uint32_t *destinations = action->destinations + callee * call->shape->nodes;
    builder->first_copy = (uint32_t)builder->flow->values.count;
    count_arguments(builder, summary, range);
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        destinations[node] = is_op(call, "while") ? node
                             : action->writes.at[node] == SNUG_NONE
                                 ? SNUG_NONE
                                 : parameter_for(builder, range, summary->base[node], donors[node]);
    for (uint32_t node = 0; node < call->shape->nodes; node++) {
        if (destinations[node] == SNUG_NONE || action->writes.at[node] == SNUG_NONE)
            continue;
        uint32_t slot = range.first + destinations[node];
        TRY(replaced[node]
                ? follow_earlier_branch(builder, summary, range, slot, replaced[node] - 1)
                : prepare_overwrite(builder, slot));
        replaced[node] = action->reads.at[slot] + 1;
        update_in_place(builder->flow, action->writes.at[node], action->reads.at[slot]);
    }
    for (uint32_t i = 0; i < range.count; i++)
        if (summary->destroys[i] &&
            builder->flow->values.at[action->reads.at[range.first + i]].next_in_chain == SNUG_NONE)
            TRY(prepare_scratch_overwrite(builder, range.first + i));
    count_reads(builder, range, true);
    return SNUG_OK;
}

static snug_status fill_call(struct action_builder *builder)
{
    struct flow *flow = builder->flow;
    const struct instruction *call = builder->action.instruction;
    uint32_t *donors, *replaced;
    for (uint32_t node = 0; node < call->shape->nodes; node++)
        PUSH(flow->pool, builder->action.writes,
             defines(flow, call, node) ? flow->node_values[call->position][node] : SNUG_NONE);
    NEW(flow->pool, builder->action.destinations, call->callees.count * call->shape->nodes);
    NEW(flow->pool, replaced, call->shape->nodes);
    TRY(choose_donors(builder, &donors));
    for (size_t i = first_result_callee(call); i < call->callees.count; i++)
        TRY(prepare_callee(builder, i, donors, replaced));
    return SNUG_OK;
}

static snug_status add_instruction(struct action_builder *builder,
                                   const struct instruction *instruction)
{
    const struct module *module = builder->analysis->module;
    struct flow *flow = builder->flow;
    struct hlo_action *action = &builder->action;
    *action = (struct hlo_action){.instruction = instruction};
    if (is_op(instruction, "get-tuple-element")) {
        builder->originals.count = 0;
        PUSH(flow->pool, builder->originals,
             flow->node_values[operand_of(module, instruction, 0)->position][0]);
    } else {
        TRY(snug_hlo_operand_values(module, flow, instruction, &builder->originals));
    }
    builder->originals.count = snug_hlo_nodes_read(instruction, builder->originals.count);
    for (size_t i = 0; i < builder->originals.count; i++) {
        PUSH(flow->pool, action->reads, builder->originals.at[i]);
        builder->copy_of[builder->originals.at[i]] = 0;
    }
    for (size_t i = 0; i < instruction->operands.count + instruction->control.count; i++) {
        uint32_t earlier = i < instruction->operands.count
                               ? instruction->operands.at[i]
                               : instruction->control.at[i - instruction->operands.count];
        PUSH(flow->pool, action->after, flow->action_at[instruction_at(module, earlier)->position]);
    }
    TRY(runs_computations(instruction) ? fill_call(builder) : fill_plain(builder));
    flow->action_at[instruction->position] = (uint32_t)flow->actions.count;
    return add_action(flow, action);
}

snug_status snug_hlo_list_actions(struct analysis *analysis, struct flow *flow,
                                  struct call_constraints constraints)
{
    struct ids instructions = flow->computation->instructions;
    struct action_builder builder = {.analysis = analysis, .flow = flow};
    NEW(flow->pool, flow->action_at, instructions.count);
    NEW(flow->pool, builder.count, flow->values.count);
    NEW(flow->pool, builder.copy_of, flow->values.count);
    RESERVE(flow->pool, flow->actions, instructions.count);
    NEW(flow->pool, builder.destination_of, flow->values.count);
    for (uint32_t i = 0; constraints.is_read_only && i < flow->parameter_nodes; i++)
        flow->values.at[i].is_read_only = constraints.is_read_only[i];
    if (constraints.destinations)
        TRY(snug_hlo_find_destinations(analysis, flow, constraints.destinations,
                                       builder.destination_of));
    for (size_t i = 0; i < instructions.count; i++)
        TRY(add_instruction(&builder, instruction_at(analysis->module, instructions.at[i])));
    return SNUG_OK;
}
