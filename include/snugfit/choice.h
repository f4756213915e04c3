/* Chooses one strategy for each node of a graph, at the least cost within a limit on memory: the
 * problem behind sharding (docs/iopddl.md). It knows nothing of tensors.
 *
 *     snug_choices_create(NULL, &choices, &err);
 *     snug_choices_add_node(choices, &node, &id, &err);               // for each node
 *     snug_choices_add_edge(choices, ends, 2, costs, count, &err);    // for each edge
 *     options.capacity = limit;
 *     snug_choose(choices, &options, strategies, &result, &err);
 *
 * Nodes are numbered from 0 in the order added. Everything passed in is copied. A call that fails
 * leaves the problem as it was. */
#ifndef SNUGFIT_CHOICE_H
#define SNUGFIT_CHOICE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_choices snug_choices;

/* Costs are below 2^63. A cost of at least SNUG_FORBIDDEN is added like any other, but the search
 * avoids it if it can. */
#define SNUG_FORBIDDEN UINT64_C(1000000000000000000)

typedef struct snug_node_spec {
    size_t struct_size;
    size_t strategy_count;
    const uint64_t *costs;  /* For each strategy. */
    const uint64_t *usages; /* Likewise: bytes over the times [lower, upper). NULL: none. */
    int64_t lower, upper;
} snug_node_spec;

#define SNUG_NODE_SPEC_INIT                                                                        \
    {                                                                                              \
        sizeof(snug_node_spec), 0, NULL, NULL, 0, 0                                                \
    }

/* high * 2^64 + low. */
typedef struct snug_total {
    uint64_t high, low;
} snug_total;

typedef struct snug_choice {
    size_t struct_size;
    snug_total cost;
    snug_total lower_bound; /* On every choice that fits. Equal to the cost if that is optimal. */
    uint64_t peak;          /* The most bytes in use at once, */
    int64_t peak_time;      /* and the first time at which they are. */
} snug_choice;

#define SNUG_CHOICE_INIT                                                                           \
    {                                                                                              \
        sizeof(snug_choice), {0, 0}, {0, 0}, 0, 0                                                  \
    }

/* `allocator` may be NULL. Its context must outlive the problem. */
SNUG_API snug_status snug_choices_create(const snug_allocator *allocator, snug_choices **choices,
                                         snug_error *err);

/* `id` may be NULL. */
SNUG_API snug_status snug_choices_add_node(snug_choices *choices, const snug_node_spec *node,
                                           uint32_t *id, snug_error *err);

/* A cost for each combination of the nodes' strategies; the last node's changes fastest. Edges may
 * repeat, and then add up. */
SNUG_API snug_status snug_choices_add_edge(snug_choices *choices, const uint32_t *nodes,
                                           size_t node_count, const uint64_t *costs,
                                           size_t cost_count, snug_error *err);

/* `strategies` receives one for each node. The limit is the options' capacity less their reserve;
 * the search uses all of its effort or time unless it proves a choice optimal. `result` may be
 * NULL.
 *
 * On SNUG_NO_FIT both describe the choice that uses the least memory. */
SNUG_API snug_status snug_choose(const snug_choices *choices, const snug_options *options,
                                 uint32_t *strategies, snug_choice *result, snug_error *err);

/* Works out the cost and the peak of a choice. SNUG_FAULT names a strategy that does not exist, or
 * the time at which the limit is exceeded. */
SNUG_API snug_status snug_check_choice(const snug_choices *choices, const snug_options *options,
                                       const uint32_t *strategies, snug_choice *result,
                                       snug_error *err);

SNUG_API void snug_choices_destroy(snug_choices *choices);

#ifdef __cplusplus
}
#endif
#endif
