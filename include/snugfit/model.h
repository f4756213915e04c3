/* Files in, files out. A model is any input: a .tflite, ONNX, HLO, an NNTrainer .ini, a
 * graph file, a trace, a CSV of buffers or a sharding instance (instance.h).
 *
 *     snug_model *model;
 *     snug_plan *plan;
 *     const char *out = "planned.tflite";
 *     snug_model_load("model.tflite", NULL, &model, &err);
 *     snug_model_plan(model, NULL, &plan, &err);
 *     snug_model_save(model, plan, &out, 1, &err);
 *
 * These calls are not in snugfit_core, the library without parsers. */
#ifndef SNUGFIT_MODEL_H
#define SNUGFIT_MODEL_H

#include "devices.h"
#include "heap.h"
#include "plan.h"
#include "target.h"
#include "train.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_model snug_model;

typedef struct snug_dimension {
    const char *name;
    int64_t value;
} snug_dimension;

/* Of an input; or the largest, of a tensor whose size depends on data. */
typedef struct snug_shape {
    const char *tensor;
    const int64_t *dims;
    size_t rank;
} snug_shape;

typedef struct snug_load_options {
    size_t struct_size;
    /* "tflite", "onnx", "hlo", "graph", "ini", "trace", "csv", "iopddl", or NULL to detect it. */
    const char *kind;
    const snug_allocator *allocator;
    /* For HLO (docs/xla.md). */
    const char *computation; /* Plan this one alone. NULL: the whole module. */
    /* Assign only these instructions' buffers; commas between. NULL: all. For PyTorch's profile
     * (docs/pytorch.md), the device. */
    const char *only;
    bool allocate_constants;
    bool separate_outputs;           /* Each output is an allocation of its own, as in XLA. */
    const snug_train_options *train; /* Make the model a whole training step. NULL: leave it. */
    /* For ONNX (docs/onnx.md). */
    const snug_dimension *dimensions;
    size_t dimension_count;
    const snug_shape *shapes;
    size_t shape_count;
    bool skip_weights; /* Faster for a large model, which then cannot be written back. */
    /* For a .tflite: the family of kernels that its graph describes, and that its plans are for
     * unless they name another. NULL: what holds for every family. */
    const char *kernels;
    bool keep_transfers; /* For HLO: instructions stay between an asynchronous start and its end. */
} snug_load_options;

#define SNUG_LOAD_OPTIONS_INIT                                                                     \
    {                                                                                              \
        sizeof(snug_load_options), NULL, NULL, NULL, NULL, false, false, NULL, NULL, 0, NULL, 0,   \
            false, NULL, false                                                                     \
    }

/* Reads a file, which may be gzipped; "-" is standard input. `options` may be NULL. The file may
 * change or go once this returns (for ONNX's external data, see docs/onnx.md). */
SNUG_API snug_status snug_model_load(const char *path, const snug_load_options *options,
                                     snug_model **model, snug_error *err);

/* The same from memory, which is copied. `name` stands for the file's name. */
SNUG_API snug_status snug_model_read(const void *data, size_t size, const char *name,
                                     const snug_load_options *options, snug_model **model,
                                     snug_error *err);

/* Wraps a finished graph, so that it and its plans can be written. It must outlive the model. */
SNUG_API snug_status snug_model_of_graph(const snug_graph *graph, const char *name,
                                         snug_model **model, snug_error *err);

/* Likewise a heap whose buffers have all been freed, which can then be saved as a .trace. */
SNUG_API snug_status snug_model_of_heap(const snug_heap *heap, const char *name, snug_model **model,
                                        snug_error *err);

/* Joins models that share one arena. They run one at a time, in any order and any number of times.
 * Tensors are renamed to "model/tensor". Those whose names match one of the `shared` patterns
 * instead become state, one for each name, which all the models see at one address. The models may
 * be destroyed before the result. */
SNUG_API snug_status snug_model_join(const snug_model *const *models, size_t count,
                                     const char *const *shared, size_t shared_count,
                                     snug_model **joined, snug_error *err);

/* It lasts as long as the model. NULL for bare buffers and for a sharding instance. */
SNUG_API const snug_graph *snug_model_get_graph(const snug_model *model);

SNUG_API void snug_model_destroy(snug_model *model);

/* Reads a target file (docs/fast-memory.md), from a path or from memory. `allocator` may be NULL.
 */
SNUG_API snug_status snug_target_load(const char *path, const snug_allocator *allocator,
                                      snug_target **target, snug_error *err);
SNUG_API snug_status snug_target_read(const void *data, size_t size, const char *name,
                                      const snug_allocator *allocator, snug_target **target,
                                      snug_error *err);

/* As snug_plan_graph, and for the model's runtime. A .tflite gets holes for its kernels' scratch,
 * and keeps what an application could rely on without a plan (docs/tflite-micro.md). */
SNUG_API snug_status snug_model_plan(const snug_model *model, const snug_options *options,
                                     snug_plan **plan, snug_error *err);

/* Tries the changes that could make the plan smaller, and adds what they give to its summary. Of
 * `options` it takes the threads, the progress function, and `seconds` as a limit. At
 * `effort` 0 it is quick, and leaves out the table of ways to shrink the arena unless the plan does
 * not fit. */
SNUG_API snug_status snug_model_advise(const snug_model *model, snug_plan *plan,
                                       const snug_options *options, snug_error *err);

/* Checks the plan file at `plan_path`; if that is NULL, the offsets that the model itself carries,
 * or for a .tflite that has none, those that its runtime chooses.
 * If `plan` is not NULL it receives the plan on SNUG_OK, and NULL otherwise. */
SNUG_API snug_status snug_model_check(const snug_model *model, const char *plan_path,
                                      const snug_options *options, snug_plan **plan,
                                      snug_error *err);

typedef enum snug_output {
    SNUG_OUTPUT_PLAN = 0, /* .json */
    SNUG_OUTPUT_CSV,      /* .csv: buffers with offsets */
    SNUG_OUTPUT_HEADER,   /* .h */
    SNUG_OUTPUT_MODEL,    /* Its own extension: the model with the plan, or the order, in it */
    SNUG_OUTPUT_GRAPH,    /* .json: the model as a graph file; takes no plan */
    SNUG_OUTPUT_SUMMARY,  /* One screen of text */
    SNUG_OUTPUT_TRACE,    /* .trace: a heap's events; takes no plan */
    SNUG_OUTPUT_JSON,     /* The summary, with the outcome, as one JSON object */
    SNUG_OUTPUT_REPORT,   /* .html: a page to explore the plan in; needs no network */
    SNUG_OUTPUT_PICTURE,  /* .svg: a still picture of the plan */
    SNUG_OUTPUT_SOURCE,   /* .c: a compiled model (compile.h), whose header is SNUG_OUTPUT_HEADER */
    SNUG_OUTPUT_SELF_TEST,      /* _test.c: a function that tries it on known inputs */
    SNUG_OUTPUT_PARTITION_SPECS /* .py: a sharding, for JAX */
} snug_output;

/* Takes the next bytes of an output. Returning false fails the call with SNUG_IO_ERROR. */
typedef bool (*snug_sink_fn)(void *context, const void *data, size_t size);

/* `plan` must have come from this model. */
SNUG_API snug_status snug_model_write(const snug_model *model, const snug_plan *plan,
                                      snug_output output, snug_sink_fn sink, void *context,
                                      snug_error *err);

/* Writes the JSON summary of a call that failed and left no result. */
SNUG_API snug_status snug_error_write_json(const snug_error *failure, snug_sink_fn sink,
                                           void *context, snug_error *err);

/* Tells which output snug_model_save would write to `path`, or why it would refuse to. */
SNUG_API snug_status snug_model_output_for(const snug_model *model, const char *path, bool has_plan,
                                           snug_output *output, snug_error *err);

/* Writes files, each as its extension says; with no plan, .json is the graph. All are written in
 * full beside their destinations before any is renamed into place, and a failure leaves them all as
 * they were (docs/formats.md). Two paths of one file are refused, and so is the model's own file,
 * except for the planned model. An ONNX model's external data is written with it (docs/onnx.md). */
SNUG_API snug_status snug_model_save(const snug_model *model, const snug_plan *plan,
                                     const char *const *paths, size_t path_count, snug_error *err);

/* As snug_shard_graph. */
SNUG_API snug_status snug_model_shard(const snug_model *model, const snug_mesh *mesh,
                                      const snug_options *options, snug_sharded **sharded,
                                      snug_error *err);

/* `sharded` must have come from this model. SNUG_OUTPUT_PLAN is the sharding file
 * (docs/sharding.md); the others are SNUG_OUTPUT_PARTITION_SPECS, _SUMMARY and _JSON. */
SNUG_API snug_status snug_sharded_write(const snug_model *model, const snug_sharded *sharded,
                                        snug_output output, snug_sink_fn sink, void *context,
                                        snug_error *err);

/* Writes the sharding, as .json or .py, to each of `paths`, and with it the graph that each device
 * runs and its plan, where those paths are not NULL. All are saved together, as by snug_model_save.
 */
SNUG_API snug_status snug_sharded_save(const snug_model *model, const snug_sharded *sharded,
                                       const char *const *paths, size_t path_count,
                                       const char *device_graph, const char *device_plan,
                                       snug_error *err);

#ifdef __cplusplus
}
#endif
#endif
