/* Layers that keep state between runs. */
#include "codegen/lower/recurrent.h"

enum {
    LONGEST_DOT = 1 << 16 /* So that a sum of int8 products fits in 32 bits. */
};

snug_status snug_require_recurrent_weights(struct lowering *it, size_t input, enum element type,
                                           int32_t rows, int32_t columns)
{
    const struct value *weights = input_at(it, input);
    REQUIRE(it,
            weights->data && weights->rank == 2 && weights->shape[0] == rows &&
                weights->shape[1] == columns,
            "input %zu must be a constant of %" PRId32 " by %" PRId32 " weights", input, rows,
            columns);
    if (weights->type != type)
        return snug_refuse_types(it);
    if (type == ELEMENT_FLOAT32)
        return SNUG_OK;
    REQUIRE(it, weights->quantisation.count == 1 && !weights->zero_point,
            "input %zu must have one scale and a zero point of 0", input);
    REQUIRE(it, columns <= LONGEST_DOT, "input %zu has more than %d columns", input, LONGEST_DOT);
    return SNUG_OK;
}

snug_status snug_require_recurrent_biases(struct lowering *it, size_t input, enum element type,
                                          int32_t count)
{
    const struct value *biases = input_at(it, input);
    REQUIRE(it, biases->data && biases->elements == count,
            "input %zu must be a constant of %" PRId32 " biases", input, count);
    return biases->type == type ? SNUG_OK : snug_refuse_types(it);
}

snug_status snug_require_recurrent_state(struct lowering *it, size_t input, enum element type,
                                         int32_t rows, int32_t columns)
{
    const struct value *state = input_at(it, input);
    REQUIRE(it, state->is_state && state->elements == (int64_t)rows * columns,
            "input %zu must be a variable of %" PRId32 " by %" PRId32 " elements", input, rows,
            columns);
    REQUIRE(it, type == ELEMENT_FLOAT32 || state->scale > 0, "input %zu has no scale", input);
    it->lowered->has_effects = true;
    return state->type == type ? SNUG_OK : snug_refuse_types(it);
}

const int32_t *snug_recurrent_biases(struct pool *pool, const struct value *weights,
                                     const int32_t *biases, int32_t count, int32_t zero_point)
{
    int32_t *folded = snug_alloc(pool, (size_t)count, sizeof *folded);
    int32_t length = weights->elements / count;
    for (int32_t row = 0; folded && row < count; row++) {
        int64_t sum = 0;
        for (int32_t i = row * length; i < (row + 1) * length; i++)
            sum += weights->type == ELEMENT_INT8 ? ((const int8_t *)weights->data)[i]
                                                 : ((const int16_t *)weights->data)[i];
        folded[row] = (int32_t)((biases ? biases[row] : 0) - sum * zero_point);
    }
    return folded;
}

const struct verb snug_recurrent_verbs[] = {
    {"lstm", snug_lower_lstm}, {"svdf", snug_lower_svdf}, {0}};
