#include "arguments.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "outputs.h"
#include "terminal.h"

static const char *const COMMAND_NAMES[] = {[PLAN] = "plan",
                                            [CHECK] = "check",
                                            [CONVERT] = "convert",
                                            [SHARD] = "shard",
                                            [COMPILE] = "compile"};

static enum command command_named(const char *name)
{
    for (unsigned command = PLAN; command <= COMPILE; command *= 2)
        if (strcmp(name, COMMAND_NAMES[command]) == 0)
            return (enum command)command;
    return NO_COMMAND;
}

snug_status bad_input(snug_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    return SNUG_BAD_INPUT;
}

__attribute__((format(printf, 2, 3))) static bool refuse(struct request *request,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->refusal.message, sizeof request->refusal.message, format, arguments);
    request->refusal.status = SNUG_BAD_INPUT;
    print_line(stderr, "snugfit: ", request->refusal.message);
    if (request->command)
        fprintf(stderr, "See: snugfit %s --help\n", COMMAND_NAMES[request->command]);
    else
        fputs("See: snugfit --help\n", stderr);
    va_end(arguments);
    return false;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *typed, size_t length, const char *name)
{
    size_t row[32], width = least(strlen(name), 31);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; i < length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            size_t cost = least(diagonal + (typed[i] != name[j]), least(row[j], row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = cost;
        }
    }
    return row[width];
}

static bool refuse_unknown(struct request *request, const char *typed, size_t length)
{
    for (const struct option *option = OPTIONS; option->name; option++)
        if (length > 3 && (edit_distance(typed, length, option->name) <= 2 ||
                           strncmp(typed, option->name, length) == 0))
            return refuse(request, "unknown option %.*s; did you mean %s?", (int)length, typed,
                          option->name);
    return refuse(request, "unknown option %.*s", (int)length, typed);
}

/* Some names have an entry for each command. Prefers the one that this command takes. */
static const struct option *find_option(const char *typed, size_t length, enum command command)
{
    const struct option *found = NULL;
    if (length == strlen("--output") && strncmp(typed, "--output", length) == 0)
        return find_option("-o", 2, command);
    for (const struct option *option = OPTIONS; option->name; option++)
        if (strlen(option->name) == length && strncmp(typed, option->name, length) == 0 &&
            (!found || option->commands & (command | WITH_TILE(command))))
            found = option;
    return found;
}

/* `*next` is the option, and moves on if its value follows. The list ends with NULL. */
static bool take_option(struct request *request, char ***next)
{
    const char *typed = **next;
    size_t length = strcspn(typed, "=");
    const struct option *option = find_option(typed, length, request->command);
    const char *value = typed[length] ? typed + length + 1 : NULL;
    if (!option)
        return refuse_unknown(request, typed, length);
    if (option->commands & WITH_TILE(request->command))
        request->needs_tiles = option->name;
    else if (!(option->commands & request->command))
        return refuse(request, "%s takes no %s", COMMAND_NAMES[request->command], option->name);
    request->has_picker |= option->field == offsetof(struct request, tiering);
    if (value && !option->value)
        return refuse(request, "%s takes no value", option->name);
    if (option->value && !value)
        value = *++*next;
    if (option->value && !value)
        return refuse(request, "%s needs a value: %s %s", option->name, option->name,
                      option->value);
    const char *wanted = option->take ? option->take(request, value)
                                      : option->read((char *)request + option->field, value);
    return !wanted || refuse(request, "%s must be %s, not '%s'", option->name, wanted, value);
}

static bool take_operand(struct request *request, const char *operand)
{
    if (!request->input)
        request->input = operand;
    else if (request->command == CHECK && !request->plan_file)
        request->plan_file = operand;
    else
        return refuse(request, "'%s' is one file too many%s", operand,
                      request->command == CHECK ? "" : "; an output needs -o before it");
    return true;
}

static bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static bool check_combinations(struct request *request)
{
    const snug_train_options *training = &request->training;
    if (!request->input)
        return refuse(request, "%s needs an input file", COMMAND_NAMES[request->command]);
    if ((request->wants_only_peak || request->wants_curve) && request->output_count)
        return refuse(request, "%s gives no offsets, so it takes no -o or --report",
                      request->wants_curve ? "--curve" : "no-fragmentation");
    if ((request->wants_only_peak || request->wants_curve) && request->wants_json)
        return refuse(request, "%s gives no plan, so it takes no --json",
                      request->wants_curve ? "--curve" : "no-fragmentation");
    if (request->wants_curve &&
        (request->wants_only_peak || request->algorithms & ~(1U << SNUG_ALGORITHM_AUTO)))
        return refuse(request, "--curve uses recomputation, which takes no --algorithm");
    if (request->wants_curve && request->target_file)
        return refuse(request, "--curve counts the bytes of one memory, so it takes no --target");
    if (request->command == SHARD && !request->mesh_axes &&
        (request->as_oneflow || request->device_graph || request->device_plan ||
         request->target_file || request->wants_training || request->options.recompute))
        return refuse(request, "--train, --recompute, --target, --oneflow, --device-graph and "
                               "--device-plan go with --devices");
    if (request->shared_count && !request->companion_count)
        return refuse(request, "--shared goes with --with");
    if (request->wants_self_test && !writes_file(request, ".c"))
        return refuse(request, "--self-test goes with -o NAME.c");
    if (request->options.flops_per_byte > 0 && !request->options.recompute && !request->wants_curve)
        return refuse(request, "--flops-per-byte goes with --recompute or --curve");
    if (request->has_picker && !request->target_file)
        return refuse(request, "--picker goes with --target");
    if (request->needs_tiles && !request->wants_tiles)
        return refuse(request, "%s takes no %s without --tile", COMMAND_NAMES[request->command],
                      request->needs_tiles);
    if (request->command == CONVERT && !request->output_count)
        return refuse(request, "convert needs an output: -o graph.json");
    if (!request->wants_training &&
        (training->batch || training->optimizer || training->frozen_count))
        return refuse(request, "--batch, --optimizer and --freeze go with --train");
    if (!request->wants_training &&
        (request->compiling.loss || request->compiling.learning_rate > 0 ||
         request->compiling.parts))
        return refuse(request, "--loss, --learning-rate and --parts go with --train");
    if (request->command == CONVERT && !request->wants_training && !request->wants_tiles &&
        request->options.alignment > 1)
        return refuse(request, "convert takes --align only with --train, which places the weights");
    return true;
}

/* Parsing stops at an error, but a later --json must still apply to the message. */
static bool mentions_json(char **next)
{
    for (; *next && strcmp(*next, "--") != 0; next++)
        if (strcmp(*next, "--json") == 0)
            return true;
    return false;
}

static bool take_arguments(int count, char **arguments, struct request *request)
{
    *request = (struct request){.options = SNUG_OPTIONS_INIT,
                                .load = SNUG_LOAD_OPTIONS_INIT,
                                .tiering = SNUG_TIERING_INIT,
                                .tiling = SNUG_TILING_INIT,
                                .compiling = SNUG_COMPILING_INIT,
                                .training = SNUG_TRAIN_OPTIONS_INIT};
    if (count < 2)
        return refuse(request, "name a command, as in: snugfit plan model.tflite");
    request->wants_version = strcmp(arguments[1], "--version") == 0;
    request->wants_help = is_help(arguments[1]) || strcmp(arguments[1], "help") == 0;
    request->command = command_named(arguments[request->wants_help && count > 2 ? 2 : 1]);
    if (request->wants_version || request->wants_help)
        return true;
    if (!request->command && strpbrk(arguments[1], "./"))
        return refuse(request, "name a command first, as in: snugfit plan %s", arguments[1]);
    if (!request->command)
        return refuse(request,
                      "unknown command '%s'; there are plan, compile, check, convert and shard",
                      arguments[1]);
    bool options_ended = false;
    for (char **next = arguments + 2; *next && !request->wants_help; next++) {
        bool is_option = !options_ended && (*next)[0] == '-' && (*next)[1];
        if (is_option && strcmp(*next, "--") == 0)
            options_ended = true;
        else if (is_option && is_help(*next))
            request->wants_help = true;
        else if (!(is_option ? take_option(request, &next) : take_operand(request, *next)))
            return false;
    }
    return request->wants_help || check_combinations(request);
}

bool parse_arguments(int count, char **arguments, struct request *request)
{
    if (take_arguments(count, arguments, request))
        return true;
    request->wants_json = mentions_json(arguments);
    return false;
}
