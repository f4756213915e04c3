/* Sharding problems in files: the format of the IOPDDL contest, and its answers (docs/iopddl.md).
 * An instance is loaded like any model, but as a stream.
 *
 *     snug_model *model;
 *     snug_answer *answer;
 *     const char *out = "answer.json";
 *     snug_model_load("instance.json", NULL, &model, &err);
 *     snug_instance_solve(model, NULL, &answer, &err);
 *     snug_answer_save(answer, &out, 1, &err);
 *
 * The options' capacity, if it is set, replaces the file's limit. These calls are not in
 * snugfit_core. */
#ifndef SNUGFIT_INSTANCE_H
#define SNUGFIT_INSTANCE_H

#include "choice.h"
#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A strategy for each node of an instance, which must outlive it. */
typedef struct snug_answer snug_answer;

/* Such a model has no plans: it takes the calls below. */
SNUG_API bool snug_model_is_instance(const snug_model *model);

/* As snug_choose. The answer is NULL unless the status is SNUG_OK. */
SNUG_API snug_status snug_instance_solve(const snug_model *model, const snug_options *options,
                                         snug_answer **answer, snug_error *err);

/* Checks the answer file at `path`, with the cost and the peak that it claims. If `answer` is not
 * NULL it receives the answer on SNUG_OK, and NULL otherwise. */
SNUG_API snug_status snug_instance_check(const snug_model *model, const char *path,
                                         const snug_options *options, snug_answer **answer,
                                         snug_error *err);

/* `count` may be NULL. */
SNUG_API const uint32_t *snug_answer_get_strategies(const snug_answer *answer, size_t *count);
SNUG_API const snug_choice *snug_answer_get_choice(const snug_answer *answer);

/* `output` is SNUG_OUTPUT_PLAN, for the answer file, SNUG_OUTPUT_SUMMARY or SNUG_OUTPUT_JSON. */
SNUG_API snug_status snug_answer_write(const snug_answer *answer, snug_output output,
                                       snug_sink_fn sink, void *context, snug_error *err);

/* Writes answer files, as snug_model_save does plans. */
SNUG_API snug_status snug_answer_save(const snug_answer *answer, const char *const *paths,
                                      size_t path_count, snug_error *err);

SNUG_API void snug_answer_destroy(snug_answer *answer);

#ifdef __cplusplus
}
#endif
#endif
