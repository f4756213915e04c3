/* Layers that rearrange, join, cut or sum along axes. */
#include "formats/nntrainer/layers/layers.h"

/* Without a limit, one short line could ask for 2^30 tensors. */
#define PART_COUNTS ((struct ini_range){1, 1 << 16})

static struct dims flattened(struct dims dims, int64_t first, int64_t last)
{
    int64_t extent = extent_of(dims, first, last + 1);
    for (int64_t axis = first; axis <= last; axis++)
        dims.at[axis] = axis == last ? extent : 1;
    return dims;
}

snug_status snug_ini_flatten(struct layer_site *site, uint32_t *tensor)
{
    uint32_t input = *tensor;
    struct layer_op op = {.part = "flatten",
                          .type = "flatten",
                          .kind = KIND_RESHAPE,
                          .inputs = {&input, 1, 0},
                          .dims = flattened(dims_of(site, input), CHANNELS, WIDTH),
                          .reuse = AS_VIEW};
    return snug_ini_add_op(site, &op, 1, tensor);
}

snug_status snug_ini_add_flatten(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, AS_VIEW);
    int64_t first = CHANNELS, last = WIDTH;
    TRY(snug_ini_numbers(site->cursor, "start_dimension", AXES, 1, &first));
    TRY(snug_ini_numbers(site->cursor, "end_dimension", (struct ini_range){first, WIDTH}, 1,
                         &last));
    op.dims = flattened(op.dims, first, last);
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_reshape(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, AS_VIEW);
    struct ini_span target = snug_ini_value(site->cursor, "target_shape");
    struct dims input = op.dims;
    TRY(snug_ini_require(site->cursor, "target_shape"));
    if (snug_ini_find_word("-1 1:-1 -1:1 1:1:-1 1:-1:1 -1:1:1", target) != SNUG_NONE)
        op.dims = flattened(input, CHANNELS, WIDTH);
    else
        TRY(snug_ini_read_dims(site, "target_shape", target, &op.dims));
    if (saturating_mul((uint64_t)extent_of(op.dims, CHANNELS, WIDTH),
                       (uint64_t)op.dims.at[WIDTH]) != (uint64_t)extent_of(input, CHANNELS, RANK))
        return REFUSE(site->cursor, "target_shape",
                      "target_shape must have as many elements as the input, " DIMS_FORMAT,
                      DIMS_SHOWN(input));
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_permute(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t from[3] = {CHANNELS, HEIGHT, WIDTH};
    TRY(snug_ini_require(site->cursor, "direction"));
    TRY(snug_ini_numbers(site->cursor, "direction", AXES, 3, from));
    if (from[0] == from[1] || from[0] == from[2] || from[1] == from[2])
        return REFUSE(site->cursor, "direction", "direction must name each of 1, 2 and 3 once");
    for (size_t i = 0; i < 3; i++) {
        op.dims.at[CHANNELS + i] = input_dims(site, 0).at[from[i]];
        TRY(snug_ini_note_setting(site->network, (const char *[]){"first", "second", "third"}[i],
                                  (double)from[i]));
    }
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_shuffle(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    return snug_ini_add_last_op(site, &op);
}

/* Parts are contiguous in the whole only if all outer axes have length 1. */
static enum reuse reuse_of_parts(struct dims dims, int64_t axis)
{
    return extent_of(dims, BATCH, axis) == 1 ? AS_PARTS : NO_REUSE;
}

snug_status snug_ini_add_concat(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    struct dims first = op.dims;
    int64_t axis = first.at[CHANNELS] > 1 ? WIDTH : CHANNELS;
    TRY(snug_ini_numbers(site->cursor, "axis", AXES, 1, &axis));
    TRY(snug_ini_note_setting(site->network, "axis", (double)axis));
    for (size_t i = 1; i < op.inputs.count; i++) {
        struct dims other = input_dims(site, i);
        for (int64_t a = CHANNELS; a < RANK; a++)
            if (a != axis && other.at[a] != first.at[a])
                return REFUSE(site->cursor, "input_layers",
                              "input %zu is " DIMS_FORMAT " and the first " DIMS_FORMAT
                              ", but they may differ only along axis %" PRId64,
                              i + 1, DIMS_SHOWN(other), DIMS_SHOWN(first), axis);
        op.dims.at[axis] += other.at[axis];
    }
    op.reuse = reuse_of_parts(first, axis);
    return snug_ini_add_last_op(site, &op);
}

static snug_status read_axis(struct layer_site *site, int64_t *axis)
{
    *axis = WIDTH;
    TRY(snug_ini_require(site->cursor, "axis"));
    TRY(snug_ini_numbers(site->cursor, "axis", AXES, 1, axis));
    return snug_ini_note_setting(site->network, "axis", (double)*axis);
}

snug_status snug_ini_add_split(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    id_vec *outputs = &site->layer->outputs;
    int64_t axis;
    TRY(read_axis(site, &axis));
    int64_t length = op.dims.at[axis], parts = length;
    TRY(snug_ini_numbers(site->cursor, "split_number", PART_COUNTS, 1, &parts));
    if (parts > PART_COUNTS.most || length % parts)
        return REFUSE(site->cursor, "split_number",
                      "split_number must divide the axis's length, %" PRId64
                      ", and be at most %" PRId64,
                      length, PART_COUNTS.most);
    op.reuse = reuse_of_parts(op.dims, axis);
    op.dims.at[axis] = length / parts;
    RESERVE(site->cursor->pool, *outputs, (size_t)parts);
    outputs->count = (size_t)parts;
    return snug_ini_add_op(site, &op, outputs->count, outputs->at);
}

/* Its indices count from 1, and the end is left out. */
snug_status snug_ini_add_slice(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t axis, start, end;
    TRY(read_axis(site, &axis));
    TRY(snug_ini_size(site->cursor, "start_index", &start));
    TRY(snug_ini_size(site->cursor, "end_index", &end));
    if (end <= start || end > op.dims.at[axis] + 1)
        return REFUSE(site->cursor, "end_index",
                      "end_index must be above start_index, and at most %" PRId64,
                      op.dims.at[axis] + 1);
    op.dims.at[axis] = end - start;
    TRY(snug_ini_note_setting(site->network, "start", (double)(start - 1)));
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_reduction(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t axis;
    TRY(read_axis(site, &axis));
    op.flops = (double)op.dims.at[axis];
    op.dims.at[axis] = 1;
    return snug_ini_add_last_op(site, &op);
}
