# Kernels include PTO's headers by many paths. Here nearly everything is in one header, so each path only forwards.

# tilestitch_forward(header folder [name...]): pto/<folder>/<name> includes pto/<header>. A name's usual end is .hpp.
function(tilestitch_forward header folder)
  foreach(name IN LISTS ARGN)
    if(NOT name MATCHES "\\.")
      string(APPEND name .hpp)
    endif()
    file(CONFIGURE OUTPUT ${cpu_headers}/pto/${folder}/${name} CONTENT "#include <pto/${header}>\n")
  endforeach()
endfunction()

tilestitch_forward(pto-inst.hpp common
  arch_capability arch_cce_intrinsic arch_macro buffer_limits constants cpu_stub debug.h event fifo fixpipe
  kernel_meta memory pto_instr pto_instr_impl pto_tile syncall_soft tassign_check type utils)

foreach(chip a2a3 a5)
  tilestitch_forward(cpu/custom_sync.hpp npu/${chip}/custom TSyncCVID TSync_Custom)
  tilestitch_forward(pto-inst.hpp npu/${chip}
    MGather MScatter SetFmatrix SetImg2colPadding SetImg2colRpt SetQuantScalar SetQuantVector SyncAll TAdd
    TAddDeqRelu TAddReluConv TAddS TAlloc TAnd TAssign TAxpy TBinOp TBinSOp TCmp TCmps TColArgMax TColArgMin
    TColExpand TColExpandAdd TColExpandBinOp TColExpandDiv TColExpandExpdif TColExpandMax TColExpandMin
    TColExpandMul TColExpandSub TColMax TColMin TColProd TColReduceIdx TColReduceOps TColSum TConcat TCvt TDiv TDivS
    TExpandS TExtract TFillPad TFree TFusedMulAdd TFusedMulAddRelu TGather TGatherB TImg2col TInsert TLRelu TLoad
    TMatmul TMax TMin TMins TMov TMrgSort TMul TMulAddDst TMulS TOr TPairReduceSum TPartAdd TPartMax TPartMin
    TPartMul TPop TPow TPrefetch TPrefetchAsync TPrelu TPrint TPush TQuant TRem TRemS TReshape TRowExpand
    TRowExpandAdd TRowExpandBinOp TRowExpandDiv TRowExpandExpdif TRowExpandMax TRowExpandMin TRowExpandMul
    TRowExpandSub TRowProd TScatter TSel TSels TShl TShr TSort32 TStore TSub TSubRelu TSubReluConv TSubS TSubView
    TSync TTrans TTri TUnaryOp TXor common)
endforeach()
tilestitch_forward(pto-inst.hpp npu/a2a3
  TBitwiseSOp TCI TDequant TFmod TFmodS TMaxS TPartArgOp TPartOp TRowMax TRowMin TRowReduceIdxOps TRowReduceOps
  TRowSum)
tilestitch_forward(pto-inst.hpp npu/a5
  Int64Binary Int64Common Int64Div Int64Rearrange Int64Reduce TAndS TDeInterleave TDeQuant TFMod TFModS
  TGetScaleAddr THistogram TInterleave TMaxs TOrS TPartArgBinOps TPartArgMax TPartArgMin TPartBinOps TRandom
  TRowReduce TRowReduceIdx TRsqrt TShlS TShrS TTernOp TXorS Tci datatype utils)

tilestitch_forward(pto-inst.hpp comm comm_types pto_comm_inst pto_comm_instr_impl)
tilestitch_forward(pto-inst.hpp comm/async_common async_event_impl async_types sdma_constants)
tilestitch_forward(pto-inst.hpp comm/async/sdma sdma_types)
tilestitch_forward(cpu/prefetch_workspace.hpp comm/async/sdma sdma_workspace_manager)
