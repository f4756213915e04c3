/* The public call that plans a loaded model. */
#include "base/options.h"
#include "driver/arena.h"
#include "driver/tiling/tiling.h"

static snug_status plan_model(const snug_model *model, const snug_options *given, snug_plan **plan,
                              snug_error *err)
{
    snug_options options;
    *plan = NULL;
    TRY(snug_take_options(&options, given, err));
    if (!model)
        return BAD_INPUT(err, "the model is NULL");
    TRY(refuse_instance(model, err));
    TRY(refuse_pins_in_arenas(model, err));
    if (options.max_arena && (model->runtime || model->compiled))
        return BAD_INPUT(err,
                         "%s: its runtime takes one arena. For several, convert it to a graph file",
                         model->name);
    if (model->compiled) {
        snug_status status = snug_plan_compiled(model, &options, plan, err);
        if (status != SNUG_OK)
            snug_error_prefix(err, "%s: ", model->name);
        return status;
    }
    if (options.kernels && !model->format->specialise)
        return BAD_INPUT(err, "%s: only a .tflite has families of kernels to choose from",
                         model->name);
    TRY(snug_take_cpu(model, &options, err));
    TRY(refuse_unrunnable(model, &options, err));
    add_recorded_options(model, &options);
    snug_status status = model->tiled ? snug_plan_tiled(model, &options, plan, err)
                                      : snug_plan_model(model, &options, plan, err);
    if (*plan && (*plan)->account.runs.breaks_on)
        status = snug_hand_out(
            BAD_INPUT(err,
                      "with %s kernels, the runtime puts scratch or a tensor of its own choice on "
                      "bytes that must be kept, in every layout that was tried",
                      (*plan)->account.runs.breaks_on),
            plan);
    if (*plan && !options.cpu) {
        snug_error ignored;
        TRY(snug_hand_out(snug_size_arenas(model, &options, *plan, &ignored), plan));
    }
    if (status == SNUG_NO_FIT && snug_can_tile(model) && !model->tiled && *plan &&
        !(*plan)->account.frozen)
        snug_error_prefix(err, "without tiling, ");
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
