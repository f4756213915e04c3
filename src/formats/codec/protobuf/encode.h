/* Builds a message of Protocol Buffers. A failure to allocate is remembered, and passes to the
 * message that takes this one in. */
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
/* The start of a field of that many bytes. */
void snug_pb_put_head(struct pb_message *message, uint32_t field, uint64_t size);
/* NULL counts as a failure. */
void snug_pb_put_text(struct pb_message *message, uint32_t field, const char *text);
/* Empties the inner message. */
void snug_pb_put_message(struct pb_message *message, uint32_t field, struct pb_message *inner);

#endif
