/* Integers whose type is a parameter. They are copied as bytes, since an output may overlap an
 * input of another type. */
#ifndef SNUG_KERNELS_TYPED_INTEGERS_H
#define SNUG_KERNELS_TYPED_INTEGERS_H

#include "rows.h"

enum integer_type {
    TYPED_INT8,
    TYPED_UINT8,
    TYPED_INT16,
    TYPED_INT32
};

HELPER int32_t load_typed(const void *row, int32_t type, ptrdiff_t i)
{
    int16_t half;
    int32_t word;
    if (type == TYPED_INT8)
        return ((const int8_t *)row)[i];
    if (type == TYPED_UINT8)
        return ((const uint8_t *)row)[i];
    if (type == TYPED_INT16) {
        memcpy(&half, (const char *)row + 2 * i, sizeof half);
        return half;
    }
    memcpy(&word, (const char *)row + 4 * i, sizeof word);
    return word;
}

/* Keeps the low bits. */
HELPER void store_typed(void *row, int32_t type, ptrdiff_t i, int32_t word)
{
    uint16_t half = (uint16_t)word;
    if (type == TYPED_INT32)
        memcpy((char *)row + 4 * i, &word, sizeof word);
    else if (type == TYPED_INT16)
        memcpy((char *)row + 2 * i, &half, sizeof half);
    else
        ((uint8_t *)row)[i] = (uint8_t)word;
}

#endif
