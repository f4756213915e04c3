#include "report/prose.h"

#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/utf8.h"

struct phrase snug_grouped_digits(const char *digits)
{
    struct phrase phrase;
    size_t length = 0, count = strlen(digits);
    for (size_t i = 0; i < count; i++) {
        if (i && (count - i) % 3 == 0)
            phrase.text[length++] = ',';
        phrase.text[length++] = digits[i];
    }
    phrase.text[length] = '\0';
    return phrase;
}

struct phrase snug_grouped(uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    return snug_grouped_digits(digits);
}

struct phrase snug_amount(uint64_t bytes)
{
    struct phrase phrase = snug_grouped(bytes);
    char *end = phrase.text + strlen(phrase.text), tenth[3] = "";
    int power = 0;
    while (power < 6 && bytes >> 10 * (power + 1))
        power++;
    if (!power) {
        snprintf(end, COLUMNS, bytes == 1 ? " byte" : " bytes");
        return phrase;
    }
    uint64_t unit = (uint64_t)1 << 10 * power;
    uint64_t tenths = bytes / unit * 10 + (bytes % unit * 10 + unit / 2) / unit;
    if (bytes % unit)
        snprintf(tenth, sizeof tenth, ".%c", (char)('0' + tenths % 10));
    snprintf(end, COLUMNS, " bytes (%" PRIu64 "%s %ciB)", tenths / 10, tenth, " KMGTPE"[power]);
    return phrase;
}

struct phrase snug_duration(double seconds, double scale)
{
    static const char *const UNITS[] = {"s", "ms", "us", "ns"};
    struct phrase phrase;
    size_t unit = 0;
    for (; scale < 1 && scale > 0 && unit + 1 < COUNT_OF(UNITS); unit++) {
        scale *= 1000;
        seconds *= 1000;
    }
    uint64_t hundredths = (uint64_t)MIN(seconds * 100 + 0.5, 1e18);
    snprintf(phrase.text, sizeof phrase.text, "%.40s.%02u %s", snug_grouped(hundredths / 100).text,
             (unsigned)(hundredths % 100), UNITS[unit]);
    return phrase;
}

struct phrase snug_percent(uint64_t part, uint64_t whole, bool up)
{
    struct phrase phrase;
    double percent = 100.0 * (double)part / (double)MAX(whole, 1);
    int places = percent >= 10 ? 0 : percent >= 1 ? 1 : percent >= 0.1 ? 2 : 3;
    uint64_t scale = (uint64_t[]){1, 10, 100, 1000}[places];
    double scaled = MIN(percent * (double)scale, 1e18);
    uint64_t rounded = (uint64_t)scaled + (up && (double)(uint64_t)scaled < scaled);
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 "%s%.*" PRIu64 "%%", rounded / scale,
             places ? "." : "", places, rounded % scale);
    return phrase;
}

struct phrase snug_real_percent(double part, double whole, bool up)
{
    enum {
        STEPS = 1000000000
    };
    return snug_percent((uint64_t)MIN(part / whole * STEPS, 1e18), STEPS, up);
}

struct phrase snug_growth(uint64_t before, uint64_t after)
{
    return after > before ? snug_percent(after - before, before, true) : (struct phrase){"0%"};
}

/* East Asian scripts and emoji take two columns. Where a block is mixed, this errs to the wide. */
static size_t width_of_character(uint32_t point)
{
    static const uint32_t WIDE[][2] = {{0x1100, 0x115f}, {0x2600, 0x27bf}, {0x2e80, 0xa4cf},
                                       {0xac00, 0xd7a3}, {0xf900, 0xfaff}, {0xfe10, 0xfe6f},
                                       {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x1f000, 0x3ffff}};
    for (size_t i = 0; i < COUNT_OF(WIDE); i++)
        if (WIDE[i][0] <= point && point <= WIDE[i][1])
            return 2;
    return 1;
}

static size_t width_within(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t i = 0; i < length;) {
        struct character character = snug_character_at(text + i);
        width += width_of_character(character.point);
        i += character.length;
    }
    return width;
}

size_t snug_width_of(const char *text)
{
    return width_within(text, strlen(text));
}

struct phrase snug_shortened(const char *name, size_t width)
{
    struct phrase phrase = {""};
    size_t left = snug_width_of(name), length = 0;
    width = MIN(MAX(width, 4), COLUMNS);
    if (left > width) {
        length = (size_t)snprintf(phrase.text, sizeof phrase.text, "...");
        width -= length;
    }
    for (size_t step; *name; name += step) {
        struct character character = snug_character_at(name);
        bool printable = character.is_valid && !snug_is_control(character.point);
        step = character.length;
        if (left <= width) {
            memcpy(phrase.text + length, printable ? name : "?", printable ? step : 1);
            length += printable ? step : 1;
        }
        left -= width_of_character(character.point);
    }
    return phrase;
}

void snug_put_wrapped(struct out *out, size_t indent, const char *text)
{
    size_t column = indent;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        /* A size such as "(1.5 KiB)" stays on one line. */
        if (*word == '(' && word[length] && word[length + 1] &&
            strncmp(word + length + 2, "iB)", 3) == 0)
            length += 1 + strcspn(word + length + 1, " ");
        size_t width = width_within(word, length);
        if (column > indent && column + 1 + width > COLUMNS) {
            snug_put_format(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        snug_put(out, column > indent ? " " : "");
        column += (column > indent) + width;
        snug_put_bytes(out, word, length);
        word += length;
    }
    snug_put(out, "\n");
}

void snug_put_paragraph(struct out *out, const char *format, ...)
{
    char text[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    snug_mask_controls(text);
    snug_put_wrapped(out, 0, text);
}
