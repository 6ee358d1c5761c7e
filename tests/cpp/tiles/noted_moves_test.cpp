// Loads and moves that are only noted give the same bits as those that are made.
#include <gtest/gtest.h>

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <random>

#include <hwy/targets.h>
#include <pto/pto-inst.hpp>

#include "tiles/cores/hazards.h"
#include "tiles/cores/launch.h"
#include "tiles/instructions/axes.h"

namespace {

using namespace ts::tiles;
using pto::TileType;
using ts::detail::Role;

constexpr int kSide = 128;  // Of the tensor.
constexpr int kSlotBytes = 16 << 10;
constexpr int kSlots = 3;

Instruction call_of(Opcode opcode) {
  return {"an instruction", {__FILE__, __LINE__, ts::ChipId::A5}, opcode};
}

// Runs a cube kernel with one argument, or with two over the same bytes.
void run_kernel(void* data, int64_t bytes, std::initializer_list<Role> roles,
                const std::function<void()>& body, bool meets_peers = false) {
  ts::detail::Signature signature = {.count = 1, .parameters = {{Role::Scalar, ts::Element::Int64}}};
  std::vector<uint64_t> words = {reinterpret_cast<uintptr_t>(&body)};
  for (const Role role : roles) {
    signature.parameters[signature.count++] = {role, ts::Element::Int8};
    words.insert(words.end(), {reinterpret_cast<uintptr_t>(data), 1, static_cast<uint64_t>(bytes), 1});
  }
  Hazards hazards;
  const auto entry = [](const uint64_t* words) {
    (*reinterpret_cast<const std::function<void()>*>(*words))();
  };
  KernelCall call = {.cube = entry, .arguments = words.data(), .hazards = &hazards, .signature = &signature};
  call.outside_signals = meets_peers;
  run_block(call, 0);
}

TileView placed(Type type, TileType location, Order order, Size size, int64_t address) {
  const auto depth = static_cast<uint8_t>(32 / ts::detail::element_bytes(type));
  TileView made = {nullptr, size.rows, size.cols, size.rows, size.cols, location, type, order};
  if (order != Order::ND) {
    made.box_rows = order == Order::ZN ? depth : 16;
    made.box_cols = order == Order::ZN ? 16 : depth;
  }
  made.data = tile_address(call_of({}), made, address);
  return made;
}

// Stores left @ right, whose sides are at most 64.
void store_product(uint8_t* to, const TileView& left, const TileView& right) {
  const Type type = left.type == Type::Int8 ? Type::Int32 : Type::Float32;
  const int rows = left.valid_rows, cols = right.valid_cols;
  TileView sums = {
      nullptr, rows, cols, 64, 64, TileType::Acc, type, Order::NZ, 16, 16, pto::CompactMode::Normal};
  sums.data = tile_address(call_of({}), sums, 0);
  matmul(call_of(Opcode::TMATMUL), sums, nullptr, left, right);
  store_acc(call_of(Opcode::TSTORE), {to, {1, 1, 1, rows, cols}, {0, 0, 0, cols, 1}, type, {}}, sums, {});
}

// Random steps of a cube kernel, with no regard for what the chip would allow.
class RandomKernel {
 public:
  RandomKernel(uint32_t seed, Type type, uint8_t* tensor)
      : random_(seed), type_(type), size_(ts::detail::element_bytes(type)), tensor_(tensor) {}

  // Gives all that the kernel stores.
  std::vector<uint8_t> run() {
    fill_buffers();
    for (int step = 0; step < 60; ++step) {
      const int kind = below(40);
      if (kind < 14) {
        load_tile(mats_[below(kSlots)] = random_mat());
      } else if (kind < 26) {
        extract(below(2) == 0 ? TileType::Left : TileType::Right);
      } else if (kind < 38) {
        multiply();
      } else if (kind == 38) {
        store_mat();
      } else {
        load_tile(flat_mat(below(kSlots)));
      }
    }
    return stored_;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  int up_to(int most) { return below(2) == 0 ? most : 1 + below(most); }

  TileView tile(TileType location, Order order, int rows, int cols, int64_t address) const {
    return placed(type_, location, order, {rows, cols}, address);
  }

  TileView flat_mat(int slot) const { return tile(TileType::Mat, Order::ND, 32, 64, slot * kSlotBytes); }

  TileView random_mat() {
    const int address = below(kSlots) * kSlotBytes + (below(8) == 0 ? 512 * below(8) : 0);
    TileView mat =
        tile(TileType::Mat, below(2) == 0 ? Order::NZ : Order::ZN, below(4) == 0 ? 32 : 64, 64, address);
    mat.valid_rows = up_to(mat.rows);
    mat.valid_cols = up_to(mat.cols);
    return mat;
  }

  // What an earlier kernel left there must not count.
  void fill_buffers() {
    for (int byte = 0; byte < (kSlots + 1) * kSlotBytes; byte += 32 * 64 * size_)
      load(call_of(Opcode::TLOAD), tile(TileType::Mat, Order::ND, 32, 64, byte), plain(32, 64, false, 0));
    for (TileView& mat : mats_) mat = tile(TileType::Mat, Order::NZ, 64, 64, 0);
    for (const int address : {0, 32 * 32 * size_}) {
      left_ = tile(TileType::Left, Order::NZ, 32, 32, address);
      right_ = tile(TileType::Right, Order::ZN, 32, 32, address);
      move_from_mat(call_of(Opcode::TEXTRACT), left_, mats_[0], {Placement::Extract});
      move_from_mat(call_of(Opcode::TEXTRACT), right_, mats_[0], {Placement::Extract});
    }
  }

  GlobalView plain(int rows, int cols, bool by_columns, int first) const {
    return {tensor_ + first * size_,
            {1, 1, 1, rows, cols},
            {0, 0, 0, by_columns ? 1 : kSide, by_columns ? kSide : 1},
            type_,
            by_columns ? pto::Layout::DN : pto::Layout::ND};
  }

  void load_tile(TileView& mat) {
    const int depth = 32 / size_;
    if (mat.order == Order::NZ && below(4) == 0) {
      mat.valid_rows = (mat.valid_rows + 15) / 16 * 16;
      const GlobalView boxed = {tensor_,
                                {1, (mat.valid_cols + depth - 1) / depth, mat.valid_rows / 16, 16, depth},
                                {0, kSide * depth, 16 * depth, depth, 1},
                                type_,
                                pto::Layout::NZ};
      return load(call_of(Opcode::TLOAD), mat, boxed);
    }
    const bool by_columns = mat.order == Order::ZN || (mat.order == Order::NZ && below(4) == 0);
    load(call_of(Opcode::TLOAD), mat,
         plain(mat.valid_rows, mat.valid_cols, by_columns, below(64) * (kSide + 1)));
  }
  void load_tile(TileView&& mat) { load_tile(mat); }

  void extract(TileType location) {
    const bool is_left = location == TileType::Left;
    TileView from = mats_[below(kSlots)];
    if (below(8) == 0) from = random_mat();  // A view of whatever lies there.
    TileView& to = is_left ? left_ : right_;
    to = tile(location, is_left ? Order::NZ : Order::ZN, 32, 32, below(2) * 32 * 32 * size_);
    to.compact = below(2) == 0 ? pto::CompactMode::Normal : pto::CompactMode::Null;
    const Placement place = {Placement::Extract, 32 * below(from.rows / 32), below(3) == 0 ? 32 : 0};
    if (below(4) != 0) {
      to.valid_rows = std::clamp(from.valid_rows - place.row, 1, 32);
      to.valid_cols = std::clamp(from.valid_cols - place.col, 1, 32);
    }
    move_from_mat(call_of(Opcode::TEXTRACT), to, from, place);
  }

  void multiply() {
    TileView left = left_;
    left.valid_rows = up_to(left.valid_rows);
    left.valid_cols = below(4) == 0 ? up_to(32) : std::min(left.valid_cols, right_.valid_rows);
    store_product(append(4 * left.valid_rows * right_.valid_cols), left, right_);
  }

  void store_mat() {
    const GlobalView result = {append(32 * 64 * size_), {1, 1, 1, 32, 64}, {0, 0, 0, 64, 1}, type_, {}};
    store(call_of(Opcode::TSTORE), result, flat_mat(below(kSlots)), false);
  }

  uint8_t* append(int bytes) {
    stored_.resize(stored_.size() + bytes);
    return &stored_[stored_.size() - bytes];
  }

  std::mt19937 random_;
  Type type_;
  int size_;
  uint8_t* tensor_;
  TileView mats_[kSlots] = {}, left_ = {}, right_ = {};
  std::vector<uint8_t> stored_;
};

// With bit 6 of each byte clear, no element of any type is a NaN, and no sum overflows.
std::vector<uint8_t> random_bytes(int count) {
  std::mt19937 random(1);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = (random() & 0x87) | 0x38;
  return bytes;
}

TEST(NotedMoves, GiveTheBitsOfMovesThatAreMade) {
  std::vector<uint8_t> tensor = random_bytes(4 * kSide * kSide);
  for (const Type type : {Type::Float32, Type::Float16, Type::BFloat16, Type::Int8, kE5M2}) {
    for (uint32_t seed = 0; seed < 150; ++seed) {
      const auto stored_with = [&](Role role) {
        std::vector<uint8_t> stored;
        run_kernel(tensor.data(), std::ssize(tensor), {role},
                   [&] { stored = RandomKernel(seed, type, tensor.data()).run(); });
        return stored;
      };
      ASSERT_TRUE(stored_with(Role::In) == stored_with(Role::InOut))
          << "type " << static_cast<int>(type) << ", seed " << seed;
    }
  }
}

// A matrix of the tensor, moved to Left or Right.
TileView operand(TileType location, Type type, uint8_t* data, Size size, bool by_columns) {
  const bool is_left = location == TileType::Left;
  const Size room = is_left ? Size{16, kSide} : Size{kSide, 64};
  TileView mat =
      placed(type, TileType::Mat, by_columns ? Order::ZN : Order::NZ, room, is_left ? 0 : kSlotBytes);
  TileView to = placed(type, location, is_left ? Order::NZ : Order::ZN, room, 0);
  to.compact = pto::CompactMode::Normal;
  to.valid_rows = mat.valid_rows = size.rows;
  to.valid_cols = mat.valid_cols = size.cols;
  load(call_of(Opcode::TLOAD), mat,
       {data,
        {1, 1, 1, size.rows, size.cols},
        {0, 0, 0, by_columns ? 1 : kSide, by_columns ? kSide : 1},
        type,
        by_columns ? pto::Layout::DN : pto::Layout::ND});
  move_from_mat(call_of(Opcode::TMOV), to, mat, {Placement::Whole});
  return to;
}

// The same matrix in both transpositions.
std::vector<uint8_t> random_symmetric(Type type) {
  const int size = ts::detail::element_bytes(type);
  std::vector<uint8_t> bytes = random_bytes(size * kSide * kSide);
  for (int row = 0; row < kSide; ++row) {
    for (int col = 0; col < row; ++col)
      std::memcpy(&bytes[size * (row * kSide + col)], &bytes[size * (col * kSide + row)], size);
  }
  return bytes;
}

void expect_same_rows(Type type, Size right) {
  std::vector<uint8_t> tensor = random_symmetric(type);
  const auto product = [&](int rows, bool by_columns) {
    std::vector<uint8_t> sums(4 * rows * right.cols);
    run_kernel(tensor.data(), std::ssize(tensor), {Role::In}, [&] {
      const TileView a = operand(TileType::Left, type, tensor.data(), {rows, right.rows}, false);
      store_product(sums.data(), a, operand(TileType::Right, type, tensor.data(), right, by_columns));
    });
    return sums;
  };
  const std::vector<uint8_t> all = product(16, false);
  for (int rows = 1; rows <= 16; ++rows) {
    for (const bool by_columns : {false, true}) {
      const std::vector<uint8_t> some = product(rows, by_columns);
      ASSERT_TRUE(std::equal(some.begin(), some.end(), all.begin()))
          << rows << " rows of type " << static_cast<int>(type) << ", by columns: " << by_columns;
    }
  }
}

// Each count of rows has a loop of its own, and a sequence's tokens must not depend on its batch.
TEST(Products, GiveARowTheSameBitsAmongAnyOthers) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target | HWY_SCALAR);
    SCOPED_TRACE(hwy::TargetName(target));
    for (const Type type : {Type::Float32, Type::Float16, Type::BFloat16, Type::Int8}) {
      for (const Size right : {Size{128, 64}, Size{101, 37}, Size{7, 16}}) expect_same_rows(type, right);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

// A page of ones, and a product that reads them.
class Ones : public testing::Test {
 protected:
  using Global = pto::GlobalTensor<float, pto::Shape<1, 1, 1, 16, 16>, pto::Stride<1, 1, 1, 16, 1>>;
  static constexpr int kBytes = 4096;

  Ones() { std::fill_n(ones, 256, 1.0F); }
  ~Ones() override { munmap(ones, kBytes); }

  void load_ones() {
    pto::TASSIGN(mat, 0), pto::TASSIGN(left, 0), pto::TASSIGN(right, 0), pto::TASSIGN(sums, 0);
    pto::TLOAD(mat, global);
  }

  void move_ones() const { pto::TMOV(left, mat), pto::TMOV(right, mat); }

  float square() const {
    pto::TMATMUL(sums, left, right);
    return sums.data()[0];
  }

  float* ones =
      static_cast<float*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Global global{ones};
  pto::Tile<TileType::Mat, float, 16, 16, pto::BLayout::ColMajor, 16, 16, pto::SLayout::RowMajor> mat;
  pto::TileLeft<float, 16, 16> left;
  pto::TileRight<float, 16, 16> right;
  pto::TileAcc<float, 16, 16> sums;
};

TEST_F(Ones, AreNotReadUntilTheProduct) {
  run_kernel(ones, kBytes, {Role::In}, [&] {
    mprotect(ones, kBytes, PROT_NONE);
    load_ones();
    move_ones();
    mprotect(ones, kBytes, PROT_READ);
    EXPECT_EQ(square(), 16);
  });
}

TEST_F(Ones, AreCopiedAtOnceIfAnotherArgumentMayWriteThem) {
  run_kernel(ones, kBytes, {Role::In, Role::Out}, [&] {
    load_ones();
    ones[0] = 5;
    move_ones();
    EXPECT_EQ(square(), 16);
  });
}

TEST_F(Ones, AreCopiedAtOnceIfAnotherRankMayWriteThem) {
  const auto two_rounds = [&] {
    load_ones();
    std::fill_n(ones, 256, 2.0F);  // As a peer does once it has been told that they were read.
    move_ones();
    EXPECT_EQ(square(), 16);
    load_ones();
    move_ones();
    EXPECT_EQ(square(), 64);
  };
  run_kernel(ones, kBytes, {Role::In}, two_rounds, /*meets_peers=*/true);
}

TEST_F(Ones, AreCopiedBeforeAStoreToAnIn) {
  run_kernel(ones, kBytes, {Role::In}, [&] {
    load_ones();
    move_ones();
    EXPECT_EQ(square(), 16);
    pto::TSTORE(global, sums);
    pto::TMOV(left, mat);
    EXPECT_EQ(square(), 16);
  });
}

TEST_F(Ones, ShowThroughAPointerToTheirTile) {
  run_kernel(ones, kBytes, {Role::In}, [&] {
    load_ones();
    float* const elements = mat.data();
    EXPECT_EQ(elements[255], 1);
    elements[255] = 0;
    load_ones();
    EXPECT_EQ(elements[255], 1);
  });
}

TEST_F(Ones, AreForgottenWhenTheKernelEnds) {
  run_kernel(ones, kBytes, {Role::In}, [&] {
    load_ones();
    std::fill_n(mat.data(), 256, 2.0F);
  });
  run_kernel(ones, kBytes, {Role::In}, [&] { load_ones(); });
  mprotect(ones, kBytes, PROT_NONE);
  EXPECT_EQ(mat.data()[0], 2);
}

}  // namespace
