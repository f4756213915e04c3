/* Tiling a .tflite with builtin operators alone. */
#ifndef SNUG_FORMATS_TFLITE_TILING_TILING_H
#define SNUG_FORMATS_TFLITE_TILING_TILING_H

#include "formats/tflite/kernels/kernels.h"
#include "formats/tflite/root.h"
#include "transform/tile/chain.h"

extern const struct tiler snug_tflite_tiler;

/* For each field of the options of a convolution or a pool: 'b' for a byte, 'i' for an int. */
const char *snug_tflite_window_fields(uint32_t code);

/* Adds the access maps that only this format has, and removes the cuts that its runtime forbids. */
void snug_tflite_limit_tiling(const struct lite *lite, const snug_graph *graph, uint32_t id,
                              const struct family *family, struct access_map *access_map);

/* Steps of that. */
void snug_tflite_map_access(const struct call *call, const snug_graph *graph, const struct op *op,
                            const struct family *family, struct access_map *access_map);
void snug_tflite_measure_scratch(const struct call *call, const struct family *family,
                                 struct access_map *access_map);
/* Whether the operator and its tensors have only fields that can be copied to their parts. */
bool snug_tflite_can_copy_fields(const struct call *call);
bool snug_tflite_has_finite_weights(const struct call *call);

/* In instructions. `products` is the multiply-accumulates for each element of the output. */
struct work_rates snug_tflite_work(const struct call *call, const struct op *op, uint64_t products);
/* Without their overheads. */
extern const struct copy_cost snug_tflite_slice_cost, snug_tflite_gather_cost, snug_tflite_pad_cost,
    snug_tflite_join_cost;

/* The access maps must be complete. */
snug_status snug_tflite_find_folds(const snug_model *model, struct cost_model *cost_model);

enum table_kind {
    TABLE_OPERATOR,
    TABLE_TENSOR,
    TABLE_SUBGRAPH
};

/* Reads the fields that a new table inherits from an old one. `fields` has room for all that the
 * schema has. */
void snug_tflite_copy_fields(struct flatbuffer *file, struct table old, enum table_kind kind,
                             int64_t *fields);

/* The fields that hold flatbuffer offsets, as bits. */
enum {
    OPERATOR_OFFSETS = 1 << OPERATOR_INPUTS | 1 << OPERATOR_OUTPUTS | 1 << OPERATOR_OPTIONS |
                       1 << OPERATOR_CUSTOM_OPTIONS | 1 << OPERATOR_MUTATED_INPUTS |
                       1 << OPERATOR_INTERMEDIATES | 1 << OPERATOR_OPTIONS_2,
    TENSOR_OFFSETS = 1 << TENSOR_SHAPE | 1 << TENSOR_NAME | 1 << TENSOR_QUANTIZATION |
                     1 << TENSOR_SHAPE_SIGNATURE | 1 << TENSOR_VARIANTS,
    SUBGRAPH_OFFSETS = (1 << SUBGRAPH_DEBUG_METADATA) - 1
};

bool snug_tflite_keeps_batch_open(const struct lite *lite, const snug_graph *graph,
                                  const struct cost_model *cost_model,
                                  const struct tiled_program *program);
/* Makes `old`, a copy of the model, declare no dimension of the subgraph open. */
void snug_tflite_close_sizes(struct root *root, struct table subgraph, uint8_t *old);

/* The tensors of the main subgraph, as a program changes them. */
struct new_tensors {
    struct root *root;
    const struct tiled_program *program;
    bool keeps_batch_open;
    place_vec tables;
    uint32_t *index_of; /* For each piece. */
    id_vec vacant;      /* The indices of tensors that tiling removed. */
    struct names known; /* Shapes and constants, by their content. */
    place_vec shapes;
};

/* The first three fields must be filled in, and the rest zeroed. */
snug_status snug_tflite_add_pieces(struct new_tensors *tensors, struct table subgraph);
/* Adds or reuses an int32 constant of shape [count], or with `is_paired` [count / 2, 2]. */
snug_status snug_tflite_add_ints(struct new_tensors *tensors, const int32_t *values, size_t count,
                                 bool is_paired, int32_t *index);
/* Empties the removed tensors whose indices were not reused, or the runtime would allocate them. */
snug_status snug_tflite_fill_vacancies(struct new_tensors *tensors);

snug_status snug_tflite_write_program(struct pool *pool, const snug_model *model,
                                      const struct cost_model *cost_model,
                                      const struct tiled_program *program, struct out *out,
                                      snug_error *err);

#endif
