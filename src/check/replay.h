/* The state of a replay, shared by its parts: operators, copies, and steps that run regions. */
#ifndef SNUG_CHECK_REPLAY_H
#define SNUG_CHECK_REPLAY_H

#include "check/check.h"
#include "check/memory.h"

struct holding {
    uint32_t stamp;  /* The last when the buffer came to hold its tensor. */
    uint32_t block;  /* One more than the block in which it did; 0 if it never has. */
    uint32_t source; /* One more than the buffer that is being copied to it; else 0. */
};

/* Links in two lists of an operator's sharing, so that a wide one is not searched for each operand.
 * SNUG_NONE ends them. */
struct ways {
    uint32_t of_output, of_input;
};

struct replay {
    const snug_graph *graph;
    const snug_plan *plan;
    snug_share share;
    const snug_target *target;
    uint32_t in_flight;
    struct memory memory;
    uint64_t *bases;               /* For each memory: where it lies in the simulated one. */
    bool *is_open;                 /* For each block: whether the present step is within it. */
    bool *has_looped;              /* For each step. */
    struct holding *holdings;      /* For each buffer. */
    uint32_t *buffer_of;           /* For each operand of the present step: its buffer. */
    struct ways *ways;             /* For each operand of the present step: its first sharing. */
    VEC(struct ways) later_ways;   /* For each sharing of the present step: the next. */
    VEC(struct write) step_writes; /* By address. */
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

/* From now on, the buffer's bytes as they are count as its tensor. */
static inline void define_buffer(struct replay *replay, uint32_t buffer)
{
    if (holds_value(replay, buffer))
        replay->holdings[buffer] =
            (struct holding){last_stamp(&replay->memory), replay->block + 1, 0};
}

snug_status snug_require_untouched(const struct replay *replay, uint32_t buffer, uint32_t since);
snug_status snug_require_intact(const struct replay *replay, snug_buffer_list buffers);
snug_status snug_store(struct replay *replay, uint32_t buffer, struct byte_range bytes);

snug_status snug_replay_operator(struct replay *replay);
snug_status snug_replay_copy(struct replay *replay);
snug_status snug_replay_wait(struct replay *replay);

#endif
