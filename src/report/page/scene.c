#include "report/page/scene.h"

#include "base/arith.h"
#include "base/options.h"
#include "driver/tiling/tiling.h"
#include "report/page/page.h"

enum {
    MOST_FIXED_LANES = 2
};

static snug_status add_box(struct pool *pool, struct scene *scene, snug_gap part)
{
    const snug_buffer *buffer = &scene->buffers[part.buffer];
    PUSH(pool, scene->boxes,
         (struct scene_box){.buffer = part.buffer,
                            .memory = buffer->memory,
                            .lower = (uint64_t)part.lower - (uint64_t)scene->origin,
                            .upper = (uint64_t)part.upper - (uint64_t)scene->origin,
                            .offset = buffer->offset + part.begin,
                            .size = part.end - part.begin});
    scene->span = MAX(scene->span, (uint64_t)part.upper - (uint64_t)scene->origin);
    return SNUG_OK;
}

static snug_status list_boxes(struct pool *pool, const snug_model *model, struct scene *scene)
{
    const snug_gap *gaps = model->buffers.gaps;
    size_t gap = 0;
    scene->span = MAX(scene->plan ? scene->plan->steps.count : 0, 1);
    for (size_t i = 0; !model->graph && i < scene->buffer_count; i++)
        scene->origin = i ? MIN(scene->origin, scene->buffers[i].lower) : scene->buffers[i].lower;
    for (uint32_t i = 0; i < scene->buffer_count; i++) {
        const snug_buffer *buffer = &scene->buffers[i];
        snug_gap rest = {i, MIN(buffer->lower, buffer->upper), buffer->upper, 0, buffer->size};
        size_t first = scene->boxes.count;
        for (; gap < model->buffers.gap_count && gaps[gap].buffer == i; gap++) {
            if (rest.lower < gaps[gap].lower)
                TRY(add_box(pool, scene, (snug_gap){i, rest.lower, gaps[gap].lower, 0, rest.end}));
            if (gaps[gap].begin < gaps[gap].end)
                TRY(add_box(pool, scene, gaps[gap]));
            rest.lower = gaps[gap].upper;
        }
        if (rest.lower < rest.upper || scene->boxes.count == first)
            TRY(add_box(pool, scene, rest));
    }
    return SNUG_OK;
}

static void assign_looks(const snug_graph *graph, struct scene *scene)
{
    for (size_t i = 0; i < scene->boxes.count; i++) {
        const snug_buffer *buffer = &scene->buffers[i];
        const struct tensor *tensor = &graph->tensors.at[buffer->tensor];
        scene->boxes.at[i].look = buffer->is_copy                         ? LOOK_COPY
                                  : tensor->storage != SNUG_STORAGE_VALUE ? LOOK_PERSISTENT
                                  : tensor->role == ROLE_GRADIENT         ? LOOK_GRADIENT
                                  : tensor->is_scratch                    ? LOOK_SCRATCH
                                                                          : LOOK_PLAIN;
    }
    for (size_t now = 0; now < scene->plan->steps.count; now++) {
        const snug_step *step = &scene->plan->steps.at[now];
        for (size_t i = 0; step->is_rerun && i < step->writes.count; i++)
            if (step->writes.at[i] < scene->boxes.count)
                scene->boxes.at[step->writes.at[i]].look = LOOK_RECOMPUTED;
    }
}

/* Memories with no buffer get no lane, and the arena always has one. */
static snug_status list_lanes(struct pool *pool, const snug_model *model, const snug_plan *plan,
                              struct scene *scene)
{
    size_t fixed = model->graph ? model->graph->memories.count : 0;
    uint32_t common = SNUG_NONE;
    uint64_t *sizes;
    NEW(pool, scene->places, plan->memories.count);
    scene->memory_count = plan->memories.count;
    NEW(pool, sizes, plan->memories.count);
    for (size_t i = 0; i < scene->buffer_count; i++) {
        const snug_buffer *buffer = &scene->buffers[i];
        sizes[buffer->memory] = MAX(sizes[buffer->memory], buffer->offset + buffer->size);
    }
    for (size_t m = 0; m == 0 || m < plan->memories.count; m++) {
        bool shares = m && m <= fixed && fixed > MOST_FIXED_LANES;
        scene->places[m].name = plan->memories.at[m].name;
        if (m && !sizes[m])
            continue;
        if (!shares || common == SNUG_NONE)
            PUSH(pool, scene->lanes,
                 (struct scene_lane){.name = shares ? "fixed memories" : plan->memories.at[m].name,
                                     .capacity = plan->is_timed && !shares ? plan->capacities[m]
                                                                           : SNUG_UNSET});
        uint32_t id = (uint32_t)scene->lanes.count - 1;
        common = shares ? id : common;
        scene->places[m].lane = id;
        scene->places[m].base = scene->lanes.at[id].size;
        scene->lanes.at[id].size = saturating_add(scene->lanes.at[id].size, sizes[m]);
    }
    return SNUG_OK;
}

static void limit_arena(const snug_model *model, const snug_plan *plan, struct scene *scene)
{
    const snug_options *options = &plan->account.options;
    struct scene_lane *arena = &scene->lanes.at[0];
    if (plan->further_arenas) /* The capacity limits their sum, and no single one. */
        return;
    uint64_t counted = model->graph ? model->graph->counted_bytes : 0;
    uint64_t taken = counted + (scene->is_own ? 0 : plan->account.beside_tensors);
    uint64_t usable = plan->is_timed ? plan->capacities[0] : snug_usable_capacity(options);
    /* A runtime's scratch may lie above the tensors. */
    if (model->runtime && !plan->is_timed)
        arena->size = MAX(arena->size, scene->bytes - MIN(scene->bytes, counted));
    arena->capacity = usable == SNUG_UNSET ? usable : usable - MIN(usable, taken);
    arena->is_remainder = taken || options->reserve != SNUG_UNSET;
}

/* The memory of least capacity, among those whose use changes over time. */
static uint32_t tightest_lane(const struct scene *scene)
{
    uint32_t tightest = 0;
    for (uint32_t id = 1; id < scene->lanes.count; id++)
        if (scene->lanes.at[id].curve.count > 2 &&
            scene->lanes.at[id].capacity < scene->lanes.at[tightest].capacity)
            tightest = id;
    return tightest;
}

/* Completes a scene whose label, plan, buffers and bytes are set. If `bytes` is 0, it becomes the
 * sum of the lanes. */
static snug_status build(struct pool *pool, const snug_model *model, const snug_plan *plan,
                         struct scene *scene)
{
    uint64_t total = 0;
    TRY(list_boxes(pool, model, scene));
    if (model->graph && scene->plan)
        assign_looks(model->graph, scene);
    TRY(list_lanes(pool, model, plan, scene));
    limit_arena(model, plan, scene);
    for (uint32_t id = 0; id < scene->lanes.count; id++) {
        TRY(snug_trace_curve(pool, scene, id));
        total = saturating_add(total, scene->lanes.at[id].size);
    }
    scene->bytes = scene->bytes ? scene->bytes : total;
    scene->peak_lane = tightest_lane(scene);
    scene->peak = scene->lanes.at[scene->peak_lane].peak;
    return SNUG_OK;
}

static bool are_all_set(const uint64_t *offsets, size_t count)
{
    for (size_t i = 0; offsets && i < count; i++)
        if (offsets[i] == SNUG_UNSET)
            return false;
    return offsets != NULL;
}

/* The plan's own buffers, at the offsets in the file or else one above the other. */
static snug_status build_baseline(struct pool *pool, const snug_model *model, const snug_plan *plan,
                                  struct scene *scene)
{
    const snug_buffers *given = &model->buffers;
    bool is_pinned = are_all_set(given->pinned, given->count);
    const uint64_t *offsets = is_pinned                                ? given->pinned
                              : are_all_set(given->hint, given->count) ? given->hint
                                                                       : NULL;
    snug_buffer *moved;
    uint64_t *tops;
    NEW(pool, moved, plan->buffers.count);
    NEW(pool, tops, plan->memories.count);
    for (size_t i = 0; i < plan->buffers.count; i++) {
        moved[i] = plan->buffers.at[i];
        moved[i].offset = offsets ? offsets[i] : tops[moved[i].memory];
        tops[moved[i].memory] = saturating_add(moved[i].offset, moved[i].size);
        if (tops[moved[i].memory] == UINT64_MAX)
            return SNUG_OK;
    }
    *scene = (struct scene){.label = !offsets    ? "No reuse"
                                     : is_pinned ? "The file's offsets"
                                                 : "The file's hints",
                            .plan = plan,
                            .buffers = moved,
                            .buffer_count = plan->buffers.count,
                            .is_own = offsets != NULL};
    return SNUG_OK;
}

static struct scene scene_of(const snug_plan *plan)
{
    return (struct scene){.plan = plan,
                          .buffers = plan->buffers.at,
                          .buffer_count = plan->buffers.count,
                          .bytes = plan->is_timed ? 0 : plan->info.needed};
}

static snug_status choose_before(struct pool *pool, const snug_model *model, const snug_plan *plan,
                                 const snug_plan *own, struct scenes *scenes)
{
    struct scene *before = &scenes->before;
    if (!is_compared_with_runtime(model, plan))
        return build_baseline(pool, model, plan, before);
    if (is_tiled(model)) {
        *before = (struct scene){.buffers = model->tiled->own_buffers,
                                 .buffer_count = model->tiled->own_buffer_count,
                                 .bytes = model->tiled->own_need};
    } else {
        *before = scene_of(own);
    }
    before->is_own = true;
    NEED(before->label = snug_format(pool, "%s%s", model->format->runtime_name,
                                     is_tiled(model)       ? ", untiled"
                                     : model->carries_plan ? ", as in the file"
                                                           : ""));
    return SNUG_OK;
}

snug_status snug_build_scenes(struct pool *pool, const snug_model *model, const snug_plan *plan,
                              const snug_plan *own, struct scenes *scenes)
{
    const struct account *account = &plan->account;
    struct scene *after = &scenes->after;
    *scenes = (struct scenes){.after = scene_of(plan)};
    after->label = account->only_checked ? "The plan checked"
                   : account->options.algorithm == SNUG_ALGORITHM_AUTO
                       ? "Snugfit"
                       : snug_algorithm_name(account->options.algorithm);
    TRY(build(pool, model, plan, after));
    if (account->peak && !plan->is_timed && !account->only_checked && !account->frozen) {
        after->peak =
            (struct level){(uint64_t)account->peak_time - (uint64_t)after->origin, account->peak};
        after->peak_lane = SNUG_NONE;
    }
    TRY(choose_before(pool, model, plan, own, scenes));
    return scenes->before.label ? build(pool, model, plan, &scenes->before) : SNUG_OK;
}
