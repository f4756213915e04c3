/* Inputs on which a plain method takes quadratic time or memory. Memory stands in for work where it
 * can, and the clock has a wide margin where it cannot. */
#include <time.h>

#include "solve/pack/problem.h"
#include "support/testing.h"

enum {
    MANY = 200000,
    PATIENCE_SECONDS = 15
};

static int64_t lower[MANY], upper[MANY];
static uint64_t size[MANY], pinned[MANY], offsets[MANY];
static snug_tie ties[MANY];

/* A quarter of them are live at once. */
static snug_buffers crowded_buffers(size_t count)
{
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        lower[i] = pick(&random, count);
        upper[i] = lower[i] + 1 + pick(&random, count / 2);
        size[i] = 1 + pick(&random, 1000000);
        pinned[i] = SNUG_UNSET;
    }
    return (snug_buffers){sizeof(snug_buffers), count, lower, upper, size, .pinned = pinned};
}

static snug_status pack_in_time(const snug_buffers *buffers, const snug_options *options,
                                snug_packing *packing)
{
    clock_t start = clock();
    snug_status status = snug_pack(buffers, options, offsets, packing, NULL);
    assert_true(clock() - start < PATIENCE_SECONDS * CLOCKS_PER_SEC);
    return status;
}

TEST(one_pass_over_crowded_buffers_is_quick_and_tight)
{
    snug_buffers buffers = crowded_buffers(MANY);
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    options.effort = 0;
    OK(pack_in_time(&buffers, &options, &packing));
    assert_true(packing.size < packing.peak + packing.peak / 20);
}

TEST(the_time_limit_holds_for_crowded_buffers_with_pins)
{
    snug_buffers buffers = crowded_buffers(MANY);
    snug_options options = SNUG_OPTIONS_INIT;
    pinned[7] = 12345;
    options.seconds = 0.01;
    OK(pack_in_time(&buffers, &options, NULL));
    assert_int_equal(offsets[7], 12345);
}

TEST(colliding_pins_are_refused_without_a_search)
{
    snug_buffers buffers = crowded_buffers(5000);
    snug_options options = SNUG_OPTIONS_INIT;
    for (size_t i = 0; i < 2; i++) {
        lower[i] = 0;
        upper[i] = 1;
        pinned[i] = i;
    }
    options.seconds = 2 * PATIENCE_SECONDS;
    assert_int_equal(pack_in_time(&buffers, &options, NULL), SNUG_BAD_INPUT);
}

/* Members are born one by one, `stride` bytes apart, and die together. */
static uint32_t pieces_of_group(uint32_t count, int64_t stride)
{
    struct pool pool = snug_pool(NULL);
    struct problem problem;
    for (uint32_t i = 0; i < count; i++) {
        lower[i] = i;
        upper[i] = count;
        size[i] = 8;
        ties[i] = (snug_tie){i, 0, i * stride};
    }
    snug_buffers buffers = {sizeof buffers,    count, lower, upper, size, .ties = ties,
                            .tie_count = count};
    clock_t start = clock();
    OK(snug_build_problem(&pool, &buffers, 1, &problem, &(snug_error){0}));
    assert_true(clock() - start < PATIENCE_SECONDS * CLOCKS_PER_SEC);
    snug_pool_free(&pool);
    return problem.piece_count;
}

TEST(a_large_group_has_no_more_pieces_than_members)
{
    assert_int_equal(pieces_of_group(MANY, 0), 1);
    assert_int_equal(pieces_of_group(2000, 16), 2000);
}

/* Each must lie above the other at some time, which raising either never achieves. */
TEST(aligned_shapes_that_cannot_interlock_are_refuted_at_any_size)
{
    const uint64_t unit = (uint64_t)1 << 40;
    int64_t from[] = {0, 0}, to[] = {3, 3};
    uint64_t sizes[] = {3 * unit, 3 * unit}, alignments[] = {2, 3};
    snug_gap gaps[] = {{0, 0, 1, 0, unit},
                       {0, 1, 2, 0, 0},
                       {0, 2, 3, 2 * unit, 3 * unit},
                       {1, 0, 1, 2 * unit, 3 * unit},
                       {1, 1, 2, 0, 0},
                       {1, 2, 3, 0, 2 * unit + 1}};
    snug_buffers buffers = {sizeof buffers, 2,          from,         to,
                            sizes,          alignments, .gaps = gaps, .gap_count = COUNT_OF(gaps)};
    snug_packing packing = SNUG_PACKING_INIT;
    OK(pack_in_time(&buffers, NULL, &packing));
    assert_int_equal(packing.size, packing.lower_bound);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_pass_over_crowded_buffers_is_quick_and_tight),
        cmocka_unit_test(the_time_limit_holds_for_crowded_buffers_with_pins),
        cmocka_unit_test(colliding_pins_are_refused_without_a_search),
        cmocka_unit_test(a_large_group_has_no_more_pieces_than_members),
        cmocka_unit_test(aligned_shapes_that_cannot_interlock_are_refuted_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
