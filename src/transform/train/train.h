/* Expands a forward graph to a training step. */
#ifndef SNUG_TRANSFORM_TRAIN_TRAIN_H
#define SNUG_TRANSFORM_TRAIN_TRAIN_H

#include "base/arith.h"
#include "ir/graph/graph.h"
#include "ops/labels.h"
#include "snugfit/train.h"

enum {
    /* Of a batch normalisation's inputs. */
    SCALE = 1,
    FIRST_STATISTIC = 3
};

/* For each tensor of the forward graph, which keeps its number in the step. */
struct train_variable {
    bool is_weight, is_trained;
    bool wants_gradient; /* A trained weight, or computed from one. */
    bool is_unbatched;   /* Its size is the same at any batch. */
    uint32_t gradient;   /* So far, or SNUG_NONE. */
    uint32_t readers;    /* Of a weight: those whose backward pass is still to come. */
    /* As an input of the operator that is being differentiated. */
    uint32_t uses;
    const snug_sharing *view;
};

struct trainer {
    struct pool *pool;
    const snug_graph *forward;
    snug_graph *step;
    snug_train_options options;
    uint64_t own_batch;
    struct train_variable *variables;
    uint32_t *op_of;        /* For each forward operator: its number in the step. */
    uint32_t *record;       /* Likewise: what it notes down for its backward pass, or SNUG_NONE. */
    id_vec inputs, outputs; /* Of the operator that is being made. */
    /* For each of those: the operand of `origin` whose labels it takes, or SNUG_NONE. */
    id_vec input_origins, output_origins;
    uint64_t unsplit;     /* A bit for each label that the operator being made must not have. */
    struct labels origin; /* Of the present forward operator, with the step's shapes. */
    id_vec needed;        /* The inputs that any gradient of the present operator may read. */
    VEC(snug_sharing) sharing;
    snug_error *err;
};

/* variables.c */
snug_status snug_find_variables(struct trainer *trainer);
bool snug_passes_gradient(const struct trainer *trainer, const struct op *op, size_t input);
bool snug_is_bias(const snug_graph *graph, const struct op *op, size_t input);
uint64_t snug_elements_of(const struct tensor *tensor);

/* The tensor that could hold this one's gradient, with no name yet. */
snug_tensor_spec snug_gradient_spec(const struct trainer *trainer, uint32_t id);

/* pieces.c: the name is made unique. */
snug_status snug_add_piece(struct trainer *trainer, snug_tensor_spec spec, const char *stem,
                           const char *suffix, enum role role, uint32_t *id);

snug_status snug_gather_input(struct trainer *trainer, uint32_t tensor, uint32_t origin);
snug_status snug_gather_output(struct trainer *trainer, uint32_t tensor, uint32_t origin);

/* Adds the operator with the lists that were gathered, and empties them. */
snug_status snug_add_gathered(struct trainer *trainer, snug_op_spec spec, const char *stem,
                              const char *suffix);

/* Lets the output take the place of any gathered input of its size, but for `spared`. */
snug_status snug_allow_in_place(struct trainer *trainer, uint32_t output, uint32_t spared);

/* axes.c: makes `op` the origin, whose operands are numbered as by operand_at. */
snug_status snug_derive_from_op(struct trainer *trainer, const struct op *op);

/* The gathered operator may be split only where this operand of the origin is. */
void snug_split_only_with(struct trainer *trainer, uint32_t origin);

/* These give the gathered operator's axes. Partial sums can pass a forward operator only if it has
 * the origin's inputs. */
snug_status snug_forward_axes(struct trainer *trainer, bool passes_sums, const char **axes);
snug_status snug_backward_axes(struct trainer *trainer, const char **axes);

/* Origin 0 stands for `tensor`. `is_linear`: in the gradients that it reads. */
snug_status snug_elementwise_axes(struct trainer *trainer, uint32_t tensor, bool is_linear,
                                  const char **axes);

snug_status snug_add_forward(struct trainer *trainer);
snug_status snug_add_backward(struct trainer *trainer);

static inline unsigned state_copies(const struct trainer *trainer)
{
    return trainer->options.optimizer == SNUG_OPTIMIZER_ADAM
               ? 2
               : trainer->options.optimizer == SNUG_OPTIMIZER_MOMENTUM;
}

static inline uint32_t output_origin(const struct op *op, size_t output)
{
    return (uint32_t)(op->inputs.count + output);
}

/* Of what the operator notes down: statistics are like the scale, and the rest like the output. */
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
