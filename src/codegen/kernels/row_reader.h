/* The application's function that feeds rows. */
#ifndef SNUG_KERNELS_ROW_READER_H
#define SNUG_KERNELS_ROW_READER_H

#include "rows.h"

struct row_reader {
    int (*read)(void *context, size_t offset, size_t bytes, void *to);
    void *context;
    int status; /* The run ends once it is not 0. */
};

#endif
