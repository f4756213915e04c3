/* Tensors whose elements lie in other files, and how the model's bytes change when those move. */
#ifndef SNUG_FORMATS_ONNX_EXTERNAL_H
#define SNUG_FORMATS_ONNX_EXTERNAL_H

#include "formats/codec/protobuf/protobuf.h"
#include "formats/model.h"

/* A tensor's `external_data`. A key that is absent is NULL. */
struct data_reference {
    const char *location, *offset, *length;
};

/* The bytes [at, end) of the model are written as `with`. */
struct splice {
    const uint8_t *at, *end;
    struct bytes with;
};

/* Sorted by position. None is empty. */
struct splices {
    VEC(struct splice) list;
};

/* To move the tensor, the callback sets a new location, offset and length in the reference. */
typedef snug_status (*reference_fn)(void *context, struct data_reference *reference);

/* Visits the references in all graphs, attributes and functions. */
snug_status snug_onnx_visit_references(struct pool *pool, const snug_model *model,
                                       reference_fn visit, void *context, struct splices *splices,
                                       snug_error *err);

/* If the tensor's elements are external, this replaces `*bytes` by them. */
snug_status snug_onnx_external_bytes(struct pool *pool, const snug_model *model,
                                     struct pb_span tensor, struct bytes *bytes, snug_error *err);

#endif
