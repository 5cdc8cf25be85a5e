#include "files.h"

#include <assert.h>
#include <string.h>

const struct file *find_file(const char *name)
{
    for (const struct file *file = files; file->name; file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}

const char *file_text(const char *name)
{
    const struct file *file = find_file(name);

    assert(file);
    return file->text;
}
