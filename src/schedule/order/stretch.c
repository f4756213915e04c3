#include "schedule/order/stretch.h"

#include "schedule/order/tuning.h"

struct stretch_window {
    struct pool *pool;
    const struct schedule *schedule;
    uint32_t first, end;
};

static uint32_t local_id(const struct stretch_window *window, uint32_t node)
{
    uint32_t position = node == SNUG_NONE ? SNUG_NONE : window->schedule->position[node];
    return position >= window->first && position < window->end ? position - window->first
                                                               : SNUG_NONE;
}

static snug_status localise(const struct stretch_window *window, struct ids nodes,
                            struct ids *local)
{
    uint32_t *ids =
        snug_alloc_small(window->pool, MIN(nodes.count, window->end - window->first) * sizeof *ids);
    NEED(ids);
    *local = (struct ids){ids, 0};
    for (size_t i = 0; i < nodes.count; i++)
        if (local_id(window, nodes.at[i]) != SNUG_NONE)
            ids[local->count++] = local_id(window, nodes.at[i]);
    return SNUG_OK;
}

/* The last reader of an alias class adds it to all its readers, so that this happens only once. */
static snug_status localise_readings(const struct stretch_window *window, const struct dag *dag,
                                     struct stretch *stretch, uint32_t id)
{
    const struct dag_node *node = stretch->nodes[id].node;
    for (uint32_t i = node->first_reading; i < node->end_reading; i++) {
        uint32_t alias_class = dag->readings.at[i].alias_class;
        struct ids readers;
        if (window->schedule->last_reading[alias_class] != window->first + id)
            continue;
        TRY(localise(window, dag->classes.at[alias_class].readers, &readers));
        for (size_t r = 0; r < readers.count; r++) {
            struct local_node *reader = &stretch->nodes[readers.at[r]];
            const struct dag_node *theirs =
                &dag->nodes[window->schedule->nodes[window->first + readers.at[r]]];
            const struct reading *own = &dag->readings.at[theirs->first_reading];
            while (theirs->max_saving && own->alias_class != alias_class)
                own++;
            NEED(reader->readings);
            reader->readings[reader->reading_count++] =
                (struct local_reading){dag->classes.at[alias_class].bytes, own->saving, readers};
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

snug_status snug_stretch_of(struct pool *pool, const struct dag *dag,
                            const struct schedule *schedule, uint32_t first, uint32_t end,
                            uint64_t seed, struct stretch *stretch, struct progress *start)
{
    struct stretch_window window = {pool, schedule, first, end};
    *stretch = (struct stretch){
        .count = end - first, .words = (end - first + 63) / 64, .pending_room = end - first};
    *start = (struct progress){.live = schedule->live[first]};
    NEW(pool, stretch->nodes, stretch->count);
    NEW(pool, start->sets, 2 * stretch->words);
    for (uint32_t id = 0; id < stretch->count; id++) {
        const struct dag_node *node = &dag->nodes[schedule->nodes[first + id]];
        struct local_node *local = &stretch->nodes[id];
        *local = (struct local_node){.glued = local_id(&window, node->glued),
                                     .node = node,
                                     .increment = snug_increment_of(dag, node),
                                     .hash = next_random(&seed)};
        NEED(local->readings = snug_alloc_small(pool, (node->end_reading - node->first_reading) *
                                                          sizeof *local->readings));
        TRY(localise(&window, node->predecessors, &local->predecessors));
        TRY(localise(&window, node->successors, &local->successors));
        if (!local->predecessors.count)
            toggle(start->sets + stretch->words, id);
    }
    for (uint32_t id = 0; id < stretch->count; id++)
        TRY(localise_readings(&window, dag, stretch, id));
    NEW(pool, stretch->pending, stretch->pending_room);
    return SNUG_OK;
}

/* Counts the nodes that have not run, but stops at 2. `one` receives such a node. */
static size_t count_undone(const uint64_t *done, struct ids nodes, uint32_t *one)
{
    size_t undone = 0;
    for (size_t i = nodes.count; i-- > 0 && undone < 2;) {
        if (!has(done, nodes.at[i])) {
            *one = nodes.at[i];
            undone++;
        }
    }
    return undone;
}

/* The live bytes after the node; SNUG_UNSET if it would pass the ceiling. */
static uint64_t live_after(struct stretch *stretch, const struct progress *progress, uint32_t id)
{
    const struct local_node *local = &stretch->nodes[id];
    uint64_t freed = 0, saving = 0;
    uint32_t one;
    FOR_EACH_OF (const struct local_reading, reading, local->readings, local->reading_count) {
        if (reading->readers.count == 1 ||
            count_undone(progress->sets, reading->readers, &one) == 1) {
            freed += reading->bytes;
            saving += reading->saving;
        }
    }
    stretch->ticks -= TICKS_PER_NODE + TICKS_PER_READING * (int64_t)local->reading_count;
    if (height_with(local->node, progress->live, saving) > stretch->ceiling)
        return SNUG_UNSET;
    return progress->live + local->node->allocated - local->node->transient - freed;
}

/* Pushes the nodes that this makes ready or leaves as a last reader. Returns the new stack size. */
static size_t run_node(struct stretch *stretch, struct progress *progress, uint32_t id,
                       size_t pending)
{
    const struct local_node *local = &stretch->nodes[id];
    uint64_t *ready = progress->sets + stretch->words;
    uint32_t one = 0;
    toggle(progress->sets, id);
    toggle(ready, id);
    progress->hash ^= local->hash;
    progress->increment += local->increment;
    progress->done++;
    for (uint32_t i = 0; i < local->reading_count; i++)
        if (count_undone(progress->sets, local->readings[i].readers, &one) == 1)
            stretch->pending[pending++] = one;
    for (size_t i = local->successors.count; i-- > 0;) {
        uint32_t next = local->successors.at[i];
        if (!count_undone(progress->sets, stretch->nodes[next].predecessors, &one)) {
            toggle(ready, next);
            stretch->pending[pending++] = next;
        }
    }
    stretch->ticks -=
        TICKS_PER_NODE + TICKS_PER_EDGE * (int64_t)(local->reading_count + local->successors.count);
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
        pending = run_node(stretch, progress, id, pending);
        id = stretch->nodes[id].glued;
        must = id != SNUG_NONE && must;
    }
    return true;
}
