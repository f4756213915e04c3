#include <signal.h>
#include <stdio.h>

#include "commands.h"
#include "outputs.h"
#include "progress.h"
#include "terminal.h"

static snug_status run_convert(const struct request *request, const snug_model *model,
                               snug_error *err)
{
    snug_status status = save_outputs(request, model, NULL, err);
    if (status == SNUG_OK)
        list_outputs(request);
    return status;
}

static snug_status run_command(struct request *request, const snug_model *model, snug_plan **plan,
                               snug_error *err)
{
    if (request->wants_curve)
        return print_curve(request, model, err);
    if (request->wants_only_peak)
        return print_peak(request, model, plan, err);
    switch (request->command) {
    case CHECK:
        return snug_model_is_instance(model) ? check_answer(request, model, err)
                                             : check_plan(request, model, plan, err);
    case CONVERT:
        return run_convert(request, model, err);
    case SHARD:
        return run_shard(request, model, err);
    default:
        return run_plan(request, model, plan, err);
    }
}

static void print_json_failure(const struct request *request, const snug_error *failure)
{
    if (request->wants_json && !request->has_summary)
        snug_error_write_json(failure, print, stdout, NULL);
}

static void print_dump(void *stream, const char *line)
{
    fprintf(stream, "%s\n", line);
}

static int run(struct request *request)
{
    snug_model *model;
    snug_plan *plan = NULL;
    snug_target *target = NULL;
    snug_error err = {0};
    request->started = seconds_now();
    request->options.overwrite_inputs = request->overwrites_inputs;
    request->options.on_dump = print_dump;
    request->options.dump_context = stderr;
    request->options.live_bytes = request->counts_live_bytes;
    request->training.frozen = request->frozen;
    request->training.alignment = request->options.alignment;
    request->load.train = request->wants_training ? &request->training : NULL;
    request->load.kernels = request->command == CONVERT ? request->options.kernels : NULL;
    request->load.skip_weights =
        !writes_file(request, ".onnx") && !request->wants_tiles && request->command != COMPILE;
    snug_status status = snug_model_load(request->input, &request->load, &model, &err);
    if (status == SNUG_OK && request->companion_count)
        status = replace_by_joined(request, &model, &err);
    if (status == SNUG_OK && request->target_file)
        status = snug_target_load(request->target_file, NULL, &target, &err);
    request->options.target = target;
    request->options.tiering = &request->tiering;
    if (status == SNUG_OK && request->command == COMPILE && !request->wants_curve)
        status = replace_by_compiled(request, &model, &err);
    if (status == SNUG_OK)
        status = check_outputs(request, model, &err);
    if (status == SNUG_OK && request->wants_tiles)
        status = replace_by_tiled(request, &model, &err);
    if (status == SNUG_OK)
        status = run_command(request, model, &plan, &err);
    snug_plan_destroy(plan);
    snug_target_destroy(target);
    snug_model_destroy(model);
    if (status == SNUG_OK)
        return EXIT_DONE;
    err.status = status;
    print_json_failure(request, &err);
    fflush(stdout);
    print_line(stderr, "snugfit: ", err.message);
    if (*err.excerpt)
        fprintf(stderr, "  %s\n  %*s^\n", err.excerpt, (int)err.caret, "");
    return status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET || status == SNUG_FAULT
               ? EXIT_NO
               : EXIT_BAD_INPUT;
}

int main(int count, char **arguments)
{
    struct request request;
    int status = EXIT_DONE;
    signal(SIGXFSZ, SIG_IGN); /* A limit on file sizes then fails the write, with a message. */
    if (!parse_arguments(count, arguments, &request)) {
        print_json_failure(&request, &request.refusal);
        return EXIT_BAD_INPUT;
    }
    if (request.wants_version)
        printf("snugfit %s\n", snug_version());
    else if (request.wants_help)
        print_help(request.command);
    else
        status = run(&request);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("snugfit: standard output");
        return EXIT_BAD_INPUT;
    }
    return status;
}
