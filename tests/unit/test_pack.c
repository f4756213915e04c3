#include "solve/pack/solve.h"
#include "support/failing.h"
#include "support/random_buffers.h"

static uint64_t offsets[MAX_BUFFERS], others[MAX_BUFFERS];

TEST(every_algorithm_is_sound_and_none_beats_ours)
{
    for (uint64_t seed = 0; seed < 96; seed++) {
        struct random_buffers *problem =
            random_buffers(seed, (struct buffer_recipe){seed < 64 ? 60 : 900, seed < 64 ? 30 : 800,
                                                        1 + pick(&(uint64_t){seed}, 300), 500,
                                                        seed % (ALL_BUFFER_FEATURES + 1)});
        snug_options options = SNUG_OPTIONS_INIT;
        options.effort = 1;
        options.alignment = seed % 3 || problem->view.tie_count || seed & WITH_PINS ? 1 : 16;
        uint64_t ours = pack_soundly(problem, &options, offsets, seed).size;
        for (options.algorithm = SNUG_ALGORITHM_NO_REUSE; options.algorithm < SNUG_ALGORITHM_XLA;
             options.algorithm++)
            REQUIRE(ours <= pack_soundly(problem, &options, offsets, seed).size, "seed %" PRIu64,
                    seed);
    }
}

static bool overlaps_placed(const struct random_buffers *problem, uint32_t i, uint32_t other)
{
    return other != i && others[other] != SNUG_UNSET && problem->lower[i] < problem->upper[other] &&
           problem->lower[other] < problem->upper[i] &&
           MAX(others[i], others[other]) <
               MIN(others[i] + problem->size[i], others[other] + problem->size[other]);
}

TEST(the_tflm_classic_takes_the_largest_and_latest_into_the_lowest_hole)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct random_buffers *problem =
            random_buffers(seed, (struct buffer_recipe){400, 600, 150, 40, 0});
        snug_options options = SNUG_OPTIONS_INIT;
        options.algorithm = SNUG_ALGORITHM_TFLM;
        pack_soundly(problem, &options, offsets, seed);
        memset(others, 0xff, sizeof others);
        for (uint64_t size = 41; size-- > 0;) {
            for (uint32_t i = 400; i-- > 0;) {
                if (problem->size[i] != size)
                    continue;
                others[i] = 0;
                for (uint32_t other = 0; other < 400; other++) {
                    if (overlaps_placed(problem, i, other)) {
                        others[i] = others[other] + problem->size[other];
                        other = UINT32_MAX;
                    }
                }
            }
        }
        assert_memory_equal(offsets, others, 400 * sizeof *offsets);
    }
}

TEST(the_checker_agrees_with_a_byte_by_byte_comparison)
{
    unsigned faults = 0, passes = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        struct random_buffers *problem = random_buffers(
            seed, (struct buffer_recipe){14, 10, 5, 6, seed % (ALL_BUFFER_FEATURES + 1)});
        snug_options options = SNUG_OPTIONS_INIT;
        uint64_t random = seed;
        options.effort = 0;
        pack_soundly(problem, &options, offsets, seed);
        uint32_t group = problem->group[pick(&random, 14)], shift = 1 + pick(&random, 12);
        for (uint32_t i = 0; i < 14; i++)
            offsets[i] += problem->group[i] == group ? shift : 0;
        bool sound = offsets_are_sound(problem, offsets);
        REQUIRE(snug_check_packing(&problem->view, offsets, NULL, NULL) ==
                    (sound ? SNUG_OK : SNUG_FAULT),
                "seed %" PRIu64, seed);
        *(sound ? &passes : &faults) += 1;
    }
    assert_true(faults > 300 && passes > 300);
}

TEST(a_capacity_is_met_or_refused_with_the_best_found)
{
    struct random_buffers *problem = random_buffers(7, (struct buffer_recipe){12, 6, 4, 50, 0});
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing best = pack_soundly(problem, NULL, offsets, 7), packing = SNUG_PACKING_INIT;
    snug_error err;
    options.capacity = best.size + 10;
    options.reserve = 10;
    assert_int_equal(pack_soundly(problem, &options, offsets, 7).size, best.size);
    options.reserve = 11;
    REFUSED(snug_check_packing(&problem->view, offsets, &options, &err), SNUG_FAULT, "capacity");
    REFUSED(snug_pack(&problem->view, &options, offsets, &packing, &err), SNUG_NO_FIT, "proved");
    assert_true(packing.size >= best.size && offsets_are_sound(problem, offsets));
}

TEST(impossible_buffers_are_refused_by_name)
{
    int64_t lower[] = {0, 1}, upper[] = {2, 3};
    uint64_t size[] = {8, 8}, pinned[] = {0, 4};
    const char *names[] = {"left", "right"};
    snug_tie ties[] = {{0, 1, 3}, {1, 0, 3}};
    snug_buffers buffers = {sizeof buffers, 2, lower, upper, size, .pinned = pinned,
                            .names = names};
    snug_error err;
    REFUSED(snug_pack(&buffers, NULL, offsets, NULL, &err), SNUG_BAD_INPUT,
            "'left' and buffer 'right'");
    buffers.pinned = NULL;
    buffers.ties = ties;
    buffers.tie_count = 2;
    REFUSED(snug_pack(&buffers, NULL, offsets, NULL, &err), SNUG_BAD_INPUT, "tie");
    size[1] = UINT64_MAX;
    REFUSED(snug_pack(&buffers, NULL, offsets, NULL, &err), SNUG_BAD_INPUT, "'right' is too large");
    upper[0] = 0;
    REFUSED(snug_pack(&buffers, NULL, offsets, NULL, &err), SNUG_BAD_INPUT, "'left' is never live");
}

TEST(a_classic_places_round_pins_that_overlap)
{
    int64_t lower[] = {0, 0, 0, 1}, upper[] = {2, 2, 1, 2};
    uint64_t size[] = {8, 8, 8, 8}, pinned[] = {0, 4, SNUG_UNSET, SNUG_UNSET};
    snug_buffers buffers = {sizeof buffers, 4, lower, upper, size, .pinned = pinned};
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    struct deadline deadline;
    snug_error err;
    options.algorithm = SNUG_ALGORITHM_TFLM;
    snug_deadline_start(&deadline, &options);
    OK(snug_solve(&buffers, &options, &deadline, offsets, &packing, &err));
    assert_int_equal(packing.size, 20);
}

TEST(structs_of_other_releases_are_read_by_their_size)
{
    snug_buffers none = SNUG_BUFFERS_INIT;
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = {offsetof(snug_packing, lower_bound), 9, 9, 9, 9, NULL, NULL};
    snug_error err;
    options.effort = 99;
    REFUSED(snug_pack(&none, &options, NULL, NULL, &err), SNUG_BAD_INPUT, "effort");
    options.struct_size = offsetof(snug_options, effort);
    OK(snug_pack(&none, &options, NULL, &packing, &err));
    assert_true(packing.size == 0 && packing.lower_bound == 9);
    options.struct_size = sizeof options + 8;
    REFUSED(snug_pack(&none, &options, NULL, NULL, &err), SNUG_BAD_INPUT, "later Snugfit");
}

struct packing_job {
    const struct random_buffers *problem;
    const char *without;
    snug_packing *packing;
};

static snug_status use_packer(const void *subject, const snug_allocator *allocator)
{
    const struct packing_job *job = subject;
    snug_options options = SNUG_OPTIONS_INIT;
    options.allocator = allocator;
    options.threads = options.effort = 1;
    options.without = job->without;
    return snug_pack(&job->problem->view, &options, offsets, job->packing, NULL);
}

/* Takes the first few problems on which the technique that is left does better than the passes. */
static void fail_inside(const char *without, struct buffer_recipe recipe)
{
    for (uint64_t seed = 0, tried = 0; tried < 3; seed++) {
        snug_packing greedy = SNUG_PACKING_INIT, improved = SNUG_PACKING_INIT;
        struct packing_job job = {random_buffers(seed, recipe), "search,windows", &greedy};
        assert_true(seed < 1000);
        OK(use_packer(&job, NULL));
        job = (struct packing_job){job.problem, without, &improved};
        OK(use_packer(&job, NULL));
        if (improved.size < greedy.size && improved.size == improved.lower_bound) {
            fail_each_allocation(use_packer, &job, without);
            tried++;
        }
    }
}

TEST(allocations_may_fail_in_the_search)
{
    fail_inside("windows", (struct buffer_recipe){24, 14, 6, 30, 0});
    fail_inside("windows", (struct buffer_recipe){7, 4, 4, 6, ALL_BUFFER_FEATURES});
}

TEST(allocations_may_fail_in_windows)
{
    fail_inside("search", (struct buffer_recipe){30, 40, 6, 30, WITH_PINS | WITH_GAPS});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_algorithm_is_sound_and_none_beats_ours),
        cmocka_unit_test(the_tflm_classic_takes_the_largest_and_latest_into_the_lowest_hole),
        cmocka_unit_test(the_checker_agrees_with_a_byte_by_byte_comparison),
        cmocka_unit_test(a_capacity_is_met_or_refused_with_the_best_found),
        cmocka_unit_test(impossible_buffers_are_refused_by_name),
        cmocka_unit_test(a_classic_places_round_pins_that_overlap),
        cmocka_unit_test(structs_of_other_releases_are_read_by_their_size),
        cmocka_unit_test(allocations_may_fail_in_the_search),
        cmocka_unit_test(allocations_may_fail_in_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
