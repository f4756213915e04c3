/* Reads an IOPDDL instance. Its tables may come in any order, so their rows are kept until the file
 * ends. Each row is freed once it is added to the problem, so only one copy is in memory. */
#include <string.h>

#include "base/arith.h"
#include "formats/codec/text/spelling.h"
#include "formats/iopddl/iopddl.h"

/* The first five are the tables. */
enum part {
    INTERVALS,
    NODE_COSTS,
    USAGES,
    ENDS,
    EDGE_COSTS,
    LIMIT,
    NODES,
    EDGES,
    PROBLEM,
    ROOT
};

static const struct {
    enum part parent;
    const char *key, *name;
} PARTS[] = {{NODES, "intervals", "nodes.intervals"},
             {NODES, "costs", "nodes.costs"},
             {NODES, "usages", "nodes.usages"},
             {EDGES, "nodes", "edges.nodes"},
             {EDGES, "costs", "edges.costs"},
             {PROBLEM, "usage_limit", "usage_limit"},
             {PROBLEM, "nodes", "nodes"},
             {PROBLEM, "edges", "edges"},
             {ROOT, "problem", "problem"},
             {ROOT, NULL, "an instance"}};

struct row {
    struct place place;
    size_t count;
    int64_t at[];
};

struct instance_reader {
    struct pool *pool;
    snug_model *model;
    struct json_stream *stream;
    snug_error *err;
    struct place places[ROOT]; /* Line 0 for a part that has not come. */
    struct typo {
        struct place place;
        char key[MAX_KEY];
    } typos[ROOT]; /* For each part, an unknown key that looks like its own. */
    VEC(struct row *) tables[LIMIT];
    integer_vec numbers;
};

/* A failure to read or decompress the file has no line, and gets no table's name as a prefix. */
static bool is_in_text(snug_status status, const snug_error *err)
{
    return status == SNUG_BAD_INPUT && err->line;
}

static snug_status read_row(struct instance_reader *reader, enum part table)
{
    struct place place = place_in(reader->stream);
    size_t index = reader->tables[table].count;
    bool is_list = *reader->stream->at == '[';
    reader->numbers.count = 0;
    snug_status status =
        snug_stream_integers(reader->stream, table == INTERVALS, reader->pool, &reader->numbers);
    size_t count = reader->numbers.count;
    if (is_in_text(status, reader->err) && is_list)
        snug_error_prefix(reader->err, "%s[%zu][%zu]: ", PARTS[table].name, index, count);
    else if (is_in_text(status, reader->err))
        snug_error_prefix(reader->err, "%s[%zu]: ", PARTS[table].name, index);
    TRY(status);
    if (index == MAX_COUNT)
        return BAD_PLACE(place, reader->err, "%s has more than 2^26 entries", PARTS[table].name);
    struct row *row = snug_alloc(reader->pool, 1, sizeof *row + count * sizeof *row->at);
    NEED(row);
    row->place = place;
    row->count = count;
    if (count)
        memcpy(row->at, reader->numbers.at, count * sizeof *row->at);
    PUSH(reader->pool, reader->tables[table], row); /* NOLINT(bugprone-sizeof-expression) */
    return SNUG_OK;
}

static snug_status within(const struct instance_reader *reader, enum part part, snug_status status)
{
    if (part != ROOT && is_in_text(status, reader->err))
        snug_error_prefix(reader->err, "%s: ", PARTS[part].name);
    return status;
}

static snug_status read_table(struct instance_reader *reader, enum part table)
{
    bool more;
    TRY(within(reader, table, snug_stream_enter(reader->stream, '[', &more)));
    while (more) {
        TRY(read_row(reader, table));
        TRY(within(reader, table, snug_stream_next(reader->stream, ']', &more)));
    }
    return SNUG_OK;
}

static snug_status read_limit(struct instance_reader *reader)
{
    int64_t limit;
    if (*reader->stream->at == 'n')
        return snug_stream_skip(reader->stream);
    TRY(snug_stream_integer(reader->stream, false, &limit));
    reader->model->usage_limit = (uint64_t)limit;
    return SNUG_OK;
}

static snug_status read_object(struct instance_reader *reader, enum part object);

static void note_typo(struct instance_reader *reader, enum part object, const struct typo *typo)
{
    for (enum part part = 0; part < ROOT; part++)
        if (PARTS[part].parent == object &&
            snug_misspells(typo->key, strlen(typo->key), PARTS[part].key, part != LIMIT))
            reader->typos[part] = *typo;
}

static snug_status require_part(const struct instance_reader *reader, enum part part,
                                struct place place)
{
    const char *object = PARTS[PARTS[part].parent].name;
    const struct typo *typo = &reader->typos[part];
    if (reader->places[part].line)
        return SNUG_OK;
    if (typo->place.line)
        return BAD_PLACE(typo->place, reader->err, "%s has no \"%s\", but has \"%s\": %s", object,
                         PARTS[part].key, typo->key, advice_on_typo(part != LIMIT));
    return part == LIMIT
               ? SNUG_OK
               : BAD_PLACE(place, reader->err, "%s needs the key \"%s\"", object, PARTS[part].key);
}

static snug_status read_member(struct instance_reader *reader, enum part object)
{
    struct place place = place_in(reader->stream);
    struct typo read = {.place = place};
    enum part part = 0;
    TRY(within(reader, object, snug_stream_key(reader->stream, read.key)));
    while (part < ROOT && (PARTS[part].parent != object || strcmp(PARTS[part].key, read.key) != 0))
        part++;
    if (part == ROOT) {
        note_typo(reader, object, &read);
        return within(reader, object, snug_stream_skip(reader->stream));
    }
    if (reader->places[part].line)
        return BAD_PLACE(place, reader->err, "%s comes twice", PARTS[part].name);
    reader->places[part] = place;
    return part < LIMIT    ? read_table(reader, part)
           : part == LIMIT ? within(reader, part, read_limit(reader))
                           : read_object(reader, part);
}

static snug_status read_object(struct instance_reader *reader, enum part object)
{
    struct place place = place_in(reader->stream);
    bool more;
    TRY(within(reader, object, snug_stream_enter(reader->stream, '{', &more)));
    while (more) {
        TRY(read_member(reader, object));
        TRY(within(reader, object, snug_stream_next(reader->stream, '}', &more)));
    }
    for (enum part part = 0; part < ROOT; part++)
        if (PARTS[part].parent == object)
            TRY(require_part(reader, part, place));
    return SNUG_OK;
}

static snug_status require_same_length(const struct instance_reader *reader, enum part table,
                                       enum part other)
{
    size_t count = reader->tables[table].count, wanted = reader->tables[other].count;
    if (count == wanted)
        return SNUG_OK;
    return BAD_PLACE(reader->places[table], reader->err, "%s has length %zu, but %s has length %zu",
                     PARTS[table].name, count, PARTS[other].name, wanted);
}

static snug_status blame(const struct instance_reader *reader, enum part table, size_t index,
                         snug_status status)
{
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(reader->err, "%s[%zu]: ", PARTS[table].name, index);
    return placed(status, reader->tables[table].at[index]->place, reader->err);
}

#define BAD_ROW(reader, table, index, ...)                                                         \
    blame(reader, table, index, BAD_INPUT((reader)->err, __VA_ARGS__))

static snug_status add_node(const struct instance_reader *reader, size_t n)
{
    const struct row *interval = reader->tables[INTERVALS].at[n];
    const struct row *costs = reader->tables[NODE_COSTS].at[n];
    const struct row *usages = reader->tables[USAGES].at[n];
    if (interval->count != 2)
        return BAD_ROW(reader, INTERVALS, n, "an interval is 2 numbers, not %zu", interval->count);
    if (usages->count != costs->count)
        return BAD_ROW(reader, USAGES, n, "its length is %zu, but nodes.costs[%zu] has length %zu",
                       usages->count, n, costs->count);
    snug_node_spec node = {.struct_size = sizeof node,
                           .strategy_count = costs->count,
                           .costs = (const uint64_t *)costs->at,
                           .usages = (const uint64_t *)usages->at,
                           .lower = interval->at[0],
                           .upper = interval->at[1]};
    return blame(reader, NODE_COSTS, n,
                 snug_choices_add_node(reader->model->choices, &node, NULL, reader->err));
}

static snug_status add_edge(const struct instance_reader *reader, size_t e)
{
    const struct row *ends = reader->tables[ENDS].at[e], *costs = reader->tables[EDGE_COSTS].at[e];
    size_t node_count = reader->tables[NODE_COSTS].count;
    uint32_t nodes[MAX_RANK];
    if (!ends->count || ends->count > MAX_RANK)
        return BAD_ROW(reader, ENDS, e, "an edge needs 1 to %d nodes", MAX_RANK);
    for (size_t i = 0; i < ends->count; i++) {
        if ((uint64_t)ends->at[i] >= node_count)
            return BAD_ROW(reader, ENDS, e,
                           "node %" PRId64 " does not exist: there are %zu, numbered from 0",
                           ends->at[i], node_count);
        nodes[i] = (uint32_t)ends->at[i];
    }
    return blame(reader, EDGE_COSTS, e,
                 snug_choices_add_edge(reader->model->choices, nodes, ends->count,
                                       (const uint64_t *)costs->at, costs->count, reader->err));
}

/* Adds each node or edge, and frees its rows, which are in the tables `first` to `last`. */
static snug_status add_all(const struct instance_reader *reader, enum part first, enum part last,
                           snug_status (*add)(const struct instance_reader *, size_t))
{
    for (enum part table = first + 1; table <= last; table++)
        TRY(require_same_length(reader, table, first));
    for (size_t i = 0; i < reader->tables[first].count; i++) {
        TRY(add(reader, i));
        for (enum part table = first; table <= last; table++)
            snug_release(reader->pool, reader->tables[table].at[i]);
    }
    return SNUG_OK;
}

static snug_status read_instance(struct instance_reader *reader)
{
    reader->model->usage_limit = SNUG_UNSET;
    TRY(snug_stream_peek(reader->stream));
    TRY(read_object(reader, ROOT));
    TRY(snug_stream_finish(reader->stream));
    TRY(snug_choices_create(&reader->pool->allocator, &reader->model->choices, reader->err));
    TRY(add_all(reader, INTERVALS, USAGES, add_node));
    return add_all(reader, ENDS, EDGE_COSTS, add_edge);
}

snug_status snug_read_instance(struct pool *scratch, snug_model *model, struct json_stream *stream)
{
    struct instance_reader reader = {
        .pool = scratch, .model = model, .stream = stream, .err = stream->err};
    return snug_stream_locate(stream, model->name, read_instance(&reader));
}

bool snug_starts_instance(const char *begin, const char *end)
{
    snug_error ignored;
    struct json_stream stream = snug_json_stream(begin, end, &ignored);
    return snug_stream_finds_key(&stream, PARTS[PROBLEM].key);
}

/* The strstr is a quick test, which saves parsing a large graph file twice. */
static bool owns_text(const struct text *text)
{
    return strstr(text->begin, "\"problem\"") && snug_starts_instance(text->begin, text->end);
}

static snug_status read_text(struct pool *scratch, snug_model *model, const struct text *text,
                             snug_error *err)
{
    struct json_stream stream = snug_json_stream(text->begin, text->end, err);
    return snug_read_instance(scratch, model, &stream);
}

const struct format snug_iopddl_format = {
    .kind = "iopddl", .extension = ".iopddl", .owns_text = owns_text, .read_text = read_text};
