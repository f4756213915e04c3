/* An output file that is being written. It appears at its destination only once it is complete. */
#ifndef SNUG_API_STAGED_H
#define SNUG_API_STAGED_H

#include <sys/stat.h>

#include "api/files.h"

/* Initialise it with STAGED_OF, and always end with snug_discard_staged. */
struct staged_file {
    const char *path;
    const char *destination; /* The path with its links followed. */
    const char *leaf;        /* The destination's file name. */
    const char *folder;      /* The destination's folder, followed by a dot. */
    const char *temporary;   /* The temporary file that we must remove, or NULL. */
    struct stat old, parent;
    bool exists;
    bool is_stream; /* A pipe, a device or a file with no name: it cannot be replaced. */
    /* It is copied into the old file, as a new file could not be given the same owner or group. */
    bool is_copied;
    int descriptor, error;
};

#define STAGED_OF(name) ((struct staged_file){.path = (name), .descriptor = -1})

/* Resolves the destination, and changes nothing on disk. */
snug_status snug_locate_staged(struct pool *pool, struct staged_file *staged, snug_error *err);
bool snug_staged_collide(const struct staged_file *a, const struct staged_file *b);

snug_status snug_open_staged(struct pool *pool, struct staged_file *staged, snug_error *err);
/* A snug_sink_fn whose context is the staged file. A failure sets `error`. */
bool snug_write_staged(void *context, const void *data, size_t size);
snug_status snug_close_staged(struct staged_file *staged, snug_error *err);

snug_status snug_publish_staged(struct staged_file *staged, snug_error *err);
void snug_discard_staged(struct staged_file *staged);

#endif
