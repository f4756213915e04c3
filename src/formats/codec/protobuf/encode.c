#include "formats/codec/protobuf/encode.h"

#include <string.h>

void snug_pb_put_raw(struct pb_message *message, struct pb_span bytes)
{
    size_t size = (size_t)(bytes.end - bytes.at);
    message->failed |= snug_grow(message->pool, &message->bytes.at, &message->bytes.room,
                                 message->bytes.count + size, 1) != SNUG_OK;
    if (size && !message->failed) {
        memcpy(message->bytes.at + message->bytes.count, bytes.at, size);
        message->bytes.count += size;
    }
}

static void put_varint(struct pb_message *message, uint64_t number)
{
    uint8_t bytes[10], *end = bytes;
    for (; number >= 0x80; number >>= 7)
        *end++ = (uint8_t)(number | 0x80);
    *end++ = (uint8_t)number;
    snug_pb_put_raw(message, (struct pb_span){bytes, end});
}

void snug_pb_put_number(struct pb_message *message, uint32_t field, int64_t number)
{
    put_varint(message, PB_TAG(field, PB_VARINT));
    put_varint(message, (uint64_t)number);
}

void snug_pb_put_head(struct pb_message *message, uint32_t field, uint64_t size)
{
    put_varint(message, PB_TAG(field, PB_BYTES));
    put_varint(message, size);
}

void snug_pb_put_text(struct pb_message *message, uint32_t field, const char *text)
{
    const uint8_t *bytes = (const uint8_t *)(text ? text : "");
    size_t size = strlen((const char *)bytes);
    message->failed |= !text;
    snug_pb_put_head(message, field, size);
    snug_pb_put_raw(message, (struct pb_span){bytes, bytes + size});
}

void snug_pb_put_message(struct pb_message *message, uint32_t field, struct pb_message *inner)
{
    message->failed |= inner->failed;
    snug_pb_put_head(message, field, inner->bytes.count);
    if (inner->bytes.count)
        snug_pb_put_raw(message,
                        (struct pb_span){inner->bytes.at, inner->bytes.at + inner->bytes.count});
    inner->bytes.count = 0;
}
