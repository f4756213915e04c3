/* Applies an operator's rule to a node. */
#include <stdio.h>

#include "formats/onnx/bounds.h"

static const struct onnx_op *const TABLES[] = {
    snug_onnx_elementwise, snug_onnx_sources,    snug_onnx_reshapes,   snug_onnx_pieces,
    snug_onnx_slices,      snug_onnx_selections, snug_onnx_windows,    snug_onnx_images,
    snug_onnx_products,    snug_onnx_attentions, snug_onnx_reductions, snug_onnx_sequences,
    snug_onnx_specialties, snug_onnx_estimators, snug_onnx_packings};

const char *snug_onnx_key(struct pool *pool, const char *domain, const char *type,
                          const char *overload)
{
    return *domain || *overload
               ? snug_format(pool, "%s:%s%s%s", domain, type, *overload ? ":" : "", overload)
               : type;
}

snug_status snug_onnx_list_operators(struct onnx_reader *reader)
{
    uint32_t earlier;
    for (size_t t = 0; t < COUNT_OF(TABLES); t++) {
        for (const struct onnx_op *op = TABLES[t]; op->name; op++) {
            TRY(snug_names_add(reader->pool, &reader->op_names, op->name,
                               (uint32_t)reader->ops.count, &earlier));
            PUSH(reader->pool, reader->ops, op);
        }
    }
    for (size_t i = 0; i < reader->file->top_level.count; i++) {
        const struct listing *top = reader->file->top_level.at[i];
        const char *key = snug_onnx_key(reader->pool, top->domain, top->name, top->overload);
        NEED(key);
        if (top != reader->file->main)
            TRY(snug_names_add(reader->pool, &reader->function_names, key, top->number, &earlier));
    }
    return SNUG_OK;
}

static void note_constants(const struct rule *rule, const struct onnx_action *action,
                           struct onnx_value *output)
{
    bool reads_shape = rule->op->traits & READS_SHAPE, reads_data = action->is_random;
    const char *overridable = NULL;
    for (size_t i = 0; i < action->inputs.count; i++) {
        const struct onnx_value *input = action->inputs.at[i];
        if (!input)
            continue;
        if (reads_shape ? shape_varies(input) : !is_invariant(input)) {
            reads_data |= !input->overridable;
            overridable = input->overridable;
        }
        output->is_from_initializer |= input->is_from_initializer && !reads_shape;
    }
    output->is_constant = !reads_data && !overridable;
    output->overridable = reads_data ? NULL : overridable;
    output->is_from_initializer |= !action->inputs.count && output->fact.rank;
    const struct onnx_value *first = action->inputs.count ? action->inputs.at[0] : NULL;
    output->is_stored =
        output->is_constant && (first ? rule->layout == SAME_BYTES && first->is_stored
                                      : given(rule, "value") || given(rule, "sparse_value"));
}

static snug_status take_fallback(const struct site *site, const struct rule *rule,
                                 struct onnx_value *value)
{
    const struct onnx_value *needed =
        rule->unknown_input ? site->action->inputs.at[rule->unknown_input - 1] : NULL;
    char why[400];
    if (rule->is_rank_open)
        snprintf(why, sizeof why, "data decides how many dimensions it has");
    else if (needed && needed->overridable)
        snprintf(why, sizeof why,
                 "a run may override the initializer '%.200s' while it is among the graph's inputs",
                 needed->overridable);
    else if (needed)
        snprintf(why, sizeof why, "it depends on the elements of '%.300s'",
                 rule->node->inputs.at[rule->unknown_input - 1]);
    else
        snprintf(why, sizeof why, "'%.300s' has no such output, or leaves its type open",
                 rule->node->type);
    value->fact.numbers = NULL;
    /* Even if the needed input is constant, the shape depends on data when another input varies. */
    return snug_onnx_take_fallback(site->reader, value,
                                   needed && (!is_invariant(needed) || rule->has_bounds), why);
}

static snug_status finish_output(const struct site *site, const struct inference *found, size_t k)
{
    const struct rule *rule = &found->rule;
    struct onnx_value *value = site->action->outputs.at[k];
    value->fact = rule->out[k];
    note_constants(rule, site->action, value);
    bool is_known_anyway = rule->known_from && k >= rule->known_from && !rule->has_bounds;
    if ((rule->unknown_input && !is_known_anyway) || !value->fact.type)
        return take_fallback(site, rule, value);
    if (found->least != rule->out)
        TRY(snug_onnx_set_least(site->reader->pool, value, &found->least[k]));
    value->starts_bound = rule->depends_on_data && value->least;
    return snug_onnx_tighten(site->reader, value);
}

static snug_status apply(const struct site *site)
{
    struct onnx_action *action = site->action;
    struct inference found;
    const struct rule *rule = &found.rule;
    TRY(snug_onnx_infer(site, &found));
    action->op = site->op;
    action->kind = site->op->kind;
    action->is_random = rule->is_random || site->op->traits & RANDOM;
    for (size_t k = 0; k < action->outputs.count; k++) {
        if (action->outputs.at[k]) {
            TRY(finish_output(site, &found, k));
            action->outputs.at[k]->bytes = snug_onnx_bytes(&action->outputs.at[k]->fact);
        }
    }
    TRY(snug_onnx_pass_symbols(site, &found));
    double elements = (double)MAX(count_of(rule->out), 0);
    action->flops = rule->flops >= 0                              ? rule->flops
                    : site->op->traits & NO_FLOPS || rule->layout ? 0
                                                                  : elements;
    action->transcendentals = site->op->traits & TRANSCENDENTAL ? elements : 0;
    TRY(snug_onnx_describe(site->reader->pool, &found.rule, action));
    return snug_onnx_find_sharing(site->reader->pool, rule, action);
}

/* Appends to a node's inputs the outer values that its subgraphs read. */
static snug_status add_captures(struct onnx_reader *reader, const struct body *body,
                                struct onnx_action *action)
{
    name_vec needs = action->node->needs;
    size_t own = 0;
    for (size_t i = 0; i < action->node->inputs.count; i++)
        own += *action->node->inputs.at[i] != 0;
    for (size_t i = own; i < needs.count; i++)
        PUSH(reader->pool, action->inputs, snug_onnx_find(body, needs.at[i]));
    return SNUG_OK;
}

snug_status snug_onnx_apply_rule(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action)
{
    const char *key = snug_onnx_key(reader->pool, action->node->domain, action->type, "");
    NEED(key);
    uint32_t id = snug_names_find(&reader->op_names, key);
    if (id == SNUG_NONE || reader->ops.at[id]->traits & HAS_GRAPHS)
        TRY(add_captures(reader, body, action));
    if (id == SNUG_NONE) {
        for (size_t k = 0; k < action->outputs.count; k++)
            if (action->outputs.at[k])
                TRY(snug_onnx_take_fallback(reader, action->outputs.at[k], false,
                                            "the operator is unknown"));
        return SNUG_OK;
    }
    struct pool scratch = snug_pool(&reader->pool->allocator);
    snug_status status = apply(&(struct site){reader, body, action, reader->ops.at[id], &scratch});
    snug_pool_free(&scratch);
    return status;
}
