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

/* The narrow fields come last. Returns the table's size. */
static size_t lay_out(struct prefix_vtable vtable, size_t *positions)
{
    size_t size = 4;
    for (uint32_t is_narrow = 0; is_narrow <= 1; is_narrow++) {
        for (size_t i = 0; vtable.present >> i; i++) {
            if (vtable.present >> i & 1 && (vtable.narrow >> i & 1) == is_narrow) {
                positions[i] = size;
                size += is_narrow ? 1 : 4;
            }
        }
    }
    return (size_t)round_up(size, 4);
}

static snug_status remember_vtable(struct prefix *prefix, struct prefix_vtable vtable)
{
    PUSH(prefix->pool, prefix->vtables, vtable);
    return SNUG_OK;
}

static int64_t vtable_for(struct prefix *prefix, struct prefix_vtable vtable,
                          const size_t *positions, size_t size)
{
    size_t count = 0;
    FOR_EACH (const struct prefix_vtable, known, prefix->vtables)
        if (known->present == vtable.present && known->narrow == vtable.narrow)
            return known->place;
    while (vtable.present >> count)
        count++;
    uint8_t *at = claim(prefix, 4 + 2 * count, 4);
    for (size_t i = 0; at && i < count; i++)
        store_little(at + 4 + 2 * i, 2, positions[i]);
    if (at)
        store_little(at, 4, (4 + 2 * count) | size << 16);
    vtable.place = front(prefix);
    prefix->failed |= remember_vtable(prefix, vtable) != SNUG_OK;
    return vtable.place;
}

int64_t snug_prefix_packed_table(struct prefix *prefix, const int64_t *fields, size_t count,
                                 uint32_t offsets, uint32_t narrow)
{
    struct prefix_vtable vtable = {0};
    size_t positions[MAX_NEW_FIELDS] = {0};
    for (size_t i = 0; i < count; i++)
        vtable.present |= (uint32_t)(fields[i] != 0) << i;
    vtable.narrow = vtable.present & narrow;
    size_t size = lay_out(vtable, positions);
    vtable.place = vtable_for(prefix, vtable, positions, size);
    uint8_t *at = claim(prefix, size, 4);
    if (!at)
        return front(prefix);
    store_little(at, 4, (uint64_t)(front(prefix) - vtable.place));
    for (size_t i = 0; i < count; i++) {
        int64_t origin = offsets >> i & 1 ? front(prefix) + (int64_t)positions[i] : 0;
        if (fields[i])
            store_little(at + positions[i], narrow >> i & 1 ? 1 : 4,
                         (uint64_t)(fields[i] - origin));
    }
    return front(prefix);
}

int64_t snug_prefix_table(struct prefix *prefix, const int64_t *fields, size_t count,
                          uint32_t offsets)
{
    return snug_prefix_packed_table(prefix, fields, count, offsets, 0);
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
