/* Operators that pack small codes into words, or unpack them. */
#include "formats/onnx/operators/rules.h"

/* The bits that hold a group of digits. */
static int64_t width_of_group(struct rule *rule, int64_t radix, int64_t digits)
{
    uint64_t codes = 1;
    int64_t width = 0;
    for (int64_t i = 0; i < MIN(digits, 64); i++)
        codes = saturating_mul(codes, (uint64_t)MAX(radix, 0));
    if (radix < 2 || codes > INT64_MAX)
        snug_rule_fail(rule, "it needs 'bits', or a 'radix' and a 'group_size' that fit 63 bits");
    while (width < 63 && (uint64_t)1 << width < codes)
        width++;
    return width;
}

static void pack(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    int64_t *dim = &out->dims[snug_axis(rule, snug_int(rule, "axis", -1), out->rank)];
    int64_t digits = snug_int(rule, "group_size", 1),
            width = given(rule, "bits") ? snug_int(rule, "bits", 0)
                                        : width_of_group(rule, snug_int(rule, "radix", 0), digits);
    out->type = snug_type(rule, "output_type", ONNX_UINT8);
    int64_t word = snug_onnx_types[out->type].bits,
            groups = snug_quotient(rule, *dim + digits - 1, digits);
    *dim = clamped(snug_quotient(rule, times(groups, width) + word - 1, word));
    rule->is_nonlinear = digits > 1;
}

static void unpack(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    out->type = ONNX_UINT8;
    out->dims[snug_axis(rule, snug_int(rule, "axis", -1), out->rank)] = snug_length(rule, 1);
}

static void dequantise(struct rule *rule)
{
    snug_out_from_list(rule, 0, snug_type(rule, "output_dtype", ONNX_FLOAT),
                       snug_list(rule, "shape", SIZE_MAX));
}

const struct onnx_op snug_onnx_packings[] = {{"Pack", pack, KIND_DISCRETE, 0, 0},
                                             {"Unpack", unpack, KIND_DISCRETE, 0, 0},
                                             {"DequantizePacked", dequantise, KIND_DISCRETE, 0, 0},
                                             {0}};
