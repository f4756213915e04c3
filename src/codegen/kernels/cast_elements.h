/* Converts as C does: fractions are dropped, and integers keep their low bits. */
#ifndef SNUG_KERNELS_CAST_ELEMENTS_H
#define SNUG_KERNELS_CAST_ELEMENTS_H

#include "typed_integers.h"

enum cast_kind {
    CAST_INTEGERS,
    CAST_SIGNED_TO_FLOAT,
    CAST_UNSIGNED_TO_FLOAT,
    CAST_FLOAT_TO_SIGNED,
    CAST_FLOAT_TO_UNSIGNED
};

struct cast_elements {
    int32_t length, kind;
    int32_t from_type, to_type; /* A float is moved as an int32. */
};

/* Floats beyond 32 bits saturate, which C leaves open. */
HELPER int32_t cast_word(int32_t kind, int32_t word)
{
    float real;
    if (kind == CAST_INTEGERS)
        return word;
    if (kind == CAST_SIGNED_TO_FLOAT || kind == CAST_UNSIGNED_TO_FLOAT) {
        /* With two conversions, GCC 12 writes one for Helium that its assembler refuses. */
        real = (float)(kind == CAST_SIGNED_TO_FLOAT ? (int64_t)word : (int64_t)(uint32_t)word);
        memcpy(&word, &real, sizeof word);
        return word;
    }
    memcpy(&real, &word, sizeof real);
    if (kind == CAST_FLOAT_TO_UNSIGNED)
        return (int32_t)(real >= 0x1p32F ? UINT32_MAX : real > 0 ? (uint32_t)real : 0);
    return real >= 0x1p31F ? INT32_MAX : real > -0x1p31F ? (int32_t)real : INT32_MIN;
}

KERNEL void cast_elements(const struct cast_elements *p, struct rows input, struct rows output,
                          int32_t first, int32_t end)
{
    const struct cast_elements own = *p;
    for (int32_t row = first; row < end; row++) {
        const void *from = row_of(input, row);
        void *to = row_of(output, row);
        for (int32_t i = 0; i < own.length; i++)
            store_typed(to, own.to_type, i,
                        cast_word(own.kind, load_typed(from, own.from_type, i)));
    }
}

#endif
