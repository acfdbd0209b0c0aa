// A stand-in for the NVIDIA driver, with two GPUs that copy at once and run no kernels.
// It aborts where the real one would refuse a call, while another library captures a
// graph in global mode. STAND_IN chooses a fault.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(it) if (!(it)) fprintf(stderr, "%s needs %s\n", __func__, #it), abort()
#define ACCEPT(name) int name(void) { return 0; }
#define RELAXED 2
#define HOST (-1)

// A context, and whatever belongs to one, starts with its GPU's number.
typedef struct { int gpu; } Object;
static Object contexts[2] = {{0}, {1}};
static __thread Object* stack[16];
static __thread int top, capture_mode;
static int copying;

static int has_fault(const char* fault) { return !strcmp(getenv("STAND_IN"), fault); }
static int is_current(Object* it) { return stack[top] && stack[top]->gpu == it->gpu; }
static int progress(Object* it) { return it->gpu == 1 && has_fault("lost") ? 719 : 0; }

static int make(Object** it) {
    REQUIRE(stack[top]);
    *(*it = malloc(sizeof **it)) = *stack[top];
    return 0;
}

static struct { char *start, *end; int gpu; } blocks[1 << 14];
static int block_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int allocate(char** start, size_t bytes, int gpu) {
    REQUIRE(!posix_memalign((void**)start, 256, bytes));
    pthread_mutex_lock(&lock);
    REQUIRE(block_count < 1 << 14);
    blocks[block_count].start = *start;
    blocks[block_count].end = *start + bytes;
    blocks[block_count++].gpu = gpu;
    pthread_mutex_unlock(&lock);
    return 0;
}

static int home(const char* at) {
    int gpu = HOST;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < block_count; i++)
        if (blocks[i].start <= at && at < blocks[i].end) gpu = blocks[i].gpu;
    pthread_mutex_unlock(&lock);
    return gpu;
}

static int reaches(Object* stream, const char* at) {
    return is_current(stream) && (home(at) == HOST || home(at) == stream->gpu);
}

ACCEPT(cuInit) ACCEPT(cuDeviceGetName) ACCEPT(cuCtxSetLimit) ACCEPT(cuFuncGetAttribute)
ACCEPT(cuMemPoolSetAttribute) ACCEPT(cuMemPoolTrimTo)

int cuGetErrorString(int code, const char** text) { return *text = "a fault", 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetAttribute(int* value, int which, int device) { return *value = 9, 0; }
int cuMemGetInfo_v2(size_t* left, size_t* total) { return *left = *total = 1ul << 32, 0; }

int cuDevicePrimaryCtxRetain(Object** it, int device) { return *it = &contexts[device], 0; }
int cuCtxGetCurrent(Object** it) { return *it = stack[top], 0; }
int cuCtxGetDevice(int* device) { return *device = stack[top]->gpu, 0; }
int cuCtxSetCurrent(Object* it) { return stack[top] = it, 0; }
int cuCtxPushCurrent_v2(Object* it) { return stack[++top] = it, 0; }
int cuCtxPopCurrent_v2(Object** it) { return *it = stack[top--], 0; }
int cuCtxSynchronize(void) { return progress(stack[top]); }

int cuThreadExchangeStreamCaptureMode(int* mode) {
    int old = capture_mode;
    return capture_mode = *mode, *mode = old, 0;
}

int cuModuleLoadDataEx(Object** module) { return make(module); }
int cuModuleGetFunction(Object** function, Object* module) { return *function = module, 0; }
int cuMemPoolCreate(Object** pool) { return make(pool); }
int cuStreamSynchronize(Object* stream) { return copying = 0, 0; }
int cuStreamWaitEvent(Object* stream) { REQUIRE(is_current(stream)); return 0; }

int cuStreamCreate(Object** stream) {
    static _Atomic int streams;
    REQUIRE(!has_fault("few streams") || ++streams <= 100);
    return make(stream);
}

int cuEventCreate(Object** event) { return has_fault("no events") ? 2 : make(event); }
int cuEventRecord(Object* event, Object* stream) { REQUIRE(event->gpu == stream->gpu); return 0; }
int cuEventQuery(Object* event) { REQUIRE(capture_mode == RELAXED); return progress(event); }
int cuEventSynchronize(Object* event) { return progress(event); }

int cuLaunchKernel(Object* function, int gx, int gy, int gz, int bx, int by, int bz, int shared,
                   Object* stream) {
    REQUIRE(is_current(function) && is_current(stream));
    return 0;
}

int cuMemAlloc_v2(char** start, size_t bytes) { return allocate(start, bytes, stack[top]->gpu); }
int cuMemHostAlloc(char** start, size_t bytes) { return allocate(start, bytes, HOST); }
int cuMemHostRegister_v2(void) { return 0; }
int cuMemHostUnregister(void) { return 0; }
int cuMemFree_v2(void) { return 0; }
int cuMemFreeHost(void) { REQUIRE(capture_mode == RELAXED); return 0; }
int cuMemFreeAsync(char* start, Object* stream) { REQUIRE(reaches(stream, start)); return 0; }

int cuMemAllocFromPoolAsync(char** start, size_t bytes, Object* pool, Object* stream) {
    REQUIRE(is_current(pool) && is_current(stream));
    return allocate(start, bytes, pool->gpu);
}

int cuPointerGetAttribute(int* value, int which, const char* at) {
    int gpu = home(at);
    return *value = which == 2 ? 1 + (gpu != HOST) : which == 9 && gpu != HOST ? gpu : 0, 0;
}

int cuMemsetD8Async(char* to, unsigned char value, size_t bytes, Object* stream) {
    REQUIRE(reaches(stream, to));
    return memset(to, value, bytes), 0;
}

int cuMemcpyAsync(char* to, const char* from, size_t bytes, Object* stream) {
    REQUIRE(reaches(stream, to) && reaches(stream, from));
    return copying = 1, memcpy(to, from, bytes), 0;
}

int cuMemcpyPeerAsync(char* to, Object* target, const char* from, Object* source, size_t bytes) {
    REQUIRE(home(to) == target->gpu && home(from) == source->gpu);
    return memcpy(to, from, bytes), 0;
}

// Without events, only a wait for the stream can show that a copy has ended.
__attribute__((destructor)) static void end(void) {
    REQUIRE(!(has_fault("no events") && copying));
}
