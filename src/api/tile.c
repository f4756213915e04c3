/* The public calls that tile a model. */
#include "base/options.h"
#include "driver/arena.h"
#include "driver/tiling/tiling.h"

static snug_status tile(const snug_model *model, const snug_tiling *given_tiling,
                        const snug_options *given, snug_model **tiled, snug_error *err)
{
    snug_tiling tiling = SNUG_TILING_INIT;
    snug_options options;
    *tiled = NULL;
    TRY(snug_take_struct(&tiling, given_tiling, "snug_tiling", err));
    TRY(snug_take_options(&options, given, err));
    if (!model)
        return BAD_INPUT(err, "the model is NULL");
    if (!(tiling.extra_work >= 0 && tiling.extra_size >= 0))
        return BAD_INPUT(err, "the extra work and the extra size must be 0 or more");
    if (!snug_can_tile(model))
        return BAD_INPUT(err,
                         "%s: tiling needs to know what the operators do, as in a .tflite, an "
                         ".onnx or a graph with attributes%s",
                         model->name, model->forward ? "; a training step has none" : "");
    if (model->lacks_weights)
        return BAD_INPUT(err, "%s: tiling writes the model anew, so its weights cannot be skipped",
                         model->name);
    TRY(snug_take_cpu(model, &options, err));
    TRY(refuse_unrunnable(model, &options, err));
    add_recorded_options(model, &options);
    snug_status status = snug_tile_model(model, &tiling, &options, SNUG_UNSET, tiled, err);
    if (status != SNUG_OK)
        snug_error_prefix(err, "%s: ", model->name);
    return status;
}

snug_status snug_model_tile(const snug_model *model, const snug_tiling *tiling,
                            const snug_options *options, snug_model **tiled, snug_error *err)
{
    REFUSE_NULL(tiled, err);
    snug_error own = {0};
    return snug_conclude(tile(model, tiling, options, tiled, &own), &own, err);
}

const snug_tiling_info *snug_model_get_tiling_info(const snug_model *model)
{
    return model && model->tiled ? &model->tiled->info : NULL;
}
