// Lists of places, which the gathers and scatters make of their indices.
#pragma once

#include <span>

#include "tiles/instructions/matrix.h"

namespace tilestitch::tiles {

// Each counts elements, or rows, from some address.
using Places = std::span<uint32_t>;

// The place of an index that is dropped.
constexpr uint32_t kNowhere = UINT32_MAX;

// Indices of 16 or 32 bits, row by row, as unsigned numbers. They are kept in Area::Third.
Places places_of(const Matrix& indices, int rows, int cols);
uint32_t highest_place(Places places);

// Between the elements at the places from `base` and a matrix that has one for each. Nowhere holds zero.
// Both use Area::Result.
void take_elements(const Matrix& to, int rows, int cols, const uint8_t* base, Places places,
                   bool may_overlap = false);
void put_elements(uint8_t* base, Places places, const Matrix& from, int rows, int cols);

}  // namespace tilestitch::tiles
