/* list_facts MODEL FAMILY: prints "operator kind bytes input" for each way to share, where `bytes`
 * is how far above the input the output lies, and "operator scratch bytes 0" for each request. */
#include <stdio.h>

#include "formats/model.h"

static void print(const struct specialised *run)
{
    static const char *const KINDS[] = {"view", "overwrite", "trail"};
    for (size_t id = 0; id < run->graph->ops.count; id++) {
        const struct op *op = &run->graph->ops.at[id];
        for (size_t i = 0; i < op->sharing_count; i++)
            printf("%zu %s %" PRId64 " %" PRIu32 "\n", id, KINDS[op->sharing[i].kind],
                   snug_sharing_distance(run->graph, &op->sharing[i]), op->sharing[i].input);
    }
    for (size_t i = 0; i < run->runtime->scratch_count; i++)
        printf("%" PRIu32 " scratch %" PRIu64 " 0\n", run->runtime->scratch[i].op,
               run->runtime->scratch[i].bytes);
}

int main(int count, char **arguments)
{
    struct pool pool = snug_pool(NULL);
    struct specialised run = {0};
    snug_model *model = NULL;
    snug_error err = {0};
    bool listed = count == 3 && snug_model_load(arguments[1], NULL, &model, &err) == SNUG_OK &&
                  snug_specialise(&pool, model, arguments[2], &run, &err) == SNUG_OK;
    if (listed)
        print(&run);
    else
        fprintf(stderr, "%s\n", err.message);
    snug_graph_destroy(run.own_graph);
    snug_pool_free(&pool);
    snug_model_destroy(model);
    return !listed;
}
