/* What an operator computes, exactly, in words that belong to no format. A format gives one for
 * each operator of its graph, so that the model can be compiled.
 *
 * Images are batch, rows, columns, channels. A convolution's weights are outputs, rows, columns,
 * inputs; a depthwise one's are 1, rows, columns, outputs; a dense layer's are outputs, inputs. */
#ifndef SNUG_OPS_OPERATION_H
#define SNUG_OPS_OPERATION_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The values of the setting "activation". */
enum fused_activation {
    FUSED_NONE,
    FUSED_RELU,
    FUSED_UNIT_CLAMP, /* To -1 and 1. */
    FUSED_RELU6,
    FUSED_TANH
};

struct operation_setting {
    const char *name;
    double value;
};

struct operation {
    const char *opcode; /* Such as "convolution". NULL if there is none for the operator. */
    const struct operation_setting *settings;
    size_t setting_count;
    /* Of a custom operator, for the user's function. */
    const uint8_t *options;
    size_t option_bytes;
};

static inline double setting_among(const struct operation_setting *settings, size_t count,
                                   const char *name, double otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(settings[i].name, name) == 0)
            return settings[i].value;
    return otherwise;
}

#endif
