#include "compile.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "outputs.h"
#include "progress.h"

static snug_status refuse(const char *reason, snug_error *err)
{
    snprintf(err->message, sizeof err->message, "%s", reason);
    return SNUG_BAD_INPUT;
}

static bool is_test_of(const char *path, const char *source)
{
    size_t stem = strlen(source) - 2;
    return strncmp(path, source, stem) == 0 && strcmp(path + stem, "_test.c") == 0;
}

/* Unless it was named already. */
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
            return refuse("compile writes one .c file, and after it only NAME_test.c", err);
        source = source ? source : request->outputs[i];
    }
    if (source) {
        const char *slash = strrchr(source, '/'), *leaf = slash ? slash + 1 : source;
        snprintf(name, sizeof name, "%.*s", (int)strlen(leaf) - 2, leaf);
        if (!add_output(request, source, ".h") ||
            (request->wants_self_test && !add_output(request, source, "_test.c")))
            return refuse("there are too many outputs", err);
    }
    snug_model *original = *model;
    struct progress_line line;
    snug_options options = with_time_left(request->options, request->started);
    options.seconds *= 0.75; /* The rest is for the plan. */
    start_progress(&line, &options, request->quiet);
    line.has_no_arena = true;
    request->compiling.name = name;
    snug_status status = snug_model_compile(original, &request->compiling, &options, model, err);
    request->compiling.name = NULL;
    end_progress(&line);
    snug_model_destroy(original);
    return status;
}
