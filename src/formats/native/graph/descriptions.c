/* The keys that format 2 of the graph file adds: operators' attributes, and tensors' quantisation
 * and data. */
#include <float.h>

#include "base/bounds.h"
#include "formats/native/graph/reader.h"

enum {
    WINDOW,
    STRIDE,
    DILATION,
    PAD_BEFORE,
    PAD_AFTER,
    WINDOW_KEYS,
    PERMUTATION = WINDOW_KEYS,
    AXIS,
    FILTER_AXIS,
    GROUPS,
    FUNCTION,
    SAME,
    ATTRIBUTE_KEYS
};

static const char *const KEYS[] = {"window",    "stride",      "dilation", "pad_before",
                                   "pad_after", "permutation", "axis",     "filter_axis",
                                   "groups",    "function",    "same",     NULL};

static int64_t *field_of(snug_window *window, int key)
{
    int64_t *fields[] = {&window->size, &window->stride, &window->dilation, &window->before,
                         &window->after};
    return fields[key];
}

static snug_status read_per_axis(const struct json *json, json_value list, int key, size_t rank,
                                 int64_t *numbers)
{
    json_value item;
    size_t count = 0;
    TRY(snug_json_list(json, list, KEYS[key], &item));
    for (; item && count < rank; item = snug_json_next(item))
        TRY(snug_json_signed(json, item, KEYS[key], &numbers[count++]));
    if (item || count < rank)
        return BAD_JSON(json, list, "\"%s\" needs a number for each of the first input's %zu axes",
                        KEYS[key], rank);
    return SNUG_OK;
}

snug_status snug_read_attributes(const struct graph_reader *reader, json_value object, size_t rank,
                                 struct stated_attributes *stated)
{
    const struct json *json = &reader->json;
    snug_attributes *attributes = &stated->attributes;
    json_value at[ATTRIBUTE_KEYS];
    int64_t numbers[MAX_RANK];
    uint64_t axis = 0, filter_axis = 0;
    *attributes = (snug_attributes)SNUG_ATTRIBUTES_INIT;
    TRY(snug_json_members(json, object, "\"attributes\"", KEYS, 0, at));
    /* An attribute that was silently ignored could make tiling wrong. */
    TRY(snug_json_refuse_others(json, object, "\"attributes\"", KEYS));
    for (size_t i = 0; i < rank; i++)
        stated->windows[i] = (snug_window){1, 1, 1, 0, 0};
    for (int key = 0; key < WINDOW_KEYS; key++) {
        if (!at[key])
            continue;
        TRY(read_per_axis(json, at[key], key, rank, numbers));
        for (size_t i = 0; i < rank; i++)
            *field_of(&stated->windows[i], key) = numbers[i];
        attributes->windows = stated->windows;
    }
    if (at[PERMUTATION]) {
        TRY(read_per_axis(json, at[PERMUTATION], PERMUTATION, rank, numbers));
        for (size_t i = 0; i < rank; i++)
            stated->permutation[i] = (uint32_t)MIN((uint64_t)numbers[i], MAX_RANK);
        attributes->permutation = stated->permutation;
    }
    TRY(snug_json_unsigned(json, at[AXIS], "\"axis\"", MAX_RANK, &axis));
    TRY(snug_json_unsigned(json, at[FILTER_AXIS], "\"filter_axis\"", MAX_RANK, &filter_axis));
    attributes->axis = (uint32_t)axis;
    attributes->filter_axis = (uint32_t)filter_axis;
    TRY(snug_json_unsigned(json, at[GROUPS], "\"groups\"", MAX_BYTES, &attributes->groups));
    TRY(snug_json_string(json, at[FUNCTION], "\"function\"", &attributes->function));
    return snug_json_bool(json, at[SAME], "\"same\"", &attributes->pads_itself);
}

snug_status snug_read_quantisation(const struct graph_reader *reader, json_value object,
                                   snug_quantisation *quantisation)
{
    static const char *const PARTS[] = {"scales", "zero_points", "axis", NULL};
    const struct json *json = &reader->json;
    json_value at[COUNT_OF(PARTS)], scale, zero;
    VEC(float) scales = {0};
    VEC(int64_t) zeros = {0};
    uint64_t axis = 0;
    TRY(snug_json_members(json, object, "\"quantisation\"", PARTS, 2, at));
    TRY(snug_json_list(json, at[0], "\"scales\"", &scale));
    TRY(snug_json_list(json, at[1], "\"zero_points\"", &zero));
    TRY(snug_json_unsigned(json, at[2], "\"axis\"", MAX_RANK, &axis));
    for (; scale && zero; scale = snug_json_next(scale), zero = snug_json_next(zero)) {
        double factor = 0;
        int64_t zero_point = 0;
        TRY(snug_json_real(json, scale, "a scale", &factor));
        TRY(snug_json_signed(json, zero, "a zero point", &zero_point));
        if (!(factor >= -FLT_MAX && factor <= FLT_MAX))
            return BAD_JSON(json, scale, "a scale must fit a float");
        PUSH(json->pool, scales, (float)factor);
        PUSH(json->pool, zeros, zero_point);
    }
    if (scale || zero)
        return BAD_JSON(json, object, "there must be as many zero points as scales");
    *quantisation = (snug_quantisation){scales.at, zeros.at, scales.count, (uint32_t)axis};
    return SNUG_OK;
}

snug_status snug_read_data(const struct graph_reader *reader, json_value object, snug_data *data)
{
    static const char *const PARTS[] = {"offset", "bytes", NULL};
    json_value at[COUNT_OF(PARTS)];
    TRY(snug_json_members(&reader->json, object, "\"data\"", PARTS, 2, at));
    TRY(snug_json_unsigned(&reader->json, at[0], "\"offset\"", MAX_BYTES, &data->offset));
    return snug_json_unsigned(&reader->json, at[1], "\"bytes\"", MAX_BYTES, &data->bytes);
}

static void put_key(struct out *out, int key, bool *is_first)
{
    snug_put_format(out, "%s\"%s\": ", *is_first ? "" : ", ", KEYS[key]);
    *is_first = false;
}

/* Omits a list whose entries are all the default, except for "window". */
static void put_windows(struct out *out, const snug_window *windows, size_t rank, bool *is_first)
{
    for (int key = 0; key < WINDOW_KEYS; key++) {
        snug_window copies[MAX_RANK];
        bool is_default = key != WINDOW;
        for (size_t i = 0; i < rank; i++) {
            copies[i] = windows[i];
            is_default &= *field_of(&copies[i], key) == (key < PAD_BEFORE);
        }
        if (is_default)
            continue;
        put_key(out, key, is_first);
        snug_put(out, "[");
        for (size_t i = 0; i < rank; i++)
            snug_put_format(out, "%s%" PRId64, i ? ", " : "", *field_of(&copies[i], key));
        snug_put(out, "]");
    }
}

void snug_put_attributes(struct out *out, const snug_attributes *attributes, size_t rank)
{
    const uint64_t numbers[] = {[AXIS] = attributes->axis,
                                [FILTER_AXIS] = attributes->filter_axis,
                                [GROUPS] = attributes->groups};
    bool is_first = true;
    snug_put(out, ", \"attributes\": {");
    if (attributes->windows)
        put_windows(out, attributes->windows, rank, &is_first);
    if (attributes->permutation) {
        put_key(out, PERMUTATION, &is_first);
        snug_put(out, "[");
        for (size_t i = 0; i < rank; i++)
            snug_put_format(out, "%s%" PRIu32, i ? ", " : "", attributes->permutation[i]);
        snug_put(out, "]");
    }
    for (int key = AXIS; key <= GROUPS; key++) {
        if (numbers[key] != (key == GROUPS)) {
            put_key(out, key, &is_first);
            snug_put_unsigned(out, numbers[key]);
        }
    }
    if (attributes->function) {
        put_key(out, FUNCTION, &is_first);
        snug_put_json_string(out, attributes->function);
    }
    if (attributes->pads_itself) {
        put_key(out, SAME, &is_first);
        snug_put(out, "true");
    }
    snug_put(out, "}");
}

void snug_put_elements(struct out *out, const struct tensor *tensor)
{
    const snug_quantisation *quantisation = &tensor->quantisation;
    for (size_t i = 0; i < quantisation->count; i++) {
        snug_put(out, i ? ", " : ", \"quantisation\": {\"scales\": [");
        snug_put_json_real(out, quantisation->scales[i]);
    }
    for (size_t i = 0; i < quantisation->count; i++) {
        snug_put(out, i ? ", " : "], \"zero_points\": [");
        snug_put_signed(out, quantisation->zero_points[i]);
    }
    if (quantisation->count)
        snug_put_format(out, "], \"axis\": %" PRIu32 "}", quantisation->axis);
    if (tensor->data.bytes)
        snug_put_format(out, ", \"data\": {\"offset\": %" PRIu64 ", \"bytes\": %" PRIu64 "}",
                        tensor->data.offset, tensor->data.bytes);
}
