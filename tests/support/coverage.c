/* Forked runners end by _exit(), which would drop their coverage counts. */
#include <sys/syscall.h>
#include <unistd.h>

void dump_counts(void) __asm__("__gcov_dump");
void counting_exit(int status) __asm__("__wrap__exit");

void counting_exit(int status)
{
    dump_counts();
    syscall(SYS_exit_group, status);
}
