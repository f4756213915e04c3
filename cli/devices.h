/* `snugfit shard`, when the input is a model. */
#ifndef SNUG_CLI_DEVICES_H
#define SNUG_CLI_DEVICES_H

#include "arguments.h"

snug_status shard_model(struct request *request, const snug_model *model, snug_options options,
                        snug_error *err);

#endif
