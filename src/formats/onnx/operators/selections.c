/* Operators that pick elements by index, or by value. */
#include "formats/onnx/operators/rules.h"

/* -1 if it is out of range. */
static int64_t index_at(const struct fact *indices, int64_t at, int64_t length)
{
    int64_t index = clamped(integer_at(indices, at));
    return index < -length || index >= length ? -1 : index < 0 ? index + length : index;
}

static struct fact *gathered(struct rule *rule, uint32_t axis)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = snug_out_shaped(rule, 0, in->type, in->dims, axis);
    snug_append(rule, out, snug_in(rule, 1), 0, ONNX_MAX_RANK);
    snug_append(rule, out, in, axis + 1, in->rank);
    return out;
}

static void gather(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0), *indices = snug_in(rule, 1);
    uint32_t axis = snug_axis(rule, snug_int(rule, "axis", 0), in->rank);
    struct fact *out = gathered(rule, axis);
    int64_t inner = product_of(in, axis + 1, in->rank), picks = count_of(indices),
            length = in->dims[axis];
    for (int64_t i = 0; i < picks; i++)
        if (!snug_is_fixed(rule, 1) || index_at(indices, i, length) < 0)
            return;
    if (picks == 1 && product_of(in, 0, axis) == 1) {
        rule->layout = SLICE;
        rule->first = times(index_at(indices, 0, length), inner);
    }
    union number *numbers = in->numbers && picks && inner ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(out); i++)
        numbers[i] = in->numbers[(i / inner / picks * length +
                                  index_at(indices, i / inner % picks, length)) *
                                     inner +
                                 i % inner];
}

static void gather_blocks(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out = gathered(rule, snug_axis(rule, snug_int(rule, "gather_axis", 0), in->rank));
    out->type = snug_in(rule, 2)->type;
    if (in->type == ONNX_UINT8)
        out->dims[snug_axis(rule, -1, out->rank)] *=
            snug_quotient(rule, 8, snug_int(rule, "bits", 4));
}

static void gather_elements(struct rule *rule)
{
    snug_out_like(rule, 0, snug_in(rule, 1))->type = snug_in(rule, 0)->type;
}

static void gather_slices(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0), *indices = snug_in(rule, 1);
    int64_t taken = snug_int(rule, "batch_dims", 0) + snug_dim(rule, 1, -1);
    struct fact *out =
        snug_out_shaped(rule, 0, in->type, indices->dims, snug_axis(rule, -1, indices->rank));
    snug_append(rule, out, in, snug_axis(rule, taken, in->rank + 1), in->rank);
}

static void one_hot(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    uint32_t axis = snug_axis(rule, snug_int(rule, "axis", -1), in->rank + 1);
    struct fact *out = snug_out_shaped(rule, 0, snug_in(rule, 2)->type, in->dims, axis);
    snug_add_dim(rule, out, snug_length(rule, 1));
    snug_append(rule, out, in, axis, in->rank);
}

static void top_k(struct rule *rule)
{
    struct fact *out = snug_out_like(rule, 0, snug_in(rule, 0));
    int64_t *dim = &out->dims[snug_axis(rule, snug_int(rule, "axis", -1), out->rank)];
    *dim = !has(rule, 1)          ? snug_int(rule, "k", -1)
           : rule->in[1]->numbers ? snug_length(rule, 1)
                                  : snug_data_extent(rule, *dim);
    snug_out_like(rule, 1, out)->type = ONNX_INT64;
}

/* Counts the nonzero among the input's first `count` elements. If they are unknown, gives a bound.
 */
static int64_t count_true(struct rule *rule, size_t input, int64_t count)
{
    int64_t found = 0;
    if (!snug_is_fixed(rule, input))
        return snug_data_extent(rule, count);
    for (int64_t i = 0; i < count; i++)
        found += real_at(rule->in[input], i) != 0;
    return found;
}

static void non_zero(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    struct fact *out =
        SHAPE(rule, 0, ONNX_INT64, MAX(in->rank, 1), count_true(rule, 0, count_of(in)));
    union number *numbers =
        !rule->depends_on_data && in->rank == 1 ? snug_alloc_elements(rule, out) : NULL;
    for (int64_t i = 0; numbers && i < count_of(in); i++)
        if (real_at(in, i) != 0)
            (numbers++)->integer = i;
}

/* With no axis, the input is taken flat. */
static int64_t *chosen_dim(struct rule *rule)
{
    const struct fact *in = snug_in(rule, 0);
    if (!given(rule, "axis"))
        return SHAPE(rule, 0, in->type, count_of(in))->dims;
    return &snug_out_like(rule, 0, in)->dims[snug_axis(rule, snug_int(rule, "axis", 0), in->rank)];
}

static void compress(struct rule *rule)
{
    const struct fact *condition = snug_in(rule, 1);
    int64_t *dim = chosen_dim(rule);
    *dim = count_true(rule, 1, MIN(*dim, count_of(condition)));
}

static void unique(struct rule *rule)
{
    int64_t *dim = chosen_dim(rule);
    SHAPE(rule, 2, ONNX_INT64, *dim);
    *dim = snug_data_extent(rule, *dim);
    SHAPE(rule, 1, ONNX_INT64, *dim);
    SHAPE(rule, 3, ONNX_INT64, *dim);
}

static void non_max_suppression(struct rule *rule)
{
    int64_t boxes = snug_dim(rule, 1, 2), most = !has(rule, 2)          ? 0
                                                 : rule->in[2]->numbers ? snug_length(rule, 2)
                                                                        : boxes;
    SHAPE(
        rule, 0, ONNX_INT64,
        snug_data_extent(rule, times(product_of(snug_in(rule, 1), 0, 2), MAX(MIN(most, boxes), 0))),
        3);
}

const struct onnx_op snug_onnx_selections[] = {
    {"Gather", gather, KIND_GATHER, NO_FLOPS, 0},
    {MICROSOFT "GatherBlockQuantized", gather_blocks, KIND_DISCRETE, 0, 0},
    {"GatherElements", gather_elements, KIND_GATHER, NO_FLOPS, 0},
    {"GatherND", gather_slices, KIND_GATHER, NO_FLOPS, 0},
    {MICROSOFT "GatherND", gather_slices, KIND_GATHER, NO_FLOPS, 0},
    {"Scatter", snug_same_as_input, KIND_UNKNOWN, OVERWRITES_FIRST | NO_FLOPS, 0},
    {"ScatterElements", snug_same_as_input, KIND_UNKNOWN, OVERWRITES_FIRST | NO_FLOPS, 0},
    {"ScatterND", snug_same_as_input, KIND_UNKNOWN, OVERWRITES_FIRST | NO_FLOPS, 0},
    {"TensorScatter", snug_same_as_input, KIND_UNKNOWN, OVERWRITES_FIRST | NO_FLOPS, 0},
    {"OneHot", one_hot, KIND_DISCRETE, NO_FLOPS, 0},
    {"TopK", top_k, KIND_REDUCE, 0, 0},
    {"NonZero", non_zero, KIND_DISCRETE, 0, 0},
    {"Compress", compress, KIND_GATHER, NO_FLOPS, 0},
    {"Unique", unique, KIND_DISCRETE, 0, 0},
    {"NonMaxSuppression", non_max_suppression, KIND_DISCRETE, 0, 0},
    {0}};
