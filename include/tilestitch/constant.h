// Values that are given when a program is loaded and baked into its binaries. C++17, and free of standard
// headers, since every kernel reads it.
#pragma once

// TILESTITCH_CONSTANT(type, name) or TILESTITCH_CONSTANT(type, name, default) declares `constexpr type name`,
// at namespace scope or in a function. The type is bool, an integer, an enumeration or floating point.
#define TILESTITCH_CONSTANT(type, ...) \
  TILESTITCH_DETAIL_FORM(__VA_ARGS__, TILESTITCH_DETAIL_NO_DEFAULT, ~)(type, __VA_ARGS__)

namespace tilestitch::detail {

// A value as the compile engine hands it over: see src/compile/constants.cpp.
struct GivenValue {
  enum Kind { Absent, Truth, Whole, Real };
  Kind kind = Absent;
  bool negative = false;
  unsigned long long magnitude = 0;  // Of Truth and Whole.
  double real = 0;
};

// In an editor a constant that has no value is no error. An integer then has one that suits a tile's shape.
#ifdef TILESTITCH_DETAIL_EDITOR
inline constexpr bool kInEditor = true;
#else
inline constexpr bool kInEditor = false;
#endif
inline constexpr int kWholeInEditor = 64;

template <class T, bool = __is_enum(T)>
struct Underlying {
  using Type = T;
};
template <class T>
struct Underlying<T, true> {
  using Type = __underlying_type(T);
};

template <class T>
inline constexpr bool kIsBool = false;
template <>
inline constexpr bool kIsBool<const bool> = true;

template <class T>
constexpr bool counts_in_integers() {
  if constexpr (__is_class(T)) {
    return false;
  } else {
    return static_cast<T>(0.5F) == static_cast<T>(0);
  }
}

template <class Declared>
constexpr bool can_hold(GivenValue given) {
  using T = typename Underlying<Declared>::Type;
  if (given.kind == GivenValue::Absent) return true;
  if constexpr (kIsBool<const T>) {
    return given.kind != GivenValue::Real && !given.negative && given.magnitude <= 1;
  } else if constexpr (counts_in_integers<T>()) {
    constexpr bool kSigned = static_cast<T>(-1) < static_cast<T>(1);
    constexpr unsigned long long kLargest = ~0ULL >> (64 - (sizeof(T) < 8 ? sizeof(T) * 8 : 64) + kSigned);
    if (given.kind != GivenValue::Whole) return false;
    return given.negative ? kSigned && given.magnitude - 1 <= kLargest : given.magnitude <= kLargest;
  } else {
    if (given.kind == GivenValue::Truth) return false;
    constexpr double kRoundsToFloatInfinity = 0x1.ffffffp127;
    const double size = given.real < 0 ? -given.real : given.real;
    if (sizeof(T) >= sizeof(double) || __builtin_isnan(size) || __builtin_isinf(size)) return true;
    return size < kRoundsToFloatInfinity &&
           !__builtin_isinf(static_cast<float>(static_cast<T>(static_cast<float>(size))));
  }
}

template <class Declared>
constexpr Declared constant_value(GivenValue given) {
  using T = typename Underlying<Declared>::Type;
  if constexpr (kInEditor && !__is_enum(Declared) && !kIsBool<const T> && counts_in_integers<T>()) {
    if (given.kind == GivenValue::Absent) return kWholeInEditor;
  }
  // A static_assert reports these. One keeps shapes and divisors from adding errors of their own.
  if (given.kind == GivenValue::Absent || !can_hold<T>(given)) return static_cast<Declared>(T(1));
  if constexpr (counts_in_integers<T>()) {
    return static_cast<Declared>(static_cast<T>(given.negative ? 0 - given.magnitude : given.magnitude));
  } else if constexpr (sizeof(T) >= sizeof(double)) {
    return static_cast<T>(given.real);
  } else {
    return static_cast<Declared>(static_cast<T>(static_cast<float>(given.real)));
  }
}

// Device code may not call the functions above, even at compile time. It may name what a class made of them.
template <class Declared, class Given>
struct Constant {
  static constexpr bool kIsGiven = Given{}.value.kind != GivenValue::Absent;
  static constexpr bool kFits = can_hold<Declared>(Given{}.value);
  static constexpr Declared kValue = constant_value<Declared>(Given{}.value);
};

}  // namespace tilestitch::detail

// A probe that expands to `~, x` shifts x into second place. Any other probe gives `otherwise`.
#define TILESTITCH_DETAIL_SECOND(first, second, ...) second
#define TILESTITCH_DETAIL_OR(probe, otherwise) TILESTITCH_DETAIL_SECOND(probe, otherwise, ~)

#define TILESTITCH_DETAIL_FORM(name, next, ...) TILESTITCH_DETAIL_OR(next(), TILESTITCH_DETAIL_OPTIONAL)
#define TILESTITCH_DETAIL_NO_DEFAULT() ~, TILESTITCH_DETAIL_REQUIRED

#if defined(__CCE__)  // The way to have the device compiler keep data that no code uses.
#define TILESTITCH_DETAIL_KEEP __attribute__((used, section(".ascend.meta.tilestitch_names")))
#elif __has_attribute(retain)
#define TILESTITCH_DETAIL_KEEP __attribute__((used, retain))
#else
#define TILESTITCH_DETAIL_KEEP __attribute__((used))
#endif

#define TILESTITCH_DETAIL_OF(type, name) ::tilestitch::detail::Constant<type, tilestitch_given_##name>

// The engine defines TILESTITCH_DETAIL_VALUE_<name> as `~, (value)`. It reads the two messages from the
// compiler's output, and the string from the binary: that is how it knows which files a new value affects.
#define TILESTITCH_DETAIL_DECLARE(type, name, has_default)                                             \
  struct tilestitch_given_##name {                                                                     \
    ::tilestitch::detail::GivenValue value =                                                           \
        TILESTITCH_DETAIL_OR(TILESTITCH_DETAIL_VALUE_##name, ::tilestitch::detail::GivenValue{});      \
  };                                                                                                   \
  static_assert(                                                                                       \
      (has_default) || ::tilestitch::detail::kInEditor || TILESTITCH_DETAIL_OF(type, name)::kIsGiven,  \
      "tilestitch constant [" #name "] of type [" #type "] has no value");                             \
  static_assert(TILESTITCH_DETAIL_OF(type, name)::kFits,                                               \
                "tilestitch constant [" #name "] of type [" #type "] cannot hold its value");          \
  TILESTITCH_DETAIL_KEEP static const char tilestitch_names_##name[] = "tilestitch names [" #name "]"; \
  [[maybe_unused]] constexpr type name

#define TILESTITCH_DETAIL_REQUIRED(type, name) \
  TILESTITCH_DETAIL_DECLARE(type, name, false) = TILESTITCH_DETAIL_OF(type, name)::kValue

#define TILESTITCH_DETAIL_OPTIONAL(type, name, ...)                                            \
  TILESTITCH_DETAIL_DECLARE(type, name, true) = TILESTITCH_DETAIL_OF(type, name)::kIsGiven     \
                                                    ? TILESTITCH_DETAIL_OF(type, name)::kValue \
                                                    : static_cast<type>(__VA_ARGS__)
