/* What TFLite Micro keeps in its arena beside the tensors, on each processor. The sizes are those
 * of tflite-micro 90b983c, built with TF_LITE_STATIC_MEMORY.
 *
 *     running       | head: tensors and scratch ->       <- tail: the interpreter's own data |
 *     setting up    | requests | the planner's lists ->  <- tail                             |
 *
 * The least arena is the larger of the two lines. */
#ifndef SNUG_FORMATS_TFLITE_ARENA_ARENA_H
#define SNUG_FORMATS_TFLITE_ARENA_ARENA_H

#include "formats/tflite/kernels/kernels.h"

/* What decides the sizes of the runtime's structures. */
enum abi {
    ABI_ARM, /* 32 bits, and enums as small as they can be, as arm-none-eabi-gcc has them. */
    ABI_32,
    ABI_64,
    ABI_COUNT
};

/* A processor with one build of the kernels. */
struct firmware {
    enum abi abi;
    enum variant variant;
    bool has_compression; /* USE_TFLM_COMPRESSION, as in the Python wheel. Approximate. */
};

/* `name` is the processor's. `kernels` is one build's name, or NULL for the processor's usual one.
 */
snug_status snug_tflite_find_firmware(const char *name, const char *kernels,
                                      struct firmware *firmware, snug_error *err);

/* What one operator takes of the tail, phase by phase. */
struct footprint {
    bool is_known;
    uint32_t options, options_alignment;
    uint64_t init, prepare;  /* Each is aligned to 16. */
    uint32_t per_channel;    /* The part of `prepare` that each of the output's channels takes. */
    uint64_t temporary;      /* Temporary bytes in the head, for Prepare's TfLiteTensors. */
    uint32_t empty_requests; /* Scratch requests of 0 bytes, which still take an entry. */
};

struct footprint snug_tflite_footprint(const struct call *call, const struct firmware *firmware);

/* A TfLiteTensor with its quantisation, as the runtime describes one to a kernel or the caller. */
uint64_t snug_tflite_description_bytes(const struct lite_tensor *tensor, enum abi abi);

/* The sizes of the runtime's own structures. */
struct runtime_sizes {
    uint8_t allocators, options_allocator; /* The first includes the planner. */
    uint8_t subgraph, tensor, node, request, allocation_info;
    uint8_t variables, variable, description, quantisation;
};

extern const struct runtime_sizes snug_tflite_sizes[ABI_COUNT];

enum {
    SPARE_REQUESTS = 12,     /* For the operator that is being prepared. */
    PLANNER_ENTRY_BYTES = 40 /* For each buffer, even one with an offset. */
};

snug_status snug_tflite_measure_arena(struct pool *pool, const snug_model *model, const char *cpu,
                                      const char *kernels, const snug_plan *plan,
                                      struct own_data *data, snug_error *err);

extern const struct processors snug_tflite_processors;

static inline uint32_t pointer_bytes(enum abi abi)
{
    return abi == ABI_64 ? 8 : 4;
}

/* A TfLiteIntArray. */
static inline uint64_t int_array_bytes(uint64_t count)
{
    return WORD * (count + 1);
}

#endif
