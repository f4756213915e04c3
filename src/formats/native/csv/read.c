/* Reads a CSV of buffers into a model. */
#include <string.h>

#include "base/arith.h"
#include "base/buffers.h"
#include "base/sort.h"
#include "formats/native/csv/cells.h"
#include "formats/native/csv/csv.h"
#include "solve/pack/arenas.h"

enum column {
    ID,
    LOWER,
    UPPER,
    SIZE,
    ALIGNMENT,
    HINT,
    GAPS,
    OFFSET,
    MEMORY,
    COLUMN_COUNT
};

enum {
    REQUIRED_COLUMNS = 4
};

/* The first COLUMN_COUNT headings follow enum column. ALIASED gives the columns of the rest. */
static const char *const HEADINGS[] = {"id",        "lower", "upper",  "size",   "alignment",
                                       "hint",      "gaps",  "offset", "memory", "buffer",
                                       "buffer_id", "begin", "start",  "end",    NULL};
static const enum column ALIASED[] = {ID, ID, LOWER, LOWER, UPPER};

struct csv_reader {
    struct csv_rows rows;
    struct pool *pool; /* The model's. */
    snug_error *err;
    size_t place[COLUMN_COUNT];   /* One more than its index in a row; 0 if absent. */
    size_t heading[COLUMN_COUNT]; /* In HEADINGS. */
    bool inclusive;
    const char *row;
    VEC(const char *) names, row_starts;
    VEC(int64_t) lower, upper;
    VEC(uint64_t) numbers[COLUMN_COUNT];
    VEC(snug_gap) gaps;
    id_vec arenas;
    bool has_further_arenas;
};

#define BAD_CELL(reader, at, ...) BAD_TEXT((reader)->rows.text, at, (reader)->err, __VA_ARGS__)

static enum column column_of(size_t heading)
{
    return heading < COLUMN_COUNT ? (enum column)heading : ALIASED[heading - COLUMN_COUNT];
}

static snug_status read_header(struct csv_reader *reader)
{
    if (!snug_find_header(&reader->rows, HEADINGS))
        return BAD_CELL(reader, reader->rows.text->begin,
                        "no header names the columns id, lower, upper and size");
    const char *header = reader->rows.at;
    TRY(snug_read_header_row(&reader->rows, reader->err));
    for (size_t i = 0; i < reader->rows.cells.count; i++) {
        struct csv_cell cell = reader->rows.cells.at[i];
        size_t heading = snug_heading_of(cell, HEADINGS);
        if (!HEADINGS[heading])
            continue;
        enum column column = column_of(heading);
        if (reader->place[column])
            return BAD_CELL(reader, cell.begin, "two columns give %s", HEADINGS[column]);
        reader->place[column] = i + 1;
        reader->heading[column] = heading;
    }
    for (size_t heading = 0; HEADINGS[heading]; heading++)
        if (!reader->place[column_of(heading)])
            TRY(snug_refuse_misspelt_column(&reader->rows, HEADINGS, HEADINGS[heading],
                                            (size_t)column_of(heading) < REQUIRED_COLUMNS,
                                            reader->err));
    for (size_t column = 0; column < REQUIRED_COLUMNS; column++)
        if (!reader->place[column])
            return BAD_CELL(reader, header, "the column %s is missing", HEADINGS[column]);
    reader->inclusive = reader->heading[UPPER] != UPPER;
    return SNUG_OK;
}

static struct csv_cell cell_in(const struct csv_reader *reader, enum column column)
{
    return snug_cell_at(&reader->rows, reader->place[column]);
}

static snug_status bad_number(const struct csv_reader *reader, enum column column,
                              struct csv_cell cell, const char *trouble)
{
    return BAD_CELL(reader, cell.begin, "buffer '%.200s': its %s %s%s%.*s",
                    reader->names.at[reader->names.count - 1], HEADINGS[reader->heading[column]],
                    trouble, length_of(cell) ? ": " : "", SHOWN_CELL(cell));
}

static snug_status read_integer(const struct csv_reader *reader, enum column column,
                                struct csv_cell cell, bool is_end, int64_t *integer)
{
    const char *trouble = snug_cell_integer(cell, reader->rows.delimiter, integer);
    if (!trouble && is_end && reader->inclusive && __builtin_add_overflow(*integer, 1, integer))
        trouble = "is too large";
    return trouble ? bad_number(reader, column, cell, trouble) : SNUG_OK;
}

static snug_status read_amount(struct csv_reader *reader, enum column column, uint64_t absent)
{
    struct csv_cell cell = cell_in(reader, column);
    int64_t integer = -1;
    if (!reader->place[column])
        return SNUG_OK;
    if (length_of(cell) || column == SIZE)
        TRY(read_integer(reader, column, cell, false, &integer));
    bool is_absent = column != SIZE && (!length_of(cell) || (column == HINT && integer < 0) ||
                                        (column == OFFSET && integer == -1));
    if (integer < 0 && !is_absent)
        return bad_number(reader, column, cell, "is negative");
    PUSH(reader->pool, reader->numbers[column], is_absent ? absent : (uint64_t)integer);
    return SNUG_OK;
}

/* Only "arena 2", "arena 3" and so on mean something. Other text may be the author's own. */
static snug_status read_arena(struct csv_reader *reader)
{
    static const char PREFIX[] = "arena ";
    struct csv_cell cell = cell_in(reader, MEMORY);
    int64_t number = 1;
    if (!reader->place[MEMORY] || !reader->place[OFFSET])
        return SNUG_OK;
    if (length_of(cell) > strlen(PREFIX) && snug_spells(cell.begin, strlen(PREFIX), PREFIX) &&
        is_digit(cell.begin[strlen(PREFIX)])) {
        struct csv_cell digits = {cell.begin + strlen(PREFIX), cell.end, cell.quoted};
        if (snug_cell_integer(digits, reader->rows.delimiter, &number) || number < 1 ||
            number > MAX_ARENAS)
            return bad_number(reader, MEMORY, cell, "must be arena, or arena 2 to arena 4096");
    }
    PUSH(reader->pool, reader->arenas, (uint32_t)number - 1);
    reader->has_further_arenas |=
        number > 1 && reader->numbers[OFFSET].at[reader->names.count - 1] != SNUG_UNSET;
    return SNUG_OK;
}

/* Reads a number of `rest`, and the mark that must follow it unless that is NUL. */
static snug_status read_gap_part(const struct csv_reader *reader, struct csv_cell *rest, char mark,
                                 bool is_end, int64_t *integer)
{
    struct csv_cell part = {rest->begin, rest->begin + (*rest->begin == '-'), false};
    while (part.end < rest->end && is_digit(*part.end))
        part.end++;
    if (part.end == part.begin || part.end > rest->end ||
        (mark && (part.end == rest->end || *part.end != mark)))
        return bad_number(reader, GAPS, part, "must be like 2-4, or 5-7@0:2");
    rest->begin = part.end + (mark != '\0');
    return read_integer(reader, GAPS, part, is_end, integer);
}

static int by_lower(const void *a, const void *b)
{
    int64_t x = ((const snug_gap *)a)->lower, y = ((const snug_gap *)b)->lower;
    return (x > y) - (x < y);
}

static snug_status read_gaps(struct csv_reader *reader)
{
    struct csv_cell rest = cell_in(reader, GAPS);
    size_t first = reader->gaps.count;
    for (;;) {
        while (rest.begin < rest.end && *rest.begin == ' ')
            rest.begin++;
        if (rest.begin == rest.end)
            break;
        snug_gap gap = {.buffer = (uint32_t)reader->names.count - 1};
        int64_t begin = 0, end = 0;
        TRY(read_gap_part(reader, &rest, '-', false, &gap.lower));
        TRY(read_gap_part(reader, &rest, '\0', true, &gap.upper));
        if (rest.begin < rest.end && *rest.begin == '@') {
            rest.begin++;
            TRY(read_gap_part(reader, &rest, ':', false, &begin));
            TRY(read_gap_part(reader, &rest, '\0', false, &end));
        }
        gap.begin = (uint64_t)begin;
        gap.end = (uint64_t)end;
        PUSH(reader->pool, reader->gaps, gap);
    }
    if (reader->gaps.count > first + 1)
        snug_sort(FROM(reader->gaps.at, first), reader->gaps.count - first, sizeof(snug_gap),
                  by_lower);
    return SNUG_OK;
}

static snug_status read_name(struct csv_reader *reader)
{
    struct csv_cell cell = cell_in(reader, ID);
    const char *name;
    if (reader->names.count == MAX_COUNT)
        return BAD_CELL(reader, reader->row, "more than 2^26 buffers");
    if (!length_of(cell))
        return BAD_CELL(reader, cell.begin, "this row has no id");
    TRY(snug_cell_name(reader->pool, cell, &name));
    if (strlen(name) > MAX_NAME_BYTES)
        return BAD_CELL(reader, cell.begin, "this id is too long: the most is %zu bytes",
                        MAX_NAME_BYTES);
    PUSH(reader->pool, reader->names, name);
    return SNUG_OK;
}

static snug_status read_row(struct csv_reader *reader)
{
    int64_t lower = 0, upper = 0;
    TRY(read_name(reader));
    TRY(read_integer(reader, LOWER, cell_in(reader, LOWER), false, &lower));
    TRY(read_integer(reader, UPPER, cell_in(reader, UPPER), true, &upper));
    PUSH(reader->pool, reader->lower, lower);
    PUSH(reader->pool, reader->upper, upper);
    PUSH(reader->rows.pool, reader->row_starts, reader->row);
    TRY(read_amount(reader, SIZE, 0));
    TRY(read_amount(reader, ALIGNMENT, 1));
    TRY(read_amount(reader, HINT, SNUG_UNSET));
    TRY(read_amount(reader, OFFSET, SNUG_UNSET));
    TRY(read_arena(reader));
    return read_gaps(reader);
}

/* A spreadsheet's last row may add up its columns, and would pass for one huge buffer. */
static bool ends_with_totals(const struct csv_reader *reader)
{
    size_t count = reader->names.count;
    if (count < 3)
        return false;
    const char *name = reader->names.at[count - 1];
    const uint64_t *size = reader->numbers[SIZE].at;
    uint64_t rest = size[count - 1];
    for (size_t i = 0; i + 1 < count; i++)
        rest -= size[i];
    return !rest && (snug_spells(name, strlen(name), "total") ||
                     snug_spells(name, strlen(name), "grand total"));
}

static snug_status refuse_repeated_ids(struct csv_reader *reader)
{
    uint32_t repeated;
    TRY(snug_find_repeated_name(reader->rows.pool, reader->names.at, reader->names.count,
                                &repeated));
    if (repeated >= reader->row_starts.count)
        return SNUG_OK;
    reader->rows.at = reader->row_starts.at[repeated];
    TRY(snug_next_row(&reader->rows, &reader->row, reader->err));
    return BAD_CELL(reader, cell_in(reader, ID).begin, "two buffers have the id '%s'",
                    reader->names.at[repeated]);
}

static snug_status read_csv(struct pool *scratch, snug_model *model, const struct text *text,
                            snug_error *err)
{
    struct csv_reader reader = {
        .rows = {.pool = scratch, .text = text}, .pool = &model->pool, .err = err};
    uint32_t culprit;
    TRY(read_header(&reader));
    for (;;) {
        TRY(snug_next_row(&reader.rows, &reader.row, err));
        if (!reader.row)
            break;
        TRY(read_row(&reader));
    }
    TRY(refuse_repeated_ids(&reader));
    if (ends_with_totals(&reader))
        return BAD_CELL(&reader, reader.row_starts.at[reader.row_starts.count - 1],
                        "this row adds up the others: delete it, or rename it if it is a buffer");
    model->buffers = (snug_buffers){.struct_size = sizeof model->buffers,
                                    .count = reader.names.count,
                                    .lower = reader.lower.at,
                                    .upper = reader.upper.at,
                                    .size = reader.numbers[SIZE].at,
                                    .alignment = reader.numbers[ALIGNMENT].at,
                                    .pinned = reader.numbers[OFFSET].at,
                                    .hint = reader.numbers[HINT].at,
                                    .names = reader.names.at,
                                    .gaps = reader.gaps.at,
                                    .gap_count = reader.gaps.count};
    model->carries_plan = reader.place[OFFSET] != 0;
    model->arenas = reader.has_further_arenas ? reader.arenas.at : NULL;
    snug_status status = snug_validate_buffers(&model->buffers, &culprit, err);
    return snug_locate(
        status, text,
        culprit < reader.row_starts.count ? reader.row_starts.at[culprit] : text->begin, err);
}

static bool owns_text(const struct text *text)
{
    return snug_find_header(&(struct csv_rows){.text = text}, HEADINGS);
}

const struct format snug_csv_format = {
    .kind = "csv", .extension = ".csv", .owns_text = owns_text, .read_text = read_csv};
