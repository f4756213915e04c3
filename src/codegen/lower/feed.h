#ifndef SNUG_CODEGEN_LOWER_FEED_H
#define SNUG_CODEGEN_LOWER_FEED_H

#include "codegen/lowering.h"

lower_fn snug_lower_feed;

#endif
