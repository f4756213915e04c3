/* Edits a flatbuffer by building new objects in front of it.
 *
 *     [ header | new root | new objects ][ the old file, unchanged ]
 *                   `----------`--------------^ offsets point only forward
 *
 * New objects can refer to old ones, so unknown fields survive, and so does the alignment of the
 * old data. The prefix grows backwards: make an object before those that refer to it. A failed
 * allocation is remembered, and reported by snug_prefix_finish. */
#ifndef SNUG_FORMATS_CODEC_FLATBUFFER_PREFIX_H
#define SNUG_FORMATS_CODEC_FLATBUFFER_PREFIX_H

#include "formats/codec/flatbuffer/flatbuffer.h"

enum {
    MAX_NEW_FIELDS = 14
};

/* Add this to a scalar to have it written even if it is 0, as a field with another default needs.
 */
#define EVEN_IF_ZERO (INT64_C(1) << 32)

/* A place is a position relative to the old file's start, so it is negative for a new object. 0
 * means absent. */
typedef VEC(int64_t) place_vec;

struct prefix_vtable {
    uint32_t present, narrow; /* Sets of fields, as bits. */
    int64_t place;
};

/* Initialise `pool`, and zero the rest. */
struct prefix {
    struct pool *pool;
    uint8_t *at; /* `room` bytes, of which the last `used` are filled. */
    size_t used, room;
    VEC(struct prefix_vtable) vtables;
    bool failed;
};

/* Each field takes four bytes, and is left out if it is 0. `offsets` has a bit for each field that
 * holds a place and not a scalar. */
int64_t snug_prefix_table(struct prefix *prefix, const int64_t *fields, size_t count,
                          uint32_t offsets);
/* Likewise, but the fields in `narrow` take one byte each. */
int64_t snug_prefix_packed_table(struct prefix *prefix, const int64_t *fields, size_t count,
                                 uint32_t offsets, uint32_t narrow);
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
