#include "codegen/lower/work_int8.h"

static snug_status count_narrowing(struct lowering *it, const struct narrowing *narrowing,
                                   double outputs)
{
    TRY(snug_count(it, "clipped output",
                   narrowing->high - narrowing->low < UINT8_MAX ? outputs : 0));
    return snug_count(it, narrowing->has_gains ? "narrowed output with gains" : "narrowed output",
                      outputs);
}

snug_status snug_count_blocks(struct lowering *it, double vectors, int32_t depth, int32_t channels)
{
    int32_t blocks = round_up_4(channels) / PACKED_LANES, sixteens = (depth - 1) / 16;
    int32_t fours = round_up_4(depth % 16) / 4;
    TRY(snug_count(it, "packed head", vectors * blocks));
    TRY(snug_count(it, "packed head of sixteen", depth % 16 ? 0 : vectors * blocks));
    TRY(snug_count(it, "packed four", vectors * blocks * fours));
    return snug_count(it, "packed sixteen", vectors * blocks * sixteens);
}

snug_status snug_count_packed(struct lowering *it, double vectors,
                              const struct packed_weights *filter, int32_t channels)
{
    TRY(snug_count_blocks(it, vectors, filter->depth, channels));
    TRY(snug_count(it, "packed vector", vectors));
    TRY(snug_count(it, "packed sixteen with gains",
                   filter->narrowing.has_gains ? vectors * channels * filter->depth / 64 : 0));
    TRY(snug_count(it, "packed uneven vector", channels % PACKED_LANES ? vectors : 0));
    TRY(snug_count(it, "packed uneven output", vectors * (channels % PACKED_LANES)));
    return count_narrowing(it, &filter->narrowing, vectors * (channels - channels % PACKED_LANES));
}

snug_status snug_count_gathering(struct lowering *it, const struct weighted_layer *layer,
                                 const struct convolution_int8 *p)
{
    int32_t groups = p->groups;
    const struct sliding_window *window = &layer->window;
    struct axis_tally y = snug_tally_axis(&window->y), x = snug_tally_axis(&window->x);
    bool has_runs = groups == 1 && window->x.input_step == 1;
    double images = (double)layer->rows / window->y.outputs, lines = images * y.taps * groups;
    double inner = has_runs ? x.unpadded : 0,
           runs = lines * (has_runs ? window->x.outputs : x.taps);
    double bytes = lines * x.taps * layer->filter.group_inputs;
    double edges = layer->rows * (window->x.outputs - inner) * groups;
    int32_t gatherings = ((int32_t)inner + p->patches - 1) / p->patches;
    TRY(snug_count(it, "convolved row", layer->rows));
    TRY(snug_count(it, "gathering", (double)layer->rows * gatherings));
    TRY(snug_count(it, "gathered line", lines * gatherings));
    TRY(snug_count(it, "edge line", lines * (window->x.outputs - inner)));
    TRY(snug_count(it, "edge window", edges));
    double padded =
        (layer->rows * (double)window->x.outputs - images * y.unpadded * x.unpadded) * groups;
    padded -= has_runs ? (layer->rows - images * y.unpadded) * inner : 0;
    TRY(snug_count(it, "padded window", padded));
    TRY(snug_count(it, "padded byte", padded * p->filter.depth));
    int32_t run = layer->filter.group_inputs * (has_runs ? window->x.taps : 1);
    TRY(snug_count(it, "gathered run", runs));
    TRY(snug_count(it, "gathered sixteen", runs * (int32_t)((run - 1) / 16)));
    TRY(snug_count(it, "gathered word", runs * (int32_t)((run - 1) / 4)));
    TRY(snug_count(it, "padded byte",
                   (layer->rows - images * y.unpadded) * p->patches * p->filter.depth));
    return snug_count(it, bytes < 4 * runs ? "gathered byte of a short run" : "gathered byte",
                      bytes);
}

snug_status snug_count_filters(struct lowering *it, const struct channel_filters *filters,
                               int32_t images, int32_t group)
{
    const struct sliding_window *window = &filters->window;
    struct axis_tally y = snug_tally_axis(&window->y), x = snug_tally_axis(&window->x);
    int32_t channels = window->output_channels, groups = (channels + group - 1) / group;
    double rows = (double)images * window->y.outputs, pixels = rows * window->x.outputs;
    double squares =
        window->y.taps == 3 && window->x.taps == 3 ? images * y.unpadded * x.unpadded : 0;
    double lines = images * y.taps * window->x.outputs, taps = images * y.taps * x.taps;
    double blocked = channels - channels % 4;
    TRY(snug_count(it, "filtered row", rows * groups));
    TRY(snug_count(it, "filtered window", (pixels - squares) * groups));
    TRY(snug_count(it, "filtered square", squares * groups));
    TRY(snug_count(it, "filtered channel of a square", squares * blocked));
    TRY(snug_count(it, "filtered channel of a window", (pixels - squares) * blocked));
    TRY(snug_count(it, "filtered line", (lines - 3 * squares) * blocked));
    TRY(snug_count(it, "filtered tap", (taps - 9 * squares) * blocked));
    TRY(snug_count(it, "filtered tap of part of a block",
                   channels % FILTER_LANES ? taps + 8 * pixels : 0));
    TRY(snug_count(it, "filtered tap of a lone channel",
                   (taps + 8 * pixels) * (channels - blocked)));
    TRY(snug_count(it, "filtered tap with gains",
                   filters->narrowing.has_gains ? (taps + 8 * pixels) * blocked : 0));
    return snug_count(
        it, "clipped output",
        filters->narrowing.high - filters->narrowing.low < UINT8_MAX ? pixels * blocked : 0);
}
