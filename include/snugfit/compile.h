/* Turns a model into one C file that runs it in the planned bytes, with no interpreter
 * (docs/compile.md).
 *
 *     snug_model_compile(model, "net", &compiled, &err);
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

/* `name` is that of the files, without their endings, and gives the prefix of the functions.
 * `compiled` is a new model, and the old one may be destroyed first. Its plans take all the overlap
 * that Snugfit's kernels allow, and count its state towards a capacity. SNUG_BAD_INPUT names the
 * first operator for which there is no kernel. */
SNUG_API snug_status snug_model_compile(const snug_model *model, const char *name,
                                        snug_model **compiled, snug_error *err);

#ifdef __cplusplus
}
#endif
#endif
