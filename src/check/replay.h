/* The state of a replay, shared by its parts: operators, copies, and steps that run regions. */
#ifndef SNUG_CHECK_REPLAY_H
#define SNUG_CHECK_REPLAY_H

#include "check/check.h"
#include "check/memory.h"

/* Since when a buffer has held its tensor. */
struct holding {
    uint32_t stamp;  /* The current stamp when the buffer was defined. */
    uint32_t block;  /* 1 + the block in which it was defined, or 0 if it never was. */
    uint32_t source; /* 1 + the buffer that is being copied to it, or 0. */
};

/* Threads an operator's sharing entries into one list for each output and one for each input, so
 * that an operator with many operands is not searched for each. SNUG_NONE ends a list. */
struct sharing_links {
    uint32_t of_output, of_input;
};

struct replay {
    const snug_graph *graph;
    const snug_plan *plan;
    snug_share share;
    const snug_target *target;
    uint32_t in_flight;
    struct memory memory;
    uint64_t *bases;  /* For each of the plan's memories: its address in the simulated one. */
    bool *is_open;    /* For each block: whether the current step is inside it. */
    bool *has_looped; /* For each step: whether its loop has been replayed before. */
    struct holding *holdings; /* For each buffer. */
    uint32_t *buffer_of;      /* For each tensor that the current step uses: its buffer. */
    struct sharing_links *first_sharing; /* For each of those tensors: the heads of its lists. */
    /* For each sharing entry of the current step: the next in each list. */
    VEC(struct sharing_links) next_sharing;
    VEC(struct write) step_writes; /* The current step's writes, sorted by address. */
    VEC(struct byte_range) in_place;
    uint32_t step, block;
    snug_error *err;
};

static inline const snug_buffer *buffer_at(const struct replay *replay, uint32_t buffer)
{
    return &replay->plan->buffers.at[buffer];
}

static inline bool holds_value(const struct replay *replay, uint32_t buffer)
{
    return buffer != SNUG_NONE && is_value(replay->graph, buffer_at(replay, buffer)->tensor);
}

static inline struct byte_range bytes_of(const struct replay *replay, uint32_t id)
{
    const snug_buffer *buffer = buffer_at(replay, id);
    uint64_t address = replay->bases[buffer->memory] + buffer->offset;
    return (struct byte_range){address, address + bytes_held(replay->graph, replay->plan, buffer)};
}

/* Declares that the buffer holds its tensor from now on. */
static inline void define_buffer(struct replay *replay, uint32_t buffer)
{
    if (holds_value(replay, buffer))
        replay->holdings[buffer] =
            (struct holding){last_stamp(&replay->memory), replay->block + 1, 0};
}

/* Fails if any of the buffer's bytes has a stamp later than `since`. */
snug_status snug_require_untouched(const struct replay *replay, uint32_t buffer, uint32_t since);
/* Fails unless each buffer has been defined, and not overwritten since. */
snug_status snug_require_intact(const struct replay *replay, snug_buffer_list buffers);
snug_status snug_store(struct replay *replay, uint32_t buffer, struct byte_range bytes);

snug_status snug_replay_operator(struct replay *replay);
snug_status snug_replay_copy(struct replay *replay);
snug_status snug_replay_wait(struct replay *replay);

#endif
