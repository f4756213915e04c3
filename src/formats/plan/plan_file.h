/* The plan file (docs/formats.md). */
#ifndef SNUG_FORMATS_PLAN_PLAN_FILE_H
#define SNUG_FORMATS_PLAN_PLAN_FILE_H

#include "formats/model.h"

void snug_write_plan(const snug_graph *graph, const snug_plan *plan, struct out *out);

/* Fills an empty plan. With no graph it takes only the memories and buffers. The result is well
 * formed, and not yet checked. */
/* Leaves `kernels` as it is if the file names none. */
snug_status snug_read_plan_kernels(struct pool *pool, const struct text *text, const char **kernels,
                                   snug_error *err);
snug_status snug_read_plan(struct pool *scratch, const struct text *text, const snug_graph *graph,
                           const snug_target *target, snug_plan *plan, snug_error *err);

#endif
