/* The options that repeat, or whose value is a list. Each fills several fields. */
#ifndef SNUG_CLI_LISTS_H
#define SNUG_CLI_LISTS_H

#include "arguments.h"

const char *take_output(struct request *request, const char *value);
const char *take_report(struct request *request, const char *value);
const char *take_companion(struct request *request, const char *value);
const char *take_shared(struct request *request, const char *value);
const char *take_freeze(struct request *request, const char *value);
const char *take_algorithm(struct request *request, const char *value);
const char *take_devices(struct request *request, const char *value);
const char *take_dimension(struct request *request, const char *value);
const char *take_shape(struct request *request, const char *value);

#endif
