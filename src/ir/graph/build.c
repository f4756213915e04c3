/* The public graph builder. It refuses at once whatever is wrong within one tensor or operator. */
#include <string.h>

#include "base/arith.h"
#include "base/options.h"
#include "ir/graph/axes.h"
#include "ir/graph/views.h"

static snug_status require_open(const snug_graph *graph, size_t count, snug_error *err)
{
    if (!graph || graph->finished)
        return BAD_INPUT(err, "the graph is %s", graph ? "finished and cannot change" : "NULL");
    return count < MAX_COUNT
               ? SNUG_OK
               : BAD_INPUT(err, "more than 2^26 tensors, operators, regions or memories");
}

snug_status snug_require_finished(const snug_graph *graph, snug_error *err)
{
    return graph && graph->finished
               ? SNUG_OK
               : BAD_INPUT(err, "the graph is not finished: call snug_graph_finish");
}

static snug_status copy_name(snug_graph *graph, const char *given, const char *stem, size_t number,
                             const char **name, snug_error *err)
{
    TRY(snug_validate_name(given, err));
    NEED(*name = given ? snug_copy_text(&graph->pool, given, strlen(given))
                       : snug_format(&graph->pool, "%s%zu", stem, number));
    return SNUG_OK;
}

/* A type or a source is only shown, and a path may be in any encoding, so bad UTF-8 is replaced
 * rather than refused. */
static snug_status copy_label(snug_graph *graph, const char *given, const char **label,
                              snug_error *err)
{
    if (!given)
        return SNUG_OK;
    NEED(*label = snug_copy_name(&graph->pool, given, strnlen(given, MAX_NAME_BYTES + 1)));
    return snug_validate_name(*label, err);
}

struct id_rule {
    const char *what;
    size_t limit;
    bool may_be_absent;
};

static snug_status copy_ids(snug_graph *graph, const uint32_t *at, size_t count,
                            struct id_rule rule, struct ids *ids, snug_error *err)
{
    if (count > MAX_COUNT || (count && !at))
        return BAD_INPUT(err, "its list of %ss is NULL or longer than 2^26", rule.what);
    for (size_t i = 0; i < count; i++)
        if (at[i] == SNUG_NONE ? !rule.may_be_absent : at[i] >= rule.limit)
            return BAD_INPUT(err, "its %s %" PRIu32 " does not exist", rule.what, at[i]);
    *ids = (struct ids){NULL, count};
    if (count)
        NEED(ids->at = snug_copy(&graph->pool, at, count * sizeof *at));
    return SNUG_OK;
}

static snug_status validate_tensor(const snug_graph *graph, const snug_tensor_spec *spec,
                                   snug_error *err)
{
    if (spec->name && !*spec->name)
        return BAD_INPUT(err, "its name is empty");
    if (spec->bytes > MAX_BYTES)
        return BAD_INPUT(err, "it is too large: its bytes pass 2^62");
    if ((unsigned)spec->storage > SNUG_STORAGE_WEIGHT)
        return BAD_INPUT(err, "there is no storage %u", (unsigned)spec->storage);
    if (spec->alignment > MAX_ALIGNMENT)
        return BAD_INPUT(err, "its alignment is above 2^30");
    if (spec->pinned != SNUG_UNSET &&
        (spec->pinned > MAX_BYTES || spec->pinned % MAX(spec->alignment, 1)))
        return BAD_INPUT(err, "its offset, %" PRIu64 ", is above 2^62 or breaks its alignment",
                         spec->pinned);
    if (spec->memory && (spec->memory > graph->memories.count || spec->pinned == SNUG_UNSET ||
                         spec->pinned + spec->bytes > graph->memories.at[spec->memory - 1].size))
        return BAD_INPUT(err, "its memory must exist, and it must have an offset within it");
    if (spec->rank > MAX_RANK || (spec->rank && !spec->shape))
        return BAD_INPUT(err, "its shape is NULL or has more than %d dimensions", MAX_RANK);
    return SNUG_OK;
}

static snug_status add_tensor(snug_graph *graph, const snug_tensor_spec *given, uint32_t *id,
                              snug_error *err)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    TRY(require_open(graph, graph ? graph->tensors.count : 0, err));
    TRY(snug_need_struct(&spec, given, "snug_tensor_spec", err));
    struct tensor tensor = {.rank = spec.rank,
                            .bytes = spec.bytes,
                            .alignment = MAX(spec.alignment, 1),
                            .pinned = spec.pinned,
                            .storage = spec.storage,
                            .non_reusable = spec.non_reusable,
                            .is_frozen = spec.is_frozen,
                            .memory = spec.memory,
                            .data = spec.data};
    uint32_t number = (uint32_t)graph->tensors.count, earlier;
    TRY(copy_name(graph, spec.name, "t", number, &tensor.name, err));
    if (validate_tensor(graph, &spec, err) != SNUG_OK) {
        snug_error_prefix(err, "tensor '%s': ", tensor.name);
        return SNUG_BAD_INPUT;
    }
    TRY(copy_label(graph, spec.type, &tensor.type, err));
    if (spec.shape)
        NEED(tensor.shape = snug_copy(&graph->pool, spec.shape, spec.rank * sizeof *spec.shape));
    snug_status status = snug_take_quantisation(graph, spec.quantisation, &tensor, err);
    if (status != SNUG_OK) {
        snug_error_prefix(err, "tensor '%s': ", tensor.name);
        return status;
    }
    RESERVE(&graph->pool, graph->tensors, (size_t)number + 1);
    TRY(snug_names_add(&graph->pool, &graph->names, tensor.name, number, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_INPUT(err, "two tensors are named '%s'", tensor.name);
    graph->tensors.at[graph->tensors.count++] = tensor;
    if (id)
        *id = number;
    return SNUG_OK;
}

static snug_status validate_control(const snug_op_spec *spec, snug_error *err)
{
    if ((unsigned)spec->control > SNUG_CONTROL_BRANCH ||
        (unsigned)spec->binding > SNUG_BINDING_ALIAS)
        return BAD_INPUT(err, "there is no such control or binding");
    if (spec->control == SNUG_CONTROL_BRANCH && (!spec->region_count || !spec->input_count))
        return BAD_INPUT(err, "a branch needs a region, and an input that picks it");
    size_t wanted = spec->control == SNUG_CONTROL_LOOP ? 2 : spec->control == SNUG_CONTROL_CALL;
    if (spec->control != SNUG_CONTROL_BRANCH && spec->region_count != wanted)
        return BAD_INPUT(err, "it names %zu regions, and its kind of control takes %zu",
                         spec->region_count, wanted);
    if (spec->control != SNUG_CONTROL_NONE && (spec->scratch_count || spec->sharing_count))
        return BAD_INPUT(err, "an operator that runs regions has no scratch or sharing of its own");
    return SNUG_OK;
}

static snug_status fill_op(snug_graph *graph, const snug_op_spec *spec, struct op *op,
                           snug_error *err)
{
    size_t tensors = graph->tensors.count;
    if (spec->region >= graph->regions.count)
        return BAD_INPUT(err, "its region %" PRIu32 " does not exist", spec->region);
    if (graph->ops.count && spec->region < graph->ops.at[graph->ops.count - 1].region)
        return BAD_INPUT(err, "it comes after the operators of a later region");
    if (!(spec->flops >= 0 && spec->flops < 1e300 && spec->transcendentals >= 0 &&
          spec->transcendentals < 1e300))
        return BAD_INPUT(err, "its flops and transcendentals must be finite and not negative");
    if (spec->sharing_count > MAX_COUNT || (spec->sharing_count && !spec->sharing))
        return BAD_INPUT(err, "its list of sharing is NULL or longer than 2^26");
    if (op->kind == KIND_COUNT || op->activation == KIND_COUNT)
        return BAD_INPUT(err, "there is no kind '%.200s'",
                         op->kind == KIND_COUNT ? spec->kind : spec->activation);
    TRY(validate_control(spec, err));
    TRY(copy_label(graph, spec->type, &op->type, err));
    TRY(copy_label(graph, spec->source, &op->source, err));
    TRY(copy_ids(graph, spec->inputs, spec->input_count, (struct id_rule){"input", tensors, true},
                 &op->inputs, err));
    TRY(copy_ids(graph, spec->outputs, spec->output_count,
                 (struct id_rule){"output", tensors, true}, &op->outputs, err));
    TRY(copy_ids(graph, spec->scratch, spec->scratch_count,
                 (struct id_rule){"scratch tensor", tensors, false}, &op->scratch, err));
    TRY(copy_ids(graph, spec->after, spec->after_count,
                 (struct id_rule){"predecessor", MAX_COUNT, false}, &op->after, err));
    TRY(copy_ids(graph, spec->regions, spec->region_count,
                 (struct id_rule){"region", MAX_COUNT, false}, &op->regions, err));
    if (spec->sharing_count)
        NEED(op->sharing = snug_copy(&graph->pool, spec->sharing,
                                     spec->sharing_count * sizeof *spec->sharing));
    if (spec->axes)
        NEED(op->axes = snug_copy_text(&graph->pool, spec->axes, strlen(spec->axes)));
    TRY(snug_take_attributes(graph, spec->attributes, op, err));
    return op->axes ? snug_validate_axes(graph, op, err) : SNUG_OK;
}

static snug_status add_op(snug_graph *graph, const snug_op_spec *given, uint32_t *id,
                          snug_error *err)
{
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    TRY(require_open(graph, graph ? graph->ops.count : 0, err));
    TRY(snug_need_struct(&spec, given, "snug_op_spec", err));
    struct op op = {.region = spec.region,
                    .sharing_count = spec.sharing_count,
                    .control = spec.control,
                    .binding = spec.binding,
                    .flops = spec.flops,
                    .transcendentals = spec.transcendentals,
                    .kind = snug_kind_named(spec.kind),
                    .activation = snug_kind_named(spec.activation),
                    .has_effects = spec.has_effects,
                    .is_random = spec.is_random};
    TRY(copy_name(graph, spec.name, "op", graph->ops.count, &op.name, err));
    snug_status status = fill_op(graph, &spec, &op, err);
    if (status != SNUG_OK) {
        snug_error_prefix(err, "operator '%s': ", op.name);
        return status;
    }
    PUSH(&graph->pool, graph->ops, op);
    if (id)
        *id = (uint32_t)graph->ops.count - 1;
    return SNUG_OK;
}

static snug_status add_memory(snug_graph *graph, const snug_memory_spec *given, uint32_t *id,
                              snug_error *err)
{
    snug_memory_spec spec = SNUG_MEMORY_SPEC_INIT;
    TRY(require_open(graph, graph ? graph->memories.count : 0, err));
    TRY(snug_need_struct(&spec, given, "snug_memory_spec", err));
    struct fixed_memory memory = {NULL, spec.size, spec.is_counted};
    uint32_t number = (uint32_t)graph->memories.count + 1, earlier;
    TRY(copy_name(graph, spec.name, "memory", number, &memory.name, err));
    if (saturating_add(graph->fixed_bytes, spec.size) > MAX_BYTES / 4)
        return BAD_INPUT(err, "memory '%s' is too large: with it, the fixed memories pass 2^60",
                         memory.name);
    if (strcmp(memory.name, "arena") == 0 ||
        snug_names_find(&graph->memory_names, memory.name) != SNUG_NONE)
        return BAD_INPUT(err, "two memories are named '%s'", memory.name);
    RESERVE(&graph->pool, graph->memories, (size_t)number);
    TRY(snug_names_add(&graph->pool, &graph->memory_names, memory.name, number, &earlier));
    graph->memories.at[graph->memories.count++] = memory;
    graph->fixed_bytes += spec.size;
    graph->counted_bytes += spec.is_counted ? spec.size : 0;
    if (id)
        *id = number;
    return SNUG_OK;
}

static snug_status add_region(snug_graph *graph, const char *name, uint32_t *id, snug_error *err)
{
    struct region region = {0};
    TRY(require_open(graph, graph ? graph->regions.count : 0, err));
    TRY(copy_name(graph, name, "region", graph->regions.count, &region.name, err));
    PUSH(&graph->pool, graph->regions, region);
    if (id)
        *id = (uint32_t)graph->regions.count - 1;
    return SNUG_OK;
}

static snug_status set_ends(snug_graph *graph, uint32_t id, struct ids inputs, struct ids outputs,
                            snug_error *err)
{
    TRY(require_open(graph, 0, err));
    if (id >= graph->regions.count)
        return BAD_INPUT(err, "region %" PRIu32 " does not exist", id);
    struct region region = graph->regions.at[id];
    snug_status status =
        copy_ids(graph, inputs.at, inputs.count,
                 (struct id_rule){"input", graph->tensors.count, true}, &region.inputs, err);
    if (status == SNUG_OK)
        status =
            copy_ids(graph, outputs.at, outputs.count,
                     (struct id_rule){"output", graph->tensors.count, true}, &region.outputs, err);
    if (status == SNUG_OK)
        graph->regions.at[id] = region;
    else
        snug_error_prefix(err, "region '%s': ", region.name);
    return status;
}

static snug_status create(const snug_allocator *allocator, snug_graph **created, snug_error *err)
{
    struct pool pool = snug_pool(allocator);
    snug_graph *graph;
    *created = NULL;
    NEW(&pool, graph, 1);
    graph->pool = pool;
    snug_status status = add_region(graph, "main", NULL, err);
    if (status == SNUG_OK)
        *created = graph;
    else
        snug_graph_destroy(graph);
    return status;
}

static void find_op_ranges(snug_graph *graph)
{
    for (uint32_t r = 0, op = 0; r < graph->regions.count; r++) {
        graph->regions.at[r].first_op = op;
        while (op < graph->ops.count && graph->ops.at[op].region == r)
            op++;
        graph->regions.at[r].end_op = op;
    }
}

snug_status snug_derive_graph(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    TRY(snug_trace_values(scratch, graph, err));
    TRY(snug_validate_calls(scratch, graph, err));
    return snug_order_by_dependencies(scratch, graph, err);
}

static snug_status finish(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    TRY(require_open(graph, 0, err));
    graph->blame = (struct blame){SNUG_NONE, SNUG_NONE};
    find_op_ranges(graph);
    snug_status status = snug_remove_aliases(scratch, graph, err);
    if (status == SNUG_OK)
        status = snug_derive_graph(scratch, graph, err);
    if (status != SNUG_OK)
        snug_restore_aliases(graph);
    graph->finished = status == SNUG_OK;
    return status;
}

snug_status snug_graph_create(const snug_allocator *allocator, snug_graph **graph, snug_error *err)
{
    REFUSE_NULL(graph, err);
    snug_error own = {0};
    return snug_conclude(create(allocator, graph, &own), &own, err);
}

snug_status snug_graph_add_memory(snug_graph *graph, const snug_memory_spec *memory, uint32_t *id,
                                  snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_memory(graph, memory, id, &own), &own, err);
}

snug_status snug_graph_add_tensor(snug_graph *graph, const snug_tensor_spec *tensor, uint32_t *id,
                                  snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_tensor(graph, tensor, id, &own), &own, err);
}

snug_status snug_graph_add_op(snug_graph *graph, const snug_op_spec *op, uint32_t *id,
                              snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_op(graph, op, id, &own), &own, err);
}

snug_status snug_graph_add_region(snug_graph *graph, const char *name, uint32_t *id,
                                  snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(add_region(graph, name, id, &own), &own, err);
}

snug_status snug_graph_set_ends(snug_graph *graph, uint32_t region, const uint32_t *inputs,
                                size_t input_count, const uint32_t *outputs, size_t output_count,
                                snug_error *err)
{
    snug_error own = {0};
    snug_status status = set_ends(graph, region, (struct ids){inputs, input_count},
                                  (struct ids){outputs, output_count}, &own);
    return snug_conclude(status, &own, err);
}

snug_status snug_graph_finish(snug_graph *graph, snug_error *err)
{
    snug_error own = {0};
    struct pool scratch = snug_pool(graph ? &graph->pool.allocator : NULL);
    snug_status status = finish(&scratch, graph, &own);
    snug_pool_free(&scratch);
    return snug_conclude(status, &own, err);
}

void snug_graph_destroy(snug_graph *graph)
{
    if (graph)
        snug_pool_free(&graph->pool);
}
