// Auto mode, in which a tile has storage for as long as it, a copy of it or a view of it lives.
#pragma once

#include <pto/cpu/operands.hpp>

namespace tilestitch::tiles {

#ifdef __PTO_AUTO__
constexpr bool kAutoMode = true;
#else
constexpr bool kAutoMode = false;
#endif

#pragma GCC visibility push(default)
uint8_t* allocate_tile(const TileView& tile);

// Counts one more or one less user of what allocate_tile gave.
void count_tile_users(const uint8_t* block, int change) noexcept;
#pragma GCC visibility pop

class Storage {
 public:
  explicit Storage(TileView& tile) : block_(tile.data = allocate_tile(tile)) {}
  Storage(const Storage& other) : block_(other.block_) { count_tile_users(block_, 1); }
  ~Storage() { count_tile_users(block_, -1); }

  Storage& operator=(const Storage& other) {  // NOLINT(*-unhandled-self-assignment)
    count_tile_users(other.block_, 1);
    count_tile_users(block_, -1);
    block_ = other.block_;
    return *this;
  }

 private:
  const uint8_t* block_;
};

template <class T, class = void>
inline constexpr bool places_itself = false;
template <class T>
inline constexpr bool places_itself<T, std::void_t<decltype(T::storage_)>> = true;

}  // namespace tilestitch::tiles
