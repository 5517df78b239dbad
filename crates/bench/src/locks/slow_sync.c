// Preloaded into a server, this makes each of its syncs last DELAY_NS longer.

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int file) {
    int result = syscall(call, file), error = errno;
    struct timespec left = {0, DELAY_NS};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {}
    errno = error;
    return result;
}

int fsync(int file) { return slowly(SYS_fsync, file); }
int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
