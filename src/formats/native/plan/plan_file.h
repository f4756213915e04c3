/* The plan file (docs/formats.md). */
#ifndef SNUG_FORMATS_NATIVE_PLAN_PLAN_FILE_H
#define SNUG_FORMATS_NATIVE_PLAN_PLAN_FILE_H

#include "formats/model.h"

void snug_write_plan(const snug_graph *graph, const snug_plan *plan, struct out *out);

enum {
    PLAN_WITH_SCRATCH = 2 /* From this format on, a plan for a target places kernels' scratch. */
};

/* The fields that tell which variant of a model's graph the plan is for. */
struct plan_heading {
    uint64_t format;
    const char *kernels;
};

/* `kernels` keeps its value if the file names none. */
snug_status snug_read_plan_heading(struct pool *pool, const struct text *text,
                                   struct plan_heading *heading, snug_error *err);

/* Fills an empty plan. With no graph it takes only the memories and buffers. The result is well
 * formed, and not yet checked. */
snug_status snug_read_plan(struct pool *scratch, const struct text *text, const snug_graph *graph,
                           const snug_target *target, snug_plan *plan, snug_error *err);

#endif
