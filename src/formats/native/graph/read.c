/* Reads a graph file. Its operators are read by read_ops.c. */
#include <string.h>

#include "base/arith.h"
#include "formats/codec/text/spelling.h"
#include "formats/native/graph/reader.h"

/* A word that is not listed means a plain value. A near miss such as "outputs" is refused, because
 * the tensor would silently be overwritten. */
static snug_status read_kind(struct graph_reader *reader, json_value value, snug_storage *storage)
{
    const struct {
        const char *word;
        snug_storage storage;
        id_vec *list;
    } kinds[] = {{"input", SNUG_STORAGE_VALUE, &reader->marked_inputs},
                 {"output", SNUG_STORAGE_VALUE, &reader->marked_outputs},
                 {"constant", SNUG_STORAGE_CONSTANT, NULL},
                 {"state", SNUG_STORAGE_STATE, NULL},
                 {"external", SNUG_STORAGE_EXTERNAL, NULL},
                 {"weight", SNUG_STORAGE_WEIGHT, NULL}};
    const char *word = "";
    TRY(snug_json_string(&reader->json, value, "\"kind\"", &word));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (snug_spells(word, strlen(word), kinds[i].word)) {
            *storage = kinds[i].storage;
            if (kinds[i].list)
                PUSH(reader->json.pool, *kinds[i].list, (uint32_t)reader->graph->tensors.count);
        } else if (snug_misspells(word, strlen(word), kinds[i].word, false)) {
            return BAD_JSON(&reader->json, value, "there is no kind '%.60s': write '%s'", word,
                            kinds[i].word);
        }
    }
    return SNUG_OK;
}

static snug_status read_shape(const struct json *json, json_value list, int64_t *shape,
                              size_t *rank)
{
    json_value item;
    TRY(snug_json_list(json, list, "\"shape\"", &item));
    for (; item; item = snug_json_next(item)) {
        if (*rank == MAX_RANK)
            return BAD_JSON(json, item, "a shape has at most %d dimensions", MAX_RANK);
        TRY(snug_json_signed(json, item, "a dimension", &shape[(*rank)++]));
    }
    return SNUG_OK;
}

static snug_status read_elements(const struct graph_reader *reader, json_value object,
                                 snug_tensor_spec *spec)
{
    static const char *const KEYS[] = {"quantisation", "data", NULL};
    json_value at[COUNT_OF(KEYS)];
    TRY(snug_json_members(&reader->json, object, "the tensor", KEYS, 0, at));
    if (at[0])
        TRY(snug_read_quantisation(reader, at[0], &spec->quantisation));
    return at[1] ? snug_read_data(reader, at[1], &spec->data) : SNUG_OK;
}

static snug_status read_tensor(struct graph_reader *reader, json_value object)
{
    enum {
        NAME,
        BYTES,
        KIND,
        ALIGN,
        OFFSET,
        TYPE,
        SHAPE,
        REUSABLE,
        MEMORY,
        FROZEN,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"name",  "bytes",    "kind",   "align",  "offset", "type",
                                       "shape", "reusable", "memory", "frozen", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    int64_t shape[MAX_RANK];
    TRY(snug_json_members(json, object, "the tensor", KEYS, 2, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &spec.name));
    const char *what = snug_format(json->pool, "\"bytes\" of tensor '%.200s'", spec.name);
    NEED(what);
    TRY(snug_json_unsigned(json, at[BYTES], what, MAX_BYTES, &spec.bytes));
    TRY(read_kind(reader, at[KIND], &spec.storage));
    TRY(snug_json_unsigned(json, at[ALIGN], "\"align\"", MAX_ALIGNMENT, &spec.alignment));
    TRY(snug_json_unsigned(json, at[OFFSET], "\"offset\"", MAX_BYTES, &spec.pinned));
    TRY(snug_json_string(json, at[TYPE], "\"type\"", &spec.type));
    TRY(read_shape(json, at[SHAPE], shape, &spec.rank));
    const char *memory = "arena";
    TRY(snug_json_string(json, at[MEMORY], "\"memory\"", &memory));
    spec.memory =
        strcmp(memory, "arena") == 0 ? 0 : snug_names_find(&reader->graph->memory_names, memory);
    bool reusable = true;
    TRY(snug_json_bool(json, at[REUSABLE], "\"reusable\"", &reusable));
    spec.non_reusable = !reusable;
    TRY(snug_json_bool(json, at[FROZEN], "\"frozen\"", &spec.is_frozen));
    spec.shape = at[SHAPE] ? shape : NULL;
    if (reader->has_descriptions)
        TRY(read_elements(reader, object, &spec));
    PUSH(json->pool, reader->tensor_places, object);
    return json_locate(&reader->json, object,
                       snug_graph_add_tensor(reader->graph, &spec, NULL, json->err));
}

static snug_status read_memory(struct graph_reader *reader, json_value object)
{
    enum {
        NAME,
        SIZE,
        COUNTED,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"name", "size", "counted", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT];
    snug_memory_spec spec = SNUG_MEMORY_SPEC_INIT;
    TRY(snug_json_members(json, object, "the memory", KEYS, 2, at));
    TRY(snug_json_string(json, at[NAME], "\"name\"", &spec.name));
    TRY(snug_json_unsigned(json, at[SIZE], "\"size\"", MAX_BYTES, &spec.size));
    TRY(snug_json_bool(json, at[COUNTED], "\"counted\"", &spec.is_counted));
    return json_locate(&reader->json, object,
                       snug_graph_add_memory(reader->graph, &spec, NULL, json->err));
}

static snug_status append_unlisted(struct graph_reader *reader, id_vec *listed,
                                   const id_vec *marked)
{
    bool *is_listed;
    NEW(reader->json.pool, is_listed, reader->graph->tensors.count);
    for (size_t i = 0; i < listed->count; i++)
        if (listed->at[i] != SNUG_NONE)
            is_listed[listed->at[i]] = true;
    for (size_t i = 0; i < marked->count; i++)
        if (!is_listed[marked->at[i]])
            PUSH(reader->json.pool, *listed, marked->at[i]);
    return SNUG_OK;
}

static snug_status read_region(struct graph_reader *reader, json_value object, bool is_main)
{
    enum {
        OPS,
        INPUTS,
        OUTPUTS,
        NAME,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"ops", "inputs", "outputs", "name", NULL};
    const struct json *json = &reader->json;
    json_value at[KEY_COUNT], op;
    const char *name = NULL;
    uint32_t region = SNUG_MAIN_REGION;
    TRY(snug_json_members(json, object, is_main ? "the graph" : "the region", KEYS, 1, at));
    TRY(snug_read_operands(reader, at[INPUTS], "\"inputs\"", &reader->inputs));
    TRY(snug_read_operands(reader, at[OUTPUTS], "\"outputs\"", &reader->outputs));
    if (is_main) {
        TRY(append_unlisted(reader, &reader->inputs, &reader->marked_inputs));
        TRY(append_unlisted(reader, &reader->outputs, &reader->marked_outputs));
    } else {
        TRY(snug_json_string(json, at[NAME], "\"name\"", &name));
        TRY(json_locate(&reader->json, object,
                        snug_graph_add_region(reader->graph, name, &region, json->err)));
    }
    TRY(json_locate(&reader->json, object,
                    snug_graph_set_ends(reader->graph, region, reader->inputs.at,
                                        reader->inputs.count, reader->outputs.at,
                                        reader->outputs.count, json->err)));
    TRY(snug_json_list(json, at[OPS], "\"ops\"", &op));
    for (; op; op = snug_json_next(op))
        TRY(snug_read_op(reader, op, region));
    return SNUG_OK;
}

static snug_status finish(const struct graph_reader *reader, json_value root)
{
    snug_status status = snug_graph_finish(reader->graph, reader->json.err);
    struct blame blame = reader->graph->blame;
    return json_locate(&reader->json,
                       blame.op < reader->op_places.count ? reader->op_places.at[blame.op]
                       : blame.tensor < reader->tensor_places.count
                           ? reader->tensor_places.at[blame.tensor]
                           : root,
                       status);
}

static snug_status read_graph(struct pool *scratch, snug_model *model, const struct text *text,
                              snug_error *err)
{
    enum {
        TENSORS,
        REGIONS,
        MEMORIES,
        KEY_COUNT
    };
    static const char *const KEYS[] = {"tensors", "regions", "memories", NULL};
    struct graph_reader reader = {.json = {scratch, text, err}};
    json_value root, at[KEY_COUNT], item;
    uint64_t format;
    TRY(snug_json_open(&reader.json, &root));
    TRY(snug_json_format(&reader.json, root, GRAPH_FORMAT, &format));
    reader.has_descriptions = format >= 2;
    TRY(snug_json_members(&reader.json, root, "the graph", KEYS, 0, at));
    /* A sharding instance whose key "problem" is misspelt ends up here. Report that typo. */
    if (!at[TENSORS])
        TRY(snug_json_members(&reader.json, root, "the file", (const char *[]){"problem", NULL}, 0,
                              &item));
    if (!at[TENSORS])
        return BAD_JSON(&reader.json, root, "this is no graph file: it has no \"tensors\"%s",
                        at[MEMORIES]
                            ? ". To check a plan, name its model first; a target follows --target"
                            : "");
    TRY(snug_graph_create(&model->pool.allocator, &model->own_graph, err));
    model->graph = reader.graph = model->own_graph;
    TRY(snug_json_list(&reader.json, at[MEMORIES], "\"memories\"", &item));
    for (; item; item = snug_json_next(item))
        TRY(read_memory(&reader, item));
    TRY(snug_json_list(&reader.json, at[TENSORS], "\"tensors\"", &item));
    for (; item; item = snug_json_next(item))
        TRY(read_tensor(&reader, item));
    TRY(read_region(&reader, root, true));
    TRY(snug_json_list(&reader.json, at[REGIONS], "\"regions\"", &item));
    for (; item; item = snug_json_next(item))
        TRY(read_region(&reader, item, false));
    return finish(&reader, root);
}

static bool owns_text(const struct text *text)
{
    return *skip_json_space(text->begin) == '{';
}

const struct format snug_graph_format = {
    .kind = "graph",
    .extension = ".json",
    .owns_text = owns_text,
    .read_text = read_graph,
    .not_counted = "whatever the runtime needs beside the graph's tensors"};
