/* Simulates how TFLite Micro lays out its arena: its own live ranges, then its greedy planner. */
#include "base/arith.h"
#include "formats/tflite/tflite.h"
#include "solve/pack/solve.h"

/* Inclusive, as the runtime counts; -1 if never. */
struct live_range {
    int64_t first, last;
};

struct walker {
    const struct lite *lite;
    const uint32_t *order;
    struct live_range *tensors, *ops;
    int64_t now;
};

static void extend(struct live_range *live_range, int64_t now, bool creates)
{
    live_range->last = now;
    if (creates && live_range->first < 0)
        live_range->first = now;
}

static void touch(struct walker *walker, struct ids tensors, bool creates)
{
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.at[i] != SNUG_NONE)
            extend(&walker->tensors[tensors.at[i]], walker->now, creates);
}

/* If a subgraph has several callers, its tensors are live from the first call to the last. Recurses
 * as deep as the finished graph's regions nest. */
static void walk(struct walker *walker, uint32_t id)
{
    const struct lite_subgraph *subgraph = &walker->lite->subgraphs.at[id];
    touch(walker, subgraph->inputs, true);
    for (uint32_t place = subgraph->first_op; place < subgraph->end_op; place++) {
        const struct lite_op *op = &walker->lite->ops.at[walker->order[place]];
        struct live_range *run = &walker->ops[walker->order[place]];
        extend(run, ++walker->now, true);
        touch(walker, op->outputs, true);
        for (size_t callee = 0; callee < op->callees.count; callee++) {
            walker->now++;
            walk(walker, op->callees.at[callee]);
        }
        touch(walker, op->inputs, false);
        touch(walker, op->outputs, false);
        extend(run, walker->now, false);
    }
    touch(walker, subgraph->outputs, true);
}

static snug_status find_live_ranges(struct pool *pool, const struct lite *lite,
                                    const snug_plan *plan, struct walker *walker)
{
    size_t count = lite->tensors.count + lite->ops.count;
    uint32_t *order;
    struct live_range *ranges;
    TRY(snug_tflite_order_of(pool, lite, plan, &order));
    NEW(pool, ranges, count);
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct live_range){-1, -1};
    *walker = (struct walker){lite, order, ranges, ranges + lite->tensors.count, 0};
    walk(walker, 0);
    return SNUG_OK;
}

/* Kernels ask in the order in which the file lists them, and that order breaks ties. */
static snug_status queue_requests(struct pool *pool, const struct lite *lite,
                                  const struct kernel_build *build, const uint32_t *order,
                                  size_t **queue)
{
    size_t *first, queued = 0;
    NEW(pool, *queue, build->scratch_count);
    NEW(pool, first, lite->ops.count);
    for (size_t i = build->scratch_count; i-- > 0;)
        first[build->scratch[i].op] = i;
    for (size_t place = 0; place < lite->ops.count; place++)
        for (size_t i = first[order[place]];
             i < build->scratch_count && build->scratch[i].op == order[place]; i++)
            (*queue)[queued++] = i;
    return SNUG_OK;
}

bool snug_tflite_is_planned(const struct lite_tensor *tensor, uint64_t offset)
{
    if (tensor->is_variable)
        return offset != SNUG_UNSET;
    return tensor->bytes && !tensor->has_data && !tensor->is_handle;
}

/* The runtime lets tensors with offsets overlap, which the packer allows only for aliases. So all
 * are tied to the first. */
static snug_status group_pinned(struct pool *pool, size_t count, uint64_t *pinned, tie_vec *ties)
{
    uint32_t anchor = SNUG_NONE;
    for (uint32_t t = 0; t < count; t++) {
        if (pinned[t] == SNUG_UNSET)
            continue;
        if (anchor == SNUG_NONE) {
            anchor = t;
            continue;
        }
        PUSH(pool, *ties, (snug_tie){t, anchor, (int64_t)pinned[t] - (int64_t)pinned[anchor]});
        pinned[t] = SNUG_UNSET;
    }
    return SNUG_OK;
}

/* Whether any other buffer is in the `bytes` past the end of this one, while that is live. */
static bool is_followed(const snug_buffers *buffers, const uint64_t *placed, size_t id,
                        uint64_t bytes)
{
    uint64_t end = placed[id] + buffers->size[id];
    for (size_t i = 0; bytes && i < buffers->count; i++)
        if (buffers->size[i] && buffers->lower[i] < buffers->upper[id] &&
            buffers->lower[id] < buffers->upper[i] && placed[i] < end + bytes &&
            end < placed[i] + buffers->size[i])
            return true;
    return false;
}

static snug_status lay_out(struct pool *pool, const struct lite *lite,
                           const struct kernel_build *build, const snug_plan *plan,
                           struct placement *placement, snug_error *err)
{
    size_t tensors = lite->tensors.count, count = tensors + build->scratch_count, *queue;
    uint64_t *offsets = placement->tensors;
    struct walker ranges;
    TRY(find_live_ranges(pool, lite, plan, &ranges));
    TRY(queue_requests(pool, lite, build, ranges.order, &queue));
    int64_t *lower, *upper;
    uint64_t *size, *pinned, *placed;
    NEW(pool, lower, count);
    NEW(pool, upper, count);
    NEW(pool, size, count);
    NEW(pool, pinned, count);
    NEW(pool, placed, count);
    for (size_t t = 0; t < tensors; t++) {
        const struct lite_tensor *tensor = &lite->tensors.at[t];
        lower[t] = ranges.tensors[t].first;
        upper[t] = ranges.tensors[t].last + 1;
        bool is_elsewhere = tensor->is_decoded && build->decodes_elsewhere;
        size[t] = snug_tflite_is_planned(tensor, offsets[t]) && !is_elsewhere ? tensor->bytes : 0;
        bool is_obeyed = placement->fixes_all || !lite->runtime.takes_no_offset[t];
        pinned[t] = size[t] && is_obeyed ? offsets[t] : SNUG_UNSET;
    }
    for (size_t i = tensors; i < count; i++) {
        const struct scratch_request *request = &build->scratch[queue[i - tensors]];
        lower[i] = ranges.ops[request->op].first;
        upper[i] = ranges.ops[request->op].last + 1;
        size[i] = request->bytes;
        pinned[i] = SNUG_UNSET;
    }
    tie_vec ties = {0};
    TRY(group_pinned(pool, tensors, pinned, &ties));
    snug_buffers buffers = {.count = count,
                            .lower = lower,
                            .upper = upper,
                            .size = size,
                            .pinned = pinned,
                            .ties = ties.at,
                            .tie_count = ties.count};
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    struct deadline deadline;
    options.algorithm = SNUG_ALGORITHM_TFLM;
    options.allocator = &pool->allocator;
    snug_deadline_start(&deadline, &options);
    TRY(snug_solve(&buffers, &options, &deadline, placed, &packing, err));
    for (size_t t = 0; t < tensors; t++)
        offsets[t] = size[t] ? placed[t] : SNUG_UNSET;
    placement->needed = packing.size;
    placement->is_overrun = false;
    for (size_t i = tensors; i < count; i++) {
        uint64_t written = build->scratch[queue[i - tensors]].written;
        if (placement->scratch)
            placement->scratch[queue[i - tensors]] = placed[i];
        placement->needed = MAX(placement->needed, placed[i] + written);
        placement->is_overrun |= is_followed(&buffers, placed, i, written - size[i]);
    }
    return SNUG_OK;
}

static snug_status place(const void *context, const struct kernel_build *build,
                         const snug_allocator *allocator, const snug_plan *plan,
                         struct placement *placement, snug_error *err)
{
    struct pool pool = snug_pool(allocator);
    snug_status status = lay_out(&pool, context, build, plan, placement, err);
    snug_pool_free(&pool);
    return status;
}

/* The runtime looks up a variable's offset without its subgraph's base, and gives the variable no
 * memory unless it finds -1 there. */
static void withhold_variable_offsets(const struct lite *lite, bool *takes_no_offset)
{
    for (size_t i = 1; i < lite->subgraphs.count; i++) {
        const struct lite_subgraph *subgraph = &lite->subgraphs.at[i];
        for (uint32_t t = subgraph->first_tensor; t < subgraph->end_tensor; t++)
            if (lite->tensors.at[t].is_variable)
                takes_no_offset[t - subgraph->first_tensor] = true;
    }
}

/* Returns how many subgraphs it newly reached. Recurses as walk does. */
static size_t mark_reachable(const struct lite *lite, uint32_t id, bool *reached)
{
    const struct lite_subgraph *subgraph = &lite->subgraphs.at[id];
    size_t count = 1;
    if (reached[id])
        return 0;
    reached[id] = true;
    for (uint32_t op = subgraph->first_op; op < subgraph->end_op; op++)
        for (size_t i = 0; i < lite->ops.at[op].callees.count; i++)
            count += mark_reachable(lite, lite->ops.at[op].callees.at[i], reached);
    return count;
}

snug_status snug_tflite_model_runtime(struct lite *lite)
{
    uint64_t *own, *idle;
    bool *reached, *takes_no_offset, *is_decoded;
    NEW(lite->pool, is_decoded, lite->tensors.count);
    NEW(lite->pool, takes_no_offset, lite->tensors.count);
    NEW(lite->pool, own, lite->tensors.count);
    NEW(lite->pool, idle, lite->tensors.count);
    NEW(lite->pool, reached, lite->subgraphs.count);
    bool all_reached = mark_reachable(lite, 0, reached) == lite->subgraphs.count;
    /* The runtime gives even unused tensors their own bytes, unless they have an offset. So they
     * get 0, unless there is a subgraph that only the application runs. */
    for (uint32_t t = 0; t < lite->tensors.count; t++) {
        const struct lite_tensor *tensor = &lite->tensors.at[t];
        own[t] = own_offset_of(lite, t);
        is_decoded[t] = tensor->is_decoded;
        idle[t] = all_reached && snug_tflite_is_planned(tensor, SNUG_UNSET) ? 0 : SNUG_UNSET;
    }
    withhold_variable_offsets(lite, takes_no_offset);
    lite->runtime = (struct runtime_model){.own_offsets = own,
                                           .idle_offsets = idle,
                                           .takes_no_offset = takes_no_offset,
                                           .is_decoded = is_decoded,
                                           .place = place,
                                           .context = lite};
    return SNUG_OK;
}

static bool decodes(const struct lite *lite)
{
    FOR_EACH (const struct lite_tensor, tensor, lite->tensors)
        if (tensor->is_decoded || tensor->is_compressed)
            return true;
    return false;
}

snug_status snug_tflite_add_builds(struct pool *pool, const struct lite *lite,
                                   const struct family *family, struct runtime_model *runtime,
                                   snug_error *err)
{
    VEC(struct kernel_build) builds = {0};
    const struct family *member;
    /* An application may give the runtime other memory for what it decompresses. */
    for (int elsewhere = 0; elsewhere <= decodes(lite); elsewhere++) {
        for (size_t i = 0; (member = snug_tflite_family_at(i)); i++) {
            unsigned variant = member->safe_for;
            request_vec scratch = {0};
            if (variant & (variant - 1) || !(variant & family->safe_for))
                continue;
            TRY(snug_tflite_list_scratch(pool, lite, (enum variant)variant, elsewhere, &scratch,
                                         err));
            PUSH(pool, builds,
                 (struct kernel_build){.name = member->name,
                                       .picked_if = member->picked_if,
                                       .scratch = scratch.at,
                                       .scratch_count = scratch.count,
                                       .is_counted = !elsewhere && variant & family->scratch_of,
                                       .decodes_elsewhere = elsewhere,
                                       .copies_filters = variant & (ESP_NN_S3 | ESP_NN_P4)});
        }
    }
    runtime->wrong_if = family->wrong_if;
    return snug_set_builds(pool, builds.at, builds.count, runtime);
}
