/* XLA's HLO text (docs/xla.md). Reading goes in stages:
 *
 *     text -> module (module.h) -> a flow for each call (flow.h) -> program -> graph
 */
#ifndef SNUG_FORMATS_HLO_HLO_H
#define SNUG_FORMATS_HLO_HLO_H

#include "formats/hlo/flow.h"

enum {
    HLO_ALIGNMENT = 64
};

struct hlo {
    struct module module;
    id_vec computation_of; /* For each region. Each call has a region of its own, as in XLA. */
    id_vec instruction_of; /* For each operator; SNUG_NONE for a copy that was added. */
};

/* A computation at one call site. */
struct instance {
    struct flow flow;
    uint32_t first_value;   /* Values are numbered across all instances. */
    uint32_t *first_callee; /* For each action that calls: the instance of its first callee. */
};

/* A value's entry in a union-find of the values that must be the same buffer. */
struct hlo_buffer {
    uint32_t leader;
    uint32_t memory; /* At a leader: the graph's fixed memory that it fills, or 0. */
    bool is_outside; /* At a leader: the buffer lies outside the arena. */
    /* At a leader: the options ask for this buffer to be planned. */
    bool is_chosen;
};

struct hlo_program {
    struct analysis analysis;
    const snug_load_options *options;
    VEC(struct instance) instances;
    VEC(struct hlo_buffer) buffers; /* For each value. */
    /* For each node of the entry's result: the parameter node that is donated to it, or
     * SNUG_NONE. */
    uint32_t *donors;
    uint64_t size; /* The number of values and actions. */
    uint64_t outside_bytes, other_space_bytes;
};

extern const struct format snug_hlo_format;

/* The stages of reading, after snug_hlo_parse. */
snug_status snug_hlo_instantiate(struct hlo_program *program, uint32_t entry);
snug_status snug_hlo_add_tensors(struct hlo_program *program,
                                 snug_graph *graph); /* One tensor for each value. */
snug_status snug_hlo_add_operators(struct hlo_program *program, struct hlo *hlo, snug_graph *graph);

/* Names a value as XLA's dumps do: "add.1", "tuple{}", "while{0,2}". */
snug_status snug_hlo_name_value(struct pool *pool, const struct hlo_value *value,
                                const char **name);

uint32_t snug_hlo_leader(const struct hlo_program *program, uint32_t value);

snug_status snug_hlo_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                           struct out *out, snug_error *err);

/* These recognise XLA's dump of a buffer assignment, and read it as a plan. */
bool snug_hlo_owns_assignment(const struct text *text);
snug_status snug_hlo_read_assignment(struct pool *scratch, const snug_model *model,
                                     const struct text *text, snug_plan *plan, snug_error *err);

#endif
