/* One program for all targets: SNUGFIT_FUZZ_TARGET names the one to run. */
#include <stdlib.h>
#include <string.h>

#include "damage.h"
#include "fuzz.h"

/* NOLINTBEGIN: the names are libFuzzer's. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint8_t settings[SETTING_BYTES];
    struct input input = {data, size - SETTING_BYTES, room - SETTING_BYTES, seed};
    size_t way = draw(&input, 8);
    if (size <= SETTING_BYTES || size > room || way < 2)
        return LLVMFuzzerMutate(data, size, room);
    memcpy(settings, data + input.size, SETTING_BYTES);
    if (way == 2)
        settings[draw(&input, SETTING_BYTES)] = (uint8_t)draw(&input, 256);
    else
        damage(&input, getenv("SNUGFIT_FUZZ_TARGET"));
    memcpy(data + input.size, settings, SETTING_BYTES);
    return input.size + SETTING_BYTES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(fuzz_target_named(getenv("SNUGFIT_FUZZ_TARGET")), data, size);
    return 0;
}
/* NOLINTEND */
