#include "base/json.h"

#include "base/files.h"

json_t *json_parse(const char *bytes, size_t size, const char *what, struct error *err)
{
    json_error_t problem;
    json_t *value = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        fail(err, "%s:%d: not valid JSON: %s", what, problem.line, problem.text);
    return value;
}

json_t *json_read(const char *path, size_t limit, struct error *err)
{
    size_t size = 0;
    const char *bytes = file_read(path, limit, &size, err);
    return bytes ? json_parse(bytes, size, path, err) : NULL;
}

const char *json_text_at(const json_t *object, const char *key)
{
    return text_copy(json_string_value(json_object_get(object, key)));
}

text_list json_to_texts(const json_t *array)
{
    text_list texts = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            list_push(&texts, text_copy(text));
    }
    return texts;
}

json_t *json_from_texts(const text_list *texts)
{
    json_t *array = json_array();
    list_each (text, texts)
        json_array_append_new(array, json_string(*text));
    return array;
}

char *json_to_text(const json_t *value)
{
    scoped(buffer_drop) char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    return text_format("%s\n", text ? text : "null");
}
