/* The content of a file or of memory, a piece at a time, and unpacked if it is gzipped. */
#ifndef SNUG_API_INPUT_H
#define SNUG_API_INPUT_H

#include "api/files.h"

struct input {
    struct pool pool;
    const char *name;
    int descriptor;
    bool is_opened; /* We opened the descriptor and must close it, unlike standard input. */
    bool has_more;  /* The file has not ended. False for memory. */
    uint8_t *buffer;
    const uint8_t *at, *end; /* Bytes that are read but not yet used, before any inflating. */
    uint64_t fetched;        /* How many bytes come before `end`. */
    uint64_t expected;       /* The size of the content, or 0 if that is not known. */
    struct z_stream_s *inflater;
    bool is_unpacked; /* The last member of the gzip data has ended. */
};

/* Close it even after a failure. It must not move while it is open. */
snug_status snug_open_input(const snug_allocator *allocator, struct origin origin,
                            struct input *input, snug_error *err);
void snug_close_input(struct input *input);

/* A pull_fn, whose context is the input. */
snug_status snug_pull_input(void *context, uint8_t *to, size_t room, size_t *count,
                            snug_error *err);

/* Returns `head`, which was pulled already, and the rest of the input, as one allocation of
 * `pool`. */
snug_status snug_read_rest(struct pool *pool, struct input *input, struct bytes head,
                           struct bytes *bytes, snug_error *err);

/* Fills an empty model. If `kind` is NULL, the format is detected from the input. */
snug_status snug_recognise_and_read(struct pool *scratch, snug_model *model, struct origin origin,
                                    const char *kind, snug_error *err);

#endif
