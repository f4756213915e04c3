/* Buffered output. A failure is remembered, so that writers need to check only once, at the end. */
#ifndef SNUG_FORMATS_CODEC_TEXT_OUT_H
#define SNUG_FORMATS_CODEC_TEXT_OUT_H

#include "base/error.h"
#include "snugfit/model.h"

struct out {
    snug_sink_fn sink;
    void *context;
    bool failed;
    size_t used;
    char buffer[16384];
};

void snug_put_bytes(struct out *out, const void *data, size_t size);
void snug_put(struct out *out, const char *text);
void snug_put_unsigned(struct out *out, uint64_t value);
void snug_put_signed(struct out *out, int64_t value);

/* For short pieces: the output is cut at 1000 bytes. */
void snug_put_format(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* False if anything failed to reach the sink. */
bool snug_flush(struct out *out);

#endif
