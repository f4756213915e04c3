/* The fuzzer's targets, on seeded damage to tests/fuzz/seeds.txt, and on each input that once
 * failed. scripts/fuzz is the long run. */
#include <glob.h>
#include <stdio.h>

#include "../fuzz/fuzz.h"
#include "support/seeds.h"

#define ROOT EXAMPLES "/../"

enum {
    MOST_BYTES = 1 << 16,
    COPIES = 100,
    BYTES_A_SEED = 300000
};

struct input {
    uint8_t at[MOST_BYTES + SETTING_BYTES];
    size_t size;
};

static void append_file(struct input *input, const char *folder, const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", folder, name);
    FILE *file = fopen(path, "rb");
    REQUIRE(file, "%s cannot be read", path);
    input->size += fread(input->at + input->size, 1, MOST_BYTES - input->size, file);
    assert_true(feof(file));
    fclose(file);
}

static void splice(struct input *input, size_t at, size_t removed, const void *added, size_t count)
{
    removed = MIN(removed, input->size - at);
    if (input->size + count > MOST_BYTES)
        return;
    memmove(input->at + at + count, input->at + at + removed, input->size - at - removed);
    memcpy(input->at + at, added, count);
    input->size += count - removed;
}

static bool is_digit_at(const struct input *input, size_t at)
{
    return at < input->size && input->at[at] >= '0' && input->at[at] <= '9';
}

static void change_number(struct input *input, size_t at, uint64_t *random)
{
    static const char *const NUMBERS[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "7",
                                          "64",
                                          "-1",
                                          "2147483648",
                                          "4294967295",
                                          "4611686018427387904",
                                          "18446744073709551615",
                                          "1e308"};
    const char *number = NUMBERS[pick(random, COUNT_OF(NUMBERS))];
    size_t length = 0;
    while (at < input->size && !is_digit_at(input, at))
        at++;
    while (is_digit_at(input, at + length))
        length++;
    splice(input, at, length, number, strlen(number));
}

static void damage(struct input *input, const struct input *seed, uint64_t *random)
{
    size_t at = pick(random, input->size), from = pick(random, seed->size);
    size_t length = 1 + pick(random, MIN(seed->size - from, 40));
    bool is_binary = memchr(seed->at, 0, seed->size);
    switch (pick(random, 6)) {
    case 0:
        splice(input, at, pick(random, 2) * length, seed->at + from, pick(random, 2) * length);
        break;
    case 1:
        input->at[at] = (uint8_t)pick(random, 256);
        break;
    default:
        if (is_binary)
            input->at[at] += (uint8_t)(pick(random, 9) - 4);
        else
            change_number(input, at, random);
    }
}

static void try_copies(const char *name, const struct input *seed, uint64_t *random)
{
    static struct input input;
    const struct fuzz_target *target = fuzz_target_named(name);
    uint64_t copies = seed_count(MIN(COPIES, BYTES_A_SEED / seed->size)), sound = 0;
    for (uint64_t copy = 0; copy < copies; copy++) {
        input = *seed;
        for (uint64_t count = copy % 4; count > 0; count--)
            damage(&input, seed, random);
        for (size_t i = 0; i < SETTING_BYTES; i++)
            input.at[input.size + i] = (uint8_t)pick(random, 256);
        sound += fuzz(target, input.at, input.size + SETTING_BYTES);
    }
    REQUIRE(sound > 0 && sound < copies, "%s: %" PRIu64 " copies were sound", name, sound);
}

TEST(damaged_seeds_break_no_promise)
{
    static struct input seed;
    char line[512], target[32], first[200], second[200];
    uint64_t random = 1;
    FILE *list = fopen(ROOT "tests/fuzz/seeds.txt", "r");
    REQUIRE(list, "there is no list of seeds");
    while (fgets(line, sizeof line, list)) {
        int fields = sscanf(line, "%31s %199s %199s", target, first, second);
        assert_in_range(fields, 2, 3);
        memset(&seed, 0, sizeof seed);
        append_file(&seed, ROOT, first);
        if (fields == 3) {
            splice(&seed, seed.size, 0, SEPARATOR, strlen(SEPARATOR));
            append_file(&seed, ROOT, second);
        }
        try_copies(target, &seed, &random);
    }
    fclose(list);
}

/* Each is named TARGET-what-it-shows. */
TEST(inputs_that_once_failed)
{
    static struct input input;
    char target[32];
    glob_t found;
    assert_int_equal(glob(ROOT "tests/fuzz/failed/*", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        assert_int_equal(sscanf(strrchr(found.gl_pathv[i], '/'), "/%31[a-z]", target), 1);
        input.size = 0;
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
