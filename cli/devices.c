#include "devices.h"

#include <stdio.h>

#include "outputs.h"
#include "progress.h"
#include "terminal.h"

static snug_status save_all(const struct request *request, const snug_model *model,
                            const snug_sharded *sharded, snug_error *err)
{
    sigset_t before = hold_signals(request);
    snug_status status = snug_sharded_save(model, sharded, request->outputs, request->output_count,
                                           request->device_graph, request->device_plan, err);
    release_signals(&before);
    return status;
}

static void close_summary(const struct request *request)
{
    printf("\nEach device's plan is checked.%s\n",
           request->output_count ? "" : " For every tensor's layout: -o sharding.json");
    list_outputs(request);
    if (request->device_graph)
        print_line(stdout, "Wrote ", request->device_graph);
    if (request->device_plan)
        print_line(stdout, "Wrote ", request->device_plan);
}

snug_status shard_model(struct request *request, const snug_model *model, snug_options options,
                        snug_error *err)
{
    snug_mesh mesh = {sizeof mesh, request->mesh_sizes, request->mesh_axes, request->as_oneflow};
    snug_sharded *sharded;
    snug_output output;
    struct progress_line line;
    start_progress(&line, &options, request->quiet);
    line.has_no_arena = true;
    snug_status status = snug_model_shard(model, &mesh, &options, &sharded, err);
    end_progress(&line);
    if (status == SNUG_OK)
        status = save_all(request, model, sharded, err);
    if (sharded && (status == SNUG_OK || status == SNUG_NO_FIT || status == SNUG_OUT_OF_BUDGET) &&
        start_summary(request, &output))
        snug_sharded_write(model, sharded, output, print, stdout, NULL);
    if (sharded && line.was_interrupted && wants_text(request))
        puts("The search was interrupted.");
    if (status == SNUG_OK && wants_text(request))
        close_summary(request);
    snug_sharded_destroy(sharded);
    return status;
}
