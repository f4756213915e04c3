#include "base/sort.h"
#include "support/testing.h"

struct element {
    uint32_t key, place, check;
};

static int by_key(const void *a, const void *b)
{
    uint32_t x = ((const struct element *)a)->key, y = ((const struct element *)b)->key;
    return (x > y) - (x < y);
}

TEST(the_sort_is_stable_at_any_length)
{
    static struct element elements[20000];
    uint64_t random = 1;
    for (uint32_t count = 0; count <= COUNT_OF(elements); count += 1 + count / 3) {
        uint32_t keys = 1 + pick(&random, count % 2 ? count : 8);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t key = count % 5 ? pick(&random, keys) : (count - i) / 2;
            elements[i] = (struct element){key, i, key ^ i};
        }
        snug_sort(elements, count, sizeof *elements, by_key);
        for (const struct element *at = elements + 1; at < elements + count; at++)
            REQUIRE(at->check == (at->key ^ at->place) &&
                        (at[-1].key == at->key ? at[-1].place < at->place : at[-1].key < at->key),
                    "%" PRIu32 " elements", count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_sort_is_stable_at_any_length)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
