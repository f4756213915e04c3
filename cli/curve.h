#ifndef SNUG_CLI_CURVE_H
#define SNUG_CLI_CURVE_H

#include "arguments.h"

/* Prints, as CSV, the added work at ever smaller capacities, until one does not fit. */
snug_status print_curve(const struct request *request, const snug_model *model, snug_error *err);

#endif
