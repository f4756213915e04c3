/* Teaches a model's last layer to tell four sounds apart. */
#include "board.h"
#include "step.h"

enum {
    WORDS = 4, /* The batch has one sample of each. */
    STEPS = 12
};

static _Alignas(16) uint8_t arena[STEP_ARENA_BYTES];
static _Alignas(16) uint8_t state[STEP_STATE_BYTES];

static void fill_batch(void)
{
    float *spectra = step_input(arena, 0), *labels = step_input(arena, 1);
    size_t length = step_input_bytes(0) / sizeof *spectra / WORDS;
    for (size_t word = 0; word < WORDS; word++) {
        for (size_t i = 0; i < length; i++)
            spectra[word * length + i] = i % (word + 2) ? -1.0F : 3.0F;
        for (size_t i = 0; i < WORDS; i++)
            labels[word * WORDS + i] = i == word ? 1.0F : 0.0F;
    }
}

int main(void)
{
    step_reset(state);
    print("thousandths of the loss:");
    for (int step = 0; step < STEPS; step++) {
        fill_batch();
        if (step_run(arena, state) != 0)
            fail("the step failed");
        print(" ");
        print_number((int32_t)(*(const float *)step_output(arena, 0) * 1000));
    }
    print("\n");
    return 0;
}
