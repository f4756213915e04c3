#include "base/names.h"

#include <string.h>

#include "base/arith.h"
#include "base/utf8.h"

struct name_slot {
    const char *name;
    uint32_t hash, id;
};

/* How many bytes come before the end, or before the first that is not UTF-8. */
static size_t valid_length(const char *text)
{
    const char *at = text;
    while (*at) {
        struct character character = {.length = 1, .is_valid = true};
        if ((uint8_t)*at >= 0x80)
            character = snug_character_at(at);
        if (!character.is_valid)
            break;
        at += character.length;
    }
    return (size_t)(at - text);
}

snug_status snug_validate_name(const char *name, snug_error *err)
{
    if (!name)
        return SNUG_OK;
    size_t valid = valid_length(name);
    if (valid > MAX_NAME_BYTES)
        return BAD_INPUT(err, "the name '%.40s...' is too long: the most is %zu bytes", name,
                         MAX_NAME_BYTES);
    return name[valid] ? BAD_INPUT(err, "the name '%.200s' is not UTF-8: its byte %zu is 0x%02x",
                                   name, valid, (unsigned)(uint8_t)name[valid])
                       : SNUG_OK;
}

char *snug_copy_name(struct pool *pool, const char *name, size_t length)
{
    char *copy = snug_copy_text(pool, name, length);
    for (char *at = copy; at && *(at += valid_length(at));)
        *at = '?';
    return copy;
}

static uint32_t hash_of(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 0x100000001b3U;
    return (uint32_t)next_random(&hash);
}

static struct name_slot *slot_for(const struct names *names, const char *name, uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct name_slot *slot = &names->slots[at & (names->room - 1)];
        if (!slot->name || (slot->hash == hash && strcmp(slot->name, name) == 0))
            return slot;
    }
}

uint32_t snug_names_find(const struct names *names, const char *name)
{
    if (!names->room)
        return SNUG_NONE;
    const struct name_slot *slot = slot_for(names, name, hash_of(name));
    return slot->name ? slot->id : SNUG_NONE;
}

static snug_status enlarge(struct pool *pool, struct names *names)
{
    struct names larger = {NULL, names->count, MAX(64, 2 * names->room)};
    NEW(pool, larger.slots, larger.room);
    for (size_t i = 0; i < names->room; i++)
        if (names->slots[i].name)
            *slot_for(&larger, names->slots[i].name, names->slots[i].hash) = names->slots[i];
    snug_release(pool, names->slots);
    *names = larger;
    return SNUG_OK;
}

snug_status snug_names_add(struct pool *pool, struct names *names, const char *name, uint32_t id,
                           uint32_t *earlier)
{
    if (2 * names->count >= names->room)
        TRY(enlarge(pool, names));
    uint32_t hash = hash_of(name);
    struct name_slot *slot = slot_for(names, name, hash);
    *earlier = slot->name ? slot->id : SNUG_NONE;
    if (!slot->name) {
        *slot = (struct name_slot){name, hash, id};
        names->count++;
    }
    return SNUG_OK;
}

snug_status snug_find_repeated_name(struct pool *pool, const char *const *all, size_t count,
                                    uint32_t *repeated)
{
    enum {
        LOOKAHEAD = 16
    };
    uint32_t *hashes, *slots; /* A slot holds an index plus one, or 0 if it is empty. */
    size_t room = 64;
    while (room < 2 * count)
        room *= 2;
    NEW(pool, hashes, count + LOOKAHEAD);
    NEW(pool, slots, room);
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_of(all[i]);
    *repeated = SNUG_NONE;
    for (uint32_t i = 0; i < count && *repeated == SNUG_NONE; i++) {
        size_t at = hashes[i] & (room - 1);
        __builtin_prefetch(&slots[hashes[i + LOOKAHEAD] & (room - 1)]);
        for (; slots[at]; at = (at + 1) & (room - 1))
            if (hashes[slots[at] - 1] == hashes[i] && strcmp(all[slots[at] - 1], all[i]) == 0)
                *repeated = i;
        slots[at] = i + 1;
    }
    snug_release(pool, hashes);
    snug_release(pool, slots);
    return SNUG_OK;
}
