/* The table of layer types. */
#include "formats/nntrainer/layers/layers.h"

#define ANY SIZE_MAX
#define WINDOW "filters kernel_size stride padding dilation"
#define NORM "axis epsilon gamma_initializer beta_initializer"
#define RECURRENT "unit return_sequences integrate_bias dropout_rate hidden_state_activation"
#define ARITHMETIC "inplace inplace_direction"

static const char COMMON_KEYS[] =
    "type name input_layers input_shape activation flatten trainable shared_from distribute "
    "disable_bias weight_initializer bias_initializer weight_regularizer "
    "weight_regularizer_constant weight_decay bias_decay clip_grad_by_norm loss_scale packed "
    "engine print weight_dtype";

/* A recurrent type's variant is its number of gates. */
static const struct layer_type TYPES[] = {
    {"input", "normalization standardization", snug_ini_add_identity, 1, ANY, .traits = BY_ROWS},
    {"identity", "", snug_ini_add_identity, 1, ANY, .traits = BY_ROWS},
    {"multiout output", "", snug_ini_add_identity, 1, 1, .traits = BY_ROWS | FANS_OUT},
    {"activation", "", snug_ini_add_activation, 1, 1, .traits = BY_ROWS},
    {"mse kld constant_derivative cross_softmax cross_sigmoid", "", snug_ini_add_loss, 1, 1,
     .traits = IS_LOSS},
    {"addition", "", snug_ini_add_arithmetic, 1, ANY, BY_ROWS, KIND_ADD, PLAIN},
    {"add", ARITHMETIC, snug_ini_add_arithmetic, 2, 2, BY_ROWS, KIND_ADD, PLAIN},
    {"subtract", ARITHMETIC, snug_ini_add_arithmetic, 2, 2, BY_ROWS, KIND_LINEAR, PLAIN},
    {"multiply", ARITHMETIC, snug_ini_add_arithmetic, 2, 2, BY_ROWS, KIND_MULTIPLY, PLAIN},
    {"divide", ARITHMETIC, snug_ini_add_arithmetic, 2, 2, BY_ROWS, KIND_ELEMENTWISE, PLAIN},
    {"negative", "inplace", snug_ini_add_arithmetic, 1, 1, BY_ROWS, KIND_LINEAR, PLAIN},
    {"sqrt tan", "inplace", snug_ini_add_arithmetic, 1, 1, BY_ROWS, KIND_ACTIVATION,
     TRANSCENDENTAL},
    {"sin cos", "inplace", snug_ini_add_arithmetic, 1, 1, BY_ROWS, KIND_ELEMENTWISE,
     TRANSCENDENTAL},
    {"pow", "exponent inplace", snug_ini_add_arithmetic, 1, 1, BY_ROWS, KIND_ELEMENTWISE,
     TRANSCENDENTAL},
    {"dropout", "dropout_rate", snug_ini_add_dropout, 1, 1, BY_ROWS, KIND_DROPOUT, PLAIN},
    {"preprocess_flip", "flip_direction", snug_ini_add_augmentation, 1, 1, .kind = KIND_MOVE},
    {"preprocess_translate", "random_translate", snug_ini_add_augmentation, 1, 1,
     .kind = KIND_MOVE},
    {"preprocess_l2norm", "epsilon", snug_ini_add_arithmetic, 1, 1, .kind = KIND_NORM},
    {"batch_normalization", NORM " momentum moving_mean_initializer moving_variance_initializer",
     snug_ini_add_batch_norm, 1, 1, .kind = KIND_BATCH_NORM},
    {"layer_normalization", NORM, snug_ini_add_layer_norm, 1, 1, .kind = KIND_NORM},
    {"positional_encoding", "max_timestep", snug_ini_add_positional_encoding, 1, 1,
     .kind = KIND_ADD},

    {"conv2d", WINDOW, snug_ini_add_convolution, 1, 1, 0, KIND_CONVOLUTION, PLAIN},
    {"conv1d", WINDOW, snug_ini_add_convolution, 1, 1, 0, KIND_CONVOLUTION, ONE_AXIS},
    {"depthwiseconv2d", WINDOW, snug_ini_add_convolution, 1, 1, 0, KIND_CONVOLUTION, DEPTHWISE},
    {"conv2dtranspose", WINDOW, snug_ini_add_convolution, 1, 1, 0, KIND_CONVOLUTION, TRANSPOSED},
    {"pooling2d", "pooling pool_size stride padding", snug_ini_add_pooling, 1, 1,
     .kind = KIND_MAX_POOL},
    {"upsample2d", "upsample kernel_size", snug_ini_add_upsampling, 1, 1, .kind = KIND_MOVE},

    {"fully_connected", "unit lora_rank lora_alpha", snug_ini_add_dense, 1, 1, .traits = BY_ROWS},
    {"matmul", "inplace", snug_ini_add_matmul, 2, 2, .kind = KIND_MATMUL},
    {"embedding", "in_dim out_dim zero_idx_mask", snug_ini_add_embedding, 1, 1,
     .kind = KIND_GATHER},
    {"centroid_knn", "num_class", snug_ini_add_centroids, 1, 1, .kind = KIND_DENSE},
    {"rnn", RECURRENT, snug_ini_add_recurrent, 1, 1, 0, KIND_RECURRENT, 1},
    {"gru", RECURRENT " recurrent_activation reset_after", snug_ini_add_recurrent, 1, 1, 0,
     KIND_RECURRENT, 3},
    {"lstm", RECURRENT " recurrent_activation bidirectional max_timestep", snug_ini_add_recurrent,
     1, 1, 0, KIND_RECURRENT, 4},
    {"attention", "scaled_dot_product causal_mask", snug_ini_add_attention, 2, 3,
     .kind = KIND_ATTENTION},
    {"multi_head_attention",
     "num_heads projected_key_dim projected_value_dim output_shape dropout_rate "
     "return_attention_weight average_attention_weight",
     snug_ini_add_multi_head_attention, 3, 4, .kind = KIND_ATTENTION},

    {"flatten", "start_dimension end_dimension", snug_ini_add_flatten, 1, 1, .kind = KIND_RESHAPE},
    {"reshape", "target_shape", snug_ini_add_reshape, 1, 1, .kind = KIND_RESHAPE},
    {"permute", "direction", snug_ini_add_permute, 1, 1, .kind = KIND_MOVE},
    {"channel_shuffle", "split_number", snug_ini_add_shuffle, 1, 1, .kind = KIND_MOVE},
    {"concat", "axis", snug_ini_add_concat, 1, ANY, .kind = KIND_JOIN},
    {"split", "axis split_number", snug_ini_add_split, 1, 1, .kind = KIND_MOVE},
    {"slice", "axis start_index end_index", snug_ini_add_slice, 1, 1, .kind = KIND_MOVE},
    {"reduce_mean reduce_sum", "axis", snug_ini_add_reduction, 1, 1, .kind = KIND_SUM}};

static const struct layer_type BACKBONE = {"", "backbone", snug_ini_add_backbone,
                                           1,  ANY,        .kind = KIND_UNKNOWN};

snug_status snug_ini_find_type(struct ini_cursor *cursor, const struct layer_type **type)
{
    struct ini_span name = snug_ini_value(cursor, "type");
    *type = snug_ini_value(cursor, "backbone").begin ? &BACKBONE : NULL;
    if (!*type)
        TRY(snug_ini_require(cursor, "type"));
    for (size_t i = 0; !*type && i < COUNT_OF(TYPES); i++)
        if (snug_ini_find_word(TYPES[i].names, name) != SNUG_NONE)
            *type = &TYPES[i];
    if (!*type)
        return REFUSE(cursor, "type", "the layer type '%.*s' is unknown", SHOWN(name));
    TRY(snug_ini_choice(cursor, "weight_dtype", "fp32", &(uint32_t){0}));
    return snug_ini_allow_keys(cursor, (*type)->keys, COMMON_KEYS);
}
