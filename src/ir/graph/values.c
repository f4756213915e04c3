/* Finds the producer and the readers of each value, and refuses a graph in which they are
 * invalid. */
#include "base/arith.h"
#include "ir/graph/graph.h"

static bool is_folded(const snug_graph *graph, const struct op *op)
{
    bool any = false;
    for (size_t i = 0; i < op->outputs.count; i++) {
        if (op->outputs.at[i] == SNUG_NONE)
            continue;
        if (graph->tensors.at[op->outputs.at[i]].storage != SNUG_STORAGE_CONSTANT)
            return false;
        any = true;
    }
    return any;
}

static snug_status define(snug_graph *graph, struct ids tensors, uint32_t region, uint32_t op,
                          snug_error *err)
{
    for (size_t i = 0; i < tensors.count; i++) {
        if (!is_value(graph, tensors.at[i]))
            continue;
        struct tensor *tensor = &graph->tensors.at[tensors.at[i]];
        graph->blame = (struct blame){tensors.at[i], op};
        if (tensor->region != SNUG_NONE && op == SNUG_NONE)
            return BAD_INPUT(err, "tensor '%s' is listed as an input twice", tensor->name);
        if (tensor->region != SNUG_NONE && tensor->producer == SNUG_NONE)
            return BAD_INPUT(err,
                             "tensor '%s' is written twice: it is an input, and an output of '%s'",
                             tensor->name, graph->ops.at[op].name);
        if (tensor->region != SNUG_NONE)
            return BAD_INPUT(err, "tensor '%s' is written twice: by '%s' and by '%s'", tensor->name,
                             graph->ops.at[tensor->producer].name, graph->ops.at[op].name);
        tensor->region = region;
        tensor->producer = op;
    }
    return SNUG_OK;
}

static snug_status use(snug_graph *graph, struct ids tensors, uint32_t region, uint32_t op,
                       snug_error *err)
{
    for (size_t i = 0; i < tensors.count; i++) {
        if (!is_value(graph, tensors.at[i]))
            continue;
        const struct tensor *tensor = &graph->tensors.at[tensors.at[i]];
        const char *reason =
            tensor->region == SNUG_NONE ? "nothing writes it, and it is no input or constant"
            : tensor->region != region  ? "it belongs to another region: pass it as an argument"
            : tensor->is_scratch        ? "it is scratch"
                                        : NULL;
        graph->blame = (struct blame){tensors.at[i], op};
        if (reason && op == SNUG_NONE)
            return BAD_INPUT(err, "tensor '%s' is an output of '%s', but %s", tensor->name,
                             graph->regions.at[region].name, reason);
        if (reason)
            return BAD_INPUT(err, "operator '%s' reads tensor '%s', but %s", graph->ops.at[op].name,
                             tensor->name, reason);
    }
    return SNUG_OK;
}

static snug_status define_all(snug_graph *graph, snug_error *err)
{
    for (uint32_t r = 0; r < graph->regions.count; r++)
        TRY(define(graph, graph->regions.at[r].inputs, r, SNUG_NONE, err));
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        struct op *op = &graph->ops.at[id];
        op->folded = is_folded(graph, op);
        if (op->folded)
            continue;
        TRY(define(graph, op->outputs, op->region, id, err));
        TRY(define(graph, op->scratch, op->region, id, err));
        for (size_t i = 0; i < op->scratch.count; i++) {
            struct tensor *tensor = &graph->tensors.at[op->scratch.at[i]];
            graph->blame.op = id;
            if (tensor->storage != SNUG_STORAGE_VALUE)
                return BAD_INPUT(err, "operator '%s': its scratch '%s' must be a plain value",
                                 op->name, tensor->name);
            tensor->is_scratch = true;
        }
    }
    return SNUG_OK;
}

/* `read_by` holds, for each tensor, one more than the last operator seen to read it. */
static const char *why_invalid(const snug_graph *graph, uint32_t op, const snug_sharing *sharing,
                               const uint32_t *read_by)
{
    const struct tensor *output = &graph->tensors.at[sharing->output],
                        *input = &graph->tensors.at[sharing->input];
    if (read_by[sharing->input] != op + 1)
        return "that is not one of its inputs";
    if (is_value(graph, sharing->output) && (output->producer != op || output->is_scratch))
        return "that is not one of its outputs";
    if (sharing->bytes > MAX_BYTES || (sharing->kind == SNUG_SHARING_OVERWRITE && sharing->bytes))
        return "the distance is impossible";
    if (sharing->kind == SNUG_SHARING_VIEW &&
        sharing->bytes + MIN(output->bytes, input->bytes) > MAX(output->bytes, input->bytes))
        return "the smaller does not lie within the larger";
    if (sharing->required && (output->non_reusable || input->non_reusable))
        return "a non-reusable tensor shares nothing";
    if (sharing->required && !(is_value(graph, sharing->output) && is_value(graph, sharing->input)))
        return "only plain values can be required to share";
    return NULL;
}

static snug_status validate_sharing(const snug_graph *graph, uint32_t id, const uint32_t *read_by,
                                    snug_error *err)
{
    const struct op *op = &graph->ops.at[id];
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if ((unsigned)sharing->kind > SNUG_SHARING_TRAIL ||
            MAX(sharing->output, sharing->input) >= graph->tensors.count)
            return BAD_INPUT(
                err, "operator '%s': its sharing names a kind or a tensor that does not exist",
                op->name);
        const char *reason = why_invalid(graph, id, sharing, read_by);
        if (reason)
            return BAD_INPUT(err, "operator '%s' cannot put '%s' on '%s': %s", op->name,
                             graph->tensors.at[sharing->output].name,
                             graph->tensors.at[sharing->input].name, reason);
    }
    return SNUG_OK;
}

static snug_status list_readers(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    link_vec links = {0};
    struct ids *readers;
    uint32_t *read_by;
    NEW(scratch, read_by, graph->tensors.count);
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        if (!op->folded)
            TRY(use(graph, op->inputs, op->region, id, err));
        for (size_t i = 0; i < op->inputs.count; i++) {
            uint32_t tensor = op->inputs.at[i];
            if (tensor == SNUG_NONE || read_by[tensor] == id + 1)
                continue;
            read_by[tensor] = id + 1;
            if (!op->folded)
                PUSH(scratch, links, (struct link){tensor, id});
        }
        graph->blame = (struct blame){SNUG_NONE, id};
        TRY(validate_sharing(graph, id, read_by, err));
    }
    TRY(snug_group_links(&graph->pool, scratch, &links, graph->tensors.count, &readers));
    for (size_t t = 0; t < graph->tensors.count; t++)
        graph->tensors.at[t].readers = readers[t];
    return SNUG_OK;
}

static snug_status fill_regions(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    link_vec links = {0};
    struct ids *values;
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        if (graph->tensors.at[t].region != SNUG_NONE)
            PUSH(scratch, links, (struct link){graph->tensors.at[t].region, t});
    TRY(snug_group_links(&graph->pool, scratch, &links, graph->regions.count, &values));
    for (uint32_t r = 0; r < graph->regions.count; r++) {
        struct region *region = &graph->regions.at[r];
        TRY(use(graph, region->outputs, r, SNUG_NONE, err));
        region->values = values[r];
    }
    return SNUG_OK;
}

snug_status snug_trace_values(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    for (size_t t = 0; t < graph->tensors.count; t++)
        graph->tensors.at[t].region = graph->tensors.at[t].producer = SNUG_NONE;
    TRY(define_all(graph, err));
    TRY(list_readers(scratch, graph, err));
    return fill_regions(scratch, graph, err);
}
