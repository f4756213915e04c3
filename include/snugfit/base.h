/* What every call shares: statuses, errors, memory and options.
 *
 * A struct that you fill in starts with `struct_size`. Begin from its SNUG_*_INIT value; fields
 * that a later release adds then take their defaults. A struct that the library hands out by
 * pointer may gain fields at its end, so do not index or copy arrays of them. The small structs
 * that you fill in without a `struct_size` will never change.
 *
 * Names are UTF-8, of at most 65,536 bytes. Any other is SNUG_BAD_INPUT. */
#ifndef SNUGFIT_BASE_H
#define SNUGFIT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(SNUG_BUILDING_SHARED) && defined(__GNUC__)
#define SNUG_API __attribute__((visibility("default")))
#else
#define SNUG_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define SNUG_VERSION "0.1.0"

/* No tensor, operator, region or buffer. */
#define SNUG_NONE UINT32_MAX
/* No offset or capacity. */
#define SNUG_UNSET UINT64_MAX

typedef enum snug_status {
    SNUG_OK = 0,
    SNUG_NO_FIT,        /* Proved: nothing fits the capacity. */
    SNUG_OUT_OF_BUDGET, /* Nothing that fits was found, but it may exist. */
    SNUG_FAULT,         /* The plan that was checked would corrupt a tensor. */
    SNUG_BAD_INPUT,
    SNUG_IO_ERROR,
    SNUG_NO_MEMORY,
    SNUG_INTERNAL /* Snugfit's own plan failed its check and was withheld. Please report it. */
} snug_status;

/* Filled in whenever a call does not return SNUG_OK. Every call accepts NULL instead. */
typedef struct snug_error {
    snug_status status;
    uint64_t line, column; /* From 1, in a text input; else 0. */
    char message[1024];    /* The place and the cause, on one line. */
    char excerpt[128];     /* The text around `line` and `column`; else empty. */
    uint32_t caret;        /* How many characters of `excerpt` come before the place. */
    uint64_t reserved[8];  /* For later releases. */
} snug_error;

/* `resize` acts as realloc, and as free when `size` is 0. It may fail by returning NULL. Unless
 * `threads` is 1 it is called from several threads at once. NULL means realloc and free. */
typedef struct snug_allocator {
    void *(*resize)(void *context, void *memory, size_t size);
    void *context;
} snug_allocator;

typedef struct snug_progress {
    uint64_t best; /* The smallest arena so far; SNUG_UNSET before the first. */
    uint64_t lower_bound;
    double seconds;
} snug_progress;

/* Called about twenty times a second during a search, on the thread that started it. Returning
 * false stops the search, and the call returns its best result so far. */
typedef bool (*snug_progress_fn)(void *context, const snug_progress *progress);

/* Gets one line of a dump, without its line feed, on any of the threads that search. */
typedef void (*snug_dump_fn)(void *context, const char *line);

typedef enum snug_algorithm {
    SNUG_ALGORITHM_AUTO = 0,      /* Snugfit's own. The others are baselines, for comparison. */
    SNUG_ALGORITHM_NO_REUSE,      /* Every buffer has bytes of its own. */
    SNUG_ALGORITHM_SPATIAL,       /* XLA: largest first, into the smallest hole. */
    SNUG_ALGORITHM_TEMPORAL,      /* XLA: longest-lived first, into the smallest hole. */
    SNUG_ALGORITHM_TFLM,          /* TFLite Micro: largest first, into the lowest hole. */
    SNUG_ALGORITHM_LAZY_BEST_FIT, /* XLA: in program order, into the smallest hole. */
    SNUG_ALGORITHM_SIZE_RUNS, /* XLA: the same, with each run of allocs or frees largest first. */
    /* With a target, XLA's memory space assignment: */
    SNUG_ALGORITHM_XLA,     /* the most memory-bound buffer first, */
    SNUG_ALGORITHM_XLA_SIZE /* or the largest. */
} snug_algorithm;

/* Such as "lazy-best-fit"; NULL past the last. */
SNUG_API const char *snug_algorithm_name(snug_algorithm algorithm);

/* Whether an output may reuse its input's memory. Sharing that a graph requires always applies. */
typedef enum snug_share {
    SNUG_SHARE_DEFAULT = 0, /* To plan, INPLACE; to check, whatever the graph allows. */
    SNUG_SHARE_NONE,
    SNUG_SHARE_INPLACE, /* Views, and outputs that replace a dead input. */
    SNUG_SHARE_OVERLAP  /* Also outputs that partly overlap their input. */
} snug_share;

/* See target.h. */
typedef struct snug_target snug_target;
typedef struct snug_tiering snug_tiering;

/* Options for packing, planning and checking. NULL stands for the defaults.
 *
 * Unless `seconds` is set or `progress` stops the search, the same input and options give the
 * same result on every machine and with any number of threads. */
typedef struct snug_options {
    size_t struct_size;
    uint64_t capacity;  /* Stop at the first result this small. SNUG_UNSET: find the least. */
    uint64_t reserve;   /* Bytes of the capacity that something else needs. SNUG_UNSET: unknown. */
    uint64_t alignment; /* Offsets are multiples of it, on top of what the input asks for. */
    double seconds;     /* Above 0: search for this long, or until optimal, whatever the effort. */
    uint32_t effort;    /* 0 (one greedy pass) to 9. Counts work, not seconds. */
    uint32_t threads;   /* 0: as many as there are cores. */
    snug_algorithm algorithm;
    bool keep_inputs;                /* A graph's inputs are intact after a run. */
    const snug_allocator *allocator; /* NULL: realloc and free. */
    snug_progress_fn progress;
    void *progress_context;
    /* For benchmarks: techniques to leave out, such as "learning,windows". */
    const char *without;
    bool keep_order; /* Leave the operators in the order given. The baselines always do. */
    snug_share share;
    /* For a model: the family of kernels that will run it, such as "cmsis-nn"
     * (docs/tflite-micro.md). NULL: every known family; but in a check the family that the plan
     * records. */
    const char *kernels;
    /* Plan a graph for these memories, and for the least time. The capacity is then that of the
     * default memory. */
    const snug_target *target;
    const snug_tiering *tiering;
    /* To fit the capacity, operators may run again, at the least added flops. With a target it
     * minimises the time, and the capacity may come from the target's default memory. */
    bool recompute;
    /* Not 0: for a .tflite, a run may destroy any input, and outputs may overlap inputs and each
     * other, even where the runtime's own layout avoids it. */
    uint64_t overwrite_inputs;
    /* Not 0: the runtime places its own buffers. Nothing is packed, and what a plan needs is its
     * peak of live bytes (docs/order-and-sharing.md). */
    uint64_t live_bytes;
    /* The passes that send their results and counters to `on_dump`, such as "order,pack" or "all".
     * The lines are for people, and may change in any release. */
    const char *dump;
    snug_dump_fn on_dump;
    void *dump_context;
    /* For a .tflite: the processor, such as "cortex-m4". It implies the usual kernels, and the
     * capacity then bounds the whole arena (docs/microcontroller.md). */
    const char *cpu;
    /* With `recompute` and no target: each byte that a rerun reads or writes costs this many
     * flops. To minimise time, give the device's ratio of flop rate to memory bandwidth. */
    double flops_per_byte;
    /* Not 0: split the memory into arenas of at most this size, and minimise their sum. The
     * capacity then limits the sum. */
    uint64_t max_arena;
} snug_options;

#define SNUG_OPTIONS_INIT                                                                          \
    {                                                                                              \
        sizeof(snug_options), SNUG_UNSET, SNUG_UNSET, 1, 0.0, 5, 0, SNUG_ALGORITHM_AUTO, false,    \
            NULL, NULL, NULL, NULL, false, SNUG_SHARE_DEFAULT, NULL, NULL, NULL, false, 0, 0,      \
            NULL, NULL, NULL, NULL, 0.0, 0                                                         \
    }

/* The version of the library that is linked, which may be later than SNUG_VERSION. */
SNUG_API const char *snug_version(void);

#ifdef __cplusplus
}
#endif
#endif
