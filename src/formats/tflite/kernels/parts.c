/* Kernels that join parts into a whole, or cut a whole into parts. Each row of the whole holds one
 * row of every part in turn, so a part is a view only if there is one row. */
#include "formats/tflite/kernels/kernels.h"

enum {
    CONCATENATION_AXIS = 0,
    PACK_COUNT = 0,
    PACK_AXIS = 1
};

struct parts {
    const struct lite *lite;
    const struct lite_tensor *whole;
    struct ids ids;
    int64_t axis;
    bool are_stacked; /* They lack the axis. */
};

static const struct lite_tensor *part_at(const struct parts *parts, size_t index)
{
    return snug_tflite_operand(parts->lite, parts->ids, index);
}

/* Along the axis; negative if the part does not fit the whole. */
static int64_t length_of(const struct parts *parts, const struct lite_tensor *part, int64_t axis)
{
    const struct lite_tensor *whole = parts->whole;
    if (part->type != whole->type || part->rank + parts->are_stacked != whole->rank)
        return -1;
    for (int64_t i = 0; i < whole->rank; i++)
        if (i != axis && part->shape[i - (parts->are_stacked && i > axis)] != whole->shape[i])
            return -1;
    return parts->are_stacked ? 1 : part->shape[axis];
}

/* 0 unless the parts make up the whole. */
static int64_t count_rows(const struct parts *parts)
{
    int64_t axis = parts->axis + (parts->axis < 0 ? parts->whole->rank : 0);
    if (!is_plain(parts->whole) || axis < 0 || axis >= parts->whole->rank)
        return 0;
    int64_t left = parts->whole->shape[axis];
    for (size_t i = 0; i < parts->ids.count; i++) {
        int64_t length = length_of(parts, part_at(parts, i), axis);
        if (length < 0 || length > left)
            return 0;
        left -= length;
    }
    return left ? 0 : snug_tflite_extent(parts->whole, 0, axis);
}

/* CONCATENATION copies with memcpy, row by row; PACK goes part by part, and so scatters. */
static void join(const struct parts *parts, struct overlap_fact *facts)
{
    int64_t rows = count_rows(parts), offset = 0;
    for (size_t i = 0; rows && i < parts->ids.count; i++) {
        const struct lite_tensor *part = part_at(parts, i);
        struct loop loop = {rows, exact_bytes(parts->whole) / rows, exact_bytes(part) / rows};
        if (rows == 1)
            snug_tflite_record_view(&facts[i], parts->whole, part, offset);
        /* The first part may be overwritten in place, even if it cannot be a view. */
        facts[i].overwrites = rows == 1 && offset == 0;
        if (rows > 1 && !parts->are_stacked)
            facts[i].distance =
                snug_nest_distance((struct loop_nest){offset + loop.input_step, 0, &loop, 1});
        offset += loop.input_step;
    }
}

/* SPLIT reads its input once, in rising order; UNPACK goes through it again for each part. */
static void cut(const struct parts *parts, struct overlap_fact *facts)
{
    int64_t rows = count_rows(parts), offset = 0;
    for (size_t i = 0; rows && i < parts->ids.count; i++) {
        const struct lite_tensor *part = part_at(parts, i);
        bool is_view = rows == 1 && snug_tflite_record_view(&facts[i], part, parts->whole, offset);
        if (!is_view && (rows == 1 || !parts->are_stacked))
            facts[i] = (struct overlap_fact){.view = SNUG_UNSET, .distance = 0, .overwrites = true};
        offset += exact_bytes(part) / rows;
    }
}

void snug_tflite_concatenation(const struct call *call, struct overlap_fact *facts)
{
    /* The kernel for uint8 rescales its inputs. The others refuse different scales. */
    if (output_of(call, 0)->type != TYPE_UINT8)
        join(&(struct parts){call->lite, output_of(call, 0), call->op->inputs,
                             int_option(call, CONCATENATION_AXIS, 0), false},
             facts);
}

void snug_tflite_pack(const struct call *call, struct overlap_fact *facts)
{
    if (int_option(call, PACK_COUNT, 0) == (int64_t)call->op->inputs.count)
        join(&(struct parts){call->lite, output_of(call, 0), call->op->inputs,
                             int_option(call, PACK_AXIS, 0), true},
             facts);
}

void snug_tflite_unpack(const struct call *call, struct overlap_fact *facts)
{
    if (int_option(call, PACK_COUNT, 0) == (int64_t)call->op->outputs.count)
        cut(&(struct parts){call->lite, input_of(call, 0), call->op->outputs,
                            int_option(call, PACK_AXIS, 0), true},
            facts);
}

void snug_tflite_split(const struct call *call, struct overlap_fact *facts)
{
    struct parts parts = {call->lite, input_of(call, 1), call->op->outputs, 0, false};
    for (size_t i = 1; i < parts.ids.count; i++)
        if (snug_tflite_elements(part_at(&parts, i)) != snug_tflite_elements(part_at(&parts, 0)))
            return;
    if (snug_tflite_constants(call, 0, 1, &parts.axis))
        cut(&parts, facts);
}

void snug_tflite_split_v(const struct call *call, struct overlap_fact *facts)
{
    struct parts parts = {call->lite, input_of(call, 0), call->op->outputs, 0, false};
    if (snug_tflite_constants(call, 2, 1, &parts.axis))
        cut(&parts, facts);
}
