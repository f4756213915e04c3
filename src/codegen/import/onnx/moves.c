/* Operators that make or move elements. Most are views. */
#include "codegen/import/onnx/site.h"

static struct term constant(struct onnx_site *it)
{
    const struct attribute *value = attribute_of(it, "value");
    const struct fact *fact = wants_output(it, 0) ? &it->action->outputs.at[0]->fact : NULL;
    if (value && value->tensor)
        return snug_onnx_stored(it->net, it->model, value->tensor);
    return fact && fact->numbers ? snug_onnx_known(it->net, fact)
                                 : snug_net_fail(it->net, "it is sparse, or is text");
}

static struct term constant_of_shape(struct onnx_site *it)
{
    struct term one = attribute_of(it, "value") ? constant(it) : net_real(it->net, 0);
    return snug_net_broadcast(it->net, snug_net_reshape(it->net, one, (struct extents){0}),
                              snug_onnx_output_shape(it, 0));
}

static struct term range(struct onnx_site *it)
{
    union word *data;
    double start = snug_onnx_scalar(it, 0, 0), step = snug_onnx_scalar(it, 2, 1);
    struct term x =
        snug_net_constant(it->net, in(it, 0).value->type, snug_onnx_output_shape(it, 0), &data);
    for (int32_t i = 0; data && i < x.value->elements; i++)
        data[i] = snug_net_word(x.value->type, start + i * step);
    return x;
}

static struct term identity(struct onnx_site *it)
{
    return in(it, 0);
}

/* A batch of another size goes to the first axis that has as many elements before it. */
static struct term reshape(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct extents shape = snug_onnx_output_shape(it, 0), outer = x.shape, before = shape;
    if ((outer.rank = snug_onnx_batch_axis(it, 0)) >= 0) {
        for (before.rank = 0;
             before.rank + 1 < shape.rank && (snug_net_count(before) < snug_net_count(outer) ||
                                              shape.at[before.rank] % it->net->own_batch);)
            before.rank++;
        shape.at[before.rank] = snug_net_count(before) == snug_net_count(outer)
                                    ? snug_net_rebatch(it->net, shape.at[before.rank])
                                    : 0;
    }
    return snug_net_reshape(it->net, x, shape);
}

static struct term unsqueeze(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct extents shape = snug_onnx_output_shape(it, 0);
    struct numbers axes = snug_onnx_numbers(it, "axes", 1);
    for (int32_t axis = 0, next = 0; axis < shape.rank; axis++) {
        bool is_new = false;
        for (int32_t i = 0; i < axes.count; i++)
            is_new |= axes.at[i] == axis || axes.at[i] == axis - shape.rank;
        shape.at[axis] = is_new ? 1 : x.shape.at[next++];
    }
    return snug_net_reshape(it->net, x, shape);
}

static struct term transpose(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct numbers given = snug_onnx_numbers(it, "perm", SIZE_MAX);
    struct extents order = x.shape;
    unsigned seen = 0;
    for (int32_t i = 0; i < order.rank; i++) {
        order.at[i] = listed_at(given, i, order.rank - 1 - i);
        seen |= order.at[i] >= 0 && order.at[i] < order.rank ? 1U << order.at[i] : 0;
    }
    return seen + 1 == 1U << order.rank ? snug_net_transpose(x, order)
                                        : snug_net_fail(it->net, "its order of axes is not one");
}

static struct term slice(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct extents shape = snug_onnx_output_shape(it, 0);
    struct numbers starts = snug_onnx_numbers(it, "starts", 1),
                   axes = snug_onnx_numbers(it, "axes", 3), steps = snug_onnx_numbers(it, NULL, 4);
    for (int32_t i = 0; i < starts.count && is_sound(it->net); i++) {
        int32_t axis = listed_at(axes, i, i), step = listed_at(steps, i, 1),
                batch = snug_onnx_batch_axis(it, 0);
        if (batch >= 0 && (axis == batch || axis == batch - shape.rank) && step == 1 &&
            shape.at[batch] == it->action->inputs.at[0]->fact.dims[batch])
            continue;
        axis = snug_onnx_axis(it, axis);
        int32_t size = x.shape.at[axis], start = starts.at[i] + (starts.at[i] < 0 ? size : 0);
        x = snug_net_slice(it->net, x, axis, MAX(MIN(start, size - 1), 0), shape.at[axis], step);
    }
    return x;
}

static struct term split(struct onnx_site *it)
{
    int32_t axis = snug_onnx_axis(it, int_of(it, "axis", 0)), first = 0;
    for (size_t k = 0; k < it->action->outputs.count && is_sound(it->net); k++) {
        it->out.at[k] = snug_net_slice(it->net, in(it, 0), axis, first,
                                       snug_onnx_output_shape(it, k).at[axis], 1);
        first += it->out.at[k].shape.at[axis];
    }
    return it->out.at[0].value ? it->out.at[0] : in(it, 0);
}

static struct term expand(struct onnx_site *it)
{
    struct extents shape = snug_onnx_output_shape(it, 0);
    struct term x = snug_net_raise(in(it, 0), shape.rank);
    int32_t batch = snug_onnx_batch_axis(it, 0) + shape.rank - in(it, 0).shape.rank;
    if (snug_onnx_batch_axis(it, 0) >= 0 && batch >= 0)
        shape.at[batch] = x.shape.at[batch];
    return snug_net_broadcast(it->net, x, shape);
}

static struct term tile(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct numbers repeats = snug_onnx_numbers(it, NULL, 1);
    for (int32_t axis = 0; axis < x.shape.rank; axis++) {
        if (listed_at(repeats, axis, 1) == 1)
            continue;
        struct term turned = snug_net_swap(x, 0, snug_onnx_axis(it, axis));
        struct extents shape = turned.shape;
        if (shape.rank == MAX_VALUE_RANK)
            return snug_net_fail(it->net, "it has too many axes");
        shape.at[0] = saturated((int64_t)shape.at[0] * repeats.at[axis]);
        turned = snug_net_raise(turned, shape.rank + 1);
        turned.shape.at[0] = repeats.at[axis], turned.steps[0] = 0;
        x = snug_net_swap(snug_net_reshape(it->net, turned, shape), 0, axis);
    }
    return x;
}

static struct term concat(struct onnx_site *it)
{
    for (size_t i = 0; i < it->in.count; i++)
        it->in.at[i] = in(it, i);
    return snug_net_join(it->net, it->in.at, it->in.count,
                         snug_onnx_axis(it, int_of(it, "axis", 1)));
}

static struct term gather(struct onnx_site *it)
{
    return snug_net_gather(it->net, in(it, 0), in(it, 1),
                           snug_onnx_axis(it, int_of(it, "axis", 0)));
}

/* The data with its first `depth` axes as one, and each tuple of indices as a place along that. */
static struct term flat_indices(struct onnx_site *it, struct term *data)
{
    struct network *net = it->net;
    struct term indices = in(it, 1), flat = NO_TERM;
    int32_t last = indices.shape.rank - 1, depth = last < 0 ? 0 : indices.shape.at[last];
    struct extents outer = data->shape, shape = {data->shape.rank - depth + 1, {0}};
    if (depth < 1 || depth > data->shape.rank)
        return snug_net_fail(net, "its indices name no axes");
    for (int32_t axis = 0; axis < depth; axis++) {
        int32_t size = data->shape.at[snug_onnx_axis(it, axis)];
        struct term index =
            snug_net_gather(net, indices, snug_net_number(net, ELEMENT_INT32, axis), last);
        index = snug_net_select(net, snug_net_apply(net, "less", index, 0),
                                snug_net_apply(net, "add", index, size), index);
        flat = net_add(net, index, axis ? snug_net_apply(net, "multiply", flat, size) : NO_TERM);
    }
    outer.rank = depth;
    shape.at[0] = saturated(snug_net_count(outer));
    memcpy(shape.at + 1, data->shape.at + depth, (size_t)(shape.rank - 1) * sizeof *shape.at);
    *data = snug_net_reshape(net, *data, shape);
    return flat;
}

static struct term gather_nd(struct onnx_site *it)
{
    struct term data = in(it, 0), indices = flat_indices(it, &data);
    snug_onnx_refuse(it, "batch_dims");
    return snug_net_gather(it->net, data, indices, 0);
}

/* The box that the constant indices fill in order, as a view of the data; false if there is none.
 */
static bool find_box(struct onnx_site *it, struct term flat, struct extents *corner,
                     struct extents *box)
{
    struct term indices = in(it, 1), places = {.shape = in(it, 0).shape};
    int32_t depth = indices.shape.at[indices.shape.rank - 1],
            count = saturated(snug_net_count(flat.shape));
    int32_t first = places.start = (int32_t)snug_net_read(flat, 0),
            last = (int32_t)snug_net_read(flat, count - 1), step = 1;
    *box = places.shape, *corner = (struct extents){box->rank, {0}};
    places.shape.rank = depth;
    for (int32_t axis = depth; axis-- > 0;) {
        int32_t size = places.shape.at[axis];
        corner->at[axis] = first % size;
        places.shape.at[axis] = box->at[axis] = last % size - first % size + 1;
        places.steps[axis] = step;
        first /= size, last /= size, step *= size;
        if (box->at[axis] < 1 || corner->at[axis] < 0)
            return false;
    }
    for (int32_t i = 0; i < count; i++)
        if (snug_net_count(places.shape) != count ||
            snug_net_read(flat, i) != snug_net_offset(&places, i))
            return false;
    return !first && !last;
}

/* As exporters write an assignment to a slice. */
static struct term scatter_nd(struct onnx_site *it)
{
    struct network *net = it->net;
    struct term x = in(it, 0), flattened = x, flat = flat_indices(it, &flattened);
    struct extents corner, box;
    if (!is_sound(net) || !snug_net_count(x.shape) || !snug_net_count(flat.shape))
        return x;
    if (!flat.value->data || !is_text(text_of(it, "reduction", "none"), "none") ||
        !find_box(it, flat, &corner, &box))
        return snug_net_fail(net,
                             "there is a kernel only for constant indices that replace a slice");
    struct term patch = snug_net_reshape(net, in(it, 2), box);
    if (snug_net_same(box, x.shape))
        return patch;
    struct net_value *whole = snug_net_place(net, x), *part = snug_net_place(net, patch);
    return snug_net_give(
        net,
        NODE(net, "dynamic_update_slice", whole, part, snug_net_list(net, corner.at, corner.rank)),
        snug_net_value_like(net, whole, x.shape));
}

/* Each margin is a view of the input. */
static struct term with_margins(struct onnx_site *it, struct term x, int32_t axis, int32_t before,
                                int32_t after, const char *mode)
{
    int32_t size = x.shape.at[axis], step = is_text(mode, "reflect") ? -1 : is_text(mode, "wrap");
    struct term first = snug_net_slice(it->net, x, axis,
                                       step < 0 ? before
                                       : step   ? size - before
                                                : 0,
                                       before, step);
    return JOIN(it->net, axis, first, x,
                snug_net_slice(it->net, x, axis,
                               step < 0 ? size - 2
                               : step   ? 0
                                        : size - 1,
                               after, step));
}

static struct term pad(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct numbers margins = snug_onnx_numbers(it, "pads", 1),
                   axes = snug_onnx_numbers(it, NULL, 3);
    const char *mode = text_of(it, "mode", "constant");
    int32_t before[MAX_VALUE_RANK] = {0}, after[MAX_VALUE_RANK] = {0}, count = margins.count / 2;
    for (int32_t i = 0; i < count; i++) {
        if (!margins.at[i] && !margins.at[count + i])
            continue;
        int32_t axis = snug_onnx_axis(it, listed_at(axes, i, i));
        before[axis] = margins.at[i], after[axis] = margins.at[count + i];
        if (!is_text(mode, "constant"))
            x = with_margins(it, x, axis, before[axis], after[axis], mode);
    }
    return is_text(mode, "constant")
               ? snug_net_pad(it->net, x, before, after,
                              snug_onnx_scalar(it, 2, real_of(it, "value", 0)))
               : x;
}

static struct term move_blocks(struct onnx_site *it)
{
    struct term x = in(it, 0);
    struct extents to = snug_onnx_output_shape(it, 0);
    int32_t block = int_of(it, "blocksize", 1), *from = x.shape.at;
    to.at[0] = from[0];
    if (it->opcode)
        x = snug_net_transpose(
            snug_net_reshape(it->net, x,
                             EXTENTS(from[0], from[1], to.at[2], block, to.at[3], block)),
            EXTENTS(0, 3, 5, 1, 2, 4));
    else if (is_text(text_of(it, "mode", "DCR"), "DCR"))
        x = snug_net_transpose(
            snug_net_reshape(it->net, x,
                             EXTENTS(from[0], block, block, to.at[1], from[2], from[3])),
            EXTENTS(0, 3, 4, 1, 5, 2));
    else
        x = snug_net_transpose(
            snug_net_reshape(it->net, x,
                             EXTENTS(from[0], to.at[1], block, block, from[2], from[3])),
            EXTENTS(0, 1, 4, 2, 5, 3));
    return snug_net_reshape(it->net, x, to);
}

static struct term triangle(struct onnx_site *it)
{
    struct term x = in(it, 0), zero = snug_net_number(it->net, x.value->type, 0);
    int32_t last = snug_onnx_axis(it, -1), is_upper = int_of(it, "upper", 1) != 0;
    struct term below =
        snug_net_causal_mask(it->net, x.shape.at[snug_onnx_axis(it, -2)], x.shape.at[last],
                             saturated(truncated(snug_onnx_scalar(it, 1, 0))) - is_upper);
    return snug_net_select(it->net, below, is_upper ? zero : x, is_upper ? x : zero);
}

const struct onnx_import snug_onnx_move_imports[] = {{"Constant", constant, NULL},
                                                     {"ConstantOfShape", constant_of_shape, NULL},
                                                     {"Range", range, NULL},
                                                     {"Identity", identity, NULL},
                                                     {"Reshape", reshape, NULL},
                                                     {"Flatten", reshape, NULL},
                                                     {"Squeeze", reshape, NULL},
                                                     {"Unsqueeze", unsqueeze, NULL},
                                                     {"Transpose", transpose, NULL},
                                                     {"Slice", slice, NULL},
                                                     {"Split", split, NULL},
                                                     {"Expand", expand, NULL},
                                                     {"Tile", tile, NULL},
                                                     {"Concat", concat, NULL},
                                                     {"Gather", gather, NULL},
                                                     {"GatherND", gather_nd, NULL},
                                                     {"ScatterND", scatter_nd, NULL},
                                                     {"Pad", pad, NULL},
                                                     {"DepthToSpace", move_blocks, NULL},
                                                     {"SpaceToDepth", move_blocks, "to depth"},
                                                     {"Trilu", triangle, NULL},
                                                     {0}};
