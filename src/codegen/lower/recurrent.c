/* Layers that carry a state from one time step to the next. */
#include "codegen/lower/recurrent.h"

#include "codegen/kernels/recurrent_float.h"

DEFINE_KERNEL(recurrent_float, 6);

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
    REQUIRE(it, columns <= MAX_DOT_LENGTH, "input %zu has more than %d columns", input,
            MAX_DOT_LENGTH);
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

/* The inputs are the sequences, the weights, the first state and the order of the gates. The
 * outputs are each step's hidden state, and the last state. */
static snug_status lower_recurrent(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0),
                       *state = output_at(it, 1);
    struct recurrent_float *p;
    if (input->type != ELEMENT_FLOAT32)
        return snug_refuse_types(it);
    CALL(it, p, recurrent_float, snug_extent_of(input, 0, 2));
    TRY(snug_constant_numbers(it, 3, p->order, 4, &p->gates));
    SET_LIST(it, p->order, p->gates);
    SET(it, p->gates, input_at(it, 3)->elements);
    SET(it, p->depth, input->shape[2]);
    SET(it, p->units, output->shape[2]);
    SET(it, p->sequences, input->shape[1]);
    SET(it, p->resets_after, snug_setting(it, "resets_after"));
    REQUIRE(it,
            input_at(it, 1)->elements == (int64_t)p->gates * p->units * (p->depth + p->units + 2),
            "its weights do not fit its input");
    TRY(snug_count_products(it, (double)input_at(it, 1)->elements * latest_call(it)->rows));
    TRY(snug_pass(it, input, p->depth * input->width));
    TRY(snug_pass(it, input_at(it, 1), 0));
    TRY(snug_pass(it, input_at(it, 2), state->bytes / p->sequences));
    TRY(snug_pass(it, output, p->units * output->width));
    TRY(snug_pass(it, state, state->bytes / p->sequences));
    return snug_pass_transient(it,
                               p->gates == 3 && !p->resets_after ? p->units * output->width : 0);
}

const struct lowering_rule snug_recurrent_lowerings[] = {
    {"lstm", snug_lower_lstm}, {"recurrent", lower_recurrent}, {"svdf", snug_lower_svdf}, {0}};
