#include "schedule/order/stretch.h"

struct window {
    struct pool *pool;
    const struct schedule *schedule;
    uint32_t first, end;
};

static uint32_t local_id(const struct window *window, uint32_t task)
{
    uint32_t position = task == SNUG_NONE ? SNUG_NONE : window->schedule->position[task];
    return position >= window->first && position < window->end ? position - window->first
                                                               : SNUG_NONE;
}

static snug_status localise(const struct window *window, struct ids tasks, struct ids *local)
{
    uint32_t *ids =
        snug_alloc_small(window->pool, MIN(tasks.count, window->end - window->first) * sizeof *ids);
    NEED(ids);
    *local = (struct ids){ids, 0};
    for (size_t i = 0; i < tasks.count; i++)
        if (local_id(window, tasks.at[i]) != SNUG_NONE)
            ids[local->count++] = local_id(window, tasks.at[i]);
    return SNUG_OK;
}

/* A stock's readers are listed once, by the last of them. */
static snug_status localise_readings(const struct window *window, const struct agenda *agenda,
                                     struct stretch *stretch, uint32_t id)
{
    const struct task *task = stretch->tasks[id].task;
    for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
        uint32_t stock = agenda->readings.at[i].stock;
        struct ids readers;
        if (window->schedule->last_reading[stock] != window->first + id)
            continue;
        TRY(localise(window, agenda->stocks.at[stock].readers, &readers));
        for (size_t r = 0; r < readers.count; r++) {
            struct local_task *reader = &stretch->tasks[readers.at[r]];
            const struct task *theirs =
                &agenda->tasks[window->schedule->tasks[window->first + readers.at[r]]];
            const struct reading *own = &agenda->readings.at[theirs->first_reading];
            while (theirs->max_saving && own->stock != stock)
                own++;
            NEED(reader->readings);
            reader->readings[reader->reading_count++] =
                (struct local_reading){agenda->stocks.at[stock].bytes, own->saving, readers};
        }
        stretch->pending_room += readers.count;
    }
    return SNUG_OK;
}

static void toggle(uint64_t *set, uint32_t member)
{
    set[member / 64] ^= (uint64_t)1 << member % 64;
}

static bool has(const uint64_t *set, uint32_t member)
{
    return set[member / 64] >> member % 64 & 1;
}

snug_status snug_stretch_of(struct pool *pool, const struct agenda *agenda,
                            const struct schedule *schedule, uint32_t first, uint32_t end,
                            uint64_t seed, struct stretch *stretch, struct progress *start)
{
    struct window window = {pool, schedule, first, end};
    *stretch = (struct stretch){
        .count = end - first, .words = (end - first + 63) / 64, .pending_room = end - first};
    *start = (struct progress){.live = schedule->live[first]};
    NEW(pool, stretch->tasks, stretch->count);
    NEW(pool, start->sets, 2 * stretch->words);
    for (uint32_t id = 0; id < stretch->count; id++) {
        const struct task *task = &agenda->tasks[schedule->tasks[first + id]];
        struct local_task *local = &stretch->tasks[id];
        *local = (struct local_task){.glued = local_id(&window, task->glued),
                                     .task = task,
                                     .drift = snug_drift_of(agenda, task),
                                     .hash = next_random(&seed)};
        NEED(local->readings = snug_alloc_small(pool, (task->end_reading - task->first_reading) *
                                                          sizeof *local->readings));
        TRY(localise(&window, task->predecessors, &local->predecessors));
        TRY(localise(&window, task->successors, &local->successors));
        if (!local->predecessors.count)
            toggle(start->sets + stretch->words, id);
    }
    for (uint32_t id = 0; id < stretch->count; id++)
        TRY(localise_readings(&window, agenda, stretch, id));
    NEW(pool, stretch->pending, stretch->pending_room);
    return SNUG_OK;
}

/* How many of `tasks` have not run, counting to 2 at most; `one` is such a task. */
static size_t count_undone(const uint64_t *done, struct ids tasks, uint32_t *one)
{
    size_t undone = 0;
    for (size_t i = tasks.count; i-- > 0 && undone < 2;) {
        if (!has(done, tasks.at[i])) {
            *one = tasks.at[i];
            undone++;
        }
    }
    return undone;
}

/* The live bytes after the task; SNUG_UNSET if it would pass the ceiling. */
static uint64_t live_after(struct stretch *stretch, const struct progress *progress, uint32_t id)
{
    const struct local_task *local = &stretch->tasks[id];
    uint64_t freed = 0, saving = 0;
    uint32_t one;
    FOR_EACH_OF (const struct local_reading, reading, local->readings, local->reading_count) {
        if (reading->readers.count == 1 ||
            count_undone(progress->sets, reading->readers, &one) == 1) {
            freed += reading->bytes;
            saving += reading->saving;
        }
    }
    stretch->ticks -= 8 + 8 * (int64_t)local->reading_count;
    if (height_with(local->task, progress->live, saving) > stretch->ceiling)
        return SNUG_UNSET;
    return progress->live + local->task->allocated - local->task->transient - freed;
}

/* Adds the tasks that have become ready, or the last reader of something, to those pending. */
static size_t run_task(struct stretch *stretch, struct progress *progress, uint32_t id,
                       size_t pending)
{
    const struct local_task *local = &stretch->tasks[id];
    uint64_t *ready = progress->sets + stretch->words;
    uint32_t one = 0;
    toggle(progress->sets, id);
    toggle(ready, id);
    progress->hash ^= local->hash;
    progress->drift += local->drift;
    progress->done++;
    for (uint32_t i = 0; i < local->reading_count; i++)
        if (count_undone(progress->sets, local->readings[i].readers, &one) == 1)
            stretch->pending[pending++] = one;
    for (size_t i = local->successors.count; i-- > 0;) {
        uint32_t next = local->successors.at[i];
        if (!count_undone(progress->sets, stretch->tasks[next].predecessors, &one)) {
            toggle(ready, next);
            stretch->pending[pending++] = next;
        }
    }
    stretch->ticks -= 8 + 6 * (int64_t)(local->reading_count + local->successors.count);
    return pending;
}

bool snug_advance(struct stretch *stretch, struct progress *progress, uint32_t id, uint32_t *log)
{
    const uint64_t *ready = progress->sets + stretch->words;
    size_t pending = 0;
    for (bool must = true; must || pending;) {
        id = must ? id : stretch->pending[--pending];
        if (!has(ready, id)) {
            must = false;
            continue;
        }
        uint64_t live = live_after(stretch, progress, id);
        if (must && live == SNUG_UNSET)
            return false;
        if (!must && live > progress->live)
            continue;
        if (log)
            log[progress->done] = id;
        progress->live = live;
        pending = run_task(stretch, progress, id, pending);
        id = stretch->tasks[id].glued;
        must = id != SNUG_NONE && must;
    }
    return true;
}
