/* `snugfit shard`, for a model or for an IOPDDL instance. */
#include <stdio.h>

#include "commands.h"
#include "outputs.h"
#include "progress.h"
#include "terminal.h"

static snug_status save_sharding(const struct request *request, const snug_model *model,
                                 const snug_sharded *sharded, snug_error *err)
{
    sigset_t before = hold_signals(request);
    snug_status status = snug_sharded_save(model, sharded, request->outputs, request->output_count,
                                           request->device_graph, request->device_plan, err);
    release_signals(&before);
    return status;
}

static void print_sharding_footer(const struct request *request)
{
    printf("\nEach device's plan is checked.%s\n",
           request->output_count ? "" : " For every tensor's layout: -o sharding.json");
    list_outputs(request);
    if (request->device_graph)
        print_line(stdout, "Wrote ", request->device_graph);
    if (request->device_plan)
        print_line(stdout, "Wrote ", request->device_plan);
}

static snug_status shard_model(struct request *request, const snug_model *model,
                               snug_options options, snug_error *err)
{
    snug_mesh mesh = {sizeof mesh, request->mesh_sizes, request->mesh_axes, request->as_oneflow};
    snug_sharded *sharded;
    snug_output output;
    struct progress_line line;
    start_progress(&line, &options, request->quiet);
    snug_status status = snug_model_shard(model, &mesh, &options, &sharded, err);
    end_progress(&line);
    if (status == SNUG_OK)
        status = save_sharding(request, model, sharded, err);
    if (sharded && (status == SNUG_OK || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET) &&
        start_summary(request, &output))
        snug_sharded_write(model, sharded, output, print, stdout, NULL);
    if (sharded && line.was_interrupted && wants_text(request))
        puts("The search was interrupted.");
    if (status == SNUG_OK && wants_text(request))
        print_sharding_footer(request);
    snug_sharded_destroy(sharded);
    return status;
}

static snug_status summarise(struct request *request, const snug_answer *answer, snug_error *err)
{
    snug_output output;
    return start_summary(request, &output) ? snug_answer_write(answer, output, print, stdout, err)
                                           : SNUG_OK;
}

static snug_status save_and_summarise(struct request *request, const snug_answer *answer,
                                      bool was_interrupted, snug_error *err)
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
    snug_status status = snug_instance_solve(model, &options, &answer, err);
    end_progress(&line);
    if (status == SNUG_OK)
        status = save_and_summarise(request, answer, line.was_interrupted, err);
    snug_answer_destroy(answer);
    return status;
}

snug_status run_shard(struct request *request, const snug_model *model, snug_error *err)
{
    snug_options options = with_time_left(request->options, request->started);
    bool is_instance = snug_model_is_instance(model);
    if (is_instance && request->mesh_axes)
        return bad_input(err, "%s: an IOPDDL instance has its own costs, and takes no --devices",
                         request->input);
    if (!is_instance && !request->mesh_axes)
        return bad_input(
            err, "%s: this is not an IOPDDL instance; a model needs --devices, such as 8 or 2x4",
            request->input);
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
