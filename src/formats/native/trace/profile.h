/* What PyTorch's profiler writes: Chrome's trace events, with one for each allocation and each free
 * (docs/pytorch.md). */
#ifndef SNUG_FORMATS_NATIVE_TRACE_PROFILE_H
#define SNUG_FORMATS_NATIVE_TRACE_PROFILE_H

#include "base/names.h"
#include "formats/codec/json/stream.h"
#include "formats/model.h"

/* Times are in nanoseconds. */
struct profile_span {
    int64_t begin, end;
    uint32_t thread;
    const char *name;
};

struct memory_event {
    int64_t time, index, address;
    int64_t bytes;               /* Negative for a free. */
    int64_t allocated, reserved; /* PyTorch's totals after the event, or 0. */
    uint32_t thread, device;
    const char *op, *scope; /* The names of the spans that enclose it, or NULL. */
};

struct profile {
    struct pool *pool;
    VEC(struct profile_span) spans; /* Operators, modules and the user's own labels. */
    VEC(struct memory_event) events;
    VEC(const char *) devices;
    size_t thread_count;
};

/* Whether the text starts as such a trace. It may end early. */
bool snug_starts_profile(const char *begin, const char *end);

snug_status snug_read_profile(struct pool *scratch, snug_model *model, struct json_stream *stream);

/* The stages of snug_read_profile, in order. */
snug_status snug_parse_profile(struct profile *profile, struct json_stream *stream);
snug_status snug_sort_profile(struct profile *profile);
snug_status snug_attribute_events(struct profile *profile);

#endif
