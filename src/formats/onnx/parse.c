/* Parses the model, its graphs, functions and nodes. The numbers are those of onnx.proto. */
#include "formats/onnx/file.h"

enum {
    MAX_NESTING = 20,
    MAX_JOINED_TEXTS = 8,
    MAX_TEXT_BYTES = 1024 /* No rule needs more of a string attribute. */
};

static snug_status parse_listing(struct onnx_file *file, struct pb_span bytes, bool is_function,
                                 unsigned depth, struct listing **made);

static snug_status take_numbers(struct onnx_file *file, struct pb_field field,
                                struct attribute *attribute)
{
    uint64_t bits;
    while (is_repeated(&field, 7, PB_FIXED32) &&
           snug_pb_number(&file->wire, &field.bytes, PB_FIXED32, &bits))
        PUSH(file->pool, attribute->reals, (union number){.real = snug_pb_real(bits, PB_FIXED32)});
    while (is_repeated(&field, 8, PB_VARINT) &&
           snug_pb_number(&file->wire, &field.bytes, PB_VARINT, &bits))
        PUSH(file->pool, attribute->integers, (union number){.integer = (int64_t)bits});
    return SNUG_OK;
}

static snug_status take_attribute_field(struct onnx_file *file, struct pb_field field,
                                        unsigned depth, struct attribute *attribute)
{
    switch (field.tag) {
    case PB_TAG(1, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &attribute->name);
    case PB_TAG(21, PB_BYTES):
        return field.value ? snug_onnx_text(file, field.bytes, &attribute->reference) : SNUG_OK;
    case PB_TAG(2, PB_FIXED32):
        attribute->real = snug_pb_real(field.value, PB_FIXED32);
        return SNUG_OK;
    case PB_TAG(3, PB_VARINT):
        attribute->integer = (int64_t)field.value;
        return SNUG_OK;
    case PB_TAG(4, PB_BYTES):
        NEED(attribute->text = snug_copy_text(file->pool, (const char *)field.bytes.at,
                                              (size_t)MIN(field.value, MAX_TEXT_BYTES)));
        return SNUG_OK;
    case PB_TAG(9, PB_BYTES):
        if (attribute->text_count++ < MAX_JOINED_TEXTS)
            NEED(attribute->text =
                     snug_format(file->pool, "%s%.*s", attribute->text, (int)MIN(field.value, 40),
                                 (const char *)field.bytes.at));
        return SNUG_OK;
    case PB_TAG(5, PB_BYTES):
        NEW(file->pool, attribute->tensor, 1);
        return snug_onnx_parse_tensor(file, field.bytes, attribute->tensor);
    case PB_TAG(22, PB_BYTES):
        NEW(file->pool, attribute->tensor, 1);
        return snug_onnx_parse_sparse(file, field.bytes, attribute->tensor);
    case PB_TAG(6, PB_BYTES):
        return parse_listing(file, field.bytes, false, depth + 1, &attribute->graph);
    default:
        return take_numbers(file, field, attribute);
    }
}

static snug_status add_attribute(struct onnx_file *file, struct pb_span bytes, unsigned depth,
                                 attribute_vec *attributes)
{
    struct attribute attribute = {.name = "", .text = ""};
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);)
        TRY(take_attribute_field(file, field, depth, &attribute));
    PUSH(file->pool, *attributes, attribute);
    return SNUG_OK;
}

static snug_status add_name(struct onnx_file *file, struct pb_span bytes, name_vec *names)
{
    const char *name;
    TRY(snug_onnx_text(file, bytes, &name));
    PUSH(file->pool, *names, name);
    return SNUG_OK;
}

static snug_status take_domain(struct onnx_file *file, struct pb_span bytes, const char **domain)
{
    TRY(snug_onnx_text(file, bytes, domain));
    *domain = strcmp(*domain, "ai.onnx") == 0 ? "" : *domain;
    return SNUG_OK;
}

static snug_status take_node_field(struct onnx_file *file, struct pb_field field, unsigned depth,
                                   struct onnx_node *node)
{
    switch (field.tag) {
    case PB_TAG(1, PB_BYTES):
        return add_name(file, field.bytes, &node->inputs);
    case PB_TAG(2, PB_BYTES):
        return add_name(file, field.bytes, &node->outputs);
    case PB_TAG(3, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &node->name);
    case PB_TAG(4, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &node->type);
    case PB_TAG(5, PB_BYTES):
        return add_attribute(file, field.bytes, depth, &node->attributes);
    case PB_TAG(7, PB_BYTES):
        return take_domain(file, field.bytes, &node->domain);
    case PB_TAG(8, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &node->overload);
    default:
        return SNUG_OK;
    }
}

static snug_status add_node(struct onnx_file *file, struct pb_field record, unsigned depth,
                            struct listing *listing)
{
    struct onnx_node node = {.name = "",
                             .type = "",
                             .overload = "",
                             .domain = "",
                             .record = {record.start, record.bytes.end}};
    if (++file->node_count > MAX_COUNT / 16)
        return BAD_INPUT(file->err, "the model has more than 2^22 nodes");
    for (struct pb_field field; snug_pb_field(&file->wire, &record.bytes, &field);)
        TRY(take_node_field(file, field, depth, &node));
    PUSH(file->pool, listing->nodes, node);
    return SNUG_OK;
}

static snug_status add_declared(struct onnx_file *file, struct pb_span bytes, bool is_name_only,
                                declared_vec *list)
{
    struct declared declared = {0};
    TRY(is_name_only ? snug_onnx_text(file, bytes, &declared.name)
                     : snug_onnx_parse_declared(file, bytes, &declared));
    PUSH(file->pool, *list, declared);
    return SNUG_OK;
}

static snug_status take_opset(struct onnx_file *file, struct pb_span bytes, int64_t *opset)
{
    const char *domain = "";
    int64_t version = 0;
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);) {
        if (field.tag == PB_TAG(1, PB_BYTES))
            TRY(take_domain(file, field.bytes, &domain));
        else if (field.tag == PB_TAG(2, PB_VARINT))
            version = clamped((int64_t)field.value);
    }
    *opset = *domain ? *opset : MAX(*opset, version);
    return SNUG_OK;
}

static snug_status take_graph_field(struct onnx_file *file, struct pb_field field, unsigned depth,
                                    struct listing *graph)
{
    struct initializer tensor;
    switch (field.tag) {
    case PB_TAG(1, PB_BYTES):
        return add_node(file, field, depth, graph);
    case PB_TAG(2, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &graph->name);
    case PB_TAG(5, PB_BYTES):
    case PB_TAG(15, PB_BYTES):
        TRY((field.tag == PB_TAG(5, PB_BYTES) ? snug_onnx_parse_tensor : snug_onnx_parse_sparse)(
            file, field.bytes, &tensor));
        PUSH(file->pool, graph->initializers, tensor);
        return SNUG_OK;
    case PB_TAG(11, PB_BYTES):
        return add_declared(file, field.bytes, false, &graph->inputs);
    case PB_TAG(12, PB_BYTES):
        return add_declared(file, field.bytes, false, &graph->outputs);
    case PB_TAG(13, PB_BYTES):
        return add_declared(file, field.bytes, false, &graph->value_info);
    default:
        return SNUG_OK;
    }
}

static snug_status take_function_field(struct onnx_file *file, struct pb_field field,
                                       struct listing *function)
{
    switch (field.tag) {
    case PB_TAG(1, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &function->name);
    case PB_TAG(4, PB_BYTES):
        return add_declared(file, field.bytes, true, &function->inputs);
    case PB_TAG(5, PB_BYTES):
        return add_declared(file, field.bytes, true, &function->outputs);
    case PB_TAG(7, PB_BYTES):
        return add_node(file, field, 0, function);
    case PB_TAG(9, PB_BYTES):
        return take_opset(file, field.bytes, &function->opset);
    case PB_TAG(10, PB_BYTES):
        return take_domain(file, field.bytes, &function->domain);
    case PB_TAG(11, PB_BYTES):
        return add_attribute(file, field.bytes, 0, &function->defaults);
    case PB_TAG(12, PB_BYTES):
        return add_declared(file, field.bytes, false, &function->value_info);
    case PB_TAG(13, PB_BYTES):
        return snug_onnx_text(file, field.bytes, &function->overload);
    default:
        return SNUG_OK;
    }
}

static snug_status parse_listing(struct onnx_file *file, struct pb_span bytes, bool is_function,
                                 unsigned depth, struct listing **made)
{
    struct listing *listing;
    if (depth > MAX_NESTING || *made)
        return BAD_INPUT(file->err, "byte %td: %s", bytes.at - file->wire.all.at,
                         *made ? "a graph is given twice" : "graphs are nested more than 20 deep");
    NEW(file->pool, listing, 1);
    *listing = (struct listing){.name = "", .domain = "", .overload = "", .bytes = bytes};
    for (struct pb_field field; snug_pb_field(&file->wire, &bytes, &field);)
        TRY(is_function ? take_function_field(file, field, listing)
                        : take_graph_field(file, field, depth, listing));
    TRY(snug_pb_status(&file->wire, file->err));
    listing->number = (uint32_t)file->listings.count;
    PUSH(file->pool, file->listings, listing);
    *made = listing;
    return snug_onnx_link(file, listing);
}

snug_status snug_onnx_parse(struct onnx_file *file)
{
    struct pb_span rest = file->wire.all;
    int64_t opset = 0;
    bool has_opsets = false;
    for (struct pb_field field; snug_pb_field(&file->wire, &rest, &field);) {
        bool is_function = field.tag == PB_TAG(25, PB_BYTES);
        struct listing *function = NULL;
        if (field.tag == PB_TAG(1, PB_VARINT)) {
            file->ir_version = field.value;
        } else if (field.tag == PB_TAG(8, PB_BYTES)) {
            TRY(take_opset(file, field.bytes, &opset));
            has_opsets = true;
        } else if (is_function || field.tag == PB_TAG(7, PB_BYTES)) {
            TRY(parse_listing(file, field.bytes, is_function, 0,
                              is_function ? &function : &file->main));
            PUSH(file->pool, file->top_level, is_function ? function : file->main);
        }
    }
    TRY(snug_pb_status(&file->wire, file->err));
    if (!file->main || !has_opsets)
        return BAD_INPUT(file->err, "the file is truncated, or no ONNX model: it has no %s",
                         file->main ? "opset" : "graph");
    file->main->opset = opset;
    return SNUG_OK;
}
