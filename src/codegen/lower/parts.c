/* Operators that join tensors along an axis, or cut one into parts. */
#include "codegen/kernels/copy_part.h"
#include "codegen/lower/movement.h"

DEFINE_KERNEL(copy_part, 2);

/* How far a part extends along the whole's axis. A stacked part lacks that axis. */
static snug_status measure_part(struct lowering *it, const struct value *whole,
                                const struct value *part, int32_t axis, bool is_stacked,
                                int32_t *length)
{
    TRY(snug_check_movable(it, part, whole));
    bool fits = part->rank == whole->rank - is_stacked;
    for (int32_t i = 0; fits && i < whole->rank; i++)
        fits = i == axis || whole->shape[i] == part->shape[i - (is_stacked && i > axis)];
    REQUIRE(it, fits, "a part's shape differs from the whole's beyond axis %" PRId32, axis);
    *length = is_stacked ? 1 : part->shape[axis];
    return SNUG_OK;
}

/* Gives where each part starts along the axis, and then where the last ends. */
static snug_status lay_out_parts(struct lowering *it, const struct value *whole, struct ids parts,
                                 int32_t axis, bool is_stacked, int32_t **starts)
{
    int64_t end = 0;
    NEW(it->pool, *starts, parts.count + 1);
    for (size_t i = 0; i < parts.count; i++) {
        int32_t length = 0;
        TRY(measure_part(it, whole, snug_value_in(it, parts, i), axis, is_stacked, &length));
        end += length;
        (*starts)[i + 1] = (int32_t)MIN(end, INT32_MAX);
    }
    REQUIRE(it, end == whole->shape[axis],
            "its parts add up to %" PRId64 " along axis %" PRId32 ", not %" PRId32, end, axis,
            whole->shape[axis]);
    return SNUG_OK;
}

static struct row_span row_of_part(const void *context, int32_t row)
{
    const struct copy_part *p = context;
    bool is_inside = row >= p->top && row < p->top + p->rows;
    return is_inside ? (struct row_span){row - p->top, row - p->top + 1} : (struct row_span){0, 0};
}

static struct row_span row_of_whole(const void *context, int32_t row)
{
    return (struct row_span){row, row + (row_of_part(context, row).end > 0)};
}

static snug_status place_part(struct lowering *it, size_t input, int32_t axis, int32_t index,
                              bool may_overlap)
{
    const struct value *part = input_at(it, input), *whole = output_at(it, 0);
    struct copy_part *p;
    if (!part->bytes)
        return SNUG_OK;
    int32_t runs = snug_extent_of(whole, 0, axis);
    int32_t run_bytes = part->bytes / runs, step = whole->bytes / runs;
    int32_t start = index * (int32_t)step_along(whole, axis) * whole->width;
    int32_t row_bytes = snug_row_length(whole) * whole->width,
            runs_in_row = MAX(row_bytes / step, 1);
    /* A part that is one run of whole rows is copied row by row. */
    bool is_band = runs == 1 && run_bytes % row_bytes == 0 && start % row_bytes == 0;
    int32_t rows = is_band ? whole->bytes / row_bytes : runs / runs_in_row;
    CALL(it, p, copy_part, rows);
    SET(it, p->start, is_band ? 0 : start);
    SET(it, p->runs, runs_in_row);
    SET(it, p->step, step);
    SET(it, p->run_bytes, is_band ? row_bytes : run_bytes);
    SET(it, p->top, is_band ? start / row_bytes : 0);
    SET(it, p->rows, is_band ? run_bytes / row_bytes : rows);
    TRY(snug_pass_through(it, part, runs_in_row * p->run_bytes, row_of_part, p));
    TRY(snug_pass_through(it, whole, whole->bytes / rows, row_of_whole, p));
    TRY(snug_count(it, "copied run", (double)p->rows * p->runs));
    TRY(snug_count(it, "copied byte", part->bytes));
    if (runs == 1)
        TRY(snug_allow_view(it, 0, input, start));
    /* The last run may move onto itself, so it is the one before that must stop short of it. */
    int32_t distance = start + MAX(runs - 2, 0) * (step - run_bytes);
    return may_overlap ? snug_allow_trail(it, input, distance) : SNUG_OK;
}

/* Only the part that is copied first may overlap the output, so the largest in RAM goes first. */
static size_t part_to_overlap(const struct lowering *it)
{
    size_t best = 0;
    int32_t largest = 0;
    for (size_t i = 0; i < it->op->inputs.count; i++) {
        const struct value *part = input_at(it, i);
        if (!part->data && !part->is_state && part->bytes >= largest)
            best = i, largest = part->bytes;
    }
    return best;
}

static snug_status join(struct lowering *it, bool is_stacked)
{
    const struct value *whole = output_at(it, 0);
    int32_t axis = snug_setting(it, "axis"), *starts;
    size_t first = part_to_overlap(it);
    TRY(snug_resolve_axis(it, whole->rank, &axis));
    TRY(lay_out_parts(it, whole, it->op->inputs, axis, is_stacked, &starts));
    TRY(place_part(it, first, axis, starts[first], true));
    for (size_t i = 0; i < it->op->inputs.count; i++)
        if (i != first)
            TRY(place_part(it, i, axis, starts[i], false));
    return SNUG_OK;
}

snug_status snug_lower_concatenation(struct lowering *it)
{
    const struct value *whole = output_at(it, 0);
    REQUIRE(it, !snug_setting(it, "activation"), "a fused activation is not supported");
    for (size_t i = 0; whole->width == 1 && i < it->op->inputs.count; i++)
        REQUIRE(it,
                input_at(it, i)->scale == whole->scale &&
                    input_at(it, i)->zero_point == whole->zero_point,
                "input %zu must have the output's scale and zero point", i);
    return join(it, false);
}

snug_status snug_lower_stack(struct lowering *it)
{
    return join(it, true);
}

/* The outputs' shapes tell where the cuts are. Output 0 comes last, as it may destroy the input. */
static snug_status cut(struct lowering *it, size_t input, int32_t axis, bool is_stacked)
{
    const struct value *whole = input_at(it, input);
    int32_t *starts;
    TRY(snug_resolve_axis(it, whole->rank, &axis));
    TRY(lay_out_parts(it, whole, it->op->outputs, axis, is_stacked, &starts));
    for (size_t i = it->op->outputs.count; i-- > 0;) {
        struct strided_walk walk = snug_walk_over(whole);
        walk.start = starts[i] * walk.steps[axis];
        walk.turns[axis] = starts[i + 1] - starts[i];
        TRY(snug_lower_walk(it, input, i, &walk));
    }
    return SNUG_OK;
}

snug_status snug_lower_unstack(struct lowering *it)
{
    return cut(it, 0, snug_setting(it, "axis"), true);
}

snug_status snug_lower_split(struct lowering *it)
{
    int32_t axis;
    TRY(snug_exact_numbers(it, 0, &axis, 1));
    return cut(it, 1, axis, false);
}

snug_status snug_lower_uneven_split(struct lowering *it)
{
    int32_t axis;
    TRY(snug_exact_numbers(it, 2, &axis, 1));
    return cut(it, 0, axis, false);
}
