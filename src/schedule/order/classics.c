/* Other compilers' schedulers. The search starts from the best of their orders, so it is never
 * worse than they are. */
#include "base/queue.h"
#include "base/sort.h"
#include "base/techniques.h"
#include "schedule/order/search.h"
#include "schedule/order/tuning.h"

static snug_status count_predecessors(struct pool *pool, const struct dag *dag, uint32_t **unmet)
{
    NEW(pool, *unmet, dag->node_count);
    for (uint32_t t = 0; t < dag->node_count; t++)
        (*unmet)[t] = (uint32_t)dag->nodes[t].predecessors.count;
    return SNUG_OK;
}

snug_status snug_schedule_by(struct pool *pool, const struct dag *dag, const uint64_t *key,
                             uint32_t *order)
{
    priority_queue ready = {0};
    uint32_t *unmet;
    TRY(count_predecessors(pool, dag, &unmet));
    for (uint32_t t = 0; t < dag->node_count; t++)
        if (!unmet[t])
            TRY(snug_queue_push(pool, &ready, key[t] + 1, t));
    while (ready.count) {
        const struct dag_node *node = &dag->nodes[ *order++ = snug_queue_pop(&ready).id];
        for (size_t i = 0; i < node->successors.count; i++) {
            uint32_t next = node->successors.at[i];
            if (--unmet[next] == 0)
                TRY(snug_queue_push(pool, &ready, next == node->glued ? 0 : key[next] + 1, next));
        }
    }
    return SNUG_OK;
}

struct list_scheduler {
    struct pool *pool;
    const struct dag *dag;
    priority_queue ready;
    uint32_t *unread; /* For each alias class: its readers still to run. */
    uint32_t *entry;  /* For each node: its latest place in `queued`; SNUG_NONE once it has run. */
    id_vec queued;
};

/* Scalars go first. Other nodes are ranked by the bytes that they free less those that they
 * allocate, then by their number of users, and then the last one queued wins. */
static snug_status enqueue(struct list_scheduler *scheduler, uint32_t id)
{
    enum {
        USER_BITS = 8,
        MAX_USERS = (1 << USER_BITS) - 1
    };
    const struct dag *dag = scheduler->dag;
    const struct dag_node *node = &dag->nodes[id];
    int64_t growth = (int64_t)node->allocated, limit = (int64_t)1 << (62 - USER_BITS);
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        uint32_t alias_class = dag->readings.at[i].alias_class;
        if (scheduler->unread[alias_class] == 1 && !dag->classes.at[alias_class].is_kept)
            growth -= (int64_t)dag->classes.at[alias_class].bytes;
    }
    uint64_t key = (uint64_t)(MAX(MIN(growth, limit), -limit) + limit + 1) << USER_BITS |
                   (MAX_USERS - MIN(node->successors.count, MAX_USERS));
    scheduler->entry[id] = (uint32_t)scheduler->queued.count;
    PUSH(scheduler->pool, scheduler->queued, id);
    return snug_queue_push(scheduler->pool, &scheduler->ready,
                           node->allocated <= SCALAR_BYTES ? 0 : key, ~scheduler->entry[id]);
}

static snug_status note_reads(struct list_scheduler *scheduler, const struct dag_node *node,
                              const uint32_t *unmet)
{
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        uint32_t alias_class = scheduler->dag->readings.at[i].alias_class;
        struct ids readers = scheduler->dag->classes.at[alias_class].readers;
        if (--scheduler->unread[alias_class] != 1)
            continue;
        for (size_t r = 0; r < readers.count; r++)
            if (!unmet[readers.at[r]] && scheduler->entry[readers.at[r]] != SNUG_NONE)
                TRY(enqueue(scheduler, readers.at[r]));
    }
    return SNUG_OK;
}

/* XLA's list scheduler. */
static snug_status by_list(struct pool *pool, const struct dag *dag, uint32_t *order)
{
    struct list_scheduler scheduler = {.pool = pool, .dag = dag};
    uint32_t *unmet;
    TRY(count_predecessors(pool, dag, &unmet));
    NEW(pool, scheduler.unread, dag->classes.count);
    NEW(pool, scheduler.entry, dag->node_count);
    RESERVE(pool, scheduler.queued, dag->node_count + 1);
    for (size_t s = 0; s < dag->classes.count; s++)
        scheduler.unread[s] = (uint32_t)dag->classes.at[s].readers.count;
    for (uint32_t t = 0; t < dag->node_count; t++)
        if (!unmet[t])
            TRY(enqueue(&scheduler, t));
    while (scheduler.ready.count) {
        uint32_t entry = ~snug_queue_pop(&scheduler.ready).id, id = scheduler.queued.at[entry];
        if (scheduler.entry[id] != entry)
            continue;
        const struct dag_node *node = &dag->nodes[ *order++ = id];
        scheduler.entry[id] = SNUG_NONE;
        TRY(note_reads(&scheduler, node, unmet));
        for (size_t i = 0; i < node->successors.count; i++)
            if (--unmet[node->successors.at[i]] == 0)
                TRY(enqueue(&scheduler, node->successors.at[i]));
    }
    return SNUG_OK;
}

/* A depth-first post-order, which visits a node's predecessors in the order of `preferred`. */
static snug_status post_order(struct pool *pool, const struct dag *dag, const uint32_t *preferred,
                              uint32_t *order)
{
    link_vec links = {0};
    id_vec path = {0};
    struct ids *below; /* The predecessors of each node, and then of the region's end. */
    bool *seen;
    NEW(pool, seen, dag->node_count);
    for (uint32_t i = 0; i < dag->node_count; i++) {
        struct ids users = dag->nodes[preferred[i]].successors;
        for (size_t u = 0; u < MAX(users.count, 1); u++)
            PUSH(pool, links,
                 (struct link){users.count ? users.at[u] : dag->node_count, preferred[i]});
    }
    TRY(snug_group_links(pool, pool, &links, dag->node_count + 1, &below));
    PUSH(pool, path, dag->node_count);
    while (path.count > 1 || below[dag->node_count].count) {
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

static snug_status by_depth(struct pool *pool, const struct dag *dag, uint32_t *order)
{
    uint32_t *given;
    TRY(snug_sorted_ids(pool, dag->node_count, NULL, &given));
    return post_order(pool, dag, given, order);
}

/* XLA's depth-first scheduler visits first the operand with the most users below it, then the one
 * with the most bytes. Both are stored complemented, so that a rising sort puts the most first. */
static snug_status by_weighted_depth(struct pool *pool, const struct dag *dag, uint32_t *order)
{
    uint64_t *users, *bytes, total = 0;
    uint32_t *preferred;
    NEW(pool, users, dag->node_count);
    NEW(pool, bytes, dag->node_count);
    TRY(by_depth(pool, dag, order));
    for (uint32_t i = 0; i < dag->node_count; i++) {
        const struct dag_node *node = &dag->nodes[order[i]];
        uint64_t own_users = MAX(node->successors.count, 1) - 1, own_bytes = node->allocated;
        total += node->allocated;
        for (size_t p = 0; p < node->predecessors.count; p++) {
            own_users += ~users[node->predecessors.at[p]];
            own_bytes = saturating_add(own_bytes, ~bytes[node->predecessors.at[p]]);
        }
        users[order[i]] = ~MIN(own_users, dag->node_count);
        bytes[order[i]] = ~MIN(own_bytes, total);
    }
    TRY(snug_sorted_ids(pool, dag->node_count, bytes, &preferred));
    TRY(snug_sort_ids(pool, preferred, dag->node_count, users));
    return post_order(pool, dag, preferred, order);
}

struct layers {
    uint64_t *earliest, *latest, *lifetime;
};

static snug_status find_layers(struct pool *pool, const struct dag *dag, const uint32_t *order,
                               struct layers *layers)
{
    NEW(pool, layers->earliest, dag->node_count);
    NEW(pool, layers->latest, dag->node_count);
    NEW(pool, layers->lifetime, dag->node_count);
    for (uint32_t i = 0; i < dag->node_count; i++) {
        struct ids before = dag->nodes[order[i]].predecessors;
        for (size_t p = 0; p < before.count; p++)
            layers->earliest[order[i]] =
                MAX(layers->earliest[order[i]], layers->earliest[before.at[p]] + 1);
    }
    for (uint32_t i = dag->node_count; i-- > 0;) {
        struct ids after = dag->nodes[order[i]].successors;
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

/* OneFlow's straightening ranks nodes by increment, then by their latest layer. With
 * `weighs_lifetime`, it first ranks them by volume, which is increment times lifetime. */
static snug_status by_oneflow(struct pool *pool, const struct dag *dag, bool weighs_lifetime,
                              uint32_t *order)
{
    struct layers layers;
    uint64_t *key;
    uint32_t *ranked;
    NEW(pool, key, dag->node_count);
    TRY(by_depth(pool, dag, order));
    TRY(find_layers(pool, dag, order, &layers));
    TRY(snug_sorted_ids(pool, dag->node_count, layers.latest, &ranked));
    for (uint32_t t = 0; t < dag->node_count; t++)
        key[t] = ordered_key(snug_increment_of(dag, &dag->nodes[t]));
    TRY(snug_sort_ids(pool, ranked, dag->node_count, key));
    for (uint32_t t = 0; weighs_lifetime && t < dag->node_count; t++) {
        int64_t increment = time_of_key(key[t]);
        double volume = (double)increment * (double)layers.lifetime[t] / VOLUME_DIVISOR;
        key[t] = ordered_key((int64_t)MAX(MIN(volume, 1e18), -1e18) + (increment > 0));
    }
    TRY(snug_sort_ids(pool, ranked, dag->node_count, key));
    for (uint32_t i = 0; i < dag->node_count; i++)
        key[ranked[i]] = i;
    return snug_schedule_by(pool, dag, key, order);
}

static snug_status by_volume(struct pool *pool, const struct dag *dag, uint32_t *order)
{
    return by_oneflow(pool, dag, true, order);
}

static snug_status by_increment(struct pool *pool, const struct dag *dag, uint32_t *order)
{
    return by_oneflow(pool, dag, false, order);
}

snug_status snug_try_classics(struct pool *pool, const struct dag *dag, struct order_search *search,
                              struct schedule *best, struct schedule *trial)
{
    static snug_status (*const SCHEDULERS[])(struct pool *, const struct dag *, uint32_t *) = {
        by_depth, by_weighted_depth, by_list, by_volume, by_increment};
    if (!(search->techniques & CLASSIC_ORDERS))
        return SNUG_OK;
    for (size_t i = 0; i < COUNT_OF(SCHEDULERS); i++) {
        struct pool scratch = snug_pool(&pool->allocator);
        snug_status status = SCHEDULERS[i](&scratch, dag, trial->nodes);
        snug_pool_free(&scratch);
        TRY(status);
        search->counters.classic_orders++;
        snug_keep_lower(dag, best, trial);
    }
    return SNUG_OK;
}
