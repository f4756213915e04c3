/* Pads and fills. */
#include "codegen/kernels/fill_rows.h"
#include "codegen/kernels/pad_constant.h"
#include "codegen/kernels/pad_mirrored.h"
#include "codegen/lower/movement.h"

DEFINE_KERNEL(fill_rows, 2);
DEFINE_KERNEL(pad_constant, 3);
DEFINE_KERNEL(pad_mirrored, 2);

enum {
    BEFORE,
    SIZE,
    PADDED,
    AXIS_FIELDS,
    ROW_AXES = 2
};

static const struct value NO_ELEMENT = {.id = SNUG_NONE};

/* Innermost first, as the kernels take them. A row of one axis gets a second of size 1. */
struct margins {
    int32_t axes[MAX_VALUE_RANK][AXIS_FIELDS];
    int32_t count;
};

/* Passes the operand that holds the element, unless one byte, repeated, will do. */
static snug_status pass_filler(struct lowering *it, struct filler *filler,
                               const struct value *element, uint8_t byte)
{
    const uint8_t *known = element->data;
    if (element->type != ELEMENT_ABSENT) {
        TRY(snug_check_movable(it, element, output_at(it, 0)));
        REQUIRE(it, element->elements == 1, "the value to fill with must be one element");
    }
    if (known && memcmp(known, known + 1, (size_t)element->width - 1) == 0)
        byte = *known, element = &NO_ELEMENT;
    SET_IN(it, "filler.", filler->width, element->width);
    SET_IN(it, "filler.", filler->byte, byte);
    return snug_pass(it, element, 0);
}

static snug_status fill(struct lowering *it, const struct value *element)
{
    const struct value *output = output_at(it, 0);
    struct fill_rows *p;
    TRY(snug_check_movable(it, output, output));
    int32_t row_bytes = snug_image_row_length(output) * output->width;
    CALL(it, p, fill_rows, output->bytes / row_bytes);
    SET(it, p->bytes, row_bytes);
    TRY(pass_filler(it, &p->filler, element, 0));
    return snug_pass(it, output, row_bytes);
}

snug_status snug_lower_fill(struct lowering *it)
{
    TRY(snug_check_movable(it, input_at(it, 1), output_at(it, 0)));
    return fill(it, input_at(it, 1));
}

/* As in TFLite Micro, the bytes are 0 whatever the zero point. */
snug_status snug_lower_zeros(struct lowering *it)
{
    TRY(snug_check_movable(it, input_at(it, 0), output_at(it, 0)));
    TRY(fill(it, &NO_ELEMENT));
    return snug_allow_trail(it, 0, 0);
}

static void add_axis(struct margins *margins, int32_t before, int32_t size, int32_t padded)
{
    int32_t *axis = margins->axes[margins->count++];
    axis[BEFORE] = before, axis[SIZE] = size, axis[PADDED] = padded;
}

static snug_status read_margins(struct lowering *it, struct margins **margins)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    int32_t given[2 * MAX_VALUE_RANK];
    TRY(snug_check_movable(it, input, output));
    REQUIRE(it, input->rank && input->elements, "its input is a scalar or is empty");
    REQUIRE(it, input->rank == output->rank, "its input and output differ in rank");
    TRY(snug_exact_numbers(it, 1, given, 2 * input->rank));
    NEW(it->pool, *margins, 1);
    for (ptrdiff_t axis = input->rank - 1; axis >= 0; axis--) {
        int32_t before = given[2 * axis], after = given[2 * axis + 1];
        REQUIRE(it, before >= 0 && after >= 0, "a margin of axis %td is negative", axis);
        REQUIRE(it, (int64_t)before + input->shape[axis] + after == output->shape[axis],
                "its margins do not give its output's size along axis %td", axis);
        add_axis(*margins, before, input->shape[axis], output->shape[axis]);
        if (input->rank < 4 && (*margins)->count == 1)
            add_axis(*margins, 0, 1, 1);
    }
    return SNUG_OK;
}

/* The output only ever catches up with the input, so the last read decides the safe distance. A
 * constant pad reads last at the input's end, and a mirrored one at the output's. */
static snug_status allow_pad_overlap(struct lowering *it, const struct margins *margins,
                                     const struct pad_mirrored *mirror)
{
    int64_t distance = 0, input_step = input_at(it, 0)->width, output_step = input_step;
    for (int32_t i = 0; i < margins->count; i++) {
        const int32_t *axis = margins->axes[i];
        int32_t to = (mirror ? axis[PADDED] : axis[BEFORE] + axis[SIZE]) - 1;
        int32_t from = mirror ? mirrored_index(axis, mirror->repeats_edge, to) : axis[SIZE] - 1;
        distance += to * output_step - from * input_step;
        input_step *= axis[SIZE], output_step *= axis[PADDED];
    }
    if (input_step == output_step)
        TRY(snug_allow_view(it, 0, 0, 0));
    return snug_allow_trail(it, 0, distance);
}

static snug_status copy_axes(struct lowering *it, const struct margins *margins, int32_t first,
                             const int32_t **axes)
{
    size_t bytes = (size_t)(margins->count - first) * sizeof *margins->axes;
    *axes = NULL;
    if (bytes)
        NEED(*axes = snug_copy(it->pool, margins->axes + first, bytes));
    return SNUG_OK;
}

static struct row_span row_under_padding(const void *pad, int32_t row)
{
    int32_t source = unpadded_row(pad, row);
    return source < 0 ? (struct row_span){0, 0} : (struct row_span){source, source + 1};
}

snug_status snug_lower_pad(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    struct margins *margins;
    struct pad_constant *p;
    const int32_t *axes;
    TRY(read_margins(it, &margins));
    TRY(copy_axes(it, margins, ROW_AXES, &axes));
    const int32_t *inner = margins->axes[0], *outer = margins->axes[1];
    int32_t width = input->width, between = (inner[PADDED] - inner[SIZE]) * width;
    int32_t input_row = snug_image_row_length(input) * width,
            row = snug_image_row_length(output) * width;
    CALL(it, p, pad_constant, output->bytes / row);
    SET(it, p->axis_count, margins->count - ROW_AXES);
    SET_ARRAY(it, p->axes, axes, AXIS_FIELDS * p->axis_count);
    SET(it, p->runs, between ? outer[SIZE] : 1);
    SET(it, p->run_bytes, input_row / p->runs);
    SET(it, p->before, (outer[BEFORE] * inner[PADDED] + inner[BEFORE]) * width);
    SET(it, p->between, between);
    SET(it, p->row_bytes, row);
    TRY(snug_pass_through(it, input, input_row, row_under_padding, p));
    TRY(pass_filler(it, &p->filler, input_at(it, 2), width == 1 ? (uint8_t)output->zero_point : 0));
    TRY(snug_pass_along(it, output, row));
    return allow_pad_overlap(it, margins, NULL);
}

snug_status snug_lower_mirror_pad(struct lowering *it)
{
    const struct value *input = input_at(it, 0), *output = output_at(it, 0);
    int32_t repeats_edge = snug_setting(it, "repeats_edge") != 0;
    struct margins *margins;
    struct pad_mirrored *p;
    const int32_t *axes;
    TRY(read_margins(it, &margins));
    for (int32_t i = 0; i < margins->count; i++) {
        const int32_t *axis = margins->axes[i];
        REQUIRE(it,
                MAX(axis[BEFORE], axis[PADDED] - axis[SIZE] - axis[BEFORE]) <
                    axis[SIZE] + repeats_edge,
                "a margin is wider than what it reflects");
    }
    /* An innermost axis without margins is moved in one piece. */
    struct margins units = *margins;
    int32_t *inner = units.axes[0], unit = inner[SIZE] == inner[PADDED] ? inner[SIZE] : 1;
    inner[SIZE] /= unit, inner[PADDED] /= unit;
    TRY(copy_axes(it, &units, 0, &axes));
    CALL(it, p, pad_mirrored, output->elements / snug_image_row_length(output));
    SET_ARRAY(it, p->axes, axes, AXIS_FIELDS * units.count);
    SET(it, p->axis_count, units.count);
    SET(it, p->unit_bytes, unit * input->width);
    SET(it, p->repeats_edge, repeats_edge);
    TRY(snug_pass(it, input, snug_image_row_length(input) * input->width));
    TRY(snug_pass(it, output, snug_image_row_length(output) * output->width));
    return allow_pad_overlap(it, margins, p);
}
