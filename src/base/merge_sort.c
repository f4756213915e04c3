/* A merge sort that needs only the stack: runs too long for its buffer are split by rotation. */
#include <stdalign.h>
#include <string.h>

#include "base/arith.h"
#include "base/sort.h"

enum {
    BUFFER_BYTES = 8192
};

/* Below, lengths are in bytes. */
struct sorter {
    size_t size;
    int (*compare)(const void *, const void *);
    alignas(max_align_t) char buffer[BUFFER_BYTES];
};

static void exchange(struct sorter *sorter, char *a, char *b, size_t length)
{
    for (size_t part; length; a += part, b += part, length -= part) {
        part = MIN(length, BUFFER_BYTES);
        memcpy(sorter->buffer, a, part);
        memcpy(a, b, part);
        memcpy(b, sorter->buffer, part);
    }
}

static void rotate(struct sorter *sorter, char *at, size_t left, size_t right)
{
    while (left && right) {
        size_t shorter = MIN(left, right);
        exchange(sorter, at, at + left, shorter);
        at += shorter;
        *(left > right ? &left : &right) -= shorter;
    }
}

/* A binary search: the length of the sorted elements that go before `key`. */
static size_t length_before(const struct sorter *sorter, const char *at, size_t length,
                            const char *key, bool equals_too)
{
    size_t low = 0, high = length / sorter->size;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sorter->compare(at + middle * sorter->size, key) < (int)equals_too)
            low = middle + 1;
        else
            high = middle;
    }
    return low * sorter->size;
}

static void merge_through_buffer(struct sorter *sorter, char *to, size_t left, size_t right)
{
    const char *a = memcpy(sorter->buffer, to, left), *a_end = a + left;
    const char *b = to + left, *b_end = b + right;
    for (; a < a_end && b < b_end; to += sorter->size) {
        const char **next = sorter->compare(a, b) <= 0 ? &a : &b;
        memcpy(to, *next, sorter->size);
        *next += sorter->size;
    }
    memcpy(to, a, (size_t)(a_end - a));
}

static size_t half_of(const struct sorter *sorter, size_t length)
{
    return length / sorter->size / 2 * sorter->size;
}

static void merge(struct sorter *sorter, char *at, size_t left, size_t right)
{
    char *middle = at + left;
    if (!left || !right || sorter->compare(middle - sorter->size, middle) <= 0)
        return;
    if (left <= BUFFER_BYTES) {
        merge_through_buffer(sorter, at, left, right);
        return;
    }
    size_t low_left = half_of(sorter, left), low_right = half_of(sorter, right);
    if (left > right)
        low_right = length_before(sorter, middle, right, at + low_left, false);
    else
        low_left = length_before(sorter, at, left, middle + low_right, true);
    rotate(sorter, at + low_left, left - low_left, low_right);
    merge(sorter, at, low_left, low_right);
    merge(sorter, at + low_left + low_right, left - low_left, right - low_right);
}

static void sort(struct sorter *sorter, char *at, size_t length)
{
    if (length <= sorter->size)
        return;
    size_t left = half_of(sorter, length);
    sort(sorter, at, left);
    sort(sorter, at + left, length - left);
    merge(sorter, at, left, length - left);
}

void snug_sort(void *elements, size_t count, size_t size,
               int (*compare)(const void *, const void *))
{
    struct sorter sorter;
    sorter.size = size;
    sorter.compare = compare;
    sort(&sorter, elements, count * size);
}
