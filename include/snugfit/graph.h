/* A program as tensors and operators. Build one, finish it, then plan it (plan.h).
 *
 *     snug_graph *graph;
 *     snug_graph_create(NULL, &graph, &err);
 *     snug_tensor_spec tensor = SNUG_TENSOR_SPEC_INIT;
 *     tensor.name = "x", tensor.bytes = 96;
 *     snug_graph_add_tensor(graph, &tensor, &x, &err);          // and likewise y
 *     snug_op_spec op = SNUG_OP_SPEC_INIT;
 *     op.inputs = &x, op.input_count = 1, op.outputs = &y, op.output_count = 1;
 *     snug_graph_add_op(graph, &op, NULL, &err);
 *     snug_graph_set_ends(graph, SNUG_MAIN_REGION, &x, 1, &y, 1, &err);
 *     snug_graph_finish(graph, &err);
 *
 * Tensors, operators and regions are numbered from 0 in the order added. Everything passed in is
 * copied. In a type or a source, bytes that are not UTF-8 become '?'. A call that fails leaves the
 * graph as it was. */
#ifndef SNUGFIT_GRAPH_H
#define SNUGFIT_GRAPH_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_graph snug_graph;

/* The region that a run starts in. Every graph has it. */
#define SNUG_MAIN_REGION 0U

typedef enum snug_storage {
    /* In the arena from the one operator that writes it (or the start of the region whose input it
     * is) to its last reader (or the end of the region whose output it is). If nothing reads it,
     * it dies at once. */
    SNUG_STORAGE_VALUE = 0,
    /* Outside the arena. An operator whose outputs are all constants is folded: it has no step. */
    SNUG_STORAGE_CONSTANT,
    /* In the arena from run to run. Any operator may update it; its users keep their order. */
    SNUG_STORAGE_STATE,
    /* Like state, but outside the arena. */
    SNUG_STORAGE_EXTERNAL,
    /* Like state, but updated only by the operators that list it as an output. */
    SNUG_STORAGE_WEIGHT
} snug_storage;

/* An element stands for scale * (element - zero point). */
typedef struct snug_quantisation {
    const float *scales;
    const int64_t *zero_points;
    size_t count; /* Of each: 1, or one for each index along `axis`. 0 if it is not quantised. */
    uint32_t axis;
} snug_quantisation;

/* Where a constant's elements are. They are not copied, so they must outlive the graph. */
typedef struct snug_data {
    const void *at;  /* NULL if they are not in memory. */
    uint64_t bytes;  /* 0 if nothing is known. */
    uint64_t offset; /* In the model's file. */
} snug_data;

typedef struct snug_tensor_spec {
    size_t struct_size;
    const char *name; /* Unique in the graph. NULL: "t" and its number. */
    uint64_t bytes;   /* Yours to define: it is never derived from the type and shape. */
    snug_storage storage;
    uint64_t alignment;
    uint64_t pinned;      /* The offset that it must have, or SNUG_UNSET. */
    const char *type;     /* Optional, such as "int8". */
    const int64_t *shape; /* Optional. */
    size_t rank;
    bool non_reusable; /* A value whose bytes no other tensor may use, even while it is dead. */
    uint32_t memory;   /* With `pinned`: the memory that the offset is in. 0 is the arena. */
    bool is_frozen;    /* A constant that training leaves as it is. */
    snug_quantisation quantisation;
    snug_data data;
} snug_tensor_spec;

#define SNUG_TENSOR_SPEC_INIT                                                                      \
    {                                                                                              \
        sizeof(snug_tensor_spec), NULL, 0, SNUG_STORAGE_VALUE, 1, SNUG_UNSET, NULL, NULL, 0,       \
            false, 0, false, {NULL, NULL, 0, 0},                                                   \
        {                                                                                          \
            NULL, 0, 0                                                                             \
        }                                                                                          \
    }

typedef enum snug_sharing_kind {
    /* The smaller of the two equals the larger's bytes from offset `bytes` on: a reshape, a slice,
     * or a part of a concatenation. Placed there, it needs no copy and both stay valid. */
    SNUG_SHARING_VIEW = 0,
    /* The output may start at the input's offset, which destroys the input. */
    SNUG_SHARING_OVERWRITE,
    /* Partial overlap, with a safe distance of `bytes`: the output may start that far or further
     * below the input, which destroys the input. */
    SNUG_SHARING_TRAIL,
    /* The output is another name for the input, whatever its size: a strided or broadcast view, or
     * a view of a constant or a weight. It is always required. It has no buffer and its operator no
     * step: its readers are given the buffer of its base, which they keep alive. */
    SNUG_SHARING_ALIAS
} snug_sharing_kind;

/* A way in which an operator's output may, or must, overlap one of its inputs. */
typedef struct snug_sharing {
    snug_sharing_kind kind;
    uint32_t output, input; /* Tensors. */
    bool required;
    uint64_t bytes;
} snug_sharing;

typedef enum snug_control {
    SNUG_CONTROL_NONE = 0,
    /* One region, which takes the operator's inputs and gives its outputs. */
    SNUG_CONTROL_CALL,
    /* A condition and a body. The inputs are the first values of the outputs; both regions take
     * the present values, and the body gives the next. */
    SNUG_CONTROL_LOOP,
    /* The first input picks one of the regions, which takes the others and gives the outputs. */
    SNUG_CONTROL_BRANCH
} snug_control;

typedef enum snug_binding {
    SNUG_BINDING_COPY = 0, /* Arguments and results are copied, one by one, in order. */
    SNUG_BINDING_ALIAS     /* They are the same bytes on both sides. */
} snug_binding;

/* Along one axis, output i reads `size` elements, `dilation` apart, from i * stride - before on. */
typedef struct snug_window {
    int64_t size, stride, dilation;
    int64_t before, after; /* The padding. A slice's is negative. */
} snug_window;

/* The parameters of an operator's kind. Giving them promises that it does no more than that kind
 * says (docs/formats.md), which allows it to be tiled. */
typedef struct snug_attributes {
    size_t struct_size;
    /* One for each axis of the first input, or NULL. */
    const snug_window *windows;  /* Of a convolution, a pool, a pad or a slice. */
    const uint32_t *permutation; /* Of a transpose: the input's axis for each of the output's. */
    /* The layout: where a convolution, a pool or a batch normalisation has its channels. For a
     * join, a softmax or a norm, the axis that it works along. */
    uint32_t axis;
    uint32_t filter_axis; /* Where a convolution's weights have the output's channels. */
    uint64_t groups;      /* Of the channels. A pool has a group for each channel. */
    const char *function; /* The name of its fused activation, such as "relu6", or NULL. */
    bool pads_itself;     /* It pads by the rule SAME, and its only other choice is VALID. */
} snug_attributes;

#define SNUG_ATTRIBUTES_INIT                                                                       \
    {                                                                                              \
        sizeof(snug_attributes), NULL, NULL, 0, 0, 1, NULL, false                                  \
    }

typedef struct snug_op_spec {
    size_t struct_size;
    const char *name;       /* NULL: "op" and its number. */
    const char *type;       /* Optional, such as "CONV_2D". */
    uint32_t region;        /* Add operators region by region, the main region's first. */
    const uint32_t *inputs; /* Tensors; SNUG_NONE is an absent operand. */
    size_t input_count;
    const uint32_t *outputs;
    size_t output_count;
    const uint32_t *scratch; /* Values that live for this operator alone. */
    size_t scratch_count;
    const uint32_t *after; /* Control edges: operators of its region that must run first. */
    size_t after_count;
    const snug_sharing *sharing;
    size_t sharing_count;
    bool has_effects; /* Such operators run once each and keep their order. */
    snug_control control;
    snug_binding binding;
    const uint32_t *regions; /* The regions that `control` runs. */
    size_t region_count;
    double flops, transcendentals;
    const char *source; /* Optional, such as "model.py:12". */
    const char *kind;   /* Optional: what it is to training, such as "dense" (docs/training.md). */
    const char *activation; /* Optional: the kind of a function that it applies to its output. */
    bool is_random;         /* Such operators never run twice, and keep their order. */
    const char *axes; /* Optional: how it can be split, such as "mk,kn->mn" (docs/formats.md). */
    const snug_attributes *attributes; /* Optional. */
} snug_op_spec;

#define SNUG_OP_SPEC_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_op_spec), NULL, NULL, SNUG_MAIN_REGION, NULL, 0, NULL, 0, NULL, 0, NULL, 0,    \
            NULL, 0, false, SNUG_CONTROL_NONE, SNUG_BINDING_COPY, NULL, 0, 0.0, 0.0, NULL, NULL,   \
            NULL, false, NULL, NULL                                                                \
    }

/* A memory of fixed size beside the arena, such as a donated parameter's. Any value may lie in it
 * while the tensors that are pinned there leave room. */
typedef struct snug_memory_spec {
    size_t struct_size;
    const char *name; /* Unique, and not "arena". */
    uint64_t size;
    bool is_counted; /* Whether it adds to a plan's `needed`. */
} snug_memory_spec;

#define SNUG_MEMORY_SPEC_INIT                                                                      \
    {                                                                                              \
        sizeof(snug_memory_spec), NULL, 0, false                                                   \
    }

/* `allocator` may be NULL. Its context must outlive the graph. */
SNUG_API snug_status snug_graph_create(const snug_allocator *allocator, snug_graph **graph,
                                       snug_error *err);

/* In the next four calls `id` receives the new number, and may be NULL. Memories count from 1. */
SNUG_API snug_status snug_graph_add_memory(snug_graph *graph, const snug_memory_spec *memory,
                                           uint32_t *id, snug_error *err);

SNUG_API snug_status snug_graph_add_tensor(snug_graph *graph, const snug_tensor_spec *tensor,
                                           uint32_t *id, snug_error *err);

SNUG_API snug_status snug_graph_add_op(snug_graph *graph, const snug_op_spec *op, uint32_t *id,
                                       snug_error *err);

/* A region is a body of operators that another operator runs. It sees no value of its caller but
 * those passed as inputs, and it has one order and one set of offsets however often it is run. */
SNUG_API snug_status snug_graph_add_region(snug_graph *graph, const char *name, uint32_t *id,
                                           snug_error *err);

/* Says which tensors are there when a region starts, and which must be intact when it ends. An
 * input of SNUG_NONE is an argument that the region does not take. */
SNUG_API snug_status snug_graph_set_ends(snug_graph *graph, uint32_t region, const uint32_t *inputs,
                                         size_t input_count, const uint32_t *outputs,
                                         size_t output_count, snug_error *err);

/* Validates the graph and freezes it. Operators run in the order added, except that one which
 * depends on a later one waits for it. SNUG_BAD_INPUT names a cycle, a tensor that is written
 * twice or never, or a call that does not match its regions. */
SNUG_API snug_status snug_graph_finish(snug_graph *graph, snug_error *err);

typedef struct snug_graph_info {
    size_t struct_size;
    size_t tensor_count, op_count, region_count;
    size_t memory_count; /* Without the arena. */
} snug_graph_info;

#define SNUG_GRAPH_INFO_INIT                                                                       \
    {                                                                                              \
        sizeof(snug_graph_info), 0, 0, 0, 0                                                        \
    }

typedef struct snug_region_info {
    size_t struct_size;
    const char *name;
    const uint32_t *inputs, *outputs;
    size_t input_count, output_count;
} snug_region_info;

#define SNUG_REGION_INFO_INIT                                                                      \
    {                                                                                              \
        sizeof(snug_region_info), NULL, NULL, NULL, 0, 0                                           \
    }

/* These read a graph back, in the form that builds one. Each fills in a struct that starts from its
 * INIT value, with pointers that last as long as the graph. */
SNUG_API snug_status snug_graph_get_info(const snug_graph *graph, snug_graph_info *info,
                                         snug_error *err);
SNUG_API snug_status snug_graph_get_tensor(const snug_graph *graph, uint32_t id,
                                           snug_tensor_spec *tensor, snug_error *err);
SNUG_API snug_status snug_graph_get_op(const snug_graph *graph, uint32_t id, snug_op_spec *op,
                                       snug_error *err);
SNUG_API snug_status snug_graph_get_region(const snug_graph *graph, uint32_t id,
                                           snug_region_info *region, snug_error *err);
SNUG_API snug_status snug_graph_get_memory(const snug_graph *graph, uint32_t id,
                                           snug_memory_spec *memory, snug_error *err);

SNUG_API void snug_graph_destroy(snug_graph *graph);

#ifdef __cplusplus
}
#endif
#endif
