/* What all LSTM kernels share. A row is one time step of one sequence, and rows must come in order.
 * The new hidden state is built in the output's row, so no scratch is needed. */
#ifndef SNUG_KERNELS_LSTM_SHAPE_H
#define SNUG_KERNELS_LSTM_SHAPE_H

#include "rows.h"

enum {
    LSTM_INPUT_GATE,
    LSTM_FORGET_GATE,
    LSTM_CELL_GATE,
    LSTM_OUTPUT_GATE,
    LSTM_GATES
};

struct lstm_shape {
    int32_t depth, units, sequences;
    int32_t run; /* Consecutive rows of one sequence: 1 if time is the major axis. */
};

HELPER int32_t lstm_sequence_of(const struct lstm_shape *shape, int32_t row)
{
    return row / shape->run % shape->sequences;
}

#endif
