/* A lowering turns one operator into calls of kernels, and says what may share memory meanwhile.
 *
 *     DEFINE_KERNEL(copy_rows, 2);                        // kernels/copy_rows.h has 2 operands
 *
 *     struct copy_rows *p;
 *     CALL(it, p, copy_rows, rows);                       // it makes the rows [0, rows)
 *     SET(it, p->bytes, row_bytes);
 *     TRY(snug_pass(it, input_at(it, 0), row_bytes));
 *     TRY(snug_pass(it, output_at(it, 0), row_bytes));
 *     TRY(snug_allow_trail(it, 0, 0));
 *
 * The parameters become a constant in the C file. They are also kept as a real struct, so that the
 * library can run the model for a self-test. A lowering must therefore refuse any shapes with which
 * its kernel would pass the end of an operand. */
#ifndef SNUG_CODEGEN_LOWERING_H
#define SNUG_CODEGEN_LOWERING_H

#include "codegen/kernels/rescale.h"
#include "codegen/program.h"

struct lowering {
    struct pool *pool; /* It lasts as long as the program. */
    struct program *program;
    const struct op *op;
    const struct operation *operation;
    struct lowered *lowered;
    snug_error *err;
};

typedef snug_status lower_fn(struct lowering *it);

/* A list of these ends with one whose opcode is NULL. */
struct lowering_rule {
    const char *name;
    lower_fn *lower;
};

extern const struct lowering_rule snug_elementwise_lowerings[], snug_layer_lowerings[],
    snug_movement_lowerings[], snug_recurrent_lowerings[], snug_reduction_lowerings[],
    snug_sigmoid_lowerings[], snug_softmax_lowerings[], snug_state_lowerings[],
    snug_gradient_lowerings[], snug_learning_lowerings[], snug_normalising_lowerings[];

/* The caller puts the operator's index and type before the message. */
#define REQUIRE(it, holds, ...)                                                                    \
    do {                                                                                           \
        if (!(holds))                                                                              \
            return BAD_INPUT((it)->err, __VA_ARGS__);                                              \
    } while (0)

/* Names the types of all operands. */
snug_status snug_refuse_types(struct lowering *it);

/* An operand that is absent has the type ELEMENT_ABSENT, a rank of 0 and no elements. */
const struct value *snug_value_in(const struct lowering *it, struct ids operands, size_t index);

static inline const struct value *input_at(const struct lowering *it, size_t index)
{
    return snug_value_in(it, it->op->inputs, index);
}

static inline const struct value *output_at(const struct lowering *it, size_t index)
{
    return snug_value_in(it, it->op->outputs, index);
}

static inline struct kernel_call *latest_call(const struct lowering *it)
{
    return &it->lowered->calls.at[it->lowered->calls.count - 1];
}

/* Of the axes [first, end). */
int32_t snug_extent_of(const struct value *value, int32_t first, int32_t end);
bool snug_have_one_shape(const struct value *a, const struct value *b);
/* An image's row is its columns and channels. Any other tensor's is its last axis, and so is that
 * of a sequence: an image that is one row high. Lengths are in elements. */
int32_t snug_axes_in_row(const struct value *value);
int32_t snug_row_length(const struct value *value);
/* For kernels to which a sequence is an image too. */
int32_t snug_image_row_length(const struct value *value);

/* Both give 0 for a setting that is absent. */
double snug_real_setting(const struct lowering *it, const char *name);
int32_t snug_setting(const struct lowering *it, const char *name);

/* Refuses an input that is not a constant of at most `room` whole numbers. */
snug_status snug_constant_numbers(struct lowering *it, size_t input, int32_t *numbers, int32_t room,
                                  int32_t *count);

/* As TFLite does it. The real number is 0 or more, and finite. */
struct scale snug_scale_of(double real);
/* What the setting "activation" leaves of the output's range. Any but a clamp is refused. */
snug_status snug_integer_limits(struct lowering *it, const struct value *output, int32_t *low,
                                int32_t *high);
snug_status snug_real_limits(struct lowering *it, float *low, float *high);

/* Calls. */

#define OPERANDS_1 operands[0]
#define OPERANDS_2 OPERANDS_1, operands[1]
#define OPERANDS_3 OPERANDS_2, operands[2]
#define OPERANDS_4 OPERANDS_3, operands[3]
#define OPERANDS_5 OPERANDS_4, operands[4]
#define OPERANDS_6 OPERANDS_5, operands[5]

/* A kernel, its struct of parameters and its file in kernels/ have one name. */
#define DEFINE_KERNEL(name, count)                                                                 \
    static void run_##name(const void *p, const struct rows *operands, int32_t first, int32_t end) \
    {                                                                                              \
        name(p, OPERANDS_##count, first, end);                                                     \
    }                                                                                              \
    _Static_assert(sizeof(struct name) <= MAX_PARAMETER_BYTES,                                     \
                   "the stated stack would not hold it");                                          \
    static const struct kernel name##_kernel = {#name, run_##name, count}

/* Starts a call. `p` receives its parameters, zeroed. */
#define CALL(it, p, name, rows)                                                                    \
    NEED((p) = (struct name *)snug_start_call(it, &name##_kernel, sizeof(struct name), rows))

/* Those below add to the latest call. A field that is not set through them is not written out. */

#define ELEMENT_OF(x)                                                                              \
    _Generic((x), int8_t                                                                           \
             : ELEMENT_INT8, uint8_t                                                               \
             : ELEMENT_UINT8, int16_t                                                              \
             : ELEMENT_INT16, int32_t                                                              \
             : ELEMENT_INT32, uint32_t                                                             \
             : ELEMENT_UINT32, int64_t                                                             \
             : ELEMENT_INT64, float                                                                \
             : ELEMENT_FLOAT32)

/* `field` is spelt `pointer->name`. The variants with a path, such as "window.", are for a pointer
 * to a part of the parameters. */
#define SET(it, field, value) SET_IN(it, "", field, value)
#define SET_IN(it, path, field, value)                                                             \
    TRY(((field) = (value), snug_note_field(it, path, #field, ELEMENT_OF(field), &(field), 0)))

#define SET_SCALE(it, field, real) SET_SCALE_IN(it, "", field, real)
#define SET_SCALE_IN(it, path, field, real)                                                        \
    TRY(((field) = snug_scale_of(real),                                                            \
         snug_note_field(it, path, #field, ELEMENT_INT32, &(field), 2)))

/* For an array inside the parameters, whose first `count` elements have been filled in. */
#define SET_LIST(it, field, count) SET_LIST_IN(it, "", field, count)
#define SET_LIST_IN(it, path, field, count)                                                        \
    TRY(snug_note_field(it, path, #field, ELEMENT_OF(*(field)), field, MAX((size_t)(count), 1)))

/* For a pointer to constants, which must last as long as the pool. Equal arrays are stored once. */
#define SET_ARRAY(it, field, data, count) SET_ARRAY_IN(it, "", field, data, count)
#define SET_ARRAY_IN(it, path, field, data, count)                                                 \
    TRY(((field) = (data),                                                                         \
         snug_note_array(it, path, #field, ELEMENT_OF(*(field)), field, (size_t)(count))))

void *snug_start_call(struct lowering *it, const struct kernel *kernel, size_t size, int32_t rows);
/* A count of 0 is one number, and any other a list. */
snug_status snug_note_field(struct lowering *it, const char *path, const char *field,
                            enum element type, const void *at, size_t count);
snug_status snug_note_array(struct lowering *it, const char *path, const char *field,
                            enum element type, const void *data, size_t count);

/* The next operand, wherever it lies: in the arena, the state or flash. A `row_bytes` of 0 makes
 * all of it one row. An absent operand is NULL. */
snug_status snug_pass(struct lowering *it, const struct value *value, int32_t row_bytes);
/* The inputs [first, end) and then so many outputs, each as one row. */
snug_status snug_pass_whole(struct lowering *it, size_t first, size_t end, size_t outputs);
/* These two also say which rows the kernel touches, so that the operand can be a ring. Here row r
 * of the call touches row r alone. If the operand has other than the call's number of rows, as when
 * it is broadcast, this is snug_pass. */
snug_status snug_pass_along(struct lowering *it, const struct value *value, int32_t row_bytes);
typedef struct row_span span_fn(const void *context, int32_t row);
snug_status snug_pass_through(struct lowering *it, const struct value *value, int32_t row_bytes,
                              span_fn *span_of, const void *context);
/* Room that lasts for all of the operator's calls, aligned to 8. It may be passed several times. */
snug_status snug_add_scratch(struct lowering *it, int64_t bytes, const struct value **scratch);

/* Adds and passes scratch that lasts for one call. The kernel finds it with row_of(it, first). */
snug_status snug_pass_transient(struct lowering *it, int64_t bytes);

/* For the estimate of instructions. Unless a call counts something, its rows and the elements of
 * its largest operand in RAM count under the kernel's name. */
snug_status snug_count(struct lowering *it, const char *name, double amount);
/* For a kernel of multiply-accumulates: these, and output 0's elements, by the kernel's name. */
snug_status snug_count_products(struct lowering *it, double products);
/* Checks and prices the operator's calls. */
snug_status snug_finish_calls(struct lowering *it);

/* Passes an operator's data through as they are. */
snug_status snug_lower_copy(struct lowering *it, const struct value *from, const struct value *to);

/* Sharing. The operands are by their places in the operator's lists. */

/* The smaller may be the bytes of the larger from `bytes` on. If it is, the latest call is left
 * out.
 */
snug_status snug_allow_view(struct lowering *it, size_t output, size_t input, int64_t bytes);
/* Output 0 may start `bytes` or more below the input, which is then destroyed. With 0 it may also
 * lie right on it. It must hold for all of the operator's calls together. */
snug_status snug_allow_trail(struct lowering *it, size_t input, int64_t bytes);

#endif
