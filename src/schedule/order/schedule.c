#include "schedule/order/dag.h"

snug_status snug_schedule_create(struct pool *pool, const struct agenda *agenda,
                                 struct schedule *schedule)
{
    *schedule = (struct schedule){.peak = SNUG_UNSET};
    NEW(pool, schedule->tasks, agenda->task_count);
    NEW(pool, schedule->position, agenda->task_count);
    NEW(pool, schedule->live, agenda->task_count + 1);
    NEW(pool, schedule->height, agenda->task_count);
    NEW(pool, schedule->last_reading, agenda->stocks.count);
    schedule->live[0] = agenda->initial;
    for (size_t s = 0; s < agenda->stocks.count; s++)
        schedule->last_reading[s] = agenda->stocks.at[s].is_kept ? SNUG_NONE : 0;
    return SNUG_OK;
}

void snug_measure_stretch(const struct agenda *agenda, struct schedule *schedule, uint32_t first,
                          uint32_t end)
{
    const struct reading *readings = agenda->readings.at;
    for (uint32_t now = first; now < end; now++) {
        const struct task *task = &agenda->tasks[schedule->tasks[now]];
        schedule->position[schedule->tasks[now]] = now;
        for (uint32_t i = task->first_reading; i < task->end_reading; i++)
            if (schedule->last_reading[readings[i].stock] < end)
                schedule->last_reading[readings[i].stock] = now;
    }
    for (uint32_t now = first; now < end; now++) {
        const struct task *task = &agenda->tasks[schedule->tasks[now]];
        uint64_t freed = 0, saving = 0;
        for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
            if (schedule->last_reading[readings[i].stock] == now) {
                freed += agenda->stocks.at[readings[i].stock].bytes;
                saving += readings[i].saving;
            }
        }
        schedule->height[now] = height_with(task, schedule->live[now], saving);
        schedule->live[now + 1] = schedule->live[now] + task->allocated - task->transient - freed;
    }
}

void snug_find_peak(const struct agenda *agenda, struct schedule *schedule)
{
    schedule->peak = agenda->task_count ? 0 : agenda->initial;
    schedule->peak_count = schedule->first_peak = 0;
    for (uint32_t now = 0; now < agenda->task_count; now++) {
        if (schedule->height[now] > schedule->peak) {
            schedule->peak = schedule->height[now];
            schedule->peak_count = 0;
            schedule->first_peak = now;
        }
        schedule->peak_count += schedule->height[now] == schedule->peak;
    }
}

void snug_measure(const struct agenda *agenda, struct schedule *schedule)
{
    snug_measure_stretch(agenda, schedule, 0, agenda->task_count);
    snug_find_peak(agenda, schedule);
}

bool snug_keep_lower(const struct agenda *agenda, struct schedule *best, struct schedule *trial)
{
    snug_measure(agenda, trial);
    if (trial->peak > best->peak ||
        (trial->peak == best->peak && trial->peak_count >= best->peak_count))
        return false;
    struct schedule loser = *best;
    *best = *trial;
    *trial = loser;
    return true;
}
