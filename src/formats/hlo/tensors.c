/* Gives each value a tensor, and decides where it lives. */
#include "base/arith.h"
#include "formats/hlo/hlo.h"

snug_status snug_hlo_name_value(struct pool *pool, const struct hlo_value *value, const char **name)
{
    const struct shape *shape = value->instruction->shape;
    const char *index = "";
    for (uint32_t node = value->node; node;) {
        uint32_t element = 0, at = 1;
        if (shape->nodes == shape->rank + 1)
            element = (at = node) - 1;
        for (; at + shape[at].nodes <= node; element++)
            at += shape[at].nodes;
        NEED(index = snug_format(pool, "%s%s%" PRIu32, index, *index ? "," : "", element));
        shape += at;
        node -= at;
    }
    bool is_array = value->instruction->shape->type;
    *name = value->instruction->name;
    if (!is_array || value->is_copy)
        NEED(*name = snug_format(pool, "%s%s%s%s%s", *name, is_array ? "" : "{", index,
                                 is_array ? "" : "}", value->is_copy ? ".copy" : ""));
    return SNUG_OK;
}

static struct hlo_buffer *buffer_of(const struct hlo_program *program, uint32_t value)
{
    return &program->buffers.at[snug_hlo_leader(program, value)];
}

struct tensor_choice {
    struct names names;
    id_vec found;
    VEC(const char *) listed;
};

static snug_status read_choice(struct pool *pool, const char *list, struct tensor_choice *choice)
{
    for (uint32_t earlier; *(list += strspn(list, ", %")); list += strcspn(list, ", ")) {
        const char *name = snug_copy_text(pool, list, strcspn(list, ", "));
        NEED(name);
        TRY(snug_names_add(pool, &choice->names, name, (uint32_t)choice->found.count, &earlier));
        PUSH(pool, choice->found, earlier != SNUG_NONE);
        PUSH(pool, choice->listed, name);
    }
    return SNUG_OK;
}

static snug_status locate_values(struct hlo_program *program)
{
    const snug_load_options *options = program->options;
    struct tensor_choice choice = {0};
    TRY(read_choice(program->analysis.pool, options->only ? options->only : "", &choice));
    for (size_t i = 0; i < program->instances.count; i++) {
        const struct instance *instance = &program->instances.at[i];
        for (uint32_t v = 0; v < instance->flow.values.count; v++) {
            const struct hlo_value *value = &instance->flow.values.at[v];
            struct hlo_buffer *buffer = buffer_of(program, instance->first_value + v);
            uint32_t chosen = snug_names_find(&choice.names, value->instruction->name);
            bool is_given =
                value->is_read_only &&
                (v < instance->flow.parameter_nodes ? i == 0 : !options->allocate_constants);
            buffer->is_outside |= is_given || shape_of(value)->memory_space;
            buffer->is_chosen |= !options->only || chosen != SNUG_NONE;
            if (chosen < choice.found.count)
                choice.found.at[chosen] = true;
        }
    }
    for (size_t i = 0; i < choice.found.count; i++)
        if (!choice.found.at[i])
            return BAD_INPUT(program->analysis.err, "no instruction '%s' defines a buffer",
                             choice.listed.at[i]);
    return SNUG_OK;
}

/* A call may be given a bitcast, or return one. So that its two sides agree on what each dimension
 * means, all values of a buffer that reaches into a call take the shape of the first. */
static snug_status unify_shapes(struct hlo_program *program)
{
    const struct shape **firsts;
    bool *is_passed; /* For each leader. */
    NEED(firsts = snug_alloc(program->analysis.pool, program->buffers.count,
                             sizeof(const struct shape *)));
    NEW(program->analysis.pool, is_passed, program->buffers.count);
    FOR_EACH (struct instance, instance, program->instances) {
        for (uint32_t v = 0; v < instance->flow.values.count; v++) {
            uint32_t leader = snug_hlo_leader(program, instance->first_value + v);
            firsts[instance->first_value + v] = shape_of(&instance->flow.values.at[v]);
            is_passed[leader] |= leader < instance->first_value;
        }
    }
    FOR_EACH (struct instance, instance, program->instances) {
        for (uint32_t v = 0; v < instance->flow.values.count; v++) {
            uint32_t leader = snug_hlo_leader(program, instance->first_value + v);
            const struct shape *own = firsts[instance->first_value + v], *first = firsts[leader];
            if (is_passed[leader] && own->type && first->type && own->bytes == first->bytes &&
                own->signature != first->signature && strcmp(own->type, first->type) == 0)
                instance->flow.values.at[v].stored = first;
        }
    }
    return SNUG_OK;
}

static snug_status add_memories(struct hlo_program *program, snug_graph *graph)
{
    const struct flow *entry = &program->instances.at[0].flow;
    struct pool *pool = program->analysis.pool;
    for (size_t node = 0; node < entry->results.count; node++) {
        bool is_donated = program->donors[node] != SNUG_NONE;
        uint32_t id = is_donated ? program->donors[node] : entry->results.at[node];
        struct hlo_buffer *buffer = buffer_of(program, id);
        const char *name;
        if ((!is_donated && !program->options->separate_outputs) || buffer->is_outside ||
            !buffer->is_chosen || buffer->memory || !shape_of(&entry->values.at[id])->bytes)
            continue;
        TRY(snug_hlo_name_value(pool, &entry->values.at[id], &name));
        NEED(name = snug_format(pool, "%s %" PRIu32 " (%s)", is_donated ? "donated" : "output",
                                is_donated ? id : (uint32_t)node, name));
        snug_memory_spec spec = {sizeof spec, name, shape_of(&entry->values.at[id])->bytes,
                                 !is_donated};
        TRY(snug_graph_add_memory(graph, &spec, &buffer->memory, program->analysis.err));
    }
    return SNUG_OK;
}

static snug_status add_tensor(struct hlo_program *program, const struct hlo_value *value,
                              uint32_t id, snug_graph *graph)
{
    const struct shape *shape = shape_of(value);
    const struct hlo_buffer *buffer = buffer_of(program, id);
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    TRY(snug_hlo_name_value(program->analysis.pool, value, &spec.name));
    while (snug_names_find(&graph->names, spec.name) != SNUG_NONE)
        NEED(spec.name = snug_format(program->analysis.pool, "%s#%" PRIu32, spec.name, id));
    spec.bytes = shape->bytes;
    spec.storage =
        buffer->is_outside || !buffer->is_chosen ? SNUG_STORAGE_CONSTANT : SNUG_STORAGE_VALUE;
    spec.alignment = HLO_ALIGNMENT;
    spec.memory = buffer->memory;
    spec.pinned = buffer->memory ? 0 : SNUG_UNSET;
    spec.type = shape->type ? shape->type : "tuple";
    spec.shape = stored_shape_of(value)->dimensions;
    spec.rank = shape->type ? stored_shape_of(value)->rank : 0;
    if (spec.storage == SNUG_STORAGE_CONSTANT && buffer->leader == id) {
        uint64_t *total =
            shape->memory_space ? &program->other_space_bytes : &program->outside_bytes;
        *total = saturating_add(*total, shape->bytes);
    }
    return snug_graph_add_tensor(graph, &spec, NULL, program->analysis.err);
}

snug_status snug_hlo_add_tensors(struct hlo_program *program, snug_graph *graph)
{
    TRY(locate_values(program));
    TRY(unify_shapes(program));
    TRY(add_memories(program, graph));
    for (size_t i = 0; i < program->instances.count; i++) {
        const struct instance *instance = &program->instances.at[i];
        for (uint32_t v = 0; v < instance->flow.values.count; v++) {
            uint32_t id = instance->first_value + v;
            TRY(add_tensor(program, &instance->flow.values.at[v], id, graph));
            if (i && v < instance->flow.parameter_nodes && is_constant(graph, id))
                graph->tensors.at[id].passed_from = snug_hlo_leader(program, id) + 1;
        }
    }
    return SNUG_OK;
}
