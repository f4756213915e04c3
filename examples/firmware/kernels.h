/* Plain int8 kernels for a batch of one. They rescale in floats, which is short rather than fast.
 */
#ifndef KERNELS_H
#define KERNELS_H

#include <stdint.h>

enum {
    MAX_INPUTS = 3
};

/* An input that is NULL is a constant, and comes from the model. */
void run_operator(long op, const int8_t *const inputs[MAX_INPUTS], int8_t *output);

#endif
