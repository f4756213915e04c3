/* Shards a model, and writes the result. */
#include "transform/shard/shard.h"

#include "api/files.h"
#include "base/arith.h"
#include "formats/native/sharded/sharded_file.h"
#include "report/json.h"
#include "report/summary.h"

snug_status snug_model_shard(const snug_model *model, const snug_mesh *mesh,
                             const snug_options *options, snug_sharded **sharded, snug_error *err)
{
    REFUSE_NULL(sharded, err);
    snug_error own = {0};
    *sharded = NULL;
    snug_status status = model && model->graph
                             ? snug_shard_graph(model->graph, mesh, options, sharded, &own)
                             : BAD_INPUT(&own, "sharding needs a model with operators and shapes");
    if (status != SNUG_OK && model)
        snug_error_prefix(&own, "%s: ", model->name);
    if (*sharded)
        snug_conclude(status, &own, &(*sharded)->outcome);
    return snug_conclude(status, &own, err);
}

struct subject {
    const snug_model *model;
    const snug_sharded *sharded;
};

static snug_status write_output(struct pool *scratch, struct subject subject, snug_output output,
                                struct out *out, snug_error *err)
{
    if (!subject.model || !subject.sharded || !out->sink)
        return BAD_INPUT(err, "the model, the sharding or the sink is NULL");
    if (!subject.model->graph ||
        subject.model->graph->tensors.count != subject.sharded->first_buffer)
        return BAD_INPUT(err, "the sharding is not one of %s", subject.model->name);
    if (output == SNUG_OUTPUT_PLAN)
        TRY(snug_write_sharded(scratch, subject.sharded, out));
    else if (output == SNUG_OUTPUT_PARTITION_SPECS)
        snug_write_partition_specs(subject.model->graph, subject.sharded, out);
    else if (output == SNUG_OUTPUT_SUMMARY)
        snug_summarise_sharded(subject.model, subject.sharded, out);
    else if (output == SNUG_OUTPUT_JSON)
        snug_write_json_sharded(subject.model, subject.sharded, out);
    else
        return BAD_INPUT(err, "a sharding can be written only as .json, as .py or as a summary");
    return snug_flush(out) ? SNUG_OK : sink_failed(err);
}

snug_status snug_sharded_write(const snug_model *model, const snug_sharded *sharded,
                               snug_output output, snug_sink_fn sink, void *context,
                               snug_error *err)
{
    snug_error own = {0};
    struct pool scratch = snug_pool(sharded ? &sharded->pool.allocator : NULL);
    struct out out = {.sink = sink, .context = context};
    snug_status status =
        write_output(&scratch, (struct subject){model, sharded}, output, &out, &own);
    snug_pool_free(&scratch);
    return snug_conclude(status, &own, err);
}

static snug_status output_for(const void *subject, const char *path, snug_output *output,
                              snug_error *err)
{
    bool is_python = path && snug_has_extension(path, ".py");
    *output = is_python ? SNUG_OUTPUT_PARTITION_SPECS : SNUG_OUTPUT_PLAN;
    return is_python || (path && snug_has_extension(path, ".json"))
               ? snug_protect_source(((const struct subject *)subject)->model, path, *output, err)
               : BAD_INPUT(err, "a sharding is written as .json or .py");
}

static snug_status write_file(const void *context, snug_output output, snug_sink_fn sink,
                              void *sink_context, snug_error *err)
{
    const struct subject *subject = context;
    return snug_sharded_write(subject->model, subject->sharded, output, sink, sink_context, err);
}

snug_status snug_sharded_save(const snug_model *model, const snug_sharded *sharded,
                              const char *const *paths, size_t path_count, const char *device_graph,
                              const char *device_plan, snug_error *err)
{
    snug_error own = {0};
    snug_model *device;
    if (!model || !sharded)
        return snug_conclude(BAD_INPUT(&own, "the model or the sharding is NULL"), &own, err);
    TRY(snug_model_of_graph(sharded->graph, "device", &device, err));
    device->source = model->source;
    struct subject subject = {model, sharded};
    struct planned graph = {device, NULL}, plan = {device, sharded->plan};
    struct writer writers[] = {{&subject, output_for, write_file, paths, path_count},
                               snug_writer_of(&graph, &device_graph, device_graph != NULL),
                               snug_writer_of(&plan, &device_plan, device_plan != NULL)};
    snug_status status = snug_save_files(&sharded->pool.allocator, writers, COUNT_OF(writers), err);
    snug_model_destroy(device);
    return status;
}
