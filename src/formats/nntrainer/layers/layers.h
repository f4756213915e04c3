/* The types of layer, and what they use to add their weights and operators to the graph. */
#ifndef SNUG_FORMATS_NNTRAINER_LAYERS_LAYERS_H
#define SNUG_FORMATS_NNTRAINER_LAYERS_LAYERS_H

#include "base/arith.h"
#include "formats/nntrainer/network.h"

enum {
    BATCH,
    CHANNELS,
    HEIGHT,
    WIDTH,
    RANK
};

enum {
    ELEMENT_BYTES = 4
};

struct dims {
    int64_t at[RANK];
};

/* These print one sample's dimensions in a message. */
#define DIMS_FORMAT "%" PRId64 ":%" PRId64 ":%" PRId64
#define DIMS_SHOWN(dims) (dims).at[CHANNELS], (dims).at[HEIGHT], (dims).at[WIDTH]

/* The layer that is being added. */
struct layer_site {
    struct ini_network *network;
    struct ini_cursor *cursor;
    struct ini_layer *layer;
    const char *type, *source;
    size_t output; /* The output that is being activated or flattened. */
};

enum layer_traits {
    FANS_OUT = 1, /* All its outputs are the same tensor. */
    IS_LOSS = 2,
    BY_ROWS = 4 /* Distributing it over time changes nothing. */
};

struct layer_type {
    const char *names, *keys;
    snug_status (*add)(struct layer_site *site); /* Gives the layer at least one output. */
    size_t least_inputs, most_inputs;
    unsigned traits;
    /* These two tell types apart when they share an `add` function. */
    enum kind kind;
    int variant;
};

enum variant_of_layer {
    PLAIN,
    ONE_AXIS,
    DEPTHWISE,
    TRANSPOSED,
    TRANSCENDENTAL
};

/* Also refuses properties that the type does not have. */
snug_status snug_ini_find_type(struct ini_cursor *cursor, const struct layer_type **type);

enum reuse {
    NO_REUSE,
    OVERWRITES_INPUT, /* The output may overwrite any input value of its size. */
    AS_VIEW,
    AS_PARTS /* The outputs lie end to end in the input, or the inputs in the output. */
};

/* An operator that is about to be added. */
struct layer_op {
    const char *part; /* Added to the layer's name, if it has several operators. */
    const char *type; /* NULL means the layer's type. */
    enum kind kind;
    id_vec inputs;
    struct dims dims;              /* The dimensions of each output. */
    double flops, transcendentals; /* For each element of an output. */
    enum reuse reuse;
    bool is_random;
};

static inline struct dims dims_of(const struct layer_site *site, uint32_t tensor)
{
    struct dims dims;
    memcpy(dims.at, site->network->graph->tensors.at[tensor].shape, sizeof dims.at);
    return dims;
}

static inline struct dims input_dims(const struct layer_site *site, size_t index)
{
    return dims_of(site, site->layer->inputs.at[index]);
}

/* The product of the axes [first, end). It cannot overflow for a tensor that exists. */
static inline int64_t extent_of(struct dims dims, int64_t first, int64_t end)
{
    int64_t extent = 1;
    for (int64_t axis = first; axis < end; axis++)
        extent *= dims.at[axis];
    return extent;
}

/* Reads "C:H:W", "H:W" or "W", and adds the model's batch size. */
snug_status snug_ini_read_dims(struct layer_site *site, const char *key, struct ini_span text,
                               struct dims *dims);

/* A NULL name stands for a failed allocation. */
snug_status snug_ini_add_value(struct layer_site *site, const char *name, struct dims dims,
                               uint32_t *id);

struct weight {
    const char *prefix, *name; /* The prefix may be NULL. */
    int64_t shape[RANK];       /* Ends at the first 0. */
    bool is_frozen;
};

/* These append to the operator's inputs. A bias is left out if the layer disables it. */
snug_status snug_ini_take_weight(struct layer_site *site, struct layer_op *op,
                                 struct weight weight);
snug_status snug_ini_take_bias(struct layer_site *site, struct layer_op *op, struct weight bias);

/* These add an operator: the first makes `count` new outputs, and the second takes existing
 * ones. */
snug_status snug_ini_add_op(struct layer_site *site, const struct layer_op *op, size_t count,
                            uint32_t *outputs);
snug_status snug_ini_add_op_into(struct layer_site *site, const struct layer_op *op,
                                 struct ids outputs);
/* Adds the operator that makes the layer's one output. */
snug_status snug_ini_add_last_op(struct layer_site *site, const struct layer_op *op);

/* An operator on the layer's inputs, with the first one's dimensions and the type's kind. */
struct layer_op snug_ini_default_op(const struct layer_site *site, enum reuse reuse);

/* These replace the tensor by their result. */
snug_status snug_ini_activate(struct layer_site *site, const char *part, struct ini_span function,
                              uint32_t *tensor);
snug_status snug_ini_flatten(struct layer_site *site, uint32_t *tensor);

/* pointwise.c */
snug_status snug_ini_add_identity(struct layer_site *site);
snug_status snug_ini_add_activation(struct layer_site *site);
snug_status snug_ini_add_loss(struct layer_site *site);
snug_status snug_ini_add_arithmetic(struct layer_site *site);
snug_status snug_ini_add_dropout(struct layer_site *site);
snug_status snug_ini_add_augmentation(struct layer_site *site);
snug_status snug_ini_add_batch_norm(struct layer_site *site);
snug_status snug_ini_add_layer_norm(struct layer_site *site);
snug_status snug_ini_add_positional_encoding(struct layer_site *site);
/* windows.c */
snug_status snug_ini_add_convolution(struct layer_site *site);
snug_status snug_ini_add_pooling(struct layer_site *site);
snug_status snug_ini_add_upsampling(struct layer_site *site);
/* products.c */
snug_status snug_ini_add_dense(struct layer_site *site);
snug_status snug_ini_add_matmul(struct layer_site *site);
snug_status snug_ini_add_embedding(struct layer_site *site);
snug_status snug_ini_add_centroids(struct layer_site *site);
snug_status snug_ini_add_recurrent(struct layer_site *site);
snug_status snug_ini_add_attention(struct layer_site *site);
snug_status snug_ini_add_multi_head_attention(struct layer_site *site);
/* shapes.c */
snug_status snug_ini_add_flatten(struct layer_site *site);
snug_status snug_ini_add_reshape(struct layer_site *site);
snug_status snug_ini_add_permute(struct layer_site *site);
snug_status snug_ini_add_shuffle(struct layer_site *site);
snug_status snug_ini_add_concat(struct layer_site *site);
snug_status snug_ini_add_split(struct layer_site *site);
snug_status snug_ini_add_slice(struct layer_site *site);
snug_status snug_ini_add_reduction(struct layer_site *site);
/* backbone.c */
snug_status snug_ini_add_backbone(struct layer_site *site);

#endif
