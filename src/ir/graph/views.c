#include "ir/graph/views.h"

#include "base/arith.h"

bool snug_is_view_op(const snug_graph *graph, const struct op *op)
{
    if (!op->sharing_count || op->sharing_count != op->outputs.count || op->scratch.count ||
        op->has_effects || op->is_random)
        return false;
    uint32_t base = op->sharing[0].input;
    FOR_EACH_OF (const snug_sharing, entry, op->sharing, op->sharing_count) {
        if (entry->input != base || MAX(entry->output, base) >= graph->tensors.count ||
            !is_value(graph, entry->output) || entry->output != op->outputs.at[entry - op->sharing])
            return false;
        if (entry->kind != SNUG_SHARING_ALIAS &&
            !(entry->kind == SNUG_SHARING_VIEW && entry->required &&
              graph->tensors.at[entry->output].bytes <= graph->tensors.at[base].bytes))
            return false;
    }
    bool reads_base = false;
    FOR_EACH (const uint32_t, input, op->inputs) {
        if (*input != base && *input != SNUG_NONE && !is_constant(graph, *input))
            return false;
        reads_base |= *input == base;
    }
    return reads_base;
}

snug_status snug_no_views(struct pool *pool, const snug_graph *graph, struct view **views)
{
    NEW(pool, *views, graph->tensors.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        (*views)[t] = (struct view){0, t, true};
    return SNUG_OK;
}

struct view snug_view_through(const snug_graph *graph, const struct view *views,
                              const snug_sharing *sharing)
{
    struct view input = views[sharing->input];
    return (struct view){saturating_add(input.offset, sharing->bytes), input.base,
                         input.is_whole && !sharing->bytes &&
                             graph->tensors.at[sharing->output].bytes ==
                                 graph->tensors.at[sharing->input].bytes};
}

void snug_note_names(const struct op *op, const struct view *views, uint32_t *names)
{
    FOR_EACH (const uint32_t, input, op->inputs)
        if (*input != SNUG_NONE)
            names[views[*input].base] = *input;
    FOR_EACH (const uint32_t, input, op->inputs)
        if (*input != SNUG_NONE && names[views[*input].base] != *input)
            names[views[*input].base] = SNUG_NONE;
}

static bool has_view(const struct view *views, struct ids tensors)
{
    FOR_EACH (const uint32_t, tensor, tensors)
        if (is_view_tensor(views, *tensor))
            return true;
    return false;
}

static snug_status replace_by_bases(snug_graph *graph, const struct view *views,
                                    struct ids *tensors)
{
    if (!has_view(views, *tensors))
        return SNUG_OK;
    uint32_t *bases = snug_copy(&graph->pool, tensors->at, tensors->count * sizeof *bases);
    NEED(bases);
    for (size_t i = 0; i < tensors->count; i++)
        bases[i] = is_view_tensor(views, bases[i]) ? views[bases[i]].base : bases[i];
    tensors->at = bases;
    return SNUG_OK;
}

static bool is_read(const struct op *op, uint32_t tensor)
{
    FOR_EACH (const uint32_t, input, op->inputs)
        if (*input == tensor)
            return true;
    return false;
}

static snug_status share_with_bases(snug_graph *graph, const struct view *views, uint32_t *names,
                                    struct op *op, bool *drops_sharing, snug_error *err)
{
    snug_sharing *kept = snug_alloc_small(&graph->pool, op->sharing_count * sizeof *kept);
    size_t count = 0;
    NEED(kept);
    snug_note_names(op, views, names);
    FOR_EACH_OF (const snug_sharing, entry, op->sharing, op->sharing_count) {
        bool exists = MAX(entry->input, entry->output) < graph->tensors.count;
        if (exists && shares_as_base(views, names, entry->input)) {
            kept[count] = *entry;
            kept[count++].input = views[entry->input].base;
        } else if (!exists || !is_read(op, entry->input)) {
            return BAD_INPUT(err, "operator '%s': its sharing names a tensor that is no operand",
                             op->name);
        } else if (entry->required) {
            return BAD_INPUT(
                err, "operator '%s' cannot be required to put '%s' on '%s': %s", op->name,
                graph->tensors.at[entry->output].name, graph->tensors.at[entry->input].name,
                views[entry->input].is_whole ? "it reads the same bytes under another name"
                                             : "that is an alias of another size than its base");
        }
    }
    *drops_sharing |= count < op->sharing_count;
    op->sharing = kept;
    op->sharing_count = count;
    return SNUG_OK;
}

snug_status snug_remove_views(struct pool *scratch, snug_graph *graph, const struct view *views,
                              bool *drops_sharing, snug_error *err)
{
    uint32_t *names;
    NEW(scratch, names, graph->tensors.count);
    *drops_sharing = false;
    FOR_EACH (struct op, op, graph->ops) {
        graph->blame = (struct blame){SNUG_NONE, (uint32_t)(op - graph->ops.at)};
        if (has_view(views, op->outputs)) {
            op->sharing_count = 0;
            op->attributes = NULL;
            graph->removed_ops++;
        } else if (has_view(views, op->inputs)) {
            TRY(share_with_bases(graph, views, names, op, drops_sharing, err));
            TRY(replace_by_bases(graph, views, &op->inputs));
            op->reads_view = true;
            op->attributes = NULL; /* They describe the view's axes. */
        }
    }
    FOR_EACH (struct region, region, graph->regions)
        TRY(replace_by_bases(graph, views, &region->outputs));
    for (uint32_t t = 0; t < graph->tensors.count; t++) {
        if (is_view_tensor(views, t)) { /* An operator that makes only constants is folded. */
            graph->tensors.at[t].storage = SNUG_STORAGE_CONSTANT;
            graph->tensors.at[t].bytes = 0;
            graph->tensors.at[t].is_frozen = true;
        }
    }
    return SNUG_OK;
}
