/* A model's layers, and the stages that make a forward graph of them. */
#ifndef SNUG_FORMATS_NNTRAINER_NETWORK_H
#define SNUG_FORMATS_NNTRAINER_NETWORK_H

#include "formats/nntrainer/ini.h"
#include "formats/nntrainer/sections.h"

/* An entry of input_layers. */
struct connection {
    uint32_t layer;
    int64_t output;
    const char *at;
};

struct ini_layer {
    const struct section *section;
    const char *name;
    const struct layer_type *type;
    /* The layer whose weights it uses: itself, unless it shares them. */
    struct ini_layer *owner;
    VEC(struct connection) connections;
    const snug_graph *backbone;
    id_vec inputs, outputs; /* Tensor ids. */
    bool is_trainable;
    bool is_read; /* By another layer. If not, its outputs are the model's. */
};

enum loss {
    LOSS_NONE,
    LOSS_CROSS,
    LOSS_CROSS_SOFTMAX,
    LOSS_CROSS_SIGMOID,
    LOSS_MSE
};

struct ini_network {
    struct ini_cursor cursor;
    snug_model *model;
    snug_graph *graph;
    struct ini_details *details;
    VEC(struct operation_setting) settings; /* Of the layer that is being added. */
    int64_t batch;
    uint32_t loss; /* An enum loss, or a larger number for a loss that needs no special handling. */
    bool is_training;
    VEC(struct ini_layer) layers;
    struct names names;
    VEC(snug_graph *) backbones; /* Owned here, and destroyed after reading. */
    id_vec inputs, outputs;
};

/* The stages, in order. */
snug_status snug_ini_read_settings(struct ini_network *network, const section_vec *sections);
snug_status snug_ini_list_layers(struct ini_network *network, const section_vec *sections);
/* `order` receives every layer, each after those that it reads. */
snug_status snug_ini_connect(struct ini_network *network, id_vec *order);
snug_status snug_ini_add_layer(struct ini_network *network, struct ini_layer *layer);

/* details.c records what only the compiler needs. Nothing that it finds stops planning. */
snug_status snug_ini_note_setting(struct ini_network *network, const char *name, double value);
/* Both read the cursor's section. The first starts a new list of settings. */
snug_status snug_ini_note_layer(struct ini_network *network);
snug_status snug_ini_note_training(struct ini_network *network);
/* Records one output's loss. SNUG_LOSS_DEFAULT stands for a loss that has no kernel. */
void snug_ini_note_loss(struct ini_network *network, snug_loss loss);
snug_status snug_ini_note_operation(struct ini_network *network, const char *opcode);

/* Whether the section describes something other than a layer. */
bool snug_ini_is_setting(const struct section *section);

#endif
