/* The processors that the process may use. */
#ifndef TSF_CORE_PROCESSORS_H
#define TSF_CORE_PROCESSORS_H

#include <sched.h>

#include "core/base.h"

/* TENSIFT_NUM_THREADS, or else what affinity, the cgroup quota and OMP_NUM_THREADS all allow. */
int tsf_default_threads(void);

/* The threads that the cgroup quotas allow, in either version of cgroups. `process` is its folder
 * under /proc, and `mounts` the folder where the hierarchies are mounted. */
int64_t tsf_cgroup_threads(const char *process, const char *mounts);

/* An OpenMP runtime that binds its threads confines the main thread to one OpenMP place, and then
 * only the runtime knows the process's processors. False if no runtime binds its threads. */
bool tsf_openmp_processors(cpu_set_t *processors);

#endif
