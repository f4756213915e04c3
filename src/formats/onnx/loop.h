/* Loop, Scan and SequenceMap (a scan over sequences). All three become a call of this body:
 *
 *     start            fills the state: a counter, the carried values and the scan outputs
 *     loop             repeats:
 *         turn             gives the node's graph its iteration number or its slices
 *         ...              the graph's own nodes
 *         next             stores the graph's results in the state */
#ifndef SNUG_FORMATS_ONNX_LOOP_H
#define SNUG_FORMATS_ONNX_LOOP_H

#include "formats/onnx/program.h"

/* A loop-carried value. */
struct carried {
    struct onnx_value *initial;
    /* Its bounds in this iteration, over all iterations, and after the loop. */
    struct onnx_value now, widest, last;
    bool is_given; /* The options give its largest shape. */
};

struct onnx_loop {
    struct onnx_reader *reader;
    struct body *caller, *wrapper;
    struct onnx_action *action;
    const struct listing *graph;
    bool is_scan, is_map, has_batch;
    size_t first_input, carried_count, scanned_count;
    struct carried *carried;
    int64_t trip_count; /* The most iterations that it can run; negative if unknown. */
    bool is_exact;      /* It always runs that many. */
    bool runs_at_least_once;
};

static inline struct onnx_value *operand(const struct onnx_loop *loop, size_t input)
{
    return input < loop->action->inputs.count ? loop->action->inputs.at[input] : NULL;
}

static inline const char *name_of_carried(const struct onnx_loop *loop, size_t index)
{
    return loop->graph->inputs.at[(loop->is_scan ? 0 : 2) + index].name;
}

static inline bool is_true(const struct onnx_value *value)
{
    return value->fact.numbers && !value->least && count_of(&value->fact) &&
           real_at(&value->fact, 0) != 0;
}

static inline struct onnx_value *result_of(const struct onnx_loop *loop, const struct body *body,
                                           size_t index)
{
    return body->outputs.at[index + !loop->is_scan];
}

static inline void drop_axis(struct fact *fact, uint32_t axis)
{
    if (axis < fact->rank)
        memmove(fact->dims + axis, fact->dims + axis + 1,
                (--fact->rank - axis) * sizeof *fact->dims);
    fact->numbers = NULL;
}

/* iterations.c */
snug_status snug_loop_axis(const struct onnx_loop *loop, const char *name, size_t index,
                           uint32_t rank, uint32_t *axis);
snug_status snug_loop_add_state(struct onnx_loop *loop, struct body *body,
                                const struct onnx_value *model, const char *name,
                                struct onnx_value **made);
snug_status snug_loop_infer_iteration(struct onnx_loop *loop, bool is_widest, struct body **made);
/* Infers one iteration after another, until the shapes repeat or the loop ends. */
snug_status snug_loop_find_widest(struct onnx_loop *loop);

#endif
