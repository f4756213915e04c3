/* The target as passes see it, and its cost model. */
#ifndef SNUG_IR_TARGET_TARGET_H
#define SNUG_IR_TARGET_TARGET_H

#include "ir/plan/plan.h"
#include "snugfit/target.h"

enum {
    HOME = 0, /* The tier of the default memory. */
    MAX_TIERS = 64,
    MAX_MESH_AXES = 3
};

struct tier {
    const char *name;
    double rate;
    uint64_t capacity, alignment;
    double copy_rates[MAX_TIERS]; /* To each other tier; 0 if there is no such copy. */
};

struct snug_target {
    struct pool pool;
    snug_target_spec spec;
    VEC(struct tier) tiers;
    uint32_t constants_tier;
    VEC(snug_op_rule) rules;
    struct names rule_names, rule_types;
    snug_link_spec links[MAX_MESH_AXES];
    size_t link_count;
};

/* A plan lists the default memory first, then the graph's fixed memories, which belong to its tier,
 * and then the other tiers. */
static inline uint32_t tier_of(const snug_graph *graph, uint32_t memory)
{
    return memory > graph->memories.count ? memory - (uint32_t)graph->memories.count : HOME;
}

static inline uint32_t memory_of(const snug_graph *graph, uint32_t tier)
{
    return tier == HOME ? 0 : tier + (uint32_t)graph->memories.count;
}

/* Refuses a target that does not suit the graph. `placed` receives a shallow copy of the graph in
 * which constants get buffers too. With no target it is a plain shallow copy. */
snug_status snug_graph_for_target(const snug_graph *graph, const snug_target *target,
                                  snug_graph *placed, snug_error *err);

/* Appends the tiers to the memories from snug_plan_list_memories, and names the default memory.
 * `target` may be NULL. */
snug_status snug_list_tiers(snug_plan *plan, const snug_target *target);

/* The lesser of the default memory's capacity and what the options leave. */
uint64_t snug_home_capacity(const snug_options *options);

/* Marks a plan as one for the options' target. */
snug_status snug_note_target(snug_plan *plan, const snug_graph *graph, const snug_options *options);

/* Never NULL. */
const snug_op_rule *snug_rule_for(const snug_target *target, const struct op *op);

/* An operator takes the longer of `compute`, and `scale` times its traffic. */
struct op_cost {
    double compute, scale;
};

struct op_cost snug_op_cost(const snug_target *target, const snug_graph *graph,
                            const struct op *op);

/* The operator's time with no operand in fast memory, and no view taken. */
double snug_seconds_at_home(const snug_target *target, const snug_graph *graph,
                            const struct op *op);

/* Fills in the time and the copy counts of a valid plan. */
snug_status snug_time_plan(struct pool *pool, const snug_graph *graph, const snug_target *target,
                           const snug_plan *plan, snug_timing *timing);

#endif
