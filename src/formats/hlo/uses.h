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
    bool *is_used_elementwise; /* All that follows from it in its computation is elementwise or a
                                  tuple. */
    bool is_for_gpu;
    uint32_t *reached; /* Scratch for a walk, with room for all instructions. */
    bool *is_reached;  /* Likewise; all false between walks. */
};

snug_status snug_hlo_list_uses(struct pool *pool, const struct module *module, struct uses *uses);

/* Goes back through what only forwards. */
struct position snug_hlo_trace_back(const struct module *module, struct position at);

/* Whether `update` may write on the array while the fusion's other instructions read it. */
bool snug_hlo_is_safe_in_place(const struct uses *uses, struct position array, uint32_t update);

#endif
