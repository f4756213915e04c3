#include "values.h"

#include <snugfit/snugfit.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";
static const uint64_t MAX_BYTES = (uint64_t)1 << 62;

const char *set_flag(void *flag, const char *text)
{
    (void)text;
    *(bool *)flag = true;
    return NULL;
}

const char *keep_text(void *pointer, const char *text)
{
    *(const char **)pointer = text;
    return NULL;
}

static uint64_t unit_of(const char *suffix)
{
    static const char LETTERS[] = "kmgt";
    if (!*suffix || strcasecmp(suffix, "b") == 0)
        return 1;
    const char *letter = strchr(LETTERS, *suffix | 0x20);
    bool decimal = strcasecmp(suffix + 1, "b") == 0;
    if (!letter || !(decimal || !suffix[1] || strcasecmp(suffix + 1, "i") == 0 ||
                     strcasecmp(suffix + 1, "ib") == 0))
        return 0;
    uint64_t unit = 1;
    for (const char *step = LETTERS; step <= letter; step++)
        unit *= decimal ? 1000 : 1024;
    return unit;
}

/* Uses no floating point, so the result is exact. A fraction of a byte is dropped. */
const char *read_bytes(void *bytes, const char *text)
{
    static const char WANTED[] = "a number of bytes, such as 65536, 256KiB, 1.5MiB or 2GB";
    bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
    char *point;
    if (!strspn(text, DIGITS))
        return WANTED;
    uint64_t integer = strtoull(text, &point, hexadecimal ? 16 : 10), fraction = 0;
    size_t places = *point == '.' && !hexadecimal ? strspn(point + 1, DIGITS) : 0;
    const char *suffix = point + (places ? places + 1 : 0);
    uint64_t unit = unit_of(suffix + (*suffix == ' '));
    if (!unit || (places && unit == 1))
        return WANTED;
    if (integer >= MAX_BYTES / unit)
        return "below 2^62 bytes";
    for (; places; places--)
        fraction = (fraction + (uint64_t)(point[places] - '0') * unit) / 10;
    *(uint64_t *)bytes = integer * unit + fraction;
    return NULL;
}

const char *read_positive_bytes(void *bytes, const char *text)
{
    const char *wanted = read_bytes(bytes, text);
    return wanted || *(uint64_t *)bytes ? wanted : "at least 1";
}

static bool read_count(const char *text, uint32_t least, uint32_t most, uint32_t *count)
{
    unsigned long long number = strtoull(text, NULL, 10);
    *count = (uint32_t)number;
    return *text && !text[strspn(text, DIGITS)] && number >= least && number <= most;
}

const char *read_positive_count(void *batch, const char *text)
{
    uint32_t count;
    bool is_count = read_count(text, 1, 1U << 30, &count);
    *(uint64_t *)batch = count;
    return is_count ? NULL : "1 to 2^30";
}

const char *read_effort(void *effort, const char *text)
{
    return read_count(text, 0, 9, effort) ? NULL : "0 to 9";
}

const char *read_threads(void *threads, const char *text)
{
    return read_count(text, 1, 1024, threads) ? NULL : "1 to 1024";
}

const char *read_seconds(void *seconds, const char *text)
{
    char *end;
    double number = *(double *)seconds = strtod(text, &end);
    return number > 0 && number < 1e9 && !end[*end == 's'] ? NULL : "a number of seconds above 0";
}

const char *read_percent(void *percent, const char *text)
{
    char *end;
    double number = *(double *)percent = strtod(text, &end);
    return strspn(text, DIGITS) && number <= 1e6 && !end[*end == '%'] ? NULL
                                                                      : "0 to 1000000 percent";
}

const char *read_ratio(void *ratio, const char *text)
{
    return strchr(text, '%') || read_percent(ratio, text) ? "0 to 1000000" : NULL;
}

const char *read_share(void *share, const char *text)
{
    snug_share *level = share;
    *level = strcmp(text, "none") == 0      ? SNUG_SHARE_NONE
             : strcmp(text, "inplace") == 0 ? SNUG_SHARE_INPLACE
             : strcmp(text, "overlap") == 0 ? SNUG_SHARE_OVERLAP
                                            : SNUG_SHARE_DEFAULT;
    return *level != SNUG_SHARE_DEFAULT ? NULL : "none, inplace or overlap";
}

const char *read_optimizer(void *optimizer, const char *text)
{
    snug_optimizer *kind = optimizer;
    *kind = strcasecmp(text, "sgd") == 0        ? SNUG_OPTIMIZER_SGD
            : strcasecmp(text, "momentum") == 0 ? SNUG_OPTIMIZER_MOMENTUM
            : strcasecmp(text, "adam") == 0     ? SNUG_OPTIMIZER_ADAM
                                                : SNUG_OPTIMIZER_DEFAULT;
    return *kind != SNUG_OPTIMIZER_DEFAULT ? NULL : "sgd, momentum or adam";
}

const char *read_loss(void *loss, const char *text)
{
    snug_loss *kind = loss;
    *kind = strcasecmp(text, "mse") == 0             ? SNUG_LOSS_MSE
            : strcasecmp(text, "cross-softmax") == 0 ? SNUG_LOSS_CROSS_SOFTMAX
            : strcasecmp(text, "cross-sigmoid") == 0 ? SNUG_LOSS_CROSS_SIGMOID
                                                     : SNUG_LOSS_DEFAULT;
    return *kind != SNUG_LOSS_DEFAULT ? NULL : "mse, cross-softmax or cross-sigmoid";
}

const char *read_rate(void *rate, const char *text)
{
    char *end;
    double number = *(double *)rate = strtod(text, &end);
    return number > 0 && number <= 1e6 && !*end ? NULL : "a number above 0, such as 0.01 or 1e-3";
}

static bool read_limit(const char **text, double *limit)
{
    char *end;
    if (**text != ':' || !strspn(*text + 1, DIGITS))
        return false;
    *limit = strtod(*text + 1, &end);
    *text = end;
    return *limit < 1e9;
}

const char *read_picker(void *tiering, const char *text)
{
    snug_tiering *into = tiering;
    bool counts = strncmp(text, "count", strlen("count")) == 0;
    bool is_known = counts || strncmp(text, "cost", strlen("cost")) == 0;
    text += is_known ? strlen(counts ? "count" : "cost") : 0;
    into->picker = counts ? SNUG_PICKER_COUNT : SNUG_PICKER_COST;
    if (is_known && *text)
        is_known = read_limit(&text, &into->min_overlap) && read_limit(&text, &into->max_overlap) &&
                   !*text && into->min_overlap <= into->max_overlap;
    return is_known ? NULL : "cost or count, perhaps with the least and most overlap: cost:0.8:10";
}
