#include "formats/hlo/aliasing.h"

#include "formats/hlo/gpu.h"
#include "formats/hlo/opcodes.h"
#include "formats/hlo/scan.h"

static snug_status read_declared_pairs(struct pool *pool, const struct module *module,
                                       const struct instruction *instruction, alias_vec *pairs,
                                       snug_error *err)
{
    struct scanner scanner = {
        &module->text,
        snug_hlo_attribute(instruction->attributes, "output_to_operand_aliasing").begin, NULL, err};
    if (!scanner.at)
        return SNUG_OK;
    TRY(snug_hlo_expect(&scanner, '{'));
    for (; !take(&scanner, '}'); take(&scanner, ',')) {
        const char *place = scanner.at;
        struct alias pair;
        uint64_t operand;
        TRY(snug_hlo_index(&scanner, instruction->shape, &pair.output));
        TRY(snug_hlo_expect(&scanner, ':'));
        TRY(snug_hlo_expect(&scanner, '('));
        TRY(snug_hlo_number(&scanner, &operand));
        if (operand >= instruction->operands.count)
            return BAD_HLO(&scanner, scanner.last_end - 1, "'%s' has no operand %" PRIu64,
                           instruction->name, operand);
        TRY(snug_hlo_expect(&scanner, ','));
        TRY(snug_hlo_index(&scanner, operand_of(module, instruction, (size_t)operand)->shape,
                           &pair.input));
        TRY(snug_hlo_expect(&scanner, ')'));
        pair.operand = (uint32_t)operand;
        const struct shape *output = instruction->shape + pair.output,
                           *input =
                               operand_of(module, instruction, pair.operand)->shape + pair.input;
        if (!snug_hlo_same_buffers(output, input) && !snug_hlo_compatible(output, input))
            return BAD_HLO(&scanner, place,
                           "'%s' aliases an output with an operand of another size",
                           instruction->name);
        PUSH(pool, *pairs, pair);
    }
    return SNUG_OK;
}

static snug_status list_pairs(struct pool *pool, const struct uses *uses,
                              const struct instruction *instruction, int depth, alias_vec *pairs,
                              snug_error *err);

static snug_status list_fused_pairs(struct pool *pool, const struct uses *uses,
                                    const struct instruction *fusion, int depth, alias_vec *pairs,
                                    snug_error *err)
{
    const struct module *module = uses->module;
    uint32_t root = module->computations.at[fusion->callees.at[0]].root;
    for (uint32_t node = 0; node < fusion->shape->nodes; node++) {
        struct position writer = snug_hlo_trace_back(module, (struct position){root, node});
        const struct instruction *inner = instruction_at(module, writer.instruction);
        size_t first = pairs->count, found = SIZE_MAX;
        if (fusion->shape[node].type)
            TRY(list_pairs(pool, uses, inner, depth + 1, pairs, err));
        for (size_t i = first; i < pairs->count; i++)
            found = pairs->at[i].output == writer.node ? i : found;
        pairs->count = first;
        if (found == SIZE_MAX)
            continue;
        uint32_t updated = inner->operands.at[pairs->at[found].operand];
        struct position source =
            snug_hlo_trace_back(module, (struct position){updated, pairs->at[found].input});
        const struct instruction *parameter = instruction_at(module, source.instruction);
        if (is_op(parameter, "parameter") &&
            snug_hlo_is_safe_in_place(uses, source, writer.instruction))
            PUSH(pool, *pairs, (struct alias){node, parameter->number, source.node});
    }
    return SNUG_OK;
}

bool snug_hlo_is_nvshmem_start(const struct instruction *instruction)
{
    return is_op(instruction, "all-reduce-start") &&
           snug_hlo_config_mentions(instruction, "nvshmem");
}

/* Finds the instruction that an asynchronous start runs, if that may work in place. The computation
 * of an async-start is treated as a fusion's. */
static bool unwrap(const struct module *module, const struct instruction *start,
                   struct instruction *wrapped)
{
    static const char *const OPCODES[][2] = {{"async-start", "fusion"},
                                             {"custom-call-start", "custom-call"},
                                             {"dynamic-update-slice-start", "dynamic-update-slice"},
                                             {"fusion-start", "fusion"},
                                             {"scatter-start", "scatter"}};
    uint32_t result = element_node(start->shape, 1);
    for (size_t i = 0; i < COUNT_OF(OPCODES) && result != SNUG_NONE; i++) {
        if (!is_op(start, OPCODES[i][0]))
            continue;
        *wrapped = *start;
        wrapped->opcode = OPCODES[i][1];
        wrapped->shape += result;
        if (is_op(start, "async-start"))
            wrapped->attributes = (struct slice){NULL, NULL};
        return snug_hlo_is_valid(module, wrapped);
    }
    return false;
}

/* output_to_operand_aliasing may refer to the start or to the instruction that it wraps. As in XLA,
 * it refers to the wrapped one if that can have the attribute and the indices fit its result. */
static snug_status list_started_pairs(struct pool *pool, const struct uses *uses,
                                      const struct instruction *start, int depth, alias_vec *pairs,
                                      snug_error *err)
{
    struct instruction wrapped;
    snug_error ignored = {0};
    size_t first = pairs->count;
    if (!unwrap(uses->module, start, &wrapped))
        return read_declared_pairs(pool, uses->module, start, pairs, err);
    snug_status status = list_pairs(pool, uses, &wrapped, depth, pairs, &ignored);
    if (status == SNUG_BAD_INPUT)
        pairs->count = first;
    else
        TRY(status);
    for (size_t i = first; i < pairs->count; i++)
        pairs->at[i].output += element_node(start->shape, 1);
    bool are_read =
        status == SNUG_OK && (is_op(start, "fusion-start") || is_op(start, "custom-call-start"));
    return are_read ? SNUG_OK : read_declared_pairs(pool, uses->module, start, pairs, err);
}

/* Recurses into nested fusions, to a limited depth. */
static snug_status list_pairs(struct pool *pool, const struct uses *uses,
                              const struct instruction *instruction, int depth, alias_vec *pairs,
                              snug_error *err)
{
    enum {
        MAX_FUSION_DEPTH = 3
    };
    const struct shape *shape = instruction->shape;
    if (snug_hlo_is_nvshmem_start(instruction))
        return SNUG_OK;
    if (is_op(instruction, "dynamic-update-slice") || is_op(instruction, "set-dimension-size") ||
        is_op(instruction, "scatter") || is_op(instruction, "all-reduce-start")) {
        for (uint32_t i = 0; i < (shape->type ? 1 : shape->rank) && i < instruction->operands.count;
             i++)
            PUSH(pool, *pairs, (struct alias){shape->type ? 0 : element_node(shape, i), i, 0});
        return SNUG_OK;
    }
    if (is_op(instruction, "ragged-all-to-all") && instruction->operands.count > 1)
        PUSH(pool, *pairs, (struct alias){0, 1, 0});
    bool permutes_in_place = instruction->operands.count == 4 &&
                             snug_hlo_attribute(instruction->attributes, "slice_sizes").begin;
    if (permutes_in_place && is_op(instruction, "collective-permute"))
        PUSH(pool, *pairs, (struct alias){0, 1, 0});
    if (permutes_in_place && is_op(instruction, "collective-permute-start") &&
        element_node(shape, 1) != SNUG_NONE)
        PUSH(pool, *pairs, (struct alias){element_node(shape, 1), 1, 0});
    if (snug_hlo_traits(instruction->opcode) & STARTS)
        return list_started_pairs(pool, uses, instruction, depth, pairs, err);
    bool is_fusion = is_op(instruction, "fusion");
    if (is_fusion || is_op(instruction, "custom-call"))
        TRY(read_declared_pairs(pool, uses->module, instruction, pairs, err));
    return is_fusion && depth < MAX_FUSION_DEPTH
               ? list_fused_pairs(pool, uses, instruction, depth, pairs, err)
               : SNUG_OK;
}

snug_status snug_hlo_in_place_pairs(struct pool *pool, const struct uses *uses,
                                    const struct instruction *instruction, alias_vec *pairs,
                                    snug_error *err)
{
    return list_pairs(pool, uses, instruction, 0, pairs, err);
}

static bool fusion_may_reuse(const struct uses *uses, const struct instruction *fusion,
                             size_t operand)
{
    const struct module *module = uses->module;
    const struct computation *fused = &module->computations.at[fusion->callees.at[0]];
    const struct instruction *root = instruction_at(module, fused->root);
    struct slice kind = snug_hlo_attribute(fusion->attributes, "kind");
    uint32_t parameter = fused->parameters.at[operand];
    /* Of the CPU's libraries, only YNNPACK may write on an operand. */
    bool is_library = snug_hlo_config_mentions(fusion, "\"fusion_config") &&
                      !snug_hlo_config_mentions(fusion, "ynn_");
    if (spells(kind, "kLoop") || spells(kind, "kInput") || (spells(kind, "kCustom") && !is_library))
        return uses->is_used_elementwise[parameter];
    if (!spells(kind, "kOutput") || !is_op(root, "add") || root->operands.count != 2 ||
        uses->users[parameter].count != 1 || uses->users[parameter].at[0] != fused->root)
        return false;
    const struct instruction *other = operand_of(module, root, root->operands.at[0] == parameter);
    return is_op(other, "dot") || is_op(other, "convolution");
}

bool snug_hlo_may_reuse(const struct uses *uses, const struct instruction *instruction,
                        uint32_t output, size_t operand)
{
    const struct shape *ours = instruction->shape + output,
                       *theirs = operand_of(uses->module, instruction, operand)->shape;
    if (!ours->type || !theirs->type)
        return false;
    if (uses->is_for_gpu && is_op(instruction, "fusion") &&
        snug_hlo_gpu_fusion_may_reuse(uses, instruction, output, operand))
        return true;
    if (ours->signature != theirs->signature)
        return false;
    bool is_own =
        output == (instruction->shape->type ? 0 : element_node(instruction->shape, operand));
    if (is_op(instruction, "all-reduce"))
        return uses->is_for_gpu && is_own && !snug_hlo_config_mentions(instruction, "nvshmem");
    if (is_op(instruction, "fusion"))
        return fusion_may_reuse(uses, instruction, operand);
    if (is_op(instruction, "sort"))
        return uses->users[instruction->operands.at[operand]].count == 1 && is_own;
    if (is_op(instruction, "triangular-solve"))
        return operand == 1;
    return snug_hlo_traits(instruction->opcode) & ELEMENTWISE;
}
