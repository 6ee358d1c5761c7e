// Writes down what a function or a whole run submits, while it is really being submitted. Whatever could make
// a later playing differ from running the code again makes it give up.
#pragma once

#include <memory>
#include <unordered_map>

#include "run/capture/captured_graph.h"

namespace tilestitch::run {

class GraphCapture final : public Capture {
 public:
  // For a whole run. Its bases are the arguments and outputs, as they are declared.
  explicit GraphCapture(Submitter& submitter);
  // For a function of these tensors.
  GraphCapture(Submitter& submitter, const std::vector<const detail::TensorView*>& bases);
  GraphCapture(const GraphCapture&) = delete;
  GraphCapture& operator=(const GraphCapture&) = delete;
  ~GraphCapture();

  void on_argument() override;
  void on_buffer(const Buffer& buffer, bool has_values) override;
  void on_submission(const detail::Submission& submission) override;
  void on_release(const Buffer& buffer) override;
  void on_open(std::string_view label, schedule::StackId stack) override;
  void on_close() override;
  void give_up() override;

  // Null if it gave up.
  std::unique_ptr<CapturedGraph> finish();

 private:
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  uint32_t add_slot(const Buffer& buffer, const Region& region, bool is_base);
  uint32_t find_slot(const detail::TensorView& view) const;

  Submitter& submitter_;
  std::unique_ptr<CapturedGraph> graph_ = std::make_unique<CapturedGraph>();
  std::vector<const stitch::Table*> bases_;  // The tables of a function's tensors, by slot.
  std::unordered_map<const Buffer*, uint32_t> slot_of_buffer_;
  std::unordered_map<const stitch::Table*, uint32_t> first_slot_of_table_;
  size_t live_scratch_ = 0;
};

}  // namespace tilestitch::run
