/* Starts newlib on a Cortex-M4, and measures the stack that each run of the model takes. */
#include <stdint.h>
#include <stdio.h>

enum {
    PAINTED = 8192,
    PAINT = 0x5a
};

void _start(void);
int __real_net_run(void *arena, void *state);

int __wrap_net_run(void *arena, void *state)
{
    volatile uint8_t *top, *low;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (low = top - PAINTED; low < top; low++)
        *low = PAINT;
    int status = __real_net_run(arena, state);
    for (low = top - PAINTED; low < top && *low == PAINT;)
        low++;
    printf("stack %d\n", (int)(top - low));
    return status;
}

static void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xfU << 20; /* Switches the floating-point unit on. */
    _start();
}

static const struct {
    uintptr_t stack;
    void (*reset)(void);
} VECTORS __attribute__((section(".vectors"), used)) = {0x20400000, reset};
