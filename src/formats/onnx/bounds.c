/* Finds the bounds of a node's outputs, and which of their numbers follow an input's symbol. */
#include "formats/onnx/bounds.h"

enum {
    MAX_SYMBOLS = 8 /* For one node. Each symbol costs one more run of the rule. */
};

static snug_status run_rule(const struct site *site, enum rule_inputs runs_on,
                            const struct bounds *bounds, struct rule *rule, snug_error *err)
{
    const struct onnx_action *action = site->action;
    *rule = (struct rule){.pool = runs_on == STRETCHED_BOUNDS ? site->scratch : site->reader->pool,
                          .op = site->op,
                          .node = action->node,
                          .frame = site->body->frame,
                          .bounds = bounds,
                          .runs_on = runs_on,
                          .in_count = action->inputs.count,
                          .out_count = action->outputs.count,
                          .flops = -1,
                          .err = err};
    NEW(site->scratch, rule->in, rule->in_count);
    NEW(site->scratch, rule->out, MAX(rule->out_count, MIN_OUTPUTS));
    for (size_t i = 0; i < rule->in_count; i++) {
        rule->in[i] = runs_on == LOWER_BOUNDS ? bounds[i].least : bounds[i].most;
        rule->has_bounds |= bounds[i].least != bounds[i].most;
    }
    site->op->infer(rule);
    return rule->status;
}

/* The rule may fail on the lower bounds, say for an input shorter than a window. The outputs'
 * lower bounds are then 0. */
static snug_status find_least(const struct site *site, const struct bounds *bounds,
                              struct inference *found)
{
    struct rule rule;
    snug_error ignored;
    if (run_rule(site, LOWER_BOUNDS, bounds, &rule, &ignored) == SNUG_NO_MEMORY)
        return SNUG_NO_MEMORY;
    found->least = rule.out;
    for (size_t k = 0; k < rule.out_count; k++) {
        if (is_stuck(&rule))
            rule.out[k] = snug_onnx_zero_bound(&found->rule.out[k]);
        else if (rule.out[k].rank != found->rule.out[k].rank)
            snug_leave_rank_open(&found->rule);
    }
    return SNUG_OK;
}

snug_status snug_onnx_infer(const struct site *site, struct inference *found)
{
    value_vec inputs = site->action->inputs;
    struct bounds *bounds;
    NEW(site->scratch, bounds, inputs.count);
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.at[i])
            bounds[i] = bounds_of(inputs.at[i]);
    snug_status status = run_rule(site, UPPER_BOUNDS, bounds, &found->rule, site->reader->err);
    site->reader->cannot_run = found->rule.cannot_run;
    TRY(status);
    found->least = found->rule.out;
    if (found->rule.unknown_input || (!found->rule.has_bounds && !found->rule.depends_on_data))
        return SNUG_OK;
    return find_least(site, bounds, found);
}

struct symbols {
    struct symbol at[MAX_SYMBOLS];
    size_t count;
};

static bool add_symbol(struct symbols *symbols, struct symbol symbol)
{
    for (size_t i = 0; i < symbols->count; i++)
        if (symbols->at[i].id == symbol.id)
            return true;
    if (!symbol.id || symbols->count == MAX_SYMBOLS)
        return false;
    symbols->at[symbols->count++] = symbol;
    return true;
}

/* Collects the symbols of the inputs. False if something varies that has no symbol. */
static bool list_symbols(const struct rule *rule, struct symbols *symbols)
{
    bool may_broadcast = false;
    FOR_EACH_OF (const struct bounds, input, rule->bounds, rule->in_count) {
        if (input->least == input->most)
            continue;
        if (input->most->form != TENSOR)
            return false;
        for (int64_t i = 0; i < number_count(input->most); i++) {
            struct range range = snug_range_at(input, i);
            if (!is_point(range) && !add_symbol(symbols, range.symbol))
                return false;
            may_broadcast |= !is_point(range) && range.most.integer == 1;
        }
    }
    /* A length of 0 or 1 would pass for a fixed 1 while another symbol is tried. */
    return symbols->count == 1 || !may_broadcast;
}

/* Doubles the span of each number that has the symbol. */
static snug_status stretch(struct pool *pool, struct bounds *bounds, struct symbol symbol)
{
    if (bounds->least == bounds->most)
        return SNUG_OK;
    struct fact *most = snug_copy(pool, bounds->most, sizeof *most);
    union number *numbers = NULL;
    NEED(most);
    int64_t count = number_count(most);
    if (most->numbers)
        NEED(most->numbers = numbers =
                 snug_copy(pool, most->numbers, (size_t)count_of(most) * sizeof *numbers));
    for (int64_t i = 0; i < count; i++) {
        struct range range = snug_range_at(bounds, i);
        if (range.symbol.id != symbol.id)
            continue;
        if (i < most->rank)
            most->dims[i] = clamped(2 * range.most.integer - range.least.integer);
        else if (numbers)
            numbers[i - most->rank].integer = 2 * range.most.integer - range.least.integer;
    }
    bounds->most = most;
    return SNUG_OK;
}

/* An output's number takes the symbol if its range is a multiple of the symbol's, doubles when the
 * symbol's does, and changes with no other symbol. A span of -1 marks a number that changed in
 * any other way. */
static void follow(const struct onnx_value *output, const struct fact *stretched,
                   struct symbol symbol, struct symbol *symbols)
{
    struct bounds bounds = {output->least, &output->fact, NULL, output->serial};
    bool has_elements = stretched->numbers && snug_onnx_same_shape(stretched, &output->fact);
    for (int64_t i = 0; i < number_count(&output->fact); i++) {
        struct range range = snug_range_at(&bounds, i);
        bool is_known =
            stretched->rank == output->fact.rank && (i < stretched->rank || has_elements);
        if (!range.symbol.id || (is_known && number_at(stretched, i).integer == range.most.integer))
            continue;
        bool follows = is_known && !symbols[i].span && range.symbol.span % symbol.span == 0 &&
                       number_at(stretched, i).integer == range.most.integer + range.symbol.span;
        symbols[i] = follows ? symbol : (struct symbol){0, -1};
    }
}

static snug_status try_symbol(const struct site *site, const struct rule *most,
                              struct symbol symbol, struct symbol **found)
{
    struct bounds *bounds = snug_copy(site->scratch, most->bounds, most->in_count * sizeof *bounds);
    struct rule rule;
    snug_error ignored;
    NEED(bounds);
    for (size_t i = 0; i < most->in_count; i++)
        TRY(stretch(site->scratch, &bounds[i], symbol));
    if (run_rule(site, STRETCHED_BOUNDS, bounds, &rule, &ignored) == SNUG_NO_MEMORY)
        return SNUG_NO_MEMORY;
    for (size_t k = 0; k < rule.out_count; k++) {
        if (is_stuck(&rule) || rule.is_nonlinear)
            found[k] = NULL;
        if (found[k])
            follow(site->action->outputs.at[k], &rule.out[k], symbol, found[k]);
    }
    return SNUG_OK;
}

snug_status snug_onnx_pass_symbols(const struct site *site, const struct inference *inference)
{
    const struct rule *rule = &inference->rule;
    value_vec outputs = site->action->outputs;
    struct symbols symbols = {.count = 0};
    struct symbol **found;
    if (rule->unknown_input || !rule->has_bounds || !list_symbols(rule, &symbols))
        return SNUG_OK;
    NEW(site->scratch, found, outputs.count);
    for (size_t k = 0; k < outputs.count; k++) {
        const struct onnx_value *output = outputs.at[k];
        if (output && output->least && output->fact.form == TENSOR &&
            snug_onnx_same_shape(&output->fact, &rule->out[k]))
            NEW(site->reader->pool, found[k], (size_t)number_count(&output->fact));
    }
    for (size_t i = 0; i < symbols.count; i++)
        TRY(try_symbol(site, rule, symbols.at[i], found));
    for (size_t k = 0; k < outputs.count; k++)
        if (found[k])
            outputs.at[k]->symbols = found[k];
    return SNUG_OK;
}
