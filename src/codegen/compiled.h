/* A model that is planned for our own kernels, and written as C. */
#ifndef SNUG_CODEGEN_COMPILED_H
#define SNUG_CODEGEN_COMPILED_H

#include "codegen/script.h"
#include "formats/model.h"
#include "snugfit/compile.h"

struct compiled {
    struct program program;
    const char *name; /* Of its files, without their extensions. */
    const snug_model *original;
    bool has_loops;
    bool keeps_order; /* Its units are in the order for which they were chosen. */
};

/* A branch counts both arms, and a loop one turn. */
snug_status snug_cost_of_script(struct pool *pool, const struct script *script,
                                struct running_cost *cost);

/* What the estimate of each call's instructions is made of, for bench/fit_instructions.py. */
void snug_dump_counts(const struct script *script, const snug_options *options);

/* If the plan has loops, this replaces both for drawing: by a graph with the source's operators,
 * and by the plan row by row. They last as long as the pool and the originals. */
snug_status snug_unroll(struct pool *pool, const snug_model **model, const snug_plan **plan,
                        snug_error *err);

/* With no loops over rows yet. `target` may be NULL. `*compiled` is a child of the model, and is
 * for the caller to destroy even after a failure. */
snug_status snug_lower_model(const snug_model *model, const snug_compiling *how, const char *cpu,
                             const snug_target *target, snug_model **compiled, snug_error *err);

#endif
