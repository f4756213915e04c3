/* NNTrainer's model descriptions (docs/nntrainer.md). */
#ifndef SNUG_FORMATS_NNTRAINER_INI_H
#define SNUG_FORMATS_NNTRAINER_INI_H

#include "formats/model.h"
#include "snugfit/compile.h"

/* The values of the settings "weight_initializer" and "bias_initializer". */
enum ini_initializer {
    INITIAL_ZEROS,
    INITIAL_ONES,
    INITIAL_LECUN,
    INITIAL_XAVIER,
    INITIAL_HE
};

/* What a model computes and how it learns, for compiling. It is the model's `details`. */
struct ini_details {
    VEC(struct operation) operations; /* An opcode is the type of a layer, or an activation. */
    snug_loss loss;
    double rate, decays[2], epsilon; /* The last three are Adam's. */
    bool has_schedule;               /* The rate changes over time, and `rate` is the first. */
    const char *obstacle;            /* A property with which it cannot be compiled, or NULL. */
};

extern const struct format snug_ini_format;

#endif
