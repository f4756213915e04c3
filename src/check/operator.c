/* Replays one operator: its inputs must be intact, and its writes may touch them only as the
 * graph's sharing allows. */
#include "base/arith.h"
#include "base/sort.h"
#include "check/replay.h"

static snug_status clobbered(const struct replay *replay, uint32_t buffer,
                             const struct write *write)
{
    struct byte_range ours = bytes_of(replay, buffer);
    uint64_t base = replay->bases[buffer_at(replay, buffer)->memory];
    uint64_t low = MAX(ours.low, write->bytes.low) - base,
             high = MIN(ours.high, write->bytes.high) - base;
    const char *victim = buffer_at(replay, buffer)->name,
               *culprit = buffer_at(replay, write->buffer)->name;
    if (write->step == replay->step || write->step == SNUG_NONE)
        return FAULT(replay->err,
                     "'%.300s' and '%.300s' both need bytes [%" PRIu64 ", %" PRIu64 ")", victim,
                     culprit, low, high);
    return FAULT(replay->err,
                 "'%.300s' is corrupt: step %" PRIu32 " wrote '%.300s' over its bytes [%" PRIu64
                 ", %" PRIu64 ")",
                 victim, write->step, culprit, low, high);
}

snug_status snug_require_untouched(const struct replay *replay, uint32_t buffer, uint32_t since)
{
    if (buffer == SNUG_NONE)
        return SNUG_OK;
    const struct write *write =
        snug_memory_written_since(&replay->memory, bytes_of(replay, buffer), since);
    return write ? clobbered(replay, buffer, write) : SNUG_OK;
}

snug_status snug_require_intact(const struct replay *replay, snug_buffer_list buffers)
{
    for (size_t i = 0; i < buffers.count; i++) {
        uint32_t buffer = buffers.at[i];
        if (buffer == SNUG_NONE)
            continue;
        uint32_t block = replay->holdings[buffer].block;
        if (replay->holdings[buffer].source)
            return FAULT(replay->err, "buffer %" PRIu32 " ('%.300s') is still being copied to",
                         buffer, buffer_at(replay, buffer)->name);
        /* A region may read its callers' constants, but not their values. */
        if (holds_value(replay, buffer) ? block != replay->block + 1
                                        : !block || !replay->is_open[block - 1])
            return FAULT(replay->err, "nothing has written buffer %" PRIu32 " ('%s')", buffer,
                         buffer_at(replay, buffer)->name);
        TRY(snug_require_untouched(replay, buffer, replay->holdings[buffer].stamp));
    }
    return SNUG_OK;
}

snug_status snug_store(struct replay *replay, uint32_t buffer, struct byte_range bytes)
{
    return snug_memory_write(&replay->memory, (struct write){bytes, buffer, replay->step});
}

/* Whether the plan's offsets make use of this sharing. */
static bool is_taken(const struct replay *replay, const snug_sharing *sharing, uint32_t input)
{
    uint64_t output = bytes_of(replay, replay->buffer_of[sharing->output]).low;
    uint64_t expected =
        bytes_of(replay, input).low + (uint64_t)snug_sharing_distance(replay->graph, sharing);
    if (sharing->kind == SNUG_SHARING_TRAIL)
        return output + sharing->bytes <= bytes_of(replay, input).low;
    return output == expected;
}

static bool is_allowed(const struct replay *replay, const snug_sharing *sharing)
{
    return sharing->required || replay->share == SNUG_SHARE_DEFAULT ||
           replay->share >=
               (sharing->kind == SNUG_SHARING_TRAIL ? SNUG_SHARE_OVERLAP : SNUG_SHARE_INPLACE);
}

static bool is_between_values(const snug_graph *graph, const snug_sharing *sharing)
{
    return is_value(graph, sharing->output) && in_arena(graph, sharing->output) &&
           is_value(graph, sharing->input) && in_arena(graph, sharing->input);
}

static int by_low(const void *a, const void *b)
{
    uint64_t x = ((const struct byte_range *)a)->low, y = ((const struct byte_range *)b)->low;
    return (x > y) - (x < y);
}

/* Writes the buffer, except for the parts that are views of inputs and so are already there. */
static snug_status produce(struct replay *replay, const struct op *op, uint32_t buffer,
                           uint32_t step_start)
{
    struct byte_range rest = bytes_of(replay, buffer);
    if (replay->holdings[buffer].source)
        return FAULT(replay->err, "'%.300s' is written while it is being copied to",
                     buffer_at(replay, buffer)->name);
    TRY(snug_require_untouched(replay, buffer, step_start));
    replay->in_place.count = 0;
    for (uint32_t i = replay->first_sharing[buffer_at(replay, buffer)->tensor].of_output;
         i != SNUG_NONE; i = replay->next_sharing.at[i].of_output) {
        const snug_sharing *view = &op->sharing[i];
        if (view->kind == SNUG_SHARING_VIEW && is_between_values(replay->graph, view) &&
            is_allowed(replay, view) && is_taken(replay, view, replay->buffer_of[view->input]))
            PUSH(replay->memory.pool, replay->in_place,
                 bytes_of(replay, replay->buffer_of[view->input]));
    }
    if (replay->in_place.count > 1)
        snug_sort(replay->in_place.at, replay->in_place.count, sizeof *replay->in_place.at, by_low);
    for (size_t i = 0; i < replay->in_place.count; i++) {
        TRY(snug_store(replay, buffer, (struct byte_range){rest.low, replay->in_place.at[i].low}));
        rest.low = MAX(rest.low, replay->in_place.at[i].high);
    }
    TRY(snug_store(replay, buffer, rest));
    define_buffer(replay, buffer);
    return SNUG_OK;
}

static bool may_overwrite(const struct replay *replay, const struct op *op, uint32_t output,
                          uint32_t input)
{
    for (uint32_t i = replay->first_sharing[buffer_at(replay, input)->tensor].of_input;
         i != SNUG_NONE; i = replay->next_sharing.at[i].of_input) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->kind != SNUG_SHARING_VIEW && is_allowed(replay, sharing) &&
            sharing->output == buffer_at(replay, output)->tensor &&
            is_taken(replay, sharing, input))
            return true;
    }
    return op->overlaps_freely;
}

static int by_address(const void *a, const void *b)
{
    return by_low(&((const struct write *)a)->bytes, &((const struct write *)b)->bytes);
}

static snug_status sort_step_writes(struct replay *replay, uint32_t step_start)
{
    replay->step_writes.count = 0;
    for (uint32_t stamp = step_start + 1; stamp <= last_stamp(&replay->memory); stamp++)
        PUSH(replay->memory.pool, replay->step_writes, replay->memory.writes.at[stamp]);
    if (replay->step_writes.count > 1)
        snug_sort(replay->step_writes.at, replay->step_writes.count, sizeof(struct write),
                  by_address);
    return SNUG_OK;
}

/* Refuses a write over the input that no sharing allows. A step's writes are sorted and disjoint,
 * so their ends are sorted too, and a binary search finds the first that matters. */
static snug_status check_overwrites(const struct replay *replay, const struct op *op,
                                    uint32_t input)
{
    const struct write *writes = replay->step_writes.at;
    struct byte_range bytes = bytes_of(replay, input);
    size_t first = 0;
    for (size_t end = replay->step_writes.count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (writes[middle].bytes.high <= bytes.low)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; i < replay->step_writes.count && writes[i].bytes.low < bytes.high; i++)
        if (!may_overwrite(replay, op, writes[i].buffer, input))
            return clobbered(replay, input, &writes[i]);
    return SNUG_OK;
}

static snug_status check_required_sharing(const struct replay *replay, const struct op *op)
{
    for (size_t i = 0; i < op->sharing_count; i++) {
        const snug_sharing *sharing = &op->sharing[i];
        if (sharing->required && is_between_values(replay->graph, sharing) &&
            !is_taken(replay, sharing, replay->buffer_of[sharing->input]))
            return FAULT(replay->err, "'%.300s' must lie on '%.300s', and does not",
                         replay->graph->tensors.at[sharing->output].name,
                         replay->graph->tensors.at[sharing->input].name);
    }
    return SNUG_OK;
}

static void note_operands(struct replay *replay, snug_buffer_list list)
{
    for (size_t i = 0; i < list.count; i++) {
        if (list.at[i] == SNUG_NONE)
            continue;
        uint32_t tensor = buffer_at(replay, list.at[i])->tensor;
        replay->buffer_of[tensor] = list.at[i];
        replay->first_sharing[tensor] = (struct sharing_links){SNUG_NONE, SNUG_NONE};
    }
}

static snug_status link_sharing(struct replay *replay, const struct op *op)
{
    RESERVE(replay->memory.pool, replay->next_sharing, op->sharing_count);
    for (uint32_t i = 0; i < op->sharing_count; i++) {
        struct sharing_links *output = &replay->first_sharing[op->sharing[i].output],
                             *input = &replay->first_sharing[op->sharing[i].input];
        replay->next_sharing.at[i] = (struct sharing_links){output->of_output, input->of_input};
        output->of_output = input->of_input = i;
    }
    return SNUG_OK;
}

snug_status snug_replay_operator(struct replay *replay)
{
    const snug_step *step = &replay->plan->steps.at[replay->step];
    const struct op *op = &replay->graph->ops.at[step->op];
    uint32_t start = last_stamp(&replay->memory);
    note_operands(replay, step->reads);
    note_operands(replay, step->writes);
    note_operands(replay, step->scratch);
    TRY(link_sharing(replay, op));
    TRY(snug_require_intact(replay, step->reads));
    TRY(check_required_sharing(replay, op));
    for (size_t i = 0; i < step->writes.count; i++)
        if (holds_value(replay, step->writes.at[i]))
            TRY(produce(replay, op, step->writes.at[i], start));
    for (size_t i = 0; i < step->scratch.count; i++)
        if (step->scratch.at[i] != SNUG_NONE)
            TRY(produce(replay, op, step->scratch.at[i], start));
    TRY(sort_step_writes(replay, start));
    for (size_t i = 0; i < step->reads.count; i++)
        if (step->reads.at[i] != SNUG_NONE)
            TRY(check_overwrites(replay, op, step->reads.at[i]));
    return snug_require_intact(replay, step->writes);
}
