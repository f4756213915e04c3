/* Every option: who takes it, where its value goes, and what --help says. */
#include "arguments.h"
#include "lists.h"
#include "values.h"

/* Does not compile unless the request's member has this type, which cannot stand in brackets.
 * NOLINTBEGIN(bugprone-macro-parentheses) */
#define OFFSET_OF(type, member)                                                                    \
    _Generic(((struct request *)0)->member, type : offsetof(struct request, member))
/* NOLINTEND(bugprone-macro-parentheses) */
#define READ(reader, type, member) reader, OFFSET_OF(type, member), NULL
#define FLAG(member) READ(set_flag, bool, member)
#define TEXT(member) READ(keep_text, const char *, member)
#define BYTES(member) READ(read_bytes, uint64_t, member)
#define TAKE(taker) NULL, 0, taker
#define TOPIC(title)                                                                               \
    {                                                                                              \
        .name = "", .help = (title)                                                                \
    }

const struct option OPTIONS[] = {
    TOPIC("Common options"),
    {"-o", "FILE", PLAN | COMPILE | CONVERT | SHARD, TAKE(take_output),
     "Write FILE; its extension picks the format. May repeat."},
    {"--capacity", "BYTES", PLAN | COMPILE | CHECK | SHARD | WITH_TILE(CONVERT),
     BYTES(options.capacity),
     "The memory available, such as 256KiB, 1.5MiB or 2GB.\nplan stops at the first plan that "
     "fits. "
     "It replaces\na sharding instance's usage_limit."},
    {"--cpu", "NAME", PLAN | COMPILE | CHECK | WITH_TILE(CONVERT), TEXT(options.cpu),
     "The processor that will run a .tflite: cortex-m0plus, -m3,\n"
     "-m4, -m7, -m33, -m55, -m85; esp32, esp32s3, esp32p4; rv32;\n"
     "x86-64. Sizes then include the interpreter's data."},
    {"--devices", "N", SHARD, TAKE(take_devices),
     "Split a model over N devices, or a mesh such as 2x4.\n--capacity is then one device's."},
    {"--report", "FILE", PLAN | COMPILE, TAKE(take_report),
     "As -o for .html or .svg, but written even if the plan\ndoes not fit. May repeat."},
    {"--json", NULL, PLAN | COMPILE | CHECK | SHARD, FLAG(wants_json),
     "Print one JSON object in place of the text, also\nafter a failure."},

    TOPIC("Reading the input"),
    {"--dim", "NAME=N", PLAN | COMPILE | CHECK | CONVERT | SHARD, TAKE(take_dimension),
     "ONNX: bind a named dimension. May repeat."},
    {"--shape", "TENSOR=AxB", PLAN | COMPILE | CHECK | CONVERT | SHARD, TAKE(take_shape),
     "ONNX: an input's shape, or the largest shape of a\ntensor whose size depends on data. May "
     "repeat."},
    {"--from", "KIND", PLAN | COMPILE | CHECK | CONVERT | SHARD, TEXT(load.kind),
     "Read INPUT as tflite, onnx, hlo, graph, ini, trace,\ncsv or iopddl."},
    {"--with", "FILE", PLAN | CHECK | CONVERT, TAKE(take_companion),
     "Another model that shares INPUT's arena, and never runs\nat the same time. May repeat."},
    {"--shared", "PATTERN", PLAN | CHECK | CONVERT, TAKE(take_shared),
     "With --with: tensors that all models keep at one\naddress, such as 'cache*'. May repeat."},

    TOPIC("Memory"),
    {"--reserve", "BYTES", PLAN | COMPILE | CHECK | SHARD | WITH_TILE(CONVERT),
     BYTES(options.reserve),
     "What else must fit in the capacity, such as the\ninterpreter's own data."},
    {"--align", "BYTES", PLAN | CHECK | CONVERT | SHARD,
     READ(read_positive_bytes, uint64_t, options.alignment),
     "Offsets are multiples of it, and of what the input\nasks for (16 in a .tflite)."},
    {"--max-arena", "BYTES", PLAN | CHECK, READ(read_positive_bytes, uint64_t, options.max_arena),
     "Split the memory into arenas of at most this size."},
    {"--live-bytes", NULL, PLAN | CHECK, FLAG(counts_live_bytes),
     "The runtime places its own buffers: pack nothing, and\ncount the peak of live bytes."},
    {"--target", "FILE", PLAN | COMPILE | CHECK | SHARD, TEXT(target_file),
     "Plan for the fast and slow memories that FILE\ndescribes, and for the least simulated "
     "time.\nshard takes the rates of a device and its links from it."},

    TOPIC("Order and sharing"),
    {"--keep-order", NULL, PLAN | COMPILE | CHECK | SHARD | WITH_TILE(CONVERT),
     FLAG(options.keep_order), "The operators stay in the order given."},
    {"--keep-inputs", NULL, PLAN | COMPILE | CHECK | SHARD | WITH_TILE(CONVERT),
     FLAG(options.keep_inputs), "The model's inputs are intact after a run."},
    {"--overwrite-inputs", NULL, PLAN | CHECK | WITH_TILE(CONVERT), FLAG(overwrites_inputs),
     "A .tflite's outputs may overwrite its inputs and each\nother, even where TFLite Micro's own "
     "layout avoids it."},
    {"--share", "LEVEL", PLAN | COMPILE | CHECK | SHARD | WITH_TILE(CONVERT),
     READ(read_share, snug_share, options.share),
     "Whether an output may reuse its input's memory.\n"
     "none; inplace (default): views and in-place operators;\n"
     "overlap: also partial overlap, as far as the kernels\n"
     "allow; name them with --kernels.\n"
     "Without it, check accepts any level that is safe."},
    {"--kernels", "FAMILY", PLAN | CHECK | CONVERT, TEXT(options.kernels),
     "The kernels that will run a .tflite: reference;\n"
     "cmsis-nn, or its build cmsis-nn-plain, -dsp or -mve;\n"
     "esp-nn, or its build esp-nn-generic, -s3 or -p4.\n"
     "Default: safe for all of these and for other vendors'."},

    TOPIC("Compiled code"),
    {"--feed-rows", NULL, COMPILE, FLAG(compiling.feeds_rows),
     "Input 0 comes from your function, a row at a time,\nand has no place in the arena."},
    {"--int8-inputs", NULL, COMPILE, FLAG(compiling.takes_int8_inputs),
     "A float input that the model only quantises is given\nas int8, in a quarter of the bytes."},
    {"--extra-work", "PERCENT", COMPILE, READ(read_percent, double, compiling.extra_work),
     "The most instructions that fusing by rows may add.\nDefault: 10, or with --capacity "
     "whatever it takes."},
    {"--curve", NULL, COMPILE, FLAG(wants_curve),
     "Print, as CSV, the instructions at ever smaller sizes,\ndown to --capacity if given."},
    {"--whole-tensors", NULL, COMPILE, FLAG(compiling.keeps_tensors_whole),
     "Do not fuse operators into loops over rows."},
    {"--self-test", NULL, COMPILE, FLAG(wants_self_test),
     "Also write NAME_test.c, which tries the model on\nknown inputs on your board."},

    TOPIC("Tiling"),
    {"--tile", NULL, PLAN | CHECK | CONVERT, FLAG(wants_tiles),
     "Rewrite the model so that the operators near the peak\nrun in tiles, with the same results."},
    {"--extra-work", "PERCENT", WITH_TILE(PLAN | CHECK | CONVERT),
     READ(read_percent, double, tiling.extra_work),
     "With --tile: the most work to add: instructions for a\n.tflite, and else "
     "multiply-accumulates. Default: 10."},
    {"--extra-size", "PERCENT", WITH_TILE(PLAN | CHECK | CONVERT),
     READ(read_percent, double, tiling.extra_size),
     "With --tile: the most that the file may grow.\nDefault: 10, or 4 KiB if that is more."},

    TOPIC("Training"),
    {"--train", NULL, PLAN | COMPILE | CHECK | CONVERT | SHARD, FLAG(wants_training),
     "Take a whole training step of the model: forward,\nloss, backward and update."},
    {"--batch", "N", PLAN | COMPILE | CHECK | CONVERT | SHARD,
     READ(read_positive_count, uint64_t, training.batch),
     "With --train: the batch size. Default: the model's own."},
    {"--optimizer", "NAME", PLAN | COMPILE | CHECK | CONVERT | SHARD,
     READ(read_optimizer, snug_optimizer, training.optimizer),
     "With --train: sgd, momentum or adam. Default: the\nmodel's own, or sgd."},
    {"--freeze", "PATTERN", PLAN | COMPILE | CHECK | CONVERT | SHARD, TAKE(take_freeze),
     "With --train: operators or weights that are not\ntrained, such as 'conv*'. May repeat."},
    {"--loss", "NAME", COMPILE, READ(read_loss, snug_loss, compiling.loss),
     "With --train: mse, cross-softmax or cross-sigmoid.\nDefault: to suit the model's last "
     "activation."},
    {"--learning-rate", "N", COMPILE, READ(read_rate, double, compiling.learning_rate),
     "With --train. Default: the model's own; else 0.01,\nor 0.001 for adam."},
    {"--parts", "N", COMPILE, READ(read_positive_count, uint64_t, compiling.parts),
     "With --train: accumulate gradients over N micro-batches.\nDefault: the fewest that fit."},

    TOPIC("Recomputation"),
    {"--recompute", NULL, PLAN | COMPILE | CHECK | SHARD, FLAG(options.recompute),
     "To fit --capacity, operators may run again, at the\nleast added flops; with --target or in "
     "shard, the\nleast time."},
    {"--flops-per-byte", "N", PLAN, READ(read_ratio, double, options.flops_per_byte),
     "With --recompute: price a rerun by time, with each\nbyte that it moves as N flops. Default: "
     "0."},
    {"--curve", NULL, PLAN, FLAG(wants_curve),
     "Print, as CSV, the flops that recomputation adds at\never smaller sizes, down to --capacity "
     "if given."},

    TOPIC("One device's files"),
    {"--device-graph", "FILE", SHARD, TEXT(device_graph),
     "Write the graph that each device runs, as .json."},
    {"--device-plan", "FILE", SHARD, TEXT(device_plan),
     "Write its plan; the extension picks the format."},

    TOPIC("XLA modules"),
    {"--computation", "NAME", PLAN | CHECK | CONVERT | SHARD, TEXT(load.computation),
     "HLO: plan only this computation."},
    {"--only", "NAMES", PLAN | CHECK | CONVERT, TEXT(load.only),
     "HLO: assign only these instructions' buffers.\nPyTorch's profile: take this device, such as "
     "cuda:0."},
    {"--alloc-constants", NULL, PLAN | CHECK | CONVERT, FLAG(load.allocate_constants),
     "HLO: constants take room in the arena too."},
    {"--separate-outputs", NULL, PLAN | CHECK | CONVERT, FLAG(load.separate_outputs),
     "HLO: each output is an allocation of its own, as in XLA."},
    {"--keep-transfers", NULL, PLAN | CHECK | CONVERT, FLAG(load.keep_transfers),
     "HLO: instructions that overlap an asynchronous transfer\nstay between its start and its "
     "end."},

    TOPIC("The search"),
    {"--effort", "N", PLAN | COMPILE | SHARD | WITH_TILE(CHECK | CONVERT),
     READ(read_effort, uint32_t, options.effort),
     "0 (one greedy pass) to 9; default 5. It limits work,\nnot time, so every machine finds the "
     "same plan."},
    {"--time", "SECONDS", PLAN | COMPILE | SHARD, READ(read_seconds, double, options.seconds),
     "Search until optimal, or for this long."},
    {"--threads", "N", PLAN | COMPILE | SHARD | WITH_TILE(CHECK | CONVERT),
     READ(read_threads, uint32_t, options.threads),
     "Default: every core. Changes the time, not the plan."},
    {"--quiet", NULL, PLAN | COMPILE | CHECK | CONVERT | SHARD, FLAG(quiet),
     "Print nothing but errors."},

    TOPIC("Comparing and debugging"),
    {"--algorithm", "NAME", PLAN, TAKE(take_algorithm),
     "auto, or a baseline to compare with: no-reuse, tflm\n"
     "(TFLite Micro's), or XLA's spatial, temporal,\n"
     "lazy-best-fit and size-runs. Of several, with commas\n"
     "between, the best is kept. no-fragmentation gives\n"
     "only the size of a heap without holes. With --target:\n"
     "XLA's xla (most memory-bound first) or xla-size."},
    {"--picker", "KIND", PLAN, READ(read_picker, snug_tiering, tiering),
     "When XLA's algorithm prefetches: cost:0.8:10 (default;\n"
     "multiples of the copy's time) or count:2:10 (operators)."},
    {"--oneflow", NULL, SHARD, FLAG(as_oneflow),
     "Baseline: trade time for memory as OneFlow does, by its\nmemory support and adaptive ratio."},
    {"--without", "NAMES", PLAN | COMPILE | SHARD | WITH_TILE(CHECK | CONVERT),
     TEXT(options.without), "For benchmarks: switch techniques off, such as\nlearning,windows."},
    {"--dump", "PASSES", PLAN | COMPILE | SHARD | WITH_TILE(CHECK | CONVERT), TEXT(options.dump),
     "Print what passes decide, and their counters, on\nstandard error: all, or some, such as "
     "order,pack."},
    {0}};
