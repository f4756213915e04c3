/* The public call that compiles a model. */
#include "snugfit/compile.h"

#include <math.h>

#include "base/options.h"
#include "driver/driver.h"

enum {
    LONGEST_NAME = 48
};

static bool is_file_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at < ' ' || strchr("\"'\\/?*", *at))
            return false;
    return *name && strlen(name) <= LONGEST_NAME;
}

static snug_status compile(const snug_model *model, const snug_compiling *given_how,
                           const snug_options *given, snug_model **compiled, snug_error *err)
{
    snug_compiling how = SNUG_COMPILING_INIT;
    snug_options options;
    TRY(snug_take_struct(&how, given_how, "snug_compiling", err));
    TRY(snug_take_options(&options, given, err));
    const char *name = how.name;
    if (!model || !name)
        return BAD_INPUT(err, "the model or the name is NULL");
    if (!is_file_name(name))
        return BAD_INPUT(
            err,
            "the name '%.60s' must have 1 to 48 bytes, and no quote, slash, star or question mark",
            name);
    if (isnan(how.extra_work))
        return BAD_INPUT(err, "extra_work is not a number");
    if ((unsigned)how.loss > SNUG_LOSS_CROSS_SIGMOID ||
        !(how.learning_rate >= 0 && how.learning_rate <= 1e6) || how.parts > 1 << 30)
        return BAD_INPUT(err, "the loss, the learning rate or the number of parts is out of range");
    if (!model->forward && (how.loss || how.learning_rate > 0 || how.parts))
        return BAD_INPUT(err, "a loss, a learning rate and parts are for a training step");
    snug_status status = snug_compile_model(model, &how, &options, compiled, err);
    if (status == SNUG_OK)
        return SNUG_OK;
    snug_destroy_model(*compiled);
    *compiled = NULL;
    snug_error_prefix(err, "%s: ", model->name);
    return status;
}

snug_status snug_model_compile(const snug_model *model, const snug_compiling *given_how,
                               const snug_options *given, snug_model **compiled, snug_error *err)
{
    REFUSE_NULL(compiled, err);
    snug_error own = {0};
    *compiled = NULL;
    return snug_conclude(compile(model, given_how, given, compiled, &own), &own, err);
}
