#include "analysis/dag.h"

snug_status snug_schedule_create(struct pool *pool, const struct dag *dag,
                                 struct schedule *schedule)
{
    *schedule = (struct schedule){.peak = SNUG_UNSET};
    NEW(pool, schedule->nodes, dag->node_count);
    NEW(pool, schedule->position, dag->node_count);
    NEW(pool, schedule->live, dag->node_count + 1);
    NEW(pool, schedule->height, dag->node_count);
    NEW(pool, schedule->last_reading, dag->classes.count);
    schedule->live[0] = dag->initial;
    for (size_t s = 0; s < dag->classes.count; s++)
        schedule->last_reading[s] = dag->classes.at[s].is_kept ? SNUG_NONE : 0;
    return SNUG_OK;
}

void snug_measure_stretch(const struct dag *dag, struct schedule *schedule, uint32_t first,
                          uint32_t end)
{
    const struct reading *readings = dag->readings.at;
    for (uint32_t now = first; now < end; now++) {
        const struct dag_node *node = &dag->nodes[schedule->nodes[now]];
        schedule->position[schedule->nodes[now]] = now;
        for (uint32_t i = node->first_reading; i < node->end_reading; i++)
            if (schedule->last_reading[readings[i].alias_class] < end)
                schedule->last_reading[readings[i].alias_class] = now;
    }
    for (uint32_t now = first; now < end; now++) {
        const struct dag_node *node = &dag->nodes[schedule->nodes[now]];
        uint64_t freed = 0, saving = 0;
        for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
            if (schedule->last_reading[readings[i].alias_class] == now) {
                freed += dag->classes.at[readings[i].alias_class].bytes;
                saving += readings[i].saving;
            }
        }
        schedule->height[now] = height_with(node, schedule->live[now], saving);
        schedule->live[now + 1] = schedule->live[now] + node->allocated - node->transient - freed;
    }
}

void snug_find_peak(const struct dag *dag, struct schedule *schedule)
{
    schedule->peak = dag->node_count ? 0 : dag->initial;
    schedule->peak_count = schedule->first_peak = 0;
    for (uint32_t now = 0; now < dag->node_count; now++) {
        if (schedule->height[now] > schedule->peak) {
            schedule->peak = schedule->height[now];
            schedule->peak_count = 0;
            schedule->first_peak = now;
        }
        schedule->peak_count += schedule->height[now] == schedule->peak;
    }
}

void snug_measure(const struct dag *dag, struct schedule *schedule)
{
    snug_measure_stretch(dag, schedule, 0, dag->node_count);
    snug_find_peak(dag, schedule);
}

bool snug_keep_lower(const struct dag *dag, struct schedule *best, struct schedule *trial)
{
    snug_measure(dag, trial);
    if (trial->peak > best->peak ||
        (trial->peak == best->peak && trial->peak_count >= best->peak_count))
        return false;
    struct schedule loser = *best;
    *best = *trial;
    *trial = loser;
    return true;
}
