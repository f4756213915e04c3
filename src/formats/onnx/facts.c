#include "formats/onnx/facts.h"

#include <math.h>
#include <stdio.h>

const struct onnx_type_info snug_onnx_types[ONNX_TYPE_COUNT] = {
    {"undefined", 0, OPAQUE},      {"float32", 32, REAL},     {"uint8", 8, UNSIGNED},
    {"int8", 8, SIGNED},           {"uint16", 16, UNSIGNED},  {"int16", 16, SIGNED},
    {"int32", 32, SIGNED},         {"int64", 64, SIGNED},     {"string", 0, OPAQUE},
    {"bool", 8, UNSIGNED},         {"float16", 16, REAL},     {"float64", 64, REAL},
    {"uint32", 32, UNSIGNED},      {"uint64", 64, OPAQUE},    {"complex64", 64, OPAQUE},
    {"complex128", 128, OPAQUE},   {"bfloat16", 16, OPAQUE},  {"float8e4m3fn", 8, OPAQUE},
    {"float8e4m3fnuz", 8, OPAQUE}, {"float8e5m2", 8, OPAQUE}, {"float8e5m2fnuz", 8, OPAQUE},
    {"uint4", 4, OPAQUE},          {"int4", 4, OPAQUE},       {"float4e2m1", 4, OPAQUE},
    {"float8e8m0", 8, OPAQUE},     {"uint2", 2, OPAQUE},      {"int2", 2, OPAQUE},
    {"float6e2m3", 6, OPAQUE},     {"float6e3m2", 6, OPAQUE}};

bool snug_onnx_is_small(const struct fact *fact)
{
    int64_t most = fact->type == ONNX_INT64 || fact->type == ONNX_INT32 ? 4096 : 64;
    return fact->form == TENSOR && snug_onnx_types[fact->type].numbers != OPAQUE &&
           snug_onnx_bytes(fact) != UINT64_MAX && count_of(fact) <= most;
}

/* Rounds to float16. Adding and subtracting a much larger number drops the excess bits. */
static double nearest_half(double real)
{
    double size = real < 0 ? -real : real, place = 0x1p-24;
    if (!(size < 65520))
        return real * INFINITY;
    while (size >= place * 2048)
        place *= 2;
    volatile double shifted = size + place * 0x1p52;
    return real < 0 ? place * 0x1p52 - shifted : shifted - place * 0x1p52;
}

union number snug_onnx_stored_as(enum onnx_type type, union number number)
{
    struct onnx_type_info facts = snug_onnx_types[type];
    if (type == ONNX_FLOAT || type == ONNX_HALF)
        return (union number){.real = type == ONNX_HALF ? nearest_half(number.real)
                                                        : (float)number.real};
    if (type == ONNX_BOOL)
        return (union number){.integer = number.integer != 0};
    if (facts.numbers == REAL || facts.bits >= 64 || !facts.bits)
        return number;
    uint64_t range = (uint64_t)1 << facts.bits, bits = (uint64_t)number.integer & (range - 1);
    return (union number){
        .integer = (int64_t)(facts.numbers == SIGNED && bits >= range / 2 ? bits - range : bits)};
}

uint64_t snug_onnx_bytes(const struct fact *fact)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < fact->item_count; i++)
        bytes = saturating_add(bytes, snug_onnx_bytes(&fact->items[i]));
    if (fact->form != TENSOR)
        return bytes;
    for (uint32_t i = 0; i < fact->rank; i++)
        if (fact->dims[i] < 0 || fact->dims[i] > ONNX_MAX_EXTENT)
            return UINT64_MAX;
    uint64_t count = (uint64_t)count_of(fact);
    return count >> 54 ? UINT64_MAX : (count * snug_onnx_types[fact->type].bits + 7) / 8;
}

bool snug_onnx_same_shape(const struct fact *a, const struct fact *b)
{
    if (a->form != b->form || a->rank != b->rank || a->item_count != b->item_count)
        return false;
    for (uint32_t i = 0; i < a->item_count; i++)
        if (!snug_onnx_same_shape(&a->items[i], &b->items[i]))
            return false;
    return memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

bool snug_onnx_same_elements(const struct fact *a, const struct fact *b)
{
    return a->numbers == b->numbers ||
           memcmp(a->numbers, b->numbers, (size_t)count_of(a) * sizeof *a->numbers) == 0;
}

bool snug_onnx_widen(struct fact *widest, const struct fact *other)
{
    widest->numbers = NULL;
    if (widest->form != other->form || widest->rank != other->rank)
        return false;
    for (uint32_t i = 0; i < widest->rank; i++)
        widest->dims[i] = MAX(widest->dims[i], other->dims[i]);
    return widest->type == other->type;
}

void snug_onnx_narrow(struct fact *least, const struct fact *other)
{
    least->numbers = NULL;
    if (least->rank != other->rank ||
        (least->form != TENSOR && !snug_onnx_same_shape(least, other)))
        *least = snug_onnx_zero_bound(least);
    for (uint32_t i = 0; i < least->rank; i++)
        least->dims[i] = MIN(least->dims[i], MAX(other->dims[i], 0));
}

struct fact snug_onnx_zero_bound(const struct fact *fact)
{
    return (struct fact){.form = fact->form, .type = fact->type, .rank = fact->rank};
}

bool snug_onnx_any_item(const struct fact *least, const struct fact *most, struct fact *least_item,
                        struct fact *most_item)
{
    *most_item = most->item_count ? most->items[0] : (struct fact){.type = most->type};
    *least_item = least->item_count ? least->items[0] : snug_onnx_zero_bound(most_item);
    for (uint32_t i = 1; i < least->item_count; i++)
        snug_onnx_narrow(least_item, &least->items[i]);
    for (uint32_t i = 1; i < most->item_count; i++)
        if (!snug_onnx_widen(most_item, &most->items[i]))
            return false;
    return most->form == SEQUENCE;
}

struct fact_text snug_onnx_shape_text(const struct fact *fact)
{
    struct fact_text spelt = {"a scalar"};
    size_t used = 0;
    for (uint32_t i = 0; i < fact->rank; i++)
        used += (size_t)snprintf(spelt.text + used, sizeof spelt.text - used, "%s%" PRId64,
                                 i ? "x" : "", fact->dims[i]);
    return spelt;
}
