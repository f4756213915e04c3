/* Finds the base of each alias, and refuses invalid aliases. A required view also becomes an alias
 * if its input is a constant, a weight, state or another alias, since those have no ordinary buffer
 * to share. */
#include <string.h>

#include "ir/graph/views.h"

enum progress {
    UNSEEN,
    OPEN,
    DONE
};

struct finder {
    struct pool *pool;
    snug_graph *graph;
    struct view *views;
    uint32_t *producer;      /* For each tensor: one more than the view operator that makes it. */
    enum progress *progress; /* For each operator. */
    bool *is_alias;          /* For each operator. */
    id_vec chain;
    snug_error *err;
};

static bool declares_alias(const struct op *op)
{
    FOR_EACH_OF (const snug_sharing, entry, op->sharing, op->sharing_count)
        if (entry->kind == SNUG_SHARING_ALIAS)
            return true;
    return false;
}

static bool has_aliases(const snug_graph *graph)
{
    FOR_EACH (const struct op, op, graph->ops)
        if (declares_alias(op) ||
            (snug_is_view_op(graph, op) && !is_value(graph, op->sharing[0].input)))
            return true;
    return false;
}

static const char *why_invalid(const snug_graph *graph, const snug_sharing *entry)
{
    const struct tensor *output = &graph->tensors.at[entry->output];
    uint64_t room = graph->tensors.at[entry->input].bytes;
    if (output->pinned != SNUG_UNSET || output->non_reusable)
        return "an alias has no bytes of its own to pin or to keep from reuse";
    if (entry->bytes > room ||
        (entry->kind == SNUG_SHARING_VIEW && entry->bytes + output->bytes > room))
        return "it does not lie within that";
    return NULL;
}

static snug_status resolve(struct finder *finder, uint32_t id)
{
    snug_graph *graph = finder->graph;
    const struct op *op = &graph->ops.at[id];
    uint32_t input = op->sharing[0].input;
    finder->progress[id] = DONE;
    finder->is_alias[id] =
        declares_alias(op) || !is_value(graph, input) || is_view_tensor(finder->views, input);
    graph->blame.op = id;
    for (size_t i = 0; finder->is_alias[id] && i < op->sharing_count; i++) {
        const snug_sharing *entry = &op->sharing[i];
        if (why_invalid(graph, entry))
            return BAD_INPUT(finder->err, "operator '%s' cannot put '%s' on '%s': %s", op->name,
                             graph->tensors.at[entry->output].name, graph->tensors.at[input].name,
                             why_invalid(graph, entry));
        finder->views[entry->output] = snug_view_through(graph, finder->views, entry);
    }
    return SNUG_OK;
}

/* Operators may be listed in any order, so a view's input is resolved first. */
static snug_status resolve_chain(struct finder *finder, uint32_t id)
{
    snug_graph *graph = finder->graph;
    while (id != SNUG_NONE && finder->progress[id] == UNSEEN) {
        finder->progress[id] = OPEN;
        PUSH(finder->pool, finder->chain, id);
        id = finder->producer[graph->ops.at[id].sharing[0].input] - 1;
    }
    if (id != SNUG_NONE && finder->progress[id] == OPEN) {
        graph->blame.op = id;
        return BAD_INPUT(finder->err, "the operators form a cycle: '%s' makes a view of itself",
                         graph->ops.at[id].name);
    }
    while (finder->chain.count)
        TRY(resolve(finder, finder->chain.at[--finder->chain.count]));
    return SNUG_OK;
}

static snug_status find_view_ops(struct finder *finder)
{
    snug_graph *graph = finder->graph;
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        bool is_view = snug_is_view_op(graph, op);
        graph->blame.op = id;
        finder->progress[id] = is_view ? UNSEEN : DONE;
        if (!is_view && declares_alias(op))
            return BAD_INPUT(finder->err,
                             "operator '%s' makes an alias, so it may do nothing else: its outputs "
                             "must be plain values, listed in its sharing in order, as aliases of "
                             "one input; its other inputs must be constants",
                             op->name);
        for (size_t i = 0; is_view && i < op->outputs.count; i++) {
            if (finder->producer[op->outputs.at[i]])
                return BAD_INPUT(finder->err, "tensor '%s' is written twice",
                                 graph->tensors.at[op->outputs.at[i]].name);
            finder->producer[op->outputs.at[i]] = id + 1;
        }
    }
    return SNUG_OK;
}

static snug_status refuse_writes(const struct finder *finder, struct ids tensors, const char *what,
                                 const char *name)
{
    FOR_EACH (const uint32_t, tensor, tensors)
        if (is_view_tensor(finder->views, *tensor))
            return BAD_INPUT(finder->err, "tensor '%s' is an alias, so it cannot be %s '%s'",
                             finder->graph->tensors.at[*tensor].name, what, name);
    return SNUG_OK;
}

/* Refuses writes to aliases and control edges on them now, while the aliases still exist. */
static snug_status refuse_other_uses(const struct finder *finder)
{
    snug_graph *graph = finder->graph;
    for (uint32_t id = 0; id < graph->ops.count; id++) {
        const struct op *op = &graph->ops.at[id];
        graph->blame.op = id;
        if (!finder->is_alias[id])
            TRY(refuse_writes(finder, op->outputs, "an output of", op->name));
        TRY(refuse_writes(finder, op->scratch, "scratch of", op->name));
        FOR_EACH (const uint32_t, first, op->after)
            if (finder->is_alias[id] || (*first < graph->ops.count && finder->is_alias[*first]))
                return BAD_INPUT(finder->err,
                                 "operator '%s' makes an alias and has no step, so it takes no "
                                 "control edge: give that to its readers",
                                 graph->ops.at[finder->is_alias[id] ? id : *first].name);
    }
    graph->blame.op = SNUG_NONE;
    FOR_EACH (const struct region, region, graph->regions)
        TRY(refuse_writes(finder, region->inputs, "an input of", region->name));
    return SNUG_OK;
}

snug_status snug_remove_aliases(struct pool *scratch, snug_graph *graph, snug_error *err)
{
    struct finder finder = {.pool = scratch, .graph = graph, .err = err};
    snug_graph *stated;
    bool drops_sharing;
    if (!has_aliases(graph))
        return SNUG_OK;
    TRY(snug_no_views(scratch, graph, &finder.views));
    NEW(scratch, finder.producer, graph->tensors.count);
    NEW(scratch, finder.progress, graph->ops.count);
    NEW(scratch, finder.is_alias, graph->ops.count);
    TRY(find_view_ops(&finder));
    for (uint32_t id = 0; id < graph->ops.count; id++)
        TRY(resolve_chain(&finder, id));
    TRY(refuse_other_uses(&finder));
    NEW(&graph->pool, stated, 1);
    TRY(snug_clone_graph(&graph->pool, graph, stated));
    graph->stated = stated;
    return snug_remove_views(scratch, graph, finder.views, &drops_sharing, err);
}

void snug_restore_aliases(snug_graph *graph)
{
    const snug_graph *stated = graph->stated;
    if (!stated)
        return;
    memcpy(graph->tensors.at, stated->tensors.at, stated->tensors.count * sizeof(struct tensor));
    memcpy(graph->ops.at, stated->ops.at, stated->ops.count * sizeof(struct op));
    memcpy(graph->regions.at, stated->regions.at, stated->regions.count * sizeof(struct region));
    graph->stated = NULL;
    graph->removed_ops = 0;
}
