// A group of MPI's ranks: options.group = ts::mpi_group(MPI_COMM_WORLD).
// It is all in this header, so that only the host links an MPI.
#pragma once

#include <mpi.h>

#include <climits>
#include <list>
#include <new>
#include <thread>
#include <vector>

#include <tilestitch/error.h>
#include <tilestitch/group.h>

namespace tilestitch {
namespace detail {

// The first messages go through the host's own communicator. Duplicating it needs every rank, so it would
// hang on one that never comes, and could not say which.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm communicator) : communicator_(communicator) {
    int has_begun = 0, has_ended = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (has_begun == 0 || has_ended != 0 || communicator == MPI_COMM_NULL)
      throw ArgumentError(
          "the group's communicator is null, or MPI is not running; call MPI_Init_thread first");
    MPI_Comm_rank(communicator, &rank_);
    MPI_Comm_size(communicator, &ranks_);
    listens_.assign(ranks_, true);
    leave_at_finalize();
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }

  void send(int to, std::string bytes) override {
    if (bytes.size() > INT_MAX)
      throw RunError("a trace of more than 2 GiB cannot be sent; trace a shorter run");
    Sending& sending = sendings_.emplace_back(Sending{std::move(bytes), MPI_REQUEST_NULL});
    MPI_Isend(sending.bytes.data(), static_cast<int>(sending.bytes.size()), MPI_BYTE, to, kTag, communicator_,
              &sending.request);
  }

  std::optional<Delivery> receive() override {
    has_sent_all();  // Frees the sends that have ended.
    for (int turn = 0; turn < ranks_; ++turn) {
      next_ = (next_ + 1) % ranks_;
      int has_come = 0, size = 0;
      MPI_Message message;
      MPI_Status status;
      if (listens_[next_]) MPI_Improbe(next_, kTag, communicator_, &has_come, &message, &status);
      if (has_come == 0) continue;
      MPI_Get_count(&status, MPI_BYTE, &size);
      Delivery delivery{next_, std::string(size, '\0'), {}};
      MPI_Mrecv(delivery.bytes.data(), size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
      listens_[next_] = is_separate_ && size > 0;
      return delivery;
    }
    return std::nullopt;
  }

  bool has_sent_all() override {
    sendings_.remove_if([](Sending& sending) {
      int is_done = 0;
      MPI_Test(&sending.request, &is_done, MPI_STATUS_IGNORE);
      return is_done != 0;
    });
    return sendings_.empty();
  }

  void separate(bool is_threaded) override {
    // Not on the stack: MPI may write it until it ends.
    auto own = std::make_unique<MPI_Comm>();
    MPI_Request duplicating;
    MPI_Comm_idup(communicator_, own.get(), &duplicating);
    const double deadline = MPI_Wtime() + kDuplicatingSeconds;
    for (int is_done = 0; is_done == 0; MPI_Test(&duplicating, &is_done, MPI_STATUS_IGNORE)) {
      std::this_thread::yield();
      if (MPI_Wtime() < deadline) continue;
      static_cast<void>(own.release());
      throw RunError("the other ranks had given up before this one came; raise TILESTITCH_ARRIVAL_TIMEOUT",
                     ErrorCode::Timeout);
    }
    communicator_ = *own;
    is_separate_ = true;
    listens_.assign(ranks_, true);
    int level = 0;
    MPI_Query_thread(&level);
    if (is_threaded && level < MPI_THREAD_MULTIPLE)
      throw ArgumentError("ranks on several hosts need MPI_Init_thread with MPI_THREAD_MULTIPLE");
  }

  void close() noexcept override {
    // MPI may still read the bytes of a send that has not ended.
    if (!has_sent_all()) static_cast<void>(new (std::nothrow) std::list<Sending>(std::move(sendings_)));
    if (is_separate_) MPI_Comm_free(&communicator_);
  }

 private:
  static constexpr int kTag = 29811;
  static constexpr double kDuplicatingSeconds = 15;  // All have come by then, unless they have given up.

  struct Sending {
    std::string bytes;
    MPI_Request request;
  };

  // MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
  static void leave_at_finalize() {
    [[maybe_unused]] static const int once = [] {
      const auto leave = [](MPI_Comm, int, void*, void*) {
        leave_groups("");
        return static_cast<int>(MPI_SUCCESS);
      };
      int key = 0;
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave, &key, nullptr);
      return MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    }();
  }

  MPI_Comm communicator_;
  bool is_separate_ = false;
  int rank_ = 0, ranks_ = 0;
  int next_ = 0;               // The rank that was polled last, so that none starves the others.
  std::vector<bool> listens_;  // By rank: whether another message may be taken from it.
  std::list<Sending> sendings_;
};

}  // namespace detail

// The communicator must last until the device has been opened.
inline Group mpi_group(MPI_Comm communicator) {
  return {[communicator] { return std::make_unique<detail::MpiTransport>(communicator); }};
}

}  // namespace tilestitch
