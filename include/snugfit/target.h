/* A chip with several memories. With a target in its options, a plan decides what lives where and
 * when it is copied, so that the program finishes soonest by a simulated clock
 * (docs/fast-memory.md). examples/tiers.c shows the calls in order.
 *
 * Everything passed in is copied. A call that fails leaves the target as it was. */
#ifndef SNUGFIT_TARGET_H
#define SNUGFIT_TARGET_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_target_spec {
    size_t struct_size;
    double flops_per_second, transcendentals_per_second;
    double copy_bytes_per_second; /* Between any two memories, unless set for the pair. */
    uint32_t max_copies;          /* Started and not yet waited for. SNUG_NONE: any number. */
    /* Collectives run on the stream that computes. Only OneFlow's way of sharding asks. */
    bool collectives_share_stream;
} snug_target_spec;

#define SNUG_TARGET_SPEC_INIT                                                                      \
    {                                                                                              \
        sizeof(snug_target_spec), 0.0, 0.0, 0.0, SNUG_NONE, false                                  \
    }

typedef struct snug_tier_spec {
    size_t struct_size;
    const char *name;
    double bytes_per_second; /* At which operators read and write it. */
    uint64_t capacity;       /* SNUG_UNSET: no limit. */
    uint64_t alignment;
    bool holds_constants; /* Constants start here, and it holds nothing else. */
} snug_tier_spec;

#define SNUG_TIER_SPEC_INIT                                                                        \
    {                                                                                              \
        sizeof(snug_tier_spec), NULL, 0.0, SNUG_UNSET, 1, false                                    \
    }

/* What is known of the operators with one name, or of one type. A rule for a name replaces that
 * for the type. */
typedef struct snug_op_rule {
    size_t struct_size;
    const char *name, *type; /* One of the two. */
    double seconds;          /* Measured in fast memory: replaces the flops. Negative: unknown. */
    double seconds_at_home;  /* Measured in the default memory: scales the traffic. Likewise. */
    double trips;            /* How often it runs its regions. */
    /* For its first operands, the memory that each must be in, or SNUG_NONE. */
    const uint32_t *input_memories;
    size_t input_count;
    const uint32_t *output_memories;
    size_t output_count;
} snug_op_rule;

#define SNUG_OP_RULE_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_op_rule), NULL, NULL, -1.0, -1.0, 1.0, NULL, 0, NULL, 0                        \
    }

/* What joins the devices along one axis of a mesh (devices.h). */
typedef struct snug_link_spec {
    size_t struct_size;
    double bytes_per_second; /* That each device sends. */
    double latency_seconds;  /* Of each collective. */
} snug_link_spec;

#define SNUG_LINK_SPEC_INIT                                                                        \
    {                                                                                              \
        sizeof(snug_link_spec), 0.0, 0.0                                                           \
    }

/* `allocator` may be NULL. Its context must outlive the target. */
SNUG_API snug_status snug_target_create(const snug_target_spec *spec,
                                        const snug_allocator *allocator, snug_target **target,
                                        snug_error *err);

/* Memory 0 is the default memory ("home"), and holds inputs and outputs. `id` may be NULL. */
SNUG_API snug_status snug_target_add_memory(snug_target *target, const snug_tier_spec *memory,
                                            uint32_t *id, snug_error *err);

/* For one direction. A rate of 0 means that there is no such copy. */
SNUG_API snug_status snug_target_set_copy_rate(snug_target *target, uint32_t from, uint32_t to,
                                               double bytes_per_second, snug_error *err);

SNUG_API snug_status snug_target_add_rule(snug_target *target, const snug_op_rule *rule,
                                          snug_error *err);

/* For the next mesh axis. The last one added also applies to the axes after it. */
SNUG_API snug_status snug_target_add_link(snug_target *target, const snug_link_spec *link,
                                          snug_error *err);

SNUG_API void snug_target_destroy(snug_target *target);

/* Below, times are positions: the operators in the order given, depth first, with one more
 * position at each end of each region. */
typedef struct snug_interval {
    uint32_t tensor;
    uint64_t bytes;
    uint32_t first, last; /* Its definition and its last use. */
    double benefit;       /* Its memory-boundedness, in seconds. */
} snug_interval;

/* The part of a tensor's live range between two uses. */
typedef struct snug_stretch {
    uint32_t tensor;
    uint32_t since, use;   /* Its definition or last use, and its next use. */
    double copy_seconds;   /* Into fast memory. */
    double saved_seconds;  /* By the use, if the tensor is there. */
    const double *elapsed; /* For each position: the time of all before it, in slow memory. */
} snug_stretch;

typedef enum snug_picker {
    SNUG_PICKER_COST = 0, /* The overlap is a multiple of the copy's time: 0.8 to 10. */
    SNUG_PICKER_COUNT     /* It is a number of operators: 2 to 10. */
} snug_picker;

/* Hooks for the caller. The functions may be NULL, and run on the thread that plans. All but
 * `allows` steer only XLA's algorithm. */
struct snug_tiering {
    size_t struct_size;
    void *context;
    /* Whether a tensor may lie in a memory other than the default, where no rule demands it. */
    bool (*allows)(void *context, uint32_t tensor, uint32_t memory);
    /* Whether `a` gets fast memory before `b`. Ties, and NULL with SNUG_ALGORITHM_XLA_SIZE, go to
     * the larger. */
    bool (*precedes)(void *context, const snug_interval *a, const snug_interval *b);
    snug_picker picker;
    double min_overlap, max_overlap; /* Negative: the picker's own. */
    /* A picker of your own: whether the tensor may stay in fast memory over the stretch, and the
     * position after which its prefetch should start, at attempt 0, 1, ...; SNUG_NONE gives up. */
    bool (*may_stay)(void *context, const snug_stretch *stretch);
    uint32_t (*pick_start)(void *context, const snug_stretch *stretch, uint32_t attempt);
};

#define SNUG_TIERING_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_tiering), NULL, NULL, NULL, SNUG_PICKER_COST, -1.0, -1.0, NULL, NULL           \
    }

#ifdef __cplusplus
}
#endif
#endif
