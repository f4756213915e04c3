/* Operators that make each element from the same element of their inputs. */
#include "formats/onnx/operators/rules.h"

static bool are_known(const struct rule *rule)
{
    for (size_t i = 0; i < rule->in_count; i++)
        if (rule->in[i] && !(rule->in[i]->numbers && count_of(rule->in[i])))
            return false;
    return true;
}

static struct range element(const struct rule *rule, size_t input, int64_t index)
{
    return snug_element(rule, input, snug_broadcast_index(rule->out, index, rule->in[input]));
}

/* Applies the formula to the result so far and an element of the input, both in that type. */
static bool fold(struct rule *rule, enum formula formula, enum onnx_type type, struct range *result,
                 size_t input, int64_t index)
{
    if (!has(rule, input))
        return false;
    struct range operand = element(rule, input, index);
    return snug_range_cast(rule->in[input]->type, type, &operand) &&
           snug_combine(rule, formula, type, result, operand);
}

static void evaluate(struct rule *rule, enum formula formula)
{
    /* An integer may be raised to a real power. */
    bool is_mixed = formula == POWER && !is_real(snug_in(rule, 0)) && is_real(snug_in(rule, 1));
    enum onnx_type type = is_mixed ? ONNX_DOUBLE : snug_in(rule, 0)->type;
    size_t operands = formula >= EQUAL ? MIN(rule->in_count, 2) : rule->in_count;
    union number *numbers =
        formula && are_known(rule) ? snug_alloc_elements(rule, rule->out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(rule->out); i++) {
        struct range result = element(rule, 0, i);
        bool is_found = snug_range_cast(rule->in[0]->type, type, &result) &&
                        (formula >= ADD || snug_combine(rule, formula, type, &result, result));
        for (size_t k = 1; formula >= ADD && k < operands; k++)
            is_found = is_found && fold(rule, formula, type, &result, k, i);
        if (!is_found || (is_mixed && !snug_range_cast(type, rule->out->type, &result)))
            rule->out->numbers = NULL;
        numbers[i] = end_of(rule, result);
    }
}

static void same(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0));
    evaluate(rule, (enum formula)rule->op->variant);
}

static struct fact *broadcast_all(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    /* Before opset 7 the second input could line up with any axis of the first. */
    for (size_t i = 1; i < rule->in_count && !snug_int(rule, "broadcast", 0); i++)
        snug_broadcast(rule, out, snug_in(rule, i));
    return out;
}

static void broadcast(struct rule *rule)
{
    enum formula formula = snug_int(rule, "fmod", 0) ? REMAINDER : (enum formula)rule->op->variant;
    struct fact *out = broadcast_all(rule);
    if (formula >= EQUAL)
        out->type = ONNX_BOOL;
    if (!snug_int(rule, "axis", 0))
        evaluate(rule, formula);
}

static void test(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type = ONNX_BOOL;
}

static void where(struct rule *rule)
{
    struct fact *out = broadcast_all(rule);
    out->type = snug_in(rule, 1)->type;
    bool is_valid = snug_in(rule, 0)->type == ONNX_BOOL && snug_in(rule, 2)->type == out->type;
    union number *numbers = is_valid && are_known(rule) ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(out); i++) {
        struct range condition = element(rule, 0, i),
                     chosen = element(rule, condition.most.integer ? 1 : 2, i);
        if (!is_point(condition)) {
            chosen = snug_range_hull(out->type, chosen, element(rule, 2, i));
            rule->is_nonlinear = true;
        }
        numbers[i] = end_of(rule, chosen);
    }
}

static void clip(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    const struct attribute *ends[] = {given(rule, "min"), given(rule, "max")};
    union number *numbers = are_known(rule) ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(out); i++) {
        struct range result = element(rule, 0, i);
        for (size_t end = 0; end < 2; end++) {
            enum formula formula = end ? LEAST : GREATEST;
            union number limit = {.real = ends[end] ? ends[end]->real : 0};
            bool is_found = has(rule, end + 1)
                                ? fold(rule, formula, out->type, &result, end + 1, i)
                                : !ends[end] || !is_real(out) ||
                                      snug_combine(rule, formula, out->type, &result,
                                                   (struct range){limit, limit, {0}});
            out->numbers = is_found ? out->numbers : NULL;
        }
        numbers[i] = end_of(rule, result);
    }
}

/* Before opset 6 the type is a string. */
static enum onnx_type type_to_cast_to(struct rule *rule)
{
    static const char *const NAMES[] = {"FLOAT",  "UINT8",  "INT8",   "UINT16", "INT16",
                                        "INT32",  "INT64",  "STRING", "BOOL",   "FLOAT16",
                                        "DOUBLE", "UINT32", "UINT64"};
    for (size_t i = 0; rule->frame->opset < 6 && i < COUNT_OF(NAMES); i++)
        if (snug_says(rule, "to", NAMES[i]))
            return (enum onnx_type)(ONNX_FLOAT + i);
    return snug_type(rule, "to", ONNX_UNDEFINED);
}

static void cast(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_like(rule, 0, in);
    out->type = rule->op->variant ? snug_in(rule, 1)->type : type_to_cast_to(rule);
    rule->layout = out->type == in->type ? SAME_BYTES : NEW_BYTES;
    union number *numbers = in->numbers ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(out); i++) {
        struct range range = snug_element(rule, 0, i);
        if (!snug_range_cast(in->type, out->type, &range))
            out->numbers = NULL;
        numbers[i] = end_of(rule, range);
    }
}

static void quantise(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type =
        has(rule, 2) ? snug_in(rule, 2)->type : snug_type(rule, "output_dtype", ONNX_UINT8);
}

static void dequantise(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type =
        snug_type(rule, "output_dtype", snug_in(rule, 1)->type);
}

static void quantise_dynamically(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type = ONNX_UINT8;
    scalar_out(rule, 1, ONNX_FLOAT);
    scalar_out(rule, 2, ONNX_UINT8);
}

static void quantised_pair(struct rule *rule)
{
    snug_broadcast(rule, snug_out_like(rule, 0, snug_in(rule, 0)), snug_in(rule, 3));
}

static void quantised_choice(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 1));
    snug_broadcast(rule, out, snug_in(rule, 0));
    snug_broadcast(rule, out, snug_in(rule, 4));
}

static void reinterpret(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type = snug_type(rule, "to", ONNX_UNDEFINED);
    rule->layout = SAME_BYTES;
}

static void dropout(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0), *trains = has(rule, 2) ? snug_in(rule, 2) : NULL;
    snug_out_like(rule, 0, in);
    snug_out_like(rule, 1, in)->type = rule->frame->opset >= 10 ? ONNX_BOOL : in->type;
    rule->is_random = trains ? !trains->numbers || !count_of(trains) || integer_at(trains, 0)
                             : rule->frame->opset < 7 && !snug_int(rule, "is_test", 0);
    rule->layout = rule->is_random ? NEW_BYTES : SAME_BYTES;
}

static void halve_last(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    out->dims[snug_axis(rule, -1, out->rank)] /= 2;
}

const struct onnx_op snug_onnx_elementwise[] = {
    {"Neg", same, KIND_LINEAR, OVERWRITES_FIRST, NEGATE},
    {"Abs", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, ABSOLUTE},
    {"Reciprocal", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, RECIPROCAL},
    {"HardSwish", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, 0},
    {"Softsign", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, 0},
    {"Shrink", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, 0},
    {"PRelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST, 0},
    {"Relu", same, KIND_ACTIVATION, OVERWRITES_FIRST, RECTIFY},
    {"LeakyRelu", same, KIND_ACTIVATION, OVERWRITES_FIRST, 0},
    {"HardSigmoid", same, KIND_ACTIVATION, OVERWRITES_FIRST, 0},
    {"ThresholdedRelu", same, KIND_ACTIVATION, OVERWRITES_FIRST, 0},
    {"Sqrt", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, ROOT},
    {"Exp", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Tanh", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Sigmoid", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Elu", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Selu", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Celu", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Softplus", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Tan", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Expm1", same, KIND_ACTIVATION, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Log1p", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Log", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Sin", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Cos", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Asin", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Acos", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Atan", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Sinh", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Cosh", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Asinh", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Acosh", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Atanh", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Erf", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Gelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Mish", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Swish", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {MICROSOFT "Gelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {MICROSOFT "FastGelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {MICROSOFT "BiasGelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {MICROSOFT "QuickGelu", same, KIND_ELEMENTWISE, OVERWRITES_FIRST | TRANSCENDENTAL, 0},
    {"Sign", same, KIND_ROUNDING, OVERWRITES_FIRST, SIGN},
    {"Floor", same, KIND_ROUNDING, OVERWRITES_FIRST, FLOOR},
    {"Ceil", same, KIND_ROUNDING, OVERWRITES_FIRST, CEILING},
    {"Round", same, KIND_ROUNDING, OVERWRITES_FIRST, ROUND},
    {"Not", same, KIND_DISCRETE, OVERWRITES_FIRST, NOT},
    {"BitwiseNot", same, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"ai.onnx.ml:Binarizer", same, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"ai.onnx.ml:Imputer", same, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {MICROSOFT "QLinearSigmoid", same, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {MICROSOFT "QLinearLeakyRelu", same, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"Clip", clip, KIND_ACTIVATION, OVERWRITES_FIRST, 0},
    {"Add", broadcast, KIND_ADD, OVERWRITES_ANY, ADD},
    {"Sum", broadcast, KIND_ADD, OVERWRITES_ANY, ADD},
    {MICROSOFT "BiasAdd", broadcast, KIND_ADD, OVERWRITES_ANY, 0},
    {"Sub", broadcast, KIND_LINEAR, OVERWRITES_ANY, SUBTRACT},
    {"Mean", broadcast, KIND_LINEAR, OVERWRITES_ANY, 0},
    {"Mul", broadcast, KIND_MULTIPLY, OVERWRITES_ANY, MULTIPLY},
    {"SwiGLU", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY | TRANSCENDENTAL, 0},
    {"GeGLU", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY | TRANSCENDENTAL, 0},
    {"Div", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY, DIVIDE},
    {"Mod", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY, MODULO},
    {"Min", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY, LEAST},
    {"Max", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY, GREATEST},
    {"Pow", broadcast, KIND_ELEMENTWISE, OVERWRITES_ANY | TRANSCENDENTAL, POWER},
    {"And", broadcast, KIND_DISCRETE, OVERWRITES_ANY, AND},
    {"Or", broadcast, KIND_DISCRETE, OVERWRITES_ANY, OR},
    {"Xor", broadcast, KIND_DISCRETE, OVERWRITES_ANY, XOR},
    {"BitwiseAnd", broadcast, KIND_DISCRETE, OVERWRITES_ANY, AND},
    {"BitwiseOr", broadcast, KIND_DISCRETE, OVERWRITES_ANY, OR},
    {"BitwiseXor", broadcast, KIND_DISCRETE, OVERWRITES_ANY, XOR},
    {"BitShift", broadcast, KIND_DISCRETE, OVERWRITES_ANY, 0},
    {"Equal", broadcast, KIND_DISCRETE, OVERWRITES_ANY, EQUAL},
    {"Less", broadcast, KIND_DISCRETE, OVERWRITES_ANY, LESS},
    {"LessOrEqual", broadcast, KIND_DISCRETE, OVERWRITES_ANY, LESS_OR_EQUAL},
    {"Greater", broadcast, KIND_DISCRETE, OVERWRITES_ANY, GREATER},
    {"GreaterOrEqual", broadcast, KIND_DISCRETE, OVERWRITES_ANY, GREATER_OR_EQUAL},
    {"StringConcat", broadcast, KIND_DISCRETE, OVERWRITES_ANY, 0},
    {"IsNaN", test, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"IsInf", test, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"RegexFullMatch", test, KIND_DISCRETE, OVERWRITES_FIRST, 0},
    {"Where", where, KIND_ELEMENTWISE, OVERWRITES_ANY, 0},
    {"Cast", cast, KIND_CAST, OVERWRITES_FIRST, 0},
    {"CastLike", cast, KIND_CAST, OVERWRITES_FIRST, 1},
    {"QuantizeLinear", quantise, KIND_CAST, OVERWRITES_FIRST, 0},
    {MICROSOFT "QuantizeLinear", quantise, KIND_CAST, OVERWRITES_FIRST, 0},
    {"DequantizeLinear", dequantise, KIND_CAST, OVERWRITES_FIRST, 0},
    {MICROSOFT "DequantizeLinear", dequantise, KIND_CAST, OVERWRITES_FIRST, 0},
    {"DynamicQuantizeLinear", quantise_dynamically, KIND_DISCRETE, 0, 0},
    {MICROSOFT "QLinearAdd", quantised_pair, KIND_DISCRETE, OVERWRITES_ANY, 0},
    {MICROSOFT "QLinearMul", quantised_pair, KIND_DISCRETE, OVERWRITES_ANY, 0},
    {MICROSOFT "QLinearWhere", quantised_choice, KIND_DISCRETE, 0, 0},
    {"BitCast", reinterpret, KIND_DISCRETE, NO_FLOPS, 0},
    {"Dropout", dropout, KIND_DROPOUT, OVERWRITES_FIRST, 0},
    {MICROSOFT "BiasSplitGelu", halve_last, KIND_UNKNOWN, TRANSCENDENTAL, 0},
    {0}};
