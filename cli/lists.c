#include "lists.h"

#include <stdlib.h>
#include <string.h>

const char *take_output(struct request *request, const char *value)
{
    if (request->output_count == MAX_OUTPUTS)
        return "given at most 64 times";
    request->outputs[request->output_count++] = value;
    return NULL;
}

const char *take_report(struct request *request, const char *value)
{
    const char *wanted = take_output(request, value);
    if (!wanted)
        request->is_report[request->output_count - 1] = true;
    return wanted;
}

static const char *append(const char *list[MAX_PATTERNS], size_t *count, const char *value)
{
    if (*count == MAX_PATTERNS)
        return "given at most 256 times";
    list[(*count)++] = value;
    return NULL;
}

const char *take_freeze(struct request *request, const char *value)
{
    return append(request->frozen, &request->training.frozen_count, value);
}

const char *take_companion(struct request *request, const char *value)
{
    return append(request->companions, &request->companion_count, value);
}

const char *take_shared(struct request *request, const char *value)
{
    return append(request->shared, &request->shared_count, value);
}

static bool add_algorithm(struct request *request, const char *name, size_t length)
{
    const char *known;
    for (snug_algorithm algorithm = 0; (known = snug_algorithm_name(algorithm)); algorithm++) {
        if (strlen(known) == length && strncmp(name, known, length) == 0) {
            request->algorithms |= 1U << algorithm;
            return true;
        }
    }
    return false;
}

const char *take_algorithm(struct request *request, const char *value)
{
    request->algorithms = 0;
    request->wants_only_peak = strcmp(value, "no-fragmentation") == 0;
    for (; !request->wants_only_peak; value += strcspn(value, ",") + 1) {
        if (!add_algorithm(request, value, strcspn(value, ",")))
            return "auto, no-reuse, spatial, temporal, tflm, lazy-best-fit, size-runs, xla or "
                   "xla-size; several of these with commas between; or no-fragmentation";
        if (!strchr(value, ','))
            break;
    }
    return NULL;
}

const char *take_devices(struct request *request, const char *value)
{
    static const char WANTED[] =
        "a number of devices, such as 8, or a mesh of up to three axes, such as 2x4";
    for (request->mesh_axes = 0; request->mesh_axes < 3 && strspn(value, "123456789");) {
        char *end;
        unsigned long long size = strtoull(value, &end, 10);
        request->mesh_sizes[request->mesh_axes++] = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
        if (*end != 'x')
            return *end ? WANTED : NULL;
        value = end + 1;
    }
    return WANTED;
}

/* Splits NAME=VALUE at the last '=', copies the name and returns the value. NULL on failure. */
static const char *split(struct request *request, const char *text, const char **name)
{
    const char *sign = strrchr(text, '=');
    size_t length = sign ? (size_t)(sign - text) : 0;
    if (!length || length >= sizeof request->names - request->names_used)
        return NULL;
    *name = memcpy(request->names + request->names_used, text, length);
    request->names_used += length + 1;
    return sign + 1;
}

/* Returns where the number ends; NULL if there is none. */
static const char *read_extent(const char *text, int64_t *extent)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;
    if (!digits || digits > 12)
        return NULL;
    *extent = strtoll(text, NULL, 10);
    return text + digits;
}

const char *take_dimension(struct request *request, const char *value)
{
    if (request->load.dimension_count == MAX_PATTERNS)
        return "given at most 256 times";
    snug_dimension *dimension = &request->dimensions[request->load.dimension_count++];
    const char *end = read_extent(split(request, value, &dimension->name), &dimension->value);
    request->load.dimensions = request->dimensions;
    return end && !*end ? NULL : "a name and a whole number, such as batch=1";
}

const char *take_shape(struct request *request, const char *value)
{
    if (request->load.shape_count == MAX_PATTERNS)
        return "given at most 256 times";
    int64_t *dims = request->extents[request->load.shape_count];
    snug_shape *shape = &request->shapes[request->load.shape_count++];
    const char *at = split(request, value, &shape->tensor);
    shape->dims = dims;
    request->load.shapes = request->shapes;
    while (at && *at && shape->rank < MAX_EXTENTS && (!shape->rank || strchr("xX,", *at))) {
        at = read_extent(at + (shape->rank > 0), &dims[shape->rank]);
        shape->rank++;
    }
    return at && !*at ? NULL : "a tensor and up to 16 dimensions, such as image=1x3x224x224";
}
