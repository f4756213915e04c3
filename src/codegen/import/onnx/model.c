/* Imports an ONNX model node by node. Functions and branches are taken in line. */
#include "codegen/import/onnx/site.h"

struct onnx_importer {
    struct network *net;
    const snug_model *model;
    /* A value's `tensor` is its index here. */
    VEC(struct named_term {
        struct term term;
        bool is_trained;
    }) values;
};

const struct onnx_import *snug_onnx_import_of(const char *name)
{
    static const struct onnx_import *const TABLES[] = {
        snug_onnx_arithmetic_imports, snug_onnx_move_imports, snug_onnx_layer_imports,
        snug_onnx_sequence_imports, snug_onnx_quantised_imports};
    for (size_t t = 0; t < COUNT_OF(TABLES); t++)
        for (const struct onnx_import *row = TABLES[t]; row->name; row++)
            if (is_text(row->name, name))
                return row;
    return NULL;
}

/* Valid until the next call. NULL after a failure. */
static struct named_term *entry_of(struct onnx_importer *it, struct onnx_value *value)
{
    if (value->tensor == SNUG_NONE) {
        value->tensor = (uint32_t)it->values.count;
        NET_PUSH(it->net, it->values,
                 (struct named_term){.is_trained = value->is_constant &&
                                                   snug_net_trains(it->net, value->name)});
    }
    return is_sound(it->net) ? &it->values.at[value->tensor] : NULL;
}

static void bind(struct onnx_importer *it, struct onnx_value *value, struct term x)
{
    struct named_term *entry = entry_of(it, value);
    if (entry)
        entry->term = entry->is_trained && x.value->data
                          ? snug_net_weight(it->net, value->name, x.shape, x, true)
                          : x;
}

static struct term term_of(struct onnx_importer *it, struct onnx_value *value)
{
    const struct named_term *entry = value ? entry_of(it, value) : NULL;
    if (entry && !entry->term.value && value->stored)
        bind(it, value, snug_onnx_stored(it->net, it->model, value->stored));
    if (entry && !entry->term.value)
        snug_net_fail(it->net, "nothing gives it '%.200s'", value->name);
    return !value                       ? NO_TERM
           : entry && is_sound(it->net) ? entry->term
                                        : snug_net_whole(&it->net->nothing);
}

/* A weight that is read both as it is and transposed must stay one weight. */
static void trace_weights(struct onnx_importer *it, const struct body *body)
{
    for (size_t i = body->listing->nodes.count; i-- > 0;) {
        const struct onnx_action *action = &body->actions.at[body->listing->order[i]];
        bool is_view = action->kind == KIND_TRANSPOSE || is_text(action->type, "Transpose") ||
                       (action->kind == KIND_RESHAPE && !is_text(action->type, "Identity"));
        if (!action->is_folded || !is_view || !action->outputs.at[0] || !action->inputs.count ||
            !action->inputs.at[0])
            continue;
        const struct named_term *output = entry_of(it, action->outputs.at[0]);
        struct named_term *input =
            output && output->is_trained ? entry_of(it, action->inputs.at[0]) : NULL;
        if (input)
            input->is_trained = true;
    }
}

/* With another batch than the model's, one axis has grown with it. */
static bool has_stated_shape(struct network *net, struct term x, const struct fact *fact,
                             bool is_batched)
{
    struct extents stated = snug_onnx_shape(net, fact);
    int32_t grown = 0;
    for (int32_t axis = 0; axis < stated.rank; axis++)
        if (x.shape.at[axis] != stated.at[axis])
            grown +=
                (int64_t)x.shape.at[axis] * net->own_batch == (int64_t)stated.at[axis] * net->batch
                    ? 1
                    : 2;
    return x.shape.rank == stated.rank && (grown == is_batched || (!grown && x.value->data));
}

static bool is_known(const struct onnx_value *value)
{
    return value->fact.numbers && !value->least && value->is_constant;
}

static void import_body(struct onnx_importer *it, const struct body *body);

/* If data decides a branch, both are run. Recurses as deep as calls nest. */
static void import_call(struct onnx_importer *it, const struct onnx_action *action)
{
    if (action->control == SNUG_CONTROL_LOOP || action->dead_branch ||
        !action->bodies[0]->listing) {
        snug_net_fail(it->net,
                      action->dead_branch
                          ? "one branch cannot run with these shapes, and data decides which does"
                          : "there is no kernel for a loop");
        return;
    }
    for (size_t b = 0; b < action->body_count; b++)
        import_body(it, action->bodies[b]);
    it->net->name = action->name, it->net->type = action->type;
    for (size_t k = 0; k < action->outputs.count; k++) {
        struct term results[2] = {NO_TERM, NO_TERM};
        for (size_t b = 0; action->outputs.at[k] && b < action->body_count; b++)
            results[b] =
                term_of(it, snug_onnx_find(action->bodies[b],
                                           action->bodies[b]->listing->outputs.at[k].name));
        if (results[0].value && results[1].value)
            results[0] = snug_net_select(
                it->net,
                snug_net_reshape(it->net, term_of(it, action->inputs.at[0]), (struct extents){0}),
                results[0], results[1]);
        if (results[0].value)
            bind(it, action->outputs.at[k], results[0]);
    }
}

static void apply(struct onnx_importer *it, const struct body *body,
                  const struct onnx_action *action, const struct onnx_import *row)
{
    struct network *net = it->net;
    struct onnx_site site = {net, it->model, body, action, .opcode = row->opcode};
    bool is_batched = false;
    for (size_t i = 0; i < action->inputs.count; i++) {
        struct term x = term_of(it, action->inputs.at[i]);
        NET_PUSH(net, site.in, x);
        is_batched |= snug_onnx_batch_axis(&site, i) >= 0;
    }
    while (is_sound(net) && site.out.count < MAX(action->outputs.count, 4))
        NET_PUSH(net, site.out, NO_TERM);
    if (!is_sound(net))
        return;
    struct term first = row->import(&site);
    site.out.at[0] = first;
    for (size_t k = 0; k < action->outputs.count && is_sound(net); k++) {
        struct onnx_value *output = action->outputs.at[k];
        if (!output || !site.out.at[k].value)
            continue; /* It fails once something reads it. */
        if (!has_stated_shape(net, site.out.at[k], &output->fact, is_batched))
            snug_net_fail(
                net, is_batched
                         ? "it mixes the samples of a batch, which must then be the model's own"
                         : "its operands do not give its output's shape");
        bind(it, output, site.out.at[k]);
    }
}

static void import_action(struct onnx_importer *it, const struct body *body,
                          const struct onnx_action *action)
{
    struct network *net = it->net;
    const struct onnx_import *row = action->op ? snug_onnx_import_of(action->op->name) : NULL;
    bool are_known = !action->body_count;
    net->name = action->name, net->type = action->type;
    FOR_EACH (struct onnx_value *const, output, action->outputs) {
        if (*output && shape_varies(*output))
            snug_net_fail(net, "the size of '%.200s' depends on data", (*output)->name);
        /* A small float may come from a weight that is trained. */
        are_known &= !*output || (is_known(*output) && !(row && is_real(&(*output)->fact)));
    }
    if (are_known) {
        FOR_EACH (struct onnx_value *const, output, action->outputs)
            if (*output)
                bind(it, *output, snug_onnx_known(net, &(*output)->fact));
    } else if (action->body_count) {
        import_call(it, action);
    } else if (row) {
        apply(it, body, action, row);
    } else {
        snug_net_fail(net, "there is no kernel for it");
    }
}

static void import_body(struct onnx_importer *it, const struct body *body)
{
    for (size_t i = 0; i < body->listing->nodes.count && is_sound(it->net); i++)
        import_action(it, body, &body->actions.at[body->listing->order[i]]);
}

static enum element element_of_end(struct network *net, const struct onnx_value *value)
{
    enum element type =
        value->fact.type == ONNX_INT64 ? ELEMENT_INT64 : snug_onnx_element(value->fact.type);
    if (type == ELEMENT_OTHER)
        snug_net_fail(net, "'%.200s' is %s, for which there are no kernels", value->name,
                      snug_onnx_types[value->fact.type].name);
    return type;
}

void snug_import_onnx(struct network *net, const snug_model *model)
{
    struct onnx_importer it = {.net = net, .model = model};
    struct onnx_reader reader = {.pool = net->pool, .err = net->err};
    struct body *main;
    if (model->lacks_weights)
        snug_net_fail(net, "it was loaded with skip_weights, so it cannot be compiled");
    if (!is_sound(net) || !snug_net_keep(net, snug_onnx_infer_model(&reader, model, &main)))
        return;
    FOR_EACH (struct onnx_value *const, input, main->inputs) {
        struct extents shape = snug_onnx_shape(net, &(*input)->fact);
        shape.at[0] = shape.rank ? snug_net_rebatch(net, shape.at[0]) : 0;
        bind(&it, *input, snug_net_input(net, (*input)->name, element_of_end(net, *input), shape));
    }
    trace_weights(&it, main);
    import_body(&it, main);
    net->name = NULL;
    FOR_EACH (struct onnx_value *const, output, main->outputs) {
        struct term x = term_of(&it, *output);
        if (!*output)
            snug_net_fail(net, "an output has no name");
        if (!*output || !is_sound(net))
            return;
        struct extents stated = snug_onnx_shape(net, &(*output)->fact);
        if (net->training && net->training->parts > 1 &&
            (!stated.rank || x.shape.at[0] != snug_net_rebatch(net, stated.at[0])))
            snug_net_fail(net, "'%.200s' does not have the batch first", (*output)->name);
        snug_net_output(net, (*output)->name, element_of_end(net, *output), x);
    }
}
