/* Runs a model that was compiled for a target, and prints the bytes that its kernels load and store
 * in each bank, and then in its constants. net.c is built with -fsanitize=thread, which calls these
 * functions at each access, and is linked with them in place of the sanitizer. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

extern char etext[], edata[]; /* The constants lie between them. */
static const size_t SIZES[NET_BANK_COUNT] = {BANK_SIZES};
static void *banks[NET_BANK_COUNT];
static uint64_t counts[NET_BANK_COUNT + 1];

static void count(const void *at, size_t bytes)
{
    for (int i = 0; i < NET_BANK_COUNT; i++)
        counts[i] += (uintptr_t)at - (uintptr_t)banks[i] < SIZES[i] ? bytes : 0;
    if ((uintptr_t)at >= (uintptr_t)etext && (uintptr_t)at < (uintptr_t)edata)
        counts[NET_BANK_COUNT] += bytes;
}

#define HOOK(name, bytes, ...)                                                                     \
    void __tsan_##name(__VA_ARGS__)                                                                \
    {                                                                                              \
        count(at, bytes);                                                                          \
    }
#define HOOKS(bytes) HOOK(read##bytes, bytes, void *at) HOOK(write##bytes, bytes, void *at)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
HOOK(read_range, size, void *at, size_t size)
HOOK(write_range, size, void *at, size_t size)

int main(void)
{
    void *state = calloc(1, NET_STATE_BYTES + 1);
    for (int i = 0; i < NET_BANK_COUNT; i++)
        banks[i] = calloc(1, SIZES[i]);
    net_reset(state);
    int status = net_run_banks(banks, state, NULL);
    for (int i = 0; i <= NET_BANK_COUNT; i++)
        printf("%llu\n", (unsigned long long)counts[i]);
    free(state);
    return status;
}
