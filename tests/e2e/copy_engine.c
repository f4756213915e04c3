/* Runs the compiled model `net` on in.bin, with each bank in a block of its own, and writes
 * out.bin. Its copies end at their waits, which is as late as the plan allows. With POISONS it also
 * ruins each destination at the start. With EARLY it reads the source at the start. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

struct transfer {
    void *to, *held;
    const void *from;
    size_t bytes;
};

struct engine {
    struct transfer transfers[MOST_COPIES];
    size_t in_flight, started;
};

static void start(void *context, void *to, const void *from, size_t bytes)
{
    struct engine *engine = context;
    struct transfer transfer = {to, NULL, from, bytes};
    if (engine->in_flight == MOST_COPIES)
        abort();
#ifdef EARLY
    transfer.from = transfer.held = memcpy(malloc(bytes), from, bytes);
#endif
#ifdef POISONS
    memset(to, 0xff, bytes);
#endif
    engine->transfers[engine->in_flight++] = transfer;
    engine->started++;
}

static void finish(void *context, void *to)
{
    struct engine *engine = context;
    for (struct transfer *it = engine->transfers; it < engine->transfers + engine->in_flight;
         it++) {
        if (it->to == to) {
            memcpy(to, it->from, it->bytes);
            free(it->held);
            *it = engine->transfers[--engine->in_flight];
            return;
        }
    }
    abort();
}

int main(void)
{
    static const size_t SIZES[NET_BANK_COUNT] = {BANK_SIZES};
    static struct engine engine;
    FILE *in = fopen("in.bin", "rb"), *out = fopen("out.bin", "wb");
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty state may be NULL. */
    void *banks[NET_BANK_COUNT], *state = malloc(NET_STATE_BYTES);
    int status = 0;
    for (int i = 0; i < NET_BANK_COUNT; i++)
        banks[i] = malloc(SIZES[i]);
    net_reset(state);
    for (int run = 0; run < RUNS && !status; run++) {
        for (int i = 0; i < NET_BANK_COUNT; i++)
            memset(banks[i], 0xa5 + run, SIZES[i]);
        for (int i = 0; i < NET_INPUT_COUNT; i++)
            status |=
                fread(net_input(banks[0], i), 1, net_input_bytes(i), in) != net_input_bytes(i);
        status |= net_run_banks(banks, state, &(struct net_copier){start, finish, &engine});
        status |= engine.in_flight != 0;
        for (int i = 0; i < NET_OUTPUT_COUNT; i++)
            fwrite(net_output(banks[0], i), 1, net_output_bytes(i), out);
    }
    for (int i = 0; i < NET_BANK_COUNT; i++)
        free(banks[i]);
    free(state);
    printf("%zu\n", engine.started);
    return fclose(out) || fclose(in) || status;
}
