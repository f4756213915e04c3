/* Finds which values each instruction defines and which it forwards, and when each is last used. */
#include "base/arith.h"
#include "formats/hlo/flow.h"
#include "formats/hlo/opcodes.h"

snug_status snug_hlo_add_value(struct flow *flow, const struct instruction *instruction,
                               uint32_t node, uint32_t *id)
{
    *id = (uint32_t)flow->values.count;
    PUSH(flow->pool, flow->values,
         (struct hlo_value){.instruction = instruction,
                            .node = node,
                            .writer = SNUG_NONE,
                            .base = *id,
                            .next_in_chain = SNUG_NONE,
                            .last_read = SNUG_NONE});
    return SNUG_OK;
}

struct arguments snug_hlo_arguments(const struct module *module, const struct instruction *call,
                                    size_t callee)
{
    if (!is_op(call, "conditional"))
        return (struct arguments){0, slot_of(module, call, call->operands.count)};
    return (struct arguments){slot_of(module, call, callee + 1),
                              operand_of(module, call, callee + 1)->shape->nodes};
}

snug_status snug_hlo_number_parameter_nodes(struct pool *pool, const struct module *module,
                                            const struct computation *computation,
                                            uint32_t **first_node)
{
    NEW(pool, *first_node, computation->parameters.count + 1);
    for (size_t i = 0; i < computation->parameters.count; i++)
        (*first_node)[i + 1] =
            (*first_node)[i] + instruction_at(module, computation->parameters.at[i])->shape->nodes;
    return SNUG_OK;
}

static const uint32_t *values_of_operand(const struct module *module, const struct flow *flow,
                                         const struct instruction *instruction, size_t operand)
{
    return flow->node_values[operand_of(module, instruction, operand)->position];
}

snug_status snug_hlo_operand_values(const struct module *module, const struct flow *flow,
                                    const struct instruction *instruction, id_vec *values)
{
    values->count = 0;
    RESERVE(flow->pool, *values, 1);
    for (size_t i = 0; i < instruction->operands.count; i++)
        for (uint32_t node = 0; node < operand_of(module, instruction, i)->shape->nodes; node++)
            PUSH(flow->pool, *values, values_of_operand(module, flow, instruction, i)[node]);
    /* This start has no room in its result to hold its operands, so its done reads them. */
    const struct instruction *start =
        is_op(instruction, "all-reduce-done") ? operand_of(module, instruction, 0) : NULL;
    for (size_t i = 0; start && snug_hlo_is_nvshmem_start(start) && i < start->operands.count; i++)
        PUSH(flow->pool, *values, values_of_operand(module, flow, start, i)[0]);
    return SNUG_OK;
}

/* A node is forwarded if every callee returns the same operand untouched. */
static void forward_through_call(const struct analysis *analysis, const struct instruction *call,
                                 const uint32_t *operands, uint32_t *node_values)
{
    for (size_t i = 0; i < call->callees.count; i++) {
        const struct callee_summary *summary = &analysis->summaries[call->callees.at[i]];
        const uint32_t *arguments = operands + snug_hlo_arguments(analysis->module, call, i).first;
        for (uint32_t node = 0; node < call->shape->nodes; node++) {
            uint32_t value =
                summary->is_unchanged[node] ? arguments[summary->base[node]] : SNUG_NONE;
            node_values[node] = i == 0 || node_values[node] == value ? value : SNUG_NONE;
        }
    }
}

/* Whether a node of the state is the same in every iteration: the body returns it untouched, or
 * only permutes it with equal values. The permutation is followed until it closes a cycle. */
static bool is_invariant(const struct callee_summary *body, const uint32_t *operands, uint32_t node)
{
    enum {
        LONGEST_CYCLE = 8
    };
    uint32_t at = node, mark = SNUG_NONE;
    for (int hop = 0; hop < 2 * LONGEST_CYCLE; hop++) {
        if (!body->is_unchanged[at] || body->destroys[at] || operands[at] != operands[node])
            return false;
        mark = hop == LONGEST_CYCLE ? at : mark;
        at = body->base[at];
        if (at == mark)
            return true;
    }
    return false;
}

static void forward_through_loop(const struct analysis *analysis, const struct instruction *loop,
                                 const uint32_t *operands, uint32_t *node_values)
{
    for (uint32_t node = 0; node < loop->shape->nodes; node++)
        if (is_invariant(&analysis->summaries[loop->callees.at[1]], operands, node))
            node_values[node] = operands[node];
}

/* Forwards the values of a subtree, if both nodes exist and have the same sizes. */
static void forward(const struct shape *shape, uint32_t *node_values, uint32_t to,
                    const struct shape *from_shape, const uint32_t *from_values, uint32_t from)
{
    if (to != SNUG_NONE && from != SNUG_NONE &&
        snug_hlo_same_buffers(shape + to, from_shape + from))
        memcpy(node_values + to, from_values + from, shape[to].nodes * sizeof *node_values);
}

/* An asynchronous start holds its operands in its result, so that they live until it is done.
 * Returns the node that holds this operand, or SNUG_NONE. */
static uint32_t held_node(const struct module *module, const struct instruction *start,
                          size_t operand)
{
    const struct shape *shape = start->shape;
    uint32_t held = element_node(shape, is_op(start, "copy-start"));
    if (held == SNUG_NONE || is_op(start, "all-reduce-start") || (operand && is_op(start, "send")))
        return SNUG_NONE;
    if (snug_hlo_same_buffers(shape + held, operand_of(module, start, 0)->shape))
        return operand ? SNUG_NONE : held;
    uint32_t inner = element_node(shape + held, operand);
    return inner != SNUG_NONE && snug_hlo_same_buffers(shape + held + inner,
                                                       operand_of(module, start, operand)->shape)
               ? held + inner
               : SNUG_NONE;
}

static void forward_into_start(const struct module *module, const struct flow *flow,
                               const struct instruction *start, uint32_t *node_values)
{
    for (size_t i = 0; i < start->operands.count; i++)
        forward(start->shape, node_values, held_node(module, start, i),
                operand_of(module, start, i)->shape, values_of_operand(module, flow, start, i), 0);
}

static void forward_nodes(const struct analysis *analysis, const struct flow *flow,
                          const struct instruction *instruction, const id_vec *operands,
                          uint32_t *node_values)
{
    const struct module *module = analysis->module;
    const struct shape *shape = instruction->shape;
    unsigned traits = snug_hlo_traits(instruction->opcode);
    if (is_op(instruction, "while"))
        forward_through_loop(analysis, instruction, operands->at, node_values);
    else if (runs_computations(instruction))
        forward_through_call(analysis, instruction, operands->at, node_values);
    else if (is_op(instruction, "tuple"))
        memcpy(node_values + 1, operands->at, operands->count * sizeof *node_values);
    else if (is_op(instruction, "copy") || traits & FORWARDS)
        for (uint32_t node = is_op(instruction, "copy"); node < shape->nodes; node++)
            node_values[node] = operands->at[node];
    else if (traits & STARTS || is_op(instruction, "send"))
        forward_into_start(module, flow, instruction, node_values);
    else if (traits & FINISHES && instruction->operands.count && !is_op(instruction, "send-done")) {
        const struct shape *started = operand_of(module, instruction, 0)->shape;
        bool receives = is_op(instruction, "recv-done");
        forward(shape, node_values, receives ? element_node(shape, 0) : 0, started, operands->at,
                element_node(started, !receives && !is_op(instruction, "copy-done")));
    }
}

size_t snug_hlo_nodes_read(const struct instruction *instruction, size_t all)
{
    unsigned traits = snug_hlo_traits(instruction->opcode);
    /* An operand written as %p#0 has no place in the schedule, so it does not keep p's table of
     * pointers alive. */
    if (instruction->is_shorthand || is_op(instruction, "tuple") ||
        (traits & FORWARDS && !(traits & EFFECTS)))
        return 0;
    return is_op(instruction, "get-tuple-element") || is_op(instruction, "copy") ? 1 : all;
}

/* An operand that a start updates in place lives on as the new value, and is not held beside it. */
static snug_status hold_updated_operands(struct analysis *analysis, const struct flow *flow,
                                         const struct instruction *start, uint32_t *node_values)
{
    analysis->pairs.count = 0;
    TRY(snug_hlo_in_place_pairs(analysis->pool, &analysis->uses, start, &analysis->pairs,
                                analysis->err));
    for (size_t i = 0; i < analysis->pairs.count; i++) {
        struct alias pair = analysis->pairs.at[i];
        const struct shape *updated =
            operand_of(analysis->module, start, pair.operand)->shape + pair.input;
        const uint32_t *old =
            values_of_operand(analysis->module, flow, start, pair.operand) + pair.input;
        uint32_t held = held_node(analysis->module, start, pair.operand);
        if (held == SNUG_NONE || !snug_hlo_same_buffers(start->shape + pair.output, updated))
            continue;
        for (uint32_t node = 0; node < updated->nodes; node++)
            if (node_values[held + pair.input + node] == old[node])
                node_values[held + pair.input + node] = node_values[pair.output + node];
    }
    return SNUG_OK;
}

static snug_status trace_instruction(struct analysis *analysis, struct flow *flow,
                                     const struct instruction *instruction, id_vec *operands)
{
    const struct module *module = analysis->module;
    if (is_op(instruction, "get-tuple-element")) {
        const struct instruction *tuple = operand_of(module, instruction, 0);
        flow->node_values[instruction->position] =
            flow->node_values[tuple->position] + element_node(tuple->shape, instruction->number);
        if (!instruction->is_shorthand)
            flow->values.at[flow->node_values[tuple->position][0]].last_use = instruction->position;
        return SNUG_OK;
    }
    uint32_t *node_values = flow->node_values[instruction->position] =
        snug_alloc_small(flow->pool, instruction->shape->nodes * sizeof *node_values);
    NEED(node_values);
    memset(node_values, 0xff, instruction->shape->nodes * sizeof *node_values);
    TRY(snug_hlo_operand_values(module, flow, instruction, operands));
    forward_nodes(analysis, flow, instruction, operands, node_values);
    for (size_t i = 0; i < snug_hlo_nodes_read(instruction, operands->count); i++)
        flow->values.at[operands->at[i]].last_use = instruction->position;
    for (uint32_t node = 0; node < instruction->shape->nodes; node++)
        if (node_values[node] == SNUG_NONE)
            TRY(snug_hlo_add_value(flow, instruction, node, &node_values[node]));
    return snug_hlo_traits(instruction->opcode) & STARTS
               ? hold_updated_operands(analysis, flow, instruction, node_values)
               : SNUG_OK;
}

static void merge_duplicates(const struct analysis *analysis, struct flow *flow)
{
    const uint32_t *same_as =
        analysis->summaries[flow->computation - analysis->module->computations.at].same_as;
    for (uint32_t id = 0; same_as && id < flow->parameter_nodes; id++)
        flow->node_values[flow->values.at[id].instruction->position][flow->values.at[id].node] =
            same_as[id];
}

snug_status snug_hlo_trace_values(struct analysis *analysis, struct flow *flow)
{
    const struct computation *computation = flow->computation;
    const struct instruction *root = instruction_at(analysis->module, computation->root);
    id_vec operands = {0};
    NEW(flow->pool, flow->node_values, computation->instructions.count);
    RESERVE(flow->pool, flow->values, computation->instructions.count);
    for (size_t i = 0; i < computation->parameters.count; i++)
        TRY(trace_instruction(analysis, flow,
                              instruction_at(analysis->module, computation->parameters.at[i]),
                              &operands));
    flow->parameter_nodes = (uint32_t)flow->values.count;
    merge_duplicates(analysis, flow);
    for (size_t i = 0; i < computation->instructions.count; i++)
        if (!flow->node_values[i])
            TRY(trace_instruction(analysis, flow,
                                  instruction_at(analysis->module, computation->instructions.at[i]),
                                  &operands));
    for (uint32_t node = 0; node < root->shape->nodes; node++) {
        PUSH(flow->pool, flow->results, flow->node_values[root->position][node]);
        flow->values.at[flow->results.at[node]].last_use = LIVE_OUT;
    }
    return SNUG_OK;
}
