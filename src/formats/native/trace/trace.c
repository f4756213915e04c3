/* Reads and writes a table of heap events. */
#include "formats/native/trace/trace.h"

#include <string.h>

#include "adapters/heap/heap.h"
#include "formats/native/csv/cells.h"
#include "formats/native/trace/profile.h"

enum {
    EVENT,
    ID,
    SIZE,
    WITH,
    COLUMN_COUNT
};

/* The last three tell a trace from a CSV of buffers. */
static const char *const HEADINGS[] = {"event", "id",    "size",  "with",
                                       "lower", "begin", "start", NULL};

#define NO_HEADER "no header names the columns event, id and size"

struct trace_reader {
    struct csv_rows rows;
    snug_heap *heap;
    snug_error *err;
    size_t place[COLUMN_COUNT];
    VEC(const char *) event_rows;
};

static snug_status read_header(struct trace_reader *reader)
{
    struct csv_rows *rows = &reader->rows;
    if (!snug_find_header(rows, HEADINGS))
        return BAD_TEXT(rows->text, rows->text->begin, reader->err, NO_HEADER);
    const char *header = rows->at;
    TRY(snug_read_header_row(rows, reader->err));
    for (size_t i = 0; i < rows->cells.count; i++) {
        size_t heading = snug_heading_of(rows->cells.at[i], HEADINGS);
        if (heading < COLUMN_COUNT && reader->place[heading])
            return BAD_TEXT(rows->text, rows->cells.at[i].begin, reader->err, "two columns give %s",
                            HEADINGS[heading]);
        if (heading < COLUMN_COUNT)
            reader->place[heading] = i + 1;
    }
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        if (reader->place[column])
            continue;
        TRY(snug_refuse_misspelt_column(rows, HEADINGS, HEADINGS[column], column != WITH,
                                        reader->err));
        if (column != WITH)
            return BAD_TEXT(rows->text, header, reader->err, NO_HEADER);
    }
    return SNUG_OK;
}

static snug_status read_alloc(const struct trace_reader *reader, const char *name,
                              const char **place)
{
    struct csv_cell cell = snug_cell_at(&reader->rows, reader->place[SIZE]);
    int64_t size = 0;
    const char *trouble = snug_cell_integer(cell, reader->rows.delimiter, &size);
    /* In "alloc,a,1,024" the size has spilt into the next column. */
    struct csv_cell with = snug_cell_at(&reader->rows, reader->place[WITH]);
    if (!trouble && reader->rows.delimiter == ',' &&
        reader->place[WITH] == reader->place[SIZE] + 1 && length_of(with) == 3 &&
        strspn(with.begin, "0123456789") == 3)
        trouble = "is cut short by a comma, so write it in digits alone";
    if (!trouble && size >= 0)
        return snug_heap_alloc(reader->heap, name, (uint64_t)size, reader->err);
    *place = cell.begin;
    return BAD_INPUT(reader->err, "buffer '%.200s': its size %s%s%.*s", name,
                     trouble ? trouble : "is negative", length_of(cell) ? ": " : "",
                     SHOWN_CELL(cell));
}

static snug_status read_event(const struct trace_reader *reader, const char **place)
{
    const struct csv_rows *rows = &reader->rows;
    struct csv_cell event = snug_cell_at(rows, reader->place[EVENT]),
                    id = snug_cell_at(rows, reader->place[ID]);
    const char *name, *with;
    *place = id.begin;
    if (!length_of(id))
        return BAD_INPUT(reader->err, "this row has no id");
    TRY(snug_cell_name(rows->pool, id, &name));
    if (snug_spells(event.begin, length_of(event), "alloc"))
        return read_alloc(reader, name, place);
    if (snug_spells(event.begin, length_of(event), "free"))
        return snug_heap_free(reader->heap, name, reader->err);
    if (!snug_spells(event.begin, length_of(event), "share")) {
        *place = event.begin;
        return BAD_INPUT(reader->err, "the event must be alloc, free or share");
    }
    TRY(snug_cell_name(rows->pool, snug_cell_at(rows, reader->place[WITH]), &with));
    if (!*with)
        return BAD_INPUT(reader->err, "buffer '%.200s' shares, but the column with names no buffer",
                         name);
    return snug_heap_share(reader->heap, name, with, reader->err);
}

static snug_status read_trace(struct pool *scratch, snug_model *model, const struct text *text,
                              snug_error *err)
{
    struct trace_reader reader = {.rows = {.pool = scratch, .text = text}, .err = err};
    uint32_t culprit = SNUG_NONE;
    if (snug_starts_profile(text->begin, text->end)) {
        struct json_stream stream = snug_json_stream(text->begin, text->end, err);
        return snug_read_profile(scratch, model, &stream);
    }
    if (model->load_options->only)
        return BAD_INPUT(err, "%s: this trace has no devices to choose from", model->name);
    TRY(read_header(&reader));
    TRY(snug_heap_create(&model->pool.allocator, &model->own_heap, err));
    model->heap = reader.heap = model->own_heap;
    for (const char *place;;) {
        TRY(snug_next_row(&reader.rows, &place, err));
        if (!place)
            break;
        PUSH(scratch, reader.event_rows, place);
        snug_status status = read_event(&reader, &place);
        TRY(snug_locate(status, text, place, err));
    }
    snug_status status =
        snug_heap_buffers(&model->pool, model->heap, &model->buffers, &culprit, err);
    return snug_locate(
        status, text,
        culprit < reader.event_rows.count ? reader.event_rows.at[culprit] : text->begin, err);
}

static bool owns_text(const struct text *text)
{
    /* Looking for "ph" first avoids parsing a large graph file twice. */
    if (strstr(text->begin, "\"ph\"") && snug_starts_profile(text->begin, text->end))
        return true;
    if (*text->begin == '{') /* JSON may be one line, all of which would be tried as a header. */
        return false;
    unsigned found = snug_find_header(&(struct csv_rows){.text = text}, HEADINGS);
    return found & (1U << EVENT | 1U << WITH) && !(found >> COLUMN_COUNT);
}

void snug_write_trace(const snug_heap *heap, struct out *out)
{
    snug_put(out, "event,id,size,with\n");
    for (uint32_t now = 0; now < heap->events.count; now++) {
        const struct heap_buffer *buffer = &heap->buffers.at[heap->events.at[now]];
        bool starts = buffer->started == now, shares = starts && buffer->with != SNUG_NONE;
        snug_put(out, shares ? "share," : starts ? "alloc," : "free,");
        snug_put_cell(out, buffer->name, "");
        snug_put(out, ",");
        if (starts && !shares)
            snug_put_unsigned(out, buffer->size);
        snug_put(out, ",");
        if (shares)
            snug_put_cell(out, heap->buffers.at[buffer->with].name, "");
        snug_put(out, "\n");
    }
}

const struct format snug_trace_format = {
    .kind = "trace", .extension = ".trace", .owns_text = owns_text, .read_text = read_trace};
