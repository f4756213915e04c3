/* A runtime that takes one offset for each tensor, and places its kernels' scratch around them. */
#ifndef SNUG_PIPELINE_RUNTIME_RUNTIME_H
#define SNUG_PIPELINE_RUNTIME_RUNTIME_H

#include "ir/plan/plan.h"

struct scratch_request {
    uint32_t op;
    uint64_t bytes;
    uint64_t written; /* More than `bytes` if the kernel writes past its request. */
};

typedef VEC(struct scratch_request) request_vec;

/* One way in which the runtime may be built. Each asks for its own scratch. */
struct kernel_build {
    const char *name;                      /* A static string. */
    const char *picked_if;                 /* A preprocessor condition; NULL for the default. */
    const struct scratch_request *scratch; /* In the order of their operators. */
    size_t scratch_count;
    bool is_counted;        /* A plan's figure is the most that any counted build needs. */
    bool decodes_elsewhere; /* What is decompressed lies outside the arena. */
    bool copies_filters;    /* Into its scratch, which tiling then barely shrinks. */
    size_t same_as;         /* The first build with the same scratch; maybe this one. */
};

/* Where one build puts everything. */
struct placement {
    uint64_t *tensors; /* Comes in with a plan's offsets, and SNUG_UNSET where it gives none. */
    uint64_t *scratch; /* For each of the build's requests. May be NULL. */
    bool fixes_all;    /* Also obey the offsets of tensors in `takes_no_offset`. */
    uint64_t needed;
    bool is_overrun; /* A kernel writes past its scratch, onto something that is live. */
};

struct runtime_model {
    const struct kernel_build *builds; /* All that may run the plan. */
    size_t build_count;
    const char *wrong_if; /* A preprocessor condition that rules them all out, or NULL. */
    const struct scratch_request *scratch; /* For each operator, the largest counted build's. */
    size_t scratch_count;
    const uint64_t *own_offsets;  /* For each tensor; SNUG_UNSET where the runtime chooses. */
    const uint64_t *idle_offsets; /* Likewise, for the tensors that have no buffer in a plan. */
    const bool *takes_no_offset;  /* For each tensor: the runtime places it, whatever it is told. */
    const bool *is_decoded;       /* For each tensor: some builds put it outside the arena. */
    const struct baseline *baseline; /* What a plan must preserve, or NULL. */
    bool frozen;                     /* `own_offsets` must not change. */
    bool own_is_stale; /* They are wrong even for the kernels that they were made for. */
    /* Fills in the placement as the runtime would, to run the plan's steps in their order. */
    snug_status (*place)(const void *context, const struct kernel_build *build,
                         const snug_allocator *allocator, const snug_plan *plan,
                         struct placement *placement, snug_error *err);
    const void *context;
};

/* Also sets each `same_as`, and the runtime's `scratch`. `builds` must outlive the runtime. */
snug_status snug_set_builds(struct pool *pool, struct kernel_build *builds, size_t count,
                            struct runtime_model *runtime);

/* For each operator, the requests of the build that asks for most there. `among` has a flag for
 * each build; NULL stands for the counted ones. */
snug_status snug_largest_scratch(struct pool *pool, const struct runtime_model *runtime,
                                 const bool *among, request_vec *largest);

/* A copy of the graph with the counted scratch as its operators' scratch tensors, for uses that do
 * not involve the runtime. The caller destroys `*made`, even after a failure. It is NULL if there
 * is no such scratch, or no runtime. */
snug_status snug_graph_with_scratch(struct pool *pool, const snug_graph *graph,
                                    const struct runtime_model *runtime, snug_graph **made,
                                    snug_error *err);

/* Whether the counted builds all ask for the same. */
bool snug_counts_one_layout(const struct runtime_model *runtime);

/* The largest scratch of any one operator, which a runtime that recomputes reserves beside the
 * tensors. 0 if `runtime` is NULL. */
uint64_t snug_most_scratch(const struct runtime_model *runtime);

/* Fills in, for each tensor, the offset that the runtime would be given. */
void snug_gather_offsets(const snug_graph *graph, const struct runtime_model *runtime,
                         const snug_plan *plan, uint64_t *offsets);

/* Fills in the unset offsets and `*needed`, for the counted build that needs most. */
snug_status snug_simulate_runtime(const snug_graph *graph, const struct runtime_model *runtime,
                                  const snug_allocator *allocator, const snug_plan *plan,
                                  uint64_t *offsets, uint64_t *needed, snug_error *err);

/* The plan that the model's own offsets give, not yet checked. */
snug_status snug_own_plan(const snug_graph *graph, const struct runtime_model *runtime,
                          const snug_options *options, snug_plan **plan, snug_error *err);

/* Likewise with no offsets at all, and `orders` as in snug_expand. */
snug_status snug_plan_without_offsets(const snug_graph *graph, const struct runtime_model *runtime,
                                      const struct ids *orders, const snug_options *options,
                                      snug_plan **plan, snug_error *err);

/* Sets the peak of live tensors and scratch, for a plan that did not come from the packer. */
snug_status snug_find_layout_peak(struct pool *pool, const snug_graph *graph,
                                  const struct runtime_model *runtime, snug_plan *plan);

#endif
