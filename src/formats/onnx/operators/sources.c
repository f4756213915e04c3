/* Operators that make a tensor from settings, or from a shape. */
#include "formats/onnx/operators/rules.h"

static void fill(struct rule *rule, struct fact *out, union number number)
{
    union number *numbers = snug_alloc_elements(rule, out);
    for (int64_t i = 0; numbers && i < count_of(out); i++)
        numbers[i] = number;
}

static void constant(struct rule *rule)
{
    const struct attribute *a;
    if (((a = given(rule, "value")) || (a = given(rule, "sparse_value"))) && a->tensor)
        *rule->out = a->tensor->fact;
    else if ((a = given(rule, "value_int")))
        fill(rule, scalar_out(rule, 0, ONNX_INT64), (union number){.integer = a->integer});
    else if ((a = given(rule, "value_float")))
        fill(rule, scalar_out(rule, 0, ONNX_FLOAT), (union number){.real = a->real});
    else if ((a = given(rule, "value_ints")) && a->integers.count)
        SHAPE(rule, 0, ONNX_INT64, (int64_t)a->integers.count)->numbers = a->integers.at;
    else if (a)
        snug_alloc_elements(rule, SHAPE(rule, 0, ONNX_INT64, 0));
    else if ((a = given(rule, "value_floats")))
        SHAPE(rule, 0, ONNX_FLOAT, (int64_t)a->reals.count)->numbers = a->reals.at;
    else if ((a = given(rule, "value_strings")))
        SHAPE(rule, 0, ONNX_STRING, (int64_t)a->text_count);
    else if (given(rule, "value_string"))
        scalar_out(rule, 0, ONNX_STRING);
    else
        snug_rule_fail(rule, "it has no value");
}

static void constant_of_shape(struct rule *rule)
{
    const struct attribute *value = given(rule, "value");
    const struct fact *one = value && value->tensor ? &value->tensor->fact : NULL;
    struct fact *out =
        snug_out_from_list(rule, 0, one ? one->type : ONNX_FLOAT, snug_lengths(rule, NULL, 0));
    if (!one || (one->numbers && count_of(one)))
        fill(rule, out, one ? one->numbers[0] : (union number){.real = 0});
}

static int64_t clipped_axis(int64_t axis, uint32_t rank)
{
    return MIN(MAX(axis < 0 ? axis + rank : axis, 0), rank);
}

static void shape(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    int64_t first = clipped_axis(snug_int(rule, "start", 0), in->rank),
            end = clipped_axis(snug_int(rule, "end", in->rank), in->rank);
    union number *numbers =
        snug_alloc_elements(rule, SHAPE(rule, 0, ONNX_INT64, MAX(end - first, 0)));
    for (int64_t i = first; numbers && i < end; i++)
        numbers[i - first].integer = in->dims[i];
}

static void size(struct rule *rule)
{
    fill(rule, scalar_out(rule, 0, ONNX_INT64),
         (union number){.integer = count_of(snug_in(rule, 0))});
}

static void range(struct rule *rule)
{
    enum onnx_type type = snug_in(rule, 0)->type;
    struct fact *out = SHAPE(rule, 0, type, 0);
    union number step = is_real(out) ? (union number){.real = 1} : (union number){.integer = 1};
    snug_length(rule, 0);
    snug_length(rule, 1);
    if (has(rule, 2))
        snug_scalar(rule, 2);
    if (is_stuck(rule))
        return;
    step = has(rule, 2) ? snug_onnx_cast(rule->in[2], 0, type) : step;
    struct range start = snug_element(rule, 0, 0), span = snug_element(rule, 1, 0);
    rule->is_nonlinear = !is_point(start) && !move_together(start, span);
    /* ONNX Runtime counts in double precision, whatever the type. */
    if (!snug_range_cast(rule->in[1]->type, type, &span) ||
        !snug_range_apply(SUBTRACT, is_real(out) ? ONNX_DOUBLE : ONNX_INT64, &span, start))
        rule->unknown_input = 2;
    double stride = is_real(out) ? step.real : (double)step.integer;
    union number distance =
        (rule->runs_on == LOWER_BOUNDS) == (stride > 0) ? span.least : span.most;
    if (stride == 0)
        snug_rule_fail(rule, "its step is 0");
    else
        out->dims[0] = clamped(
            MAX(-floor_of(-(is_real(out) ? distance.real : (double)distance.integer) / stride), 0));
    /* Half precision is added up in a type that an attribute chooses. */
    union number *numbers = type != ONNX_HALF ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < out->dims[0]; i++) {
        numbers[i] = end_of(rule, start);
        if (!snug_range_apply(ADD, type, &start, (struct range){step, step, {0}}))
            out->numbers = NULL;
    }
}

static void like_input(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 0))->type =
        snug_type(rule, "dtype", snug_in(rule, 0)->type);
}

static void of_given_shape(struct rule *rule)
{
    snug_out_from_list(rule, 0, snug_type(rule, "dtype", ONNX_FLOAT),
                       snug_list(rule, "shape", SIZE_MAX));
}

static void multinomial(struct rule *rule)
{
    SHAPE(rule, 0, snug_type(rule, "dtype", ONNX_INT32), snug_dim(rule, 0, 0),
          snug_int(rule, "sample_size", 1));
}

static void window(struct rule *rule)
{
    SHAPE(rule, 0, snug_type(rule, "output_datatype", ONNX_FLOAT), snug_length(rule, 0));
}

static void mel_weights(struct rule *rule)
{
    int64_t bins = snug_length(rule, 0), length = snug_length(rule, 1);
    SHAPE(rule, 0, snug_type(rule, "output_datatype", ONNX_FLOAT), length / 2 + 1, bins);
}

const struct onnx_op snug_onnx_sources[] = {
    {"Constant", constant, KIND_DISCRETE, NO_FLOPS, 0},
    {"ConstantOfShape", constant_of_shape, KIND_DISCRETE, NO_FLOPS, 0},
    {"Shape", shape, KIND_DISCRETE, READS_SHAPE | NO_FLOPS, 0},
    {"Size", size, KIND_DISCRETE, READS_SHAPE | NO_FLOPS, 0},
    {"Range", range, KIND_DISCRETE, 0, 0},
    {MICROSOFT "Range", range, KIND_DISCRETE, 0, 0},
    {"EyeLike", like_input, KIND_DISCRETE, NO_FLOPS, 0},
    {"Bernoulli", like_input, KIND_DISCRETE, RANDOM, 0},
    {"RandomNormalLike", like_input, KIND_DISCRETE, RANDOM, 0},
    {"RandomUniformLike", like_input, KIND_DISCRETE, RANDOM, 0},
    {"RandomNormal", of_given_shape, KIND_DISCRETE, RANDOM, 0},
    {"RandomUniform", of_given_shape, KIND_DISCRETE, RANDOM, 0},
    {"Multinomial", multinomial, KIND_DISCRETE, RANDOM, 0},
    {"HannWindow", window, KIND_DISCRETE, TRANSCENDENTAL, 0},
    {"HammingWindow", window, KIND_DISCRETE, TRANSCENDENTAL, 0},
    {"BlackmanWindow", window, KIND_DISCRETE, TRANSCENDENTAL, 0},
    {"MelWeightMatrix", mel_weights, KIND_DISCRETE, 0, 0},
    {0}};
