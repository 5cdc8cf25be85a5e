/* Whatever passes the check must also parse for a handler, and pass again as json-c prints it. */
#include "db/json_check.h"
#include "db/json_parse.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    if (pjq_json_check((const char *)data, size, &error) < 0) {
        assert(strstr(error.text, "at byte"));
        return 0;
    }

    char *text = strndup((const char *)data, size);
    json_object *value;
    assert(strlen(text) == size);
    assert(pjq_json_parse(NULL, text, &value, &error) == PGJOBQ_OK);
    const char *printed = json_object_to_json_string(value);
    assert(pjq_json_check(printed, strlen(printed), &error) == PGJOBQ_OK);
    json_object_put(value);
    free(text);
    return 0;
}
