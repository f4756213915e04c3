#include "base/options.h"
#include "tiled/tiled.h"

static snug_status plan_model(const snug_model *model, const snug_options *given, snug_plan **plan,
                              snug_error *err)
{
    snug_options options;
    *plan = NULL;
    TRY(snug_take_options(&options, given, err));
    if (!model)
        return BAD_INPUT(err, "the model is NULL");
    TRY(refuse_instance(model, err));
    if (options.kernels && !model->format->specialise)
        return BAD_INPUT(err, "%s: only a .tflite has families of kernels to choose from",
                         model->name);
    snug_status status = is_tiled(model) ? snug_plan_tiled(model, &options, plan, err)
                                         : snug_plan_model(model, &options, plan, err);
    if (status != SNUG_OK)
        snug_error_prefix(err, "%s: ", model->name);
    return status;
}

snug_status snug_model_plan(const snug_model *model, const snug_options *options, snug_plan **plan,
                            snug_error *err)
{
    REFUSE_NULL(plan, err);
    snug_error own = {0};
    snug_status status = plan_model(model, options, plan, &own);
    if (*plan)
        snug_conclude(status, &own, &(*plan)->outcome);
    return snug_conclude(status, &own, err);
}
