#include "formats/codec/flatbuffer/prefix.h"

#include "base/arith.h"

enum {
    KEPT_ALIGNMENT = 64
};

static int64_t front(const struct prefix *prefix)
{
    return -(int64_t)prefix->used;
}

static uint8_t *claim(struct prefix *prefix, size_t size, size_t alignment)
{
    size_t used = (size_t)round_up(prefix->used + size, alignment);
    if (used > prefix->room && !prefix->failed) {
        size_t room = 2 * used + 4096;
        uint8_t *larger = snug_alloc(prefix->pool, room, 1);
        prefix->failed = !larger;
        if (larger && prefix->at) {
            memcpy(larger + room - prefix->room, prefix->at, prefix->room);
            snug_release(prefix->pool, prefix->at);
        }
        prefix->at = larger;
        prefix->room = room;
    }
    prefix->used = used;
    return prefix->failed ? NULL : prefix->at + prefix->room - used;
}

static int64_t vtable_for(struct prefix *prefix, uint32_t present)
{
    size_t count = 0, size = 4;
    if (prefix->vtables[present])
        return prefix->vtables[present];
    while (present >> count)
        count++;
    uint8_t *at = claim(prefix, 4 + 2 * count, 4);
    for (size_t i = 0; at && i < count; i++)
        if (present >> i & 1)
            store_little(at + 4 + 2 * i, 2, (size += 4) - 4);
    if (at)
        store_little(at, 4, (4 + 2 * count) | size << 16);
    return prefix->vtables[present] = front(prefix);
}

int64_t snug_prefix_table(struct prefix *prefix, const int64_t *fields, size_t count,
                          uint32_t offsets)
{
    uint32_t present = 0;
    size_t size = 4;
    for (size_t i = 0; i < count; i++) {
        present |= (uint32_t)(fields[i] != 0) << i;
        size += fields[i] ? 4 : 0;
    }
    int64_t vtable = vtable_for(prefix, present);
    uint8_t *at = claim(prefix, size, 4);
    if (!at)
        return front(prefix);
    store_little(at, 4, (uint64_t)(front(prefix) - vtable));
    for (size_t i = 0, next = 4; i < count; next += fields[i++] ? 4 : 0)
        if (fields[i])
            store_little(
                at + next, 4,
                (uint64_t)(fields[i] - (offsets >> i & 1 ? front(prefix) + (int64_t)next : 0)));
    return front(prefix);
}

int64_t snug_prefix_vector(struct prefix *prefix, size_t count, size_t width, size_t alignment,
                           uint8_t **data)
{
    claim(prefix, count * width, MAX(alignment, 4));
    uint8_t *at = claim(prefix, 4, 4);
    if (at)
        store_little(at, 4, count);
    *data = at ? at + 4 : NULL;
    return front(prefix);
}

int64_t snug_prefix_places(struct prefix *prefix, const int64_t *places, size_t count)
{
    uint8_t *data;
    int64_t vector = snug_prefix_vector(prefix, count, 4, 4, &data);
    for (size_t i = 0; data && i < count; i++)
        store_little(data + 4 * i, 4, (uint64_t)(places[i] - vector - 4 - 4 * (int64_t)i));
    return vector;
}

int64_t snug_prefix_ints(struct prefix *prefix, const int32_t *values, size_t count)
{
    uint8_t *data;
    int64_t vector = snug_prefix_vector(prefix, count, 4, 4, &data);
    for (size_t i = 0; data && i < count; i++)
        store_little(data + 4 * i, 4, (uint32_t)values[i]);
    return vector;
}

int64_t snug_prefix_string(struct prefix *prefix, const char *text)
{
    size_t length = strlen(text);
    uint8_t *data;
    int64_t vector = snug_prefix_vector(prefix, length + 1, 1, 4, &data);
    if (data) {
        memcpy(data, text, length + 1);
        store_little(data - 4, 4, length);
    }
    return vector;
}

snug_status snug_prefix_finish(struct prefix *prefix, int64_t root, const uint8_t *header,
                               struct bytes *bytes)
{
    uint8_t *at = claim(prefix, 8, KEPT_ALIGNMENT);
    NEED(at);
    memcpy(at, header, 8);
    store_little(at, 4, (uint64_t)(root - front(prefix)));
    *bytes = (struct bytes){at, prefix->used};
    return SNUG_OK;
}
