/* Loaded into the program under test, to kill it or fail it at an exact step on the disk.
 * KILL_AT=N kills it before its Nth step: a rename, or a flush. FAIL_FLUSH=N fails its Nth flush.
 * FAIL_DETACH=N kills it when it detaches its Nth thread. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

static int is_due(const char *variable, atomic_int *count) {
    const char *wanted = getenv(variable);
    return wanted && atomic_fetch_add(count, 1) + 1 == atoi(wanted);
}

static void step(void) {
    static atomic_int steps;
    if (is_due("KILL_AT", &steps)) {
        raise(SIGKILL);
    }
}

int rename(const char *from, const char *to) {
    int (*real)(const char *, const char *) = dlsym(RTLD_NEXT, "rename");
    step();
    return real(from, to);
}

static int flush(const char *name, int descriptor) {
    static atomic_int flushes;
    int (*real)(int) = dlsym(RTLD_NEXT, name);
    step();
    if (is_due("FAIL_FLUSH", &flushes)) {
        errno = EIO;
        return -1;
    }
    return real(descriptor);
}

int fdatasync(int descriptor) { return flush("fdatasync", descriptor); }
int fsync(int descriptor) { return flush("fsync", descriptor); }

int pthread_detach(pthread_t thread) {
    static atomic_int detaches;
    int (*real)(pthread_t) = dlsym(RTLD_NEXT, "pthread_detach");
    if (is_due("FAIL_DETACH", &detaches)) {
        raise(SIGKILL);
    }
    return real(thread);
}
