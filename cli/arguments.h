/* The command line. One table holds every option, and both parsing and --help read it. */
#ifndef SNUG_CLI_ARGUMENTS_H
#define SNUG_CLI_ARGUMENTS_H

#include <snugfit/snugfit.h>

enum command {
    NO_COMMAND = 0,
    PLAN = 1,
    CHECK = 2,
    CONVERT = 4,
    SHARD = 8,
    COMPILE = 16
};

/* For an option that these commands take only together with --tile. */
#define WITH_TILE(commands) ((unsigned)(commands) << 5)

enum {
    EXIT_DONE = 0,
    EXIT_NO = 1,
    EXIT_BAD_INPUT = 2,
    MAX_OUTPUTS = 64,
    MAX_PATTERNS = 256,
    MAX_EXTENTS = 16
};

struct request {
    enum command command;
    double started; /* By seconds_now. */
    bool wants_help, wants_version, wants_json, quiet;
    bool has_summary;   /* A summary has been printed. */
    snug_error refusal; /* Why the arguments were refused. */
    const char *input, *plan_file, *target_file;
    const char *outputs[MAX_OUTPUTS];
    bool is_report[MAX_OUTPUTS]; /* It was named by --report. */
    size_t output_count;
    unsigned algorithms; /* A bit for each snug_algorithm. 0 means auto. */
    bool wants_only_peak, wants_self_test;
    snug_options options;
    snug_load_options load;
    snug_tiering tiering;
    bool has_picker;
    snug_train_options training;
    const char *frozen[MAX_PATTERNS];
    const char *companions[MAX_PATTERNS], *shared[MAX_PATTERNS]; /* --with and --shared */
    size_t companion_count, shared_count;
    snug_tiling tiling;
    bool wants_training, wants_curve, wants_tiles, overwrites_inputs, counts_live_bytes;
    snug_compiling compiling;
    const char *needs_tiles; /* An option that means nothing here without --tile. */
    uint32_t mesh_sizes[3];
    size_t mesh_axes;
    bool as_oneflow;
    const char *device_graph, *device_plan;
    snug_dimension dimensions[MAX_PATTERNS];
    snug_shape shapes[MAX_PATTERNS];
    int64_t extents[MAX_PATTERNS][MAX_EXTENTS];
    char names[1 << 16]; /* Storage for their names, and for the outputs that compile adds. */
    size_t names_used;
};

struct option {
    const char *name;
    const char *value; /* What --help calls it; NULL if it takes none. */
    unsigned commands;
    /* It has one of these two. Both return NULL, or what the value should have been. */
    const char *(*read)(void *field, const char *value);
    size_t field; /* Its offset in the request. */
    const char *(*take)(struct request *request, const char *value);
    const char *help;
};

/* Ends with an entry whose name is NULL. One with an empty name starts a topic of --help. */
extern const struct option OPTIONS[];

/* False, after a message, if the arguments make no sense. */
bool parse_arguments(int count, char **arguments, struct request *request);

static inline bool wants_text(const struct request *request)
{
    return !request->quiet && !request->wants_json;
}

/* The capacity less the reserve, or SNUG_UNSET. */
static inline uint64_t usable_capacity(const snug_options *options)
{
    if (options->capacity == SNUG_UNSET || options->reserve == SNUG_UNSET)
        return options->capacity;
    return options->capacity > options->reserve ? options->capacity - options->reserve : 0;
}

/* Sets the message, and returns SNUG_BAD_INPUT. */
__attribute__((format(printf, 2, 3))) snug_status bad_input(snug_error *err, const char *format,
                                                            ...);

void print_help(enum command command);

#endif
