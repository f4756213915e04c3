/* Shapes that are not inferred: those that the options give, and those that the file declares. */
#include "formats/onnx/expressions.h"
#include "formats/onnx/program.h"

const char *snug_onnx_quote(const char *name)
{
    return name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:")]
               ? "'"
               : "";
}

static int64_t bound_to(const struct onnx_reader *reader, const char *name)
{
    return snug_onnx_look_up(reader->dimensions.at, reader->dimensions.count,
                             (struct substring){name, strlen(name)});
}

int64_t snug_onnx_extent(const struct onnx_reader *reader, struct declared_dim dim)
{
    if (dim.value >= 0 || !dim.name)
        return dim.value;
    int64_t bound = bound_to(reader, dim.name);
    return bound >= 0
               ? bound
               : snug_onnx_evaluate(reader->dimensions.at, reader->dimensions.count, dim.name)
                     .value;
}

bool snug_onnx_take_declared(const struct onnx_reader *reader, const struct declared *declared,
                             struct fact *fact)
{
    *fact = (struct fact){.form = declared->type ? declared->form : fact->form,
                          .type = declared->type ? declared->type : fact->type};
    if (fact->form == MAP)
        return true;
    for (size_t i = 0; i < declared->dims.count; i++)
        fact->dims[fact->rank++] = snug_onnx_extent(reader, declared->dims.at[i]);
    return declared->has_shape && fact->type && fact->form == TENSOR &&
           snug_onnx_bytes(fact) != UINT64_MAX;
}

static snug_status take_shape(struct onnx_reader *reader, const snug_shape *shape,
                              struct fact *fact)
{
    bool is_sequence = fact->form == SEQUENCE;
    /* If the type is unknown, assume the widest that is not complex. */
    struct fact tensor = {.type = fact->type ? fact->type : ONNX_DOUBLE};
    for (size_t axis = is_sequence; axis < shape->rank; axis++)
        tensor.dims[tensor.rank++] = shape->dims[axis];
    *fact = tensor;
    if (!is_sequence)
        return SNUG_OK;
    if (!shape->rank || shape->dims[0] > ONNX_MAX_ITEMS)
        return BAD_INPUT(reader->err,
                         "'%.300s' is a sequence, so its shape starts with the number of items, "
                         "up to %d",
                         shape->tensor, ONNX_MAX_ITEMS);
    return snug_onnx_make_sequence(reader->pool, fact, shape->dims[0]);
}

snug_status snug_onnx_take_given(struct onnx_reader *reader, const char *name, struct fact *fact,
                                 bool *is_given)
{
    *is_given = false;
    for (size_t i = 0; i < reader->options->shape_count; i++) {
        const snug_shape *shape = &reader->options->shapes[i];
        if (strcmp(shape->tensor, name) != 0 || fact->form > SEQUENCE)
            continue;
        TRY(take_shape(reader, shape, fact));
        *is_given = reader->is_shape_used[i] = true;
    }
    return SNUG_OK;
}

snug_status snug_onnx_tighten(struct onnx_reader *reader, struct onnx_value *value)
{
    struct fact given = value->fact, least = *least_of(value);
    bool is_given;
    TRY(snug_onnx_take_given(reader, value->name, &given, &is_given));
    if (!is_given || snug_onnx_same_shape(&given, &value->fact))
        return SNUG_OK;
    if (!shape_varies(value))
        return BAD_INPUT(reader->err, "'%.300s' always has the shape %s, not the one given",
                         value->name, snug_onnx_shape_text(&value->fact).text);
    for (uint32_t i = 0; given.rank == least.rank && i < least.rank; i++)
        if (given.dims[i] < least.dims[i])
            return BAD_INPUT(reader->err,
                             "'%.300s' is never smaller than %s, so not the shape given",
                             value->name, snug_onnx_shape_text(&least).text);
    value->fact = given;
    value->starts_bound = true;
    return snug_onnx_set_least(reader->pool, value,
                               given.form == TENSOR ? &least : &(struct fact){0});
}

static const struct declared *declaration_of(const struct onnx_value *value)
{
    const struct listing *listing = value->body->listing;
    uint32_t id = snug_names_find(&listing->declarations, value->name);
    return id == SNUG_NONE                  ? NULL
           : id < listing->value_info.count ? &listing->value_info.at[id]
                                            : &listing->outputs.at[id - listing->value_info.count];
}

/* Whether --dim has bound a name that no input has, which is as good as --shape. */
static bool is_users_bound(const struct onnx_reader *reader, struct declared_dim dim)
{
    return dim.value < 0 && dim.name && bound_to(reader, dim.name) >= 0 &&
           snug_names_find(&reader->input_dimensions, dim.name) == SNUG_NONE;
}

static bool is_bounded_by_user(const struct onnx_reader *reader, const struct declared *declared)
{
    size_t open = 0, bounded = 0;
    FOR_EACH (const struct declared_dim, dim, declared->dims) {
        open += dim->value < 0;
        bounded += is_users_bound(reader, *dim);
    }
    return open && open == bounded;
}

static snug_status ask_for_shape(const struct onnx_reader *reader, const struct onnx_value *value,
                                 bool is_declared, const char *why)
{
    const char *quote = snug_onnx_quote(value->name);
    return BAD_INPUT(reader->err,
                     "the shape of '%.200s' cannot be found, as %s, and %s. "
                     "Give the largest: --shape %s%.200s=%s%s",
                     value->name, why,
                     is_declared ? "what the file declares need not hold for all data"
                                 : "the file declares none",
                     quote, value->name,
                     value->fact.form == SEQUENCE ? "ITEMSxAxB"
                     : value->fact.rank == 1      ? "LENGTH"
                                                  : "AxBxC",
                     quote);
}

snug_status snug_onnx_take_fallback(struct onnx_reader *reader, struct onnx_value *value,
                                    bool is_by_data, const char *why)
{
    const struct declared *declared = declaration_of(value);
    bool is_declared = declared && snug_onnx_take_declared(reader, declared, &value->fact),
         is_given;
    TRY(snug_onnx_take_given(reader, value->name, &value->fact, &is_given));
    if (!is_given && (!is_declared || (is_by_data && !is_bounded_by_user(reader, declared))))
        return ask_for_shape(reader, value, is_declared, why);
    struct fact least = snug_onnx_zero_bound(&value->fact);
    for (uint32_t i = 0; declared && !is_by_data && i < MIN(least.rank, declared->dims.count); i++)
        if (!is_users_bound(reader, declared->dims.at[i]))
            least.dims[i] = snug_onnx_extent(reader, declared->dims.at[i]);
    TRY(snug_onnx_set_least(reader->pool, value, &least));
    value->is_declared = !is_given && !is_by_data;
    value->starts_bound = value->least != NULL;
    return SNUG_OK;
}

snug_status snug_onnx_require_shapes_used(const struct onnx_reader *reader)
{
    for (size_t i = 0; i < reader->options->shape_count; i++)
        if (!reader->is_shape_used[i] && !reader->is_tiled)
            return BAD_INPUT(reader->err,
                             "a shape is given for '%.300s', which is no input or node's output",
                             reader->options->shapes[i].tensor);
    return SNUG_OK;
}
