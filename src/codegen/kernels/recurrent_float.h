/* A plain RNN, a GRU or an LSTM whose first and last states are operands. A row is one time step of
 * one sequence, and rows must come in order. */
#ifndef SNUG_KERNELS_RECURRENT_FLOAT_H
#define SNUG_KERNELS_RECURRENT_FLOAT_H

#include "real_logistic.h"

/* A row of the weights is one unit of one gate: its weights for the input and for the hidden state,
 * and then its bias for each. A state is the hidden one, and then an LSTM's cell. */
struct recurrent_float {
    int32_t depth, units, sequences, gates, resets_after;
    int32_t order[4]; /* Where the weights have each gate. */
};

HELPER float gate_term(const struct recurrent_float *p, const float *weights, int gate,
                       ptrdiff_t unit, const float *x, int is_hidden)
{
    const ptrdiff_t both = p->depth + p->units, count = is_hidden ? p->units : p->depth;
    const float *row = weights + ((ptrdiff_t)p->order[gate] * p->units + unit) * (both + 2);
    float sum = row[both + is_hidden];
    row += is_hidden ? p->depth : 0;
    for (ptrdiff_t i = 0; i < count; i++)
        sum += row[i] * x[i];
    return sum;
}

HELPER float gate_sum(const struct recurrent_float *p, const float *weights, int gate,
                      ptrdiff_t unit, const float *x, const float *hidden)
{
    return gate_term(p, weights, gate, unit, x, 0) + gate_term(p, weights, gate, unit, hidden, 1);
}

/* `reset` is the hidden state times the reset gates. With `resets_after` it is not used. */
HELPER float gru_unit(const struct recurrent_float *p, const float *weights, ptrdiff_t unit,
                      const float *x, const float *hidden, const float *reset)
{
    float kept = gate_term(p, weights, 2, unit, p->resets_after ? hidden : reset, 1);
    if (p->resets_after)
        kept *= real_logistic(gate_sum(p, weights, 1, unit, x, hidden));
    float candidate = tanhf(gate_term(p, weights, 2, unit, x, 0) + kept);
    return candidate +
           (hidden[unit] - candidate) * real_logistic(gate_sum(p, weights, 0, unit, x, hidden));
}

HELPER float lstm_unit(const struct recurrent_float *p, const float *weights, ptrdiff_t unit,
                       const float *x, float *hidden)
{
    float sums[4], *cell = hidden + p->units + unit;
    for (int gate = 0; gate < 4; gate++)
        sums[gate] = gate_sum(p, weights, gate, unit, x, hidden);
    *cell = *cell * real_logistic(sums[1]) + real_logistic(sums[0]) * tanhf(sums[2]);
    return tanhf(*cell) * real_logistic(sums[3]);
}

KERNEL void recurrent_float(const struct recurrent_float *p, struct rows input, struct rows weights,
                            struct rows first_state, struct rows output, struct rows state,
                            struct rows scratch, int32_t first, int32_t end)
{
    float *reset = scratch.at;
    for (int32_t row = first; row < end; row++) {
        const float *x = row_of(input, row);
        float *hidden = row_of(state, row % p->sequences), *to = row_of(output, row);
        if (row < p->sequences)
            memcpy(hidden, row_of(first_state, row), (size_t)state.row_bytes);
        for (ptrdiff_t unit = 0; reset && unit < p->units; unit++)
            reset[unit] = hidden[unit] * real_logistic(gate_sum(p, weights.at, 1, unit, x, hidden));
        for (ptrdiff_t unit = 0; unit < p->units; unit++)
            to[unit] = p->gates == 4 ? lstm_unit(p, weights.at, unit, x, hidden)
                       : p->gates == 3
                           ? gru_unit(p, weights.at, unit, x, hidden, reset ? reset : hidden)
                           : tanhf(gate_sum(p, weights.at, 0, unit, x, hidden));
        memcpy(hidden, to, (size_t)p->units * sizeof *to);
    }
}

#endif
