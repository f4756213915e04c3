/* An ONNX file, parsed. Weights are not copied out of the file's bytes. */
#ifndef SNUG_FORMATS_ONNX_FILE_H
#define SNUG_FORMATS_ONNX_FILE_H

#include "base/names.h"
#include "formats/codec/protobuf/protobuf.h"
#include "formats/model.h"
#include "formats/onnx/facts.h"

typedef VEC(const char *) name_vec;

struct declared_dim {
    int64_t value;    /* Negative if the file does not fix it. */
    const char *name; /* Or NULL. */
};

/* A ValueInfoProto: the type and shape that the file declares for a tensor. */
struct declared {
    const char *name;
    enum form form;
    /* For a sequence, the type and shape are those of its items. The type may be undefined. */
    enum onnx_type type;
    bool has_shape;
    VEC(struct declared_dim) dims;
};

typedef VEC(struct declared) declared_vec;

struct initializer {
    const char *name;
    struct fact fact;
    struct pb_span raw;     /* Its elements, if the file has them as plain bytes. */
    struct pb_span message; /* Empty if it is sparse. */
};

struct attribute {
    const char *name;
    const char *reference; /* In a function: the caller's attribute that it stands for. */
    const char *text;      /* For a list of strings, the first few, concatenated. */
    int64_t integer;
    double real;
    VEC(union number) integers, reals;
    size_t text_count;
    struct initializer *tensor;
    struct listing *graph;
};

typedef VEC(struct attribute) attribute_vec;

struct onnx_node {
    const char *name, *type, *overload;
    const char *domain; /* "" is the standard one. */
    name_vec inputs, outputs;
    attribute_vec attributes;
    name_vec needs;        /* Its inputs, then the outer names that its subgraphs read. */
    struct pb_span record; /* Its bytes in the file, with the tag and length. */
};

/* A GraphProto or a FunctionProto. */
struct listing {
    const char *name;
    uint32_t number;
    VEC(struct onnx_node) nodes;
    VEC(struct initializer) initializers;
    declared_vec inputs, outputs, value_info;
    struct pb_span bytes;
    /* Set for a function and for the main graph. */
    const char *domain, *overload;
    int64_t opset; /* The version of the standard domain, or 0 if none is named. */
    attribute_vec defaults;
    /* Filled in by snug_onnx_link. */
    struct names producers; /* Maps a name to the node that produces it. */
    /* Maps a name to an index that counts through `value_info`, and then `outputs`. */
    struct names declarations;
    name_vec free_names; /* Names that it reads but does not define. */
    uint32_t *order;     /* The nodes, sorted topologically. */
};

enum {
    ONNX_RESIDENT_BYTES = 8 << 20 /* About the most of a mapped file that is kept in memory. */
};

struct onnx_file {
    const snug_model *model;
    const uint8_t *first_resident;
    struct pool *pool;
    struct pb_file wire;
    struct listing *main;
    VEC(struct listing *) listings;  /* Each comes after those nested in it. */
    VEC(struct listing *) top_level; /* The main graph and the functions, in file order. */
    size_t node_count;
    uint64_t ir_version, weight_bytes;
    snug_error *err;
};

snug_status snug_onnx_parse(struct onnx_file *file);

/* tensors.c */
snug_status snug_onnx_text(struct onnx_file *file, struct pb_span bytes, const char **text);
/* Once reading has come ONNX_RESIDENT_BYTES past `*first_resident`, lets the system drop the mapped
 * pages that were read. */
void snug_onnx_release_pages(const snug_model *model, const uint8_t *at,
                             const uint8_t **first_resident);
/* Decodes an element of the fact's type. */
union number snug_onnx_number_of(const struct fact *fact, uint64_t bits);
/* The field that lists elements of that type, if they are not plain bytes. */
uint32_t snug_onnx_list_field(enum onnx_type type, enum pb_wire *wire);
snug_status snug_onnx_parse_tensor(struct onnx_file *file, struct pb_span bytes,
                                   struct initializer *tensor);
snug_status snug_onnx_parse_sparse(struct onnx_file *file, struct pb_span bytes,
                                   struct initializer *tensor);
snug_status snug_onnx_parse_declared(struct onnx_file *file, struct pb_span bytes,
                                     struct declared *declared);
/* Whether it is a tensor whose shape the file does not fix. */
bool snug_onnx_is_open(const struct declared *declared);

/* link.c. Finds each node's dependencies, and an order. Nested listings must be linked first. */
snug_status snug_onnx_link(struct onnx_file *file, struct listing *listing);

/* Sorts the nodes topologically. Ties go to the lower key, and then to the lower number. */
snug_status snug_onnx_sort(struct pool *pool, const struct listing *listing, const uint64_t *keys,
                           uint32_t *order, snug_error *err);

/* Its own name, or else its first output's. */
static inline const char *label_of(const struct onnx_node *node)
{
    return *node->name || !node->outputs.count ? node->name : node->outputs.at[0];
}

#endif
