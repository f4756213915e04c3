/* Tensors for a framework that has its own layers: they ask, and the manager plans one arena and
 * hands out pointers (docs/tensor-manager.md). examples/trainer is a small but complete framework.
 *
 *     snug_manager_create(NULL, 64, &manager, &err);
 *     snug_manager_add_layer(manager, &layer_spec, &layer, &err);       // for each layer
 *     snug_manager_request(manager, layer, &request, &variable, &err);  // for each of its tensors
 *     snug_manager_plan(manager, SNUG_MODE_TRAINING, 32, NULL, &err);
 *     snug_manager_allocate(manager, &err);
 *     for (uint32_t step = 0; (task = snug_manager_get_task(manager, step)); step++)
 *         run(task, snug_manager_get_data(manager, step, variable, SNUG_PART_VALUE, NULL), ...);
 *
 * Layers and variables are numbered from 0 in the order added. Everything passed in is copied. A
 * call that fails leaves the manager as it was. Additions take effect at the next plan. */
#ifndef SNUGFIT_MANAGER_H
#define SNUGFIT_MANAGER_H

#include "plan.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_manager snug_manager;

typedef enum snug_phase {
    SNUG_PHASE_FORWARD = 0,
    SNUG_PHASE_GRADIENT,   /* Of a layer's weights. Runs only if it trains one. */
    SNUG_PHASE_DERIVATIVE, /* The gradients of its inputs. Runs only if one has a gradient. */
    SNUG_PHASE_UPDATE      /* Of one weight, right after the last use of it or its gradient. */
} snug_phase;

/* Lifespans, to be OR-ed: the phases of a layer that use a tensor. It lives from the first such
 * phase that runs, of any layer, to the last. */
enum {
    SNUG_SPAN_DEFAULT = 0,
    SNUG_SPAN_FORWARD = 1,
    SNUG_SPAN_GRADIENT = 2,
    SNUG_SPAN_DERIVATIVE = 4,
    SNUG_SPAN_BACKWARD = SNUG_SPAN_GRADIENT | SNUG_SPAN_DERIVATIVE,
    SNUG_SPAN_ITERATION = SNUG_SPAN_FORWARD | SNUG_SPAN_BACKWARD,
    /* These two start as zeros and last through iterations: until the next allocation, */
    SNUG_SPAN_EPOCH = 8 | SNUG_SPAN_ITERATION,
    /* or as long as the manager, so that the size cannot depend on the batch. */
    SNUG_SPAN_FOREVER = 16 | SNUG_SPAN_EPOCH
};

typedef struct snug_layer_spec {
    size_t struct_size;
    const char *name; /* Unique among layers. */
    /* Execution orders: phases run in rising order, and no two layers share a number. SNUG_NONE:
     * forward at the layer's number; the other two after every forward, last layer first. */
    uint32_t forward, gradient, derivative;
    bool is_frozen; /* It trains none of its weights. */
    bool runs_once; /* Its forward is random or has effects, and is never repeated. */
    double flops;   /* Of its forward, for one sample: the cost of recomputing it. */
} snug_layer_spec;

#define SNUG_LAYER_SPEC_INIT                                                                       \
    {                                                                                              \
        sizeof(snug_layer_spec), NULL, SNUG_NONE, SNUG_NONE, SNUG_NONE, false, false, 0.0          \
    }

/* With the default lifespans of the value, and of the gradient. */
typedef enum snug_request_kind {
    SNUG_REQUEST_WEIGHT = 0, /* For ever; backward. */
    SNUG_REQUEST_INPUT,      /* Forward and gradient; derivative. */
    SNUG_REQUEST_OUTPUT,     /* Forward; backward. */
    SNUG_REQUEST_SCRATCH     /* An iteration; backward. */
} snug_request_kind;

/* A dimension that is the batch size. */
#define SNUG_BATCH (-1)

typedef struct snug_request {
    size_t struct_size;
    snug_request_kind kind;
    const char *name; /* Optional, and unique among variables. */
    /* The name of an earlier variable to share, with its gradient: for an input, an output or
     * another input; for a weight, a weight. NULL: a new variable. An input with no source is an
     * input of the model, and an output that is the source of no input is a result. */
    const char *source;
    const int64_t *shape; /* With a source, NULL accepts its shape and its size of element. */
    size_t rank;
    uint32_t element_bytes;
    /* There is still none in inference, or where no weight or model input would gain from it. */
    bool has_gradient;
    uint32_t lifespan, gradient_lifespan;
    /* For a new weight: the optimiser's state, in copies of the weight. 2 for Adam. */
    uint32_t state_count;
} snug_request;

#define SNUG_REQUEST_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_request), SNUG_REQUEST_WEIGHT, NULL, NULL, NULL, 0, 4, false,                  \
            SNUG_SPAN_DEFAULT, SNUG_SPAN_DEFAULT, 0                                                \
    }

/* Every pointer will be a multiple of `alignment`, a power of two. `allocator` also provides the
 * arena, and may be NULL. Its context must outlive the manager. */
SNUG_API snug_status snug_manager_create(const snug_allocator *allocator, uint64_t alignment,
                                         snug_manager **manager, snug_error *err);

/* `layer` receives the number, and may be NULL. */
SNUG_API snug_status snug_manager_add_layer(snug_manager *manager, const snug_layer_spec *spec,
                                            uint32_t *layer, snug_error *err);

/* `variable` receives the new number, or the source's, and may be NULL. SNUG_BAD_INPUT names both
 * sides of an unknown source, a repeated name, shapes that differ, or orders that cannot work. */
SNUG_API snug_status snug_manager_request(snug_manager *manager, uint32_t layer,
                                          const snug_request *request, uint32_t *variable,
                                          snug_error *err);

/* Adds uses of a variable and of its gradient, by the phases of any layer. Here 0 adds none. */
SNUG_API snug_status snug_manager_extend(snug_manager *manager, uint32_t layer, uint32_t variable,
                                         uint32_t lifespan, uint32_t gradient_lifespan,
                                         snug_error *err);

typedef enum snug_mode {
    SNUG_MODE_INFERENCE = 0,
    SNUG_MODE_TRAINING
} snug_mode;

/* Plans one iteration and checks the plan. On success, earlier pointers are invalid, and there are
 * no new ones before snug_manager_allocate. The arena holds everything, weights too.
 *
 * `options` may be NULL, and are those of snug_plan_graph, but with no target, live_bytes or
 * max_arena, and always in the order given. Their allocator must outlive the plan.
 * SNUG_ALGORITHM_NO_REUSE gives each tensor bytes of its own. With `recompute` and a capacity,
 * forward phases may run again. Each must then give the same result again, and other phases must
 * only read what it wrote. */
SNUG_API snug_status snug_manager_plan(snug_manager *manager, snug_mode mode, uint64_t batch,
                                       const snug_options *options, snug_error *err);

/* Makes the arena, or resizes it for the last plan. What lives for ever keeps its contents, and
 * from then on has room in every plan: training can go on after inference. */
SNUG_API snug_status snug_manager_allocate(snug_manager *manager, snug_error *err);

/* The last plan, or NULL: its size, and its buffers. Its steps are the tasks. */
SNUG_API const snug_plan *snug_manager_get_plan(const snug_manager *manager);

typedef struct snug_task {
    snug_phase phase;
    uint32_t layer;    /* For an update: the one that made the weight. */
    uint32_t variable; /* The weight to update; else SNUG_NONE. */
    bool is_rerun;
} snug_task;

/* What to run at a step of the iteration; NULL past the last. Valid until the next plan. */
SNUG_API const snug_task *snug_manager_get_task(const snug_manager *manager, uint32_t step);

typedef enum snug_part {
    SNUG_PART_VALUE = 0,
    SNUG_PART_GRADIENT,
    SNUG_PART_STATE /* The optimiser's copies, end to end. They live for ever. */
} snug_part;

/* Where a tensor is during a step; NULL if it does not exist, or the step does not use it. Ask at
 * each step: a tensor that is recomputed may move. What lasts an epoch or more is always there.
 *
 * Step SNUG_NONE is between iterations: read the results, and then fill in the model's inputs.
 *
 * `is_fresh`, which may be NULL, tells whether the tensor becomes live at this step, and so is
 * uninitialised. Clear a fresh gradient and add to any other: that sums forks and shared weights.
 */
SNUG_API void *snug_manager_get_data(const snug_manager *manager, uint32_t step, uint32_t variable,
                                     snug_part part, bool *is_fresh);

SNUG_API void snug_manager_destroy(snug_manager *manager);

#ifdef __cplusplus
}
#endif
#endif
