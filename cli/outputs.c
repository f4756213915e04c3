#include "outputs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "terminal.h"

bool has_extension(const char *path, const char *wanted)
{
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, wanted) == 0;
}

bool writes_file(const struct request *request, const char *extension)
{
    for (size_t i = 0; i < request->output_count; i++)
        if (has_extension(request->outputs[i], extension))
            return true;
    return false;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether writing to `output` would replace `file`, for which "-" is standard input. */
static bool replaces(const char *output, const char *file)
{
    struct stat first, second;
    return stat(output, &first) == 0 && S_ISREG(first.st_mode) &&
           (strcmp(file, "-") == 0 ? fstat(STDIN_FILENO, &second) : stat(file, &second)) == 0 &&
           is_same(&first, &second);
}

/* Returns the file name. */
static const char *split_folder(const char *path, char folder[static PATH_MAX])
{
    const char *slash = strrchr(path, '/'), *leaf = slash ? slash + 1 : path;
    snprintf(folder, PATH_MAX, "%.*s.", (int)(leaf - path), path);
    return leaf;
}

static bool collide(const char *a, const char *b)
{
    struct stat first, second;
    char folders[2][PATH_MAX];
    if (stat(a, &first) == 0)
        return replaces(a, b);
    return strcmp(split_folder(a, folders[0]), split_folder(b, folders[1])) == 0 &&
           stat(folders[0], &first) == 0 && stat(folders[1], &second) == 0 &&
           is_same(&first, &second);
}

/* The errno that writing to `path` is sure to meet, or 0. */
static int write_error_at(const char *path)
{
    struct stat about;
    char folder[PATH_MAX];
    if (stat(path, &about) == 0)
        return S_ISDIR(about.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    if (errno != ENOENT)
        return errno;
    split_folder(path, folder);
    return access(folder, W_OK) == 0 ? 0 : errno;
}

static snug_status refuse(const char *path, const char *reason, snug_error *err)
{
    return bad_input(err, "%s: cannot write it: %s", path, reason);
}

static snug_status check_output(const struct request *request, const snug_model *model,
                                const char *path, bool has_plan, snug_output *output,
                                snug_error *err)
{
    bool is_specs = request->mesh_axes && has_extension(path, ".py") &&
                    path != request->device_graph && path != request->device_plan;
    *output = SNUG_OUTPUT_PARTITION_SPECS;
    snug_status status =
        is_specs ? SNUG_OK : snug_model_output_for(model, path, has_plan, output, err);
    if (status != SNUG_OK)
        return status;
    /* Only the planned model may replace the input, and not after tiling, which cannot be undone.
     */
    if ((*output != SNUG_OUTPUT_MODEL || request->wants_tiles) && replaces(path, request->input))
        return refuse(path, "this output would replace the input", err);
    if (request->target_file && replaces(path, request->target_file))
        return refuse(path, "this output would replace the target", err);
    if (request->mesh_axes && *output == SNUG_OUTPUT_MODEL)
        return refuse(path, "a model cannot hold a sharding: use .json", err);
    if (request->target_file && *output == SNUG_OUTPUT_MODEL)
        return refuse(path, "a model cannot hold a plan for a target: use .json, .csv or .h", err);
    int number = write_error_at(path);
    return number ? refuse(path, strerror(number), err) : SNUG_OK;
}

static snug_status refuse_repeats(const struct request *request, snug_error *err)
{
    const char *paths[MAX_OUTPUTS + 2] = {request->device_graph, request->device_plan};
    memcpy(paths + 2, request->outputs, request->output_count * sizeof *paths);
    for (size_t i = 0; i < request->output_count + 2; i++)
        for (size_t k = 0; k < i; k++)
            if (paths[i] && paths[k] && collide(paths[i], paths[k]))
                return refuse(paths[i], "another output is the same file", err);
    return SNUG_OK;
}

snug_status check_outputs(const struct request *request, const snug_model *model, snug_error *err)
{
    snug_status status = SNUG_OK;
    snug_output output;
    for (size_t i = 0; i < request->output_count && status == SNUG_OK; i++) {
        const char *path = request->outputs[i];
        status = check_output(request, model, path, request->command != CONVERT, &output, err);
        if (status == SNUG_OK && request->mesh_axes && output != SNUG_OUTPUT_PLAN &&
            output != SNUG_OUTPUT_PARTITION_SPECS)
            status = refuse(path, "a sharding is written as .json or .py", err);
        if (status == SNUG_OK && request->is_report[i] && output != SNUG_OUTPUT_REPORT &&
            output != SNUG_OUTPUT_PICTURE)
            status = refuse(path, "--report writes .html or .svg; for other files use -o", err);
    }
    if (status == SNUG_OK && request->device_graph)
        status = check_output(request, model, request->device_graph, false, &output, err);
    if (status == SNUG_OK && request->device_plan)
        status = check_output(request, model, request->device_plan, true, &output, err);
    return status == SNUG_OK ? refuse_repeats(request, err) : status;
}

static bool is_stream(const char *path)
{
    struct stat about;
    return path && stat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

static bool may_wait_for_a_reader(const struct request *request)
{
    for (size_t i = 0; i < request->output_count; i++)
        if (is_stream(request->outputs[i]))
            return true;
    return is_stream(request->device_graph) || is_stream(request->device_plan);
}

sigset_t hold_signals(const struct request *request)
{
    sigset_t held, before;
    sigemptyset(&held);
    if (!may_wait_for_a_reader(request)) {
        sigaddset(&held, SIGHUP);
        sigaddset(&held, SIGINT);
        sigaddset(&held, SIGTERM);
    }
    sigprocmask(SIG_BLOCK, &held, &before);
    return before;
}

void release_signals(const sigset_t *before)
{
    sigprocmask(SIG_SETMASK, before, NULL);
}

snug_status save_outputs(const struct request *request, const snug_model *model,
                         const snug_plan *plan, snug_error *err)
{
    sigset_t before = hold_signals(request);
    snug_status status = snug_model_save(model, plan, request->outputs, request->output_count, err);
    release_signals(&before);
    return status;
}

void keep_only_reports(struct request *request)
{
    size_t kept = 0;
    for (size_t i = 0; i < request->output_count; i++)
        if (request->is_report[i])
            request->outputs[kept++] = request->outputs[i];
    request->output_count = kept;
}

void list_outputs(const struct request *request)
{
    for (size_t i = 0; i < request->output_count && wants_text(request); i++)
        print_line(stdout, "Wrote ", request->outputs[i]);
}

bool start_summary(struct request *request, snug_output *output)
{
    *output = request->wants_json ? SNUG_OUTPUT_JSON : SNUG_OUTPUT_SUMMARY;
    request->has_summary = true;
    return request->wants_json || !request->quiet;
}

bool print(void *stream, const void *data, size_t size)
{
    return fwrite(data, 1, size, stream) == size;
}
