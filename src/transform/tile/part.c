#include "transform/tile/part.h"

struct box snug_whole_box(const struct tensor *tensor)
{
    struct box box = {{0}, {1, 1, 1, 1}};
    for (size_t axis = 0; axis < MIN(tensor->rank, BOX_AXES); axis++)
        box.high[axis] = (int32_t)MIN(tensor->shape[axis], INT32_MAX);
    return box;
}

/* A pad needs some input, so a margin is written together with the elements beside it. */
static void take_margins(int32_t first, int32_t end, int32_t extent, int32_t *low, int32_t *high)
{
    *low = MIN(*low, end - 1);
    *high = MAX(*high, first + 1);
    *low = *low <= first ? 0 : *low;
    *high = *high >= end ? extent : *high;
}

void snug_widen(const snug_graph *graph, const struct op *op, const struct access_map *access_map,
                struct box *box)
{
    const struct tensor *output = &graph->tensors.at[op->outputs.at[0]];
    for (int axis = 0; axis < (int)output->rank; axis++) {
        const struct axis_map *axis_map = &access_map->axis_maps[access_map->image][axis];
        int32_t extent = (int32_t)output->shape[axis], *low = &box->low[axis],
                *high = &box->high[axis];
        if (!(access_map->axes >> axis & 1)) {
            *low = 0;
            *high = extent;
        } else if (access_map->border == BORDER_ADDED) {
            int32_t inside = (int32_t)graph->tensors.at[op->inputs.at[0]].shape[axis];
            take_margins(axis_map->padding / axis_map->stride,
                         (axis_map->padding + inside - 1) / axis_map->stride + 1, extent, low,
                         high);
        } else if (access_map->border == BORDER_SCATTERED) {
            *low -= *low % axis_map->stride;
            *high = MIN((int32_t)round_up((uint64_t)*high, (uint64_t)axis_map->stride), extent);
        } else if (axis_map->repeats > 1) {
            *low -= *low % axis_map->repeats;
            *high = MIN((int32_t)round_up((uint64_t)*high, (uint64_t)axis_map->repeats), extent);
        }
    }
}

static struct box input_box(const struct axis_map *axis_maps, const struct box *input,
                            const struct box *output, const struct box *wanted, bool with_padding)
{
    struct box box = *input;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        const struct axis_map *axis_map = &axis_maps[axis];
        bool is_cut = box_extent(wanted, axis) < box_extent(output, axis);
        if (axis_map->axis == NO_AXIS || !(is_cut || with_padding))
            continue;
        int32_t end = input->high[axis_map->axis];
        int32_t low = wanted->low[axis] / axis_map->repeats * axis_map->stride - axis_map->padding;
        int32_t high = (wanted->high[axis] - 1) / axis_map->repeats * axis_map->stride -
                       axis_map->padding + axis_map->span;
        box.low[axis_map->axis] = with_padding ? low : MAX(low, 0);
        box.high[axis_map->axis] = !is_cut ? MAX(high, end) : with_padding ? high : MIN(high, end);
    }
    return box;
}

static bool own_padding_suits(const struct axis_map *axis_maps, const struct box *wanted,
                              const struct part_access *part)
{
    for (int axis = 0; axis < BOX_AXES; axis++) {
        const struct axis_map *axis_map = &axis_maps[axis];
        if (axis_map->axis == NO_AXIS)
            continue;
        int32_t inputs = box_extent(&part->reads[0], axis_map->axis);
        int32_t outputs = (inputs + axis_map->stride - 1) / axis_map->stride;
        int32_t before = MAX((outputs - 1) * axis_map->stride + axis_map->span - inputs, 0) / 2;
        if (outputs != box_extent(wanted, axis) ||
            before != part->reads[0].low[axis_map->axis] - part->padded.low[axis_map->axis])
            return false;
    }
    return true;
}

/* Grows the input until only whole strides are missing at each end. The operator's SAME padding
 * then lines up with that of the whole. */
static void add_spare_rows(const struct axis_map *axis_maps, const struct box *input,
                           struct part_access *part)
{
    for (int axis = 0; axis < BOX_AXES; axis++) {
        const struct axis_map *axis_map = &axis_maps[axis];
        if (axis_map->axis == NO_AXIS)
            continue;
        int32_t *low = &part->reads[0].low[axis_map->axis],
                *high = &part->reads[0].high[axis_map->axis];
        *low -= *low % axis_map->stride;
        *high += (input->high[axis_map->axis] - *high) % axis_map->stride;
        part->written.low[axis] = *low / axis_map->stride;
        part->written.high[axis] = (*high + axis_map->stride - 1) / axis_map->stride;
    }
}

/* A transposed convolution: input i adds to `span` outputs from i * stride - padding on. For each
 * input left out, a part leaves out one stride of outputs, so the kernel derives the same padding
 * as for the whole. Outputs near a cut lack some terms, and are sliced off. */
static void scatter(const struct axis_map *axis_maps, const struct box *input,
                    const struct box *output, struct box *read, struct box *written)
{
    *read = *input;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        const struct axis_map *axis_map = &axis_maps[axis];
        if (axis_map->axis == NO_AXIS)
            continue;
        int32_t stride = axis_map->stride, inputs = input->high[axis];
        int32_t low = written->low[axis], high = written->high[axis];
        int32_t beyond = output->high[axis] - inputs * stride;
        int32_t first = MAX(low + axis_map->padding - axis_map->span + stride, 0) / stride;
        int32_t end = (high - 1 + MAX(axis_map->padding, -beyond)) / stride + 1;
        read->low[axis] = MIN(MIN(first, low / stride), inputs - 1);
        read->high[axis] = MIN(end, inputs);
        written->low[axis] = read->low[axis] * stride;
        written->high[axis] = read->high[axis] * stride + beyond;
    }
}

void snug_find_part_access(const struct box *full_boxes, const struct op *op,
                           const struct access_map *access_map, const struct box *wanted,
                           unsigned style, struct part_access *part)
{
    const struct box *output = &full_boxes[op->outputs.at[0]],
                     *first = &full_boxes[op->inputs.at[0]];
    for (size_t i = 0; i < op->inputs.count; i++)
        part->reads[i] = op->inputs.at[i] == SNUG_NONE
                             ? NO_BOX
                             : input_box(access_map->axis_maps[i], &full_boxes[op->inputs.at[i]],
                                         output, wanted, false);
    part->written = *wanted;
    part->drops_padding = false;
    if (access_map->border == BORDER_SCATTERED)
        scatter(access_map->axis_maps[access_map->image],
                &full_boxes[op->inputs.at[access_map->image]], output,
                &part->reads[access_map->image], &part->written);
    if (access_map->border >= BORDER_ZEROS) {
        bool may_pad = access_map->border == BORDER_ZEROS && !(style & SPARE_ROWS);
        part->padded = input_box(access_map->axis_maps[0], first, output, wanted, true);
        if (!(style & UPPER_BOUND) && own_padding_suits(access_map->axis_maps[0], wanted, part))
            part->padded = part->reads[0];
        else if (may_pad || (!(style & UPPER_BOUND) && boxes_equal(&part->padded, &part->reads[0])))
            part->drops_padding = true;
        else
            add_spare_rows(access_map->axis_maps[0], first, part);
    }
    if (!part->drops_padding)
        part->padded = part->reads[0];
}
