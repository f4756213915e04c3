/* The tensor manager, for a runtime whose layers request their tensors one by one.
 *
 *     request.c     records layers and their requests
 *     schedule.c    orders the tasks: each layer's phases, and the weight updates
 *     lower.c       makes a graph with an operator for each task
 *     arena.c       plans that graph, allocates the arena and hands out pointers
 *
 * A variable has three parts: its value, its gradient and its optimiser state. */
#ifndef SNUG_ADAPTERS_MANAGER_MANAGER_H
#define SNUG_ADAPTERS_MANAGER_MANAGER_H

#include "base/arith.h"
#include "ir/graph/graph.h"
#include "snugfit/manager.h"

enum {
    LAYER_PHASES = SNUG_PHASE_UPDATE,
    PARTS = SNUG_PART_STATE + 1
};

struct managed_layer {
    const char *name;
    uint32_t orders[LAYER_PHASES];
    bool is_frozen, runs_once;
    double flops;
};

struct managed_variable {
    const char *name;
    snug_request_kind kind;
    uint32_t layer;
    const int64_t *shape;
    size_t rank;
    uint32_t element_bytes, state_count;
    bool has_gradient, is_source;
    uint32_t spans[PARTS]; /* For each part: the union of the lifespans of all its uses. */
    /* For each part that lives for ever: its offset once it is allocated. Else SNUG_UNSET. */
    uint64_t fixed_offsets[PARTS];
};

/* One layer's use of a variable, from a request or from snug_manager_extend. */
struct managed_use {
    uint32_t layer, variable;
    uint32_t spans[PARTS];
    bool makes_gradient; /* The layer computes the gradient of this weight or input. */
};

/* Where the plan puts one part of a variable. */
struct slot {
    uint32_t tensor; /* In the graph; SNUG_NONE if there is none. */
    /* `lasts`: its lifespan is an epoch or longer, so it has one offset at all steps. */
    bool lasts, is_forever;
    uint64_t offset; /* Valid only if it lasts. */
};

/* The result of one call of snug_manager_plan. */
struct managed_plan {
    struct pool pool;
    snug_plan *plan;
    snug_task *tasks;   /* For each step. */
    struct slot *slots; /* PARTS entries for each variable. */
    size_t variable_count;
    uint64_t forever_bytes;
    bool is_allocated;
};

struct snug_manager {
    struct pool pool;
    uint64_t alignment;
    VEC(struct managed_layer) layers;
    VEC(struct managed_variable) variables;
    VEC(struct managed_use) uses;
    struct names layer_names, variable_names;
    struct managed_plan current;
    /* The arena's allocation. Parts that live for ever lie at the bottom, so a resize keeps
     * them. */
    char *block;
    size_t padding; /* The bytes skipped at the start of `block` to align the arena. */
    uint64_t forever_bytes;
};

struct managed_schedule {
    VEC(snug_task) tasks;
    struct ids *uses;   /* For each layer: indices into the manager's uses. */
    bool *has_gradient; /* For each variable. */
};

static inline bool span_includes(uint32_t span, uint32_t wanted)
{
    return (span & wanted) == wanted;
}

static inline bool span_has_phase(uint32_t span, snug_phase phase)
{
    return span >> phase & 1;
}

static inline const char *phase_name(snug_phase phase)
{
    static const char *const NAMES[] = {"forward", "gradient", "derivative", "update"};
    return NAMES[phase];
}

snug_status snug_schedule_tasks(struct pool *pool, const snug_manager *manager, snug_mode mode,
                                struct managed_schedule *schedule, snug_error *err);

/* Fills an empty graph with an operator for each task, and finishes it. Also sets the slots and
 * `forever_bytes` of `planned`. */
snug_status snug_graph_of_tasks(struct pool *pool, const snug_manager *manager,
                                const struct managed_schedule *schedule, uint64_t batch,
                                snug_graph *graph, struct managed_plan *planned, snug_error *err);

#endif
