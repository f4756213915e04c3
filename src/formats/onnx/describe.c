/* Translates a node's attributes and constant inputs into the graph's snug_attributes. */
#include "formats/onnx/program.h"

enum {
    CHANNELS = 1,
    FIRST_BROADCASTING_OPSET = 7,
    MAX_SETTING = 1 << 24
};

struct node_description {
    snug_attributes attributes;
    snug_window windows[ONNX_MAX_RANK];
    uint32_t permutation[ONNX_MAX_RANK];
    enum kind kind;
};

static bool is_type(const struct rule *rule, const char *type)
{
    return strcmp(rule->node->type, type) == 0;
}

static bool is_default(const struct rule *rule, const char *name, const char *text)
{
    return !given(rule, name) || snug_says(rule, name, text);
}

static bool is_small(const snug_window *window)
{
    return MIN(window->size, MIN(window->stride, window->dilation)) >= 1 &&
           MAX(window->size, MAX(window->stride, window->dilation)) <= MAX_SETTING &&
           MIN(window->before, window->after) >= 0 &&
           MAX(window->before, window->after) <= MAX_SETTING;
}

static bool describe_windows(struct rule *rule, const struct fact *weights,
                             struct node_description *it)
{
    const struct fact *in = rule->in[0];
    struct list sizes = snug_list(rule, "kernel_shape", SIZE_MAX),
                strides = snug_list(rule, "strides", SIZE_MAX),
                dilations = snug_list(rule, "dilations", SIZE_MAX),
                pads = snug_list(rule, "pads", SIZE_MAX);
    bool is_lower = snug_says(rule, "auto_pad", "SAME_LOWER");
    bool is_same = is_lower || snug_says(rule, "auto_pad", "SAME_UPPER");
    /* With ceil_mode a window may overhang the input. That equals more padding, provided that the
     * pool ignores padding. */
    bool may_overhang = !weights && !snug_int(rule, "count_include_pad", 0);
    if (in->rank < 3 || (weights && weights->rank != in->rank))
        return false;
    if (snug_says(rule, "auto_pad", "VALID"))
        pads.count = 0;
    it->windows[0] = it->windows[CHANNELS] = (snug_window){1, 1, 1, 0, 0};
    for (uint32_t axis = 2, i = 0; axis < in->rank; axis++, i++) {
        snug_window *window = &it->windows[axis];
        *window =
            (snug_window){weights ? weights->dims[axis] : nth(sizes, i, 0), nth(strides, i, 1),
                          nth(dilations, i, 1), nth(pads, i, 0), nth(pads, in->rank - 2 + i, 0)};
        /* Runtimes disagree on how SAME pads a dilated window, or one shorter than its stride. */
        if (!is_small(window) || rule->out->dims[axis] > MAX_SETTING ||
            (is_same && (window->dilation > 1 || window->size < window->stride)))
            return false;
        int64_t needed = (rule->out->dims[axis] - 1) * window->stride +
                         (window->size - 1) * window->dilation + 1 - in->dims[axis];
        if (is_same) {
            window->before = (MAX(needed, 0) + is_lower) / 2;
            window->after = MAX(needed, 0) - window->before;
        } else if (may_overhang) {
            window->after = MAX(window->after, needed - window->before);
        }
        /* ONNX Runtime refuses a pool whose padding is as long as its kernel. */
        if (!is_small(window) || (!weights && MAX(window->before, window->after) >= window->size))
            return false;
    }
    it->attributes.windows = it->windows;
    it->attributes.axis = CHANNELS;
    it->attributes.groups =
        (uint64_t)MAX(weights ? snug_int(rule, "group", 1) : in->dims[CHANNELS], 1);
    return true;
}

static bool describe_pad(struct rule *rule, struct node_description *it)
{
    uint32_t rank = rule->in[0]->rank;
    if (!is_default(rule, "mode", "constant") || has(rule, 3) ||
        (has(rule, 1) && !snug_is_fixed(rule, 1)))
        return false;
    struct list pads = snug_list(rule, "pads", 1);
    for (uint32_t axis = 0; axis < rank; axis++) {
        it->windows[axis] = (snug_window){1, 1, 1, nth(pads, axis, -1), nth(pads, rank + axis, -1)};
        if (!is_small(&it->windows[axis]))
            return false;
    }
    it->attributes.windows = it->windows;
    return true;
}

static bool describe_transpose(struct rule *rule, struct node_description *it)
{
    uint32_t rank = rule->in[0]->rank, seen = 0;
    struct list order = snug_list(rule, "perm", SIZE_MAX);
    for (uint32_t axis = 0; axis < rank; axis++) {
        int64_t source = nth(order, axis, rank - 1 - axis);
        if (source < 0 || source >= rank || seen >> source & 1)
            return false;
        seen |= 1U << source;
        it->permutation[axis] = (uint32_t)source;
    }
    it->attributes.permutation = it->permutation;
    return true;
}

/* Accepts nearest-neighbour resizing by scales. Absolute output sizes would be wrong for a tile. */
static bool describe_resize(struct rule *rule, struct node_description *it)
{
    size_t scales = rule->in_count > 2 ? 2 : 1;
    bool floors = snug_says(rule, "coordinate_transformation_mode", "asymmetric") &&
                  snug_says(rule, "nearest_mode", "floor");
    bool rounds = is_default(rule, "coordinate_transformation_mode", "half_pixel") &&
                  is_default(rule, "nearest_mode", "round_prefer_floor");
    if (!is_default(rule, "mode", "nearest") || !(floors || rounds) || given(rule, "axes") ||
        has(rule, 3) || !snug_is_fixed(rule, scales) ||
        count_of(rule->in[scales]) != rule->in[0]->rank)
        return false;
    for (uint32_t axis = 0; axis < rule->in[0]->rank; axis++)
        if (real_at(rule->in[scales], axis) * (double)rule->in[0]->dims[axis] !=
            (double)rule->out->dims[axis])
            return false;
    it->kind = KIND_RESIZE;
    return true;
}

static bool take_axis(struct rule *rule, int64_t otherwise, struct node_description *it)
{
    int64_t rank = rule->in[0]->rank, axis = snug_int(rule, "axis", otherwise);
    it->attributes.axis = (uint32_t)(axis < 0 ? axis + rank : axis);
    return axis >= -rank && axis < rank;
}

/* A scale for each index of an axis is not broadcast as NumPy would. */
static bool has_single_settings(const struct rule *rule)
{
    for (size_t i = 1; i < rule->in_count; i++)
        if (has(rule, i) && count_of(rule->in[i]) != 1)
            return false;
    return true;
}

static bool describe(struct rule *rule, struct node_description *it)
{
    const struct fact *in = rule->in[0];
    switch (it->kind) {
    case KIND_CONVOLUTION:
        return is_type(rule, "Conv") && has(rule, 1) && describe_windows(rule, rule->in[1], it);
    case KIND_MAX_POOL:
    case KIND_AVERAGE_POOL:
        return given(rule, "kernel_shape") && describe_windows(rule, NULL, it);
    case KIND_BATCH_NORM:
        it->attributes.axis = CHANNELS;
        return in->rank > CHANNELS && !snug_int(rule, "training_mode", 0) &&
               snug_int(rule, "spatial", 1);
    case KIND_MATMUL:
        return is_type(rule, "MatMul") && in->rank > 1 && has(rule, 1) && rule->in[1]->rank > 1;
    case KIND_SOFTMAX: /* Before opset 13 it also normalises over all later axes. */
        return take_axis(rule, rule->frame->opset < 13 ? 1 : -1, it) &&
               (rule->frame->opset >= 13 || it->attributes.axis == in->rank - 1);
    case KIND_JOIN:
        return is_type(rule, "Concat") && take_axis(rule, 1, it);
    case KIND_RESHAPE:
        return in->rank;
    case KIND_PAD:
        return describe_pad(rule, it);
    case KIND_TRANSPOSE:
        return describe_transpose(rule, it);
    case KIND_MOVE:
        return (is_type(rule, "Resize") || is_type(rule, "Upsample")) && describe_resize(rule, it);
    case KIND_CAST:
        return !is_type(rule, "CastLike") && has_single_settings(rule) &&
               !snug_int(rule, "block_size", 0);
    case KIND_ADD:
    case KIND_LINEAR:
    case KIND_MULTIPLY:
    case KIND_ELEMENTWISE:
    case KIND_ACTIVATION:
    case KIND_ROUNDING:
        return rule->op->traits & (OVERWRITES_ANY | OVERWRITES_FIRST);
    default:
        return false;
    }
}

static bool are_fixed_tensors(value_vec values)
{
    for (size_t i = 0; i < values.count; i++)
        if (values.at[i] &&
            (values.at[i]->least || values.at[i]->is_declared || values.at[i]->fact.form != TENSOR))
            return false;
    return values.count && values.at[0];
}

snug_status snug_onnx_describe(struct pool *pool, struct rule *rule, struct onnx_action *action)
{
    struct node_description it = {.attributes = SNUG_ATTRIBUTES_INIT, .kind = action->kind};
    snug_attributes *kept;
    if (*rule->node->domain || rule->frame->opset < FIRST_BROADCASTING_OPSET || is_stuck(rule) ||
        action->outputs.count != 1 || !are_fixed_tensors(action->inputs) ||
        !are_fixed_tensors(action->outputs) || action->outputs.at[0]->is_constant ||
        !describe(rule, &it))
        return SNUG_OK;
    size_t rank = rule->in[0]->rank;
    NEED(kept = snug_copy(pool, &it.attributes, sizeof *kept));
    if (kept->windows)
        NEED(kept->windows = snug_copy(pool, it.windows, rank * sizeof *it.windows));
    if (kept->permutation)
        NEED(kept->permutation = snug_copy(pool, it.permutation, rank * sizeof *it.permutation));
    action->attributes = kept;
    action->kind = it.kind;
    return SNUG_OK;
}
