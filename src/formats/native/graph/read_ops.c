/* Reads the operators of a graph file. */
#include "base/bounds.h"
#include "formats/native/graph/reader.h"

const char *const snug_sharing_words[] = {"view", "overwrite", "trail", "alias", NULL};
const char *const snug_control_words[] = {"none", "call", "loop", "branch", NULL};
const char *const snug_binding_words[] = {"copy", "alias", NULL};

static snug_status read_operand(const struct graph_reader *reader, json_value value,
                                uint32_t *tensor)
{
    const char *name = "";
    TRY(snug_json_string(&reader->json, value, "a tensor's name", &name));
    *tensor = *name ? snug_names_find(&reader->graph->names, name) : SNUG_NONE;
    if (*name && *tensor == SNUG_NONE)
        return BAD_JSON(&reader->json, value, "there is no tensor '%s' in \"tensors\"", name);
    return SNUG_OK;
}

snug_status snug_read_operands(struct graph_reader *reader, json_value list, const char *what,
                               id_vec *tensors)
{
    json_value item;
    uint32_t tensor;
    tensors->count = 0;
    TRY(snug_json_list(&reader->json, list, what, &item));
    for (; item; item = snug_json_next(item)) {
        TRY(read_operand(reader, item, &tensor));
        PUSH(reader->json.pool, *tensors, tensor);
    }
    return SNUG_OK;
}

static snug_status read_indices(struct graph_reader *reader, json_value list, const char *what,
                                uint32_t base, id_vec *indices)
{
    json_value item;
    uint64_t index = 0;
    indices->count = 0;
    TRY(snug_json_list(&reader->json, list, what, &item));
    for (; item; item = snug_json_next(item)) {
        TRY(snug_json_unsigned(&reader->json, item, "an index", MAX_COUNT, &index));
        PUSH(reader->json.pool, *indices, base + (uint32_t)index);
    }
    return SNUG_OK;
}

static snug_status match_sizes(const struct graph_reader *reader, json_value pair, const char *op,
                               snug_sharing sharing)
{
    const struct tensor *tensors = reader->graph->tensors.at;
    if (sharing.output == SNUG_NONE || sharing.input == SNUG_NONE ||
        tensors[sharing.output].bytes == tensors[sharing.input].bytes)
        return SNUG_OK;
    return BAD_JSON(&reader->json, pair,
                    "operator '%s' cannot put '%s' on '%s': their sizes differ (%" PRIu64
                    " and %" PRIu64 "), which only \"sharing\" allows",
                    op, tensors[sharing.output].name, tensors[sharing.input].name,
                    tensors[sharing.output].bytes, tensors[sharing.input].bytes);
}

static snug_status read_pairs(struct graph_reader *reader, const char *name, json_value list,
                              const char *what, snug_sharing_kind kind)
{
    json_value pair, output;
    TRY(snug_json_list(&reader->json, list, what, &pair));
    for (; pair; pair = snug_json_next(pair)) {
        snug_sharing sharing = {.kind = kind};
        TRY(snug_json_list(&reader->json, pair, "each pair", &output));
        json_value input = output ? snug_json_next(output) : NULL;
        if (!input || snug_json_next(input))
            return BAD_JSON(&reader->json, pair, "each entry of %s must be [output, input]", what);
        TRY(read_operand(reader, output, &sharing.output));
        TRY(read_operand(reader, input, &sharing.input));
        TRY(match_sizes(reader, pair, name, sharing));
        PUSH(reader->json.pool, reader->sharing, sharing);
    }
    return SNUG_OK;
}

static snug_status read_sharing(struct graph_reader *reader, json_value list)
{
    enum {
        KIND,
        OUTPUT,
        INPUT,
        BYTES,
        REQUIRED,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"kind", "output", "input", "bytes", "required", NULL};
    const struct json *json = &reader->json;
    json_value item, at[KEY_COUNT];
    TRY(snug_json_list(json, list, "\"sharing\"", &item));
    for (; item; item = snug_json_next(item)) {
        snug_sharing sharing = {0};
        unsigned kind = 0;
        TRY(snug_json_members(json, item, "the sharing", KEYS, 3, at));
        TRY(snug_json_choice(json, at[KIND], "\"kind\"", snug_sharing_words, &kind));
        TRY(read_operand(reader, at[OUTPUT], &sharing.output));
        TRY(read_operand(reader, at[INPUT], &sharing.input));
        TRY(snug_json_unsigned(json, at[BYTES], "\"bytes\"", MAX_BYTES, &sharing.bytes));
        TRY(snug_json_bool(json, at[REQUIRED], "\"required\"", &sharing.required));
        sharing.kind = (snug_sharing_kind)kind;
        PUSH(json->pool, reader->sharing, sharing);
    }
    return SNUG_OK;
}

static snug_status read_call(struct graph_reader *reader, json_value object, snug_op_spec *spec)
{
    enum {
        KIND,
        REGIONS,
        BINDING,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"kind", "regions", "binding", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    unsigned control = 0, binding = 0;
    TRY(snug_json_members(json, object, "the call", KEYS, 2, at));
    TRY(snug_json_choice(json, at[KIND], "\"kind\"", snug_control_words, &control));
    TRY(snug_json_choice(json, at[BINDING], "\"binding\"", snug_binding_words, &binding));
    TRY(read_indices(reader, at[REGIONS], "\"regions\"", 1, &reader->regions));
    spec->control = (snug_control)control;
    spec->binding = (snug_binding)binding;
    spec->regions = reader->regions.at;
    spec->region_count = reader->regions.count;
    return SNUG_OK;
}

static void point_at_lists(const struct graph_reader *reader, snug_op_spec *spec)
{
    spec->inputs = reader->inputs.at;
    spec->input_count = reader->inputs.count;
    spec->outputs = reader->outputs.at;
    spec->output_count = reader->outputs.count;
    spec->scratch = reader->scratch.at;
    spec->scratch_count = reader->scratch.count;
    spec->after = reader->after.at;
    spec->after_count = reader->after.count;
    spec->sharing = reader->sharing.at;
    spec->sharing_count = reader->sharing.count;
}

snug_status snug_read_op(struct graph_reader *reader, json_value object, uint32_t region)
{
    enum {
        NAME,
        TYPE,
        INPUTS,
        OUTPUTS,
        SCRATCH,
        AFTER,
        INPLACE,
        VIEWS,
        SHARING,
        EFFECTS,
        FREELY,
        CALL,
        FLOPS,
        TRANSCENDENTALS,
        SOURCE,
        KIND,
        ACTIVATION,
        RANDOM,
        AXES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {
        "name",   "type",    "inputs",     "outputs",         "scratch", "after", "inplace",
        "views",  "sharing", "effects",    "overlaps_freely", "call",    "flops", "transcendentals",
        "source", "is",      "activation", "random",          "axes",    NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    snug_op_spec spec = SNUG_OP_SPEC_INIT;
    uint32_t id;
    spec.region = region;
    reader->sharing.count = 0;
    TRY(snug_json_members(json, object, "the operator", KEYS, 0, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &spec.name));
    if (!spec.name)
        NEED(spec.name = snug_format(json->pool, "op%zu", reader->graph->ops.count));
    TRY(snug_json_string(json, at[TYPE], "\"type\"", &spec.type));
    TRY(snug_read_operands(reader, at[INPUTS], "\"inputs\"", &reader->inputs));
    TRY(snug_read_operands(reader, at[OUTPUTS], "\"outputs\"", &reader->outputs));
    TRY(snug_read_operands(reader, at[SCRATCH], "\"scratch\"", &reader->scratch));
    TRY(read_indices(reader, at[AFTER], "\"after\"", 0, &reader->after));
    TRY(read_pairs(reader, spec.name, at[VIEWS], "\"views\"", SNUG_SHARING_VIEW));
    TRY(read_pairs(reader, spec.name, at[INPLACE], "\"inplace\"", SNUG_SHARING_OVERWRITE));
    TRY(read_sharing(reader, at[SHARING]));
    TRY(snug_json_bool(json, at[EFFECTS], "\"effects\"", &spec.has_effects));
    TRY(snug_json_real(json, at[FLOPS], "\"flops\"", &spec.flops));
    TRY(snug_json_real(json, at[TRANSCENDENTALS], "\"transcendentals\"", &spec.transcendentals));
    TRY(snug_json_string(json, at[SOURCE], "\"source\"", &spec.source));
    TRY(snug_json_string(json, at[KIND], "\"is\"", &spec.kind));
    TRY(snug_json_string(json, at[ACTIVATION], "\"activation\"", &spec.activation));
    TRY(snug_json_bool(json, at[RANDOM], "\"random\"", &spec.is_random));
    TRY(snug_json_string(json, at[AXES], "\"axes\"", &spec.axes));
    if (at[CALL])
        TRY(read_call(reader, at[CALL], &spec));
    point_at_lists(reader, &spec);
    struct stated_attributes stated;
    json_value attributes = NULL;
    if (reader->has_descriptions)
        TRY(snug_json_members(json, object, "the operator", (const char *[]){"attributes", NULL}, 0,
                              &attributes));
    if (attributes) {
        bool has_input = spec.input_count && spec.inputs[0] != SNUG_NONE;
        size_t rank = has_input ? reader->graph->tensors.at[spec.inputs[0]].rank : 0;
        TRY(snug_read_attributes(reader, attributes, rank, &stated));
        spec.attributes = &stated.attributes;
    }
    PUSH(json->pool, reader->op_places, object);
    TRY(json_locate(json, object, snug_graph_add_op(reader->graph, &spec, &id, json->err)));
    return snug_json_bool(json, at[FREELY], "\"overlaps_freely\"",
                          &reader->graph->ops.at[id].overlaps_freely);
}
