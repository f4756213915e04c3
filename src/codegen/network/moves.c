/* Operations that move elements, and that no view can stand for. */
#include <math.h>

#include "codegen/network/network.h"

static void fold_join(struct network *net, const struct term *parts, size_t count, int32_t axis,
                      struct term whole, union word *data)
{
    int32_t first = 0;
    FOR_EACH_OF (const struct term, part, parts, count) {
        struct term to = snug_net_slice(net, whole, axis, first, part->shape.at[axis], 1);
        for (int32_t i = 0, end = (int32_t)snug_net_count(to.shape); is_sound(net) && i < end; i++)
            data[snug_net_offset(&to, i)] = part->value->data[snug_net_offset(part, i)];
        first += part->shape.at[axis];
    }
}

/* Drops the empty parts. One that was made for a single sample is repeated for the batch. */
static term_vec fitted_parts(struct network *net, const struct term *parts, size_t count,
                             int32_t axis, struct extents *shape)
{
    term_vec kept = {0};
    int64_t length = 0;
    bool are_alike = true;
    FOR_EACH_OF (const struct term, part, parts, count) {
        for (int32_t other = 0; other < shape->rank; other++)
            shape->at[other] = MAX(shape->at[other], part->shape.at[other]);
        are_alike &= are_quantised_alike(part->value, parts->value);
    }
    FOR_EACH_OF (const struct term, part, parts, count) {
        if (!snug_net_count(part->shape))
            continue;
        struct term own = are_alike ? *part : snug_net_unshift(net, *part);
        shape->at[axis] = part->shape.at[axis];
        length += shape->at[axis];
        NET_PUSH(net, kept, snug_net_broadcast(net, own, *shape));
        if (kept.count && own.value->type != kept.at->value->type)
            snug_net_fail(net, "its operands differ in type");
    }
    shape->at[axis] = (int32_t)MIN(length, INT32_MAX);
    return kept;
}

struct term snug_net_join(struct network *net, const struct term *parts, size_t count, int32_t axis)
{
    if (!count || axis < 0 || axis >= parts->shape.rank)
        return snug_net_fail(net, "it has nothing to join along that axis");
    struct extents shape = parts->shape;
    term_vec kept = fitted_parts(net, parts, count, axis, &shape);
    const struct term *largest = NULL;
    if (!is_sound(net) || kept.count < 2)
        return kept.count ? *kept.at : *parts;
    FOR_EACH (const struct term, part, kept)
        if (!part->value->data && (!largest || part->shape.at[axis] > largest->shape.at[axis]))
            largest = part;
    if (!largest) {
        union word *data;
        struct term whole = snug_net_constant(net, kept.at->value->type, shape, &data);
        fold_join(net, kept.at, kept.count, axis, whole, data);
        return whole;
    }
    struct extents order = snug_net_order(*largest);
    VEC(struct net_value *) inputs = {0};
    FOR_EACH (const struct term, part, kept)
        NET_PUSH(net, inputs, snug_net_place_as(net, *part, order));
    struct net_node *node = snug_net_node(net, "concatenate", inputs.at, inputs.count);
    for (int32_t i = 0; i < order.rank; i++)
        if (order.at[i] == axis)
            snug_net_set(net, node, "axis", i);
    shape = snug_net_transpose((struct term){.shape = shape}, order).shape;
    return snug_net_untranspose(
        snug_net_give(net, node, snug_net_value_like(net, largest->value, shape)), order);
}

static struct term pad_constant(struct network *net, struct term x, const int32_t *before,
                                const int32_t *after, struct term filler)
{
    for (int32_t axis = 0; axis < x.shape.rank; axis++) {
        struct extents first = x.shape, last = x.shape;
        first.at[axis] = MAX(before[axis], 0), last.at[axis] = MAX(after[axis], 0);
        x = JOIN(net, axis, snug_net_broadcast(net, filler, first), x,
                 snug_net_broadcast(net, filler, last));
    }
    return x;
}

struct term snug_net_pad(struct network *net, struct term x, const int32_t *before,
                         const int32_t *after, double filler)
{
    int32_t margins[2 * MAX_VALUE_RANK];
    for (int32_t axis = 0; axis < x.shape.rank; axis++) {
        int64_t kept = (int64_t)x.shape.at[axis] + MIN(before[axis], 0) + MIN(after[axis], 0);
        x = snug_net_slice(net, x, axis, -MAX(MIN(before[axis], 0), -INT32_MAX),
                           (int32_t)MAX(kept, -1), 1);
    }
    struct term element =
        snug_net_number(net, x.value->type, filler - (x.value->is_shifted ? 128 : 0));
    if (x.value->data)
        return pad_constant(net, x, before, after, element);
    struct extents order = snug_net_order(x), shape = order;
    for (ptrdiff_t i = 0; i < order.rank; i++) {
        margins[2 * i] = MAX(before[order.at[i]], 0),
                    margins[2 * i + 1] = MAX(after[order.at[i]], 0);
        shape.at[i] = (int32_t)MIN(
            (int64_t)x.shape.at[order.at[i]] + margins[2 * i] + margins[2 * i + 1], INT32_MAX);
    }
    if (snug_net_count(shape) == snug_net_count(x.shape))
        return x;
    struct net_node *node = NODE(net, "pad", snug_net_place_as(net, x, order),
                                 snug_net_list(net, margins, 2 * order.rank), element.value);
    return snug_net_untranspose(snug_net_give(net, node, snug_net_value_like(net, x.value, shape)),
                                order);
}

static int32_t index_at(struct network *net, struct term indices, int32_t which, int32_t size)
{
    int32_t index = (int32_t)snug_net_read(indices, which);
    if (index >= -size && index < size)
        return index < 0 ? index + size : index;
    snug_net_fail(net, "the index %" PRId32 " is outside an axis of %" PRId32, index, size);
    return 0;
}

/* Constant indices that are evenly spaced along each of their axes make a view. */
static bool view_by(struct network *net, struct term indices, int32_t size, struct term *picks)
{
    int32_t count = (int32_t)snug_net_count(indices.shape);
    if (!indices.value->data || !count)
        return false;
    *picks = (struct term){.shape = indices.shape, .start = index_at(net, indices, 0, size)};
    for (int32_t axis = indices.shape.rank, step = 1; axis-- > 0; step *= indices.shape.at[axis]) {
        picks->steps[axis] =
            indices.shape.at[axis] > 1 ? index_at(net, indices, step, size) - picks->start : 1;
        if (fabs((double)picks->steps[axis] * (indices.shape.at[axis] - 1)) >= size)
            return false;
    }
    for (int32_t i = 0; i < count; i++)
        if (index_at(net, indices, i, size) != snug_net_offset(picks, i))
            return false;
    return true;
}

static void fold_gather(struct network *net, struct term x, struct term indices, int32_t axis,
                        int32_t elements, union word *data)
{
    int32_t inner = snug_net_whole(x.value).steps[axis], size = x.shape.at[axis];
    int32_t count = (int32_t)snug_net_count(indices.shape);
    for (int32_t i = 0; data && i < elements; i++) {
        int32_t slice = i / inner / count * size + index_at(net, indices, i / inner % count, size);
        data[i] = x.value->data[slice * inner + i % inner];
    }
}

struct term snug_net_gather(struct network *net, struct term x, struct term indices, int32_t axis)
{
    struct term y = x, picks = {0};
    int32_t added = indices.shape.rank;
    if (axis >= x.shape.rank || x.shape.rank + added - 1 > MAX_VALUE_RANK ||
        !snug_net_count(x.shape))
        return snug_net_fail(net, "its input is empty, or its result has more than 8 axes");
    bool is_view = view_by(net, indices, x.shape.at[axis], &picks);
    y.shape.rank += added - 1;
    y.start += is_view ? picks.start * x.steps[axis] : 0;
    for (int32_t i = axis; i < y.shape.rank; i++) {
        bool is_picked = i < axis + added;
        y.shape.at[i] = is_picked ? indices.shape.at[i - axis] : x.shape.at[i - added + 1];
        y.steps[i] = !is_picked ? x.steps[i - added + 1]
                     : is_view  ? picks.steps[i - axis] * x.steps[axis]
                                : 0;
    }
    if (is_view)
        return y;
    x = snug_net_whole(snug_net_place(net, x));
    if (x.value->data && indices.value->data) {
        union word *data;
        y = snug_net_constant(net, x.value->type, y.shape, &data);
        fold_gather(net, x, indices, axis, y.value->elements, data);
        return y;
    }
    struct net_value *picked = snug_net_place(net, indices);
    struct net_node *node = NODE(net, "gather", x.value, picked);
    snug_net_set(net, node, "axis", axis);
    snug_net_set(net, node, "wraps", 1);
    return snug_net_give(net, node, snug_net_value_like(net, x.value, y.shape));
}

struct term snug_net_resize(struct network *net, struct term x, struct term rows,
                            struct term columns, bool blends)
{
    const struct extents order = EXTENTS(0, 2, 3, 1);
    if (x.shape.rank != order.rank)
        return snug_net_fail(net, "only an image of 4 axes can be resized");
    struct extents shape =
        EXTENTS(x.shape.at[0], rows.shape.at[0], columns.shape.at[0], x.shape.at[1]);
    struct net_value *image = snug_net_place_as(net, x, order);
    struct net_node *node = NODE(net, blends ? "resize_bilinear" : "resize_nearest", image,
                                 snug_net_list(net, shape.at + 1, 2), rows.value, columns.value);
    return snug_net_untranspose(snug_net_give(net, node, snug_net_value_like(net, image, shape)),
                                order);
}

struct term snug_net_positions(struct network *net, int32_t size, int32_t count,
                               struct resize_rule rule)
{
    int32_t spans = rule.aligns_corners && count > 1;
    float half = rule.by_centres ? 0.5F : 0,
          step = (float)(size - spans) / (float)MAX(count - spans, 1);
    union word *data;
    struct term places = snug_net_constant(net, ELEMENT_FLOAT32, EXTENTS(count), &data);
    for (int32_t i = 0; data && i < count; i++) {
        float at = ((float)i + half) * step;
        data[i].real = fminf(rule.blends           ? fmaxf(at - half, 0)
                             : rule.aligns_corners ? roundf(at)
                                                   : floorf(at),
                             (float)(size - 1));
    }
    return places;
}
