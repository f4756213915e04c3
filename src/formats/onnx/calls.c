/* Function calls and If. Their bodies are bound by alias, so they use the caller's buffers. */
#include "formats/onnx/program.h"

snug_status snug_onnx_graph_of(struct onnx_reader *reader, const struct body *body,
                               const struct onnx_action *action, const char *name,
                               const struct listing **graph)
{
    const struct attribute *attribute = snug_onnx_attribute(action->node, body->frame, name);
    *graph = attribute ? attribute->graph : NULL;
    return *graph ? SNUG_OK : BAD_INPUT(reader->err, "it has no graph '%s'", name);
}

snug_status snug_onnx_copy(struct onnx_reader *reader, struct body *body, struct onnx_value **value,
                           uint64_t bytes)
{
    struct onnx_action *copy;
    TRY(snug_onnx_add_action(reader, body, "copy", &copy));
    PUSH(reader->pool, copy->inputs, *value);
    TRY(snug_onnx_add_output(reader, body, copy, *value, value));
    (*value)->bytes = bytes;
    return SNUG_OK;
}

static snug_status capture_from(struct onnx_reader *reader, struct onnx_action *action,
                                const struct body *body, value_vec values)
{
    for (size_t i = 0; i < values.count; i++) {
        struct onnx_value *value = values.at[i];
        if (value && !value->is_constant && value->body != body && value->stamp != reader->stamp) {
            value->stamp = reader->stamp;
            PUSH(reader->pool, action->captures, value);
        }
    }
    return SNUG_OK;
}

snug_status snug_onnx_capture(struct onnx_reader *reader, struct onnx_action *action)
{
    reader->stamp++;
    for (size_t b = 0; b < action->body_count; b++) {
        const struct body *body = action->bodies[b];
        for (size_t i = 0; body && i < body->actions.count; i++) {
            if (body->actions.at[i].is_folded)
                continue;
            TRY(capture_from(reader, action, body, body->actions.at[i].inputs));
            TRY(capture_from(reader, action, body, body->actions.at[i].captures));
        }
    }
    return SNUG_OK;
}

/* A result aliases the caller's output, so it must be made in the body and have the output's
 * size. Any other result is copied. */
static snug_status copy_unsuitable_results(struct onnx_reader *reader,
                                           const struct onnx_action *action, struct body *body)
{
    uint32_t stamp = ++reader->stamp;
    body->outputs.count = action->outputs.count;
    for (size_t k = 0; k < action->outputs.count; k++) {
        const struct onnx_value *output = action->outputs.at[k];
        struct onnx_value **result = &body->outputs.at[k];
        if (!output || output->is_constant) {
            *result = NULL;
            continue;
        }
        if ((*result)->is_constant || (*result)->body != body || (*result)->stamp == stamp ||
            (*result)->bytes != output->bytes)
            TRY(snug_onnx_copy(reader, body, result, output->bytes));
        (*result)->stamp = stamp;
    }
    return SNUG_OK;
}

static snug_status join_results(struct onnx_reader *reader, struct onnx_value *output,
                                const struct onnx_value *other)
{
    bool is_same = snug_onnx_same_shape(&output->fact, &other->fact), is_joined;
    output->is_constant = output->is_stored = output->is_from_initializer = false;
    output->bytes = MAX(output->bytes, other->bytes);
    TRY(snug_onnx_join(reader->pool, output, other, &is_joined));
    if (!is_joined)
        return snug_onnx_take_fallback(reader, output, true,
                                       "the branches give different ranks or types");
    output->starts_bound = !is_same;
    return snug_onnx_tighten(reader, output);
}

/* Sets a call's outputs from the results of its bodies, which have been inferred. */
static snug_status finish_call(struct onnx_reader *reader, struct onnx_action *action)
{
    for (size_t b = 0; b < action->body_count; b++)
        if (action->bodies[b]->outputs.count < action->outputs.count)
            return BAD_INPUT(reader->err, "it has %zu outputs, and its body gives %zu",
                             action->outputs.count, action->bodies[b]->outputs.count);
    for (size_t k = 0; k < action->outputs.count; k++) {
        struct onnx_value *output = action->outputs.at[k];
        const struct onnx_value *result = action->bodies[0]->outputs.at[k];
        if (!output)
            continue;
        output->fact = result->fact, output->least = result->least, output->bytes = result->bytes;
        output->symbols = result->symbols;
        output->is_constant = is_invariant(result),
        output->is_from_initializer = result->is_from_initializer;
        output->is_stored = output->is_constant && result->is_stored;
        if (action->body_count > 1)
            TRY(join_results(reader, output, action->bodies[1]->outputs.at[k]));
        output->bytes = MAX(output->bytes, snug_onnx_bytes(&output->fact));
    }
    for (size_t b = 0; b < action->body_count; b++)
        TRY(copy_unsuitable_results(reader, action, action->bodies[b]));
    action->control = action->body_count > 1 ? SNUG_CONTROL_BRANCH : SNUG_CONTROL_CALL;
    action->inputs.count = action->body_count > 1;
    return snug_onnx_capture(reader, action);
}

snug_status snug_onnx_call(struct onnx_reader *reader, struct body *body,
                           struct onnx_action *action, const struct listing *function)
{
    struct frame frame = {action->node, function, body->frame,
                          function->opset ? function->opset : body->frame->opset};
    TRY(snug_onnx_open_body(reader, function, body, action->bodies));
    struct body *callee = action->bodies[action->body_count++];
    callee->outer = NULL;
    NEED(callee->frame = snug_copy(reader->pool, &frame, sizeof frame));
    for (size_t i = 0; i < function->inputs.count; i++)
        TRY(snug_onnx_bind(reader, callee, function->inputs.at[i].name,
                           i < action->inputs.count ? action->inputs.at[i] : NULL));
    TRY(snug_onnx_run_body(reader, callee));
    return finish_call(reader, action);
}

static snug_status run_branch(struct onnx_reader *reader, struct body *body,
                              struct onnx_action *action, const char *name)
{
    const struct listing *graph;
    struct body *branch;
    TRY(snug_onnx_graph_of(reader, body, action, name, &graph));
    TRY(snug_onnx_open_body(reader, graph, body, &branch));
    TRY(snug_onnx_run_body(reader, branch));
    action->bodies[action->body_count++] = branch;
    return SNUG_OK;
}

/* A branch is left out if the condition rules it out, or if it would fail on its shapes. */
snug_status snug_onnx_branch(struct onnx_reader *reader, struct body *body,
                             struct onnx_action *action)
{
    struct onnx_value *condition = action->inputs.count ? action->inputs.at[0] : NULL;
    if (!condition)
        return BAD_INPUT(reader->err, "it has no condition");
    bool is_decided = condition->fact.numbers && count_of(&condition->fact) && !condition->least;
    for (int is_else = 0; is_else < 2; is_else++) {
        const char *name = is_else ? "else_branch" : "then_branch";
        if (is_decided && is_else == (real_at(&condition->fact, 0) != 0))
            continue;
        snug_status status = run_branch(reader, body, action, name);
        if (status != SNUG_BAD_INPUT || !reader->cannot_run || is_decided || action->dead_branch) {
            TRY(status);
            continue;
        }
        action->dead_branch = name;
        reader->cannot_run = false;
        *reader->err->message = '\0';
    }
    TRY(finish_call(reader, action));
    /* With one branch left the runtime still tests the condition, so it must stay alive. */
    return action->body_count > 1
               ? SNUG_OK
               : capture_from(reader, action, action->bodies[0], (value_vec){&condition, 1, 1});
}
