#ifndef SNUG_CLI_COMPILE_H
#define SNUG_CLI_COMPILE_H

#include "arguments.h"

/* Also adds the files that go with the .c to the request's outputs. */
snug_status replace_by_compiled(struct request *request, snug_model **model, snug_error *err);

#endif
