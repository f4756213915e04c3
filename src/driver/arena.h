/* The whole arena on a processor: the plan's head, and what the runtime adds to it. */
#ifndef SNUG_DRIVER_ARENA_H
#define SNUG_DRIVER_ARENA_H

#include "formats/model.h"

/* If the options name a processor, gives them its kernels, or refuses it. */
snug_status snug_take_cpu(const snug_model *model, snug_options *options, snug_error *err);

/* Fills in the account's arena, or without a processor its common ones. The account has its trial
 * runs, and `options` have been through snug_take_cpu. */
snug_status snug_size_arenas(const snug_model *model, const snug_options *options, snug_plan *plan,
                             snug_error *err);

/* As snug_judge_fit, for a plan that has its arena. */
snug_status snug_judge_arena(const snug_plan *plan, const snug_options *options, snug_error *err);

#endif
