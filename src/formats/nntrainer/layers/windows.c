/* Layers that slide a window over height and width. */
#include "formats/nntrainer/layers/layers.h"

/* Each field is for the height and then the width. */
struct layer_window {
    int64_t size[2], stride[2], dilation[2];
    int64_t padding[2]; /* Of both sides together. */
    int64_t before[2];
};

static int64_t dilated_size(const struct layer_window *window, size_t axis)
{
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

static snug_status read_padding(struct layer_site *site, size_t first, struct layer_window *window)
{
    struct ini_span word = snug_ini_value(site->cursor, "padding");
    bool is_same = span_spells(word, "same") || (first && span_spells(word, "causal"));
    int64_t sides[4] = {0};
    size_t count = 0;
    if (!is_same && !span_spells(word, "valid"))
        TRY(snug_ini_list(site->cursor, "padding", NATURAL, first ? 2 : 4, sides, &count));
    if (count == 3)
        return REFUSE(site->cursor, "padding", "padding must be valid, same, or 1, 2 or 4 numbers");
    for (size_t axis = first; axis < 2; axis++) {
        int64_t length = input_dims(site, 0).at[HEIGHT + axis], stride = window->stride[axis];
        size_t given = axis - first;
        if (is_same)
            window->padding[axis] =
                MAX((length - 1) / stride * stride + dilated_size(window, axis) - length, 0);
        else if (count == 2 * (2 - first))
            window->padding[axis] = sides[2 * given] + sides[2 * given + 1];
        else
            window->padding[axis] = 2 * sides[count == 1 ? 0 : given];
        window->before[axis] = span_spells(word, "causal") ? window->padding[axis]
                               : count == 2 * (2 - first)  ? sides[2 * given]
                                                           : window->padding[axis] / 2;
    }
    return SNUG_OK;
}

static snug_status note_window(struct layer_site *site, const struct layer_window *window)
{
    static const char *const NAMES[][2] = {{"size_h", "size_w"},
                                           {"stride_h", "stride_w"},
                                           {"dilation_h", "dilation_w"},
                                           {"before_h", "before_w"}};
    const int64_t *const settings[] = {window->size, window->stride, window->dilation,
                                       window->before};
    for (size_t i = 0; i < 2 * COUNT_OF(NAMES); i++)
        TRY(snug_ini_note_setting(site->network, NAMES[i / 2][i % 2],
                                  (double)MIN(settings[i / 2][i % 2], MAX_DIMENSION)));
    return SNUG_OK;
}

/* Reads the window, whose size has the key `size_key`, and turns the input's dims into the
 * output's. */
static snug_status slide(struct layer_site *site, const char *size_key, struct layer_window *window,
                         struct dims *dims)
{
    int variant = site->layer->type->variant;
    size_t first = variant == ONE_AXIS, count = 2 - first;
    *window = (struct layer_window){{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
    TRY(snug_ini_require(site->cursor, size_key));
    TRY(snug_ini_numbers(site->cursor, size_key, POSITIVE, count, window->size + first));
    TRY(snug_ini_numbers(site->cursor, "stride", POSITIVE, count, window->stride + first));
    TRY(snug_ini_numbers(site->cursor, "dilation", POSITIVE, count, window->dilation + first));
    TRY(read_padding(site, first, window));
    for (size_t axis = first; axis < 2; axis++) {
        int64_t *length = &dims->at[HEIGHT + axis];
        int64_t overhang = dilated_size(window, axis) - window->padding[axis];
        if (variant == TRANSPOSED)
            *length = (*length - 1) * window->stride[axis] + overhang;
        else
            *length = *length < overhang ? 0 : (*length - overhang) / window->stride[axis] + 1;
        if (*length < 1)
            return REFUSE(site->cursor, size_key,
                          "with this %s and padding, nothing is left of the input, " DIMS_FORMAT,
                          size_key, DIMS_SHOWN(input_dims(site, 0)));
    }
    return note_window(site, window);
}

snug_status snug_ini_add_convolution(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    struct dims input = op.dims;
    int variant = site->layer->type->variant;
    int64_t filters, depth = variant == DEPTHWISE ? 1 : input.at[CHANNELS];
    struct layer_window window;
    TRY(snug_ini_size(site->cursor, "filters", &filters));
    if (variant == ONE_AXIS && input.at[HEIGHT] != 1)
        return REFUSE(site->cursor, "type",
                      "conv1d needs a height of 1, but its input is " DIMS_FORMAT,
                      DIMS_SHOWN(input));
    if (variant == DEPTHWISE && filters % input.at[CHANNELS])
        return REFUSE(site->cursor, "filters",
                      "filters must be a multiple of the input's %" PRId64 " channels",
                      input.at[CHANNELS]);
    TRY(slide(site, "kernel_size", &window, &op.dims));
    op.dims.at[CHANNELS] = filters;
    op.flops = 2 * (double)depth * (double)(window.size[0] * window.size[1]);
    if (variant == TRANSPOSED) /* Each tap is used once for each input, not for each output. */
        op.flops *= (double)extent_of(input, HEIGHT, RANK) /
                    ((double)op.dims.at[HEIGHT] * (double)op.dims.at[WIDTH]);
    TRY(snug_ini_take_weight(
        site, &op,
        (struct weight){.name = "filter",
                        .shape = {filters, depth, window.size[0], window.size[1]}}));
    TRY(snug_ini_take_bias(site, &op, (struct weight){.name = "bias", .shape = {filters}}));
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_pooling(struct layer_site *site)
{
    enum {
        AVERAGES = 1,
        IS_GLOBAL = 2
    };
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    struct layer_window window = {.size = {op.dims.at[HEIGHT], op.dims.at[WIDTH]}};
    uint32_t pooling = 0;
    TRY(snug_ini_require(site->cursor, "pooling"));
    TRY(snug_ini_choice(site->cursor, "pooling", "max average global_max global_average",
                        &pooling));
    if (pooling & IS_GLOBAL)
        op.dims.at[HEIGHT] = op.dims.at[WIDTH] = 1;
    else
        TRY(slide(site, "pool_size", &window, &op.dims));
    if (pooling & AVERAGES)
        op.kind = KIND_AVERAGE_POOL;
    op.flops = (double)(window.size[0] * window.size[1] - !(pooling & AVERAGES));
    return snug_ini_add_last_op(site, &op);
}

snug_status snug_ini_add_upsampling(struct layer_site *site)
{
    struct layer_op op = snug_ini_default_op(site, NO_REUSE);
    int64_t factors[2] = {1, 1};
    uint32_t is_bilinear = 0;
    TRY(snug_ini_require(site->cursor, "kernel_size"));
    TRY(snug_ini_numbers(site->cursor, "kernel_size", POSITIVE, 2, factors));
    TRY(snug_ini_choice(site->cursor, "upsample", "nearest bilinear", &is_bilinear));
    TRY(snug_ini_note_setting(site->network, "upsample", is_bilinear));
    op.dims.at[HEIGHT] *= factors[0];
    op.dims.at[WIDTH] *= factors[1];
    op.flops = is_bilinear ? 8 : 0;
    return snug_ini_add_last_op(site, &op);
}
