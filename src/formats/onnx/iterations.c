/* Infers a loop's body one iteration after another, to find the largest shapes of the values that
 * it carries. */
#include "formats/onnx/loop.h"

enum {
    MAX_FIXED_POINT_STEPS = 8
};

/* The iteration number, and the number at which the loop ends. */
static const struct fact COUNTER = {.type = ONNX_INT64, .rank = 1, .dims = {2}};

snug_status snug_loop_axis(const struct onnx_loop *loop, const char *name, size_t index,
                           uint32_t rank, uint32_t *axis)
{
    const struct attribute *axes =
        snug_onnx_attribute(loop->action->node, loop->caller->frame, name);
    int64_t given = loop->has_batch                        ? 1
                    : axes && index < axes->integers.count ? axes->integers.at[index].integer
                                                           : 0;
    if (given < -(int64_t)rank || given >= rank || rank > ONNX_MAX_RANK)
        return BAD_INPUT(loop->reader->err,
                         "a tensor of %" PRIu32 " dimensions cannot be scanned along axis %" PRId64,
                         rank, given);
    *axis = (uint32_t)(given < 0 ? given + rank : given);
    return SNUG_OK;
}

snug_status snug_loop_add_state(struct onnx_loop *loop, struct body *body,
                                const struct onnx_value *model, const char *name,
                                struct onnx_value **made)
{
    TRY(snug_onnx_new_value(loop->reader, body, name, &model->fact, made));
    (*made)->least = model->least;
    PUSH(loop->reader->pool, body->inputs, *made);
    return SNUG_OK;
}

/* Finds the bounds of one slice along the scanned axis. `length` receives the number of slices. */
static snug_status size_slice(struct onnx_loop *loop, size_t index, const struct onnx_value *whole,
                              struct onnx_value *slice, struct range *length)
{
    struct fact least = *least_of(whole);
    uint32_t axis;
    TRY(snug_loop_axis(loop, "scan_input_axes", index, whole->fact.rank, &axis));
    *length = between(least.dims[axis], whole->fact.dims[axis]);
    for (int k = 0; k <= loop->has_batch; k++, axis = 0) {
        drop_axis(&slice->fact, axis);
        drop_axis(&least, axis);
    }
    return snug_onnx_set_least(loop->reader->pool, slice, &least);
}

static snug_status size_item(struct onnx_loop *loop, const struct onnx_value *whole,
                             struct onnx_value *item, struct range *length)
{
    struct fact least;
    *length = between(least_of(whole)->item_count, whole->fact.item_count);
    if (!snug_onnx_any_item(least_of(whole), &whole->fact, &least, &item->fact))
        return BAD_INPUT(loop->reader->err, "'%.300s' is no sequence of tensors of one rank",
                         whole->name);
    return snug_onnx_set_least(loop->reader->pool, item, &least);
}

static snug_status bind_slices(struct onnx_loop *loop, struct body *body, struct onnx_action *turn)
{
    for (size_t i = 0; i < loop->scanned_count; i++) {
        struct onnx_value *whole = operand(loop, loop->first_input + loop->carried_count + i),
                          *slice;
        const char *name = loop->graph->inputs.at[loop->carried_count + i].name;
        struct range length = between(0, 0);
        if (loop->is_map && i && whole->fact.form == TENSOR) {
            TRY(snug_onnx_bind(loop->reader, body, name, whole));
            continue;
        }
        PUSH(loop->reader->pool, turn->inputs, whole);
        TRY(snug_onnx_add_output(loop->reader, body, turn, whole, &slice));
        TRY(loop->is_map ? size_item(loop, whole, slice, &length)
                         : size_slice(loop, i, whole, slice, &length));
        loop->trip_count = i ? MAX(loop->trip_count, length.most.integer) : length.most.integer;
        loop->is_exact &= is_point(length);
        loop->runs_at_least_once = length.least.integer > 0;
        slice->bytes = snug_onnx_bytes(&slice->fact);
        slice->name = name;
        TRY(snug_onnx_bind(loop->reader, body, name, slice));
    }
    return SNUG_OK;
}

static snug_status bound_count(struct onnx_loop *loop, struct onnx_value *count)
{
    union number *ends;
    NEW(loop->reader->pool, ends, 2);
    struct fact least = count->fact;
    ends[1].integer = MAX(loop->trip_count - 1, 0);
    least.numbers = &ends[0];
    count->fact.numbers = &ends[1];
    return snug_onnx_set_least(loop->reader->pool, count, &least);
}

/* Binds a Loop's iteration number and its condition, which is always true inside the body. */
static snug_status bind_count(struct onnx_loop *loop, struct body *body, struct onnx_action *turn)
{
    static const union number TRUE_NUMBER = {.integer = 1};
    const struct declared *names = loop->graph->inputs.at;
    const struct onnx_value *given = operand(loop, 1);
    struct onnx_value *count, *condition;
    TRY(snug_onnx_add_output(
        loop->reader, body, turn,
        &(struct onnx_value){.name = names[0].name, .fact = {.type = ONNX_INT64}, .bytes = 8},
        &count));
    TRY(snug_onnx_new_value(loop->reader, body, names[1].name,
                            &(struct fact){.type = ONNX_BOOL, .numbers = &TRUE_NUMBER},
                            &condition));
    condition->is_constant = true;
    if (given && given->fact.rank == 1)
        condition->fact.rank = 1, condition->fact.dims[0] = 1;
    if (names[0].dims.count == 1)
        count->fact.rank = 1, count->fact.dims[0] = 1;
    if (loop->trip_count >= 0)
        TRY(bound_count(loop, count));
    TRY(snug_onnx_bind(loop->reader, body, count->name, count));
    return snug_onnx_bind(loop->reader, body, condition->name, condition);
}

snug_status snug_loop_infer_iteration(struct onnx_loop *loop, bool is_widest, struct body **made)
{
    struct onnx_value *state;
    struct onnx_action *turn;
    TRY(snug_onnx_open_body(loop->reader, loop->graph, loop->caller, made));
    struct body *body = *made;
    TRY(snug_loop_add_state(loop, body, &(struct onnx_value){.fact = COUNTER}, "turn", &state));
    TRY(snug_onnx_add_action(loop->reader, body, "turn", &turn));
    PUSH(loop->reader->pool, turn->inputs, state);
    TRY(loop->is_scan ? bind_slices(loop, body, turn) : bind_count(loop, body, turn));
    for (size_t i = 0; i < loop->carried_count; i++) {
        const char *name = name_of_carried(loop, i);
        TRY(snug_loop_add_state(loop, body,
                                is_widest ? &loop->carried[i].widest : &loop->carried[i].now, name,
                                &state));
        state->bytes = is_widest ? MAX(state->bytes, loop->carried[i].last.bytes) : state->bytes;
        TRY(snug_onnx_bind(loop->reader, body, name, state));
    }
    return snug_onnx_run_body(loop->reader, body);
}

static snug_status refuse_growth(const struct onnx_loop *loop, const struct carried *carried)
{
    const char *name = name_of_carried(loop, (size_t)(carried - loop->carried));
    return BAD_INPUT(loop->reader->err,
                     "the shape of '%.200s' keeps changing between iterations. Give the largest: "
                     "--shape '%.200s=%s'",
                     name, name, carried->now.fact.form == SEQUENCE ? "ITEMSxAxB" : "AxBxC");
}

static bool same_bounds(const struct onnx_value *a, const struct onnx_value *b)
{
    return snug_onnx_same_shape(&a->fact, &b->fact) &&
           snug_onnx_same_shape(least_of(a), least_of(b));
}

static snug_status join(const struct onnx_loop *loop, const struct carried *carried,
                        struct onnx_value *value, const struct onnx_value *other)
{
    bool is_joined = true;
    if (!same_bounds(value, other))
        TRY(snug_onnx_join(loop->reader->pool, value, other, &is_joined));
    return is_joined ? SNUG_OK : refuse_growth(loop, carried);
}

/* If the loop may stop after any iteration, the bounds must also cover the earlier ones. A lower
 * bound that falls then jumps to 0 (widening), so that a fixed point is reached quickly. */
static snug_status advance(const struct onnx_loop *loop, struct carried *carried,
                           const struct onnx_value *result)
{
    struct onnx_value *now = &carried->now;
    if (loop->is_exact && !carried->is_given)
        return snug_onnx_copy_shape(loop->reader->pool, now, result);
    struct fact before = *least_of(now), least = before;
    if (!carried->is_given)
        TRY(join(loop, carried, now, result));
    if (before.form == NOTHING)
        return SNUG_OK;
    snug_onnx_narrow(&least, least_of(result));
    for (uint32_t i = 0; i < least.rank; i++)
        least.dims[i] = least.dims[i] < before.dims[i] ? 0 : least.dims[i];
    return snug_onnx_set_least(loop->reader->pool, now, &least);
}

/* Makes an iteration's results the next one's state. `changed` receives a value whose bounds
 * changed, if any did. */
static snug_status advance_all(struct onnx_loop *loop, const struct body *body,
                               struct carried **changed)
{
    /* ONNX Runtime obeys the body's condition even if the node is given none. */
    loop->is_exact &= loop->is_scan || is_true(body->outputs.at[0]);
    for (size_t i = 0; i < loop->carried_count; i++) {
        struct carried *carried = &loop->carried[i];
        struct onnx_value before = carried->now;
        TRY(advance(loop, carried, result_of(loop, body, i)));
        if (!same_bounds(&before, &carried->now))
            *changed = carried;
    }
    return SNUG_OK;
}

static snug_status try_iteration(struct onnx_loop *loop, struct carried **changed)
{
    struct pool *lasting = loop->reader->pool, trial = snug_pool(&lasting->allocator);
    struct body *body;
    loop->reader->pool = &trial;
    loop->reader->work++;
    snug_status status = snug_loop_infer_iteration(loop, false, &body);
    loop->reader->pool = lasting;
    if (status == SNUG_OK)
        status = advance_all(loop, body, changed);
    snug_pool_free(&trial);
    return status;
}

snug_status snug_loop_find_widest(struct onnx_loop *loop)
{
    for (int64_t count = 1;; count++) {
        struct carried *changed = NULL;
        FOR_EACH_OF (struct carried, carried, loop->carried, loop->carried_count)
            TRY(join(loop, carried, &carried->widest, &carried->now));
        snug_status status = try_iteration(loop, &changed);
        /* A run may never reach the iteration that fails. */
        loop->reader->cannot_run &= count == 1 && loop->runs_at_least_once;
        TRY(status);
        if (!changed || (loop->trip_count >= 0 && count >= loop->trip_count))
            break;
        if (count >= (loop->trip_count < 0 ? MAX_FIXED_POINT_STEPS : ONNX_MAX_ITEMS))
            return refuse_growth(loop, changed);
    }
    FOR_EACH_OF (struct carried, carried, loop->carried, loop->carried_count) {
        carried->last = carried->now;
        if (!loop->trip_count)
            carried->last = carried->widest;
        if (loop->has_batch)
            TRY(snug_onnx_copy_shape(loop->reader->pool, &carried->last, carried->initial));
        carried->last.bytes =
            MAX(snug_onnx_bytes(&carried->now.fact), snug_onnx_bytes(&carried->widest.fact));
        carried->last.bytes = MAX(carried->last.bytes, snug_onnx_bytes(&carried->last.fact));
    }
    return SNUG_OK;
}
