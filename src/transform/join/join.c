/* Each part is copied as it was built, with its aliases. Derived fields, such as the order, exist
 * only in the finished graph. */
#include "transform/join/join.h"

#include "base/arith.h"
#include "base/utf8.h"

/* Maps one part's ids to those of the joined graph. */
struct renumbering {
    uint32_t *tensors;
    uint32_t regions, memories; /* Added to each id but 0, which is the main region or the arena. */
};

struct graph_joiner {
    struct pool *pool;
    snug_graph *graph;
    const char *const *shared;
    size_t shared_count;
    uint32_t *matches; /* For each pattern. */
    struct names states;
    const struct joined_part *part;
    const snug_graph *from; /* That part as it was built. */
    struct renumbering *new;
    snug_error *err;
};

static snug_status prefix_name(const struct graph_joiner *joiner, const char **name)
{
    NEED(*name = snug_format(joiner->pool, "%s/%s", joiner->part->name, *name));
    return SNUG_OK;
}

static snug_status renumber(const struct graph_joiner *joiner, const uint32_t *numbers,
                            const uint32_t **ids, size_t count)
{
    uint32_t *changed;
    NEW(joiner->pool, changed, count);
    for (size_t i = 0; i < count; i++)
        changed[i] = (*ids)[i] == SNUG_NONE ? SNUG_NONE : numbers[(*ids)[i]];
    *ids = changed;
    return SNUG_OK;
}

static bool is_shared(const struct graph_joiner *joiner, const struct tensor *tensor)
{
    bool is_any = false;
    for (size_t i = 0; i < joiner->shared_count && tensor->storage != SNUG_STORAGE_CONSTANT; i++) {
        bool matches = strcmp(joiner->shared[i], tensor->name) == 0 ||
                       snug_matches(joiner->shared[i], tensor->name);
        joiner->matches[i] += matches;
        is_any |= matches;
    }
    return is_any;
}

static snug_status add_state(struct graph_joiner *joiner, uint32_t own_id, uint32_t *id)
{
    const struct tensor *tensor = &joiner->from->tensors.at[own_id];
    uint32_t region = joiner->part->graph->tensors.at[own_id].region;
    snug_tensor_spec spec = snug_spec_of_tensor(tensor);
    if (tensor->pinned != SNUG_UNSET && tensor->storage == SNUG_STORAGE_WEIGHT)
        return BAD_INPUT(joiner->err,
                         "'%.200s' is a training step's weight, so it cannot be shared",
                         tensor->name);
    if (tensor->pinned != SNUG_UNSET || (region != SNUG_MAIN_REGION && region != SNUG_NONE))
        return BAD_INPUT(joiner->err,
                         "'%.200s' is pinned, or lies in a called region, so it cannot be shared",
                         tensor->name);
    *id = snug_names_find(&joiner->states, tensor->name);
    if (*id != SNUG_NONE) {
        struct tensor *known = &joiner->graph->tensors.at[*id];
        known->bytes = MAX(known->bytes, tensor->bytes);
        known->alignment = lcm(known->alignment, tensor->alignment);
        return known->alignment <= MAX_ALIGNMENT
                   ? SNUG_OK
                   : BAD_INPUT(joiner->err,
                               "the alignments of '%.200s' have no common multiple below 2^30",
                               tensor->name);
    }
    spec.storage = SNUG_STORAGE_STATE, spec.non_reusable = false;
    TRY(snug_graph_add_tensor(joiner->graph, &spec, id, joiner->err));
    return snug_names_add(joiner->pool, &joiner->states, tensor->name, *id, &(uint32_t){0});
}

static snug_status add_tensors(struct graph_joiner *joiner)
{
    const snug_graph *from = joiner->from;
    joiner->new->memories = (uint32_t)joiner->graph->memories.count;
    FOR_EACH (const struct fixed_memory, memory, from->memories) {
        snug_memory_spec spec = {sizeof spec, memory->name, memory->size, memory->is_counted};
        TRY(prefix_name(joiner, &spec.name));
        TRY(snug_graph_add_memory(joiner->graph, &spec, NULL, joiner->err));
    }
    NEW(joiner->pool, joiner->new->tensors, from->tensors.count);
    for (uint32_t t = 0; t < from->tensors.count; t++) {
        snug_tensor_spec spec = snug_spec_of_tensor(&from->tensors.at[t]);
        spec.memory += spec.memory ? joiner->new->memories : 0;
        spec.data = (snug_data){0};
        TRY(prefix_name(joiner, &spec.name));
        TRY(is_shared(joiner, &from->tensors.at[t])
                ? add_state(joiner, t, &joiner->new->tensors[t])
                : snug_graph_add_tensor(joiner->graph, &spec, &joiner->new->tensors[t],
                                        joiner->err));
    }
    joiner->new->regions = (uint32_t)joiner->graph->regions.count - 1;
    for (uint32_t r = 1; r < from->regions.count; r++) {
        struct region region = from->regions.at[r];
        TRY(prefix_name(joiner, &region.name));
        TRY(renumber(joiner, joiner->new->tensors, &region.inputs.at, region.inputs.count));
        TRY(renumber(joiner, joiner->new->tensors, &region.outputs.at, region.outputs.count));
        TRY(snug_graph_add_region(joiner->graph, region.name, NULL, joiner->err));
        TRY(snug_graph_set_ends(joiner->graph, joiner->new->regions + r, region.inputs.at,
                                region.inputs.count, region.outputs.at, region.outputs.count,
                                joiner->err));
    }
    return SNUG_OK;
}

/* Drops the sharing of tensors that have become state, since state shares its bytes with nothing.
 */
static snug_status renumber_sharing(const struct graph_joiner *joiner, snug_op_spec *spec)
{
    VEC(snug_sharing) kept = {0};
    FOR_EACH_OF (const snug_sharing, given, spec->sharing, spec->sharing_count) {
        snug_sharing sharing = *given;
        sharing.output = joiner->new->tensors[sharing.output],
        sharing.input = joiner->new->tensors[sharing.input];
        bool is_lost =
            is_value(joiner->graph, sharing.output) != is_value(joiner->from, given->output) ||
            is_value(joiner->graph, sharing.input) != is_value(joiner->from, given->input);
        if (is_lost && (sharing.required || sharing.kind == SNUG_SHARING_ALIAS))
            return BAD_INPUT(
                joiner->err,
                "'%.200s' must keep two tensors in the same bytes, so neither can be shared",
                spec->name);
        if (!is_lost)
            PUSH(joiner->pool, kept, sharing);
    }
    spec->sharing = kept.at, spec->sharing_count = kept.count;
    return SNUG_OK;
}

/* A shared tensor has the shape that the first part gave it. */
static bool keeps_shapes(const struct graph_joiner *joiner, const struct op *op)
{
    for (size_t i = 0; i < op->inputs.count + op->outputs.count; i++) {
        uint32_t id = operand_at(op, i);
        if (id == SNUG_NONE)
            continue;
        const struct tensor *own = &joiner->from->tensors.at[id],
                            *joined = &joiner->graph->tensors.at[joiner->new->tensors[id]];
        if (own->rank != joined->rank ||
            (own->rank && memcmp(own->shape, joined->shape, own->rank * sizeof *own->shape) != 0))
            return false;
    }
    return true;
}

/* `start` is the part's start operator, or SNUG_NONE in a called region. `first` is added to the
 * ids of operators. */
static snug_status add_op(struct graph_joiner *joiner, uint32_t id, uint32_t start, uint32_t first)
{
    const struct op *op = &joiner->from->ops.at[id];
    snug_op_spec spec = snug_spec_of_op(op);
    id_vec after = {0}, regions = {0};
    TRY(prefix_name(joiner, &spec.name));
    TRY(renumber(joiner, joiner->new->tensors, &spec.inputs, spec.input_count));
    TRY(renumber(joiner, joiner->new->tensors, &spec.outputs, spec.output_count));
    TRY(renumber(joiner, joiner->new->tensors, &spec.scratch, spec.scratch_count));
    TRY(renumber_sharing(joiner, &spec));
    if (!keeps_shapes(joiner, op))
        spec.axes = NULL, spec.attributes = NULL;
    FOR_EACH (const uint32_t, earlier, op->after)
        PUSH(joiner->pool, after, first + *earlier);
    if (start != SNUG_NONE && !joiner->part->graph->ops.at[id].folded) /* An alias takes no edge. */
        PUSH(joiner->pool, after, start);
    FOR_EACH (const uint32_t, region, op->regions)
        PUSH(joiner->pool, regions, joiner->new->regions + *region);
    spec.after = after.at, spec.after_count = after.count, spec.regions = regions.at;
    spec.region += spec.region ? joiner->new->regions : 0;
    return snug_copy_op(op, &spec, joiner->graph, joiner->err);
}

/* Adds the operator that makes the part's inputs, or the one that reads its outputs. */
static snug_status add_boundary(struct graph_joiner *joiner, struct ids ends, bool is_start,
                                id_vec after)
{
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    id_vec values = {0};
    FOR_EACH (const uint32_t, id, ends)
        if (*id != SNUG_NONE && is_value(joiner->graph, joiner->new->tensors[*id]))
            PUSH(joiner->pool, values, joiner->new->tensors[*id]);
    spec.name = spec.type = is_start ? "start" : "end";
    TRY(prefix_name(joiner, &spec.name));
    *(is_start ? &spec.outputs : &spec.inputs) = values.at;
    *(is_start ? &spec.output_count : &spec.input_count) = values.count;
    spec.after = after.at, spec.after_count = after.count;
    spec.has_effects = true;
    return snug_graph_add_op(joiner->graph, &spec, NULL, joiner->err);
}

static snug_status add_main_region(struct graph_joiner *joiner)
{
    const struct region *main = &joiner->from->regions.at[SNUG_MAIN_REGION];
    uint32_t start = (uint32_t)joiner->graph->ops.count;
    id_vec all = {0};
    TRY(add_boundary(joiner, main->inputs, true, all));
    for (uint32_t id = 0; id < main->end_op; id++)
        TRY(add_op(joiner, id, start, start + 1));
    FOR_EACH (const uint32_t, id, joiner->part->graph->regions.at[SNUG_MAIN_REGION].order)
        PUSH(joiner->pool, all, start + 1 + *id);
    return add_boundary(joiner, main->outputs, false, all);
}

static snug_status add_other_regions(struct graph_joiner *joiner)
{
    uint32_t end = joiner->from->regions.at[SNUG_MAIN_REGION].end_op,
             first = (uint32_t)joiner->graph->ops.count - end;
    for (uint32_t id = end; id < joiner->from->ops.count; id++)
        TRY(add_op(joiner, id, SNUG_NONE, first));
    return SNUG_OK;
}

snug_status snug_join_graphs(struct pool *pool, const struct joined_part *parts, size_t count,
                             const char *const *shared, size_t shared_count, snug_graph *joined,
                             snug_error *err)
{
    static snug_status (*const STAGES[])(struct graph_joiner *) = {add_tensors, add_main_region,
                                                                   add_other_regions};
    struct graph_joiner joiner = {pool, joined, shared, shared_count, .err = err};
    struct renumbering *numbers;
    NEW(pool, numbers, count);
    NEW(pool, joiner.matches, shared_count);
    for (size_t stage = 0; stage < COUNT_OF(STAGES); stage++) {
        for (size_t i = 0; i < count; i++) {
            joiner.part = &parts[i], joiner.from = as_built(parts[i].graph),
            joiner.new = &numbers[i];
            TRY(STAGES[stage](&joiner));
        }
    }
    for (size_t i = 0; i < shared_count; i++)
        if (!joiner.matches[i])
            return BAD_INPUT(err, "there is no tensor to share that matches '%.200s'", shared[i]);
    return snug_graph_finish(joined, err);
}
