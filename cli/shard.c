#include "shard.h"

#include <stdio.h>

#include "devices.h"
#include "outputs.h"
#include "progress.h"

static snug_status summarise(struct request *request, const snug_answer *answer, snug_error *err)
{
    snug_output output;
    return start_summary(request, &output) ? snug_answer_write(answer, output, print, stdout, err)
                                           : SNUG_OK;
}

static snug_status deliver(struct request *request, const snug_answer *answer, bool was_interrupted,
                           snug_error *err)
{
    sigset_t before = hold_signals(request);
    snug_status status = snug_answer_save(answer, request->outputs, request->output_count, err);
    release_signals(&before);
    if (status == SNUG_OK)
        status = summarise(request, answer, err);
    if (status != SNUG_OK || !wants_text(request))
        return status;
    if (was_interrupted)
        puts("The search was interrupted.");
    if (!request->output_count)
        puts("To keep the answer: -o answer.json");
    list_outputs(request);
    return SNUG_OK;
}

static snug_status shard_instance(struct request *request, const snug_model *model,
                                  snug_options options, snug_error *err)
{
    struct progress_line line;
    snug_answer *answer;
    start_progress(&line, &options, request->quiet);
    line.has_no_arena = true;
    snug_status status = snug_instance_solve(model, &options, &answer, err);
    end_progress(&line);
    if (status == SNUG_OK)
        status = deliver(request, answer, line.was_interrupted, err);
    snug_answer_destroy(answer);
    return status;
}

snug_status run_shard(struct request *request, const snug_model *model, snug_error *err)
{
    snug_options options = with_time_left(request->options, request->started);
    bool is_instance = snug_model_is_instance(model);
    if (is_instance == (request->mesh_axes > 0)) {
        snprintf(err->message, sizeof err->message, "%s: %s", request->input,
                 is_instance
                     ? "an IOPDDL instance has its own costs, and takes no --devices"
                     : "this is no IOPDDL instance; a model needs --devices, such as 8 or 2x4");
        return SNUG_BAD_INPUT;
    }
    return is_instance ? shard_instance(request, model, options, err)
                       : shard_model(request, model, options, err);
}

snug_status check_answer(struct request *request, const snug_model *model, snug_error *err)
{
    snug_answer *answer;
    snug_status status =
        snug_instance_check(model, request->plan_file, &request->options, &answer, err);
    if (status == SNUG_OK)
        status = summarise(request, answer, err);
    if (status == SNUG_OK && wants_text(request))
        puts("The answer is valid.");
    snug_answer_destroy(answer);
    return status;
}
