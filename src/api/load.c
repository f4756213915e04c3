/* The public calls that load a model. */
#include <string.h>

#include "adapters/heap/heap.h"
#include "api/external_data.h"
#include "api/input.h"
#include "base/options.h"
#include "formats/hlo/hlo.h"
#include "formats/native/graph/graph_file.h"
#include "formats/native/trace/profile.h"
#include "formats/native/trace/trace.h"
#include "formats/onnx/onnx.h"

static snug_status refuse_foreign_options(const snug_model *model, const snug_load_options *options,
                                          snug_error *err)
{
    if ((options->computation || (options->only && model->format != &snug_trace_format) ||
         options->allocate_constants || options->separate_outputs || options->keep_transfers) &&
        model->format != &snug_hlo_format)
        return BAD_INPUT(err,
                         "%s: --computation, --only, --alloc-constants, --separate-outputs and "
                         "--keep-transfers are options for HLO",
                         model->name);
    if ((options->dimension_count || options->shape_count) && model->format != &snug_onnx_format)
        return BAD_INPUT(err, "%s: dimensions and shapes can be given only for ONNX", model->name);
    if (options->kernels && !model->format->specialise)
        return BAD_INPUT(err, "%s: only a .tflite has families of kernels to choose from",
                         model->name);
    return options->train ? refuse_instance(model, err) : SNUG_OK;
}

/* The step is a plain graph, so everything about the format's runtime is dropped. */
static snug_status make_training_step(snug_model *model, const snug_train_options *given,
                                      snug_error *err)
{
    snug_train_options *options = &model->training;
    const char **frozen;
    *options = (snug_train_options)SNUG_TRAIN_OPTIONS_INIT;
    TRY(snug_take_struct(options, given, "snug_train_options", err));
    if (!model->graph)
        return BAD_INPUT(err, "training needs operators, and these are bare buffers");
    options->optimizer = options->optimizer ? options->optimizer : model->optimizer;
    model->forward = model->own_earlier[0] = model->own_graph;
    TRY(snug_graph_for_training(model->forward, options, &model->own_graph, err));
    NEW(&model->pool, frozen, options->frozen_count);
    for (size_t i = 0; i < options->frozen_count; i++)
        NEED(frozen[i] =
                 snug_copy_text(&model->pool, options->frozen[i], strlen(options->frozen[i])));
    options->frozen = frozen;
    model->graph = model->own_graph;
    model->forward_format = model->format;
    model->format = &snug_graph_format;
    model->runtime = NULL;
    model->carries_plan = false;
    model->recorded_kernels = model->kernels = model->obstacle = model->broken_plan = NULL;
    model->records_keep_inputs = false;
    model->constant_bytes = 0;
    return SNUG_OK;
}

static void close_files(snug_model *model)
{
    snug_unmap_file(model->mapped);
    snug_unmap_external_data(model);
}

static snug_status load(struct origin origin, const snug_load_options *given, snug_model **model,
                        snug_error *err)
{
    snug_load_options options = SNUG_LOAD_OPTIONS_INIT;
    TRY(snug_take_struct(&options, given, "snug_load_options", err));
    if (!origin.name)
        return BAD_INPUT(err, "the path is NULL");
    TRY(snug_create_model(options.allocator, name_of_origin(origin), model));
    (*model)->close_files = close_files;
    if (is_named_file(origin))
        TRY(snug_real_path(&(*model)->pool, origin.name, &(*model)->source));
    struct pool scratch = snug_pool(options.allocator);
    (*model)->load_options = &options;
    (*model)->kernels = options.kernels; /* The reader puts the family's own name in its place. */
    (*model)->read_file = is_named_file(origin) ? snug_read_file : NULL;
    snug_status status = snug_recognise_and_read(&scratch, *model, origin, options.kind, err);
    if ((*model)->load_options == &options)
        (*model)->load_options = NULL;
    if (status == SNUG_OK)
        status = refuse_foreign_options(*model, &options, err);
    bool is_onnx = (*model)->format == &snug_onnx_format;
    (*model)->lacks_weights = is_onnx && options.skip_weights;
    if (status == SNUG_OK && is_onnx && !options.skip_weights)
        status = snug_keep_external_data(&scratch, *model,
                                         is_named_file(origin) ? origin.name : NULL, err);
    snug_pool_free(&scratch);
    if (status == SNUG_OK && options.train &&
        (status = make_training_step(*model, options.train, err)) != SNUG_OK)
        snug_error_prefix(err, "%s: ", (*model)->name);
    return status;
}

static snug_status wrap_graph(const snug_graph *graph, const char *name, snug_model **model,
                              snug_error *err)
{
    TRY(snug_require_finished(graph, err));
    TRY(snug_create_model(&graph->pool.allocator, name, model));
    (*model)->format = &snug_graph_format;
    (*model)->graph = graph;
    return SNUG_OK;
}

static snug_status wrap_heap(const snug_heap *heap, const char *name, snug_model **model,
                             snug_error *err)
{
    uint32_t culprit;
    if (!heap)
        return BAD_INPUT(err, "the heap is NULL");
    TRY(snug_create_model(&heap->pool.allocator, name, model));
    (*model)->format = &snug_trace_format;
    (*model)->heap = heap;
    return snug_heap_buffers(&(*model)->pool, heap, &(*model)->buffers, &culprit, err);
}

/* Ends a call that makes a model, which is withheld after a failure. */
static snug_status conclude(snug_status status, snug_model **model, const snug_error *own,
                            snug_error *err)
{
    if (status != SNUG_OK) {
        snug_destroy_model(*model);
        *model = NULL;
    }
    return snug_conclude(status, own, err);
}

snug_status snug_model_load(const char *path, const snug_load_options *options, snug_model **model,
                            snug_error *err)
{
    REFUSE_NULL(model, err);
    snug_error own = {0};
    *model = NULL;
    return conclude(load((struct origin){.name = path, .is_path = true}, options, model, &own),
                    model, &own, err);
}

snug_status snug_model_read(const void *data, size_t size, const char *name,
                            const snug_load_options *options, snug_model **model, snug_error *err)
{
    REFUSE_NULL(model, err);
    snug_error own = {0};
    *model = NULL;
    return conclude(
        load((struct origin){name ? name : "model", false, data, size}, options, model, &own),
        model, &own, err);
}

snug_status snug_model_of_graph(const snug_graph *graph, const char *name, snug_model **model,
                                snug_error *err)
{
    REFUSE_NULL(model, err);
    snug_error own = {0};
    *model = NULL;
    return conclude(wrap_graph(graph, name ? name : "model", model, &own), model, &own, err);
}

snug_status snug_model_of_heap(const snug_heap *heap, const char *name, snug_model **model,
                               snug_error *err)
{
    REFUSE_NULL(model, err);
    snug_error own = {0};
    *model = NULL;
    return conclude(wrap_heap(heap, name ? name : "heap", model, &own), model, &own, err);
}

void snug_model_destroy(snug_model *model)
{
    snug_destroy_model(model);
}

const snug_graph *snug_model_get_graph(const snug_model *model)
{
    return model ? model->graph : NULL;
}
