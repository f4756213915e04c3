/* What the lowerings of elementwise operators share. */
#ifndef SNUG_CODEGEN_LOWER_ELEMENTWISE_H
#define SNUG_CODEGEN_LOWER_ELEMENTWISE_H

#include "codegen/kernels/broadcasting.h"
#include "codegen/kernels/combinations.h"
#include "codegen/kernels/quantised_range.h"
#include "codegen/kernels/typed_integers.h"
#include "codegen/lower/operands.h"

/* Starts a call that makes all of output 0. */
#define CALL_ELEMENTWISE(it, p, name) CALL(it, p, name, rows_in(output_at(it, 0)))

/* The same for a kernel of one input, with its operands and its field `length`. */
#define CALL_UNARY(it, p, name)                                                                    \
    do {                                                                                           \
        CALL_ELEMENTWISE(it, p, name);                                                             \
        TRY(snug_pass_unary(it, &(p)->length));                                                    \
    } while (0)

/* elementwise_operands.c. Passing an input also lets the output overwrite it. */

snug_status snug_pass_unary(struct lowering *it, int32_t *length);
/* Passes `count` inputs and the output. `shape` is the parameters' field of that name. */
snug_status snug_pass_broadcast(struct lowering *it, struct broadcasting *shape, size_t count);
/* Refuses operands of 8 or 16 bits that lack one scale and a zero point within their type. */
snug_status snug_require_one_scale_each(struct lowering *it);
/* The integer as which a kernel loads an element of 1, 2 or 4 bytes. */
int32_t snug_integer_type_of(const struct value *value);
/* Of output 0, after any fused activation. */
snug_status snug_quantised_range(struct lowering *it, struct quantised_range *range);
/* `range` is the parameters' field of that name. */
snug_status snug_note_quantised_range(struct lowering *it, const struct quantised_range *range);
snug_status snug_set_quantised_range(struct lowering *it, struct quantised_range *range);

/* elementwise_arithmetic.c */

snug_status snug_lower_arithmetic(struct lowering *it, enum combination combination);
snug_status snug_lower_logic(struct lowering *it, enum combination combination);
snug_status snug_lower_floor_division(struct lowering *it, bool gives_remainder);
snug_status snug_lower_comparison(struct lowering *it, int32_t outcomes);
lower_fn snug_lower_select, snug_lower_power;

/* elementwise_sums.c */

lower_fn snug_lower_add_n;

/* elementwise_functions.c */

/* Lowers a function of one 8-bit input to a table of its 256 results. */
typedef int32_t byte_function(const void *context, int32_t x);
snug_status snug_tabulate(struct lowering *it, byte_function *function, const void *context);

enum rectifier {
    RECTIFIER_NONE, /* It only requantises. */
    RECTIFIER_RELU,
    RECTIFIER_RELU6,
    RECTIFIER_LEAKY,
    RECTIFIER_ABS
};

snug_status snug_lower_integer_rectifier(struct lowering *it, enum rectifier rectifier);
lower_fn snug_lower_integer_elu, snug_lower_integer_hard_swish, snug_lower_integer_rsqrt,
    snug_lower_logical_not, snug_lower_table;

/* elementwise_conversions.c */

lower_fn snug_lower_quantize, snug_lower_dequantize, snug_lower_cast;

#endif
