/* The value that a pad or a fill writes. */
#ifndef SNUG_KERNELS_FILLER_H
#define SNUG_KERNELS_FILLER_H

#include "rows.h"

struct filler {
    int32_t width; /* Of the element to repeat, or 0 to repeat `byte`. */
    uint8_t byte;
};

/* Returns the end of what it wrote. */
HELPER char *put_filler(const struct filler *filler, const void *element, char *to, int32_t bytes)
{
    if (!filler->width || !element)
        memset(to, filler->byte, (size_t)bytes);
    else
        for (int32_t at = 0; at < bytes; at += filler->width)
            memcpy(to + at, element, (size_t)filler->width);
    return to + bytes;
}

#endif
