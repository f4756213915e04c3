/* The model with every shape found. Each call of a function, branch or loop has a body of its own,
 * since its shapes may differ. */
#ifndef SNUG_FORMATS_ONNX_PROGRAM_H
#define SNUG_FORMATS_ONNX_PROGRAM_H

#include "formats/model.h"
#include "formats/onnx/operators/rules.h"

struct onnx_value {
    const char *name;
    struct fact fact;
    /* If data decides its shape or its known elements, `fact` is their upper bound, and this the
     * lower. Else NULL. A sequence's has no items unless their number is fixed. */
    const struct fact *least;
    const struct symbol *symbols; /* As in struct bounds. */
    uint64_t serial;
    uint64_t bytes;
    struct pb_span raw; /* As in an initializer. */
    const struct body *body;
    uint32_t producer; /* An action of the body, or SNUG_NONE. */
    /* The initializer that a run may override, if it is one or is constant but for one. */
    const char *overridable;
    bool is_constant;
    bool is_stored;    /* A constant whose bytes are in the file. */
    bool is_learnt;    /* A constant that comes from an initializer. */
    bool starts_bound; /* It is the first that is only bounded. */
    bool is_declared;  /* Its shape is the file's word. */
    uint32_t stamp;
    uint32_t tensor; /* In the region that is being built. */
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

struct onnx_action {
    const struct onnx_node *node; /* NULL for what a call or a loop implies. */
    const char *name, *type;
    value_vec inputs, outputs; /* NULL where absent. */
    VEC(snug_sharing) sharing; /* By positions in those. */
    /* Actions that must come first though it reads nothing of theirs: a runtime that does not fold
     * constants still needs the tensor whose shape they come from. */
    id_vec after;
    const struct onnx_op *op; /* NULL if no rule was applied. */
    enum kind kind;
    const snug_attributes *attributes; /* Or NULL. */
    double flops, transcendentals;
    bool is_random, is_folded;
    bool is_last; /* It follows every other. */
    snug_control control;
    struct body *bodies[2]; /* A loop's condition is NULL. */
    size_t body_count;
    const char *dead_branch; /* One that cannot run with these shapes, or NULL. */
    value_vec captures;      /* What they read from outside. */
};

struct body {
    const char *name;
    const struct listing *listing; /* Or NULL. */
    const struct body *outer;      /* Whose names it sees, or NULL. */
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
    bool is_tiled;   /* The options were meant for the original, and may name what is gone. */
    bool cannot_run; /* The failure is one of shapes, which every runtime would meet too. */
    snug_error *err;
};

struct origin_of_op {
    uint32_t listing, node; /* SNUG_NONE if it is no node. */
};

/* What the writer needs. */
struct onnx {
    struct onnx_file file;
    VEC(struct origin_of_op) origins;
};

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
/* Adds an action that is no node; it lasts until the next is added. */
snug_status snug_onnx_add_action(struct onnx_reader *reader, struct body *body, const char *type,
                                 struct onnx_action **made);
/* Gives it an output like `model`. */
snug_status snug_onnx_add_output(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action, const struct onnx_value *model,
                                 struct onnx_value **made);

/* values.c */
snug_status snug_onnx_set_least(struct pool *pool, struct onnx_value *value,
                                const struct fact *least);
/* Takes the other's bounds, without elements. Nothing of the other is pointed to. */
snug_status snug_onnx_copy_shape(struct pool *pool, struct onnx_value *value,
                                 const struct onnx_value *from);
/* Makes the value's bounds hold the other's too, if any can, and forgets its elements. */
snug_status snug_onnx_join(struct pool *pool, struct onnx_value *value,
                           const struct onnx_value *other, bool *is_joined);

/* These make the outputs of an action that has its node and its inputs. */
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

/* describe.c. Sets the attributes, if the action is plainly of its kind and all its shapes are
 * fixed. */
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
/* Negative if it is open. */
int64_t snug_onnx_extent(const struct onnx_reader *reader, struct declared_dim dim);
/* Returns whether the shape is whole. Keeps the fact's type if none is declared. */
bool snug_onnx_take_declared(const struct onnx_reader *reader, const struct declared *declared,
                             struct fact *fact);
/* Sets the shape, if the options give one. A sequence's first dimension counts its items. */
snug_status snug_onnx_take_given(struct onnx_reader *reader, const char *name, struct fact *fact,
                                 bool *is_given);
/* Lets a given shape replace the upper bound that was inferred. */
snug_status snug_onnx_tighten(struct onnx_reader *reader, struct onnx_value *value);
/* For a shape that cannot be found: takes a given or a declared one, or else fails and says `why`.
 * If data decides it, what the file declares may be a sample, and is not taken. */
snug_status snug_onnx_settle(struct onnx_reader *reader, struct onnx_value *value, bool is_by_data,
                             const char *why);
/* What a shell needs round the name. */
const char *snug_onnx_quote(const char *name);
snug_status snug_onnx_require_shapes_used(const struct onnx_reader *reader);

/* graph.c */
snug_status snug_onnx_build_graph(struct onnx_reader *reader, const struct body *main,
                                  snug_model *model);

/* write.c */
snug_status snug_onnx_write(struct pool *scratch, const snug_model *model, const snug_plan *plan,
                            struct out *out, snug_error *err);

#endif
