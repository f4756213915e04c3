/* Constraints on the order that tensors do not show. Operators that share a variable tensor or a
 * handle need none here, as the graph treats both as state. */
#include "base/arith.h"
#include "base/sort.h"
#include "formats/tflite/tflite.h"

/* Any state that these keep between runs is private to each operator. */
static bool is_self_contained(const struct lite_op *op)
{
    static const char *const NAMES[] = {"SignalDelay",
                                        "SignalEnergy",
                                        "SignalFftAutoScale",
                                        "SignalFilterBank",
                                        "SignalFilterBankLog",
                                        "SignalFilterBankSpectralSubtraction",
                                        "SignalFilterBankSquareRoot",
                                        "SignalFramer",
                                        "SignalIrfft",
                                        "SignalOverlapAdd",
                                        "SignalPCAN",
                                        "SignalRfft",
                                        "SignalStacker",
                                        "SignalWindow",
                                        "TFLite_Detection_PostProcess"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (is_custom(op, NAMES[i]))
            return true;
    return false;
}

bool snug_tflite_knows_kernel(const struct lite_op *op)
{
    if (op->code != OP_CUSTOM)
        return snug_tflite_op_name(op->code) != NULL;
    return is_self_contained(op) || is_custom(op, "CIRCULAR_BUFFER") ||
           is_custom(op, "TFLM_DECODE") || is_custom(op, "ethos-u");
}

static bool touches_hidden_state(const struct lite *lite, const struct lite_op *op)
{
    const struct lite_tensor *handle = snug_tflite_operand(lite, op->inputs, 0);
    switch (op->code) {
    case OP_READ_VARIABLE:
    case OP_ASSIGN_VARIABLE:
        return !handle->is_handle || handle->is_second_handle;
    case OP_CALL_ONCE:
    case OP_HASHTABLE:
    case OP_HASHTABLE_FIND:
    case OP_HASHTABLE_IMPORT:
    case OP_HASHTABLE_SIZE:
    case OP_MULTINOMIAL:
    case OP_RANDOM_STANDARD_NORMAL:
    case OP_RANDOM_UNIFORM:
        return true;
    default:
        return false;
    }
}

/* CIRCULAR_BUFFER may end the run, and an operator that we do not know may do anything. The
 * options of these builtins name subgraphs or code that we do not follow. */
static bool is_barrier(const struct lite_op *op)
{
    switch (op->code) {
    case OP_CUSTOM:
        return !is_self_contained(op);
    case OP_CALL:
    case OP_DELEGATE:
    case OP_STABLEHLO_CASE:
    case OP_STABLEHLO_COMPOSITE:
    case OP_STABLEHLO_CUSTOM_CALL:
    case OP_STABLEHLO_WHILE:
        return true;
    default:
        return !snug_tflite_op_name(op->code);
    }
}

/* A container may be left out, so the shared name alone tells which handles may be one variable. */
static snug_status find_second_handles(struct pool *scratch, struct lite *lite,
                                       const struct lite_subgraph *subgraph)
{
    struct names variables = {0};
    for (uint32_t id = subgraph->first_op; id < subgraph->end_op; id++) {
        const struct lite_op *op = &lite->ops.at[id];
        uint32_t earlier;
        if (op->code != OP_VAR_HANDLE || !op->outputs.count || op->outputs.at[0] == SNUG_NONE)
            continue;
        struct vector text = snug_fb_vector(&lite->file, op->options, VAR_HANDLE_NAME, 1);
        char *name =
            snug_copy_text(scratch, (const char *)lite->file.bytes.at + text.at, text.count);
        NEED(name);
        TRY(snug_names_add(scratch, &variables, name, id, &earlier));
        lite->tensors.at[op->outputs.at[0]].is_second_handle |= earlier != SNUG_NONE;
    }
    return SNUG_OK;
}

snug_status snug_tflite_number_variables(struct pool *pool, const struct lite *lite,
                                         uint32_t **variable_of, uint32_t *count)
{
    enum {
        MAX_KEY_PART = 1024
    };
    struct flatbuffer file = lite->file;
    struct names names = {0};
    *count = 0;
    NEW(pool, *variable_of, lite->tensors.count);
    FOR_EACH (const struct lite_op, op, lite->ops) {
        if (op->code != OP_VAR_HANDLE || !op->outputs.count || op->outputs.at[0] == SNUG_NONE)
            continue;
        struct vector container = snug_fb_span(&file, op->options, VAR_HANDLE_CONTAINER, 1),
                      name = snug_fb_span(&file, op->options, VAR_HANDLE_NAME, 1);
        const char *key = snug_format(pool, "%.*s\n%.*s", (int)MIN(container.count, MAX_KEY_PART),
                                      file.bytes.at + container.at,
                                      (int)MIN(name.count, MAX_KEY_PART), file.bytes.at + name.at);
        uint32_t known;
        NEED(key);
        TRY(snug_names_add(pool, &names, key, *count, &known));
        (*variable_of)[op->outputs.at[0]] = known == SNUG_NONE ? ++*count : known + 1;
    }
    return SNUG_OK;
}

/* A run that ends in a subgraph ends in its callers too. Deeper calls are refused later. */
static void raise_barriers_to_callers(struct lite *lite)
{
    bool changed = true;
    for (int depth = 0; changed && depth <= MAX_REGION_DEPTH; depth++) {
        changed = false;
        for (size_t s = 0; s < lite->subgraphs.count; s++) {
            struct lite_subgraph *subgraph = &lite->subgraphs.at[s];
            for (uint32_t id = subgraph->first_op; id < subgraph->end_op; id++) {
                struct lite_op *op = &lite->ops.at[id];
                for (size_t i = 0; i < op->callees.count; i++)
                    op->is_barrier |= lite->subgraphs.at[op->callees.at[i]].has_barrier;
                changed |= op->is_barrier && !subgraph->has_barrier;
                subgraph->has_barrier |= op->is_barrier;
            }
        }
    }
}

struct slots {
    size_t start, end;
    struct lite_subgraph *subgraph;
};

static int by_start(const void *a, const void *b)
{
    size_t x = ((const struct slots *)a)->start, y = ((const struct slots *)b)->start;
    return (x > y) - (x < y);
}

/* A list of operators can be reordered only if no other subgraph shares it, and if every slot lies
 * before every operator's table, since flatbuffer offsets only point forward. */
static snug_status find_fixed_lists(struct pool *scratch, struct lite *lite)
{
    struct slots *lists;
    size_t count = 0, reached = 0;
    NEW(scratch, lists, lite->subgraphs.count);
    for (size_t s = 0; s < lite->subgraphs.count; s++) {
        struct lite_subgraph *subgraph = &lite->subgraphs.at[s];
        size_t end = subgraph->slots_at + 4 * (size_t)(subgraph->end_op - subgraph->first_op);
        subgraph->keeps_order = lite->numbers_its_operators;
        for (uint32_t id = subgraph->first_op; id < subgraph->end_op; id++)
            subgraph->keeps_order |= lite->ops.at[id].table_at < end;
        if (end > subgraph->slots_at)
            lists[count++] = (struct slots){subgraph->slots_at, end, subgraph};
    }
    snug_sort(lists, count, sizeof *lists, by_start);
    for (size_t i = 0; i < count; i++) {
        lists[i].subgraph->keeps_order |=
            lists[i].start < reached || (i + 1 < count && lists[i + 1].start < lists[i].end);
        reached = MAX(reached, lists[i].end);
    }
    return SNUG_OK;
}

snug_status snug_tflite_find_effects(struct pool *scratch, struct lite *lite)
{
    for (size_t s = 0; s < lite->subgraphs.count; s++)
        TRY(find_second_handles(scratch, lite, &lite->subgraphs.at[s]));
    for (size_t id = 0; id < lite->ops.count; id++) {
        struct lite_op *op = &lite->ops.at[id];
        op->is_barrier = is_barrier(op);
        op->has_effects = op->is_barrier || touches_hidden_state(lite, op);
    }
    raise_barriers_to_callers(lite);
    return find_fixed_lists(scratch, lite);
}
