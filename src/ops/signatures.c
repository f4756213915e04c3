#include "ops/signatures.h"

#include "base/arith.h"
#include "ir/graph/axes.h"
#include "ops/labels.h"

struct signature_lister {
    struct pool *pool;
    const snug_graph *graph;
    const struct op *op;
    const char *axes, *clauses;
    size_t operand_count;
    bool *is_whole;                /* For each operand. */
    uint64_t extents[LABEL_COUNT]; /* The greatest common divisor of each label's. */
    VEC(struct signature) found;
};

/* Advances `text` from the end of the previous operand to this one's labels, and counts them. */
static size_t enter_operand(const struct op *op, size_t index, const char **text)
{
    *text += index == op->inputs.count ? 2 : index > 0;
    *text += **text == '+' || **text == '*';
    return count_labels(*text);
}

static void note_extent(struct signature_lister *lister, char label, uint64_t extent)
{
    unsigned number = label_number(label);
    if (number < LABEL_COUNT)
        lister->extents[number] = gcd(extent, lister->extents[number]);
}

static void measure_labels(struct signature_lister *lister)
{
    const char *text = lister->axes;
    for (size_t i = 0; i < lister->operand_count; i++) {
        size_t count = enter_operand(lister->op, i, &text);
        lister->is_whole[i] |= i >= lister->op->inputs.count && text[-1] == '*';
        for (size_t axis = 0; axis < count; axis++) {
            int64_t extent = lister->graph->tensors.at[operand_at(lister->op, i)].shape[axis];
            note_extent(lister, *text++, (uint64_t)MAX(extent, 1));
        }
    }
    lister->clauses = text;
    while ((text = strchr(text, '='))) {
        char label = text++ [-1];
        note_extent(lister, label, snug_take_axes_number(&text));
    }
}

/* With every input broadcast, and every output as given. */
static snug_status add_signature(struct signature_lister *lister, struct signature signature,
                                 sbp outputs, sbp **shardings)
{
    const struct op *op = lister->op;
    NEED(*shardings = snug_alloc_small(lister->pool, lister->operand_count + 1));
    memset(*shardings, SBP_BROADCAST, lister->operand_count);
    for (size_t k = 0; k < op->outputs.count; k++)
        if (op->outputs.at[k] != SNUG_NONE && !lister->is_whole[op->inputs.count + k])
            (*shardings)[op->inputs.count + k] = outputs;
    signature.inputs = *shardings;
    signature.outputs = *shardings + op->inputs.count;
    PUSH(lister->pool, lister->found, signature);
    return SNUG_OK;
}

static snug_status add_split(struct signature_lister *lister, unsigned number)
{
    struct signature signature = {
        .extent = lister->extents[number], .label = label_letter(number), .divides_flops = true};
    const char *text = lister->axes;
    sbp *shardings;
    TRY(add_signature(lister, signature, SBP_PARTIAL, &shardings));
    for (size_t i = 0; i < lister->operand_count; i++) {
        size_t count = enter_operand(lister->op, i, &text);
        const char *found = memchr(text, signature.label, count);
        if (found)
            shardings[i] = (sbp)(found - text);
        text += count;
    }
    return SNUG_OK;
}

static snug_status add_passages(struct signature_lister *lister)
{
    for (const char *text = lister->clauses; (text = strchr(text, ';'));) {
        sbp *shardings;
        if (label_number(*++text) < LABEL_COUNT)
            continue;
        TRY(add_signature(lister, (struct signature){0}, SBP_PARTIAL, &shardings));
        shardings[snug_take_axes_number(&text)] = SBP_PARTIAL;
        while (*text == '+') {
            text++;
            shardings[snug_take_axes_number(&text)] = SBP_PARTIAL;
        }
    }
    return SNUG_OK;
}

snug_status snug_signatures(struct pool *pool, const snug_graph *graph, const struct op *op,
                            struct signatures *signatures)
{
    struct signature_lister lister = {.pool = pool,
                                      .graph = graph,
                                      .op = op,
                                      .operand_count = op->inputs.count + op->outputs.count};
    sbp *shardings;
    NEW(pool, lister.is_whole, lister.operand_count);
    TRY(add_signature(&lister, (struct signature){0}, SBP_BROADCAST, &shardings));
    if (!op->has_effects && !op->is_random && !op->reads_view && op->control == SNUG_CONTROL_NONE) {
        lister.axes = op->axes;
        if (!op->axes)
            TRY(snug_axes_of_kind(pool, graph, op, &lister.axes));
    }
    if (lister.axes) {
        measure_labels(&lister);
        for (unsigned number = 0; number < LABEL_COUNT; number++)
            if (lister.extents[number] > 1)
                TRY(add_split(&lister, number));
        TRY(add_passages(&lister));
    }
    snug_release(pool, lister.is_whole);
    *signatures = (struct signatures){lister.found.at, lister.found.count};
    return SNUG_OK;
}
