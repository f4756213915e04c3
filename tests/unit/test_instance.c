/* Sharding instances through the library. */
#include <stdio.h>

#include "support/failing.h"

#define EXAMPLE EXAMPLES "/instance.json"

static snug_status use_instance(const void *saved, const snug_allocator *allocator)
{
    const char *path = saved;
    snug_load_options load = {sizeof load, .allocator = allocator};
    snug_options options = SNUG_OPTIONS_INIT;
    snug_model *model;
    snug_answer *answer = NULL;
    options.allocator = allocator;
    options.threads = 1;
    options.effort = 0;
    snug_status status = snug_model_load(EXAMPLE, &load, &model, NULL);
    if (status == SNUG_OK)
        status = snug_instance_solve(model, &options, &answer, NULL);
    if (status == SNUG_OK)
        status = snug_answer_save(answer, &path, 1, NULL);
    if (status == SNUG_OK)
        status = snug_instance_check(model, path, &options, NULL, NULL);
    remove(path);
    snug_answer_destroy(answer);
    snug_model_destroy(model);
    return status;
}

TEST(any_allocation_may_fail)
{
    fail_each_allocation(use_instance, "allocation-answer.json", "instance");
}

TEST(an_instance_has_answers_and_a_model_has_plans)
{
    snug_model *instance, *graph;
    snug_answer *answer;
    snug_plan *plan;
    snug_error err;
    size_t count;
    OK(snug_model_load(EXAMPLE, NULL, &instance, NULL));
    OK(snug_model_load(EXAMPLES "/graph.json", NULL, &graph, NULL));
    assert_true(snug_model_is_instance(instance) && !snug_model_is_instance(graph));
    REFUSED(snug_model_plan(instance, NULL, &plan, &err), SNUG_BAD_INPUT, "sharding instance");
    REFUSED(snug_model_check(instance, "plan.json", NULL, NULL, &err), SNUG_BAD_INPUT, "sharding");
    REFUSED(snug_instance_solve(graph, NULL, &answer, &err), SNUG_BAD_INPUT,
            "not an IOPDDL instance");
    OK(snug_instance_solve(instance, NULL, &answer, NULL));
    assert_memory_equal(snug_answer_get_strategies(answer, &count), ((uint32_t[]){1, 1, 2, 1}),
                        4 * sizeof(uint32_t));
    assert_true(count == 4 && snug_answer_get_choice(answer)->cost.low == 120);
    snug_answer_destroy(answer);
    snug_model_destroy(graph);
    snug_model_destroy(instance);
}

struct meter {
    size_t live, peak;
};

static void *resize_metered(void *context, void *memory, size_t size)
{
    struct meter *meter = context;
    max_align_t *block = memory ? (max_align_t *)memory - 1 : NULL;
    meter->live += size - (block ? *(size_t *)block : 0);
    meter->peak = MAX(meter->peak, meter->live);
    if (!size) {
        free(block);
        return NULL;
    }
    max_align_t *resized = realloc(block, sizeof *block + size);
    REQUIRE(resized, "out of memory");
    *(size_t *)resized = size;
    return resized + 1;
}

static char *put_list(char *at, const char *item, size_t count)
{
    for (size_t i = 0; i < count; i++)
        at = stpcpy(stpcpy(at, i ? "," : "["), item);
    return stpcpy(at, "]");
}

TEST(reading_holds_the_tables_once_and_never_the_text)
{
    enum {
        STRATEGIES = 32,
        ENTRIES = STRATEGIES * STRATEGIES,
        EDGES = 400
    };
    static char row[ENTRIES * 21], text[EDGES * sizeof row];
    struct meter meter = {0};
    snug_allocator allocator = {resize_metered, &meter};
    snug_load_options load = {sizeof load, .allocator = &allocator};
    snug_model *model;
    put_list(row, "1000000000000000000", ENTRIES);
    char *at = put_list(stpcpy(text, "{\"problem\":{\"edges\":{\"costs\":"), row, EDGES);
    at = put_list(stpcpy(at, ",\"nodes\":"), "[0,1]", EDGES);
    put_list(row, "1", STRATEGIES);
    at = put_list(stpcpy(at, "},\"nodes\":{\"costs\":"), row, 2);
    at = put_list(stpcpy(at, ",\"usages\":"), row, 2);
    at = stpcpy(at, ",\"intervals\":[[0,1],[0,1]]}}}");
    OK(snug_model_read(text, (size_t)(at - text), "large", &load, &model, NULL));
    size_t tables = sizeof(uint64_t) * EDGES * ENTRIES;
    assert_in_range(meter.peak, 1, tables + tables / 8);
    snug_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(an_instance_has_answers_and_a_model_has_plans),
        cmocka_unit_test(reading_holds_the_tables_once_and_never_the_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
