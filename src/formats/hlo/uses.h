/* How the instructions inside a fusion use its operands. */
#ifndef SNUG_FORMATS_HLO_USES_H
#define SNUG_FORMATS_HLO_USES_H

#include "formats/hlo/module.h"

/* A node of an instruction's result. */
struct position {
    uint32_t instruction, node;
};

struct uses {
    const struct module *module;
    struct ids *users;
    /* For each instruction: all its direct and indirect users in its computation are elementwise or
     * tuples. */
    bool *is_used_elementwise;
    bool is_for_gpu;
    uint32_t *reached; /* Scratch for a walk, with room for all instructions. */
    bool *is_reached;  /* Scratch too. It is all false between walks. */
};

snug_status snug_hlo_list_uses(struct pool *pool, const struct module *module, struct uses *uses);

/* Follows a node back through the instructions that only forward it. */
struct position snug_hlo_trace_back(const struct module *module, struct position at);

/* Whether `update` may overwrite the array although the fusion's other instructions read it. */
bool snug_hlo_is_safe_in_place(const struct uses *uses, struct position array, uint32_t update);

#endif
