/* An index that comes at run time is clamped, so it never leads outside its tensor. */
#ifndef SNUG_KERNELS_CLAMPED_INDEX_H
#define SNUG_KERNELS_CLAMPED_INDEX_H

#include "rows.h"

/* Each index has `width` bytes: 4 or 8. A negative one has `size` added before it is clamped. */
HELPER int32_t wrapped_index(const void *indices, int32_t width, int32_t which, int32_t size,
                             int32_t last)
{
    int64_t index =
        width == 8 ? ((const int64_t *)indices)[which] : ((const int32_t *)indices)[which];
    index += index < 0 ? size : 0;
    return index < 0 ? 0 : index > last ? last : (int32_t)index;
}

HELPER int32_t clamped_index(const void *indices, int32_t width, int32_t which, int32_t last)
{
    return wrapped_index(indices, width, which, 0, last);
}

#endif
