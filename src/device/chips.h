// The table of chips. Code asks a row what differs, and never which chip it is.
// Kernels for the CPU and the AICPU's sources include it too, so it is C++17 and stands alone.
#pragma once

#include <stdint.h>

namespace tilestitch {

// Indexes kChips.
enum class ChipId : uint8_t { A2A3, A5 };

// The chip that a kernel is being compiled for, by each row's `pto_macro`.
#ifdef PTO_NPU_ARCH_A5
constexpr ChipId kKernelChip = ChipId::A5;
#else
constexpr ChipId kKernelChip = ChipId::A2A3;
#endif

// A cluster is one cube core (subcore 0) and two vector cores (subcores 1 and 2, which are lanes 0 and 1).
inline constexpr int kSubcores = 3;

struct Chip {
  // Where the tile instructions differ.
  struct Isa {
    bool gathers_all_types;  // And by 16-bit indices.
    bool orders_int32;       // Else TCMP tests it only for equality.
    bool left_is_nz;         // The layout of TileLeft; else ZZ.
    bool loads_dn_as_nz;
    bool stores_mat;
    bool cube_vector_paths;  // Vec to Mat and Acc to Vec, so a TPipe need not go through global memory.
    bool flags_per_lane;     // The cube signals each vector core apart, and a wait holds up only one pipe.
    bool reshapes_in_moves;  // The vector unit moves elements, so TMOV can change a shape or make boxes.
    uint8_t short_fraction_bits;  // Of the inputs of a float product, after SetMadTF32Mode.
    bool moves_whole_blocks;      // A TMOV between Vec tiles rounds each row up to 32 bytes.
    bool scatter_drains_pipes;    // Before and after.
    bool has_vector_barrier;      // Else its vector instructions keep their order without one.
    int32_t most_load_rows;       // Of a row-major Vec tile; 0 for no limit.
    int32_t most_boxed_stride;    // Of a load that makes boxes; 0 for no limit.
  };

  // What the Ascend back end needs. Core counts are not here: they differ from part to part.
  struct Hardware {
    const char* npu_arch;  // As rtGetSocSpec reports it.
    const char* oldest_cann;
    const char* core_arch;    // As ccec spells it, before "-cube" or "-vec".
    const char* kernel_flag;  // One more -mllvm flag for kernels, or null.
    uint32_t dies;
    uint32_t clusters_per_die;    // Some may be disabled.
    uint64_t cluster_stride;      // In the one window of halMemCtl; 0 if halResMap maps each cluster.
    uint32_t task_register;       // DATA_MAIN_BASE, which the AICPU writes.
    uint32_t state_register;      // COND, which the AICore writes.
    uint32_t fast_path_register;  // 0 if there is none.
    bool has_sync_base;           // Whether cross-core flags need the address from rtGetC2cCtrlAddr.

    constexpr uint32_t clusters() const { return dies * clusters_per_die; }
  };

  // What the estimate assumes of one part. docs/estimate.md gives the source of each figure. Times are in
  // cycles, and rates in bytes for each cycle.
  struct Timing {
    const char* part;
    double hz;
    int32_t clusters;
    int32_t l2_mib;
    double hbm_rate, l2_rate;  // For each cluster; all cores share the sum.

    // Of one core's pipes.
    double load_vec_rate, load_mat_rate, store_rate, store_acc_rate;
    double left_rate, right_rate, move_rate;  // The last is for other moves within a cluster.
    double memory_latency;
    double cluster_flag_latency;
    double float_box_cycles;  // A product of 16 x 32 bytes by 32 bytes x 16 takes 1 for other types.
  };

  const char* name;        // Also that of its NPU device.
  const char* cpu_device;  // The CPU device that follows its rules.
  const char* pto_macro;
  uint64_t clock_hz;      // Of get_sys_cnt().
  int32_t buffer_kib[9];  // Vec, Mat, Left, Right, Acc, Bias, Scaling, ScaleLeft, ScaleRight.
  Isa isa;
  Hardware hardware;
  Timing timing;
};

// Before C++20, designators are an extension.
__extension__ inline constexpr Chip kChips[] = {
    {.name = "a2a3",
     .cpu_device = "cpu",
     .pto_macro = "PTO_NPU_ARCH_A2A3",
     .clock_hz = 50'000'000,
     .buffer_kib = {192, 512, 64, 64, 128, 1, 2, 0, 0},
     .isa = {.gathers_all_types = false,
             .orders_int32 = false,
             .left_is_nz = false,
             .loads_dn_as_nz = false,
             .stores_mat = true,
             .cube_vector_paths = false,
             .flags_per_lane = false,
             .reshapes_in_moves = false,
             .short_fraction_bits = 11,
             .moves_whole_blocks = true,
             .scatter_drains_pipes = true,
             .has_vector_barrier = true,
             .most_load_rows = 4095,
             .most_boxed_stride = 65535},
     .hardware = {.npu_arch = "2201",
                  .oldest_cann = "8.5",
                  .core_arch = "dav-c220",
                  .kernel_flag = nullptr,
                  .dies = 1,
                  .clusters_per_die = 25,
                  .cluster_stride = 0x800000,
                  .task_register = 0xA0,
                  .state_register = 0x4C8,
                  .fast_path_register = 0x18,
                  .has_sync_base = true},
     .timing = {.part = "Ascend 910B1",
                .hz = 1.85e9,
                .clusters = 24,
                .l2_mib = 192,
                .hbm_rate = 32,
                .l2_rate = 110,
                .load_vec_rate = 128,
                .load_mat_rate = 78,
                .store_rate = 64,
                .store_acc_rate = 81,
                .left_rate = 256,
                .right_rate = 128,
                .move_rate = 128,
                .memory_latency = 264,
                .cluster_flag_latency = 264,
                .float_box_cycles = 2}},
    {.name = "a5",
     .cpu_device = "cpu-a5",
     .pto_macro = "PTO_NPU_ARCH_A5",
     .clock_hz = 1'000'000'000,
     .buffer_kib = {256, 512, 64, 64, 256, 4, 4, 4, 4},
     .isa = {.gathers_all_types = true,
             .orders_int32 = true,
             .left_is_nz = true,
             .loads_dn_as_nz = true,
             .stores_mat = false,
             .cube_vector_paths = true,
             .flags_per_lane = true,
             .reshapes_in_moves = true,
             .short_fraction_bits = 10,
             .moves_whole_blocks = false,
             .scatter_drains_pipes = false,
             .has_vector_barrier = false,
             .most_load_rows = 0,
             .most_boxed_stride = 0},
     .hardware = {.npu_arch = "3510",
                  .oldest_cann = "9.0",
                  .core_arch = "dav-c310",
                  .kernel_flag = "-cce-vf-aa-between-iters=true",
                  .dies = 2,
                  .clusters_per_die = 18,
                  .cluster_stride = 0,
                  .task_register = 0xD0,
                  .state_register = 0x5108,
                  .fast_path_register = 0,
                  .has_sync_base = false},
     .timing = {.part = "Ascend 950PR",
                .hz = 1.65e9,
                .clusters = 32,
                .l2_mib = 128,
                .hbm_rate = 31,
                .l2_rate = 100,
                .load_vec_rate = 100,
                .load_mat_rate = 100,
                .store_rate = 100,
                .store_acc_rate = 100,
                .left_rate = 256,
                .right_rate = 256,
                .move_rate = 128,
                .memory_latency = 264,
                .cluster_flag_latency = 24,
                .float_box_cycles = 8}},
};

constexpr const Chip& chip_of(ChipId id) {
  return kChips[static_cast<int>(id)];
}

}  // namespace tilestitch
