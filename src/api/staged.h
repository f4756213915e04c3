/* A file in the making, which its destination shows only once it is whole. */
#ifndef SNUG_API_STAGED_H
#define SNUG_API_STAGED_H

#include <sys/stat.h>

#include "api/files.h"

/* Start from DRAFT_OF, and end with snug_discard_staged whatever happens. */
struct staged_file {
    const char *path;
    const char *destination; /* The path with its links followed. */
    const char *leaf;        /* The last part of that. */
    const char *folder;      /* The rest, and a dot. */
    const char *temporary;   /* A name of ours to remove, or NULL. */
    struct stat old, parent;
    bool exists;
    bool is_stream; /* A pipe, a device or a file with no name: it cannot be replaced. */
    bool is_copied; /* Into the old file, whose owner or group a new one may not take. */
    int descriptor, error;
};

#define STAGED_OF(name) ((struct staged_file){.path = (name), .descriptor = -1})

/* Finds out where it goes, and changes nothing. */
snug_status snug_locate_staged(struct pool *pool, struct staged_file *staged, snug_error *err);
bool snug_staged_collide(const struct staged_file *a, const struct staged_file *b);

snug_status snug_open_staged(struct pool *pool, struct staged_file *staged, snug_error *err);
/* A sink, whose context is the staged. It sets `error`. */
bool snug_write_staged(void *context, const void *data, size_t size);
snug_status snug_close_staged(struct staged_file *staged, snug_error *err);

snug_status snug_publish_staged(struct staged_file *staged, snug_error *err);
void snug_discard_staged(struct staged_file *staged);

#endif
