/* Start-up, and output to the debugger or emulator by semihosting. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

void print(const char *text);
void print_number(int64_t number);
_Noreturn void fail(const char *reason);

#endif
