/* The safe distance: how far below its input a kernel's output must start, if it is written in
 * rising order. After Blacker, Bridges and Hadfield, "Diagonal Memory Optimisation" (2020).
 *
 *     address    0 1 2 3 4 5 6 7
 *     input          a b c d e f     3 taps, padded: C reads b, c and d,
 *     output     A B C D E F         so it may lie on a but not on b
 *
 * A read is safe if the output has not yet reached its address. The distance is therefore the most,
 * over all reads, by which the bytes written exceed the offset read. In a nest of loops each index
 * adds to both on its own, so the distance is the sum of what each loop can gain. */
#ifndef SNUG_OPS_OVERLAP_H
#define SNUG_OPS_OVERLAP_H

#include <stddef.h>
#include <stdint.h>

/* Each iteration advances the output and the input by fixed steps. */
struct loop {
    int64_t turns, output_step, input_step;
};

/* At its first read, the kernel has written, or is writing, up to `written`. */
struct loop_nest {
    int64_t written, first_read;
    const struct loop *loops;
    size_t depth;
};

/* One axis of a sliding window. Taps that fall into the padding are not read. */
struct window_axis {
    int64_t inputs, outputs, taps, stride, dilation, padding;
};

/* A convolution or a pool, which goes through batches, rows, columns and channels. */
struct sliding {
    int64_t batches;
    struct window_axis rows, columns;
    int64_t input_channels, output_channels, element_bytes;
};

/* Every count must be positive, and every tensor below 2^60 bytes. */
int64_t snug_loop_gain(struct loop loop);
uint64_t snug_nest_distance(struct loop_nest nest);

/* In elements, for a kernel that stores each channel before it reads its group for the next. */
int64_t snug_channel_gain(const struct sliding *sliding, int64_t groups);
/* `channel_gain` is how many elements the output may run ahead while one pixel's window is read: 0
 * if the window is copied first. Takes time in proportion to the padding. */
uint64_t snug_sliding_distance(const struct sliding *sliding, int64_t channel_gain);

#endif
