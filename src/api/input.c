/* Reads input in pieces, and inflates gzip data on the way. */
#include "api/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"

enum {
    BUFFER_BYTES = 1 << 16,
    CHUNK = 1 << 20,
    GZIP_MAGIC_BYTES = 3
};

static size_t buffered(const struct input *input)
{
    return (size_t)(input->end - input->at);
}

/* Refills the buffer so that it holds at least GZIP_MAGIC_BYTES, unless the file ends. */
static snug_status fetch(struct input *input, snug_error *err)
{
    size_t kept = buffered(input);
    if (!input->has_more || kept >= GZIP_MAGIC_BYTES)
        return SNUG_OK;
    input->at = memmove(input->buffer, input->at, kept);
    input->end = input->at + kept;
    while (input->has_more && (kept = buffered(input)) < GZIP_MAGIC_BYTES) {
        ssize_t count = read(input->descriptor, input->buffer + kept, BUFFER_BYTES - kept);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return snug_system_error(input->name, "read it", errno, err);
        input->has_more = count > 0;
        input->end += count;
        input->fetched += (uint64_t)count;
    }
    return SNUG_OK;
}

static bool is_at_gzip(const struct input *input)
{
    return buffered(input) >= GZIP_MAGIC_BYTES &&
           memcmp(input->at, "\x1f\x8b\x08", GZIP_MAGIC_BYTES) == 0;
}

static void copy_some(struct input *input, uint8_t *to, size_t room, size_t *count)
{
    *count = MIN(room, buffered(input));
    memcpy(to, input->at, *count);
    input->at += *count;
}

#ifdef SNUG_WITH_ZLIB
#define ZLIB_CONST
#include <zlib.h>

static void *allocate(void *pool, unsigned count, unsigned size)
{
    return snug_alloc(pool, count, size);
}

static void release(void *pool, void *memory)
{
    snug_release(pool, memory);
}

static snug_status start_inflating(struct input *input, snug_error *err)
{
    enum {
        GZIP_WINDOW = 16 + MAX_WBITS
    };
    (void)err;
    NEW(&input->pool, input->inflater, 1);
    *input->inflater = (z_stream){.zalloc = allocate, .zfree = release, .opaque = &input->pool};
    input->expected = 0;
    return inflateInit2(input->inflater, GZIP_WINDOW) == Z_OK ? SNUG_OK : SNUG_NO_MEMORY;
}

static snug_status inflate_some(struct input *input, uint8_t *to, size_t room, size_t *count,
                                snug_error *err)
{
    z_stream *stream = input->inflater;
    stream->next_in = input->at;
    stream->avail_in = (unsigned)MIN(buffered(input), CHUNK);
    stream->next_out = to;
    stream->avail_out = (unsigned)MIN(room, CHUNK);
    int result = inflate(stream, Z_NO_FLUSH);
    input->at = stream->next_in;
    *count = (size_t)(stream->next_out - to);
    if (result == Z_STREAM_END) {
        TRY(fetch(input, err));
        input->is_unpacked = !is_at_gzip(input);
        result = inflateReset(stream);
    }
    if (result == Z_OK || result == Z_MEM_ERROR)
        return result == Z_OK ? SNUG_OK : SNUG_NO_MEMORY;
    return BAD_INPUT(err, "%s: at byte %" PRIu64 ", the gzip data is %s", input->name,
                     input->fetched - buffered(input),
                     result == Z_BUF_ERROR ? "truncated" : "corrupt");
}

#else

static snug_status start_inflating(struct input *input, snug_error *err)
{
    return BAD_INPUT(err, "%s: this Snugfit was built without zlib: gunzip the file first",
                     input->name);
}

#define inflate_some(input, to, room, count, err) start_inflating(input, err)

#endif

snug_status snug_pull_input(void *context, uint8_t *to, size_t room, size_t *count, snug_error *err)
{
    struct input *input = context;
    for (*count = 0; *count < room;) {
        size_t more = 0;
        TRY(fetch(input, err));
        if (input->inflater ? input->is_unpacked : !buffered(input))
            break;
        if (input->inflater)
            TRY(inflate_some(input, to + *count, room - *count, &more, err));
        else
            copy_some(input, to + *count, room - *count, &more);
        *count += more;
    }
    return SNUG_OK;
}

static snug_status open_file(struct input *input, const char *path, snug_error *err)
{
    struct stat about;
    NEED(input->buffer = snug_alloc_small(&input->pool, BUFFER_BYTES));
    input->at = input->end = input->buffer;
    if (strcmp(path, "-") == 0)
        input->descriptor = STDIN_FILENO;
    else if ((input->descriptor = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
        input->is_opened = true;
    else
        return snug_system_error(path, "open it", errno, err);
    input->has_more = true;
    if (fstat(input->descriptor, &about) == 0 && S_ISREG(about.st_mode))
        input->expected = (uint64_t)about.st_size;
    return fetch(input, err);
}

snug_status snug_open_input(const snug_allocator *allocator, struct origin origin,
                            struct input *input, snug_error *err)
{
    *input = (struct input){.pool = snug_pool(allocator)};
    if (!origin.name)
        return BAD_INPUT(err, "the path is NULL");
    input->name = name_of_origin(origin);
    if (origin.is_path) {
        TRY(open_file(input, origin.name, err));
    } else if (origin.size > MAX_FILE_BYTES || (origin.size && !origin.data)) {
        return BAD_INPUT(err, "%s: the data is NULL or too large", origin.name);
    } else if (origin.size) {
        input->at = origin.data;
        input->end = input->at + origin.size;
        input->expected = input->fetched = origin.size;
    }
    return is_at_gzip(input) ? start_inflating(input, err) : SNUG_OK;
}

void snug_close_input(struct input *input)
{
    if (input->is_opened)
        close(input->descriptor);
    snug_pool_free(&input->pool);
}

static snug_status limit_size(const struct input *input, uint64_t held, snug_error *err)
{
    if (MAX(input->expected, held) > MAX_FILE_BYTES)
        return BAD_INPUT(err, "%s: %sthe file is too large: the most is %" PRIu64 " GiB",
                         input->name, input->inflater ? "unpacked, " : "", MAX_FILE_BYTES >> 30);
    if (held > ALWAYS_UNPACKED_BYTES && held / MAX_GZIP_RATIO > input->fetched - buffered(input))
        return BAD_INPUT(err,
                         "%s: it unpacks to over %d times its size, and over %" PRIu64 " MiB: "
                         "if that is meant, gunzip it first",
                         input->name, MAX_GZIP_RATIO, ALWAYS_UNPACKED_BYTES >> 20);
    return SNUG_OK;
}

snug_status snug_read_rest(struct pool *pool, struct input *input, struct bytes head,
                           struct bytes *bytes, snug_error *err)
{
    VEC(uint8_t) data = {.count = head.size};
    for (size_t room = 0, more = 0; more == room; data.count += more) {
        TRY(limit_size(input, data.count, err));
        RESERVE(pool, data, MAX((size_t)input->expected, data.count) + 4096);
        room = MIN(data.room - data.count - 1, CHUNK);
        TRY(snug_pull_input(input, data.at + data.count, room, &more, err));
    }
    NEED(data.at);
    if (head.size)
        memcpy(data.at, head.at, head.size);
    data.at[data.count] = 0;
    *bytes = (struct bytes){data.at, data.count};
    return SNUG_OK;
}

snug_status snug_get_bytes(struct pool *pool, struct origin origin, struct bytes *bytes,
                           snug_error *err)
{
    struct input input;
    snug_status status = snug_open_input(&pool->allocator, origin, &input, err);
    if (status == SNUG_OK)
        status = snug_read_rest(pool, &input, (struct bytes){NULL, 0}, bytes, err);
    snug_close_input(&input);
    return status;
}
