/* Errors as values. Inside the library `err` is never NULL. */
#ifndef SNUG_BASE_ERROR_H
#define SNUG_BASE_ERROR_H

#include <inttypes.h>
#include <stdarg.h>

#include "snugfit/base.h"

#if defined(__GNUC__)
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define PRINTF_LIKE(text, first)
#endif

#define TRY(call)                                                                                  \
    do {                                                                                           \
        snug_status tried = (call);                                                                \
        if (tried != SNUG_OK)                                                                      \
            return tried;                                                                          \
    } while (0)

/* A macro, so that analysers see which status comes back. */
#define FAIL(err, status, ...) (snug_error_set(err, __VA_ARGS__), (snug_status)(status))
#define BAD_INPUT(err, ...) FAIL(err, SNUG_BAD_INPUT, __VA_ARGS__)

void snug_error_set(snug_error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void snug_error_vset(snug_error *err, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Puts context in front of the message. */
void snug_error_prefix(snug_error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends a public call: copies a failure's error to `callers`, unless that is NULL. */
snug_status snug_conclude(snug_status status, const snug_error *err, snug_error *callers);

/* Starts a public call that returns an object through `place`, by refusing a NULL `place`. */
#define REFUSE_NULL(place, callers)                                                                \
    do {                                                                                           \
        if (!(place))                                                                              \
            return snug_refuse_null(#place, callers), SNUG_BAD_INPUT;                              \
    } while (0)

void snug_refuse_null(const char *argument, snug_error *callers);

/* Makes text safe to print: a name could hold a terminal's escape codes. */
void snug_mask_controls(char *text);

#endif
