#include "formats/hlo/dimensions.h"

#include <stdlib.h>

#include "base/arith.h"
#include "formats/hlo/opcodes.h"

/* One array of a result. It starts as declared, and a rule overwrites what it can infer. */
struct shape_inference {
    const struct module *module;
    const struct instruction *instruction;
    size_t index; /* Of the array, in a tuple. */
    const char *type;
    size_t rank;
    int64_t at[2 * MAX_RANK];
};

/* False if the operands and the attributes contradict each other. */
typedef bool rule(struct shape_inference *result);

/* Sums and products saturate at this, so that nothing overflows. */
static const int64_t HUGE_SIZE = (int64_t)1 << 61;

static int64_t bounded(int64_t size)
{
    return MAX(MIN(size, HUGE_SIZE), -HUGE_SIZE);
}

static int64_t times(int64_t a, int64_t b)
{
    return (int64_t)MIN(saturating_mul((uint64_t)a, (uint64_t)b), (uint64_t)HUGE_SIZE);
}

static int64_t dilated(int64_t size, int64_t dilation)
{
    return size ? times(size - 1, dilation) + 1 : 0;
}

static const struct shape *operand(const struct shape_inference *result, size_t index)
{
    return operand_of(result->module, result->instruction, index)->shape;
}

static size_t operand_count(const struct shape_inference *result)
{
    return result->instruction->operands.count;
}

static struct slice attribute(const struct shape_inference *result, const char *key)
{
    return snug_hlo_attribute(result->instruction->attributes, key);
}

static int64_t next(struct slice *list, int64_t fallback)
{
    return bounded(snug_hlo_next_size(list, fallback));
}

static int64_t number_of(const struct shape_inference *result, const char *key, int64_t fallback)
{
    struct slice value = attribute(result, key);
    return next(&value, fallback);
}

static uint64_t mask_of(const struct shape_inference *result, const char *key)
{
    return snug_hlo_axes_in(result->instruction->attributes, key);
}

static bool has_axis(const struct shape *shape, int64_t axis)
{
    return axis >= 0 && axis < shape->rank;
}

static void append_all_but(struct shape_inference *result, const struct shape *shape,
                           uint64_t left_out)
{
    for (size_t i = 0; i < shape->rank; i++)
        if (!(left_out >> i & 1))
            result->at[result->rank++] = shape->dimensions[i];
}

static bool take_dimensions(struct shape_inference *result, const struct shape *shape)
{
    result->rank = 0;
    append_all_but(result, shape, 0);
    return true;
}

static bool take_shape(struct shape_inference *result, const struct shape *shape)
{
    result->type = shape->type;
    return take_dimensions(result, shape);
}

static bool agree(const struct shape_inference *result, size_t first, size_t count)
{
    for (size_t i = first + 1; i < first + count; i++)
        if (!snug_hlo_same_dimensions(operand(result, first), operand(result, i)))
            return false;
    return true;
}

/* Takes the type that the to_apply computation returns. */
static void take_applied_type(struct shape_inference *result)
{
    if (!result->instruction->callees.count)
        return;
    const struct module *module = result->module;
    const struct shape *root =
        instruction_at(module, module->computations.at[result->instruction->callees.at[0]].root)
            ->shape;
    uint32_t node = root->type ? 0 : element_node(root, result->index);
    result->type = node != SNUG_NONE && root[node].type ? root[node].type : result->type;
}

/* The complex type of this precision, or else the type of a complex number's parts. */
static const char *counterpart(const char *type, bool is_complex)
{
    bool is_double = strcmp(type, "c128") == 0 || strcmp(type, "f64") == 0;
    if (is_complex)
        return is_double ? "c128" : "c64";
    return type[0] != 'c' ? type : is_double ? "f64" : "f32";
}

static bool like_own_operand(struct shape_inference *result)
{
    return take_shape(result, operand(result, result->index));
}

static bool like_second_operand(struct shape_inference *result)
{
    return take_shape(result, operand(result, 1));
}

static bool elementwise(struct shape_inference *result)
{
    const struct instruction *instruction = result->instruction;
    bool is_select = is_op(instruction, "select"), is_clamp = is_op(instruction, "clamp");
    bool keeps_type = snug_hlo_traits(instruction->opcode) & KEEPS_SHAPE;
    const struct shape *reference =
        operand(result, (is_select || is_clamp) && operand_count(result) > 1);
    take_dimensions(result, reference);
    if (is_op(instruction, "abs") || is_op(instruction, "real") || is_op(instruction, "imag") ||
        is_op(instruction, "complex"))
        result->type = counterpart(reference->type, is_op(instruction, "complex"));
    else if (is_op(instruction, "compare") || is_op(instruction, "is-finite"))
        result->type = "pred";
    else if (keeps_type)
        result->type = reference->type;
    take_applied_type(result);
    for (size_t i = 0; i < operand_count(result); i++) {
        const struct shape *other = operand(result, i);
        bool selects = is_select && !i, may_be_scalar = selects || (is_clamp && i != 1);
        if (!snug_hlo_same_dimensions(reference, other) && !(may_be_scalar && !other->rank))
            return false;
        if (keeps_type && !selects && !snug_hlo_same_type(reference->type, other->type))
            return false;
    }
    return true;
}

/* A narrower type gains a last dimension, and a wider one uses it up. */
static bool bitcast_convert(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0);
    int64_t from = snug_hlo_bits_of(input->type), to = snug_hlo_bits_of(result->type);
    if (!from || !to || strcmp(input->type, "pred") == 0 || strcmp(result->type, "pred") == 0)
        return true;
    take_dimensions(result, input);
    if (from > to)
        result->at[result->rank++] = from / to;
    return from >= to || (result->rank && result->at[--result->rank] == to / from);
}

static bool reshape(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0);
    result->type = input->type;
    return snug_hlo_element_count(input) == snug_hlo_element_count(result->instruction->shape);
}

static bool broadcast(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0);
    struct slice list = attribute(result, "dimensions");
    result->type = input->type;
    for (size_t i = 0; i < input->rank; i++) {
        int64_t axis = next(&list, -1);
        if (axis < 0 || axis >= (int64_t)result->rank)
            return false;
        result->at[axis] = input->dimensions[i];
    }
    return true;
}

static size_t count_of_size(const int64_t *dimensions, size_t rank, int64_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < rank; i++)
        count += dimensions[i] == size;
    return count;
}

/* Any permutation is accepted, since it affects neither sizes nor aliasing. */
static bool transpose(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0);
    result->type = input->type;
    for (size_t i = 0; i < input->rank; i++)
        if (count_of_size(input->dimensions, input->rank, input->dimensions[i]) !=
            count_of_size(result->at, result->rank, input->dimensions[i]))
            return false;
    return result->rank == input->rank;
}

/* Reads an optional number, such as a stride, which is present only if `mark` comes next. */
static int64_t next_after(struct slice *list, char mark, int64_t fallback)
{
    return list->begin && list->begin < list->end && *list->begin == mark ? next(list, fallback)
                                                                          : fallback;
}

static bool slice(struct shape_inference *result)
{
    struct slice list = attribute(result, "slice");
    take_shape(result, operand(result, 0));
    for (size_t i = 0; i < result->rank; i++) {
        int64_t start = next(&list, -1), limit = next(&list, -1),
                stride = next_after(&list, ':', 1);
        if (start < 0 || limit < start || limit > result->at[i] || stride < 1)
            return false;
        result->at[i] = (limit - start + stride - 1) / stride;
    }
    return true;
}

static bool dynamic_slice(struct shape_inference *result)
{
    struct slice list = attribute(result, "dynamic_slice_sizes");
    take_shape(result, operand(result, 0));
    for (size_t i = 0; i < result->rank; i++) {
        int64_t size = next(&list, -1);
        if (size < 0 || size > result->at[i])
            return false;
        result->at[i] = size;
    }
    return true;
}

static bool dynamic_update_slice(struct shape_inference *result)
{
    const struct shape *update = operand(result, 1);
    take_shape(result, operand(result, 0));
    for (size_t i = 0; i < result->rank && i < update->rank; i++)
        if (update->dimensions[i] > result->at[i])
            return false;
    return update->rank == result->rank && snug_hlo_same_type(update->type, result->type);
}

static bool concatenate(struct shape_inference *result)
{
    int64_t axis = number_of(result, "dimensions", -1);
    take_shape(result, operand(result, 0));
    for (size_t i = 1; i < operand_count(result); i++) {
        const struct shape *part = operand(result, i);
        if (part->rank != result->rank || !has_axis(part, axis) ||
            !snug_hlo_same_type(part->type, result->type))
            return false;
        for (int64_t k = 0; k < part->rank; k++)
            if (k != axis && part->dimensions[k] != result->at[k])
                return false;
        result->at[axis] = bounded(bounded(result->at[axis]) + bounded(part->dimensions[axis]));
    }
    return true;
}

static bool pad(struct shape_inference *result)
{
    struct slice list = attribute(result, "padding");
    take_shape(result, operand(result, 0));
    for (size_t i = 0; i < result->rank; i++) {
        int64_t low = next(&list, 0), high = next(&list, 0), interior = next_after(&list, '_', 0);
        if (interior < 0)
            return false;
        result->at[i] = dilated(result->at[i], interior + 1) + low + high;
    }
    return true;
}

static bool reduce(struct shape_inference *result)
{
    take_applied_type(result);
    result->rank = 0;
    append_all_but(result, operand(result, 0), mask_of(result, "dimensions"));
    return agree(result, 0, operand_count(result) / 2);
}

/* The output size along the window's next dimension; -1 if the window is invalid. */
static int64_t slide(struct hlo_window *window, int64_t inputs)
{
    int64_t size = next(&window->sizes, -1), stride = next(&window->strides, 1);
    int64_t low = next(&window->paddings, 0), high = next(&window->paddings, 0);
    int64_t base_dilation = next(&window->base_dilations, 1),
            dilation = next(&window->dilations, 1);
    if (size < 0 || stride < 1 || base_dilation < 1 || dilation < 1)
        return -1;
    int64_t room = bounded(dilated(inputs, base_dilation) + low + high) - dilated(size, dilation);
    return room < 0 ? 0 : room / stride + 1;
}

static bool reduce_window(struct shape_inference *result)
{
    struct hlo_window window = snug_hlo_window(result->instruction);
    take_applied_type(result);
    take_dimensions(result, operand(result, 0));
    for (size_t i = 0; i < result->rank; i++)
        result->at[i] = slide(&window, result->at[i]);
    return agree(result, 0, operand_count(result) / 2);
}

static bool convolution(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0), *kernel = operand(result, 1);
    struct slice labels = attribute(result, "dim_labels");
    struct hlo_window window = snug_hlo_window(result->instruction);
    int64_t groups = number_of(result, "batch_group_count", 1);
    result->rank = input->rank;
    for (size_t i = 0; i < input->rank; i++) {
        char label = (char)(i == 0 ? 'b' : i == 1 ? 'f' : '0' + i - 2);
        const struct shape *source = label == 'f' ? kernel : input;
        int64_t from =
            label == 'f' ? snug_hlo_axis_of(labels, 1, 'o') : snug_hlo_axis_of(labels, 0, label);
        int64_t to = snug_hlo_axis_of(labels, 2, label);
        if (!has_axis(source, from) || !has_axis(input, to) || groups < 1)
            return false;
        int64_t size = source->dimensions[from];
        result->at[to] = label == 'f' ? size : label == 'b' ? size / groups : slide(&window, size);
    }
    return kernel->rank == input->rank;
}

/* Sets the result to the dimensions that two attributes pair up, whose sizes must be equal. */
static bool append_pairs(struct shape_inference *result, const char *left_key,
                         const char *right_key)
{
    const struct shape *left = operand(result, 0), *right = operand(result, 1);
    struct slice lefts = attribute(result, left_key), rights = attribute(result, right_key);
    result->rank = 0;
    for (int64_t axis; (axis = next(&lefts, -1)) >= 0;) {
        int64_t other = next(&rights, -1);
        if (!has_axis(left, axis) || !has_axis(right, other) || result->rank == left->rank ||
            left->dimensions[axis] != right->dimensions[other])
            return false;
        result->at[result->rank++] = left->dimensions[axis];
    }
    return next(&rights, -1) < 0;
}

static bool dot(struct shape_inference *result)
{
    if (operand_count(result) > 2) /* A sparse one. */
        return true;
    if (!append_pairs(result, "lhs_contracting_dims", "rhs_contracting_dims") ||
        !append_pairs(result, "lhs_batch_dims", "rhs_batch_dims"))
        return false;
    uint64_t batch = mask_of(result, "lhs_batch_dims");
    if ((size_t)__builtin_popcountll(batch) != result->rank)
        return false;
    append_all_but(result, operand(result, 0), batch | mask_of(result, "lhs_contracting_dims"));
    append_all_but(result, operand(result, 1),
                   mask_of(result, "rhs_batch_dims") | mask_of(result, "rhs_contracting_dims"));
    return true;
}

/* The slices' dimensions go where `offset_dims` says, and those of the indices between them. */
static bool gather(struct shape_inference *result)
{
    const struct shape *input = operand(result, 0), *indices = operand(result, 1);
    struct slice sizes = attribute(result, "slice_sizes");
    uint64_t offsets = mask_of(result, "offset_dims"),
             dropped =
                 mask_of(result, "collapsed_slice_dims") | mask_of(result, "operand_batching_dims");
    int64_t kept[MAX_RANK], vector = number_of(result, "index_vector_dim", -1);
    size_t count = 0;
    for (size_t i = 0; i < input->rank; i++) {
        int64_t size = next(&sizes, -1);
        if (size < 0 || size > input->dimensions[i])
            return false;
        if (!(dropped >> i & 1))
            kept[count++] = size;
    }
    result->type = input->type;
    result->rank = count + indices->rank - has_axis(indices, vector);
    for (size_t i = 0, offset = 0, batch = 0; i < result->rank; i++) {
        bool is_offset = i < MAX_RANK && offsets >> i & 1;
        batch += (int64_t)batch == vector;
        if (is_offset ? offset == count : batch >= indices->rank)
            return false;
        result->at[i] = is_offset ? kept[offset++] : indices->dimensions[batch++];
    }
    return true;
}

static bool scatter(struct shape_inference *result)
{
    size_t count = operand_count(result) / 2;
    return like_own_operand(result) && agree(result, 0, count) && agree(result, count + 1, count);
}

static bool sort(struct shape_inference *result)
{
    return like_own_operand(result) && agree(result, 0, operand_count(result));
}

static bool topk(struct shape_inference *result)
{
    const char *type = result->type;
    take_shape(result, operand(result, 0));
    result->type = result->index ? type : result->type;
    if (result->rank)
        result->at[result->rank - 1] = number_of(result, "k", -1);
    return result->rank;
}

static bool fft(struct shape_inference *result)
{
    struct slice kind = attribute(result, "fft_type"), lengths = attribute(result, "fft_length");
    take_shape(result, operand(result, 0));
    if (!result->rank)
        return false;
    int64_t *last = &result->at[result->rank - 1];
    result->type = counterpart(result->type, !spells(kind, "IRFFT"));
    if (spells(kind, "RFFT") && *last)
        *last = *last / 2 + 1;
    for (int64_t length; spells(kind, "IRFFT") && (length = next(&lengths, -1)) >= 0;)
        *last = length;
    return true;
}

/* One dimension grows or shrinks by the number of devices. */
static bool gather_or_scatter_over_devices(struct shape_inference *result)
{
    const struct shape *input = operand(result, result->index);
    int64_t axis = number_of(result, "dimensions", -1);
    if (!has_axis(input, axis) || result->rank != input->rank)
        return false;
    int64_t ours = result->at[axis], theirs = input->dimensions[axis];
    take_shape(result, input);
    result->at[axis] = ours;
    if (!ours || !theirs)
        return ours == theirs;
    return is_op(result->instruction, "all-gather") ? ours % theirs == 0 : theirs % ours == 0;
}

static bool batch_norm(struct shape_inference *result)
{
    return take_shape(result, operand(result, result->index > 0));
}

static bool rng_bit_generator(struct shape_inference *result)
{
    return result->index || like_own_operand(result);
}

static bool scalar(struct shape_inference *result)
{
    result->rank = 0;
    return true;
}

/* How many arrays a result has, if that depends on the operands. */
enum {
    ONE_EACH = -1,
    ONE_FOR_TWO = -2
};

static const struct opcode_rule {
    const char *opcode;
    rule *infer;
    size_t least_operands;
    int arrays;
} RULES[] = {{"all-gather", gather_or_scatter_over_devices, 1, ONE_EACH},
             {"all-reduce", like_own_operand, 1, ONE_EACH},
             {"all-reduce-start", like_own_operand, 1, ONE_EACH},
             {"all-to-all", like_own_operand, 1, ONE_EACH},
             {"batch-norm-grad", batch_norm, 5, 3},
             {"batch-norm-inference", batch_norm, 5, 1},
             {"batch-norm-training", batch_norm, 3, 3},
             {"bitcast-convert", bitcast_convert, 1, 1},
             {"broadcast", broadcast, 1, 1},
             {"cholesky", like_own_operand, 1, 1},
             {"collective-permute", like_own_operand, 1, ONE_EACH},
             {"concatenate", concatenate, 1, 1},
             {"convolution", convolution, 2, 1},
             {"dot", dot, 2, 1},
             {"dynamic-reshape", reshape, 1, 1},
             {"dynamic-slice", dynamic_slice, 1, 1},
             {"dynamic-update-slice", dynamic_update_slice, 2, 1},
             {"fft", fft, 1, 1},
             {"gather", gather, 2, 1},
             {"get-dimension-size", scalar, 1, 1},
             {"pad", pad, 2, 1},
             {"ragged-all-to-all", like_second_operand, 2, 1},
             {"reduce", reduce, 2, ONE_FOR_TWO},
             {"reduce-scatter", gather_or_scatter_over_devices, 1, ONE_EACH},
             {"reduce-window", reduce_window, 2, ONE_FOR_TWO},
             {"reshape", reshape, 1, 1},
             {"reverse", like_own_operand, 1, 1},
             {"rng-bit-generator", rng_bit_generator, 1, 2},
             {"scatter", scatter, 3, ONE_FOR_TWO},
             {"select-and-scatter", like_own_operand, 3, 1},
             {"set-dimension-size", like_own_operand, 2, 1},
             {"shuffle", like_own_operand, 1, 1},
             {"slice", slice, 1, 1},
             {"sort", sort, 1, ONE_EACH},
             {"topk", topk, 1, 2},
             {"transpose", transpose, 1, 1},
             {"triangular-solve", like_second_operand, 2, 1}};

static int by_opcode(const void *opcode, const void *row)
{
    return strcmp(opcode, ((const struct opcode_rule *)row)->opcode);
}

static const struct opcode_rule *rule_for(const struct module *module,
                                          const struct instruction *instruction)
{
    static const struct opcode_rule ELEMENTWISE_RULE = {"", elementwise, 1, 1};
    unsigned traits = snug_hlo_traits(instruction->opcode);
    /* These have no rule: an in-place collective-permute, a collective on tuples, and an
     * rng-bit-generator that returns no state. */
    if (is_op(instruction, "collective-permute") &&
        snug_hlo_attribute(instruction->attributes, "slice_sizes").begin)
        return NULL;
    if (traits & EFFECTS && instruction->operands.count &&
        !operand_of(module, instruction, 0)->shape->type)
        return NULL;
    if (is_op(instruction, "rng-bit-generator") && instruction->shape->type)
        return NULL;
    const struct opcode_rule *found =
        bsearch(instruction->opcode, RULES, COUNT_OF(RULES), sizeof *RULES, by_opcode);
    return found ? found : traits & ELEMENTWISE ? &ELEMENTWISE_RULE : NULL;
}

static snug_status verify_array(struct shape_inference *result, rule *infer,
                                const struct shape *declared, snug_error *err)
{
    take_shape(result, declared);
    bool is_possible = infer(result);
    for (size_t i = 0; i < result->rank; i++)
        is_possible &= result->at[i] >= 0;
    if (!is_possible)
        return BAD_INPUT(err, "its shape, its operands' and its attributes contradict each other");
    struct shape inferred = {
        .type = result->type, .dimensions = result->at, .rank = (uint32_t)result->rank};
    bool is_same =
        result->rank == declared->rank && snug_hlo_same_type(result->type, declared->type);
    for (size_t i = 0; is_same && i < result->rank; i++)
        is_same = bounded(result->at[i]) == bounded(declared->dimensions[i]);
    return is_same
               ? SNUG_OK
               : BAD_INPUT(err, "its operands give %s, not %s", snug_hlo_shape_text(&inferred).text,
                           snug_hlo_shape_text(declared).text);
}

snug_status snug_hlo_verify_result(const struct module *module,
                                   const struct instruction *instruction, snug_error *err)
{
    const struct opcode_rule *found = rule_for(module, instruction);
    const struct shape *shape = instruction->shape;
    size_t operands = instruction->operands.count;
    if (!found)
        return SNUG_OK;
    if (operands < found->least_operands)
        return BAD_INPUT(err, "it has too few operands");
    for (size_t i = 0; i < operands; i++)
        if (!operand_of(module, instruction, i)->shape->type)
            return BAD_INPUT(err, "its operand %zu is a tuple", i);
    size_t arrays = found->arrays > 0 ? (size_t)found->arrays : operands / (size_t)-found->arrays;
    bool is_flat_tuple = !shape->type && shape->rank == arrays && found->arrays != 1;
    for (size_t i = 1; i < shape->nodes; i++)
        is_flat_tuple &= shape[i].type != NULL;
    if (shape->type ? arrays != 1 : !is_flat_tuple)
        return BAD_INPUT(err, "its operands give %zu array%s", arrays, arrays == 1 ? "" : "s");
    for (size_t i = 0; i < arrays; i++) {
        struct shape_inference result = {.module = module, .instruction = instruction, .index = i};
        TRY(verify_array(&result, found->infer, shape->type ? shape : shape + 1 + i, err));
    }
    return SNUG_OK;
}
