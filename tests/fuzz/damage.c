#include "damage.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_ADDED = 2048
};

struct span {
    size_t at, size;
};

uint64_t odd_number(struct input *input)
{
    static const unsigned BITS[] = {4, 6, 8, 15, 16, 20, 30, 31, 32, 40, 46, 53, 60, 61, 62, 63};
    if (draw(input, 2))
        return draw(input, 10) - 1;
    uint64_t power = (uint64_t)1 << BITS[draw(input, COUNT_OF(BITS))];
    return power - draw(input, 2);
}

bool replace(struct input *input, size_t at, size_t removed, const void *added, size_t count)
{
    uint8_t kept[MOST_ADDED];
    if (count > MOST_ADDED || input->size - removed + count > input->room)
        return false;
    memcpy(kept, added, count);
    memmove(input->at + at + count, input->at + at + removed, input->size - at - removed);
    memcpy(input->at + at, kept, count);
    input->size += count - removed;
    return true;
}

static int is_in_word(int c)
{
    return isalnum(c) || c == '_' || c == '-' || c == '.';
}

static int is_in_line(int c)
{
    return c != '\n';
}

static int is_in_item(int c)
{
    return !strchr(",[]{}()\n", c);
}

/* The run of such characters at or after a random place. */
static struct span some_run(struct input *input, int (*belongs)(int))
{
    size_t begin = draw(input, input->size);
    while (begin < input->size && !belongs(input->at[begin]))
        begin++;
    size_t end = begin;
    while (begin > 0 && belongs(input->at[begin - 1]))
        begin--;
    while (end < input->size && belongs(input->at[end]))
        end++;
    return (struct span){begin, end - begin};
}

static uint8_t byte_before(const struct input *input, struct span span, size_t distance)
{
    return span.at >= distance ? input->at[span.at - distance] : 0;
}

/* A word that follows the same characters is likely to be of the same sort. */
static void exchange_word(struct input *input)
{
    struct span old = some_run(input, is_in_word), other = old;
    size_t context = draw(input, 7);
    for (int tries = 0, alike = false; tries < 40 && !alike; tries++) {
        other = some_run(input, is_in_word);
        alike = other.at != old.at;
        for (size_t i = 1; i <= context; i++)
            alike &= byte_before(input, old, i) == byte_before(input, other, i);
    }
    replace(input, old.at, old.size, input->at + other.at, other.size);
}

/* Drops a run with the separator after it, or copies it in front of another. */
static void move_run(struct input *input, int (*belongs)(int))
{
    struct span run = some_run(input, belongs);
    run.size += run.at + run.size < input->size;
    if (draw(input, 2))
        replace(input, run.at, run.size, "", 0);
    else
        replace(input, draw(input, 3) ? some_run(input, belongs).at : run.at, 0, input->at + run.at,
                run.size);
}

static void damage_text(struct input *input)
{
    char number[24];
    size_t way = draw(input, 8);
    if (way < 3) {
        struct span digits = some_run(input, isdigit);
        int length = snprintf(number, sizeof number, "%" PRId64, (int64_t)odd_number(input));
        replace(input, digits.at, digits.size, number, (size_t)length);
    } else if (way < 6) {
        exchange_word(input);
    } else {
        move_run(input, way == 6 ? is_in_line : is_in_item);
    }
}

/* Prefers words that hold small numbers: indices, shapes and settings rather than weights. */
static void damage_flatbuffer(struct input *input)
{
    uint32_t word = UINT32_MAX;
    size_t at = 0;
    if (input->size < sizeof word)
        return;
    for (int tries = 0; tries < 20 && word > 300; tries++) {
        at = draw(input, input->size / sizeof word) * sizeof word;
        memcpy(&word, input->at + at, sizeof word);
    }
    word = (uint32_t)(draw(input, 3) ? odd_number(input) : word + draw(input, 5) - 2);
    memcpy(input->at + at, &word, sizeof word);
}

void damage(struct input *input, const char *target)
{
    if (strcmp(target, "onnx") == 0)
        damage_protobuf(input);
    else if (memchr(input->at, 0, input->size))
        damage_flatbuffer(input);
    else
        damage_text(input);
}
