/* The steps that main.c runs for a request. */
#ifndef SNUG_CLI_COMMANDS_H
#define SNUG_CLI_COMMANDS_H

#include "arguments.h"

/* transforms.c. These replace the model by the one that is to be planned. */
snug_status replace_by_joined(const struct request *request, snug_model **model, snug_error *err);
snug_status replace_by_tiled(const struct request *request, snug_model **model, snug_error *err);
/* Also adds the header and the self-test to the request's outputs. */
snug_status replace_by_compiled(struct request *request, snug_model **model, snug_error *err);

/* plan.c. The caller destroys `*plan`, even after a failure. */
snug_status run_plan(struct request *request, const snug_model *model, snug_plan **plan,
                     snug_error *err);
snug_status check_plan(struct request *request, const snug_model *model, snug_plan **plan,
                       snug_error *err);
/* For --algorithm no-fragmentation. */
snug_status print_peak(const struct request *request, const snug_model *model, snug_plan **plan,
                       snug_error *err);

/* curve.c. Prints, as CSV, the added work at ever smaller capacities, until one does not fit. */
snug_status print_curve(const struct request *request, const snug_model *model, snug_error *err);

/* shard.c */
snug_status run_shard(struct request *request, const snug_model *model, snug_error *err);
snug_status check_answer(struct request *request, const snug_model *model, snug_error *err);

#endif
