// A stand-in for libcuda.so. It runs no kernel, but refuses the code and the shared memory that a real driver would.
//
//   MOCK_CARD="75 12040 65536"   the architecture, the driver's CUDA version, and the shared memory of a block
//   MOCK_MAP="1000 8"            a read of 1000 bytes gives a mix of 8 kinds; any other map holds only the first
//   MOCK_BROKEN="record 2 3"     once that has been read, the second and third kernels of phase 0 fail at `load`, `record` or `launch`
//   MOCK_MICROSECONDS=1000       what each kernel of a graph takes

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OK, INVALID_VALUE, NO_BINARY = 209, UNSUPPORTED_PTX = 222, OUT_OF_RESOURCES = 701 };

typedef struct { char *image; } Module;
typedef struct { size_t static_bytes; int is_broken; } Function;
typedef struct { int kernels, is_broken; } Graph;

static int arch, version, shared_bytes, kinds, is_mixed, first_broken, last_broken, microseconds, phase_kernels;
static size_t elements;
static char breaks_at[16];
static __thread void *context;

static const char *variable(const char *name) { return getenv(name) ? getenv(name) : ""; }

__attribute__((constructor)) static void configure(void) {
  sscanf(variable("MOCK_CARD"), "%d %d %d", &arch, &version, &shared_bytes);
  sscanf(variable("MOCK_MAP"), "%zu %d", &elements, &kinds);
  sscanf(variable("MOCK_BROKEN"), "%15s %d %d", breaks_at, &first_broken, &last_broken);
  microseconds = atoi(variable("MOCK_MICROSECONDS"));
}

static int fails(int is_broken, const char *moment) { return is_broken && !strcmp(breaks_at, moment); }

#define NOTHING(name) int name() { return OK; }
#define HANDLE(name) int name(void **handle) { return *handle = &arch, OK; }

NOTHING(cuInit) NOTHING(cuCtxSynchronize) NOTHING(cuDevicePrimaryCtxRelease_v2) NOTHING(cuEventDestroy_v2)
NOTHING(cuStreamSynchronize) NOTHING(cuStreamDestroy_v2) NOTHING(cuModuleUnload) NOTHING(cuGraphExecDestroy)
NOTHING(cuGraphDestroy)
HANDLE(cuDevicePrimaryCtxRetain) HANDLE(cuStreamCreate) HANDLE(cuEventCreate) HANDLE(cuGraphAddEmptyNode)
HANDLE(cuGraphAddMemsetNode) HANDLE(cuGraphAddMemcpyNode)

int cuDriverGetVersion(int *answer) { return *answer = version, OK; }
int cuDeviceGet(int *device) { return *device = 0, OK; }
int cuDeviceGetCount(int *count) { return *count = 1, OK; }
int cuDeviceGetName(char *name, int size) { return snprintf(name, size, "Mock %d", arch), OK; }
int cuCtxGetCurrent(void **current) { return *current = context, OK; }
int cuCtxSetCurrent(void *current) { return context = current, OK; }

int cuGetErrorString(int error, const char **text) {
  *text = error == INVALID_VALUE      ? "invalid argument"
          : error == OUT_OF_RESOURCES ? "too many resources requested for launch"
                                      : "no kernel image is available for execution on the device";
  return OK;
}

// Its speed is a T4's.
int cuDeviceGetAttribute(int *value, int attribute) {
  const int values[][2] = {{8, 48 << 10}, {13, 1590000},   {16, 40},        {36, 5001000},     {37, 256},
                           {38, 4 << 20}, {75, arch / 10}, {76, arch % 10}, {97, shared_bytes}};
  *value = 0;
  for (size_t row = 0; row < sizeof values / sizeof *values; row++)
    if (values[row][0] == attribute) *value = values[row][1];
  return OK;
}

int cuMemGetInfo_v2(size_t *available, size_t *total) { return *available = *total = 8ull << 30, OK; }
int cuMemAlloc_v2(void **memory, size_t bytes) { return *memory = malloc(bytes), OK; }
int cuMemFree_v2(void *memory) { return free(memory), OK; }
int cuMemsetD8Async(void *to, unsigned char fill, size_t bytes) { return memset(to, fill, bytes), OK; }
int cuMemcpyAsync(void *to, const void *from, size_t bytes) { return memcpy(to, from, bytes), OK; }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes) { return cuMemcpyAsync(to, from, bytes); }
int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes) { return cuMemcpyAsync(to, from, bytes); }

int cuMemcpyDtoHAsync_v2(unsigned char *to, const void *from, size_t bytes) {
  if (bytes != elements) return cuMemcpyAsync(to, from, bytes);
  is_mixed = 1;
  for (size_t element = 0; element < bytes; element++) to[element] = element % kinds;
  return OK;
}

int cuModuleLoadData(Module **module, const char *image) {
  const Elf64_Ehdr *head = (const Elf64_Ehdr *)image;
  size_t size;
  int target, major, minor;
  if (!memcmp(image, ELFMAG, SELFMAG)) {
    // CUDA 13 writes version 8 of the ABI, in which the architecture has moved.
    const int is_new = head->e_ident[EI_ABIVERSION] >= 8;
    target = (head->e_flags >> 8 * is_new) & 0xff;
    if (target != arch || (is_new && arch < 100 && version < 13000)) return NO_BINARY;
    size = head->e_shoff + head->e_shnum * sizeof(Elf64_Shdr);
    fprintf(stderr, "driver: a CUBIN of ABI %d for sm_%d\n", head->e_ident[EI_ABIVERSION], target);
  } else {
    sscanf(strstr(image, "\n.version"), " .version %d.%d .target sm_%d", &major, &minor, &target);
    // CUDA 12.4 writes PTX 8.4.
    if (target > arch || 1000 * (major + 4) + 10 * minor > version) return UNSUPPORTED_PTX;
    size = strlen(image) + 1;
    fprintf(stderr, "driver: PTX %d.%d for sm_%d\n", major, minor, target);
  }
  *module = malloc(sizeof(Module));
  (*module)->image = memcpy(malloc(size), image, size);
  return OK;
}

// A kernel's static shared memory is the size of a section.
static size_t static_bytes(const char *image, const char *kernel) {
  if (memcmp(image, ELFMAG, SELFMAG)) return 0;
  const Elf64_Ehdr *head = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + head->e_shoff);
  for (int number = 0; number < head->e_shnum; number++) {
    const char *name = image + sections[head->e_shstrndx].sh_offset + sections[number].sh_name;
    if (!strncmp(name, ".nv.shared.", 11) && !strcmp(name + 11, kernel)) return sections[number].sh_size;
  }
  return 0;
}

int cuModuleGetFunction(Function **function, const Module *module, const char *name) {
  const int is_counted = (!elements || is_mixed) && !strncmp(name, "mk_0_", 5);
  const int is_broken = is_counted && ++phase_kernels >= first_broken && phase_kernels <= last_broken;
  *function = malloc(sizeof(Function));
  **function = (Function){static_bytes(module->image, name), is_broken};
  return fails(is_broken, "load") ? INVALID_VALUE : OK;
}

int cuFuncGetAttribute(int *registers) { return *registers = 40, OK; }

int cuFuncSetAttribute(const Function *function, int attribute, int dynamic_bytes) {
  if (dynamic_bytes) fprintf(stderr, "driver: %d bytes of dynamic shared memory\n", dynamic_bytes);
  return function->static_bytes + dynamic_bytes <= shared_bytes ? OK : INVALID_VALUE;
}

int cuLaunchKernel(const Function *function) { return function->is_broken ? OUT_OF_RESOURCES : OK; }
int cuGraphCreate(Graph **graph) { return *graph = calloc(1, sizeof(Graph)), OK; }
int cuGraphInstantiateWithFlags(Graph **runnable, Graph *graph) { return *runnable = graph, OK; }

int cuGraphAddKernelNode_v2(void **node, Graph *graph, void *after, size_t count, const Function **parameters) {
  graph->kernels++;
  graph->is_broken |= parameters[0]->is_broken;
  return fails(parameters[0]->is_broken, "record") ? OUT_OF_RESOURCES : OK;
}

int cuGraphLaunch(const Graph *graph) {
  if (microseconds) usleep(graph->kernels * microseconds);
  return fails(graph->is_broken, "launch") ? OUT_OF_RESOURCES : OK;
}
