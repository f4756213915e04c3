/* An LSTM with int16 activations and int8 weights. */
#ifndef SNUG_KERNELS_LSTM_INT16_H
#define SNUG_KERNELS_LSTM_INT16_H

#include "lstm_cell.h"

struct lstm_matrix_int16 {
    const int8_t *weights;
    const int64_t *biases;     /* Or NULL. */
    int32_t multiplier, shift; /* 15 bits, and a shift to the right. */
};

struct lstm_int16 {
    struct lstm_shape shape;
    struct lstm_matrix_int16 matrices[2 * LSTM_GATES]; /* For the input, then the hidden state. */
    struct lstm_cell cell;
};

HELPER int32_t lstm_product_int16(const struct lstm_matrix_int16 *matrix, int32_t unit,
                                  const int16_t *x, int32_t count)
{
    const int8_t *weights = matrix->weights + (ptrdiff_t)unit * count;
    int64_t sum = matrix->biases ? matrix->biases[unit] : 0;
    for (int32_t i = 0; i < count; i++)
        sum += (int32_t)(weights[i] * x[i]);
    return (int32_t)(((sum * matrix->multiplier >> (matrix->shift - 1)) + 1) >> 1);
}

KERNEL void lstm_int16(const struct lstm_int16 *p, struct rows input, struct rows hidden_state,
                       struct rows cell_state, struct rows output, int32_t first, int32_t end)
{
    int32_t depth = p->shape.depth, units = p->shape.units;
    for (int32_t row = first; row < end; row++) {
        int32_t sequence = lstm_sequence_of(&p->shape, row);
        const int16_t *from = row_of(input, row);
        int16_t *hidden = row_of(hidden_state, sequence), *to = row_of(output, row);
        int16_t *cell = row_of(cell_state, sequence);
        for (int32_t unit = 0; unit < units; unit++) {
            int32_t gates[LSTM_GATES];
            for (int gate = 0; gate < LSTM_GATES; gate++)
                gates[gate] = lstm_gate_argument(
                    lstm_product_int16(&p->matrices[gate], unit, from, depth),
                    lstm_product_int16(&p->matrices[LSTM_GATES + gate], unit, hidden, units));
            to[unit] = (int16_t)lstm_saturate(lstm_step(&p->cell, gates, cell + unit));
        }
        memmove(hidden, to, (size_t)units * sizeof *to);
    }
}

#endif
