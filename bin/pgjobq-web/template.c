#include "template.h"

#include "files.h"
#include "format.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

struct scope {
    json_object *value;
    const struct scope *outer;
};

struct tag {
    char kind; /* its first character, or 0 for a value */
    char key[40];
    char format[16];
    const char *start, *after;
};

static bool next_tag(const char *text, struct tag *tag)
{
    const char *start = strstr(text, "{{");

    if (!start)
        return false;
    *tag = (struct tag){.start = start};
    text = start + 2;
    if (strchr("#?^/>*", *text))
        tag->kind = *text++;
    sscanf(text, "%39[^|}]|%15[^}]", tag->key, tag->format);
    tag->after = text + strcspn(text, "}") + 2;
    return true;
}

static bool opens_section(const struct tag *tag)
{
    return tag->kind == '#' || tag->kind == '?' || tag->kind == '^';
}

static const char *after_section(const struct tag *opening)
{
    struct tag tag = *opening;

    for (int depth = 1; depth > 0 && next_tag(tag.after, &tag);)
        depth += opens_section(&tag) - (tag.kind == '/');
    assert(strcmp(tag.key, opening->key) == 0);
    return tag.after;
}

static json_object *look_up(const struct scope *scope, const char *key)
{
    json_object *value = NULL;

    if (strcmp(key, ".") == 0)
        return scope->value;
    while (scope && !json_object_object_get_ex(scope->value, key, &value))
        scope = scope->outer;
    return value;
}

static bool is_true(json_object *value)
{
    if (json_object_is_type(value, json_type_array))
        return json_object_array_length(value) > 0;
    return json_object_is_type(value, json_type_object) || json_object_get_boolean(value);
}

static void fill(FILE *out, const char *text, const struct scope *scope);

static void fill_section(FILE *out, const struct tag *tag, const struct scope *scope)
{
    json_object *value = look_up(scope, tag->key);

    if (is_true(value) == (tag->kind == '^'))
        return;
    if (tag->kind != '#')
        fill(out, tag->after, scope);
    else if (!json_object_is_type(value, json_type_array))
        fill(out, tag->after, &(struct scope){value, scope});
    else
        for (size_t i = 0; i < json_object_array_length(value); i++)
            fill(out, tag->after, &(struct scope){json_object_array_get_idx(value, i), scope});
}

/* Goes to the end of `text`, or of the section that it starts in. */
static void fill(FILE *out, const char *text, const struct scope *scope)
{
    struct tag tag;

    for (; next_tag(text, &tag); text = opens_section(&tag) ? after_section(&tag) : tag.after) {
        fwrite(text, 1, (size_t)(tag.start - text), out);
        if (tag.kind == '/')
            return;
        if (opens_section(&tag))
            fill_section(out, &tag, scope);
        else if (tag.kind == '>')
            fill(out, file_text(tag.key), scope);
        else if (tag.kind == '*')
            fill(out, file_text(json_object_get_string(look_up(scope, tag.key))), scope);
        else
            print_value(out, look_up(scope, tag.key), tag.format);
    }
    fputs(text, out);
}

void fill_template(FILE *out, const char *name, json_object *data)
{
    fill(out, file_text(name), &(struct scope){data, NULL});
}
