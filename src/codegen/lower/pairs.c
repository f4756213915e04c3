/* Fuses a 1x1 convolution with the depthwise one after it. In an inverted residual the widest
 * tensor lies between them. Fused, they take a group of channels at a time, and never hold a whole
 * row of it. */
#include "codegen/kernels/depthwise_int8.h"
#include "codegen/kernels/grouped_pair_int8.h"
#include "codegen/kernels/pointwise_int8.h"
#include "codegen/lower/work_int8.h"

DEFINE_KERNEL(grouped_pair_int8, 3);

enum {
    MANY_CHANNELS = 96 /* From here on, groups are twice as wide, to save calls. */
};

static const struct kernel_call *only_call(const struct lowered *lowered, const char *kernel)
{
    return lowered->calls.count == 1 && strcmp(lowered->calls.at->kernel->name, kernel) == 0
               ? lowered->calls.at
               : NULL;
}

static snug_status take_fields(struct lowering *it, const struct kernel_call *from,
                               const char *path)
{
    FOR_EACH (const struct parameter, field, from->fields)
        if (strncmp(field->name, path, strlen(path)) == 0)
            PUSH(it->pool, latest_call(it)->fields, *field);
    return SNUG_OK;
}

static snug_status count_expansion(struct lowering *it, const struct grouped_pair_int8 *p,
                                   double rows)
{
    const struct sliding_window *window = &p->filters.window;
    int32_t groups = (window->output_channels + p->group - 1) / p->group;
    TRY(snug_count(it, "packed row", rows * groups));
    TRY(snug_count(it, "packed vector", rows * window->x.inputs * (groups - 1)));
    return snug_count_packed(it, rows * window->x.inputs, &p->filter, window->output_channels);
}

static snug_status call_pair(struct lowering *it, const struct kernel_call *expansion,
                             const struct kernel_call *depthwise)
{
    const struct channel_filters *filters =
        &((const struct depthwise_int8 *)depthwise->parameters)->filters;
    const struct sliding_window *window = &filters->window;
    const struct value *output = output_at(it, 0);
    struct sliding_window narrow = *window;
    struct grouped_pair_int8 *p;
    CALL(it, p, grouped_pair_int8, depthwise->rows);
    p->filter = ((const struct pointwise_int8 *)expansion->parameters)->filter;
    p->filters = *filters;
    TRY(take_fields(it, expansion, "filter."));
    TRY(take_fields(it, depthwise, "filters."));
    SET(it, p->group, window->output_channels < MANY_CHANNELS ? FILTER_LANES : 2 * FILTER_LANES);
    narrow.input_channels = p->filter.depth;
    TRY(snug_pass_image(it, expansion->arguments->value, &narrow));
    TRY(snug_pass_transient(it, (int64_t)window->y.taps * window->x.inputs * p->group));
    TRY(snug_pass_along(it, output, output->bytes / depthwise->rows));
    TRY(snug_count_filters(it, filters, output->shape[0], p->group));
    TRY(count_expansion(it, p, expansion->rows));
    /* Each further call recomputes the rows that it shares with the one before. */
    size_t once = latest_call(it)->counts.count;
    double shared =
        (snug_tally_axis(&window->y).taps - window->y.inputs) / MAX(window->y.outputs - 1, 1);
    TRY(count_expansion(it, p, MAX(shared, 0)));
    for (size_t i = once; i < latest_call(it)->counts.count; i++)
        latest_call(it)->counts.at[i].is_per_call = true;
    return snug_finish_calls(it);
}

static bool can_fuse(const struct pointwise_int8 *expansion, const struct sliding_window *window)
{
    return expansion->y.stride == 1 && expansion->step == expansion->filter.depth &&
           expansion->columns == window->x.inputs && window->y.input_step == 1 &&
           window->y.taps <= MAX_FILTER_ROWS &&
           window->input_channels > expansion->filter.depth + FILTER_LANES;
}

snug_status snug_lower_pairs(struct program *program, snug_error *err)
{
    const snug_graph *source = program->graph;
    for (uint32_t id = 0; id < source->ops.count; id++) {
        const struct kernel_call *depthwise = only_call(&program->ops[id], "depthwise_int8");
        uint32_t wide = depthwise ? depthwise->arguments->value->id : SNUG_NONE;
        if (!is_value(source, wide) || source->tensors.at[wide].producer == SNUG_NONE ||
            source->tensors.at[wide].readers.count != 1)
            continue;
        const struct kernel_call *expansion =
            only_call(&program->ops[source->tensors.at[wide].producer], "pointwise_int8");
        struct lowered *pair;
        if (!expansion ||
            !can_fuse(expansion->parameters,
                      &((const struct depthwise_int8 *)depthwise->parameters)->filters.window))
            continue;
        NEW(program->pool, pair, 1);
        TRY(call_pair(&(struct lowering){program->pool, program, &source->ops.at[id],
                                         &program->imported->operations[id], pair, err},
                      expansion, depthwise));
        program->ops[id].with_maker = pair;
    }
    return SNUG_OK;
}
