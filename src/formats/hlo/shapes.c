/* Measures, compares and prints shapes. */
#include <stdio.h>

#include "base/arith.h"
#include "formats/hlo/module.h"

int snug_hlo_bits_of(const char *type)
{
    const char *at = type + (type[0] == 'b' && type[1] == 'f');
    int bits = 0;
    if (!*at || !strchr("sufc", *at) || !is_digit(at[1]))
        return strcmp(type, "pred") == 0     ? 8
               : strcmp(type, "token") == 0  ? 0
               : strcmp(type, "opaque") == 0 ? 64
                                             : -1;
    for (at++; is_digit(*at) && bits < 1000; at++)
        bits = bits * 10 + (*at - '0');
    return bits && bits <= 128 && (!*at || *at == 'e') ? bits : -1;
}

uint64_t snug_hlo_element_count(const struct shape *shape)
{
    uint64_t count = shape->type != NULL;
    for (uint32_t i = 0; shape->type && i < shape->rank; i++)
        count = saturating_mul(count, (uint64_t)shape->dimensions[i]);
    return count;
}

static bool has_either_precision(const char *type)
{
    return strcmp(type, "bf16") == 0 || strcmp(type, "f32") == 0;
}

bool snug_hlo_same_type(const char *a, const char *b)
{
    return strcmp(a, b) == 0 || (has_either_precision(a) && has_either_precision(b));
}

bool snug_hlo_same_dimensions(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank &&
           memcmp(a->dimensions, b->dimensions, a->rank * sizeof *a->dimensions) == 0;
}

bool snug_hlo_compatible(const struct shape *a, const struct shape *b)
{
    for (uint32_t i = 0; a != b && i < a->nodes; i++) {
        if (a[i].nodes != b[i].nodes || !a[i].type != !b[i].type)
            return false;
        if (a[i].type &&
            !(snug_hlo_same_type(a[i].type, b[i].type) && snug_hlo_same_dimensions(a + i, b + i)))
            return false;
    }
    return true;
}

bool snug_hlo_same_buffers(const struct shape *a, const struct shape *b)
{
    for (uint32_t i = 0; i < a->nodes; i++)
        if (a[i].nodes != b[i].nodes || !a[i].type != !b[i].type || a[i].bytes != b[i].bytes)
            return false;
    return true;
}

struct shape_text snug_hlo_shape_text(const struct shape *shape)
{
    enum {
        ROOM_FOR_ONE = 32
    };
    struct shape_text words = {"a tuple"};
    size_t length, size = sizeof words.text;
    uint32_t shown = 0;
    if (!shape->type)
        return words;
    length = (size_t)snprintf(words.text, size, "%.20s[", shape->type);
    for (; shown < shape->rank && length + ROOM_FOR_ONE < size; shown++)
        length += (size_t)snprintf(words.text + length, size - length, "%s%" PRId64,
                                   shown ? "," : "", shape->dimensions[shown]);
    snprintf(words.text + length, size - length, "%s]", shown < shape->rank ? ",..." : "");
    return words;
}
