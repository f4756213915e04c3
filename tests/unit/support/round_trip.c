#include "support/round_trip.h"

#include <stdio.h>
#include <unistd.h>

#include "formats/model.h"
#include "support/execute.h"
#include "support/promises.h"

static bool append(void *context, const void *data, size_t size)
{
    return fwrite(data, 1, size, context) == size;
}

/* The caller frees it. */
static char *text_of(const snug_graph *graph, const snug_plan *plan, snug_output output)
{
    snug_model *model;
    snug_error err;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream, "out of memory");
    OK(snug_model_of_graph(graph, "random.json", &model, NULL));
    REQUIRE(snug_model_write(model, plan, output, append, stream, &err) == SNUG_OK, "%s",
            err.message);
    assert_int_equal(fclose(stream), 0);
    snug_model_destroy(model);
    return text;
}

static snug_plan *read_plan(const snug_model *model, const char *text, const snug_options *options)
{
    char path[] = "/tmp/snugfit-plan-XXXXXX";
    snug_plan *plan;
    snug_error err;
    int file = mkstemp(path);
    REQUIRE(file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text) &&
                close(file) == 0,
            "cannot write %s", path);
    snug_status status = snug_model_check(model, path, options, &plan, &err);
    unlink(path);
    REQUIRE(status == SNUG_OK, "the plan file: %s", err.message);
    return plan;
}

void require_round_trip(const snug_graph *graph, const snug_plan *plan, const snug_options *options)
{
    char *graph_file = text_of(graph, NULL, SNUG_OUTPUT_GRAPH),
         *plan_file = text_of(graph, plan, SNUG_OUTPUT_PLAN);
    snug_model *model;
    snug_error err;
    REQUIRE(snug_model_read(graph_file, strlen(graph_file), "random.json", NULL, &model, &err) ==
                SNUG_OK,
            "the graph file: %s", err.message);
    char *again = text_of(model->graph, NULL, SNUG_OUTPUT_GRAPH);
    REQUIRE(strcmp(graph_file, again) == 0, "the graph file has changed");
    snug_plan *read = read_plan(model, plan_file, options);
    REQUIRE(are_same_plans(plan, read) && read->timing.seconds == plan->timing.seconds,
            "the plan has changed");
    REQUIRE(execute_with_late_copies(model->graph, read) == execute_with_late_copies(graph, plan),
            "the files compute something else");
    snug_plan_destroy(read);
    snug_model_destroy(model);
    free(again);
    free(plan_file);
    free(graph_file);
}

void require_output(const snug_graph *graph, const snug_plan *plan, snug_output output)
{
    char *text = text_of(graph, plan, output);
    REQUIRE(*text, "output %d is empty", output);
    free(text);
}

void print_graph(const snug_graph *graph)
{
    char *text = text_of(graph, NULL, SNUG_OUTPUT_GRAPH);
    fputs(text, stdout);
    fflush(stdout);
    free(text);
}
