/* What is live when a task runs depends only on which tasks have run. The best such set is a
 * minimum cut, which gives both a bound on every order and a way to improve this one. */
#include "base/flow.h"
#include "schedule/order/steps.h"

/* A task's node is the source if it must run before the one at `now`, the sink if it cannot. */
static uint32_t number_tasks(const struct agenda *agenda, const struct schedule *schedule,
                             uint32_t now, uint32_t *node)
{
    uint32_t count = 2;
    memset(node, 0xff, agenda->task_count * sizeof *node);
    node[schedule->tasks[now]] = SINK;
    for (uint32_t i = now + 1; i-- > 0;) {
        struct ids before = agenda->tasks[schedule->tasks[i]].predecessors;
        for (size_t p = 0; node[schedule->tasks[i]] != SNUG_NONE && p < before.count; p++)
            node[before.at[p]] = SOURCE;
    }
    for (uint32_t i = now; i < agenda->task_count; i++) {
        struct ids after = agenda->tasks[schedule->tasks[i]].successors;
        for (size_t s = 0; node[schedule->tasks[i]] == SINK && s < after.count; s++)
            node[after.at[s]] = SINK;
    }
    for (uint32_t t = 0; t < agenda->task_count; t++)
        if (node[t] == SNUG_NONE)
            node[t] = count++;
    return count;
}

/* A stock is cut if its producer has run and some reader has not. `spare` is a node for it. */
static snug_status add_stock(struct network *network, const struct stock *stock,
                             const uint32_t *node, uint32_t spare, uint64_t *always_live)
{
    uint32_t from = stock->producer == SNUG_NONE ? SOURCE : node[stock->producer];
    bool outlasts = stock->is_kept, is_read_later = false;
    for (size_t r = 0; r < stock->readers.count; r++) {
        outlasts |= node[stock->readers.at[r]] == SINK;
        is_read_later |= node[stock->readers.at[r]] != SOURCE;
    }
    *always_live += outlasts && from == SOURCE ? stock->bytes : 0;
    if (outlasts || !is_read_later)
        return outlasts && from != SOURCE ? snug_add_arc(network, from, SINK, stock->bytes)
                                          : SNUG_OK;
    for (size_t r = 0; r < stock->readers.count; r++)
        TRY(snug_add_arc(network, spare, node[stock->readers.at[r]], UNCUTTABLE));
    return snug_add_arc(network, from, spare, stock->bytes);
}

static uint64_t possible_saving(const struct agenda *agenda, uint32_t id, const uint32_t *node)
{
    uint64_t saving = 0;
    for (uint32_t i = agenda->tasks[id].first_reading; i < agenda->tasks[id].end_reading; i++) {
        const struct stock *stock = &agenda->stocks.at[agenda->readings.at[i].stock];
        bool can_die = !stock->is_kept;
        for (size_t r = 0; r < stock->readers.count; r++)
            can_die &= stock->readers.at[r] == id || node[stock->readers.at[r]] != SINK;
        saving += can_die ? agenda->readings.at[i].saving : 0;
    }
    return saving;
}

snug_status snug_cut_at(struct pool *pool, const struct agenda *agenda,
                        const struct schedule *schedule, uint32_t now, int64_t *ticks,
                        uint64_t *least, uint32_t *order)
{
    struct network network;
    uint32_t *node, id = schedule->tasks[now];
    uint64_t always_live = 0, flow = 0;
    NEW(pool, node, agenda->task_count);
    uint32_t nodes = number_tasks(agenda, schedule, now, node);
    TRY(snug_network_create(pool, nodes + (uint32_t)agenda->stocks.count, &network));
    for (uint32_t t = 0; t < agenda->task_count; t++)
        for (size_t p = 0; p < agenda->tasks[t].predecessors.count; p++)
            TRY(snug_add_arc(&network, node[t], node[agenda->tasks[t].predecessors.at[p]],
                             UNCUTTABLE));
    for (uint32_t s = 0; s < agenda->stocks.count; s++)
        TRY(add_stock(&network, &agenda->stocks.at[s], node, nodes + s, &always_live));
    *ticks -= 40 * (int64_t)(agenda->task_count + agenda->readings.count);
    snug_status status = snug_min_cut(&network, ticks, &flow);
    *least = height_with(&agenda->tasks[id], always_live + flow, possible_saving(agenda, id, node));
    TRY(status);
    for (uint32_t i = 0; i < agenda->task_count; i++)
        if (network.level[node[schedule->tasks[i]]])
            *order++ = schedule->tasks[i];
    *order++ = id;
    for (uint32_t i = 0; i < agenda->task_count; i++)
        if (i != now && !network.level[node[schedule->tasks[i]]])
            *order++ = schedule->tasks[i];
    return SNUG_OK;
}
