/* Expands a forward graph to a training step. */
#ifndef SNUG_TRAIN_TRAIN_H
#define SNUG_TRAIN_TRAIN_H

#include "base/arith.h"
#include "graph/graph.h"
#include "snugfit/train.h"

enum {
    FIRST_STATISTIC = 3 /* Of a batch normalisation's inputs. */
};

/* For each tensor of the forward graph, which keeps its number in the step. */
struct variable {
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
    struct variable *variables;
    uint32_t *op_of;        /* For each forward operator: its number in the step. */
    uint32_t *record;       /* Likewise: what it notes down for its backward pass, or SNUG_NONE. */
    id_vec inputs, outputs; /* Of the operator that is being made. */
    id_vec needed;          /* The inputs that any gradient of the present operator may read. */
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

/* Adds the operator with the lists that were gathered, and empties them. */
snug_status snug_add_gathered(struct trainer *trainer, snug_op_spec spec, const char *stem,
                              const char *suffix);

/* Lets the output take the place of any gathered input of its size, but for `spared`. */
snug_status snug_allow_in_place(struct trainer *trainer, uint32_t output, uint32_t spared);

snug_status snug_add_forward(struct trainer *trainer);
snug_status snug_add_backward(struct trainer *trainer);

static inline unsigned state_copies(const struct trainer *trainer)
{
    return trainer->options.optimizer == SNUG_OPTIMIZER_ADAM
               ? 2
               : trainer->options.optimizer == SNUG_OPTIMIZER_MOMENTUM;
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
