/* Validates the syntax of an operator's axes, and that they match its operands. */
#include "ir/graph/axes.h"

#include "base/arith.h"

struct scan {
    const snug_graph *graph;
    const struct op *op;
    const char *at;
    uint64_t labels; /* A bit for each that was seen. */
    snug_error *err;
};

uint64_t snug_take_axes_number(const char **text)
{
    const char *first = *text;
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = saturating_add(saturating_mul(number, 10), (uint64_t)(**text - '0'));
    return *text == first ? UINT64_MAX : number;
}

static snug_status expected(const struct scan *scan, const char *what)
{
    return BAD_INPUT(scan->err, "expected %s at character %zu", what,
                     (size_t)(scan->at - scan->op->axes) + 1);
}

static snug_status scan_operand(struct scan *scan, uint32_t id, const char *side, size_t index)
{
    size_t count = count_labels(scan->at);
    uint64_t own = 0;
    if (!count)
        return SNUG_OK;
    if (id == SNUG_NONE || !scan->graph->tensors.at[id].shape)
        return BAD_INPUT(scan->err, "%s %zu has labels but no shape", side, index);
    const struct tensor *tensor = &scan->graph->tensors.at[id];
    if (count != tensor->rank)
        return BAD_INPUT(scan->err, "'%.200s' has %zu dimensions, and %zu labels", tensor->name,
                         tensor->rank, count);
    for (; count--; scan->at++) {
        uint64_t bit = *scan->at == '_' ? 0 : (uint64_t)1 << label_number(*scan->at);
        if (own & bit)
            return BAD_INPUT(scan->err, "'%.200s' has the label '%c' twice", tensor->name,
                             *scan->at);
        own |= bit;
    }
    scan->labels |= own;
    return SNUG_OK;
}

static snug_status scan_side(struct scan *scan, struct ids operands, bool are_inputs)
{
    const char *side = are_inputs ? "input" : "output";
    size_t length = strcspn(scan->at, are_inputs ? "-" : ";"), count = length || operands.count;
    for (size_t i = 0; i < length; i++)
        count += scan->at[i] == ',';
    if (count != operands.count)
        return BAD_INPUT(scan->err, "they list %zu %ss, and it has %zu", count, side,
                         operands.count);
    for (size_t i = 0; i < count; i++) {
        if (i && *scan->at != ',')
            return expected(scan, "a letter, '_' or ','");
        scan->at += i > 0;
        scan->at += are_inputs && *scan->at == '+';
        if (!are_inputs && *scan->at == '*')
            scan->at++;
        else
            TRY(scan_operand(scan, operands.at[i], side, i));
    }
    return SNUG_OK;
}

static snug_status scan_extent(struct scan *scan)
{
    if (!(scan->labels >> label_number(*scan->at) & 1))
        return BAD_INPUT(scan->err, "no operand has the label '%c'", *scan->at);
    if (*++scan->at != '=')
        return expected(scan, "'='");
    const char *end = ++scan->at;
    uint64_t extent = snug_take_axes_number(&end);
    if (!extent || extent > MAX_BYTES)
        return expected(scan, "an extent from 1 to 2^62");
    scan->at = end;
    return SNUG_OK;
}

/* Scans a clause such as "0+1". The inputs must be in rising order, so that none comes twice. */
static snug_status scan_partials(struct scan *scan)
{
    for (uint64_t least = 0;; scan->at++) {
        const char *end = scan->at;
        uint64_t input = snug_take_axes_number(&end);
        if (input < least || input >= scan->op->inputs.count ||
            scan->op->inputs.at[input] == SNUG_NONE)
            return expected(scan, least ? "the number of a later input" : "the number of an input");
        least = input + 1;
        scan->at = end;
        if (*end != '+')
            return SNUG_OK;
    }
}

static snug_status scan_axes(struct scan *scan)
{
    if (!strstr(scan->at, "->"))
        return BAD_INPUT(scan->err, "they have no '->'");
    TRY(scan_side(scan, scan->op->inputs, true));
    if (strncmp(scan->at, "->", 2) != 0)
        return expected(scan, "a letter, '_' or '->'");
    scan->at += 2;
    TRY(scan_side(scan, scan->op->outputs, false));
    for (size_t clauses = 0; *scan->at == ';'; clauses++) {
        if (clauses == MAX_CLAUSES)
            return BAD_INPUT(scan->err, "they have more than %d clauses", MAX_CLAUSES);
        TRY(label_number(*++scan->at) < LABEL_COUNT ? scan_extent(scan) : scan_partials(scan));
    }
    return *scan->at ? expected(scan, "';' or the end") : SNUG_OK;
}

snug_status snug_validate_axes(const snug_graph *graph, const struct op *op, snug_error *err)
{
    snug_status status = scan_axes(&(struct scan){graph, op, op->axes, 0, err});
    if (status != SNUG_OK)
        snug_error_prefix(err, "its axes \"%.100s\": ", op->axes);
    return status;
}
