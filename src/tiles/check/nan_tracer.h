// Follows NaNs through the tiles of one core, so that a store of one can name the instruction that made it.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "tiles/check/nan_log.h"
#include "tiles/instructions/monitor.h"

namespace tilestitch::tiles {

class NanTracer final : public CoreMonitor {
 public:
  NanTracer& start(NanLog& log);

  void begin(const Instruction& instruction, pipe_t pipe, std::initializer_list<TileAccess> accesses,
             Variant variant) override;
  void access_tile(const TileAccess& access) override;
  void access_global(const Matrix& matrix, int rows, int cols, GlobalUse use) override;

 private:
  // One of `makers_`, as in NanStores. Null where there is no NaN.
  using Maker = const std::string*;

  // Which elements of a source can reach one of the result.
  enum class Reach : uint8_t { SamePlace, SameRow, SameColumn, Any };

  // A TileAccess that outlasts its instruction.
  struct Part {
    TileView tile;
    int rows, cols, row, col;

    Matrix matrix() const { return matrix_of(tile).from(row, col); }
    AddressRange bytes() const { return {matrix().at(0, 0), matrix().at(rows - 1, cols - 1) + 1}; }
  };

  // An operand that holds NaNs.
  struct Source {
    int rows, cols;
    Maker first;
    std::vector<Maker> makers;  // For each element, if that is known.

    Maker at(int row, int col) const { return makers[int64_t{row} * cols + col]; }
    Maker reaching(const Part& result, int row, int col, Reach reach) const;
  };

  // Bytes of a buffer that does not show its values, which may hold NaNs.
  struct Taint {
    AddressRange bytes;
    Maker maker;
  };

  static Reach reach_of(const Instruction& instruction, Variant variant);

  Maker named(std::string text) { return &*makers_.insert(std::move(text)).first; }
  Source read(const Part& part);
  void note_store(const Matrix& matrix, int rows, int cols);
  void note_result(const Part& result);
  Maker maker_of(const Part& result, int row, int col);

  NanLog* log_ = nullptr;
  std::set<std::string> makers_;
  std::map<const uint8_t*, Maker> nans_;  // In the buffers that show their values.
  std::vector<Taint> taints_;
  Maker scalar_ = nullptr;  // Of a NaN that GetValue has read, and that any later instruction may be given.

  // Of the instruction that began last. Its results are looked at when the next begins.
  Instruction instruction_{};
  Reach reach_ = Reach::Any;
  Maker itself_ = nullptr;  // Once it has made a NaN.
  std::vector<Source> sources_;
  bool last_read_has_nan_ = false;
  std::vector<Part> results_;
};

}  // namespace tilestitch::tiles
