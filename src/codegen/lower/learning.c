/* Losses, weight updates, and the other operators that use the progress of training. Only
 * src/codegen/network makes them, so their shapes need no check. */
#include "codegen/kernels/advance_progress.h"
#include "codegen/kernels/copy_batch_part.h"
#include "codegen/kernels/dropout_float.h"
#include "codegen/kernels/loss_float.h"
#include "codegen/kernels/running_mean.h"
#include "codegen/kernels/update_weights.h"
#include "codegen/lowering.h"

DEFINE_KERNEL(advance_progress, 3);
DEFINE_KERNEL(copy_batch_part, 3);
DEFINE_KERNEL(dropout_float, 3);
DEFINE_KERNEL(running_mean, 2);
DEFINE_KERNEL(loss_float, 4);
DEFINE_KERNEL(update_weights, 4);

_Static_assert((int)LOSS_MSE == SNUG_LOSS_MSE &&
                   (int)LOSS_CROSS_SOFTMAX == SNUG_LOSS_CROSS_SOFTMAX &&
                   (int)LOSS_CROSS_SIGMOID == SNUG_LOSS_CROSS_SIGMOID,
               "the kernel's losses are the public ones");

static snug_status lower_part(struct lowering *it)
{
    struct copy_batch_part *p;
    CALL(it, p, copy_batch_part, 1);
    SET(it, p->bytes, output_at(it, 0)->bytes);
    TRY(snug_pass(it, input_at(it, 0), p->bytes));
    TRY(snug_count(it, "copied byte", p->bytes));
    return snug_pass_whole(it, 1, 2, 1);
}

static snug_status lower_dropout(struct lowering *it)
{
    struct dropout_float *p;
    CALL(it, p, dropout_float, output_at(it, 0)->elements);
    SET(it, p->seed, (uint32_t)snug_setting(it, "seed"));
    SET(it, p->count, (uint32_t)output_at(it, 0)->elements);
    SET(it, p->rate, (float)snug_real_setting(it, "rate"));
    SET(it, p->gain, p->rate < 1 ? 1 / (1 - p->rate) : 0);
    TRY(snug_pass_whole(it, 0, 2, 1));
    return snug_allow_trail(it, 0, 0);
}

static snug_status lower_loss(struct lowering *it)
{
    const struct value *scores = input_at(it, 0);
    int32_t length = snug_extent_of(scores, scores->rank - 1, scores->rank),
            rows = scores->elements / length;
    struct loss_float *p;
    CALL(it, p, loss_float, rows);
    SET(it, p->kind, snug_setting(it, "loss"));
    SET(it, p->length, length);
    SET(it, p->weight,
        (float)(1 / snug_real_setting(it, "parts") /
                (p->kind == LOSS_CROSS_SOFTMAX ? rows : scores->elements)));
    for (size_t i = 0; i < 2; i++) {
        TRY(snug_pass(it, input_at(it, i), length * scores->width));
        TRY(snug_allow_trail(it, i, 0));
    }
    TRY(snug_pass(it, output_at(it, 0), length * scores->width));
    return snug_pass(it, output_at(it, 1), 0);
}

static snug_status set_decays(struct lowering *it, float decays[2])
{
    decays[0] = (float)snug_real_setting(it, "first_decay");
    decays[1] = (float)snug_real_setting(it, "second_decay");
    return snug_note_field(it, "", "p->decays", ELEMENT_FLOAT32, decays, 2);
}

static snug_status lower_update(struct lowering *it)
{
    struct update_weights *p;
    CALL(it, p, update_weights, 1);
    SET(it, p->count, input_at(it, 0)->elements);
    SET(it, p->moments, snug_setting(it, "moments"));
    SET(it, p->parts, snug_setting(it, "parts"));
    SET(it, p->epsilon, (float)snug_real_setting(it, "epsilon"));
    TRY(set_decays(it, p->decays));
    return snug_pass_whole(it, 0, 4, 0);
}

static snug_status lower_advance(struct lowering *it)
{
    struct advance_progress *p;
    CALL(it, p, advance_progress, 1);
    SET(it, p->parts, snug_setting(it, "parts"));
    TRY(set_decays(it, p->decays));
    return snug_pass_whole(it, 0, 2, 1);
}

static snug_status lower_running_mean(struct lowering *it)
{
    struct running_mean *p;
    CALL(it, p, running_mean, input_at(it, 0)->elements);
    SET(it, p->momentum, (float)snug_real_setting(it, "momentum"));
    return snug_pass_whole(it, 0, 2, 0);
}

const struct lowering_rule snug_learning_lowerings[] = {{"advance", lower_advance},
                                                        {"dropout", lower_dropout},
                                                        {"follow", lower_running_mean},
                                                        {"loss", lower_loss},
                                                        {"part", lower_part},
                                                        {"update", lower_update},
                                                        {0}};
