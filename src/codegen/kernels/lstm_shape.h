/* What all LSTM kernels share. A row is one time step of one sequence, and rows must be made in
 * rising order. The new hidden state is gathered in the output's row, so there is no scratch. */
#ifndef SNUG_KERNELS_LSTM_SHAPE_H
#define SNUG_KERNELS_LSTM_SHAPE_H

#include "rows.h"

enum {
    LSTM_ADMIT, /* The input gate. */
    LSTM_FORGET,
    LSTM_CANDIDATE, /* The cell gate. */
    LSTM_EMIT,      /* The output gate. */
    LSTM_GATES
};

struct lstm_shape {
    int32_t depth, units, sequences;
    int32_t run; /* How many rows on end belong to one sequence: 1 if time is the major axis. */
};

HELPER int32_t lstm_sequence_of(const struct lstm_shape *shape, int32_t row)
{
    return row / shape->run % shape->sequences;
}

#endif
