/* Changes one field of a protocol buffer, and mends the lengths of the messages round it. */
#include <string.h>

#include "damage.h"

enum {
    MOST_FIELDS = 4096,
    MOST_DEPTH = 16,
    VARINT = 0,
    DELIMITED = 2,
    FIXED32 = 5,
    NO_PARENT = -1
};

struct field {
    uint64_t tag;
    size_t begin, value, content, end; /* Its tag; its number or length; what the length counts. */
    int parent;
};

struct fields {
    struct field at[MOST_FIELDS];
    int count;
};

static bool read_varint(const struct input *input, size_t *at, size_t end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(input->at[*at] & 127) << shift;
        if (input->at[(*at)++] < 128)
            return true;
    }
    return false;
}

static size_t write_varint(uint8_t *bytes, uint64_t value)
{
    size_t count = 0;
    for (; value > 127; value >>= 7)
        bytes[count++] = (uint8_t)(value | 128);
    bytes[count] = (uint8_t)value;
    return count + 1;
}

/* With no schema, whatever reads as a message is taken for one. */
static bool list_fields(const struct input *input, size_t at, size_t end, int parent, int depth,
                        struct fields *fields)
{
    while (at < end && fields->count < MOST_FIELDS) {
        struct field field = {.begin = at, .parent = parent};
        uint64_t length = 4;
        if (!read_varint(input, &at, end, &field.tag) || field.tag < 8)
            return false;
        uint64_t type = field.tag & 7;
        field.value = at;
        if (type != FIXED32 &&
            ((type != VARINT && type != DELIMITED) || !read_varint(input, &at, end, &length)))
            return false;
        length = type == VARINT ? 0 : length;
        if (length > end - at)
            return false;
        field.content = at;
        field.end = at += (size_t)length;
        int self = fields->count++;
        fields->at[self] = field;
        if (type == DELIMITED && depth < MOST_DEPTH &&
            !list_fields(input, field.content, field.end, self, depth + 1, fields))
            fields->count = self + 1;
    }
    return true;
}

static const struct field *some_field(struct input *input, const struct fields *fields)
{
    return &fields->at[draw(input, (size_t)fields->count)];
}

static void change_field(struct input *input, const struct fields *fields,
                         const struct field *field)
{
    uint8_t bytes[10];
    uint64_t number = odd_number(input);
    size_t way = draw(input, 8), size = field->end - field->content;
    if (way == 0) {
        replace(input, field->begin, field->end - field->begin, "", 0);
    } else if (way == 1) {
        replace(input, field->begin, 0, input->at + field->begin, field->end - field->begin);
    } else if ((field->tag & 7) == VARINT) {
        replace(input, field->value, field->end - field->value, bytes,
                write_varint(bytes, way == 2 ? -number : number));
    } else if (size && size % 8 == 0 && way < 6) { /* Perhaps a tensor of int64. */
        number = way == 2 ? -number : number;
        memcpy(input->at + field->content + 8 * draw(input, size / 8), &number, 8);
    } else {
        const struct field *other = some_field(input, fields);
        for (int tries = 0; tries < 50 && other->tag != field->tag; tries++)
            other = some_field(input, fields);
        replace(input, field->begin, field->end - field->begin, input->at + other->begin,
                other->end - other->begin);
    }
}

void damage_protobuf(struct input *input)
{
    static struct fields fields;
    size_t size = input->size;
    fields.count = 0;
    list_fields(input, 0, size, NO_PARENT, 0, &fields);
    if (!fields.count)
        return;
    const struct field *field = some_field(input, &fields);
    change_field(input, &fields, field);
    while (field->parent != NO_PARENT) {
        uint8_t bytes[10];
        field = &fields.at[field->parent];
        replace(input, field->value, field->content - field->value, bytes,
                write_varint(bytes, field->end - field->content + input->size - size));
    }
}
