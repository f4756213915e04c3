/* Parses a profile in one pass, and keeps only the few fields that matter. Keys may come in any
 * order, so an event's kind is known only at its end. */
#include <stdio.h>

#include "base/arith.h"
#include "formats/native/trace/profile.h"

enum {
    MAX_TEXT = 96,
    MAX_DEVICES = 256
};

enum field {
    TIME,
    BYTES,
    ADDRESS,
    DEVICE_TYPE,
    DEVICE_ID, /* The last that a [memory] event needs. */
    ALLOCATED,
    RESERVED,
    INDEX,
    DURATION,
    FIELD_COUNT
};

static const char *const KEYS[] = {"ts",        "Bytes",           "Addr",           "Device Type",
                                   "Device Id", "Total Allocated", "Total Reserved", "Ev Idx",
                                   "dur"};

struct event {
    struct place place;
    char name[MAX_TEXT], category[MAX_TEXT], process[MAX_TEXT], thread[MAX_TEXT];
    int64_t values[FIELD_COUNT];
    bool has[FIELD_COUNT];
};

struct words {
    struct names ids;
    VEC(const char *) all;
};

struct profile_parser {
    struct profile *profile;
    struct json_stream *stream;
    struct words names, threads, devices;
};

static snug_status intern(struct pool *pool, struct words *words, const char *word, uint32_t *id)
{
    uint32_t earlier;
    *id = snug_names_find(&words->ids, word);
    if (*id < words->all.count)
        return SNUG_OK;
    *id = (uint32_t)words->all.count;
    NEED(word = snug_copy_text(pool, word, strlen(word)));
    PUSH(pool, words->all, word);
    return snug_names_add(pool, &words->ids, word, *id, &earlier);
}

/* Other events may use the same keys for other things, so a value of the wrong type only leaves
 * the field absent. */
static snug_status read_field(struct json_stream *stream, enum field field, struct event *event)
{
    struct decimal decimal;
    if (*stream->at != '-' && !is_digit(*stream->at))
        return snug_stream_skip(stream);
    TRY(snug_stream_decimal(stream, &decimal));
    if (field == TIME || field == DURATION) {
        /* A double would lose the nanoseconds of these microseconds. */
        decimal.exponent += 3;
        int dropped = MIN(MAX(-decimal.exponent, 0), decimal.count);
        decimal.count -= dropped;
        decimal.exponent = MAX(decimal.exponent, 0);
        decimal.inexact = decimal.is_ambiguous = false;
    }
    event->has[field] = !snug_decimal_to_integer(&decimal, &event->values[field]);
    return SNUG_OK;
}

static snug_status read_args(struct json_stream *stream, struct event *event)
{
    bool more;
    TRY(snug_stream_enter(stream, '{', &more));
    while (more) {
        char key[MAX_KEY];
        enum field field = BYTES;
        TRY(snug_stream_key(stream, key));
        while (field < DURATION && strcmp(key, KEYS[field]) != 0)
            field++;
        TRY(field < DURATION ? read_field(stream, field, event) : snug_stream_skip(stream));
        TRY(snug_stream_next(stream, '}', &more));
    }
    return SNUG_OK;
}

static snug_status read_member(struct json_stream *stream, struct event *event)
{
    char key[MAX_KEY];
    TRY(snug_stream_key(stream, key));
    char *text = strcmp(key, "name") == 0  ? event->name
                 : strcmp(key, "cat") == 0 ? event->category
                 : strcmp(key, "pid") == 0 ? event->process
                 : strcmp(key, "tid") == 0 ? event->thread
                                           : NULL;
    if (text)
        return snug_stream_text(stream, text, MAX_TEXT);
    if (strcmp(key, KEYS[TIME]) == 0)
        return read_field(stream, TIME, event);
    if (strcmp(key, KEYS[DURATION]) == 0)
        return read_field(stream, DURATION, event);
    return strcmp(key, "args") == 0 && *stream->at == '{' ? read_args(stream, event)
                                                          : snug_stream_skip(stream);
}

static snug_status find_thread(struct profile_parser *parser, const struct event *event,
                               uint32_t *thread)
{
    char both[2 * MAX_TEXT];
    snprintf(both, sizeof both, "%s\n%s", event->process, event->thread);
    return intern(parser->profile->pool, &parser->threads, both, thread);
}

static snug_status find_device(struct profile_parser *parser, const struct event *event,
                               uint32_t *device)
{
    /* As c10::DeviceType numbers them. */
    static const char *const TYPES[] = {
        [0] = "cpu",  [1] = "cuda", [6] = "hip",   [9] = "xla",           [12] = "xpu",
        [13] = "mps", [15] = "hpu", [19] = "mtia", [20] = "privateuseone"};
    char name[MAX_TEXT];
    int64_t type = event->values[DEVICE_TYPE], id = event->values[DEVICE_ID];
    int length = (uint64_t)type < COUNT_OF(TYPES) && TYPES[type]
                     ? snprintf(name, sizeof name, "%s", TYPES[type])
                     : snprintf(name, sizeof name, "type%" PRId64, type);
    if (id >= 0)
        snprintf(name + length, sizeof name - (size_t)length, ":%" PRId64, id);
    TRY(intern(parser->profile->pool, &parser->devices, name, device));
    if (*device == MAX_DEVICES)
        return BAD_PLACE(event->place, parser->stream->err, "there are more than %d devices",
                         MAX_DEVICES);
    if (*device == parser->profile->devices.count)
        PUSH(parser->profile->pool, parser->profile->devices, parser->devices.all.at[*device]);
    return SNUG_OK;
}

static snug_status add_memory_event(struct profile_parser *parser, const struct event *event)
{
    snug_error *err = parser->stream->err;
    const int64_t *values = event->values;
    for (enum field field = 0; field <= DEVICE_ID; field++)
        if (!event->has[field])
            return BAD_PLACE(event->place, err,
                             "this [memory] event needs \"%s\", as a %snumber within 64 bits",
                             KEYS[field], field == TIME ? "" : "whole ");
    if (values[BYTES] >= (int64_t)MAX_BYTES || values[BYTES] <= -(int64_t)MAX_BYTES)
        return BAD_PLACE(event->place, err, "this [memory] event has 2^62 bytes or more");
    if (!values[BYTES])
        return SNUG_OK;
    struct memory_event kept = {.time = values[TIME],
                                .index = values[INDEX],
                                .address = values[ADDRESS],
                                .bytes = values[BYTES],
                                .allocated = MAX(values[ALLOCATED], 0),
                                .reserved = MAX(values[RESERVED], 0)};
    TRY(find_thread(parser, event, &kept.thread));
    TRY(find_device(parser, event, &kept.device));
    PUSH(parser->profile->pool, parser->profile->events, kept);
    return SNUG_OK;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* The name for buffers that are allocated during the event, or NULL if it gives none. */
static const char *label_of(const struct event *event)
{
    if (strcmp(event->category, "python_function") == 0)
        return after(event->name, "nn.Module: ");
    if (strcmp(event->category, "cpu_op") != 0 && strcmp(event->category, "user_annotation") != 0)
        return NULL;
    const char *function = after(event->name, "autograd::engine::evaluate_function: ");
    return function ? function : event->name;
}

static snug_status add_span(struct profile_parser *parser, const struct event *event)
{
    const char *label = label_of(event);
    int64_t begin = event->values[TIME], duration = event->values[DURATION];
    if (!label || !*label || !event->has[TIME] || !event->has[DURATION] || duration < 0 ||
        begin > INT64_MAX - duration)
        return SNUG_OK;
    uint32_t name, thread;
    TRY(intern(parser->profile->pool, &parser->names, label, &name));
    TRY(find_thread(parser, event, &thread));
    PUSH(parser->profile->pool, parser->profile->spans,
         (struct profile_span){begin, begin + duration, thread, parser->names.all.at[name]});
    return SNUG_OK;
}

static snug_status read_event(struct profile_parser *parser)
{
    struct json_stream *stream = parser->stream;
    struct event event = {.place = place_in(stream)};
    bool more;
    if (MAX(parser->profile->events.count, parser->profile->spans.count) == MAX_COUNT)
        return BAD_PLACE(event.place, stream->err, "there are more than 2^26 events of one kind");
    TRY(snug_stream_enter(stream, '{', &more));
    while (more) {
        TRY(read_member(stream, &event));
        TRY(snug_stream_next(stream, '}', &more));
    }
    return strcmp(event.name, "[memory]") == 0 ? add_memory_event(parser, &event)
                                               : add_span(parser, &event);
}

static snug_status read_events(struct profile_parser *parser)
{
    bool more;
    TRY(snug_stream_enter(parser->stream, '[', &more));
    while (more) {
        TRY(read_event(parser));
        TRY(snug_stream_next(parser->stream, ']', &more));
    }
    return SNUG_OK;
}

static snug_status read_object(struct profile_parser *parser)
{
    bool more;
    TRY(snug_stream_enter(parser->stream, '{', &more));
    while (more) {
        char key[MAX_KEY];
        TRY(snug_stream_key(parser->stream, key));
        TRY(strcmp(key, "traceEvents") == 0 ? read_events(parser)
                                            : snug_stream_skip(parser->stream));
        TRY(snug_stream_next(parser->stream, '}', &more));
    }
    return SNUG_OK;
}

snug_status snug_parse_profile(struct profile *profile, struct json_stream *stream)
{
    struct profile_parser parser = {.profile = profile, .stream = stream};
    TRY(snug_stream_peek(stream));
    TRY(*stream->at == '[' ? read_events(&parser) : read_object(&parser));
    profile->thread_count = parser.threads.all.count;
    return snug_stream_finish(stream);
}

/* Chrome's format also allows the bare list of events. */
bool snug_starts_profile(const char *begin, const char *end)
{
    snug_error ignored;
    struct json_stream stream = snug_json_stream(begin, end, &ignored);
    bool is_list = false;
    if (snug_stream_peek(&stream) != SNUG_OK ||
        (*stream.at == '[' && snug_stream_enter(&stream, '[', &is_list) != SNUG_OK))
        return false;
    return snug_stream_finds_key(&stream, is_list ? "ph" : "traceEvents");
}
