#include "ops/cost.h"

#include "ops/table.h"

static bool has_windows(const struct op_site *site)
{
    return site->attributes->windows && site->input->rank == site->output->rank;
}

double snug_count_taps(const snug_window *window, int64_t inputs, int64_t outputs)
{
    enum {
        MAX_COUNTED_TAPS = 1024 /* Padding is counted too in longer windows, to bound the time. */
    };
    int64_t count = 0;
    if (window->size > MAX_COUNTED_TAPS)
        return (double)outputs * (double)window->size;
    for (int64_t tap = 0; tap < window->size; tap++) {
        int64_t start = tap * window->dilation - window->before;
        int64_t first = (MAX(-start, 0) + window->stride - 1) / window->stride;
        int64_t end = (MAX(inputs - start, 0) + window->stride - 1) / window->stride;
        count += MAX(MIN(end, outputs) - first, 0);
    }
    return (double)count;
}

/* Each tap uses its weights once, however the channels are grouped. */
double snug_convolution_flops(const struct op_site *site)
{
    if (!has_windows(site))
        return -1;
    double weights_per_tap = input_at(site, 1) ? (double)elements_of(input_at(site, 1)) : 0,
           pairs = 1;
    for (size_t axis = 0; axis < site->input->rank; axis++) {
        const snug_window *window = &site->attributes->windows[axis];
        if (axis == site->attributes->axis)
            continue;
        weights_per_tap /= (double)window->size;
        pairs *= snug_count_taps(window, MIN(site->input->shape[axis], INT32_MAX),
                                 MIN(site->output->shape[axis], INT32_MAX));
    }
    return 2 * pairs * weights_per_tap;
}

/* Reducing n numbers takes n - 1 steps, and a mean one more. */
double snug_pool_flops(const struct op_site *site)
{
    if (!has_windows(site))
        return -1;
    double taps = 1;
    for (size_t axis = 0; axis < site->input->rank; axis++)
        taps *= (double)site->attributes->windows[axis].size;
    return (double)elements_of(site->output) * (taps - (site->op->kind == KIND_MAX_POOL));
}

/* A multiplication and an addition for each row of the output and each weight. */
double snug_product_flops(const struct op_site *site)
{
    const struct tensor *matrix = input_at(site, 1);
    int64_t columns = site->output->rank ? site->output->shape[site->output->rank - 1] : 0;
    if (!matrix || matrix->rank != 2 || columns < 1)
        return -1;
    return 2 * (double)elements_of(site->output) / (double)columns * (double)elements_of(matrix);
}
