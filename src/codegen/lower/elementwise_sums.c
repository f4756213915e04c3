/* Sums of any number of tensors. Each call after the first adds more terms to the sum so far. */
#include "codegen/kernels/add_terms_float.h"
#include "codegen/kernels/add_terms_int8.h"
#include "codegen/lower/elementwise.h"

enum {
    TERMS_PER_CALL = 5,
    MAX_TERMS = 1 << 16
};

DEFINE_KERNEL(add_terms_float, 6);
DEFINE_KERNEL(add_terms_int8, 6);

/* A call adds the inputs [first, end) to `sum`, and stores the result in `to`. */
struct addition {
    const struct value *sum, *to;
    size_t first, end;
};

static snug_status pass_terms(struct lowering *it, struct addition addition)
{
    const struct value *output = output_at(it, 0);
    int32_t length = snug_row_length(output);
    TRY(snug_pass(it, addition.sum, length * (addition.first == 1 ? output->width : 4)));
    /* The last call may have too few terms. Inputs past the end are passed as absent. */
    for (size_t i = addition.first; i < addition.first + TERMS_PER_CALL - 1; i++)
        TRY(snug_pass(it, input_at(it, i), length * input_at(it, i)->width));
    return snug_pass(it, addition.to, length * (addition.to == output ? output->width : 4));
}

static snug_status add_floats(struct lowering *it, struct addition addition)
{
    struct add_terms_float *p;
    CALL_ELEMENTWISE(it, p, add_terms_float);
    SET(it, p->length, snug_row_length(output_at(it, 0)));
    SET(it, p->terms, (int32_t)(addition.end - addition.first + 1));
    return pass_terms(it, addition);
}

static snug_status add_int8s(struct lowering *it, struct addition addition)
{
    struct add_terms_int8 *p;
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    CALL_ELEMENTWISE(it, p, add_terms_int8);
    SET(it, p->length, snug_row_length(output));
    SET(it, p->terms, (int32_t)(addition.end - addition.first + 1));
    SET(it, p->first_type, addition.first == 1 ? TYPED_INT8 : TYPED_INT32);
    SET(it, p->is_partial, addition.to != output);
    /* TFLite Micro subtracts the zero point once more than there are terms. */
    SET(it, p->offset, -input->zero_point * (int32_t)(it->op->inputs.count + 1));
    SET(it, p->gain, 1 << 19);
    SET_SCALE(it, p->scale, input->scale / (0x1p19 * output->scale));
    TRY(snug_set_quantised_range(it, &p->range));
    return pass_terms(it, addition);
}

static snug_status check_terms(struct lowering *it)
{
    const struct value *first = input_at(it, 0), *output = output_at(it, 0);
    REQUIRE(it, it->op->inputs.count >= 2 && it->op->inputs.count <= MAX_TERMS,
            "it needs from 2 to %d inputs", MAX_TERMS);
    for (size_t i = 0; i < it->op->inputs.count; i++) {
        const struct value *term = input_at(it, i);
        if (term->type != output->type ||
            (term->type != ELEMENT_FLOAT32 && term->type != ELEMENT_INT8))
            return snug_refuse_types(it);
        REQUIRE(it, snug_have_one_shape(term, output), "its operands differ in shape");
        REQUIRE(it,
                term->type == ELEMENT_FLOAT32 ||
                    (term->scale == first->scale && term->zero_point == first->zero_point),
                "its inputs differ in scale or zero point");
    }
    return snug_require_one_scale_each(it);
}

/* Floats are summed in the output. Sums of int8 need more bits. */
static snug_status place_partial_sum(struct lowering *it, const struct value **partial)
{
    const struct value *output = *partial = output_at(it, 0);
    if (output->type == ELEMENT_FLOAT32 || it->op->inputs.count <= TERMS_PER_CALL)
        return SNUG_OK;
    return snug_add_scratch(it, 4 * (int64_t)output->elements, partial);
}

snug_status snug_lower_add_n(struct lowering *it)
{
    const struct value *output = output_at(it, 0), *partial;
    size_t count = it->op->inputs.count;
    bool is_float = output->type == ELEMENT_FLOAT32;
    TRY(check_terms(it));
    TRY(place_partial_sum(it, &partial));
    for (size_t first = 1; first < count; first += TERMS_PER_CALL - 1) {
        size_t end = MIN(first + TERMS_PER_CALL - 1, count);
        struct addition addition = {first == 1 ? input_at(it, 0) : partial,
                                    end == count ? output : partial, first, end};
        TRY(is_float ? add_floats(it, addition) : add_int8s(it, addition));
    }
    /* The output may overwrite any input that is not read after the call that first writes it. */
    for (size_t i = 0; i < (is_float ? MIN(count, TERMS_PER_CALL) : count); i++)
        TRY(snug_allow_trail(it, i, 0));
    return SNUG_OK;
}
