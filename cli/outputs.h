/* The files that -o names. */
#ifndef SNUG_CLI_OUTPUTS_H
#define SNUG_CLI_OUTPUTS_H

#include <signal.h>

#include "arguments.h"

/* Both ignore case, as the library does. */
bool has_extension(const char *path, const char *wanted);
bool writes_file(const struct request *request, const char *extension);

/* Refuses outputs that cannot be written. Call it before any search, so that a typo costs no time.
 */
snug_status check_outputs(const struct request *request, const snug_model *model, snug_error *err);

/* `plan` is NULL for a graph file. */
snug_status save_outputs(const struct request *request, const snug_model *model,
                         const snug_plan *plan, snug_error *err);

/* Blocks signals while files are saved, since dying then would leave temporary files behind. */
sigset_t hold_signals(const struct request *request);
void release_signals(const sigset_t *before);

/* Drops the outputs that need a plan that fits. */
void keep_only_reports(struct request *request);

void list_outputs(const struct request *request);

/* Which summary to print now; false if none. */
bool start_summary(struct request *request, snug_output *output);

/* A sink whose context is a FILE. */
bool print(void *stream, const void *data, size_t size);

#endif
