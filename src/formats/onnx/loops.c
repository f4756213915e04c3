/* Sizes a loop's outputs, and adds the implied actions that loop.h shows. */
#include "formats/onnx/loop.h"

static snug_status add_axis(const struct onnx_loop *loop, struct fact *fact, uint32_t axis,
                            int64_t extent)
{
    if (fact->rank == ONNX_MAX_RANK)
        return BAD_INPUT(loop->reader->err, "one of its scan outputs has too many dimensions");
    memmove(fact->dims + axis + 1, fact->dims + axis, (fact->rank++ - axis) * sizeof *fact->dims);
    fact->dims[axis] = extent;
    return SNUG_OK;
}

static snug_status count_operands(struct onnx_loop *loop)
{
    const struct attribute *scanned =
        snug_onnx_attribute(loop->action->node, loop->caller->frame, "num_scan_inputs");
    const struct onnx_value *most = operand(loop, 0);
    size_t given = loop->action->inputs.count;
    loop->has_batch = loop->is_scan && !loop->is_map && loop->caller->frame->opset < 9;
    loop->first_input = loop->is_scan ? loop->has_batch : 2;
    given -= MIN(given, loop->first_input);
    loop->scanned_count = loop->is_map ? given
                          : loop->is_scan && scanned && scanned->integer > 0
                              ? (size_t)MIN((uint64_t)scanned->integer, given)
                              : 0;
    loop->carried_count = given - loop->scanned_count;
    bool is_valid = loop->is_scan == (loop->scanned_count > 0) &&
                    loop->graph->inputs.count == given + (loop->is_scan ? 0 : 2) &&
                    loop->graph->outputs.count >=
                        MAX(loop->carried_count, loop->action->outputs.count) + !loop->is_scan;
    for (size_t i = 0; i < given; i++)
        is_valid = is_valid && operand(loop, loop->first_input + i);
    if (!is_valid)
        return BAD_INPUT(loop->reader->err,
                         "its inputs and outputs do not match those of its body");
    /* Exporters write a huge count for a loop that only its condition ends. */
    bool is_counted = !loop->is_scan && most && most->fact.numbers && count_of(&most->fact) &&
                      integer_at(&most->fact, 0) < INT32_MAX;
    loop->trip_count = is_counted ? MAX(integer_at(&most->fact, 0), 0) : -1;
    bool starts = !operand(loop, 1) || is_true(operand(loop, 1));
    loop->is_exact = loop->is_scan || (is_counted && !most->least && starts);
    loop->runs_at_least_once =
        starts && (!most || (is_counted && integer_at(least_of(most), 0) > 0));
    return SNUG_OK;
}

static snug_status list_carried(struct onnx_loop *loop)
{
    struct pool *pool = loop->reader->pool;
    NEW(pool, loop->carried, loop->carried_count);
    for (size_t i = 0; i < loop->carried_count; i++) {
        struct carried *carried = &loop->carried[i];
        carried->initial = operand(loop, loop->first_input + i);
        struct fact *most = &carried->now.fact, least = *least_of(carried->initial);
        *most = carried->initial->fact;
        most->numbers = NULL;
        if (loop->has_batch) {
            drop_axis(most, 0);
            drop_axis(&least, 0);
        }
        TRY(snug_onnx_take_given(loop->reader, name_of_carried(loop, i), most, &carried->is_given));
        if (carried->is_given && snug_onnx_bytes(most) < snug_onnx_bytes(&least))
            return BAD_INPUT(loop->reader->err, "'%.300s' starts larger than the shape given",
                             name_of_carried(loop, i));
        TRY(snug_onnx_set_least(pool, &carried->now, &least));
        carried->widest = carried->now;
    }
    return SNUG_OK;
}

static void size_carried(struct onnx_loop *loop, const struct body *body, size_t k,
                         struct onnx_value *output)
{
    const struct onnx_value *last = &loop->carried[k].last;
    output->fact = last->fact;
    output->least = last->least;
    output->bytes = body->inputs.at[1 + k]->bytes;
    output->starts_bound = last->least && !loop->carried[k].initial->least;
}

static snug_status stack(const struct onnx_loop *loop, size_t k, struct fact *fact,
                         int64_t trip_count)
{
    uint32_t axis;
    fact->numbers = NULL;
    if (fact->form != TENSOR)
        return BAD_INPUT(loop->reader->err, "one of its scan outputs is no tensor");
    if (loop->is_map)
        return snug_onnx_make_sequence(loop->reader->pool, fact, trip_count);
    if (loop->has_batch)
        TRY(add_axis(loop, fact, 0,
                     operand(loop, loop->first_input + loop->carried_count)->fact.dims[0]));
    TRY(snug_loop_axis(loop, "scan_output_axes", k - loop->carried_count, fact->rank + 1, &axis));
    return add_axis(loop, fact, axis, trip_count);
}

static snug_status size_scan_output(struct onnx_loop *loop, const struct body *body, size_t k,
                                    struct onnx_value *output)
{
    const struct onnx_value *part = result_of(loop, body, k);
    struct fact least = *least_of(part);
    output->fact = part->fact;
    TRY(stack(loop, k, &output->fact, loop->trip_count));
    TRY(stack(loop, k, &least, loop->is_exact ? loop->trip_count : 1));
    /* After zero iterations, a runtime may not know the other dimensions either. */
    if (!loop->is_exact && !loop->runs_at_least_once)
        least = snug_onnx_zero_bound(&least);
    if (loop->trip_count < 0) {
        TRY(snug_onnx_take_fallback(loop->reader, output, true,
                                    "the number of iterations depends on data"));
    } else {
        TRY(snug_onnx_set_least(loop->reader->pool, output, &least));
        output->starts_bound = !loop->is_exact;
        TRY(snug_onnx_tighten(loop->reader, output));
    }
    output->bytes = snug_onnx_bytes(&output->fact);
    if (output->bytes > MAX_BYTES)
        return BAD_INPUT(loop->reader->err, "its output '%.300s' is too large", output->name);
    return SNUG_OK;
}

static snug_status may_overwrite(struct pool *pool, struct onnx_action *action, bool is_required)
{
    uint32_t output = (uint32_t)action->outputs.count - 1,
             input = (uint32_t)action->inputs.count - 1;
    const struct onnx_value *read = action->inputs.at[input];
    if (!read->is_constant && read->bytes == action->outputs.at[output]->bytes)
        PUSH(pool, action->sharing,
             (snug_sharing){SNUG_SHARING_OVERWRITE, output, input, is_required, 0});
    return SNUG_OK;
}

/* Ends the body with `next`. That overwrites the state, so a result that is itself part of the
 * state is copied first. */
static snug_status close_body(struct onnx_loop *loop, struct body *body)
{
    struct onnx_reader *reader = loop->reader;
    value_vec results = body->outputs;
    struct onnx_action *next;
    struct onnx_value *made;
    for (size_t k = 0; k < results.count; k++)
        if (results.at[k]->body == body && results.at[k]->producer == SNUG_NONE &&
            !results.at[k]->is_constant)
            TRY(snug_onnx_copy(reader, body, &results.at[k], results.at[k]->bytes));
    TRY(snug_onnx_add_action(reader, body, "next", &next));
    next->is_last = true;
    for (size_t i = 0; i < body->inputs.count; i++) {
        bool is_carried = i && i <= loop->carried_count;
        PUSH(reader->pool, next->inputs,
             is_carried ? result_of(loop, body, i - 1) : body->inputs.at[i]);
        TRY(snug_onnx_add_output(reader, body, next, body->inputs.at[i], &made));
        TRY(may_overwrite(reader->pool, next, !is_carried));
    }
    for (size_t k = 0; k < results.count; k++)
        if (k - !loop->is_scan >= loop->carried_count)
            PUSH(reader->pool, next->inputs, results.at[k]);
    body->outputs = next->outputs;
    return SNUG_OK;
}

static snug_status wrap(struct onnx_loop *loop, struct body *body)
{
    struct onnx_reader *reader = loop->reader;
    struct body *wrapper = loop->wrapper;
    struct onnx_action *start, *run;
    struct onnx_value *made;
    TRY(snug_onnx_add_action(reader, wrapper, "start", &start));
    for (size_t i = 0; i < loop->first_input; i++)
        PUSH(reader->pool, start->inputs, operand(loop, i));
    for (size_t i = 0; i < body->inputs.count; i++) {
        TRY(snug_onnx_add_output(reader, wrapper, start, body->inputs.at[i], &made));
        if (i && i <= loop->carried_count) {
            PUSH(reader->pool, start->inputs, loop->carried[i - 1].initial);
            TRY(may_overwrite(reader->pool, start, false));
        }
    }
    value_vec state = start->outputs;
    TRY(snug_onnx_add_action(reader, wrapper, "loop", &run));
    run->inputs = state;
    run->control = SNUG_CONTROL_LOOP;
    run->bodies[1] = body;
    run->body_count = 2;
    for (size_t i = 0; i < state.count; i++)
        TRY(snug_onnx_add_output(reader, wrapper, run, state.at[i], &made));
    for (size_t k = 0, gathered = loop->carried_count; k < loop->action->outputs.count; k++) {
        bool is_taken = loop->action->outputs.at[k] != NULL;
        PUSH(reader->pool, wrapper->outputs,
             is_taken ? run->outputs.at[1 + (k < loop->carried_count ? k : gathered++)] : NULL);
    }
    return snug_onnx_capture(reader, run);
}

snug_status snug_onnx_loop(struct onnx_reader *reader, struct body *body,
                           struct onnx_action *action)
{
    struct onnx_loop loop = {.reader = reader,
                             .caller = body,
                             .action = action,
                             .is_scan = strcmp(action->type, "Loop") != 0,
                             .is_map = strcmp(action->type, "SequenceMap") == 0};
    struct body *iteration;
    TRY(snug_onnx_graph_of(reader, body, action, "body", &loop.graph));
    TRY(count_operands(&loop));
    TRY(list_carried(&loop));
    TRY(snug_loop_find_widest(&loop));
    TRY(snug_loop_infer_iteration(&loop, true, &iteration));
    for (size_t k = 0; k < action->outputs.count; k++) {
        struct onnx_value *output = action->outputs.at[k], *state;
        if (output && k < loop.carried_count) {
            size_carried(&loop, iteration, k, output);
        } else if (output) {
            TRY(size_scan_output(&loop, iteration, k, output));
            TRY(snug_loop_add_state(&loop, iteration, output, output->name, &state));
        }
    }
    TRY(close_body(&loop, iteration));
    TRY(snug_onnx_open_body(reader, NULL, body, &loop.wrapper));
    loop.wrapper->name = action->name;
    TRY(wrap(&loop, iteration));
    action->control = SNUG_CONTROL_CALL;
    action->bodies[action->body_count++] = loop.wrapper;
    action->inputs.count = 0;
    return snug_onnx_capture(reader, action);
}
