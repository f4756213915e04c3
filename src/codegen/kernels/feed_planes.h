/* Asks the application for rows of an input that has a plane for each channel, and interleaves
 * them. */
#ifndef SNUG_KERNELS_FEED_PLANES_H
#define SNUG_KERNELS_FEED_PLANES_H

#include "row_reader.h"

struct feed_planes {
    int32_t rows, columns, channels, width;
};

KERNEL void feed_planes(const struct feed_planes *p, struct rows reader, struct rows line,
                        struct rows output, int32_t first, int32_t end)
{
    struct row_reader *it = reader.at;
    size_t width = (size_t)p->width, bytes = (size_t)p->columns * width,
           step = (size_t)p->channels * width;
    for (int32_t row = first; row < end; row++) {
        for (int32_t c = 0; c < p->channels && !it->status; c++) {
            char *to = (char *)row_of(output, row) + (size_t)c * width;
            it->status = it->read(it->context, ((size_t)c * (size_t)p->rows + (size_t)row) * bytes,
                                  bytes, line.at);
            for (size_t at = 0; at < bytes; to += step)
                for (size_t i = 0; i < width; i++)
                    to[i] = ((const char *)line.at)[at++];
        }
    }
}

#endif
