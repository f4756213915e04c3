/* Damage that mostly keeps an input well formed, and so reaches what lies behind the parser. */
#ifndef TESTS_FUZZ_DAMAGE_H
#define TESTS_FUZZ_DAMAGE_H

#include "base/arith.h"

struct input {
    uint8_t *at;
    size_t size, room;
    uint64_t random;
};

/* From 0 to `count` - 1. */
static inline size_t draw(struct input *input, size_t count)
{
    return count ? (size_t)(next_random(&input->random) % count) : 0;
}

/* Small, or at the edge of some type. */
uint64_t odd_number(struct input *input);

/* `added` may lie in the input. Does nothing, and is false, if there is no room. */
bool replace(struct input *input, size_t at, size_t removed, const void *added, size_t count);

void damage_protobuf(struct input *input);

/* One change, to an input without its settings. */
void damage(struct input *input, const char *target);

#endif
