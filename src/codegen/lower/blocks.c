/* Operators that move blocks of an image's pixels into its channels or its batches, and back. */
#include "codegen/kernels/batch_to_space.h"
#include "codegen/kernels/space_to_batch.h"
#include "codegen/lower/movement.h"

DEFINE_KERNEL(batch_to_space, 2);
DEFINE_KERNEL(space_to_batch, 2);

/* One image is [rows][block][columns][block * channels]. The other swaps the middle two. */
static snug_status swap_depth(struct lowering *it, const struct value *wide,
                              const struct value *deep, bool is_to_depth)
{
    int64_t block = snug_setting(it, "block");
    REQUIRE(it,
            wide->rank == 4 && deep->rank == 4 && block > 0 && wide->shape[0] == deep->shape[0] &&
                wide->shape[1] == deep->shape[1] * block &&
                wide->shape[2] == deep->shape[2] * block && deep->shape[3] % block == 0 &&
                wide->shape[3] * block == deep->shape[3] / block,
            "its shapes are not those of images with blocks of %" PRId64, block);
    int64_t columns = deep->shape[2], run = wide->shape[3] * block;
    struct strided_walk walk = {0};
    add_stride(&walk, snug_extent_of(deep, 0, 2), step_along(deep, 1));
    add_stride(&walk, is_to_depth ? columns : block, run);
    add_stride(&walk, is_to_depth ? block : columns, run * (is_to_depth ? columns : block));
    add_stride(&walk, run, 1);
    return snug_lower_walk(it, 0, 0, &walk);
}

snug_status snug_lower_space_to_depth(struct lowering *it)
{
    return swap_depth(it, input_at(it, 0), output_at(it, 0), true);
}

snug_status snug_lower_depth_to_space(struct lowering *it)
{
    return swap_depth(it, output_at(it, 0), input_at(it, 0), false);
}

/* A tensor of three axes is an image one pixel wide. */
static snug_status describe_blocks(struct lowering *it, const struct value *image,
                                   const struct value *batches, struct batch_blocks *b)
{
    int32_t block[2] = {1, 1}, margins[4] = {0}, rank = image->rank;
    TRY(snug_check_movable(it, image, batches));
    REQUIRE(it, (rank == 3 || rank == 4) && batches->rank == rank,
            "its input and output must both have 3 or 4 axes");
    REQUIRE(it, image->elements && batches->elements, "its input or its output is empty");
    TRY(snug_exact_numbers(it, 1, block, rank - 2));
    TRY(snug_exact_numbers(it, 2, margins, 2 * (rank - 2)));
    bool fits = image->shape[rank - 1] == batches->shape[rank - 1];
    for (ptrdiff_t i = 0; i < rank - 2; i++)
        fits = fits && margins[2 * i] >= 0 && margins[2 * i + 1] >= 0 &&
               (int64_t)margins[2 * i] + image->shape[i + 1] + margins[2 * i + 1] ==
                   (int64_t)batches->shape[i + 1] * block[i];
    REQUIRE(it,
            fits && batches->shape[0] % image->shape[0] == 0 &&
                batches->shape[0] / image->shape[0] == (int64_t)block[0] * block[1],
            "its blocks and margins do not give its output's shape");
    SET_IN(it, "blocks.", b->images, image->shape[0]);
    SET_IN(it, "blocks.", b->height, image->shape[1]);
    SET_IN(it, "blocks.", b->width, snug_extent_of(image, 2, rank - 1));
    SET_IN(it, "blocks.", b->top, margins[0]);
    SET_IN(it, "blocks.", b->left, margins[2]);
    SET_IN(it, "blocks.", b->block_height, block[0]);
    SET_IN(it, "blocks.", b->block_width, block[1]);
    SET_IN(it, "blocks.", b->blocks_down, batches->shape[1]);
    SET_IN(it, "blocks.", b->blocks_across, snug_extent_of(batches, 2, rank - 1));
    SET_IN(it, "blocks.", b->pixel_bytes, image->shape[rank - 1] * image->width);
    TRY(snug_pass(it, input_at(it, 0), snug_image_row_length(input_at(it, 0)) * image->width));
    return snug_pass(it, output_at(it, 0), snug_image_row_length(output_at(it, 0)) * image->width);
}

/* The safe distance: the most bytes by which a pixel's offset in the output exceeds its offset in
 * the input. The image, the row and the column each add to it independently. */
static int64_t batch_distance(const struct batch_blocks *b, bool is_to_batch)
{
    int64_t sign = is_to_batch ? 1 : -1, batch = (int64_t)b->blocks_down * b->blocks_across;
    int64_t position = batch * b->images, down = INT64_MIN, across = INT64_MIN;
    for (int64_t y = 0, at = b->top; y < b->height; y++, at++)
        down = MAX(down, sign * (at % b->block_height * b->block_width * position +
                                 at / b->block_height * b->blocks_across - y * b->width));
    for (int64_t x = 0, at = b->left; x < b->width; x++, at++)
        across = MAX(across, sign * (at % b->block_width * position + at / b->block_width - x));
    int64_t images = sign * (b->images - 1) * (batch - (int64_t)b->height * b->width);
    return (MAX(images, 0) + down + across) * b->pixel_bytes;
}

/* The margins hold the zero point, as in TFLite. TFLite Micro leaves their value unset. */
snug_status snug_lower_space_to_batch(struct lowering *it)
{
    const struct value *output = output_at(it, 0);
    struct space_to_batch *p;
    CALL(it, p, space_to_batch, snug_extent_of(output, 0, 2));
    TRY(describe_blocks(it, input_at(it, 0), output, &p->blocks));
    SET(it, p->padding, output->width == 1 ? (uint8_t)output->zero_point : 0);
    return snug_allow_trail(it, 0, batch_distance(&p->blocks, true));
}

snug_status snug_lower_batch_to_space(struct lowering *it)
{
    struct batch_to_space *p;
    CALL(it, p, batch_to_space, snug_extent_of(output_at(it, 0), 0, 2));
    TRY(describe_blocks(it, output_at(it, 0), input_at(it, 0), &p->blocks));
    return snug_allow_trail(it, 0, batch_distance(&p->blocks, false));
}
