/* Runs the compiled model `net` on the inputs in in.bin until they end, and writes out.bin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

#ifdef NET_FEEDS_ROWS
static char *image;
static size_t asked;

static int feed(void *context, size_t offset, size_t bytes, void *to)
{
    asked += bytes;
    memcpy(to, image + offset, bytes);
    return context != NULL || asked > net_input_bytes(0);
}

#define INPUT(arena, i)                                                                            \
    ((i) ? net_input(arena, i) : (asked = 0, image = realloc(image, net_input_bytes(0))))
#define RUN(arena, state) (net_run_rows(arena, state, feed, NULL) || net_input(arena, 0) != NULL)
#else
#define INPUT(arena, i) net_input(arena, i)
#define RUN(arena, state) net_run(arena, state)
#endif

int main(void)
{
    FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
    /* Each is a block of its own, so that a sanitizer sees any step past its end. */
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty state may be NULL. */
    void *arena = malloc(NET_ARENA_BYTES), *state = malloc(NET_STATE_BYTES);
    int status = !in || !out || !arena;
    size_t state_bytes = NET_STATE_BYTES; /* GCC warns of a memset whose length is a literal 0. */
    if (state)
        memset(state, 0xa5, state_bytes);
    net_reset(state);
    for (int run = 0; run < RUNS && !status; run++) {
        memset(arena, 0xa5 + run, NET_ARENA_BYTES);
        for (int i = 0; i < NET_INPUT_COUNT; i++)
            status |= fread(INPUT(arena, i), 1, net_input_bytes(i), in) != net_input_bytes(i);
        status |= RUN(arena, state);
        for (int i = 0; i < NET_OUTPUT_COUNT; i++)
            fwrite(net_output(arena, i), 1, net_output_bytes(i), out);
    }
    free(arena);
    free(state);
    return fclose(out) || fclose(in) || status;
}
