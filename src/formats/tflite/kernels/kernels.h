/* What TFLite Micro's kernels allow and ask for, as read from their sources. */
#ifndef SNUG_FORMATS_TFLITE_KERNELS_KERNELS_H
#define SNUG_FORMATS_TFLITE_KERNELS_KERNELS_H

#include "base/arith.h"
#include "formats/tflite/tflite.h"
#include "ops/overlap.h"

#define NO_DISTANCE SNUG_UNSET

enum {
    MAX_REQUESTS = 11,
    WORD = 4
};

/* The axes of an image, after its batch. */
enum {
    ROWS = 1,
    COLUMNS,
    CHANNELS
};

/* One operator, as one variant of the kernels runs it. */
struct call {
    const struct lite *lite;
    struct flatbuffer *file;
    const struct lite_op *op;
    enum variant variant;
};

/* How one input and one output may overlap: the offset of a view, the safe distance for partial
 * overlap, and whether they may start at the same address. Both numbers are bytes, or
 * SNUG_UNSET. */
struct overlap_fact {
    uint64_t view, distance;
    bool overwrites;
};

/* A kernel's scratch requests, in order. */
struct requests {
    uint64_t bytes[MAX_REQUESTS];
    uint64_t written; /* Bytes that it writes to the first, if more than it asks for. */
};

/* A rule fills in one fact for each input, or for each output if the kernel splits its input. It
 * leaves the facts alone if the operator is malformed. */
typedef void rule_fn(const struct call *call, struct overlap_fact *facts);

rule_fn snug_tflite_unary, snug_tflite_elementwise;
rule_fn snug_tflite_reshape, snug_tflite_slice, snug_tflite_strided_slice, snug_tflite_gather,
    snug_tflite_transpose, snug_tflite_pad;
rule_fn snug_tflite_concatenation, snug_tflite_pack, snug_tflite_split, snug_tflite_split_v,
    snug_tflite_unpack;
rule_fn snug_tflite_slide, snug_tflite_resize, snug_tflite_lstm, snug_tflite_rfft;

/* A convolution, a pool, or a fully connected layer taken as a 1x1 convolution. */
struct layer {
    struct sliding sliding;
    int64_t groups;
};

bool snug_tflite_layer(const struct call *call, struct layer *layer);

/* Whether CMSIS-NN runs the operator, and does not leave it to the reference kernel. */
bool snug_cmsis_nn_runs(const struct call *call);
uint64_t snug_cmsis_nn_distance(const struct call *call, const struct layer *layer);
bool snug_cmsis_nn_swaps_last_axes(const struct call *call, const int64_t *permutation);
/* Whether the MVE build may compute the layer wrongly on a tile of one input row. */
bool snug_cmsis_nn_spoils_one_row(struct call call, struct layer layer);
/* Whether CMSIS-NN computes a transposed convolution correctly, whole and in tiles. The windows'
 * outputs are the operator's, from which the padding is cropped. */
bool snug_cmsis_nn_can_scatter(const struct call *call, const struct window_axis *rows,
                               const struct window_axis *columns);
/* Turns the reference kernel's requests into those of CMSIS-NN. */
void snug_cmsis_nn_scratch(const struct call *call, struct requests *requests);

/* Likewise for ESP-NN, and for the kernels of other vendors, whose scratch is unknown. */
bool snug_esp_nn_runs(const struct call *call);
void snug_esp_nn_scratch(const struct call *call, struct requests *requests);
bool snug_vendor_runs(const struct call *call);

/* The sum of what the kernel asks for, if it decompresses in the arena. */
uint64_t snug_tflite_scratch_bytes(const struct call *call);

/* Whether the file holds exactly `count` elements of that width, and nothing changes them. */
bool snug_tflite_holds_constants(const struct lite_tensor *tensor, size_t count, size_t width);
/* False unless the input is a constant of exactly `count` integers that fit in 32 bits. */
bool snug_tflite_constants(const struct call *call, size_t input, size_t count, int64_t *values);
/* 0 if it is absent. */
int64_t snug_tflite_custom_option(const struct call *call, const char *key);
/* The product of the dimensions [first, end), which saturates. */
int64_t snug_tflite_extent(const struct lite_tensor *tensor, int64_t first, int64_t end);

/* Records a view, with the smaller tensor `offset` bytes into the larger. False if the arena's
 * alignment rules that out. */
bool snug_tflite_record_view(struct overlap_fact *fact, const struct lite_tensor *output,
                             const struct lite_tensor *input, int64_t offset);

static inline const struct lite_tensor *input_of(const struct call *call, size_t index)
{
    return snug_tflite_operand(call->lite, call->op->inputs, index);
}

static inline const struct lite_tensor *output_of(const struct call *call, size_t index)
{
    return snug_tflite_operand(call->lite, call->op->outputs, index);
}

/* Not empty, not packed into parts of bytes, and small enough for sums and products to be safe. */
static inline bool is_plain(const struct lite_tensor *tensor)
{
    return tensor->bytes && tensor->bytes <= (uint64_t)INT32_MAX + 1 && tensor->type != TYPE_INT4 &&
           tensor->type != TYPE_INT2 && tensor->type != TYPE_UINT4;
}

static inline int64_t exact_bytes(const struct lite_tensor *tensor)
{
    return (int64_t)(snug_tflite_elements(tensor) * width_of(tensor));
}

static inline int64_t int_option(const struct call *call, uint32_t field, int64_t absent)
{
    size_t at = snug_fb_field(call->file, call->op->options, field, 4);
    return at ? (int32_t)load_little(call->file->bytes.at + at, 4) : absent;
}

static inline uint64_t byte_option(const struct call *call, uint32_t field)
{
    return snug_fb_scalar(call->file, call->op->options, field, 1);
}

/* A saturating product, in which negative factors count as 0. */
static inline uint64_t times(uint64_t a, int64_t b, int64_t c)
{
    return saturating_mul(saturating_mul(a, (uint64_t)MAX(b, 0)), (uint64_t)MAX(c, 0));
}

#endif
