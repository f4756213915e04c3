/* The live range of each row in a loop. */
#include "codegen/rows/loop.h"

static void extend_to_reader(const struct row_loop *loop, const struct row_stage *reader,
                             const struct argument *argument, struct row_buffer *rows,
                             int32_t count)
{
    bool has_rows = argument->spans && argument->row_bytes == rows->bytes;
    int32_t step = has_rows ? argument->row_step : 1;
    for (int32_t row = has_rows ? 0 : reader->rows - 1; row < reader->rows; row++) {
        struct row_span span = has_rows ? argument->spans[row] : (struct row_span){0, count};
        int32_t upper = moment_of(loop, reader, row) + 1;
        for (int32_t r = span.first; r < MIN(span.end, count); r += step)
            rows[r].upper = MAX(rows[r].upper, upper);
    }
}

/* Extends each of a tensor's rows past the last moment at which a stage reads any of it. */
static void extend_to_readers(const struct row_loop *loop, struct row_buffer *rows, int32_t count)
{
    FOR_EACH_OF (const struct row_stage, reader, loop->stages, loop->count)
        FOR_EACH_ARGUMENT (argument, reader->lowered)
            if (argument->value == rows->value && reader->output != rows->value)
                extend_to_reader(loop, reader, argument, rows, count);
}

snug_status snug_list_output_rows(struct pool *pool, const struct row_loop *loop,
                                  const struct row_stage *stage, row_buffer_vec *buffers)
{
    int32_t count = stage->written->spans ? stage->rows : 1, bytes = stage->output->bytes / count;
    int32_t end = moments_of(loop);
    for (int32_t row = 0; row < count; row++) {
        int32_t lower = moment_of(loop, stage, row);
        PUSH(pool, *buffers,
             (struct row_buffer){stage->output, row * bytes, bytes, lower,
                                 stage->is_inner ? lower + 1 : end, stage});
    }
    if (stage->is_inner)
        extend_to_readers(loop, &buffers->at[buffers->count - (size_t)count], count);
    return SNUG_OK;
}

snug_status snug_list_input_rows(struct pool *pool, const struct row_loop *loop,
                                 const struct value *input, row_buffer_vec *buffers)
{
    int32_t bytes = input->bytes;
    FOR_EACH_OF (const struct row_stage, reader, loop->stages, loop->count)
        FOR_EACH_ARGUMENT (argument, reader->lowered)
            if (argument->value == input && argument->spans &&
                input->bytes % argument->row_bytes == 0)
                bytes = argument->row_bytes;
    if (!bytes)
        return SNUG_OK;
    for (int32_t first = 0; first < input->bytes; first += bytes)
        PUSH(pool, *buffers, (struct row_buffer){input, first, bytes, 0, 0, NULL});
    extend_to_readers(loop, &buffers->at[buffers->count - (size_t)(input->bytes / bytes)],
                      input->bytes / bytes);
    return SNUG_OK;
}

/* One buffer for each call, as the rows of a batch share their scratch. */
static snug_status list_scratch(struct pool *pool, const struct row_loop *loop,
                                const struct row_stage *stage, const struct value *scratch,
                                row_buffer_vec *buffers)
{
    for (int32_t row = 0, latest = -1; row < stage->rows; row++) {
        int32_t now = moment_of(loop, stage, row);
        if (now != latest)
            PUSH(pool, *buffers,
                 (struct row_buffer){scratch, 0, scratch->bytes, now, now + 1, stage});
        latest = now;
    }
    return SNUG_OK;
}

snug_status snug_list_inner_rows(struct pool *pool, const struct row_loop *loop,
                                 row_buffer_vec *buffers)
{
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        if (stage->is_inner)
            TRY(snug_list_output_rows(pool, loop, stage, buffers));
        FOR_EACH_ARGUMENT (argument, stage->lowered)
            if (argument->value->is_transient)
                TRY(list_scratch(pool, loop, stage, argument->value, buffers));
    }
    return SNUG_OK;
}
