#include "transform/join/join.h"

#include "base/arith.h"
#include "base/utf8.h"

/* Where one part's things are in the joined graph. */
struct renumbering {
    uint32_t *tensors;
    uint32_t regions, memories; /* What is added to any but the first. */
};

struct graph_joiner {
    struct pool *pool;
    snug_graph *graph;
    const char *const *shared;
    size_t shared_count;
    uint32_t *matches; /* For each pattern. */
    struct names states;
    const struct joined_part *part;
    struct renumbering *new;
    snug_error *err;
};

static snug_status rename_own(const struct graph_joiner *it, const char **name)
{
    NEED(*name = snug_format(it->pool, "%s/%s", it->part->name, *name));
    return SNUG_OK;
}

static snug_status renumber(const struct graph_joiner *it, const uint32_t *numbers,
                            const uint32_t **ids, size_t count)
{
    uint32_t *changed;
    NEW(it->pool, changed, count);
    for (size_t i = 0; i < count; i++)
        changed[i] = (*ids)[i] == SNUG_NONE ? SNUG_NONE : numbers[(*ids)[i]];
    *ids = changed;
    return SNUG_OK;
}

static bool is_shared(const struct graph_joiner *it, const struct tensor *tensor)
{
    bool is_any = false;
    for (size_t i = 0; i < it->shared_count && tensor->storage != SNUG_STORAGE_CONSTANT; i++) {
        bool matches =
            strcmp(it->shared[i], tensor->name) == 0 || snug_matches(it->shared[i], tensor->name);
        it->matches[i] += matches;
        is_any |= matches;
    }
    return is_any;
}

static snug_status add_state(struct graph_joiner *it, const struct tensor *tensor, uint32_t *id)
{
    snug_tensor_spec spec = snug_spec_of_tensor(tensor);
    if (tensor->pinned != SNUG_UNSET && tensor->storage == SNUG_STORAGE_WEIGHT)
        return BAD_INPUT(it->err, "'%.200s' is a training step's weight, so it cannot be shared",
                         tensor->name);
    if (tensor->pinned != SNUG_UNSET ||
        (tensor->region != SNUG_MAIN_REGION && tensor->region != SNUG_NONE &&
         tensor->storage == SNUG_STORAGE_VALUE))
        return BAD_INPUT(it->err,
                         "'%.200s' is pinned, or lies in a called region, so it cannot be shared",
                         tensor->name);
    *id = snug_names_find(&it->states, tensor->name);
    if (*id != SNUG_NONE) {
        struct tensor *known = &it->graph->tensors.at[*id];
        known->bytes = MAX(known->bytes, tensor->bytes);
        known->alignment = lcm(known->alignment, tensor->alignment);
        return known->alignment <= MAX_ALIGNMENT
                   ? SNUG_OK
                   : BAD_INPUT(it->err,
                               "the alignments of '%.200s' have no common multiple below 2^30",
                               tensor->name);
    }
    spec.storage = SNUG_STORAGE_STATE, spec.non_reusable = false;
    TRY(snug_graph_add_tensor(it->graph, &spec, id, it->err));
    return snug_names_add(it->pool, &it->states, tensor->name, *id, &(uint32_t){0});
}

static snug_status add_tensors(struct graph_joiner *it)
{
    const snug_graph *from = it->part->graph;
    it->new->memories = (uint32_t)it->graph->memories.count;
    FOR_EACH (const struct fixed_memory, memory, from->memories) {
        snug_memory_spec spec = {sizeof spec, memory->name, memory->size, memory->is_counted};
        TRY(rename_own(it, &spec.name));
        TRY(snug_graph_add_memory(it->graph, &spec, NULL, it->err));
    }
    NEW(it->pool, it->new->tensors, from->tensors.count);
    for (size_t t = 0; t < from->tensors.count; t++) {
        snug_tensor_spec spec = snug_spec_of_tensor(&from->tensors.at[t]);
        spec.memory += spec.memory ? it->new->memories : 0;
        spec.data = (snug_data){0};
        TRY(rename_own(it, &spec.name));
        TRY(is_shared(it, &from->tensors.at[t])
                ? add_state(it, &from->tensors.at[t], &it->new->tensors[t])
                : snug_graph_add_tensor(it->graph, &spec, &it->new->tensors[t], it->err));
    }
    it->new->regions = (uint32_t)it->graph->regions.count - 1;
    for (uint32_t r = 1; r < from->regions.count; r++) {
        struct region region = from->regions.at[r];
        TRY(rename_own(it, &region.name));
        TRY(renumber(it, it->new->tensors, &region.inputs.at, region.inputs.count));
        TRY(renumber(it, it->new->tensors, &region.outputs.at, region.outputs.count));
        TRY(snug_graph_add_region(it->graph, region.name, NULL, it->err));
        TRY(snug_graph_set_ends(it->graph, it->new->regions + r, region.inputs.at,
                                region.inputs.count, region.outputs.at, region.outputs.count,
                                it->err));
    }
    return SNUG_OK;
}

/* State shares its bytes with nothing. */
static snug_status renumber_sharing(const struct graph_joiner *it, snug_op_spec *spec)
{
    VEC(snug_sharing) kept = {0};
    FOR_EACH_OF (const snug_sharing, given, spec->sharing, spec->sharing_count) {
        snug_sharing way = *given;
        way.output = it->new->tensors[way.output], way.input = it->new->tensors[way.input];
        bool is_lost =
            is_value(it->graph, way.output) != is_value(it->part->graph, given->output) ||
            is_value(it->graph, way.input) != is_value(it->part->graph, given->input);
        if (is_lost && (way.required || way.kind == SNUG_SHARING_ALIAS))
            return BAD_INPUT(
                it->err,
                "'%.200s' must keep two tensors in the same bytes, so neither can be shared",
                spec->name);
        if (!is_lost)
            PUSH(it->pool, kept, way);
    }
    spec->sharing = kept.at, spec->sharing_count = kept.count;
    return SNUG_OK;
}

/* `start` is SNUG_NONE in a called region. */
static snug_status add_op(struct graph_joiner *it, uint32_t id, uint32_t start, uint32_t first)
{
    const struct op *op = &it->part->graph->ops.at[id];
    snug_op_spec spec = snug_spec_of_op(op);
    id_vec after = {0}, regions = {0};
    TRY(rename_own(it, &spec.name));
    TRY(renumber(it, it->new->tensors, &spec.inputs, spec.input_count));
    TRY(renumber(it, it->new->tensors, &spec.outputs, spec.output_count));
    TRY(renumber(it, it->new->tensors, &spec.scratch, spec.scratch_count));
    TRY(renumber_sharing(it, &spec));
    FOR_EACH (const uint32_t, earlier, op->after)
        PUSH(it->pool, after, first + *earlier);
    if (start != SNUG_NONE)
        PUSH(it->pool, after, start);
    FOR_EACH (const uint32_t, region, op->regions)
        PUSH(it->pool, regions, it->new->regions + *region);
    spec.after = after.at, spec.after_count = after.count, spec.regions = regions.at;
    spec.region += spec.region ? it->new->regions : 0;
    return snug_copy_op(op, &spec, it->graph, it->err);
}

static snug_status add_bracket(struct graph_joiner *it, struct ids ends, bool is_start,
                               id_vec after)
{
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    id_vec values = {0};
    FOR_EACH (const uint32_t, id, ends)
        if (*id != SNUG_NONE && is_value(it->graph, it->new->tensors[*id]))
            PUSH(it->pool, values, it->new->tensors[*id]);
    spec.name = spec.type = is_start ? "start" : "end";
    TRY(rename_own(it, &spec.name));
    *(is_start ? &spec.outputs : &spec.inputs) = values.at;
    *(is_start ? &spec.output_count : &spec.input_count) = values.count;
    spec.after = after.at, spec.after_count = after.count;
    spec.has_effects = true;
    return snug_graph_add_op(it->graph, &spec, NULL, it->err);
}

static snug_status add_main_region(struct graph_joiner *it)
{
    const struct region *main = &it->part->graph->regions.at[SNUG_MAIN_REGION];
    uint32_t start = (uint32_t)it->graph->ops.count;
    id_vec all = {0};
    TRY(add_bracket(it, main->inputs, true, all));
    for (uint32_t id = 0; id < main->end_op; id++)
        TRY(add_op(it, id, start, start + 1));
    FOR_EACH (const uint32_t, id, main->order)
        PUSH(it->pool, all, start + 1 + *id);
    return add_bracket(it, main->outputs, false, all);
}

static snug_status add_other_regions(struct graph_joiner *it)
{
    uint32_t end = it->part->graph->regions.at[SNUG_MAIN_REGION].end_op,
             first = (uint32_t)it->graph->ops.count - end;
    for (uint32_t id = end; id < it->part->graph->ops.count; id++)
        TRY(add_op(it, id, SNUG_NONE, first));
    return SNUG_OK;
}

snug_status snug_join_graphs(struct pool *pool, const struct joined_part *parts, size_t count,
                             const char *const *shared, size_t shared_count, snug_graph *joined,
                             snug_error *err)
{
    static snug_status (*const STAGES[])(struct graph_joiner *) = {add_tensors, add_main_region,
                                                                   add_other_regions};
    struct graph_joiner it = {pool, joined, shared, shared_count, .err = err};
    struct renumbering *numbers;
    NEW(pool, numbers, count);
    NEW(pool, it.matches, shared_count);
    for (size_t stage = 0; stage < COUNT_OF(STAGES); stage++) {
        for (size_t i = 0; i < count; i++) {
            it.part = &parts[i], it.new = &numbers[i];
            TRY(STAGES[stage](&it));
        }
    }
    for (size_t i = 0; i < shared_count; i++)
        if (!it.matches[i])
            return BAD_INPUT(err, "there is no tensor to share that matches '%.200s'", shared[i]);
    return snug_graph_finish(joined, err);
}
