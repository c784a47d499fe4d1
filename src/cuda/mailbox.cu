#include "cuda/mailbox.cuh"

#include <atomic>

#include <sys/mman.h>

namespace tsf {

/* A call that finds them all in use takes scratch instead. */
constexpr int BOXES = 64;

/* On cache lines of its own. */
struct alignas(128) Box {
    Mail mail;
};

static std::atomic<bool> is_taken[BOXES];

/* One set for the process, never freed; null if there is no memory. It is ours and only lent to
 * CUDA, so that it outlives a reset of the device. It is shared, so that a fork does not move it.
 */
static Box *boxes() {
    static void *const memory = mmap(nullptr, BOXES * sizeof(Box), PROT_READ | PROT_WRITE,
                                     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? nullptr : static_cast<Box *>(memory);
}

/* The boxes at the current device's address for them, or null if they are not pinned. */
static Box *find_pinned_boxes() {
    void *address = nullptr;
    if (cudaHostGetDevicePointer(&address, boxes(), 0) == cudaSuccess)
        return static_cast<Box *>(address);
    forget_last_error();
    return nullptr;
}

static Box *pinned_boxes(bool may_pin) {
    static std::atomic<bool> were_pinned;
    Box *pinned = were_pinned ? find_pinned_boxes() : nullptr;
    if (pinned || !may_pin || !boxes())
        return pinned;
    if (cudaHostRegister(boxes(), BOXES * sizeof(Box),
                         cudaHostRegisterPortable | cudaHostRegisterMapped) != cudaSuccess) {
        forget_last_error();
        return nullptr;
    }
    were_pinned = true;
    return find_pinned_boxes();
}

void open_mailbox(Gpu *gpu) {
    /* Whoever gives a workspace wants nothing allocated. */
    Box *pinned = pinned_boxes(!gpu->call->has_workspace);
    for (int i = 0; pinned && i < BOXES; i++) {
        if (!is_taken[i].exchange(true)) {
            boxes()[i].mail = {};
            gpu->mailbox = {&pinned[i].mail, &boxes()[i].mail, false};
            return;
        }
    }
    gpu->mailbox = {take_filled<Mail>(gpu, 1, 0), nullptr, false};
}

void close_mailbox(Gpu *gpu) {
    if (!gpu->mailbox.on_host)
        return;
    /* After a failure, a kernel that is still queued would write to the next call's mail. */
    if (gpu->mailbox.is_expecting && cudaStreamSynchronize(gpu->stream) != cudaSuccess)
        forget_last_error();
    is_taken[reinterpret_cast<Box *>(gpu->mailbox.on_host) - boxes()] = false;
}

static __global__ void copy_number(const int64_t *number, int64_t *mailed) {
    if (thread_index() == 0)
        *mailed = *number;
}

void mail_number(Gpu *gpu, const int64_t *number, int64_t *mailed) {
    launch(gpu, copy_number, 1, number, mailed);
}

Mail await_mail(Gpu *gpu, const char *remedy) {
    Mailbox *mailbox = &gpu->mailbox;
    Mail copy = {};
    gpu->wait_remedy = remedy;
    if (is_live(gpu) && !mailbox->on_host)
        check(gpu, cudaMemcpyAsync(&copy, mailbox->on_device, sizeof copy, cudaMemcpyDeviceToHost,
                                   gpu->stream));
    if (is_live(gpu))
        check(gpu, cudaStreamSynchronize(gpu->stream));
    if (!is_live(gpu))
        return {};
    mailbox->is_expecting = false;
    return mailbox->on_host ? *mailbox->on_host : copy;
}

} // namespace tsf
