/* The complete search and the windows, against brute force and against each other. */
#include "solve/pack/search/scans.h"
#include "support/random_buffers.h"
#include "support/seeds.h"

static uint64_t offsets[MAX_BUFFERS], others[MAX_BUFFERS];
static bool flags[MAX_BUFFERS];

static const char *const SWITCHES[] = {"learning",       "restarts", "section-bound",
                                       "tightest-first", "parts",    "vectors",
                                       "skyline",        "windows",  "flush"};

static unsigned features_of(uint64_t seed)
{
    return seed % (ALL_BUFFER_FEATURES + 1);
}

static struct random_buffers *tiny_problem(uint64_t seed, unsigned features)
{
    return random_buffers(seed,
                          (struct buffer_recipe){3 + (uint32_t)(seed / 32 % 4), 4, 4, 4, features});
}

static snug_packing proved_optimum(const struct random_buffers *problem, const char *without,
                                   uint64_t seed)
{
    snug_options options = SNUG_OPTIONS_INIT;
    options.without = without;
    snug_packing packing = pack_soundly(problem, &options, offsets, seed);
    REQUIRE(packing.size == packing.lower_bound, "seed %" PRIu64 " has no proof", seed);
    return packing;
}

TEST(tiny_problems_with_every_feature_reach_a_proved_optimum)
{
    unsigned above_peak = 0;
    for (uint64_t seed = 0; seed < seed_count(6000); seed++) {
        struct random_buffers *problem = tiny_problem(seed, features_of(seed));
        snug_packing packing = proved_optimum(problem, NULL, seed);
        REQUIRE(packing.size == packing.peak || !fits_by_brute_force(problem, packing.size - 1),
                "seed %" PRIu64, seed);
        above_peak += packing.size > packing.peak;
    }
    assert_true(above_peak > 1000);
}

TEST(unused_bytes_of_a_buffer_are_neither_lost_nor_padding)
{
    int64_t lower[] = {1, 1, 0, 0}, upper[] = {5, 5, 1, 1};
    uint64_t size[] = {4, 4, 4, 3};
    snug_gap throughout = {0, 1, 5, 0, 3};
    snug_buffers buffers = {sizeof buffers, 4, lower, upper, size, .gaps = &throughout,
                            .gap_count = 1};
    snug_options options = SNUG_OPTIONS_INIT;
    snug_packing packing = SNUG_PACKING_INIT;
    options.alignment = 4;
    OK(snug_pack(&buffers, &options, offsets, &packing, NULL));
    assert_true(packing.size == 8 && packing.lower_bound == 8);
    size[0] = 7;
    OK(snug_pack(&buffers, NULL, offsets, &packing, NULL));
    assert_true(packing.size == 7 && packing.lower_bound == 7);
}

TEST(an_optimum_scales_up_to_the_largest_sizes)
{
    for (uint64_t seed = 0; seed < seed_count(2000); seed++) {
        struct random_buffers *problem =
            tiny_problem(seed, features_of(seed) & ~(unsigned)WITH_ALIGNMENT);
        uint64_t optimum = proved_optimum(problem, NULL, seed).size, total = 0, top_pin = 1;
        for (size_t i = 0; i < problem->view.count; i++) {
            total += problem->size[i];
            top_pin = MAX(top_pin, problem->pinned[i] == SNUG_UNSET ? 0 : problem->pinned[i]);
        }
        for (size_t i = 0; i < problem->view.tie_count; i++)
            total += (uint64_t)llabs(problem->ties[i].distance);
        uint64_t factor = (MAX_BYTES - problem->view.count) / MAX(total, top_pin);
        scale_buffers(problem, factor);
        REQUIRE(proved_optimum(problem, NULL, seed).size == optimum * factor, "seed %" PRIu64,
                seed);
    }
}

/* Too large for brute force, so that backjumps and nogoods matter. A false proof by one variant
 * shows as a bound above another's packing. */
TEST(no_technique_loses_an_optimum)
{
    unsigned proofs = 0;
    for (uint64_t seed = 0; seed < seed_count(256); seed++) {
        struct random_buffers *problem =
            random_buffers(seed, (struct buffer_recipe){8 + (uint32_t)(seed / 32 % 8), 9, 5, 9,
                                                        features_of(seed)});
        snug_options options = SNUG_OPTIONS_INIT;
        uint64_t highest_bound = 0, least_size = SNUG_UNSET;
        options.effort = 2;
        for (size_t i = 0; i < COUNT_OF(SWITCHES); i++) {
            options.without = SWITCHES[i];
            snug_packing packing = pack_soundly(problem, &options, offsets, seed);
            highest_bound = MAX(highest_bound, packing.lower_bound);
            least_size = MIN(least_size, packing.size);
            proofs += packing.size == packing.lower_bound && packing.size > packing.peak;
        }
        REQUIRE(highest_bound <= least_size, "seed %" PRIu64, seed);
        problem = tiny_problem(seed, features_of(seed));
        uint64_t optimum = proved_optimum(problem, NULL, seed).size;
        for (size_t i = 0; i < COUNT_OF(SWITCHES); i++)
            REQUIRE(proved_optimum(problem, SWITCHES[i], seed).size == optimum,
                    "seed %" PRIu64 " without %s", seed, SWITCHES[i]);
    }
    assert_true(proofs > 500);
}

/* Cuts a box into buffers that fill it, and shortens none: the box's height is the optimum. */
static uint64_t cut_from_a_box(struct random_buffers *problem, uint64_t seed)
{
    enum {
        WIDTH = 14,
        HEIGHT = 40
    };
    uint64_t filled[WIDTH] = {0}, count = 0;
    for (;;) {
        uint32_t first = 0, room = 1;
        for (uint32_t time = 0; time < WIDTH; time++)
            first = filled[time] < filled[first] ? time : first;
        if (filled[first] == HEIGHT)
            break;
        while (first + room < WIDTH && filled[first + room] == filled[first])
            room++;
        uint32_t length = 1 + pick(&seed, room), size = 1 + pick(&seed, 14);
        problem->lower[count] = first;
        problem->upper[count] = first + length;
        problem->size[count] = MIN(size, HEIGHT - filled[first]);
        problem->alignment[count] = seed % 4 ? 1 : gcd(filled[first], 12);
        for (uint32_t time = first; time < first + length; time++)
            filled[time] += problem->size[count];
        count++;
    }
    problem->view.count = count;
    return HEIGHT;
}

TEST(a_packing_known_to_exist_is_never_refuted)
{
    uint64_t found = 0, seeds = seed_count(600);
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct random_buffers *problem = random_buffers(0, (struct buffer_recipe){600, 1, 1, 1, 0});
        uint64_t height = cut_from_a_box(problem, seed);
        snug_options options = SNUG_OPTIONS_INIT;
        options.effort = 3;
        options.without = SWITCHES[seed % COUNT_OF(SWITCHES)];
        snug_packing packing = pack_soundly(problem, &options, offsets, seed);
        REQUIRE(packing.lower_bound == height, "seed %" PRIu64, seed);
        found += packing.size == height;
    }
    assert_true(found > seeds * 3 / 4);
}

static struct random_buffers *conflict_within(const struct random_buffers *problem,
                                              snug_options options, uint64_t capacity)
{
    snug_packing packing = SNUG_PACKING_INIT;
    packing.in_conflict = flags;
    options.capacity = capacity;
    snug_status status = snug_pack(&problem->view, &options, offsets, &packing, NULL);
    assert_in_range(status, SNUG_NO_FIT, SNUG_OUT_OF_BUDGET);
    return status == SNUG_NO_FIT ? flagged_buffers(problem, flags) : NULL;
}

TEST(the_buffers_in_conflict_do_not_fit_by_themselves)
{
    unsigned by_load = 0, by_more = 0, narrowed = 0;
    snug_options options = SNUG_OPTIONS_INIT;
    for (uint64_t seed = 0; seed < seed_count(3000); seed++) {
        struct random_buffers *problem = tiny_problem(seed, features_of(seed));
        snug_packing best = proved_optimum(problem, NULL, seed);
        for (uint64_t missing = 1; missing <= MIN(best.size, 2); missing++) {
            uint64_t capacity = best.size - missing;
            struct random_buffers *conflict = conflict_within(problem, options, capacity);
            REQUIRE(conflict && !fits_by_brute_force(conflict, capacity), "seed %" PRIu64, seed);
            *(capacity < best.peak ? &by_load : &by_more) += 1;
            narrowed += conflict->view.count < problem->view.count;
        }
    }
    assert_true(by_load > 500 && by_more > 500 && narrowed > 500);
}

/* Without the whole search, all that is gained or proved comes from windows. */
TEST(windows_are_sound_and_prove_only_what_is_true)
{
    unsigned gains = 0, proofs = 0;
    for (uint64_t seed = 0; seed < seed_count(64); seed++) {
        struct random_buffers *problem =
            random_buffers(seed, (struct buffer_recipe){300, 500, 12, 30, features_of(seed)});
        snug_options options = SNUG_OPTIONS_INIT;
        options.effort = 3;
        options.without = "search,windows";
        snug_packing greedy = pack_soundly(problem, &options, offsets, seed);
        options.without = "windows";
        snug_packing whole = pack_soundly(problem, &options, offsets, seed);
        options.without = "search";
        snug_packing windowed = pack_soundly(problem, &options, offsets, seed);
        REQUIRE(windowed.size <= greedy.size && windowed.lower_bound <= whole.size &&
                    whole.lower_bound <= windowed.size,
                "seed %" PRIu64, seed);
        gains += windowed.size < greedy.size;
        if (windowed.lower_bound == greedy.lower_bound)
            continue;
        struct random_buffers *conflict = conflict_within(problem, options, greedy.lower_bound);
        REQUIRE(!conflict || pack_soundly(conflict, NULL, offsets, seed).size > greedy.lower_bound,
                "seed %" PRIu64, seed);
        proofs += conflict != NULL;
    }
    assert_true(gains > 20 && proofs > 3);
}

TEST(vector_and_portable_scans_agree)
{
    const struct scans *fast = snug_scans(true), *portable = snug_scans(false);
    for (uint64_t seed = 0; seed < seed_count(2000); seed++) {
        int64_t values[2][200], least = INT64_MAX, greatest = INT64_MIN;
        uint64_t random = seed;
        size_t first = pick(&random, 9), count = seed % 190, found = count;
        int64_t wanted = pick(&random, 300);
        for (size_t i = COUNT_OF(*values); i-- > 0;) {
            values[0][i] = values[1][i] =
                pick(&random, 9) ? (int64_t)pick(&random, 300) - 5 : NEVER;
            if (i < first || i >= first + count)
                continue;
            least = MIN(least, values[0][i]);
            greatest = MAX(greatest, values[0][i]);
            found = values[0][i] == wanted ? i - first : found;
        }
        for (size_t i = 0; i < 2; i++) {
            const struct scans *scans = i ? fast : portable;
            assert_int_equal(scans->least(values[i] + first, count), least);
            assert_int_equal(scans->greatest(values[i] + first, count), greatest);
            assert_int_equal(scans->find(values[i] + first, count, wanted), found);
            scans->add(values[i] + first, count, -wanted);
        }
        assert_memory_equal(values[0], values[1], sizeof *values);
    }
}

TEST(vectors_do_not_change_the_packing)
{
    for (uint64_t seed = 0; seed < seed_count(16); seed++) {
        struct random_buffers *problem =
            random_buffers(seed, (struct buffer_recipe){200, 150, 40, 999, features_of(seed)});
        snug_options options = SNUG_OPTIONS_INIT;
        options.effort = 3;
        pack_soundly(problem, &options, offsets, seed);
        options.without = "vectors";
        pack_soundly(problem, &options, others, seed);
        assert_memory_equal(offsets, others, problem->view.count * sizeof *offsets);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_problems_with_every_feature_reach_a_proved_optimum),
        cmocka_unit_test(unused_bytes_of_a_buffer_are_neither_lost_nor_padding),
        cmocka_unit_test(an_optimum_scales_up_to_the_largest_sizes),
        cmocka_unit_test(no_technique_loses_an_optimum),
        cmocka_unit_test(a_packing_known_to_exist_is_never_refuted),
        cmocka_unit_test(the_buffers_in_conflict_do_not_fit_by_themselves),
        cmocka_unit_test(windows_are_sound_and_prove_only_what_is_true),
        cmocka_unit_test(vector_and_portable_scans_agree),
        cmocka_unit_test(vectors_do_not_change_the_packing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
