#include "formats/native/csv/cells.h"

#include <string.h>

#include "formats/codec/text/spelling.h"

static const char NO_BREAK_SPACE[] = "\xc2\xa0";

static size_t blank_at(const char *at, char delimiter)
{
    if (at[0] == NO_BREAK_SPACE[0] && at[1] == NO_BREAK_SPACE[1])
        return 2;
    return *at == ' ' || (*at == '\t' && delimiter != '\t');
}

static const char *skip_blanks(const char *at, char delimiter)
{
    while (blank_at(at, delimiter))
        at += blank_at(at, delimiter);
    return at;
}

struct csv_cell snug_trimmed(struct csv_cell cell, char delimiter)
{
    cell.begin = skip_blanks(cell.begin, delimiter);
    while (cell.end > cell.begin) {
        if (blank_at(cell.end - 1, delimiter) == 1)
            cell.end--;
        else if (length_of(cell) >= 2 && blank_at(cell.end - 2, delimiter) == 2)
            cell.end -= 2;
        else
            break;
    }
    return cell;
}

static bool ends_cell(char c, char delimiter)
{
    return c == delimiter || c == '\n' || c == '\r' || !c;
}

static snug_status read_cell(struct csv_rows *rows, struct csv_cell *cell, snug_error *err)
{
    const char *begin = skip_blanks(rows->at, rows->delimiter), *at = begin;
    if (*begin != '"') {
        while (!ends_cell(*at, rows->delimiter))
            at++;
        *cell = snug_trimmed((struct csv_cell){begin, at, false}, rows->delimiter);
        rows->at = at;
        return SNUG_OK;
    }
    for (at++; *at != '"' || at[1] == '"'; at += 1 + (*at == '"'))
        if (!*at)
            return BAD_INPUT(err, "this quote is never closed: is the file truncated?");
    *cell = (struct csv_cell){begin + 1, at, true};
    rows->at = skip_blanks(at + 1, rows->delimiter);
    if (!ends_cell(*rows->at, rows->delimiter))
        return BAD_INPUT(err, "text follows a closing quote: write a quote inside a cell as \"\"");
    return SNUG_OK;
}

static snug_status read_row(struct csv_rows *rows, snug_error *err)
{
    rows->cells.count = 0;
    for (;; rows->at++) {
        struct csv_cell cell;
        snug_status status = read_cell(rows, &cell, err);
        TRY(snug_locate(status, rows->text, rows->at, err));
        PUSH(rows->pool, rows->cells, cell);
        if (*rows->at != rows->delimiter)
            break;
    }
    rows->at += *rows->at == '\r';
    rows->at += *rows->at == '\n';
    return SNUG_OK;
}

/* Counts the cells up to the last that is not empty. 0 for a blank row or a comment. */
static size_t filled_cells(const struct csv_rows *rows)
{
    size_t filled = rows->cells.count;
    while (filled && !length_of(rows->cells.at[filled - 1]))
        filled--;
    return rows->cells.count == 1 && *rows->cells.at[0].begin == '#' ? 0 : filled;
}

snug_status snug_read_header_row(struct csv_rows *rows, snug_error *err)
{
    TRY(read_row(rows, err));
    rows->width = filled_cells(rows);
    return SNUG_OK;
}

snug_status snug_next_row(struct csv_rows *rows, const char **start, snug_error *err)
{
    while (*rows->at) {
        *start = rows->at;
        TRY(read_row(rows, err));
        size_t filled = filled_cells(rows);
        if (filled > rows->width)
            return BAD_TEXT(rows->text, rows->cells.at[rows->width].begin, err,
                            "this row has %zu cells, and the header %zu", filled, rows->width);
        if (filled)
            return SNUG_OK;
    }
    *start = NULL;
    return SNUG_OK;
}

size_t snug_heading_of(struct csv_cell cell, const char *const *headings)
{
    size_t i = 0;
    while (cell.begin < cell.end && (*cell.begin == '#' || *cell.begin == ' '))
        cell.begin++;
    while (cell.begin < cell.end && cell.end[-1] == ' ')
        cell.end--;
    while (headings[i] && !snug_spells(cell.begin, length_of(cell), headings[i]))
        i++;
    return i;
}

snug_status snug_refuse_misspelt_column(const struct csv_rows *rows, const char *const *headings,
                                        const char *absent, bool is_required, snug_error *err)
{
    FOR_EACH (const struct csv_cell, cell, rows->cells)
        if (!headings[snug_heading_of(*cell, headings)] &&
            snug_misspells(cell->begin, length_of(*cell), absent, is_required))
            return BAD_TEXT(rows->text, cell->begin, err,
                            "the column %s is missing, but there is '%.*s': %s", absent,
                            SHOWN_CELL(*cell), advice_on_typo(is_required));
    return SNUG_OK;
}

/* As snug_find_header, for the row at which `rows` stands. */
static unsigned headings_in(struct csv_rows rows, const char *const *headings)
{
    unsigned found = 0, count = 0;
    snug_error ignored;
    for (struct csv_cell cell; read_cell(&rows, &cell, &ignored) == SNUG_OK; rows.at++) {
        size_t heading = snug_heading_of(cell, headings);
        found |= headings[heading] ? 1U << heading : 0;
        count += headings[heading] != NULL;
        if (*rows.at != rows.delimiter)
            return count >= 2 ? found : 0;
    }
    return 0;
}

unsigned snug_find_header(struct csv_rows *rows, const char *const *headings)
{
    enum {
        LINES_TRIED = 50
    };
    rows->at = rows->text->begin;
    for (int tried = 0; *rows->at && tried < LINES_TRIED; tried++) {
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            rows->delimiter = *delimiter;
            unsigned found = headings_in(*rows, headings);
            if (found)
                return found;
        }
        rows->at += strcspn(rows->at, "\r\n");
        rows->at += strspn(rows->at, "\r\n");
    }
    return 0;
}

struct csv_cell snug_cell_at(const struct csv_rows *rows, size_t place)
{
    const char *end = rows->cells.at[rows->cells.count - 1].end;
    return place && place <= rows->cells.count ? rows->cells.at[place - 1]
                                               : (struct csv_cell){end, end, false};
}

static bool looks_like_formula(const char *name)
{
    name += strspn(name, "' \n"); /* A spreadsheet may trim a cell first. */
    return *name && strchr("=+-@\t\r", *name);
}

snug_status snug_cell_name(struct pool *pool, struct csv_cell cell, const char **name)
{
    char *to = snug_alloc_small(pool, length_of(cell) + 1);
    NEED(*name = to);
    for (const char *at = cell.begin; at < cell.end; at += 1 + (cell.quoted && *at == '"'))
        *to++ = *at;
    *to = '\0';
    *name += **name == '\'' && looks_like_formula(*name);
    return SNUG_OK;
}

void snug_put_cell(struct out *out, const char *name, const char *suffix)
{
    size_t length = strlen(name);
    bool quoted = name[strcspn(name, ",;\"\t\r\n\xa0")] || *name == ' ' ||
                  (length && name[length - 1] == ' ');
    snug_put(out, quoted ? "\"" : "");
    snug_put(out, looks_like_formula(name) ? "'" : "");
    for (const char *quote; (quote = strchr(name, '"')); name = quote + 1) {
        snug_put_bytes(out, name, (size_t)(quote - name));
        snug_put(out, "\"\"");
    }
    snug_put(out, name);
    snug_put(out, suffix);
    snug_put(out, quoted ? "\"" : "");
}
