/* Refuses instructions whose shapes do not match what flows into them, so that later stages can
 * follow any node of a result back to its operand. */
#include "base/arith.h"
#include "formats/hlo/dimensions.h"
#include "formats/hlo/flow.h"
#include "formats/hlo/opcodes.h"

static bool same_tree(const struct shape *a, const struct shape *b)
{
    for (uint32_t i = 0; i < a->nodes; i++)
        if (a[i].nodes != b[i].nodes || !a[i].type != !b[i].type)
            return false;
    return true;
}

static bool are_interchangeable(const struct shape *a, const struct shape *b)
{
    return snug_hlo_compatible(a, b) && snug_hlo_same_buffers(a, b);
}

/* These return what is wrong, or NULL. `result` is NULL for a loop's condition. */
static const char *call_mismatch(const struct module *module, const struct instruction *call,
                                 size_t callee, struct ids arguments, const struct shape *result)
{
    const struct computation *computation = &module->computations.at[call->callees.at[callee]];
    bool (*match)(const struct shape *, const struct shape *) =
        is_op(call, "fusion") ? snug_hlo_compatible : are_interchangeable;
    if (computation->parameters.count != arguments.count)
        return "its computation takes another number of parameters";
    for (size_t i = 0; i < arguments.count; i++)
        if (!match(instruction_at(module, arguments.at[i])->shape,
                   instruction_at(module, computation->parameters.at[i])->shape))
            return "an operand has another shape than its computation's parameter";
    return !result || match(result, instruction_at(module, computation->root)->shape)
               ? NULL
               : "its computation gives another shape";
}

static const char *control_mismatch(const struct module *module, const struct instruction *call)
{
    bool is_loop = is_op(call, "while"), is_branch = is_op(call, "conditional");
    const char *mismatch = NULL;
    if (is_branch ? !call->callees.count || call->operands.count != call->callees.count + 1
                  : call->callees.count != 1U + is_loop)
        return "it lacks a computation, or an operand for one";
    if (is_loop && (call->operands.count != 1 ||
                    !are_interchangeable(call->shape, operand_of(module, call, 0)->shape)))
        return "it needs one operand of its own shape";
    if (is_branch && !operand_of(module, call, 0)->shape->type)
        return "its first operand is a tuple";
    for (size_t i = 0; i < call->callees.count && !mismatch; i++)
        mismatch =
            call_mismatch(module, call, i,
                          is_branch ? (struct ids){call->operands.at + 1 + i, 1} : call->operands,
                          is_loop && !i ? NULL : call->shape);
    return mismatch;
}

static bool has_element(const struct shape *tuple, uint32_t index, const struct shape *element)
{
    uint32_t node = tuple && element ? element_node(tuple, index) : SNUG_NONE;
    return node != SNUG_NONE && snug_hlo_compatible(tuple + node, element);
}

/* Other starts are not checked, as they may bind their operands and result later. */
static const char *asynchronous_mismatch(const struct instruction *instruction,
                                         const struct shape *first)
{
    const struct shape *shape = instruction->shape;
    bool ends_copy = is_op(instruction, "copy-done");
    if (is_op(instruction, "copy-start"))
        return has_element(shape, 0, first) && has_element(shape, 1, first)
                   ? NULL
                   : "its first two elements must have its operand's shape";
    if (ends_copy || is_op(instruction, "all-gather-done") ||
        is_op(instruction, "collective-permute-done"))
        return has_element(first, !ends_copy, shape) ? NULL : "its start gives another shape";
    return NULL;
}

static const char *mismatch_of(const struct module *module, const struct instruction *instruction)
{
    const struct shape *shape = instruction->shape,
                       *first = instruction->operands.count
                                    ? operand_of(module, instruction, 0)->shape
                                    : NULL;
    if (runs_computations(instruction) || is_op(instruction, "fusion"))
        return control_mismatch(module, instruction);
    if (is_op(instruction, "get-tuple-element")) {
        uint32_t node = first ? element_node(first, instruction->number) : SNUG_NONE;
        return node == SNUG_NONE                          ? "its operand has no such element"
               : snug_hlo_compatible(shape, first + node) ? NULL
                                                          : "the element has another shape";
    }
    if (is_op(instruction, "tuple")) {
        if (shape->type || shape->rank != instruction->operands.count)
            return "its shape has another number of elements";
        for (uint32_t i = 0, node = 1; i < shape->rank; node += shape[node].nodes, i++)
            if (!snug_hlo_compatible(shape + node, operand_of(module, instruction, i)->shape))
                return "an operand has another shape than its element";
    }
    if (is_op(instruction, "bitcast"))
        return first && same_tree(shape, first) ? NULL : "it needs an operand of its own kind";
    if (snug_hlo_traits(instruction->opcode) & FORWARDS || is_op(instruction, "copy"))
        return first && snug_hlo_compatible(shape, first) ? NULL
                                                          : "it needs an operand of its own shape";
    return asynchronous_mismatch(instruction, first);
}

static uint64_t bits_without_padding(const struct shape *array)
{
    return saturating_mul(snug_hlo_element_count(array), (uint64_t)snug_hlo_bits_of(array->type));
}

/* Inside a fusion there are no buffers, so padding does not count. */
static snug_status verify_bitcast(const struct shape *to, const struct shape *from, bool is_fused,
                                  snug_error *err)
{
    for (uint32_t i = 0; i < to->nodes; i++) {
        if (to[i].bytes == from[i].bytes ||
            (to[i].type && (is_fused || to[i].bytes < from[i].bytes) &&
             bits_without_padding(to + i) == bits_without_padding(from + i)))
            continue;
        return BAD_INPUT(err, "it has %" PRIu64 " bytes, and its operand %" PRIu64, to[i].bytes,
                         from[i].bytes);
    }
    return SNUG_OK;
}

static snug_status verify(const struct module *module, const struct instruction *instruction,
                          bool is_fused, snug_error *err)
{
    const char *mismatch = mismatch_of(module, instruction);
    if (mismatch)
        return BAD_INPUT(err, "%s", mismatch);
    return is_op(instruction, "bitcast")
               ? verify_bitcast(instruction->shape, operand_of(module, instruction, 0)->shape,
                                is_fused, err)
               : snug_hlo_verify_result(module, instruction, err);
}

bool snug_hlo_is_valid(const struct module *module, const struct instruction *instruction)
{
    return !mismatch_of(module, instruction);
}

snug_status snug_hlo_validate(struct pool *scratch, const struct module *module, snug_error *err)
{
    bool *is_fused; /* For each computation. */
    snug_error why = {0};
    NEW(scratch, is_fused, module->computations.count);
    for (uint32_t id = 0; id < module->instructions.count; id++) {
        const struct instruction *instruction = instruction_at(module, id);
        if (instruction->callees.count && !runs_computations(instruction))
            is_fused[instruction->callees.at[0]] = true;
    }
    for (size_t c = 0; c < module->computations.count; c++) {
        struct ids ids = module->computations.at[c].instructions;
        for (size_t i = 0; i < ids.count; i++) {
            const struct instruction *instruction = instruction_at(module, ids.at[i]);
            if (verify(module, instruction, is_fused[c], &why) != SNUG_OK)
                return BAD_TEXT(&module->text, instruction->place, err, "%s '%s': %s",
                                instruction->opcode, instruction->name, why.message);
        }
    }
    return SNUG_OK;
}
