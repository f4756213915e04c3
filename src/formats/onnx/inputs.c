/* Binds the model's inputs, and the dimensions that they name. */
#include <stdio.h>

#include "formats/onnx/expressions.h"
#include "formats/onnx/program.h"

enum {
    MAX_LISTED_BYTES = 600,
    FIRST_IR_WITH_DEFAULTS = 4 /* Until then, every initializer had to be listed as an input. */
};

static snug_status check_options(const struct onnx_reader *reader)
{
    const snug_load_options *options = reader->options;
    if ((options->dimension_count && !options->dimensions) ||
        (options->shape_count && !options->shapes))
        return BAD_INPUT(reader->err, "the list of dimensions or shapes is NULL");
    FOR_EACH_OF (const snug_dimension, dim, options->dimensions, options->dimension_count)
        if (!dim->name || dim->value < 0 || dim->value > ONNX_MAX_EXTENT)
            return BAD_INPUT(reader->err, "a dimension needs a name, and a value from 0 to 2^40");
    FOR_EACH_OF (const snug_shape, shape, options->shapes, options->shape_count) {
        bool is_valid =
            shape->tensor && shape->rank <= ONNX_MAX_RANK && (shape->dims || !shape->rank);
        for (size_t i = 0; is_valid && i < shape->rank; i++)
            is_valid = shape->dims[i] >= 0 && shape->dims[i] <= ONNX_MAX_EXTENT;
        if (!is_valid)
            return BAD_INPUT(
                reader->err,
                "a shape needs a tensor's name, and up to %d dimensions from 0 to 2^40",
                ONNX_MAX_RANK);
    }
    return SNUG_OK;
}

/* A list of distinct words for an error message, cut short if it gets too long. */
struct mentions {
    struct names seen;
    const char *text;
};

static snug_status mention(struct pool *pool, struct mentions *mentions, const char *words)
{
    uint32_t earlier;
    NEED(words);
    TRY(snug_names_add(pool, &mentions->seen, words, 0, &earlier));
    if (earlier == SNUG_NONE && strlen(mentions->text) < MAX_LISTED_BYTES)
        NEED(mentions->text = snug_format(
                 pool, "%s %s%s", mentions->text, words,
                 strlen(mentions->text) + 1 + strlen(words) < MAX_LISTED_BYTES ? "" : " ..."));
    return SNUG_OK;
}

static struct expression expression_of(const struct onnx_reader *reader, const char *text)
{
    return snug_onnx_evaluate(reader->dimensions.at, reader->dimensions.count, text);
}

/* Lists each named dimension, and for an expression also the names in it. */
static snug_status mention_dims(struct onnx_reader *reader, declared_vec list,
                                struct mentions *names)
{
    FOR_EACH (const struct declared, declared, list) {
        FOR_EACH (const struct declared_dim, dim, declared->dims) {
            if (!dim->name || snug_names_find(&names->seen, dim->name) != SNUG_NONE)
                continue;
            struct expression expression = expression_of(reader, dim->name);
            TRY(mention(reader->pool, names, dim->name));
            FOR_EACH_OF (const struct substring, name, expression.names, expression.name_count)
                TRY(mention(reader->pool, names,
                            snug_copy_text(reader->pool, name->at, name->length)));
        }
    }
    return SNUG_OK;
}

static snug_status take_dimensions(struct onnx_reader *reader)
{
    const struct onnx_file *file = reader->file;
    struct mentions of_inputs = {.text = ""}, names = {.text = ""};
    TRY(mention_dims(reader, file->main->inputs, &of_inputs));
    reader->input_dimensions = of_inputs.seen;
    for (size_t i = 0; reader->options->dimension_count && i < file->listings.count; i++) {
        TRY(mention_dims(reader, file->listings.at[i]->outputs, &names));
        TRY(mention_dims(reader, file->listings.at[i]->value_info, &names));
    }
    for (size_t i = 0; i < reader->options->dimension_count; i++) {
        snug_dimension dim = reader->options->dimensions[i];
        if (!reader->is_tiled && snug_names_find(&names.seen, dim.name) == SNUG_NONE &&
            snug_names_find(&of_inputs.seen, dim.name) == SNUG_NONE)
            return BAD_INPUT(reader->err,
                             "the model has no dimension '%.200s'; its inputs have%s%s", dim.name,
                             *of_inputs.text ? ":" : " none that is named", of_inputs.text);
        PUSH(reader->pool, reader->dimensions, dim);
    }
    return SNUG_OK;
}

/* A shape that is given for one input binds the names in it for the others. */
static snug_status learn_from_given(struct onnx_reader *reader, const struct declared *input)
{
    struct fact fact = {0};
    bool is_given;
    TRY(snug_onnx_take_given(reader, input->name, &fact, &is_given));
    if (!is_given || !input->has_shape || input->form != TENSOR)
        return SNUG_OK;
    if (fact.rank != input->dims.count)
        return BAD_INPUT(reader->err,
                         "input '%.300s' has %zu dimensions, and its given shape has %" PRIu32,
                         input->name, input->dims.count, fact.rank);
    for (uint32_t i = 0; i < fact.rank; i++) {
        struct declared_dim dim = input->dims.at[i];
        if (dim.value >= 0 && dim.value != fact.dims[i])
            return BAD_INPUT(reader->err,
                             "dimension %" PRIu32 " of input '%.300s' is fixed at %" PRId64
                             ", and cannot be %" PRId64,
                             i, input->name, dim.value, fact.dims[i]);
        if (dim.name && snug_onnx_extent(reader, dim) < 0)
            PUSH(reader->pool, reader->dimensions, (snug_dimension){dim.name, fact.dims[i]});
    }
    return SNUG_OK;
}

static snug_status mention_dim(struct pool *pool, struct mentions *flags, const char *name)
{
    NEED(name);
    const char *quote = snug_onnx_quote(name);
    return mention(pool, flags, snug_format(pool, "--dim %s%.100s=N%s", quote, name, quote));
}

/* Asks for the unbound names in an expression. Text such as "batch-size" counts as one name. */
static snug_status ask_for_dim(struct onnx_reader *reader, const char *text, struct mentions *flags)
{
    struct expression expression = expression_of(reader, text);
    size_t open = 0;
    for (size_t i = 0; i < expression.name_count; i++)
        if (snug_onnx_look_up(reader->dimensions.at, reader->dimensions.count,
                              expression.names[i]) < 0)
            expression.names[open++] = expression.names[i];
    if (!open || (open == expression.name_count && !strpbrk(text, " +*(")))
        return mention_dim(reader->pool, flags, text);
    FOR_EACH_OF (const struct substring, name, expression.names, open)
        TRY(mention_dim(reader->pool, flags, snug_copy_text(reader->pool, name->at, name->length)));
    return SNUG_OK;
}

static snug_status mention_flags(struct onnx_reader *reader, const struct declared *input,
                                 const struct fact *fact, struct mentions *flags)
{
    char pattern[ONNX_MAX_RANK * 22] = "AxBxC";
    bool needs_shape = !input->has_shape || input->form == SEQUENCE;
    for (size_t i = 0, used = 0; i < fact->rank; i++) {
        needs_shape |= fact->dims[i] < 0 && !input->dims.at[i].name;
        used += (size_t)(fact->dims[i] < 0
                             ? snprintf(pattern + used, sizeof pattern - used, "%sN", i ? "x" : "")
                             : snprintf(pattern + used, sizeof pattern - used, "%s%" PRId64,
                                        i ? "x" : "", fact->dims[i]));
    }
    if (needs_shape)
        return mention(reader->pool, flags,
                       snug_format(reader->pool, "--shape %s%.100s=%s%s%s",
                                   snug_onnx_quote(input->name), input->name,
                                   input->form == SEQUENCE ? "ITEMSx" : "", pattern,
                                   snug_onnx_quote(input->name)));
    for (size_t i = 0; i < fact->rank; i++)
        if (fact->dims[i] < 0)
            TRY(ask_for_dim(reader, input->dims.at[i].name, flags));
    return SNUG_OK;
}

/* An input with an initializer: a run uses that, or feeds its own tensor. Both lie outside the
 * arena. */
static snug_status allow_override(struct onnx_reader *reader, struct onnx_value *value,
                                  const struct fact *fed)
{
    bool is_joined;
    TRY(snug_onnx_join(reader->pool, value, &(struct onnx_value){.fact = *fed}, &is_joined));
    if (!is_joined)
        return BAD_INPUT(reader->err, "input '%.300s' and its initializer differ in rank or type",
                         value->name);
    value->bytes = snug_onnx_bytes(&value->fact);
    value->overridable = value->name;
    return SNUG_OK;
}

static snug_status bind_input(struct onnx_reader *reader, struct body *main,
                              const struct declared *input, struct mentions *flags)
{
    struct onnx_value *value = snug_onnx_find(main, input->name);
    struct fact fact = {.type = value ? value->fact.type : ONNX_UNDEFINED};
    bool is_known = snug_onnx_take_declared(reader, input, &fact), is_given;
    if (!fact.type)
        return BAD_INPUT(reader->err, "input '%.300s' has no type, or none with a fixed size",
                         input->name);
    TRY(snug_onnx_take_given(reader, input->name, &fact, &is_given));
    if (!is_given && !is_known) {
        TRY(mention_flags(reader, input, &fact, flags));
        if (*flags->text)
            return SNUG_OK;
    }
    if (snug_onnx_bytes(&fact) > MAX_BYTES)
        return BAD_INPUT(reader->err, "input '%.300s' is too large: %s", input->name,
                         snug_onnx_shape_text(&fact).text);
    if (value)
        return allow_override(reader, value, &fact);
    TRY(snug_onnx_new_value(reader, main, input->name, &fact, &value));
    if (fact.form == SEQUENCE)
        TRY(snug_onnx_set_least(reader->pool, value, &(struct fact){0}));
    PUSH(reader->pool, main->inputs, value);
    return snug_onnx_bind(reader, main, input->name, value);
}

static bool can_be_fed(const struct onnx_reader *reader, const struct body *main, const char *name)
{
    const struct onnx_value *value = snug_onnx_find(main, name);
    return !value || (value->is_constant && reader->file->ir_version >= FIRST_IR_WITH_DEFAULTS);
}

snug_status snug_onnx_bind_inputs(struct onnx_reader *reader, struct body *main)
{
    declared_vec inputs = main->listing->inputs;
    struct mentions flags = {.text = ""};
    TRY(check_options(reader));
    NEW(reader->pool, reader->is_shape_used, reader->options->shape_count);
    TRY(take_dimensions(reader));
    for (size_t i = 0; i < inputs.count; i++)
        if (can_be_fed(reader, main, inputs.at[i].name))
            TRY(learn_from_given(reader, &inputs.at[i]));
    for (size_t i = 0; i < inputs.count; i++)
        if (can_be_fed(reader, main, inputs.at[i].name))
            TRY(bind_input(reader, main, &inputs.at[i], &flags));
    return *flags.text
               ? BAD_INPUT(reader->err, "the inputs have open dimensions. Bind them:%s", flags.text)
               : SNUG_OK;
}
