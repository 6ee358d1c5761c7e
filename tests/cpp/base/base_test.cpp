#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <map>
#include <random>
#include <thread>

#include <gmock/gmock.h>
#include <tilestitch/error.h>

#include "base/cpus.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/installation.h"
#include "base/process.h"
#include "base/text.h"

namespace tilestitch {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A zombie has ended too: nobody need be there to reap an orphan.
bool ends_soon(const std::string& process_id) {
  for (int attempt = 0; attempt < 500; ++attempt) {
    const auto status = try_read_file("/proc/" + std::string(trim(process_id)) + "/stat");
    if (!status || contains(*status, ") Z ")) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

TEST(Files, AReplacementThatFailsLeavesNothingBehind) {
  const PrivateFolder folder;
  write_file(folder.path() / "a", "old");
  write_file_atomically(folder.path() / "a", "new");
  EXPECT_EQ(read_file(folder.path() / "a"), "new");

  fs::create_directory(folder.path() / "taken");
  EXPECT_THAT([&] { write_file_atomically(folder.path() / "taken", "x"); },
              ThrowsMessage<Error>(HasSubstr("taken")));
  EXPECT_THAT(list_files(folder.path()), ElementsAre("a"));
}

TEST(Files, ReadingStopsAtTheLimit) {
  const PrivateFolder folder;
  write_file(folder.path() / "a", "12345");
  EXPECT_EQ(read_file(folder.path() / "a", 5), "12345");
  EXPECT_THAT([&] { read_file(folder.path() / "a", 4); }, ThrowsMessage<Error>(HasSubstr("limit of 4")));
  EXPECT_THAT([] { read_file("/dev/zero", 1000); }, ThrowsMessage<Error>(HasSubstr("limit of 1000")));
}

TEST(Files, ALoopOfLinksIsRefused) {
  const PrivateFolder folder;
  fs::create_directory_symlink(".", folder.path() / "again");
  EXPECT_THAT([&] { list_files(folder.path()); }, ThrowsMessage<Error>(HasSubstr("loop")));
}

TEST(Files, OnlyAbandonedFoldersAreSweptAway) {
  const PrivateFolder parent;
  const PrivateFolder in_use(PrivateFolder::choose(parent.path()));
  const fs::path abandoned = PrivateFolder::choose(parent.path());
  const fs::path foreign = parent.path() / "notes";
  const fs::path of_another_host = parent.path() / "tilestitch-private-elsewhere";
  for (const fs::path& path : {abandoned, foreign, of_another_host}) fs::create_directory(path);
  PrivateFolder::remove_abandoned(parent.path());
  EXPECT_TRUE(fs::exists(in_use.path()));
  EXPECT_TRUE(fs::exists(foreign));
  EXPECT_TRUE(fs::exists(of_another_host));
  EXPECT_FALSE(fs::exists(abandoned));
}

TEST(Files, ANewFolderSurvivesSweeping) {
  const PrivateFolder parent;
  const std::jthread sweeper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) PrivateFolder::remove_abandoned(parent.path());
  });
  for (int round = 0; round < 500; ++round) {
    const PrivateFolder folder(PrivateFolder::choose(parent.path()));
    write_file(folder.path() / "a", "kept");
    ASSERT_EQ(read_file(folder.path() / "a"), "kept");
  }
}

TEST(Files, WithinMeansWholeComponents) {
  EXPECT_TRUE(is_within("/a/b", "/a"));
  EXPECT_TRUE(is_within("/a", "/"));
  EXPECT_FALSE(is_within("/ab", "/a"));
}

TEST(Installation, IsFoundFromTheBinary) {
  EXPECT_TRUE(fs::exists(installation_root() / "include/tilestitch/constant.h"));
}

TEST(Hash, IsXxh3) {
  EXPECT_EQ(digest(""), "99aa06d3014798d86001c324468d497f");
}

TEST(Hash, UnpackingKeepsWhatIsWhole) {
  const std::vector<std::string> items = {"", std::string("a\0b", 3), "last"};
  const std::string packed = pack(items);
  EXPECT_EQ(unpack(packed), items);
  EXPECT_THAT(unpack(packed.substr(0, packed.size() - 1)), ElementsAre(items[0], items[1]));
  EXPECT_THAT(unpack(std::string(20, '\xff')), ElementsAre());
}

TEST(Process, ReportsOutputAndCode) {
  const Finished finished =
      run_command({{"sh", "-c", "pwd; echo $WORD >&2; exit 3"}, "/usr", {"WORD=hello"}});
  EXPECT_EQ(finished.output, "/usr\nhello\n");
  EXPECT_EQ(finished.exit_code, 3);
  EXPECT_EQ(finished.failure, "exited with code 3");
  EXPECT_THAT(run_command({{"sh", "-c", "kill -9 $$"}}).failure, HasSubstr("signal 9"));
}

TEST(Process, EndlessOutputIsCut) {
  const Finished finished = run_command({{"head", "-c", "5000000", "/dev/zero"}});
  EXPECT_TRUE(finished.succeeded());
  EXPECT_LT(finished.output.size(), 1'200'000U);
}

TEST(Process, ATimeoutEndsTheWholeGroupEvenIfItResists) {
  const Finished finished =
      run_command({.arguments = {"sh", "-c", "trap '' TERM; sleep 60 & echo $!; wait"}, .timeout = 0.5});
  EXPECT_EQ(finished.failure, "timed out after 0.5 s");
  EXPECT_TRUE(ends_soon(finished.output));
}

TEST(Process, AStragglerDoesNotHoldUpItsParent) {
  const Finished finished = run_command({.arguments = {"sh", "-c", "sleep 60 & echo $!"}, .timeout = 30});
  EXPECT_TRUE(finished.succeeded());
  EXPECT_TRUE(ends_soon(finished.output));
}

TEST(Process, StopsWhenAsked) {
  std::atomic<bool> stop = false;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    stop = true;
  });
  EXPECT_THROW(run_command({{"sleep", "60"}}, stop), Stopped);
}

TEST(Process, RefusesWhatCannotRun) {
  EXPECT_THAT([] { run_command({{"/no/such/program"}}); },
              ThrowsMessage<Error>(HasSubstr("/no/such/program")));
  EXPECT_THAT(
      [] {
        run_command({{"echo", std::string("a\0b", 3)}});
      },
      ThrowsMessage<Error>(HasSubstr("NUL")));
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THAT([] { run_command({{"true"}}); }, ThrowsMessage<Error>(HasSubstr("SIGCHLD")));
  std::signal(SIGCHLD, SIG_DFL);
}

TEST(Process, QuotedWordsSurviveAShellAndOurOwnSplitting) {
  constexpr std::string_view kLetters = "ab '\"\\$*;\n\xc3";
  std::mt19937 random(1);
  std::vector<std::string> words(200);
  std::string expected;
  for (std::string& word : words) {
    for (size_t length = random() % 6; length > 0; --length) word += kLetters[random() % kLetters.size()];
    expected += word + "|";
  }
  EXPECT_EQ(split_words(shell_line(words)), words);
  EXPECT_EQ(run_command({{"sh", "-c", "printf '%s|' " + shell_line(words)}}).output, expected);
}

// The files are below sys/fs/cgroup.
std::optional<int> quota_given(const std::string& groups, const std::map<std::string, std::string>& files) {
  const PrivateFolder root;
  const auto put = [&root](const fs::path& name, const std::string& text) {
    fs::create_directories((root.path() / name).parent_path());
    write_file(root.path() / name, text);
  };
  put("proc/self/cgroup", groups);
  for (const auto& [name, text] : files) put("sys/fs/cgroup/" + name, text);
  return cpu_quota(root.path());
}

TEST(CpuQuota, IsTheTightestAboveTheProcessRoundedUp) {
  EXPECT_EQ(quota_given("0::/\n", {}), std::nullopt);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "200000 100000\n"}}), 2);
  EXPECT_EQ(quota_given("0::/\n", {{"cpu.max", "10000 100000\n"}}), 1);
  EXPECT_EQ(quota_given("0::/pod/a:b\n",
                        {{"pod/cpu.max", "250000 100000\n"}, {"pod/a:b/cpu.max", "800000 100000\n"}}),
            3);
  const std::string version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/1234\n0::/\n";
  for (const auto& [quota, cpus] : {std::pair{"400000\n", std::optional(4)}, {"-1\n", std::nullopt}}) {
    EXPECT_EQ(quota_given(version_1, {{"cpu/cpu.cfs_quota_us", quota},
                                      {"cpu/cpu.cfs_period_us", "100000\n"},
                                      {"cpu/other/cpu.cfs_quota_us", "100000\n"},
                                      {"cpu/other/cpu.cfs_period_us", "100000\n"}}),
              cpus);
  }
}

}  // namespace
}  // namespace tilestitch
