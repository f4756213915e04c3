/* Plans the manager's graph, owns the arena, and finds tensors in it. */
#include "adapters/manager/manager.h"
#include "base/options.h"
#include "ir/plan/plan.h"

static snug_status create(const snug_allocator *allocator, uint64_t alignment,
                          snug_manager **manager, snug_error *err)
{
    struct pool pool = snug_pool(allocator);
    *manager = NULL;
    if (!alignment || alignment & (alignment - 1) || alignment > MAX_ALIGNMENT)
        return BAD_INPUT(err, "the alignment must be a power of two up to 2^30, not %" PRIu64,
                         alignment);
    NEW(&pool, *manager, 1);
    **manager = (snug_manager){.pool = pool, .alignment = alignment};
    return SNUG_OK;
}

snug_status snug_manager_create(const snug_allocator *allocator, uint64_t alignment,
                                snug_manager **manager, snug_error *err)
{
    REFUSE_NULL(manager, err);
    snug_error own = {0};
    return snug_conclude(create(allocator, alignment, manager, &own), &own, err);
}

static void discard(struct managed_plan *planned)
{
    snug_plan_destroy(planned->plan);
    snug_pool_free(&planned->pool);
}

void snug_manager_destroy(snug_manager *manager)
{
    if (!manager)
        return;
    if (manager->block)
        manager->pool.allocator.resize(manager->pool.allocator.context, manager->block, 0);
    discard(&manager->current);
    snug_pool_free(&manager->pool);
}

static snug_status read_plan(struct pool *scratch, const struct managed_schedule *schedule,
                             struct managed_plan *planned)
{
    const snug_plan *plan = planned->plan;
    size_t slot_count = planned->variable_count * PARTS;
    uint64_t *offsets; /* For each tensor. There are at most as many tensors as slots. */
    NEW(scratch, offsets, slot_count);
    NEW(&planned->pool, planned->tasks, plan->steps.count);
    for (size_t i = 0; i < plan->buffers.count; i++)
        offsets[plan->buffers.at[i].tensor] = plan->buffers.at[i].offset;
    for (size_t i = 0; i < slot_count; i++)
        if (planned->slots[i].lasts)
            planned->slots[i].offset = offsets[planned->slots[i].tensor];
    for (size_t step = 0; step < plan->steps.count; step++) {
        planned->tasks[step] = schedule->tasks.at[plan->steps.at[step].op];
        planned->tasks[step].is_rerun = plan->steps.at[step].is_rerun;
    }
    return SNUG_OK;
}

static snug_status make_plan(struct pool *scratch, const snug_manager *manager, snug_mode mode,
                             uint64_t batch, const snug_options *options,
                             struct managed_plan *planned, snug_error *err)
{
    struct managed_schedule schedule;
    snug_graph *graph;
    TRY(snug_schedule_tasks(scratch, manager, mode, &schedule, err));
    TRY(snug_graph_create(&manager->pool.allocator, &graph, err));
    snug_status status =
        snug_graph_of_tasks(scratch, manager, &schedule, batch, graph, planned, err);
    if (status == SNUG_OK)
        status = snug_plan_graph(graph, options, &planned->plan, err);
    snug_graph_destroy(graph);
    TRY(status);
    return read_plan(scratch, &schedule, planned);
}

static snug_status replan(snug_manager *manager, snug_mode mode, uint64_t batch,
                          const snug_options *given, snug_error *err)
{
    snug_options options;
    if (!manager)
        return BAD_INPUT(err, "the manager is NULL");
    if ((unsigned)mode > SNUG_MODE_TRAINING)
        return BAD_INPUT(err, "there is no mode %u", (unsigned)mode);
    if (!batch || batch > MAX_BATCH)
        return BAD_INPUT(err, "the batch must be 1 to 2^30, not %" PRIu64, batch);
    TRY(snug_take_options(&options, given, err));
    if (options.target || options.max_arena)
        return BAD_INPUT(err, "a manager has one arena, and takes no %s",
                         options.target ? "target" : "max_arena");
    if (options.live_bytes)
        return BAD_INPUT(err, "a manager needs offsets, and a plan for live bytes has none");
    if (manager->alignment % options.alignment)
        return BAD_INPUT(err,
                         "the options ask for an alignment of %" PRIu64
                         ", but the manager was created with %" PRIu64,
                         options.alignment, manager->alignment);
    options.alignment = manager->alignment;
    options.keep_order = true;
    struct pool scratch = snug_pool(&manager->pool.allocator);
    struct managed_plan next = {.pool = scratch};
    snug_status status = make_plan(&scratch, manager, mode, batch, &options, &next, err);
    snug_pool_free(&scratch);
    discard(status == SNUG_OK ? &manager->current : &next);
    if (status == SNUG_OK)
        manager->current = next;
    return status;
}

snug_status snug_manager_plan(snug_manager *manager, snug_mode mode, uint64_t batch,
                              const snug_options *options, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(replan(manager, mode, batch, options, &own), &own, err);
}

static snug_status allocate(snug_manager *manager, snug_error *err)
{
    if (!snug_manager_get_plan(manager))
        return BAD_INPUT(err, "there is no plan to allocate: call snug_manager_plan");
    struct managed_plan *current = &manager->current;
    const snug_allocator *allocator = &manager->pool.allocator;
    uint64_t size = current->plan->info.needed;
    size_t kept = (size_t)manager->forever_bytes;
    char *block;
    if (size + manager->alignment > PTRDIFF_MAX)
        return SNUG_NO_MEMORY;
    NEED(block = allocator->resize(allocator->context, manager->block,
                                   (size_t)(size + manager->alignment)));
    size_t padding = (size_t)(round_up((uintptr_t)block, manager->alignment) - (uintptr_t)block);
    memmove(block + padding, block + manager->padding, kept);
    memset(block + padding + kept, 0, (size_t)size - kept);
    manager->block = block;
    manager->padding = padding;
    manager->forever_bytes = current->forever_bytes;
    for (size_t i = 0; i < current->variable_count * PARTS; i++)
        if (current->slots[i].is_forever)
            manager->variables.at[i / PARTS].fixed_offsets[i % PARTS] = current->slots[i].offset;
    current->is_allocated = true;
    return SNUG_OK;
}

snug_status snug_manager_allocate(snug_manager *manager, snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(allocate(manager, &own), &own, err);
}

const snug_plan *snug_manager_get_plan(const snug_manager *manager)
{
    return manager ? manager->current.plan : NULL;
}

const snug_task *snug_manager_get_task(const snug_manager *manager, uint32_t step)
{
    const snug_plan *plan = snug_manager_get_plan(manager);
    return plan && step < plan->steps.count ? &manager->current.tasks[step] : NULL;
}

static uint64_t offset_among(const snug_plan *plan, snug_buffer_list list, uint32_t tensor)
{
    for (size_t i = 0; i < list.count; i++)
        if (plan->buffers.at[list.at[i]].tensor == tensor)
            return plan->buffers.at[list.at[i]].offset;
    return SNUG_UNSET;
}

static uint64_t offset_at(const snug_plan *plan, uint32_t step, uint32_t tensor, bool *is_fresh)
{
    if (step == SNUG_NONE) {
        uint64_t input = offset_among(plan, plan->blocks.at[0].inputs, tensor);
        return input != SNUG_UNSET ? input : offset_among(plan, plan->blocks.at[0].outputs, tensor);
    }
    if (step >= plan->steps.count)
        return SNUG_UNSET;
    uint64_t written = offset_among(plan, plan->steps.at[step].writes, tensor);
    *is_fresh = written != SNUG_UNSET;
    return *is_fresh ? written : offset_among(plan, plan->steps.at[step].reads, tensor);
}

void *snug_manager_get_data(const snug_manager *manager, uint32_t step, uint32_t variable,
                            snug_part part, bool *is_fresh)
{
    bool ignored;
    is_fresh = is_fresh ? is_fresh : &ignored;
    *is_fresh = false;
    if (!manager || !manager->current.is_allocated || variable >= manager->current.variable_count ||
        (unsigned)part >= PARTS)
        return NULL;
    const struct slot *slot = &manager->current.slots[variable * PARTS + part];
    uint64_t offset =
        slot->lasts ? slot->offset : offset_at(manager->current.plan, step, slot->tensor, is_fresh);
    return offset == SNUG_UNSET ? NULL : manager->block + manager->padding + offset;
}
