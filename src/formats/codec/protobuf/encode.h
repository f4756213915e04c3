/* Builds a Protocol Buffers message. A failed allocation is remembered, and passes on to any
 * message that embeds this one. */
#ifndef SNUG_FORMATS_CODEC_PROTOBUF_ENCODE_H
#define SNUG_FORMATS_CODEC_PROTOBUF_ENCODE_H

#include "base/pool.h"
#include "formats/codec/protobuf/protobuf.h"

struct pb_message {
    struct pool *pool;
    VEC(uint8_t) bytes;
    bool failed;
};

/* Bytes that are encoded already. */
void snug_pb_put_raw(struct pb_message *message, struct pb_span bytes);
void snug_pb_put_number(struct pb_message *message, uint32_t field, int64_t number);
/* Writes the tag and length of a field of `size` bytes, without its content. */
void snug_pb_put_head(struct pb_message *message, uint32_t field, uint64_t size);
/* A NULL text counts as a failed allocation. */
void snug_pb_put_text(struct pb_message *message, uint32_t field, const char *text);
/* Empties the inner message. */
void snug_pb_put_message(struct pb_message *message, uint32_t field, struct pb_message *inner);

#endif
