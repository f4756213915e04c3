/* Writes a temporary file, and moves or copies it to its destination. */
#include "api/staged.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40
};

static snug_status cannot_write(const struct staged_file *staged, int number, snug_error *err)
{
    return snug_system_error(staged->path, "write it", number, err);
}

/* Unlike realpath, this also follows a link to a file that is yet to be made. */
static snug_status follow_links(struct pool *pool, const char **path)
{
    char target[PATH_MAX];
    for (int i = 0; i < MAX_LINKS; i++) {
        ssize_t length = readlink(*path, target, sizeof target);
        if (length <= 0)
            break;
        NEED(*path = snug_format(pool, "%.*s%.*s", *target == '/' ? 0 : snug_folder_length(*path),
                                 *path, (int)length, target));
    }
    return SNUG_OK;
}

snug_status snug_locate_staged(struct pool *pool, struct staged_file *staged, snug_error *err)
{
    staged->exists = stat(staged->path, &staged->old) == 0;
    if (staged->exists ? access(staged->path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(staged, errno, err);
    staged->is_stream = staged->exists && (!S_ISREG(staged->old.st_mode) || !staged->old.st_nlink);
    if (staged->is_stream)
        return SNUG_OK;
    staged->destination = staged->path;
    TRY(follow_links(pool, &staged->destination));
    int length = snug_folder_length(staged->destination);
    staged->leaf = staged->destination + length;
    NEED(staged->folder = snug_format(pool, "%.*s.", length, staged->destination));
    return stat(staged->folder, &staged->parent) == 0 ? SNUG_OK : cannot_write(staged, errno, err);
}

bool snug_staged_collide(const struct staged_file *a, const struct staged_file *b)
{
    return !a->is_stream && !b->is_stream && a->parent.st_dev == b->parent.st_dev &&
           a->parent.st_ino == b->parent.st_ino && strcmp(a->leaf, b->leaf) == 0;
}

static bool take_owner_and_mode(const struct staged_file *staged)
{
    struct stat own;
    if (fstat(staged->descriptor, &own) != 0 ||
        ((own.st_uid != staged->old.st_uid || own.st_gid != staged->old.st_gid) &&
         fchown(staged->descriptor, staged->old.st_uid, staged->old.st_gid) != 0))
        return false;
    fchmod(staged->descriptor, staged->old.st_mode & 0777);
    return true;
}

snug_status snug_open_staged(struct pool *pool, struct staged_file *staged, snug_error *err)
{
    if (staged->is_stream) {
        staged->descriptor = open(staged->path, O_WRONLY | O_CLOEXEC);
        return staged->descriptor >= 0 ? SNUG_OK : cannot_write(staged, errno, err);
    }
    /* mkstemp would not do, since a new file must get its mode from the umask. One that replaces
     * another is private until it has that one's owner and mode. */
    const char *name;
    unsigned attempt = 0;
    do {
        NEED(name =
                 snug_format(pool, "%ssnugfit-%ld-%u", staged->folder, (long)getpid(), attempt++));
        staged->descriptor =
            open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, staged->exists ? 0600 : 0666);
    } while (staged->descriptor < 0 && errno == EEXIST);
    if (staged->descriptor < 0)
        return cannot_write(staged, errno, err);
    staged->temporary = name;
    staged->is_copied = staged->exists && !take_owner_and_mode(staged);
    return SNUG_OK;
}

bool snug_write_staged(void *context, const void *data, size_t size)
{
    struct staged_file *staged = context;
    for (const char *at = data; size;) {
        ssize_t written = write(staged->descriptor, at, size);
        if (written < 0 && errno != EINTR) {
            staged->error = errno;
            return false;
        }
        at += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

snug_status snug_close_staged(struct staged_file *staged, snug_error *err)
{
    /* Without the sync, a power cut could take both the old file and the new. */
    if (!staged->error && staged->exists && !staged->is_stream && fsync(staged->descriptor) != 0 &&
        errno != EINVAL && errno != ENOTSUP)
        staged->error = errno;
    if (close(staged->descriptor) != 0 && !staged->error)
        staged->error = errno;
    staged->descriptor = -1;
    return staged->error ? cannot_write(staged, staged->error, err) : SNUG_OK;
}

/* Room is claimed first, so that a full disk leaves the old content. */
static snug_status copy_into_place(struct staged_file *staged, snug_error *err)
{
    struct stat finished;
    if (stat(staged->temporary, &finished) != 0 ||
        (staged->descriptor = open(staged->destination, O_WRONLY | O_CLOEXEC)) < 0)
        return cannot_write(staged, errno, err);
#if _POSIX_ADVISORY_INFO > 0
    int number = posix_fallocate(staged->descriptor, 0, finished.st_size);
    if ((number == ENOSPC || number == EDQUOT) &&
        ftruncate(staged->descriptor, staged->old.st_size) == 0)
        return cannot_write(staged, number, err);
#endif
    if (!snug_copy_file(staged->temporary, snug_write_staged, staged) ||
        ftruncate(staged->descriptor, finished.st_size) != 0)
        staged->error = errno;
    return snug_close_staged(staged, err);
}

snug_status snug_publish_staged(struct staged_file *staged, snug_error *err)
{
    if (staged->is_stream)
        return SNUG_OK;
    if (staged->is_copied)
        return copy_into_place(staged, err);
    if (rename(staged->temporary, staged->destination) == 0) {
        staged->temporary = NULL;
        return SNUG_OK;
    }
    return errno == EBUSY /* The file is a mount point, as one given to a container is. */
               ? copy_into_place(staged, err)
               : snug_system_error(staged->path, "replace it", errno, err);
}

void snug_discard_staged(struct staged_file *staged)
{
    if (staged->descriptor >= 0)
        close(staged->descriptor);
    if (staged->temporary)
        unlink(staged->temporary);
}
