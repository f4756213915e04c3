/* Sections are the moments at which memory may run out. A section's load counts only the bytes
 * above each node's least usage. */
#ifndef SNUG_SOLVE_STRATEGY_SECTIONS_H
#define SNUG_SOLVE_STRATEGY_SECTIONS_H

#include "solve/strategy/choices.h"

struct section_range {
    uint32_t first, end; /* Indices of sections. */
};

struct sections {
    uint32_t count;
    uint64_t limit;
    int64_t *room;                /* For each section: what the least usages leave. */
    struct section_range *ranges; /* For each node: the sections that it lives in. */
    uint64_t *least;              /* For each node: its least usage. */
};

/* The least usages must fit the limit. */
snug_status snug_find_sections(struct pool *pool, const snug_choices *choices, uint64_t limit,
                               struct sections *sections, snug_error *err);

static inline int64_t extra_of(const struct sections *sections, const snug_choices *choices,
                               uint32_t node, uint32_t strategy)
{
    if (sections->ranges[node].first == sections->ranges[node].end)
        return 0;
    return (int64_t)(MIN(choices->nodes.at[node].usages[strategy], sections->limit + 1) -
                     sections->least[node]);
}

/* A segment tree of the bytes over the limit in each section, negative where there is room. */
struct excess {
    uint32_t leaves;
    struct excess_node {
        int64_t most, added; /* `most` omits what its ancestors have added. */
    } * nodes;
};

snug_status snug_excess_create(struct pool *pool, const struct sections *sections,
                               struct excess *excess);
void snug_excess_reset(struct excess *excess, const struct sections *sections);
void snug_excess_add(struct excess *excess, struct section_range range, int64_t bytes);
int64_t snug_excess_within(const struct excess *excess, struct section_range range);
uint32_t snug_fullest_section(const struct excess *excess);

static inline int64_t most_excess(const struct excess *excess)
{
    return excess->nodes[1].most;
}

#endif
