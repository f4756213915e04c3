#include <stdio.h>
#include <string.h>

#include "arguments.h"

static const char OVERVIEW[] =
    "Snugfit decides, before a model runs, where each of its tensors lies in memory.\n"
    "\n"
    "  snugfit plan INPUT [options]         plan, check the plan, print a summary\n"
    "  snugfit compile MODEL -o net.c       write C that runs it with no interpreter\n"
    "  snugfit check INPUT [PLAN]           replay a plan, and name its first fault\n"
    "  snugfit convert INPUT -o GRAPH.json  write a model as a graph file\n"
    "  snugfit shard INPUT [options]        choose a sharding that fits in memory\n"
    "\n"
    "INPUT is a .tflite or .onnx model, XLA's HLO text, an NNTrainer .ini, a graph\n"
    "file (.json), a CSV of buffer lifetimes or a trace of allocs and frees. It may\n"
    "be gzipped; - is standard input.\n"
    "\n"
    "Start with:  snugfit plan model.tflite\n"
    "Learn more:  snugfit plan --help\n";

static const char ABOUT_PLAN[] =
    "Usage: snugfit plan INPUT [options]\n"
    "\n"
    "Finds the order, sharing and offsets that give INPUT's tensors the smallest\n"
    "arena, and checks the plan by replaying it. Ctrl-C ends a search early and keeps\n"
    "the best plan so far.\n"
    "\n"
    "  How much memory does it need, and how could it need less?\n"
    "    snugfit plan model.tflite\n"
    "  Does it fit 256 KiB on a Cortex-M4?\n"
    "    snugfit plan model.tflite --cpu cortex-m4 --capacity 256KiB\n"
    "  Make a model that stock TFLite Micro runs with this plan, and a header:\n"
    "    snugfit plan model.tflite --cpu cortex-m4 -o planned.tflite -o arena.h\n"
    "  Save more memory, and see where every tensor lies:\n"
    "    snugfit plan model.tflite --cpu cortex-m4 --share overlap --tile -o a.html\n"
    "  Reorder an ONNX model's nodes, for one batch size:\n"
    "    snugfit plan model.onnx --dim batch=1 -o ordered.onnx\n"
    "  Give offsets to buffers with the columns id,lower,upper,size:\n"
    "    snugfit plan buffers.csv -o offsets.csv\n"
    "\n"
    "Outputs: .tflite (the model with its plan), .onnx or .hlo (with its new order),\n"
    ".json (the plan), .csv (buffers with offsets), .h (sizes and offsets for C),\n"
    ".html (a report to explore in a browser), .svg (a picture).\n";

static const char ABOUT_COMPILE[] =
    "Usage: snugfit compile MODEL -o NAME.c [options]\n"
    "\n"
    "Writes a .tflite, ONNX or NNTrainer model as NAME.c and NAME.h: C99 that runs it\n"
    "in the planned bytes, with no interpreter and no heap. With --train, a run is a\n"
    "step of training. With --target, it has an arena in each memory.\n"
    "--share is overlap unless you say otherwise.\n"
    "\n"
    "    snugfit compile model.tflite --cpu cortex-m4 --capacity 64KiB -o net.c\n";

static const char ABOUT_CHECK[] =
    "Usage: snugfit check INPUT [PLAN] [options]\n"
    "\n"
    "Replays a plan in a simulated memory. If a tensor would be corrupted, it names\n"
    "the step, the tensor and the bytes. The plan may come from any planner.\n"
    "\n"
    "    snugfit check graph.json plan.json\n"
    "    snugfit check planned.tflite            the offline plan in the model\n"
    "    snugfit check m.hlo assignment.txt      XLA's dump of its own buffers\n"
    "    snugfit check offsets.csv               offsets in the column \"offset\"\n"
    "    snugfit check buffers.csv offsets.csv\n"
    "    snugfit check instance.json answer.json a sharding, with its cost and peak\n";

static const char ABOUT_CONVERT[] =
    "Usage: snugfit convert INPUT -o GRAPH.json [options]\n"
    "\n"
    "Writes a model's tensors and operators, without weights, as a graph file that\n"
    "you can read, edit and plan.\n";

static const char ABOUT_SHARD[] =
    "Usage: snugfit shard INPUT [options]\n"
    "\n"
    "Chooses a sharding strategy for each operator, at the least cost within a limit\n"
    "on memory. INPUT is a model, whose times are simulated, or an IOPDDL instance.\n"
    "--time includes reading it. For an instance, Ctrl-C ends the search early and\n"
    "keeps the best answer so far.\n"
    "\n"
    "  Split a model over 2x4 devices of 1 GiB each, and check one device's plan:\n"
    "    snugfit shard model.onnx --devices 2x4 --capacity 1GiB -o sharding.json \\\n"
    "        --device-graph device.json --device-plan plan.json\n"
    "    snugfit check device.json plan.json --capacity 1GiB\n"
    "  Write JAX's PartitionSpecs for a module's arguments and results:\n"
    "    snugfit shard step.hlo --devices 2x2x2 --capacity 1GiB -o specs.py\n"
    "  Split a training step, and recompute where that helps it to fit:\n"
    "    snugfit shard model.onnx --train --devices 8 --capacity 1GiB --recompute\n"
    "  Solve an instance in the IOPDDL contest's format, which may be gzipped:\n"
    "    snugfit shard instance.json --time 60 -o answer.json\n"
    "  What would it cost with less memory?\n"
    "    snugfit shard instance.json --capacity 12GiB\n";

static const char EXITS[] =
    "\nExit status: 0 done; 1 it does not fit, or a fault was found; 2 bad input.\n";

static void print_option(const struct option *option)
{
    enum {
        INDENT = 22
    };
    int used = printf("  %s %s", option->name, option->value ? option->value : "");
    if (used >= INDENT) {
        putchar('\n');
        used = 0;
    }
    for (const char *line = option->help; *line; used = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", INDENT - used, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void print_help(enum command command)
{
    fputs(command == PLAN      ? ABOUT_PLAN
          : command == COMPILE ? ABOUT_COMPILE
          : command == CHECK   ? ABOUT_CHECK
          : command == CONVERT ? ABOUT_CONVERT
          : command == SHARD   ? ABOUT_SHARD
                               : OVERVIEW,
          stdout);
    const char *topic = NULL; /* Printed before its first option, so that none is empty. */
    for (const struct option *option = OPTIONS; option->name; option++) {
        if (!*option->name) {
            topic = option->help;
            continue;
        }
        if (!(option->commands & (command | WITH_TILE(command & PLAN))))
            continue;
        if (topic)
            printf("\n%s:\n", topic);
        topic = NULL;
        print_option(option);
    }
    fputs(EXITS, stdout);
}
