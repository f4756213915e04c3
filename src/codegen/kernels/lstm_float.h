/* An LSTM for floats. */
#ifndef SNUG_KERNELS_LSTM_FLOAT_H
#define SNUG_KERNELS_LSTM_FLOAT_H

#include "lstm_shape.h"
#include "real_logistic.h"
#include "recurrent_dots.h"

struct lstm_gate_float {
    const float *weights, *recurrent_weights, *biases;
};

struct lstm_float {
    struct lstm_shape shape;
    struct lstm_gate_float gates[LSTM_GATES];
    float limit; /* Of the cell state, in both directions. */
};

KERNEL void lstm_float(const struct lstm_float *p, struct rows input, struct rows hidden_state,
                       struct rows cell_state, struct rows output, int32_t first, int32_t end)
{
    int32_t depth = p->shape.depth, units = p->shape.units;
    for (int32_t row = first; row < end; row++) {
        int32_t sequence = lstm_sequence_of(&p->shape, row);
        const float *from = row_of(input, row);
        float *hidden = row_of(hidden_state, sequence), *to = row_of(output, row);
        float *cell = row_of(cell_state, sequence);
        for (ptrdiff_t unit = 0; unit < units; unit++) {
            float gates[LSTM_GATES];
            for (int i = 0; i < LSTM_GATES; i++) {
                const struct lstm_gate_float *gate = &p->gates[i];
                float sum =
                    recurrent_dot_float(gate->weights + unit * depth, from, depth) +
                    gate->biases[unit] +
                    recurrent_dot_float(gate->recurrent_weights + unit * units, hidden, units);
                gates[i] = i == LSTM_CELL_GATE ? tanhf(sum) : real_logistic(sum);
            }
            float next = gates[LSTM_FORGET_GATE] * cell[unit] +
                         gates[LSTM_INPUT_GATE] * gates[LSTM_CELL_GATE];
            cell[unit] = next > p->limit ? p->limit : next < -p->limit ? -p->limit : next;
            to[unit] = tanhf(cell[unit]) * gates[LSTM_OUTPUT_GATE];
        }
        memmove(hidden, to, (size_t)units * sizeof *to);
    }
}

#endif
