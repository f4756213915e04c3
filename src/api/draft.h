/* A file in the making, which its destination shows only once it is whole. */
#ifndef SNUG_API_DRAFT_H
#define SNUG_API_DRAFT_H

#include <sys/stat.h>

#include "api/files.h"

/* Start from DRAFT_OF, and end with snug_discard_draft whatever happens. */
struct draft {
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

#define DRAFT_OF(name) ((struct draft){.path = (name), .descriptor = -1})

/* Finds out where it goes, and changes nothing. */
snug_status snug_locate_draft(struct pool *pool, struct draft *draft, snug_error *err);
bool snug_drafts_collide(const struct draft *a, const struct draft *b);

snug_status snug_open_draft(struct pool *pool, struct draft *draft, snug_error *err);
/* A sink, whose context is the draft. It sets `error`. */
bool snug_write_draft(void *context, const void *data, size_t size);
snug_status snug_close_draft(struct draft *draft, snug_error *err);

snug_status snug_publish_draft(struct draft *draft, snug_error *err);
void snug_discard_draft(struct draft *draft);

#endif
