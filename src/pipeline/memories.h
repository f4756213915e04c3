/* Several memories as one address space, so that the packer fills them all at once: the fixed ones
 * first, each closed by a fence that reaches to the next, and above them the arena. */
#ifndef SNUG_PIPELINE_MEMORIES_H
#define SNUG_PIPELINE_MEMORIES_H

#include "ir/plan/plan.h"

struct address_space {
    uint64_t *bases; /* For each memory; the arena's is bases[0], and the highest. */
    size_t count;
};

snug_status snug_lay_out_memories(struct pool *pool, const snug_graph *graph, uint64_t alignment,
                                  struct address_space *space, snug_error *err);

/* Sets the buffer's memory and offset. */
void snug_locate_buffer(const struct address_space *space, uint64_t address, snug_buffer *buffer);

/* Between heights in the address space and the bytes that a plan is said to need. */
uint64_t snug_height_for(const snug_graph *graph, const struct address_space *space,
                         uint64_t needed);
uint64_t snug_needed_for(const snug_graph *graph, const struct address_space *space,
                         uint64_t height);

#endif
