/* Reads a node's settings. */
#include "codegen/import/onnx/site.h"

enum element snug_onnx_element(enum onnx_type type)
{
    switch (type) {
    case ONNX_FLOAT:
        return ELEMENT_FLOAT32;
    case ONNX_INT32:
    case ONNX_INT64:
        return ELEMENT_INT32;
    case ONNX_INT8:
        return ELEMENT_INT8;
    case ONNX_UINT8:
        return ELEMENT_UINT8;
    default:
        return type == ONNX_BOOL ? ELEMENT_BOOL : ELEMENT_OTHER;
    }
}

struct extents snug_onnx_shape(struct network *net, const struct fact *fact)
{
    struct extents shape = {(int32_t)MIN(fact->rank, MAX_VALUE_RANK), {0}};
    if (fact->form != TENSOR || fact->rank > MAX_VALUE_RANK)
        snug_net_fail(net, "only tensors of up to 8 axes can be compiled");
    for (int32_t axis = 0; axis < shape.rank; axis++)
        shape.at[axis] = saturated(fact->dims[axis]);
    return shape;
}

struct extents snug_onnx_output_shape(const struct onnx_site *it, size_t output)
{
    if (wants_output(it, output))
        return snug_onnx_shape(it->net, &it->action->outputs.at[output]->fact);
    return snug_net_fail(it->net, "it lacks output %zu", output).shape;
}

int32_t snug_onnx_batch_axis(const struct onnx_site *it, size_t input)
{
    const struct onnx_value *stated =
        input < it->action->inputs.count ? it->action->inputs.at[input] : NULL;
    struct extents shape = optional_in(it, input).shape;
    for (int32_t axis = 0; stated && it->net->batch != it->net->own_batch && axis < shape.rank;
         axis++)
        if (shape.at[axis] != stated->fact.dims[axis])
            return axis;
    return -1;
}

int32_t snug_onnx_axis(const struct onnx_site *it, int32_t axis)
{
    int32_t rank = in(it, 0).shape.rank;
    if (axis < -rank || axis >= rank) {
        snug_net_fail(it->net, "it has no axis %" PRId32, axis);
        return 0;
    }
    axis += axis < 0 ? rank : 0;
    if (axis == snug_onnx_batch_axis(it, 0))
        snug_net_fail(it->net, "it works along the batch, which must then be the model's own");
    return axis;
}

struct numbers snug_onnx_numbers(const struct onnx_site *it, const char *name, size_t input)
{
    const struct attribute *attribute = name ? attribute_of(it, name) : NULL;
    struct term given = optional_in(it, input);
    int32_t count = attribute     ? saturated((int64_t)attribute->integers.count)
                    : given.value ? saturated(snug_net_count(given.shape))
                                  : 0;
    if (!attribute && given.value && !given.value->data)
        snug_net_fail(it->net, "input %zu must be a constant", input);
    int32_t *numbers = snug_net_alloc(it->net, (size_t)count, sizeof *numbers);
    for (int32_t i = 0; numbers && i < count; i++)
        numbers[i] = saturated(attribute ? attribute->integers.at[i].integer
                                         : truncated(snug_net_read(given, i)));
    return (struct numbers){numbers, numbers ? count : 0};
}

double snug_onnx_scalar(const struct onnx_site *it, size_t input, double otherwise)
{
    struct term given = optional_in(it, input);
    if (given.value && (!given.value->data || snug_net_count(given.shape) != 1))
        snug_net_fail(it->net, "input %zu must be a constant of one element", input);
    return given.value && is_sound(it->net) ? snug_net_read(given, 0) : otherwise;
}

void snug_onnx_refuse(const struct onnx_site *it, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] != 0)) {
        char name[40] = "";
        const struct attribute *found =
            attribute_of(it, memcpy(name, names, MIN(length, sizeof name - 1)));
        if (found && (found->integer || found->real != 0 || found->integers.count ||
                      found->reals.count || found->text_count))
            snug_net_fail(it->net, "there is no kernel for it with '%s'", name);
    }
}

void snug_onnx_refuse_inputs(const struct onnx_site *it, size_t first, size_t end)
{
    for (size_t i = first; i < MIN(end, it->in.count); i++)
        if (it->in.at[i].value)
            snug_net_fail(it->net, "there is no kernel for it with input %zu", i);
}
