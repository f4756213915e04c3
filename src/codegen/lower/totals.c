/* Global pools, which accumulate. */
#include "codegen/lower/totals.h"

DEFINE_KERNEL(total_int8, 3);

enum {
    LEAST_PIXELS = 16 /* With fewer, the sums take too much of what the image does. */
};

bool snug_is_worth_totalling(const struct value *input, const struct value *output)
{
    return input->type == ELEMENT_INT8 && input->rank == 4 && input->shape[0] == 1 &&
           input->shape[1] > 1 && output->elements == input->shape[3] &&
           snug_extent_of(input, 1, 3) >= LEAST_PIXELS;
}

snug_status snug_call_total(struct lowering *it, int32_t low, int32_t high,
                            struct total_int8 **parameters)
{
    const struct value *input = input_at(it, 0), *sums;
    struct total_int8 *p;
    TRY(snug_add_scratch(it, input->shape[3] * (int64_t)sizeof(uint32_t), &sums));
    CALL(it, p, total_int8, input->shape[1]);
    SET(it, p->rows, input->shape[1]);
    SET(it, p->columns, input->shape[2]);
    SET(it, p->channels, input->shape[3]);
    SET(it, p->low, low);
    SET(it, p->high, high);
    *parameters = p;
    TRY(snug_pass_along(it, input, snug_row_length(input)));
    TRY(snug_pass(it, sums, 0));
    TRY(snug_pass(it, output_at(it, 0), 0));
    return snug_allow_trail(it, 0, 0);
}
