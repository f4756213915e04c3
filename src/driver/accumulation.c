/* Cuts a training step's batch into the fewest parts that fit. Parts add next to no work, so they
 * are tried before any operator runs again. */
#include "base/dump.h"
#include "base/options.h"
#include "codegen/compiled.h"
#include "driver/driver.h"

static snug_status measure(const snug_model *compiled, const snug_options *options, uint64_t *bytes,
                           snug_error *err)
{
    snug_options plain = *options;
    snug_plan *plan;
    plain.recompute = false;
    snug_status status = snug_plan_units(compiled, &plain, &plan, err);
    *bytes = plan ? bytes_to_fit(plan) : SNUG_UNSET;
    snug_plan_destroy(plan);
    snug_dump(options, PASS_COMPILE, "a step: parts=%" PRId32 " bytes=%" PRIu64,
              compiled->compiled->program.imported->parts, *bytes);
    return status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET ? SNUG_OK : status;
}

snug_status snug_compile_step(const snug_model *model, const snug_compiling *how, const char *cpu,
                              const snug_options *options, snug_model **compiled, snug_error *err)
{
    uint64_t usable = snug_usable_capacity(options), least, bytes = 0;
    snug_compiling in_parts = *how;
    snug_options timed = *options;
    struct deadline deadline;
    TRY(snug_lower_model(model, how, cpu, options->target, compiled, err));
    if (how->parts || usable == SNUG_UNSET)
        return SNUG_OK;
    snug_deadline_start(&deadline, options);
    snug_deadline_nest(&deadline, &timed);
    TRY(measure(*compiled, &timed, &least, err));
    for (in_parts.parts = 2; in_parts.parts <= model->graph->batch && least > usable;
         in_parts.parts++) {
        snug_model *other = NULL;
        if (model->graph->batch % in_parts.parts)
            continue;
        snug_status status = snug_lower_model(model, &in_parts, cpu, options->target, &other, err);
        if (status == SNUG_OK)
            status = measure(other, &timed, &bytes, err);
        bool is_better = status == SNUG_OK && bytes < least;
        snug_destroy_model(is_better ? *compiled : other);
        if (is_better)
            *compiled = other, least = bytes;
        /* A model that mixes the samples of a batch has no parts. */
        if (status != SNUG_OK || snug_deadline_passed(&deadline))
            return status == SNUG_BAD_INPUT ? SNUG_OK : status;
    }
    return SNUG_OK;
}
