/* Finds which constants are weights, and which tensors need a gradient. */
#include <stdlib.h>

#include "base/utf8.h"
#include "transform/train/train.h"

/* A tensor with no type is assumed to hold floats. */
static bool is_float(const struct tensor *tensor)
{
    const char *type = tensor->type;
    return !type || *type == 'f' || *type == 'c' || strncmp(type, "bf", 2) == 0;
}

static bool is_quantised(const struct tensor *tensor)
{
    static const char *const TYPES[] = {"int4", "uint4", "int8", "uint8", "int16", "s4", "s8"};
    for (size_t i = 0; tensor->type && i < COUNT_OF(TYPES); i++)
        if (strcmp(tensor->type, TYPES[i]) == 0)
            return true;
    return false;
}

/* The first number in the type's name, as in "bf16". */
static uint64_t bits_in_element(const struct tensor *tensor)
{
    const char *digits = tensor->type ? strpbrk(tensor->type, "123456789") : NULL;
    return digits ? strtoull(digits, NULL, 10) : 32;
}

uint64_t snug_elements_of(const struct tensor *tensor)
{
    uint64_t elements = 1, bits = saturating_mul(tensor->bytes, 8);
    bool is_known = tensor->shape != NULL;
    for (size_t i = 0; is_known && i < tensor->rank; i++) {
        is_known = tensor->shape[i] >= 0;
        elements = saturating_mul(elements, (uint64_t)tensor->shape[i]);
    }
    return is_known ? MIN(elements, bits) : bits ? (bits - 1) / bits_in_element(tensor) + 1 : 0;
}

/* A bias is the last of three or more inputs: it follows the data, the weights and any settings. */
bool snug_is_bias(const snug_graph *graph, const struct op *op, size_t input)
{
    return snug_kinds[op->kind].traits & HAS_BIAS && input >= 2 && input + 1 == op->inputs.count &&
           op->inputs.at[input] != SNUG_NONE &&
           (!is_value(graph, op->inputs.at[input]) ||
            graph->tensors.at[op->inputs.at[input]].rank <= 1);
}

bool snug_passes_gradient(const struct trainer *trainer, const struct op *op, size_t input)
{
    const struct kind_facts *kind = &snug_kinds[op->kind];
    if (op->inputs.at[input] == SNUG_NONE || kind->needs & NO_GRADIENT ||
        (input && kind->traits & FIRST_ONLY) ||
        (op->kind == KIND_BATCH_NORM && input >= FIRST_STATISTIC))
        return false;
    const struct tensor *tensor = &trainer->forward->tensors.at[op->inputs.at[input]];
    return tensor->bytes && tensor->storage != SNUG_STORAGE_STATE &&
           tensor->storage != SNUG_STORAGE_EXTERNAL &&
           (is_float(tensor) || is_quantised(tensor) || snug_is_bias(trainer->forward, op, input));
}

snug_tensor_spec snug_gradient_spec(const struct trainer *trainer, uint32_t id)
{
    const struct tensor *tensor = &trainer->step->tensors.at[id];
    snug_tensor_spec spec = SNUG_TENSOR_SPEC_INIT;
    spec.bytes = is_float(tensor) ? tensor->bytes : saturating_mul(snug_elements_of(tensor), 4);
    spec.type = is_float(tensor) ? tensor->type : "float32";
    spec.shape = tensor->shape;
    spec.rank = tensor->rank;
    spec.alignment = is_float(tensor) ? tensor->alignment : lcm(tensor->alignment, 4);
    return spec;
}

static bool is_frozen(const struct trainer *trainer, const char *name, bool *is_matched)
{
    bool found = false;
    for (size_t i = 0; i < trainer->options.frozen_count; i++) {
        const char *pattern = trainer->options.frozen[i];
        if (strcmp(pattern, name) == 0 || snug_matches(pattern, name))
            found = is_matched[i] = true;
    }
    return found;
}

static void find_weights(struct trainer *trainer, const struct op *op, bool *is_matched)
{
    const snug_graph *graph = trainer->forward;
    bool is_op_frozen = is_frozen(trainer, op->name, is_matched);
    for (size_t i = 0; i < op->inputs.count; i++) {
        uint32_t id = op->inputs.at[i];
        bool is_statistic = op->kind == KIND_BATCH_NORM && i >= FIRST_STATISTIC;
        if (id == SNUG_NONE || is_value(graph, id) ||
            (!is_constant(graph, id) && !is_weight(graph, id) && !is_statistic))
            continue;
        const struct tensor *tensor = &graph->tensors.at[id];
        struct train_variable *variable = &trainer->variables[id];
        bool is_learnable = snug_passes_gradient(trainer, op, i) &&
                            (snug_kinds[op->kind].traits & HAS_WEIGHTS || is_weight(graph, id) ||
                             snug_elements_of(tensor) > 1);
        bool may_train =
            !is_frozen(trainer, tensor->name, is_matched) && !is_op_frozen && !tensor->is_frozen;
        if (is_learnable) /* A shared weight is frozen if any of its readers is. */
            variable->is_trained = may_train && (variable->is_trained || !variable->is_weight);
        variable->is_weight |= is_learnable || is_statistic;
        variable->is_unbatched = true;
    }
}

/* A tensor computed from weights alone, as by dequantising them, does not grow with the batch. A
 * broadcast might expand to the batch size, so it is assumed to grow. */
static void propagate_unbatched(struct trainer *trainer, const struct op *op)
{
    const struct tensor *tensors = trainer->forward->tensors.at;
    uint64_t read = 0;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (op->inputs.at[i] == SNUG_NONE)
            continue;
        if (!is_unbatched(trainer, op->inputs.at[i]))
            return;
        read = saturating_add(read, snug_elements_of(&tensors[op->inputs.at[i]]));
    }
    for (size_t i = 0; i < op->outputs.count; i++)
        if (is_value(trainer->forward, op->outputs.at[i]))
            trainer->variables[op->outputs.at[i]].is_unbatched =
                snug_kinds[op->kind].traits & HAS_WEIGHTS ||
                snug_elements_of(&tensors[op->outputs.at[i]]) <= read;
}

static void propagate_gradient_need(struct trainer *trainer, const struct op *op)
{
    bool wants = false;
    for (size_t i = 0; i < op->inputs.count; i++) {
        if (op->inputs.at[i] == SNUG_NONE)
            continue;
        struct train_variable *input = &trainer->variables[op->inputs.at[i]];
        input->wants_gradient |= input->is_trained;
        input->readers++;
        wants |= input->wants_gradient && snug_passes_gradient(trainer, op, i);
    }
    for (size_t i = 0; wants && i < op->outputs.count; i++) {
        const struct tensor *output = is_value(trainer->forward, op->outputs.at[i])
                                          ? &trainer->forward->tensors.at[op->outputs.at[i]]
                                          : NULL;
        if (output && output->bytes && (is_float(output) || is_quantised(output)))
            trainer->variables[op->outputs.at[i]].wants_gradient = true;
    }
}

snug_status snug_find_variables(struct trainer *trainer)
{
    const snug_graph *graph = trainer->forward;
    struct ids order = graph->regions.at[SNUG_MAIN_REGION].order;
    bool *is_matched;
    NEW(trainer->pool, is_matched, trainer->options.frozen_count);
    NEW(trainer->pool, trainer->variables, graph->tensors.count);
    for (uint32_t t = 0; t < graph->tensors.count; t++)
        trainer->variables[t] = (struct train_variable){
            .is_unbatched = is_constant(graph, t) || is_weight(graph, t), .gradient = SNUG_NONE};
    for (size_t i = 0; i < order.count; i++)
        find_weights(trainer, &graph->ops.at[order.at[i]], is_matched);
    for (size_t i = 0; i < order.count; i++) {
        propagate_gradient_need(trainer, &graph->ops.at[order.at[i]]);
        propagate_unbatched(trainer, &graph->ops.at[order.at[i]]);
    }
    for (size_t i = 0; i < trainer->options.frozen_count; i++)
        if (!is_matched[i])
            return BAD_INPUT(trainer->err,
                             "no operator or weight has a name like '%.300s' to freeze",
                             trainer->options.frozen[i]);
    return SNUG_OK;
}
