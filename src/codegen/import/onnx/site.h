/* ONNX's operators as formulas. The reader has inferred and checked every shape, and worked out
 * the small integer tensors from which exporters compute shapes. */
#ifndef SNUG_CODEGEN_IMPORT_ONNX_SITE_H
#define SNUG_CODEGEN_IMPORT_ONNX_SITE_H

#include "codegen/import/import.h"
#include "formats/onnx/program.h"

/* The node that is being imported. */
struct onnx_site {
    struct network *net;
    const snug_model *model;
    const struct body *body;
    const struct onnx_action *action;
    const char *opcode; /* From the operator's row. */
    term_vec in, out;   /* `out` has room for each output, and for 4 at least. */
};

struct onnx_import {
    const char *name;                            /* As in struct onnx_op. */
    struct term (*import)(struct onnx_site *it); /* Gives output 0, and sets any others. */
    const char *opcode;
};

/* Each ends with a row of zeros. */
extern const struct onnx_import snug_onnx_arithmetic_imports[], snug_onnx_move_imports[],
    snug_onnx_layer_imports[], snug_onnx_sequence_imports[], snug_onnx_quantised_imports[];

/* NULL if there is none. */
const struct onnx_import *snug_onnx_import_of(const char *name);

static inline struct term optional_in(const struct onnx_site *it, size_t index)
{
    return index < it->in.count ? it->in.at[index] : NO_TERM;
}

static inline struct term in(const struct onnx_site *it, size_t index)
{
    return optional_in(it, index).value ? it->in.at[index]
                                        : snug_net_fail(it->net, "it lacks input %zu", index);
}

static inline bool wants_output(const struct onnx_site *it, size_t index)
{
    return index < it->action->outputs.count && it->action->outputs.at[index];
}

static inline int64_t opset_of(const struct onnx_site *it)
{
    return it->body->frame->opset;
}

static inline const struct attribute *attribute_of(const struct onnx_site *it, const char *name)
{
    return snug_onnx_attribute(it->action->node, it->body->frame, name);
}

static inline int32_t saturated(int64_t number)
{
    return (int32_t)MAX(MIN(number, INT32_MAX), -INT32_MAX);
}

static inline int32_t int_of(const struct onnx_site *it, const char *name, int32_t otherwise)
{
    return attribute_of(it, name) ? saturated(attribute_of(it, name)->integer) : otherwise;
}

static inline double real_of(const struct onnx_site *it, const char *name, double otherwise)
{
    return attribute_of(it, name) ? attribute_of(it, name)->real : otherwise;
}

static inline const char *text_of(const struct onnx_site *it, const char *name,
                                  const char *otherwise)
{
    return attribute_of(it, name) ? attribute_of(it, name)->text : otherwise;
}

static inline bool is_text(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* site.c */

/* As values in a network have it. ELEMENT_OTHER if there is no such type. */
enum element snug_onnx_element(enum onnx_type type);
struct extents snug_onnx_shape(struct network *net, const struct fact *fact);
/* As the model states it, with its own batch. */
struct extents snug_onnx_output_shape(const struct onnx_site *it, size_t output);
/* The axis of an input that holds a batch of another size than the model's; or -1. */
int32_t snug_onnx_batch_axis(const struct onnx_site *it, size_t input);
/* An axis of input 0 along which the operator works, counted from the first. */
int32_t snug_onnx_axis(const struct onnx_site *it, int32_t axis);

/* An attribute, or else the constant input that replaced it. Pass NULL or SIZE_MAX for none. */
struct numbers {
    const int32_t *at;
    int32_t count;
};

struct numbers snug_onnx_numbers(const struct onnx_site *it, const char *name, size_t input);

static inline int32_t listed_at(struct numbers list, int32_t index, int32_t otherwise)
{
    return index < list.count ? list.at[index] : otherwise;
}

/* An input that must be a constant of one element, if it is there. */
double snug_onnx_scalar(const struct onnx_site *it, size_t input, double otherwise);
/* Fails if one of these attributes, with spaces between, is given and is not 0 or empty. */
void snug_onnx_refuse(const struct onnx_site *it, const char *names);
/* Likewise for the inputs [first, end). */
void snug_onnx_refuse_inputs(const struct onnx_site *it, size_t first, size_t end);

/* constants.c */

struct term snug_onnx_stored(struct network *net, const snug_model *model,
                             const struct initializer *tensor);
struct term snug_onnx_known(struct network *net, const struct fact *fact);

#endif
