// The few vector operations that KernelsVector.cpp needs, for each processor. Only functions marked RTLOOP_VECTOR_CODE
// may use them, and only where hasVectors() is true. RTLOOP_VECTOR_CODE is not defined for other processors.
#pragma once

#include <cmath>
#include <cstddef>

#if defined(__x86_64__)

#include <immintrin.h>

#define RTLOOP_VECTOR_CODE [[gnu::target("avx2")]]
#define RTLOOP_VECTOR_DOUBLES

namespace rtloop::simd {

constexpr const char* name = "avx2";
/// As many as the registers hold the sums of.
constexpr std::size_t rowsAtOnce = 4;

inline bool hasVectors() noexcept {
    return __builtin_cpu_supports("avx2");
}

using Floats = __m256;
using Doubles = __m256d;

RTLOOP_VECTOR_CODE inline float folded(Floats sums) noexcept {
    const __m128 four = _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

RTLOOP_VECTOR_CODE inline double folded(Doubles sums) noexcept {
    const __m128d two = _mm256_castpd256_pd128(sums) + _mm256_extractf128_pd(sums, 1);
    return two[0] + two[1];
}

RTLOOP_VECTOR_CODE inline Floats load(const float* from) noexcept {
    return _mm256_loadu_ps(from);
}

RTLOOP_VECTOR_CODE inline Doubles load(const double* from) noexcept {
    return _mm256_loadu_pd(from);
}

RTLOOP_VECTOR_CODE inline void store(float* to, Floats values) noexcept {
    _mm256_storeu_ps(to, values);
}

RTLOOP_VECTOR_CODE inline Floats repeated(float value) noexcept {
    return _mm256_set1_ps(value);
}

RTLOOP_VECTOR_CODE inline Floats withOneNan(Floats values) noexcept {
    return _mm256_blendv_ps(values, repeated(NAN), _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
}

RTLOOP_VECTOR_CODE inline void store(double* to, Doubles values) noexcept {
    _mm256_storeu_pd(to, values);
}

RTLOOP_VECTOR_CODE inline Doubles zeroBelow(double limit, Doubles values) noexcept {
    const Doubles sizes = _mm256_andnot_pd(_mm256_set1_pd(-0.0), values);
    return _mm256_andnot_pd(_mm256_cmp_pd(sizes, _mm256_set1_pd(limit), _CMP_LT_OQ), values);
}

} // namespace rtloop::simd

// GCC can make NEON code for one function of a 32-bit program whose others have none. Clang needs -mfpu=neon.
#elif defined(__ARM_NEON) || (defined(__ARM_FP) && __ARM_ARCH >= 7 && !defined(__clang__))

#include <arm_neon.h>
#include <sys/auxv.h>

#ifdef __ARM_NEON
#define RTLOOP_VECTOR_CODE
#else
#define RTLOOP_VECTOR_CODE [[gnu::target("fpu=neon")]]
#endif

namespace rtloop::simd {

constexpr const char* name = "neon";

using Floats = float32x4_t;

RTLOOP_VECTOR_CODE inline float folded(Floats sums) noexcept {
    const float32x2_t two = vadd_f32(vget_low_f32(sums), vget_high_f32(sums));
    return vget_lane_f32(vpadd_f32(two, two), 0);
}

RTLOOP_VECTOR_CODE inline Floats load(const float* from) noexcept {
    return vld1q_f32(from);
}

RTLOOP_VECTOR_CODE inline void store(float* to, Floats values) noexcept {
    vst1q_f32(to, values);
}

RTLOOP_VECTOR_CODE inline Floats repeated(float value) noexcept {
    return vdupq_n_f32(value);
}

RTLOOP_VECTOR_CODE inline Floats withOneNan(Floats values) noexcept {
    return vbslq_f32(vceqq_f32(values, values), values, repeated(NAN));
}

// On 32-bit ARM the compiler would split + and * into scalars, because NEON flushes subnormal numbers there.
RTLOOP_VECTOR_CODE inline Floats plus(Floats a, Floats b) noexcept {
    return vaddq_f32(a, b);
}

RTLOOP_VECTOR_CODE inline Floats times(Floats a, Floats b) noexcept {
    return vmulq_f32(a, b);
}

#ifdef __aarch64__

#define RTLOOP_VECTOR_DOUBLES

constexpr std::size_t rowsAtOnce = 4;

inline bool hasVectors() noexcept {
    return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0;
}

using Doubles = float64x2_t;

inline double folded(Doubles sums) noexcept {
    return vpaddd_f64(sums);
}

inline Doubles load(const double* from) noexcept {
    return vld1q_f64(from);
}

inline void store(double* to, Doubles values) noexcept {
    vst1q_f64(to, values);
}

inline Doubles zeroBelow(double limit, Doubles values) noexcept {
    return vbslq_f64(vcaltq_f64(values, vdupq_n_f64(limit)), vdupq_n_f64(0), values);
}

#else

constexpr std::size_t rowsAtOnce = 2;

inline bool hasVectors() noexcept {
    constexpr unsigned long neon = 1 << 12; // HWCAP_NEON, which the C libraries name differently
    return (getauxval(AT_HWCAP) & neon) != 0;
}

#endif

} // namespace rtloop::simd

#endif

#ifdef RTLOOP_VECTOR_DOUBLES

namespace rtloop::simd {

template <typename Vector>
RTLOOP_VECTOR_CODE inline Vector plus(Vector a, Vector b) noexcept {
    return a + b;
}

template <typename Vector>
RTLOOP_VECTOR_CODE inline Vector times(Vector a, Vector b) noexcept {
    return a * b;
}

} // namespace rtloop::simd

#endif
