/* Views that cost nothing. A view is removed from a graph by folding its operator and letting its
 * readers read its base, which they then keep alive:
 *
 *     h = f(x)             h = f(x)
 *     v = view(h)    ->
 *     y = g(v)             y = g(h)
 *
 * Aliases are removed permanently when a graph is finished. Required views have buffers and steps
 * in a plan, so the planner removes them only while it searches (pipeline/views.c). */
#ifndef SNUG_IR_GRAPH_VIEWS_H
#define SNUG_IR_GRAPH_VIEWS_H

#include "ir/graph/graph.h"

/* Where a tensor's bytes are. A tensor that is no view is its own base. */
struct view {
    uint64_t offset;
    uint32_t base;
    bool is_whole; /* It has the size of its base, and starts with it. */
};

/* `tensor` may be SNUG_NONE. */
static inline bool is_view_tensor(const struct view *views, uint32_t tensor)
{
    return tensor != SNUG_NONE && views[tensor].base != tensor;
}

/* Makes a table in which each tensor is its own base. */
snug_status snug_no_views(struct pool *pool, const snug_graph *graph, struct view **views);

/* The view that `sharing` makes. `views` must already have the entry for its input. */
struct view snug_view_through(const snug_graph *graph, const struct view *views,
                              const snug_sharing *sharing);

/* Sets `names[base]` to the tensor through which the operator reads that base, or to SNUG_NONE if
 * it reads the base through several tensors. */
void snug_note_names(const struct op *op, const struct view *views, uint32_t *names);

/* Whether sharing with `input` is the same as sharing with its base. It is not if the operator also
 * reads those bytes through another tensor, as it would read them while overwriting them. */
static inline bool shares_as_base(const struct view *views, const uint32_t *names, uint32_t input)
{
    return views[input].is_whole && names[views[input].base] == input;
}

/* Removes the views from a clone, which must then be derived again. Sharing that is not valid for
 * the base is dropped if it is optional, which sets `*drops_sharing`, and is SNUG_BAD_INPUT if it
 * is required. */
snug_status snug_remove_views(struct pool *scratch, snug_graph *graph, const struct view *views,
                              bool *drops_sharing, snug_error *err);

/* Removes the aliases of a graph that is being finished, if it has any, and sets `stated`. */
snug_status snug_remove_aliases(struct pool *scratch, snug_graph *graph, snug_error *err);

/* Undoes snug_remove_aliases after a failure. */
void snug_restore_aliases(snug_graph *graph);

#endif
