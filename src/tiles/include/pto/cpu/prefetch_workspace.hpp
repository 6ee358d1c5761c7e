// The host's side of TPREFETCH_ASYNC. A CPU has no copy engine to set up, so the workspace is never read.
#pragma once

#include <pto/pto-inst.hpp>

namespace pto::comm::sdma {

class SdmaWorkspaceManager {
 public:
  bool Init() { return ready_ = true; }
  void Finalize() { ready_ = false; }
  void* GetWorkspaceAddr() const { return ready_ ? const_cast<bool*>(&ready_) : nullptr; }

 private:
  bool ready_ = false;
};

}  // namespace pto::comm::sdma
