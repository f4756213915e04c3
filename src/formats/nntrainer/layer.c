/* What every layer does around its own operators: inputs, activation, flattening and the loss. */
#include "formats/nntrainer/layers/layers.h"

static snug_status add_model_inputs(struct layer_site *site)
{
    struct ini_span list = snug_ini_value(site->cursor, "input_shape");
    while (list.begin) {
        struct dims dims;
        uint32_t id;
        const char *name = snug_format(site->cursor->pool, "%s:input%zu", site->layer->name,
                                       site->layer->inputs.count);
        TRY(snug_ini_read_dims(site, "input_shape", snug_ini_next_item(&list, ','), &dims));
        TRY(snug_ini_add_value(site, name, dims, &id));
        PUSH(site->cursor->pool, site->layer->inputs, id);
        PUSH(site->cursor->pool, site->network->inputs, id);
    }
    return SNUG_OK;
}

static snug_status gather_inputs(struct layer_site *site)
{
    struct ini_layer *layer = site->layer;
    if (!layer->connections.count)
        TRY(add_model_inputs(site));
    for (size_t i = 0; i < layer->connections.count; i++) {
        struct connection connection = layer->connections.at[i];
        const struct ini_layer *source = &site->network->layers.at[connection.layer];
        size_t output = source->type->traits & FANS_OUT ? 0 : (size_t)connection.output;
        if (output >= source->outputs.count)
            return REFUSE_AT(site->cursor, connection.at,
                             "layer '%.100s' has no output %zu: its last is %zu", source->name,
                             output, source->outputs.count - 1);
        PUSH(site->cursor->pool, layer->inputs, source->outputs.at[output]);
    }
    size_t count = layer->inputs.count, least = layer->type->least_inputs;
    if (count < least || count > layer->type->most_inputs)
        return REFUSE(site->cursor, "input_layers",
                      "%s takes %s inputs: it has %zu, and the %s is %zu", site->type,
                      count < least ? "more" : "fewer", count, count < least ? "least" : "most",
                      count < least ? least : layer->type->most_inputs);
    return SNUG_OK;
}

/* Cross entropy takes over the last softmax or sigmoid, whose gradient it has in closed form. */
static snug_status apply_loss(struct layer_site *site, bool flattens, struct ini_span *activation)
{
    static const snug_loss LOSSES[] = {SNUG_LOSS_CROSS_SOFTMAX, SNUG_LOSS_CROSS_SIGMOID,
                                       SNUG_LOSS_MSE};
    struct ini_network *network = site->network;
    bool is_own = site->layer->type->traits & IS_LOSS;
    if (!network->is_training || site->layer->is_read)
        return SNUG_OK;
    uint32_t which = is_own ? snug_ini_find_word("cross_softmax cross_sigmoid mse",
                                                 snug_ini_value(site->cursor, "type"))
                     : network->loss == LOSS_CROSS
                         ? snug_ini_find_word("softmax sigmoid", *activation)
                         : network->loss - LOSS_CROSS_SOFTMAX;
    snug_ini_note_loss(network, which < COUNT_OF(LOSSES) ? LOSSES[which] : SNUG_LOSS_DEFAULT);
    if (is_own)
        return SNUG_OK;
    if (network->loss == LOSS_NONE)
        return REFUSE(site->cursor, "type",
                      "training needs a loss for this output: set loss in [Model], or add a loss "
                      "layer");
    if (network->loss != LOSS_CROSS)
        return SNUG_OK;
    if (flattens || which == SNUG_NONE)
        return REFUSE(site->cursor, flattens ? "flatten" : "activation",
                      "with loss = cross, the model must end in a softmax or a sigmoid");
    *activation = (struct ini_span){NULL, NULL};
    return SNUG_OK;
}

/* NNTrainer appends the model's loss to each output. In inference, a cross entropy that is fused
 * with a softmax or a sigmoid still applies that function. */
static snug_status apply_fused_loss(struct layer_site *site, uint32_t *output)
{
    uint32_t loss = site->network->loss;
    if (site->network->is_training || site->layer->type->traits & IS_LOSS ||
        (loss != LOSS_CROSS_SOFTMAX && loss != LOSS_CROSS_SIGMOID))
        return SNUG_OK;
    const char *function = loss == LOSS_CROSS_SOFTMAX ? "softmax" : "sigmoid";
    return snug_ini_activate(site, "loss", (struct ini_span){function, function + strlen(function)},
                             output);
}

/* NNTrainer does not flatten a layer that it distributes. */
static snug_status read_flattening(struct layer_site *site, bool *flattens)
{
    bool distributes = false;
    TRY(snug_ini_flag(site->cursor, "flatten", flattens));
    TRY(snug_ini_flag(site->cursor, "distribute", &distributes));
    if (distributes && !(site->layer->type->traits & (BY_ROWS | IS_LOSS)))
        return REFUSE(site->cursor, "distribute", "distribute is not supported for %s", site->type);
    *flattens &= !distributes;
    return SNUG_OK;
}

snug_status snug_ini_add_layer(struct ini_network *network, struct ini_layer *layer)
{
    struct ini_cursor *cursor = &network->cursor;
    struct layer_site site = {network, cursor, layer, .type = "backbone"};
    bool flattens = false;
    enter_section(cursor, layer->section);
    struct ini_span activation = snug_ini_value(cursor, "activation");
    if (!layer->backbone)
        NEED(site.type = snug_ini_name(cursor->pool, snug_ini_value(cursor, "type")));
    NEED(site.source =
             snug_format(cursor->pool, "%s:%zu", cursor->text->name, layer->section->line));
    TRY(snug_ini_note_layer(network));
    TRY(read_flattening(&site, &flattens));
    TRY(gather_inputs(&site));
    TRY(layer->type->add(&site));
    TRY(apply_loss(&site, flattens, &activation));
    const char *part = layer->type->add == snug_ini_add_activation ? NULL : "activation";
    for (size_t i = 0; i < layer->outputs.count; i++) {
        uint32_t *output = &layer->outputs.at[i];
        site.output = i;
        if (activation.begin)
            TRY(snug_ini_activate(&site, part, activation, output));
        if (flattens)
            TRY(snug_ini_flatten(&site, output));
        if (layer->is_read)
            continue;
        TRY(apply_fused_loss(&site, output));
        PUSH(cursor->pool, network->outputs, *output);
    }
    return SNUG_OK;
}
