/* Sends any bytes through the public calls, and aborts at a broken promise.
 *
 * An input is a model; for some targets then SEPARATOR and a second file; and last SETTING_BYTES
 * that pick the options. All zeros pick the plainest. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <snugfit/snugfit.h>

#define SEPARATOR "\n====\n"
enum {
    SETTING_BYTES = 8
};

enum second_file {
    NO_SECOND_FILE,
    PLAN_FILE,
    TARGET_FILE
};

struct fuzz_target {
    const char *name;
    const char *kind; /* NULL: any. */
    enum second_file second;
};

/* Aborts if there is none. */
const struct fuzz_target *fuzz_target_named(const char *name);

/* Whether the input got as far as a checked plan or answer. */
bool fuzz(const struct fuzz_target *target, const uint8_t *data, size_t size);

#endif
