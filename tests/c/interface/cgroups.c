/* The CPU quota of a process's control group, read from a tree of files like the kernel's. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/processors.h"
#include "cpu_support.h"

static void put(const char *root, const char *name, const char *text) {
    char path[256];
    (void)snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        (void)mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int64_t threads_in(const char *root, const char *membership) {
    put(root, "cgroup", membership);
    return tsf_cgroup_threads(root, root);
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts, (void)kind, (void)walk;
    return remove(path);
}

TEST(threads_follow_the_tightest_cgroup_quota) {
    char root[] = "/tmp/tensift-cgroups-XXXXXX";
    CHECK(mkdtemp(root));
    CHECK_EQUAL(tsf_cgroup_threads(root, root), TSF_MAX_THREADS);
    put(root, "cpu/cpu.cfs_quota_us", "900000\n");
    put(root, "cpu/cpu.cfs_period_us", "100000\n");
    put(root, "cpu/slice/cpu.cfs_quota_us", "-1\n");
    put(root, "cpu/slice/cpu.cfs_period_us", "100000\n");
    put(root, "cpu/slice/service/cpu.cfs_quota_us", "125000\n");
    put(root, "cpu/slice/service/cpu.cfs_period_us", "50000\n");
    put(root, "slice/cpu.max", "500000 100000\n");
    put(root, "slice/service/cpu.max", "max 100000\n");

    CHECK_EQUAL(threads_in(root, "3:cpuset:/\n2:cpu,cpuacct:/slice/service\n0::/\n"), 3);
    CHECK_EQUAL(threads_in(root, "2:cpuacct,cpu:/slice/service/child\n"), 3);
    CHECK_EQUAL(threads_in(root, "3:cpuset:/slice/service\n1:cpu:/slice\n"), 9);
    /* A container sees its own group as the root, under the host's name for it. */
    CHECK_EQUAL(threads_in(root, "1:cpu:/docker/0123\n"), 9);
    CHECK_EQUAL(threads_in(root, "0::/slice/service\n"), 5);
    CHECK_EQUAL(threads_in(root, "0::/\nnonsense\n1:cpu"), TSF_MAX_THREADS);

    char long_file[4096];
    (void)snprintf(long_file, sizeof long_file, "2:memory:/%03000d\n1:cpu:/slice/service\n", 0);
    CHECK_EQUAL(threads_in(root, long_file), 3);
    CHECK(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}
