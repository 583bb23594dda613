// What C does in its own way. It is compiled with -ffp-contract=off, so nothing is fused unasked.
// No system header is included: reading one would take longer than compiling most kernels.

#ifndef __cplusplus
typedef _Bool bool;
enum { false, true };
#endif
#define MK_INLINE static inline __attribute__((always_inline, unused))
#define MK_COLD static __attribute__((noinline, cold, unused))
#define MK_CALLED static __attribute__((noinline))
#define MK_TABLE static
#define MK_CONSTANT static const
#define MK_READ(pointer) (*(pointer))
#define MK_WARP 1

#define MK_BITCAST(To, From)          \
  MK_INLINE To bitcast_##To(From a) { \
    To result;                        \
    __builtin_memcpy(&result, &a, sizeof result); \
    return result;                    \
  }

MK_BITCAST(u32, f32)
MK_BITCAST(f32, u32)
MK_BITCAST(u64, f64)
MK_BITCAST(f64, u64)

// Equal floats differ at most in the sign of zero, which the bitwise step settles.
#define MK_FLOAT(T, U, suffix)                                                      \
  MK_INLINE T add_##T(T a, T b) { return a + b; }                                   \
  MK_INLINE T sub_##T(T a, T b) { return a - b; }                                   \
  MK_INLINE T mul_##T(T a, T b) { return a * b; }                                   \
  MK_INLINE T div_##T(T a, T b) { return a / b; }                                   \
  MK_INLINE T sqrt_##T(T a) { return __builtin_sqrt##suffix(a); }                   \
  MK_INLINE T fma_##T(T a, T b, T c) { return __builtin_fma##suffix(a, b, c); }     \
  MK_INLINE T rem_##T(T a, T b) { return __builtin_fmod##suffix(a, b); }            \
  MK_INLINE T neg_##T(T a) { return -a; }                                           \
  MK_INLINE T abs_##T(T a) { return __builtin_fabs##suffix(a); }                    \
  MK_INLINE T floor_##T(T a) { return __builtin_floor##suffix(a); }                 \
  MK_INLINE T ceil_##T(T a) { return __builtin_ceil##suffix(a); }                   \
  MK_INLINE T trunc_##T(T a) { return __builtin_trunc##suffix(a); }                 \
  MK_INLINE T roundeven_##T(T a) { return __builtin_rint##suffix(a); }              \
  MK_INLINE T min_##T(T a, T b) {                                                   \
    return a == b ? bitcast_##T(bitcast_##U(a) | bitcast_##U(b)) : a < b || b != b ? a : b; \
  }                                                                                 \
  MK_INLINE T max_##T(T a, T b) {                                                   \
    return a == b ? bitcast_##T(bitcast_##U(a) & bitcast_##U(b)) : a > b || b != b ? a : b; \
  }

MK_FLOAT(f32, u32, f)
MK_FLOAT(f64, u64, )

MK_INLINE u32 countones_u32(u32 a) { return __builtin_popcount(a); }
MK_INLINE u64 countones_u64(u64 a) { return __builtin_popcountll(a); }
MK_INLINE u32 leadingzeros_u32(u32 a) { return a ? __builtin_clz(a) : 32; }
MK_INLINE u64 leadingzeros_u64(u64 a) { return a ? __builtin_clzll(a) : 64; }

MK_INLINE u64 read_shared(const u64 *word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }
MK_INLINE void keep_least(u64 *word, u64 value) {
  u64 seen = read_shared(word);
  while (value < seen && !__atomic_compare_exchange_n(word, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
}
MK_INLINE u64 add_shared(u64 *word, u64 value) { return __atomic_fetch_add(word, value, __ATOMIC_RELAXED); }
