/* Validates and copies a tensor's quantisation and an operator's attributes. */
#include <math.h>
#include <string.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "base/options.h"
#include "ir/graph/graph.h"

/* Products of two such numbers and an extent still fit in 63 bits. */
static const int64_t MAX_WINDOW = INT32_MAX;

snug_status snug_take_quantisation(snug_graph *graph, snug_quantisation given,
                                   struct tensor *tensor, snug_error *err)
{
    if (!given.count)
        return SNUG_OK;
    if (!given.scales || !given.zero_points)
        return BAD_INPUT(err, "its scales or its zero points are NULL");
    if (given.count > 1 && (given.axis >= tensor->rank || given.count > MAX_COUNT ||
                            tensor->shape[given.axis] != (int64_t)given.count))
        return BAD_INPUT(err, "it has %zu scales, which is not the length of its axis %" PRIu32,
                         given.count, given.axis);
    for (size_t i = 0; i < given.count; i++)
        if (!isfinite(given.scales[i]))
            return BAD_INPUT(err, "its scale %zu is not finite", i);
    NEED(given.scales = snug_copy(&graph->pool, given.scales, given.count * sizeof *given.scales));
    NEED(given.zero_points =
             snug_copy(&graph->pool, given.zero_points, given.count * sizeof *given.zero_points));
    tensor->quantisation = given;
    return SNUG_OK;
}

static bool is_within(int64_t number, int64_t least)
{
    return number >= least && number <= MAX_WINDOW;
}

static snug_status validate_lists(const snug_attributes *attributes, size_t rank, snug_error *err)
{
    uint64_t seen = 0;
    for (size_t axis = 0; attributes->windows && axis < rank; axis++) {
        const snug_window *window = &attributes->windows[axis];
        if (!is_within(window->size, 1) || !is_within(window->stride, 1) ||
            !is_within(window->dilation, 1) || !is_within(window->before, -MAX_WINDOW) ||
            !is_within(window->after, -MAX_WINDOW))
            return BAD_INPUT(err,
                             "along axis %zu, its window, stride and dilation must be 1 or more, "
                             "and they and the padding below 2^31",
                             axis);
    }
    for (size_t axis = 0; attributes->permutation && axis < rank; axis++) {
        uint32_t source = attributes->permutation[axis];
        if (source >= rank || seen >> source & 1)
            return BAD_INPUT(err, "its permutation is no order of %zu axes", rank);
        seen |= UINT64_C(1) << source;
    }
    return SNUG_OK;
}

snug_status snug_take_attributes(snug_graph *graph, const snug_attributes *given, struct op *op,
                                 snug_error *err)
{
    snug_attributes ours = SNUG_ATTRIBUTES_INIT;
    if (!given)
        return SNUG_OK;
    TRY(snug_take_struct(&ours, given, "snug_attributes", err));
    if (!op->kind || !op->inputs.count || op->inputs.at[0] == SNUG_NONE)
        return BAD_INPUT(err, "attributes need a kind and a first input");
    size_t rank = graph->tensors.at[op->inputs.at[0]].rank;
    if (ours.axis >= MAX(rank, 1) || ours.filter_axis >= MAX_RANK || !ours.groups)
        return BAD_INPUT(err,
                         "an axis that its attributes name does not exist, or it has no groups");
    TRY(validate_lists(&ours, rank, err));
    TRY(snug_validate_name(ours.function, err));
    if (ours.windows)
        NEED(ours.windows = snug_copy(&graph->pool, ours.windows, rank * sizeof *ours.windows));
    if (ours.permutation)
        NEED(ours.permutation =
                 snug_copy(&graph->pool, ours.permutation, rank * sizeof *ours.permutation));
    if (ours.function)
        NEED(ours.function = snug_copy_text(&graph->pool, ours.function, strlen(ours.function)));
    NEED(op->attributes = snug_copy(&graph->pool, &ours, sizeof ours));
    return SNUG_OK;
}
