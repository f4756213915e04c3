/* Expands a forward graph to a training step: forward pass, loss, backward pass and updates.
 *
 * This is reverse-mode differentiation (Baydin et al., "Automatic Differentiation in Machine
 * Learning: a Survey", JMLR 2018), but of operands only: no number is computed. What matters for
 * memory is which forward tensors each backward operator reads, since those stay live until it
 * runs. ir/graph/kinds.h says that for each kind of operator.
 *
 *     forward                    backward              kept from the forward pass
 *     h = dense(x, w)            dw = f(dh, x)         x: the other input
 *     a = relu(h)                dh = f(da, a)         a: the output, so h can die early
 *     p, i = max_pool(a)         da = f(dp, i)         i: a record of where the maxima were
 *
 * A record is an extra tensor that the forward pass saves only for the backward pass. The pool
 * above can do without one, as its input is kept anyway.
 *
 * New operators are assembled in `struct trainer`: gather the operands, derive the sharding axes,
 * then call snug_add_gathered. Each operand names its origin, which is the operand of the forward
 * operator whose axis labels it inherits. */
#ifndef SNUG_TRANSFORM_TRAIN_TRAIN_H
#define SNUG_TRANSFORM_TRAIN_TRAIN_H

#include "base/arith.h"
#include "ir/graph/graph.h"
#include "ops/labels.h"
#include "snugfit/train.h"

enum {
    /* Positions among a batch normalisation's inputs. */
    SCALE = 1,
    FIRST_STATISTIC = 3
};

/* What training knows of a forward tensor. The tensor has the same id in the step. */
struct train_variable {
    bool is_weight, is_trained;
    bool wants_gradient; /* It is a trained weight, or is computed from one. */
    bool is_unbatched;   /* Its size is the same at any batch. */
    uint32_t gradient;   /* The sum of the contributions so far, or SNUG_NONE. */
    uint32_t readers;    /* For a weight: how many of its readers are still to be differentiated. */
    /* How often the operator being differentiated reads it, and the view, if any, that relates it
     * to that operator's output. */
    uint32_t uses;
    const snug_sharing *view;
};

struct trainer {
    struct pool *pool;
    const snug_graph *forward;
    snug_graph *step;
    snug_train_options options;
    /* The model's batch size, which the options may replace. */
    uint64_t own_batch;
    struct train_variable *variables;
    uint32_t *op_of;        /* For each forward operator: its id in the step. */
    uint32_t *record;       /* For each forward operator: its record, or SNUG_NONE. */
    id_vec inputs, outputs; /* The operands gathered for the next operator. */
    /* For each gathered operand: its origin, or SNUG_NONE. */
    id_vec input_origins, output_origins;
    uint64_t unsplit;     /* A bit for each label along which the next operator cannot be split. */
    struct labels origin; /* The current forward operator's labels, with the step's shapes. */
    id_vec needed; /* Positions of the forward inputs that its backward operators may read. */
    VEC(snug_sharing) sharing;
    snug_error *err;
};

/* variables.c */
snug_status snug_find_variables(struct trainer *trainer);
bool snug_passes_gradient(const struct trainer *trainer, const struct op *op, size_t input);
bool snug_is_bias(const snug_graph *graph, const struct op *op, size_t input);
uint64_t snug_elements_of(const struct tensor *tensor);

/* Describes this tensor's gradient. The caller names it. */
snug_tensor_spec snug_gradient_spec(const struct trainer *trainer, uint32_t id);

/* builder.c. Adds a tensor named stem + suffix, with a number if that name is taken. */
snug_status snug_add_step_tensor(struct trainer *trainer, snug_tensor_spec spec, const char *stem,
                                 const char *suffix, enum role role, uint32_t *id);

snug_status snug_gather_input(struct trainer *trainer, uint32_t tensor, uint32_t origin);
snug_status snug_gather_output(struct trainer *trainer, uint32_t tensor, uint32_t origin);

/* Adds an operator with the gathered operands and sharing, and clears those lists. */
snug_status snug_add_gathered(struct trainer *trainer, snug_op_spec spec, const char *stem,
                              const char *suffix);

/* Lets the output overwrite any gathered input of its size, except `spared`. */
snug_status snug_allow_in_place(struct trainer *trainer, uint32_t output, uint32_t spared);

/* axes.c. Loads the labels of `op` into `origin`. Operands are numbered as by operand_at. */
snug_status snug_derive_from_op(struct trainer *trainer, const struct op *op);

/* Allows the next operator to be split only along labels that this origin has. */
void snug_split_only_with(struct trainer *trainer, uint32_t origin);

/* These derive the axes of the gathered operator. `passes_sums` lets partial sums pass through it,
 * which is right only if it has exactly the inputs of the model's operator. */
snug_status snug_forward_axes(struct trainer *trainer, bool passes_sums, const char **axes);
snug_status snug_backward_axes(struct trainer *trainer, const char **axes);

/* For an elementwise operator, whose operands of origin 0 are labelled like `tensor`. `is_linear`
 * says that it is linear in the gradients that it reads. */
snug_status snug_elementwise_axes(struct trainer *trainer, uint32_t tensor, bool is_linear,
                                  const char **axes);

snug_status snug_add_forward(struct trainer *trainer);
snug_status snug_add_backward(struct trainer *trainer);

static inline uint32_t output_origin(const struct op *op, size_t output)
{
    return (uint32_t)(op->inputs.count + output);
}

/* The origin of an operator's record: the scale for batch statistics, else the first output. */
static inline uint32_t record_origin(const struct op *op)
{
    return op->kind == KIND_BATCH_NORM ? SCALE : output_origin(op, 0);
}

static inline bool is_unbatched(const struct trainer *trainer, uint32_t tensor)
{
    return tensor != SNUG_NONE && trainer->variables[tensor].is_unbatched;
}

static inline double batch_scale(const struct trainer *trainer, const struct op *op)
{
    return op->outputs.count && is_unbatched(trainer, op->outputs.at[0])
               ? 1
               : (double)trainer->options.batch / (double)trainer->own_batch;
}

#endif
