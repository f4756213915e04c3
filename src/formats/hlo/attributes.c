/* Reads the values of attributes. */
#include <stdlib.h>
#include <strings.h>

#include "base/arith.h"
#include "formats/hlo/module.h"

int64_t snug_hlo_next_size(struct slice *list, int64_t fallback)
{
    while (list->begin && list->begin < list->end && !is_digit(*list->begin) && *list->begin != '-')
        list->begin++;
    if (!list->begin || list->begin >= list->end)
        return fallback;
    char *end;
    long long number = strtoll(list->begin, &end, 10);
    list->begin = MAX(end, list->begin + 1);
    return number;
}

int64_t snug_hlo_next_number(struct slice *list, int64_t fallback)
{
    int64_t number = snug_hlo_next_size(list, fallback);
    return MAX(MIN(number, INT32_MAX), -INT32_MAX);
}

int64_t snug_hlo_number_in(struct slice attributes, const char *key, int64_t fallback)
{
    struct slice value = snug_hlo_attribute(attributes, key);
    return snug_hlo_next_number(&value, fallback);
}

uint64_t snug_hlo_axes_in(struct slice attributes, const char *key)
{
    struct slice list = snug_hlo_attribute(attributes, key);
    uint64_t mask = 0;
    for (int64_t axis; (axis = snug_hlo_next_number(&list, -1)) >= 0;)
        mask |= axis < MAX_RANK ? (uint64_t)1 << axis : 0;
    return mask;
}

struct hlo_window snug_hlo_window(const struct instruction *instruction)
{
    struct slice fields = snug_hlo_attribute(instruction->attributes, "window");
    return (struct hlo_window){
        snug_hlo_attribute(fields, "size"), snug_hlo_attribute(fields, "stride"),
        snug_hlo_attribute(fields, "pad"), snug_hlo_attribute(fields, "lhs_dilate"),
        snug_hlo_attribute(fields, "rhs_dilate")};
}

int64_t snug_hlo_axis_of(struct slice labels, int part, char label)
{
    const char *start = labels.begin;
    for (const char *at = start; at && at < labels.end; at++) {
        if (*at == '_' || *at == '>')
            part--, start = at + 1;
        else if (!part && *at == label)
            return at - start;
    }
    return -1;
}

bool snug_hlo_config_mentions(const struct instruction *instruction, const char *word)
{
    struct slice config = snug_hlo_attribute(instruction->attributes, "backend_config");
    for (const char *at = config.begin; at && (size_t)(config.end - at) >= strlen(word); at++)
        if (strncasecmp(at, word, strlen(word)) == 0)
            return true;
    return false;
}
