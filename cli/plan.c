/* Plans or checks a model, and prints the summary. */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "outputs.h"
#include "progress.h"

static snug_status summarise(struct request *request, const snug_model *model,
                             const snug_plan *plan, snug_error *err)
{
    snug_output output;
    return start_summary(request, &output)
               ? snug_model_write(model, plan, output, print, stdout, err)
               : SNUG_OK;
}

static void print_footer(const struct request *request, const snug_model *model,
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

/* Runs each algorithm that was asked for, and returns the best plan with its status. */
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

snug_status print_peak(const struct request *request, const snug_model *model, snug_plan **plan,
                       snug_error *err)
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

/* For a plan that does not fit. `err` says so, and changes only if a report cannot be written. */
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

snug_status run_plan(struct request *request, const snug_model *model, snug_plan **plan,
                     snug_error *err)
{
    struct progress_line line;
    snug_options options = request->options;
    start_progress(&line, &options, request->quiet);
    line.shows_sizes = !options.target;
    snug_status status =
        find_best_plan(request, model, with_time_left(options, request->started), plan, err);
    line.shows_sizes = false;
    /* Advice is optional, so its errors are ignored. A user who names an output has already chosen
     * the options, and gets only the quick advice. */
    if (*plan && (wants_text(request) || writes_file(request, ".html"))) {
        options = with_time_left(options, request->started);
        options.effort = request->output_count ? 0 : options.effort;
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
        print_footer(request, model, *plan);
    return status;
}

snug_status check_plan(struct request *request, const snug_model *model, snug_plan **plan,
                       snug_error *err)
{
    snug_status status = snug_model_check(model, request->plan_file, &request->options, plan, err);
    return status == SNUG_OK ? summarise(request, model, *plan, err) : status;
}
