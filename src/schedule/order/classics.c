/* The orders of other compilers, from which the search starts, so that it is never worse. */
#include "base/queue.h"
#include "base/sort.h"
#include "schedule/order/steps.h"

static snug_status count_predecessors(struct pool *pool, const struct agenda *agenda,
                                      uint32_t **unmet)
{
    NEW(pool, *unmet, agenda->task_count);
    for (uint32_t t = 0; t < agenda->task_count; t++)
        (*unmet)[t] = (uint32_t)agenda->tasks[t].predecessors.count;
    return SNUG_OK;
}

snug_status snug_schedule_by(struct pool *pool, const struct agenda *agenda, const uint64_t *key,
                             uint32_t *order)
{
    priority_queue ready = {0};
    uint32_t *unmet;
    TRY(count_predecessors(pool, agenda, &unmet));
    for (uint32_t t = 0; t < agenda->task_count; t++)
        if (!unmet[t])
            TRY(snug_queue_push(pool, &ready, key[t] + 1, t));
    while (ready.count) {
        const struct task *task = &agenda->tasks[ *order++ = snug_queue_pop(&ready).id];
        for (size_t i = 0; i < task->successors.count; i++) {
            uint32_t next = task->successors.at[i];
            if (--unmet[next] == 0)
                TRY(snug_queue_push(pool, &ready, next == task->glued ? 0 : key[next] + 1, next));
        }
    }
    return SNUG_OK;
}

struct lister {
    struct pool *pool;
    const struct agenda *agenda;
    priority_queue ready;
    uint32_t *unread; /* For each stock: its readers still to run. */
    uint32_t *ticket; /* For each task: its latest place in `queued`; SNUG_NONE once it has run. */
    id_vec queued;
};

/* Scalars first; then the most bytes freed less those defined, the most users, the last queued. */
static snug_status enqueue(struct lister *lister, uint32_t id)
{
    enum {
        SCALAR_BYTES = 8,
        USER_BITS = 8
    };
    const struct agenda *agenda = lister->agenda;
    const struct task *task = &agenda->tasks[id];
    int64_t growth = (int64_t)task->allocated, limit = (int64_t)1 << (62 - USER_BITS);
    for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
        uint32_t stock = agenda->readings.at[i].stock;
        if (lister->unread[stock] == 1 && !agenda->stocks.at[stock].is_kept)
            growth -= (int64_t)agenda->stocks.at[stock].bytes;
    }
    uint64_t key = (uint64_t)(MAX(MIN(growth, limit), -limit) + limit + 1) << USER_BITS |
                   (255 - MIN(task->successors.count, 255));
    lister->ticket[id] = (uint32_t)lister->queued.count;
    PUSH(lister->pool, lister->queued, id);
    return snug_queue_push(lister->pool, &lister->ready, task->allocated <= SCALAR_BYTES ? 0 : key,
                           ~lister->ticket[id]);
}

static snug_status note_reads(struct lister *lister, const struct task *task, const uint32_t *unmet)
{
    for (uint32_t i = task->first_reading; i < task->end_reading; i++) {
        uint32_t stock = lister->agenda->readings.at[i].stock;
        struct ids readers = lister->agenda->stocks.at[stock].readers;
        if (--lister->unread[stock] != 1)
            continue;
        for (size_t r = 0; r < readers.count; r++)
            if (!unmet[readers.at[r]] && lister->ticket[readers.at[r]] != SNUG_NONE)
                TRY(enqueue(lister, readers.at[r]));
    }
    return SNUG_OK;
}

/* XLA's list scheduler. */
static snug_status by_list(struct pool *pool, const struct agenda *agenda, uint32_t *order)
{
    struct lister lister = {.pool = pool, .agenda = agenda};
    uint32_t *unmet;
    TRY(count_predecessors(pool, agenda, &unmet));
    NEW(pool, lister.unread, agenda->stocks.count);
    NEW(pool, lister.ticket, agenda->task_count);
    RESERVE(pool, lister.queued, agenda->task_count + 1);
    for (size_t s = 0; s < agenda->stocks.count; s++)
        lister.unread[s] = (uint32_t)agenda->stocks.at[s].readers.count;
    for (uint32_t t = 0; t < agenda->task_count; t++)
        if (!unmet[t])
            TRY(enqueue(&lister, t));
    while (lister.ready.count) {
        uint32_t ticket = ~snug_queue_pop(&lister.ready).id, id = lister.queued.at[ticket];
        if (lister.ticket[id] != ticket)
            continue;
        const struct task *task = &agenda->tasks[ *order++ = id];
        lister.ticket[id] = SNUG_NONE;
        TRY(note_reads(&lister, task, unmet));
        for (size_t i = 0; i < task->successors.count; i++)
            if (--unmet[task->successors.at[i]] == 0)
                TRY(enqueue(&lister, task->successors.at[i]));
    }
    return SNUG_OK;
}

/* Each task after its predecessors, which are taken as `preferred` lists them. */
static snug_status post_order(struct pool *pool, const struct agenda *agenda,
                              const uint32_t *preferred, uint32_t *order)
{
    link_vec links = {0};
    id_vec path = {0};
    struct ids *below; /* For each task, and last for the end of the region. */
    bool *seen;
    NEW(pool, seen, agenda->task_count);
    for (uint32_t i = 0; i < agenda->task_count; i++) {
        struct ids users = agenda->tasks[preferred[i]].successors;
        for (size_t u = 0; u < MAX(users.count, 1); u++)
            PUSH(pool, links,
                 (struct link){users.count ? users.at[u] : agenda->task_count, preferred[i]});
    }
    TRY(snug_group_links(pool, pool, &links, agenda->task_count + 1, &below));
    PUSH(pool, path, agenda->task_count);
    while (path.count > 1 || below[agenda->task_count].count) {
        struct ids *left = &below[path.at[path.count - 1]];
        if (!left->count) {
            *order++ = path.at[--path.count];
            continue;
        }
        uint32_t next = *left->at++;
        left->count--;
        if (!seen[next])
            PUSH(pool, path, next);
        seen[next] = true;
    }
    return SNUG_OK;
}

static snug_status by_depth(struct pool *pool, const struct agenda *agenda, uint32_t *order)
{
    uint32_t *given;
    TRY(snug_sorted_ids(pool, agenda->task_count, NULL, &given));
    return post_order(pool, agenda, given, order);
}

/* XLA's depth-first scheduler: operands with more users below them first, then with more bytes. */
static snug_status by_weighted_depth(struct pool *pool, const struct agenda *agenda,
                                     uint32_t *order)
{
    uint64_t *users, *bytes, total = 0;
    uint32_t *preferred;
    NEW(pool, users, agenda->task_count);
    NEW(pool, bytes, agenda->task_count);
    TRY(by_depth(pool, agenda, order));
    for (uint32_t i = 0; i < agenda->task_count; i++) {
        const struct task *task = &agenda->tasks[order[i]];
        uint64_t own_users = MAX(task->successors.count, 1) - 1, own_bytes = task->allocated;
        total += task->allocated;
        for (size_t p = 0; p < task->predecessors.count; p++) {
            own_users += ~users[task->predecessors.at[p]];
            own_bytes = saturating_add(own_bytes, ~bytes[task->predecessors.at[p]]);
        }
        users[order[i]] = ~MIN(own_users, agenda->task_count);
        bytes[order[i]] = ~MIN(own_bytes, total);
    }
    TRY(snug_sorted_ids(pool, agenda->task_count, bytes, &preferred));
    TRY(snug_sort_ids(pool, preferred, agenda->task_count, users));
    return post_order(pool, agenda, preferred, order);
}

struct layers {
    uint64_t *earliest, *latest, *lifetime;
};

static snug_status find_layers(struct pool *pool, const struct agenda *agenda,
                               const uint32_t *order, struct layers *layers)
{
    NEW(pool, layers->earliest, agenda->task_count);
    NEW(pool, layers->latest, agenda->task_count);
    NEW(pool, layers->lifetime, agenda->task_count);
    for (uint32_t i = 0; i < agenda->task_count; i++) {
        struct ids before = agenda->tasks[order[i]].predecessors;
        for (size_t p = 0; p < before.count; p++)
            layers->earliest[order[i]] =
                MAX(layers->earliest[order[i]], layers->earliest[before.at[p]] + 1);
    }
    for (uint32_t i = agenda->task_count; i-- > 0;) {
        struct ids after = agenda->tasks[order[i]].successors;
        uint64_t own = layers->earliest[order[i]], last = own,
                 latest = after.count ? SNUG_UNSET : own;
        for (size_t s = 0; s < after.count; s++) {
            latest = MIN(latest, layers->latest[after.at[s]] - 1);
            last = MAX(last, layers->earliest[after.at[s]]);
        }
        layers->latest[order[i]] = latest;
        layers->lifetime[order[i]] = last - own + 1;
    }
    return SNUG_OK;
}

/* OneFlow's straightening: by volume if asked, then by increment, then by the latest layer. */
static snug_status straighten(struct pool *pool, const struct agenda *agenda, bool by_volume,
                              uint32_t *order)
{
    struct layers layers;
    uint64_t *key;
    uint32_t *ranked;
    NEW(pool, key, agenda->task_count);
    TRY(by_depth(pool, agenda, order));
    TRY(find_layers(pool, agenda, order, &layers));
    TRY(snug_sorted_ids(pool, agenda->task_count, layers.latest, &ranked));
    for (uint32_t t = 0; t < agenda->task_count; t++)
        key[t] = ordered_key(snug_drift_of(agenda, &agenda->tasks[t]));
    TRY(snug_sort_ids(pool, ranked, agenda->task_count, key));
    for (uint32_t t = 0; by_volume && t < agenda->task_count; t++) {
        int64_t increment = time_of_key(key[t]);
        double volume = (double)increment * (double)layers.lifetime[t] / 1000;
        key[t] = ordered_key((int64_t)MAX(MIN(volume, 1e18), -1e18) + (increment > 0));
    }
    TRY(snug_sort_ids(pool, ranked, agenda->task_count, key));
    for (uint32_t i = 0; i < agenda->task_count; i++)
        key[ranked[i]] = i;
    return snug_schedule_by(pool, agenda, key, order);
}

snug_status snug_try_classics(struct pool *pool, const struct agenda *agenda, struct schedule *best,
                              struct schedule *trial)
{
    for (int way = 0; way < 5; way++) {
        struct pool scratch = snug_pool(&pool->allocator);
        snug_status status = way == 0   ? by_depth(&scratch, agenda, trial->tasks)
                             : way == 1 ? by_weighted_depth(&scratch, agenda, trial->tasks)
                             : way == 2 ? by_list(&scratch, agenda, trial->tasks)
                                        : straighten(&scratch, agenda, way == 3, trial->tasks);
        snug_pool_free(&scratch);
        TRY(status);
        snug_keep_lower(agenda, best, trial);
    }
    return SNUG_OK;
}
