// Preloaded into an install and all its children. It numbers each change below $STEPS_TOP, and holds
// the one numbered $STEPS_STOP until the test has done its worst and says whether that call fails.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINE = 512 };

static int raw_open(const char *path, int flags) {
    return syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

static int must_fail(int folder, const char *path) {
    const char *top = getenv("STEPS_TOP"), *log = getenv("STEPS_LOG");
    char line[LINE] = {0}, link[32], start[LINE] = {0}, verdict = 0;
    if (!top) return 0;
    if (folder != AT_FDCWD && path[0] != '/') {
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        if (readlink(link, start, LINE / 2) > 0) strcat(start, "/");
    }
    if (snprintf(line, LINE, "%s%s", start, path) < 0 || strncmp(line, top, strlen(top))) return 0;
    // Any import may write bytecode, and goes on if it cannot.
    if (strstr(line, ".pyc.")) return 0;
    int file = raw_open(log, O_WRONLY | O_APPEND);
    long number = write(file, line, LINE) == LINE ? lseek(file, 0, SEEK_CUR) / LINE : -1;
    close(file);
    if (number != atol(getenv("STEPS_STOP"))) return 0;
    file = raw_open(getenv("STEPS_PIPE"), O_RDONLY);
    while (file < 0 && errno == EINTR) file = raw_open(getenv("STEPS_PIPE"), O_RDONLY);
    while (read(file, &verdict, 1) < 0 && errno == EINTR) {}
    close(file);
    errno = EIO;
    return verdict == 'F';
}

#define STEP(name, parameters, arguments, condition) \
    int name parameters { \
        if (condition) return -1; \
        return ((int (*) parameters) dlsym(RTLD_NEXT, #name)) arguments; \
    }
// Of a rename's two paths, the one outside our own folder says more.
#define EITHER(one, other) must_fail(AT_FDCWD, strstr(other, "/.torchferry/tmp") ? one : other)

STEP(rename, (const char *a, const char *b), (a, b), EITHER(a, b))
STEP(link, (const char *a, const char *b), (a, b), must_fail(AT_FDCWD, b))
STEP(symlink, (const char *a, const char *b), (a, b), must_fail(AT_FDCWD, b))
STEP(mkdir, (const char *a, mode_t mode), (a, mode), must_fail(AT_FDCWD, a))
STEP(rmdir, (const char *a), (a), must_fail(AT_FDCWD, a))
STEP(unlink, (const char *a), (a), must_fail(AT_FDCWD, a))
STEP(unlinkat, (int at, const char *a, int flags), (at, a, flags), must_fail(at, a))
STEP(linkat, (int at, const char *a, int to, const char *b, int flags), (at, a, to, b, flags), must_fail(to, b))

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = va_arg(rest, mode_t);
    va_end(rest);
    if ((flags & O_CREAT) && must_fail(AT_FDCWD, path)) return -1;
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
