/* Decides where a saved ONNX model's external data lies, and writes what has to move. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "api/external_data.h"
#include "base/arith.h"
#include "formats/codec/text/number.h"
#include "formats/onnx/external.h"

enum {
    FILE_ALIGNMENT = 1 << 14 /* Keeps tensors page-aligned, so a runtime can still map them. */
};

struct relocation {
    struct pool *pool;
    const struct external_data *data;
    uint64_t *starts; /* Of each file within the new one; SNUG_UNSET if it stays. */
    const char *data_path;
    struct splices splices;
    snug_model model; /* A shallow copy, with the splices. */
    struct planned planned;
    snug_error *err;
};

static snug_status write_data(const void *subject, snug_output output, snug_sink_fn sink,
                              void *context, snug_error *err)
{
    static const uint8_t ZEROS[FILE_ALIGNMENT];
    const struct relocation *relocation = subject;
    uint64_t end = 0;
    (void)output;
    for (size_t i = 0; i < relocation->data->files.count; i++) {
        const struct data_file *file = &relocation->data->files.at[i];
        if (relocation->starts[i] == SNUG_UNSET)
            continue;
        if (!sink(context, ZEROS, (size_t)(relocation->starts[i] - end)))
            return sink_failed(err);
        TRY(snug_write_data_file(file, sink, context, err));
        end = relocation->starts[i] + (uint64_t)file->seen.st_size;
    }
    return SNUG_OK;
}

static snug_status write_one_file(const void *file, snug_output output, snug_sink_fn sink,
                                  void *context, snug_error *err)
{
    (void)output;
    return snug_write_data_file(file, sink, context, err);
}

static bool matches_next_bytes(void *descriptor, const void *data, size_t size)
{
    char piece[4096];
    for (size_t done = 0; done < size;) {
        ssize_t count = read(*(int *)descriptor, piece, MIN(size - done, sizeof piece));
        if (count <= 0 || memcmp(piece, (const char *)data + done, (size_t)count) != 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool is_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

/* Whether the file already holds exactly what the writer would write. */
static bool has_content(const char *path, struct writer writer)
{
    snug_error ignored;
    char beyond;
    int file = is_file(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    bool is_equal = writer.write(writer.subject, SNUG_OUTPUT_MODEL, matches_next_bytes, &file,
                                 &ignored) == SNUG_OK &&
                    read(file, &beyond, 1) == 0;
    close(file);
    return is_equal;
}

/* Two models should not share a data file, since exporting one again would change the other. So the
 * data is copied, unless the model replaces its source, or the data is in place and was not kept.
 */
static snug_status must_move(const struct relocation *relocation, const struct data_file *file,
                             const char *path, bool *moves)
{
    const snug_model *model = &relocation->model;
    const char *there = snug_path_beside(relocation->pool, path, file->location);
    NEED(there);
    *moves = false;
    if (!file->path) /* If its own folder lacks the data, the copy is no worse than the source. */
        return model->source || is_file(there)
                   ? SNUG_OK
                   : BAD_INPUT(relocation->err,
                               "%s has no folder to take its external data from: give its path, or "
                               "first put the data at %s",
                               model->name, there);
    TRY(snug_require_unchanged(file, relocation->err));
    *moves = !snug_is_same_file(there, file->path) ||
             (file->kept.at &&
              !(snug_is_same_file(path, model->source) &&
                has_content(there, (struct writer){.subject = file, .write = write_one_file})));
    if (*moves && file->is_outside)
        return BAD_INPUT(relocation->err,
                         "the external data '%s' lies outside the folder of %s, so it is not "
                         "copied: write the model in that folder",
                         file->location, model->name);
    return SNUG_OK;
}

static bool read_count(const char *text, uint64_t most, uint64_t *count)
{
    struct decimal decimal;
    int64_t integer = 0;
    bool is_integer = !text || !*text ||
                      (snug_read_decimal(text, text + strlen(text), &decimal) &&
                       !snug_decimal_to_integer(&decimal, &integer));
    *count = (uint64_t)integer;
    return is_integer && *count <= most;
}

static snug_status move_reference(void *context, struct data_reference *reference)
{
    const struct relocation *relocation = context;
    uint32_t index = snug_names_find(&relocation->data->by_location, reference->location);
    uint64_t size = (uint64_t)relocation->data->files.at[index].seen.st_size, offset, length;
    if (relocation->starts[index] == SNUG_UNSET)
        return SNUG_OK;
    if (!read_count(reference->offset, size, &offset) ||
        !read_count(reference->length, size - offset, &length))
        return BAD_INPUT(relocation->err,
                         "a tensor lies outside the %" PRIu64
                         " bytes of the external data '%s': is that truncated?",
                         size, reference->location);
    if (!reference->length || !*reference->length)
        length = size - offset;
    reference->location = file_name_of(relocation->data_path);
    NEED(reference->offset =
             snug_format(relocation->pool, "%" PRIu64, relocation->starts[index] + offset));
    NEED(reference->length = snug_format(relocation->pool, "%" PRIu64, length));
    return SNUG_OK;
}

static snug_status output_for_data(const void *subject, const char *path, snug_output *output,
                                   snug_error *err)
{
    const struct relocation *relocation = subject;
    *output = SNUG_OUTPUT_MODEL;
    for (size_t i = 0; i < relocation->data->files.count; i++)
        if (relocation->starts[i] == SNUG_UNSET &&
            snug_is_same_file(path, relocation->data->files.at[i].path))
            return BAD_INPUT(err, "%s: cannot write it: the model still needs it", path);
    return SNUG_OK;
}

static snug_status relocate(struct relocation *relocation, const char *path, struct writer *data)
{
    uint64_t end = 0;
    NEW(relocation->pool, relocation->starts, relocation->data->files.count);
    NEED(relocation->data_path = snug_format(relocation->pool, "%s.data", path));
    *data = (struct writer){relocation, output_for_data, write_data, &relocation->data_path, 0};
    for (size_t i = 0; i < relocation->data->files.count; i++) {
        const struct data_file *file = &relocation->data->files.at[i];
        bool moves;
        TRY(must_move(relocation, file, path, &moves));
        relocation->starts[i] = moves ? round_up(end, FILE_ALIGNMENT) : SNUG_UNSET;
        if (moves) {
            end = relocation->starts[i] + (uint64_t)file->seen.st_size;
            data->path_count = 1;
        }
    }
    if (!data->path_count)
        return SNUG_OK;
    /* An existing data file is overwritten only together with its model. */
    if (!is_file(path) && is_file(relocation->data_path) &&
        !has_content(relocation->data_path, *data))
        return BAD_INPUT(relocation->err,
                         "its external data would replace %s: remove that, or choose another name",
                         relocation->data_path);
    return snug_onnx_visit_references(relocation->pool, &relocation->model, move_reference,
                                      relocation, &relocation->splices, relocation->err);
}

snug_status snug_writers_with_data(struct pool *pool, struct planned planned,
                                   const char *const *path, struct writer writers[2],
                                   snug_error *err)
{
    struct relocation *relocation;
    NEW(pool, relocation, 1);
    *relocation = (struct relocation){.pool = pool,
                                      .data = planned.model->external_data,
                                      .model = *planned.model,
                                      .planned = {&relocation->model, planned.plan},
                                      .err = err};
    relocation->model.splices = &relocation->splices;
    writers[1] = snug_writer_of(&relocation->planned, path, 1);
    snug_status status = relocate(relocation, *path, &writers[0]);
    if (status != SNUG_OK)
        snug_error_prefix(err, "%s: cannot write it: ", *path);
    return status;
}
