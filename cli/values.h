/* Readers of one option's value into one field. Each returns NULL, or what the value should have
 * been. The table of options sees to it that the field has the type named here. */
#ifndef SNUG_CLI_VALUES_H
#define SNUG_CLI_VALUES_H

const char *set_flag(void *flag, const char *text);             /* bool */
const char *keep_text(void *pointer, const char *text);         /* const char * */
const char *read_bytes(void *bytes, const char *text);          /* uint64_t */
const char *read_positive_bytes(void *bytes, const char *text); /* uint64_t */
const char *read_positive_count(void *batch, const char *text); /* uint64_t */
const char *read_effort(void *effort, const char *text);        /* uint32_t */
const char *read_threads(void *threads, const char *text);      /* uint32_t */
const char *read_seconds(void *seconds, const char *text);      /* double */
const char *read_percent(void *percent, const char *text);      /* double */
const char *read_ratio(void *ratio, const char *text);          /* double */
const char *read_share(void *share, const char *text);          /* snug_share */
const char *read_optimizer(void *optimizer, const char *text);  /* snug_optimizer */
const char *read_loss(void *loss, const char *text);            /* snug_loss */
const char *read_rate(void *rate, const char *text);            /* double */
const char *read_picker(void *tiering, const char *text);       /* snug_tiering */

#endif
