#include "api/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40
};

static snug_status cannot_write(const struct draft *draft, int number, snug_error *err)
{
    return snug_system_error(draft->path, "write it", number, err);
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

snug_status snug_locate_draft(struct pool *pool, struct draft *draft, snug_error *err)
{
    draft->exists = stat(draft->path, &draft->old) == 0;
    if (draft->exists ? access(draft->path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(draft, errno, err);
    draft->is_stream = draft->exists && (!S_ISREG(draft->old.st_mode) || !draft->old.st_nlink);
    if (draft->is_stream)
        return SNUG_OK;
    draft->destination = draft->path;
    TRY(follow_links(pool, &draft->destination));
    int length = snug_folder_length(draft->destination);
    draft->leaf = draft->destination + length;
    NEED(draft->folder = snug_format(pool, "%.*s.", length, draft->destination));
    return stat(draft->folder, &draft->parent) == 0 ? SNUG_OK : cannot_write(draft, errno, err);
}

bool snug_drafts_collide(const struct draft *a, const struct draft *b)
{
    return !a->is_stream && !b->is_stream && a->parent.st_dev == b->parent.st_dev &&
           a->parent.st_ino == b->parent.st_ino && strcmp(a->leaf, b->leaf) == 0;
}

static bool take_owner_and_mode(const struct draft *draft)
{
    struct stat own;
    if (fstat(draft->descriptor, &own) != 0 ||
        ((own.st_uid != draft->old.st_uid || own.st_gid != draft->old.st_gid) &&
         fchown(draft->descriptor, draft->old.st_uid, draft->old.st_gid) != 0))
        return false;
    fchmod(draft->descriptor, draft->old.st_mode & 0777);
    return true;
}

snug_status snug_open_draft(struct pool *pool, struct draft *draft, snug_error *err)
{
    if (draft->is_stream) {
        draft->descriptor = open(draft->path, O_WRONLY | O_CLOEXEC);
        return draft->descriptor >= 0 ? SNUG_OK : cannot_write(draft, errno, err);
    }
    /* mkstemp would not do, since a new file must get its mode from the umask. One that replaces
     * another is private until it has that one's owner and mode. */
    const char *name;
    unsigned attempt = 0;
    do {
        NEED(name =
                 snug_format(pool, "%ssnugfit-%ld-%u", draft->folder, (long)getpid(), attempt++));
        draft->descriptor =
            open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, draft->exists ? 0600 : 0666);
    } while (draft->descriptor < 0 && errno == EEXIST);
    if (draft->descriptor < 0)
        return cannot_write(draft, errno, err);
    draft->temporary = name;
    draft->is_copied = draft->exists && !take_owner_and_mode(draft);
    return SNUG_OK;
}

bool snug_write_draft(void *context, const void *data, size_t size)
{
    struct draft *draft = context;
    for (const char *at = data; size;) {
        ssize_t written = write(draft->descriptor, at, size);
        if (written < 0 && errno != EINTR) {
            draft->error = errno;
            return false;
        }
        at += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

snug_status snug_close_draft(struct draft *draft, snug_error *err)
{
    /* Without the sync, a power cut could take both the old file and the new. */
    if (!draft->error && draft->exists && !draft->is_stream && fsync(draft->descriptor) != 0 &&
        errno != EINVAL && errno != ENOTSUP)
        draft->error = errno;
    if (close(draft->descriptor) != 0 && !draft->error)
        draft->error = errno;
    draft->descriptor = -1;
    return draft->error ? cannot_write(draft, draft->error, err) : SNUG_OK;
}

/* Room is claimed first, so that a full disk leaves the old content. */
static snug_status copy_into_place(struct draft *draft, snug_error *err)
{
    struct stat whole;
    if (stat(draft->temporary, &whole) != 0 ||
        (draft->descriptor = open(draft->destination, O_WRONLY | O_CLOEXEC)) < 0)
        return cannot_write(draft, errno, err);
#if _POSIX_ADVISORY_INFO > 0
    int number = posix_fallocate(draft->descriptor, 0, whole.st_size);
    if ((number == ENOSPC || number == EDQUOT) &&
        ftruncate(draft->descriptor, draft->old.st_size) == 0)
        return cannot_write(draft, number, err);
#endif
    if (!snug_copy_file(draft->temporary, snug_write_draft, draft) ||
        ftruncate(draft->descriptor, whole.st_size) != 0)
        draft->error = errno;
    return snug_close_draft(draft, err);
}

snug_status snug_publish_draft(struct draft *draft, snug_error *err)
{
    if (draft->is_stream)
        return SNUG_OK;
    if (draft->is_copied)
        return copy_into_place(draft, err);
    if (rename(draft->temporary, draft->destination) == 0) {
        draft->temporary = NULL;
        return SNUG_OK;
    }
    return errno == EBUSY /* The file is a mount point, as one given to a container is. */
               ? copy_into_place(draft, err)
               : snug_system_error(draft->path, "replace it", errno, err);
}

void snug_discard_draft(struct draft *draft)
{
    if (draft->descriptor >= 0)
        close(draft->descriptor);
    if (draft->temporary)
        unlink(draft->temporary);
}
