/* Splits a graph over a mesh of devices, for the least simulated time that fits each device's
 * memory (docs/sharding.md).
 *
 *     snug_mesh mesh = SNUG_MESH_INIT;
 *     mesh.sizes = (uint32_t[]){2, 4}, mesh.axis_count = 2;
 *     options.capacity = bytes_of_one_device;
 *     snug_shard_graph(graph, &mesh, &options, &sharded, &err);
 *     snug_sharded_get_info(sharded)->plan;                       // what every device runs */
#ifndef SNUGFIT_DEVICES_H
#define SNUGFIT_DEVICES_H

#include "plan.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_sharded snug_sharded;

typedef struct snug_mesh {
    size_t struct_size;
    const uint32_t *sizes; /* How many devices lie along each of one to three axes. */
    size_t axis_count;
    bool as_oneflow; /* A baseline: trade time for memory by OneFlow's adaptive ratio. */
} snug_mesh;

#define SNUG_MESH_INIT                                                                             \
    {                                                                                              \
        sizeof(snug_mesh), NULL, 0, false                                                          \
    }

/* Along a mesh axis a tensor is one of these, or else split evenly on the dimension of that
 * number. If several axes split one dimension, each splits the parts of those before it. */
enum {
    SNUG_BROADCAST = -1,
    SNUG_PARTIAL = -2 /* The devices' tensors add up to it. */
};

typedef enum snug_conversion_kind {
    SNUG_ALL_GATHER = 0, /* Split to broadcast. */
    SNUG_REDUCE_SCATTER, /* Partial to split. */
    SNUG_ALL_REDUCE,     /* Partial to broadcast. */
    SNUG_ALL_TO_ALL,     /* Split to another split. */
    SNUG_LOCAL_SLICE,    /* Broadcast to split: nothing is sent. */
    SNUG_KEEP_ON_FIRST   /* Broadcast to partial: the other devices write zeros. */
} snug_conversion_kind;

typedef struct snug_conversion {
    snug_conversion_kind kind;
    uint32_t op;     /* In the device's graph. */
    uint32_t tensor; /* Whose value it converts. */
    uint32_t mesh_axis;
    uint64_t bytes; /* That each device sends, each time. */
    double seconds; /* Likewise. */
    double runs;    /* How often it runs, counting reruns. */
} snug_conversion;

typedef struct snug_sharded_info {
    /* One device's program, with its checked plan. Tensors keep their numbers and have the shapes
     * of their shards, and the conversions' buffers follow them. Constants, and a training step's
     * weights, are weights in the arena. */
    const snug_graph *graph;
    const snug_plan *plan;
    size_t conversion_count;
    /* Simulated. */
    double seconds, conversion_seconds;
    double with_any_memory, on_one_device; /* To compare with: no memory limit; no sharding. */
    double rerun_seconds;                  /* The part of `seconds` that recomputation adds. */
} snug_sharded_info;

/* The capacity is one device's. A target gives the rates, and only its default memory is used. The
 * options' progress function is told only the seconds. The result does not refer to the graph.
 * With `recompute`, operators and conversions may run again to fit. To shard a training step, pass
 * the graph from snug_graph_for_training.
 *
 * On SNUG_NO_FIT and SNUG_OUT_OF_BUDGET, `*sharded` is the one that needs the least memory, and
 * must be destroyed too. It is NULL on any other failure. */
SNUG_API snug_status snug_shard_graph(const snug_graph *graph, const snug_mesh *mesh,
                                      const snug_options *options, snug_sharded **sharded,
                                      snug_error *err);

/* These return memory that `sharded` owns, or NULL for an index past the count. */
SNUG_API const snug_sharded_info *snug_sharded_get_info(const snug_sharded *sharded);
SNUG_API const snug_conversion *snug_sharded_get_conversion(const snug_sharded *sharded,
                                                            size_t index);
/* Of a tensor in the device's graph: an entry for each mesh axis. */
SNUG_API const int8_t *snug_sharded_get_layout(const snug_sharded *sharded, uint32_t tensor);

SNUG_API void snug_sharded_destroy(snug_sharded *sharded);

#ifdef __cplusplus
}
#endif
#endif
