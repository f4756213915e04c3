/* Finds references to external data. It walks the file's raw messages, since the parser skips some
 * that may hold tensors. The field numbers are those of onnx.proto. */
#include "formats/onnx/external.h"

#include "formats/codec/protobuf/encode.h"
#include "formats/codec/text/number.h"
#include "formats/onnx/program.h"

enum message {
    MODEL_PROTO,
    TRAINING_PROTO,
    FUNCTION_PROTO,
    GRAPH_PROTO,
    NODE_PROTO,
    ATTRIBUTE_PROTO,
    SPARSE_PROTO,
    TENSOR_PROTO,
    OTHER_PROTO
};

enum {
    MAX_DEPTH = 100, /* Protocol Buffers' own limit. */
    EXTERNAL_DATA = 13,
    DATA_LOCATION = 14
};

static enum message message_in(enum message parent, uint64_t tag)
{
    static const struct {
        enum message parent;
        uint32_t number;
        enum message child;
    } FIELDS[] = {{MODEL_PROTO, 7, GRAPH_PROTO},         {MODEL_PROTO, 20, TRAINING_PROTO},
                  {MODEL_PROTO, 25, FUNCTION_PROTO},     {TRAINING_PROTO, 1, GRAPH_PROTO},
                  {TRAINING_PROTO, 2, GRAPH_PROTO},      {FUNCTION_PROTO, 7, NODE_PROTO},
                  {FUNCTION_PROTO, 11, ATTRIBUTE_PROTO}, {GRAPH_PROTO, 1, NODE_PROTO},
                  {GRAPH_PROTO, 5, TENSOR_PROTO},        {GRAPH_PROTO, 15, SPARSE_PROTO},
                  {NODE_PROTO, 5, ATTRIBUTE_PROTO},      {ATTRIBUTE_PROTO, 5, TENSOR_PROTO},
                  {ATTRIBUTE_PROTO, 10, TENSOR_PROTO},   {ATTRIBUTE_PROTO, 6, GRAPH_PROTO},
                  {ATTRIBUTE_PROTO, 11, GRAPH_PROTO},    {ATTRIBUTE_PROTO, 22, SPARSE_PROTO},
                  {ATTRIBUTE_PROTO, 23, SPARSE_PROTO},   {SPARSE_PROTO, 1, TENSOR_PROTO},
                  {SPARSE_PROTO, 2, TENSOR_PROTO}};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        if (FIELDS[i].parent == parent && PB_TAG(FIELDS[i].number, PB_BYTES) == tag)
            return FIELDS[i].child;
    return OTHER_PROTO;
}

struct external_walk {
    struct pool *pool;
    const snug_model *model;
    struct pb_file wire;
    const uint8_t *first_resident;
    reference_fn visit;
    void *context;
    struct splices *splices;
    int64_t growth; /* Of the file, by the splices so far. */
    snug_error *err;
};

static snug_status encode(struct pool *pool, struct data_reference reference, struct bytes *bytes)
{
    const char *entries[][2] = {{"location", reference.location},
                                {"offset", reference.offset},
                                {"length", reference.length}};
    struct pb_message all = {.pool = pool}, entry = {.pool = pool};
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        snug_pb_put_text(&entry, 1, entries[i][0]);
        snug_pb_put_text(&entry, 2, entries[i][1]);
        snug_pb_put_message(&all, EXTERNAL_DATA, &entry);
    }
    *bytes = (struct bytes){all.bytes.at, all.bytes.count};
    return all.failed ? SNUG_NO_MEMORY : SNUG_OK;
}

static snug_status read_entry(struct external_walk *walk, struct pb_span bytes,
                              struct data_reference *reference)
{
    const char *texts[] = {"", ""}; /* The key and the value. */
    for (struct pb_field field; snug_pb_field(&walk->wire, &bytes, &field);)
        if (field.tag == PB_TAG(1, PB_BYTES) || field.tag == PB_TAG(2, PB_BYTES))
            NEED(texts[field.tag == PB_TAG(2, PB_BYTES)] =
                     snug_copy_text(walk->pool, (const char *)field.bytes.at, (size_t)field.value));
    if (strcmp(texts[0], "location") == 0)
        reference->location = texts[1];
    else if (strcmp(texts[0], "offset") == 0)
        reference->offset = texts[1];
    else if (strcmp(texts[0], "length") == 0)
        reference->length = texts[1];
    return SNUG_OK;
}

/* The new entries replace the first old one. The others are deleted, since they may include a
 * checksum of the old file. */
static snug_status replace_entries(struct external_walk *walk, struct pb_span tensor,
                                   struct bytes with)
{
    for (struct pb_field field; snug_pb_field(&walk->wire, &tensor, &field);) {
        if (field.tag != PB_TAG(EXTERNAL_DATA, PB_BYTES))
            continue;
        PUSH(walk->pool, walk->splices->list, (struct splice){field.start, field.bytes.end, with});
        walk->growth += (int64_t)with.size - (field.bytes.end - field.start);
        with.size = 0;
    }
    return SNUG_OK;
}

static snug_status visit_tensor(struct external_walk *walk, struct pb_span tensor)
{
    struct data_reference reference = {0};
    struct pb_span rest = tensor;
    struct bytes entries;
    bool is_external = false;
    snug_onnx_release_pages(walk->model, tensor.at, &walk->first_resident);
    for (struct pb_field field; snug_pb_field(&walk->wire, &rest, &field);) {
        if (field.tag == PB_TAG(EXTERNAL_DATA, PB_BYTES))
            TRY(read_entry(walk, field.bytes, &reference));
        else if (field.tag == PB_TAG(DATA_LOCATION, PB_VARINT))
            is_external = field.value == 1;
    }
    const char *before = reference.location;
    if (is_external && before)
        TRY(walk->visit(walk->context, &reference));
    if (reference.location == before)
        return SNUG_OK;
    TRY(encode(walk->pool, reference, &entries));
    return replace_entries(walk, tensor, entries);
}

/* Rewrites the length of a field whose content has grown, in the splice that was reserved for it.
 */
static snug_status resize(struct external_walk *walk, struct pb_field field, int64_t growth,
                          size_t slot)
{
    struct pb_message head = {.pool = walk->pool};
    snug_pb_put_head(&head, (uint32_t)(field.tag >> 3), field.value + (uint64_t)growth);
    if (head.failed)
        return SNUG_NO_MEMORY;
    walk->splices->list.at[slot] =
        (struct splice){field.start, field.bytes.at, {head.bytes.at, head.bytes.count}};
    walk->growth += (int64_t)head.bytes.count - (field.bytes.at - field.start);
    return SNUG_OK;
}

static snug_status visit_message(struct external_walk *walk, enum message message,
                                 struct pb_span bytes, unsigned depth)
{
    if (message == TENSOR_PROTO)
        return visit_tensor(walk, bytes);
    if (depth > MAX_DEPTH)
        return BAD_INPUT(walk->err, "byte %td: messages are nested more than %d deep",
                         bytes.at - walk->wire.all.at, MAX_DEPTH);
    for (struct pb_field field; snug_pb_field(&walk->wire, &bytes, &field);) {
        enum message child = message_in(message, field.tag);
        if (child == OTHER_PROTO)
            continue;
        size_t slot = walk->splices->list.count;
        int64_t growth = walk->growth;
        PUSH(walk->pool, walk->splices->list, (struct splice){0});
        TRY(visit_message(walk, child, field.bytes, depth + 1));
        if (walk->splices->list.count == slot + 1)
            walk->splices->list.count = slot;
        else
            TRY(resize(walk, field, walk->growth - growth, slot));
    }
    return SNUG_OK;
}

snug_status snug_onnx_visit_references(struct pool *pool, const snug_model *model,
                                       reference_fn visit, void *context, struct splices *splices,
                                       snug_error *err)
{
    struct pb_span all = ((const struct onnx *)model->details)->file.wire.all;
    struct external_walk walk = {pool,    model, {.all = all}, all.at, visit, context,
                                 splices, 0,     err};
    TRY(visit_message(&walk, MODEL_PROTO, all, 0));
    return snug_pb_status(&walk.wire, err);
}

static snug_status note_reference(void *noted, struct data_reference *reference)
{
    *(struct data_reference *)noted = *reference;
    return SNUG_OK;
}

/* If `text` is NULL, `*count` keeps its value. */
static bool read_count(const char *text, size_t most, size_t *count)
{
    struct decimal decimal;
    int64_t number = (int64_t)*count;
    if (text && (!snug_read_decimal(text, text + strlen(text), &decimal) ||
                 snug_decimal_to_integer(&decimal, &number)))
        return false;
    *count = (size_t)number;
    return number >= 0 && (uint64_t)number <= most;
}

snug_status snug_onnx_external_bytes(struct pool *pool, const snug_model *model,
                                     struct pb_span tensor, struct bytes *bytes, snug_error *err)
{
    struct pb_span all = ((const struct onnx *)model->details)->file.wire.all;
    struct data_reference reference = {0};
    struct external_walk walk = {pool,           model,      {.all = all}, all.end,
                                 note_reference, &reference, .err = err};
    size_t offset = 0;
    if (tensor.at)
        TRY(visit_tensor(&walk, tensor));
    if (!reference.location)
        return SNUG_OK;
    TRY(model->read_data_file(model, reference.location, bytes, err));
    bool has_start = read_count(reference.offset, bytes->size, &offset);
    if (has_start)
        bytes->at += offset, bytes->size -= offset;
    return has_start && read_count(reference.length, bytes->size, &bytes->size)
               ? SNUG_OK
               : BAD_INPUT(err, "a tensor lies outside its external data '%.200s'",
                           reference.location);
}
