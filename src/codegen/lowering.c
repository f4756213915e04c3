/* What lowerings read an operator with, and record its calls with. */
#include "codegen/lowering.h"

#include <stdio.h>

enum {
    MOST_STREAMED_ROWS = 1 << 14
};

static const struct value ABSENT = {.id = SNUG_NONE};

const struct value *snug_value_in(const struct lowering *it, struct ids operands, size_t index)
{
    return index < operands.count && operands.at[index] != SNUG_NONE
               ? it->program->values.at[operands.at[index]]
               : &ABSENT;
}

snug_status snug_refuse_types(struct lowering *it)
{
    char list[200] = "";
    for (size_t i = 0; i < it->op->inputs.count + it->op->outputs.count; i++) {
        uint32_t id = operand_at(it->op, i);
        const char *type = id == SNUG_NONE ? NULL : it->program->graph->tensors.at[id].type;
        if (type)
            snprintf(list + strlen(list), sizeof list - strlen(list), "%s%.12s",
                     i == it->op->inputs.count ? " to "
                     : *list                   ? ", "
                                               : "",
                     type);
    }
    return BAD_INPUT(it->err, "there is no kernel for %s", list);
}

int32_t snug_extent_of(const struct value *value, int32_t first, int32_t end)
{
    int32_t extent = 1;
    for (int32_t axis = MAX(first, 0); axis < MIN(end, value->rank); axis++)
        extent *= value->shape[axis];
    return extent;
}

bool snug_have_one_shape(const struct value *a, const struct value *b)
{
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

int32_t snug_axes_in_row(const struct value *value)
{
    return value->rank >= 4 && snug_extent_of(value, 0, value->rank - 2) > 1 ? 2 : 1;
}

int32_t snug_row_length(const struct value *value)
{
    return MAX(snug_extent_of(value, value->rank - snug_axes_in_row(value), value->rank), 1);
}

int32_t snug_image_row_length(const struct value *value)
{
    return MAX(snug_extent_of(value, value->rank - (value->rank >= 4 ? 2 : 1), value->rank), 1);
}

double snug_real_setting(const struct lowering *it, const char *name)
{
    return setting_among(it->operation->settings, it->operation->setting_count, name, 0);
}

int32_t snug_setting(const struct lowering *it, const char *name)
{
    return (int32_t)snug_real_setting(it, name);
}

snug_status snug_constant_numbers(struct lowering *it, size_t input, int32_t *numbers, int32_t room,
                                  int32_t *count)
{
    const struct value *value = input_at(it, input);
    REQUIRE(it,
            (value->data || !value->elements) && value->elements <= room &&
                (value->type == ELEMENT_INT32 || value->type == ELEMENT_INT64),
            "input %zu must be a constant of at most %" PRId32 " whole numbers", input, room);
    for (*count = 0; *count < value->elements; ++*count) {
        int64_t number = value->type == ELEMENT_INT32 ? ((const int32_t *)value->data)[*count]
                                                      : ((const int64_t *)value->data)[*count];
        numbers[*count] = (int32_t)MIN(MAX(number, INT32_MIN), INT32_MAX);
    }
    return SNUG_OK;
}

static snug_status add_call(struct lowering *it, struct kernel_call call)
{
    PUSH(it->pool, it->lowered->calls, call);
    return SNUG_OK;
}

void *snug_start_call(struct lowering *it, const struct kernel *kernel, size_t size, int32_t rows)
{
    void *parameters = snug_alloc(it->pool, 1, size);
    struct kernel_call call = {.kernel = kernel, .parameters = parameters, .rows = rows};
    return parameters && add_call(it, call) == SNUG_OK ? parameters : NULL;
}

snug_status snug_note_field(struct lowering *it, const char *path, const char *field,
                            enum element type, const void *at, size_t count)
{
    const char *name = snug_format(it->pool, "%s%s", path, strchr(field, '>') + 1);
    NEED(name);
    PUSH(it->pool, latest_call(it)->fields,
         (struct parameter){name, type, at, count, SNUG_NONE, NULL});
    return SNUG_OK;
}

snug_status snug_note_array(struct lowering *it, const char *path, const char *field,
                            enum element type, const void *data, size_t count)
{
    if (!data)
        return SNUG_OK;
    TRY(snug_note_field(it, path, field, type, data, count));
    struct parameter *parameter = &latest_call(it)->fields.at[latest_call(it)->fields.count - 1];
    char *name =
        snug_format(it->pool, "op%td_%s", it->op - it->program->graph->ops.at, parameter->name);
    NEED(name);
    if (it->lowered->calls.count > 1)
        NEED(name = snug_format(it->pool, "%s_%zu", name, it->lowered->calls.count));
    for (char *at = name; (at = strpbrk(at, ".[]"));)
        *at = '_';
    return snug_store_array(it->program, (struct array){name, type, data, count},
                            &parameter->array);
}

snug_status snug_pass(struct lowering *it, const struct value *value, int32_t row_bytes)
{
    struct kernel_call *call = latest_call(it);
    if (call->argument_count == call->kernel->operand_count)
        return FAIL(it->err, SNUG_INTERNAL, "%s is given too many operands", call->kernel->name);
    call->arguments[call->argument_count++] =
        (struct argument){value, row_bytes ? row_bytes : value->bytes, NULL, NULL, 1};
    return SNUG_OK;
}

snug_status snug_pass_whole(struct lowering *it, size_t first, size_t end, size_t outputs)
{
    for (size_t i = first; i < end; i++)
        TRY(snug_pass(it, input_at(it, i), 0));
    for (size_t i = 0; i < outputs; i++)
        TRY(snug_pass(it, output_at(it, i), 0));
    return SNUG_OK;
}

snug_status snug_pass_through(struct lowering *it, const struct value *value, int32_t row_bytes,
                              span_fn *span_of, const void *context)
{
    TRY(snug_pass(it, value, row_bytes));
    struct kernel_call *call = latest_call(it);
    struct row_span *spans;
    int32_t *oldest;
    if (!is_value(it->program->graph, value->id) || !value->bytes ||
        call->rows > MOST_STREAMED_ROWS)
        return SNUG_OK;
    NEW(it->pool, spans, (size_t)call->rows);
    NEW(it->pool, oldest, (size_t)call->rows + 1);
    oldest[call->rows] = INT32_MAX;
    for (int32_t row = call->rows; row-- > 0;) {
        spans[row] = span_of(context, row);
        oldest[row] =
            MIN(oldest[row + 1], spans[row].first < spans[row].end ? spans[row].first : INT32_MAX);
    }
    call->arguments[call->argument_count - 1].spans = spans;
    call->arguments[call->argument_count - 1].oldest = oldest;
    return SNUG_OK;
}

static struct row_span same_row(const void *context, int32_t row)
{
    (void)context;
    return (struct row_span){row, row + 1};
}

snug_status snug_pass_along(struct lowering *it, const struct value *value, int32_t row_bytes)
{
    return (int64_t)latest_call(it)->rows * row_bytes == value->bytes
               ? snug_pass_through(it, value, row_bytes, same_row, NULL)
               : snug_pass(it, value, row_bytes);
}

snug_status snug_add_scratch(struct lowering *it, int64_t bytes, const struct value **scratch)
{
    struct value *value;
    REQUIRE(it, bytes <= MAX_VALUE_BYTES, "its scratch would be larger than 1 GiB");
    TRY(snug_add_value(it->program, (int32_t)bytes, &value));
    PUSH(it->pool, it->lowered->scratch, value->id);
    *scratch = value;
    return SNUG_OK;
}

snug_status snug_pass_transient(struct lowering *it, int64_t bytes)
{
    const struct value *scratch = &ABSENT;
    if (bytes) {
        TRY(snug_add_scratch(it, bytes, &scratch));
        it->program->values.at[scratch->id]->is_transient = true;
    }
    TRY(snug_pass(it, scratch, 0));
    latest_call(it)->arguments[latest_call(it)->argument_count - 1].row_bytes = 0;
    return SNUG_OK;
}

snug_status snug_count(struct lowering *it, const char *name, double amount)
{
    if (amount > 0)
        PUSH(it->pool, latest_call(it)->counts, (struct work_count){name, amount, false});
    return SNUG_OK;
}

snug_status snug_count_products(struct lowering *it, double products)
{
    const char *kernel = latest_call(it)->kernel->name;
    const char *name = snug_format(it->pool, "%s product", kernel);
    NEED(name);
    TRY(snug_count(it, kernel, output_at(it, 0)->elements));
    return snug_count(it, name, products);
}

static snug_status count_by_default(struct pool *pool, struct kernel_call *call)
{
    double elements = 0;
    FOR_EACH_OF (const struct argument, argument, call->arguments, call->argument_count)
        if (!argument->value->data)
            elements = MAX(elements, argument->value->elements);
    PUSH(pool, call->counts, (struct work_count){call->kernel->name, elements, false});
    PUSH(pool, call->counts, (struct work_count){"row", call->rows, false});
    return SNUG_OK;
}

snug_status snug_finish_calls(struct lowering *it)
{
    FOR_EACH (struct kernel_call, call, it->lowered->calls) {
        if (call->argument_count != call->kernel->operand_count)
            return FAIL(it->err, SNUG_INTERNAL, "%s lacks an operand", call->kernel->name);
        if (!call->counts.count)
            TRY(count_by_default(it->pool, call));
    }
    snug_estimate_calls(it->program, it->lowered);
    return SNUG_OK;
}

snug_status snug_allow_view(struct lowering *it, size_t output, size_t input, int64_t bytes)
{
    const struct value *to = output_at(it, output), *from = input_at(it, input);
    const snug_graph *graph = it->program->graph;
    if (!is_value(graph, to->id) || !is_value(graph, from->id) || !to->bytes || !from->bytes)
        return SNUG_OK;
    latest_call(it)->viewed[0] = to->bytes > from->bytes ? to : from;
    latest_call(it)->viewed[1] = to->bytes > from->bytes ? from : to;
    latest_call(it)->view_bytes = bytes;
    FOR_EACH (const snug_sharing, known, it->lowered->sharing)
        if (known->output == to->id && known->input == from->id)
            return SNUG_OK;
    PUSH(it->pool, it->lowered->sharing,
         (snug_sharing){SNUG_SHARING_VIEW, to->id, from->id, false, (uint64_t)bytes});
    return SNUG_OK;
}

snug_status snug_allow_trail(struct lowering *it, size_t input, int64_t bytes)
{
    if (input >= it->op->inputs.count)
        return FAIL(it->err, SNUG_INTERNAL, "there is no input %zu to trail", input);
    it->lowered->trails[input] = (uint64_t)MAX(bytes, 0);
    return SNUG_OK;
}
