/* Starts an emulated board, and measures the stack and the instructions of each run of the model.
 * boards.py can also have the model time its calls one by one. */
#include <stdint.h>
#include <stdio.h>

enum {
    PAINTED = 8192,
    PAINT = 0x5a,
    KNOWN = 200000, /* Instructions, which give the rate of the clock. */
    MOST_CALLS = 4096
};

uint32_t ticks_of_call[MOST_CALLS];

#ifdef __riscv
#define READ_STACK(top) __asm__ volatile("mv %0, sp" : "=r"(top))
#define COUNT_DOWN(turns) __asm__ volatile("1: addi %0, %0, -1\n\tbnez %0, 1b" : "+r"(turns))
#else
#define READ_STACK(top) __asm__ volatile("mov %0, sp" : "=r"(top))
#define COUNT_DOWN(turns)                                                                          \
    __asm__ volatile(".syntax unified\n1: subs %0, #1\n\tbne 1b" : "+l"(turns)::"cc")
void _start(void); /* NOLINT(bugprone-reserved-identifier): the C library's name. */

/* The C library's own gives up where the emulator puts the stack below the program. */
void *_sbrk(int bytes) /* NOLINT(bugprone-reserved-identifier): the C library calls it. */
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

/* The linker sends the model's run here, whether or not it is fed by rows. */
typedef int reader(void *context, size_t offset, size_t bytes, void *to);
int REAL_RUN(void *arena, void *state, reader *read, void *context);

int WRAPPED_RUN(void *arena, void *state, reader *read, void *context)
{
    volatile uint8_t *top, *low;
    READ_STACK(top);
    for (low = top - PAINTED; low < top; low++)
        *low = PAINT;
    uint32_t turns = KNOWN / 2, before = *(volatile uint32_t *)CLOCK;
    COUNT_DOWN(turns);
    uint32_t start = *(volatile uint32_t *)CLOCK;
    int status = REAL_RUN(arena, state, read, context);
    uint32_t ticks = *(volatile uint32_t *)CLOCK - start;
    for (low = top - PAINTED; low < top && *low == PAINT;)
        low++;
    printf("%d instructions take %lu\n", KNOWN, (unsigned long)(start - before));
    printf("stack %d ticks %lu\n", (int)(top - low), (unsigned long)ticks);
    for (int i = 0; i < MOST_CALLS; i++)
        if (ticks_of_call[i])
            printf("call %d ticks %lu\n", i, (unsigned long)ticks_of_call[i]);
    return status;
}
