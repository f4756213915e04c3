/* A hash table from names to numbers. It keeps the names' pointers, not copies. */
#ifndef SNUG_BASE_NAMES_H
#define SNUG_BASE_NAMES_H

#include "base/pool.h"

struct names {
    struct name_slot *slots;
    size_t count, room;
};

/* Refuses a name that is too long or is not UTF-8. A NULL name is accepted. */
snug_status snug_validate_name(const char *name, snug_error *err);

/* A copy in which each byte that is not UTF-8 has become a '?'. */
char *snug_copy_name(struct pool *pool, const char *name, size_t length);

/* SNUG_NONE if the name is unknown. */
uint32_t snug_names_find(const struct names *names, const char *name);

/* Adds the name unless it is there. `earlier` receives the number it had, or SNUG_NONE. */
snug_status snug_names_add(struct pool *pool, struct names *names, const char *name, uint32_t id,
                           uint32_t *earlier);

/* The first of `all` that repeats an earlier one, or SNUG_NONE. Faster than adding one by one. */
snug_status snug_find_repeated_name(struct pool *pool, const char *const *all, size_t count,
                                    uint32_t *repeated);

#endif
