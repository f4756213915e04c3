/* Rows and cells of delimited text, as spreadsheets and scripts write them. */
#ifndef SNUG_FORMATS_NATIVE_CSV_CELLS_H
#define SNUG_FORMATS_NATIVE_CSV_CELLS_H

#include "formats/codec/text/out.h"
#include "formats/codec/text/text.h"

/* A cell's text, without its quotes and the spaces around it. */
struct csv_cell {
    const char *begin, *end;
    bool quoted; /* If so, each quote inside is doubled. */
};

struct csv_rows {
    struct pool *pool;
    const struct text *text;
    const char *at; /* The start of the next row. */
    char delimiter;
    size_t width; /* The number of columns in the header. */
    VEC(struct csv_cell) cells;
};

/* Reads the row that snug_find_header has found. */
snug_status snug_read_header_row(struct csv_rows *rows, snug_error *err);

/* Reads the next row that is neither blank nor a comment, and refuses one that is wider than the
 * header. `*start` is where the row starts, or NULL at the end of the text. */
snug_status snug_next_row(struct csv_rows *rows, const char **start, snug_error *err);

/* Finds the delimiter, and moves to the first row that has two of `headings`, a list that ends with
 * NULL. Returns a bit for each heading in that row, or 0 if there is no such row. */
unsigned snug_find_header(struct csv_rows *rows, const char *const *headings);

/* The index of the cell in `headings`, or the index of the final NULL if it is not there. */
size_t snug_heading_of(struct csv_cell cell, const char *const *headings);

/* Refuses a cell of the header row that looks like a misspelling of the missing heading
 * `absent`. */
snug_status snug_refuse_misspelt_column(const struct csv_rows *rows, const char *const *headings,
                                        const char *absent, bool is_required, snug_error *err);

/* `place` counts from 1. The cell is empty if that is 0, or past the row's end. */
struct csv_cell snug_cell_at(const struct csv_rows *rows, size_t place);

/* A name that a spreadsheet would take for a formula is written with an apostrophe in front, and
 * read without it. `suffix` needs no quotes. */
snug_status snug_cell_name(struct pool *pool, struct csv_cell cell, const char **name);
void snug_put_cell(struct out *out, const char *name, const char *suffix);

struct csv_cell snug_trimmed(struct csv_cell cell, char delimiter);

/* Returns NULL on success, or else why the cell is not an integer. */
const char *snug_cell_integer(struct csv_cell cell, char delimiter, int64_t *integer);

static inline size_t length_of(struct csv_cell cell)
{
    return (size_t)(cell.end - cell.begin);
}

/* The arguments for "%.*s". */
#define SHOWN_CELL(cell) (int)(length_of(cell) < 60 ? length_of(cell) : 60), (cell).begin

#endif
