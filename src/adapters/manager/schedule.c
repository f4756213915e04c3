/* Decides which gradients exist, which phases run, and when each weight is updated. */
#include "adapters/manager/manager.h"
#include "base/sort.h"

struct timed_phase {
    uint32_t order, layer;
    snug_phase phase;
};

struct scheduler {
    struct pool *pool;
    const snug_manager *manager;
    struct managed_schedule *schedule;
    VEC(struct timed_phase) phases;
};

static int by_order(const void *left, const void *right)
{
    const struct timed_phase *a = left, *b = right;
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    return (int)a->phase - (int)b->phase;
}

static snug_status add_phase(struct scheduler *scheduler, uint32_t layer, snug_phase phase)
{
    PUSH(scheduler->pool, scheduler->phases,
         (struct timed_phase){scheduler->manager->layers.at[layer].orders[phase], layer, phase});
    return SNUG_OK;
}

static snug_status sort_phases(struct scheduler *scheduler, snug_error *err)
{
    const struct managed_layer *layers = scheduler->manager->layers.at;
    struct timed_phase *at = scheduler->phases.at;
    if (!at)
        return BAD_INPUT(err, "there are no layers to plan");
    snug_sort(at, scheduler->phases.count, sizeof *at, by_order);
    for (size_t i = 1; i < scheduler->phases.count; i++)
        if (at[i].order == at[i - 1].order && at[i].layer != at[i - 1].layer)
            return BAD_INPUT(
                err, "the %s of layer '%.300s' and the %s of layer '%.300s' are both at %" PRIu32,
                phase_name(at[i - 1].phase), layers[at[i - 1].layer].name, phase_name(at[i].phase),
                layers[at[i].layer].name, at[i].order);
    return SNUG_OK;
}

/* Adds the layer's backward phases. Layers are visited in forward order, so it is already known
 * which of its inputs have gradients. */
static snug_status add_backward(struct scheduler *scheduler, uint32_t layer)
{
    const snug_manager *manager = scheduler->manager;
    struct ids uses = scheduler->schedule->uses[layer];
    bool *has_gradient = scheduler->schedule->has_gradient, trains = false, derives = false;
    for (size_t i = 0; i < uses.count; i++) {
        const struct managed_use *use = &manager->uses.at[uses.at[i]];
        if (use->makes_gradient && manager->variables.at[use->variable].kind == SNUG_REQUEST_WEIGHT)
            trains = has_gradient[use->variable] = true;
        else if (use->makes_gradient)
            derives |= has_gradient[use->variable];
    }
    for (size_t i = 0; i < uses.count; i++) {
        uint32_t id = manager->uses.at[uses.at[i]].variable;
        const struct managed_variable *variable = &manager->variables.at[id];
        if (variable->layer == layer && variable->kind >= SNUG_REQUEST_OUTPUT)
            has_gradient[id] = variable->has_gradient && (trains || derives);
    }
    if (trains)
        TRY(add_phase(scheduler, layer, SNUG_PHASE_GRADIENT));
    return derives ? add_phase(scheduler, layer, SNUG_PHASE_DERIVATIVE) : SNUG_OK;
}

static snug_status list_phases(struct scheduler *scheduler, snug_mode mode, snug_error *err)
{
    const snug_manager *manager = scheduler->manager;
    for (uint32_t layer = 0; layer < manager->layers.count; layer++)
        TRY(add_phase(scheduler, layer, SNUG_PHASE_FORWARD));
    TRY(sort_phases(scheduler, err));
    if (mode == SNUG_MODE_INFERENCE)
        return SNUG_OK;
    for (size_t v = 0; v < manager->variables.count; v++)
        if (manager->variables.at[v].kind == SNUG_REQUEST_INPUT)
            scheduler->schedule->has_gradient[v] = manager->variables.at[v].has_gradient;
    for (size_t i = 0; i < manager->layers.count; i++)
        TRY(add_backward(scheduler, scheduler->phases.at[i].layer));
    return sort_phases(scheduler, err);
}

/* `updates` receives, for each phase, the weights that it is the last to use. */
static snug_status place_updates(struct scheduler *scheduler, struct ids **updates)
{
    const snug_manager *manager = scheduler->manager;
    link_vec links = {0};
    uint32_t *last_use;
    NEW(scheduler->pool, last_use, manager->variables.count);
    for (uint32_t now = 0; now < scheduler->phases.count; now++) {
        struct timed_phase phase = scheduler->phases.at[now];
        struct ids uses = scheduler->schedule->uses[phase.layer];
        for (size_t i = 0; i < uses.count; i++) {
            const struct managed_use *use = &manager->uses.at[uses.at[i]];
            if (span_has_phase(use->spans[SNUG_PART_VALUE] | use->spans[SNUG_PART_GRADIENT],
                               phase.phase))
                last_use[use->variable] = now;
        }
    }
    for (uint32_t v = 0; v < manager->variables.count; v++)
        if (manager->variables.at[v].kind == SNUG_REQUEST_WEIGHT &&
            scheduler->schedule->has_gradient[v])
            PUSH(scheduler->pool, links, (struct link){last_use[v], v});
    return snug_group_links(scheduler->pool, scheduler->pool, &links, scheduler->phases.count,
                            updates);
}

snug_status snug_schedule_tasks(struct pool *pool, const snug_manager *manager, snug_mode mode,
                                struct managed_schedule *schedule, snug_error *err)
{
    struct scheduler scheduler = {.pool = pool, .manager = manager, .schedule = schedule};
    link_vec uses = {0};
    struct ids *updates;
    *schedule = (struct managed_schedule){0};
    NEW(pool, schedule->has_gradient, manager->variables.count);
    for (uint32_t i = 0; i < manager->uses.count; i++)
        PUSH(pool, uses, (struct link){manager->uses.at[i].layer, i});
    TRY(snug_group_links(pool, pool, &uses, manager->layers.count, &schedule->uses));
    TRY(list_phases(&scheduler, mode, err));
    TRY(place_updates(&scheduler, &updates));
    for (size_t now = 0; now < scheduler.phases.count; now++) {
        struct timed_phase phase = scheduler.phases.at[now];
        PUSH(pool, schedule->tasks, (snug_task){phase.phase, phase.layer, SNUG_NONE, false});
        for (size_t i = 0; i < updates[now].count; i++) {
            uint32_t weight = updates[now].at[i];
            PUSH(
                pool, schedule->tasks,
                (snug_task){SNUG_PHASE_UPDATE, manager->variables.at[weight].layer, weight, false});
        }
    }
    return SNUG_OK;
}
