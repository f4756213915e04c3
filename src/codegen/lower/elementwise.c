/* Operators that work element by element: their list, and the functions of one float. */
#include "codegen/lower/elementwise.h"

#include "codegen/kernels/abs_float.h"
#include "codegen/kernels/ceil_float.h"
#include "codegen/kernels/cos_float.h"
#include "codegen/kernels/elu_float.h"
#include "codegen/kernels/erf_float.h"
#include "codegen/kernels/exp_float.h"
#include "codegen/kernels/floor_float.h"
#include "codegen/kernels/gelu_by_tanh_float.h"
#include "codegen/kernels/gelu_float.h"
#include "codegen/kernels/hard_swish_float.h"
#include "codegen/kernels/log_float.h"
#include "codegen/kernels/neg_float.h"
#include "codegen/kernels/rectify_float.h"
#include "codegen/kernels/round_float.h"
#include "codegen/kernels/rsqrt_float.h"
#include "codegen/kernels/sin_float.h"
#include "codegen/kernels/sqrt_float.h"
#include "codegen/kernels/square_float.h"

static bool is_of_floats(const struct lowering *it)
{
    return maps_type(it, ELEMENT_FLOAT32, ELEMENT_FLOAT32);
}

/* Defines lower_NAME_float, which calls the kernel NAME_float. */
#define LOWER_FUNCTION(name)                                                                       \
    DEFINE_KERNEL(name##_float, 2);                                                                \
    static snug_status lower_##name##_float(struct lowering *it)                                   \
    {                                                                                              \
        struct name##_float *p;                                                                    \
        if (!is_of_floats(it))                                                                     \
            return snug_refuse_types(it);                                                          \
        CALL_UNARY(it, p, name##_float);                                                           \
        return SNUG_OK;                                                                            \
    }

LOWER_FUNCTION(abs)
LOWER_FUNCTION(ceil)
LOWER_FUNCTION(cos)
LOWER_FUNCTION(elu)
LOWER_FUNCTION(erf)
LOWER_FUNCTION(exp)
LOWER_FUNCTION(floor)
LOWER_FUNCTION(gelu)
LOWER_FUNCTION(gelu_by_tanh)
LOWER_FUNCTION(hard_swish)
LOWER_FUNCTION(log)
LOWER_FUNCTION(neg)
LOWER_FUNCTION(round)
LOWER_FUNCTION(rsqrt)
LOWER_FUNCTION(sin)
LOWER_FUNCTION(sqrt)
LOWER_FUNCTION(square)

DEFINE_KERNEL(rectify_float, 2);

static snug_status lower_rectifier(struct lowering *it, enum rectifier rectifier)
{
    struct rectify_float *p;
    bool is_leaky = rectifier == RECTIFIER_LEAKY;
    if (!is_of_floats(it))
        return snug_lower_integer_rectifier(it, rectifier);
    if (rectifier == RECTIFIER_ABS)
        return lower_abs_float(it);
    CALL_UNARY(it, p, rectify_float);
    SET(it, p->slope, is_leaky ? (float)snug_real_setting(it, "alpha") : 1);
    SET(it, p->low, is_leaky ? -INFINITY : 0);
    SET(it, p->high, rectifier == RECTIFIER_RELU6 ? 6 : INFINITY);
    return SNUG_OK;
}

#define LOWER_AS(opcode, call)                                                                     \
    static snug_status lower_##opcode(struct lowering *it)                                         \
    {                                                                                              \
        return call;                                                                               \
    }

LOWER_AS(add, snug_lower_arithmetic(it, COMBINE_ADD))
LOWER_AS(subtract, snug_lower_arithmetic(it, COMBINE_SUBTRACT))
LOWER_AS(multiply, snug_lower_arithmetic(it, COMBINE_MULTIPLY))
LOWER_AS(divide, snug_lower_arithmetic(it, COMBINE_DIVIDE))
LOWER_AS(maximum, snug_lower_arithmetic(it, COMBINE_MAXIMUM))
LOWER_AS(minimum, snug_lower_arithmetic(it, COMBINE_MINIMUM))
LOWER_AS(squared_difference, snug_lower_arithmetic(it, COMBINE_SQUARED_DIFFERENCE))
LOWER_AS(prelu, snug_lower_arithmetic(it, COMBINE_PRELU))
LOWER_AS(floor_div, snug_lower_floor_division(it, false))
LOWER_AS(floor_mod, snug_lower_floor_division(it, true))
LOWER_AS(logical_and, snug_lower_logic(it, COMBINE_MINIMUM))
LOWER_AS(logical_or, snug_lower_logic(it, COMBINE_MAXIMUM))
LOWER_AS(equal, snug_lower_comparison(it, OUTCOME_EQUAL))
LOWER_AS(less, snug_lower_comparison(it, OUTCOME_LESS))
LOWER_AS(less_equal, snug_lower_comparison(it, OUTCOME_LESS | OUTCOME_EQUAL))
LOWER_AS(greater, snug_lower_comparison(it, OUTCOME_GREATER))
LOWER_AS(greater_equal, snug_lower_comparison(it, OUTCOME_GREATER | OUTCOME_EQUAL))
LOWER_AS(not_equal, snug_lower_comparison(it, OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_UNORDERED))
LOWER_AS(abs, lower_rectifier(it, RECTIFIER_ABS))
LOWER_AS(relu, lower_rectifier(it, RECTIFIER_RELU))
LOWER_AS(relu6, lower_rectifier(it, RECTIFIER_RELU6))
LOWER_AS(leaky_relu, lower_rectifier(it, RECTIFIER_LEAKY))
LOWER_AS(elu, is_of_floats(it) ? lower_elu_float(it) : snug_lower_integer_elu(it))
LOWER_AS(hard_swish,
         is_of_floats(it) ? lower_hard_swish_float(it) : snug_lower_integer_hard_swish(it))
LOWER_AS(rsqrt, is_of_floats(it) ? lower_rsqrt_float(it) : snug_lower_integer_rsqrt(it))
LOWER_AS(gelu,
         snug_setting(it, "approximate") ? lower_gelu_by_tanh_float(it) : lower_gelu_float(it))

const struct lowering_rule snug_elementwise_lowerings[] = {
    {"abs", lower_abs},
    {"add", lower_add},
    {"add_n", snug_lower_add_n},
    {"cast", snug_lower_cast},
    {"ceil", lower_ceil_float},
    {"cos", lower_cos_float},
    {"dequantize", snug_lower_dequantize},
    {"divide", lower_divide},
    {"elu", lower_elu},
    {"equal", lower_equal},
    {"erf", lower_erf_float},
    {"exp", lower_exp_float},
    {"floor", lower_floor_float},
    {"floor_div", lower_floor_div},
    {"floor_mod", lower_floor_mod},
    {"gelu", lower_gelu},
    {"gelu_by_tanh", lower_gelu_by_tanh_float},
    {"greater", lower_greater},
    {"greater_equal", lower_greater_equal},
    {"hard_swish", lower_hard_swish},
    {"leaky_relu", lower_leaky_relu},
    {"less", lower_less},
    {"less_equal", lower_less_equal},
    {"log", lower_log_float},
    {"logical_and", lower_logical_and},
    {"logical_not", snug_lower_logical_not},
    {"logical_or", lower_logical_or},
    {"maximum", lower_maximum},
    {"minimum", lower_minimum},
    {"multiply", lower_multiply},
    {"neg", lower_neg_float},
    {"not_equal", lower_not_equal},
    {"power", snug_lower_power},
    {"prelu", lower_prelu},
    {"quantize", snug_lower_quantize},
    {"relu", lower_relu},
    {"relu6", lower_relu6},
    {"round", lower_round_float},
    {"rsqrt", lower_rsqrt},
    {"select", snug_lower_select},
    {"sin", lower_sin_float},
    {"sqrt", lower_sqrt_float},
    {"square", lower_square_float},
    {"squared_difference", lower_squared_difference},
    {"subtract", lower_subtract},
    {"table", snug_lower_table},
    {0}};
