#include "codegen/lower/global_pools.h"

#include <float.h>

DEFINE_KERNEL(global_pool_float, 2);
DEFINE_KERNEL(global_pool_int8, 3);

enum {
    MIN_PIXELS = 16 /* With fewer, the sums are not much smaller than the image. */
};

bool snug_suits_global_pool(const struct value *input, const struct value *output)
{
    return (input->type == ELEMENT_INT8 || input->type == ELEMENT_FLOAT32) && rows_in(input) > 1 &&
           output->elements == input->shape[input->rank - 1] &&
           input->elements / output->elements >= MIN_PIXELS &&
           snug_row_length(input) / output->elements < 1 << 23;
}

static snug_status pass_input(struct lowering *it)
{
    const struct value *input = input_at(it, 0);
    const char *name = snug_format(it->pool, "%s channel", latest_call(it)->kernel->name);
    NEED(name);
    TRY(snug_count(it, latest_call(it)->kernel->name, input->elements));
    TRY(snug_count(it, name, (double)rows_in(input) * output_at(it, 0)->elements));
    return snug_pass_along(it, input, input->bytes / rows_in(input));
}

snug_status snug_global_pool_int8(struct lowering *it, bool is_max, int32_t low, int32_t high,
                                  struct global_pool_int8 **parameters)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0), *sums;
    struct global_pool_int8 *p;
    TRY(snug_add_scratch(it, output->elements * (int64_t)sizeof(uint32_t), &sums));
    CALL(it, p, global_pool_int8, rows_in(input));
    SET(it, p->rows, rows_in(input));
    SET(it, p->columns, snug_row_length(input) / output->elements);
    SET(it, p->channels, output->elements);
    SET(it, p->low, low);
    SET(it, p->high, high);
    if (is_max) {
        SET(it, p->is_max, 1);
        SET(it, p->divisor, 1);
        SET(it, p->bias, (uint32_t)INT8_MIN);
    }
    *parameters = p;
    TRY(pass_input(it));
    TRY(snug_pass(it, sums, 0));
    TRY(snug_pass(it, output, 0));
    return snug_allow_trail(it, 0, 0);
}

snug_status snug_global_pool_float(struct lowering *it, bool is_max, float divisor, float low,
                                   float high)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct global_pool_float *p;
    CALL(it, p, global_pool_float, rows_in(input));
    SET(it, p->rows, rows_in(input));
    SET(it, p->columns, snug_row_length(input) / output->elements);
    SET(it, p->channels, output->elements);
    SET(it, p->is_max, is_max);
    SET(it, p->start, is_max ? -FLT_MAX : 0);
    SET(it, p->divisor, divisor);
    SET(it, p->low, low);
    SET(it, p->high, high);
    TRY(pass_input(it));
    TRY(snug_pass(it, output, 0));
    /* A channel's total takes the place of its first element, once that has been read. */
    return snug_allow_trail(it, 0, 0);
}
