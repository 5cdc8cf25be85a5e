/* The builder notes its calls as steps, and a dispatch writes them out in the JSON form. Payloads
 * stay text all the way, because json-c would change some numbers. */
#include "client/batch.h"
#include "client/call.h"
#include "client/options.h"
#include "db/json_check.h"
#include "job/sized.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum step_kind { JOB, BEGIN_CHAIN, BEGIN_BATCH, END };

struct step {
    struct step *next;
    enum step_kind kind;
    char *type;   /* of a job */
    char *fields; /* an object with all but the payload and the links */
    char payload[];
};

struct pgjobq_chain {
    pgjobq checker; /* a handle with no connection, which keeps the first error */
    struct step *first, **last;
    size_t links;
    size_t depth; /* chains and batches that have begun and not ended, this one included */
};

static bool is_sound(const pgjobq_chain *chain)
{
    return chain && !*chain->checker.error.text;
}

static void name_the_link(struct error *error, size_t number)
{
    if (number > 0)
        pjq_fail(error, PGJOBQ_REFUSED, "link %zu of the chain: %s", number, error->text);
}

/* These two pass on NULL, which is what a lack of memory leaves. */
static json_object *with(json_object *fields, const char *key, json_object *value)
{
    if (fields && value && json_object_object_add(fields, key, value) == 0)
        return fields;
    json_object_put(value);
    json_object_put(fields);
    return NULL;
}

static json_object *with_name(json_object *fields, const char *key, const char *name)
{
    return name ? with(fields, key, json_object_new_string(name)) : fields;
}

/* Puts `fields`. */
static void add_step(pgjobq_chain *chain, enum step_kind kind, const char *type,
                     const char *payload, json_object *fields)
{
    const char *text = fields ? json_object_to_json_string_ext(fields, COMPACT_JSON) : NULL;
    struct step *step = text ? malloc(sizeof *step + strlen(payload) + 1) : NULL;
    if (step) {
        *step = (struct step){.kind = kind, .type = strdup(type), .fields = strdup(text)};
        strcpy(step->payload, payload);
        *chain->last = step;
        chain->last = &step->next;
    }
    if (!step || !step->type || !step->fields)
        pjq_out_of_memory(&chain->checker);
    json_object_put(fields);
    chain->links += kind != END;
}

pgjobq_chain *pgjobq_chain_new(const pgjobq_chain_options *options)
{
    pgjobq_chain *chain = calloc(1, sizeof *chain);
    if (chain)
        chain->last = &chain->first;
    pgjobq_chain_begin_chain(chain, options);
    return chain;
}

void pgjobq_chain_free(pgjobq_chain *chain)
{
    for (struct step *step = chain ? chain->first : NULL, *next; step; step = next) {
        next = step->next;
        free(step->type);
        free(step->fields);
        free(step);
    }
    free(chain);
}

void pgjobq_chain_add(pgjobq_chain *chain, const char *type, const char *payload,
                      const pgjobq_job_options *options)
{
    json_object *fields;
    if (!is_sound(chain))
        return;
    if (pjq_check_local_job(&chain->checker, type, payload, options, &fields) < 0)
        name_the_link(&chain->checker.error, chain->links);
    else
        add_step(chain, JOB, type, payload ? payload : "{}", with_name(fields, "type", type));
}

void pgjobq_chain_begin_batch(pgjobq_chain *chain, const char *name,
                              const pgjobq_batch_options *given)
{
    pgjobq_batch_options options;
    if (!is_sound(chain))
        return;
    if (pjq_read_batch_options(&chain->checker, name, given, &options) < 0) {
        name_the_link(&chain->checker.error, chain->links);
        return;
    }

    json_object *fields = with_name(json_object_new_object(), "name", name);
    fields = with(fields, "allow_failures", json_object_new_boolean(options.allow_failures));
    fields = with_name(fields, "on_success", options.on_success);
    fields = with_name(fields, "on_failure", options.on_failure);
    fields = with_name(fields, "on_finish", options.on_finish);
    fields = with_name(fields, "on_progress", options.on_progress);
    fields = with_name(fields, "queue", options.queue);
    add_step(chain, BEGIN_BATCH, "", options.payload ? options.payload : "null", fields);
    chain->depth++;
}

void pgjobq_chain_begin_chain(pgjobq_chain *chain, const pgjobq_chain_options *given)
{
    pgjobq_chain_options options;
    if (!is_sound(chain))
        return;
    pgjobq *checker = &chain->checker;
    if (pjq_read_sized(&options, sizeof options, given, &checker->error) < 0 ||
        pjq_check_optional_name(checker, "on_failure", options.on_failure) < 0 ||
        pjq_check_payload(checker, options.payload) < 0) {
        name_the_link(&checker->error, chain->links);
        return;
    }

    json_object *fields = with_name(json_object_new_object(), "on_failure", options.on_failure);
    if (options.batch_id)
        fields = with(fields, "batch_id", json_object_new_int64(options.batch_id));
    add_step(chain, BEGIN_CHAIN, "", options.payload ? options.payload : "null", fields);
    chain->depth++;
}

void pgjobq_chain_end(pgjobq_chain *chain)
{
    if (!is_sound(chain))
        return;
    if (--chain->depth == 0)
        pjq_fail(&chain->checker.error, PGJOBQ_REFUSED,
                 "pgjobq_chain_end() was called with no nested batch or chain to end");
    else
        add_step(chain, END, "", "", json_object_new_object());
}

/* The type's own queue goes under "options", where the link's own queue overrides it. */
static int write_route(pgjobq *q, const char *type, FILE *out)
{
    json_object *route;
    if (pjq_check_local_job(q, type, NULL, NULL, &route) < 0)
        return PGJOBQ_REFUSED;
    const char *text = json_object_to_json_string_ext(route, COMPACT_JSON);
    if (text)
        fprintf(out, "\"options\":%s}", text);
    json_object_put(route);
    return text ? PGJOBQ_OK : pjq_out_of_memory(q);
}

static int write_steps(pgjobq *q, const struct step *step, FILE *out)
{
    for (; step; step = step->next) {
        if (step->kind == END) {
            fputs("]}", out);
        } else {
            int inside = (int)strlen(step->fields) - 2; /* the braces */
            fprintf(out, "{\"payload\":%s,%.*s%s", step->payload, inside, step->fields + 1,
                    inside ? "," : "");
            if (step->kind != JOB) {
                fputs(step->kind == BEGIN_BATCH ? "\"batch\":[" : "\"chain\":[", out);
                continue;
            }
            if (write_route(q, step->type, out) < 0)
                return PGJOBQ_REFUSED;
        }
        if (step->next && step->next->kind != END)
            fputc(',', out);
    }
    fputs("]}", out);
    return PGJOBQ_OK;
}

static int send_chain(pgjobq *q, const char *json, int64_t *id)
{
    if (q->destination == TO_NULL)
        return pjq_discard_group(q, id);
    return pjq_call_long(q, "select pgjobq.chain($1)", PARAMS(json), id);
}

int pgjobq_dispatch_chain(pgjobq *q, const pgjobq_chain *chain, int64_t *id)
{
    if (id)
        *id = 0;
    if (pjq_enter(q) < 0)
        return PGJOBQ_REFUSED;
    if (!chain)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "the chain is NULL");
    if (!is_sound(chain))
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "%s", chain->checker.error.text);
    if (chain->depth > 1)
        return pjq_fail(&q->error, PGJOBQ_REFUSED,
                        "a nested batch or chain is still open; call pgjobq_chain_end()");

    char *json = NULL;
    size_t size;
    FILE *out = open_memstream(&json, &size);
    if (!out)
        return pjq_out_of_memory(q);
    int status = write_steps(q, chain->first, out);
    bool incomplete = ferror(out);
    if (fclose(out) != 0 || incomplete)
        status = pjq_out_of_memory(q);
    if (status == PGJOBQ_OK)
        status = send_chain(q, json, id);
    free(json);
    return status;
}

int pgjobq_dispatch_chain_json(pgjobq *q, const char *json, int64_t *id)
{
    if (id)
        *id = 0;
    if (pjq_enter(q) < 0)
        return PGJOBQ_REFUSED;
    if (!json)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "the chain is NULL");
    if (pjq_json_check(json, strnlen(json, PGJOBQ_MAX_PAYLOAD + 1), &q->error) < 0)
        return pjq_fail(&q->error, PGJOBQ_REFUSED, "chain: %s", q->error.text);
    return send_chain(q, json, id);
}
