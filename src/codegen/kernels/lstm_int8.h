/* An LSTM with int8 activations and an int16 cell state. */
#ifndef SNUG_KERNELS_LSTM_INT8_H
#define SNUG_KERNELS_LSTM_INT8_H

#include "lstm_cell.h"
#include "recurrent_dots.h"

struct lstm_matrix_int8 {
    const int8_t *weights;
    const int32_t *biases; /* They take the zero point into account. */
    struct scale scale;
};

struct lstm_int8 {
    struct lstm_shape shape;
    struct lstm_matrix_int8 matrices[2 * LSTM_GATES]; /* For the input, then the hidden state. */
    struct lstm_cell cell;
    int32_t zero_point; /* Of the hidden state. */
};

HELPER int32_t lstm_product_int8(const struct lstm_matrix_int8 *matrix, int32_t unit,
                                 const int8_t *x, int32_t count)
{
    const int8_t *weights = matrix->weights + (ptrdiff_t)unit * count;
    return rescale(recurrent_dot_int8(matrix->biases[unit], weights, x, count),
                   matrix->scale.multiplier, matrix->scale.shift);
}

KERNEL void lstm_int8(const struct lstm_int8 *p, struct rows input, struct rows hidden_state,
                      struct rows cell_state, struct rows output, int32_t first, int32_t end)
{
    int32_t depth = p->shape.depth, units = p->shape.units, zero = p->zero_point;
    for (int32_t row = first; row < end; row++) {
        int32_t sequence = lstm_sequence_of(&p->shape, row);
        const int8_t *from = row_of(input, row);
        int8_t *hidden = row_of(hidden_state, sequence), *to = row_of(output, row);
        int16_t *cell = row_of(cell_state, sequence);
        for (int32_t unit = 0; unit < units; unit++) {
            int32_t gates[LSTM_GATES];
            for (int gate = 0; gate < LSTM_GATES; gate++)
                gates[gate] = lstm_gate_argument(
                    lstm_product_int8(&p->matrices[gate], unit, from, depth),
                    lstm_product_int8(&p->matrices[LSTM_GATES + gate], unit, hidden, units));
            int32_t result = lstm_advance(&p->cell, gates, cell + unit);
            to[unit] = (int8_t)(clamp(result, INT8_MIN - zero, INT8_MAX - zero) + zero);
        }
        memmove(hidden, to, (size_t)units);
    }
}

#endif
