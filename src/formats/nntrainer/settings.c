/* Reads the sections that are not layers. Only [Model] and [Optimizer] affect memory. */
#include "formats/nntrainer/network.h"

bool snug_ini_is_setting(const struct section *section)
{
    return snug_ini_find_word("model optimizer learningratescheduler dataset train_set valid_set "
                              "test_set",
                              section->name) != SNUG_NONE;
}

static snug_status read_optimizer(struct ini_network *network, const char *key)
{
    uint32_t choice = 1;
    TRY(snug_ini_refuse_typos(&network->cursor, key, false));
    TRY(snug_ini_choice(&network->cursor, key, "sgd adam adamw", &choice));
    if (choice == 2 && network->is_training)
        network->details->obstacle = "adamw cannot be compiled";
    network->model->optimizer = choice ? SNUG_OPTIMIZER_ADAM : SNUG_OPTIMIZER_SGD;
    return SNUG_OK;
}

static snug_status read_model(struct ini_network *network)
{
    struct ini_cursor *cursor = &network->cursor;
    uint32_t types = 0;
    TRY(snug_ini_allow_keys(cursor, "batch_size loss epochs save_path model_tensor_type",
                            "type save_best_path continue_train memory_optimization memory_swap "
                            "memory_swap_path memory_swap_lookahead fsu fsu_path fsu_lookahead "
                            "loss_scale clip_grad_by_norm input_layers label_layers tensor_type "
                            "tensor_format optimizer learning_rate decay_steps decay_rate beta1 "
                            "beta2 epsilon"));
    TRY(snug_ini_numbers(cursor, "batch_size", POSITIVE, 1, &network->batch));
    TRY(snug_ini_choice(cursor, "loss",
                        "none cross cross_softmax cross_sigmoid mse kld constant_derivative",
                        &network->loss));
    TRY(snug_ini_choice(cursor, "model_tensor_type", "fp32-fp32", &types));
    /* Older files name the optimiser here. */
    return snug_ini_value(cursor, "optimizer").begin ? read_optimizer(network, "optimizer")
                                                     : SNUG_OK;
}

snug_status snug_ini_read_settings(struct ini_network *network, const section_vec *sections)
{
    struct ini_cursor *cursor = &network->cursor;
    bool seen[2] = {false, false};
    for (size_t i = 0; i < sections->count; i++) {
        enter_section(cursor, &sections->at[i]);
        if (network->is_training && snug_ini_value(cursor, "clip_grad_by_norm").begin)
            network->model->caveat = "Clipping by the global norm is not planned for: it keeps "
                                     "every gradient until the last is known.";
        if (snug_ini_is_setting(cursor->section))
            TRY(snug_ini_note_training(network));
        uint32_t which = snug_ini_find_word("model optimizer", sections->at[i].name);
        if (which == SNUG_NONE)
            continue;
        if (seen[which])
            return BAD_INPUT(cursor->err, "this section appears twice");
        seen[which] = true;
        TRY(which ? read_optimizer(network, "type") : read_model(network));
    }
    return SNUG_OK;
}
