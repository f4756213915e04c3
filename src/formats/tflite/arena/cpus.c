/* The processors that a user can name, and the kernels that usually run on each. */
#include <stdio.h>

#include "formats/tflite/arena/arena.h"

static const struct cpu {
    const char *name;
    struct firmware usual;
} CPUS[] = {{"cortex-m0plus", {ABI_ARM, CMSIS_NN_PLAIN, false}},
            {"cortex-m3", {ABI_ARM, CMSIS_NN_PLAIN, false}},
            {"cortex-m4", {ABI_ARM, CMSIS_NN_DSP, false}},
            {"cortex-m7", {ABI_ARM, CMSIS_NN_DSP, false}},
            {"cortex-m33", {ABI_ARM, CMSIS_NN_DSP, false}},
            {"cortex-m55", {ABI_ARM, CMSIS_NN_MVE, false}},
            {"cortex-m85", {ABI_ARM, CMSIS_NN_MVE, false}},
            {"esp32", {ABI_32, ESP_NN_GENERIC, false}},
            {"esp32s3", {ABI_32, ESP_NN_S3, false}},
            {"esp32p4", {ABI_32, ESP_NN_P4, false}},
            {"rv32", {ABI_32, REFERENCE, false}},
            {"x86-64", {ABI_64, REFERENCE, false}}};

/* The processor with the largest structures, for figures that must hold on any. Its name is
 * compared by address, so no user can select it. */
static const char WIDEST_NAME[] = "any";
static const struct cpu WIDEST = {WIDEST_NAME, {ABI_64, REFERENCE, true}};

static snug_status find_cpu(const char *name, const struct cpu **cpu, snug_error *err)
{
    char known[COUNT_OF(CPUS) * 16] = "";
    *cpu = &WIDEST;
    if (name == WIDEST_NAME)
        return SNUG_OK;
    for (*cpu = CPUS; *cpu < CPUS + COUNT_OF(CPUS); ++*cpu) {
        if (strcmp(name, (*cpu)->name) == 0)
            return SNUG_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", *known ? ", " : "",
                 (*cpu)->name);
    }
    return BAD_INPUT(err, "there is no processor '%.60s'; the known ones are %s", name, known);
}

/* A processor also runs the builds that use fewer of its instructions. */
static unsigned variants_on(const struct cpu *cpu)
{
    unsigned usual = cpu->usual.variant;
    if (usual & ANY_CMSIS_NN)
        return REFERENCE | (ANY_CMSIS_NN & (2 * usual - 1));
    return REFERENCE | usual | (cpu->usual.abi == ABI_32 ? ESP_NN_GENERIC : 0);
}

snug_status snug_tflite_find_firmware(const char *name, const char *kernels,
                                      struct firmware *firmware, snug_error *err)
{
    const struct family *family;
    const struct cpu *cpu;
    TRY(find_cpu(name, &cpu, err));
    TRY(snug_tflite_find_family(kernels, &family, err));
    *firmware = cpu->usual;
    unsigned possible = family->safe_for & variants_on(cpu);
    if (!possible)
        return BAD_INPUT(err, "the arena of the %s kernels is not known on %s", kernels, name);
    if (!(possible & cpu->usual.variant))
        firmware->variant = (enum variant)(possible & -possible);
    return SNUG_OK;
}

static snug_status choose_kernels(const char **cpu, const char **kernels, snug_error *err)
{
    const struct family *family;
    const struct cpu *known;
    struct firmware firmware;
    TRY(find_cpu(*cpu, &known, err));
    TRY(snug_tflite_find_firmware(*cpu, *kernels, &firmware, err));
    *cpu = known->name;
    for (size_t i = 0; (family = snug_tflite_family_at(i)); i++)
        *kernels = family->safe_for == firmware.variant ? family->name : *kernels;
    return SNUG_OK;
}

const struct processors snug_tflite_processors = {
    .choose_kernels = choose_kernels,
    .measure = snug_tflite_measure_arena,
    .common = {"cortex-m4", "cortex-m55", "cortex-m0plus", "esp32", "esp32s3", "rv32"},
    .widest = WIDEST_NAME};
