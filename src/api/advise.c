/* The public call that advises on a plan. It has its own file so that a program which links
 * statically needs libm only if it calls this. */
#include "advice/advice.h"
#include "base/options.h"

static snug_status advise(const snug_model *model, snug_plan *plan, const snug_options *given,
                          snug_error *err)
{
    snug_options options;
    TRY(snug_take_options(&options, given, err));
    if (!model || !plan)
        return BAD_INPUT(err, "the model or the plan is NULL");
    return snug_advise(model, plan, &options);
}

snug_status snug_model_advise(const snug_model *model, snug_plan *plan, const snug_options *options,
                              snug_error *err)
{
    snug_error own = {0};
    return snug_conclude(advise(model, plan, options, &own), &own, err);
}
