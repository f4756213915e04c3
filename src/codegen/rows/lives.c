/* When each row in a loop is born, and when it dies. */
#include "codegen/rows/loop.h"

/* Each row lives until after the last moment at which a stage reads any of it. */
static void extend_to_readers(const struct program *program, const struct row_loop *loop,
                              struct row_life *rows, int32_t count)
{
    int32_t row_bytes = rows->bytes;
    FOR_EACH_OF (const struct row_stage, reader, loop->stages, loop->count) {
        FOR_EACH_ARGUMENT (argument, program, reader->op) {
            if (argument->value != rows->value || reader->output == rows->value)
                continue;
            bool has_rows = argument->spans && argument->row_bytes == row_bytes;
            for (int32_t row = has_rows ? 0 : reader->rows - 1; row < reader->rows; row++) {
                struct row_span span =
                    has_rows ? argument->spans[row] : (struct row_span){0, count};
                for (int32_t r = span.first; r < MIN(span.end, count); r++)
                    rows[r].death = MAX(rows[r].death, moment_of(loop, reader, row) + 1);
            }
        }
    }
}

snug_status snug_list_made_rows(struct pool *pool, const struct program *program,
                                const struct row_loop *loop, const struct row_stage *stage,
                                life_vec *lives)
{
    int32_t count = stage->written->spans ? stage->rows : 1, bytes = stage->output->bytes / count;
    for (int32_t row = 0; row < count; row++) {
        int32_t birth = moment_of(loop, stage, row), end = loop->turns * (int32_t)loop->count;
        PUSH(pool, *lives,
             (struct row_life){stage->output, row * bytes, bytes, birth,
                               stage->is_inner ? birth + 1 : end});
    }
    extend_to_readers(program, loop, &lives->at[lives->count - (size_t)count], count);
    return SNUG_OK;
}

snug_status snug_list_given_rows(struct pool *pool, const struct program *program,
                                 const struct row_loop *loop, const struct value *input,
                                 life_vec *lives)
{
    int32_t bytes = input->bytes;
    FOR_EACH_OF (const struct row_stage, reader, loop->stages, loop->count)
        FOR_EACH_ARGUMENT (argument, program, reader->op)
            if (argument->value == input && argument->spans &&
                input->bytes % argument->row_bytes == 0)
                bytes = argument->row_bytes;
    if (!bytes)
        return SNUG_OK;
    for (int32_t first = 0; first < input->bytes; first += bytes)
        PUSH(pool, *lives, (struct row_life){input, first, bytes, 0, 0});
    extend_to_readers(program, loop, &lives->at[lives->count - (size_t)(input->bytes / bytes)],
                      input->bytes / bytes);
    return SNUG_OK;
}
