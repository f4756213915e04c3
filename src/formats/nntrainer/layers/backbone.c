/* A .tflite backbone is one operator: TFLite's interpreter runs it in memory of its own. */
#include "formats/nntrainer/layers/layers.h"

/* The first of several dimensions is the backbone's own batch. */
static snug_status sample_of(struct layer_site *site, uint32_t id, struct dims *dims)
{
    const struct tensor *tensor = id == SNUG_NONE ? NULL : &site->layer->backbone->tensors.at[id];
    if (!tensor || !tensor->bytes || tensor->rank > RANK || strcmp(tensor->type, "float32") != 0)
        return REFUSE(site->cursor, "backbone",
                      "a backbone's inputs and outputs must be float32, in at most 4 dimensions");
    *dims = (struct dims){{site->network->batch, 1, 1, 1}};
    for (size_t axis = tensor->rank > 1; axis < tensor->rank; axis++)
        dims->at[RANK - tensor->rank + axis] = tensor->shape[axis];
    return SNUG_OK;
}

static snug_status match_inputs(struct layer_site *site, struct ids wanted)
{
    if (wanted.count != site->layer->inputs.count)
        return REFUSE(site->cursor, "backbone", "the backbone's inputs number %zu, not %zu",
                      wanted.count, site->layer->inputs.count);
    for (size_t i = 0; i < wanted.count; i++) {
        struct dims given = input_dims(site, i), sample;
        TRY(sample_of(site, wanted.at[i], &sample));
        if (memcmp(&given, &sample, sizeof given) != 0)
            return REFUSE(site->cursor, "backbone",
                          "the backbone takes " DIMS_FORMAT ", but is given " DIMS_FORMAT,
                          DIMS_SHOWN(sample), DIMS_SHOWN(given));
    }
    return SNUG_OK;
}

snug_status snug_ini_add_backbone(struct layer_site *site)
{
    struct ini_layer *layer = site->layer;
    const struct region *ends = &layer->backbone->regions.at[SNUG_MAIN_REGION];
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    TRY(match_inputs(site, ends->inputs));
    if (!ends->outputs.count)
        return REFUSE(site->cursor, "backbone", "the backbone has no output");
    for (size_t i = 0; i < ends->outputs.count; i++) {
        struct dims dims;
        PUSH(site->cursor->pool, layer->outputs, SNUG_NONE);
        TRY(sample_of(site, ends->outputs.at[i], &dims));
        TRY(snug_ini_add_value(site, snug_format(site->cursor->pool, "%s:out%zu", layer->name, i),
                               dims, &layer->outputs.at[i]));
    }
    const struct tensor *first = &layer->backbone->tensors.at[ends->outputs.at[0]];
    double elements = 1;
    for (size_t axis = 0; axis < first->rank; axis++)
        elements *= (double)first->shape[axis];
    for (size_t i = 0; i < layer->backbone->ops.count; i++) {
        op.flops += layer->backbone->ops.at[i].flops / elements;
        op.transcendentals += layer->backbone->ops.at[i].transcendentals / elements;
    }
    site->network->model->caveat = "A .tflite backbone's own tensors and weights are not counted: "
                                   "plan that file by itself.";
    return snug_ini_add_op_into(site, &op, (struct ids){layer->outputs.at, layer->outputs.count});
}
