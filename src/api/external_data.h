/* The files beside an ONNX model that hold its weights. A model that is saved takes them along, in
 * one file that has its name and ".data" (docs/onnx.md). */
#ifndef SNUG_API_EXTERNAL_DATA_H
#define SNUG_API_EXTERNAL_DATA_H

#include <sys/stat.h>

#include "api/files.h"
#include "base/names.h"

struct data_file {
    const char *location; /* As the model names it. */
    const char *path;     /* Its real path; NULL if it was not found. */
    struct stat seen;     /* When the model was loaded. */
    bool is_outside; /* Of the model's folder. A model could name any file, so none such is copied.
                      */
    struct bytes kept; /* Its content then; NULL if that was too large to keep. */
    bool is_mapped;
};

struct external_data {
    VEC(struct data_file) files;
    struct names by_location;
};

/* For an ONNX model that was just read. `path` is NULL if it came from memory or a pipe. */
snug_status snug_keep_external_data(struct pool *scratch, snug_model *model, const char *path,
                                    snug_error *err);
void snug_unmap_external_data(const snug_model *model);

/* The file that a location means for a model at `path`. NULL without memory. */
const char *snug_path_beside(struct pool *pool, const char *path, const char *location);

/* Fails if the content was not kept, and the file has changed. */
snug_status snug_require_unchanged(const struct data_file *file, snug_error *err);

/* Gives the content that the file had when the model was loaded. */
snug_status snug_write_data_file(const struct data_file *file, snug_sink_fn sink, void *context,
                                 snug_error *err);

/* relocate.c. The writers of the model at `*path`: of its data, which may have no path, and then of
 * itself. */
snug_status snug_writers_with_data(struct pool *pool, struct planned planned,
                                   const char *const *path, struct writer writers[2],
                                   snug_error *err);

#endif
