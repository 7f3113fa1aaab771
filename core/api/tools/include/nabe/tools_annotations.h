// Hints to the compiler, and C linkage.
// Each macro expands to syntax that GCC and Clang know without any header, because UPC++ pastes
// the expansions into a header of its own.
#ifndef NABE_TOOLS_ANNOTATIONS_H_
#define NABE_TOOLS_ANNOTATIONS_H_

#ifdef __cplusplus
#define GASNETT_EXTERNC extern "C"
#define GASNETT_BEGIN_EXTERNC extern "C" {
#define GASNETT_END_EXTERNC }
#define GASNETT_INLINE(name) __attribute__((__always_inline__)) inline
#else
#define GASNETT_EXTERNC extern
#define GASNETT_BEGIN_EXTERNC
#define GASNETT_END_EXTERNC
#define GASNETT_INLINE(name) __attribute__((__always_inline__, __unused__)) static __inline__
#endif

#define GASNETT_NEVER_INLINE(name, ...) __attribute__((__noinline__)) __VA_ARGS__
#define GASNETT_FORMAT_PRINTF(name, format_at, values_at, ...) \
  __attribute__((__format__(__printf__, format_at, values_at))) __VA_ARGS__
#define GASNETT_FORMAT_PRINTF_FUNCPTR GASNETT_FORMAT_PRINTF

#define GASNETT_NORETURN __attribute__((__noreturn__))
#define GASNETT_MALLOC __attribute__((__malloc__, __warn_unused_result__))
#define GASNETT_PURE __attribute__((__pure__))
#define GASNETT_CONST __attribute__((__const__))
#define GASNETT_HOT __attribute__((__hot__))
#define GASNETT_COLD __attribute__((__cold__))
#define GASNETT_DEPRECATED __attribute__((__deprecated__))
#define GASNETT_WARN_UNUSED_RESULT __attribute__((__warn_unused_result__))
#define GASNETT_USED __attribute__((__used__))
#define GASNETT_FALLTHROUGH __attribute__((__fallthrough__));

// The pragma forms serve compilers that lack the attributes.
#define GASNETT_NORETURNP(name)
#define GASNETT_MALLOCP(name)
#define GASNETT_PUREP(name)
#define GASNETT_CONSTP(name)

#ifdef GASNETT_USE_RESTRICT
#define GASNETT_RESTRICT GASNETT_USE_RESTRICT
#else
#define GASNETT_RESTRICT __restrict__
#endif
#ifndef GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC
#define GASNETT_USE_PRAGMA_GCC_DIAGNOSTIC 1
#endif

#define GASNETT_PREDICT_TRUE(condition) (__builtin_expect(!!(condition), 1))
#define GASNETT_PREDICT_FALSE(condition) (__builtin_expect(!!(condition), 0))
#define gasnett_constant_p(value) __builtin_constant_p(value)
#define gasnett_unreachable() __builtin_unreachable()
#define gasnett_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())

#define GASNETT_CURRENT_FUNCTION __func__

// Leaves `text` in the executable, where ident(1) and launchers look for it.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define GASNETT_IDENT(name, text) \
  extern volatile char name[];    \
  __attribute__((__used__)) volatile char name[] = text
// NOLINTEND(bugprone-macro-parentheses)

// Evaluate each argument once, and drop the results.
#define GASNETT_UNUSED_ARGS1(a) ((void)(a))
#define GASNETT_UNUSED_ARGS2(a, ...) ((void)(a), GASNETT_UNUSED_ARGS1(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS3(a, ...) ((void)(a), GASNETT_UNUSED_ARGS2(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS4(a, ...) ((void)(a), GASNETT_UNUSED_ARGS3(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS5(a, ...) ((void)(a), GASNETT_UNUSED_ARGS4(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS6(a, ...) ((void)(a), GASNETT_UNUSED_ARGS5(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS7(a, ...) ((void)(a), GASNETT_UNUSED_ARGS6(__VA_ARGS__))
#define GASNETT_UNUSED_ARGS8(a, ...) ((void)(a), GASNETT_UNUSED_ARGS7(__VA_ARGS__))

#endif  // NABE_TOOLS_ANNOTATIONS_H_
