/* jansson, with this program's memory and errors. Hold values in `json_auto_t *`. */
#ifndef BUNDLE_BASE_JSON_H
#define BUNDLE_BASE_JSON_H

#include <jansson.h>

#include "base/text.h"

/* `what` names the source in errors. NULL on failure. */
json_t *json_parse(const char *bytes, size_t size, const char *what, struct error *err);
json_t *json_read(const char *path, size_t limit, struct error *err);

/* A kept copy; NULL unless that member is a string. */
const char *json_text_at(const json_t *object, const char *key);

text_list json_to_texts(const json_t *array); /* its strings */
json_t *json_from_texts(const text_list *texts);

/* Indented, in insertion order, ending with a newline. */
char *json_to_text(const json_t *value);

#endif
