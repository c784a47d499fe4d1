#include <pthread.h>

#include "plugin.h"

/* Runs beyond this many at once make a context each time, which takes microseconds. */
enum { MAX_IDLE = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tsf_context *idle[MAX_IDLE]; /* the most recently used is last */
static int idle_count;
static size_t holds;

void contexts_hold(void) {
    pthread_mutex_lock(&lock);
    holds++;
    pthread_mutex_unlock(&lock);
}

void contexts_drop(void) {
    pthread_mutex_lock(&lock);
    holds--;
    while (holds == 0 && idle_count > 0)
        tsf_context_destroy(idle[--idle_count]);
    if (holds == 0)
        (void)tsf_shared_scratch_release();
    pthread_mutex_unlock(&lock);
}

tsf_context *context_borrow(void) {
    pthread_mutex_lock(&lock);
    tsf_context *context = idle_count > 0 ? idle[--idle_count] : NULL;
    pthread_mutex_unlock(&lock);
    const tsf_context_options options = {.struct_size = sizeof options, .shared = 1};
    if (!context)
        tsf_context_create(&options, &context);
    return context;
}

void context_give_back(tsf_context *context) {
    pthread_mutex_lock(&lock);
    const bool has_room = idle_count < MAX_IDLE;
    if (has_room)
        idle[idle_count++] = context;
    pthread_mutex_unlock(&lock);
    if (!has_room)
        tsf_context_destroy(context);
}
