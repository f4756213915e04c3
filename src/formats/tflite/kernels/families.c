/* The families of kernels that a user can name, and the builds that each stands for. */
#include <stdio.h>

#include "formats/tflite/kernels/kernels.h"

/* TFLite Micro's makefiles define the kernels' macro only for the library's own sources. So an
 * application's macros can rule a family out, but cannot confirm it. */
#define OTHER_VENDOR "defined(XTENSA) || defined(CEVA) || defined(ARC_MLI)"
#define ON_ESP "defined(ESP_NN) || defined(ESP_PLATFORM)"
#define NOT_CMSIS_NN OTHER_VENDOR " || " ON_ESP
#define NOT_ESP_NN OTHER_VENDOR " || defined(CMSIS_NN) || defined(__arm__)"
#define HAS_MVE "defined(__ARM_FEATURE_MVE)"
#define HAS_DSP "defined(__ARM_FEATURE_DSP)"
#define ON_S3 "defined(CONFIG_IDF_TARGET_ESP32S3)"
#define ON_P4 "defined(CONFIG_IDF_TARGET_ESP32P4)"

static const struct family EVERY_FAMILY = {
    NULL, REFERENCE | ANY_CMSIS_NN | ANY_ESP_NN | OTHER_VENDORS, REFERENCE, NULL, NULL};

/* In a family of several builds, the last is the default. */
static const struct family FAMILIES[] = {
    {"reference", REFERENCE, REFERENCE, NULL, NOT_CMSIS_NN " || defined(CMSIS_NN)"},
    {"cmsis-nn", ANY_CMSIS_NN, ANY_CMSIS_NN, NULL, NOT_CMSIS_NN},
    {"cmsis-nn-mve", CMSIS_NN_MVE, CMSIS_NN_MVE, HAS_MVE,
     NOT_CMSIS_NN " || (defined(__arm__) && !" HAS_MVE ")"},
    {"cmsis-nn-dsp", CMSIS_NN_DSP, CMSIS_NN_DSP, HAS_DSP,
     NOT_CMSIS_NN " || " HAS_MVE " || (defined(__arm__) && !" HAS_DSP ")"},
    {"cmsis-nn-plain", CMSIS_NN_PLAIN, CMSIS_NN_PLAIN, NULL,
     NOT_CMSIS_NN " || " HAS_MVE " || " HAS_DSP},
    {"esp-nn", ANY_ESP_NN, ANY_ESP_NN, NULL, NOT_ESP_NN},
    {"esp-nn-s3", ESP_NN_S3, ESP_NN_S3, ON_S3,
     NOT_ESP_NN " || (defined(CONFIG_IDF_TARGET) && !" ON_S3 ")"},
    {"esp-nn-p4", ESP_NN_P4, ESP_NN_P4, ON_P4,
     NOT_ESP_NN " || (defined(CONFIG_IDF_TARGET) && !" ON_P4 ")"},
    {"esp-nn-generic", ESP_NN_GENERIC, ESP_NN_GENERIC, NULL, NOT_ESP_NN " || " ON_S3 " || " ON_P4}};

const struct family *snug_tflite_family_at(size_t index)
{
    return index < COUNT_OF(FAMILIES) ? &FAMILIES[index] : NULL;
}

snug_status snug_tflite_find_family(const char *name, const struct family **family, snug_error *err)
{
    char known[COUNT_OF(FAMILIES) * KERNELS_RECORD_BYTES] = "";
    *family = &EVERY_FAMILY;
    if (!name)
        return SNUG_OK;
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++) {
        *family = &FAMILIES[i];
        if (strcmp(name, FAMILIES[i].name) == 0)
            return SNUG_OK;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", i ? ", " : "",
                 FAMILIES[i].name);
    }
    return BAD_INPUT(err, "there is no family of kernels '%.60s'; the known ones are %s", name,
                     known);
}
