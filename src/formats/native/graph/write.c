/* Writes a graph file. */
#include <string.h>

#include "formats/codec/json/json.h"
#include "formats/native/graph/graph_file.h"

static void put_key(struct out *out, const char *key)
{
    snug_put(out, ", \"");
    snug_put(out, key);
    snug_put(out, "\": ");
}

static void put_name(struct out *out, const snug_graph *graph, uint32_t tensor)
{
    snug_put_json_string(out, tensor == SNUG_NONE ? "" : graph->tensors.at[tensor].name);
}

static void put_names(struct out *out, const snug_graph *graph, struct ids tensors)
{
    snug_put(out, "[");
    for (size_t i = 0; i < tensors.count; i++) {
        snug_put(out, i ? ", " : "");
        put_name(out, graph, tensors.at[i]);
    }
    snug_put(out, "]");
}

static void put_indices(struct out *out, const char *key, struct ids ids, uint32_t base)
{
    put_key(out, key);
    for (size_t i = 0; i < ids.count; i++) {
        snug_put(out, i ? ", " : "[");
        snug_put_unsigned(out, ids.at[i] - base);
    }
    snug_put(out, "]");
}

static void put_text(struct out *out, const char *key, const char *text)
{
    if (text) {
        put_key(out, key);
        snug_put_json_string(out, text);
    }
}

static void put_tensor(struct out *out, const snug_graph *graph, const struct tensor *tensor,
                       const char *end)
{
    static const char *const KINDS[] = {NULL, "constant", "state", "external", "weight"};
    snug_put(out, "{\"name\": ");
    snug_put_json_string(out, tensor->name);
    snug_put_format(out, ", \"bytes\": %" PRIu64, tensor->bytes);
    put_text(out, "kind", tensor->storage == SNUG_STORAGE_VALUE ? end : KINDS[tensor->storage]);
    if (tensor->alignment > 1)
        snug_put_format(out, ", \"align\": %" PRIu64, tensor->alignment);
    if (tensor->pinned != SNUG_UNSET)
        snug_put_format(out, ", \"offset\": %" PRIu64, tensor->pinned);
    snug_put(out, tensor->non_reusable ? ", \"reusable\": false" : "");
    snug_put(out, tensor->is_frozen ? ", \"frozen\": true" : "");
    put_text(out, "memory", tensor->memory ? graph->memories.at[tensor->memory - 1].name : NULL);
    put_text(out, "type", tensor->type);
    if (tensor->shape) {
        snug_put(out, ", \"shape\": [");
        for (size_t i = 0; i < tensor->rank; i++) {
            snug_put(out, i ? ", " : "");
            snug_put_signed(out, tensor->shape[i]);
        }
        snug_put(out, "]");
    }
    snug_put_elements(out, tensor);
    snug_put(out, "}");
}

static const char *key_of(const snug_graph *graph, const snug_sharing *sharing)
{
    if (sharing->required || sharing->bytes || sharing->kind >= SNUG_SHARING_TRAIL ||
        graph->tensors.at[sharing->output].bytes != graph->tensors.at[sharing->input].bytes)
        return "sharing";
    return sharing->kind == SNUG_SHARING_VIEW ? "views" : "inplace";
}

static void put_sharing(struct out *out, const snug_graph *graph, const struct op *op,
                        const char *key)
{
    size_t written = 0;
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (strcmp(key_of(graph, sharing), key) != 0)
            continue;
        if (!written)
            put_key(out, key);
        snug_put(out, written++ ? ", " : "[");
        if (strcmp(key, "sharing") != 0) {
            put_names(out, graph, (struct ids){(uint32_t[]){sharing->output, sharing->input}, 2});
            continue;
        }
        snug_put_format(out, "{\"kind\": \"%s\"", snug_sharing_words[sharing->kind]);
        put_text(out, "output", graph->tensors.at[sharing->output].name);
        put_text(out, "input", graph->tensors.at[sharing->input].name);
        snug_put_format(out, ", \"bytes\": %" PRIu64 ", \"required\": %s}", sharing->bytes,
                        sharing->required ? "true" : "false");
    }
    snug_put(out, written ? "]" : "");
}

static void put_cost(struct out *out, const char *key, double cost)
{
    if (cost > 0) {
        put_key(out, key);
        snug_put_json_real(out, cost);
    }
}

static void put_op(struct out *out, const snug_graph *graph, const struct op *op)
{
    snug_put(out, "{\"name\": ");
    snug_put_json_string(out, op->name);
    put_text(out, "type", op->type);
    put_text(out, "is", snug_kinds[op->kind].name);
    put_text(out, "activation", snug_kinds[op->activation].name);
    put_text(out, "source", op->source);
    put_key(out, "inputs");
    put_names(out, graph, op->inputs);
    put_key(out, "outputs");
    put_names(out, graph, op->outputs);
    if (op->attributes)
        snug_put_attributes(out, op->attributes, graph->tensors.at[op->inputs.at[0]].rank);
    put_text(out, "axes", op->axes);
    if (op->scratch.count) {
        put_key(out, "scratch");
        put_names(out, graph, op->scratch);
    }
    if (op->after.count)
        put_indices(out, "after", op->after, 0);
    put_sharing(out, graph, op, "views");
    put_sharing(out, graph, op, "inplace");
    put_sharing(out, graph, op, "sharing");
    snug_put(out, op->has_effects ? ", \"effects\": true" : "");
    snug_put(out, op->is_random ? ", \"random\": true" : "");
    snug_put(out, op->overlaps_freely ? ", \"overlaps_freely\": true" : "");
    if (op->control != SNUG_CONTROL_NONE) {
        snug_put_format(out, ", \"call\": {\"kind\": \"%s\"", snug_control_words[op->control]);
        put_indices(out, "regions", op->regions, 1);
        snug_put_format(out, ", \"binding\": \"%s\"}", snug_binding_words[op->binding]);
    }
    put_cost(out, "flops", op->flops);
    put_cost(out, "transcendentals", op->transcendentals);
    snug_put(out, "}");
}

static void put_region(struct out *out, const snug_graph *graph, const struct region *region)
{
    snug_put(out, ",\n \"inputs\": ");
    put_names(out, graph, region->inputs);
    put_key(out, "outputs");
    put_names(out, graph, region->outputs);
    snug_put(out, ",\n \"ops\": [");
    for (uint32_t op = region->first_op; op < region->end_op; op++) {
        snug_put(out, op > region->first_op ? ",\n  " : "\n  ");
        put_op(out, graph, &graph->ops.at[op]);
    }
    snug_put(out, "]");
}

static void mark(const char **ends, struct ids tensors, const char *kind)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            ends[tensors.at[i]] = kind;
}

static bool needs_format_2(const snug_graph *graph)
{
    FOR_EACH (const struct op, op, graph->ops)
        if (op->attributes || (op->kind >= KIND_SLICE && op->kind <= KIND_ROUNDING))
            return true;
    FOR_EACH (const struct tensor, tensor, graph->tensors)
        if (tensor->quantisation.count || tensor->data.bytes)
            return true;
    return false;
}

snug_status snug_write_graph(struct pool *scratch, const snug_graph *graph, struct out *out)
{
    graph = as_built(graph);
    const struct region *regions = graph->regions.at;
    const char **ends;
    NEW(scratch, ends, graph->tensors.count);
    mark(ends, regions[SNUG_MAIN_REGION].outputs, "output");
    mark(ends, regions[SNUG_MAIN_REGION].inputs, "input");
    snug_put_format(out, "{\"format\": %d", needs_format_2(graph) ? 2 : 1);
    for (size_t i = 0; i < graph->memories.count; i++) {
        const struct fixed_memory *memory = &graph->memories.at[i];
        snug_put(out, i ? ",\n  {\"name\": " : ",\n \"memories\": [\n  {\"name\": ");
        snug_put_json_string(out, memory->name);
        snug_put_format(out, ", \"size\": %" PRIu64 "%s}%s", memory->size,
                        memory->is_counted ? ", \"counted\": true" : "",
                        i + 1 < graph->memories.count ? "" : "]");
    }
    snug_put(out, ",\n \"tensors\": [");
    for (size_t t = 0; t < graph->tensors.count; t++) {
        snug_put(out, t ? ",\n  " : "\n  ");
        put_tensor(out, graph, &graph->tensors.at[t], ends[t]);
    }
    snug_put(out, "]");
    put_region(out, graph, &regions[SNUG_MAIN_REGION]);
    for (size_t r = 1; r < graph->regions.count; r++) {
        snug_put(out, r > 1 ? ",\n{\"name\": " : ",\n \"regions\": [\n{\"name\": ");
        snug_put_json_string(out, regions[r].name);
        put_region(out, graph, &regions[r]);
        snug_put(out, r + 1 < graph->regions.count ? "}" : "}]");
    }
    snug_put(out, "}\n");
    return SNUG_OK;
}
