/* A network's values, nodes and ends. */
#include "codegen/network/network.h"

#include <math.h>

enum {
    MOST_NODES = 1 << 18
};

void snug_net_open(struct network *net, struct pool *pool, snug_error *err)
{
    *net = (struct network){.pool = pool, .own_batch = 1, .batch = 1, .err = err};
    net->nothing = (struct net_value){.type = ELEMENT_FLOAT32, .elements = 1};
    net->no_node.opcode = "nothing";
}

struct term snug_net_fail(struct network *net, const char *format, ...)
{
    if (is_sound(net)) {
        va_list arguments;
        va_start(arguments, format);
        snug_error_vset(net->err, format, arguments);
        va_end(arguments);
        if (net->name)
            snug_error_prefix(net->err, "cannot compile '%.120s' (%.60s): ", net->name, net->type);
        net->status = SNUG_BAD_INPUT;
    }
    return snug_net_whole(&net->nothing);
}

bool snug_net_keep(struct network *net, snug_status status)
{
    net->status = is_sound(net) ? status : net->status;
    return is_sound(net);
}

void *snug_net_alloc(struct network *net, size_t count, size_t size)
{
    void *memory = is_sound(net) ? snug_alloc(net->pool, count, size) : NULL;
    snug_net_keep(net, memory ? SNUG_OK : SNUG_NO_MEMORY);
    return memory;
}

int64_t snug_net_count(struct extents shape)
{
    int64_t count = 1;
    for (int32_t axis = 0; axis < shape.rank; axis++)
        count = MIN(count * shape.at[axis], (int64_t)1 << 31);
    return count;
}

bool snug_net_same(struct extents a, struct extents b)
{
    return a.rank == b.rank && memcmp(a.at, b.at, (size_t)a.rank * sizeof *a.at) == 0;
}

struct net_value *snug_net_value(struct network *net, enum element type, struct extents shape)
{
    struct extents span = shape;
    for (int32_t axis = 0; axis < shape.rank; axis++)
        span.at[axis] = shape.at[axis] < 0 ? INT32_MAX : MAX(shape.at[axis], 1);
    if (snug_net_count(span) > MAX_VALUE_BYTES / 4)
        snug_net_fail(net, "a tensor has more than 2^28 elements");
    struct net_value *value = snug_net_alloc(net, 1, sizeof *value);
    if (!value)
        return &net->nothing;
    *value = (struct net_value){.type = type,
                                .shape = shape,
                                .elements = (int32_t)snug_net_count(shape),
                                .tensor = SNUG_NONE};
    return value;
}

struct net_value *snug_net_value_like(struct network *net, const struct net_value *model,
                                      struct extents shape)
{
    struct net_value *value = snug_net_value(net, model->type, shape);
    value->scale = model->scale;
    value->zero_point = model->zero_point;
    value->is_shifted = model->is_shifted;
    return value;
}

struct term snug_net_constant(struct network *net, enum element type, struct extents shape,
                              union word **data)
{
    struct net_value *value = snug_net_value(net, type, shape);
    value->data = *data = snug_net_alloc(net, (size_t)value->elements, sizeof **data);
    return snug_net_whole(is_sound(net) ? value : &net->nothing);
}

union word snug_net_word(enum element type, double number)
{
    if (type == ELEMENT_FLOAT32)
        return (union word){.real = (float)number};
    if (type == ELEMENT_BOOL)
        return (union word){.integer = number != 0};
    return (union word){.integer = (int32_t)fmin(fmax(number, INT32_MIN), INT32_MAX)};
}

struct term snug_net_number(struct network *net, enum element type, double number)
{
    union word *data;
    struct term term = snug_net_constant(net, type, (struct extents){0}, &data);
    if (data)
        *data = snug_net_word(type, number);
    return term;
}

struct net_value *snug_net_list(struct network *net, const int32_t *numbers, int32_t count)
{
    union word *data;
    struct term list = snug_net_constant(net, ELEMENT_INT32, EXTENTS(count), &data);
    for (int32_t i = 0; data && i < count; i++)
        data[i].integer = numbers[i];
    return list.value;
}

double snug_net_read(struct term x, int32_t index)
{
    if (!x.value->data)
        return 0;
    union word word = x.value->data[snug_net_offset(&x, index)];
    return is_real_term(x) ? (double)word.real : (double)word.integer;
}

struct net_node *snug_net_node(struct network *net, const char *opcode,
                               struct net_value *const *inputs, size_t count)
{
    if (net->made == MOST_NODES)
        snug_net_fail(net, "the model takes more than 2^18 operations");
    struct net_node *node = snug_net_alloc(net, 1, sizeof *node);
    if (!node)
        return &net->no_node;
    *node = (struct net_node){
        .opcode = opcode, .name = net->name, .type = net->type, .place = net->made++};
    for (size_t i = 0; i < count; i++)
        NET_PUSH(net, node->inputs, inputs[i]);
    NET_PUSH(net, net->nodes, node);
    return is_sound(net) ? node : &net->no_node;
}

struct net_node *snug_net_clone(struct network *net, const struct net_node *node)
{
    struct net_node *clone = snug_net_node(net, node->opcode, node->inputs.at, node->inputs.count);
    clone->name = node->name, clone->type = node->type, clone->view = node->view;
    FOR_EACH (const struct operation_setting, setting, node->settings)
        NET_PUSH(net, clone->settings, *setting);
    return clone;
}

void snug_net_set(struct network *net, struct net_node *node, const char *name, double value)
{
    NET_PUSH(net, node->settings, (struct operation_setting){name, value});
}

double snug_net_setting(const struct net_node *node, const char *name)
{
    return setting_among(node->settings.at, node->settings.count, name, 0);
}

struct term snug_net_give(struct network *net, struct net_node *node, struct net_value *value)
{
    if (!value->elements)
        snug_net_fail(net, "its result is empty");
    if (!is_sound(net))
        return snug_net_whole(&net->nothing);
    node->outputs[node->outputs[0] != NULL] = value;
    value->maker = value->weight ? NULL : node;
    return snug_net_whole(value);
}

struct term snug_net_input(struct network *net, const char *name, enum element type,
                           struct extents shape)
{
    int32_t parts = net->training ? net->training->parts : 1;
    struct extents whole = shape;
    if (parts > 1 && !shape.rank)
        return snug_net_fail(net, "'%.200s' has no axis for the batch", name);
    whole.at[0] = (int32_t)MIN((int64_t)whole.at[0] * parts, INT32_MAX);
    struct net_value *value = snug_net_value(net, type, whole);
    value->name = name;
    NET_PUSH(net, net->inputs, value);
    if (parts > 1)
        value = snug_net_give(net, NODE(net, "part", value, net->progress),
                              snug_net_value(net, type, shape))
                    .value;
    return type == ELEMENT_INT64 ? snug_net_give(net, NODE(net, "cast", value),
                                                 snug_net_value(net, ELEMENT_INT32, shape))
                                 : snug_net_whole(value);
}

void snug_net_output(struct network *net, const char *name, enum element type, struct term x)
{
    NET_PUSH(net, net->outputs, x);
    NET_PUSH(net, net->ends, (struct net_end){name, type});
}

struct term snug_net_weight(struct network *net, const char *name, struct extents shape,
                            struct term initial, bool is_trained)
{
    const union word *data = initial.value ? snug_net_place(net, initial)->data : NULL;
    struct net_value *value = snug_net_value(net, ELEMENT_FLOAT32, shape);
    struct net_weight *weight = snug_net_alloc(net, 1, sizeof *weight);
    if (!weight || (initial.value && (!data || !is_real_term(initial))))
        return snug_net_fail(net, "the weight '%.200s' must be a float constant", name);
    *weight = (struct net_weight){data, .is_trained = is_trained, .is_listed = true, .shape = shape,
                                  .as_given = snug_net_whole(value)};
    value->name = name;
    value->weight = weight;
    NET_PUSH(net, net->weights, value);
    return weight->as_given;
}

bool snug_net_trains(const struct network *net, const char *name)
{
    const snug_graph *step = net->training ? net->training->step : NULL;
    uint32_t id = step ? snug_names_find(&step->names, name) : SNUG_NONE;
    return step && is_weight(step, id) && !step->tensors.at[id].is_frozen;
}

int32_t snug_net_rebatch(struct network *net, int32_t extent)
{
    if (net->batch == net->own_batch)
        return extent;
    if (extent % net->own_batch)
        snug_net_fail(net, "an axis of %" PRId32 " does not hold a batch of %" PRId32, extent,
                      net->own_batch);
    return (int32_t)MIN((int64_t)extent / net->own_batch * net->batch, INT32_MAX);
}
