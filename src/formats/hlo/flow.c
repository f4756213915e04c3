#include "formats/hlo/flow.h"
#include "base/arith.h"

snug_status snug_hlo_flow(struct analysis *analysis, struct pool *pool, uint32_t computation,
                          struct call_constraints constraints, struct flow *flow)
{
    *flow =
        (struct flow){.pool = pool, .computation = &analysis->module->computations.at[computation]};
    TRY(snug_hlo_trace_values(analysis, flow));
    TRY(snug_hlo_list_actions(analysis, flow, constraints));
    return constraints.destinations
               ? snug_hlo_place_results(
                     flow, instruction_at(analysis->module, flow->computation->root), constraints)
               : SNUG_OK;
}

snug_status snug_hlo_check_expansion(const struct analysis *analysis,
                                     const struct computation *computation, uint64_t size)
{
    if (size <= MAX_COUNT / 16)
        return SNUG_OK;
    return BAD_TEXT(
        &analysis->module->text, computation->body.begin, analysis->err,
        "with every call expanded, the module has more than 2^22 instructions and values");
}

static snug_status summarise(struct analysis *analysis, struct pool *scratch, uint32_t computation)
{
    struct callee_summary *summary = &analysis->summaries[computation];
    struct flow flow;
    TRY(snug_hlo_flow(analysis, scratch, computation, (struct call_constraints){0}, &flow));
    NEW(analysis->pool, summary->base, flow.results.count);
    NEW(analysis->pool, summary->is_unchanged, flow.results.count);
    NEW(analysis->pool, summary->destroys, flow.parameter_nodes);
    for (size_t node = 0; node < flow.results.count; node++) {
        uint32_t base = flow.values.at[flow.results.at[node]].base;
        summary->base[node] = base < flow.parameter_nodes ? base : SNUG_NONE;
        summary->is_unchanged[node] = flow.results.at[node] < flow.parameter_nodes;
    }
    for (uint32_t i = 0; i < flow.parameter_nodes; i++)
        summary->destroys[i] = flow.values.at[i].is_destroyed;
    return SNUG_OK;
}

/* Counting first refuses at once what would take seconds and gigabytes to expand. */
static snug_status bound_expansion(const struct analysis *analysis, uint32_t entry)
{
    const struct module *module = analysis->module;
    uint64_t *sizes;
    NEW(analysis->pool, sizes, module->computations.count);
    for (uint32_t id = 0; id <= entry; id++) {
        struct ids instructions = module->computations.at[id].instructions;
        sizes[id] = instructions.count;
        for (size_t i = 0; i < instructions.count; i++) {
            const struct instruction *call = instruction_at(module, instructions.at[i]);
            for (size_t c = 0; c < call->callees.count && runs_computations(call); c++)
                sizes[id] = saturating_add(sizes[id], sizes[call->callees.at[c]]);
        }
    }
    return snug_hlo_check_expansion(analysis, &module->computations.at[entry], sizes[entry]);
}

/* A computation is defined before its callers, so one sweep each way will do. */
snug_status snug_hlo_analyse(struct analysis *analysis, uint32_t entry)
{
    const struct module *module = analysis->module;
    uint32_t *depth; /* For each computation: 0 if it is never run. */
    uint32_t *call_counts;
    NEW(analysis->pool, call_counts, module->computations.count);
    NEW(analysis->pool, depth, module->computations.count);
    NEW(analysis->pool, analysis->summaries, module->computations.count);
    TRY(snug_hlo_list_uses(analysis->pool, module, &analysis->uses));
    depth[entry] = 1;
    for (uint32_t id = entry + 1; id-- > 0;) {
        struct ids instructions = module->computations.at[id].instructions;
        for (size_t i = 0; depth[id] && i < instructions.count; i++) {
            const struct instruction *call = instruction_at(module, instructions.at[i]);
            for (size_t c = 0; runs_computations(call) && c < call->callees.count; c++) {
                if (depth[id] > MAX_REGION_DEPTH)
                    return BAD_TEXT(&module->text, call->place, analysis->err,
                                    "calls nest more than %d deep", MAX_REGION_DEPTH);
                depth[call->callees.at[c]] = MAX(depth[call->callees.at[c]], depth[id] + 1);
                call_counts[call->callees.at[c]]++;
            }
        }
    }
    TRY(bound_expansion(analysis, entry));
    for (uint32_t id = entry + 1; id-- > 0;) {
        struct pool scratch = snug_pool(&analysis->pool->allocator);
        snug_status status =
            depth[id] ? snug_hlo_find_duplicates(analysis, &scratch, id, call_counts) : SNUG_OK;
        snug_pool_free(&scratch);
        TRY(status);
    }
    for (uint32_t id = 0; id < entry; id++) {
        struct pool scratch = snug_pool(&analysis->pool->allocator);
        snug_status status = depth[id] ? summarise(analysis, &scratch, id) : SNUG_OK;
        snug_pool_free(&scratch);
        TRY(status);
    }
    return SNUG_OK;
}
