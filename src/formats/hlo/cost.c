#include "formats/hlo/cost.h"

#include "base/arith.h"
#include "formats/hlo/opcodes.h"

static double elements_of(const struct shape *shape)
{
    double count = 1;
    shape += !shape->type && shape->nodes > 1; /* The arrays of a variadic result are alike. */
    for (uint32_t i = 0; shape->type && i < shape->rank; i++)
        count = MIN(count * (double)shape->dimensions[i], 1e30);
    return count;
}

static double dimension_of(const struct shape *shape, int64_t axis)
{
    return shape->type && axis >= 0 && axis < shape->rank ? (double)shape->dimensions[axis] : 1;
}

static double product_of(struct slice list)
{
    double product = 1;
    for (int64_t number; (number = snug_hlo_next_number(&list, -1)) >= 0;)
        product = MIN(product * (double)number, 1e30);
    return product;
}

static double floor_log2(double number)
{
    return number >= 2 ? 63 - __builtin_clzll((uint64_t)MIN(number, 1e18)) : 0;
}

static double dot_flops(const struct instruction *dot, const struct shape *left)
{
    struct slice axes = snug_hlo_attribute(dot->attributes, "lhs_contracting_dims");
    double flops = 2 * elements_of(dot->shape);
    for (int64_t axis; (axis = snug_hlo_next_number(&axes, -1)) >= 0;)
        flops = MIN(flops * dimension_of(left, axis), 1e60);
    return flops;
}

struct axis_window {
    int64_t size, stride, padding, base_dilation, dilation;
};

/* Counts the (output, kernel tap) pairs that read a real input, not padding or a dilation hole. */
static double count_taps(struct axis_window window, int64_t inputs, int64_t outputs)
{
    enum {
        MAX_PAIRS = 1 << 22
    };
    double count = 0;
    if ((double)outputs * (double)window.size > MAX_PAIRS || window.base_dilation < 1)
        return (double)outputs * (double)window.size;
    for (int64_t tap = 0; outputs && tap < window.size; tap++) {
        for (int64_t output = 0; output < outputs; output++) {
            int64_t at = output * window.stride - window.padding + tap * window.dilation;
            count +=
                at >= 0 && at % window.base_dilation == 0 && at / window.base_dilation < inputs;
        }
    }
    return count;
}

static double convolution_flops(const struct instruction *convolution, const struct shape *input)
{
    struct slice attributes = convolution->attributes,
                 labels = snug_hlo_attribute(attributes, "dim_labels");
    struct hlo_window window = snug_hlo_window(convolution);
    double groups = product_of(snug_hlo_attribute(attributes, "feature_group_count")) *
                    product_of(snug_hlo_attribute(attributes, "batch_group_count"));
    double flops = 2 * dimension_of(input, snug_hlo_axis_of(labels, 0, 'b')) *
                   dimension_of(input, snug_hlo_axis_of(labels, 0, 'f')) / MAX(groups, 1) *
                   dimension_of(convolution->shape, snug_hlo_axis_of(labels, 2, 'f'));
    for (char label = '0'; label <= '9' && snug_hlo_axis_of(labels, 0, label) >= 0; label++) {
        struct axis_window axis = {snug_hlo_next_number(&window.sizes, 1),
                                   snug_hlo_next_number(&window.strides, 1),
                                   snug_hlo_next_number(&window.paddings, 0),
                                   snug_hlo_next_number(&window.base_dilations, 1),
                                   snug_hlo_next_number(&window.dilations, 1)};
        snug_hlo_next_number(&window.paddings, 0); /* Skips the high padding. */
        double inputs = dimension_of(input, snug_hlo_axis_of(labels, 0, label));
        double outputs = dimension_of(convolution->shape, snug_hlo_axis_of(labels, 2, label));
        flops = MIN(flops * count_taps(axis, (int64_t)inputs, (int64_t)outputs), 1e60);
    }
    return flops;
}

static double fft_flops(const struct instruction *fft, const struct shape *input)
{
    struct slice lengths = snug_hlo_attribute(fft->attributes, "fft_length");
    double flops = 8 * elements_of(input);
    for (int64_t length; (length = snug_hlo_next_number(&lengths, -1)) >= 0;)
        flops = MIN(flops * floor_log2((double)length), 1e60);
    return flops;
}

/* How often the instruction runs its callee. */
static double runs_of(const struct module *module, const struct instruction *instruction,
                      size_t callee)
{
    size_t operands = instruction->operands.count;
    double results = elements_of(instruction->shape);
    double window = product_of(snug_hlo_window(instruction).sizes);
    if (is_op(instruction, "reduce") && operands)
        return elements_of(operand_of(module, instruction, 0)->shape) - results;
    if (is_op(instruction, "reduce-window"))
        return results * (window - 1);
    if (is_op(instruction, "scatter") && operands)
        return elements_of(operand_of(module, instruction, operands - 1)->shape);
    if (is_op(instruction, "select-and-scatter") && operands > 1)
        return elements_of(operand_of(module, instruction, 1)->shape) * (callee ? 1 : window - 1);
    if (is_op(instruction, "map") || is_op(instruction, "all-reduce"))
        return results;
    return is_op(instruction, "fusion") || is_op(instruction, "call") ||
           is_op(instruction, "while") || is_op(instruction, "conditional") ||
           is_op(instruction, "async-start");
}

static struct cost own_cost(const struct module *module, const struct instruction *instruction)
{
    unsigned traits = snug_hlo_traits(instruction->opcode);
    const struct shape *first = instruction->operands.count
                                    ? operand_of(module, instruction, 0)->shape
                                    : instruction->shape;
    if (traits & TRANSCENDENTAL)
        return (struct cost){0, elements_of(instruction->shape)};
    if (traits & ELEMENTWISE && !instruction->callees.count &&
        !is_op(instruction, "bitcast-convert"))
        return (struct cost){elements_of(instruction->shape), 0};
    if (is_op(instruction, "sort") && elements_of(first) > 1)
        return (struct cost){elements_of(first) * (floor_log2(elements_of(first) - 1) + 1), 0};
    if (is_op(instruction, "dot"))
        return (struct cost){dot_flops(instruction, first), 0};
    if (is_op(instruction, "convolution"))
        return (struct cost){convolution_flops(instruction, first), 0};
    return (struct cost){is_op(instruction, "fft") ? fft_flops(instruction, first) : 0, 0};
}

static double combined(double so_far, double more, bool is_alternative)
{
    return MIN(is_alternative ? MAX(so_far, more) : so_far + more, 1e100);
}

snug_status snug_hlo_costs(struct pool *pool, const struct module *module, struct cost **costs)
{
    struct cost *totals; /* For each computation; those that it calls come before it. */
    NEW(pool, totals, module->computations.count);
    NEW(pool, *costs, module->instructions.count);
    for (size_t c = 0; c < module->computations.count; c++) {
        struct ids ids = module->computations.at[c].instructions;
        for (size_t i = 0; i < ids.count; i++) {
            const struct instruction *instruction = instruction_at(module, ids.at[i]);
            struct cost cost = own_cost(module, instruction);
            for (size_t k = 0; k < instruction->callees.count; k++) {
                struct cost body = totals[instruction->callees.at[k]];
                double runs = runs_of(module, instruction, k);
                bool is_branch = is_op(instruction, "conditional");
                cost.flops = combined(cost.flops, MAX(runs, 0) * body.flops, is_branch);
                cost.transcendentals =
                    combined(cost.transcendentals, MAX(runs, 0) * body.transcendentals, is_branch);
            }
            (*costs)[ids.at[i]] = cost;
            totals[c] = (struct cost){totals[c].flops + cost.flops,
                                      totals[c].transcendentals + cost.transcendentals};
        }
    }
    return SNUG_OK;
}
