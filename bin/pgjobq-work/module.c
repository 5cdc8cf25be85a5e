#include "module.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_PATH_SIZE = PATH_MAX + 16 };

static char cause[PATH_MAX + 1024];

static const char *copy_file(int from, int to)
{
    struct stat status;
    ssize_t count;

    if (fstat(from, &status) < 0 || !S_ISREG(status.st_mode))
        return "it is not a regular file";
    while ((count = sendfile(to, from, NULL, INT_MAX)) > 0)
        continue;
    return count < 0 ? strerror(errno) : NULL;
}

/* dlopen() dies of SIGBUS on a file that is cut short. Linkers put the section headers last. */
static const char *check_whole(int fd)
{
    ElfW(Ehdr) header;

    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return "it is not a shared object; build it with cc -shared -fPIC";
    uint64_t end = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
    return end > (uint64_t)lseek(fd, 0, SEEK_END) ? "the file is incomplete" : NULL;
}

const char *module_copy(struct module *module, const char *path)
{
    char name[64]; /* shows in /proc/PID/maps */

    snprintf(name, sizeof name, "%s", basename(path));
    *module = (struct module){.path = path, .copy = memfd_create(name, MFD_CLOEXEC)};
    int file = module->copy < 0 ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return strerror(errno);
    const char *problem = copy_file(file, module->copy);
    close(file);
    return problem ? problem : check_whole(module->copy);
}

/* With a process id in place of "self", so that a debugger finds the file too. */
static void *open_copy(const struct module *module, int flags)
{
    char folder[PATH_MAX], path[COPY_PATH_SIZE];

    snprintf(path, sizeof path, "%s/%d",
             realpath("/proc/self/fd", folder) ? folder : "/proc/self/fd", module->copy);
    return dlopen(path, RTLD_NOW | flags);
}

/* For when the copy will not open. The original either says why under its own name, or brings in
 * the libraries that only it can find through $ORIGIN. */
static const char *open_with_original(struct module *module)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s%s", strchr(module->path, '/') ? "" : "./", module->path);
    void *original = dlopen(path, RTLD_NOW);
    if (original)
        module->library = open_copy(module, 0);
    if (!module->library)
        snprintf(cause, sizeof cause, "%s", dlerror());
    if (original)
        dlclose(original);
    return module->library ? NULL : cause;
}

const char *module_load(struct module *module, pgjobq_registry *registry)
{
    module->library = open_copy(module, 0);
    if (!module->library && open_with_original(module))
        return cause;

    int (*init)(pgjobq_registry *) = dlsym(module->library, "pgjobq_module_init");
    if (!init)
        return "it does not define pgjobq_module_init";
    int status = init(registry);
    fflush(NULL); /* or every runner would repeat what it printed */
    if (status == PGJOBQ_OK)
        return NULL;

    const char *error = pgjobq_registry_error(registry);
    snprintf(cause, sizeof cause, "pgjobq_module_init returned %d%s%s", status, *error ? ": " : "",
             error);
    return cause;
}

void module_close(struct module *module)
{
    if (module->library)
        dlclose(module->library);
    /* Some libraries never unload. Their descriptors stay, or a new copy would get an old name. */
    if (module->copy >= 0 && !open_copy(module, RTLD_NOLOAD))
        close(module->copy);
}
