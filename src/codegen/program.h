/* A model as calls of our own kernels, before it is planned. */
#ifndef SNUG_CODEGEN_PROGRAM_H
#define SNUG_CODEGEN_PROGRAM_H

#include "base/arith.h"
#include "codegen/kernels/rows.h"
#include "ir/graph/graph.h"
#include "ops/operation.h"

enum {
    MAX_VALUE_RANK = 8,
    MAX_KERNEL_OPERANDS = 6,
    MAX_VALUE_BYTES = 1 << 30 /* So kernels can count in 32 bits. */
};

enum element {
    ELEMENT_ABSENT,
    ELEMENT_BOOL,
    ELEMENT_INT8,
    ELEMENT_UINT8,
    ELEMENT_INT16,
    ELEMENT_INT32,
    ELEMENT_UINT32,
    ELEMENT_INT64,
    ELEMENT_FLOAT16,
    ELEMENT_FLOAT32,
    ELEMENT_INT4, /* Two to a byte, the first in the low half. */
    ELEMENT_OTHER
};

/* A tensor as kernels see it. */
struct value {
    uint32_t id;
    enum element type;
    int32_t rank, shape[MAX_VALUE_RANK];
    int32_t elements, width, bytes;
    float scale; /* The first; 0 if it is not quantised. */
    int32_t zero_point;
    snug_quantisation quantisation;
    const void *data; /* Of a constant, aligned for its type; else NULL. */
    const char *flaw; /* Why no kernel can take it, or NULL. */
    /* If it lasts between runs. */
    bool is_state;
    uint8_t reset_byte;
    uint64_t state_offset;
};

struct kernel {
    const char *name;
    void (*run)(const void *parameters, const struct rows *operands, int32_t first, int32_t end);
    size_t operand_count;
};

/* Constants in flash. */
struct array {
    const char *name;
    enum element type;
    const void *data;
    size_t count;
};

struct parameter {
    const char *name;
    enum element type;
    const void *at;
    size_t count;   /* 0 for one number. */
    uint32_t array; /* For a pointer; else SNUG_NONE. */
};

struct argument {
    const struct value *value;
    int32_t first_byte, row_bytes;
};

struct kernel_call {
    const struct kernel *kernel;
    const void *parameters;
    size_t parameter_bytes;
    VEC(struct parameter) fields;
    struct argument arguments[MAX_KERNEL_OPERANDS];
    size_t argument_count;
    int32_t rows;
    const struct value
        *viewed[2]; /* It is left out if the second lies `view_bytes` into the first. */
    int64_t view_bytes;
};

/* One operator. */
struct lowered {
    VEC(struct kernel_call) calls;
    VEC(snug_sharing) sharing;
    uint64_t *trails; /* For each input, or SNUG_UNSET. */
    id_vec scratch;
    const struct value *once; /* Of a call that runs only the first time: its flag in the state. */
    bool is_custom, has_effects;
    double products; /* Multiply-accumulates. */
};

struct program {
    struct pool *pool;
    const snug_graph *source;
    const struct operation *operations;
    VEC(struct value *) values; /* The source's tensors, and then scratch and variables. */
    struct lowered *ops;
    VEC(struct array) arrays;
    struct names array_keys;
    VEC(struct value *) variables; /* By their numbers; NULL until one is used. */
    uint64_t state_bytes;
};

/* Makes the graph to plan: the source, with what our kernels share and their scratch. It is for the
 * caller to destroy, even after a failure. The first three fields must be filled in. */
snug_status snug_lower_program(struct program *program, snug_graph **graph, snug_error *err);

/* Steps of that. */
snug_status snug_describe_values(struct program *program);
/* Adds a value of bytes that the source lacks. */
snug_status snug_add_value(struct program *program, int32_t bytes, struct value **value);
void snug_place_in_state(struct program *program, struct value *value);

/* `name` is a wish, which an equal array that is there already overrides. */
snug_status snug_store_array(struct program *program, struct array array, uint32_t *index);
/* For a constant, the array that holds it. */
snug_status snug_array_of(struct program *program, const struct value *value, uint32_t *index);

size_t snug_element_width(enum element type);

#endif
