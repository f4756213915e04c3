/* Notes the properties that change what a model computes, but not its memory. */
#include "formats/codec/text/number.h"
#include "formats/nntrainer/network.h"

snug_status snug_ini_note_setting(struct ini_network *network, const char *name, double value)
{
    PUSH(network->cursor.pool, network->settings, (struct operation_setting){name, value});
    return SNUG_OK;
}

static snug_status note_obstacle(struct ini_network *network, const char *key)
{
    const struct ini_cursor *cursor = &network->cursor;
    struct ini_span value = snug_ini_value(cursor, key);
    if (!network->details->obstacle)
        NEED(network->details->obstacle =
                 snug_format(&network->model->pool, "[%.*s]: %s = %.*s cannot be compiled",
                             SHOWN(cursor->section->name), key, SHOWN(value)));
    return SNUG_OK;
}

static snug_status read_real(struct ini_network *network, const char *key, struct ini_span text,
                             double *real)
{
    struct decimal decimal;
    if (text.begin && !snug_read_decimal(text.begin, text.end, &decimal))
        return note_obstacle(network, key);
    *real = text.begin ? snug_decimal_to_real(&decimal) : *real;
    return SNUG_OK;
}

/* `*choice` is SNUG_NONE unless the key has one of the words. */
static snug_status read_word(struct ini_network *network, const char *key, const char *words,
                             uint32_t *choice)
{
    struct ini_span text = snug_ini_value(&network->cursor, key);
    *choice = text.begin ? snug_ini_find_word(words, text) : SNUG_NONE;
    return text.begin && *choice == SNUG_NONE ? note_obstacle(network, key) : SNUG_OK;
}

static snug_status require_zero(struct ini_network *network, const char *key)
{
    double real = 0;
    TRY(read_real(network, key, snug_ini_value(&network->cursor, key), &real));
    return real == 0 ? SNUG_OK : note_obstacle(network, key);
}

/* Properties for which there is a kernel only with their usual value. */
static snug_status require_usual(struct ini_network *network)
{
    static const char *const USUAL[][2] = {{"normalization", "false"},
                                           {"standardization", "false"},
                                           {"hidden_state_activation", "tanh"},
                                           {"recurrent_activation", "sigmoid"},
                                           {"gamma_initializer", "ones"},
                                           {"beta_initializer", "zeros"},
                                           {"moving_mean_initializer", "zeros"},
                                           {"moving_variance_initializer", "ones"},
                                           {"tensor_format", "nchw"},
                                           {"lora_alpha", ""},
                                           {"zero_idx_mask", ""}};
    uint32_t choice;
    for (size_t i = 0; i < COUNT_OF(USUAL); i++)
        TRY(read_word(network, USUAL[i][0], USUAL[i][1], &choice));
    if (!network->is_training)
        return SNUG_OK;
    if (!span_spells(snug_ini_value(&network->cursor, "type"), "dropout"))
        TRY(require_zero(network, "dropout_rate"));
    TRY(read_word(network, "weight_regularizer", "none", &choice));
    TRY(require_zero(network, "weight_decay"));
    TRY(require_zero(network, "bias_decay"));
    return require_zero(network, "clip_grad_by_norm");
}

snug_status snug_ini_note_layer(struct ini_network *network)
{
    static const char *const REALS[] = {"exponent", "dropout_rate", "epsilon", "momentum",
                                        "num_heads"};
    static const char *const FLAGS[] = {"bidirectional", "reset_after", "causal_mask",
                                        "scaled_dot_product"};
    static const char *const INITIALIZERS[] = {"weight_initializer", "bias_initializer"};
    uint32_t choice;
    network->settings.count = 0;
    FOR_EACH_OF (const char *const, key, REALS, COUNT_OF(REALS)) {
        struct ini_span text = snug_ini_value(&network->cursor, *key);
        double real = 0;
        TRY(read_real(network, *key, text, &real));
        if (text.begin)
            TRY(snug_ini_note_setting(network, *key, real));
    }
    FOR_EACH_OF (const char *const, key, FLAGS, COUNT_OF(FLAGS)) {
        TRY(read_word(network, *key, "false true", &choice));
        if (choice != SNUG_NONE)
            TRY(snug_ini_note_setting(network, *key, choice));
    }
    FOR_EACH_OF (const char *const, key, INITIALIZERS, COUNT_OF(INITIALIZERS)) {
        TRY(read_word(network, *key,
                      "zeros ones lecun_normal lecun_uniform xavier_normal xavier_uniform "
                      "he_normal he_uniform",
                      &choice));
        if (choice != SNUG_NONE)
            TRY(snug_ini_note_setting(network, *key,
                                      choice < INITIAL_LECUN ? choice : 1 + choice / 2));
    }
    return require_usual(network);
}

static snug_status read_fraction(struct ini_network *network, const char *key, double *fraction)
{
    TRY(read_real(network, key, snug_ini_value(&network->cursor, key), fraction));
    return *fraction >= 0 && *fraction < 1 ? SNUG_OK : note_obstacle(network, key);
}

snug_status snug_ini_note_training(struct ini_network *network)
{
    struct ini_details *details = network->details;
    const struct ini_cursor *cursor = &network->cursor;
    struct ini_span rates = snug_ini_value(cursor, "learning_rate");
    TRY(require_usual(network));
    if (!network->is_training)
        return SNUG_OK;
    if (rates.begin) {
        TRY(read_real(network, "learning_rate", snug_ini_next_item(&rates, ','), &details->rate));
        if (!(details->rate > 0 && details->rate <= 1e6))
            TRY(note_obstacle(network, "learning_rate"));
    }
    details->has_schedule |= rates.begin || snug_ini_value(cursor, "decay_rate").begin;
    TRY(read_fraction(network, "beta1", &details->decays[0]));
    TRY(read_fraction(network, "beta2", &details->decays[1]));
    return read_fraction(network, "epsilon", &details->epsilon);
}

void snug_ini_note_loss(struct ini_network *network, snug_loss loss)
{
    struct ini_details *details = network->details;
    if (!details->obstacle && (!loss || (details->loss && details->loss != loss)))
        details->obstacle =
            "only mse and cross entropy can be compiled, and all outputs must have the same loss";
    details->loss = loss;
}

snug_status snug_ini_note_operation(struct ini_network *network, const char *opcode)
{
    struct pool *pool = &network->model->pool;
    struct operation operation = {.setting_count = network->settings.count};
    NEED(operation.opcode = snug_copy_text(pool, opcode, strlen(opcode)));
    if (operation.setting_count)
        NEED(operation.settings = snug_copy(pool, network->settings.at,
                                            operation.setting_count * sizeof *operation.settings));
    PUSH(pool, network->details->operations, operation);
    return SNUG_OK;
}
