/* Chooses the importer, and what a training step is to do. */
#include "codegen/import/import.h"

#include "formats/nntrainer/ini.h"
#include "formats/onnx/onnx.h"

static struct training_step training_for(const snug_model *model, const snug_compiling *how)
{
    static const struct ini_details USUAL = {.decays = {0.9, 0.999}, .epsilon = 1e-8};
    const struct ini_details *own =
        model->forward_format == &snug_ini_format ? model->details : &USUAL;
    snug_optimizer optimizer =
        model->training.optimizer ? model->training.optimizer : SNUG_OPTIMIZER_SGD;
    double usual_rate = optimizer == SNUG_OPTIMIZER_ADAM ? 0.001 : 0.01;
    return (struct training_step){.step = model->graph,
                                  .optimizer = optimizer,
                                  .loss = own->loss ? own->loss : how->loss,
                                  .has_logits = own->loss > SNUG_LOSS_MSE,
                                  .rate = how->learning_rate > 0 ? how->learning_rate
                                          : own->rate > 0        ? own->rate
                                                                 : usual_rate,
                                  .decays = {own->decays[0], own->decays[1]},
                                  .epsilon = own->epsilon,
                                  .parts = (int32_t)MAX(how->parts, 1)};
}

static snug_status begin_step(struct network *net, const snug_model *model,
                              struct training_step *training)
{
    uint64_t batch = MAX(model->graph->batch, 1);
    if (batch % (uint64_t)training->parts)
        return BAD_INPUT(net->err, "a batch of %" PRIu64 " has no %" PRId32 " equal parts", batch,
                         training->parts);
    net->own_batch = (int32_t)MAX(snug_batch_of(model->forward), 1);
    net->batch = (int32_t)batch / training->parts;
    snug_net_begin_training(net, training);
    return SNUG_OK;
}

snug_status snug_import(struct pool *pool, const snug_model *model, const snug_compiling *how,
                        struct imported *imported, snug_error *err)
{
    const struct format *format = model->forward ? model->forward_format : model->format;
    void (*import)(struct network *, const snug_model *) =
        format == &snug_onnx_format  ? snug_import_onnx
        : format == &snug_ini_format ? snug_import_nntrainer
                                     : NULL;
    struct training_step training = training_for(model, how);
    struct network network, *net = &network;
    if (model->compiled || (!import && !format->list_operations))
        return BAD_INPUT(err, "only a .tflite, an ONNX or an NNTrainer model can be compiled");
    if (!import && !model->forward) {
        imported->graph = model->graph;
        NEW(pool, imported->operations, model->graph->ops.count + 1);
        return format->list_operations(pool, model, imported->operations, err);
    }
    if (how->loss && how->loss != training.loss)
        return BAD_INPUT(err, "the file names another loss");
    import = import ? import : snug_import_tflite;
    /* An importer sees that samples mix only at another batch than the model's own. */
    uint64_t own_batch = model->forward ? snug_batch_of(model->forward) : 0;
    if (training.parts > 1 && own_batch > 1 &&
        own_batch * (uint64_t)training.parts == model->graph->batch) {
        struct training_step undivided = training;
        undivided.parts = 1;
        snug_net_open(net, pool, err);
        TRY(begin_step(net, model, &undivided));
        import(net, model);
        TRY(net->status);
    }
    snug_net_open(net, pool, err);
    if (model->forward)
        TRY(begin_step(net, model, &training));
    import(net, model);
    return snug_net_finish(net, imported);
}
