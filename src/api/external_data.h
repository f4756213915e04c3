/* The files beside an ONNX model that hold its weights. Saving the model also writes them, as one
 * file named after the model with ".data" added (docs/onnx.md). */
#ifndef SNUG_API_EXTERNAL_DATA_H
#define SNUG_API_EXTERNAL_DATA_H

#include <sys/stat.h>

#include "api/files.h"
#include "base/names.h"

struct data_file {
    const char *location; /* As the model names it. */
    const char *path;     /* Its real path; NULL if it was not found. */
    struct stat seen;     /* Its status when the model was loaded. */
    /* It lies outside the model's folder. Such a file is never copied, since a model could name any
     * file on the machine. */
    bool is_outside;
    struct bytes kept; /* Its content at that time; NULL if it was too large to keep. */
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

/* Resolves a location relative to the model at `path`. NULL if memory runs out. */
const char *snug_path_beside(struct pool *pool, const char *path, const char *location);

/* Fails if the content was not kept, and the file has changed. */
snug_status snug_require_unchanged(const struct data_file *file, snug_error *err);

/* Gives the content that the file had when the model was loaded. */
snug_status snug_write_data_file(const struct data_file *file, snug_sink_fn sink, void *context,
                                 snug_error *err);

/* relocate.c. Makes the two writers that save a model at `*path`: first for its data file, which
 * may have no path to write, and then for the model itself. */
snug_status snug_writers_with_data(struct pool *pool, struct planned planned,
                                   const char *const *path, struct writer writers[2],
                                   snug_error *err);

#endif
