/* One program for all targets: SNUGFIT_FUZZ_TARGET names the one to run. */
#include <stdlib.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size); /* NOLINT: libFuzzer's name. */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) /* NOLINT */
{
    fuzz(fuzz_target_named(getenv("SNUGFIT_FUZZ_TARGET")), data, size);
    return 0;
}
