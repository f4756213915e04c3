/* Turns a model into one C file that runs it in the planned bytes, with no interpreter
 * (docs/compile.md).
 *
 *     snug_model_compile(model, NULL, &options, &compiled, &err);
 *     snug_model_plan(compiled, &options, &plan, &err);
 *     snug_model_save(compiled, plan, (const char *[]){"net.c", "net.h"}, 2, &err);
 *
 * This call is not in snugfit_core. */
#ifndef SNUGFIT_COMPILE_H
#define SNUGFIT_COMPILE_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum snug_loss {
    SNUG_LOSS_DEFAULT = 0,   /* The model's own; else by its last activation; else MSE. */
    SNUG_LOSS_MSE,           /* The mean of the squared errors. */
    SNUG_LOSS_CROSS_SOFTMAX, /* Cross entropy of a softmax along the last axis. */
    SNUG_LOSS_CROSS_SIGMOID  /* Cross entropy of each element's sigmoid. */
} snug_loss;

typedef struct snug_compiling {
    size_t struct_size;
    /* Of the files, without their extensions. It gives the prefix of the functions. */
    const char *name;
    bool feeds_rows;          /* Input 0 comes from a function, a row at a time. */
    bool keeps_tensors_whole; /* Do not fuse operators into loops over rows. */
    /* The most that fusing by rows may add to the instructions, in percent. Negative: 10, or with a
     * capacity no limit. */
    double extra_work;
    bool takes_int8_inputs; /* Each float input that the model only quantises is given as int8. */
    /* For a model that was loaded as a training step. */
    snug_loss loss;
    double learning_rate; /* 0: the model's own; else 0.001 for Adam, and 0.01 for the others. */
    uint64_t parts;       /* Micro-batches for gradient accumulation. 0: the fewest that fit. */
} snug_compiling;

#define SNUG_COMPILING_INIT                                                                        \
    {                                                                                              \
        sizeof(snug_compiling), "net", false, false, -1, false, SNUG_LOSS_DEFAULT, 0.0, 0          \
    }

/* Chooses the loops over rows that need the least RAM, or with a capacity the fastest that fit.
 * `compiled` is a new model, and the old one may be destroyed first. Its plans take all the overlap
 * that Snugfit's kernels allow, and count its state towards a capacity. SNUG_BAD_INPUT names the
 * first operator for which there is no kernel. `how` and `options` may be NULL. */
SNUG_API snug_status snug_model_compile(const snug_model *model, const snug_compiling *how,
                                        const snug_options *options, snug_model **compiled,
                                        snug_error *err);

#ifdef __cplusplus
}
#endif
#endif
