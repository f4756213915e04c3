/* Checks that calls match their regions, and limits the size of the graph with all calls
 * expanded. */
#include "base/arith.h"
#include "ir/graph/graph.h"

struct extent {
    uint64_t entries; /* Steps, buffers and operands, with every call expanded. */
    uint64_t name_bytes;
    uint32_t depth;
    enum {
        UNSEEN,
        OPEN,
        DONE
    } state;
};

static snug_status match(const snug_graph *graph, const struct op *op, struct ids ours,
                         struct ids theirs, const char *what, snug_error *err)
{
    if (ours.count != theirs.count)
        return BAD_INPUT(err, "operator '%s' has %zu %s where %zu are expected", op->name,
                         ours.count, what, theirs.count);
    for (size_t i = 0; i < ours.count; i++) {
        if (theirs.at[i] == SNUG_NONE)
            continue;
        const struct tensor *other = &graph->tensors.at[theirs.at[i]];
        bool both_values = is_value(graph, ours.at[i]) && is_value(graph, theirs.at[i]);
        if (both_values && graph->tensors.at[ours.at[i]].bytes != other->bytes)
            return BAD_INPUT(err, "operator '%s' binds '%s' to '%s', which has another size",
                             op->name, graph->tensors.at[ours.at[i]].name, other->name);
        if (!both_values && op->binding == SNUG_BINDING_ALIAS &&
            (in_arena(graph, ours.at[i]) || in_arena(graph, theirs.at[i])))
            return BAD_INPUT(
                err, "operator '%s' binds '%s' by alias, which needs a plain value on both sides",
                op->name, other->name);
    }
    return SNUG_OK;
}

static snug_status match_call(const snug_graph *graph, const struct op *op, snug_error *err)
{
    struct ids arguments = op->inputs;
    if (first_argument(op))
        arguments = (struct ids){op->inputs.at + 1, op->inputs.count - 1};
    if (op->control == SNUG_CONTROL_LOOP)
        TRY(match(graph, op, op->outputs, op->inputs, "outputs", err));
    for (size_t i = 0; i < op->regions.count; i++) {
        if (op->regions.at[i] >= graph->regions.count)
            return BAD_INPUT(err, "operator '%s' runs region %" PRIu32 ", which does not exist",
                             op->name, op->regions.at[i]);
        const struct region *region = &graph->regions.at[op->regions.at[i]];
        TRY(match(graph, op, arguments, region->inputs, "arguments", err));
        if (gives_results(op, i))
            TRY(match(graph, op, op->outputs, region->outputs, "outputs", err));
    }
    return SNUG_OK;
}

static bool any_state(const snug_graph *graph, struct ids tensors)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE &&
            graph->tensors.at[tensors.at[i]].storage >= SNUG_STORAGE_STATE)
            return true;
    return false;
}

static uint64_t name_bytes_of(const snug_graph *graph, const struct region *region)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < region->values.count; i++)
        bytes += strlen(graph->tensors.at[region->values.at[i]].name);
    for (uint32_t o = region->first_op; o < region->end_op; o++)
        bytes += strlen(graph->ops.at[o].name);
    return bytes;
}

/* Recurses at most MAX_REGION_DEPTH deep. */
static snug_status measure(snug_graph *graph, struct extent *extents, uint32_t id, uint32_t depth,
                           snug_error *err)
{
    struct region *region = &graph->regions.at[id];
    struct extent *extent = &extents[id];
    if (extent->state == OPEN)
        return BAD_INPUT(err, "region '%s' runs itself: recursion cannot be planned", region->name);
    if (depth + extent->depth > MAX_REGION_DEPTH)
        return BAD_INPUT(err, "regions are nested more than %d deep", MAX_REGION_DEPTH);
    if (extent->state == DONE)
        return SNUG_OK;
    *extent = (struct extent){1 + region->inputs.count + region->outputs.count,
                              name_bytes_of(graph, region), 0, OPEN};
    region->has_effects = any_state(graph, region->inputs) || any_state(graph, region->outputs);
    for (uint32_t o = region->first_op; o < region->end_op; o++) {
        const struct op *op = &graph->ops.at[o];
        region->has_effects |= op->has_effects || op->is_random || any_state(graph, op->inputs) ||
                               any_state(graph, op->outputs);
        region->is_random |= op->is_random;
        extent->entries += 1 + op->inputs.count + op->outputs.count + op->scratch.count;
        for (size_t i = 0; i < op->regions.count; i++) {
            uint32_t callee = op->regions.at[i];
            graph->blame.op = o;
            TRY(measure(graph, extents, callee, depth + 1, err));
            region->has_effects |= graph->regions.at[callee].has_effects;
            region->is_random |= graph->regions.at[callee].is_random;
            extent->entries += extents[callee].entries;
            extent->name_bytes = saturating_add(extent->name_bytes, extents[callee].name_bytes);
            extent->depth = MAX(extent->depth, extents[callee].depth + 1);
        }
    }
    extent->state = DONE;
    if (extent->entries > MAX_COUNT)
        return BAD_INPUT(
            err, "with its calls expanded, region '%s' has more than 2^26 steps and operands",
            region->name);
    if (extent->name_bytes > MAX_ALL_NAME_BYTES)
        return BAD_INPUT(err, "with its calls expanded, region '%s' has more than 4 GiB of names",
                         region->name);
    return SNUG_OK;
}

snug_status snug_validate_calls(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    struct extent *extents;
    NEW(scratch, extents, graph->regions.count);
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        graph->blame = (struct blame){SNUG_NONE, id};
        TRY(match_call(graph, &graph->ops.at[id], err));
    }
    graph->blame = (struct blame){SNUG_NONE, SNUG_NONE};
    for (uint32_t id = 0; id < graph->regions.count; id++)
        TRY(measure(graph, extents, id, 0, err));
    return SNUG_OK;
}
