/* Infers a body's nodes in order, and keeps its table of names. */
#include "formats/onnx/program.h"

enum {
    MAX_DEPTH = 30, /* A loop takes two regions. */
    MAX_CONTROL_EDGES = 32
};

/* The work allowed beyond the file's own nodes, for function calls and loops whose shapes change.
 */
static const uint64_t SPARE_WORK = (uint64_t)1 << 20;

snug_status snug_onnx_new_value(struct onnx_reader *reader, const struct body *body,
                                const char *name, const struct fact *fact, struct onnx_value **made)
{
    NEED(*made = snug_alloc_small(reader->pool, sizeof **made));
    **made = (struct onnx_value){.name = name,
                                 .fact = *fact,
                                 .serial = ++reader->serial,
                                 .bytes = snug_onnx_bytes(fact),
                                 .body = body,
                                 .producer = SNUG_NONE,
                                 .tensor = SNUG_NONE};
    return SNUG_OK;
}

snug_status snug_onnx_bind(struct onnx_reader *reader, struct body *body, const char *name,
                           struct onnx_value *value)
{
    uint32_t earlier;
    TRY(snug_names_add(reader->pool, &body->names, name, (uint32_t)body->named.count, &earlier));
    if (earlier != SNUG_NONE)
        return BAD_INPUT(reader->err, "two tensors are named '%.300s'", name);
    PUSH(reader->pool, body->named, value);
    return SNUG_OK;
}

struct onnx_value *snug_onnx_find(const struct body *body, const char *name)
{
    for (; body && *name; body = body->outer) {
        uint32_t id = snug_names_find(&body->names, name);
        if (id != SNUG_NONE)
            return body->named.at[id];
    }
    return NULL;
}

/* An absent argument of a function is bound, to NULL. */
static bool is_bound(const struct body *body, const char *name)
{
    while (body && snug_names_find(&body->names, name) == SNUG_NONE)
        body = body->outer;
    return body != NULL;
}

snug_status snug_onnx_open_body(struct onnx_reader *reader, const struct listing *listing,
                                const struct body *caller, struct body **made)
{
    struct body *body;
    if (caller && caller->depth >= MAX_DEPTH)
        return BAD_INPUT(reader->err,
                         "calls are nested more than %d deep, or a function calls itself",
                         MAX_DEPTH);
    NEW(reader->pool, body, 1);
    *body = (struct body){.name = listing ? listing->name : "",
                          .listing = listing,
                          .outer = caller,
                          .frame = caller ? caller->frame : NULL,
                          .depth = caller ? caller->depth + 1 : 0};
    *made = body;
    for (size_t i = 0; listing && i < listing->initializers.count; i++) {
        const struct initializer *stored = &listing->initializers.at[i];
        struct onnx_value *value;
        if (snug_names_find(&body->names, stored->name) != SNUG_NONE)
            continue;
        TRY(snug_onnx_new_value(reader, body, stored->name, &stored->fact, &value));
        value->is_constant = value->is_stored = value->is_from_initializer = true;
        value->stored = stored;
        TRY(snug_onnx_bind(reader, body, stored->name, value));
        reader->work += caller != NULL && i % 4 == 0;
    }
    return SNUG_OK;
}

snug_status snug_onnx_add_action(struct onnx_reader *reader, struct body *body, const char *type,
                                 struct onnx_action **made)
{
    PUSH(reader->pool, body->actions, (struct onnx_action){.type = type});
    *made = &body->actions.at[body->actions.count - 1];
    NEED((*made)->name = snug_format(reader->pool, "%s/%s", body->name, type));
    return SNUG_OK;
}

snug_status snug_onnx_add_output(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action, const struct onnx_value *model,
                                 struct onnx_value **made)
{
    struct onnx_value *value;
    TRY(snug_onnx_new_value(reader, body, model->name, &model->fact, &value));
    value->least = model->least;
    value->bytes = model->bytes;
    value->producer = (uint32_t)(action - body->actions.at);
    PUSH(reader->pool, action->outputs, value);
    *made = value;
    return SNUG_OK;
}

/* Edges past the limit can be dropped, because the writer sorts the nodes topologically anyway. */
static snug_status add_control_edge(struct pool *pool, struct onnx_action *action, uint32_t other)
{
    for (size_t i = 0; i < action->after.count; i++)
        if (action->after.at[i] == other)
            return SNUG_OK;
    if (action->after.count < MAX_CONTROL_EDGES)
        PUSH(pool, action->after, other);
    return SNUG_OK;
}

static snug_status add_control_edges(struct pool *pool, const struct body *body,
                                     struct onnx_action *action)
{
    for (size_t i = 0; i < action->node->needs.count; i++) {
        const struct onnx_value *value = snug_onnx_find(body, action->node->needs.at[i]);
        if (!value || value->body != body || value->producer == SNUG_NONE)
            continue;
        const struct onnx_action *producer = &body->actions.at[value->producer];
        for (size_t k = 0; producer->is_folded && k < producer->after.count; k++)
            TRY(add_control_edge(pool, action, producer->after.at[k]));
        if (!producer->is_folded && (value->is_constant || action->is_folded || action->control))
            TRY(add_control_edge(pool, action, value->producer));
    }
    return SNUG_OK;
}

static snug_status dispatch(struct onnx_reader *reader, struct body *body,
                            struct onnx_action *action)
{
    const struct onnx_node *node = action->node;
    if (reader->function_names.count) {
        const char *key = snug_onnx_key(reader->pool, node->domain, node->type, node->overload);
        NEED(key);
        uint32_t function = snug_names_find(&reader->function_names, key);
        if (function != SNUG_NONE)
            return snug_onnx_call(reader, body, action, reader->file->listings.at[function]);
    }
    if (!*node->domain && strcmp(node->type, "If") == 0)
        return snug_onnx_branch(reader, body, action);
    if (!*node->domain && (strcmp(node->type, "Loop") == 0 || strcmp(node->type, "Scan") == 0 ||
                           strcmp(node->type, "SequenceMap") == 0))
        return snug_onnx_loop(reader, body, action);
    return snug_onnx_apply_rule(reader, body, action);
}

static snug_status list_operands(struct onnx_reader *reader, struct body *body,
                                 struct onnx_action *action)
{
    const struct onnx_node *node = action->node;
    for (size_t i = 0; i < node->inputs.count; i++) {
        const char *name = node->inputs.at[i];
        PUSH(reader->pool, action->inputs, snug_onnx_find(body, name));
        if (*name && !action->inputs.at[i] && !is_bound(body, name))
            return BAD_INPUT(reader->err,
                             "it reads '%.300s', which is no input, initializer or node's output",
                             name);
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        struct onnx_value *value;
        if (*node->outputs.at[i])
            TRY(snug_onnx_add_output(reader, body, action,
                                     &(struct onnx_value){.name = node->outputs.at[i]}, &value));
        else
            PUSH(reader->pool, action->outputs, NULL);
    }
    return SNUG_OK;
}

static snug_status refuse_shape(struct onnx_reader *reader, const struct onnx_value *value)
{
    for (uint32_t i = 0; i < value->fact.rank; i++)
        reader->cannot_run |= value->fact.dims[i] < 0;
    return BAD_INPUT(reader->err, "its output '%.300s' would have the impossible shape %s",
                     value->name, snug_onnx_shape_text(&value->fact).text);
}

static snug_status run_node(struct onnx_reader *reader, struct body *body,
                            struct onnx_action *action)
{
    size_t constants = 0, values = 0;
    reader->work += 1 + (action->node->needs.count + action->node->outputs.count) / 8;
    if (reader->work > 2 * reader->file->node_count + SPARE_WORK)
        return BAD_INPUT(reader->err,
                         "functions, loops and sequences expand to more than 2^20 further nodes");
    TRY(list_operands(reader, body, action));
    TRY(dispatch(reader, body, action));
    for (size_t i = 0; i < action->outputs.count; i++) {
        struct onnx_value *value = action->outputs.at[i];
        if (!value)
            continue;
        if (snug_onnx_bytes(&value->fact) > MAX_BYTES)
            return refuse_shape(reader, value);
        value->bytes = MAX(value->bytes, snug_onnx_bytes(&value->fact));
        reader->work += value->fact.item_count / 4 +
                        (value->fact.numbers ? (uint64_t)count_of(&value->fact) / 128 : 0);
        *(value->is_constant ? &constants : &values) += 1;
        TRY(snug_onnx_bind(reader, body, value->name, value));
    }
    action->is_folded = constants && !values;
    return add_control_edges(reader->pool, body, action);
}

/* Of nested calls, only the innermost and the outermost are named, so that the cause has room. */
static snug_status blame(struct onnx_reader *reader, const struct body *body,
                         const struct onnx_node *node, snug_status status)
{
    bool is_innermost = strncmp(reader->err->message, "node '", strlen("node '")) != 0;
    if (status == SNUG_BAD_INPUT && (is_innermost || !body->depth))
        snug_error_prefix(reader->err, "node '%.120s' (%.60s%s%.60s): ", label_of(node),
                          node->domain, *node->domain ? "." : "", node->type);
    return status;
}

snug_status snug_onnx_run_body(struct onnx_reader *reader, struct body *body)
{
    const struct listing *listing = body->listing;
    size_t first = body->actions.count;
    FOR_EACH (const struct onnx_node, node, listing->nodes)
        PUSH(reader->pool, body->actions,
             (struct onnx_action){.node = node, .name = label_of(node), .type = node->type});
    for (size_t i = 0; i < listing->nodes.count; i++) {
        struct onnx_action *action = &body->actions.at[first + listing->order[i]];
        TRY(blame(reader, body, action->node, run_node(reader, body, action)));
    }
    for (size_t i = 0; i < listing->outputs.count; i++) {
        PUSH(reader->pool, body->outputs, snug_onnx_find(body, listing->outputs.at[i].name));
        if (!body->outputs.at[i])
            return BAD_INPUT(reader->err, "nothing makes the output '%.300s'",
                             listing->outputs.at[i].name);
    }
    return SNUG_OK;
}
