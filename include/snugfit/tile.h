/* Rewrites a model so that the operators near its peak run in tiles, with the same results
 * and on the same runtime (docs/tiling.md).
 *
 *     snug_model_tile(model, NULL, &options, &tiled, &err);
 *     snug_model_plan(tiled, &options, &plan, &err);
 *     snug_model_save(tiled, plan, &out, 1, &err);
 *
 * These calls are not in snugfit_core. */
#ifndef SNUGFIT_TILE_H
#define SNUGFIT_TILE_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct snug_tiling {
    size_t struct_size;
    double extra_work; /* The most work to add, in percent. */
    double extra_size; /* The most that the file may grow, in percent; 4 KiB is always allowed. */
} snug_tiling;

#define SNUG_TILING_INIT                                                                           \
    {                                                                                              \
        sizeof(snug_tiling), 10.0, 10.0                                                            \
    }

typedef struct snug_tiling_info {
    size_t ops_before, ops_after;
    size_t tiled_ops;       /* Out of `ops_before`; 0 if the model stayed as it was. */
    uint64_t needed_before; /* The untiled tensors' bytes, with the same options. */
    /* The most that the runtime's own data grows by. It counts towards a capacity. */
    uint64_t added_overhead;
    /* For a .tflite, an estimate of the instructions; else multiply-accumulates. */
    uint64_t work_before, work_after;
    uint64_t file_bytes_before, file_bytes_after;
} snug_tiling_info;

/* Makes the whole arena, tensors and the runtime's own data, as small as it can; or with a
 * capacity, makes it fit with the least added work. `tiled` is a new model, and the old one may be
 * destroyed first. It equals the old if nothing is gained. `tiling` and `options` may be NULL. */
SNUG_API snug_status snug_model_tile(const snug_model *model, const snug_tiling *tiling,
                                     const snug_options *options, snug_model **tiled,
                                     snug_error *err);

/* NULL unless the model came from snug_model_tile. The model owns it. */
SNUG_API const snug_tiling_info *snug_model_get_tiling_info(const snug_model *model);

#ifdef __cplusplus
}
#endif
#endif
