#include "formats/codec/flatbuffer/flatbuffer.h"

static const char OUTSIDE[] = "points outside the file";

struct flatbuffer snug_fb_open(struct bytes bytes)
{
    return (struct flatbuffer){.bytes = bytes, .budget = 4 * (uint64_t)bytes.size + 65536};
}

static size_t fail(struct flatbuffer *file, uint64_t at, const char *trouble)
{
    if (!file->trouble) {
        file->trouble = trouble;
        file->trouble_at = at;
    }
    return 0;
}

static bool holds(const struct flatbuffer *file, uint64_t at, uint64_t size)
{
    return at <= file->bytes.size && size <= file->bytes.size - at;
}

static uint64_t load(const struct flatbuffer *file, size_t at, size_t width)
{
    return load_little(file->bytes.at + at, width);
}

/* Every object starts with 4 bytes, which the result is sure to have. */
static size_t follow(struct flatbuffer *file, size_t at)
{
    uint64_t target = at + load(file, at, 4);
    if (target == at)
        return fail(file, at, "is an offset of 0");
    return holds(file, target, 4) ? (size_t)target : fail(file, at, OUTSIDE);
}

static struct table table_at(struct flatbuffer *file, size_t at)
{
    if (!at)
        return (struct table){0};
    uint64_t vtable = at - (uint64_t)(int64_t)(int32_t)load(file, at, 4);
    if (!holds(file, vtable, 4))
        return (struct table){.at = fail(file, at, OUTSIDE)};
    uint64_t size = load(file, (size_t)vtable, 2);
    if (size < 4 || size % 2 || !holds(file, vtable, size))
        return (struct table){.at = fail(file, vtable, "is no table's list of fields")};
    return (struct table){at, (size_t)vtable, (uint32_t)(size - 4) / 2};
}

struct table snug_fb_root(struct flatbuffer *file)
{
    return table_at(file, holds(file, 0, 8) ? follow(file, 0) : fail(file, 0, OUTSIDE));
}

size_t snug_fb_field(struct flatbuffer *file, struct table table, uint32_t field, size_t width)
{
    size_t entry = table.vtable + 4 + 2 * (size_t)field;
    uint64_t offset = field < table.field_count ? load(file, entry, 2) : 0;
    if (!offset)
        return 0;
    return holds(file, table.at + offset, width) ? table.at + (size_t)offset
                                                 : fail(file, entry, OUTSIDE);
}

uint64_t snug_fb_scalar(struct flatbuffer *file, struct table table, uint32_t field, size_t width)
{
    size_t at = snug_fb_field(file, table, field, width);
    return at ? load(file, at, width) : 0;
}

size_t snug_fb_target(struct flatbuffer *file, struct table table, uint32_t field)
{
    size_t at = snug_fb_field(file, table, field, 4);
    return at ? follow(file, at) : 0;
}

struct table snug_fb_table(struct flatbuffer *file, struct table table, uint32_t field)
{
    return table_at(file, snug_fb_target(file, table, field));
}

struct vector snug_fb_span(struct flatbuffer *file, struct table table, uint32_t field,
                           size_t width)
{
    size_t at = snug_fb_target(file, table, field);
    if (!at)
        return (struct vector){0};
    uint64_t count = load(file, at, 4);
    if (!holds(file, (uint64_t)at + 4, count * width))
        return (struct vector){.at = fail(file, at, "starts a list that runs past the end")};
    return (struct vector){at + 4, (uint32_t)count};
}

struct vector snug_fb_vector(struct flatbuffer *file, struct table table, uint32_t field,
                             size_t width)
{
    struct vector vector = snug_fb_span(file, table, field, width);
    uint64_t cost = (uint64_t)vector.count * width;
    if (cost > file->budget)
        return (struct vector){.at = fail(file, vector.at, "starts a list that is used too often")};
    file->budget -= cost;
    return vector;
}

struct table snug_fb_table_at(struct flatbuffer *file, struct vector vector, uint32_t index)
{
    return table_at(file, follow(file, vector.at + 4 * (size_t)index));
}

int32_t snug_fb_int_at(const struct flatbuffer *file, struct vector vector, uint32_t index)
{
    return (int32_t)load(file, vector.at + 4 * (size_t)index, 4);
}

snug_status snug_fb_status(const struct flatbuffer *file, snug_error *err)
{
    if (!file->trouble)
        return SNUG_OK;
    return BAD_INPUT(err, "byte %" PRIu64 " of %zu %s: the file is truncated or corrupt",
                     file->trouble_at, file->bytes.size, file->trouble);
}
