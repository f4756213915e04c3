/* Reads the .tflite where it lies in flash. It is part of the firmware, and so is trusted. */
#ifndef MODEL_H
#define MODEL_H

#include <stdint.h>

struct tensor {
    int32_t height, width, channels, count; /* The last three dimensions, and all elements. */
    int32_t zero_point;
    uint32_t scale_count; /* One, or one for each output channel. */
    const float *scales;
    const void *data; /* NULL unless it is a constant. */
};

struct tensor model_input(void);
struct tensor model_output(void);

int32_t operator_code(long op);

/* A field of the operator's options, by its number in the schema. */
uint32_t operator_option(long op, int field, int bytes, uint32_t otherwise);

/* An absent input is all zeros. */
struct tensor operator_input(long op, uint32_t index);
struct tensor operator_output(long op);

#endif
