/* Preloaded into a job, this fails its Nth change to the file system as a full disk would.
 * FAIL_AT is N. When it strikes, it says so on stderr. Child processes are left alone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long remaining;

__attribute__((constructor)) static void start(void) {
    remaining = atol(getenv("FAIL_AT"));
    unsetenv("LD_PRELOAD");
}

static int strikes(void) {
    if (__atomic_sub_fetch(&remaining, 1, __ATOMIC_SEQ_CST) != 0) return 0;
    syscall(SYS_write, 2, "STRUCK\n", 7);
    errno = ENOSPC;
    return 1;
}

static int is_file(int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

ssize_t write(int descriptor, const void *data, size_t size) {
    return is_file(descriptor) && strikes() ? -1 : REAL(write)(descriptor, data, size);
}

int fsync(int descriptor) { return strikes() ? -1 : REAL(fsync)(descriptor); }

int mkdir(const char *path, mode_t mode) { return strikes() ? -1 : REAL(mkdir)(path, mode); }

int rename(const char *from, const char *to) { return strikes() ? -1 : REAL(rename)(from, to); }
