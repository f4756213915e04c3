/* Adds a layer's values, weights and operators to the graph. */
#include "formats/nntrainer/layers/layers.h"

typedef VEC(snug_sharing) sharing_vec;

snug_status snug_ini_read_dims(struct layer_site *site, const char *key, struct ini_span text,
                               struct dims *dims)
{
    *dims = (struct dims){{1, 1, 1, 1}};
    for (size_t count = 0; text.begin; count++) {
        if (count == RANK)
            return REFUSE(site->cursor, key, "%s must be channels:height:width", key);
        memmove(dims->at, dims->at + 1, WIDTH * sizeof *dims->at);
        TRY(snug_ini_integer(site->cursor, key, snug_ini_next_item(&text, ':'), POSITIVE,
                             &dims->at[WIDTH]));
    }
    dims->at[BATCH] = site->network->batch;
    return SNUG_OK;
}

static snug_status add_tensor(struct layer_site *site, snug_tensor_spec *spec, uint32_t *id)
{
    spec->type = "float32";
    spec->bytes = spec->alignment = ELEMENT_BYTES;
    for (size_t axis = 0; axis < spec->rank; axis++) {
        if (spec->shape[axis] > MAX_DIMENSION)
            return BAD_INPUT(site->cursor->err,
                             "tensor '%.200s' is too large: a dimension passes 2^30", spec->name);
        spec->bytes = saturating_mul(spec->bytes, (uint64_t)spec->shape[axis]);
    }
    return snug_graph_add_tensor(site->network->graph, spec, id, site->cursor->err);
}

snug_status snug_ini_add_value(struct layer_site *site, const char *name, struct dims dims,
                               uint32_t *id)
{
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name = name);
    spec.shape = dims.at, spec.rank = RANK;
    return add_tensor(site, &spec, id);
}

/* At first the operator borrows its list of inputs, and has no `room`. Such a list is copied. */
static snug_status append_input(struct layer_site *site, struct layer_op *op, uint32_t id)
{
    id_vec given = op->inputs;
    if (!given.room) {
        op->inputs = (id_vec){0};
        for (size_t i = 0; i < given.count; i++)
            PUSH(site->cursor->pool, op->inputs, given.at[i]);
    }
    PUSH(site->cursor->pool, op->inputs, id);
    return SNUG_OK;
}

snug_status snug_ini_take_weight(struct layer_site *site, struct layer_op *op, struct weight weight)
{
    const snug_graph *graph = site->network->graph;
    const struct ini_layer *owner = site->layer->owner;
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    NEED(spec.name = snug_format(site->cursor->pool, "%s:%s%s", owner->name,
                                 weight.prefix ? weight.prefix : "", weight.name));
    spec.storage = SNUG_STORAGE_CONSTANT;
    spec.is_frozen = weight.is_frozen || !owner->is_trainable;
    spec.shape = weight.shape;
    while (spec.rank < RANK && weight.shape[spec.rank])
        spec.rank++;
    uint32_t id = snug_names_find(&graph->names, spec.name);
    if (id == SNUG_NONE)
        TRY(add_tensor(site, &spec, &id));
    const struct tensor *tensor = &graph->tensors.at[id];
    if (tensor->rank != spec.rank ||
        memcmp(tensor->shape, spec.shape, spec.rank * sizeof *spec.shape) != 0)
        return REFUSE(site->cursor, "shared_from",
                      "the layers that share '%.200s' need different shapes of it", spec.name);
    return append_input(site, op, id);
}

snug_status snug_ini_take_bias(struct layer_site *site, struct layer_op *op, struct weight bias)
{
    bool is_disabled = false;
    TRY(snug_ini_flag(site->cursor, "disable_bias", &is_disabled));
    return is_disabled ? SNUG_OK : snug_ini_take_weight(site, op, bias);
}

struct layer_op snug_ini_default_op(const struct layer_site *site, enum reuse reuse)
{
    return (struct layer_op){.kind = site->layer->type->kind,
                             .inputs = {site->layer->inputs.at, site->layer->inputs.count, 0},
                             .dims = input_dims(site, 0),
                             .reuse = reuse};
}

/* A sum of many inputs is made two at a time, so the first two must not be needed again. */
static bool is_read_late(const struct layer_op *op, size_t index)
{
    for (size_t i = MAX(index, 2); i < op->inputs.count; i++)
        if (op->inputs.at[i] == op->inputs.at[index])
            return true;
    return false;
}

static snug_status list_sharing(struct layer_site *site, const struct layer_op *op,
                                struct ids outputs, sharing_vec *list)
{
    const snug_graph *graph = site->network->graph;
    bool splits = outputs.count > 1;
    uint64_t offset = 0;
    for (size_t i = 0; i < (splits ? outputs.count : op->inputs.count); i++) {
        snug_sharing sharing = {
            op->reuse == OVERWRITES_INPUT ? SNUG_SHARING_OVERWRITE : SNUG_SHARING_VIEW,
            outputs.at[splits ? i : 0], op->inputs.at[splits ? 0 : i], false, offset};
        uint64_t read = graph->tensors.at[sharing.input].bytes,
                 written = graph->tensors.at[sharing.output].bytes;
        if (op->reuse == OVERWRITES_INPUT && is_read_late(op, i))
            continue;
        if (op->reuse == AS_PARTS)
            offset += MIN(read, written);
        if (op->reuse == AS_PARTS || (is_value(graph, sharing.input) && read == written))
            PUSH(site->cursor->pool, *list, sharing);
    }
    return SNUG_OK;
}

static const char *name_of(const struct layer_site *site, const struct layer_op *op)
{
    if (!op->part)
        return site->layer->name;
    return site->output ? snug_format(site->cursor->pool, "%s/%s%zu", site->layer->name, op->part,
                                      site->output)
                        : snug_format(site->cursor->pool, "%s/%s", site->layer->name, op->part);
}

snug_status snug_ini_add_op_into(struct layer_site *site, const struct layer_op *op,
                                 struct ids outputs)
{
    double elements = (double)extent_of(dims_of(site, outputs.at[0]), BATCH, RANK);
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    sharing_vec sharing = {0};
    if (op->reuse != NO_REUSE)
        TRY(list_sharing(site, op, outputs, &sharing));
    NEED(spec.name = name_of(site, op));
    spec.type = op->type ? op->type : site->type;
    spec.kind = snug_kinds[op->kind].name;
    spec.source = site->source;
    spec.inputs = op->inputs.at, spec.input_count = op->inputs.count;
    spec.outputs = outputs.at, spec.output_count = outputs.count;
    spec.sharing = sharing.at, spec.sharing_count = sharing.count;
    spec.flops = op->flops * elements;
    spec.transcendentals = op->transcendentals * elements;
    spec.is_random = op->is_random;
    TRY(snug_ini_note_operation(site->network, spec.type));
    return snug_graph_add_op(site->network->graph, &spec, NULL, site->cursor->err);
}

snug_status snug_ini_add_op(struct layer_site *site, const struct layer_op *op, size_t count,
                            uint32_t *outputs)
{
    const char *name = name_of(site, op);
    NEED(name);
    for (size_t i = 0; i < count; i++)
        TRY(snug_ini_add_value(site, snug_format(site->cursor->pool, "%s:out%zu", name, i),
                               op->dims, &outputs[i]));
    return snug_ini_add_op_into(site, op, (struct ids){outputs, count});
}

snug_status snug_ini_add_last_op(struct layer_site *site, const struct layer_op *op)
{
    PUSH(site->cursor->pool, site->layer->outputs, SNUG_NONE);
    return snug_ini_add_op(site, op, 1, site->layer->outputs.at);
}
