/* A plan: the steps to run, and the offset of every buffer that they use. */
#ifndef SNUGFIT_PLAN_H
#define SNUGFIT_PLAN_H

#include "graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_plan snug_plan;

typedef struct snug_memory {
    const char *name;
    uint64_t size;        /* The highest offset + size of its buffers. */
    uint64_t lower_bound; /* Proved for this order and sharing. */
} snug_memory;

/* One allocation of a tensor in one memory. A region's tensor has one for each call. */
typedef struct snug_buffer {
    const char *name;
    uint32_t tensor; /* SNUG_NONE in a plan for bare buffers. */
    uint32_t memory;
    uint64_t offset, size;
    int64_t lower, upper; /* The steps [lower, upper). */
    /* Whether it is in the memory support, as OneFlow defines it: state and non-reusable tensors,
     * and the others that are live at the first peak of their bytes. There an operator's outputs
     * become live before its inputs die, whatever they share. */
    bool in_support;
    bool is_copy; /* A copy step fills it. */
} snug_buffer;

/* Buffers by number. SNUG_NONE is an operand that is absent, empty or outside the arena. */
typedef struct snug_buffer_list {
    const uint32_t *at;
    size_t count;
} snug_buffer_list;

/* Only a plan for a target has copies. A copy is asynchronous, and its wait step stalls until it
 * is done. Both steps read its source, write its destination, and have no operator. */
typedef enum snug_step_kind {
    SNUG_STEP_OP = 0,
    SNUG_STEP_COPY,
    SNUG_STEP_WAIT
} snug_step_kind;

/* Steps are numbered depth first: those of a region follow the step that runs it. */
typedef struct snug_step {
    uint32_t op;
    snug_buffer_list reads, writes, scratch; /* One entry for each of the operator's operands. */
    uint32_t end;                            /* The next step that is not inside this one. */
    uint32_t first_block, block_count;       /* One block for each region that it runs. */
    snug_step_kind kind;
    bool is_rerun; /* Its operator has run before; it writes new buffers. */
} snug_step;

/* The steps [first_step, end_step) of one region at one call. Block 0 is the main region. */
typedef struct snug_block {
    uint32_t first_step, end_step;
    snug_buffer_list inputs, outputs;
} snug_block;

typedef struct snug_plan_info {
    size_t memory_count, buffer_count, step_count, block_count;
    /* What the runtime needs for tensors: the arena's size, and for a .tflite also the scratch that
     * its kernels add around it, and any fixed memories that count. With `live_bytes` it is
     * their peak. Compared with the capacity. */
    uint64_t needed;
    uint64_t lower_bound; /* On `needed`, in every order that the options allow. */
    uint64_t peak;        /* The most bytes live at once; 0 in a plan that was only checked. */
    size_t rerun_count;
    double flops, added_flops; /* With transcendentals: of first runs, and of reruns. */
    /* Of a compiled model: its state outside the arena, and an estimate for one run. */
    uint64_t state_bytes;
    double instructions;
} snug_plan_info;

/* Simulated, by a target's clock. */
typedef struct snug_timing {
    double seconds, stalled_seconds;
    size_t copy_count;
    uint64_t copied_bytes;
    /* To compare with; 0 in a plan that was only checked. `at_home` and `xla` have this plan's
     * reruns. `given_order` may be 0 if reruns were tried and the order was not kept. */
    double lower_bound; /* On every plan. */
    double at_home;     /* With all in the default memory, unless a rule places it. */
    double xla;         /* The better of XLA's two orders of buffers; 0 if too slow to find. */
    double given_order; /* The best found without reordering operators. */
} snug_timing;

/* The whole arena that TFLite Micro needs on one processor (docs/microcontroller.md). */
typedef struct snug_arena {
    const char *cpu, *kernels;
    uint64_t total;      /* The least that works: head and tail, or `setup` if that is more. */
    uint64_t head;       /* Tensors and scratch. */
    uint64_t tail;       /* The interpreter's own data. */
    uint64_t setup;      /* All that it needs while it sets up. */
    const char *unknown; /* An operator whose data these leave out, or NULL. */
} snug_arena;

/* Plans a finished graph and checks the plan. The plan does not refer to the graph.
 *
 * On SNUG_NO_FIT and SNUG_OUT_OF_BUDGET, `*plan` is the smallest plan found, and must be destroyed
 * too. It is NULL if one operator, one memory, or a target's rules or constants alone rule a fit
 * out, and on any other failure. */
SNUG_API snug_status snug_plan_graph(const snug_graph *graph, const snug_options *options,
                                     snug_plan **plan, snug_error *err);

/* Replays a plan in a simulated memory. SNUG_FAULT names the step, the tensor and the bytes of the
 * first fault. It must also keep to the options' capacity, reserve, alignment, keep_inputs,
 * keep_order, share and target. With `live_bytes` the capacity bounds their peak. */
SNUG_API snug_status snug_check_plan(const snug_graph *graph, const snug_plan *plan,
                                     const snug_options *options, snug_error *err);

/* These return memory that the plan owns, or NULL for an index past the count. */
SNUG_API const snug_plan_info *snug_plan_get_info(const snug_plan *plan);
SNUG_API const snug_timing *snug_plan_get_timing(const snug_plan *plan); /* NULL with no target. */
SNUG_API const snug_arena *snug_plan_get_arena(const snug_plan *plan);   /* NULL with no cpu. */
SNUG_API const snug_memory *snug_plan_get_memory(const snug_plan *plan, size_t index);
SNUG_API const snug_buffer *snug_plan_get_buffer(const snug_plan *plan, size_t index);
SNUG_API const snug_step *snug_plan_get_step(const snug_plan *plan, size_t index);
SNUG_API const snug_block *snug_plan_get_block(const snug_plan *plan, size_t index);

SNUG_API void snug_plan_destroy(snug_plan *plan);

#ifdef __cplusplus
}
#endif
#endif
