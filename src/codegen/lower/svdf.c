/* SVDF: filters over the features, and then filters over their latest results. */
#include "codegen/kernels/svdf_float.h"
#include "codegen/kernels/svdf_int8.h"
#include "codegen/lower/packing.h"
#include "codegen/lower/recurrent.h"

DEFINE_KERNEL(svdf_float, 3);
DEFINE_KERNEL(svdf_int8, 3);

enum {
    FEATURE_WEIGHTS = 1,
    TIME_WEIGHTS,
    BIASES,
    STATE
};

static snug_status set_shape(struct lowering *it, struct svdf_shape *to, struct svdf_shape shape)
{
    SET_IN(it, "shape.", to->depth, shape.depth);
    SET_IN(it, "shape.", to->units, shape.units);
    SET_IN(it, "shape.", to->rank, shape.rank);
    SET_IN(it, "shape.", to->memory, shape.memory);
    return SNUG_OK;
}

static snug_status call_float(struct lowering *it, struct svdf_shape shape, int32_t rows)
{
    const struct value *features = input_at(it, FEATURE_WEIGHTS),
                       *times = input_at(it, TIME_WEIGHTS);
    struct svdf_float *p;
    float low, high;
    TRY(snug_real_limits(it, &low, &high));
    CALL(it, p, svdf_float, rows);
    SET_ARRAY(it, p->feature_weights, features->data, features->elements);
    SET_ARRAY(it, p->time_weights, times->data, times->elements);
    SET_ARRAY(it, p->biases, input_at(it, BIASES)->data, shape.units);
    SET(it, p->low, low);
    SET(it, p->high, high);
    return set_shape(it, &p->shape, shape);
}

/* Each unit's bias also cancels the state's zero point. `biases` may be NULL. Returns NULL if there
 * is no memory. */
static const int32_t *folded_biases(struct pool *pool, const struct value *weights,
                                    const int32_t *biases, struct svdf_shape shape,
                                    int32_t zero_point)
{
    int32_t *folded = snug_alloc(pool, (size_t)shape.units, sizeof *folded);
    int32_t length = shape.rank * shape.memory;
    for (int32_t row = 0; folded && row < shape.units; row++) {
        int64_t sum = 0;
        for (int32_t i = row * length; i < (row + 1) * length; i++)
            sum += weights->type == ELEMENT_INT8 ? ((const int8_t *)weights->data)[i]
                                                 : ((const int16_t *)weights->data)[i];
        folded[row] = (int32_t)((biases ? biases[row] : 0) - sum * zero_point);
    }
    return folded;
}

/* Like TFLite Micro, it ignores the fused activation and works out its scales in floats. */
static snug_status call_int8(struct lowering *it, struct svdf_shape shape, int32_t rows)
{
    const struct value *input = input_at(it, 0), *state = input_at(it, STATE),
                       *output = output_at(it, 0);
    const struct value *features = input_at(it, FEATURE_WEIGHTS),
                       *times = input_at(it, TIME_WEIGHTS);
    const int8_t *blocks;
    size_t bytes;
    const int32_t *biases =
        folded_biases(it->pool, times, input_at(it, BIASES)->data, shape, state->zero_point);
    struct svdf_int8 *p;
    NEED(biases);
    TRY(snug_pack_rows(it, &features, &(const int32_t *){NULL}, 1, input->zero_point, &blocks,
                       &bytes));
    REQUIRE(it, input->scale > 0 && output->scale > 0, "its input or output has no scale");
    REQUIRE(it, shape.rank * shape.memory <= MAX_DOT_LENGTH, "a unit has more than %d time weights",
            MAX_DOT_LENGTH);
    CALL(it, p, svdf_int8, rows);
    SET_ARRAY(it, p->features, blocks, bytes);
    if (times->type == ELEMENT_INT8)
        SET_ARRAY(it, p->time_weights, times->data, times->elements);
    else
        SET_ARRAY(it, p->wide_time_weights, times->data, times->elements);
    SET_ARRAY(it, p->biases, biases, shape.units);
    SET_SCALE(it, p->state_scale, (double)(input->scale * features->scale / state->scale));
    SET_SCALE(it, p->scale, (double)(state->scale * times->scale / output->scale));
    SET(it, p->state_zero_point, state->zero_point);
    SET(it, p->zero_point, output->zero_point);
    return set_shape(it, &p->shape, shape);
}

static snug_status read_shape(struct lowering *it, struct svdf_shape *shape)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    const struct value *times = input_at(it, TIME_WEIGHTS);
    bool is_float = input->type == ELEMENT_FLOAT32;
    enum element state_type =
        !is_float && times->type == ELEMENT_INT16 ? ELEMENT_INT16 : input->type;
    if (input->type != output->type || (!is_float && input->type != ELEMENT_INT8))
        return snug_refuse_types(it);
    REQUIRE(it, input->rank == 2 && output->rank == 2 && input->shape[0] == output->shape[0],
            "its input and output must be matrices with as many rows");
    *shape = (struct svdf_shape){input->shape[1], output->shape[1], snug_setting(it, "rank"),
                                 times->shape[1]};
    int32_t filters = times->shape[0];
    REQUIRE(it, filters == (int64_t)shape->units * shape->rank,
            "its %" PRId32 " filters are not its units times its rank", filters);
    TRY(snug_require_recurrent_weights(it, FEATURE_WEIGHTS, input->type, filters, shape->depth));
    TRY(snug_require_recurrent_weights(it, TIME_WEIGHTS, state_type, filters, shape->memory));
    if (input_at(it, BIASES)->type != ELEMENT_ABSENT)
        TRY(snug_require_recurrent_biases(it, BIASES, is_float ? ELEMENT_FLOAT32 : ELEMENT_INT32,
                                          shape->units));
    return snug_require_recurrent_state(it, STATE, state_type, input->shape[0], times->elements);
}

snug_status snug_lower_svdf(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *times = input_at(it, TIME_WEIGHTS);
    int32_t rows = input->shape[0], width = input->width;
    struct svdf_shape shape = {0};
    TRY(read_shape(it, &shape));
    TRY(input->type == ELEMENT_INT8 ? call_int8(it, shape, rows) : call_float(it, shape, rows));
    TRY(snug_pass(it, input, shape.depth * width));
    TRY(snug_pass(it, input_at(it, STATE), times->bytes));
    TRY(snug_pass(it, output_at(it, 0), shape.units * width));
    TRY(snug_count_products(it, (double)rows * input_at(it, FEATURE_WEIGHTS)->elements));
    TRY(snug_count(it, input->type == ELEMENT_INT8 ? "byte of a memory" : "float of a memory",
                   (double)rows * (input->type == ELEMENT_INT8 ? times->bytes : times->elements)));
    /* A row of the output must end before the next of the input starts. */
    return snug_allow_trail(it, 0, (int64_t)(rows - 1) * (shape.units - shape.depth) * width);
}
