/* The operator that asks the application for input 0. */
#include "codegen/lower/feed.h"

#include "codegen/kernels/feed_planes.h"
#include "codegen/kernels/feed_rows.h"

DEFINE_KERNEL(feed_planes, 3);
DEFINE_KERNEL(feed_rows, 2);

static snug_status call_for_planes(struct lowering *it, const struct value *given,
                                   const struct value *image)
{
    const struct value *line;
    struct feed_planes *p;
    REQUIRE(it,
            !given->flaw && given->type == image->type && image->rank == 4 &&
                given->bytes == image->bytes && given->shape[1] == image->shape[3] &&
                given->shape[2] == image->shape[1] && given->shape[3] == image->shape[2],
            "the input's transpose has another shape or type than it should");
    TRY(snug_add_scratch(it, (int64_t)image->shape[2] * image->width, &line));
    CALL(it, p, feed_planes, image->shape[1]);
    SET(it, p->rows, image->shape[1]);
    SET(it, p->columns, image->shape[2]);
    SET(it, p->channels, image->shape[3]);
    SET(it, p->width, image->width);
    TRY(snug_pass(it, it->program->reader, 0));
    return snug_pass(it, line, 0);
}

static snug_status call_for_rows(struct lowering *it, int32_t rows, int32_t row_bytes)
{
    struct feed_rows *p;
    CALL(it, p, feed_rows, rows);
    SET(it, p->bytes, row_bytes);
    return snug_pass(it, it->program->reader, 0);
}

snug_status snug_lower_feed(struct lowering *it)
{
    const struct value *output = output_at(it, 0),
                       *given = it->program->values.at[snug_setting(it, "given")];
    bool has_planes = snug_setting(it, "planes");
    int32_t row_bytes =
        (has_planes ? snug_image_row_length : snug_row_length)(output)*output->width;
    struct value *reader;
    REQUIRE(it, !given->flaw, "the input %s", given->flaw);
    REQUIRE(it, output->bytes && output->type != ELEMENT_INT4,
            "the input is empty, or its elements are not whole bytes");
    TRY(snug_add_value(it->program, 0, &reader));
    it->program->reader = reader;
    it->program->fed = given;
    it->lowered->is_feed = true;
    TRY(has_planes ? call_for_planes(it, given, output)
                   : call_for_rows(it, output->bytes / row_bytes, row_bytes));
    return snug_pass_along(it, output, row_bytes);
}
