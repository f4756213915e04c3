/* One unit of a quantised LSTM, after its matrix products. */
#ifndef SNUG_KERNELS_LSTM_CELL_H
#define SNUG_KERNELS_LSTM_CELL_H

#include "lstm_shape.h"
#include "rescale.h"
#include "sigmoid_curve.h"

struct lstm_cell {
    const int16_t *curve;
    struct scale forget_scale, input_scale, output_scale;
    struct sigmoid_scale tanh_scale;
    int32_t low, high; /* Of the cell state. */
};

HELPER int32_t lstm_saturate(int32_t x)
{
    return clamp(x, INT16_MIN, INT16_MAX);
}

/* Both parts are in units of 2^-12, and the result is an argument for the curve. */
HELPER int32_t lstm_gate_argument(int32_t of_features, int32_t of_hidden)
{
    return 3 * lstm_saturate(lstm_saturate(of_features) + lstm_saturate(of_hidden));
}

HELPER int32_t lstm_gated(const struct lstm_cell *p, int32_t gate, int32_t x, struct scale scale)
{
    return rescale(logistic_by_curve(p->curve, gate) * x, scale.multiplier, scale.shift);
}

/* Updates the cell state. Returns the hidden state, not yet clamped and without its zero point. */
HELPER int32_t lstm_step(const struct lstm_cell *p, const int32_t *gates, int16_t *cell)
{
    int32_t candidate = tanh_by_curve(p->curve, gates[LSTM_CELL_GATE]);
    int32_t kept = lstm_gated(p, gates[LSTM_FORGET_GATE], *cell, p->forget_scale);
    int32_t added = lstm_gated(p, gates[LSTM_INPUT_GATE], candidate, p->input_scale);
    *cell = (int16_t)clamp(lstm_saturate(kept) + lstm_saturate(added), p->low, p->high);
    int32_t cell_tanh = tanh_by_curve(p->curve, sigmoid_argument(*cell, p->tanh_scale));
    return lstm_gated(p, gates[LSTM_OUTPUT_GATE], cell_tanh, p->output_scale);
}

#endif
