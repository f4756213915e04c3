/* A model as calls of our own kernels, before it is planned. On its way to C a tensor is:
 *
 *     a tensor of the file    formats/
 *     a net_value             import/, network/    laid out and fused; a .tflite skips this
 *     a tensor of `graph`     prepare.c            pads and reshapes are folded away
 *     a value                 values.c, lower/     an operand of kernel calls
 *     a buffer of the plan    units.c, rows/       whole, or a ring of rows
 *     an address              script.c, write/
 */
#ifndef SNUG_CODEGEN_PROGRAM_H
#define SNUG_CODEGEN_PROGRAM_H

#include "base/arith.h"
#include "codegen/kernels/stored_weights.h"
#include "ir/graph/graph.h"
#include "ops/operation.h"
#include "snugfit/compile.h"

enum {
    MAX_VALUE_RANK = 8,
    MAX_KERNEL_OPERANDS = 6,
    MAX_PARAMETER_BYTES = 384,
    MAX_VALUE_BYTES = 1 << 30 /* So kernels can count in 32 bits. */
};

enum element {
    ELEMENT_ABSENT,
    ELEMENT_BOOL,
    ELEMENT_INT8,
    ELEMENT_UINT8,
    ELEMENT_INT16,
    ELEMENT_UINT16,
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
    const void *data;  /* Of a constant, aligned for its type; else NULL. */
    const char *flaw;  /* Why no kernel can take it, or NULL. */
    bool is_transient; /* Scratch that no call needs from an earlier one. */
    bool is_movable;   /* A constant that a plan for a target may copy. */
    uint32_t array;    /* The array that an added constant stands for; else SNUG_NONE. */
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
    /* Stands for that array, if a plan may copy it to a faster memory. */
    const struct value *movable;
};

/* The rows [first, end) of an operand. */
struct row_span {
    int32_t first, end;
};

struct argument {
    const struct value *value;
    int32_t row_bytes;
    /* For each of the call's rows: those of the operand that it touches, and the first that it or
     * any later row does. NULL if each may touch all of the operand. */
    const struct row_span *spans;
    const int32_t *oldest;
    int32_t row_step; /* Within a span. If it is over 1, the operand's rows must lie in a run. */
};

/* How often a call does something whose instructions costs.c knows by that name. */
struct work_count {
    const char *name;
    double amount;
    bool is_per_call; /* It is done again in each call after the first. */
};

struct kernel_call {
    const struct kernel *kernel;
    const void *parameters;
    VEC(struct parameter) fields;
    VEC(struct work_count) counts;
    struct argument arguments[MAX_KERNEL_OPERANDS];
    size_t argument_count;
    int32_t rows;
    /* A copy is left out if the plan puts the second of these `view_bytes` into the first. */
    const struct value *viewed[2];
    int64_t view_bytes;
};

/* One operator. */
struct lowered {
    VEC(struct kernel_call) calls;
    VEC(snug_sharing) sharing;
    uint64_t *trails;         /* The output's safe distance from each input, or SNUG_UNSET. */
    id_vec scratch, movable;  /* The latter are the constants that a plan may copy. */
    const struct value *once; /* Of a call that runs only the first time: its flag in the state. */
    bool is_custom, is_feed, has_effects;
    bool has_own_state;        /* Its only effects are on state that no other operator touches. */
    double work, work_of_call; /* Instructions in one call, and what each further call adds. */
    double whole_work;         /* Outside a loop. */
    /* Another way to run it, which also does the work of the operator that makes input 0. */
    const struct lowered *with_maker;
};

struct row_loop;

/* An operator of the graph that is planned: one of the graph's, or a loop that runs several. */
struct unit {
    uint32_t op; /* For a loop, its last. */
    const struct row_loop *loop;
};

/* Floats in the state that a reset fills in. */
struct stored_weight {
    struct stored_floats floats;
    uint32_t tensor;
    bool is_trained;
    int32_t rank, shape[MAX_VALUE_RANK]; /* In the model. */
};

/* What an importer gives: a graph, and for each operator the operation that a kernel must do. */
struct imported {
    const snug_graph *graph;
    snug_graph *own_graph;
    struct operation *operations; /* With room for one more. */
    bool is_imported;             /* It comes from a network, so TFLite's quirks do not apply. */
    VEC(struct stored_weight) weights;
    size_t listed_count; /* The user may read and write so many of those, from the first. */
    /* Of a training step: the parts of its batch, its first learning rate, and the tensor that
     * holds its progress. */
    int32_t parts;
    double rate;
    uint32_t progress;
};

struct program {
    struct pool *pool;
    const snug_graph *graph; /* The imported one, after snug_prepare_graph. */
    struct imported *imported;
    const char *cpu;            /* Whose instructions are counted. */
    VEC(struct value *) values; /* The graph's tensors, and then scratch and variables. */
    struct lowered *ops;
    VEC(struct array) arrays;
    struct names array_keys;
    VEC(struct value *) variables; /* By their numbers; NULL until one is used. */
    uint64_t state_bytes;
    const struct value *reader; /* If input 0 is fed by rows: it stands for the user's function. */
    const struct value *fed;    /* That input. */
    const struct unit *units;
    bool has_banks; /* It is for a target. */
};

/* The graph to lower, for the caller to destroy even after a failure. `operations` changes with it,
 * and has room for one more. */
snug_status snug_prepare_graph(struct pool *pool, const snug_graph *source,
                               struct operation *operations, const snug_compiling *how,
                               snug_graph **graph, snug_error *err);

/* The operator that alone reads a float tensor, and makes it int8; or SNUG_NONE. */
uint32_t snug_quantiser_of(const snug_graph *graph, const struct operation *operations,
                           uint32_t tensor);

/* The first four fields must be filled in. */
snug_status snug_lower_program(struct program *program, snug_error *err);

/* Makes the graph to plan: the units, with what they may share and their scratch. `main` has those
 * of the main region, in order, and is empty for the graph's operators as they are. The graph is
 * for the caller to destroy, even after a failure. */
typedef VEC(struct unit) unit_vec;
snug_status snug_graph_of_units(struct program *program, unit_vec main, snug_graph **graph,
                                snug_error *err);

snug_status snug_describe_values(struct program *program);
/* Adds a value of bytes that the graph lacks. */
snug_status snug_add_value(struct program *program, int32_t bytes, struct value **value);
void snug_place_in_state(struct program *program, struct value *value);

/* If an equal array is there already, that one is used, with its own name. */
snug_status snug_store_array(struct program *program, struct array array, uint32_t *index);
/* For a constant, the array that holds it. */
snug_status snug_array_of(struct program *program, const struct value *value, uint32_t *index);

static inline int32_t row_count_of(const struct argument *argument)
{
    int32_t bytes = argument->value->bytes;
    return argument->row_bytes > 0 ? MAX((bytes + argument->row_bytes - 1) / argument->row_bytes, 1)
                                   : 1;
}

size_t snug_element_width(enum element type);
const char *snug_element_name(enum element type);
/* ELEMENT_OTHER for any other name, and for NULL. */
enum element snug_element_named(const char *name);

/* Leaves to a plan for a target only the constants that kernels read and that are worth a copy:
 * with `are_slow`, those of some size; else none. */
snug_status snug_offer_constants(struct program *program, bool are_slow);

/* Fills in the work of an operator whose calls are complete. */
void snug_estimate_calls(const struct program *program, struct lowered *lowered);
double snug_instructions_of(const struct program *program, const char *name);

#endif
