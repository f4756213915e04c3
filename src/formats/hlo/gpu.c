#include "formats/hlo/gpu.h"

#include "formats/hlo/opcodes.h"

bool snug_hlo_is_for_gpu(const struct module *module)
{
    struct slice marks = snug_hlo_attribute(module->header, "frontend_attributes");
    if (snug_hlo_attribute(marks, "fingerprint_before_lhs").begin)
        return true;
    for (uint32_t id = 0; id < module->instructions.count; id++)
        if (snug_hlo_config_mentions(instruction_at(module, id), "operation_queue_id"))
            return true;
    return false;
}

/* A walk over the direct and indirect users of a fusion's parameter. */
struct gpu_walk {
    const struct uses *uses;
    struct position output; /* Traced back through tuples and bitcasts. */
    uint32_t reduction;     /* The first reduce that was met, or SNUG_NONE. */
    bool may_reduce, finds_output;
    size_t outputs_found;
};

static bool keeps_addresses(const struct instruction *user, const struct shape *read)
{
    bool is_same_count = snug_hlo_element_count(user->shape) == snug_hlo_element_count(read);
    if (is_op(user, "bitcast"))
        return is_same_count;
    return snug_hlo_traits(user->opcode) & ELEMENTWISE && is_same_count &&
           user->shape->order == read->order;
}

/* The operand may be sorted in place, if it comes once and its own result is the output. */
static bool sorts_into_output(const struct gpu_walk *walk, uint32_t id, uint32_t read)
{
    const struct instruction *sort = instruction_at(walk->uses->module, id);
    for (uint32_t i = 0; i < sort->operands.count; i++)
        if ((sort->operands.at[i] == read) != (walk->output.node == i + !sort->shape->type))
            return false;
    return id == walk->output.instruction;
}

/* Whether the user is safe. `goes_on` tells if its own users must be looked at. */
static bool visit(struct gpu_walk *walk, uint32_t id, uint32_t read, bool *goes_on)
{
    const struct module *module = walk->uses->module;
    const struct instruction *user = instruction_at(module, id);
    *goes_on = false;
    walk->finds_output |= id == walk->output.instruction;
    if (is_op(user, "tuple")) {
        walk->outputs_found++;
        return !walk->uses->users[id].count;
    }
    if (is_op(user, "sort"))
        return sorts_into_output(walk, id, read);
    /* A reduction's kernel reduces an element before it writes the other outputs. */
    if (is_op(user, "reduce")) {
        walk->reduction = walk->reduction == SNUG_NONE ? id : walk->reduction;
        return walk->may_reduce && walk->reduction == id && id != walk->output.instruction;
    }
    return *goes_on = keeps_addresses(user, instruction_at(module, read)->shape);
}

/* A transposing fusion may write its outputs in different orders. */
static bool transposes(const struct module *module, const struct computation *fused)
{
    bool any = false;
    for (size_t i = 0; i < fused->instructions.count; i++) {
        const struct instruction *instruction = instruction_at(module, fused->instructions.at[i]);
        if (is_op(instruction, "reduce"))
            return false;
        any |= is_op(instruction, "transpose") || is_op(instruction, "copy");
    }
    return any;
}

bool snug_hlo_gpu_fusion_may_reuse(const struct uses *uses, const struct instruction *fusion,
                                   uint32_t output, size_t operand)
{
    const struct module *module = uses->module;
    const struct computation *fused = &module->computations.at[fusion->callees.at[0]];
    const struct shape *ours = fusion->shape + output,
                       *theirs = operand_of(module, fusion, operand)->shape;
    if (ours->bytes != theirs->bytes || ours->memory_space != theirs->memory_space ||
        snug_hlo_element_count(ours) != snug_hlo_element_count(theirs))
        return false;
    bool is_loop = spells(snug_hlo_attribute(fusion->attributes, "kind"), "kLoop");
    struct gpu_walk walk = {
        .uses = uses,
        .output = snug_hlo_trace_back(module, (struct position){fused->root, output}),
        .reduction = SNUG_NONE,
        .may_reduce = spells(snug_hlo_attribute(fusion->attributes, "kind"), "kInput")};
    size_t count = 0;
    bool is_safe = true, goes_on;
    uses->reached[count++] = fused->parameters.at[operand];
    for (size_t next = 0; next < count && is_safe; next++) {
        struct ids users = uses->users[uses->reached[next]];
        for (size_t i = 0; i < users.count && is_safe; i++) {
            is_safe = visit(&walk, users.at[i], uses->reached[next], &goes_on);
            if (goes_on && !uses->is_reached[users.at[i]]) {
                uses->is_reached[users.at[i]] = true;
                uses->reached[count++] = users.at[i];
            }
        }
    }
    while (count)
        uses->is_reached[uses->reached[--count]] = false;
    return is_safe && walk.finds_output &&
           (walk.outputs_found <= 1 || is_loop || !transposes(module, fused));
}
