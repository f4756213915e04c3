#include "formats/codec/protobuf/protobuf.h"

#include <string.h>

static bool fault_at(struct pb_file *file, const uint8_t *at, bool is_cut_short)
{
    if (!file->fault) {
        file->fault = at;
        file->is_cut_short = is_cut_short;
    }
    return false;
}

static bool take(struct pb_file *file, struct pb_span *rest, enum pb_wire wire, uint64_t *value)
{
    const uint8_t *start = rest->at;
    unsigned most = wire == PB_VARINT ? 10 : wire == PB_FIXED64 ? 8 : 4;
    *value = 0;
    for (unsigned i = 0; i < most; i++) {
        if (rest->at == rest->end)
            return fault_at(file, start, rest->end == file->all.end);
        uint64_t byte = *rest->at++;
        *value |= wire == PB_VARINT ? (byte & 0x7f) << 7 * i : byte << 8 * i;
        if (wire == PB_VARINT && byte < 0x80)
            return true;
    }
    return wire != PB_VARINT || fault_at(file, start, false);
}

bool snug_pb_number(struct pb_file *file, struct pb_span *rest, enum pb_wire wire, uint64_t *value)
{
    return rest->at != rest->end && !file->fault && take(file, rest, wire, value);
}

bool snug_pb_field(struct pb_file *file, struct pb_span *rest, struct pb_field *field)
{
    field->start = rest->at;
    if (!snug_pb_number(file, rest, PB_VARINT, &field->tag))
        return false;
    enum pb_wire wire = (enum pb_wire)(field->tag & 7);
    if (field->tag < 8 || (wire > PB_BYTES && wire != PB_FIXED32))
        return fault_at(file, field->start, false);
    field->bytes.at = rest->at;
    if (!take(file, rest, wire == PB_BYTES ? PB_VARINT : wire, &field->value))
        return false;
    if (wire == PB_BYTES) {
        if (field->value > (uint64_t)(rest->end - rest->at))
            return fault_at(file, field->start, rest->end == file->all.end);
        field->bytes.at = rest->at;
        rest->at += field->value;
    }
    field->bytes.end = rest->at;
    return true;
}

double snug_pb_real(uint64_t bits, enum pb_wire wire)
{
    uint32_t narrow_bits = (uint32_t)bits;
    float narrow;
    double wide;
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return wire == PB_FIXED32 ? narrow : wide;
}

snug_status snug_pb_status(const struct pb_file *file, snug_error *err)
{
    if (!file->fault)
        return SNUG_OK;
    return BAD_INPUT(err, "byte %td: %s", file->fault - file->all.at,
                     file->is_cut_short ? "the file is truncated: this field runs past its end"
                                        : "the file is damaged: this is no valid field");
}
