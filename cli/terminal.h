/* Prints untrusted text, such as a file's name, without letting it control the terminal. */
#ifndef SNUG_CLI_TERMINAL_H
#define SNUG_CLI_TERMINAL_H

#include <stdio.h>

/* Prints `lead`, `text` and a new line. In `text`, control codes and marks of direction become '?',
 * as in the library's messages. */
void print_line(FILE *stream, const char *lead, const char *text);

#endif
