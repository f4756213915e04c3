/* A computation's statements in the order that they run, with a clone for each rerun. */
#ifndef SNUG_FORMATS_HLO_CLONES_H
#define SNUG_FORMATS_HLO_CLONES_H

#include "formats/hlo/module.h"

struct hlo_statement {
    uint32_t id;
    uint32_t clone;         /* 0 for the instruction itself. Numbers rise through the body. */
    uint32_t first_operand; /* An index into `clone_of`. */
};

struct cloned_body {
    VEC(struct hlo_statement) statements;
    id_vec clone_of;    /* For each operand of each statement: which clone it reads. */
    const char *suffix; /* It stands between a name and a clone's number. */
};

/* `body` starts zeroed. */
snug_status snug_hlo_clone_reruns(struct pool *pool, const struct module *module,
                                  const struct computation *computation, struct ids runs,
                                  struct cloned_body *body, snug_error *err);

/* Returns p for an operand that is written as %p#0#1. */
static inline const struct instruction *outermost_tuple(const struct module *module,
                                                        const struct instruction *instruction)
{
    while (instruction->is_shorthand)
        instruction = operand_of(module, instruction, 0);
    return instruction;
}

/* A fusion's computation, or NULL. XLA lets no two fusions share one, so it is cloned too. */
static inline const struct computation *fused_computation(const struct module *module,
                                                          const struct instruction *instruction)
{
    return is_op(instruction, "fusion") ? &module->computations.at[instruction->callees.at[0]]
                                        : NULL;
}

#endif
