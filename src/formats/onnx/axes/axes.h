/* How each node can be split across devices. */
#ifndef SNUG_FORMATS_ONNX_AXES_AXES_H
#define SNUG_FORMATS_ONNX_AXES_AXES_H

#include "formats/onnx/program.h"
#include "ops/labels.h"

/* It runs after the operator's shape rule has accepted the node. If it fails, the node is not
 * split. */
struct axes_rule {
    const char *name;
    void (*label)(struct rule *rule, struct labels *labels);
    bool is_linear; /* The operator is linear in its first input. */
};

/* Each table ends with a row of zeros. */
extern const struct axes_rule snug_onnx_product_axes[], snug_onnx_reduction_axes[],
    snug_onnx_move_axes[];

/* For an operand that the node does not list, these return a dummy with no dimensions. */
static inline struct labelled *input_at(struct labels *labels, size_t index)
{
    return index < labels->in_count ? &labels->in[index] : &labels->out[labels->out_count];
}

static inline struct labelled *output_at(struct labels *labels, size_t index)
{
    return &labels->out[MIN(index, labels->out_count)];
}

/* The axis of the first input that the attribute "axis" names. */
static inline uint32_t named_axis(struct rule *rule, int64_t otherwise)
{
    return snug_axis(rule, snug_int(rule, "axis", otherwise), snug_in(rule, 0)->rank);
}

snug_status snug_onnx_axes(struct pool *pool, const struct body *body,
                           const struct onnx_action *action, const char **axes);

#endif
