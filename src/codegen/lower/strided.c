/* Turns a walk over an input into one strided copy. */
#include "codegen/kernels/copy_strided.h"
#include "codegen/lower/movement.h"
#include "ops/overlap.h"

DEFINE_KERNEL(copy_strided, 2);

/* A walk in bytes, innermost loop first, without loops that run once. */
struct byte_walk {
    struct loop loops[2 * MAX_VALUE_RANK];
    int32_t depth, row_depth; /* The first `row_depth` loops make one row of the output. */
    int64_t start, row_bytes;
};

struct strided_walk snug_walk_over(const struct value *value)
{
    struct strided_walk walk = {0};
    for (int32_t axis = 0; axis < value->rank; axis++)
        add_stride(&walk, value->shape[axis], step_along(value, axis));
    return walk;
}

static bool fills(const struct strided_walk *walk, const struct value *to)
{
    int64_t elements = 1;
    for (int32_t i = 0; i < walk->depth; i++) {
        if (walk->turns[i] < 0)
            return false;
        elements = MIN(elements * walk->turns[i], (int64_t)MAX_VALUE_BYTES + 1);
    }
    return elements == to->elements;
}

static bool stays_inside(const struct strided_walk *walk, const struct value *from)
{
    int64_t low = walk->start, high = walk->start;
    for (int32_t i = 0; i < walk->depth; i++)
        *(walk->steps[i] < 0 ? &low : &high) += (walk->turns[i] - 1) * walk->steps[i];
    return low >= 0 && high < from->elements;
}

/* Neighbouring loops become one where they can, but not across the end of a row. */
static struct byte_walk in_bytes(const struct strided_walk *walk, const struct value *to)
{
    struct byte_walk bytes = {.start = walk->start * to->width, .row_bytes = to->width};
    int64_t written = to->width, row_bytes = (int64_t)snug_row_length(to) * to->width;
    for (int32_t i = walk->depth - 1; i >= 0; i--) {
        if (walk->turns[i] == 1)
            continue;
        struct loop loop = {walk->turns[i], written, walk->steps[i] * to->width};
        bool is_in_row = written < row_bytes;
        struct loop *inner =
            bytes.depth > (is_in_row ? 0 : bytes.row_depth) ? &bytes.loops[bytes.depth - 1] : NULL;
        if (inner && inner->turns * inner->input_step == loop.input_step)
            inner->turns *= loop.turns;
        else
            bytes.loops[bytes.depth++] = loop;
        written *= loop.turns;
        if (is_in_row)
            bytes.row_depth = bytes.depth, bytes.row_bytes = written;
    }
    return bytes;
}

/* Which rows of the input a row of the output reads: `count`, which lie `step` apart. */
struct input_rows {
    const struct copy_strided *copy;
    int32_t bytes, count, step;
};

/* One loop within a row may go from one input row to another, as over planes of channels. */
static bool goes_by_rows(const struct byte_walk *walk, struct input_rows *rows)
{
    int64_t low = walk->start % rows->bytes, high = low;
    rows->count = rows->step = 1;
    for (int32_t i = 0; i < walk->depth; i++) {
        struct loop loop = walk->loops[i];
        bool is_in_row = i < walk->row_depth;
        if (is_in_row && rows->count == 1 && loop.input_step > rows->bytes &&
            loop.input_step % rows->bytes == 0)
            rows->count = (int32_t)loop.turns,
            rows->step = (int32_t)(loop.input_step / rows->bytes);
        else if (is_in_row || loop.input_step % rows->bytes)
            *(loop.input_step < 0 ? &low : &high) += (loop.turns - 1) * loop.input_step;
    }
    return low >= 0 && high < rows->bytes;
}

static struct row_span rows_copied(const void *context, int32_t row)
{
    const struct input_rows *rows = context;
    int32_t first = strided_origin(rows->copy, row) / rows->bytes;
    return (struct row_span){first, first + (rows->count - 1) * rows->step + 1};
}

static snug_status pass_input(struct lowering *it, const struct byte_walk *walk,
                              const struct value *from, struct copy_strided *p)
{
    const int32_t lengths[] = {from->rank ? from->shape[from->rank - 1] : 1, snug_row_length(from)};
    struct input_rows rows = {.copy = p}, best = {0};
    FOR_EACH_OF (const int32_t, length, lengths, COUNT_OF(lengths)) {
        rows.bytes = *length * from->width;
        if (rows.bytes < from->bytes && goes_by_rows(walk, &rows))
            best = rows;
    }
    bool is_usual = best.bytes == rows.bytes || best.step > 1;
    SET(it, p->input_row_bytes, is_usual ? best.bytes : from->bytes);
    if (!is_usual)
        return snug_pass(it, from, 0);
    TRY(snug_pass_through(it, from, best.bytes, rows_copied, &best));
    latest_call(it)->arguments->row_step = best.step;
    return SNUG_OK;
}

static snug_status call_copy(struct lowering *it, const struct byte_walk *walk,
                             const struct value *from, const struct value *to)
{
    struct copy_strided *p;
    struct loop runs = {1, 0, 0};
    int32_t next = 0, *loops;
    int64_t run_bytes = to->width;
    if (walk->row_depth && walk->loops[0].input_step == to->width)
        run_bytes *= walk->loops[next++].turns;
    if (next < walk->row_depth)
        runs = walk->loops[next++];
    size_t count = (size_t)(walk->depth - next);
    NEW(it->pool, loops, 2 * count + 1);
    for (size_t i = 0; i < count; i++) {
        loops[2 * i] = (int32_t)walk->loops[(size_t)next + i].turns;
        loops[2 * i + 1] = (int32_t)walk->loops[(size_t)next + i].input_step;
    }
    CALL(it, p, copy_strided, (int32_t)(to->bytes / walk->row_bytes));
    SET_ARRAY(it, p->loops, count ? loops : NULL, 2 * count);
    SET(it, p->line_loops, walk->row_depth - next);
    SET(it, p->row_loops, walk->depth - walk->row_depth);
    SET(it, p->start, (int32_t)walk->start);
    SET(it, p->lines, (int32_t)(walk->row_bytes / run_bytes / runs.turns));
    SET(it, p->runs, (int32_t)runs.turns);
    SET(it, p->run_step, (int32_t)runs.input_step);
    SET(it, p->run_bytes, (int32_t)run_bytes);
    TRY(pass_input(it, walk, from, p));
    double run_count = (double)to->bytes / (double)run_bytes;
    TRY(snug_count(it, run_bytes == 1 || run_bytes == 4 ? "strided element" : "copied run",
                   run_count));
    TRY(snug_count(it, "copied byte", run_bytes == 1 || run_bytes == 4 ? 0 : to->bytes));
    TRY(snug_count(it, "strided line", run_count / (double)runs.turns));
    return snug_pass_along(it, to, (int32_t)walk->row_bytes);
}

snug_status snug_lower_walk(struct lowering *it, size_t input, size_t output,
                            const struct strided_walk *walk)
{
    const struct value *from = input_at(it, input), *to = output_at(it, output);
    TRY(snug_check_movable(it, from, to));
    REQUIRE(it, fills(walk, to), "output %zu has the wrong shape", output);
    if (!to->elements)
        return SNUG_OK;
    REQUIRE(it, stays_inside(walk, from), "it reads outside its input");
    struct byte_walk bytes = in_bytes(walk, to);
    TRY(call_copy(it, &bytes, from, to));
    bool is_one_run = true;
    for (int32_t i = 0; i < bytes.depth; i++)
        is_one_run &= bytes.loops[i].input_step == bytes.loops[i].output_step;
    if (is_one_run)
        TRY(snug_allow_view(it, output, input, bytes.start));
    struct loop_nest nest = {0, bytes.start, bytes.loops, (size_t)bytes.depth};
    return output ? SNUG_OK : snug_allow_trail(it, input, (int64_t)snug_nest_distance(nest));
}
