/* Runs a story of library calls under some hardship. A call that the hardship fails is made again,
 * so every trial of a story must end with the same digest. Nothing here touches cmocka, so any
 * thread may run a trial. */
#ifndef TESTS_SUPPORT_TRIAL_H
#define TESTS_SUPPORT_TRIAL_H

#include <stdatomic.h>

#include "support/testing.h"

struct objects {
    snug_graph *graph, *step;
    snug_target *target;
    snug_heap *heap;
    snug_manager *manager;
    snug_choices *choices;
    snug_model *model, *tiled;
    snug_plan *plan;
    snug_sharded *sharded;
    snug_answer *answer;
};

struct hardship {
    uint32_t threads;
    /* In each call allocation `first` fails, at the next attempt `first + stride`, and so on. */
    long first, stride;
    bool keeps_failing;
    bool passes_null; /* Each NEEDED argument in turn. */
    void (*on_call)(const char *function);
};

struct trial;
typedef void stage_fn(struct trial *trial);

enum {
    STAGES = 3
};

struct story {
    const char *name;
    stage_fn *stages[STAGES]; /* Each only reads the objects of those before it. */
    const char *path, *target, *plan;
    void (*choose_options)(struct trial *trial);
    uint64_t share; /* A usual run fails one allocation in so many. 0: all. */
};

struct trial {
    const struct story *story;
    struct hardship hardship;
    struct objects own;
    snug_allocator allocator;
    snug_load_options load;
    snug_options options;
    snug_status planned;      /* What planning should return. */
    char file[64];            /* A name for a .json of its own. */
    uint64_t digest, pending; /* What an attempt writes counts only if it is the last. */
    bool is_algorithm;    /* The calls are heap algorithms, whose errors the simulator completes. */
    char complaint[1400]; /* Empty while all is well. */
    atomic_long live, granted, countdown;
    const char *function;
    long attempt, needed_seen;
    snug_error err;
};

void start_trial(struct trial *trial, const struct story *story, struct hardship hardship);
void run_stages(struct trial *trial, int first, int end);
/* Destroys the objects but those `borrowed`, and complains of a leak. */
void end_trial(struct trial *trial, const struct objects *borrowed);

/* A sink whose context is the trial. */
bool digest(void *context, const void *data, size_t size);
void digest_result(struct trial *trial, const void *data, size_t size);

void begin_call(struct trial *trial, const char *function);
snug_error *error_of(struct trial *trial);
bool must_repeat(struct trial *trial, snug_status status, snug_status expected);
bool is_spared(struct trial *trial);

/* These need `trial` in scope. The error is added to the arguments. */
#define EXPECT(expected, function, ...)                                                            \
    do {                                                                                           \
        begin_call(trial, #function);                                                              \
        while (must_repeat(trial, function(__VA_ARGS__, error_of(trial)), expected))               \
            continue;                                                                              \
        if (*trial->complaint)                                                                     \
            return;                                                                                \
    } while (0)
#define CALL(function, ...) EXPECT(SNUG_OK, function, __VA_ARGS__)
#define NEEDED(pointer) (is_spared(trial) ? (pointer) : NULL)

#endif
