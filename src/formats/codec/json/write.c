/* Writes JSON strings and numbers, whatever the locale. */
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "formats/codec/json/json.h"

void snug_put_json_string(struct out *out, const char *string)
{
    snug_put(out, "\"");
    for (;;) {
        const char *run = string;
        while (*string >= ' ' && *string <= '~' && *string != '"' && *string != '\\')
            string++;
        snug_put_bytes(out, run, (size_t)(string - run));
        if (!*string)
            break;
        struct character character = snug_character_at(string);
        if (*string == '"' || *string == '\\')
            snug_put_format(out, "\\%c", *string);
        else if (!character.is_valid || snug_is_control(character.point))
            snug_put_format(out, "\\u%04" PRIx32, character.point);
        else
            snug_put_bytes(out, string, character.length);
        string += character.length;
    }
    snug_put(out, "\"");
}

void snug_put_json_real(struct out *out, double real)
{
    char text[48];
    snprintf(text, sizeof text, "%.17g", real);
    size_t before_point = strspn(text, "-+0123456789e");
    snug_put_bytes(out, text, before_point);
    if (text[before_point]) { /* The locale's decimal point. */
        snug_put(out, ".");
        snug_put(out, text + before_point + strcspn(text + before_point, "0123456789"));
    }
}
