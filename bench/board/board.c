/* Starts an emulated board, and measures the stack and the instructions of each run of the model.
 * boards.py can also have the model time its calls one by one. */
#include <stdint.h>
#include <stdio.h>

enum {
    PAINTED = 8192,
    PAINT = 0x5a,
    MOST_CALLS = 4096
};

uint32_t ticks_of_call[MOST_CALLS];

#ifdef __riscv
#define READ_STACK(top) __asm__ volatile("mv %0, sp" : "=r"(top))
#else
#define READ_STACK(top) __asm__ volatile("mov %0, sp" : "=r"(top))
void _start(void);

/* The C library's own gives up where the emulator puts the stack below the program. */
void *_sbrk(int bytes)
{
    extern char end[];
    static char *top = end;
    return (top += bytes) - bytes;
}

static void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xfU << 20; /* Switches floats and vectors on. */
    __asm__ volatile("dsb\n\tisb");
    _start();
}

static const struct {
    uintptr_t stack;
    void (*reset)(void);
} VECTORS __attribute__((section(".vectors"), used)) = {0x20040000, reset};
#endif

int __real_net_run(void *arena, void *state);

int __wrap_net_run(void *arena, void *state)
{
    volatile uint8_t *top, *low;
    READ_STACK(top);
    for (low = top - PAINTED; low < top; low++)
        *low = PAINT;
    uint32_t start = *(volatile uint32_t *)CLOCK;
    int status = __real_net_run(arena, state);
    uint32_t ticks = *(volatile uint32_t *)CLOCK - start;
    for (low = top - PAINTED; low < top && *low == PAINT;)
        low++;
    printf("stack %d ticks %lu\n", (int)(top - low), (unsigned long)ticks);
    for (int i = 0; i < MOST_CALLS; i++)
        if (ticks_of_call[i])
            printf("call %d ticks %lu\n", i, (unsigned long)ticks_of_call[i]);
    return status;
}
