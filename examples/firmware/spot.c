/* Runs a float ONNX model, whose input comes a row at a time. */
#include "board.h"
#include "keywords.h"

static _Alignas(16) uint8_t arena[KEYWORDS_ARENA_BYTES];

/* In place of a microphone. */
static int listen(void *context, size_t offset, size_t bytes, void *to)
{
    (void)context;
    for (size_t i = 0; i < bytes / sizeof(float); i++)
        ((float *)to)[i] = (float)((offset / sizeof(float) + i) % 7) / 7;
    return 0;
}

int main(void)
{
    if (keywords_run_rows(arena, NULL, listen, NULL) != 0)
        fail("the run failed");
    const float *words = keywords_output(arena, 0);
    print("arena: ");
    print_number(sizeof arena);
    print("\nthousandths:");
    for (size_t i = 0; i < keywords_output_bytes(0) / sizeof *words; i++) {
        print(" ");
        print_number((int32_t)(words[i] * 1000));
    }
    print("\n");
    return 0;
}
