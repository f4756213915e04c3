/* One region, reduced to what decides its peak: tasks that allocate, and stocks of bytes that die
 * with their last reader. A value and its whole views are one stock. */
#ifndef SNUG_SCHEDULE_ORDER_DAG_H
#define SNUG_SCHEDULE_ORDER_DAG_H

#include "base/arith.h"
#include "schedule/order/order.h"

struct reading {
    uint64_t saving; /* Of the task's outputs that can lie on the stock, if it dies here. */
    uint32_t stock;
};

struct task {
    struct ids predecessors, successors;
    uint32_t first_reading, end_reading;
    uint64_t allocated;
    uint64_t transient; /* The part of that which is gone right after it. */
    uint64_t max_saving;
    uint32_t glued; /* The task that may as well follow it at once, or SNUG_NONE. */
};

struct stock {
    uint64_t bytes;
    uint32_t producer; /* SNUG_NONE if it is there at the start. */
    bool is_kept;      /* It never dies. */
    struct ids readers;
};

/* Tasks are numbered in the region's given order. */
struct agenda {
    struct task *tasks;
    uint32_t task_count;
    VEC(struct stock) stocks;
    VEC(struct reading) readings;
    uint64_t initial; /* Bytes live at the start. */
    uint64_t padding; /* What costs nothing, as it can lie on top of a memory. */
    bool is_exact;    /* No plan can go below its heights by more than that. */
};

/* `extra` holds, for each operator, bytes that it needs beside its tensors. `stock_of` is scratch
 * with an entry for each tensor, and `task_of` for each operator. */
struct agenda_source {
    const snug_graph *graph;
    const snug_options *options;
    const uint64_t *extra;
    uint32_t *stock_of, *task_of;
};

snug_status snug_agenda_of(struct pool *pool, const struct agenda_source *source, uint32_t id,
                           struct agenda *agenda);

/* Gives the tasks these edges, each from a task to one that must run first. It reverses them. */
snug_status snug_link_tasks(struct pool *pool, link_vec *edges, struct agenda *agenda);

/* What OneFlow calls its increment: each reader is credited with its share of a stock. */
int64_t snug_drift_of(const struct agenda *agenda, const struct task *task);

static inline uint64_t height_with(const struct task *task, uint64_t live, uint64_t saving)
{
    return live + task->allocated - MIN(saving, task->max_saving);
}

/* An order, and the bytes along it. */
struct schedule {
    uint32_t *tasks, *position;
    uint64_t *live;         /* Before each position, and after the last. */
    uint64_t *height;       /* During each. */
    uint32_t *last_reading; /* For each stock: the position of its last reader. */
    uint64_t peak;
    uint32_t peak_count, first_peak;
};

snug_status snug_schedule_create(struct pool *pool, const struct agenda *agenda,
                                 struct schedule *schedule);

/* Fills in all else from `tasks`. */
void snug_measure(const struct agenda *agenda, struct schedule *schedule);

/* The same in two halves, for when only the positions [first, end) have changed. */
void snug_measure_stretch(const struct agenda *agenda, struct schedule *schedule, uint32_t first,
                          uint32_t end);
void snug_find_peak(const struct agenda *agenda, struct schedule *schedule);

/* Measures `trial`, and swaps the two if it is lower, or as high less often. */
bool snug_keep_lower(const struct agenda *agenda, struct schedule *best, struct schedule *trial);

#endif
