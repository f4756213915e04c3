/* Walks Protocol Buffers in place. A fault is remembered and ends every walk, so that readers need
 * to check only once. */
#ifndef SNUG_FORMATS_CODEC_PROTOBUF_PROTOBUF_H
#define SNUG_FORMATS_CODEC_PROTOBUF_PROTOBUF_H

#include "base/error.h"

struct pb_span {
    const uint8_t *at, *end;
};

struct pb_file {
    struct pb_span all;
    const uint8_t *fault; /* NULL if there is none. */
    bool is_cut_short;
};

enum pb_wire {
    PB_VARINT = 0,
    PB_FIXED64 = 1,
    PB_BYTES = 2,
    PB_FIXED32 = 5
};

/* Readers switch on the number and the wire type together, so that a field of an unexpected type is
 * skipped. */
#define PB_TAG(number, wire) ((uint64_t)(number) << 3 | (wire))

struct pb_field {
    uint64_t tag;
    uint64_t value; /* Set for a numeric field. */
    /* The content. A number has it too, so that it reads as a packed list of one. */
    struct pb_span bytes;
    const uint8_t *start; /* Where its tag starts. */
};

/* These take from the front of `rest`, and return false at its end or after a fault. */
bool snug_pb_field(struct pb_file *file, struct pb_span *rest, struct pb_field *field);
bool snug_pb_number(struct pb_file *file, struct pb_span *rest, enum pb_wire wire, uint64_t *value);

/* Whether the field holds elements of a repeated number, packed or not. */
static inline bool is_repeated(const struct pb_field *field, uint32_t number, enum pb_wire wire)
{
    return field->tag == PB_TAG(number, wire) || field->tag == PB_TAG(number, PB_BYTES);
}

double snug_pb_real(uint64_t bits, enum pb_wire wire);

snug_status snug_pb_status(const struct pb_file *file, snug_error *err);

#endif
