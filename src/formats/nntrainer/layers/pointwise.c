/* Layers whose output has the shape of their input. */
#include "formats/codec/text/number.h"
#include "formats/nntrainer/layers/layers.h"

snug_status snug_ini_add_identity(struct layer_site *site)
{
    for (size_t i = 0; i < site->layer->inputs.count; i++)
        PUSH(site->cursor->pool, site->layer->outputs, site->layer->inputs.at[i]);
    return SNUG_OK;
}

snug_status snug_ini_activate(struct layer_site *site, const char *part, struct ini_span function,
                              uint32_t *tensor)
{
    static const struct {
        const char *names;
        enum kind kind;
        double flops, transcendentals;
    } FUNCTIONS[] = {{"relu", KIND_ACTIVATION, 1, 0},
                     {"leaky_relu", KIND_ACTIVATION, 2, 0},
                     {"sigmoid tanh", KIND_ACTIVATION, 0, 1},
                     {"elu selu softplus", KIND_ACTIVATION, 2, 1},
                     {"softmax", KIND_SOFTMAX, 4, 1},
                     {"swish", KIND_ELEMENTWISE, 1, 1},
                     {"gelu tanh_gelu sigmoid_gelu mish", KIND_ELEMENTWISE, 4, 1}};
    uint32_t input = *tensor;
    if (span_spells(function, "none"))
        return SNUG_OK;
    for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
        if (snug_ini_find_word(FUNCTIONS[i].names, function) == SNUG_NONE)
            continue;
        struct layer_op op = {.part = part,
                              .kind = FUNCTIONS[i].kind,
                              .inputs = {&input, 1, 0},
                              .dims = dims_of(site, input),
                              .flops = FUNCTIONS[i].flops,
                              .transcendentals = FUNCTIONS[i].transcendentals,
                              .reuse = OVERWRITES_INPUT};
        NEED(op.type = snug_ini_name(site->cursor->pool, function));
        return snug_ini_add_op(site, &op, 1, tensor);
    }
    return REFUSE(site->cursor, "activation", "the activation '%.*s' is unknown", SHOWN(function));
}

/* snug_ini_add_layer applies the function, as it does for any layer with an activation. */
snug_status snug_ini_add_activation(struct layer_site *site)
{
    TRY(snug_ini_require(site->cursor, "activation"));
    return snug_ini_add_identity(site);
}

/* The loss itself is no part of the forward graph, but a fused one still gives probabilities. */
snug_status snug_ini_add_loss(struct layer_site *site)
{
    const char *fused = strncmp(site->type, "cross_", 6) == 0 ? site->type + 6 : NULL;
    TRY(snug_ini_add_identity(site));
    if (!fused || site->network->is_training)
        return SNUG_OK;
    return snug_ini_activate(site, "activation", (struct ini_span){fused, fused + strlen(fused)},
                             site->layer->outputs.at);
}

snug_status snug_ini_add_arithmetic(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, OVERWRITES_INPUT);
    for (size_t i = 1; i < op.inputs.count; i++) {
        struct dims other = input_dims(site, i);
        for (int axis = CHANNELS; axis < RANK; axis++)
            if (other.at[axis] != op.dims.at[axis] && other.at[axis] != 1)
                return REFUSE(site->cursor, "input_layers",
                              "input %zu is " DIMS_FORMAT
                              ", which does not fit the first, " DIMS_FORMAT,
                              i + 1, DIMS_SHOWN(other), DIMS_SHOWN(op.dims));
    }
    if (site->layer->type->variant == TRANSCENDENTAL)
        op.transcendentals = 1;
    else
        op.flops = (double)MAX(op.inputs.count - 1, 1);
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_dropout(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, AS_VIEW);
    struct ini_span text = snug_ini_value(site->cursor, "dropout_rate");
    struct decimal rate = {0};
    if (text.begin && (!snug_read_decimal(text.begin, text.end, &rate) ||
                       snug_decimal_to_real(&rate) < 0 || snug_decimal_to_real(&rate) > 1))
        return REFUSE(site->cursor, "dropout_rate", "dropout_rate must be a number from 0 to 1");
    return rate.count ? snug_ini_add_last_op(site, &op) : snug_ini_add_identity(site);
}

snug_status snug_ini_add_augmentation(struct layer_site *site)
{
    bool swaps = strcmp(site->type, "preprocess_flip") == 0;
    struct layer_op op = snug_ini_default_op(site, swaps ? OVERWRITES_INPUT : NO_REUSE);
    op.is_random = true;
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_batch_norm(struct layer_site *site)
{
    static const char *const NAMES[] = {"gamma", "beta", "moving_mean", "moving_variance"};
    struct layer_op op = snug_ini_default_op(site, OVERWRITES_INPUT);
    int64_t axis = op.dims.at[CHANNELS] > 1 ? CHANNELS : WIDTH;
    TRY(snug_ini_numbers(site->cursor, "axis", AXES, 1, &axis));
    TRY(snug_ini_note_setting(site->network, "axis", (double)axis));
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        TRY(snug_ini_take_weight(site, &op,
                                 (struct weight){NULL, NAMES[i], {op.dims.at[axis]}, i >= 2}));
    op.flops = 4;
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_layer_norm(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, OVERWRITES_INPUT);
    struct weight weight = {.name = "gamma", .shape = {1, 1, 1}};
    int64_t axes[RANK];
    size_t count;
    TRY(snug_ini_require(site->cursor, "axis"));
    TRY(snug_ini_list(site->cursor, "axis", AXES, RANK, axes, &count));
    unsigned mask = 0;
    for (size_t i = 0; i < count; i++) {
        weight.shape[axes[i] - CHANNELS] = op.dims.at[axes[i]];
        mask |= 1U << axes[i];
    }
    TRY(snug_ini_note_setting(site->network, "axes", mask));
    TRY(snug_ini_take_weight(site, &op, weight));
    weight.name = "beta";
    TRY(snug_ini_take_weight(site, &op, weight));
    op.flops = 7;
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_positional_encoding(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, OVERWRITES_INPUT);
    struct weight table = {NULL, "positional_encoding", {0, op.dims.at[WIDTH]}, true};
    TRY(snug_ini_size(site->cursor, "max_timestep", &table.shape[0]));
    TRY(snug_ini_take_weight(site, &op, table));
    op.flops = 1;
    return snug_ini_add_last_op(site, &op);
}
