#ifndef TESTS_FUZZ_SETTINGS_H
#define TESTS_FUZZ_SETTINGS_H

#include "fuzz.h"

struct settings {
    snug_load_options load;
    snug_train_options train;
    snug_options options;
    snug_mesh mesh;
    uint32_t mesh_sizes[2];
    bool has_target, recomputes;
    unsigned eighths; /* The capacity, as a part of what a first plan needs. 0: none. */
    unsigned outputs; /* A bit for each of the outputs that nothing reads back. */
};

/* `settings` points into itself, so it must stay where it is. */
void pick_settings(const uint8_t *bytes, const char *kind, const snug_allocator *allocator,
                   struct settings *settings);

#endif
