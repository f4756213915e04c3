/* FlexBuffers, the schemaless format of custom operators' options. Its offsets point backwards. */
#include <string.h>

#include "formats/codec/flatbuffer/flatbuffer.h"

enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_MAP = 9
};

struct flex {
    const uint8_t *data;
    size_t size;
    bool broken;
};

static uint64_t load(struct flex *flex, uint64_t at, uint64_t width)
{
    flex->broken |= !width || width > 8 || at > flex->size || width > flex->size - at;
    return flex->broken ? 0 : load_little(flex->data + at, (size_t)width);
}

static uint64_t follow(struct flex *flex, uint64_t at, uint64_t width)
{
    return at - load(flex, at, width);
}

bool snug_flex_number(const uint8_t *data, size_t size, const char *key, uint64_t *number)
{
    struct flex flex = {data, size, false};
    uint64_t root_width = load(&flex, size - 1, 1), root_type = load(&flex, size - 2, 1);
    uint64_t values = follow(&flex, size - 2 - root_width, root_width),
             width = 1U << (root_type & 3);
    uint64_t keys = follow(&flex, values - 3 * width, width);
    uint64_t key_width = load(&flex, values - 2 * width, width);
    uint64_t count = load(&flex, values - width, width);
    for (uint64_t i = 0; root_type >> 2 == FLEX_MAP && i < count && !flex.broken; i++) {
        uint64_t name = follow(&flex, keys + i * key_width, key_width);
        if (name >= size || size - name <= strlen(key) ||
            memcmp(data + name, key, strlen(key) + 1) != 0)
            continue;
        uint64_t type = load(&flex, values + count * width + i, 1) >> 2;
        *number = load(&flex, values + i * width, width);
        return !flex.broken && (type == FLEX_INT || type == FLEX_UINT);
    }
    return false;
}
