// g.symmetric and view.on: tensors of which each rank has a copy that the others can address.
#include "run/exchange_refusals.h"
#include "run/program_run.h"

namespace tilestitch::run {

using detail::TensorView;

TensorView ProgramRun::symmetric(const Region& shape, Element element, Site site) {
  if (ranks() == 1 || outlines_) {
    const TensorView view = scratch(shape, /*zeroed=*/true, site);
    buffer_of(view).is_symmetric = true;
    return view;
  }
  return serve(site, [&] {
    const Region whole = packed(shape, site);
    give_up_capture();
    submitter_.wait_for_all();
    submitter_.check_cancelled();
    const SymmetricMemory::Request request{detail::element_count(whole), element, site};
    SymmetricMemory::Slot* const slot = runtime_.symmetric.take(
        request, *group_, *windows_, submitter_.exchange(), runtime_.scheduler, *runtime_.memory);
    if (slot == nullptr) throw Cancelled{};
    submitter_.order_peers();
    submitter_.announce_symmetric(slot->addresses, request.count * whole.element_bytes, site);
    Buffer& buffer = add_copy(*slot, rank(), whole, site);
    return TensorView{&buffer, buffer.whole};
  });
}

Buffer& ProgramRun::add_copy(SymmetricMemory::Slot& slot, int rank, Region whole, Site site) {
  whole.address = static_cast<int64_t>(slot.addresses[rank]);
  Buffer& buffer = submitter_.new_buffer(whole, site);
  buffer.kind = Buffer::Kind::InOut;
  buffer.is_symmetric = true;
  buffer.name = "symmetric (" + describe(site) + ") on " + ranks::rank_name(rank);
  buffer.runtime = this;
  buffer.table = submitter_.open_table(&whole);
  submitter_.announce(buffer, /*has_values=*/true);
  return *(slot.buffers[rank] = &buffer);
}

TensorView ProgramRun::view_on(const TensorView& view, int64_t rank, Site site) {
  return serve(site, [&] {
    const Buffer& buffer = buffer_of(view);
    if (!buffer.is_symmetric)
      refuse_exchange("on", site, "only what g.symmetric makes has a copy on other ranks");
    check_rank("on", rank, ranks(), site);
    if (ranks() == 1 || outlines_) return view;
    SymmetricMemory::Slot& slot = runtime_.symmetric.slot_of(buffer);
    if (slot.addresses[rank] == 0) {
      refuse_exchange("on", site,
                      ranks::rank_name(rank) +
                          " shares no window with this one, as it is on another host or sharing is off; "
                          "use g.send or a collective");
    }
    Buffer* copy = slot.buffers[rank];
    if (copy == nullptr) copy = &add_copy(slot, static_cast<int>(rank), buffer.whole, buffer.site);
    TensorView theirs{copy, view.region};
    theirs.region.address += copy->whole.address - buffer.whole.address;
    return theirs;
  });
}

}  // namespace tilestitch::run
