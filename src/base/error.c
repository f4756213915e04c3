#include "base/error.h"

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

void snug_mask_controls(char *text)
{
    char *to = text;
    while (*text) {
        struct character character = snug_character_at(text);
        if (character.is_valid && !snug_is_control(character.point)) {
            memmove(to, text, character.length);
            to += character.length;
        } else {
            *to++ = '?';
        }
        text += character.length;
    }
    *to = '\0';
}

void snug_error_vset(snug_error *err, const char *format, va_list arguments)
{
    *err = (snug_error){0};
    vsnprintf(err->message, sizeof err->message, format, arguments);
}

void snug_error_set(snug_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    snug_error_vset(err, format, arguments);
    va_end(arguments);
}

void snug_error_prefix(snug_error *err, const char *format, ...)
{
    char prefix[sizeof err->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    size_t length = strlen(prefix);
    memmove(err->message + length, err->message, sizeof err->message - length);
    memcpy(err->message, prefix, length);
    err->message[sizeof err->message - 1] = '\0';
}

snug_status snug_conclude(snug_status status, const snug_error *err, snug_error *callers)
{
    if (status == SNUG_OK || !callers)
        return status;
    if (status == SNUG_NO_MEMORY)
        snug_error_set(callers, "out of memory");
    else
        *callers = *err;
    callers->status = status;
    snug_mask_controls(callers->message);
    snug_mask_controls(callers->excerpt);
    return status;
}

void snug_refuse_null(const char *argument, snug_error *callers)
{
    snug_error own;
    snug_conclude(BAD_INPUT(&own, "'%s' is NULL, so the result has nowhere to go", argument), &own,
                  callers);
}
