// The one definition behind every family of calls that takes 0 to 16 handler arguments.
#ifndef NABE_ARGUMENTS_H_
#define NABE_ARGUMENTS_H_

// X(0) to X(M - 1).
#define NABE_EACH_0(X)
#define NABE_EACH_1(X) NABE_EACH_0(X) X(0)
#define NABE_EACH_2(X) NABE_EACH_1(X) X(1)
#define NABE_EACH_3(X) NABE_EACH_2(X) X(2)
#define NABE_EACH_4(X) NABE_EACH_3(X) X(3)
#define NABE_EACH_5(X) NABE_EACH_4(X) X(4)
#define NABE_EACH_6(X) NABE_EACH_5(X) X(5)
#define NABE_EACH_7(X) NABE_EACH_6(X) X(6)
#define NABE_EACH_8(X) NABE_EACH_7(X) X(7)
#define NABE_EACH_9(X) NABE_EACH_8(X) X(8)
#define NABE_EACH_10(X) NABE_EACH_9(X) X(9)
#define NABE_EACH_11(X) NABE_EACH_10(X) X(10)
#define NABE_EACH_12(X) NABE_EACH_11(X) X(11)
#define NABE_EACH_13(X) NABE_EACH_12(X) X(12)
#define NABE_EACH_14(X) NABE_EACH_13(X) X(13)
#define NABE_EACH_15(X) NABE_EACH_14(X) X(14)
#define NABE_EACH_16(X) NABE_EACH_15(X) X(15)

// F(0) to F(16).
#define NABE_EACH_COUNT(F) \
  F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) F(16)

// What follows a call's fixed parameters, and its fixed arguments.
#define NABE_PARAMETER(i) , int32_t _a##i
#define NABE_ARGUMENT(i) , _a##i
#define NABE_PARAMETERS(M) NABE_EACH_##M(NABE_PARAMETER)
#define NABE_ARGUMENTS(M) NABE_EACH_##M(NABE_ARGUMENT)

// Declares the arguments as the array `_words`.
#define NABE_STORE(i) _words[i] = _a##i;
#define NABE_WORDS(M)         \
  int32_t _words[(M) + !(M)]; \
  NABE_EACH_##M(NABE_STORE)
#define NABE_WORDS_OR_NULL(M) ((M) ? _words : (const int32_t*)0)

// NAME with the number of arguments after the first, then SUFFIX.
#define NABE_COUNTED(name, suffix, ...)                                                          \
  NABE_JOIN(name,                                                                                \
            NABE_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0), \
            suffix)
#define NABE_PICK(_0, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, M, \
                  ...)                                                                          \
  M
#define NABE_JOIN(a, b, c) NABE_JOIN_NOW(a, b, c)
#define NABE_JOIN_NOW(a, b, c) a##b##c

#endif
