/* A new root for a model, in front of its old bytes. */
#ifndef SNUG_FORMATS_TFLITE_ROOT_H
#define SNUG_FORMATS_TFLITE_ROOT_H

#include "formats/codec/flatbuffer/prefix.h"
#include "formats/tflite/tflite.h"

/* `buffers` and `metadata` start as the model's, less any earlier plan. `opcodes` and `subgraphs`
 * replace the model's only if they are filled. */
struct root {
    const struct lite *lite;
    struct flatbuffer file;
    struct prefix prefix;
    place_vec opcodes, subgraphs, buffers, metadata;
};

snug_status snug_tflite_start_root(struct pool *pool, const struct lite *lite, struct root **root,
                                   snug_error *err);

/* Adds a buffer of zeros, which is the last of the list. `*data` lasts until more is added. */
snug_status snug_tflite_add_buffer(struct root *root, size_t bytes, size_t alignment,
                                   uint8_t **data);

/* Gives the bytes to write before `old`, a copy of the model, and shifts the absolute positions in
 * that copy. */
snug_status snug_tflite_finish_root(struct root *root, uint8_t *old, struct bytes *prefix,
                                    snug_error *err);

snug_status snug_tflite_list_tables(struct root *root, struct table table, uint32_t field,
                                    place_vec *places);

#endif
