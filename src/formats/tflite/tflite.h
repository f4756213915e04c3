/* A .tflite file, parsed. Tensors and operators are numbered through all subgraphs, as they are in
 * the graph that is made from them. */
#ifndef SNUG_FORMATS_TFLITE_TFLITE_H
#define SNUG_FORMATS_TFLITE_TFLITE_H

#include <string.h>

#include "base/bounds.h"
#include "formats/codec/flatbuffer/flatbuffer.h"
#include "formats/model.h"
#include "formats/tflite/schema.h"

struct lite_tensor {
    const char *name;
    int64_t *shape;
    uint64_t bytes;     /* Rounded up to the arena's alignment. */
    struct vector data; /* If it lies in the flatbuffer. */
    struct table quantization;
    uint32_t rank, type, scale_count, scaled_axis;
    uint32_t open_axes; /* As bits: LiteRT lets an application resize these. */
    bool has_data, is_variable, has_zero_point;
    bool is_quantised;     /* It has both scales and zero points. */
    bool is_compressed;    /* Its data are indices into a table, which kernels decompress. */
    bool is_decoded;       /* By TFLM_DECODE, which may put it outside the arena. */
    bool is_outside;       /* Its data lie after the flatbuffer, or in another file. */
    bool is_written;       /* By an operator, or as a subgraph's input. */
    bool is_handle;        /* A resource variable's handle, which its kernel allocates. */
    bool is_second_handle; /* Its subgraph has an earlier one for the same variable. */
};

struct lite_op {
    uint32_t code;
    const char *custom; /* "" unless the code is OP_CUSTOM. */
    struct ids inputs, outputs, callees;
    size_t table_at;
    struct table options;
    uint32_t options_kind;
    struct vector custom_options;
    bool has_effects;
    bool resolves_shape; /* A reshape whose output has a -1 in the file. */
    bool is_barrier;     /* No operator may move across it. */
};

struct lite_subgraph {
    const char *name;
    struct ids inputs, outputs;
    uint32_t first_tensor, end_tensor, first_op, end_op;
    size_t slots_at; /* Where the file has its list of operators. */
    bool has_barrier;
    bool keeps_order; /* Its list of operators cannot be rewritten in another order. */
};

/* The metadata entries of one name. If there are several, the last counts. */
struct lite_entry {
    struct vector data;
    uint32_t count;
    bool is_patchable; /* It is the only one, and nothing else uses its bytes. */
};

struct stored_buffer {
    struct vector data;
    uint64_t size; /* Also of data that lies after the flatbuffer. */
    bool used;
};

struct lite {
    struct pool *pool;
    struct flatbuffer file;
    struct table root;
    struct vector buffers, metadata;
    VEC(struct lite_tensor) tensors;
    VEC(struct lite_op) ops;
    VEC(struct lite_subgraph) subgraphs;
    VEC(size_t) absolute_fields; /* Fields that hold absolute positions in the file. */
    struct lite_entry plan_entry, kernels_entry, keep_entry;
    struct vector own_plan;     /* The offsets of the plan that the runtime would use, if any. */
    const char *broken_plan;    /* Why the plan entry is ignored, or NULL. */
    bool numbers_its_operators; /* Its metadata refer to operators by their index. */
    uint64_t constant_bytes;
    struct runtime_model runtime;
};

/* The builds of the kernels, as bits. */
enum variant {
    REFERENCE = 1,
    CMSIS_NN_PLAIN = 2,
    CMSIS_NN_DSP = 4,
    CMSIS_NN_MVE = 8,
    ESP_NN_GENERIC = 16,
    ESP_NN_S3 = 32,
    ESP_NN_P4 = 64,
    OTHER_VENDORS = 128
};

enum {
    ANY_CMSIS_NN = CMSIS_NN_PLAIN | CMSIS_NN_DSP | CMSIS_NN_MVE,
    ANY_ESP_NN = ESP_NN_GENERIC | ESP_NN_S3 | ESP_NN_P4
};

struct family {
    const char *name;
    unsigned safe_for, scratch_of; /* Variants that sharing must suit, and whose scratch counts. */
    /* Preprocessor conditions: one that selects this build within its library, and one that shows
     * the firmware to use other kernels. */
    const char *picked_if, *wrong_if;
};

/* Lists each operator's sharing in turn. Starts with the last two fields zeroed. */
struct lite_sharer {
    struct pool *pool;
    const struct lite *lite;
    struct flatbuffer *file;
    const struct family *family;
    uint32_t *first_use; /* For each tensor: its first index among the operator's inputs. */
    VEC(snug_sharing) sharing;
};

extern const struct format snug_tflite_format;

/* NULL past the last. */
const struct family *snug_tflite_family_at(size_t index);
/* A NULL name gives the family that is safe for all kernels. */
snug_status snug_tflite_find_family(const char *name, const struct family **family,
                                    snug_error *err);

/* The stages of reading, in order. */
snug_status snug_tflite_parse(struct lite *lite, snug_error *err);
snug_status snug_tflite_read_metadata(struct lite *lite, struct stored_buffer *buffers,
                                      snug_error *err);
snug_status snug_tflite_size_tensors(struct lite *lite, snug_error *err);
snug_status snug_tflite_find_effects(struct pool *scratch, struct lite *lite);
snug_status snug_tflite_build_graph(struct pool *scratch, const struct lite *lite,
                                    const struct family *family, snug_graph *graph,
                                    snug_error *err);
snug_status snug_tflite_model_runtime(struct lite *lite);
/* Whether the runtime places it in the head, given its offset in a plan or SNUG_UNSET. */
bool snug_tflite_is_planned(const struct lite_tensor *tensor, uint64_t offset);
/* Gives the runtime model the builds of a family. */
snug_status snug_tflite_add_builds(struct pool *pool, const struct lite *lite,
                                   const struct family *family, struct runtime_model *runtime,
                                   snug_error *err);

snug_status snug_tflite_list_scratch(struct pool *pool, const struct lite *lite,
                                     enum variant variant, bool decodes_elsewhere,
                                     request_vec *scratch, snug_error *err);
/* Why TFLite Micro refuses the model or gets it wrong whatever the plan; NULL if nothing is known.
 */
snug_status snug_tflite_find_obstacle(const struct lite *lite, const snug_graph *graph,
                                      const char **obstacle);
/* The graph must have its tensors. */
snug_status snug_tflite_list_sharing(struct lite_sharer *sharer, const snug_graph *graph,
                                     const struct lite_op *op);
bool snug_tflite_is_elementwise(uint32_t code);
bool snug_tflite_knows_kernel(const struct lite_op *op);
/* The spec must have its type, and no cost yet. */
void snug_tflite_set_cost(const struct lite *lite, const struct lite_op *op, snug_op_spec *spec);
/* Likewise, with no kind yet. */
void snug_tflite_set_kind(const struct lite *lite, const struct lite_op *op, snug_op_spec *spec,
                          const char **function);

/* Storage for one operator's attributes. */
struct description {
    snug_attributes attributes;
    snug_window windows[MAX_RANK];
    uint32_t permutation[MAX_RANK];
};

/* False if attributes cannot describe the operator, or its options are invalid. */
bool snug_tflite_describe(const struct lite *lite, const struct lite_op *op,
                          struct description *description);
/* The lists come from `pool`. */
snug_status snug_tflite_describe_tensor(struct pool *pool, const struct lite *lite,
                                        const struct lite_tensor *tensor, snug_tensor_spec *spec);

/* For each tensor: one more than the number of the resource variable that it is a handle to. */
snug_status snug_tflite_number_variables(struct pool *pool, const struct lite *lite,
                                         uint32_t **variable_of, uint32_t *count);

snug_status snug_tflite_list_operations(struct pool *pool, const snug_model *model,
                                        struct operation *operations, snug_error *err);

/* For each position in the subgraphs' lists, the operator that the plan runs there. */
snug_status snug_tflite_order_of(struct pool *pool, const struct lite *lite, const snug_plan *plan,
                                 uint32_t **order);

snug_status snug_tflite_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                              struct out *out, snug_error *err);

bool snug_tflite_is_named(struct flatbuffer *file, struct table metadata, const char *name);

/* An absent operand is a tensor of rank 0 with no bytes. */
const struct lite_tensor *snug_tflite_operand(const struct lite *lite, struct ids operands,
                                              size_t index);
uint64_t snug_tflite_elements(const struct lite_tensor *tensor);

static inline int64_t dimension_of(const struct lite_tensor *tensor, int64_t axis)
{
    return axis >= 0 && axis < tensor->rank ? tensor->shape[axis] : 1;
}

static inline uint64_t width_of(const struct lite_tensor *tensor)
{
    return snug_tflite_type(tensor->type)->bytes;
}

static inline bool is_custom(const struct lite_op *op, const char *name)
{
    return strcmp(op->custom, name) == 0;
}

/* Its offset in the file's own plan, or SNUG_UNSET. */
static inline uint64_t own_offset_of(const struct lite *lite, uint32_t tensor)
{
    int32_t offset = lite->own_plan.at ? snug_fb_int_at(&lite->file, lite->own_plan, tensor) : -1;
    return offset < 0 ? SNUG_UNSET : (uint64_t)offset;
}

#endif
