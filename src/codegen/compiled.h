/* A model that is planned for our own kernels, and written as C. */
#ifndef SNUG_CODEGEN_COMPILED_H
#define SNUG_CODEGEN_COMPILED_H

#include "codegen/script.h"
#include "formats/model.h"
#include "snugfit/compile.h"

struct compiled {
    struct program program;
    const char *name; /* Of its files, without their endings. */
    const snug_model *source;
};

/* A branch counts both arms, and a loop one turn. */
snug_status snug_cost_of_script(struct pool *pool, const struct script *script,
                                struct running_cost *cost);

/* With no loops over rows yet. `*compiled` is a child of the model, and is for the caller to
 * destroy even after a failure. */
snug_status snug_lower_model(const snug_model *model, const snug_compiling *how,
                             snug_model **compiled, snug_error *err);

#endif
