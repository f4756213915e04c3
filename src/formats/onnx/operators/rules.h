/* The table of ONNX operators. Each row has the operator's kind and its rule, which infers the
 * facts of its outputs.
 *
 * A rule's first failure is remembered, and every helper then returns something harmless. So a rule
 * needs no error handling, and reads like the operator's definition.
 *
 * Where a size depends on data, a rule runs once on its inputs' upper bounds and once on the lower
 * (bounds.h). That is sound if no output shrinks when an input grows. Any other rule must use
 * ranges, or snug_other_bound. Elements that vary between runs count as unknown, unless the rule
 * asks for them as lengths. */
#ifndef SNUG_FORMATS_ONNX_OPERATORS_RULES_H
#define SNUG_FORMATS_ONNX_OPERATORS_RULES_H

#include "formats/onnx/file.h"
#include "formats/onnx/operators/ranges.h"
#include "ir/graph/kinds.h"

/* The call of a function, whose attributes the nodes inside may refer to. */
struct frame {
    const struct onnx_node *call; /* NULL outside functions. */
    const struct listing *function;
    const struct frame *caller;
    int64_t opset;
};

enum {
    MIN_OUTPUTS = 8
};

/* Which bounds of its inputs a rule runs on. It computes the same bounds of its outputs. */
enum rule_inputs {
    UPPER_BOUNDS,
    LOWER_BOUNDS,
    /* The upper ones, with one symbol's range stretched, to see which numbers follow it. */
    STRETCHED_BOUNDS
};

struct rule {
    struct pool *pool;
    const struct onnx_op *op;
    const struct onnx_node *node;
    const struct frame *frame;
    const struct fact **in; /* NULL where absent. */
    /* Both bounds of each input; `in` has one of them. May be NULL unless `has_bounds` is set. */
    const struct bounds *bounds;
    enum rule_inputs runs_on;
    size_t in_count;
    struct fact *out; /* Has at least MIN_OUTPUTS entries. One that stays undefined is unknown. */
    size_t out_count;
    bool has_bounds;      /* Some inputs' shapes are upper bounds, so they need not agree. */
    bool depends_on_data; /* The outputs' sizes depend on data, so they are upper bounds. */
    bool is_nonlinear;    /* The outputs follow no symbol. */
    bool is_random, is_rank_open;
    bool cannot_run;      /* It failed on shapes that every runtime would reject. */
    size_t unknown_input; /* 1 + an input whose elements are needed but unknown, or 0. */
    size_t known_from;    /* If not 0: the outputs from this one on are known even so. */
    enum {
        NEW_BYTES,
        SAME_BYTES, /* The first output has the bytes of the first input. */
        SLICE,      /* The first output is the first input's elements from `first` on. */
        PARTS,      /* The outputs, end to end, are the first input. */
        JOINED      /* The inputs, end to end, are the output. */
    } layout;
    int64_t first;
    double flops; /* Negative means one for each element of the first output. */
    snug_status status;
    snug_error *err;
};

enum onnx_traits {
    OVERWRITES_ANY = 1,   /* The output may overwrite any input of its size. */
    OVERWRITES_FIRST = 2, /* The output may overwrite the first input, whose shape it has. */
    TRANSCENDENTAL = 4,
    RANDOM = 8,
    READS_SHAPE = 16, /* It reads its input's shape, and no elements. */
    NO_FLOPS = 32,    /* It costs no flops. */
    HAS_GRAPHS = 64   /* It has subgraphs that its kernel runs, and that are not planned. */
};

struct onnx_op {
    const char *name; /* Outside the standard domain, "domain:type". */
    void (*infer)(struct rule *rule);
    enum kind kind;
    unsigned traits;
    int variant; /* Tells operators apart when they share a rule. */
};

#define MICROSOFT "com.microsoft:"

/* Each table ends with a row of zeros. */
extern const struct onnx_op snug_onnx_elementwise[], snug_onnx_sources[], snug_onnx_reshapes[],
    snug_onnx_pieces[], snug_onnx_slices[], snug_onnx_selections[], snug_onnx_windows[],
    snug_onnx_images[], snug_onnx_products[], snug_onnx_attentions[], snug_onnx_reductions[],
    snug_onnx_sequences[], snug_onnx_specialties[], snug_onnx_estimators[], snug_onnx_packings[];

/* The rule of an operator whose output has the type and shape of its first input. */
void snug_same_as_input(struct rule *rule);

void snug_rule_fail(struct rule *rule, const char *format, ...) PRINTF_LIKE(2, 3);
/* Like snug_rule_fail, for shapes that no runtime would accept. */
void snug_rule_reject(struct rule *rule, const char *format, ...) PRINTF_LIKE(2, 3);
void snug_leave_rank_open(struct rule *rule);

/* Whether the rule has failed, or lacks the elements of an input. */
static inline bool is_stuck(const struct rule *rule)
{
    return rule->status != SNUG_OK || rule->unknown_input;
}

static inline bool has(const struct rule *rule, size_t input)
{
    return input < rule->in_count && rule->in[input];
}

/* An input that must be there, and be a tensor. */
const struct fact *snug_in(struct rule *rule, size_t input);
/* An input whose elements must also be known and fixed. NULL if they are not. */
const struct fact *snug_known(struct rule *rule, size_t input);
/* The first element of such an input. */
int64_t snug_scalar(struct rule *rule, size_t input);
/* Like snug_known and snug_scalar, but the elements may vary between runs. The outputs must grow
 * with them. */
const struct fact *snug_known_or_bounded(struct rule *rule, size_t input);
int64_t snug_length(struct rule *rule, size_t input);

/* Whether its elements are known, and the same in every run. */
bool snug_is_fixed(const struct rule *rule, size_t input);
/* The input's other bound, for outputs that shrink as it grows. */
const struct fact *snug_other_bound(struct rule *rule, size_t input);
/* The range of one of an input's dimensions, and of one of its elements. The axis must exist, and
 * the elements must be known. */
struct range snug_extent(const struct rule *rule, size_t input, uint32_t axis);
struct range snug_element(const struct rule *rule, size_t input, int64_t index);
/* Like snug_range_apply. */
bool snug_combine(struct rule *rule, enum formula formula, enum onnx_type type, struct range *a,
                  struct range b);

/* The end of the range that this run of the rule computes. */
static inline union number end_of(const struct rule *rule, struct range range)
{
    return rule->runs_on == LOWER_BOUNDS ? range.least : range.most;
}

/* These count from the end if the axis is negative. */
uint32_t snug_axis(struct rule *rule, int64_t axis, uint32_t rank);
int64_t snug_dim(struct rule *rule, size_t input, int64_t axis);

/* NULL if it is not given. */
const struct attribute *snug_onnx_attribute(const struct onnx_node *node, const struct frame *frame,
                                            const char *name);
int64_t snug_int(const struct rule *rule, const char *name, int64_t otherwise);
bool snug_says(const struct rule *rule, const char *name, const char *text);
enum onnx_type snug_type(struct rule *rule, const char *name, enum onnx_type otherwise);

struct list {
    const union number *at;
    size_t count;
    bool is_given;
};

/* Reads an attribute, or else the input that replaced it in a later opset. Pass NULL if there is no
 * such attribute, or SIZE_MAX if there is no such input. */
struct list snug_list(struct rule *rule, const char *name, size_t input);

/* Like snug_list, for lengths that may vary between runs. */
struct list snug_lengths(struct rule *rule, const char *name, size_t input);

static inline int64_t nth(struct list list, size_t index, int64_t otherwise)
{
    return index < list.count ? clamped(list.at[index].integer) : otherwise;
}

/* A bit for each of the axes. */
uint32_t snug_axis_mask(struct rule *rule, struct list axes, uint32_t rank);

/* These set an output, with no elements known, and return it. */
struct fact *snug_out_like(struct rule *rule, size_t output, const struct fact *model);
struct fact *snug_out_shaped(struct rule *rule, size_t output, enum onnx_type type,
                             const int64_t *dims, size_t rank);
struct fact *snug_out_from_list(struct rule *rule, size_t output, enum onnx_type type,
                                struct list dims);

#define SHAPE(rule, output, type, ...)                                                             \
    snug_out_shaped(rule, output, type, (const int64_t[]){__VA_ARGS__},                            \
                    sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))

static inline struct fact *scalar_out(struct rule *rule, size_t output, enum onnx_type type)
{
    return snug_out_shaped(rule, output, type, NULL, 0);
}

/* Appends the dimensions [first, end) of `from`. */
void snug_append(struct rule *rule, struct fact *fact, const struct fact *from, uint32_t first,
                 uint32_t end);
void snug_add_dim(struct rule *rule, struct fact *fact, int64_t dim);
void snug_broadcast(struct rule *rule, struct fact *fact, const struct fact *with);

/* Requires two extents to be equal, and returns the larger, as upper bounds may differ. */
int64_t snug_agree(struct rule *rule, int64_t a, int64_t b);
/* What two extents are broadcast to. */
int64_t snug_broadcast_dim(struct rule *rule, int64_t a, int64_t b);
/* Divides, rounding down. The divisor must be above 0. */
int64_t snug_quotient(struct rule *rule, int64_t dividend, int64_t divisor);
/* An extent that depends on data, and is at most `most`. */
int64_t snug_data_extent(struct rule *rule, int64_t most);

/* Allocates an output's elements for the rule to fill in. NULL if it is too large to evaluate. */
union number *snug_alloc_elements(struct rule *rule, struct fact *output);

/* Gives the output the elements of `from` that lie at `first` plus its index times `strides`. */
void snug_take_strided(struct rule *rule, struct fact *output, const struct fact *from,
                       int64_t first, const int64_t *strides);

/* The index of the element of `from` that is broadcast to element `index` of `output`. */
int64_t snug_broadcast_index(const struct fact *output, int64_t index, const struct fact *from);

/* The node's attribute, or NULL. */
static inline const struct attribute *given(const struct rule *rule, const char *name)
{
    return snug_onnx_attribute(rule->node, rule->frame, name);
}

#endif
