#ifndef SNUG_CLI_SHARD_H
#define SNUG_CLI_SHARD_H

#include "arguments.h"

snug_status run_shard(struct request *request, const snug_model *model, snug_error *err);

/* `snugfit check`, when the input is an instance. */
snug_status check_answer(struct request *request, const snug_model *model, snug_error *err);

#endif
