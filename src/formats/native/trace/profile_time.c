/* Puts a profile's events in order, and finds the operator in which each happened. */
#include "base/arith.h"
#include "base/sort.h"
#include "formats/native/trace/profile.h"

/* An entry of a thread's stack of open spans. It keeps the innermost scope but the outermost
 * operator, since operators call others, down to an uninformative aten::empty. */
struct profile_frame {
    const struct profile_frame *outer;
    int64_t end;
    const char *op, *scope;
};

/* Sorts by time, then by the profiler's event index, then by position in the file. */
snug_status snug_sort_profile(struct profile *profile)
{
    size_t count = profile->events.count;
    struct memory_event *given = profile->events.at, *sorted;
    uint64_t *key;
    uint32_t *order;
    NEW(profile->pool, key, count);
    NEW(profile->pool, sorted, count);
    for (size_t i = 0; i < count; i++)
        key[i] = ordered_key(given[i].index);
    TRY(snug_sorted_ids(profile->pool, count, key, &order));
    for (size_t i = 0; i < count; i++)
        key[i] = ordered_key(given[i].time);
    TRY(snug_sort_ids(profile->pool, order, count, key));
    for (size_t i = 0; i < count; i++)
        sorted[i] = given[order[i]];
    snug_release(profile->pool, given);
    snug_release(profile->pool, key);
    profile->events.at = sorted;
    profile->events.room = count;
    return SNUG_OK;
}

static snug_status sort_spans(const struct profile *profile, uint32_t **order)
{
    size_t count = profile->spans.count;
    uint64_t *key;
    NEW(profile->pool, key, count);
    for (size_t i = 0; i < count; i++)
        key[i] = ~ordered_key(profile->spans.at[i].end);
    TRY(snug_sorted_ids(profile->pool, count, key, order));
    for (size_t i = 0; i < count; i++)
        key[i] = ordered_key(profile->spans.at[i].begin);
    TRY(snug_sort_ids(profile->pool, *order, count, key));
    snug_release(profile->pool, key);
    return SNUG_OK;
}

static const struct profile_frame *lasting_until(const struct profile_frame *frame, int64_t time)
{
    while (frame && frame->end < time)
        frame = frame->outer;
    return frame;
}

static struct profile_frame frame_of(const struct profile_span *span,
                                     const struct profile_frame *outer)
{
    struct profile_frame frame = {outer, span->end, outer ? outer->op : NULL,
                                  outer ? outer->scope : NULL};
    if (!frame.op)
        *(strncmp(span->name, "aten::", strlen("aten::")) == 0 ? &frame.op : &frame.scope) =
            span->name;
    return frame;
}

snug_status snug_attribute_events(struct profile *profile)
{
    struct profile_frame *frames;
    struct {
        const struct profile_frame *top;
    } * threads;
    uint32_t *order;
    size_t begun = 0;
    TRY(sort_spans(profile, &order));
    NEW(profile->pool, frames, profile->spans.count);
    NEW(profile->pool, threads, profile->thread_count);
    for (size_t i = 0; i < profile->events.count; i++) {
        struct memory_event *event = &profile->events.at[i];
        for (; begun < profile->spans.count; begun++) {
            const struct profile_span *span = &profile->spans.at[order[begun]];
            if (span->begin > event->time)
                break;
            frames[begun] = frame_of(span, lasting_until(threads[span->thread].top, span->end));
            threads[span->thread].top = &frames[begun];
        }
        const struct profile_frame *top = lasting_until(threads[event->thread].top, event->time);
        threads[event->thread].top = top;
        event->op = top ? top->op : NULL;
        event->scope = top ? top->scope : NULL;
    }
    snug_release(profile->pool, frames);
    return SNUG_OK;
}
