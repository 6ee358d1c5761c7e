// Follows NaNs through the tiles of one core, so that a store of one can name the instruction that made it.
#pragma once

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
  // A TileAccess that outlasts its instruction.
  struct Part {
    TileView tile;
    int rows, cols, row, col;

    Matrix matrix() const { return matrix_of(tile).from(row, col); }
    AddressRange bytes() const { return {matrix().at(0, 0), matrix().at(rows - 1, cols - 1) + 1}; }
  };

  struct Taint {
    AddressRange bytes;
    std::string maker;  // As in NanStore.
  };

  void end_instruction();
  void note_store(const Matrix& matrix, int rows, int cols);

  NanLog* log_ = nullptr;
  std::vector<Taint> taints_;  // Where the buffers may hold NaNs.

  // Of the instruction that began last. Its results are looked at when the next begins.
  Instruction instruction_{};
  std::optional<Part> source_;
  std::vector<Part> results_;
  std::optional<std::string> inherited_;  // The maker of a NaN that it reads.
};

}  // namespace tilestitch::tiles
