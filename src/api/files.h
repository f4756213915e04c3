/* Files on disk. Errors name the path and the system's reason. */
#ifndef SNUG_API_FILES_H
#define SNUG_API_FILES_H

#include <string.h>

#include "formats/model.h"

/* "-" is standard input. The bytes, unpacked if they were gzipped, are one allocation of `pool`. */
snug_status snug_read_file(struct pool *pool, const char *path, struct bytes *bytes,
                           snug_error *err);

/* Sends a file's bytes, still compressed if they are, to a sink. False if reading or the sink
 * fails; errno tells why. */
bool snug_copy_file(const char *path, snug_sink_fn sink, void *context);

enum {
    MIN_MAPPED_BYTES = 16 << 20 /* A smaller file is simply read. */
};

/* Maps a file. The result is NULL if the file is small or cannot be mapped, and no zero byte
 * follows it. The bytes change if the file does, and reading them after it is truncated ends the
 * process. */
struct bytes snug_map_file(const char *path);
/* Maps a temporary copy instead, which has no name and so cannot change. */
struct bytes snug_map_copy(const char *path);
/* Drops the mapping's resident pages, and prefetches those of `next`. */
void snug_release_pages(struct bytes mapped, struct bytes next);
void snug_unmap_file(struct bytes bytes);

/* Whether the bytes start with the signature of a binary model format. */
bool snug_is_binary_model(struct bytes bytes);

/* The name that messages use for the path. */
const char *snug_name_of_path(const char *path);

/* A file, or bytes in memory. */
struct origin {
    const char *name;
    bool is_path;
    const void *data;
    size_t size;
};

/* The bytes are one allocation of `pool`. */
snug_status snug_get_bytes(struct pool *pool, struct origin origin, struct bytes *bytes,
                           snug_error *err);

static inline const char *name_of_origin(struct origin origin)
{
    return origin.is_path ? snug_name_of_path(origin.name) : origin.name;
}

static inline bool is_named_file(struct origin origin)
{
    return origin.is_path && strcmp(origin.name, "-") != 0;
}

/* Ignores the case of `path`. `extension` must be in lower case. */
bool snug_has_extension(const char *path, const char *extension);

/* The length of the path up to and including its last slash. */
int snug_folder_length(const char *path);

static inline const char *file_name_of(const char *path)
{
    return path + snug_folder_length(path);
}

/* An absolute path with no links in it; NULL if there is no such file. */
snug_status snug_real_path(struct pool *pool, const char *path, const char **real);

/* False if either is NULL, or is no regular file. */
bool snug_is_same_file(const char *a, const char *b);

/* Some output files, and the functions that produce their content. */
struct writer {
    const void *subject;
    snug_status (*output_for)(const void *subject, const char *path, snug_output *output,
                              snug_error *err);
    snug_status (*write)(const void *subject, snug_output output, snug_sink_fn sink, void *context,
                         snug_error *err);
    const char *const *paths;
    size_t path_count;
};

/* Refuses to overwrite the file that the model came from. The exception is the planned model
 * itself, which loses nothing unless it is tiled. */
snug_status snug_protect_source(const snug_model *model, const char *path, snug_output output,
                                snug_error *err);

struct planned {
    const snug_model *model;
    const snug_plan *plan; /* NULL for a graph file. */
};

struct writer snug_writer_of(const struct planned *planned, const char *const *paths,
                             size_t path_count);

/* Either all files are written completely, or none appears. `allocator` is the subject's, or NULL
 * if there is no subject. `err` may be NULL. */
snug_status snug_save_files(const snug_allocator *allocator, const struct writer *writers,
                            size_t writer_count, snug_error *err);

/* For a sink that returned false. */
static inline snug_status sink_failed(snug_error *err)
{
    return FAIL(err, SNUG_IO_ERROR, "the output could not be written");
}

snug_status snug_system_error(const char *path, const char *action, int number, snug_error *err);

#endif
