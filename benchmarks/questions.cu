// Two questions that need hand-written CUDA: a struct against float4, and blending against branching.
// Build and run: nvcc -O2 -std=c++17 -arch=native questions.cu -o questions && ./questions
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int N = 1 << 25, BLOCK = 256;

void check(cudaError_t error) {
  if (error) fprintf(stderr, "%s\n", cudaGetErrorString(error)), exit(1);
}

// The median of seven runs, in ms.
template <class Launch>
float median_ms(Launch launch) {
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start)), check(cudaEventCreate(&stop));
  std::vector<float> times(8);
  for (float &ms : times) {
    cudaEventRecord(start), launch(), cudaEventRecord(stop);
    check(cudaGetLastError()), check(cudaEventSynchronize(stop)), cudaEventElapsedTime(&ms, start, stop);
  }
  std::sort(times.begin() + 1, times.end());
  return times[4];
}

struct alignas(16) Aligned {
  float x, y, z, w;
};
struct Plain {
  float x, y, z, w;
};

// With a stride of 1 a warp reads adjacent elements, and with a large odd one each thread has a line to
// itself.
template <class Four>
__global__ void scale(const Four *in, Four *out, unsigned stride) {
  const unsigned i = blockIdx.x * BLOCK + threadIdx.x;
  const Four v = in[i * stride % N];
  out[i] = {2 * v.x, 2 * v.y, 2 * v.z, 2 * v.w};
}

template <class Four>
void time_struct(const char *name, const float *in, float *out) {
  const auto time = [&](unsigned stride) {
    return median_ms([&] { scale<<<N / BLOCK, BLOCK>>>((const Four *)in, (Four *)out, stride); });
  };
  printf("%-28s %8.3f %10.3f\n", name, time(1), time(40503));
}

// Even elements divide by their value, which some odd ones could not: theirs is zero.
template <int STEPS>
__device__ float even(float x) {
  float y = sinf(x) / x;
#pragma unroll
  for (int step = 0; step < STEPS; step++) y = y * y * 0.4f + 0.1f;
  return y;
}

template <int STEPS>
__device__ float odd(float x) {
#pragma unroll
  for (int step = 0; step < STEPS; step++) x = x * x * -0.3f + 0.5f;
  return x;
}

enum Method { IF, BLEND, SELECT, BY_WARP };

template <Method METHOD, int STEPS>
__global__ void alternate(const float *in, float *out) {
  unsigned i = blockIdx.x * BLOCK + threadIdx.x;
  // Of each two warps, the first takes the even elements and the second the odd ones.
  if (METHOD == BY_WARP) i = i / 64 * 64 + i % 32 * 2 + i / 32 % 2;
  const float x = in[i], is_odd = i % 2;
  if (METHOD == BLEND) {
    out[i] = is_odd * odd<STEPS>(x) + (1 - is_odd) * even<STEPS>(x);
  } else if (METHOD == SELECT) {
    float result = even<STEPS>(x);
    asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; selp.f32 %0, %1, %0, p; }"
        : "+f"(result)
        : "f"(odd<STEPS>(x)), "r"(i % 2));
    out[i] = result;
  } else if (i % 2) {
    out[i] = odd<STEPS>(x);
  } else {
    out[i] = even<STEPS>(x);
  }
}

template <Method METHOD>
void time_method(const char *name, const float *in, float *out) {
  const float light = median_ms([&] { alternate<METHOD, 2><<<N / BLOCK, BLOCK>>>(in, out); });
  const float heavy = median_ms([&] { alternate<METHOD, 128><<<N / BLOCK, BLOCK>>>(in, out); });
  std::vector<float> results(N);
  check(cudaMemcpy(results.data(), out, sizeof(float) * N, cudaMemcpyDeviceToHost));
  const long wrong = std::count_if(results.begin(), results.end(), [](float y) { return y != y; });
  printf("%-28s %8.3f %10.3f %8ld\n", name, light, heavy, wrong);
}

int main() {
  std::vector<float> values(4ul * N);
  for (size_t i = 0; i < values.size(); i++) values[i] = i % 1000 == 1 ? 0 : 0.1f + rand() % 900 / 1000.f;
  float *in, *out;
  check(cudaMalloc(&in, 16ul * N)), check(cudaMalloc(&out, 16ul * N));
  check(cudaMemcpy(in, values.data(), 16ul * N, cudaMemcpyHostToDevice));

  printf("%-28s %8s %10s\n", "ms for 2^25 elements", "in order", "scattered");
  time_struct<float4>("float4", in, out);
  time_struct<Aligned>("own struct, alignas(16)", in, out);
  time_struct<Plain>("own struct", in, out);
  printf("\n%-28s %8s %10s %8s\n", "ms for 2^25 elements", "2 steps", "128 steps", "NaNs");
  time_method<IF>("if", in, out);
  time_method<BLEND>("blend with 0/1 masks", in, out);
  time_method<SELECT>("select", in, out);
  time_method<BY_WARP>("if, regrouped by warp", in, out);
}
