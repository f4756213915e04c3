/* Parses stored tensors and declared types. Only small tensors' elements are read. */
#include "formats/codec/flatbuffer/flatbuffer.h"
#include "formats/onnx/file.h"

snug_status snug_onnx_text(struct onnx_file *file, struct pb_span bytes, const char **text)
{
    size_t length = (size_t)(bytes.end - bytes.at);
    if (length > MAX_NAME_BYTES || memchr(bytes.at, 0, length))
        return BAD_INPUT(file->err, "byte %td: a name is longer than 65,536 bytes, or holds a NUL",
                         bytes.at - file->wire.all.at);
    NEED(*text = snug_copy_text(file->pool, (const char *)bytes.at, length));
    return SNUG_OK;
}

static snug_status take_type(struct onnx_file *file, const struct pb_field *field,
                             enum onnx_type *type)
{
    if (field->value >= ONNX_TYPE_COUNT)
        return BAD_INPUT(file->err, "byte %td: the element type %" PRIu64 " is unknown",
                         field->start - file->wire.all.at, field->value);
    *type = (enum onnx_type)field->value;
    return SNUG_OK;
}

static snug_status require_room_for_dim(struct onnx_file *file, const struct pb_field *field,
                                        size_t rank)
{
    if (rank < ONNX_MAX_RANK)
        return SNUG_OK;
    return BAD_INPUT(file->err, "byte %td: a tensor has more than %d dimensions",
                     field->start - file->wire.all.at, ONNX_MAX_RANK);
}

static snug_status take_dims(struct onnx_file *file, struct pb_field field, struct fact *fact)
{
    for (uint64_t dim; snug_pb_number(&file->wire, &field.bytes, PB_VARINT, &dim);) {
        TRY(require_room_for_dim(file, &field, fact->rank));
        fact->dims[fact->rank++] = clamped((int64_t)dim);
    }
    return SNUG_OK;
}

static double real_of_half(uint64_t bits)
{
    uint64_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31
                      ? snug_pb_real(0x7f800000 | fraction, PB_FIXED32)
                      : 0x1p-25 * (double)(exponent ? (1024 + fraction) << exponent : 2 * fraction);
    return bits >> 15 & 1 ? -size : size;
}

union number snug_onnx_number_of(const struct fact *fact, uint64_t bits)
{
    if (fact->type == ONNX_HALF)
        return (union number){.real = real_of_half(bits)};
    if (is_real(fact))
        return (union number){
            .real = snug_pb_real(bits, fact->type == ONNX_FLOAT ? PB_FIXED32 : PB_FIXED64)};
    return snug_onnx_stored_as(fact->type, (union number){.integer = (int64_t)bits});
}

uint32_t snug_onnx_list_field(enum onnx_type type, enum pb_wire *wire)
{
    *wire = type == ONNX_FLOAT ? PB_FIXED32 : type == ONNX_DOUBLE ? PB_FIXED64 : PB_VARINT;
    return type == ONNX_FLOAT                                       ? 4
           : type == ONNX_DOUBLE                                    ? 10
           : type == ONNX_INT64                                     ? 7
           : snug_onnx_types[type].bits >= 32 && type != ONNX_INT32 ? 11
                                                                    : 5;
}

/* Elements that are external, or too few, stay unknown. */
static snug_status read_numbers(struct onnx_file *file, struct pb_span bytes, struct fact *fact)
{
    size_t count = (size_t)count_of(fact), found = 0, width = snug_onnx_types[fact->type].bits / 8;
    enum pb_wire wire;
    uint32_t list = snug_onnx_list_field(fact->type, &wire);
    union number *numbers = snug_alloc_small(file->pool, count * sizeof *numbers);
    NEED(numbers);
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);) {
        uint64_t bits;
        if (field.tag == PB_TAG(9, PB_BYTES) && field.value == count * width)
            for (found = 0; found < count; found++)
                numbers[found] =
                    snug_onnx_number_of(fact, load_little(field.bytes.at + found * width, width));
        while (is_repeated(&field, list, wire) && found < count &&
               snug_pb_number(&file->wire, &field.bytes, wire, &bits))
            numbers[found++] = snug_onnx_number_of(fact, bits);
    }
    fact->numbers = found == count ? numbers : NULL;
    return SNUG_OK;
}

static snug_status count_weight(struct onnx_file *file, const struct initializer *tensor)
{
    TRY(snug_pb_status(&file->wire, file->err));
    if (!tensor->fact.type || snug_onnx_bytes(&tensor->fact) == UINT64_MAX)
        return BAD_INPUT(file->err,
                         "the stored tensor '%.300s' has no type, or the impossible shape %s",
                         tensor->name, snug_onnx_shape_text(&tensor->fact).text);
    file->weight_bytes = saturating_add(file->weight_bytes, snug_onnx_bytes(&tensor->fact));
    return SNUG_OK;
}

static snug_status parse_head(struct onnx_file *file, struct pb_span bytes,
                              struct initializer *tensor)
{
    *tensor = (struct initializer){.name = ""};
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);) {
        if (is_repeated(&field, 1, PB_VARINT))
            TRY(take_dims(file, field, &tensor->fact));
        else if (field.tag == PB_TAG(2, PB_VARINT))
            TRY(take_type(file, &field, &tensor->fact.type));
        else if (field.tag == PB_TAG(8, PB_BYTES))
            TRY(snug_onnx_text(file, field.bytes, &tensor->name));
        else if (field.tag == PB_TAG(9, PB_BYTES))
            tensor->raw = field.bytes;
    }
    return SNUG_OK;
}

void snug_onnx_release_pages(const snug_model *model, const uint8_t *at,
                             const uint8_t **first_resident)
{
    if (model->release_pages && at - *first_resident > ONNX_RESIDENT_BYTES) {
        model->release_pages(model->mapped, (struct bytes){NULL, 0});
        *first_resident = at;
    }
}

snug_status snug_onnx_parse_tensor(struct onnx_file *file, struct pb_span bytes,
                                   struct initializer *tensor)
{
    snug_onnx_release_pages(file->model, bytes.at, &file->first_resident);
    TRY(parse_head(file, bytes, tensor));
    tensor->message = bytes;
    TRY(count_weight(file, tensor));
    return snug_onnx_is_small(&tensor->fact) ? read_numbers(file, bytes, &tensor->fact) : SNUG_OK;
}

snug_status snug_onnx_parse_sparse(struct onnx_file *file, struct pb_span bytes,
                                   struct initializer *tensor)
{
    struct fact dense = {0};
    *tensor = (struct initializer){.name = ""};
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);) {
        if (field.tag == PB_TAG(1, PB_BYTES))
            TRY(parse_head(file, field.bytes, tensor));
        else if (is_repeated(&field, 3, PB_VARINT))
            TRY(take_dims(file, field, &dense));
    }
    dense.type = tensor->fact.type;
    tensor->fact = dense;
    tensor->raw = (struct pb_span){NULL, NULL};
    return count_weight(file, tensor);
}

static snug_status parse_shape(struct onnx_file *file, struct pb_span bytes,
                               struct declared *declared)
{
    declared->has_shape = true;
    for (struct pb_field entry, field; snug_pb_field(&file->wire, &bytes, &entry);) {
        struct declared_dim dim = {-1, NULL};
        if (entry.tag != PB_TAG(1, PB_BYTES))
            continue;
        while (snug_pb_field(&file->wire, &entry.bytes, &field)) {
            if (field.tag == PB_TAG(1, PB_VARINT))
                dim.value = clamped((int64_t)field.value);
            else if (field.tag == PB_TAG(2, PB_BYTES) && field.value)
                TRY(snug_onnx_text(file, field.bytes, &dim.name));
        }
        TRY(require_room_for_dim(file, &entry, declared->dims.count));
        PUSH(file->pool, declared->dims, dim);
    }
    return SNUG_OK;
}

/* The last submessage with that field number; empty if there is none. */
static struct pb_span member_of(struct onnx_file *file, struct pb_span bytes, uint32_t number)
{
    struct pb_span found = {NULL, NULL};
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);)
        if (field.tag == PB_TAG(number, PB_BYTES))
            found = field.bytes;
    return found;
}

/* If the type is an optional, a sequence or a map, as `kind` says, replaces it by its content's
 * type. */
static bool unwrap(struct onnx_file *file, struct pb_span *type, uint32_t kind, uint32_t content)
{
    struct pb_span wrapper = member_of(file, *type, kind);
    if (wrapper.at)
        *type = member_of(file, wrapper, content);
    return wrapper.at != NULL;
}

snug_status snug_onnx_parse_declared(struct onnx_file *file, struct pb_span bytes,
                                     struct declared *declared)
{
    struct pb_span name = member_of(file, bytes, 1), type = member_of(file, bytes, 2);
    *declared = (struct declared){.name = ""};
    unwrap(file, &type, 9, 1);
    if (unwrap(file, &type, 4, 1))
        declared->form = SEQUENCE;
    if (unwrap(file, &type, 5, 2))
        declared->form = MAP;
    struct pb_span tensor = member_of(file, type, 1);
    if (name.at)
        TRY(snug_onnx_text(file, name, &declared->name));
    for (struct pb_field field; snug_pb_field(&file->wire, &tensor, &field);) {
        if (field.tag == PB_TAG(1, PB_VARINT))
            TRY(take_type(file, &field, &declared->type));
        else if (field.tag == PB_TAG(2, PB_BYTES))
            TRY(parse_shape(file, field.bytes, declared));
    }
    return SNUG_OK;
}

bool snug_onnx_is_open(const struct declared *declared)
{
    bool is_open = !declared->has_shape;
    FOR_EACH (const struct declared_dim, dim, declared->dims)
        is_open |= dim->value < 0;
    return is_open && declared->form == TENSOR;
}
