/* Adds tensors and operators to the training step. */
#include "transform/train/train.h"

snug_status snug_add_step_tensor(struct trainer *trainer, snug_tensor_spec spec, const char *stem,
                                 const char *suffix, enum role role, uint32_t *id)
{
    NEED(spec.name = snug_format(trainer->pool, "%s%s", stem, suffix));
    for (size_t number = trainer->step->tensors.count;
         snug_names_find(&trainer->step->names, spec.name) != SNUG_NONE; number++)
        NEED(spec.name = snug_format(trainer->pool, "%s%s.%zu", stem, suffix, number));
    TRY(snug_graph_add_tensor(trainer->step, &spec, id, trainer->err));
    trainer->step->tensors.at[*id].role = role;
    return SNUG_OK;
}

snug_status snug_gather_input(struct trainer *trainer, uint32_t tensor, uint32_t origin)
{
    PUSH(trainer->pool, trainer->inputs, tensor);
    PUSH(trainer->pool, trainer->input_origins, origin);
    return SNUG_OK;
}

snug_status snug_gather_output(struct trainer *trainer, uint32_t tensor, uint32_t origin)
{
    PUSH(trainer->pool, trainer->outputs, tensor);
    PUSH(trainer->pool, trainer->output_origins, origin);
    return SNUG_OK;
}

snug_status snug_add_gathered(struct trainer *trainer, snug_op_spec spec, const char *stem,
                              const char *suffix)
{
    NEED(spec.name = snug_format(trainer->pool, "%s%s", stem, suffix));
    spec.inputs = trainer->inputs.at, spec.input_count = trainer->inputs.count;
    spec.outputs = trainer->outputs.at, spec.output_count = trainer->outputs.count;
    spec.sharing = trainer->sharing.at, spec.sharing_count = trainer->sharing.count;
    trainer->inputs.count = trainer->outputs.count = trainer->sharing.count = 0;
    trainer->input_origins.count = trainer->output_origins.count = 0;
    trainer->unsplit = 0;
    return snug_graph_add_op(trainer->step, &spec, NULL, trainer->err);
}

snug_status snug_allow_in_place(struct trainer *trainer, uint32_t output, uint32_t spared)
{
    const struct tensor *tensors = trainer->step->tensors.at;
    for (size_t i = 0; i < trainer->inputs.count; i++) {
        uint32_t input = trainer->inputs.at[i];
        if (input != spared && is_value(trainer->step, input) &&
            tensors[input].bytes == tensors[output].bytes &&
            snug_elements_of(&tensors[input]) == snug_elements_of(&tensors[output]))
            PUSH(trainer->pool, trainer->sharing,
                 (snug_sharing){SNUG_SHARING_OVERWRITE, output, input, false, 0});
    }
    return SNUG_OK;
}
