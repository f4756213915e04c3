/* Pairs a profile's allocations with their frees, and records one device's as a heap. */
#include "formats/native/trace/profile.h"

#include <stdio.h>

#include "adapters/heap/heap.h"
#include "base/arith.h"
#include "base/sort.h"

/* What an event means, given the others at its address. */
struct meaning {
    uint32_t ends;   /* The allocation that it frees, or SNUG_NONE. */
    bool is_older;   /* It frees a block from before the recording. */
    uint32_t buffer; /* In the heap, if it allocates or is older. */
};

struct device {
    uint64_t older;          /* The bytes of blocks from before the recording. */
    uint64_t before;         /* All that PyTorch counted before the first event. */
    uint64_t live, peak;     /* Live bytes, as the events give them. */
    uint64_t allocated;      /* PyTorch's own peak. */
    uint64_t reserved;       /* The most that its caching allocator held. */
    size_t events, unpaired; /* An event is unpaired if its alloc or free was lost. */
};

struct profile_reader {
    struct profile profile;
    snug_model *model;
    snug_error *err;
    struct meaning *meanings;
    struct device *devices;
    uint32_t chosen;
};

static snug_status pair_events(struct profile_reader *reader)
{
    const struct profile *profile = &reader->profile;
    const struct memory_event *events = profile->events.at;
    size_t count = profile->events.count;
    uint64_t *key;
    uint32_t *order;
    NEW(profile->pool, key, count);
    for (size_t i = 0; i < count; i++)
        key[i] = (uint64_t)events[i].address;
    TRY(snug_sorted_ids(profile->pool, count, key, &order));
    for (size_t i = 0; i < count; i++)
        key[i] = events[i].device;
    TRY(snug_sort_ids(profile->pool, order, count, key));
    for (size_t i = 0; i < count; i++) {
        const struct memory_event *event = &events[order[i]];
        const struct memory_event *last = i ? &events[order[i - 1]] : NULL;
        struct device *device = &reader->devices[event->device];
        bool is_first = !last || last->address != event->address || last->device != event->device;
        bool is_older = is_first && event->bytes < 0;
        reader->meanings[order[i]] = (struct meaning){
            .ends = !is_first && last->bytes > 0 ? order[i - 1] : SNUG_NONE, .is_older = is_older};
        device->unpaired += !is_first && (last->bytes > 0) == (event->bytes > 0);
        if (is_older)
            device->older = saturating_add(device->older, (uint64_t)-event->bytes);
    }
    return SNUG_OK;
}

static void measure_devices(const struct profile_reader *reader)
{
    const struct memory_event *events = reader->profile.events.at;
    for (size_t i = 0; i < reader->profile.events.count; i++) {
        const struct memory_event *event = &events[i];
        const struct meaning *meaning = &reader->meanings[i];
        struct device *device = &reader->devices[event->device];
        if (!device->events++) {
            device->live = device->peak = device->older;
            if (event->allocated >= event->bytes)
                device->before = (uint64_t)event->allocated - (uint64_t)event->bytes;
            device->allocated = event->allocated ? device->before : 0;
        }
        /* Sums that wrap are refused by the heap. */
        if (meaning->ends != SNUG_NONE)
            device->live -= (uint64_t)events[meaning->ends].bytes;
        if (event->bytes > 0 || meaning->is_older)
            device->live += (uint64_t)event->bytes;
        device->peak = MAX(device->peak, device->live);
        device->allocated = MAX(device->allocated, (uint64_t)event->allocated);
        device->reserved = MAX(device->reserved, (uint64_t)event->reserved);
    }
}

static snug_status list_devices(const struct profile_reader *reader, uint32_t left_out,
                                const char **list)
{
    *list = "";
    for (uint32_t d = 0; d < reader->profile.devices.count; d++)
        if (d != left_out)
            NEED(*list = snug_format(reader->profile.pool, "%s%s%s", *list, **list ? ", " : "",
                                     reader->profile.devices.at[d]));
    return SNUG_OK;
}

static snug_status choose_device(struct profile_reader *reader)
{
    const char *wanted = reader->model->load_options->only, *list;
    for (uint32_t d = 0; d < reader->profile.devices.count; d++) {
        if (wanted && strcmp(wanted, reader->profile.devices.at[d]) == 0) {
            reader->chosen = d;
            return SNUG_OK;
        }
        if (reader->devices[d].peak > reader->devices[reader->chosen].peak)
            reader->chosen = d;
    }
    if (!wanted)
        return SNUG_OK;
    TRY(list_devices(reader, SNUG_NONE, &list));
    return BAD_INPUT(reader->err, "the profile has no device '%.100s'; it has: %s", wanted, list);
}

static snug_status allocate(const struct profile_reader *reader, size_t index)
{
    const struct memory_event *event = &reader->profile.events.at[index];
    snug_heap *heap = reader->model->own_heap;
    bool is_older = event->bytes < 0;
    const char *scope = is_older ? NULL : event->scope, *op = is_older ? "older" : event->op;
    char name[256];
    snprintf(name, sizeof name, "%s%s%s#%zu", scope ? scope : "", scope && op ? "/" : "",
             op      ? op
             : scope ? ""
                     : "block",
             heap->buffers.count);
    reader->meanings[index].buffer = (uint32_t)heap->buffers.count;
    return snug_heap_alloc(heap, name, (uint64_t)(is_older ? -event->bytes : event->bytes),
                           reader->err);
}

static snug_status release(const struct profile_reader *reader, uint32_t buffer)
{
    snug_heap *heap = reader->model->own_heap;
    return snug_heap_free(heap, heap->buffers.at[buffer].name, reader->err);
}

static snug_status record_heap(const struct profile_reader *reader)
{
    const struct memory_event *events = reader->profile.events.at;
    const struct meaning *meanings = reader->meanings;
    snug_model *model = reader->model;
    uint32_t culprit;
    TRY(snug_heap_create(&model->pool.allocator, &model->own_heap, reader->err));
    model->heap = model->own_heap;
    for (size_t i = 0; i < reader->profile.events.count; i++)
        if (events[i].device == reader->chosen && meanings[i].is_older)
            TRY(allocate(reader, i));
    for (size_t i = 0; i < reader->profile.events.count; i++) {
        if (events[i].device != reader->chosen)
            continue;
        if (meanings[i].is_older || meanings[i].ends != SNUG_NONE)
            TRY(release(reader, meanings[meanings[i].is_older ? i : meanings[i].ends].buffer));
        if (events[i].bytes > 0)
            TRY(allocate(reader, i));
    }
    for (uint32_t b = 0; b < model->heap->buffers.count; b++)
        if (model->heap->buffers.at[b].freed == SNUG_NONE)
            TRY(release(reader, b));
    return snug_heap_buffers(&model->pool, model->heap, &model->buffers, &culprit, reader->err);
}

/* PyTorch's totals include blocks that no event shows, such as weights. The plan has none of those,
 * so they come off its figures. */
static snug_status describe(const struct profile_reader *reader)
{
    const struct device *device = &reader->devices[reader->chosen];
    snug_model *model = reader->model;
    struct pool *pool = &model->pool;
    uint64_t unseen = device->before - MIN(device->before, device->older);
    const char *others, *text;
    if (device->allocated > unseen)
        model->observed[0] =
            (struct observed){"PyTorch", "its peak of allocated bytes, without fragmentation",
                              device->allocated - unseen};
    if (device->reserved > unseen)
        model->observed[1] = (struct observed){"its cache", "the most that PyTorch reserved",
                                               device->reserved - unseen};
    NEED(text = snug_format(pool, "This is the memory of %s.",
                            reader->profile.devices.at[reader->chosen]));
    TRY(list_devices(reader, reader->chosen, &others));
    if (*others)
        NEED(text = snug_format(pool, "%s With --only, choose another: %s.", text, others));
    if (unseen)
        NEED(text = snug_format(pool,
                                "%s No figure counts the %" PRIu64
                                " bytes that PyTorch held throughout, such as weights.",
                                text, unseen));
    else
        NEED(text = snug_format(
                 pool, "%s Blocks that outlast the recording at both ends are not counted.", text));
    if (device->unpaired)
        NEED(text = snug_format(pool, "%s The profile has lost the other half of %zu event%s.",
                                text, device->unpaired, device->unpaired == 1 ? "" : "s"));
    model->caveat = text;
    return SNUG_OK;
}

static snug_status make_heap(struct profile_reader *reader)
{
    struct profile *profile = &reader->profile;
    if (!profile->events.count)
        return BAD_INPUT(reader->err, "this profile has no [memory] events: record it with "
                                      "torch.profiler.profile(profile_memory=True)");
    TRY(snug_sort_profile(profile));
    TRY(snug_attribute_events(profile));
    NEW(profile->pool, reader->meanings, profile->events.count);
    NEW(profile->pool, reader->devices, profile->devices.count);
    TRY(pair_events(reader));
    measure_devices(reader);
    TRY(choose_device(reader));
    TRY(record_heap(reader));
    return describe(reader);
}

snug_status snug_read_profile(struct pool *scratch, snug_model *model, struct json_stream *stream)
{
    struct profile_reader reader = {
        .profile = {.pool = scratch}, .model = model, .err = stream->err};
    TRY(snug_stream_locate(stream, model->name, snug_parse_profile(&reader.profile, stream)));
    snug_status status = make_heap(&reader);
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(reader.err, "%.400s: ", model->name);
    return status;
}
