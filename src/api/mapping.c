/* Maps a file, so that the parts of it that are never read cost nothing. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/files.h"
#include "base/bounds.h"

static bool is_mappable(const struct stat *about)
{
    return S_ISREG(about->st_mode) && about->st_size >= MIN_MAPPED_BYTES &&
           (uint64_t)about->st_size <= MAX_FILE_BYTES;
}

static struct bytes map(int descriptor)
{
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !is_mappable(&about))
        return (struct bytes){NULL, 0};
    void *at = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (at == MAP_FAILED)
        return (struct bytes){NULL, 0};
    madvise(at, (size_t)about.st_size, MADV_RANDOM);
    return (struct bytes){at, (size_t)about.st_size};
}

struct bytes snug_map_file(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !is_mappable(&about)) /* Opening a pipe would consume it. */
        return (struct bytes){NULL, 0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (struct bytes){NULL, 0};
    struct bytes bytes = map(descriptor);
    close(descriptor);
    return bytes;
}

static bool append(void *file, const void *data, size_t size)
{
    return fwrite(data, 1, size, file) == size;
}

struct bytes snug_map_copy(const char *path)
{
    struct stat about;
    struct rlimit limit; /* Writing past it would raise a signal. */
    struct bytes bytes = {NULL, 0};
    if (stat(path, &about) != 0 || !is_mappable(&about) || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
        (rlim_t)about.st_size > limit.rlim_cur)
        return bytes;
    FILE *copy = tmpfile();
    if (!copy)
        return bytes;
    if (snug_copy_file(path, append, copy) && fflush(copy) == 0)
        bytes = map(fileno(copy));
    (void)fclose(copy);
    return bytes;
}

/* One touch can make megabytes of a cached file resident. */
void snug_release_pages(struct bytes mapped, struct bytes next)
{
    madvise((void *)mapped.at, mapped.size, MADV_DONTNEED);
    if (next.size) {
        size_t into_page = (size_t)(next.at - mapped.at) % (size_t)sysconf(_SC_PAGESIZE);
        madvise((void *)(next.at - into_page), into_page + next.size, MADV_WILLNEED);
    }
}

void snug_unmap_file(struct bytes bytes)
{
    if (bytes.at)
        munmap((void *)bytes.at, bytes.size);
}
