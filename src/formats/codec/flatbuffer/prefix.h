/* Builds new objects in front of an old flatbuffer. Offsets point only forward, so the new can
 * refer to the old, which stays whole: unknown fields survive, and so does the alignment of its
 * data. What is referred to is made first. A lack of memory is remembered until the end. */
#ifndef SNUG_FORMATS_CODEC_FLATBUFFER_PREFIX_H
#define SNUG_FORMATS_CODEC_FLATBUFFER_PREFIX_H

#include "formats/codec/flatbuffer/flatbuffer.h"

enum {
    MAX_NEW_FIELDS = 10
};

/* Places count from the old file's start, so those of new objects are negative. 0 is absent. */
typedef VEC(int64_t) place_vec;

/* Starts with the pool, and the rest zeroed. */
struct prefix {
    struct pool *pool;
    uint8_t *at; /* The bytes end at its end. */
    size_t used, room;
    int64_t vtables[1 << MAX_NEW_FIELDS]; /* By the fields that are present. */
    bool failed;
};

/* Each field takes four bytes; one that is 0 is left out. `offsets` has a bit for each place. */
int64_t snug_prefix_table(struct prefix *prefix, const int64_t *fields, size_t count,
                          uint32_t offsets);
int64_t snug_prefix_places(struct prefix *prefix, const int64_t *places, size_t count);
int64_t snug_prefix_ints(struct prefix *prefix, const int32_t *values, size_t count);
int64_t snug_prefix_string(struct prefix *prefix, const char *text);

/* A vector of zeros. `*data` lasts until the next call, and is NULL after a failure. */
int64_t snug_prefix_vector(struct prefix *prefix, size_t count, size_t width, size_t alignment,
                           uint8_t **data);

/* `header` is the old file's first eight bytes. */
snug_status snug_prefix_finish(struct prefix *prefix, int64_t root, const uint8_t *header,
                               struct bytes *bytes);

#endif
