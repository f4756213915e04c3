/* The fuzzer's targets, on seeded damage to tests/fuzz/seeds.txt, and on each input that once
 * failed. scripts/fuzz is the long run. */
#include <glob.h>
#include <stdio.h>

#include "../fuzz/damage.h"
#include "../fuzz/fuzz.h"
#include "support/seeds.h"

#define ROOT EXAMPLES "/../"

enum {
    MOST_BYTES = 1 << 16,
    COPIES = 80,
    BYTES_A_SEED = 200000
};

static void append_file(struct input *input, const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", folder, name);
    FILE *file = fopen(path, "rb");
    REQUIRE(file, "%s cannot be read", path);
    input->size += fread(input->at + input->size, 1, input->room - input->size, file);
    assert_true(feof(file));
    fclose(file);
}

static void try_copies(const char *target, const struct input *seed)
{
    static uint8_t bytes[MOST_BYTES + SETTING_BYTES];
    struct input input = {bytes, 0, MOST_BYTES, seed->size};
    uint64_t copies = seed_count(MIN(COPIES, BYTES_A_SEED / (seed->size + 1))), sound = 0;
    for (uint64_t copy = 0; copy < copies; copy++) {
        memcpy(bytes, seed->at, input.size = seed->size);
        for (uint64_t count = copy % 4; count > 0; count--)
            damage(&input, target);
        if (copy % 8 == 7)
            bytes[draw(&input, input.size)] ^= (uint8_t)draw(&input, 256);
        for (size_t i = 0; i < SETTING_BYTES; i++)
            bytes[input.size + i] = (uint8_t)draw(&input, copy % 3 ? 256 : 1);
        sound += fuzz(fuzz_target_named(target), bytes, input.size + SETTING_BYTES);
    }
    REQUIRE(sound > 0, "%s: %" PRIu64 " copies were sound", target, sound);
}

TEST(damaged_seeds_break_no_promise)
{
    static uint8_t bytes[MOST_BYTES];
    char line[512], target[32], first[200], second[200];
    FILE *list = fopen(ROOT "tests/fuzz/seeds.txt", "r");
    REQUIRE(list, "there is no list of seeds");
    while (fgets(line, sizeof line, list)) {
        struct input seed = {.at = bytes, .room = MOST_BYTES};
        int fields = sscanf(line, "%31s %199s %199s", target, first, second);
        assert_in_range(fields, 2, 3);
        append_file(&seed, ROOT, first);
        if (fields == 3) {
            replace(&seed, seed.size, 0, SEPARATOR, strlen(SEPARATOR));
            append_file(&seed, ROOT, second);
        }
        try_copies(target, &seed);
    }
    fclose(list);
}

/* Each is named TARGET-what-it-shows. */
TEST(inputs_that_once_failed)
{
    static uint8_t bytes[MOST_BYTES];
    char target[32];
    glob_t found;
    assert_int_equal(glob(ROOT "tests/fuzz/failed/*", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct input input = {.at = bytes, .room = MOST_BYTES};
        assert_int_equal(sscanf(strrchr(found.gl_pathv[i], '/'), "/%31[a-z]", target), 1);
        append_file(&input, "", found.gl_pathv[i]);
        fuzz(fuzz_target_named(target), input.at, input.size);
    }
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(damaged_seeds_break_no_promise),
                                       cmocka_unit_test(inputs_that_once_failed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
