/* The standard LSTM: four gates, and no peepholes, projection or layer normalisation. */
#include <float.h>

#include "codegen/kernels/lstm_float.h"
#include "codegen/kernels/lstm_int16.h"
#include "codegen/kernels/lstm_int8.h"
#include "codegen/lower/packing.h"
#include "codegen/lower/recurrent.h"
#include "codegen/lower/sigmoids.h"

DEFINE_KERNEL(lstm_float, 4);
DEFINE_KERNEL(lstm_int16, 4);
DEFINE_KERNEL(lstm_int8, 4);

/* Places among the inputs. Weights and biases have one for each gate. */
enum {
    WEIGHTS = 1,
    RECURRENT_WEIGHTS = 5,
    PEEPHOLES = 9,
    BIASES = 12,
    PROJECTION = 16,
    HIDDEN = 18,
    CELL = 19
};

static const int64_t LARGEST_WIDE_BIAS = INT64_C(1) << 47;

/* One of the eight products of a step. */
struct product {
    const struct value *weights, *operand;
    const void *biases; /* NULL for the hidden state. */
    double scale;       /* To units of 2^-12. TFLite multiplies the two scales as floats. */
};

static struct product product_at(const struct lowering *it, size_t index)
{
    const struct value *weights = input_at(it, WEIGHTS + index);
    const struct value *operand = input_at(it, index < LSTM_GATES ? 0 : HIDDEN);
    return (struct product){weights, operand,
                            index < LSTM_GATES ? input_at(it, BIASES + index)->data : NULL,
                            (double)(operand->scale * weights->scale) * 4096};
}

static snug_status set_shape(struct lowering *it, struct lstm_shape *to, struct lstm_shape shape)
{
    SET_IN(it, "shape.", to->depth, shape.depth);
    SET_IN(it, "shape.", to->units, shape.units);
    SET_IN(it, "shape.", to->sequences, shape.sequences);
    SET_IN(it, "shape.", to->run, shape.run);
    return SNUG_OK;
}

static snug_status set_cell(struct lowering *it, struct lstm_cell *to)
{
    double scale = input_at(it, CELL)->scale, clip = snug_real_setting(it, "cell_clip");
    /* For tanh, TFLite Micro takes the nearest power of two as the cell state's scale. */
    int32_t shift = (int32_t)lroundf(logf((float)scale) * (1 / logf(2))) + 12;
    int32_t high = clip > 0 ? (int32_t)MIN(clip / scale, INT16_MAX) : INT16_MAX;
    const int16_t *curve = snug_sigmoid_curve(it->pool);
    NEED(curve);
    REQUIRE(it, input_at(it, 0)->scale > 0, "its input has no scale");
    REQUIRE(it, shift >= -30 && shift <= 14, "the scale of its cell state is out of range");
    SET_ARRAY_IN(it, "cell.", to->curve, curve, CURVE_ENTRIES);
    SET_SCALE_IN(it, "cell.", to->forget_scale, 0x1p-15);
    SET_SCALE_IN(it, "cell.", to->input_scale, 0x1p-30 / scale);
    SET_SCALE_IN(it, "cell.", to->output_scale, 0x1p-30 / (double)input_at(it, HIDDEN)->scale);
    SET_IN(it, "cell.", to->tanh_scale.multiplier, 3 << MAX(shift, 0));
    SET_IN(it, "cell.", to->tanh_scale.shift, MAX(-shift, 0));
    SET_IN(it, "cell.", to->low, clip > 0 ? -high : INT16_MIN);
    SET_IN(it, "cell.", to->high, high);
    return SNUG_OK;
}

static snug_status pack_gates(struct lowering *it, size_t first, const int8_t **blocks,
                              size_t *bytes)
{
    const struct value *matrices[LSTM_GATES];
    const int32_t *biases[LSTM_GATES];
    for (size_t gate = 0; gate < LSTM_GATES; gate++) {
        struct product product = product_at(it, first + gate);
        matrices[gate] = product.weights, biases[gate] = product.biases;
    }
    return snug_pack_rows(it, matrices, biases, LSTM_GATES,
                          input_at(it, first ? HIDDEN : 0)->zero_point, blocks, bytes);
}

static snug_status call_int8(struct lowering *it, struct lstm_shape shape, int32_t rows)
{
    struct lstm_int8 *p;
    const int8_t *blocks;
    size_t bytes;
    CALL(it, p, lstm_int8, rows);
    TRY(set_shape(it, &p->shape, shape));
    TRY(pack_gates(it, 0, &blocks, &bytes));
    SET_ARRAY(it, p->of_input, blocks, bytes);
    TRY(pack_gates(it, LSTM_GATES, &blocks, &bytes));
    SET_ARRAY(it, p->of_hidden, blocks, bytes);
    for (size_t i = 0; i < COUNT_OF(p->scales); i++) {
        const char *path = snug_format(it->pool, "scales[%zu].", i);
        struct scale scale = snug_scale_of(product_at(it, i).scale), *to = &p->scales[i];
        NEED(path);
        SET_IN(it, path, to->multiplier, scale.multiplier);
        SET_IN(it, path, to->shift, scale.shift);
    }
    SET(it, p->zero_point, input_at(it, HIDDEN)->zero_point);
    return set_cell(it, &p->cell);
}

static snug_status set_matrix_int16(struct lowering *it, struct lstm_matrix_int16 *to, size_t index)
{
    struct product product = product_at(it, index);
    const char *path = snug_format(it->pool, "matrices[%zu].", index);
    int32_t units = product.weights->shape[0];
    const int64_t *biases = product.biases;
    struct scale scale = snug_scale_of(product.scale);
    NEED(path);
    REQUIRE(it, !product.operand->zero_point, "its int16 tensors must have a zero point of 0");
    REQUIRE(it, scale.shift < 8, "the scale of its weights is too large");
    for (int32_t unit = 0; biases && unit < units; unit++)
        REQUIRE(it, biases[unit] >= -LARGEST_WIDE_BIAS && biases[unit] < LARGEST_WIDE_BIAS,
                "a bias needs more than 48 bits");
    SET_ARRAY_IN(it, path, to->weights, product.weights->data, product.weights->elements);
    SET_ARRAY_IN(it, path, to->biases, biases, units);
    SET_IN(it, path, to->multiplier, min32(shift_and_round(scale.multiplier, 16), INT16_MAX));
    SET_IN(it, path, to->shift, 15 - scale.shift);
    return SNUG_OK;
}

static snug_status call_int16(struct lowering *it, struct lstm_shape shape, int32_t rows)
{
    struct lstm_int16 *p;
    CALL(it, p, lstm_int16, rows);
    TRY(set_shape(it, &p->shape, shape));
    for (size_t i = 0; i < COUNT_OF(p->matrices); i++)
        TRY(set_matrix_int16(it, &p->matrices[i], i));
    return set_cell(it, &p->cell);
}

static snug_status call_float(struct lowering *it, struct lstm_shape shape, int32_t rows)
{
    double clip = snug_real_setting(it, "cell_clip");
    struct lstm_float *p;
    CALL(it, p, lstm_float, rows);
    TRY(set_shape(it, &p->shape, shape));
    for (size_t i = 0; i < LSTM_GATES; i++) {
        const struct value *weights = input_at(it, WEIGHTS + i),
                           *recurrent = input_at(it, RECURRENT_WEIGHTS + i);
        const char *path = snug_format(it->pool, "gates[%zu].", i);
        struct lstm_gate_float *gate = &p->gates[i];
        NEED(path);
        SET_ARRAY_IN(it, path, gate->weights, weights->data, weights->elements);
        SET_ARRAY_IN(it, path, gate->recurrent_weights, recurrent->data, recurrent->elements);
        SET_ARRAY_IN(it, path, gate->biases, input_at(it, BIASES + i)->data, shape.units);
    }
    SET(it, p->limit, clip > 0 && clip < (double)FLT_MAX ? (float)clip : FLT_MAX);
    return SNUG_OK;
}

static snug_status refuse_variants(struct lowering *it)
{
    for (size_t i = PEEPHOLES; i < it->op->inputs.count; i++)
        REQUIRE(it,
                input_at(it, i)->type == ELEMENT_ABSENT || (i >= BIASES && i < PROJECTION) ||
                    i == HIDDEN || i == CELL,
                "there is no kernel for an LSTM with %s",
                i < BIASES   ? "peepholes"
                : i < HIDDEN ? "a projection"
                             : "layer normalisation");
    REQUIRE(it, snug_setting(it, "activation") == FUSED_TANH, "its activation must be tanh");
    return SNUG_OK;
}

static snug_status check_operands(struct lowering *it, struct lstm_shape shape)
{
    enum element type = input_at(it, 0)->type;
    bool is_float = type == ELEMENT_FLOAT32;
    enum element weight = is_float ? type : ELEMENT_INT8, cell = is_float ? type : ELEMENT_INT16;
    enum element bias = is_float ? type : type == ELEMENT_INT8 ? ELEMENT_INT32 : ELEMENT_INT64;
    if (output_at(it, 0)->type != type ||
        (!is_float && type != ELEMENT_INT8 && type != ELEMENT_INT16))
        return snug_refuse_types(it);
    for (size_t gate = 0; gate < LSTM_GATES; gate++) {
        TRY(snug_require_recurrent_weights(it, WEIGHTS + gate, weight, shape.units, shape.depth));
        TRY(snug_require_recurrent_weights(it, RECURRENT_WEIGHTS + gate, weight, shape.units,
                                           shape.units));
        TRY(snug_require_recurrent_biases(it, BIASES + gate, bias, shape.units));
    }
    TRY(snug_require_recurrent_state(it, HIDDEN, type, shape.sequences, shape.units));
    return snug_require_recurrent_state(it, CELL, cell, shape.sequences, shape.units);
}

snug_status snug_lower_lstm(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    bool is_time_major = snug_setting(it, "time_major") != 0;
    REQUIRE(it,
            input->rank == 3 && output->rank == 3 && input->elements &&
                input->shape[0] == output->shape[0] && input->shape[1] == output->shape[1],
            "its input and output must have 3 axes, and agree in batch and time");
    struct lstm_shape shape = {input->shape[2], output->shape[2], input->shape[is_time_major],
                               is_time_major ? 1 : input->shape[1]};
    int32_t rows = snug_extent_of(input, 0, 2), width = input->width;
    TRY(refuse_variants(it));
    TRY(check_operands(it, shape));
    TRY(input->type == ELEMENT_INT8    ? call_int8(it, shape, rows)
        : input->type == ELEMENT_INT16 ? call_int16(it, shape, rows)
                                       : call_float(it, shape, rows));
    TRY(snug_pass_along(it, input, shape.depth * width));
    TRY(snug_pass(it, input_at(it, HIDDEN), shape.units * width));
    TRY(snug_pass(it, input_at(it, CELL), shape.units * input_at(it, CELL)->width));
    TRY(snug_pass_along(it, output, shape.units * width));
    const struct tensor *tensors = it->program->graph->tensors.at;
    it->lowered->has_own_state = tensors[input_at(it, HIDDEN)->id].readers.count == 1 &&
                                 tensors[input_at(it, CELL)->id].readers.count == 1;
    TRY(snug_count_products(it, (double)output->elements * LSTM_GATES *
                                    ((double)shape.depth + shape.units)));
    /* Every unit reads the whole input row, so only the last may land on it. */
    int64_t distance = (int64_t)(rows - 1) * MAX(shape.units - shape.depth, 0);
    return snug_allow_trail(it, 0, (distance + shape.units - 1) * width);
}
