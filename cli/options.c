#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "arguments.h"
#include "devices.h"
#include "shapes.h"

static const char DIGITS[] = "0123456789";
static const uint64_t MAX_BYTES = (uint64_t)1 << 62;

static uint64_t unit_of(const char *suffix)
{
    static const char LETTERS[] = "kmgt";
    if (!*suffix || strcasecmp(suffix, "b") == 0)
        return 1;
    const char *letter = strchr(LETTERS, *suffix | 0x20);
    bool decimal = strcasecmp(suffix + 1, "b") == 0;
    if (!letter || !(decimal || !suffix[1] || strcasecmp(suffix + 1, "i") == 0 ||
                     strcasecmp(suffix + 1, "ib") == 0))
        return 0;
    uint64_t unit = 1;
    for (const char *step = LETTERS; step <= letter; step++)
        unit *= decimal ? 1000 : 1024;
    return unit;
}

/* Exact, and rounded down to a byte. */
static const char *read_bytes(const char *text, uint64_t *bytes)
{
    static const char WANTED[] = "a number of bytes, such as 65536, 256KiB, 1.5MiB or 2GB";
    bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
    char *point;
    if (!strspn(text, DIGITS))
        return WANTED;
    uint64_t whole = strtoull(text, &point, hexadecimal ? 16 : 10), part = 0;
    size_t places = *point == '.' && !hexadecimal ? strspn(point + 1, DIGITS) : 0;
    const char *suffix = point + (places ? places + 1 : 0);
    uint64_t unit = unit_of(suffix + (*suffix == ' '));
    if (!unit || (places && unit == 1))
        return WANTED;
    if (whole >= MAX_BYTES / unit)
        return "below 2^62 bytes";
    for (; places; places--)
        part = (part + (uint64_t)(point[places] - '0') * unit) / 10;
    *bytes = whole * unit + part;
    return NULL;
}

static bool read_count(const char *text, uint32_t least, uint32_t most, uint32_t *count)
{
    unsigned long long number = strtoull(text, NULL, 10);
    *count = (uint32_t)number;
    return *text && !text[strspn(text, DIGITS)] && number >= least && number <= most;
}

static const char *take_output(struct request *request, const char *value)
{
    if (request->output_count == MAX_OUTPUTS)
        return "given at most 64 times";
    request->outputs[request->output_count++] = value;
    return NULL;
}

static const char *take_capacity(struct request *request, const char *value)
{
    return read_bytes(value, &request->options.capacity);
}

static const char *take_reserve(struct request *request, const char *value)
{
    return read_bytes(value, &request->options.reserve);
}

static const char *take_align(struct request *request, const char *value)
{
    const char *wanted = read_bytes(value, &request->options.alignment);
    return wanted || request->options.alignment ? wanted : "at least 1";
}

static const char *take_effort(struct request *request, const char *value)
{
    return read_count(value, 0, 9, &request->options.effort) ? NULL : "0 to 9";
}

static const char *take_threads(struct request *request, const char *value)
{
    return read_count(value, 1, 1024, &request->options.threads) ? NULL : "1 to 1024";
}

static const char *take_time(struct request *request, const char *value)
{
    char *end;
    double seconds = request->options.seconds = strtod(value, &end);
    return seconds > 0 && seconds < 1e9 && !end[*end == 's'] ? NULL : "a number of seconds above 0";
}

static bool add_algorithm(struct request *request, const char *name, size_t length)
{
    const char *known;
    for (snug_algorithm algorithm = 0; (known = snug_algorithm_name(algorithm)); algorithm++) {
        if (strlen(known) == length && strncmp(name, known, length) == 0) {
            request->algorithms |= 1U << algorithm;
            return true;
        }
    }
    return false;
}

static const char *take_algorithm(struct request *request, const char *value)
{
    request->algorithms = 0;
    request->wants_statistics = strcmp(value, "no-fragmentation") == 0;
    for (; !request->wants_statistics; value += strcspn(value, ",") + 1) {
        if (!add_algorithm(request, value, strcspn(value, ",")))
            return "auto, no-reuse, spatial, temporal, tflm, lazy-best-fit, size-runs, xla or "
                   "xla-size; several "
                   "of these with commas between; or no-fragmentation";
        if (!strchr(value, ','))
            break;
    }
    return NULL;
}

static const char *take_share(struct request *request, const char *value)
{
    request->options.share = strcmp(value, "none") == 0      ? SNUG_SHARE_NONE
                             : strcmp(value, "inplace") == 0 ? SNUG_SHARE_INPLACE
                             : strcmp(value, "overlap") == 0 ? SNUG_SHARE_OVERLAP
                                                             : SNUG_SHARE_DEFAULT;
    return request->options.share != SNUG_SHARE_DEFAULT ? NULL : "none, inplace or overlap";
}

static const char *take_kernels(struct request *request, const char *value)
{
    request->options.kernels = value;
    return NULL;
}

static const char *take_target(struct request *request, const char *value)
{
    request->target_file = value;
    return NULL;
}

static bool read_limit(const char **text, double *limit)
{
    char *end;
    if (**text != ':' || !strspn(*text + 1, DIGITS))
        return false;
    *limit = strtod(*text + 1, &end);
    *text = end;
    return *limit < 1e9;
}

static const char *take_picker(struct request *request, const char *value)
{
    snug_tiering *tiering = &request->tiering;
    bool counts = strncmp(value, "count", strlen("count")) == 0;
    bool is_known = counts || strncmp(value, "cost", strlen("cost")) == 0;
    value += is_known ? strlen(counts ? "count" : "cost") : 0;
    tiering->picker = counts ? SNUG_PICKER_COUNT : SNUG_PICKER_COST;
    if (is_known && *value)
        is_known = read_limit(&value, &tiering->min_overlap) &&
                   read_limit(&value, &tiering->max_overlap) && !*value &&
                   tiering->min_overlap <= tiering->max_overlap;
    return is_known ? NULL : "cost or count, perhaps with the least and most overlap: cost:0.8:10";
}

static const char *take_recompute(struct request *request, const char *value)
{
    (void)value;
    request->options.recompute = true;
    return NULL;
}

static const char *take_tile(struct request *request, const char *value)
{
    (void)value;
    request->wants_tiles = true;
    return NULL;
}

static const char *read_percent(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    return strspn(text, DIGITS) && *percent <= 1e6 && !end[*end == '%'] ? NULL
                                                                        : "0 to 1000000 percent";
}

static const char *take_extra_work(struct request *request, const char *value)
{
    return read_percent(value, &request->tiling.extra_work);
}

static const char *take_extra_size(struct request *request, const char *value)
{
    return read_percent(value, &request->tiling.extra_size);
}

static const char *take_curve(struct request *request, const char *value)
{
    (void)value;
    request->wants_curve = true;
    return NULL;
}

static const char *take_train(struct request *request, const char *value)
{
    (void)value;
    request->wants_training = true;
    return NULL;
}

static const char *take_batch(struct request *request, const char *value)
{
    uint32_t batch;
    bool is_count = read_count(value, 1, 1U << 30, &batch);
    request->training.batch = batch;
    return is_count ? NULL : "1 to 2^30";
}

static const char *take_optimizer(struct request *request, const char *value)
{
    request->training.optimizer = strcasecmp(value, "sgd") == 0        ? SNUG_OPTIMIZER_SGD
                                  : strcasecmp(value, "momentum") == 0 ? SNUG_OPTIMIZER_MOMENTUM
                                  : strcasecmp(value, "adam") == 0     ? SNUG_OPTIMIZER_ADAM
                                                                       : SNUG_OPTIMIZER_DEFAULT;
    return request->training.optimizer ? NULL : "sgd, momentum or adam";
}

static const char *take_freeze(struct request *request, const char *value)
{
    if (request->training.frozen_count == MAX_PATTERNS)
        return "given at most 256 times";
    request->frozen[request->training.frozen_count++] = value;
    return NULL;
}

static const char *take_keep_order(struct request *request, const char *value)
{
    (void)value;
    request->options.keep_order = true;
    return NULL;
}

static const char *take_keep_inputs(struct request *request, const char *value)
{
    (void)value;
    request->options.keep_inputs = true;
    return NULL;
}

static const char *take_quiet(struct request *request, const char *value)
{
    (void)value;
    request->quiet = true;
    return NULL;
}

static const char *take_without(struct request *request, const char *value)
{
    request->options.without = value;
    return NULL;
}

static const char *take_computation(struct request *request, const char *value)
{
    request->load.computation = value;
    return NULL;
}

static const char *take_only(struct request *request, const char *value)
{
    request->load.only = value;
    return NULL;
}

static const char *take_allocate_constants(struct request *request, const char *value)
{
    (void)value;
    request->load.allocate_constants = true;
    return NULL;
}

static const char *take_separate_outputs(struct request *request, const char *value)
{
    (void)value;
    request->load.separate_outputs = true;
    return NULL;
}

static const char *take_from(struct request *request, const char *value)
{
    request->load.kind = value;
    return NULL;
}

const struct option OPTIONS[] = {
    {"-o", "FILE", PLAN | CONVERT | SHARD, take_output,
     "Write FILE, as its ending says. May repeat."},
    {"--capacity", "BYTES", PLAN | CHECK | SHARD | WITH_TILE(CONVERT), take_capacity,
     "The memory there is, such as 256KiB, 1.5MiB or 2GB.\nplan stops at the first plan that fits. "
     "It replaces\na sharding instance's usage_limit."},
    {"--reserve", "BYTES", PLAN | CHECK | SHARD | WITH_TILE(CONVERT), take_reserve,
     "What else must fit in the capacity, such as the\ninterpreter's own data."},
    {"--keep-inputs", NULL, PLAN | CHECK | SHARD | WITH_TILE(CONVERT), take_keep_inputs,
     "The model's inputs are intact after a run."},
    {"--align", "BYTES", PLAN | CHECK | CONVERT | SHARD, take_align,
     "Offsets are multiples of it, and of what the input\nasks for (16 in a .tflite)."},
    {"--effort", "N", PLAN | SHARD | WITH_TILE(CHECK | CONVERT), take_effort,
     "0 (one greedy pass) to 9; default 5. It counts work,\nso the plan is the same on every "
     "machine."},
    {"--time", "SECONDS", PLAN | SHARD, take_time, "Search until optimal, or for this long."},
    {"--threads", "N", PLAN | SHARD | WITH_TILE(CHECK | CONVERT), take_threads,
     "Default: every core. Changes the time, not the plan."},
    {"--keep-order", NULL, PLAN | CHECK | SHARD | WITH_TILE(CONVERT), take_keep_order,
     "The operators stay in the order given."},
    {"--share", "LEVEL", PLAN | CHECK | SHARD | WITH_TILE(CONVERT), take_share,
     "How far outputs may lie on inputs. none; inplace\n"
     "(default): views, and outputs exactly on a dead input;\n"
     "overlap: also outputs that trail their input, which is\n"
     "safe only for the kernels that --kernels names."},
    {"--kernels", "FAMILY", PLAN | CHECK | WITH_TILE(CONVERT), take_kernels,
     "The kernels that will run a .tflite: reference,\n"
     "cmsis-nn, or one build of it: cmsis-nn-plain,\n"
     "cmsis-nn-dsp or cmsis-nn-mve. Default: safe for all;\n"
     "with --share overlap, reference."},
    {"--tile", NULL, PLAN | CHECK | CONVERT, take_tile,
     "Rewrite a .tflite so that the operators round the peak\nrun piece by piece, with the same "
     "results."},
    {"--extra-work", "PERCENT", WITH_TILE(PLAN | CHECK | CONVERT), take_extra_work,
     "With --tile: the most multiply-accumulates to add.\nDefault: 10."},
    {"--extra-size", "PERCENT", WITH_TILE(PLAN | CHECK | CONVERT), take_extra_size,
     "With --tile: the most that the file may grow.\nDefault: 10, or 4 KiB if that is more."},
    {"--recompute", NULL, PLAN | CHECK, take_recompute,
     "To fit --capacity, operators may run again, at the\nleast added flops."},
    {"--curve", NULL, PLAN, take_curve,
     "Print, as CSV, the flops that recomputation adds at\never smaller sizes, down to --capacity "
     "if given."},
    {"--train", NULL, PLAN | CHECK | CONVERT, take_train,
     "Take a whole training step of the model: forward,\nloss, backward and update."},
    {"--batch", "N", PLAN | CHECK | CONVERT, take_batch, "With --train. Default: the model's own."},
    {"--optimizer", "NAME", PLAN | CHECK | CONVERT, take_optimizer,
     "With --train: sgd, momentum or adam. Default: the\nmodel's own, or sgd."},
    {"--freeze", "PATTERN", PLAN | CHECK | CONVERT, take_freeze,
     "With --train: operators or weights that are not\ntrained, such as 'conv*'. May repeat."},
    {"--target", "FILE", PLAN | CHECK | SHARD, take_target,
     "Plan for the fast and slow memories that FILE\ndescribes, and for the least simulated "
     "time.\nshard takes the rates of a device and its links from it."},
    {"--devices", "N", SHARD, take_devices,
     "Split a model over N devices, or a mesh such as 2x4.\n--capacity is then one device's."},
    {"--oneflow", NULL, SHARD, take_oneflow,
     "To compare with: price memory by OneFlow's memory\nsupport and adaptive ratio."},
    {"--device-graph", "FILE", SHARD, take_device_graph,
     "Write the graph that each device runs, as .json."},
    {"--device-plan", "FILE", SHARD, take_device_plan, "Write its plan, as .json, .csv or .h."},
    {"--algorithm", "NAME", PLAN, take_algorithm,
     "auto, or a classic to compare with: no-reuse, tflm\n"
     "(TFLite Micro's), or XLA's spatial, temporal,\n"
     "lazy-best-fit and size-runs. Of several, with commas\n"
     "between, the best is kept. no-fragmentation gives\n"
     "only the size of a heap without holes. With --target:\n"
     "XLA's xla (most memory-bound first) or xla-size."},
    {"--picker", "KIND", PLAN, take_picker,
     "When XLA's algorithm prefetches: cost:0.8:10 (default;\n"
     "multiples of the copy's time) or count:2:10 (operators)."},
    {"--without", "NAMES", PLAN | SHARD | WITH_TILE(CHECK | CONVERT), take_without,
     "For benchmarks: switch techniques off, such as\nlearning,windows."},
    {"--dim", "NAME=N", PLAN | CHECK | CONVERT | SHARD, take_dimension,
     "ONNX: bind a named dimension. May repeat."},
    {"--shape", "TENSOR=AxB", PLAN | CHECK | CONVERT | SHARD, take_shape,
     "ONNX: an input's shape, or the largest shape of a\ntensor whose size depends on data. May "
     "repeat."},
    {"--computation", "NAME", PLAN | CHECK | CONVERT | SHARD, take_computation,
     "HLO: take this computation alone."},
    {"--only", "NAMES", PLAN | CHECK | CONVERT, take_only,
     "HLO: assign only these instructions' buffers."},
    {"--alloc-constants", NULL, PLAN | CHECK | CONVERT, take_allocate_constants,
     "HLO: constants take room in the arena too."},
    {"--separate-outputs", NULL, PLAN | CHECK | CONVERT, take_separate_outputs,
     "HLO: each output is an allocation of its own, as in XLA."},
    {"--from", "KIND", PLAN | CHECK | CONVERT | SHARD, take_from,
     "Read INPUT as tflite, onnx, hlo, graph, ini, trace,\ncsv or iopddl."},
    {"--quiet", NULL, PLAN | CHECK | CONVERT | SHARD, take_quiet, "Print nothing but errors."},
    {NULL, NULL, 0, NULL, NULL}};
