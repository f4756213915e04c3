/* Operators that change the type of each element. */
#include "codegen/kernels/cast_elements.h"
#include "codegen/kernels/cast_int64.h"
#include "codegen/kernels/dequantise_integers.h"
#include "codegen/kernels/quantise_float.h"
#include "codegen/kernels/widen_float16.h"
#include "codegen/lower/elementwise.h"

DEFINE_KERNEL(cast_elements, 2);
DEFINE_KERNEL(cast_int64, 2);
DEFINE_KERNEL(dequantise_integers, 2);
DEFINE_KERNEL(quantise_float, 2);
DEFINE_KERNEL(widen_float16, 2);

static bool is_narrow_integer(enum element type)
{
    return type == ELEMENT_INT8 || type == ELEMENT_UINT8 || type == ELEMENT_INT16;
}

static bool is_castable(enum element type)
{
    return is_narrow_integer(type) || type == ELEMENT_INT32 || type == ELEMENT_UINT32 ||
           type == ELEMENT_FLOAT32;
}

static snug_status lower_requantisation(struct lowering *it)
{
    const struct value *const operands[] = {input_at(it, 0), output_at(it, 0)};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (!is_narrow_integer(operands[i]->type) && operands[i]->type != ELEMENT_INT32)
            return snug_refuse_types(it);
        REQUIRE(it, operands[i]->quantisation.count == 1 && operands[i]->scale > 0,
                "each operand needs one scale above 0");
    }
    return snug_lower_integer_rectifier(it, RECTIFIER_NONE);
}

snug_status snug_lower_quantize(struct lowering *it)
{
    struct quantise_float *p;
    const struct value *output = output_at(it, 0);
    TRY(snug_require_one_scale_each(it));
    if (input_at(it, 0)->type != ELEMENT_FLOAT32 || !is_narrow_integer(output->type))
        return lower_requantisation(it);
    CALL_UNARY(it, p, quantise_float);
    SET(it, p->type, snug_integer_type_of(output));
    SET(it, p->scale, output->scale);
    SET(it, p->to_even, snug_setting(it, "to_even"));
    return snug_set_quantised_range(it, &p->range);
}

static snug_status lower_widening(struct lowering *it)
{
    struct widen_float16 *p;
    CALL_UNARY(it, p, widen_float16);
    return SNUG_OK;
}

snug_status snug_lower_dequantize(struct lowering *it)
{
    struct dequantise_integers *p;
    const struct value *input = input_at(it, 0);
    if (output_at(it, 0)->type != ELEMENT_FLOAT32 ||
        !(is_narrow_integer(input->type) || input->type == ELEMENT_FLOAT16))
        return snug_refuse_types(it);
    if (input->type == ELEMENT_FLOAT16)
        return lower_widening(it);
    TRY(snug_require_one_scale_each(it));
    CALL_UNARY(it, p, dequantise_integers);
    SET(it, p->type, snug_integer_type_of(input));
    SET(it, p->zero_point, input->zero_point);
    SET(it, p->scale, input->scale);
    return SNUG_OK;
}

static enum cast_kind kind_of_cast(enum element from, enum element to)
{
    if ((from == ELEMENT_FLOAT32) == (to == ELEMENT_FLOAT32))
        return CAST_INTEGERS;
    if (to == ELEMENT_FLOAT32)
        return from == ELEMENT_UINT32 ? CAST_UNSIGNED_TO_FLOAT : CAST_SIGNED_TO_FLOAT;
    return to == ELEMENT_UINT32 ? CAST_FLOAT_TO_UNSIGNED : CAST_FLOAT_TO_SIGNED;
}

/* An imported model computes in int32, and has int64 only as an input or output. */
static snug_status lower_int64_cast(struct lowering *it)
{
    struct cast_int64 *p;
    CALL_UNARY(it, p, cast_int64);
    SET(it, p->widens, output_at(it, 0)->type == ELEMENT_INT64);
    return SNUG_OK;
}

snug_status snug_lower_cast(struct lowering *it)
{
    struct cast_elements *p;
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    if (it->program->imported->is_imported && MAX(input->width, output->width) == 8 &&
        (input->type == ELEMENT_INT32 || output->type == ELEMENT_INT32))
        return lower_int64_cast(it);
    if (!(is_castable(input->type) || input->type == ELEMENT_BOOL) || !is_castable(output->type))
        return snug_refuse_types(it);
    CALL_UNARY(it, p, cast_elements);
    SET(it, p->kind, (int32_t)kind_of_cast(input->type, output->type));
    SET(it, p->from_type, snug_integer_type_of(input));
    SET(it, p->to_type, snug_integer_type_of(output));
    return SNUG_OK;
}
