/* This avoids stdio streams, which would call malloc. */
#include "core/processors.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A container's cgroup file repeats a long path for each of a dozen controllers. */
enum { PATH_BYTES = 1024, MEMBERSHIP_BYTES = 8192, QUOTA_BYTES = 64 };

/* Reads the file whose path is these three parts. One that cannot be read comes back empty. */
static char *read_text(const char *root, const char *folder, const char *name, char *text,
                       size_t room) {
    char path[PATH_BYTES];
    const bool fits = snprintf(path, sizeof path, "%s%s/%s", root, folder, name) < PATH_BYTES;
    const int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = 0;
    if (file >= 0) {
        length = read(file, text, room - 1);
        (void)close(file);
    }
    text[max_i64(length, 0)] = '\0';
    return text;
}

/* The tightest quota from a group up to the root of its hierarchy. This overwrites `group`. */
static int64_t group_limit(const char *mounts, bool is_v1, char *group) {
    char root[PATH_BYTES];
    (void)snprintf(root, sizeof root, "%s%s", mounts, is_v1 ? "/cpu" : "");
    int64_t limit = TSF_MAX_THREADS;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char text[QUOTA_BYTES];
        char *rest =
            read_text(root, group, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", text, QUOTA_BYTES);
        const int64_t quota = strtoll(text, &rest, 10);
        if (is_v1 && quota > 0)
            rest = read_text(root, group, "cpu.cfs_period_us", text, QUOTA_BYTES);
        const int64_t period = strtoll(rest, NULL, 10);
        if (quota > 0 && period > 0)
            limit = min_i64(limit, divide_up(quota, period));
    }
    return limit;
}

static bool lists_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

int64_t tsf_cgroup_threads(const char *process, const char *mounts) {
    char membership[MEMBERSHIP_BYTES];
    char *lines = read_text(process, "", "cgroup", membership, sizeof membership);
    int64_t limit = TSF_MAX_THREADS;
    /* A line is "number:controllers:group", with no controllers in version 2. */
    for (char *line; (line = strsep(&lines, "\n"));) {
        (void)strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        const bool is_v1 = line && *controllers;
        if (line && (!is_v1 || lists_cpu(controllers)))
            limit = min_i64(limit, group_limit(mounts, is_v1, line));
    }
    return limit;
}

typedef struct OpenMp {
    int (*place_count)(void);
    int (*place_size)(int place);
    void (*place_processors)(int place, int *processors);
} OpenMp;

static bool find_openmp(OpenMp *openmp) {
    /* A failed dlsym calls malloc, so search only if the environment asks for thread binding. */
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY"))
        return false;
    void *const found[] = {dlsym(RTLD_DEFAULT, "omp_get_num_places"),
                           dlsym(RTLD_DEFAULT, "omp_get_place_num_procs"),
                           dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids")};
    memcpy(openmp, (const void *)found, sizeof *openmp);
    return found[0] && found[1] && found[2];
}

bool tsf_openmp_processors(cpu_set_t *processors) {
    OpenMp openmp;
    CPU_ZERO(processors);
    for (int place = find_openmp(&openmp) ? openmp.place_count() : 0; place-- > 0;) {
        int members[CPU_SETSIZE];
        const int size = openmp.place_size(place);
        if (size > CPU_SETSIZE)
            return false;
        openmp.place_processors(place, members);
        for (int i = 0; i < size; i++)
            CPU_SET((size_t)members[i], processors);
    }
    return CPU_COUNT(processors) > 0;
}

static int64_t threads_set_by(const char *variable) {
    const char *setting = getenv(variable);
    return setting ? clamp_i64(strtoll(setting, NULL, 10), 0, TSF_MAX_THREADS) : 0;
}

int tsf_default_threads(void) {
    const int64_t wanted = threads_set_by("TENSIFT_NUM_THREADS");
    if (wanted > 0)
        return (int)wanted;

    cpu_set_t allowed;
    const int64_t processors =
        tsf_openmp_processors(&allowed) || sched_getaffinity(0, sizeof allowed, &allowed) == 0
            ? CPU_COUNT(&allowed)
            : sysconf(_SC_NPROCESSORS_ONLN);
    const int64_t quota = tsf_cgroup_threads("/proc/self", "/sys/fs/cgroup");
    const int64_t share = threads_set_by("OMP_NUM_THREADS");
    return (int)clamp_i64(min_i64(processors, quota), 1, share > 0 ? share : TSF_MAX_THREADS);
}
