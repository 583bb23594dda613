// What CUDA does in its own way. The intrinsics fix each rounding, so no compiler flag can fuse or reorder them.

#define MK_INLINE static __device__ __forceinline__
#define MK_COLD static __device__ __noinline__
#define MK_CALLED static __device__ __noinline__
#define MK_TABLE __device__
#define MK_CONSTANT static __device__ const
#define MK_READ __ldg
#define MK_WARP 32

// It only saves a copy of a kernel's parameter, and is an error before Volta.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define MK_GRID_CONSTANT
#else
#define MK_GRID_CONSTANT __grid_constant__
#endif

#define MK_FLOAT(T, letter, suffix)                                               \
  MK_INLINE T add_##T(T a, T b) { return __##letter##add_rn(a, b); }              \
  MK_INLINE T sub_##T(T a, T b) { return __##letter##sub_rn(a, b); }              \
  MK_INLINE T mul_##T(T a, T b) { return __##letter##mul_rn(a, b); }              \
  MK_INLINE T div_##T(T a, T b) { return __##letter##div_rn(a, b); }              \
  MK_INLINE T sqrt_##T(T a) { return __##letter##sqrt_rn(a); }                    \
  MK_INLINE T fma_##T(T a, T b, T c) { return __fma##suffix##_rn(a, b, c); }      \
  MK_INLINE T rem_##T(T a, T b) { return fmod##suffix(a, b); }                    \
  MK_INLINE T neg_##T(T a) { return -a; }                                         \
  MK_INLINE T abs_##T(T a) { return fabs##suffix(a); }                            \
  MK_INLINE T floor_##T(T a) { return floor##suffix(a); }                         \
  MK_INLINE T ceil_##T(T a) { return ceil##suffix(a); }                           \
  MK_INLINE T trunc_##T(T a) { return trunc##suffix(a); }                         \
  MK_INLINE T roundeven_##T(T a) { return rint##suffix(a); }

MK_FLOAT(f32, f, f)
MK_FLOAT(f64, d, )

// PTX's `min` and `max` pass over NaN and put -0 below +0. `fminf` promises no order of zeros, so the compiler may pick one.
#define MK_EXTREME(name, T, constraint)                                                             \
  MK_INLINE T name##_##T(T a, T b) {                                                                \
    T result;                                                                                       \
    asm(#name "." #T " %0, %1, %2;" : "=" constraint(result) : constraint(a), constraint(b));       \
    return result;                                                                                  \
  }

MK_EXTREME(min, f32, "f")
MK_EXTREME(max, f32, "f")
MK_EXTREME(min, f64, "d")
MK_EXTREME(max, f64, "d")

MK_INLINE u32 bitcast_u32(f32 a) { return __float_as_uint(a); }
MK_INLINE f32 bitcast_f32(u32 a) { return __uint_as_float(a); }
MK_INLINE u64 bitcast_u64(f64 a) { return (u64)__double_as_longlong(a); }
MK_INLINE f64 bitcast_f64(u64 a) { return __longlong_as_double((i64)a); }
MK_INLINE u32 countones_u32(u32 a) { return __popc(a); }
MK_INLINE u64 countones_u64(u64 a) { return __popcll(a); }
MK_INLINE u32 leadingzeros_u32(u32 a) { return __clz((i32)a); }
MK_INLINE u64 leadingzeros_u64(u64 a) { return __clzll((i64)a); }

// One copy of a routine, for a kind so long that a copy at each use would make the assembler crawl.
template <class T, T (*routine)(T)> MK_CALLED T called(T a) { return routine(a); }
template <class T, T (*routine)(T, T)> MK_CALLED T called(T a, T b) { return routine(a, b); }

MK_INLINE void keep_least(u64 *word, u64 value) { atomicMin(word, value); }
MK_INLINE u64 add_shared(u64 *word, u64 value) { return atomicAdd(word, value); }
// A stale answer only delays the stop, so this may come from a cache.
MK_INLINE u64 read_shared(const u64 *word) { return *word; }

// A packet is moved as 32-bit words, whatever it holds.
MK_INLINE u64 join_words(u32 low, u32 high) { return (u64)high << 32 | low; }

// The same bytes are loaded and stored under several types, so the compiler must not move one past the other.
#define MK_LOADS_END asm volatile("" ::: "memory")

// Selects and predicated stores that the compiler cannot turn back into branches.
MK_INLINE u32 keep(bool when, u32 fresh, u32 old) {
  asm("{ .reg .pred p; setp.ne.u32 p, %2, 0; selp.b32 %0, %1, %0, p; }" : "+r"(old) : "r"(fresh), "r"((u32)when));
  return old;
}
MK_INLINE u64 keep(bool when, u64 fresh, u64 old) {
  return join_words(keep(when, (u32)fresh, (u32)old), keep(when, (u32)(fresh >> 32), (u32)(old >> 32)));
}
#define MK_STORE_IF(T, Word, constraint)                                       \
  MK_INLINE void store_if(bool when, T &place, Word bits) {                    \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st." #T " [%0], %1; }" \
                 ::"l"(&place), constraint(bits), "r"((u32)when) : "memory"); \
  }

MK_STORE_IF(u8, u32, "r")
MK_STORE_IF(u16, u32, "r")
MK_STORE_IF(u32, u32, "r")
MK_STORE_IF(u64, u64, "l")

// Asks L2 to evict this line last, so that other kinds can fill in the rest of it before it goes to memory.
#if __CUDA_ARCH__ >= 800
#define MK_STORE_KEPT(T, Word, constraint)                                                            \
  MK_INLINE void store_kept(T &place, Word bits) {                                                    \
    asm volatile("{ .reg .b64 last; createpolicy.fractional.L2::evict_last.b64 last, 1.0;"            \
                 "st.global.L2::cache_hint." #T " [%0], %1, last; }" ::"l"(&place), constraint(bits) : "memory"); \
  }
#else
#define MK_STORE_KEPT(T, Word, constraint) MK_INLINE void store_kept(T &place, Word bits) { place = bits; }
#endif

MK_STORE_KEPT(u8, u32, "r")
MK_STORE_KEPT(u16, u32, "r")
MK_STORE_KEPT(u32, u32, "r")
MK_STORE_KEPT(u64, u64, "l")

// A block asks L2 for the lines of a column that hold its next ITEMS elements for each thread.
template <u32 BLOCK, u32 ITEMS, u32 BYTES> MK_INLINE void prefetch(const char *column, u64 first, u64 count) {
#ifdef __CUDA_ARCH__
  const u32 bytes = first >= count ? 0 : BYTES * (u32)(count - first < BLOCK * ITEMS ? count - first : BLOCK * ITEMS);
  for (u32 offset = 64 * threadIdx.x; offset < BLOCK * ITEMS * BYTES; offset += 64 * BLOCK)
    if (offset < bytes) asm volatile("prefetch.global.L2 [%0];" ::"l"(column + first * BYTES + offset));
#endif
}

// The last of RANGES rising starts that is not past `thread`.
template <u32 RANGES, class Index> MK_INLINE u32 find_range(const u64 (&starts)[RANGES], Index thread) {
  u32 range = 0;
  if constexpr (RANGES <= 16) {
#pragma unroll
    for (u32 later = 1; later < RANGES; later++) range += (Index)starts[later] <= thread;
  } else {
#pragma unroll
    for (u32 jump = 128; jump > 0; jump /= 2)
      if (jump < RANGES && range + jump < RANGES && (Index)starts[range + jump] <= thread) range += jump;
  }
  return range;
}

// A warp moves its 32 elements of BYTES each, 16 bytes a lane at a time.
template <u32 BYTES> MK_INLINE void copy_warp(char *to, const char *from) {
  constexpr u32 PACKETS = 2 * BYTES, ITEMS = (PACKETS + 31) / 32;
  uint4 packets[ITEMS];
  MK_LOADS_END;
#pragma unroll
  for (u32 item = 0, packet = threadIdx.x % 32; item < ITEMS; item++, packet += 32)
    if (packet < PACKETS) packets[item] = ((const uint4 *)from)[packet];
#pragma unroll
  for (u32 item = 0, packet = threadIdx.x % 32; item < ITEMS; item++, packet += 32)
    if (packet < PACKETS) ((uint4 *)to)[packet] = packets[item];
  MK_LOADS_END;
}
