/* Operators that cut tensors, or join them. */
#include "formats/onnx/operators/rules.h"

/* Maps an element's index in a part to its index in the whole. The part begins at `start` on the
 * axis. */
static int64_t place_in_whole(const struct fact *whole, const struct fact *part, uint32_t axis,
                              int64_t start, int64_t index)
{
    int64_t run = product_of(part, axis, part->rank),
            inner = product_of(part, axis + 1, part->rank);
    return (index / run * whole->dims[axis] + start) * inner + index % run;
}

static void concat(struct rule *rule)
{
    size_t first = rule->op->variant ? 2 : 0, stride = rule->op->variant ? 3 : 1;
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, first));
    uint32_t axis = snug_axis(rule, snug_int(rule, "axis", 1), out->rank);
    bool is_known = true, has_empty = false;
    out->dims[axis] = 0;
    for (size_t k = first; k < rule->in_count; k += stride) {
        const struct fact *part = snug_in(rule, k);
        if (part->rank != out->rank || part->type != out->type)
            snug_rule_reject(rule, "its inputs differ in rank or type");
        is_known = is_known && part->numbers;
        has_empty |= !count_of(part); /* ONNX Runtime lets such a part have any shape. */
        for (uint32_t i = 0; i < out->rank; i++) {
            is_known = is_known && (i == axis || out->dims[i] == part->dims[i]);
            out->dims[i] = i == axis   ? clamped(out->dims[i] + part->dims[i])
                           : has_empty ? MAX(out->dims[i], part->dims[i])
                                       : snug_agree(rule, out->dims[i], part->dims[i]);
        }
    }
    if (rule->op->variant)
        return;
    rule->layout = product_of(out, 0, axis) == 1 ? JOINED : NEW_BYTES;
    union number *numbers = is_known ? snug_alloc_elements(rule, out) : NULL;
    int64_t start = 0;
    for (size_t k = 0; numbers && k < rule->in_count; start += rule->in[k++]->dims[axis])
        for (int64_t i = 0; i < count_of(rule->in[k]); i++)
            numbers[place_in_whole(out, rule->in[k], axis, start, i)] = rule->in[k]->numbers[i];
}

static void split(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    uint32_t axis = snug_axis(rule, snug_int(rule, "axis", 0), in->rank);
    struct list sizes = snug_lengths(rule, "split", 1);
    int64_t parts = (int64_t)rule->out_count, length = in->dims[axis], start = 0,
            even = snug_quotient(rule, length + parts - 1, parts);
    bool is_fixed = is_point(snug_extent(rule, 0, axis));
    if (sizes.count && sizes.count != rule->out_count)
        snug_rule_fail(rule, "it has %zu sizes for %zu outputs", sizes.count, rule->out_count);
    for (size_t k = 0; k < rule->out_count; k++) {
        struct fact *part = snug_out_like(rule, k, in);
        /* The last parts get the remainder, which is not monotonic in the length. */
        part->dims[axis] = nth(sizes, k,
                               is_fixed                        ? MAX(MIN(even, length - start), 0)
                               : rule->runs_on != LOWER_BOUNDS ? even
                               : k                             ? 0
                                                               : even);
        union number *numbers = in->numbers && (!has(rule, 1) || snug_is_fixed(rule, 1)) &&
                                        part->dims[axis] >= 0 && start >= 0 &&
                                        start + part->dims[axis] <= length
                                    ? snug_alloc_elements(rule, part)
                                    : NULL;
        for (int64_t i = 0; numbers && i < count_of(part); i++)
            numbers[i] = in->numbers[place_in_whole(in, part, axis, start, i)];
        start = clamped(start + part->dims[axis]);
    }
    snug_agree(rule, start, length);
    rule->layout = product_of(in, 0, axis) == 1 ? PARTS : NEW_BYTES;
}

static void pad(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_like(rule, 0, in);
    struct list pads = snug_lengths(rule, given(rule, "paddings") ? "paddings" : "pads", 1),
                axes = snug_list(rule, "axes", 3);
    size_t count = axes.is_given ? axes.count : in->rank;
    rule->layout = rule->has_bounds ? NEW_BYTES : SAME_BYTES;
    if (pads.count != 2 * count)
        snug_rule_reject(rule, "it has %zu pads for %zu axes", pads.count, count);
    for (size_t i = 0; i < count; i++) {
        int64_t *dim = &out->dims[snug_axis(rule, nth(axes, i, (int64_t)i), in->rank)];
        *dim = clamped(*dim + nth(pads, i, 0) + nth(pads, count + i, 0));
        if (nth(pads, i, 0) || nth(pads, count + i, 0))
            rule->layout = NEW_BYTES;
    }
    bool fills = in->rank == 1 && in->numbers && snug_is_fixed(rule, 1) &&
                 (!has(rule, 2) || snug_is_fixed(rule, 2)) && count == 1 &&
                 (snug_says(rule, "mode", "constant") || !given(rule, "mode"));
    union number *numbers = fills ? snug_alloc_elements(rule, out) : NULL, filler = {0};
    if (numbers && has(rule, 2) && count_of(rule->in[2]))
        filler = snug_onnx_cast(rule->in[2], 0, out->type);
    for (int64_t i = 0, from = -nth(pads, 0, 0); numbers && i < out->dims[0]; i++, from++)
        numbers[i] = from >= 0 && from < in->dims[0] ? in->numbers[from] : filler;
}

static void crop_or_pad(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    struct list sizes = snug_lengths(rule, NULL, 1), axes = snug_list(rule, "axes", SIZE_MAX);
    for (size_t i = 0; i < sizes.count; i++)
        out->dims[snug_axis(rule, nth(axes, i, (int64_t)i), out->rank)] = nth(sizes, i, 0);
}

const struct onnx_op snug_onnx_pieces[] = {{"Concat", concat, KIND_JOIN, NO_FLOPS, 0},
                                           {MICROSOFT "QLinearConcat", concat, KIND_DISCRETE, 0, 1},
                                           {"Split", split, KIND_MOVE, NO_FLOPS, 0},
                                           {"Pad", pad, KIND_PAD, NO_FLOPS, 0},
                                           {MICROSOFT "Pad", pad, KIND_PAD, NO_FLOPS, 0},
                                           {"CenterCropPad", crop_or_pad, KIND_MOVE, NO_FLOPS, 0},
                                           {0}};
