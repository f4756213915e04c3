/* The model with every shape inferred. Each call of a function, branch or loop has a body of its
 * own, since its shapes may differ.
 *
 *     file (file.h) -> bodies of actions and values (here) -> regions of operators and tensors
 */
#ifndef SNUG_FORMATS_ONNX_PROGRAM_H
#define SNUG_FORMATS_ONNX_PROGRAM_H

#include "formats/model.h"
#include "formats/onnx/operators/rules.h"

struct onnx_value {
    const char *name;
    struct fact fact;
    /* If its shape or its known elements depend on data, `fact` is the upper bound and this is the
     * lower. Else NULL. A sequence's lower bound has no items unless their number is fixed. */
    const struct fact *least;
    const struct symbol *symbols; /* As in struct bounds. */
    uint64_t serial;
    uint64_t bytes;
    const struct initializer *stored; /* Or NULL. */
    const struct body *body;
    uint32_t producer; /* An action of the body, or SNUG_NONE. */
    /* An initializer that a run may override: either this value, or one on which this otherwise
     * constant value depends. */
    const char *overridable;
    bool is_constant;
    bool is_stored;           /* A constant whose bytes are in the file. */
    bool is_from_initializer; /* A constant that comes from an initializer. */
    bool starts_bound;        /* The uncertainty in its shape starts here, and is not inherited. */
    bool is_declared;         /* Its shape was taken from the file's declaration. */
    /* Marks it as visited by the walk that has the reader's current stamp. */
    uint32_t stamp;
    uint32_t tensor; /* Its tensor in the region that is being built. */
};

typedef VEC(struct onnx_value *) value_vec;

static inline const struct fact *least_of(const struct onnx_value *value)
{
    return value->least ? value->least : &value->fact;
}

static inline struct bounds bounds_of(const struct onnx_value *value)
{
    return (struct bounds){least_of(value), &value->fact, value->symbols, value->serial};
}

static inline bool shape_varies(const struct onnx_value *value)
{
    return value->least && !snug_onnx_same_shape(value->least, &value->fact);
}

/* Whether it is the same in every run. */
static inline bool is_invariant(const struct onnx_value *value)
{
    return value->is_constant && !value->overridable;
}

/* One execution of a node, which becomes an operator of the graph. */
struct onnx_action {
    const struct onnx_node *node; /* NULL for an action that a call or a loop implies. */
    const char *name, *type;
    value_vec inputs, outputs; /* NULL where absent. */
    VEC(snug_sharing) sharing; /* Its ids are positions in `inputs` and `outputs`. */
    /* Actions that must come first although it reads none of their outputs. A runtime that does not
     * fold constants still needs the tensor whose shape a constant came from. */
    id_vec after;
    const struct onnx_op *op; /* NULL if no rule was applied. */
    enum kind kind;
    const snug_attributes *attributes; /* Or NULL. */
    double flops, transcendentals;
    bool is_random;
    bool is_folded; /* All its outputs are constants, so it gets no step. */
    bool is_last;   /* It must run after every other action of its body. */
    snug_control control;
    struct body *bodies[2]; /* A loop's condition is NULL. */
    size_t body_count;
    const char *dead_branch; /* The name of a branch that cannot run with these shapes, or NULL. */
    value_vec captures;      /* The outer values that its bodies read. */
};

/* One call of a graph or function, which becomes a region. */
struct body {
    const char *name;
    const struct listing *listing; /* Or NULL. */
    const struct body *outer;      /* The body whose names it can see, or NULL. */
    const struct frame *frame;
    unsigned depth;
    struct names names;
    value_vec named, inputs, outputs;
    VEC(struct onnx_action) actions;
};

struct onnx_reader {
    struct pool *pool;
    const struct onnx_file *file;
    const snug_load_options *options;
    struct names op_names, function_names;
    VEC(const struct onnx_op *) ops;
    VEC(snug_dimension) dimensions;
    struct names input_dimensions;
    bool *is_shape_used; /* For each of the options' shapes. */
    uint64_t work, serial;
    uint32_t stamp;
    /* The options were meant for the untiled model, so they may name tensors that are gone. */
    bool is_tiled;
    bool cannot_run; /* The failure is a shape error, which every runtime would meet too. */
    snug_error *err;
};

struct origin_of_op {
    uint32_t listing, node; /* SNUG_NONE for an implied operator. */
};

/* What the writer needs. */
struct onnx {
    struct onnx_file file;
    VEC(struct origin_of_op) origins;
};

/* read.c. Infers every shape of a model that is parsed. The reader needs only its pool and error.
 */
snug_status snug_onnx_infer_model(struct onnx_reader *reader, const snug_model *model,
                                  struct body **main);

/* bodies.c */
snug_status snug_onnx_open_body(struct onnx_reader *reader, const struct listing *listing,
                                const struct body *caller, struct body **made);
snug_status snug_onnx_new_value(struct onnx_reader *reader, const struct body *body,
                                const char *name, const struct fact *fact,
                                struct onnx_value **made);
snug_status snug_onnx_bind(struct onnx_reader *reader, struct body *body, const char *name,
                           struct onnx_value *value);
struct onnx_value *snug_onnx_find(const struct body *body, const char *name);
/* Infers every node, and finds the outputs. The inputs have been bound. */
snug_status snug_onnx_run_body(struct onnx_reader *reader, struct body *body);
/* Adds an action that has no node. The pointer is valid until the next action is added. */
snug_status snug_onnx_add_action(struct onnx_reader *reader, struct body *body, const char *type,
                                 struct onnx_action **made);
/* Gives the action an output shaped like `model`. */
snug_status snug_onnx_add_output(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action, const struct onnx_value *model,
                                 struct onnx_value **made);

/* values.c */
snug_status snug_onnx_set_least(struct pool *pool, struct onnx_value *value,
                                const struct fact *least);
/* Replaces a tensor's fact by that of a sequence of `count` such tensors. */
snug_status snug_onnx_make_sequence(struct pool *pool, struct fact *fact, int64_t count);
/* Copies the bounds of `from`, without elements. No pointer into `from` is kept. */
snug_status snug_onnx_copy_shape(struct pool *pool, struct onnx_value *value,
                                 const struct onnx_value *from);
/* Widens the value's bounds to include those of `other`, if possible, and forgets its elements. */
snug_status snug_onnx_join(struct pool *pool, struct onnx_value *value,
                           const struct onnx_value *other, bool *is_joined);

/* These infer the outputs of an action whose node and inputs are set. */
snug_status snug_onnx_apply_rule(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action);
snug_status snug_onnx_call(struct onnx_reader *reader, struct body *body,
                           struct onnx_action *action, const struct listing *function);
snug_status snug_onnx_branch(struct onnx_reader *reader, struct body *body,
                             struct onnx_action *action);
snug_status snug_onnx_loop(struct onnx_reader *reader, struct body *body,
                           struct onnx_action *action);

/* nodes.c */
snug_status snug_onnx_list_operators(struct onnx_reader *reader);
const char *snug_onnx_key(struct pool *pool, const char *domain, const char *type,
                          const char *overload);

/* describe.c. Sets the attributes, if the action does no more than its kind says and all its
 * shapes are fixed. */
snug_status snug_onnx_describe(struct pool *pool, struct rule *rule, struct onnx_action *action);

/* tiling.c */
extern const struct tiler snug_onnx_tiler;

/* sharing.c */
snug_status snug_onnx_find_sharing(struct pool *pool, const struct rule *rule,
                                   struct onnx_action *action);

/* calls.c */
snug_status snug_onnx_graph_of(struct onnx_reader *reader, const struct body *body,
                               const struct onnx_action *action, const char *name,
                               const struct listing **graph);
/* Replaces `*value` by a copy of that many bytes. */
snug_status snug_onnx_copy(struct onnx_reader *reader, struct body *body, struct onnx_value **value,
                           uint64_t bytes);
snug_status snug_onnx_capture(struct onnx_reader *reader, struct onnx_action *action);

/* inputs.c */
snug_status snug_onnx_bind_inputs(struct onnx_reader *reader, struct body *main);

/* given.c: shapes from the options and from the file's declarations. */
/* The dimension's value; negative if nothing fixes it. */
int64_t snug_onnx_extent(const struct onnx_reader *reader, struct declared_dim dim);
/* Returns whether every dimension is known. Keeps the fact's type if none is declared. */
bool snug_onnx_take_declared(const struct onnx_reader *reader, const struct declared *declared,
                             struct fact *fact);
/* Sets the shape, if the options give one. A sequence's first dimension counts its items. */
snug_status snug_onnx_take_given(struct onnx_reader *reader, const char *name, struct fact *fact,
                                 bool *is_given);
/* Lets a given shape replace the upper bound that was inferred. */
snug_status snug_onnx_tighten(struct onnx_reader *reader, struct onnx_value *value);
/* For a shape that cannot be inferred: takes one from the options or the file, or else fails and
 * says `why`. If the shape depends on data, the file's may be only a sample, and is not used. */
snug_status snug_onnx_take_fallback(struct onnx_reader *reader, struct onnx_value *value,
                                    bool is_by_data, const char *why);
/* The quote that a shell needs around the name. */
const char *snug_onnx_quote(const char *name);
snug_status snug_onnx_require_shapes_used(const struct onnx_reader *reader);

/* graph.c */
snug_status snug_onnx_build_graph(struct onnx_reader *reader, const struct body *main,
                                  snug_model *model);

/* write.c */
snug_status snug_onnx_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out, snug_error *err);

#endif
