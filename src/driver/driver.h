/* Hands a model to the pipeline: its graph for the chosen kernels, and the model of its runtime. */
#ifndef SNUG_DRIVER_DRIVER_H
#define SNUG_DRIVER_DRIVER_H

#include "formats/model.h"
#include "snugfit/compile.h"

/* As snug_specialise, with a runtime that knows what a plan must live up to. */
snug_status snug_specialise_for_plan(struct pool *pool, const snug_model *model,
                                     const snug_options *options, struct specialised *specialised,
                                     snug_error *err);

/* What the model's runtime would do by itself, with the options and the kernels of `ours`. The
 * model must have a runtime. */
snug_status snug_runtime_plan(struct pool *pool, const snug_model *model, const snug_plan *ours,
                              snug_plan **own, snug_error *err);

/* Of the model in its own order, on the options' processor. */
snug_status snug_own_data_of(const snug_model *model, const snug_options *options,
                             struct own_data *data, snug_error *err);

/* As snug_model_plan, with valid options. */
snug_status snug_plan_model(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err);

/* As snug_model_compile, with valid arguments. Destroy `*compiled` even after a failure. */
snug_status snug_compile_model(const snug_model *model, const snug_compiling *how,
                               const snug_options *options, snug_model **compiled, snug_error *err);

/* As snug_lower_model, for a training step, whose parts it chooses. */
snug_status snug_compile_step(const snug_model *model, const snug_compiling *how, const char *cpu,
                              const snug_options *options, snug_model **compiled, snug_error *err);

/* Options with the processor that the given ones name, or else the usual one, and its kernels. */
snug_status snug_name_cpu(const snug_options *options, snug_options *named, snug_error *err);

/* Places a compiled model's tensors and rows, in the least bytes that it finds. */
snug_status snug_plan_units(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err);

/* As snug_plan_model, for whatever snug_compile_model gave. */
snug_status snug_plan_compiled(const snug_model *model, const snug_options *options,
                               snug_plan **plan, snug_error *err);

#endif
