/* Joins, tiles or compiles a model before it is planned. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "outputs.h"
#include "progress.h"

/* Leaves a quarter of --time for the plan that follows. */
static snug_options start_search(const struct request *request, struct progress_line *line)
{
    snug_options options = with_time_left(request->options, request->started);
    options.seconds *= 0.75;
    start_progress(line, &options, request->quiet);
    return options;
}

snug_status replace_by_tiled(const struct request *request, snug_model **model, snug_error *err)
{
    struct progress_line line;
    snug_options options = start_search(request, &line);
    snug_model *original = *model;
    snug_status status = snug_model_tile(original, &request->tiling, &options, model, err);
    end_progress(&line);
    snug_model_destroy(original);
    return status;
}

snug_status replace_by_joined(const struct request *request, snug_model **model, snug_error *err)
{
    snug_model *models[1 + MAX_PATTERNS] = {*model};
    size_t count = 1;
    snug_status status = SNUG_OK;
    for (*model = NULL; count <= request->companion_count && status == SNUG_OK; count++)
        status =
            snug_model_load(request->companions[count - 1], &request->load, &models[count], err);
    if (status == SNUG_OK)
        status = snug_model_join((const snug_model *const *)models, count, request->shared,
                                 request->shared_count, model, err);
    while (count)
        snug_model_destroy(models[--count]);
    return status;
}

static bool is_test_of(const char *path, const char *source)
{
    size_t stem = strlen(source) - 2;
    return strncmp(path, source, stem) == 0 && strcmp(path + stem, "_test.c") == 0;
}

/* Adds `source` with `extension` for its ".c", unless -o named that. False if there is no room. */
static bool add_output(struct request *request, const char *source, const char *extension)
{
    char *path = request->names + request->names_used;
    size_t room = sizeof request->names - request->names_used;
    size_t length =
        (size_t)snprintf(path, room, "%.*s%s", (int)strlen(source) - 2, source, extension);
    if (length >= room || request->output_count == MAX_OUTPUTS)
        return false;
    for (size_t i = 0; i < request->output_count; i++)
        if (strcmp(request->outputs[i], path) == 0)
            return true;
    request->names_used += length + 1;
    request->outputs[request->output_count++] = path;
    return true;
}

snug_status replace_by_compiled(struct request *request, snug_model **model, snug_error *err)
{
    char name[PATH_MAX] = "net";
    const char *source = NULL;
    for (size_t i = 0; i < request->output_count; i++) {
        if (!has_extension(request->outputs[i], ".c"))
            continue;
        if (source && !is_test_of(request->outputs[i], source))
            return bad_input(err, "compile writes one .c file, and after it only NAME_test.c");
        source = source ? source : request->outputs[i];
    }
    if (source) {
        const char *slash = strrchr(source, '/'), *leaf = slash ? slash + 1 : source;
        snprintf(name, sizeof name, "%.*s", (int)strlen(leaf) - 2, leaf);
        if (!add_output(request, source, ".h") ||
            (request->wants_self_test && !add_output(request, source, "_test.c")))
            return bad_input(err, "there are too many outputs");
    }
    snug_model *original = *model;
    struct progress_line line;
    snug_options options = start_search(request, &line);
    request->compiling.name = name;
    snug_status status = snug_model_compile(original, &request->compiling, &options, model, err);
    request->compiling.name = NULL;
    end_progress(&line);
    snug_model_destroy(original);
    return status;
}
