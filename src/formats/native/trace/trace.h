/* A heap's events as a table, or as PyTorch's profiler writes them (docs/formats.md). */
#ifndef SNUG_FORMATS_NATIVE_TRACE_TRACE_H
#define SNUG_FORMATS_NATIVE_TRACE_TRACE_H

#include "formats/model.h"

extern const struct format snug_trace_format;

void snug_write_trace(const snug_heap *heap, struct out *out);

#endif
