#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arguments.h"
#include "compile.h"
#include "curve.h"
#include "outputs.h"
#include "progress.h"
#include "shard.h"
#include "terminal.h"

static snug_status summarise(struct request *request, const snug_model *model,
                             const snug_plan *plan, snug_error *err)
{
    snug_output output;
    return start_summary(request, &output)
               ? snug_model_write(model, plan, output, print, stdout, err)
               : SNUG_OK;
}

static void close_summary(const struct request *request, const snug_model *model,
                          const snug_plan *plan)
{
    if (!wants_text(request))
        return;
    fputs("\nPlan checked.", stdout);
    if (!request->output_count && request->counts_live_bytes)
        fputs(" To use it: -o plan.json", stdout);
    else if (!request->output_count && request->command == COMPILE)
        fputs(" To use it: -o net.c   To see it: -o report.html", stdout);
    else if (!request->output_count)
        printf(" To use it: -o %s   To see it: -o report.html",
               !request->target_file && !snug_plan_get_info(plan)->rerun_count &&
                       snug_model_output_for(model, "planned.tflite", true, NULL, NULL) == SNUG_OK
                   ? "planned.tflite"
                   : "plan.json or -o plan.h");
    bool on_one_line = request->output_count == 1 &&
                       strlen("Plan checked. Wrote ") + strlen(request->outputs[0]) <= 80;
    fputs(on_one_line ? " " : "\n", stdout);
    list_outputs(request);
}

static bool is_better(const snug_plan *a, const snug_plan *b)
{
    return snug_plan_get_timing(a)
               ? snug_plan_get_timing(a)->seconds < snug_plan_get_timing(b)->seconds
               : snug_plan_get_info(a)->needed < snug_plan_get_info(b)->needed;
}

/* Keeps the best plan of the algorithms asked for, and its outcome. */
static snug_status find_best_plan(const struct request *request, const snug_model *model,
                                  snug_options options, snug_plan **best, snug_error *err)
{
    unsigned wanted = request->algorithms ? request->algorithms : 1U << SNUG_ALGORITHM_AUTO;
    snug_status outcome = SNUG_OK;
    for (options.algorithm = 0; wanted >> options.algorithm; options.algorithm++) {
        if (!(wanted >> options.algorithm & 1))
            continue;
        snug_plan *plan;
        snug_error own = {0};
        snug_status status = snug_model_plan(model, &options, &plan, &own);
        if (plan && *best && !is_better(plan, *best)) {
            snug_plan_destroy(plan);
            continue;
        }
        snug_plan_destroy(*best);
        *best = plan;
        *err = own;
        outcome = status;
        if (!plan)
            break;
    }
    return outcome;
}

static void print_grouped(uint64_t number)
{
    if (number >= 1000)
        print_grouped(number / 1000);
    printf(number >= 1000 ? ",%03u" : "%u", (unsigned)(number % 1000));
}

static snug_status run_statistics(const struct request *request, const snug_model *model,
                                  snug_plan **plan, snug_error *err)
{
    snug_options options = request->options;
    options.effort = 0;
    options.seconds = 0;
    snug_status status = snug_model_plan(model, &options, plan, err);
    if (!*plan)
        return status;
    uint64_t peak = snug_plan_get_info(*plan)->peak;
    if (wants_text(request)) {
        fputs("With no fragmentation: ", stdout);
        print_grouped(peak);
        puts(" bytes, the most that are live at once.");
    }
    /* The peak decides, whether or not the plan behind it fits. */
    if (peak <= usable_capacity(&options))
        return SNUG_OK;
    snprintf(err->message, sizeof err->message, "it does not fit, even with no fragmentation");
    return SNUG_NO_FIT;
}

/* `err` holds the miss, and keeps it unless a report cannot be written. */
static snug_status explain_miss(struct request *request, const snug_model *model,
                                const snug_plan *plan, snug_error *err)
{
    size_t asked = request->output_count;
    keep_only_reports(request);
    snug_status status = save_outputs(request, model, plan, err);
    if (status != SNUG_OK)
        return status;
    summarise(request, model, plan, NULL);
    if (wants_text(request)) {
        printf("\n%s%s",
               asked == request->output_count ? ""
               : request->output_count        ? "No -o file was written.\n"
                                              : "No -o file was written. ",
               request->output_count || request->counts_live_bytes
                   ? ""
                   : "To see the best plan found: --report report.html\n");
        list_outputs(request);
    }
    return SNUG_OK;
}

static snug_status run_plan(struct request *request, const snug_model *model, snug_plan **plan,
                            snug_error *err)
{
    struct progress_line line;
    snug_options options = request->options;
    start_progress(&line, &options, request->quiet);
    snug_status status =
        find_best_plan(request, model, with_time_left(options, request->started), plan, err);
    line.has_no_arena = true;
    /* The plan stands without advice, so a failure there is passed over. */
    if (*plan && (wants_text(request) || writes_file(request, ".html"))) {
        options = with_time_left(options, request->started);
        options.effort = request->output_count ? 0 : options.effort; /* The way has been chosen. */
        snug_model_advise(model, *plan, &options, NULL);
    }
    end_progress(&line);
    if (status != SNUG_OK) {
        snug_status explained = *plan ? explain_miss(request, model, *plan, err) : SNUG_OK;
        return explained == SNUG_OK ? status : explained;
    }
    status = save_outputs(request, model, *plan, err);
    if (status == SNUG_OK)
        status = summarise(request, model, *plan, err);
    if (status == SNUG_OK)
        close_summary(request, model, *plan);
    return status;
}

static snug_status run_check(struct request *request, const snug_model *model, snug_plan **plan,
                             snug_error *err)
{
    if (snug_model_is_instance(model))
        return check_answer(request, model, err);
    snug_status status = snug_model_check(model, request->plan_file, &request->options, plan, err);
    return status == SNUG_OK ? summarise(request, model, *plan, err) : status;
}

static snug_status run_convert(const struct request *request, const snug_model *model,
                               snug_error *err)
{
    snug_status status = save_outputs(request, model, NULL, err);
    if (status == SNUG_OK)
        list_outputs(request);
    return status;
}

static snug_status replace_by_tiled(const struct request *request, snug_model **model,
                                    snug_error *err)
{
    struct progress_line line;
    snug_options options = with_time_left(request->options, request->started);
    snug_model *whole = *model;
    options.seconds *= 0.75; /* The rest is for the plan. */
    start_progress(&line, &options, request->quiet);
    line.has_no_arena = true;
    snug_status status = snug_model_tile(whole, &request->tiling, &options, model, err);
    end_progress(&line);
    snug_model_destroy(whole);
    return status;
}

static snug_status replace_by_joined(const struct request *request, snug_model **model,
                                     snug_error *err)
{
    snug_model *models[1 + MAX_PATTERNS] = {*model};
    size_t count = 1;
    snug_status status = SNUG_OK;
    for (*model = NULL; count <= request->companion_count && status == SNUG_OK; count++)
        status =
            snug_model_load(request->companions[count - 1], &request->load, &models[count], err);
    if (status == SNUG_OK)
        status = snug_model_join((const snug_model *const *)models, count, request->shared,
                                 request->shared_count, model, err);
    while (count)
        snug_model_destroy(models[--count]);
    return status;
}

static void answer_failure(const struct request *request, const snug_error *failure)
{
    if (request->wants_json && !request->is_answered)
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
        status = vet_outputs(request, model, &err);
    if (status == SNUG_OK && request->wants_tiles)
        status = replace_by_tiled(request, &model, &err);
    if (status == SNUG_OK)
        status = request->wants_curve                  ? print_curve(request, model, &err)
                 : request->wants_statistics           ? run_statistics(request, model, &plan, &err)
                 : request->command & (PLAN | COMPILE) ? run_plan(request, model, &plan, &err)
                 : request->command == SHARD           ? run_shard(request, model, &err)
                 : request->command == CHECK           ? run_check(request, model, &plan, &err)
                                                       : run_convert(request, model, &err);
    snug_plan_destroy(plan);
    snug_target_destroy(target);
    snug_model_destroy(model);
    if (status == SNUG_OK)
        return EXIT_DONE;
    err.status = status;
    answer_failure(request, &err);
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
        answer_failure(&request, &request.refusal);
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
