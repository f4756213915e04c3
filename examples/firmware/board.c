#include "board.h"

#include <string.h>

enum {
    SYS_WRITE0 = 0x04,
    SYS_EXIT = 0x18,
    APPLICATION_EXIT = 0x20026,
    RUN_TIME_ERROR = 0x20023
};

extern char data_image[], data_begin[], data_end[], bss_begin[], bss_end[];
int main(void);

static void call_host(uintptr_t operation, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static _Noreturn void stop(uintptr_t reason)
{
    for (;;)
        call_host(SYS_EXIT, reason);
}

void print(const char *text)
{
    call_host(SYS_WRITE0, (uintptr_t)text);
}

void print_number(int64_t number)
{
    if (number < 0)
        print("-");
    number = number < 0 ? -number : number;
    if (number >= 10)
        print_number(number / 10);
    print((char[]){(char)('0' + number % 10), '\0'});
}

void fail(const char *reason)
{
    print(reason);
    print("\n");
    stop(RUN_TIME_ERROR);
}

void reset(void)
{
    memcpy(data_begin, data_image, (size_t)(data_end - data_begin));
    memset(bss_begin, 0, (size_t)(bss_end - bss_begin));
    stop(main() ? RUN_TIME_ERROR : APPLICATION_EXIT);
}

static void on_fault(void)
{
    fail("processor fault");
}

/* Reset, NMI and hard fault. The linker puts the stack's address before them. */
__attribute__((section(".vectors"), used)) static void (*const VECTORS[])(void) = {reset, on_fault,
                                                                                   on_fault};
