/* Finds parameters that are passed the same value. XLA notices them too, and leaves out the
 * copies that two different values would need. */
#include "formats/hlo/flow.h"

struct caller {
    const uint32_t *first_node, *same_as;
};

/* Two arguments are one value if their keys are equal. */
static snug_status key_of(struct pool *pool, const struct module *module, struct caller caller,
                          struct position argument, const char **key)
{
    uint64_t bytes = instruction_at(module, argument.instruction)->shape[argument.node].bytes;
    struct position source = snug_hlo_trace_back(module, argument);
    const struct instruction *definer = instruction_at(module, source.instruction);
    if (is_op(definer, "parameter") && caller.same_as)
        source = (struct position){
            SNUG_NONE, caller.same_as[caller.first_node[definer->number] + source.node]};
    NEED(*key = snug_format(pool, "%" PRIu32 " %" PRIu32 " %" PRIu64, source.instruction,
                            source.node, bytes));
    return SNUG_OK;
}

static snug_status match_arguments(struct analysis *analysis, struct pool *scratch,
                                   struct caller caller, const struct instruction *call,
                                   size_t callee)
{
    const struct module *module = analysis->module;
    struct ids operands =
        is_op(call, "call") ? call->operands : (struct ids){call->operands.at + callee + 1, 1};
    struct names seen = {0};
    uint32_t *same_as, slot = 0, earlier;
    NEW(analysis->pool, same_as, snug_hlo_arguments(module, call, callee).count);
    for (size_t i = 0; i < operands.count; i++) {
        const struct shape *shape = instruction_at(module, operands.at[i])->shape;
        for (uint32_t node = 0; node < shape->nodes; node++, slot++) {
            const char *key;
            TRY(key_of(scratch, module, caller, (struct position){operands.at[i], node}, &key));
            TRY(snug_names_add(scratch, &seen, key, slot, &earlier));
            same_as[slot] = earlier != SNUG_NONE && shape[node].type ? earlier : slot;
        }
    }
    analysis->summaries[call->callees.at[callee]].same_as = same_as;
    return SNUG_OK;
}

snug_status snug_hlo_find_duplicates(struct analysis *analysis, struct pool *scratch,
                                     uint32_t computation, const uint32_t *call_counts)
{
    const struct module *module = analysis->module;
    struct ids instructions = module->computations.at[computation].instructions;
    uint32_t *first_node;
    TRY(snug_hlo_number_parameter_nodes(scratch, module, &module->computations.at[computation],
                                        &first_node));
    struct caller caller = {first_node, analysis->summaries[computation].same_as};
    for (size_t i = 0; i < instructions.count; i++) {
        const struct instruction *call = instruction_at(module, instructions.at[i]);
        bool binds_once = runs_computations(call) && !is_op(call, "while");
        for (size_t c = 0; binds_once && c < call->callees.count; c++)
            if (call_counts[call->callees.at[c]] == 1)
                TRY(match_arguments(analysis, scratch, caller, call, c));
    }
    return SNUG_OK;
}
