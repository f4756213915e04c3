/* The sharding file (docs/sharding.md). */
#ifndef SNUG_FORMATS_NATIVE_SHARDED_SHARDED_FILE_H
#define SNUG_FORMATS_NATIVE_SHARDED_SHARDED_FILE_H

#include "formats/model.h"

snug_status snug_write_sharded(struct pool *scratch, const snug_sharded *sharded, struct out *out);

/* `whole` is the graph that was sharded. */
void snug_write_partition_specs(const snug_graph *whole, const snug_sharded *sharded,
                                struct out *out);

#endif
