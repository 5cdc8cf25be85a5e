#include "support/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct child {
    struct program program;
    const char *command;
    int out_fd, err_fd;
    struct child *next;
};

static struct child *children;

/* Output goes to files in memory, which never fill up and so never hold a program back. */
static int open_capture(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) < 0)
        fail_test("cannot capture output: %m");
    return fd;
}

static const char *read_capture(int fd, const char *earlier)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    if (size == strlen(earlier))
        return earlier;
    char *text = kept(calloc(size + 1, 1));
    if (pread(fd, text, size, 0) < 0)
        fail_test("cannot read captured output: %m");
    return text;
}

static struct program *spawn(const char *prefix, const char *command)
{
    struct child *child = kept(malloc(sizeof *child));
    *child = (struct child){{0, -1, "", ""}, command, open_capture(), open_capture(), children};
    const char *script = formatted("export TEST_PROGRAM_PID=$$; %s%s", prefix, command);

    pid_t pid = fork();
    if (pid < 0)
        fail_test("cannot fork: %m");
    setpgid(pid, pid); /* on both sides, since either may go first */
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL); /* a shell ignores these two for its background jobs */
        signal(SIGQUIT, SIG_DFL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(child->out_fd, STDOUT_FILENO);
        dup2(child->err_fd, STDERR_FILENO);
        execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(127);
    }
    child->program.pid = pid;
    children = child;
    return &child->program;
}

static bool has_ended(struct program *program)
{
    int status;
    if (program->status < 0 && waitpid(program->pid, &status, WNOHANG) > 0)
        program->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return program->status >= 0;
}

bool is_running(struct program *program)
{
    struct child *child = (struct child *)program;
    bool ended = has_ended(program);
    if (child->out_fd < 0)
        return false;
    program->out = read_capture(child->out_fd, program->out);
    program->err = read_capture(child->err_fd, program->err);
    if (ended) {
        close(child->out_fd);
        close(child->err_fd);
        child->out_fd = child->err_fd = -1;
    }
    if (strstr(program->err, "Sanitizer: ") || strstr(program->err, ": runtime error: ")) {
        fputs(program->err, stderr);
        fail_test("a sanitizer reported on %.1000s", child->command);
    }
    return !ended;
}

static _Noreturn void fail_program(struct program *program, const char *what)
{
    is_running(program);
    fail_test("%.500s\n%s\nstderr: %.1500s\nstdout: %s", ((struct child *)program)->command, what,
              program->err, program->out);
}

int finish(struct program *program)
{
    for (double began = seconds_now(); !has_ended(program);) {
        if (!keep_waiting(began))
            fail_program(program, "did not end");
    }
    is_running(program);
    return program->status;
}

void await_output(struct program *program, const char *part)
{
    for (double began = seconds_now();;) {
        bool running = is_running(program);
        if (strstr(program->out, part) || strstr(program->err, part))
            return;
        if (!running || !keep_waiting(began))
            fail_program(program, formatted("did not write \"%s\"", part));
    }
}

static const char *output_of_success(struct program *program)
{
    if (finish(program) != 0)
        fail_program(program, formatted("ended with status %d", program->status));
    return program->out;
}

struct program *run(const char *format, ...)
{
    struct program *program = spawn("", FORMATTED(format));
    finish(program);
    return program;
}

const char *run_ok(const char *format, ...)
{
    return output_of_success(spawn("", FORMATTED(format)));
}

struct program *start(const char *format, ...)
{
    return spawn("exec ", FORMATTED(format));
}

struct program *start_worker(const char *format, ...)
{
    return start("pgjobq-work --load=\"$TEST_MODULE\" %s", FORMATTED(format));
}

const char *work(const char *format, ...)
{
    return output_of_success(start_worker("--stop-when-empty %s", FORMATTED(format)));
}

bool process_exists(pid_t pid)
{
    char state = 'Z';
    FILE *stat = fopen(formatted("/proc/%d/stat", pid), "re");
    if (!stat)
        return false;
    bool alive = fscanf(stat, "%*d (%*[^)]) %c", &state) == 1 && state != 'Z';
    fclose(stat);
    return alive;
}

void kill_programs(void)
{
    for (; children; children = children->next) {
        if (is_running(&children->program)) {
            kill(-children->program.pid, SIGKILL);
            finish(&children->program);
        }
    }
}
