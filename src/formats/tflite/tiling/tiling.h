/* Tiling a .tflite with builtin operators alone. */
#ifndef SNUG_FORMATS_TFLITE_TILING_TILING_H
#define SNUG_FORMATS_TFLITE_TILING_TILING_H

#include "formats/tflite/root.h"
#include "transform/tile/chain.h"

extern const struct tiler snug_tflite_tiler;

/* For each field of the options of a convolution or a pool: 'b' for a byte, 'i' for an int. */
const char *snug_tflite_window_fields(uint32_t code);

void snug_tflite_limit_tiling(const struct lite *lite, const snug_graph *graph, uint32_t id,
                              const struct family *family, struct access_map *access_map);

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
    id_vec vacant;      /* The numbers of tensors that are gone. */
    struct names known; /* Shapes and constants, by their content. */
    place_vec shapes;
};

/* The first three fields must be filled in, and the rest zeroed. */
snug_status snug_tflite_add_pieces(struct new_tensors *tensors, struct table subgraph);
/* A constant of int32: a list, or with `is_paired` one of pairs. */
snug_status snug_tflite_add_ints(struct new_tensors *tensors, const int32_t *values, size_t count,
                                 bool is_paired, int32_t *index);

snug_status snug_tflite_write_program(struct pool *pool, const snug_model *model,
                                      const struct cost_model *cost_model,
                                      const struct tiled_program *program, struct out *out,
                                      snug_error *err);

#endif
