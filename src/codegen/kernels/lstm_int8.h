/* An LSTM with int8 activations and an int16 cell state. */
#ifndef SNUG_KERNELS_LSTM_INT8_H
#define SNUG_KERNELS_LSTM_INT8_H

#include "lstm_cell.h"
#include "recurrent_dots.h"

struct lstm_int8 {
    struct lstm_shape shape;
    /* A block for each unit, of its four gates. The biases take the zero points into account. */
    const int8_t *of_input, *of_hidden;
    struct scale scales[2 * LSTM_GATES]; /* For the input, then the hidden state. */
    struct lstm_cell cell;
    int32_t zero_point; /* Of the hidden state. */
};

KERNEL void lstm_int8(const struct lstm_int8 *p, struct rows input, struct rows hidden_state,
                      struct rows cell_state, struct rows output, int32_t first, int32_t end)
{
    int32_t depth = p->shape.depth, units = p->shape.units, zero = p->zero_point;
    for (int32_t row = first; row < end; row++) {
        int32_t sequence = lstm_sequence_of(&p->shape, row);
        int8_t *hidden = row_of(hidden_state, sequence), *to = row_of(output, row), rooms[2][16];
        const int8_t *from = padded_vector(row_of(input, row), depth, &rooms[0]);
        const int8_t *latest = padded_vector(hidden, units, &rooms[1]);
        int16_t *cell = row_of(cell_state, sequence);
        for (int32_t unit = 0; unit < units; unit++) {
            int32_t gates[LSTM_GATES], recurrent[LSTM_GATES];
            four_recurrent_dots(p->of_input, unit, from, depth, gates);
            four_recurrent_dots(p->of_hidden, unit, latest, units, recurrent);
            for (int gate = 0; gate < LSTM_GATES; gate++) {
                const struct scale a = p->scales[gate], b = p->scales[LSTM_GATES + gate];
                gates[gate] = lstm_gate_argument(rescale(gates[gate], a.multiplier, a.shift),
                                                 rescale(recurrent[gate], b.multiplier, b.shift));
            }
            int32_t result = lstm_step(&p->cell, gates, cell + unit);
            to[unit] = (int8_t)(clamp(result, INT8_MIN - zero, INT8_MAX - zero) + zero);
        }
        memmove(hidden, to, (size_t)units);
    }
}

#endif
