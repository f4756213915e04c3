/* Bounds-checked reading of FlatBuffers. The first failure is remembered, and what failed reads as
 * absent, so that callers need to check only now and then. */
#ifndef SNUG_FORMATS_CODEC_FLATBUFFER_FLATBUFFER_H
#define SNUG_FORMATS_CODEC_FLATBUFFER_FLATBUFFER_H

#include "formats/codec/text/text.h"

struct flatbuffer {
    struct bytes bytes;
    /* How many more bytes of vectors may be visited. Tables can share vectors, so a small file
     * could otherwise take any amount of work. */
    uint64_t budget;
    const char *trouble;
    uint64_t trouble_at;
};

/* Positions count from the start of the file; 0 is absent. */
struct table {
    size_t at, vtable;
    uint32_t field_count;
};

struct vector {
    size_t at; /* The position of the first element. */
    uint32_t count;
};

struct flatbuffer snug_fb_open(struct bytes bytes);
struct table snug_fb_root(struct flatbuffer *file);

/* Where a field of `width` bytes lies. */
size_t snug_fb_field(struct flatbuffer *file, struct table table, uint32_t field, size_t width);
/* An absent scalar is 0. */
uint64_t snug_fb_scalar(struct flatbuffer *file, struct table table, uint32_t field, size_t width);
/* Where an offset field points. */
size_t snug_fb_target(struct flatbuffer *file, struct table table, uint32_t field);
struct table snug_fb_table(struct flatbuffer *file, struct table table, uint32_t field);

/* Like snug_fb_vector, for a vector whose elements will not be visited: it spends no budget. */
struct vector snug_fb_span(struct flatbuffer *file, struct table table, uint32_t field,
                           size_t width);
struct vector snug_fb_vector(struct flatbuffer *file, struct table table, uint32_t field,
                             size_t width);

/* `index` must be below the vector's count. */
struct table snug_fb_table_at(struct flatbuffer *file, struct vector vector, uint32_t index);
int32_t snug_fb_int_at(const struct flatbuffer *file, struct vector vector, uint32_t index);

/* Reports the first failure, if any, as SNUG_BAD_INPUT. */
snug_status snug_fb_status(const struct flatbuffer *file, snug_error *err);

/* Finds an integer in a FlexBuffers map. False if it is not there, or the map is broken. */
bool snug_flex_number(const uint8_t *data, size_t size, const char *key, uint64_t *number);

static inline uint64_t load_little(const uint8_t *at, size_t width)
{
    uint64_t value = 0;
    while (width-- > 0)
        value = value << 8 | at[width];
    return value;
}

static inline void store_little(uint8_t *at, size_t width, uint64_t value)
{
    for (size_t i = 0; i < width; i++)
        at[i] = (uint8_t)(value >> 8 * i);
}

#endif
