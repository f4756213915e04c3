/* When each row in a loop is born, and when it dies. */
#include "codegen/rows/loop.h"

static void extend_to_reader(const struct row_loop *loop, const struct row_stage *reader,
                             const struct argument *argument, struct row_life *rows, int32_t count)
{
    bool has_rows = argument->spans && argument->row_bytes == rows->bytes;
    int32_t step = has_rows ? argument->row_step : 1;
    for (int32_t row = has_rows ? 0 : reader->rows - 1; row < reader->rows; row++) {
        struct row_span span = has_rows ? argument->spans[row] : (struct row_span){0, count};
        int32_t death = moment_of(loop, reader, row) + 1;
        for (int32_t r = span.first; r < MIN(span.end, count); r += step)
            rows[r].death = MAX(rows[r].death, death);
    }
}

/* Each row lives until after the last moment at which a stage reads any of it. */
static void extend_to_readers(const struct row_loop *loop, struct row_life *rows, int32_t count)
{
    FOR_EACH_OF (const struct row_stage, reader, loop->stages, loop->count)
        FOR_EACH_ARGUMENT (argument, reader->lowered)
            if (argument->value == rows->value && reader->output != rows->value)
                extend_to_reader(loop, reader, argument, rows, count);
}

snug_status snug_list_made_rows(struct pool *pool, const struct row_loop *loop,
                                const struct row_stage *stage, life_vec *lives)
{
    int32_t count = stage->written->spans ? stage->rows : 1, bytes = stage->output->bytes / count;
    int32_t end = moments_of(loop);
    for (int32_t row = 0; row < count; row++) {
        int32_t birth = moment_of(loop, stage, row);
        PUSH(pool, *lives,
             (struct row_life){stage->output, row * bytes, bytes, birth,
                               stage->is_inner ? birth + 1 : end, stage});
    }
    if (stage->is_inner)
        extend_to_readers(loop, &lives->at[lives->count - (size_t)count], count);
    return SNUG_OK;
}

snug_status snug_list_given_rows(struct pool *pool, const struct row_loop *loop,
                                 const struct value *input, life_vec *lives)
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
        PUSH(pool, *lives, (struct row_life){input, first, bytes, 0, 0, NULL});
    extend_to_readers(loop, &lives->at[lives->count - (size_t)(input->bytes / bytes)],
                      input->bytes / bytes);
    return SNUG_OK;
}

static snug_status list_scratch(struct pool *pool, const struct row_loop *loop,
                                const struct row_stage *stage, const struct value *scratch,
                                life_vec *lives)
{
    for (int32_t row = 0, latest = -1; row < stage->rows; row++) {
        int32_t now = moment_of(loop, stage, row);
        if (now != latest)
            PUSH(pool, *lives, (struct row_life){scratch, 0, scratch->bytes, now, now + 1, stage});
        latest = now;
    }
    return SNUG_OK;
}

snug_status snug_list_loose_rows(struct pool *pool, const struct row_loop *loop, life_vec *lives)
{
    FOR_EACH_OF (const struct row_stage, stage, loop->stages, loop->count) {
        if (stage->is_inner)
            TRY(snug_list_made_rows(pool, loop, stage, lives));
        FOR_EACH_ARGUMENT (argument, stage->lowered)
            if (argument->value->is_transient)
                TRY(list_scratch(pool, loop, stage, argument->value, lives));
    }
    return SNUG_OK;
}
