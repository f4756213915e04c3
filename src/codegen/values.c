/* A program's tensors, its state and its constants. */
#include "codegen/program.h"

static const struct {
    const char *name;
    uint8_t width;
} ELEMENTS[ELEMENT_OTHER + 1] = {
    [ELEMENT_BOOL] = {"bool", 1},       [ELEMENT_INT8] = {"int8", 1},
    [ELEMENT_UINT8] = {"uint8", 1},     [ELEMENT_INT16] = {"int16", 2},
    [ELEMENT_UINT16] = {"uint16", 2},   [ELEMENT_INT32] = {"int32", 4},
    [ELEMENT_UINT32] = {"uint32", 4},   [ELEMENT_INT64] = {"int64", 8},
    [ELEMENT_FLOAT16] = {"float16", 2}, [ELEMENT_FLOAT32] = {"float32", 4},
    [ELEMENT_INT4] = {"int4", 1}};

size_t snug_element_width(enum element type)
{
    return ELEMENTS[type].width;
}

const char *snug_element_name(enum element type)
{
    return ELEMENTS[type].name;
}

enum element snug_element_named(const char *name)
{
    enum element type = ELEMENT_BOOL;
    while (type < ELEMENT_OTHER && !(name && strcmp(name, ELEMENTS[type].name) == 0))
        type++;
    return type;
}

static const char *take_shape(const struct tensor *tensor, struct value *value)
{
    uint64_t elements = 1, span = 1;
    if (tensor->rank > MAX_VALUE_RANK)
        return "has more than 8 axes";
    for (size_t axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] < 0 || tensor->shape[axis] > MAX_VALUE_BYTES ||
            (span *= (uint64_t)MAX(tensor->shape[axis], 1)) * (uint64_t)MAX(value->width, 1) >
                MAX_VALUE_BYTES)
            return "is larger than 1 GiB";
        elements *= (uint64_t)tensor->shape[axis];
        value->shape[axis] = (int32_t)tensor->shape[axis];
    }
    value->rank = (int32_t)tensor->rank;
    value->elements = (int32_t)elements;
    value->bytes =
        value->type == ELEMENT_INT4 ? (value->elements + 1) / 2 : value->elements * value->width;
    return NULL;
}

static const char *take_quantisation(const struct tensor *tensor, struct value *value)
{
    const snug_quantisation *given = &tensor->quantisation;
    for (size_t i = 0; i < given->count; i++)
        if (!(given->scales[i] >= 0 && given->scales[i] < 1e30F) ||
            given->zero_points[i] < INT16_MIN || given->zero_points[i] > UINT16_MAX)
            return "has a scale or a zero point that is out of range";
    value->quantisation = *given;
    value->scale = given->count ? given->scales[0] : 0;
    value->zero_point = given->count ? (int32_t)given->zero_points[0] : 0;
    return NULL;
}

void snug_place_in_state(struct program *program, struct value *value)
{
    value->is_state = true;
    value->state_offset = round_up(program->state_bytes, value->width == 8 ? 8 : 4);
    program->state_bytes = value->state_offset + (uint64_t)value->bytes;
}

static snug_status describe(struct program *program, const struct tensor *tensor,
                            struct value *value)
{
    value->type = snug_element_named(tensor->type);
    value->width = value->type == ELEMENT_OTHER ? (int32_t)snug_element_bytes(tensor)
                                                : ELEMENTS[value->type].width;
    bool is_handle = tensor->type && strcmp(tensor->type, "resource") == 0;
    if (is_handle) {
        value->width = 0;
        return SNUG_OK;
    }
    value->flaw = !value->width ? "has a type of no fixed size" : take_shape(tensor, value);
    value->flaw = value->flaw ? value->flaw : take_quantisation(tensor, value);
    if (value->flaw || tensor->storage == SNUG_STORAGE_VALUE || !value->bytes)
        return SNUG_OK;
    if (tensor->storage != SNUG_STORAGE_CONSTANT) {
        value->reset_byte = (uint8_t)(value->type == ELEMENT_INT8 ? value->zero_point : 0);
        snug_place_in_state(program, value);
    } else if (!tensor->data.at || tensor->data.bytes < (uint64_t)value->bytes) {
        value->flaw = "is a constant whose elements are not all in the file";
    } else {
        void *aligned;
        NEED(value->data = aligned = snug_alloc(program->pool, (size_t)value->bytes, 1));
        memcpy(aligned, tensor->data.at, (size_t)value->bytes);
    }
    return SNUG_OK;
}

snug_status snug_add_value(struct program *program, int32_t bytes, struct value **value)
{
    NEW(program->pool, *value, 1);
    **value = (struct value){.id = (uint32_t)program->values.count,
                             .type = ELEMENT_UINT8,
                             .rank = 1,
                             .shape = {bytes},
                             .elements = bytes,
                             .width = 1,
                             .bytes = bytes,
                             .array = SNUG_NONE};
    PUSH(program->pool, program->values, *value);
    return SNUG_OK;
}

snug_status snug_describe_values(struct program *program)
{
    FOR_EACH (const struct tensor, tensor, program->graph->tensors) {
        struct value *value;
        TRY(snug_add_value(program, 0, &value));
        value->rank = 0;
        TRY(describe(program, tensor, value));
    }
    FOR_EACH (struct stored_weight, weight, program->imported->weights)
        weight->floats.offset = (size_t)program->values.at[weight->tensor]->state_offset;
    return SNUG_OK;
}

/* FNV-1a. */
static uint64_t hash_of(const uint8_t *bytes, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * 0x100000001b3U;
    return hash;
}

snug_status snug_store_array(struct program *program, struct array array, uint32_t *index)
{
    size_t size = array.count * snug_element_width(array.type);
    const char *key = snug_format(program->pool, "%d %zu %" PRIx64, (int)array.type, array.count,
                                  hash_of(array.data, size));
    uint32_t fresh = (uint32_t)program->arrays.count;
    NEED(key);
    TRY(snug_names_add(program->pool, &program->array_keys, key, fresh, index));
    if (*index != SNUG_NONE &&
        (!size || memcmp(program->arrays.at[*index].data, array.data, size) == 0))
        return SNUG_OK;
    *index = fresh;
    PUSH(program->pool, program->arrays, array);
    return SNUG_OK;
}

snug_status snug_array_of(struct program *program, const struct value *value, uint32_t *index)
{
    static const enum element OF_WIDTH[] = {[1] = ELEMENT_UINT8,
                                            [2] = ELEMENT_INT16,
                                            [4] = ELEMENT_INT32,
                                            [8] = ELEMENT_INT64,
                                            [16] = ELEMENT_INT64};
    if ((*index = value->array) != SNUG_NONE)
        return SNUG_OK;
    bool has_c_type =
        value->type != ELEMENT_BOOL && value->type != ELEMENT_FLOAT16 && value->type < ELEMENT_INT4;
    enum element type = has_c_type ? value->type : OF_WIDTH[value->width];
    const char *name = snug_format(program->pool, "tensor%" PRIu32, value->id);
    NEED(name);
    return snug_store_array(
        program,
        (struct array){name, type, value->data, (size_t)value->bytes / snug_element_width(type)},
        index);
}
