/* Reads files, and answers questions about paths. */
#include "api/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *snug_name_of_path(const char *path)
{
    return strcmp(path, "-") == 0 ? PIPED_NAME : path;
}

bool snug_has_extension(const char *path, const char *extension)
{
    size_t length = strlen(path), wanted = strlen(extension);
    return length >= wanted && snug_spells(path + length - wanted, wanted, extension);
}

snug_status snug_system_error(const char *path, const char *action, int number, snug_error *err)
{
    return FAIL(err, SNUG_IO_ERROR, "%s: cannot %s: %s", path, action, strerror(number));
}

snug_status snug_read_file(struct pool *pool, const char *path, struct bytes *bytes,
                           snug_error *err)
{
    return snug_get_bytes(pool, (struct origin){.name = path, .is_path = true}, bytes, err);
}

bool snug_copy_file(const char *path, snug_sink_fn sink, void *context)
{
    char piece[1 << 15];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t count;
    do
        count = read(descriptor, piece, sizeof piece);
    while (count > 0 ? sink(context, piece, (size_t)count) : count < 0 && errno == EINTR);
    int number = errno;
    close(descriptor);
    errno = number;
    return count == 0;
}

int snug_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

snug_status snug_real_path(struct pool *pool, const char *path, const char **real)
{
    char resolved[PATH_MAX];
    *real = NULL;
    if (realpath(path, resolved))
        NEED(*real = snug_copy_text(pool, resolved, strlen(resolved)));
    return SNUG_OK;
}

bool snug_is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

snug_status snug_protect_source(const snug_model *model, const char *path, snug_output output,
                                snug_error *err)
{
    bool is_source =
        (output != SNUG_OUTPUT_MODEL || model->tiled) && snug_is_same_file(path, model->source);
    FOR_EACH (const char *const, source, model->joined_sources)
        is_source |= snug_is_same_file(path, *source);
    if (is_source)
        return BAD_INPUT(err, "%s: cannot write it: this output would replace the input", path);
    return SNUG_OK;
}
