/* Turns an input's last bytes into options. */
#include "settings.h"

#include <string.h>

static unsigned take(uint64_t *bits, unsigned count)
{
    unsigned taken = (unsigned)(*bits & ((1U << count) - 1));
    *bits >>= count;
    return taken;
}

static bool is_kind(const char *kind, const char *wanted)
{
    return kind && strcmp(kind, wanted) == 0;
}

static void pick_loading(uint64_t *bits, const char *kind, struct settings *settings)
{
    static const snug_dimension DIMENSIONS[] = {{"batch", 3}};
    static const char *const FROZEN[] = {"*1*"};
    snug_load_options *load = &settings->load;
    bool first = take(bits, 1), second = take(bits, 1);
    load->kind = take(bits, 1) ? NULL : kind;
    load->allocate_constants = first && is_kind(kind, "hlo");
    load->separate_outputs = second && is_kind(kind, "hlo");
    load->only = first && is_kind(kind, "trace") ? "cpu" : NULL;
    load->dimensions = DIMENSIONS;
    load->dimension_count = first && is_kind(kind, "onnx");
    load->train = take(bits, 2) == 1 ? &settings->train : NULL;
    settings->train.optimizer = (snug_optimizer)take(bits, 2);
    settings->train.batch = take(bits, 2);
    settings->train.frozen = FROZEN;
    settings->train.frozen_count = take(bits, 1);
}

static void pick_planning(uint64_t *bits, const char *kind, struct settings *settings)
{
    static const uint64_t ALIGNMENTS[] = {1, 16, 3, 4096};
    static const char *const KERNELS[] = {NULL, NULL, "reference", "cmsis-nn"};
    snug_options *options = &settings->options;
    options->threads = 1;
    options->effort = take(bits, 2) == 1;
    options->share = (snug_share)take(bits, 2);
    options->keep_inputs = take(bits, 1);
    options->keep_order = take(bits, 2) == 1;
    options->alignment = settings->train.alignment = ALIGNMENTS[take(bits, 2)];
    const char *kernels = KERNELS[take(bits, 2)];
    options->kernels = is_kind(kind, "tflite") && !settings->load.train ? kernels : NULL;
    unsigned algorithm = take(bits, 4);
    options->algorithm = algorithm <= SNUG_ALGORITHM_SIZE_RUNS ? algorithm : SNUG_ALGORITHM_AUTO;
}

void pick_settings(const uint8_t *bytes, const char *kind, const snug_allocator *allocator,
                   struct settings *settings)
{
    uint64_t bits = 0;
    for (unsigned i = 0; i < SETTING_BYTES; i++)
        bits |= (uint64_t)bytes[i] << 8 * i;
    *settings = (struct settings){.load = SNUG_LOAD_OPTIONS_INIT,
                                  .train = SNUG_TRAIN_OPTIONS_INIT,
                                  .options = SNUG_OPTIONS_INIT,
                                  .mesh = SNUG_MESH_INIT};
    settings->load.allocator = settings->options.allocator = allocator;
    unsigned extra = take(&bits, 3);
    settings->has_target = extra == 2;
    settings->recomputes = extra == 3;
    settings->mesh_sizes[0] = settings->mesh_sizes[1] = 2;
    settings->mesh.sizes = settings->mesh_sizes;
    settings->mesh.axis_count = extra == 4 ? 1 + take(&bits, 1) : 0;
    unsigned eighths = take(&bits, 4);
    settings->eighths = settings->recomputes ? 4 + eighths % 4 : eighths <= 8 ? eighths : 0;
    settings->outputs = take(&bits, 5);
    pick_loading(&bits, kind, settings);
    pick_planning(&bits, kind, settings);
}
