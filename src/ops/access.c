#include "ops/access.h"

#include "ops/table.h"

const char snug_unusual_operator[] = "its shapes or settings are unusual";

static bool has_output_shape(const struct op_site *site, const struct tensor *input,
                             int except_axis)
{
    if (!input || input->rank != site->output->rank)
        return false;
    for (int axis = 0; axis < (int)input->rank; axis++)
        if (axis != except_axis && input->shape[axis] != site->output->shape[axis])
            return false;
    return true;
}

static unsigned all_axes(const struct op_site *site)
{
    return (1U << site->output->rank) - 1;
}

static void pass_along(struct access_map *map, size_t input, unsigned axes)
{
    for (int axis = 0; axis < BOX_AXES; axis++)
        if (axes >> axis & 1)
            map->axis_maps[input][axis] = ALONG(axis);
    map->axes = axes;
}

/* With NumPy's broadcasting. */
const char *snug_map_elementwise(const struct op_site *site, struct access_map *map)
{
    int rank = (int)site->output->rank;
    for (size_t i = 0; i < site->op->inputs.count; i++) {
        const struct tensor *input = input_at(site, i);
        int skipped = rank - (input ? (int)input->rank : 0);
        if (skipped < 0)
            return snug_unusual_operator;
        for (int axis = skipped; input && axis < rank; axis++) {
            if (input->shape[axis - skipped] == site->output->shape[axis])
                map->axis_maps[i][axis] = ALONG(axis - skipped);
            else if (input->shape[axis - skipped] != 1)
                return snug_unusual_operator;
        }
    }
    map->axes = all_axes(site);
    return NULL;
}

/* Each row along the axis is independent, as in a softmax. */
const char *snug_map_rows(const struct op_site *site, struct access_map *map)
{
    if (!has_output_shape(site, site->input, NO_AXIS) || site->op->inputs.count > 1)
        return snug_unusual_operator;
    pass_along(map, 0, all_axes(site) & ~(1U << site->attributes->axis));
    return NULL;
}

/* Each row of the first input is multiplied by a whole matrix of the second. The batch axes
 * broadcast as in NumPy. */
static const char *map_batched_product(const struct op_site *site, struct access_map *map)
{
    int rank = (int)site->output->rank;
    for (size_t i = 0; i < 2; i++) {
        const struct tensor *input = input_at(site, i);
        int skipped = rank - (int)input->rank;
        if (skipped < 0 || input->rank < 2)
            return snug_unusual_operator;
        for (int axis = skipped; axis < rank - (i ? 2 : 1); axis++) {
            if (input->shape[axis - skipped] == site->output->shape[axis])
                map->axis_maps[i][axis] = ALONG(axis - skipped);
            else if (input->shape[axis - skipped] != 1 || axis == rank - 2)
                return snug_unusual_operator;
        }
    }
    map->axes = all_axes(site) >> 1;
    map->work = (uint64_t)site->input->shape[site->input->rank - 1];
    return NULL;
}

/* Each row along the last axis is multiplied by the whole matrix. */
const char *snug_map_product(const struct op_site *site, struct access_map *map)
{
    int last = (int)site->output->rank - 1;
    const struct tensor *matrix = input_at(site, 1), *bias = input_at(site, 2);
    if (site->op->kind == KIND_MATMUL && site->op->inputs.count == 2 && matrix && matrix->rank > 2)
        return map_batched_product(site, map);
    if (!has_output_shape(site, site->input, last) || !matrix || matrix->rank != 2 ||
        elements_of(matrix) != (uint64_t)(site->input->shape[last] * site->output->shape[last]) ||
        (bias && elements_of(bias) != (uint64_t)site->output->shape[last]))
        return snug_unusual_operator;
    pass_along(map, 0, all_axes(site) >> 1);
    map->work = (uint64_t)site->input->shape[last];
    return NULL;
}

/* The other inputs have one number for each channel. */
const char *snug_map_channelwise(const struct op_site *site, struct access_map *map)
{
    uint32_t channels = site->attributes->axis;
    if (!has_output_shape(site, site->input, NO_AXIS))
        return snug_unusual_operator;
    pass_along(map, 0, all_axes(site));
    for (size_t i = 1; i < site->op->inputs.count; i++) {
        const struct tensor *list = input_at(site, i);
        if (!list || list->rank != 1 || list->shape[0] != site->output->shape[channels])
            return snug_unusual_operator;
        map->axis_maps[i][channels] = ALONG(0);
    }
    return NULL;
}

static int64_t span_of(const snug_window *window)
{
    return (window->size - 1) * window->dilation + 1;
}

/* Whether the output has one element for each position of the window, and each position overlaps
 * the input. */
static bool slides(const snug_window *window, int64_t inputs, int64_t outputs)
{
    int64_t span = span_of(window), room = inputs + window->before + window->after - span;
    return MAX(span, window->stride) <= LONGEST_AXIS && MIN(window->before, window->after) >= 0 &&
           MAX(window->before, window->after) < span && room >= 0 &&
           outputs == room / window->stride + 1;
}

/* Tiles of an operator that pads by the SAME rule rely on that rule, whatever padding it states. */
static bool is_same_padding(const snug_window *window, int64_t inputs, int64_t outputs)
{
    int64_t padding = MAX((outputs - 1) * window->stride + span_of(window) - inputs, 0);
    return outputs == (inputs + window->stride - 1) / window->stride &&
           window->before == padding / 2;
}

/* Every axis but that of the channels. */
static bool map_windows(const struct op_site *site, struct access_map *map)
{
    const snug_attributes *attributes = site->attributes;
    if (!attributes->windows || site->input->rank != site->output->rank)
        return false;
    for (int axis = 0; axis < (int)site->output->rank; axis++) {
        const snug_window *window = &attributes->windows[axis];
        if (axis == (int)attributes->axis)
            continue;
        int64_t inputs = site->input->shape[axis], outputs = site->output->shape[axis];
        if (!slides(window, inputs, outputs) ||
            (attributes->pads_itself && !is_same_padding(window, inputs, outputs)))
            return false;
        map->axis_maps[0][axis] = (struct axis_map){
            axis, (int32_t)window->stride, (int32_t)span_of(window), (int32_t)window->before, 1};
    }
    map->axes = all_axes(site) & ~(1U << attributes->axis);
    return true;
}

const char *snug_map_pool(const struct op_site *site, struct access_map *map)
{
    int channels = (int)site->attributes->axis;
    if (!map_windows(site, map) || site->op->inputs.count > 1 ||
        site->input->shape[channels] != site->output->shape[channels])
        return snug_unusual_operator;
    map->axis_maps[0][channels] = ALONG(channels);
    map->axes = all_axes(site);
    map->border = site->attributes->pads_itself ? BORDER_IGNORED : BORDER_NONE;
    return NULL;
}

/* A group of the output's channels reads a part of the filter and the bias. It reads all of the
 * input's channels, or in a depthwise convolution only its own. */
const char *snug_map_convolution(const struct op_site *site, struct access_map *map)
{
    const snug_attributes *attributes = site->attributes;
    const struct tensor *filter = input_at(site, 1), *bias = input_at(site, 2);
    int channels = (int)attributes->axis;
    if (!map_windows(site, map) || !filter || site->op->inputs.count > 3 ||
        attributes->filter_axis >= filter->rank ||
        filter->shape[attributes->filter_axis] != site->output->shape[channels])
        return snug_unusual_operator;
    int64_t outputs = site->output->shape[channels];
    bool is_depthwise = attributes->groups == (uint64_t)outputs &&
                        site->input->shape[channels] == outputs &&
                        (outputs > 1 || attributes->filter_axis);
    map->border = attributes->pads_itself ? BORDER_ZEROS : BORDER_NONE;
    map->work = elements_of(filter) / (uint64_t)outputs;
    /* A filter with the output's channels last is a depthwise one, even for one input channel. */
    if ((!is_depthwise && (attributes->groups > 1 || attributes->filter_axis)) ||
        (bias && (bias->rank != 1 || bias->shape[0] != outputs)))
        return NULL;
    map->axes = all_axes(site);
    map->axis_maps[0][channels] = is_depthwise ? ALONG(channels) : NO_AXIS_MAP;
    map->axis_maps[1][channels] = ALONG((int)attributes->filter_axis);
    if (site->op->inputs.count > 2)
        map->axis_maps[2][channels] = ALONG(0);
    return NULL;
}

const char *snug_map_pad(const struct op_site *site, struct access_map *map)
{
    if (!site->attributes->windows || site->input->rank != site->output->rank)
        return snug_unusual_operator;
    for (int axis = 0; axis < (int)site->input->rank; axis++) {
        const snug_window *margins = &site->attributes->windows[axis];
        if (MIN(margins->before, margins->after) < 0 ||
            margins->before + site->input->shape[axis] + margins->after !=
                site->output->shape[axis])
            return snug_unusual_operator;
        map->axis_maps[0][axis] = (struct axis_map){axis, 1, 1, (int32_t)margins->before, 1};
    }
    map->axes = all_axes(site);
    map->border = BORDER_ADDED;
    return NULL;
}

const char *snug_map_transpose(const struct op_site *site, struct access_map *map)
{
    const uint32_t *sources = site->attributes->permutation;
    if (!sources || site->input->rank != site->output->rank)
        return snug_unusual_operator;
    for (size_t axis = 0; axis < site->input->rank; axis++) {
        if (site->input->shape[sources[axis]] != site->output->shape[axis])
            return snug_unusual_operator;
        map->axis_maps[0][axis] = ALONG((int)sources[axis]);
    }
    map->axes = all_axes(site);
    return NULL;
}

/* The axes that are longer than 1 must be the same on both sides, and in the same order. */
const char *snug_map_reshape(const struct op_site *site, struct access_map *map)
{
    static const char REGROUPS[] = "it does more than add or drop axes of length 1";
    int source = 0, rank = (int)site->input->rank;
    for (size_t i = 0; i < site->op->inputs.count; i++)
        if (is_value(site->graph, site->op->inputs.at[i]) != (i == 0))
            return snug_unusual_operator;
    for (int axis = 0; axis < (int)site->output->rank; axis++) {
        if (site->output->shape[axis] == 1)
            continue;
        while (source < rank && site->input->shape[source] == 1)
            source++;
        if (source == rank || site->input->shape[source] != site->output->shape[axis])
            return REGROUPS;
        map->axis_maps[0][axis] = ALONG(source++);
    }
    map->axes = all_axes(site);
    return elements_of(site->input) == elements_of(site->output) ? NULL : REGROUPS;
}

const char *snug_map_join(const struct op_site *site, struct access_map *map)
{
    for (size_t i = 0; i < site->op->inputs.count; i++) {
        if (!has_output_shape(site, input_at(site, i), (int)site->attributes->axis))
            return snug_unusual_operator;
        pass_along(map, i, all_axes(site) & ~(1U << site->attributes->axis));
    }
    return NULL;
}

/* Nearest-neighbour resizing. Kernels find the source in floating point, which is exact for powers
 * of two. */
const char *snug_map_resize(const struct op_site *site, struct access_map *map)
{
    if (site->input->rank != site->output->rank)
        return snug_unusual_operator;
    for (int axis = 0; axis < (int)site->input->rank; axis++) {
        int64_t factor = site->output->shape[axis] / site->input->shape[axis];
        if (factor * site->input->shape[axis] != site->output->shape[axis] || factor & (factor - 1))
            return "it does not enlarge by a power of two";
        map->axis_maps[0][axis] = (struct axis_map){axis, 1, 1, 0, (int32_t)factor};
    }
    map->axes = all_axes(site);
    return NULL;
}

static const char *check_operand(const snug_graph *graph, uint32_t id)
{
    if (id == SNUG_NONE)
        return NULL;
    const struct tensor *tensor = &graph->tensors.at[id];
    if (!is_constant(graph, id) && !is_value(graph, id))
        return "it uses a variable";
    if (!tensor->shape || tensor->rank > BOX_AXES || tensor->bytes > INT32_MAX)
        return snug_unusual_operator;
    for (size_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] > LONGEST_AXIS || tensor->shape[axis] < is_value(graph, id))
            return snug_unusual_operator;
    if (is_constant(graph, id))
        return NULL;
    uint64_t bytes = saturating_mul(elements_of(tensor), snug_element_bytes(tensor));
    return !bytes || bytes > tensor->bytes || tensor->non_reusable || tensor->pinned != SNUG_UNSET
               ? snug_unusual_operator
               : NULL;
}

static const char *check_operands(const snug_graph *graph, const struct op *op)
{
    const char *why = NULL;
    FOR_EACH_OF (const snug_sharing, sharing, op->sharing, op->sharing_count)
        if (sharing->required)
            return "its output must lie on its input";
    for (size_t i = 0; !why && i < op->outputs.count; i++)
        why = check_operand(graph, op->outputs.at[i]);
    for (size_t i = 0; !why && i < op->inputs.count; i++)
        why = check_operand(graph, op->inputs.at[i]);
    return why;
}

static const char *check_op(const snug_graph *graph, const struct op *op)
{
    if (!snug_op_table[op->kind].map || !op->attributes)
        return "Snugfit knows no way to cut it";
    if (!has_one_output(op) || op->inputs.count > MAX_CUT_OPERANDS || op->has_effects ||
        op->is_random || op->control || !is_value(graph, op->outputs.at[0]) ||
        !graph->tensors.at[op->outputs.at[0]].rank ||
        !elements_of(&graph->tensors.at[op->inputs.at[0]]))
        return snug_unusual_operator;
    return check_operands(graph, op);
}

static void clear_axis_maps(const struct op *op, struct access_map *map)
{
    for (size_t i = 0; i < op->inputs.count * BOX_AXES; i++)
        map->axis_maps[i / BOX_AXES][i % BOX_AXES] = NO_AXIS_MAP;
}

snug_status snug_map_access(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct access_map *map)
{
    *map = (struct access_map){.why_whole = check_op(graph, op)};
    if (!op->inputs.count || op->inputs.count > MAX_CUT_OPERANDS)
        return SNUG_OK;
    NEW(pool, map->axis_maps, op->inputs.count);
    clear_axis_maps(op, map);
    if (map->why_whole)
        return SNUG_OK;
    struct op_site site = site_of(graph, op);
    map->why_whole = snug_op_table[op->kind].map(&site, map);
    return SNUG_OK;
}

void snug_map_whole(const snug_graph *graph, const struct op *op, struct access_map *map)
{
    bool is_usual = map->axis_maps && op->outputs.count && op->region == SNUG_MAIN_REGION &&
                    op->inputs.at[0] != SNUG_NONE;
    FOR_EACH (const uint32_t, output, op->outputs)
        is_usual = is_usual && is_value(graph, *output) && graph->tensors.at[*output].rank;
    map->why_whole = is_usual ? check_operands(graph, op) : snug_unusual_operator;
    map->axes = 0;
    if (is_usual)
        clear_axis_maps(op, map);
}
