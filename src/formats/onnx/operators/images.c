/* Operators that sample images. */
#include "formats/onnx/operators/rules.h"

static void require_one_each(struct rule *rule, size_t count, struct list axes)
{
    size_t wanted = axes.count ? axes.count : rule->out->rank;
    if (count != wanted)
        snug_rule_reject(rule, "it has %zu scales or sizes for %zu axes", count, wanted);
}

/* Both ways of resizing work in single precision, as runtimes do. */
static void resize_to(struct rule *rule, struct list sizes, struct list axes)
{
    require_one_each(rule, sizes.count, axes);
    const struct fact *in = snug_in(rule, 0);
    bool fits_inside = snug_says(rule, "keep_aspect_ratio_policy", "not_larger");
    bool keeps_ratio = fits_inside || snug_says(rule, "keep_aspect_ratio_policy", "not_smaller");
    float ratio = 0;
    rule->is_nonlinear = keeps_ratio;
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t length = (keeps_ratio ? snug_other_bound(rule, 0) : in)
                             ->dims[snug_axis(rule, nth(axes, i, (int64_t)i), in->rank)];
        float own = (float)nth(sizes, i, 0) / (float)MAX(length, 1);
        ratio = !i || (fits_inside ? own < ratio : own > ratio) ? own : ratio;
    }
    for (size_t i = 0; i < sizes.count; i++) {
        uint32_t axis = snug_axis(rule, nth(axes, i, (int64_t)i), in->rank);
        float scaled = ratio * (float)in->dims[axis];
        int64_t size = keeps_ratio ? floor_of((double)scaled + 0.5) : nth(sizes, i, 0);
        rule->out->dims[axis] =
            clamped(fits_inside && rule->has_bounds ? MIN(size, nth(sizes, i, 0)) : size);
    }
}

static void resize_by(struct rule *rule, const struct fact *scales, struct list axes)
{
    require_one_each(rule, (size_t)count_of(scales), axes);
    for (int64_t i = 0; i < count_of(scales); i++) {
        int64_t *dim = &rule->out->dims[snug_axis(rule, nth(axes, (size_t)i, i), rule->out->rank)];
        *dim = clamped(floor_of((float)*dim * (float)real_at(scales, i)));
    }
}

static void resize(struct rule *rule)
{
    const struct attribute *fixed = given(rule, "scales"), *height = given(rule, "height_scale"),
                           *width = given(rule, "width_scale");
    struct list axes = snug_list(rule, "axes", SIZE_MAX);
    snug_out_like(rule, 0, snug_in(rule, 0));
    if (has(rule, 3) && count_of(rule->bounds[3].most)) {
        resize_to(rule, snug_lengths(rule, NULL, 3), axes);
    } else if (height && width) {
        union number scales[] = {
            {.real = 1}, {.real = 1}, {.real = height->real}, {.real = width->real}};
        resize_by(rule,
                  &(struct fact){.type = ONNX_FLOAT, .rank = 1, .dims = {4}, .numbers = scales},
                  axes);
    } else if (fixed) {
        resize_by(rule,
                  &(struct fact){.type = ONNX_FLOAT,
                                 .rank = 1,
                                 .dims = {(int64_t)fixed->reals.count},
                                 .numbers = fixed->reals.at},
                  axes);
    } else {
        const struct fact *scales = snug_known_or_bounded(rule, rule->in_count > 2 ? 2 : 1);
        if (scales)
            resize_by(rule, scales, axes);
    }
}

static void sample_grid(struct rule *rule)
{
    const struct fact *grid = snug_in(rule, 1);
    struct fact *out =
        SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 0, 0), snug_dim(rule, 0, 1));
    snug_append(rule, out, grid, 1, snug_axis(rule, -1, grid->rank));
}

static void affine_grid(struct rule *rule)
{
    struct list size = snug_lengths(rule, NULL, 1);
    struct fact *out = SHAPE(rule, 0, snug_in(rule, 0)->type, nth(size, 0, 0));
    for (size_t i = 2; i < size.count; i++)
        snug_add_dim(rule, out, nth(size, i, 0));
    snug_add_dim(rule, out, (int64_t)size.count - 2);
}

static void pool_regions(struct rule *rule)
{
    struct list size = snug_list(rule, "pooled_shape", SIZE_MAX);
    SHAPE(rule, 0, snug_in(rule, 0)->type, snug_dim(rule, 1, 0), snug_dim(rule, 0, 1),
          nth(size, 0, snug_int(rule, "output_height", 1)),
          nth(size, 1, snug_int(rule, "output_width", 1)));
}

static void decode(struct rule *rule)
{
    scalar_out(rule, 0, ONNX_UINT8);
    snug_in(rule, 0);
    rule->unknown_input = 1;
}

const struct onnx_op snug_onnx_images[] = {
    {"Resize", resize, KIND_MOVE, 0, 0},
    {"Upsample", resize, KIND_MOVE, 0, 0},
    {"GridSample", sample_grid, KIND_UNKNOWN, 0, 0},
    {MICROSOFT "GridSample", sample_grid, KIND_UNKNOWN, 0, 0},
    {"AffineGrid", affine_grid, KIND_MOVE, 0, 0},
    {"RoiAlign", pool_regions, KIND_UNKNOWN, 0, 0},
    {"MaxRoiPool", pool_regions, KIND_UNKNOWN, 0, 0},
    {"ImageDecoder", decode, KIND_DISCRETE, 0, 0},
    {0}};
