/* Turns a schedule into a graph. The first task to use a tensor writes it, and the others read it.
 * A task that adds to a gradient also counts as a reader. That is safe because a gradient's writer
 * is never recomputed, so the gradient has a single buffer. */
#include "adapters/manager/manager.h"

struct manager_lowering {
    struct pool *pool;
    const snug_manager *manager;
    const struct managed_schedule *schedule;
    uint64_t batch;
    snug_graph *graph;
    struct managed_plan *planned;
    /* For each slot: 1 + the last operator that listed it as an operand, or 0. */
    uint32_t *listed_by;
    id_vec inputs, outputs;
    snug_error *err;
};

static uint64_t bytes_of(const struct managed_variable *variable, snug_part part, uint64_t batch)
{
    uint64_t bytes = variable->element_bytes;
    for (size_t i = 0; i < variable->rank; i++)
        bytes = saturating_mul(
            bytes, variable->shape[i] == SNUG_BATCH ? batch : (uint64_t)variable->shape[i]);
    return saturating_mul(bytes, part == SNUG_PART_STATE ? variable->state_count : 1);
}

static struct slot *slot_of(const struct manager_lowering *lowering, uint32_t variable,
                            snug_part part)
{
    return &lowering->planned->slots[variable * PARTS + part];
}

static snug_status add_tensor(struct manager_lowering *lowering, uint32_t id, snug_part part)
{
    static const char *const SUFFIXES[] = {"", ":gradient", ":state"};
    const snug_manager *manager = lowering->manager;
    const struct managed_variable *variable = &manager->variables.at[id];
    uint64_t *top = &lowering->planned->forever_bytes;
    struct slot *slot = slot_of(lowering, id, part);
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    /* The id keeps the caller's names from colliding with those made here. */
    NEED(spec.name =
             snug_format(lowering->pool, "%s%s#%" PRIu32,
                         variable->name ? variable->name : manager->layers.at[variable->layer].name,
                         SUFFIXES[part], id));
    spec.bytes = bytes_of(variable, part, lowering->batch);
    slot->lasts = span_includes(variable->spans[part], SNUG_SPAN_EPOCH);
    slot->is_forever = span_includes(variable->spans[part], SNUG_SPAN_FOREVER);
    if (slot->lasts)
        spec.storage = variable->kind == SNUG_REQUEST_WEIGHT && part == SNUG_PART_VALUE
                           ? SNUG_STORAGE_WEIGHT
                           : SNUG_STORAGE_STATE;
    spec.pinned = variable->fixed_offsets[part];
    if (slot->is_forever && spec.pinned == SNUG_UNSET) {
        spec.pinned = round_up(*top, manager->alignment);
        *top = saturating_add(spec.pinned, spec.bytes);
    }
    return snug_graph_add_tensor(lowering->graph, &spec, &slot->tensor, lowering->err);
}

static bool exists(const struct manager_lowering *lowering, uint32_t id, snug_part part)
{
    return part == SNUG_PART_VALUE ||
           (lowering->schedule->has_gradient[id] &&
            (part == SNUG_PART_GRADIENT || lowering->manager->variables.at[id].state_count));
}

/* Adds the tensors that exist before the first task: the model's inputs, and every part that lives
 * for an epoch or longer. */
static snug_status add_first_tensors(struct manager_lowering *lowering, id_vec *model_inputs)
{
    for (uint32_t id = 0; id < lowering->manager->variables.count; id++) {
        const struct managed_variable *variable = &lowering->manager->variables.at[id];
        for (snug_part part = SNUG_PART_VALUE; part <= SNUG_PART_STATE; part++) {
            struct slot *slot = slot_of(lowering, id, part);
            slot->tensor = SNUG_NONE;
            if (variable->fixed_offsets[part] != SNUG_UNSET ||
                (exists(lowering, id, part) &&
                 span_includes(variable->spans[part], SNUG_SPAN_EPOCH))) {
                TRY(add_tensor(lowering, id, part));
            } else if (variable->kind == SNUG_REQUEST_INPUT && part == SNUG_PART_VALUE) {
                TRY(add_tensor(lowering, id, part));
                PUSH(lowering->pool, *model_inputs, slot->tensor);
            }
        }
    }
    return SNUG_OK;
}

static snug_status add_operand(struct manager_lowering *lowering, uint32_t op, uint32_t id,
                               snug_part part)
{
    const snug_manager *manager = lowering->manager;
    const struct managed_variable *variable = &manager->variables.at[id];
    const snug_task *task = &lowering->schedule->tasks.at[op];
    struct slot *slot = slot_of(lowering, id, part);
    if (lowering->listed_by[id * PARTS + part] == op + 1)
        return SNUG_OK;
    lowering->listed_by[id * PARTS + part] = op + 1;
    if (slot->tensor != SNUG_NONE) {
        PUSH(lowering->pool, lowering->inputs, slot->tensor);
        return SNUG_OK;
    }
    if (variable->kind == SNUG_REQUEST_OUTPUT && part == SNUG_PART_VALUE &&
        task->layer != variable->layer)
        return BAD_INPUT(lowering->err,
                         "the %s of layer '%.300s' uses an output before layer '%.300s' writes it",
                         phase_name(task->phase), manager->layers.at[task->layer].name,
                         manager->layers.at[variable->layer].name);
    TRY(add_tensor(lowering, id, part));
    PUSH(lowering->pool, lowering->outputs, slot->tensor);
    return SNUG_OK;
}

static snug_status list_update(struct manager_lowering *lowering, uint32_t op, uint32_t weight)
{
    for (snug_part part = SNUG_PART_VALUE; part <= SNUG_PART_STATE; part++)
        if (exists(lowering, weight, part))
            TRY(add_operand(lowering, op, weight, part));
    PUSH(lowering->pool, lowering->outputs, slot_of(lowering, weight, SNUG_PART_VALUE)->tensor);
    return SNUG_OK;
}

static snug_status list_phase(struct manager_lowering *lowering, uint32_t op, bool *uses_gradient)
{
    const snug_task *task = &lowering->schedule->tasks.at[op];
    struct ids uses = lowering->schedule->uses[task->layer];
    for (size_t i = 0; i < uses.count; i++) {
        const struct managed_use *use = &lowering->manager->uses.at[uses.at[i]];
        for (snug_part part = SNUG_PART_VALUE; part <= SNUG_PART_GRADIENT; part++) {
            if (!span_has_phase(use->spans[part], task->phase) ||
                !exists(lowering, use->variable, part))
                continue;
            *uses_gradient |= part == SNUG_PART_GRADIENT;
            TRY(add_operand(lowering, op, use->variable, part));
        }
    }
    return SNUG_OK;
}

static snug_status add_task(struct manager_lowering *lowering, uint32_t op)
{
    const snug_task *task = &lowering->schedule->tasks.at[op];
    const struct managed_layer *layer = &lowering->manager->layers.at[task->layer];
    bool is_forward = task->phase == SNUG_PHASE_FORWARD, uses_gradient = false;
    uint32_t previous = op - 1;
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    lowering->inputs.count = lowering->outputs.count = 0;
    TRY(task->phase == SNUG_PHASE_UPDATE ? list_update(lowering, op, task->variable)
                                         : list_phase(lowering, op, &uses_gradient));
    NEED(spec.name = snug_format(lowering->pool, "%s:%s", layer->name, phase_name(task->phase)));
    spec.inputs = lowering->inputs.at;
    spec.input_count = lowering->inputs.count;
    spec.outputs = lowering->outputs.at;
    spec.output_count = lowering->outputs.count;
    /* Chaining the tasks makes the checker enforce the layers' execution orders. */
    spec.after = &previous;
    spec.after_count = op > 0;
    spec.flops = is_forward ? layer->flops * (double)lowering->batch : 0;
    /* Calling a task random keeps it from being recomputed. */
    spec.is_random = !is_forward || uses_gradient || layer->runs_once;
    return snug_graph_add_op(lowering->graph, &spec, NULL, lowering->err);
}

snug_status snug_graph_of_tasks(struct pool *pool, const snug_manager *manager,
                                const struct managed_schedule *schedule, uint64_t batch,
                                snug_graph *graph, struct managed_plan *planned, snug_error *err)
{
    struct manager_lowering lowering = {.pool = pool,
                                        .manager = manager,
                                        .schedule = schedule,
                                        .batch = batch,
                                        .graph = graph,
                                        .planned = planned,
                                        .err = err};
    id_vec inputs = {0}, results = {0};
    planned->variable_count = manager->variables.count;
    planned->forever_bytes = manager->forever_bytes;
    NEW(&planned->pool, planned->slots, manager->variables.count * PARTS);
    NEW(pool, lowering.listed_by, manager->variables.count * PARTS);
    TRY(add_first_tensors(&lowering, &inputs));
    for (uint32_t op = 0; op < schedule->tasks.count; op++)
        TRY(add_task(&lowering, op));
    for (uint32_t id = 0; id < manager->variables.count; id++) {
        const struct managed_variable *variable = &manager->variables.at[id];
        const struct slot *value = slot_of(&lowering, id, SNUG_PART_VALUE);
        if (variable->kind == SNUG_REQUEST_OUTPUT && !variable->is_source && !value->lasts)
            PUSH(pool, results, value->tensor);
    }
    TRY(snug_graph_set_ends(graph, SNUG_MAIN_REGION, inputs.at, inputs.count, results.at,
                            results.count, err));
    return snug_graph_finish(graph, err);
}
