// The caller's elements, as kernels see them. Each source has:
//
//   KINDS, FLAW     the number of kinds, and what is wrong with an element that has none
//   kind(i)         KINDS or more if it has none
//   run(kind, i, op)
//
// One whose objects can be staged in shared memory has WORDS above 0, and `Object`, `locate` and `run_on` too.

#pragma once

#include <cuda/std/tuple>
#include <cuda/std/variant>

#include "status.cuh"

namespace manykind::detail {

// A bit of one word says which words of a staged object have changed, and the last bit is a flag.
constexpr u32 MAX_STAGED_WORDS = 31;

template <class T> constexpr bool FITS_STAGE = alignof(T) >= 4 && WORDS_OF<T> <= MAX_STAGED_WORDS;

// Where an object is, and its size. An object of no words is used where it lies.
struct Location {
  u32 *start;
  u32 words;
};

template <int N, class KindOf> struct ByKind {
  static constexpr int KINDS = N;
  static constexpr Flaw FLAW = OUT_OF_RANGE;
  static constexpr u32 WORDS = 0;
  KindOf kind_of;

  // A negative number becomes a huge one.
  __device__ __forceinline__ u32 kind(size_t i) {
    const auto found = kind_of(i);
    static_assert(!std::is_floating_point_v<decltype(found)>, "a kind is an integer or an enum");
    return sizeof found <= sizeof(u32) || static_cast<u64>(found) < u64(N) ? static_cast<u32>(found) : u32(N);
  }

  template <int K, class Op> __device__ __forceinline__ void run(Kind<K> kind, size_t i, Op &op) { op(kind, i); }
};

template <class Label> struct LabelAt {
  const Label *labels;
  __device__ __forceinline__ Label operator()(size_t i) const { return labels[i]; }
};

template <class Variant> struct Variants {
  static constexpr int KINDS = int(cuda::std::variant_size_v<std::remove_const_t<Variant>>);
  static constexpr Flaw FLAW = VALUELESS;
  static constexpr u32 WORDS = std::is_trivially_copyable_v<Variant> && FITS_STAGE<Variant> ? WORDS_OF<Variant> : 0;
  template <int K> using Object = Variant;
  Variant *variants;

  __device__ __forceinline__ u32 kind(size_t i) { return u32(variants[i].index()); }

  template <int K, class Op> __device__ __forceinline__ void run(Kind<K> kind, size_t i, Op &op) { run_on(kind, variants[i], i, op); }

  __device__ __forceinline__ Location locate(size_t i, u32) { return {(u32 *)(variants + i), WORDS}; }

  template <int K, class Op> __device__ __forceinline__ static void run_on(Kind<K>, Variant &variant, size_t i, Op &op) {
    // libcu++ keeps every alternative at the variant's start. `get` would load the index again, and test it.
    op(reinterpret_cast<decltype(cuda::std::get<K>(variant))>(variant), i);
  }
};

// Device code has no RTTI, so a class is known by the address of its vtable.
template <class Base, class... Classes> struct Objects {
  // The last kind is every class that is not listed.
  static constexpr int LISTED = int(sizeof...(Classes)), KINDS = LISTED + 1;
  static constexpr Flaw FLAW = NULL_POINTER;
  static constexpr u32 WORDS = std::max({0u, (FITS_STAGE<Classes> ? WORDS_OF<Classes> : 0u)...});
  template <class T> using LikeBase = std::conditional_t<std::is_const_v<Base>, const T, T>;
  template <int K> using Object = LikeBase<cuda::std::tuple_element_t<K, cuda::std::tuple<Classes..., Base>>>;
  Base *const *pointers;
  // With so many slots, some multiplier gives each class its own.
  static constexpr u32 SLOT_BITS = LISTED <= 4 ? 4 : LISTED <= 16 ? 8 : LISTED <= 32 ? 10 : LISTED <= 64 ? 12 : 16;
  // A perfect hash, which `find_vtables` fills. A slot holds an address times 256, plus its kind.
  struct Vtables {
    u64 slots[1 << SLOT_BITS];
    u32 multiplier;
  } *vtables;

  __device__ __forceinline__ static u32 slot_of(u64 vtable, u32 multiplier) { return u32(vtable) * multiplier >> (32 - SLOT_BITS); }

  __device__ __forceinline__ static u64 vtable_of(const Base *object) {
    return reinterpret_cast<u64>(*reinterpret_cast<const void *const *>(object));
  }

  __device__ __forceinline__ u32 kind(size_t i) {
    const Base *const object = pointers[i];
    const u64 own = vtable_of(object ? object : reinterpret_cast<const Base *>(vtables));
    const u64 slot = __ldg(&vtables->slots[slot_of(own, __ldg(&vtables->multiplier))]);
    return !object ? KINDS : slot >> 8 == own ? u8(slot) : LISTED;
  }

  template <int K, class Op> __device__ __forceinline__ void run(Kind<K>, size_t i, Op &op) { op(as<K>(pointers[i]), i); }

  __device__ __forceinline__ Location locate(size_t i, u32 kind) {
    Base *const object = pointers[i];
    Location found = location_as<0>(object);
    for_each_kind<LISTED>([&](auto own) { found = kind == own.value ? location_as<decltype(own)::value>(object) : found; });
    return {found.start, kind < LISTED ? found.words : 0};
  }

  template <int K, class Op> __device__ __forceinline__ static void run_on(Kind<K>, Object<K> &object, size_t i, Op &op) { op(object, i); }

private:
  template <int K> __device__ __forceinline__ static Object<K> &as(Base *object) { return static_cast<Object<K> &>(*object); }

  template <int K> __device__ __forceinline__ static Location location_as(Base *object) {
    return {(u32 *)&as<K>(object), FITS_STAGE<Object<K>> ? WORDS_OF<Object<K>> : 0};
  }
};

template <class Source, int K> constexpr bool IS_STAGED = true;
template <int K, class Base, class... Classes>
constexpr bool IS_STAGED<Objects<Base, Classes...>, K> =
    K < int(sizeof...(Classes)) && FITS_STAGE<typename Objects<Base, Classes...>::template Object<K>>;

// It makes one object of the class, and never destroys it. Moving from zeros is least likely to have side effects.
template <class Source, class Class> __device__ u64 vtable_of_class() {
  alignas(Class) unsigned char zeros[sizeof(Class)] = {}, room[sizeof(Class)];
  if constexpr (std::is_move_constructible_v<Class>) return Source::vtable_of(::new (room) Class(static_cast<Class &&>(*reinterpret_cast<Class *>(zeros))));
  else return Source::vtable_of(::new (room) Class);
}

// It is one block. Other streams may be reading the table, so each word gets only its final value.
template <class Source> __global__ void find_vtables(Source source) {
  constexpr u32 GOLDEN = 0x9e3779b9;
  __shared__ u64 found[Source::KINDS];
  __shared__ u32 multiplier;
  if (threadIdx.x == 0) {
    multiplier = ~0u;
    for_each_kind<Source::LISTED>([&](auto kind) {
      found[kind.value] = vtable_of_class<Source, std::remove_const_t<typename Source::template Object<decltype(kind)::value>>>();
    });
  }
  bool is_perfect = false;
  for (u32 own = (2 * threadIdx.x + 1) * GOLDEN; !__syncthreads_or(is_perfect); own += 2 * blockDim.x * GOLDEN) {
    is_perfect = true;
    for (int a = 0; a < Source::LISTED; a++)
      for (int b = 0; b < a; b++) is_perfect &= u32(found[a]) == u32(found[b]) || Source::slot_of(found[a], own) != Source::slot_of(found[b], own);
    if (is_perfect) atomicMin(&multiplier, own);
  }
  for (u32 slot = threadIdx.x; slot < 1u << Source::SLOT_BITS; slot += blockDim.x) {
    u64 held = Source::LISTED;
    for (int kind = 0; kind < Source::LISTED; kind++) held = Source::slot_of(found[kind], multiplier) == slot ? found[kind] << 8 | u32(kind) : held;
    source.vtables->slots[slot] = held;
  }
  if (threadIdx.x == 0) source.vtables->multiplier = multiplier;
}

// Tells the host that an element has no kind.
template <class Source> __device__ __forceinline__ void report(Mailbox *mailbox, size_t i) { mailbox->flaw = 4 * u64(i) + Source::FLAW; }

}  // namespace manykind::detail
