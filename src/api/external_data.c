/* Finds an ONNX model's external data files when it is loaded, and keeps their content for
 * saving. */
#include "api/external_data.h"

#include <errno.h>

#include "base/arith.h"
#include "formats/onnx/external.h"

#ifdef __APPLE__
#define st_ctim st_ctimespec
#endif

/* The limit of an ONNX file itself. Keeping more would make loading slow, or fill the disk. */
#define MAX_KEPT_BYTES ((uint64_t)2 << 30)

const char *snug_path_beside(struct pool *pool, const char *path, const char *location)
{
    return snug_format(pool, "%.*s%s", *location == '/' ? 0 : snug_folder_length(path), path,
                       location);
}

static snug_status list_file(void *context, struct data_reference *reference)
{
    snug_model *model = context;
    uint32_t earlier;
    if (!model->external_data)
        NEW(&model->pool, model->external_data, 1);
    struct external_data *data = model->external_data;
    if (snug_names_find(&data->by_location, reference->location) != SNUG_NONE)
        return SNUG_OK;
    const char *location =
        snug_copy_text(&model->pool, reference->location, strlen(reference->location));
    NEED(location);
    PUSH(&model->pool, data->files, (struct data_file){.location = location});
    return snug_names_add(&model->pool, &data->by_location, location,
                          (uint32_t)data->files.count - 1, &earlier);
}

static bool is_in_folder_of(const char *file, const char *real_path)
{
    return real_path && strncmp(file, real_path, (size_t)snug_folder_length(real_path)) == 0;
}

/* In a download cache the model and its data are both links, so either's folder counts. */
static snug_status find_file(struct pool *scratch, snug_model *model, const char *path,
                             struct data_file *file)
{
    const char *named = snug_path_beside(scratch, path, file->location);
    const char *folder = snug_path_beside(scratch, path, ".");
    NEED(named && folder);
    if (stat(named, &file->seen) != 0 || !S_ISREG(file->seen.st_mode))
        return SNUG_OK;
    TRY(snug_real_path(&model->pool, named, &file->path));
    TRY(snug_real_path(scratch, folder, &folder));
    if (folder && folder[1])
        NEED(folder = snug_format(scratch, "%s/", folder));
    file->is_outside = file->path && !is_in_folder_of(file->path, folder) &&
                       !is_in_folder_of(file->path, model->source);
    return SNUG_OK;
}

struct room {
    uint8_t *at;
    size_t left;
};

static bool fill(void *context, const void *data, size_t size)
{
    struct room *room = context;
    if (size > room->left)
        return false;
    memcpy(room->at, data, size);
    room->at += size;
    room->left -= size;
    return true;
}

static snug_status keep_file(struct pool *pool, struct data_file *file)
{
    size_t size = (size_t)file->seen.st_size;
    if (size >= MIN_MAPPED_BYTES) {
        file->kept = snug_map_copy(file->path);
        file->is_mapped = true;
        return SNUG_OK;
    }
    uint8_t *bytes;
    NEW(pool, bytes, size);
    struct room room = {bytes, size};
    if (snug_copy_file(file->path, fill, &room) && !room.left)
        file->kept = (struct bytes){bytes, size};
    return SNUG_OK;
}

static snug_status read_data_file(const snug_model *model, const char *location,
                                  struct bytes *bytes, snug_error *err)
{
    const struct external_data *data = model->external_data;
    const struct data_file *file = &data->files.at[snug_names_find(&data->by_location, location)];
    *bytes = file->kept;
    return file->kept.at
               ? SNUG_OK
               : BAD_INPUT(err, "its external data '%.200s' %s", location,
                           !file->path        ? "is not beside the model's file"
                           : file->is_outside ? "lies outside the model's folder"
                                              : "cannot be read, or takes more than 2 GiB");
}

snug_status snug_keep_external_data(struct pool *scratch, snug_model *model, const char *path,
                                    snug_error *err)
{
    uint64_t total = 0;
    model->read_data_file = read_data_file;
    snug_status status =
        snug_onnx_visit_references(scratch, model, list_file, model, &(struct splices){0}, err);
    if (status == SNUG_BAD_INPUT)
        snug_error_prefix(err, "%s: ", model->name);
    if (status != SNUG_OK || !model->external_data || !path)
        return status;
    FOR_EACH (struct data_file, file, model->external_data->files) {
        TRY(find_file(scratch, model, path, file));
        total = saturating_add(total, file->path ? (uint64_t)file->seen.st_size : 0);
    }
    FOR_EACH (struct data_file, file, model->external_data->files)
        if (file->path && !file->is_outside && total <= MAX_KEPT_BYTES)
            TRY(keep_file(&model->pool, file));
    return SNUG_OK;
}

void snug_unmap_external_data(const snug_model *model)
{
    if (!model->external_data)
        return;
    FOR_EACH (const struct data_file, file, model->external_data->files)
        if (file->is_mapped)
            snug_unmap_file(file->kept);
}

snug_status snug_require_unchanged(const struct data_file *file, snug_error *err)
{
    struct stat now;
    const struct stat *seen = &file->seen;
    if (file->kept.at ||
        (stat(file->path, &now) == 0 && now.st_ino == seen->st_ino &&
         now.st_size == seen->st_size && now.st_ctim.tv_sec == seen->st_ctim.tv_sec &&
         now.st_ctim.tv_nsec == seen->st_ctim.tv_nsec))
        return SNUG_OK;
    return FAIL(err, SNUG_IO_ERROR,
                "the external data %s has changed since the model was loaded: plan it again",
                file->path);
}

snug_status snug_write_data_file(const struct data_file *file, snug_sink_fn sink, void *context,
                                 snug_error *err)
{
    enum {
        PIECE_BYTES = 8 << 20
    };
    if (!file->kept.at && !snug_copy_file(file->path, sink, context))
        return snug_system_error(file->path, "copy it", errno, err);
    for (size_t done = 0; done < file->kept.size; done += PIECE_BYTES) {
        struct bytes piece = {file->kept.at + done, MIN(file->kept.size - done, PIECE_BYTES)};
        if (file->is_mapped)
            snug_release_pages(file->kept, piece);
        if (!sink(context, piece.at, piece.size))
            return sink_failed(err);
    }
    return snug_require_unchanged(file, err);
}
