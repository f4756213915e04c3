/* A computation's statements in the order that they run, with a clone for each rerun. */
#ifndef SNUG_FORMATS_HLO_CLONES_H
#define SNUG_FORMATS_HLO_CLONES_H

#include "formats/hlo/module.h"

struct hlo_spelling {
    uint32_t id;
    uint32_t clone;         /* 0 for the instruction itself. Numbers rise through the body. */
    uint32_t first_operand; /* In `clone_of`. */
};

struct cloned_body {
    VEC(struct hlo_spelling) spellings;
    id_vec clone_of;  /* For each operand of each spelling. */
    const char *mark; /* It stands between a name and a clone's number. */
};

/* `body` starts zeroed. */
snug_status snug_hlo_clone_reruns(struct pool *pool, const struct module *module,
                                  const struct computation *computation, struct ids runs,
                                  struct cloned_body *body, snug_error *err);

/* For an operand such as %p#0#1, that is p. */
static inline const struct instruction *whole_of(const struct module *module,
                                                 const struct instruction *instruction)
{
    while (instruction->is_shorthand)
        instruction = operand_of(module, instruction, 0);
    return instruction;
}

/* XLA lets no two fusions share a computation. NULL for other instructions. */
static inline const struct computation *own_computation(const struct module *module,
                                                        const struct instruction *instruction)
{
    return is_op(instruction, "fusion") ? &module->computations.at[instruction->callees.at[0]]
                                        : NULL;
}

#endif
